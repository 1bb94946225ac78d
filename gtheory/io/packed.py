"""Columns parsed as bytes of a fixed width, so that no Python string is made for each cell."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array

_WORD, _WIDEST = 8, 64  # bytes; wider cells are parsed as strings
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # odd, so different words stay different, and mixed so that they hash well
_SAMPLE = 2000  # cells, which show whether values repeat; affects only speed
UNREAD = "…"  # stands for a cell that is not empty, in a column that is not in use


def dtype_for(sample: Sequence[str]) -> str:
    """With room for cells somewhat longer than these."""
    width = (max((len(cell.encode()) for cell in sample), default=0) + 5) // _WORD * _WORD + _WORD
    return f"S{width}" if width <= _WIDEST else "object"


def is_cut(cells: Array) -> bool:
    """Whether some cell fills the width, and so may have lost its end."""
    return cells.dtype.kind == "S" and bool(cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any())


def is_filled(cells: Array) -> Array:
    return cells.view(np.uint8)[:: cells.itemsize] > 0 if cells.dtype.kind == "S" else cells != ""


def _factorize(cells: Array) -> tuple[Array, Array]:
    """Codes and distinct cells, a word at a time. Of a run of equal cells, only the first is hashed."""
    words = [np.ascontiguousarray(word) for word in cells.view(np.uint64).reshape(len(cells), -1).T if word.any()]
    is_new = np.arange(len(cells)) == 0
    for word in words:
        is_new[1:] |= word[1:] != word[:-1]
    has_runs = is_new.mean() < 0.5
    starts = np.flatnonzero(is_new) if has_runs else np.arange(len(cells))
    codes = np.zeros(len(starts), dtype=np.intp)
    for place, word in enumerate(words):
        own, distinct = pd.factorize((word[starts] if has_runs else word) * _SPREAD)
        codes = pd.factorize((codes * len(distinct) + own).view(np.uint64) * _SPREAD)[0] if place else own
    members = np.empty(codes.max() + 1, dtype=np.intp)
    members[codes] = starts
    return np.repeat(codes, np.diff(starts, append=len(cells))) if has_runs else codes, cells[members]


def as_categories(cells: Array) -> pd.Categorical:
    if cells.dtype.kind != "S":
        codes, texts = pd.factorize(cells)
        return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))
    codes, distinct = _factorize(cells)
    order = distinct.argsort(kind="stable")
    ranks = np.empty(len(order), dtype=np.int32)
    ranks[order] = np.arange(len(order))
    levels = pd.Index(np.array(b"\0".join(distinct[order].tolist()).decode().split("\0"), dtype=object), dtype=object)
    _ = levels.is_monotonic_increasing  # once pandas knows this, it need not hash them to see that they are distinct
    return pd.Categorical.from_codes(ranks[codes], levels)


def as_numbers(cells: Array) -> Array | None:
    """The values, NaN where empty, if every cell is a plain number."""
    if cells.dtype.kind != "S" or (cells.view(np.uint8) == ord("_")).any():  # Python would read 1_2 as 12
        return None
    has_few = len(set(cells[:_SAMPLE].tolist())) < 0.99 * _SAMPLE
    codes, distinct = _factorize(cells) if has_few else (slice(None), cells)
    with suppress(ValueError):
        filled = is_filled(distinct)
        values = np.full(len(distinct), np.nan)
        values[filled] = (distinct if filled.all() else distinct[filled]).astype(float)
        return values[codes] if np.isfinite(values[filled]).all() else None
    return None


def as_unread(cells: Array) -> pd.Categorical:
    return pd.Categorical.from_codes(is_filled(cells).astype(np.int8), pd.Index(["", UNREAD], dtype=object))
