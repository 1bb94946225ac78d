"""An order for levels, labels and rows that follows from the data alone.

Whatever draws random numbers or takes a sample hands them out in this order, so that names and the order of a table
have no bearing on a figure. It is found by colour refinement (Weisfeiler & Leman, 1968): a row's colour is a hash of
its answer and its levels' colours, a level's colour is a hash of its rows' colours, and the two are updated in turn.
Levels that end with one colour play the same part in the data, so it does not matter which of them comes first.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gtheory.data.response import Response
from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Layout, Partition, row_keys

# Amounts of work; conventions. Each round looks one link further from a level.
_MOST_ROUNDS = 8
_MOST_SINGLED_OUT = 30
_SINGLING_WORK = 1_000_000  # rows times levels singled out
_DECIMALS = 9  # shares that agree so far differ by rounding alone


def scrambled(numbers: Array) -> Array:
    """A 64-bit hash of each whole number: the output function of SplitMix64 (Steele, Lea & Flood, 2014)."""
    bits = numbers.astype(np.uint64)
    bits += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def ranks(groupings: Sequence[Partition], values: Array | None = None) -> list[Array]:
    """For each grouping of the rows, the place of each of its cells in the canonical order.

    `values` holds a whole number for each row whose size has a meaning, such as the rank of its score.
    """
    rows = len(groupings[0].codes)
    base = scrambled(np.zeros(rows) if values is None else values)
    colours = _first_colours(groupings, base)

    # Where every label is as common as the others and every coder as busy, it takes pairs of cells to tell them apart.
    if len(_tied(colours)) > 1:
        for one, other in combinations(groupings, 2):
            joint = one.cross(other)
            base += scrambled(joint.counts + rows * (one.size + other.size))[joint.codes]
        colours = _refined(groupings, base, colours)

    # Of two coders who mirror each other either may come first, but the items must then follow that choice.
    for _ in range(min(_MOST_SINGLED_OUT, _SINGLING_WORK // rows)):
        tied = _tied(colours)
        if len(tied) < 2:
            break
        _, first, counts = np.unique(tied[0], return_index=True, return_counts=True)
        tied[0][first[counts > 1][:1]] += np.uint64(1)
        colours = _refined(groupings, base, colours)
    return [np.argsort(np.argsort(own)) for own in colours]


def renumbered(cells: Partition, places: Array) -> Partition:
    """The same grouping, with each cell numbered by its place."""
    return Partition(places[cells.codes], cells.size)


def level_ranks(layout: Layout, response: Response) -> tuple[dict[str, Array], Array]:
    """The places of each named facet's levels, told apart across their parents, and those of the categories."""
    places = ranks(*_entries(layout, response))
    of_categories = np.full(len(response.categories), -1)  # for one that was never used
    if response.is_categorical:
        used = np.flatnonzero(response.use)
        of_categories[used] = places[-1][: len(used)]
    return dict(zip(layout.lattice.named, places, strict=False)), of_categories


def facet_order(layout: Layout, response: Response) -> list[str]:
    """The named facets, those with most levels first. Of two with as many, that whose levels differ more is first."""
    facets = layout.lattice.named
    sizes = [layout.of(facet).size for facet in facets]
    if len(set(sizes)) == len(sizes):
        return sorted(facets, key=lambda facet: -layout.of(facet).size)
    groupings, values = _entries(layout, response)
    colours = _first_colours(groupings, scrambled(values))

    def key(facet: str) -> tuple[int, float, int]:
        cells = layout.of(facet)
        return -cells.size, -round(_share_between(cells, response), _DECIMALS), int(colours[facets.index(facet)].sum())

    return sorted(facets, key=key)


def in_canonical_order(layout: Layout, response: Response) -> tuple[Layout, Response]:
    """The same data, with facets, levels and rows in the canonical order. Categories keep their numbers."""
    source = layout.lattice
    places, of_categories = level_ranks(layout, response)
    facets = {facet: renumbered(layout.of(facet), places[facet]) for facet in facet_order(layout, response)}
    keys = row_keys(facets.values())
    # Only replicates share a key, and their answers put them in order.
    rows = np.lexsort((_answer_colours(response, of_categories), keys)) if source.replicated else np.argsort(keys)
    parents = {facet: source.parents[facet] for facet in (*facets, *source.facets)}
    lattice = Lattice(parents, source.replicated)
    if source.dropped:
        lattice = lattice.dropping(source.dropped)
    return Layout(lattice, facets).take(rows), response.take(rows)


def _share_between(cells: Partition, response: Response) -> float:
    """A share that grows with the differences between these cells' answers."""
    if response.is_categorical:
        rows, categories = response.entries
        tallies = Partition(cells.codes[rows], cells.size).split(categories, len(response.categories))
        sizes = cells.counts[cells.codes[rows][tallies.member]]
        return float(tallies.counts @ (tallies.counts / sizes)) / len(cells.codes)
    values = response.column(0) - response.column(0).mean()
    return float(cells.means(values) @ cells.sums(values) / (values @ values or 1.0))


def _answer_colours(response: Response, of_categories: Array) -> Array:
    """A number for each row's whole answer that owes nothing to the names of the categories."""
    if not response.is_categorical:
        return response.column(0)
    rows, categories = response.entries
    colours = np.zeros(len(response.coded()[0]), dtype=np.uint64)
    np.add.at(colours, rows, scrambled(of_categories)[categories])
    return colours


def _entries(layout: Layout, response: Response) -> tuple[list[Partition], Array]:
    """The groupings and values for `ranks`: the named facets' levels, and then the categories if there are any."""
    levels = [layout.of(facet) for facet in layout.lattice.named]
    if not response.is_categorical:
        return levels, response.coded()[0]
    rows, categories = response.entries
    width = len(response.categories)
    if not response.is_one_class:  # a row is entered for each of its labels, and once more in case it has none
        rows = np.append(rows, np.arange(layout.rows))
        categories = np.append(categories, np.full(layout.rows, width))
    groupings = [Partition(cells.codes[rows], cells.size) for cells in levels]
    return [*groupings, Partition.of(categories, width + 1)], categories == width


def _first_colours(groupings: Sequence[Partition], base: Array) -> list[Array]:
    return _refined(groupings, base, [scrambled(np.full(cells.size, cells.size)) for cells in groupings])


def _tied(colours: Sequence[Array]) -> list[Array]:
    """The colours of the groupings in which some cells share one, the smallest grouping first."""
    tied = [own for own in colours if _distinct(own) < len(own)]
    return sorted(tied, key=lambda own: (len(own), int(own.sum())))


def _distinct(colours: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(colours))))


def _refined(groupings: Sequence[Partition], base: Array, colours: list[Array]) -> list[Array]:
    """Update the colours until no more cells are told apart. Sums of hashes wrap round, and are exact in any order."""
    told_apart = sum(map(_distinct, colours))
    for _ in range(_MOST_ROUNDS):
        of_rows = base.copy()
        for cells, own in zip(groupings, colours, strict=True):
            of_rows += own[cells.codes]
        of_rows = scrambled(of_rows)
        for cells, own in zip(groupings, colours, strict=True):
            np.add.at(own, cells.codes, of_rows)
        colours = [scrambled(own) for own in colours]
        before = told_apart
        told_apart = sum(map(_distinct, colours))
        if told_apart in (before, sum(map(len, colours))):
            break
    return colours
