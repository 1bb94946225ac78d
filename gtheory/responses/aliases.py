"""Which interactions to leave out, so that the data can tell the other effects apart."""

from collections.abc import Iterator
from itertools import combinations

from gtheory.design.lattice import Effect
from gtheory.design.partitions import Layout
from gtheory.errors import MismatchError
from gtheory.responses.structure import check_design


def _twins(layout: Layout) -> set[Effect]:
    """Of each two effects that split the rows alike, the later one, unless that is the error."""
    lattice = layout.lattice
    return {
        a if b == lattice.top or b not in lattice.interactions else b
        for a, b in combinations(lattice.effects, 2)
        if layout.size(a) == layout.size(b) == layout.size(a | b)
    }


def reduced_layouts(layout: Layout) -> Iterator[Layout]:
    """Without the aliased interactions and then without all of them, where the design then fits the data."""
    lattice, every = layout.lattice, frozenset(layout.lattice.interactions)
    twins = _twins(layout)
    fewest = frozenset(effect for effect in every if any(twin <= effect for twin in twins))
    for effects in dict.fromkeys(filter(None, (fewest, every))):
        reduced = Layout(lattice.dropping(effects), layout.facets)
        try:
            check_design(reduced)
        except MismatchError:
            continue
        yield reduced
