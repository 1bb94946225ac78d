"""A start for REML on two crossed facets, whose ANOVA estimates are far from the peak where workloads differ.

Each sweep improves the predicted effects, and sets a variance to their sum of squares over the degrees of freedom that
they take up (MacKay 1992). Those come from the diagonal of the dense matrix, so nothing is factored. The exact fit goes
on from there, and usually needs one step fewer.
"""

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition

# These affect only speed.
_SWEEPS, _SETTLING = 7, 2  # in all, and before any variance moves
_TRUSTED = 3.0  # sweeps that change a variance by a larger factor have lost their way
_WORTHWHILE = 10_000  # the dense matrix's width cubed, for each row of data: one step then costs several times as much


def is_worthwhile(rows: int, width: int) -> bool:
    return width**3 > _WORTHWHILE * rows


def swept(first: Partition, second: Partition, cross: sparse.csr_array, y: Array, start: Array) -> Array:
    """The variances of the two facets and of the error. `cross` counts the rows of each pair of their levels."""
    if start.min() <= 0:
        return start
    sums, totals, total = first.sums(y), second.sums(y), np.einsum("i,i", y, y)
    back, squared, variances, outer = cross.T, cross.power(2).T, start, np.zeros(second.size)
    for sweep in range(_SWEEPS):
        first_prior, second_prior = variances[-1] / variances[:-1]
        weights = 1 / (first.counts + first_prior)
        diagonal = second.counts + second_prior - squared @ weights
        left, fitted = sums - cross @ outer, (weights * first.counts).sum()
        mean = (weights * left).sum() / fitted
        inner = weights * (left - mean * first.counts)
        slope = totals - mean * second.counts - back @ inner - (second.counts + second_prior) * outer
        if sweep >= _SETTLING:
            squares = (inner**2).sum(), (outer**2).sum(), total - (inner * sums).sum() - outer @ (totals + slope)
            first_df = fitted - first_prior * (squared @ weights**2 / diagonal).sum()
            df = np.array([first_df, (1 - second_prior / diagonal).sum() - 1, len(y) - 1])
            variances = np.array(squares) / np.maximum(df, 1.0)
            if not np.all((start / _TRUSTED < variances) & (variances < start * _TRUSTED)):
                return start
        outer += slope / diagonal
        outer -= outer.mean()
    return variances
