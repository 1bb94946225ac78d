"""Coefficients and error variances for a grid of designs, or for the pattern observed.

Where the error holds effects that were dropped from the model, it is taken to be new in every score. That is right for
a dropped effect only if each of an object's scores falls in another cell of it, which `most_repeated` checks.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gtheory.analyses.dstudy.weights import Scenario, reliability
from gtheory.core import progress
from gtheory.design.lattice import Array, Effect
from gtheory.models.model import Model

VARIANCES = ("universe_variance", "relative_error_variance", "absolute_error_variance")
SEMS = ("relative_sem", "absolute_sem")
_ROUNDING = 1e-9  # two weights this close, relatively, are one
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly
_FAR = 4  # standard deviations of a single score within which, by convention, a scale of unknown range lies
# For display: a curve has up to this many points. It runs to twice the design's size, and at least to its reach.
_CURVE_POINTS = 20
_CURVE_REACH = 10


def project(cases: Sequence[Scenario], cut: float | None = None) -> pd.DataFrame:
    """Return a row for each design. A `cut` needs the model's mean and sizes."""
    of_mean = None if cut is None else cases[0].mean_weights
    counted = progress.counted("Intervals of design", cases)
    return pd.DataFrame([_row(case, cut, of_mean) for case in counted])


def _row(case: Scenario, cut: float | None, of_mean: Array | None) -> dict[str, float]:
    """Project one design. Each interval is widened where needed to hold its estimate."""
    model = case.model
    variances = case.total(model.estimates, np.vstack(case.weights))
    universe, relative, absolute = variances
    values = {
        "relative_sem": np.sqrt(relative) if relative >= 0 else np.nan,
        "absolute_sem": np.sqrt(absolute) if absolute >= 0 else np.nan,
        "generalizability": float(reliability(universe, relative)),
        "dependability": float(reliability(universe, absolute)),
    }
    if cut is not None and of_mean is not None:
        signal = signal_at_cut(case, universe, cut, of_mean)
        values["cut_dependability"] = float(reliability(signal, absolute)) if model.raw.any() else np.nan

    draws = case.draws()
    intervals = {} if draws is None else interval_limits(case, draws, cut, of_mean)
    row = _size_cells(case) | dict(zip(VARIANCES, variances, strict=True))
    sem_limits: dict[str, float] = {}  # these columns come last
    for name, value in values.items():
        low, high = intervals.get(name, (np.nan, np.nan))
        ends = {f"{name}_low": float(np.minimum(low, value)), f"{name}_high": float(np.maximum(high, value))}
        row[name] = value
        if name in SEMS:
            sem_limits |= ends
        else:
            row |= ends
    return row | sem_limits


def detectable_change(absolute_sem: float) -> float:
    """Return the difference between two measurements that error alone passes 5% of the time (de Vet et al. 2006)."""
    return 1.96 * 2**0.5 * absolute_sem


def with_detectable_change(table: pd.DataFrame, is_label: bool) -> pd.DataFrame:
    """Add the smallest detectable change to a table of projections. Labels have none."""
    return table.assign(detectable_change=np.nan if is_label else table["absolute_sem"].map(detectable_change))


def _size_cells(case: Scenario) -> dict[str, float]:
    return {f"n_{facet}": size for facet, size in case.n.items()}


def interval_limits(
    case: Scenario, draws: Array, cut: float | None = None, of_mean: Array | None = None
) -> dict[str, tuple[float, float]]:
    """Return the central intervals of the SEMs and the coefficients. With a `cut`, `of_mean` holds the `mean_weights`.

    Setting each negative draw to zero overstates a sum of many errors. So for the limit on the side of little error,
    only the relative error and what absolute error adds to it are each kept from being negative.
    """
    weights = case.weights
    assert case.model.confidence is not None
    tail = (1 - case.model.confidence) / 2
    universe, relative, absolute = case.total(draws, np.vstack(weights)).T
    parts = np.maximum(np.vstack([weights.relative, weights.absolute - weights.relative]) @ draws.T, 0.0)
    lean_relative, lean_absolute = np.minimum([relative, absolute], parts.cumsum(axis=0))

    # For each figure, the draws that set its lower limit and those that set its upper one.
    sides = {
        "relative_sem": (lean_relative, relative),
        "absolute_sem": (lean_absolute, absolute),
        "generalizability": (reliability(universe, relative), reliability(universe, lean_relative)),
        "dependability": (reliability(universe, absolute), reliability(universe, lean_absolute)),
    }
    if cut is not None and of_mean is not None:
        signal = universe + squared_distances(case, draws, cut, of_mean)
        sides["cut_dependability"] = (reliability(signal, absolute), reliability(signal, lean_absolute))
    for_low, for_high = zip(*sides.values(), strict=True)
    lows = np.quantile(np.nan_to_num(for_low), tail, axis=1)
    highs = np.quantile(np.nan_to_num(for_high), 1 - tail, axis=1)

    intervals = dict(zip(sides, zip(lows, highs, strict=True), strict=True))
    for name in SEMS:  # so far these are the limits of error variances
        low, high = np.sqrt(np.clip(intervals[name], 0.0, case.model.largest_variance))
        intervals[name] = (low, high)
    return intervals


def signal_at_cut(case: Scenario, universe: Array, cut: float, weights: Array) -> Array:
    """Return Phi(lambda)'s numerator, less the error of the mean, which has these `weights` (Brennan & Kane, 1977)."""
    model = case.model
    assert model.mean is not None
    [mean_variance] = case.total(model.estimates, weights)
    return model.truncated(universe + (model.mean - cut) ** 2 - mean_variance)


def squared_distances(case: Scenario, draws: Array, cut: float, weights: Array) -> Array:
    """Return draws of (true mean - cut)². Each takes the mean's variance from its own components, as Student's t does.

    A distance that falls past the cut counts as 0, or the interval could never hold the truth for a cut at the mean.
    The draws come in seeded random order, so an even sequence of normal scores is independent of them.
    """
    assert case.model.mean is not None
    normal = ndtri((np.arange(1, len(draws) + 1) * _GOLDEN) % 1)
    spread = np.sqrt(np.maximum(case.total(draws, weights)[:, 0], 0.0))
    return np.maximum(abs(case.model.mean - cut) + normal * spread, 0.0) ** 2


def curve(case: Scenario) -> pd.DataFrame:
    """Project complete designs along the smallest random facet. One tied to another in the data stays tied to it."""
    case, tied = as_nested(case)
    free = [facet for facet in case.outside if facet not in case.fixed and facet not in tied]
    if not free:
        return project([case])
    facet = min(free, key=case.n.__getitem__)
    reach = max(_CURVE_REACH, 2 * case.n[facet])
    largest = min(reach, case.most(facet))
    sizes = np.unique(np.linspace(1, largest, _CURVE_POINTS).astype(int))
    return project([case.at({**case.n, facet: size}) for size in sizes])


def nearby(case: Scenario) -> list[Scenario]:
    """List complete designs in which one random facet has one level, or half, twice or three times as many as now."""
    case, tied = as_nested(case)
    whole = {facet: max(round(size), 1) for facet, size in case.sizes.items()}
    designs = []
    for facet in (facet for facet in case.outside if facet not in case.fixed and facet not in tied):
        now = whole[facet]
        sizes = sorted({1, ceil(now / 2), 2 * now, 3 * now} - {now})
        designs += [{**case.n, **whole, facet: size} for size in sizes if size <= case.most(facet)]
    return [case.at(n) for n in designs if not case.short_pools(n)]


def contributions(cases: Sequence[Scenario]) -> pd.DataFrame:
    """Return each effect's part in the three variances of each design."""
    rows = []
    for case in cases:
        parts = [case.by_group(case.model.estimates, weights[0]) for weights in case.weights]
        merged: dict[str, Array] = {}  # nesting makes one effect of several
        for label, values in zip(case.labels, np.transpose(parts), strict=True):
            merged[label] = merged.get(label, 0.0) + values
        for label, values in merged.items():
            rows.append({"effect": label, **_size_cells(case), **dict(zip(VARIANCES, values, strict=True))})
    return pd.DataFrame(rows).set_index("effect")


def score_range(model: Model) -> tuple[float, float]:
    """Return the range of the scores or, where only their mean is known, a range that they are taken to lie in."""
    assert model.mean is not None
    reach = _FAR * float(np.sqrt(np.maximum(model.raw, 0.0).sum()))
    return model.span or (model.mean - reach, model.mean + reach)


class Repeated(NamedTuple):
    """A dropped effect that several scores of an object share."""

    design: Scenario
    effect: Effect
    usual: float  # dependability as reported
    otherwise: float  # if all of the error were this effect
    was_unseen: bool  # the G-study had under two scores in a cell of it, so it hardly shows how large it is


def _weight_in_mean(case: Scenario, effect: Effect) -> float:
    """Return the part of an effect's variance that is left in an object's mean."""
    if case.is_observed and case.model.sizes:
        return case.model.sizes.pattern(case.measured, effect)[0]
    moved = case.lattice.closure(effect)
    cells = prod((case.n[facet] for facet in moved - case.measured), start=1.0)
    return float(case.redrawn(moved, case.n) / cells)


def not_error(case: Scenario) -> list[Effect]:
    """List the dropped effects that hold no random facet outside the object, and so are no error in the full model."""
    settled = case.measured | case.fixed
    return [effect for effect in case.model.lattice.dropped if case.lattice.closure(effect) <= settled]


def most_repeated(case: Scenario) -> Repeated | None:
    """Find the dropped effect that is averaged least, if that is less than the error is."""
    model = case.model
    signal = not_error(case)
    weights = {effect: _weight_in_mean(case, effect) for effect in model.lattice.dropped if effect not in signal}
    residual_weight = _weight_in_mean(case, model.lattice.top)
    shared = [effect for effect, weight in weights.items() if weight > residual_weight * (1 + _ROUNDING)]
    if not shared or model.sizes is None:
        return None
    unseen = [effect for effect in shared if 2 * model.sizes.count(effect) > model.sizes.rows]
    effect = max(unseen or shared, key=weights.__getitem__)
    errors = case.weights.absolute.copy()
    errors[:, -1] = weights[effect]
    otherwise = reliability(case.total(model.estimates, case.weights.universe), case.total(model.estimates, errors))
    return Repeated(case, effect, case.value("dependability"), float(otherwise[0]), bool(unseen))


def companions(case: Scenario, facet: str) -> list[str]:
    """List the facets at each of whose levels an object met only one level of this one, if the model drops effects."""
    lattice = case.model.lattice
    sizes = case.model.sizes
    if not lattice.dropped or sizes is None:
        return []
    own = lattice.closure([facet])
    cells = {other: lattice.closure([*case.measured, other]) for other in lattice.named if other not in case.measured}
    return [
        other for other, cell in cells.items() if facet not in cell and sizes.count(cell) == sizes.count(cell | own)
    ]


def as_nested(case: Scenario) -> tuple[Scenario, list[str]]:
    """Turn an observed pattern, such as one examiner at each station, into a design that can grow.

    Returns the design, and the facets so nested. Their pool has the size at which about as much of their effect
    cancels between objects as did in the data.
    """
    sizes = case.model.sizes
    lattice = case.lattice
    if not (case.is_observed and sizes):
        single = [facet for facet in case.outside if case.n[facet] == 1]
        return case, [facet for facet in single if lattice.parents[facet].intersection(companions(case, facet))]
    pool = dict(case.pool)
    tied: list[str] = []
    for facet in sorted(set(case.outside) - case.fixed, key=lambda facet: (-sizes.levels(facet), facet)):
        outer = [other for other in companions(case, facet) if other not in tied and other not in lattice.inside(facet)]
        if outer:
            lattice = lattice.nested(facet, outer[:1])
            tied.append(facet)
            absolute, relative = sizes.pattern(case.measured, case.lattice.closure([facet]))
            pool[facet] = round(absolute / max(absolute - relative, _ROUNDING))
    if not tied:
        return case, []
    kept = {facet: draw for facet, draw in case.kept.items() if facet not in tied}
    nested = replace(case, lattice=lattice, pool=pool, kept=kept)
    return nested.at({**case.n, **dict.fromkeys(tied, 1)}), tied
