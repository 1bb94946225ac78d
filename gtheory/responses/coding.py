"""The user's word on what the values of the score column mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gtheory import arguments
from gtheory.errors import GTheoryError
from gtheory.io.table import as_text
from gtheory.wording import quote


@dataclass(frozen=True)
class Coding:
    scale: str | None
    order: tuple[str, ...]
    missing: frozenset[str]
    merge: Mapping[str, str]
    empty: str | None

    @classmethod
    def checked(cls, scales: Sequence[str], scale: Any, order: Any, missing: Any, merge: Any, empty: Any) -> "Coding":
        ranks = tuple(map(as_label, arguments.listed(order)))
        if scale is not None:
            arguments.choice("scale", scale, scales)
        if ranks and scale not in (None, "ordinal"):
            raise GTheoryError(f'`order` is for `scale="ordinal"`, and the scale is {quote(scale)}.')
        if len(set(ranks)) < len(ranks):
            raise GTheoryError(f"`order` lists {quote(max(ranks, key=ranks.count))} twice.")
        if empty is not None:
            arguments.choice("empty", empty, arguments.EMPTY)
            if empty == "none" and scale != "multilabel":
                raise GTheoryError('`empty="none"` is the empty set of labels, so it needs `scale="multilabel"`.')
        classes = {as_label(k): as_label(v) for k, v in arguments.mapping("merge", merge, '{"A": "single"}').items()}
        absent = frozenset(map(as_label, arguments.listed(missing)))
        return cls("ordinal" if ranks else scale, ranks, absent, classes, empty)

    @property
    def is_plain(self) -> bool:
        """Whether a number means just that number."""
        return self.scale not in ("nominal", "multilabel") and not (self.order or self.missing or self.merge)

    def is_missing(self, cell: Any) -> bool:
        return as_label(cell) in self.missing

    def as_inputs(self) -> dict[str, Any]:
        return {**vars(self), "missing": sorted(self.missing)}


def as_label(value: Any) -> str:
    text = as_text(value)
    return text.partition(".")[0] if text.endswith("0") and re.fullmatch(r"-?\d+\.0+", text) else text
