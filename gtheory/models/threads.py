"""How work is shared among threads: whole tasks side by side, and one BLAS thread for small products.

The threads of a product wait for each other many times over. Where other work holds a core, each wait lasts until the
system gives the missing thread its turn: milliseconds, for microseconds of arithmetic. NumPy and SciPy also bring a
pool each, whose idle threads spin.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
WORTH_SHARING = 3_000  # a convention: a matrix this wide takes a second to invert, which outweighs the waits


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be found

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def threads_for(width: int = 0) -> Iterator[None]:
    """Use one thread inside, unless a dense matrix of this width is worth more.

    A library found at one thread is left alone, so calls that overlap in several threads cannot leave it there.
    """
    before = [(library, library.get_num_threads() or 1) for library in _libraries() if width < WORTH_SHARING]
    lowered = [(library, threads) for library, threads in before if threads > 1]
    try:
        for library, _ in lowered:
            library.set_num_threads(1)
        yield
    finally:
        for library, threads in lowered:
            library.set_num_threads(threads)


@threads_for()
def side_by_side(task: Callable[[int], T], numbers: Sequence[int], most: int) -> list[T]:
    """The task's result for each number, with up to `most` at work at once."""
    workers = min(most, len(numbers), os.cpu_count() or 1)
    if workers < 2:
        return list(map(task, numbers))
    context = copy_context()  # so that the tasks' progress is heard
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda number: context.copy().run(task, number), numbers))
