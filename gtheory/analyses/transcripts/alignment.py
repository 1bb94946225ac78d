"""Align strings of numbered symbols to a reference each, and lay them out in columns: a star alignment.

A symbol's place is 2j + 1 if it stands against unit j of its reference, and 2j if it is put in before that unit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from gtheory.analyses.transcripts.likeness import GAP_COST
from gtheory.core import limits
from gtheory.design.lattice import Array

String = tuple[int, ...]
Aligner = Callable[[Sequence[String], Sequence[String]], Array]  # from references and strings, to all their places
NOTHING = 0  # the number of the gap
_BATCH_CELLS = 2_000_000


def lengths(strings: Sequence[String]) -> Array:
    return np.array([len(string) for string in strings], dtype=np.int64)


def _flat(strings: Sequence[String]) -> Array:
    return np.fromiter(chain.from_iterable(strings), dtype=np.int64)


def _starts(sizes: Array) -> Array:
    return np.cumsum(sizes) - sizes


def by_fewest_edits(references: Sequence[String], strings: Sequence[String]) -> Array:
    """Return the places that take the fewest edits."""
    from rapidfuzz.distance import Levenshtein

    places: list[int] = []
    for reference, string in zip(references, strings, strict=True):
        for kind, start, end, own_start, own_end in Levenshtein.opcodes(reference, string).as_list():
            if kind == "insert":
                places += [2 * start] * (own_end - own_start)
            elif kind != "delete":
                places += range(2 * start + 1, 2 * end, 2)
    return np.array(places, dtype=np.int64)


def by_least_cost(costs: Array, references: Sequence[String], strings: Sequence[String]) -> Array:
    """Return the places that cost least (Needleman & Wunsch, 1970). Strings of like length are worked together."""
    sizes = lengths(strings)
    starts = _starts(sizes)
    places = 2 * (np.arange(sizes.sum()) - np.repeat(starts, sizes)) + 1  # for a string that equals its reference
    differs = np.array([reference != string for reference, string in zip(references, strings, strict=True)])
    longer = np.maximum(sizes, lengths(references)) + 1
    bands = np.ceil(3 * np.log2(longer))
    for band in np.unique(bands[differs]):
        members = np.flatnonzero(differs & (bands == band))
        step = max(1, _BATCH_CELLS // longer[members].max() ** 2)
        for first in range(0, len(members), step):
            batch = members[first : first + step]
            found = _batch_places(costs, [references[k] for k in batch], [strings[k] for k in batch])
            rows, positions = np.nonzero(np.arange(found.shape[1]) < sizes[batch, None])
            places[starts[batch][rows] + positions] = found[rows, positions]
    return places


def _padded(strings: Sequence[String]) -> Array:
    """Return a row for each string, with its first symbol in column 1."""
    sizes = lengths(strings)
    grid = np.zeros((len(strings), sizes.max() + 1), dtype=np.int64)
    grid[:, 1:][np.arange(sizes.max()) < sizes[:, None]] = _flat(strings)
    return grid


def _batch_places(costs: Array, references: Sequence[String], strings: Sequence[String]) -> Array:
    """Return a row of places for each string."""
    down = _padded(references)
    across = _padded(strings)
    # saved[i, k, j] is the most that pairing saves, over gaps alone, on the first i and j symbols of pair k.
    saved = np.zeros((down.shape[1], *across.shape), dtype=np.int32)
    for i in range(1, down.shape[1]):
        paired = saved[i - 1, :, :-1] + 2 * GAP_COST - costs[down[:, i, None], across[:, 1:]]
        saved[i, :, 1:] = np.maximum.accumulate(np.maximum(paired, saved[i - 1, :, 1:]), axis=1)

    places = np.zeros((len(strings), across.shape[1] - 1), dtype=np.int64)
    rows = lengths(references)
    columns = lengths(strings)
    while len(k := np.flatnonzero((rows > 0) & (columns > 0))):
        row = rows[k]
        column = columns[k]
        is_left_out = saved[row, k, column] == saved[row - 1, k, column]
        is_put_in = ~is_left_out & (saved[row, k, column] == saved[row, k, column - 1])
        places[k, column - 1] = np.where(is_put_in, 2 * row, 2 * row - 1)
        rows[k] -= ~is_put_in
        columns[k] -= ~is_left_out
    places[np.arange(places.shape[1]) < columns[:, None]] = 0
    return places


def _columns(
    aligner: Aligner, references: Sequence[String], strings: Sequence[String], group: Array
) -> tuple[Array, Array, Array]:
    """Return the column of each symbol, and each column's group and symbol of the reference."""
    slots = 2 * lengths(references) + 1
    group_of_slot = np.repeat(np.arange(len(references)), slots)
    is_unit = (np.arange(slots.sum()) - _starts(slots)[group_of_slot]) % 2 == 1
    owner = np.repeat(np.arange(len(strings)), lengths(strings))
    slot = _starts(slots)[group[owner]] + aligner([references[k] for k in group], strings)

    widths = is_unit.astype(np.int64)
    offsets = np.zeros(len(slot), dtype=np.int64)
    extra = np.flatnonzero(~is_unit[slot])
    if len(extra):
        # What several put in at one place is aligned in turn, to the longest of it.
        symbols = _flat(strings)[extra].tolist()
        firsts = np.flatnonzero(np.diff(slot[extra], prepend=-1) | np.diff(owner[extra], prepend=-1))
        runs = [tuple(symbols[start:end]) for start, end in pairwise([*firsts, len(extra)])]
        used, run_group = np.unique(slot[extra[firsts]], return_inverse=True)
        longest: list[String] = [()] * len(used)
        for k, run in zip(run_group, runs, strict=True):
            longest[k] = max(longest[k], run, key=lambda string: (len(string), string))
        inner, inner_group, _ = _columns(aligner, longest, runs, run_group)
        widths[used] = np.bincount(inner_group)
        offsets[extra] = inner - _starts(widths[used])[inner_group[inner]]

    reference = np.full(widths.sum(), NOTHING)
    reference[_starts(widths)[is_unit]] = _flat(references)
    return _starts(widths)[slot] + offsets, np.repeat(group_of_slot, widths), reference


@dataclass(frozen=True)
class Aligned:
    """Strings in columns. There is a cell for each string in each column of its item."""

    string: Array  # of each cell
    column: Array
    symbol: Array
    item: Array  # of each column
    target: Array  # NOTHING where the column was put in, or there is no target
    panel: Array  # how many strings its item has


def align(
    aligner: Aligner, references: Sequence[String], strings: Sequence[String], item: Array, are_targets: bool
) -> Aligned:
    """Align each string to the reference of its item."""
    column_of_symbol, item_of_column, reference = _columns(aligner, references, strings, item)
    widths = np.bincount(item_of_column, minlength=len(references))
    limits.check(widths[item].sum(), limits.UNIT_ROWS, "aligned units", "Analyse a sample of the items.")
    shift = _starts(widths[item]) - _starts(widths)[item]  # from a column to a string's cell in it
    string = np.repeat(np.arange(len(strings)), widths[item])
    symbol = np.full(len(string), NOTHING)
    symbol[column_of_symbol + np.repeat(shift, lengths(strings))] = _flat(strings)
    column = np.arange(len(string)) - shift[string]
    target = reference if are_targets else np.full(len(reference), NOTHING)
    return Aligned(string, column, symbol, item_of_column, target, np.bincount(item)[item_of_column])
