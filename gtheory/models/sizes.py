"""What is kept of the data's layout once the scores are gone: sizes, and the weights of the observed pattern."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

import numpy as np

from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.partitions import Layout

Pattern = dict[tuple[Effect, Effect], tuple[float, float]]
_ROUNDING = 1e-13  # a convention: what is left of two equal sums of weights, each at most 1


@dataclass(frozen=True)
class Sizes:
    lattice: Lattice
    cells: Array  # the number of cells of each effect
    balanced: bool
    layout: Layout | None = None
    saved_complete: frozenset[str] = frozenset()
    saved_pattern: Pattern = field(default_factory=dict)
    saved_strata: dict[tuple[Effect, Effect, Effect], float] = field(default_factory=dict)
    saved_dropped: dict[Effect, float] = field(default_factory=dict)  # the cells of each effect that was left out

    @classmethod
    def of(cls, layout: Layout) -> "Sizes":
        return cls(layout.lattice, layout.sizes, layout.balanced, layout)

    @classmethod
    def from_sizes(cls, lattice: Lattice, n: Mapping[str, int]) -> "Sizes":
        return cls(lattice, np.array([float(prod(n[facet] for facet in effect)) for effect in lattice.effects]), True)

    @property
    def rows(self) -> int:
        return int(self.cells[-1])

    def count(self, effect: Effect) -> float:
        if effect in self.lattice.dropped:
            return float(self.layout.size(effect)) if self.layout else self.saved_dropped[effect]
        return float(self.cells[self.lattice.effects.index(effect)]) if effect else 1.0

    def levels(self, facet: str) -> float:
        """The number of levels in all, over every cell of the facet's parents."""
        return self.count(self.lattice.closure([facet]))

    def size(self, facet: str, per: Effect = frozenset()) -> float:
        """The mean number of levels in a cell of the facet's parents, and of `per`."""
        above = self.lattice.parents[facet] | per
        size = self.count(above | {facet}) / self.count(above)
        return int(size) if size.is_integer() else size

    def is_complete(self, facet: str) -> bool:
        return self.balanced or (self.layout.is_complete(facet) if self.layout else facet in self.saved_complete)

    def pattern(self, measured: Effect, effect: Effect) -> tuple[float, float]:
        """An effect's weight in the absolute and the relative error of an object's observed mean.

        With p(o, c) the part of object o's rows in cell c, the absolute weight is the mean over objects of Σ p². What
        objects have in common of an effect that shares no facet with them cancels from their differences. An empty
        `measured` gives the weight in the variance of the grand mean.
        """
        if self.balanced:
            weight = self.count(measured) / self.count(measured | effect)
            return weight, weight if effect & measured else 0.0
        if self.layout is None:
            return self.saved_pattern[measured, effect]
        objects, joint = self.layout[measured], self.layout[measured | effect]
        absolute = float(((joint.counts / objects.counts[joint.within(objects)]) ** 2).sum()) / objects.size
        if effect & measured or not measured:
            return absolute, absolute
        return absolute, self.uncancelled(measured, effect, frozenset())

    def uncancelled(self, measured: Effect, effect: Effect, stratum: Effect) -> float:
        """An effect's weight in the variance between the observed means of objects in one cell of `stratum`."""
        if not effect & measured <= stratum:
            return self.pattern(measured, effect)[0]
        if self.balanced:
            return 0.0
        if self.layout is None:  # a study saved without its strata is taken to be complete within each
            usual = 0.0 if stratum & effect else self.pattern(measured, effect)[1]
            return self.saved_strata.get((measured, effect, stratum), usual)
        objects, joint, strata = self.layout[measured], self.layout[measured | effect], self.layout[stratum]
        cells, parts = self.layout[effect | stratum], joint.counts / objects.counts[joint.within(objects)]
        peers = np.bincount(objects.within(strata))[cells.within(strata)]
        shared = np.bincount(joint.within(cells), parts) ** 2 / peers
        weight = float((parts**2).sum() - shared.sum()) / max(objects.size - strata.size, 1)
        return weight if weight > _ROUNDING else 0.0
