"""The part that each facet plays, from the object and the layout. Names play none."""

from dataclasses import dataclass

from gtheory.design.lattice import Effect
from gtheory.estimation.fit import Fit


@dataclass(frozen=True)
class Parts:
    unit: Effect  # the thing that is scored
    repeats: list[str]  # the facets over which it is scored again; the first is taken as the coders


def parts_of(fit: Fit, measured: Effect, fixed: frozenset[str] = frozenset()) -> Parts:
    """The unit is the object, together with its material: a facet of which each object has more than there are objects.

    So 16 systems, 100 documents and 3 annotators have the unit system x document. Of the facets left, the coders are
    the random one with most levels. With no object, the outermost facet with most levels stands in.
    """
    lattice, shape = fit.lattice, fit.shape

    def levels(facet: str) -> float:
        return shape.levels(facet) if shape else 0.0

    unit = measured or frozenset([max((f for f in lattice.named if not lattice.parents[f]), key=levels)])
    if shape and (outside := [facet for facet in lattice.named if facet not in unit]):
        larger = max((unit | lattice.closure([facet]) for facet in outside), key=shape.count)
        if shape.count(larger) > shape.count(unit) ** 2 and not larger >= set(lattice.named):
            unit = larger
    return Parts(unit, sorted((f for f in lattice.named if f not in unit), key=lambda f: (f in fixed, -levels(f))))


def evident_coders(fit: Fit) -> str | None:
    """The coders of a two-facet study with no object: the nested facet, or the one both smaller and less varied."""
    lattice, shape = fit.lattice, fit.shape
    if shape is None or len(lattice.named) != 2:
        return None
    if nested := [facet for facet in lattice.named if lattice.parents[facet]]:
        return nested[0]
    variance = {facet: max(fit.raw[lattice.effects.index(frozenset([facet]))], 0.0) for facet in lattice.named}
    small, large = sorted(lattice.named, key=lambda facet: (shape.levels(facet), variance[facet]))
    return small if variance[small] <= variance[large] else None
