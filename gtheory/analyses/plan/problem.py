"""A planning problem: the sizes allowed, what a design costs, how long it takes, and how good it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from gtheory.analyses.dstudy.weights import Designs, Scenario
from gtheory.analyses.plan.objectives import AtCut, Objective, Power, Reliability
from gtheory.analyses.plan.search import Design, ErrorRatios, Measure, Search, Sizes
from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array, Effect, Lattice

_CHUNK = 100  # designs whose draws are held in memory at once; it changes no result
_ROUNDING = 1e-12
# Expected power is slow to bound, so the best design is proven only among so many facets or so many designs.
_PROVEN_FACETS = 2
_PROVEN_DESIGNS = 2_000


def _count(n: Designs) -> int:
    """Count the designs in `n`."""
    return max(np.size(size) for size in n.values())


def _as_sizes(design: Design) -> Sizes:
    return {facet: np.array([size], dtype=float) for facet, size in design.items()}


def _part(n: Sizes, rows: slice) -> Sizes:
    return {facet: sizes[rows] for facet, sizes in n.items()}


@dataclass(frozen=True)
class Problem:
    """Find the cheapest design whose objective reaches the target or, with no target, the best within the budget."""

    scenario: Scenario
    prices: Sequence[tuple[Effect, float]]  # for each cell of an effect; one price may be listed for several effects
    objects: Mapping[str, float]  # the size of each facet of the object
    options: Sizes  # the sizes to search for each other facet, ascending
    free: frozenset[str]  # facets for which the user gave no sizes
    objective: Objective
    target: float | None
    budget: float | None
    assurance: float | None
    times: Sequence[tuple[Effect, float]]  # like the prices, but for the cells of one object
    time_limit: float | None
    power: float | None  # at which to report the difference that a design detects
    is_one_pair: bool = False  # the object is a single pair of systems, which shares its coders with no other
    patience: float = 1.0  # the part of the limit on a search that this one may use

    @cached_property
    def allowed(self) -> dict[str, Array]:
        """The options that a pool or a finite universe leaves."""
        return {facet: sizes[sizes <= self.scenario.most(facet)] for facet, sizes in self.options.items()}

    @property
    def searched(self) -> list[str]:
        """The facets that have more than one allowed size."""
        return [facet for facet, sizes in self.allowed.items() if len(sizes) > 1]

    @property
    def smallest(self) -> Design:
        return {facet: int(sizes[0]) for facet, sizes in self.options.items()}

    @property
    def caps(self) -> dict[str, int]:
        """The largest size of each random facet that `n`, `pool` or `universe` keeps from growing without end."""
        scenario = self.scenario
        endless = self.free - {*scenario.pool, *scenario.universe}
        capped = [facet for facet in self.allowed if facet not in endless and facet not in scenario.fixed]
        return {facet: int(self.allowed[facet][-1]) for facet in capped}

    @property
    def most_to_assure(self) -> int | None:
        """How many sizes a search with assurance can be relied on to choose, if this problem leaves more open."""
        most = 4 if self._ratios else 2
        return most if len(self.searched) > most else None

    @property
    def is_averaged(self) -> bool:
        """Whether the objective's estimate is a mean over draws."""
        return isinstance(self.objective, Power) and self.objective.plausible.ndim > 1

    @property
    def is_proven(self) -> bool:
        """Whether the search proves that no design is better than the one it finds."""
        counts = [len(self.allowed[facet]) for facet in self.searched]
        is_small = len(counts) <= _PROVEN_FACETS or prod(counts) <= _PROVEN_DESIGNS
        return is_small or self.assurance is not None or not self.is_averaged

    def under(self, lattice: Lattice, pool: Mapping[str, int]) -> "Problem":
        """Return the same problem under another way of assigning the work."""
        return replace(self, scenario=replace(self.scenario, lattice=lattice, pool=pool, kept={}))

    def as_used(self, design: Design) -> Scenario:
        """Return the scenario of a design, with no more in a pool from the data than there is work for."""
        sizes = {**self.objects, **design}
        kept = {}
        for facet, draw in self.scenario.kept.items():
            seats = round(prod(sizes[other] for other in draw.scope | {facet}))
            kept[facet] = draw._replace(pool=min(draw.pool, seats))
        return replace(self.scenario, kept=kept).at(design)

    def total(self, design: Design, facet: str) -> int:
        """Count the different levels of a facet that a design takes."""
        return round(float(self._paid_cells(frozenset([facet]), design)))

    def _paid_cells(self, named: Effect, n: Designs) -> Any:
        """Count what a price is paid for. Named without the object, a nested facet with a pool is that pool."""
        scenario = self.scenario
        pooled = frozenset() if named & scenario.measured else named.intersection(scenario.nested_pools)
        members = prod(scenario.nested_pools[facet] for facet in pooled)
        return members * self._cells(scenario.lattice.closure(named - pooled), n)

    def _cells(self, effect: Effect, n: Designs) -> Any:
        """Count an effect's cells in a design. A pool that was asked for counts in full, one from the data as used."""
        scenario = self.scenario
        lattice = scenario.lattice
        sizes = {facet: 1.0 * size for facet, size in {**self.objects, **n}.items()}  # whole numbers would overflow
        pools = scenario.pools(sizes)
        cells = prod(pools.get(facet, sizes[facet]) for facet in lattice.ordered(effect))
        drawn = effect.intersection(scenario.drawn if effect & scenario.measured else scenario.kept)
        if not drawn:
            return cells
        seats = effect.union(*(scenario.drawn[facet].scope for facet in drawn))
        return np.minimum(cells, prod(sizes[facet] for facet in lattice.ordered(seats)))

    def cost(self, n: Designs) -> Array:
        """Return the cost of each design."""
        total = np.zeros(_count(n))
        for effect, price in self.prices:
            total += price * self._paid_cells(effect, n)
        return total

    def price(self, design: Design) -> float:
        """Return the cost of one design."""
        return float(self.cost(design)[0])

    def time(self, n: Designs) -> Array:
        """Return the time that one object takes in each design."""
        scenario = self.scenario
        total = np.zeros(_count(n))
        for effect, each in self.times:
            own = scenario.lattice.closure(effect) - scenario.measured
            seats = own.union(*(scenario.kept[facet].scope for facet in own.intersection(scenario.kept)))
            met = prod(scenario.met(facet, n) for facet in own)
            total += each * np.minimum(met, prod(n[facet] for facet in seats - scenario.measured))
        return total

    def _cost_in_time(self, n: Designs) -> Array:
        """Return the cost of each design, or infinity if it is over the time limit."""
        if self.time_limit is None:
            return self.cost(n)
        return np.where(self.time(n) <= self.time_limit * (1 + _ROUNDING), self.cost(n), np.inf)

    def estimate(self, n: Designs, least: Designs | None = None) -> Array:
        """Return the objective of each design, from the G-study's estimates."""
        return self.objective.values(self.scenario, self.scenario.model.estimates, n, least)

    @cached_property
    def _draws(self) -> Array:
        draws = self.scenario.model.draws(self.scenario.fixed)
        assert draws is not None
        return draws

    def _drawn(self, n: Designs, least: Designs | None = None) -> Array:
        """Return the objective as an array of designs by draws."""
        return np.nan_to_num(self.objective.values(self.scenario, self._draws, n, least).T, copy=False)

    def _misses(self, draws: int) -> int:
        """Count the draws, of so many, in which an assured design may fall short."""
        assert self.assurance is not None
        return int((1 - self.assurance) * draws + 1e-9)  # so that 399.999... counts as 400

    def chance(self, design: Design) -> float:
        """Return the probability that a design truly reaches the target."""
        if self.target is None or self.scenario.model.confidence is None:
            return np.nan
        return float(np.mean(self._drawn(design) >= self.target))

    def _assured(self, n: Sizes, least: Sizes | None = None) -> Array:
        """Return the value that each design reaches with probability `assurance`."""
        assured = np.empty(_count(n))
        for start in range(0, len(assured), _CHUNK):
            rows = slice(start, start + _CHUNK)
            values = np.ascontiguousarray(self._drawn(_part(n, rows), _part(least, rows) if least else None))
            place = self._misses(values.shape[1])
            values.partition(place, axis=1)
            assured[rows] = values[:, place]
        return assured

    def _value(self, n: Sizes, least: Sizes | None = None) -> Array:
        return self.estimate(n, least) if self.assurance is None else self._assured(n, least)

    @cached_property
    def _ratios(self) -> ErrorRatios | None:
        """The quick bounds, which hold for a reliability with no facet fixed."""
        scenario = self.scenario
        if scenario.fixed or not isinstance(self.objective, Reliability | AtCut):
            return None
        estimates = scenario.model.estimates if self.assurance is None else self._draws
        signal = self.objective.signal(scenario, estimates, scenario.weights_at(self.smallest))
        return ErrorRatios(scenario, self.objective.coefficient, estimates, signal.ravel())

    def _could_reach(self, cost: Measure, most: Sizes, least: Sizes, budget: Array, needed: Array) -> Array:
        """Mark the boxes that may hold a design with the `needed` value, within the `budget`.

        A box is at most as reliable as its highest corner. A figure that can fall brings its own bound.
        """
        ratios = self._ratios
        if ratios is None:
            return np.nan_to_num(self._value(most, None if self.objective.rises else least)) >= needed
        is_met = needed <= 0
        needed = np.maximum(needed, 1e-300)
        if self.assurance is not None:
            counts = ratios.reaching(most, needed, needed < (self.target or 0))  # past the target, a tie is at stake
            return is_met | (counts >= len(self._draws) - self._misses(len(self._draws)))
        could = ratios.reaching(most, needed) > 0
        if any((most[facet] > least[facet]).any() for facet in most):
            could &= ~ratios.too_dear(most, least, cost, budget, needed)
        return is_met | could

    @property
    def _effort(self) -> float:
        """About how much longer a box takes to examine than in the plainest search, as timed."""
        effects = len(self.scenario.moved)
        is_assured = self.assurance is not None
        if self._ratios:
            return 2 + effects / 20 if is_assured else 1 + effects / 24
        if self.objective.rises:
            return 50 + 6 * effects if is_assured else 1 + effects / 12
        if is_assured:
            return 150 * effects
        return 1 + effects / 4 if self.scenario.model.confidence is None else 3 * effects

    def _explore(self, budgets: Sequence[float], cost: Measure) -> list[Design | None]:
        """Search without proof. The design for a target does not depend on the budget, which only rules it out."""
        search = Search(
            options=self.allowed,
            cost=cost,
            value=self._value,
            could_reach=lambda most, least, budget, needed: np.ones(len(needed), dtype=bool),
            target=self.target,
            budgets=budgets if self.target is None else [np.inf] * len(budgets),
            by_corner=False,
        )
        return [
            design if design and cost(_as_sizes(design))[0] <= budget * (1 + _ROUNDING) else None
            for design, budget in zip(search.explore(), budgets, strict=True)
        ]

    def solve(self, budgets: Sequence[float], cost: Measure | None = None) -> list[Design | None]:
        """Search for the best design within each budget. `cost` is a measure to use in place of money."""
        if not self.is_proven:
            return self._explore(budgets, cost or self._cost_in_time)
        most_boxes = int(limits.PLAN_REGIONS * self.patience / self._effort)
        if self.assurance is not None and not self.objective.rises:
            # Here even a forecast is slow, so go by timed searches.
            counts = [len(self.allowed[facet]) for facet in self.searched]
            usual = min(prod(counts), 10 * 5 ** len(counts))
            if usual > most_boxes:
                raise Refusal("too_many_regions", found=usual, limit=most_boxes, free=[], good=None)
        search = Search(
            options=self.allowed,
            cost=cost or self._cost_in_time,
            value=self._value,
            could_reach=partial(self._could_reach, cost or self.cost),
            target=self.target,
            budgets=budgets,
            by_corner=self.objective.rises and (self.assurance is not None or self._ratios is None),
        )
        return search.run(self.scenario.fixed, most_boxes)

    def best(self) -> Design | None:
        """Search for the best design. Return None if no design meets the goal."""
        if any(len(sizes) == 0 for sizes in self.allowed.values()):
            return None
        return self.solve([np.inf if self.budget is None else self.budget])[0]
