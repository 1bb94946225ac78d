"""Seeded draws of all components, on which every interval and probability is computed.

The estimates are moved to the mean-square scale, where they are nearly independent. Each mean square is divided by a
χ²/df and multiplied by a lognormal factor, both from one normal score, and the equations are solved again. The normal
scores are correlated. The draws are a Latin hypercube made from the raw bits of PCG64, whose stream NumPy keeps stable,
so a saved study gives the same intervals.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array

DRAWS = 4_000  # a convention, which puts 100 draws beyond each limit of a 95% interval


@dataclass(frozen=True)
class Sampling:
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

    @cached_property
    def unmix(self) -> Array:
        return np.linalg.inv(self.mix)

    @cached_property
    def offsets(self) -> Array:
        """Draws by effects: what to add to the estimates."""
        from scipy.special import gammaincinv, ndtr, ndtri

        bits = np.random.PCG64(self.seed).random_raw((len(self.df), DRAWS))
        order = np.arange(len(self.df)) if self.order is None else self.order
        root = np.linalg.cholesky(self.correlation[np.ix_(order, order)])
        normal = (root @ ndtri((np.arange(DRAWS) + 0.5) / DRAWS)[np.argsort(bits)])[np.argsort(order)]
        grid = np.linspace(-5, 5, 161)  # normal scores at which the quantiles, which are slow and smooth, are tabled
        log_ratios = np.log(gammaincinv(self.df[:, None] / 2, ndtr(grid)) * 2 / self.df[:, None])
        ratios = np.array([np.interp(z, grid, curve) for z, curve in zip(normal, log_ratios, strict=True)])
        moves = np.expm1(-ratios.T - normal.T * self.stretch) * self.scale - normal.T * self.leak
        moves[:, -1] -= self.unseen * np.log(ndtr(normal[-1]))  # the expected number of misses, where none was seen
        return moves @ self.unmix.T

    def standard_errors(self, weights: Array) -> Array:
        """Of the weighted sums of components in the rows of `weights`, by the unbiased df + 2 formula."""
        spread = (weights @ self.unmix) * (self.scale * (np.sqrt(2 / (self.df + 2)) + self.stretch) + self.leak)
        return np.sqrt(np.maximum(((spread @ self.correlation) * spread).sum(axis=1), 0.0))


def limits_of(draws: Array, estimate: Array | float, confidence: float) -> tuple[Array, Array]:
    """The central interval of draws along the first axis, widened where needed to hold the estimate."""
    tail = (1 - confidence) / 2
    low, high = np.quantile(np.nan_to_num(draws), [tail, 1 - tail], axis=0)
    return np.minimum(low, estimate), np.maximum(high, estimate)
