"""Minimising the REML criterion from one start, by Newton steps with the expected Hessian (Fisher scoring).

Each step minimises a quadratic model with every variance bounded at zero, and is halved while the criterion rises. A
point is returned only if it is shown to be optimal, or is a step from one where the quadratic model is close. The last
variance is the error's, which is kept above a floor.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gtheory.design.lattice import Array

MOST_STEPS = 200  # fits take 5 to 30
OPTIMAL = 1e-4  # a gain in the criterion of 1e-4 is a move of a hundredth of a standard error
TINY = 1e-12  # keeps a ratio of two sums of squares finite where one is 0
LEAST_EIGENVALUE = 1e-10  # of a Hessian with unit diagonal; smaller ones are rounding error, and may be negative
_ROUNDING = 1e-5  # near a perfect fit the criterion cannot show a change this small, though the gradient can
_BLIND_STEPS = 8  # steps taken on the gradient's word alone; more would only follow its rounding error
_MOST_DRIFT = 0.05  # with less, a last step lands where the model says, and needs no evaluation to show it
_UNCHECKED = 5  # times the tolerance: the most by which the criterion can then be off
_HALVINGS = 20  # a millionth of a step that still goes uphill had the wrong direction
_FASTEST_FALL = 30  # of the error variance in one step: the quadratic model knows nothing of the pole at 0
_PLAIN_STEPS = 5  # a fit that needs more has a Hessian unlike its information
_BFGS_RANGE = (0.02, 5.0)  # observed over expected curvature; outside this range the step was too long to measure it
_LEAST_MULTIPLIER = 1e-10  # a bound is let go only for more than rounding error, or the active set would cycle


@dataclass(frozen=True)
class Point:
    """The REML criterion (-2 log-likelihood) at some variances, with its gradient and expected Hessian."""

    variances: Array
    criterion: float
    gradient: Array
    information: Array
    curvature: Array  # a lower bound on the expected Hessian's diagonal, which does not rest on `information`

    def promised_gain(self, floor: float) -> float:
        """The most that moving one variance promises to gain. It is 0 just where the KKT conditions hold."""
        room = self.variances - lower_bounds(len(self.variances), floor)
        step = np.maximum(-self.gradient / self.curvature, -room)
        return float(np.max(-step * (self.gradient + self.curvature * step / 2)))


Evaluate = Callable[[Array], Point | None]  # from variances; None where the criterion cannot be computed


def lower_bounds(count: int, floor: float) -> Array:
    """0 for each of `count` variances but the error's, and `floor` for that."""
    return np.append(np.zeros(count - 1), floor)


def above_floor(variances: Array, floor: float) -> Array:
    """The variances, with the error's raised to at least `floor`."""
    return np.append(variances[:-1], max(variances[-1], floor))


def expected_information(average: Array, traces: Array, forms: Array, cells: Array) -> tuple[Array, Array]:
    """A point's `information` and `curvature`, from the average information.

    The gradient is traces - forms: expected less observed squares. Scaled by the ratio of the two, the average
    information becomes the expected one.
    """
    stretch = np.sqrt(traces / np.maximum(forms, TINY * traces))
    information = average * np.outer(stretch, stretch)
    curvature = traces**2 / cells
    np.fill_diagonal(information, np.maximum(information.diagonal(), curvature))
    return information, curvature


def minimise(
    evaluate: Evaluate, start: Array, floor: float, tolerance: float, give_up: Callable[[Array], bool] | None = None
) -> Point | None:
    """A minimum over variances >= 0, with the error's at least `floor`. None unless it is shown optimal.

    It stops when a step promises to gain less than `tolerance`, and gives None as soon as `give_up` says so.
    """
    point = evaluate(above_floor(start, floor))
    if point is None:
        return None
    previous = None
    blind_steps = 0
    for number in range(MOST_STEPS):
        here = point.variances
        if give_up and give_up(here):
            return None
        promised = point.promised_gain(floor)
        is_optimal = promised < OPTIMAL
        hessian = point.information
        if previous is not None and number >= _PLAIN_STEPS:
            hessian = _bfgs_update(point, previous)
        lowest = lower_bounds(len(here), max(floor, here[-1] / _FASTEST_FALL))
        step = bounded_step(point.gradient, hessian, lowest - here)
        gain = -float(point.gradient @ step + step @ hessian @ step / 2)
        is_last = is_optimal and abs(gain) < tolerance
        if is_last or max(gain, promised, TINY) * _drift(point, step) < _UNCHECKED * tolerance:
            return replace(point, variances=np.maximum(here + step, lowest), criterion=point.criterion - gain)

        trial = None
        if 0 < gain < _ROUNDING and blind_steps < _BLIND_STEPS:
            blind_steps += 1
            trial = _line_search(evaluate, point, step, lowest, slack=_ROUNDING)
        if trial is None and gain > 0:
            trial = _line_search(evaluate, point, step, lowest)
        if trial is None and is_optimal and gain < OPTIMAL:
            return point
        if trial is None:  # the Hessian misled, so follow the gradient
            step = np.maximum(-point.gradient / point.curvature, lowest - here)
            trial = _line_search(evaluate, point, step, lowest)
        if trial is None:
            return None
        previous = point
        point = trial
    return None


def _drift(point: Point, step: Array) -> float:
    """A generous bound on the quadratic model's relative error over a step. It is infinite unless data are plentiful.

    The Hessian changes in proportion to the variances, and differs from its expectation by less than they do.
    """
    if not (point.variances > 0).all():
        return np.inf
    eigenvalues = np.linalg.eigvalsh(point.information * np.outer(point.variances, point.variances))
    relative_error = np.sqrt(2 / max(eigenvalues[0], TINY))  # of the worst-known mix of variances
    drift = float(np.abs(step / point.variances).max() + relative_error / 2)
    return drift if drift < _MOST_DRIFT else np.inf


def bounded_step(gradient: Array, hessian: Array, lowest: Array) -> Array:
    """Minimise the quadratic model subject to step >= lowest, by the primal active-set method.

    SciPy's `nnls` would do, but importing scipy.optimize takes many times as long as a small fit.
    """
    scale = np.sqrt(hessian.diagonal())
    values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
    h = (vectors * np.maximum(values, LEAST_EIGENVALUE)) @ vectors.T
    g = gradient / scale
    low = lowest * scale
    step = np.zeros(len(g))
    is_held = (low >= 0) & (g > 0)
    for _ in range(10 * len(g) + 10):
        is_free = ~is_held
        move = np.zeros(len(g))
        move[is_free] = -np.linalg.solve(h[np.ix_(is_free, is_free)], (g + h @ step)[is_free])
        blocked = np.flatnonzero(step + move < low)
        if blocked.size:  # go as far as the first bound, and hold it
            room = (low - step)[blocked] / move[blocked]
            step += room.min() * move
            first = blocked[room.argmin()]
            is_held[first] = True
            step[first] = low[first]
            step = np.maximum(step, low)
            continue
        step += move
        multipliers = np.where(is_held, g + h @ step, 0.0)
        if multipliers.min() > -_LEAST_MULTIPLIER:
            break
        is_held[multipliers.argmin()] = False
    return np.where(is_held, lowest, step / scale)


def _bfgs_update(point: Point, previous: Point) -> Array:
    """The information, corrected to match the last change in gradient."""
    step = point.variances - previous.variances
    change = point.gradient - previous.gradient
    predicted = point.information @ step
    expected = step @ predicted
    observed = step @ change
    if not _BFGS_RANGE[0] * expected < observed < _BFGS_RANGE[1] * expected:
        return point.information
    updated = point.information - np.outer(predicted, predicted) / expected + np.outer(change, change) / observed
    return updated if updated.diagonal().min() > 0 else point.information


def _line_search(evaluate: Evaluate, point: Point, step: Array, lowest: Array, slack: float = 0.0) -> Point | None:
    """The first lower point as the step is halved. With a `slack` on "lower", only the whole step is tried."""
    for halving in range(1 if slack else _HALVINGS):
        trial = evaluate(np.maximum(point.variances + step / 2**halving, lowest))
        if trial is not None and trial.criterion < point.criterion + slack:
            return trial
    return None
