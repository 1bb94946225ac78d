"""A bounded sample of the answers, laid out for each facet as its levels by what they answered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import Table, as_text
from gtheory.wording import quote, quoted

ROWS = 6000  # in the sample
_ENDS = 100  # rows at each end, where headers and totals lie, are always in it
_CELLS = 40_000
_UNITS = 1000


@dataclass(frozen=True)
class Answers:
    values: Array  # numbers, or places in `texts`
    texts: Array | None = None


@dataclass(frozen=True)
class Panel:
    """`cells` has a row for each level of the facet, and a column for each unit: a cell of the other facets.

    Both are in the table's order, and a missing answer is NaN.
    """

    facet: str
    names: Array
    cells: Array
    texts: Array | None
    unit_names: Array | None  # where there is just one other facet
    is_wide: bool  # the levels were the headings of a wide table
    is_heading: bool  # each level was one whole heading
    has_all_levels: bool

    @cached_property
    def known(self) -> Array:
        return ~np.isnan(self.cells)

    @cached_property
    def numbers(self) -> Array:
        """The cells as numbers, with NaN for words too."""
        if self.texts is None:
            return self.cells
        used, codes = np.unique(self.cells[self.known].astype(int), return_inverse=True)
        points = np.array([_number(text) for text in self.texts[used]])
        found = np.full(self.cells.shape, np.nan)
        found[self.known] = points[codes]
        return found

    def spelled(self, values: Array) -> list[str]:
        """The distinct answers among these cells."""
        distinct = dict.fromkeys(values[~np.isnan(values)].tolist())
        return [as_text(value) if self.texts is None else self.texts[int(value)] for value in distinct]

    def subject(self, levels: Array) -> str:
        names = quoted(self.names[levels])
        if self.is_heading:
            return f"The column{'s' if len(levels) > 1 else ''} {names}"
        return f"In {quote(self.facet)}, {names}"

    def removal(self, levels: Array) -> str:
        them = "them" if len(levels) > 1 else "it"
        return f"add {them} to `keep`" if self.is_heading else f"leave {them} out with `exclude`"


def _number(text: str) -> float:
    try:
        return float(np.clip(float(text), -1e100, 1e100)) if looks_numeric(text) else np.nan
    except ValueError:  # a decimal comma or a percent sign: only that it is a number matters
        return 0.5


def is_whole(values: Array) -> bool:
    return bool(np.all(values == np.rint(values)))


def _sample(ids: Mapping[str, Partition]) -> tuple[Array, set[str]]:
    """The rows of evenly spaced levels of the largest facets, and which facets were thinned so."""
    total = len(next(iter(ids.values())).codes)
    rows, thinned = None, set()
    for name in sorted(ids, key=lambda name: -ids[name].size):
        size, left = ids[name].size, total if rows is None else len(rows)
        if left <= 2 * ROWS:
            break
        chosen = np.zeros(size, dtype=bool)
        chosen[np.linspace(0, size - 1, max(min(size, 5), size * ROWS // left)).astype(int)] = True
        rows = np.flatnonzero(chosen[ids[name].codes]) if rows is None else rows[chosen[ids[name].codes[rows]]]
        if not chosen.all():
            thinned.add(name)
    if rows is None:
        return np.arange(total), thinned
    rows = rows[: 4 * ROWS]
    return np.r_[:_ENDS, rows[(rows >= _ENDS) & (rows < total - _ENDS)], total - _ENDS : total], thinned


def _places(part: Partition, chosen: Array) -> tuple[Array, Array]:
    """The first row of each chosen cell, in order, and each row's place among them, or -1."""
    first = np.empty(part.size, dtype=np.intp)
    first[part.codes[::-1]] = np.arange(len(part.codes))[::-1]
    chosen = chosen[np.argsort(first[chosen])]
    places = np.full(part.size, -1)
    places[chosen] = np.arange(len(chosen))
    return first[chosen], places[part.codes]


def panels(
    table: Table, ids: Mapping[str, Partition], levels: Mapping[str, Array], answers: Answers, contexts: Sequence[str]
) -> list[Panel]:
    """A panel for each facet whose levels meet on some unit, those of a wide table's headings first."""
    if len(ids) < 2:
        return []
    rows, thinned = _sample(ids)
    parts, values = {name: part.take(rows) for name, part in ids.items()}, answers.values[rows]
    found = []
    for name, part in parts.items():
        others = [other for other in parts if other != name]
        units = reduce(Partition.cross, (parts[other] for other in others))
        if name in contexts or part.size < 2 or units.counts.max() < 2:
            continue
        most = min(_UNITS, max(3, _CELLS // part.size))
        level_rows, down = _places(part, np.arange(part.size))
        unit_rows, across = _places(units, np.argsort(-units.counts, kind="stable")[:most])
        cells = np.full((part.size, len(unit_rows)), np.nan)
        cells[down[across >= 0], across[across >= 0]] = values[across >= 0]
        names = levels[name][ids[name].codes[rows[level_rows]]]
        unit_names = levels[others[0]][ids[others[0]].codes[rows[unit_rows]]] if len(others) == 1 else None
        is_wide = table.find(name) in table.headings
        is_heading = is_wide and len(table.headings) == 1
        found.append(Panel(name, names, cells, answers.texts, unit_names, is_wide, is_heading, name not in thinned))
    return sorted(found, key=lambda panel: not panel.is_wide)
