"""Intervals in closed form from the independent mean squares of balanced data."""

import numpy as np

from gtheory.design.lattice import Array
from gtheory.models.draws import Sampling


def ting_limits(sampling: Sampling, signs: Array, confidence: float) -> tuple[Array, Array]:
    """Each component's limits (Ting et al. 1990), as GENOVA prints them.

    `signs` says how each mean square (column) enters each component (row).
    """
    from scipy.special import chdtri, fdtri

    tail = (1 - confidence) / 2
    df, place = np.unique(sampling.df, return_inverse=True)
    one, other = df[:, None], df[None, :]
    g, h = 1 - df / chdtri(df, tail), df / chdtri(df, 1 - tail) - 1
    f = fdtri(one, other, 1 - tail)
    opposed = ((f - 1) ** 2 - (g[:, None] * f) ** 2 - h**2) / f
    pooled = (1 - (one + other) / chdtri(one + other, tail)) ** 2 * (one + other) ** 2 / (one * other)
    alike = pooled - g[:, None] ** 2 * one / other - g**2 * other / one
    g, h, opposed, alike = g[place], h[place], opposed[np.ix_(place, place)], alike[np.ix_(place, place)]

    def reach(plus: Array, minus: Array, terms: Array) -> Array:
        """How far the limit lies below plus - minus. The upper limit is the same with their parts exchanged."""
        square = plus**2 @ g**2 + minus**2 @ h**2 + ((plus @ opposed) * minus).sum(axis=1)
        square += ((plus @ np.triu(alike, 1)) * plus).sum(axis=1) / np.maximum(terms - 1, 1)
        return np.sqrt(np.maximum(square, 0.0))

    parts = sampling.unmix * sampling.scale
    plus, minus = parts * (signs > 0), -parts * (signs < 0)
    centre = parts.sum(axis=1)
    return centre - reach(plus, minus, (signs > 0).sum(axis=1)), centre + reach(minus, plus, (signs < 0).sum(axis=1))


def icc_limits(sums: Array, df: Array, single: float, k: float, counts_coders: bool, confidence: float) -> Array:
    """The limits of Shrout & Fleiss (1979) for `single`, the intraclass correlation of one of `k` coders.

    The sums of squares are those of items, of coders if they are crossed, and of error. Where the coders' own
    variance counts as error, its degrees of freedom are Satterthwaite's.
    """
    from scipy.special import fdtri

    squares, upper = sums / df, (1 + confidence) / 2
    between, error, error_df, coders = squares[0], squares[-1], float(df[-1]), 0.0
    if counts_coders:
        n = df[0] + 1
        a, b = k * single * squares[1], (n * (1 + (k - 1) * single) - k * single) * error
        error_df, coders = (a + b) ** 2 / max(a**2 / df[1] + b**2 / df[-1], 1e-300), k * (squares[1] - error) / n
    scaled = between * np.array([1 / fdtri(df[0], error_df, upper), fdtri(error_df, df[0], upper)])
    return (scaled - error) / (scaled + (k - 1) * error + coders)
