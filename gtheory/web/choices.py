"""What the user has said about the files, as keywords of `read` and `report`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gtheory.core.options import options_of
from gtheory.core.questions import merged
from gtheory.reports.api import report


@dataclass(frozen=True)
class Choice:
    kind: Literal["answer", "roles", "what_if", "sharing"]
    key: str  # by which a form names it
    text: str
    options: Mapping[str, Any]
    roles: Mapping[str, str] = field(default_factory=dict)  # by column, where those were chosen


ANONYMISE = Choice("sharing", "anonymise", "Codes in place of people's names", {"anonymise": True})


def keywords(choices: Sequence[Choice]) -> dict[str, Any]:
    """Put the choices together. One of None takes an earlier keyword away."""
    options = merged(*(choice.options for choice in choices))
    return {name: value for name, value in options.items() if value is not None}


def for_report(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in options_of(report) if name in options}
