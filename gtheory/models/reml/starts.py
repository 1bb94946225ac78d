"""Starting values for REML, for scores of variance 1. Small tables get many, since they can have many local optima."""

from functools import cache
from itertools import islice

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout, Partition

_WILD = 3.0  # ANOVA estimates that add up to thrice the scores' variance are no guide
_SMALL = 0.002  # a share that is nearly nothing, yet leaves a step room to go either way
_KEPT = 0.1  # of the error variance when it is handed over: enough of a drop to leave the old optimum
_NEARLY_EXACT = 0.01  # effects that leave under this share of the variance can make a narrow optimum of their own
_RANK = 1e-9  # eigenvalues of a matrix of counts that are this small a part of the largest are zeros
_MOST_SEARCHES = 40  # for sets of effects that fit; three facets have only 18 sets, but five have thousands

# These affect only speed.
_SWEEPS = 12
_WARM_UP = 2  # sweeps before any variance moves
_TRUSTED = 3.0  # sweeps that change a variance by a larger factor have lost their way
_WORTHWHILE = 10_000  # the dense matrix's width cubed, for each row of data: one step then costs several times as much


def from_anova(estimates: Array) -> Array:
    """The ANOVA estimates without negatives, moved halfway to equal shares if they are no guide."""
    start = np.maximum(estimates, 0.0)
    if start[-1] <= 0 or start.sum() > _WILD:
        return (start / max(start.sum(), 1.0) + 1 / len(start)) / 2
    return start


def spread_out(count: int) -> list[Array]:
    """Three starts for `count` components: equal shares, hardly any error, and hardly anything else."""
    even = np.full(count - 1, 1 / count)
    return [np.append(even, 1 / count), np.append(even, _SMALL), np.append(even * _SMALL, 1.0)]


def lopsided(count: int) -> list[Array]:
    """Starts with each effect in the lead, and each left out. Even ones can end on a saddle between mirrored optima."""
    effects = np.eye(count)[:-1]
    return [*(effects + _SMALL), *((1 - effects) / count)]


def error_handed_over(variances: Array) -> list[Array]:
    """Starts with the error variance handed to each effect that has none. If it is tiny, no others look so closely."""
    units = np.eye(len(variances))
    empty = units[:-1][variances[:-1] == 0]
    return [variances + variances[-1] * (unit - (1 - _KEPT) * units[-1]) for unit in empty]


def exact_fits(layout: Layout, y: Array) -> list[Array]:
    """A start at each least set of effects that leaves next to nothing of `y`. Takes time as the cube of the rows."""
    effects = layout.lattice.effects[:-1]
    codes = [layout[effect].codes for effect in effects]

    @cache
    def residual_variance(chosen: frozenset[int]) -> float:
        """The mean square that the chosen effects leave; 0 where they leave no degrees of freedom."""
        shared = sum((codes[k][:, None] == codes[k] for k in chosen), np.ones((len(y), len(y))))
        values, vectors = np.linalg.eigh(shared)
        residuals = (y @ vectors)[values < _RANK * values[-1]]
        return float(np.mean(residuals**2)) if len(residuals) else 0.0

    def without(chosen: frozenset[int], place: int) -> frozenset[int]:
        """The set less one effect, and less all that contain it."""
        return frozenset(k for k in chosen if not effects[place] <= effects[k])

    # Pare a set down, then search again with each of its members barred. The queue grows as it is read.
    least_sets = []
    queue = [frozenset(range(len(effects)))]
    for allowed in islice(queue, _MOST_SEARCHES):
        if residual_variance(allowed) >= _NEARLY_EXACT:
            continue
        chosen = allowed
        for place in sorted(allowed, reverse=True):
            if residual_variance(without(chosen, place)) < _NEARLY_EXACT:
                chosen = without(chosen, place)
        least_sets.append(chosen)
        barred = [without(allowed, place) for place in sorted(chosen)]
        queue += [rest for rest in barred if rest not in queue]

    starts = []
    for chosen in dict.fromkeys(least_sets):
        shares = [1 / len(chosen) if k in chosen else 0.0 for k in range(len(effects))]
        starts.append(np.array([*shares, residual_variance(chosen)]))
    return starts


def is_worthwhile(rows: int, width: int) -> bool:
    """Whether `swept` costs much less than one exact step, whose dense matrix has this width."""
    return width**3 > _WORTHWHILE * rows


def swept(first: Partition, second: Partition, cross: sparse.csr_array, y: Array, start: Array) -> Array:
    """A better start for two crossed facets, whose ANOVA estimates are far from the optimum where workloads differ.

    Each sweep improves the predicted effects, and sets a variance to their sum of squares over the degrees of freedom
    that they take up (MacKay 1992). Those come from the diagonal of the dense matrix, so nothing is factored. The exact
    fit goes on from there, and usually needs one step fewer.

    `start` holds the variances of the two facets and of the error. `cross` counts the rows of each pair of levels.
    """
    if start.min() <= 0:
        return start
    first_sums = first.sums(y)
    second_sums = second.sums(y)
    total = np.einsum("i,i", y, y)
    squared_cross = cross.power(2).T
    variances = start
    second_effects = np.zeros(second.size)
    for sweep in range(_SWEEPS):
        first_prior, second_prior = variances[-1] / variances[:-1]
        weights = 1 / (first.counts + first_prior)
        diagonal = second.counts + second_prior - squared_cross @ weights
        adjusted_sums = first_sums - cross @ second_effects
        absorbed_df = (weights * first.counts).sum()
        mean = (weights * adjusted_sums).sum() / absorbed_df
        first_effects = weights * (adjusted_sums - mean * first.counts)
        slope = second_sums - mean * second.counts - cross.T @ first_effects
        slope -= (second.counts + second_prior) * second_effects
        if sweep >= _WARM_UP:
            error_squares = total - (first_effects * first_sums).sum() - second_effects @ (second_sums + slope)
            squares = np.array([(first_effects**2).sum(), (second_effects**2).sum(), error_squares])
            first_df = absorbed_df - first_prior * (squared_cross @ weights**2 / diagonal).sum()
            second_df = (1 - second_prior / diagonal).sum() - 1
            variances = squares / np.maximum([first_df, second_df, len(y) - 1], 1.0)
            if not np.all((start / _TRUSTED < variances) & (variances < start * _TRUSTED)):
                return start
        second_effects += slope / diagonal
        second_effects -= second_effects.mean()
    return variances
