"""What a plan makes as high as it can: a figure from 0 to 1 for each design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.projection import project, signal_at_cut, squared_distances
from gtheory.analyses.dstudy.weights import Designs, Scenario, Weights, reliability
from gtheory.analyses.plan.margin import margins
from gtheory.analyses.plan.power import confidence_of, expected_tests, plausible_components
from gtheory.design.lattice import Array
from gtheory.models.intervals.draws import limits_of
from gtheory.models.votes import Curve


class Objective(Protocol):
    """A figure that the search can rank designs by."""

    rises: ClassVar[bool]  # with the size of every random facet

    @property
    def name(self) -> str:
        """The figure's column."""

    @property
    def coefficient(self) -> str:
        """The coefficient whose error limits the figure."""

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        """Return the figure of each design, along the last axis, from the model's estimates or all its draws.

        With `least`, it is no lower than the figure of any design from there up to `n`.
        """

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        """Return a row for each design: its projection, with the figure and its interval."""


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
        """Return the coefficient's numerator: the universe variance."""
        return scenario.total(estimates, weights.universe)

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        return project(cases)


@dataclass(frozen=True)
class AtCut:
    """Phi(lambda), the dependability of decisions at a cut."""

    cut: float
    name: str = "cut_dependability"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        weights = scenario.weights_at(n)
        return reliability(self.signal(scenario, estimates, weights), scenario.total(estimates, weights.absolute))

    def signal(self, scenario: Scenario, estimates: Array, weights: Weights) -> Array:
        """Return the coefficient's numerator: the universe variance plus the squared distance from mean to cut."""
        universe = scenario.total(estimates, weights.universe)
        if estimates.ndim == 1:
            return signal_at_cut(scenario, universe, self.cut, scenario.mean_weights)
        return universe + squared_distances(scenario, estimates, self.cut, scenario.mean_weights)[:, None]

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        return project(cases, self.cut)


@dataclass(frozen=True, eq=False)
class Power:
    """The chance of detecting a difference between two of the `objects`.

    Its estimate is the mean over the `plausible` components, since a pilot's own would promise too much.
    """

    difference: float
    objects: float
    plausible: Array
    name: str = "power"
    coefficient: str = "generalizability"
    rises: ClassVar[bool] = False

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        if estimates.ndim == 1:
            return expected_tests(scenario, self.plausible, n, self.objects, least).expected_power(self.difference)
        return expected_tests(scenario, estimates, n, self.objects, least).power(self.difference)

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        scenario = cases[0]
        n = _sizes(cases)
        power = self.values(scenario, scenario.model.estimates, n)
        draws = scenario.model.draws(scenario.fixed)
        low = high = np.full(len(cases), np.nan)
        if draws is not None:
            low, high = limits_of(self.values(scenario, draws, n), power, confidence_of(scenario))
        at_estimates = expected_tests(scenario, scenario.model.estimates, n, self.objects).power(self.difference)
        return project(cases).assign(power=power, power_low=low, power_high=high, power_at_estimates=at_estimates)


@dataclass(frozen=True)
class Margin:
    """The margin of a mean. The search wants a figure that rises to 1, so it gets 1 / (1 + (margin / wanted)²)."""

    wanted: float
    name: str = "margin"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True
    TARGET: ClassVar[float] = 0.5  # the figure of a design with just the margin wanted

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        return 1 / (1 + (margins(scenario, estimates, n) / self.wanted) ** 2)

    def margin_at(self, value: float) -> float:
        """Turn a figure back into its margin."""
        return float(self.wanted * np.sqrt(1 / value - 1))

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        scenario = cases[0]
        n = _sizes(cases)
        estimates = scenario.model.estimates
        margin = margins(scenario, estimates, n)
        draws = scenario.model.draws(scenario.fixed)
        low = high = np.full(len(cases), np.nan)
        if draws is not None:
            low, high = limits_of(margins(scenario, draws, n), margin, confidence_of(scenario))
        error = np.sqrt(scenario.total(estimates, scenario.weights_at(n).absolute))
        sizes = pd.DataFrame([case.n for case in cases]).add_prefix("n_")
        return sizes.assign(absolute_sem=error, margin=margin, margin_low=low, margin_high=high)


@dataclass(frozen=True)
class Vote:
    """The share of majority labels that another panel would repeat. The panel is the one facet outside the object."""

    curve: Curve
    name: str = "vote"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True

    @cached_property
    def _draws(self) -> Array:
        return self.curve.draws()

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        panels = np.minimum(np.atleast_1d(n[scenario.outside[0]]), len(self.curve.share)).astype(int)
        shares = self.curve.share if estimates.ndim == 1 else self._draws
        return shares[..., panels - 1]

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        [panels] = _sizes(cases).values()
        return project(cases).assign(**self.curve.figures(panels))


@dataclass(frozen=True, eq=False)
class Majority:
    """Kappa between two panels' majority labels. The panel is the one facet outside the object."""

    curve: Curve
    kappas: pd.DataFrame  # value, low and high for new coders, by the size of the panel
    name: str = "majority"
    coefficient: str = "dependability"
    rises: ClassVar[bool] = True

    @cached_property
    def _so_far(self) -> Vote:
        """The most that each panel or a smaller one reaches, which the search needs because kappa may fall."""
        value, low, high = self.kappas.fillna(0.0).cummax().to_numpy().T
        return Vote(self.curve._replace(share=value, low=low, high=high))

    def values(self, scenario: Scenario, estimates: Array, n: Designs, least: Designs | None = None) -> Array:
        return self._so_far.values(scenario, estimates, n)

    def table(self, cases: Sequence[Scenario]) -> pd.DataFrame:
        [panels] = _sizes(cases).values()
        value, low, high = self.kappas.loc[panels.astype(int)].to_numpy().T
        return Vote(self.curve).table(cases).assign(majority=value, majority_low=low, majority_high=high)


def detectable(cases: Sequence[Scenario], objects: float, wanted: float) -> Array:
    """Return the smallest difference between two objects that each design detects with the `wanted` power."""
    scenario = cases[0]
    return expected_tests(scenario, plausible_components(scenario), _sizes(cases), objects).smallest_difference(wanted)
