"""Quick proofs that a box of designs holds none with a given reliability.

With no facet fixed, the signal is the same in every design, and a reliability is reached where error over signal is
small enough. The error is a sum of terms, each divided by a product of sizes, and the cost is a sum of terms that are
multiplied by such products. So the logarithms of both are convex in the logarithms of the sizes, and lie above their
tangent planes (Boyd, Kim, Vandenberghe & Hassibi 2007). A facet with a pool or a finite universe breaks that form, and
is held at its best: the most levels for the error, and the fewest for the cost.
"""

import numpy as np

from gtheory.decisions.search import Measure, Sizes
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array

_SLACK = 1e-9  # in logarithms, so that rounding never drops a box
# These change no result: designs times rows, designs, and a share of the rows.
_AT_ONCE, _FEW, _WORTH_A_COPY = 60_000, 200, 0.8


def _counted(terms: Array, weights: Array, allowed: Array) -> Array:
    """For each design, the rows whose weighted terms stay under what is `allowed`.

    Neighbouring designs are alike, so their extreme weights settle most rows for them all.
    """
    sure = 0
    if len(terms) * len(weights) > _AT_ONCE:
        is_sure = terms @ weights.max(axis=0) < allowed.min()
        is_open = ~is_sure & (terms @ weights.min(axis=0) < allowed.max())
        if is_open.mean() < _WORTH_A_COPY:
            sure, terms = int(is_sure.sum()), terms[is_open]
    if len(terms) * len(weights) <= _AT_ONCE or len(weights) <= _FEW:
        return sure + (terms @ weights.T < allowed).sum(axis=0, dtype=np.int32)
    parts = zip(np.array_split(weights, 4), np.array_split(allowed, 4), strict=True)
    return sure + np.concatenate([_counted(terms, *part) for part in parts])


class ErrorRatios:
    """Error over signal, for each row of `estimates`. Rows with no signal reach nothing, and are left out."""

    def __init__(self, scenario: Scenario, coefficient: str, estimates: Array, signal: Array) -> None:
        self._scenario, self._coefficient, model = scenario, coefficient, scenario.model
        self._smooth = [facet for facet in scenario.outside if facet not in {*scenario.pool, *scenario.universe}]
        alike: dict[object, list[int]] = {}  # effects that have one weight in every design
        for place, effect in enumerate(scenario.moved):
            is_plain = scenario.tells_objects_apart(effect)
            is_plain |= coefficient == "dependability" and not effect & scenario.measured
            alike.setdefault((effect - scenario.measured, is_plain), []).append(place)
        self._first = [places[0] for places in alike.values()]
        self._powers = np.array([[f in scenario.moved[k] for f in self._smooth] for k in self._first], dtype=float)
        values = np.atleast_2d(model.truncated(model.carried(estimates, scenario.groups)))[signal > 0]
        self._terms = np.column_stack([values[:, k].sum(axis=1) for k in alike.values()]) / signal[signal > 0, None]
        self._unit = self._held({}) if len(self._smooth) == len(scenario.outside) else None

    def _logs(self, n: Sizes) -> Array:
        return np.log([n[facet] for facet in self._smooth]).reshape(-1, len(next(iter(n.values())))).T

    def _weights(self, most: Sizes, logs: Array) -> Array:
        return (self._held(most) if self._unit is None else self._unit) * np.exp(-logs @ self._powers.T)

    def _held(self, n: Sizes) -> Array:
        """The weights with one level of each facet that is not held."""
        weights = self._scenario.weights_at({**n, **dict.fromkeys(self._smooth, 1.0)})
        return weights.error(self._coefficient)[:, self._first]

    def reaching(self, n: Sizes, needed: Array) -> Array:
        """For each design, how many rows have over the `needed` reliability, which is positive."""
        return _counted(self._terms, self._weights(n, self._logs(n)), (1 - needed) / needed)

    def too_dear(self, most: Sizes, least: Sizes, cost: Measure, budget: Array, needed: Array) -> Array:
        """Boxes in which the first row's reliability is `needed` only in designs over the `budget`."""
        if not (self._smooth and self._terms.size):
            return np.zeros(len(needed), dtype=bool)
        low, high = self._logs(least), self._logs(most)
        middle, reach = (low + high) / 2, (high - low) / 2
        centre = {**least, **dict(zip(self._smooth, np.exp(middle).T, strict=True))}
        parts, price = self._weights(most, middle) * self._terms[0], cost(centre)
        with np.errstate(all="ignore"):  # no error or no cost gives no tangent, and no proof
            error = parts.sum(axis=1)
            gains = parts @ self._powers / error[:, None]
            rises = np.column_stack([cost({**centre, f: 2 * centre[f]}) / price - 1 for f in self._smooth])
            spare, gain = np.log(budget / price), np.full(len(needed), np.inf)
            for rate in (gains / np.maximum(rises, 1e-4)).T:  # any rate of exchange gives a bound
                unpaid = np.einsum("ij,ij->i", np.abs(gains - rate[:, None] * rises), reach)
                gain = np.fmin(gain, rate * spare + unpaid)
            return np.log(error) - gain > np.log((1 - needed) / needed) + _SLACK
