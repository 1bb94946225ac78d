"""Two camps: a minority of two or more levels that differs from the rest in the same way.

The data cannot say which camp is right. A camp by bias shows as two clusters among the levels' biases. A camp by
reading shows as agreement within the minority that the majority's view of the units does not explain.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr

from gtheory.decisions.diagnosis.comparison import Comparison
from gtheory.decisions.diagnosis.departures import Biases
from gtheory.design.lattice import Array

CAMP_LEVEL = 0.005  # each test's share of the 5% of clean studies that may have a flag (benchmarks/decisions.py)
# How rarely one normal population of biases may look as split. Less is asked where each camp is of one mind, since a
# handful of levels could never pass otherwise. The benchmark's rows for camps and for varied coders weigh the two.
SPLIT_LEVEL, SPLIT_LEVEL_IF_UNIFORM = 0.01, 0.15
SEPARATION = 4.0  # the gap over the spread within camps; halving an even spread of biases gives root 12, or 3.5
VAGUE = 2.0  # a bias with over this many times the median standard error cannot be placed in a camp
SAME_READING = 0.9  # camps whose error-free scores correlate above this are taken to read the units alike
FEWEST_UNITS = 8  # for a mean over units to be taken as normal
FEWEST_LEVELS = 4  # two in each camp
# Conventions that bound the time.
_DRAWS, _LARGEST_DRAW = 2_000, 500  # normal samples behind the test for two clusters, and their size
_STEPS, _MOST_VALUES = 40, 600_000  # power iterations for the principal component, and the values that it is taken from


@dataclass(frozen=True)
class Camps:
    kind: str  # "bias" or "reading"
    minority: Array  # codes of levels
    size: float  # the minority's bias less the majority's, or the correlation of their error-free scores
    column: int = 0  # for a bias in labels, the category


def _candidates(comparison: Comparison, eligible: Array) -> Array:
    """Only levels that are linked by shared units can be compared: those of the largest such group."""
    return eligible & (comparison.groups.codes == comparison.groups.counts.argmax())


def _between(ordered: Array) -> Array:
    """The share of the sum of squares that lies between the two sides of each cut of sorted values."""
    size, centred = ordered.shape[-1], ordered - ordered.mean(axis=-1, keepdims=True)
    below, total = np.arange(1, size), np.maximum((centred**2).sum(axis=-1, keepdims=True), 1e-300)
    return centred.cumsum(axis=-1)[..., :-1] ** 2 * size / (below * (size - below)) / total


def _split(values: Array) -> tuple[Array, float]:
    """The smaller side of the best cut (of equal sides, the upper), and the share between the sides."""
    ordered = np.sort(values)
    shares = _between(ordered)
    upper = values > ordered[shares.argmax()]
    return upper if upper.mean() <= 0.5 else ~upper, float(shares.max())


@cache
def _normal_splits(size: int) -> Array:
    """The best cut's share in samples from one normal population: the test of Engelman & Hartigan (1969)."""
    return _between(np.sort(np.random.default_rng(0).normal(size=(_DRAWS, size)))).max(axis=1)


def camps_by_bias(comparison: Comparison, bias: Biases, eligible: Array) -> Camps | None:
    """The clearest split that is beyond sampling error (by Scheffé's bound, as the cut is chosen) and two-humped."""
    found, eligible = [], _candidates(comparison, eligible)
    for column, values, errors, smallest in zip(bias.columns, bias.values, bias.errors, bias.smallest, strict=True):
        if (known := eligible & np.isfinite(values + errors)).sum() < FEWEST_LEVELS:
            continue
        codes = np.flatnonzero(known & (errors <= VAGUE * np.median(errors[known])))
        if len(codes) < FEWEST_LEVELS:
            continue
        values, variances = values[codes], errors[codes] ** 2 + (smallest / 1e6) ** 2 + 1e-300
        minor, share = _split(values)
        if minor.sum() < 2:
            continue
        centres = np.where(minor, values[minor].mean(), values[~minor].mean())
        gap = float(centres[minor][0] - centres[~minor][0])
        gap_variance = sum(variances[side].mean() / side.sum() for side in (minor, ~minor))
        if abs(gap) <= smallest or chdtrc(len(codes) - 1, gap**2 / gap_variance) > CAMP_LEVEL / len(bias.columns):
            continue
        if abs(gap) < SEPARATION * (values - centres).std():
            continue
        is_uniform = chdtrc(len(codes) - 2, ((values - centres) ** 2 / variances).sum()) > SPLIT_LEVEL
        chance = np.mean(_normal_splits(min(len(codes), _LARGEST_DRAW)) >= share)
        if chance < (SPLIT_LEVEL_IF_UNIFORM if is_uniform else SPLIT_LEVEL):
            found.append(Camps("bias", codes[minor], gap, int(column)))
    return max(found, key=lambda camps: abs(camps.size) + 1e-9 * camps.size, default=None)


def _leaning(units: Array, levels: Array, values: Array, size: int) -> Array:
    """The minority on the first principal component of the levels' standardised residuals."""
    panel = np.bincount(units)[units]
    residuals = np.concatenate([y - np.bincount(units, y)[units] / panel for y in values])
    rows = (units + (units.max() + 1) * np.arange(len(values))[:, None]).ravel()
    columns = np.tile(levels, len(values))
    norms = np.sqrt(np.bincount(columns, residuals**2, size))
    matrix = sparse.csr_array((residuals / np.maximum(norms, 1e-300)[columns], (rows, columns)), (rows.max() + 1, size))
    loadings, turned, minor = norms - norms.mean() + 1e-3 * norms * np.cos(np.arange(size)), matrix.T, norms < 0
    for _ in range(_STEPS):
        loadings = turned @ (matrix @ loadings)
        loadings /= max(np.abs(loadings).max(), 1e-300)
    if (present := norms > 0).sum() >= FEWEST_LEVELS:
        minor[present] = _split(loadings[present])[0]
    return minor


def _own_reading(units: Array, minor: Array, values: Array) -> tuple[float, float]:
    """The z statistic of what the minority share beyond the majority's view, and the correlation of the two views.

    With aa, bb and ab the mean products of two minority levels, two majority levels and one of each, a single view
    gives aa - 2 beta ab + beta² bb = 0 for beta = ab / bb, whatever each level's noise (Spearman's tetrad). Each half
    of that is averaged over the units that have the levels for it.
    """
    a, b = np.bincount(units, minor), np.bincount(units, ~minor)
    aa, ab, bb = np.zeros((3, len(a)))
    for y in values:
        sum_a, sum_b = np.bincount(units, y * minor), np.bincount(units, y * ~minor)
        aa += (sum_a**2 - np.bincount(units, y**2 * minor)) / np.maximum(a * (a - 1), 1)
        bb += (sum_b**2 - np.bincount(units, y**2 * ~minor)) / np.maximum(b * (b - 1), 1)
        ab += sum_a * sum_b / np.maximum(a * b, 1)
    with_aa, with_bb = (a > 1) & (b > 0), (b > 1) & (a > 0)
    if min(with_aa.sum(), with_bb.sum()) < FEWEST_UNITS or min(aa[with_aa].mean(), bb[with_bb].mean()) <= 0:
        return 0.0, 1.0
    beta = ab[with_bb].mean() / bb[with_bb].mean()
    first, second = aa - beta * ab, beta * (beta * bb - ab)  # the second has mean 0, and carries the error of beta
    own = first[with_aa].mean()
    influence = (first - own) * with_aa / with_aa.sum() + second * with_bb / with_bb.sum()
    correlation = np.sign(beta) * np.sqrt(np.clip(1 - own / aa[with_aa].mean(), 0, 1))
    return float(own / max(np.sqrt((influence**2).sum()), 1e-9 * aa[with_aa].mean())), float(correlation)


def camps_by_reading(comparison: Comparison, values: Array, eligible: Array) -> Camps | None:
    """The split is found on one half of the units and tested on the other, both ways, since the data choose it."""
    eligible, size = _candidates(comparison, eligible), comparison.levels.size
    units, levels = comparison.units.codes, comparison.levels.codes
    if eligible.sum() < FEWEST_LEVELS:
        return None
    # Units are dealt in the order of their values, so that their names play no part. Large studies use a sample.
    sizes = comparison.units.sums(np.einsum("ij,ij->j", values, values)).round(9)
    rank, step = np.argsort(np.argsort(sizes, kind="stable"))[units], -(-values.size // _MOST_VALUES)
    used = eligible[levels] & (comparison.panel > 2) & (rank % step == 0)
    halves = [used & (rank // step % 2 == half) for half in (0, 1)]
    if not all(half.any() for half in halves):
        return None

    def split(cells: Array) -> Array:
        return _leaning(rank[cells] // step, levels[cells], values[:, cells], size)

    def test(minor: Array, cells: Array) -> tuple[float, float]:
        return _own_reading(rank[cells] // step, minor[levels[cells]], values[:, cells])

    minor = split(used)
    if (correlation := test(minor, used)[1]) > SAME_READING:
        return None
    z = sum(test(split(one), other)[0] for one, other in (halves, halves[::-1])) / np.sqrt(2)
    return Camps("reading", np.flatnonzero(minor), correlation) if ndtr(-z) < CAMP_LEVEL else None
