"""Newton steps for variance components: bounded at zero, halved when the criterion rises, and checked on exit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gtheory.design.lattice import Array

MOST_STEPS = 200  # fits take 5 to 30
OPTIMAL = 1e-4  # a gain in the criterion of 1e-4 is a move of a hundredth of a standard error
_ROUNDING = 1e-5  # near a perfect fit the criterion cannot show a change this small, though the gradient can
_BLIND_STEPS = 8  # steps taken on the gradient's word alone; more would only follow its rounding error
_HALVINGS = 20  # a millionth of a step that still goes uphill had the wrong direction
_FASTEST_FALL = 30  # of the error variance in one step: the quadratic model knows nothing of the pole at 0
_PLAIN_STEPS = 5  # a fit that needs more has a Hessian unlike its information
_BEND = (0.02, 5.0)  # observed over expected curvature; outside this range the step was too long to measure it
_LEAST_EIGENVALUE = 1e-10  # of a Hessian with unit diagonal; smaller ones are rounding error, and may be negative
_LEAST_PULL = 1e-10  # a bound is let go only for more than rounding error, or the active set would cycle


@dataclass(frozen=True)
class Point:
    """The REML criterion (-2 log-likelihood) at some variances, with its gradient and expected Hessian."""

    variances: Array
    criterion: float
    gradient: Array
    information: Array
    curvature: Array  # a lower bound on the expected Hessian's diagonal, which does not rest on `information`

    def shortfall(self, floor: float) -> float:
        """The most that moving one variance promises to gain. It is 0 just where the KKT conditions hold."""
        room = self.variances - np.append(np.zeros(len(self.variances) - 1), floor)
        step = np.maximum(-self.gradient / self.curvature, -room)
        return float(np.max(-step * (self.gradient + self.curvature * step / 2)))


Evaluate = Callable[[Array], Point | None]


def bounded_step(gradient: Array, hessian: Array, lowest: Array) -> Array:
    """Minimise the quadratic model subject to step >= lowest, by the primal active-set method.

    SciPy's `nnls` would do, but importing scipy.optimize takes many times as long as a small fit.
    """
    scale = np.sqrt(hessian.diagonal())
    values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
    g, h, low = gradient / scale, (vectors * np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T, lowest * scale
    step, held = np.zeros(len(g)), (low >= 0) & (g > 0)
    for _ in range(10 * len(g) + 10):
        free = ~held
        move = np.zeros(len(g))
        move[free] = -np.linalg.solve(h[np.ix_(free, free)], (g + h @ step)[free])
        if (blocked := np.flatnonzero(step + move < low)).size:
            room = (low - step)[blocked] / move[blocked]
            step += room.min() * move
            first = blocked[room.argmin()]
            held[first], step[first] = True, low[first]
            step = np.maximum(step, low)
            continue
        step += move
        pull = np.where(held, g + h @ step, 0.0)
        if pull.min() > -_LEAST_PULL:
            break
        held[pull.argmin()] = False
    return np.where(held, lowest, step / scale)


def _bent(point: Point, previous: Point) -> Array:
    """The information, corrected to match the last change in gradient (a BFGS update)."""
    moved, turned = point.variances - previous.variances, point.gradient - previous.gradient
    pushed = point.information @ moved
    expected, observed = moved @ pushed, moved @ turned
    if not _BEND[0] * expected < observed < _BEND[1] * expected:
        return point.information
    bent = point.information - np.outer(pushed, pushed) / expected + np.outer(turned, turned) / observed
    return bent if bent.diagonal().min() > 0 else point.information


def _downhill(evaluate: Evaluate, point: Point, step: Array, lowest: Array, slack: float) -> Point | None:
    for halving in range(1 if slack else _HALVINGS):
        trial = evaluate(np.maximum(point.variances + step / 2**halving, lowest))
        if trial is not None and trial.criterion < point.criterion + slack:
            return trial
    return None


def minimise(
    evaluate: Evaluate, start: Array, floor: float, tolerance: float, give_up: Callable[[Array], bool] | None = None
) -> Point | None:
    """A minimum over variances >= 0, with the last (the error's) at least `floor`. None unless it is shown optimal."""
    point, previous, blind = evaluate(start), None, 0
    if point is None:
        return None
    for number in range(MOST_STEPS):
        here, is_optimal = point.variances, point.shortfall(floor) < OPTIMAL
        if give_up and give_up(here):
            break
        hessian = _bent(point, previous) if previous is not None and number >= _PLAIN_STEPS else point.information
        lowest = np.append(np.zeros(len(here) - 1), max(floor, here[-1] / _FASTEST_FALL))
        step = bounded_step(point.gradient, hessian, lowest - here)
        gain = -float(point.gradient @ step + step @ hessian @ step / 2)
        if is_optimal and abs(gain) < tolerance:
            return replace(point, variances=np.maximum(here + step, lowest), criterion=point.criterion - gain)
        is_blind = 0 < gain < _ROUNDING and blind < _BLIND_STEPS
        blind += is_blind
        trial = _downhill(evaluate, point, step, lowest, _ROUNDING) if is_blind else None
        if trial is None and gain > 0:
            trial = _downhill(evaluate, point, step, lowest, 0.0)
        if trial is None and is_optimal and gain < OPTIMAL:
            return point
        if trial is None:  # the Hessian misled, so follow the gradient
            step = np.maximum(-point.gradient / point.curvature, lowest - here)
            if (trial := _downhill(evaluate, point, step, lowest, 0.0)) is None:
                return None
        previous, point = point, trial
    return None
