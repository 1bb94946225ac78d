"""Long computations say where they are. Nothing is shown unless a caller listens."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
_stages: ContextVar[tuple[str, ...]] = ContextVar("stages", default=())


def announce(*message: str) -> None:
    """Tell the listener the stages that the work is in, and then any message."""
    if listener := _listener.get():
        listener(": ".join((*_stages.get(), *message)))


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Announce a part of the work. What is announced within it follows its name."""
    announce(name)
    token = _stages.set((*_stages.get(), name))
    try:
        yield
    finally:
        _stages.reset(token)
    announce()


def counted(name: str, parts: Collection[T]) -> Iterator[T]:
    """Yield the parts, and announce how far they have got, about a hundred times at most."""
    for place, part in enumerate(parts):
        if len(parts) > 1 and place % (len(parts) // 100 + 1) == 0:
            announce(f"{name} {place + 1:,} of {len(parts):,}")
        yield part
    announce()


def searched(share: float) -> None:
    announce(f"about {min(share, 0.99):.0%} searched")


def reml_step(step: int, category: int, categories: int) -> None:
    announce(f"REML step {step}" + (f", category {category} of {categories}" if categories > 1 else ""))


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Send to `listener` all that is announced inside."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
