"""Newton steps for variance components: bounded at zero, and halved when the criterion rises."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array
from gtheory.errors import EstimationError

MOST_STEPS = 200
_NEAR_ENOUGH = 5e-5  # a promised gain this small may be lost in the criterion's rounding error


@dataclass(frozen=True)
class Point:
    """The REML criterion (-2 log-likelihood) at some variances, with its gradient and expected Hessian."""

    variances: Array
    criterion: float
    gradient: Array
    information: Array


def _bounded_step(gradient: Array, hessian: Array, lowest: Array) -> Array:
    """Minimise the quadratic model subject to step >= lowest, by the primal active-set method."""
    scale = np.sqrt(np.maximum(np.diag(hessian), 1e-300))
    g, h, low = gradient / scale, hessian / np.outer(scale, scale) + 1e-12 * np.eye(len(scale)), lowest * scale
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
        if pull.min() > -1e-10:
            break
        held[pull.argmin()] = False
    return np.where(held, lowest, step / scale)


def minimise(evaluate: Callable[[Array], Point | None], start: Array, floor: float, tolerance: float) -> Point:
    """The minimum over variances >= 0, with the last (the error variance) at least `floor`."""
    point, previous = evaluate(start), None
    for number in range(MOST_STEPS):
        if point is None:
            break
        here, hessian = point.variances, point.information
        if previous is not None and number > 4:  # progress is slow: bend the Hessian to the last change in gradient
            moved, turned = here - previous.variances, point.gradient - previous.gradient
            pushed = hessian @ moved
            if 0.02 * (moved @ pushed) < moved @ turned < 5 * (moved @ pushed):
                hessian = (
                    hessian - np.outer(pushed, pushed) / (moved @ pushed) + np.outer(turned, turned) / (moved @ turned)
                )
        lowest = np.zeros(len(here))
        lowest[-1] = max(floor, here[-1] / 30)
        step = _bounded_step(point.gradient, hessian, lowest - here)
        gain = -float(point.gradient @ step + step @ hessian @ step / 2)
        if gain < tolerance:
            return Point(np.maximum(here + step, lowest), point.criterion - gain, point.gradient, point.information)
        for halving in range(4 if gain < _NEAR_ENOUGH else 30):
            trial = evaluate(np.maximum(here + step / 2**halving, lowest))
            if trial is not None and trial.criterion < point.criterion:
                previous, point = point, trial
                break
        else:
            if gain < _NEAR_ENOUGH:
                return point
            break
    raise EstimationError(
        'REML did not converge, so there is no estimate to give. Use `method="anova"`, or a design with fewer facets.'
    )
