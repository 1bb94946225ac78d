"""The peaks of a REML likelihood, for scores of variance 1: climbing one, choosing the highest, and finding rivals.

Where some effects fit the scores perfectly, the criterion falls without bound, by log(error variance) for each spare
degree of freedom. The other variances still tend to a limit, and that limit is the estimate.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.optimise import OPTIMAL, Evaluate, Point, minimise

# The least error variance, lowered in turn while the fit presses on it. Rounding error grows as its inverse: the first
# is safe for any table, and below the last the gradient has too few digits left.
FLOORS = (1e-5, 1e-7, 1e-9)
_ON_FLOOR = 1.001  # a step to the bound lands on it only up to rounding
_PRESSING = 1e-3  # the gain in the criterion that a lower floor must promise; less would be lost in its rounding error
_CLEAR = 1000  # a component of this many floors keeps three digits, whatever the floor takes from it
_TIE = 0.01  # in the criterion: likelihoods within half a percent, which no data could choose between
_SAME_PEAK = 0.1  # a climb that has every variance within a tenth of a known peak's will end there
_DISTINCT = 0.01  # estimates that differ by less than this share of the variance read as the same answer


@dataclass(frozen=True)
class Peak:
    point: Point
    floor: float

    @property
    def pressure(self) -> float:
        """The criterion's slope in log(error variance) at the floor; 0 above it."""
        on_floor = self.point.variances[-1] <= _ON_FLOOR * self.floor
        return float(self.point.gradient[-1] * self.floor) if on_floor else 0.0

    @property
    def spare(self) -> int:
        """The degrees of freedom that a perfect fit leaves without error; 0 for any other fit."""
        return max(round(self.pressure), 0)

    @property
    def is_cut_short(self) -> bool:
        """Whether the fit called for a lower floor, and rounding error defeated it there."""
        return self.pressure >= _PRESSING and self.floor > FLOORS[-1]

    @property
    def variances(self) -> Array:
        """With the error variance at 0 if it is on the floor, and in a perfect fit whatever is no larger."""
        variances = self.point.variances
        if self.spare:
            return np.where(variances <= _ON_FLOOR * self.floor, 0.0, variances)
        return np.append(variances[:-1], 0.0) if self.pressure else variances

    @property
    def criterion(self) -> float:
        """Carried to an error variance of 0 or, for a perfect fit, to the last floor, so that peaks compare."""
        return self.point.criterion - (
            self.spare * float(np.log(self.floor / FLOORS[-1])) if self.spare else self.pressure
        )


def climb(evaluate: Evaluate, start: Array, floors: Sequence[float], tolerance: float) -> Peak | None:
    """The peak above a start, at the lowest floor that it needs and that rounding allows; None if there is none."""
    peak = None
    for floor in floors:
        point = minimise(evaluate, np.append(start[:-1], max(start[-1], floor)), floor, tolerance)
        if point is None:
            break
        peak, start = Peak(point, floor), point.variances
        is_crowded = peak.pressure and np.any((start[:-1] > 0) & (start[:-1] < _CLEAR * floor))
        if peak.pressure < _PRESSING and not is_crowded:
            break
    return peak


def scout(evaluate: Evaluate, starts: Iterable[Array], known: Sequence[Array] = ()) -> list[Array]:
    """The known places, and roughly where the starts lead besides. Only these are worth climbing with care."""
    places = list(known)

    def is_known(variances: Array) -> bool:
        return any(np.all(np.abs(variances - place) <= _SAME_PEAK * place + FLOORS[0]) for place in places)

    for start in starts:
        start = np.append(start[:-1], max(start[-1], FLOORS[0]))
        point = minimise(evaluate, start, FLOORS[0], OPTIMAL, is_known)
        if point is not None and not is_known(point.variances):
            places.append(point.variances)
    return places


def differ(a: Peak, b: Peak) -> Array:
    return np.abs(a.variances - b.variances) > _DISTINCT * max(a.variances.sum(), 1.0)


def highest(peaks: Sequence[Peak]) -> Peak:
    """Of tied peaks, the one that gives least to the design's first effects, so that rounding never decides."""
    best = min(peaks, key=lambda peak: peak.criterion)
    for peak in peaks:
        apart = np.flatnonzero(differ(peak, best))
        is_tied = peak.criterion < min(other.criterion for other in peaks) + OPTIMAL
        if is_tied and apart.size and peak.variances[apart[0]] < best.variances[apart[0]]:
            best = peak
    return best


def contested(best: Peak, peaks: Sequence[Peak]) -> Array:
    """The effects that another peak, as good as the best, estimates otherwise.

    All perfect fits have an infinite likelihood, but one with under half the spare degrees of freedom is an accident.
    """
    rivals = [p for p in peaks if p.criterion < best.criterion + _TIE or 0 < best.spare <= 2 * p.spare]
    return np.any([differ(best, rival) for rival in rivals], axis=0)


def is_loose(best: Peak, layout: Layout) -> bool:
    """Whether a perfect fit leaves more of its effects' values open than it has spare rows to check them by.

    One effect, or main effects that are linked, leave none open: their values can be read from the scores.
    """
    used = [effect for effect, value in zip(layout.lattice.effects, best.variances, strict=True) if value > 0]
    values = 1 + sum(layout.size(effect) - 1 for effect in used if not any(effect < other for other in used))
    return 0 < best.spare < values - (layout.rows - best.spare)
