"""The power of the t test that compares two objects, in designs that are yet to be run.

The test analyses the two objects' differences. Its variance adds the mean squares of the outermost random facets and
takes out those of their interactions, with Satterthwaite's degrees of freedom. A difference must also pass the t test
over each of those facets alone. Here each mean square is replaced by its expectation, each statistic is taken to follow
a noncentral t, and the chances of passing are joined.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, reduce
from math import prod
from typing import Any

import numpy as np
from scipy.special import chdtr, ncfdtr

from gtheory.analyses.compare.differences import FEWEST_SCORES, USUAL_CONFIDENCE, subsets
from gtheory.analyses.dstudy.weights import Designs, Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.models.proportions import critical_t

# These three were set by simulation.
_FLOOR_COST = 1.75  # times what a floor under a mean square adds to the variance
_INDEPENDENCE = 0.7  # of the test over a facet with two levels and no share of the variance, from the other tests
_FADING = 1.5  # the power of the facet's degrees of freedom by which that falls
# Past this noncentrality and these degrees of freedom, power no longer changes.
_CERTAIN = 1e3
_MOST_DF = 1e6
# The table of power: its rows, its columns, and the noncentrality of its middle column.
_DF_NODES = 129
_SHIFT_NODES = 513
_MIDDLE_SHIFT = 5.0
_HALVINGS = 50
_PLAUSIBLE = 64  # draws over which power is averaged
_AT_ONCE = 200_000  # mean squares held in memory; it changes no result


def confidence_of(scenario: Scenario) -> float:
    """Return the confidence level of the test."""
    return scenario.model.confidence or USUAL_CONFIDENCE


def outermost(scenario: Scenario) -> list[str]:
    """List the random facets that are nested in no other. The test needs two levels of each."""
    random = [facet for facet in scenario.outside if facet not in scenario.fixed]
    return [facet for facet in random if scenario.lattice.parents[facet].isdisjoint(random)]


def plausible_components(scenario: Scenario) -> Array:
    """Return draws that stand for all the pilot's draws or, where it has none, its estimates.

    They are evenly spaced in the order of the error that they give a design of the pilot's size.
    """
    model = scenario.model
    draws = model.draws(scenario.fixed)
    if draws is None or model.sizes is None:
        return model.estimates
    pilot = {facet: model.sizes.size(facet) for facet in scenario.outside}
    errors = scenario.total(draws, scenario.weights_at(pilot).relative).ravel()
    middles = (np.arange(_PLAUSIBLE) + 0.5) * len(draws) / _PLAUSIBLE
    return draws[np.argsort(errors, kind="stable")[middles.astype(int)]]


def _facet_df(scenario: Scenario, facet: str, n: Designs) -> Any:
    """Return the df of a facet's mean square. If it is nested in the object, each of the two has its own levels."""
    parents = scenario.lattice.parents[facet]
    copies = 2 if scenario.tells_objects_apart(parents) else 1
    cells = prod(n[parent] for parent in parents - scenario.measured)
    return copies * cells * (np.asarray(scenario.met(facet, n)) - 1.0)


@cache
def _mean_squares(facets: tuple[str, ...], effects: tuple[Effect, ...]) -> tuple[Array, Array]:
    """Mark, for each mean square of the test, the facets that it is of and the effects that it holds.

    Those of single facets come first.
    """
    terms = subsets(facets)[1:]
    is_of = np.array([[facet in term for facet in facets] for term in terms])
    holds = np.array([[effect.issuperset(term) for effect in effects] for term in terms])
    return is_of, holds


def _satterthwaite(
    scenario: Scenario, estimates: Array, weights: Array, facet_df: Mapping[str, Any], variance: Array, floors: Array
) -> Array:
    """Return the degrees of freedom of a `variance`, from the mean squares that these `weights` give.

    A facet's mean square counts only for what it has beyond its floor, since the test drops one that is below it.
    """
    is_of, holds = _mean_squares(tuple(facet_df), tuple(scenario.moved))
    square_df = np.ones((len(is_of), *[1] * (variance.ndim - 1), len(weights)))
    for column, df in enumerate(facet_df.values()):
        square_df[is_of[:, column]] *= df
    inverse_df = 1 / np.maximum(square_df, 1)

    noise = -(floors**2 * inverse_df[: len(floors)]).sum(axis=0)
    at_once = max(_AT_ONCE // variance.size, 1)
    for start in range(0, len(is_of), at_once):
        rows = slice(start, start + at_once)
        noise += (scenario.total(estimates, weights, holds[rows]) ** 2 * inverse_df[rows]).sum(axis=0)
    df = np.divide(variance**2, noise, out=np.full(noise.shape, _MOST_DF), where=noise > 0)
    return np.maximum(df, 1)


def _raised(square: Array, floor: Array, df: Array) -> Array:
    """Return what the test adds to a mean square on average, by not letting it fall below its interactions' `floor`."""
    point = df * np.divide(floor, square, out=np.zeros(square.shape), where=square > 0)
    return floor * chdtr(df, point) - square * chdtr(df + 2, point)


@dataclass(frozen=True)
class ExpectedTests:
    """The tests that a difference must pass: that over all the facets and then, if they are several, each one's own.

    Designs lie along the last axis.
    """

    errors: list[Array]
    dfs: list[Array]
    independence: list[Array]  # of each facet's test from the others: 0 where they pass together, 1 where by chance
    has_test: Array
    confidence: float

    def power(self, difference: float | Array) -> Array:
        """Return the chance of passing them all. It lies between the least of the chances and their product."""
        each = [
            _t_test_power(difference, error, df, self.confidence)
            for error, df in zip(self.errors, self.dfs, strict=True)
        ]
        power = reduce(np.minimum, each)
        for place, independence in enumerate(self.independence, start=1):
            others = reduce(np.minimum, each[:place] + each[place + 1 :])
            power = power * (1 - independence * (1 - np.maximum(each[place], others)))
        return np.where(self.has_test, power, 0.0)

    def expected_power(self, difference: float | Array) -> Array:
        """Return each design's power, averaged over the draws if there are any."""
        return np.atleast_2d(self.power(difference)).mean(axis=0)

    def smallest_difference(self, wanted: float) -> Array:
        """Find, by bisection, the smallest difference that is detected with the `wanted` expected power."""
        step = _CERTAIN * np.atleast_2d(self.errors[0]).max(axis=0)
        difference = np.zeros(step.shape)
        for _ in range(_HALVINGS):
            step = step / 2
            difference += step * (self.expected_power(difference + step) < wanted)
        return np.where(self.has_test, difference, np.nan)


def expected_tests(
    scenario: Scenario, estimates: Array, n: Designs, objects: float, least: Designs | None = None
) -> ExpectedTests:
    """Return the tests in designs of sizes `n`.

    More docs lower the standard error, but they also leave it to rest on the few coders, so power can fall. With
    `least`, the tests are at least as easy as in any design from there up to `n`, which bounds their power.
    """
    facets = outermost(scenario)
    facet_df = {facet: _facet_df(scenario, facet, n) for facet in facets}
    weights = 2 * scenario.weights_at(n).relative
    largest_weights = 2 * scenario.weights_at(least).relative if least else weights
    variance = scenario.total(estimates, weights)
    largest = scenario.total(estimates, largest_weights) if least else variance

    _, holds = _mean_squares(tuple(facets), tuple(scenario.moved))
    in_single = holds[: len(facets)]
    floors = scenario.total(estimates, weights, in_single & holds[len(facets) :].any(axis=0))
    is_pooled = prod((least or n)[facet] for facet in scenario.outside) < FEWEST_SCORES
    pooling = np.where(is_pooled, max(objects - 1, 1), 1)
    df = np.minimum(_satterthwaite(scenario, estimates, weights, facet_df, largest, floors) * pooling, _MOST_DF)
    has_test = np.asarray(prod(facet_df.values()) > 0)
    if len(facets) == 1:
        return ExpectedTests([np.sqrt(variance)], [df], [], has_test, confidence_of(scenario))

    dfs = [np.clip(facet_df[facet] * pooling, 1, _MOST_DF) for facet in facets]
    squares = scenario.total(estimates, weights, in_single)
    largest_squares = scenario.total(estimates, largest_weights, in_single) if least else squares
    shares = np.minimum(np.divide(largest_squares, variance, out=np.ones(squares.shape), where=variance > 0), 1)
    raised = sum(map(_raised, squares, floors, dfs))
    return ExpectedTests(
        errors=[np.sqrt(variance + _FLOOR_COST * raised), *np.sqrt(squares)],
        dfs=[np.maximum(df, reduce(np.minimum, dfs)), *dfs],
        independence=[
            _INDEPENDENCE * np.sqrt(1 - share) / own**_FADING for share, own in zip(shares, dfs, strict=True)
        ],
        has_test=has_test,
        confidence=confidence_of(scenario),
    )


def _rejection_rate(shift: Array, df: Array, confidence: float) -> Array:
    """Return the power at a noncentrality. The square of a noncentral t is a noncentral F, which gives both tails."""
    critical = critical_t(df, confidence)
    missed = ncfdtr(1, df, np.minimum(shift, _CERTAIN) ** 2, critical**2)
    return 1 - np.where(np.isnan(missed), shift < critical, missed)  # it fails only far out in a tail


@cache
def _power_table(confidence: float) -> Array:
    """Tabulate power, evenly in 1 / df and in shift / (shift + the middle shift)."""
    inverse_df = np.linspace(1 / _MOST_DF, 1, _DF_NODES)
    fraction = np.linspace(0, 1 - 1e-9, _SHIFT_NODES)
    return _rejection_rate(_MIDDLE_SHIFT * fraction / (1 - fraction), 1 / inverse_df[:, None], confidence)


def _t_test_power(difference: float | Array, error: Array, df: Array, confidence: float) -> Array:
    """Return the two-sided test's power. For draws, which are many, it is read from a table that is good to 0.001."""
    shift = difference / np.maximum(error, np.maximum(difference / _CERTAIN, np.finfo(float).tiny))
    if error.ndim == 1:
        return _rejection_rate(shift, df, confidence)
    from scipy.ndimage import map_coordinates

    rows = np.broadcast_to((_DF_NODES - 1) / df, shift.shape)
    columns = (_SHIFT_NODES - 1) * shift / (shift + _MIDDLE_SHIFT)
    return map_coordinates(_power_table(confidence), [rows, columns], order=1, mode="nearest")
