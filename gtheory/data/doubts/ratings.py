"""The answers as the tests see them, and what a test gives back."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from gtheory.core.questions import Answer
from gtheory.core.wording import quote, quoted
from gtheory.data.coding import Coding
from gtheory.data.response import Response
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import Table, as_text, encode

SAMPLE_ROWS = 6000
_ENDS = 100  # rows at each end, where headers and totals lie, are always in the sample
_CELLS = 40_000  # of a panel
_UNITS = 1000  # of a panel


@dataclass(frozen=True)
class Ratings:
    """Some rows of a table, each with its ids and its answer."""

    table: Table
    score: str
    coding: Coding
    rows: Array  # positions in the table
    ids: Mapping[str, Partition]
    levels: Mapping[str, Array]
    values: Array  # numbers, or places in `texts`
    texts: Array | None
    scale: str
    coder: str | None = None  # a G-study names none
    contexts: Sequence[str] = ()  # facets whose levels may differ as they please
    blanks: Array | None = None  # positions of the table's rows that have no answer

    @property
    def has_amounts(self) -> bool:
        return self.scale not in ("nominal", "multilabel")

    def take(self, places: Array) -> "Ratings":
        ids = {name: part.take(places) for name, part in self.ids.items()}
        levels = {name: self.levels[name][self.ids[name].codes[places[part.member]]] for name, part in ids.items()}
        return replace(self, rows=self.rows[places], ids=ids, levels=levels, values=self.values[places])

    def without(self, is_dropped: Array) -> "Ratings":
        return self.take(np.flatnonzero(~is_dropped))

    def at(self, facet: str, names: Array) -> Array:
        """Mark the rows of these levels."""
        chosen = set(names.tolist())
        return np.array([name in chosen for name in self.levels[facet].tolist()])[self.ids[facet].codes]

    def where(self, is_chosen: Array) -> str:
        """Name these rows as their file numbers them."""
        return self.table.rows(self.rows[is_chosen])

    def units(self, facet: str) -> Partition:
        """The cells of all the other facets. With only one facet, its own levels."""
        others = [part for name, part in self.ids.items() if name != facet]
        return reduce(Partition.cross, others or self.ids.values())

    @property
    def coders(self) -> list[str]:
        """The facets across which agreement may be measured."""
        return [self.coder] if self.coder else [name for name in self.ids if name not in self.contexts]

    @cached_property
    def sample(self) -> "Ratings":
        """The rows of evenly spaced levels of the largest facets. The coders are thinned last."""
        total = len(self.rows)
        if total <= 2 * SAMPLE_ROWS:
            return self
        is_kept = np.ones(total, dtype=bool)
        for _, part in sorted(self.ids.items(), key=lambda entry: (entry[0] == self.coder, -entry[1].size)):
            kept = int(np.count_nonzero(is_kept))
            if kept <= 2 * SAMPLE_ROWS:
                break
            wanted = max(min(part.size, 5), part.size * SAMPLE_ROWS // kept)
            is_chosen = np.zeros(part.size, dtype=bool)
            is_chosen[np.linspace(0, part.size - 1, wanted).astype(int)] = True
            is_kept &= is_chosen[part.codes]
        places = np.flatnonzero(is_kept)[: 4 * SAMPLE_ROWS]
        inner = places[(places >= _ENDS) & (places < total - _ENDS)]
        return self.take(np.r_[:_ENDS, inner, total - _ENDS : total])

    @cached_property
    def panels(self) -> list["Panel"]:
        """A panel of the sample for each facet whose levels meet on some unit, a wide table's headings first."""
        if len(self.ids) < 2:
            return []
        panels = [_panel(self, facet) for facet in self.ids if facet not in self.contexts]
        return sorted(filter(None, panels), key=lambda panel: not panel.is_wide)


def ids_with_blanks(table: Table, names: Iterable[str], rows: Array) -> tuple[dict[str, Partition], dict[str, Array]]:
    """The `ids` and `levels` of these rows. Level 0 stands for a blank, and `Ratings.take` drops any unused level."""
    ids = {}
    levels = {}
    for name in names:
        codes, distinct = encode(table.column(name).iloc[rows])
        ids[name] = Partition(codes + 1, len(distinct) + 1)
        levels[name] = np.array(["", *distinct], dtype=object)
    return ids, levels


def numbers_or_places(response: Response) -> tuple[Array, Array | None]:
    """The `values` and `texts` of a response. Labels that are all numbers are tested as those numbers."""
    if not response.categories:
        return response.column(0), None
    codes, names = response.coded()
    with suppress(ValueError):
        points = names.astype(float)
        if np.all(np.abs(points) < 1e100) and len(set(points)) == len(points):
            return points[codes], None
    return codes.astype(float), names


@dataclass(frozen=True)
class Doubt:
    """Evidence against taking the data as they are."""

    code: str
    finding: str  # what was found, and where
    question: str
    rival: Answer | None  # the other reading, where keywords can give it
    as_given: str  # what `accept` takes to be true
    mended: Ratings | None = None  # the ratings under the other reading, where they can be had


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
        numbers = np.full(self.cells.shape, np.nan)
        numbers[self.known] = points[codes]
        return numbers

    @cached_property
    def correlations(self) -> tuple[Array, Array]:
        """The correlation of each two levels, which is 0 where it is undefined, and the number of units behind it."""
        known = self.known.astype(float)
        scaled = (self.cells - np.nanmean(self.cells)) / (np.nanstd(self.cells) or 1)
        scores = np.nan_to_num(scaled)
        shared = known @ known.T
        sums = scores @ known.T
        squares = shared * (scores**2 @ known.T) - sums**2
        squares[squares < 1e-9 * shared**2] = 0
        spreads = np.sqrt(squares * squares.T)
        products = shared * (scores @ scores.T) - sums * sums.T
        correlations = np.divide(products, spreads, out=np.zeros_like(products), where=spreads > 0)
        np.fill_diagonal(correlations, 0)
        return correlations, shared

    def spelled(self, values: Array) -> list[str]:
        """The distinct answers among these cells."""
        distinct = dict.fromkeys(values[~np.isnan(values)].tolist())
        return [as_text(value) if self.texts is None else self.texts[int(value)] for value in distinct]

    def subject(self, levels: Array) -> str:
        names = quoted(self.names[levels])
        if self.is_heading:
            return f"The column{'s' if len(levels) > 1 else ''} {names}"
        return f"In {quote(self.facet)}, {names}"


def leaving_out(ratings: Ratings, code: str, finding: str, facet: str, names: Array, reason: str) -> Doubt:
    """The doubt whether some levels belong in the data. They do not if they are what `reason` says."""
    they = "they are" if len(names) > 1 else "it is"
    question = "Do they belong in the analysis?" if len(names) > 1 else "Does it belong in the analysis?"
    rival = Answer(f"{they} {reason}", {"exclude": {facet: [as_text(name) for name in names]}})
    return Doubt(
        code, finding, question, rival, f"{they} data like the rest", ratings.without(ratings.at(facet, names))
    )


def is_whole(values: Array) -> bool:
    return bool(np.all(values == np.rint(values)))


def _number(text: str) -> float:
    try:
        return float(np.clip(float(text), -1e100, 1e100)) if looks_numeric(text) else np.nan
    except ValueError:  # a decimal comma or a percent sign: only that it is a number matters
        return 0.5


def _places(part: Partition, chosen: Array) -> tuple[Array, Array]:
    """The first row of each chosen cell, in order, and each row's place among them, or -1."""
    first = np.empty(part.size, dtype=np.intp)
    first[part.codes[::-1]] = np.arange(len(part.codes))[::-1]
    chosen = chosen[np.argsort(first[chosen])]
    places = np.full(part.size, -1)
    places[chosen] = np.arange(len(chosen))
    return first[chosen], places[part.codes]


def _panel(ratings: Ratings, facet: str) -> Panel | None:
    sample = ratings.sample
    part = sample.ids[facet]
    units = sample.units(facet)
    if part.size < 2 or units.counts.max() < 2:
        return None
    most = min(_UNITS, max(3, _CELLS // part.size))
    level_rows, down = _places(part, np.arange(part.size))
    unit_rows, across = _places(units, np.argsort(-units.counts, kind="stable")[:most])
    cells = np.full((part.size, len(unit_rows)), np.nan)
    cells[down[across >= 0], across[across >= 0]] = sample.values[across >= 0]
    names = sample.levels[facet][part.codes[level_rows]]
    others = [name for name in sample.ids if name != facet]
    unit_names = sample.levels[others[0]][sample.ids[others[0]].codes[unit_rows]] if len(others) == 1 else None
    headings = ratings.table.headings
    is_wide = ratings.table.find(facet) in headings
    has_all_levels = part.size == ratings.ids[facet].size
    return Panel(
        facet, names, cells, ratings.texts, unit_names, is_wide, is_wide and len(headings) == 1, has_all_levels
    )
