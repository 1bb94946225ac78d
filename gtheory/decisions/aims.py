"""What a plan makes as high as it can: a figure from 0 to 1 for each design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from gtheory.decisions import power
from gtheory.decisions.projection import mean_weights, project, squared_distances
from gtheory.decisions.weights import Designs, Scenario, Weights, reliability
from gtheory.design.lattice import Array
from gtheory.indices.votes import Curve

_QUANTILES = 2_000  # that stand for the uncertainty of a vote's figure; a convention


class Aim(Protocol):
    rises: ClassVar[bool]  # with the size of every random facet

    @property
    def name(self) -> str:
        """The figure's column."""

    @property
    def coefficient(self) -> str:
        """The coefficient whose error limits the figure."""

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        """For each design, along the last axis, from the model's estimates or all its draws.

        With `least`, it is no lower than the figure of any design from there up to `n`.
        """

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        """A row for each design: its projection, with the figure and its interval."""


def _sizes(cases: Sequence[Scenario]) -> Mapping[str, Array]:
    return {facet: np.array([case.n[facet] for case in cases], dtype=float) for facet in cases[0].outside}


@dataclass(frozen=True)
class Reliability:
    """Generalizability or dependability."""

    name: str
    rises: ClassVar[bool] = True

    @property
    def coefficient(self) -> str:
        return self.name

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        return scenario.coefficient(estimates, scenario.weights_at(n), self.name)

    def signal(self, scenario: Scenario, estimates: Array, weights: Weights) -> Array:
        return scenario.total(estimates, weights.universe)

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        return project(cases)


@dataclass(frozen=True)
class AtCut:
    """Phi(lambda)."""

    cut: float
    name: str = "cut_dependability"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        weights = scenario.weights_at(n)
        return reliability(self.signal(scenario, estimates, weights), scenario.total(estimates, weights.absolute))

    def signal(self, scenario: Scenario, estimates: Array, weights: Weights) -> Array:
        model, universe = scenario.model, scenario.total(estimates, weights.universe)
        assert model.mean is not None
        if estimates.ndim == 1:
            return model.truncated(universe + (model.mean - self.cut) ** 2 - scenario.mean_variance())
        return universe + squared_distances(scenario, estimates, self.cut, mean_weights(scenario))[:, None]

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        return project(cases, self.cut)


@dataclass(frozen=True)
class Power:
    """The chance of detecting a difference between two of the `objects`."""

    difference: float
    objects: float
    name: str = "power"
    coefficient: str = "generalizability"
    rises: ClassVar[bool] = False

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        error, df = power.error_of_difference(scenario, estimates, n, self.objects, least)
        return power.power(self.difference, error, df, power.confidence_of(scenario))

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        scenario, n = cases[0], _sizes(cases)
        found, low, high = self.values(scenario, scenario.model.estimates, n), np.nan, np.nan
        if (draws := scenario.model.draws(scenario.fixed)) is not None:
            tail = (1 - power.confidence_of(scenario)) / 2
            low, high = np.quantile(self.values(scenario, draws, n), [tail, 1 - tail], axis=0)
        return project(cases).assign(power=found, power_low=np.minimum(low, found), power_high=np.maximum(high, found))


def _first(is_enough: Array) -> int | None:
    return int(is_enough.argmax()) + 1 if is_enough.any() else None


@dataclass(frozen=True)
class Vote:
    """The share of majority labels that another panel would repeat. The panel is the one facet outside the object."""

    curve: Curve
    confidence: float | None
    name: str = "vote"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True

    @cached_property
    def draws(self) -> Array:
        """Quantiles by panel sizes: normal on each side of the estimate, and through the ends of its interval."""
        from scipy.special import ndtri

        assert self.confidence is not None
        share, low, high = self.curve[:3]
        z = ndtri((np.arange(_QUANTILES)[:, None] + 0.5) / _QUANTILES) / ndtri((1 + self.confidence) / 2)
        return np.maximum.accumulate((share + z * np.where(z < 0, share - low, high - share)).clip(0, 1), axis=1)

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        places = np.minimum(np.atleast_1d(n[scenario.outside[0]]), len(self.curve.share)).astype(int) - 1
        return (self.curve.share if estimates.ndim == 1 else self.draws)[..., places]

    def figures(self, sizes: Array) -> dict[str, Array]:
        """A fractional size is a mix of the whole ones on either side."""
        known = np.arange(1, len(self.curve.share) + 1)
        columns = zip(("vote", "vote_low", "vote_high", "vote_kappa"), self.curve[:4], strict=True)
        return {name: np.interp(sizes, known, values) for name, values in columns}

    def fewest(self, target: float, assurance: float | None) -> int | None:
        """The smallest panel that reaches the target, if any within the limit does."""
        is_enough = (
            self.curve.share >= target if assurance is None else (self.draws >= target).mean(axis=0) >= assurance
        )
        return _first(is_enough)

    def fewest_beyond_chance(self, target: float) -> int | None:
        """The smallest panel whose kappa with another reaches the target."""
        return _first(self.curve.kappa >= target)

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        return project(cases).assign(**self.figures(_sizes(cases)[cases[0].outside[0]]))


def detectable(cases: Sequence[Scenario], objects: float, wanted: float) -> Array:
    """The smallest difference between two objects that each design detects with the `wanted` power."""
    error, df = power.error_of_difference(cases[0], cases[0].model.estimates, _sizes(cases), objects)
    return power.detectable(wanted, error, df, power.confidence_of(cases[0]))
