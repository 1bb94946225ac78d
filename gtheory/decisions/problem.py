"""A planning problem: the sizes allowed, what a design costs, and how reliable it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from gtheory.decisions.search import search
from gtheory.decisions.weights import Designs, Scenario
from gtheory.design.lattice import Array, Effect, Lattice

_CHUNK = 500  # designs whose draws are held in memory at once; it changes no result


@dataclass(frozen=True)
class Problem:
    scenario: Scenario
    prices: Sequence[tuple[Effect, float]]  # for each cell of an effect; one price may be listed for several effects
    objects: Mapping[str, float]
    options: Mapping[str, Array]
    free: frozenset[str]  # facets for which the user gave no sizes
    coefficient: str
    target: float | None
    budget: float | None
    assurance: float | None

    @cached_property
    def allowed(self) -> dict[str, Array]:
        return {facet: sizes[sizes <= self.scenario.pool.get(facet, np.inf)] for facet, sizes in self.options.items()}

    @property
    def smallest(self) -> dict[str, int]:
        return {facet: int(sizes[0]) for facet, sizes in self.options.items()}

    @property
    def caps(self) -> dict[str, int]:
        """The largest size of each random facet that cannot grow without end."""
        uncapped = self.free - self.scenario.pool.keys() | self.scenario.fixed
        return {facet: int(sizes[-1]) for facet, sizes in self.allowed.items() if facet not in uncapped}

    def total(self, n: Mapping[str, int], facet: str) -> int:
        """How many different levels of a facet a design takes."""
        sizes = {**self.objects, **n, **self.scenario.pool}
        return round(prod(sizes[other] for other in self.scenario.lattice.closure([facet])))

    def cost(self, n: Designs) -> Array:
        pool, measured, sizes = self.scenario.pool, self.scenario.measured, {**self.objects, **n}
        total = np.zeros(max(np.size(size) for size in n.values()))
        for priced, price in self.prices:
            effect = self.scenario.lattice.closure(priced)
            cells = prod(pool.get(facet, sizes[facet]) for facet in effect)
            if effect & measured and effect & pool.keys():  # an object meets only its own draw
                cells = np.minimum(cells, prod(sizes[facet] for facet in effect | measured))
            total += price * cells
        return total

    def price(self, n: Mapping[str, int]) -> float:
        return float(self.cost(n)[0])

    def estimate(self, n: Designs) -> Array:
        return self.scenario.coefficient(self.scenario.model.estimates, self.scenario.weights_at(n), self.coefficient)

    def _drawn(self, n: Designs) -> Array:
        """Designs by draws."""
        draws, weights = self.scenario.model.draws(self.scenario.fixed), self.scenario.weights_at(n)
        assert draws is not None
        return np.nan_to_num(self.scenario.coefficient(draws, weights, self.coefficient).T, copy=False)

    def chance(self, n: Mapping[str, int]) -> float:
        """That a design truly reaches the target."""
        if self.target is None or self.scenario.model.confidence is None:
            return np.nan
        return float(np.mean(self._drawn(n) >= self.target))

    def _assured(self, n: Mapping[str, Array]) -> Array:
        """The coefficient that each design reaches with probability `assurance`."""
        assert self.assurance is not None
        found = []
        for start in range(0, len(next(iter(n.values()))), _CHUNK):
            values = np.ascontiguousarray(self._drawn({f: sizes[start : start + _CHUNK] for f, sizes in n.items()}))
            place = int((1 - self.assurance) * values.shape[1] + 1e-9)  # so that 399.999... counts as 400
            values.partition(place, axis=1)
            found.append(values[:, place].copy())
        return np.concatenate(found)

    def solve(self, budgets: Sequence[float]) -> list[dict[str, int] | None]:
        value, fixed = self.estimate if self.assurance is None else self._assured, self.scenario.fixed
        return search(self.allowed, self.cost, value, target=self.target, budgets=budgets, unordered=fixed)

    def best(self) -> dict[str, int] | None:
        if any(len(sizes) == 0 for sizes in self.allowed.values()):
            return None
        return self.solve([np.inf if self.budget is None else self.budget])[0]

    def under(self, lattice: Lattice, pool: Mapping[str, int]) -> "Problem":
        return replace(self, scenario=replace(self.scenario, lattice=lattice, pool=pool))
