"""Solving and inverting with a lower Cholesky factor, where LAPACK's own routines leave time on the table."""

import numpy as np
from scipy.linalg import blas, lapack

from gtheory.design.lattice import Array
from gtheory.models.threads import WORTH_SHARING

_SMALL = 150  # columns; affects only speed


def solve(factor: Array, right: Array) -> Array:
    """LAPACK repacks the whole factor first, which for a few columns takes longer than the solving."""
    if len(factor) <= _SMALL or right.shape[1] > 3:
        return lapack.dpotrs(factor, right, lower=1)[0]
    return np.column_stack([blas.dtrsv(factor, blas.dtrsv(factor, b, lower=1), lower=1, trans=1) for b in right.T])


def _invert_triangle(lower: Array) -> None:
    """In place and by halves, so that nearly all the work is in matrix products."""
    if len(lower) <= _SMALL:
        lower[:] = lapack.dtrtri(lower, lower=1)[0]
        return
    half = len(lower) // 2
    first, corner, last = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    _invert_triangle(first)
    _invert_triangle(last)
    corner[:] = blas.dtrmm(-1.0, last, blas.dtrmm(1.0, first, corner, side=1, lower=1), lower=1, overwrite_b=1)


def invert(factor: Array) -> Array:
    """The lower triangle of the factored matrix's inverse, written over the factor."""
    if len(factor) >= WORTH_SHARING:  # several threads do well as it is, and the halves would take much memory
        return lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
    _invert_triangle(factor)
    return lapack.dlauum(factor, lower=1, overwrite_c=1)[0]
