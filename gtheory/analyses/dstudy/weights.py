"""From G-study components to the universe and error variances of another design.

For an effect, n is the product of the planned sizes of its facets outside the object, and U that of their universe
sizes. It adds σ²(1/n - 1/U) to absolute error. If it shares a facet with the object it adds the same to relative error
and σ²/U to universe variance. Effects that differ only by fixed facets form one component of the mixed model, so they
are added up before a negative is set to zero. Where objects are compared `within` the levels of a facet, an effect that
is common to all the objects of a level is neither signal nor relative error, and all of it is absolute error.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np

from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.models.model import Model
from gtheory.models.proportions import divide

Designs = Mapping[str, Any]  # each facet's size, or an array with its size in each of several designs
_ROUNDING = 1e-12  # two weights this close, relatively, are one


class Weights(NamedTuple):
    """Each effect's weight in the three variances, as arrays of designs by effects."""

    universe: Array
    relative: Array
    absolute: Array

    def error(self, coefficient: str) -> Array:
        """Return the weights of the error that a coefficient counts."""
        return self.absolute if coefficient == "dependability" else self.relative


class Draw(NamedTuple):
    """Each cell of `scope`, such as an object or a doc, draws its own levels of a facet from a `pool`."""

    pool: int
    scope: Effect


@dataclass(frozen=True)
class Scenario:
    """A design, an object of measurement and, once they are chosen, sizes."""

    model: Model
    lattice: Lattice  # the G-study's, or one nested further
    measured: Effect
    fixed: frozenset[str] = frozenset()
    universe: Mapping[str, int] = field(default_factory=dict)
    pool: Mapping[str, int] = field(default_factory=dict)
    within: frozenset[str] = frozenset()
    n: Mapping[str, float] = field(default_factory=dict)
    is_observed: bool = False  # the weights are those of the G-study's own pattern, and `n` holds effective sizes
    kept: Mapping[str, Draw] = field(default_factory=dict)  # as the data drew them; such a pool is no limit on `n`
    given: frozenset[str] = frozenset()  # facets whose levels the intervals take as they are

    def at(self, n: Mapping[str, float]) -> "Scenario":
        """Return the complete design of these sizes."""
        return replace(self, n=n, is_observed=False)

    @property
    def sizes(self) -> dict[str, float]:
        """The sizes of the facets outside the object, in the design's order."""
        return {facet: self.n[facet] for facet in self.outside}

    @property
    def confidence(self) -> float | None:
        return self.model.confidence

    def draws(self) -> Array | None:
        """Return the draws of the components from which this scenario's intervals come."""
        return self.model.draws(self.fixed, self.given)

    @property
    def is_label(self) -> bool:
        """Whether the answers are classes, whose mean is each one's share of the votes."""
        return self.model.kind.is_categorical

    @property
    def observed(self) -> float | None:
        """For the pattern observed: an object's mean number of scores, or of its one facet's levels."""
        data = self.model.sizes
        if not self.is_observed or data is None:
            return None
        if len(self.outside) > 1:
            return data.rows / data.count(self.measured)
        return data.size(self.outside[0], self.measured)

    @property
    def scopes(self) -> dict[str, Effect]:
        """For each facet with a pool larger than its size, what draws its own levels from it."""
        pools = self.pools(self.sizes)
        return {facet: draw.scope for facet, draw in self.drawn.items() if self.n[facet] < ceil(pools[facet])}

    @property
    def pool_sizes(self) -> dict[str, int]:
        """The pools that were asked for, and those kept from the data that leave each object a choice."""
        pools = self.pools(self.sizes)
        kept = {} if self.is_observed else {facet: ceil(pools[facet]) for facet in self.scopes}
        return kept | dict(self.pool)

    @cached_property
    def weights(self) -> Weights:
        return self._observed_weights() if self.is_observed else self.weights_at(self.n)

    def value(self, coefficient: str, estimates: Array | None = None) -> float:
        """Return this design's coefficient, from the model's estimates or from those given."""
        values = self.model.estimates if estimates is None else estimates
        return float(self.coefficient(values, self.weights, coefficient)[0])

    @property
    def outside(self) -> list[str]:
        """The facets that are no part of the object."""
        return [facet for facet in self.lattice.facets if facet not in self.measured]

    @cached_property
    def nested_pools(self) -> dict[str, int]:
        """The pools of facets nested in the object. An object meets no member twice, so they move no weight."""
        return {facet: size for facet, size in self.pool.items() if self.lattice.parents[facet] & self.measured}

    def most(self, facet: str) -> float:
        """Return the largest size that a facet's pool and universe allow, which is infinite without either."""
        return min(self.pool.get(facet, np.inf), self.universe.get(facet, np.inf))

    def seats(self, facet: str, n: Designs) -> Any:
        """Count the different levels of a facet nested in the object that one object needs."""
        return prod(n[other] for other in self.lattice.closure([facet]) - self.measured)

    def short_pools(self, n: Designs) -> list[str]:
        """List the nested facets whose pool has fewer members than one object needs."""
        return [facet for facet, size in self.nested_pools.items() if self.seats(facet, n) > size]

    @cached_property
    def drawn(self) -> dict[str, Draw]:
        """The facets whose levels come from a pool, whether it was asked for or kept from the data."""
        asked = {facet: Draw(size, self.measured) for facet, size in self.pool.items()}
        return {**self.kept, **{facet: draw for facet, draw in asked.items() if facet not in self.nested_pools}}

    def pools(self, n: Designs) -> dict[str, Any]:
        """Return each pool's size. One kept from the data grows to hold a larger panel, which all objects share."""
        kept = {facet: np.maximum(draw.pool, n[facet]) for facet, draw in self.kept.items()}
        return {**kept, **{facet: size for facet, size in self.pool.items() if facet not in self.nested_pools}}

    def _draws_per_cell(self, facet: str, effect: Effect, n: Designs) -> Any:
        """Count how often a facet is drawn anew within one object's cell of an effect."""
        return prod((n[other] for other in sorted(self.drawn[facet].scope - self.measured - effect)), start=1.0)

    def met(self, facet: str, n: Designs) -> Any:
        """Count the levels of a facet that one object meets, for each parent."""
        if facet not in self.kept:
            return n[facet]
        seats = n[facet] * self._draws_per_cell(facet, self.lattice.closure([facet]), n)
        return np.minimum(seats, self.pools(n)[facet])

    def redrawn(self, effect: Effect, n: Designs) -> Any:
        """Return what is left of an effect's weight where an object draws several times, as for each of its tasks.

        The mean of m draws of n from a pool of P has the weight 1/P + (1/n - 1/P)/m, in place of 1/n.
        """
        left = 1.0
        for facet in sorted(effect & self.kept.keys()):
            share = n[facet] / self.pools(n)[facet]
            left = left * (share + (1 - share) / self._draws_per_cell(facet, effect, n))
        return left

    @cached_property
    def moved(self) -> list[Effect]:
        """The effect of the planned design that holds each effect of the G-study."""
        return [self.lattice.closure(effect) for effect in self.model.lattice.effects]

    @cached_property
    def groups(self) -> list[list[int]]:
        """The places of the effects that make each component of the mixed model: they differ by fixed facets only."""
        by_random_part: dict[Effect, list[int]] = {}
        for place, effect in enumerate(self.model.lattice.effects):
            by_random_part.setdefault(effect - self.fixed, []).append(place)
        return list(by_random_part.values())

    @property
    def labels(self) -> list[str]:
        """The name of each group in the planned design."""
        return [self.lattice.label(self.moved[group[0]]) for group in self.groups]

    @cached_property
    def strata(self) -> list[Effect]:
        """The effects inside whose cells objects are compared: only the empty one, if all are compared with all."""
        return [self.lattice.closure([facet]) for facet in self.lattice.ordered(self.within)] or [frozenset()]

    def tells_objects_apart(self, effect: Effect) -> bool:
        """Tell whether an effect varies between objects that are compared with each other."""
        return not any(effect & self.measured <= stratum for stratum in self.strata)

    def _population(self, facet: str, n: Designs) -> Any:
        """Count the levels of a facet over which the universe score is a mean."""
        return n[facet] if facet in self.fixed else self.universe.get(facet, np.inf)

    @cached_property
    def _is_apart(self) -> Array:
        """For each effect, whether it tells the objects apart."""
        return np.array([self.tells_objects_apart(effect) for effect in self.moved])

    @cached_property
    def _is_measured(self) -> Array:
        """For each effect, whether it holds a facet of the object."""
        return np.array([bool(effect & self.measured) for effect in self.moved])

    def _apportion(self, sampled: Array, whole: Array, uncancelled: Array) -> Weights:
        """Share each effect out, from its weight in an observed mean, `sampled`, and in the universe score, `whole`.

        `uncancelled` is what is left, in a comparison, of an effect that does not tell the objects apart.
        """
        error = sampled - whole
        error *= error > _ROUNDING * sampled
        universe = np.where(self._is_apart, whole, np.zeros(error.shape))
        relative = np.where(self._is_apart, error, uncancelled * (error > 0))
        absolute = np.where(self._is_measured & ~self._is_apart, sampled, error)
        return Weights(universe, relative, absolute)

    @cached_property
    def _holders(self) -> dict[str, Array]:
        """For each facet outside the object, the places of the effects that hold it."""
        return {facet: np.flatnonzero([facet in effect for effect in self.moved]) for facet in self.outside}

    def _per_cell(self, n: Designs) -> Array:
        """Return 1 over the product of each effect's sizes outside the object, as designs by effects."""
        cells = np.ones((len(self.moved), max(np.size(n[facet]) for facet in self.outside)))
        for facet, places in self._holders.items():
            cells[places] *= np.asarray(n[facet], dtype=float)
        return 1 / cells.T

    def weights_at(self, n: Designs) -> Weights:
        """Return the weights for complete designs of these sizes, which may be arrays of equal length."""
        sampled = self._per_cell(n)
        whole = self._per_cell({facet: self._population(facet, n) for facet in self.outside})
        if any(draw.scope != self.measured for draw in self.kept.values()):
            for place, effect in enumerate(self.moved):
                sampled[:, place] *= self.redrawn(effect, n)
        is_own = any(draw.scope & self.measured for draw in self.drawn.values())  # a draw for all objects cancels
        common = self._per_cell({**n, **self.pools(n)}) if is_own else sampled
        return self._apportion(sampled, whole, np.maximum(sampled - common, 0.0))

    @cached_property
    def mean_weights(self) -> Array:
        """The weights of the sampling variance of the G-study's mean: the absolute error of the study as one object."""
        seen = self.model.sizes
        assert seen is not None
        study: Effect = frozenset()
        weights = [seen.pattern(study, effect)[0] - self._whole(study, effect) for effect in self.model.lattice.effects]
        return np.maximum([weights], 0.0)

    def _whole(self, measured: Effect, effect: Effect) -> float:
        """Return an effect's weight in the universe score, which weights fixed levels as the observed mean does."""
        assert self.model.sizes is not None
        fixed = effect & self.fixed
        own = self.model.sizes.pattern(measured, fixed)[0] if fixed else 1.0
        return own / prod((self._population(facet, {}) for facet in effect - measured - fixed), start=1.0)

    def _observed_weights(self) -> Weights:
        """Return the weights for the G-study's own pattern of scores."""
        seen = self.model.sizes
        assert seen is not None
        sampled = [seen.pattern(self.measured, effect)[0] for effect in self.moved]
        whole = [self._whole(self.measured, effect) for effect in self.moved]
        uncancelled = [
            min(seen.uncancelled(self.measured, effect, stratum) for stratum in self.strata) for effect in self.moved
        ]
        return self._apportion(np.array([sampled]), np.array([whole]), np.array([uncancelled]))

    def observed_sizes(self) -> dict[str, float]:
        """Return the sizes of a complete design in which each facet is averaged as well as in the observed pattern."""
        seen = self.model.sizes
        assert seen is not None
        sizes: dict[str, float] = {}
        for facet in sorted(self.outside, key=lambda facet: len(self.lattice.parents[facet])):
            parents = self.lattice.parents[facet]
            if facet in self.kept and self.kept[facet].scope != self.measured | parents:
                size = seen.size(facet, self.kept[facet].scope)
            elif facet in self.fixed:
                size = seen.size(facet, self.measured)
            else:
                cells = 1 / seen.pattern(self.measured, self.lattice.closure([facet]))[0]
                size = round(cells / prod(sizes.get(parent, 1) for parent in parents), 9)
            sizes[facet] = int(size) if size % 1 == 0 else size
        return {facet: sizes[facet] for facet in self.outside}

    def by_group(self, estimates: Array, weights: Array) -> Array:
        """Return each component's part in one design's variance, along the last axis."""
        terms = self.model.carried(estimates, self.groups) * weights
        return self.model.truncated(np.stack([terms[..., group].sum(axis=-1) for group in self.groups], axis=-1))

    def total(self, estimates: Array, weights: Array, among: Array | None = None) -> Array:
        """Return a variance for each design, along the last axis. A row of `among` marks the effects of one total."""
        if among is not None and estimates.ndim > 1:  # the draws outnumber the designs, so mark the weights
            totals = self.total(estimates, np.concatenate(among[:, None] * weights))
            return totals.reshape(len(estimates), len(among), -1).swapaxes(0, 1)
        values = self.model.carried(estimates, self.groups)
        if among is not None:
            values = values * among
        if not self.fixed:
            return self.model.truncated(values) @ weights.T
        total = np.zeros((*values.shape[:-1], len(weights)))
        for group in self.groups:
            if weights[:, group].any():
                total += self.model.truncated(values[..., group] @ weights[:, group].T)
        return total

    def coefficient(self, estimates: Array, weights: Weights, name: str) -> Array:
        """Return generalizability or dependability for each design, along the last axis."""
        return reliability(self.total(estimates, weights.universe), self.total(estimates, weights.error(name)))


def reliability(signal: Array, error: Array) -> Array:
    """Return the signal's share of the variance, or NaN where there is none."""
    return divide(signal, signal + error)
