"""Long computations say where they are. Nothing is shown unless a caller listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(message: str) -> None:
    if listener := _listener.get():
        listener(message)


def reml_step(step: int, category: int, categories: int) -> None:
    announce(f"REML step {step}" + (f", category {category} of {categories}" if categories > 1 else ""))


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
