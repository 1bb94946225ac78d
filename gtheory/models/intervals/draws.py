"""Seeded draws of all components, on which intervals and probabilities are computed, and two intervals in closed form.

The estimates are moved to the mean-square scale, where they are nearly independent. Each mean square is divided by a
χ²/df and multiplied by a lognormal factor, both from one normal score, and the equations are solved again. The normal
scores are correlated. The draws are a Latin hypercube made from the raw bits of PCG64, whose stream NumPy keeps stable,
so a saved study gives the same intervals.

Balanced, normal data have independent mean squares, and for them `ting_limits` and `icc_limits` need no draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array, Effect
from gtheory.models.sizes import Sizes

DRAWS = 4_000  # a convention, which puts 100 draws beyond each limit of a 95% interval
_DECIMALS = 8  # figures that agree so far differ by rounding alone


@dataclass(frozen=True)
class Sampling:
    """The sampling distribution of the mean squares, one for each effect."""

    mix: Array  # from components to mean squares
    scale: Array  # the part of each mean square that varies as a χ²
    df: Array
    leak: Array  # the standard deviation that larger effects add to it in unbalanced data, which is symmetric
    correlation: Array
    seed: int
    exact: bool = False  # balanced normal theory, for which Ting's limits apply
    stretch: Array | float = 0.0  # the standard deviation of a lognormal factor, for what normal theory leaves out
    unseen: float = 0.0  # what one disagreement would add to the error, where none was observed
    order: Array | None = None  # in which the effects take their random numbers

    def in_order(self, sizes: Sizes, fixed: Effect = frozenset()) -> "Sampling":
        """The same, with an `order` that owes nothing to the order in which the design names its facets.

        Effects without a fixed facet come first, then simpler ones, then those with more cells or more variance. Two
        that are alike in all this are told apart by the other effects that hold their facets.
        """
        lattice = sizes.lattice
        total = self.scale.sum() or 1.0
        columns = (sizes.cells, self.scale / total, 1 / self.df, self.stretch, self.leak / total, sum(self.correlation))
        figures = np.column_stack(np.broadcast_arrays(*columns)).round(_DECIMALS)
        own = dict(zip(lattice.effects, map(tuple, -figures), strict=True))
        of_facet = {facet: sorted(own[e] for e in lattice.effects if facet in e) for facet in lattice.facets}
        keys = [
            (bool(e & fixed), len(e), len(lattice.primaries(e)), own[e], sorted(of_facet[facet] for facet in e))
            for e in lattice.effects
        ]
        return replace(self, order=np.array(sorted(range(len(keys)), key=keys.__getitem__)))

    @property
    def drawing_order(self) -> Array:
        """The `order` or, for a study that was saved without one, that of the effects."""
        return np.arange(len(self.df)) if self.order is None else self.order

    @property
    def relative_variance(self) -> Array:
        """The variance of each mean square's χ²/df and lognormal factor together: (9) of sampling.py, undone."""
        return np.expm1((np.sqrt(np.log1p(2 / self.df)) + self.stretch) ** 2)

    @cached_property
    def unmix(self) -> Array:
        """From mean squares to components."""
        return np.linalg.inv(self.mix)

    @cached_property
    def offsets(self) -> Array:
        """What to add to the estimates: draws by effects."""
        from scipy.special import ndtr

        normal = self._normal_scores()
        log_ratios = log_chi_squares(self.df, normal)
        moves = np.expm1(-log_ratios.T - normal.T * self.stretch) * self.scale - normal.T * self.leak
        moves[:, -1] -= self.unseen * np.log(ndtr(normal[-1]))  # the expected number of misses, where none was seen
        return moves @ self.unmix.T

    def _normal_scores(self) -> Array:
        """Correlated standard normal scores: effects by draws."""
        from scipy.special import ndtri

        quantiles = ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        bits = np.random.PCG64(self.seed).random_raw((len(self.df), DRAWS))
        independent = quantiles[np.argsort(bits)]
        order = self.drawing_order
        factor = np.linalg.cholesky(self.correlation[np.ix_(order, order)])
        return (factor @ independent)[np.argsort(order)]

    def standard_errors(self, weights: Array) -> Array:
        """The standard error of each weighted sum of components in `weights`, by the unbiased df + 2 formula."""
        of_squares = self.scale * (np.sqrt(2 / (self.df + 2)) + self.stretch) + self.leak
        terms = (weights @ self.unmix) * of_squares
        return np.sqrt(np.maximum(((terms @ self.correlation) * terms).sum(axis=1), 0.0))


def log_chi_squares(df: Array, normal: Array) -> Array:
    """The logarithm of the χ²/df that lies as far out as each normal score. `normal` has a row for each of `df`."""
    from scipy.special import gammaincinv, ndtr

    grid = np.linspace(-5, 5, 161)  # normal scores at which the χ² quantiles, which are slow and smooth, are tabled
    curves = np.log(gammaincinv(df[:, None] / 2, ndtr(grid)) * 2 / df[:, None])
    return np.array([np.interp(z, grid, curve) for z, curve in zip(normal, curves, strict=True)])


def limits_of(draws: Array, estimate: Array | float, confidence: float) -> tuple[Array, Array]:
    """The central interval of draws along the first axis, widened where needed to hold the estimate."""
    tail = (1 - confidence) / 2
    low, high = np.quantile(np.nan_to_num(draws), [tail, 1 - tail], axis=0)
    return np.minimum(low, estimate), np.maximum(high, estimate)


def ting_limits(sampling: Sampling, signs: Array, confidence: float) -> tuple[Array, Array]:
    """Each component's limits by the method of Ting et al. (1990), as GENOVA prints them.

    `signs` says how each mean square (column) enters each component (row). `g` and `h` are the paper's G and H.
    """
    from scipy.special import chdtri, fdtri

    tail = (1 - confidence) / 2
    df, place = np.unique(sampling.df, return_inverse=True)  # the quantiles are slow, so each is found once
    one = df[:, None]
    other = df[None, :]
    g = 1 - df / chdtri(df, tail)
    h = df / chdtri(df, 1 - tail) - 1
    f = fdtri(one, other, 1 - tail)
    opposed = ((f - 1) ** 2 - (g[:, None] * f) ** 2 - h**2) / f  # for two mean squares of opposite signs
    pooled = (1 - (one + other) / chdtri(one + other, tail)) ** 2 * (one + other) ** 2 / (one * other)
    alike = pooled - g[:, None] ** 2 * one / other - g**2 * other / one  # for two of the same sign

    g = g[place]
    h = h[place]
    opposed = opposed[np.ix_(place, place)]
    alike = alike[np.ix_(place, place)]

    def margin(plus: Array, minus: Array, terms: Array) -> Array:
        """How far the lower limit lies below plus - minus. The upper limit is the same with the two exchanged."""
        square = plus**2 @ g**2 + minus**2 @ h**2 + ((plus @ opposed) * minus).sum(axis=1)
        square += ((plus @ np.triu(alike, 1)) * plus).sum(axis=1) / np.maximum(terms - 1, 1)
        return np.sqrt(np.maximum(square, 0.0))

    parts = sampling.unmix * sampling.scale
    plus = parts * (signs > 0)
    minus = -parts * (signs < 0)
    centre = parts.sum(axis=1)
    low = centre - margin(plus, minus, (signs > 0).sum(axis=1))
    high = centre + margin(minus, plus, (signs < 0).sum(axis=1))
    return low, high


def icc_limits(sums: Array, df: Array, single: float, k: float, counts_coders: bool, confidence: float) -> Array:
    """The limits of Shrout & Fleiss (1979) for `single`, the intraclass correlation of one of `k` coders.

    The sums of squares are those of items, of coders if they are crossed, and of error. Where the coders' own
    variance counts as error, its degrees of freedom are Satterthwaite's.
    """
    from scipy.special import fdtri

    mean_squares = sums / df
    error = mean_squares[-1]
    error_df = float(df[-1])
    coders = 0.0
    if counts_coders:
        n = df[0] + 1
        a = k * single * mean_squares[1]
        b = (n * (1 + (k - 1) * single) - k * single) * error
        error_df = (a + b) ** 2 / max(a**2 / df[1] + b**2 / df[-1], 1e-300)
        coders = k * (mean_squares[1] - error) / n
    upper = (1 + confidence) / 2
    items = mean_squares[0] * np.array([1 / fdtri(df[0], error_df, upper), fdtri(error_df, df[0], upper)])
    return (items - error) / (items + (k - 1) * error + coders)
