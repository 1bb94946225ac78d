"""The user's word on what the values of the score column mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gtheory import arguments
from gtheory.errors import GTheoryError
from gtheory.io.table import as_text
from gtheory.responses.response import KINDS, Response
from gtheory.wording import quote

DECIMAL = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Coding:
    scale: str | None
    order: tuple[str, ...] = ()
    missing: frozenset[str] = frozenset()
    merge: Mapping[str, str] = field(default_factory=dict)
    empty: str | None = None

    @classmethod
    def checked(cls, scale: str | None, order: object, missing: object, merge: object, empty: str | None) -> "Coding":
        ranks = tuple(map(as_label, arguments.listed(order)))
        if ranks and scale not in (None, "ordinal"):
            raise GTheoryError(f'`order` is for `scale="ordinal"`, and the scale is {quote(scale)}.')
        if len(set(ranks)) < len(ranks):
            raise GTheoryError(f"`order` lists {quote(max(ranks, key=ranks.count))} twice.")
        if empty == "none" and scale != "multilabel":
            raise GTheoryError('`empty="none"` is the empty set of labels, so it needs `scale="multilabel"`.')
        classes = {as_label(k): as_label(v) for k, v in arguments.mapping("merge", merge, '{"A": "single"}').items()}
        absent = frozenset(map(as_label, arguments.listed(missing)))
        return cls("ordinal" if ranks else scale, ranks, absent, classes, empty)

    @property
    def kind(self) -> type[Response] | None:
        """None where the values are left to show it."""
        return KINDS[self.scale] if self.scale else None

    @property
    def is_plain(self) -> bool:
        """Whether a number means just that number."""
        return not ((self.kind and self.kind.is_categorical) or self.order or self.missing or self.merge)

    def is_missing(self, cell: object) -> bool:
        return as_label(cell) in self.missing

    def as_inputs(self) -> dict[str, object]:
        return {**vars(self), "missing": sorted(self.missing)}


def as_label(value: object) -> str:
    text = as_text(value)
    return text.partition(".")[0] if text.endswith("0") and re.fullmatch(r"-?\d+\.0+", text) else text


def set_separator(texts: Sequence[str]) -> str | None:
    """A bar if any cell has one. Failing that, a semicolon or a comma that joins labels which also stand alone."""
    if any("|" in text for text in texts):
        return "|"
    alone = set(texts)
    joins = (m for m in ";," for text in texts if m in text and all(p.strip() in alone for p in text.split(m)))
    return next(joins, None)
