"""The part that each facet plays, from the object and the layout. Names play none."""

from dataclasses import dataclass

from gtheory.design.lattice import Effect
from gtheory.models.fit import Fit

_TOO_FEW_OBJECTS = 3


@dataclass(frozen=True)
class Parts:
    unit: Effect  # the thing that is scored
    repeats: list[str]  # the facets over which it is scored again; the first is taken as the coders


def parts_of(fit: Fit, measured: Effect, fixed: frozenset[str] = frozenset()) -> Parts:
    """The unit is the object, together with its material: a facet of which each object has more than there are objects.

    So 16 systems, 100 documents and 3 annotators have the unit system x document. Of the facets left, the coders are
    the random one with most levels. With no object, the outermost facet with most levels stands in.
    """
    lattice, shape = fit.lattice, fit.sizes

    def levels(facet: str) -> float:
        return shape.levels(facet) if shape else 0.0

    unit = measured or frozenset([max((f for f in lattice.named if not lattice.parents[f]), key=levels)])
    if shape and (outside := [facet for facet in lattice.named if facet not in unit]):
        larger = max((unit | lattice.closure([facet]) for facet in outside), key=shape.count)
        if shape.count(larger) > shape.count(unit) ** 2 and not larger >= set(lattice.named):
            unit = larger
    return Parts(unit, sorted((f for f in lattice.named if f not in unit), key=lambda f: (f in fixed, -levels(f))))


def evident_coders(fit: Fit) -> str | None:
    """The coders of a two-facet study with no object, or None where the signs conflict.

    They are the nested facet, or else the one that varies less, is smaller and is written second.
    """
    lattice, shape = fit.lattice, fit.sizes
    if shape is None or len(lattice.named) != 2:
        return None
    if nested := [facet for facet in lattice.named if lattice.parents[facet]]:
        return nested[0]
    raw = dict(zip(lattice.effects, fit.raw, strict=True))
    variance = {facet: max(raw.get(frozenset([facet]), 0.0), 0.0) for facet in lattice.named}
    first, second = lattice.named
    if variance[second] <= variance[first]:
        return None if shape.levels(first) <= _TOO_FEW_OBJECTS < shape.levels(second) else second
    if shape.levels(second) <= _TOO_FEW_OBJECTS < shape.levels(first):
        return second
    return first if shape.levels(first) <= shape.levels(second) else None
