"""From G-study components to the universe and error variances of another design.

For an effect, n is the product of the planned sizes of its facets outside the object, and U that of their universe
sizes. It adds σ²(1/n - 1/U) to absolute error. If it shares a facet with the object it adds the same to relative error
and σ²/U to universe variance. Effects that differ only by fixed facets form one component of the mixed model, so they
are added up before a negative is set to zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.estimation.fit import Fit


@dataclass(frozen=True)
class Weights:
    """Designs by effects."""

    universe: Array
    relative: Array
    absolute: Array

    def error(self, coefficient: str) -> Array:
        return self.absolute if coefficient == "dependability" else self.relative


@dataclass(frozen=True)
class Setting:
    """All of a D-study but its sizes."""

    fit: Fit
    lattice: Lattice  # the G-study's, or one nested further
    measured: Effect
    fixed: frozenset[str] = frozenset()
    universe: Mapping[str, int] = field(default_factory=dict)
    pool: Mapping[str, int] = field(default_factory=dict)

    @property
    def outside(self) -> list[str]:
        return [facet for facet in self.lattice.facets if facet not in self.measured]

    @cached_property
    def moved(self) -> list[Effect]:
        """The effect of the planned design that holds each effect of the G-study."""
        return [self.lattice.closure(effect) for effect in self.fit.lattice.effects]

    @cached_property
    def groups(self) -> list[list[int]]:
        by_random_part: dict[Effect, list[int]] = {}
        for place, effect in enumerate(self.fit.lattice.effects):
            by_random_part.setdefault(effect - self.fixed, []).append(place)
        return list(by_random_part.values())

    def _population(self, facets: Effect, n: Mapping[str, Any]) -> Any:
        return prod(
            (n[facet] if facet in self.fixed else self.universe.get(facet, np.inf) for facet in facets), start=1.0
        )

    def weights(self, n: Mapping[str, Any]) -> Weights:
        """For complete designs of these sizes, which may be arrays of equal length."""
        length = max(np.size(n[facet]) for facet in self.outside)
        weights = Weights(*np.zeros((3, length, len(self.moved))))
        for place, effect in enumerate(self.moved):
            outside = effect - self.measured
            sampled, whole = 1 / prod((n[facet] for facet in outside), start=1.0), 1 / self._population(outside, n)
            weights.absolute[:, place] = sampled - whole
            if effect & self.measured:
                weights.relative[:, place], weights.universe[:, place] = sampled - whole, whole
            elif outside & self.pool.keys():
                weights.relative[:, place] = sampled - 1 / prod(self.pool.get(facet, n[facet]) for facet in outside)
        return weights

    def observed_weights(self) -> Weights:
        shape = self.fit.shape
        assert shape is not None
        sizes = {facet: shape.size(facet) for facet in self.fixed}
        weights = Weights(*np.zeros((3, 1, len(self.moved))))
        for place, effect in enumerate(self.moved):
            absolute, relative = shape.pattern(self.measured, effect)
            whole = 1 / self._population(effect - self.measured, sizes)
            weights.absolute[0, place] = absolute = absolute - whole if absolute - whole > 1e-13 else 0.0
            weights.relative[0, place] = absolute if effect & self.measured else relative
            weights.universe[0, place] = whole if effect & self.measured else 0.0
        return weights

    def mean_variance(self) -> float:
        """The sampling variance of the G-study's mean."""
        shape = self.fit.shape
        assert shape is not None
        sizes = {facet: shape.size(facet) for facet in self.fixed}
        weights = [shape.pattern(frozenset(), e)[0] - 1 / self._population(e, sizes) for e in self.fit.lattice.effects]
        return float(self.total(self.fit.estimates, np.maximum([weights], 0.0))[0])

    def by_group(self, estimates: Array, weights: Array) -> Array:
        """Each component's part in one design's variance, along the last axis."""
        terms = self.fit.carried(estimates, self.groups) * weights
        return self.fit.truncated(np.stack([terms[..., group].sum(axis=-1) for group in self.groups], axis=-1))

    def total(self, estimates: Array, weights: Array) -> Array:
        """A variance for each design, along the last axis."""
        values = self.fit.carried(estimates, self.groups)
        if not self.fixed:
            return self.fit.truncated(values) @ weights.T
        parts = (self.fit.truncated(values[..., g] @ weights[:, g].T) for g in self.groups if weights[:, g].any())
        return sum(parts, np.zeros((*values.shape[:-1], len(weights))))

    def coefficient(self, estimates: Array, weights: Weights, name: str) -> Array:
        return reliability(self.total(estimates, weights.universe), self.total(estimates, weights.error(name)))


def reliability(signal: Array, error: Array) -> Array:
    total = signal + error
    return np.divide(signal, total, out=np.full(np.shape(total), np.nan), where=total > 0)
