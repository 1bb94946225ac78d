"""The words for the kernels' refusals: a function for each code, which takes the facts and returns the error."""

from collections.abc import Iterator
from contextlib import contextmanager

from gtheory.documents.refusals import decisions, indices, models
from gtheory.errors import Refusal


@contextmanager
def worded() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        words = {**vars(models), **vars(decisions), **vars(indices)}
        raise words[refusal.code](**refusal.facts) from None
