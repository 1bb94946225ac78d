"""REML for data that are costly to factor, with the traces in its gradient estimated from seeded probes.

The gradient needs the trace of Z'PZ for each effect, with P as in iterative.py. For a probe x of random signs on the
effect's cells, x'Z'PZx has just that mean (Hutchinson 1989).

The fit first takes Newton steps with one probe for each effect. It then adds more, where they help most, until their
noise is a small part of each component's standard error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.reml.iterative import TOLERANCE, Columns, Structure, System, dots, random_signs
from gtheory.models.reml.optima import FLOORS, Optimum
from gtheory.models.reml.optimise import (
    LEAST_EIGENVALUE,
    TINY,
    Point,
    above_floor,
    bounded_step,
    expected_information,
    lower_bounds,
)

_FEW_CELLS = 8  # an effect with no more gets each cell as a probe, which is exact
_SMALL_CELL = 4  # an effect adds to a row's own noise where its cell has fewer rows; this affects only speed
_ENTRIES = 20_000_000  # in a batch of probes
_NOISE = 0.025  # of a standard error: the probes' own, so that they seldom move an estimate by a tenth of one
_FEWEST_PROBES = 4  # that are added at once
_MOST_PROBES = 1_024
_DETERMINANT_PROBES = 6
MOST_NOISE = 0.033  # with more, a move of a tenth of a standard error is no longer rare

# Timed on one core, as in criterion.py.
_LEAST_COST = 0.15  # seconds: an exact fit that is quicker is always worth having
_SECONDS_FOR_ROW = 1.1e-7  # times the cube of the number of effects, which bring more probes, steps and entries

_NEAR = 0.3  # standard errors: the length of a last step
_DRIFT = 0.03  # standard errors: the error that a longer last step may leave
_SCORES_TOLERANCE = 1e-11  # the solver's for the scores themselves, since the gradient is of first order in that
_MOST_STEPS = 100
_HALVINGS = 8
_FASTEST_FALL = 10  # of the error variance in one step


@dataclass(frozen=True)
class Approximate:
    """A fit from probes, and how much they may have moved it."""

    optimum: Optimum
    noise: float  # the largest that the probes left in a component, in its standard errors
    criterion_error: float


@dataclass(frozen=True)
class _Probes:
    """The probes of one effect. They are numbered, and a number always gives the same signs.

    Their noise comes from the entries of Z'PZ off the diagonal, which mostly link two cells that meet one cell of
    another effect. A rough sparse matrix of those links has a known trace, so it serves as a control variate: its own
    noise can be seen, and as much of it as fits is taken out.
    """

    system: System
    place: int
    seed: int

    @property
    def size(self) -> int:
        return int(self.system.structure.layout.sizes[self.place])

    def first(self) -> Columns:
        """Enough for a rough value."""
        return self.system.of_cells(self.place, self._values(range(1)))

    def forms(self, first: int, stop: int) -> Array:
        """The forms of the probes with these numbers, each of which has the trace as its mean."""
        if self.size <= _FEW_CELLS:
            return self._batch_forms(range(0)) if first == 0 else np.zeros(0)
        step = max(_ENTRIES // (self.system.structure.cells.size * len(self.system.ratios)), 2)
        return np.concatenate([self._batch_forms(range(k, min(k + step, stop))) for k in range(first, stop, step)])

    def _values(self, numbers: range) -> Array:
        if self.size <= _FEW_CELLS:
            return np.eye(self.size) * np.sqrt(self.size)
        generators = [np.random.default_rng([self.place, number, self.seed]) for number in numbers]
        return np.hstack([random_signs(rng, self.size, 1) for rng in generators])

    @cached_property
    def _links(self) -> list[tuple[sparse.csr_array, Array]]:
        """For each other effect, a matrix L such that LL' is like its part in Z'PZ, and the diagonal of that."""
        layout = self.system.structure.layout
        ratios = dict(zip(layout.lattice.effects[:-1], self.system.ratios, strict=True))
        own = layout.lattice.effects[self.place]
        cell_rows = {effect: layout[effect].counts[layout[effect].codes] for effect in ratios}
        links = []
        for effect, ratio in ratios.items():
            if ratio <= 0 or own <= effect:
                continue
            noise = np.ones(layout.rows)  # what the error and the other effects add to each row
            for other, rows in cell_rows.items():
                if other == own or effect < other:
                    noise += ratios[other] * rows
                elif other != effect:
                    noise += ratios[other] * (rows < _SMALL_CELL)
            cells = layout[effect]
            weights = 1 / noise
            weights *= np.sqrt(ratio / (1 + ratio * cells.sums(weights)))[cells.codes]
            places = (layout[own].codes.astype(np.int32), cells.codes.astype(np.int32))  # they are kept, so in 32 bits
            link = sparse.csr_array((weights, places), (self.size, cells.size))
            links.append((link, link.power(2) @ np.ones(cells.size)))
        return links

    def _batch_forms(self, numbers: range) -> Array:
        values = self._values(numbers)
        columns = self.system.of_cells(self.place, values)
        solutions, _, forms = self.system.solve(columns, TOLERANCE)
        if self.size <= _FEW_CELLS or len(numbers) < 2 or not self._links:
            return forms

        # Regress what the probes show off the diagonal on what the links predict.
        images = self.system.images(self.place, values, columns, solutions)
        images -= (images * values).mean(axis=1, keepdims=True) * values
        controls = [link @ (link.T @ values) - diagonal[:, None] * values for link, diagonal in self._links]
        flat = np.array([control.ravel() for control in controls])
        scale = np.sqrt(dots(flat.T, flat.T)) + 1e-300
        flat /= scale[:, None]
        slopes = np.linalg.lstsq(flat @ flat.T, flat @ images.ravel(), rcond=1e-8)[0] / scale / (1 - 1 / len(numbers))
        return forms - slopes @ [dots(values, control) for control in controls]


@dataclass(frozen=True)
class _Iterate:
    """What the scores say at some variances, and the probes' forms so far."""

    variances: Array
    system: System
    solution: Array  # for the scores, as a guess for the next iterate
    forms: Array  # the observed squares in the gradient
    average: Array  # the average information
    probes: list[Array]  # for each effect but the error
    is_held: Array  # the effects whose variances are not estimated

    @property
    def layout(self) -> Layout:
        return self.system.structure.layout

    @property
    def traces(self) -> Array:
        """One for each effect. The error's follows, since the traces times the variances add up to the total df."""
        error = self.variances[-1]
        probed = np.array([forms.mean() for forms in self.probes]) / error
        return np.append(probed, (self.layout.rows - 1 - probed @ self.variances[:-1]) / error)

    @property
    def point(self) -> Point:
        """The gradient and information, with no criterion."""
        traces = np.maximum(self.traces, TINY)
        information, curvature = expected_information(self.average, traces, self.forms, self.layout.sizes)
        return Point(self.variances, np.nan, self.traces - self.forms, information, curvature)

    def covariance(self) -> Array:
        """The sampling covariance of the estimates."""
        information = self.point.information
        unit = information.diagonal() ** -0.5
        scale = np.outer(unit, unit)
        values, vectors = np.linalg.eigh(information * scale)
        return 2 * (vectors / np.maximum(values, LEAST_EIGENVALUE)) @ vectors.T * scale

    def step(self) -> tuple[Array, bool]:
        """Newton's step, and whether it is so short, or changes the traces so little, that it can be the last."""
        here = self.variances
        point = self.point
        room = lower_bounds(len(here), max(FLOORS[0], here[-1] / _FASTEST_FALL)) - here
        moving = ~self.is_held
        step = np.zeros(len(here))
        step[moving] = bounded_step(point.gradient[moving], point.information[moving][:, moving], room[moving])
        length = np.sqrt(np.abs(step @ point.information @ step) / 2)
        drift = (np.abs(point.information) @ np.abs(step) / np.maximum(self.traces, TINY)).max()
        return step, bool(length < _NEAR or length * drift < _DRIFT)

    def noise(self) -> Array:
        """The variance that an effect's probes (column) add to a component (row), over its sampling variance."""
        covariance = self.covariance()
        error = self.variances[-1]
        moves = (covariance[:, :-1] - covariance[:, -1:] * self.variances[:-1] / error) / 2 / error
        is_random = self.layout.sizes[:-1] > _FEW_CELLS
        of_traces = np.array([forms.var(ddof=1) / len(forms) for forms in self.probes]) * is_random
        return moves**2 * of_traces / covariance.diagonal()[:, None] * ~self.is_held[:, None]


def expected_cost(layout: Layout) -> float:
    """About how many seconds the fit of one column takes, beyond the passes over the rows that any fit needs."""
    return _LEAST_COST + _SECONDS_FOR_ROW * layout.rows * (len(layout.lattice.effects) - 1) ** 3


def fit_stochastic(
    structure: Structure, y: Array, start: Array, free: Array, columns: int, report_step: Callable[[], None]
) -> Approximate:
    """Fit scores of variance 1. An effect with a `free` variance is held at that, and comes out as 0.

    They are one of so many `columns`, whose criteria will be added up, and which share the probes for that.
    """
    is_held = free > 0
    probe_counts: list[int] = []  # empty while one probe for each effect will do
    aims = [3 * _NOISE, _NOISE]  # a step solves for every probe again, so most are added after the last long one
    report_step()
    current = _evaluate(structure, y, np.where(is_held, free, above_floor(start, FLOORS[0])), [], None, is_held)
    for _ in range(_MOST_STEPS):
        step, is_last = current.step()
        if is_last and not aims:
            break
        if is_last:
            current = _with_enough_probes(current, aims.pop(0), _seed(y), report_step)
            probe_counts = [len(forms) for forms in current.probes]
            continue
        for halving in range(_HALVINGS):  # the criterion's change is judged from the gradients at both ends
            report_step()
            variances = current.variances + step / 2**halving
            trial = _evaluate(structure, y, variances, probe_counts, current.solution, is_held)
            if (current.point.gradient + trial.point.gradient) @ step < 0:
                break
        current = trial
    else:
        raise Refusal("reml_not_converged")

    point = current.point
    probes = max(_DETERMINANT_PROBES // columns, 2)
    determinant, criterion_error = current.system.log_determinant(np.random.default_rng(_seed(y)), probes)
    criterion = determinant + (structure.layout.rows - 1) * np.log(2 * np.pi * point.variances[-1])
    criterion += current.forms @ point.variances
    criterion += point.gradient @ step + step @ point.information @ step / 2
    point = replace(point, variances=np.maximum(point.variances + step, 0.0) * ~is_held, criterion=float(criterion))
    noise = float(np.sqrt(current.noise().sum(axis=1).max()))
    return Approximate(Optimum(point, FLOORS[0]), noise, criterion_error)


def _seed(y: Array) -> int:
    """A seed that differs by category, or their noise would add up faster than their standard errors do."""
    return int(y.argmax())


def _evaluate(
    structure: Structure, y: Array, variances: Array, probe_counts: list[int], guess: Array | None, is_held: Array
) -> _Iterate:
    """Solve for the scores and the probes at some variances. With no `probe_counts`, each effect gets one probe."""
    error = variances[-1]
    system = System(structure, variances[:-1] / error)
    solution, _, _ = system.solve(system.of_rows(y, guess), _SCORES_TOLERANCE)
    residuals = system.absorb(y - structure.z @ solution[:, 0])
    sums = [structure.layout[effect].sums(residuals) for effect in structure.layout.lattice.effects[:-1]]
    forms = np.array([values @ values for values in [*sums, residuals]]) / error**2
    average = _average_information(system, residuals, sums) / error**3

    if probe_counts:
        probes = [_Probes(system, place, _seed(y)).forms(0, count) for place, count in enumerate(probe_counts)]
    else:  # single columns are quicker together
        parts = [_Probes(system, place, _seed(y)).first() for place in range(len(sums))]
        _, _, probe_forms = system.solve(Columns.joined(parts), TOLERANCE)
        probes = np.split(probe_forms, np.cumsum([len(part.forms) for part in parts[:-1]]))
    return _Iterate(variances, system, solution, forms, average, probes, is_held)


def _average_information(system: System, residuals: Array, sums: list[Array]) -> Array:
    """In units of the error variance: the forms between the residuals and their sums in each effect's cells."""
    structure = system.structure
    parts = [system.of_cells(place, values[:, None]) for place, values in enumerate(sums)]
    columns = Columns.joined([*parts, system.of_rows(residuals)])
    solutions, unsolved, _ = system.solve(columns, TOLERANCE)

    at_zero = np.zeros((len(sums) + 1, len(sums) + 1))  # the same forms with only the absorbed effect fitted
    for place in structure.rest:
        at_zero[place] = at_zero[:, place] = sums[place] @ columns.right[structure.block(place)]
    with_residuals = sums[structure.absorbed] @ structure.cells.sums(system.absorb(residuals))
    at_zero[structure.absorbed, -1] = at_zero[-1, structure.absorbed] = with_residuals
    np.fill_diagonal(at_zero, columns.forms)
    average = at_zero - columns.right.T @ solutions - solutions.T @ unsolved
    return (average + average.T) / 2


def _with_enough_probes(current: _Iterate, aim: float, seed: int, report_step: Callable[[], None]) -> _Iterate:
    """Add probes, each time to the effect where they do most for the noisiest component, until it meets `aim`."""
    probes = [_Probes(current.system, place, seed) for place in range(len(current.probes))]
    if min(map(len, current.probes)) == 1:
        current = replace(current, probes=[own.forms(0, _FEWEST_PROBES) for own in probes])
    while True:
        counts = np.array([len(forms) for forms in current.probes])
        noise = current.noise()
        worst = noise[noise.sum(axis=1).argmax()]
        gains = worst / counts * (counts < _MOST_PROBES)
        if worst.sum() <= aim**2 or gains @ counts < aim**2 / 4:
            return current
        report_step()
        best = int(gains.argmax())
        added = probes[best].forms(counts[best], counts[best] + max(counts[best] // 4, _FEWEST_PROBES))
        forms = list(current.probes)
        forms[best] = np.append(forms[best], added)
        current = replace(current, probes=forms)
