"""REML for data too large to factor, with the traces in its gradient estimated from seeded probes.

The fit climbs with one probe for each effect. It then adds more, where they help most, until their noise is a small
part of each component's standard error, or a fixed amount of work is done.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gtheory.design.lattice import Array
from gtheory.errors import Refusal
from gtheory.models.iterative import TOLERANCE, Columns, Structure, System
from gtheory.models.optimise import Point, bounded_step
from gtheory.models.peaks import FLOORS, Peak
from gtheory.models.probes import FEW_CELLS, Probes

NOISE = 0.025  # of a standard error: the probes' own, so that they seldom move an estimate by a tenth of one
_BATCH, _MOST_PROBES = 4, 1_024
_WORK = 1e8  # rows times effects times probes, after which twice the noise will do; some seconds
_NEAR, _DRIFT = 0.3, 0.03  # standard errors: the length of a last step, or the error that a longer one may leave
_SCORES = 1e-11  # the solver's tolerance for the scores themselves, since the gradient is of first order in that
_MOST_STEPS, _HALVINGS, _FASTEST_FALL = 100, 8, 10


@dataclass(frozen=True)
class Place:
    """What the scores say at some variances, and the probes' forms so far."""

    variances: Array
    system: System
    solution: Array
    forms: Array
    average: Array  # the average information
    probes: list[Array]
    is_held: Array  # the effects whose variances are not estimated

    @property
    def traces(self) -> Array:
        """The error's follows, since the traces times the variances add up to the degrees of freedom."""
        own, error = np.array([forms.mean() for forms in self.probes]) / self.variances[-1], self.variances[-1]
        return np.append(own, (self.system.structure.layout.rows - 1 - own @ self.variances[:-1]) / error)

    @property
    def point(self) -> Point:
        """With no criterion. The information is scaled as in the exact fit."""
        traces = np.maximum(self.traces, 1e-12)
        stretch = np.sqrt(traces / np.maximum(self.forms, 1e-12 * traces))
        information, curvature = (
            self.average * np.outer(stretch, stretch),
            traces**2 / self.system.structure.layout.sizes,
        )
        np.fill_diagonal(information, np.maximum(information.diagonal(), curvature))
        return Point(self.variances, np.nan, self.traces - self.forms, information, curvature)

    def covariance(self) -> Array:
        """Of the estimates."""
        information = self.point.information
        scale = np.outer(*[information.diagonal() ** -0.5] * 2)
        values, vectors = np.linalg.eigh(information * scale)
        return 2 * (vectors / np.maximum(values, 1e-10)) @ vectors.T * scale

    def step(self) -> tuple[Array, bool]:
        """Newton's, and whether it is so short, or changes the traces so little, that it can be the last."""
        here, point = self.variances, self.point
        lowest = np.append(np.zeros(len(here) - 1), max(FLOORS[0], here[-1] / _FASTEST_FALL))
        step, moving = np.zeros(len(here)), ~self.is_held
        step[moving] = bounded_step(
            point.gradient[moving], point.information[moving][:, moving], (lowest - here)[moving]
        )
        length = np.sqrt(np.abs(step @ point.information @ step) / 2)
        drift = (np.abs(point.information) @ np.abs(step) / np.maximum(self.traces, 1e-12)).max()
        return step, bool(length < _NEAR or length * drift < _DRIFT)

    def noise(self) -> Array:
        """Components by effects: the variance that an effect's probes add, over the component's sampling variance."""
        covariance, error, sizes = self.covariance(), self.variances[-1], self.system.structure.layout.sizes
        moves = (covariance[:, :-1] - covariance[:, -1:] * self.variances[:-1] / error) / 2 / error
        spread = [
            forms.var(ddof=1) / len(forms) * (size > FEW_CELLS) for forms, size in zip(self.probes, sizes, strict=False)
        ]
        return moves**2 * spread / covariance.diagonal()[:, None] * ~self.is_held[:, None]


def _joined(parts: list[Columns]) -> Columns:
    return Columns(*(np.hstack([getattr(part, name) for part in parts]) for name in ("right", "guess", "forms")))


def _examine(
    structure: Structure, y: Array, variances: Array, counts: list[int], guess: Array | None, is_held: Array
) -> Place:
    error, layout = variances[-1], structure.layout
    system, effects = System(structure, variances[:-1] / error), layout.lattice.effects[:-1]
    kept = system.absorbing(y)
    right = (structure.z.T @ kept)[:, None]
    solution = system.solve(Columns(right, 0 * right if guess is None else guess, np.array([kept @ y])), _SCORES)[0]
    left = system.absorbing(y - structure.z @ solution[:, 0])
    sums = [layout[effect].sums(left) for effect in effects]

    # The average information is made of the forms between the residuals and their sums in each effect's cells.
    kept = system.absorbing(left)
    parts = [system.of_cells(place, own[:, None]) for place, own in enumerate(sums)]
    columns = _joined([*parts, Columns((structure.z.T @ kept)[:, None], 0 * right, np.array([kept @ left]))])
    x, residuals, _ = system.solve(columns, TOLERANCE)
    plain = np.zeros((len(variances),) * 2)
    for place, own in enumerate(sums):
        if place != structure.absorbed:
            plain[place] = plain[:, place] = own @ columns.right[structure.block(place)]
    plain[structure.absorbed, -1] = plain[-1, structure.absorbed] = sums[structure.absorbed] @ structure.cells.sums(
        kept
    )
    np.fill_diagonal(plain, columns.forms)
    average = plain - columns.right.T @ x - x.T @ residuals
    forms = np.array([own @ own for own in [*sums, left]]) / error**2

    if counts:
        probes = [Probes(system, place).forms(0, count) for place, count in enumerate(counts)]
    else:  # single columns are quicker together
        parts = [Probes(system, place).first() for place in range(len(effects))]
        probes = np.split(system.solve(_joined(parts), TOLERANCE)[2], np.cumsum([len(p.forms) for p in parts[:-1]]))
    return Place(variances, system, solution, forms, (average + average.T) / 2 / error**3, probes, is_held)


def _sharpened(place: Place, tell: Callable[[], None]) -> Place:
    """With as many probes as the noise calls for."""
    probes, rows = [Probes(place.system, k) for k in range(len(place.probes))], place.system.structure.layout.rows
    place = replace(place, probes=[own.forms(0, _BATCH) for own in probes])
    while True:
        counts, noise = np.array([len(forms) for forms in place.probes]), place.noise()
        worst, aim = noise[noise.sum(axis=1).argmax()], NOISE * (1 + (rows * len(counts) * counts.sum() > _WORK))
        gains = worst / counts * (counts < _MOST_PROBES)
        if worst.sum() <= aim**2 or gains @ counts < aim**2 / 4:
            return place
        tell()
        count = counts[best := int(gains.argmax())]
        more = np.append(place.probes[best], probes[best].forms(count, count + max(count // 4, _BATCH)))
        place = replace(place, probes=[*place.probes[:best], more, *place.probes[best + 1 :]])


@dataclass(frozen=True)
class Approximate:
    peak: Peak
    noise: float  # the largest that the probes left in a component, in its standard errors
    criterion_error: float


def fit_stochastic(structure: Structure, y: Array, start: Array, free: Array, tell: Callable[[], None]) -> Approximate:
    """For scores of variance 1. An effect with a `free` variance is held at that."""

    def examine(variances: Array, before: Place | None) -> Place:
        tell()
        counts = [len(forms) for forms in before.probes] if before and is_sharp else []
        return _examine(structure, y, variances, counts, before.solution if before else None, free > 0)

    is_sharp = False
    place = examine(np.where(free > 0, free, np.append(start[:-1], max(start[-1], FLOORS[0]))), None)
    for _ in range(_MOST_STEPS):
        step, is_last = place.step()
        if is_last and is_sharp:
            break
        if is_last:
            place, is_sharp = _sharpened(place, tell), True
            continue
        for halving in range(_HALVINGS):  # the criterion's change is judged from the gradients at both ends
            trial = examine(place.variances + step / 2**halving, place)
            if (place.point.gradient + trial.point.gradient) @ step < 0:
                break
        place = trial
    else:
        raise Refusal("reml_not_converged")
    point, rows = place.point, structure.layout.rows
    determinant, error = place.system.log_determinant(np.random.default_rng(0))
    criterion = determinant + (rows - 1) * np.log(2 * np.pi * point.variances[-1]) + place.forms @ point.variances
    criterion += point.gradient @ step + step @ point.information @ step / 2
    point = replace(point, variances=np.maximum(point.variances + step, 0.0) * (free == 0), criterion=float(criterion))
    return Approximate(Peak(point, FLOORS[0]), float(np.sqrt(place.noise().sum(axis=1).max())), error)
