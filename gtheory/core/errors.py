"""Errors, and the notes that travel with a result. A message says what was found, where, and what to do."""

from dataclasses import dataclass


class GTheoryError(ValueError):
    """Input that gtheory cannot analyse. Raised directly for a bad argument."""


class DesignError(GTheoryError):
    """A design that cannot be read, or a D-study that the G-study cannot inform."""


class DataError(GTheoryError):
    """A file or table that cannot be read, or does not fit the request."""


class EstimationError(GTheoryError):
    """A model that cannot be fitted to these data."""


class MismatchError(DataError, DesignError):
    """A design and a table that do not fit each other, where either may be the one to change."""


class NothingToCompareError(DataError):
    """Data that hold only one of the things to compare. Among groups, that one is left out with a note."""


class GTheoryWarning(UserWarning):
    """A note that puts the numbers in doubt."""


class Refusal(GTheoryError):
    """A kernel's reason to stop, as a code and facts. `analyses.refusals` turns it into one of the errors above."""

    def __init__(self, code: str, **facts: object) -> None:
        super().__init__(code)
        self.code = code
        self.facts = facts


@dataclass(frozen=True)
class Note:
    """A remark on a result.

    Attributes:
        code: Its kind, which stays the same when the words change.
        message: What it says.
        warning: Whether it puts the numbers in doubt. It is then also raised as a `GTheoryWarning`.
    """

    code: str
    message: str
    warning: bool = False

    def __str__(self) -> str:
        return self.message
