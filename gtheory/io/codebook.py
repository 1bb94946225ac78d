"""What a file says about a column's labels: the code of each, and whether the codes are in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Codebook:
    codes: Mapping[str, float]  # from low to high; empty where the parts of one column contradict each other
    scale: str | None = None  # nominal, ordinal or interval, if the file says
    has_own_codes: bool = True  # or they only count the places in an order

    @classmethod
    def of_order(cls, labels: Sequence[str]) -> "Codebook":
        return cls({label: float(place) for place, label in enumerate(labels, start=1)}, "ordinal", False)

    def saved(self) -> list[Any]:
        return [dict(self.codes), self.scale, self.has_own_codes]

    def dtype(self, labels: Sequence[str]) -> pd.CategoricalDtype | None:
        """The ordered categorical that holds these labels, if they have an order."""
        is_ordered = self.scale != "nominal" and self.codes and set(labels) <= set(self.codes)
        return pd.CategoricalDtype(list(self.codes), ordered=True) if is_ordered else None


def combined(books: Sequence[Codebook]) -> Codebook:
    """The codebook of columns that are put end to end."""
    longest, scales = max(books, key=lambda book: len(book.codes)), {book.scale for book in books} - {None}
    scale = next(iter(scales)) if len(scales) == 1 else None
    if not all(book.codes for book in books):
        return Codebook({}, scale)
    if not all(book.has_own_codes for book in books):
        fits = all([label for label in longest.codes if label in book.codes] == list(book.codes) for book in books)
        return replace(longest, scale=scale) if fits else Codebook({}, scale)
    pairs = sorted({pair for book in books for pair in book.codes.items()}, key=lambda pair: pair[1])
    named = {code for label, code in pairs if label != f"{code:.15g}"}
    pairs = [(label, code) for label, code in pairs if label != f"{code:.15g}" or code not in named]
    fits = len(pairs) == len(dict(pairs)) == len({code for _, code in pairs})
    return Codebook(dict(pairs) if fits else {}, scale)
