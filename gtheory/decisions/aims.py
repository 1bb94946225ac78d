"""What a plan makes as high as it can: a figure from 0 to 1 for each design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from gtheory.decisions import power
from gtheory.decisions.projection import mean_weights, project, squared_distances
from gtheory.decisions.weights import Designs, Scenario, reliability
from gtheory.design.lattice import Array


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
        model, weights = scenario.model, scenario.weights_at(n)
        assert model.mean is not None
        signal = scenario.total(estimates, weights.universe)
        if estimates.ndim == 1:
            signal = model.truncated(signal + (model.mean - self.cut) ** 2 - scenario.mean_variance())
        else:
            signal = signal + squared_distances(scenario, estimates, self.cut, mean_weights(scenario))[:, None]
        return reliability(signal, scenario.total(estimates, weights.absolute))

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


def detectable(cases: Sequence[Scenario], objects: float, wanted: float) -> Array:
    """The smallest difference between two objects that each design detects with the `wanted` power."""
    error, df = power.error_of_difference(cases[0], cases[0].model.estimates, _sizes(cases), objects)
    return power.detectable(wanted, error, df, power.confidence_of(cases[0]))
