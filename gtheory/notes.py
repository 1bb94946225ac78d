"""Remarks that travel with a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A remark with a stable `code`. One with `warning` set puts the numbers in doubt."""

    code: str
    message: str
    warning: bool = False

    def __str__(self) -> str:
        return self.message
