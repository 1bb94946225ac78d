"""Work that goes on while the page shows its progress."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from gtheory.core import progress
from gtheory.core.errors import GTheoryError

T = TypeVar("T")
_FAULT = "gtheory failed on these data, through a fault of its own. The details are in the terminal where it started."


class Task(Generic[T]):
    """A computation on a thread of its own. Once it is done, it has a `result` or an `error`."""

    def __init__(self, name: str, work: Callable[[], T]) -> None:
        self.progress = name
        self.result: T | None = None
        self.error: GTheoryError | None = None
        self._start = time.monotonic()
        self._done = threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            with progress.listening(self._tell):
                self.result = work()
        except GTheoryError as error:
            self.error = error
        except MemoryError:
            self.error = GTheoryError("There is not enough memory for this analysis. Use fewer rows or facets.")
        except Exception:
            logging.getLogger(__name__).exception("gtheory failed")
            self.error = GTheoryError(_FAULT)
        finally:
            self._done.set()

    def _tell(self, message: str) -> None:
        self.progress = message or self.progress

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._start)

    def is_done(self, wait: float | None = 0) -> bool:
        """Say whether it has ended, after waiting up to so many seconds. None waits until it has."""
        return self._done.wait(wait)
