"""Columns parsed as bytes of a fixed width, so that no Python string is made for each cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array

_WORD, _WIDEST = 8, 64  # bytes; wider cells are parsed as strings
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # odd, so different words stay different, and mixed so that they hash well
_SAMPLE = 2000  # cells, which show whether values repeat; affects only speed
_STRETCH = 16_000  # cells, which stay in the processor's cache
UNREAD = "…"  # stands for a cell that is not empty, in a column that is not in use


def dtype_for(sample: Sequence[str]) -> str:
    """With room for cells somewhat longer than these."""
    width = (max((len(cell.encode()) for cell in sample), default=0) + 5) // _WORD * _WORD + _WORD
    return f"S{width}" if width <= _WIDEST else "object"


def is_cut(cells: Array) -> bool:
    """Whether some cell fills the width, and so may have lost its end."""
    return cells.dtype.kind == "S" and bool(cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any())


def is_filled(cells: Array) -> Array:
    if cells.dtype.kind == "f":
        return ~np.isnan(cells)
    return cells.view(np.uint8)[:: cells.itemsize] > 0 if cells.dtype.kind == "S" else cells != ""


def _hashed(words: Array) -> Array:
    """One number for each row of words. Rows that differ only in their first word never share one."""
    hashes = np.empty(len(words), dtype=np.uint64)
    for start in range(0, len(words), _STRETCH):
        own, (first, *others) = hashes[start : start + _STRETCH], words[start : start + _STRETCH].T
        np.multiply(first, _SPREAD, out=own)
        for word in others:
            own ^= own >> np.uint64(32)
            own += word
            own *= _SPREAD
    return hashes


def _factorize(cells: Array) -> tuple[Array, Array]:
    """Codes and distinct cells. Of a run of equal cells, only the first is looked up."""
    words = cells.view(np.uint64).reshape(len(cells), -1)
    hashes = _hashed(words)
    starts = None
    if np.count_nonzero(np.diff(hashes[:_SAMPLE])) < _SAMPLE // 2:
        starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    codes = pd.factorize(hashes, size_hint=_STRETCH)[0] if starts is None else pd.factorize(hashes[starts])[0]
    members = np.empty(codes.max() + 1, dtype=np.intp)
    members[codes] = np.arange(len(codes)) if starts is None else starts
    codes = codes if starts is None else np.repeat(codes, np.diff(starts, append=len(cells)))
    if any((word[members].take(codes) != word).any() for word in words.T[1:]):  # different cells share a hash
        _, members, codes = np.unique(cells, return_index=True, return_inverse=True)
    return codes, cells.take(members)


def _decoded(cells: Array) -> Array:
    """As Python strings. No cell fills the width, so the last byte of each can serve to split them."""
    letters = cells.view(np.uint8)
    is_kept = letters > 0
    is_kept[cells.itemsize - 1 :: cells.itemsize] = True
    return np.fromiter(letters[is_kept].tobytes().decode().split("\0"), dtype=object, count=len(cells))


def as_categories(cells: Array) -> pd.Categorical:
    if cells.dtype.kind != "S":
        codes, texts = pd.factorize(cells)
        return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))
    codes, distinct = _factorize(cells)
    order = distinct.argsort(kind="stable")
    ranks = np.empty(len(order), dtype=np.min_scalar_type(-len(order) - 1))
    ranks[order] = np.arange(len(order))
    levels = pd.Index(_decoded(distinct.take(order)), dtype=object, copy=False)
    _ = levels.is_monotonic_increasing  # once pandas knows this, it need not hash them to see that they are distinct
    return pd.Categorical.from_codes(ranks.take(codes), levels, validate=False)


def as_unread(cells: Array) -> pd.Categorical:
    return pd.Categorical.from_codes(is_filled(cells).astype(np.int8), pd.Index(["", UNREAD], dtype=object))
