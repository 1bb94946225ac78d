"""The sampling model of a G-study's estimates: each mean square's size, degrees of freedom and correlations."""

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.draws import Sampling
from gtheory.models.probes import quadratic_covariance
from gtheory.models.reml import Reml
from gtheory.models.sizes import Sizes
from gtheory.models.spread import correlation_of, measure_spread
from gtheory.responses.response import Response


def _mix(sizes: Sizes) -> Array:
    """Mean squares per row of a cell, as they would be if the data were balanced."""
    return sizes.lattice.contains * sizes.cells[:, None] / sizes.cells


def balanced_sampling(sizes: Sizes, estimates: Array, seed: int) -> Sampling:
    mix, df = _mix(sizes), sizes.lattice.differences @ (sizes.cells - 1)
    return Sampling(mix, np.maximum(mix @ estimates, 0.0), df, np.zeros(len(df)), np.eye(len(df)), seed, exact=True)


def _anova_mix(sizes: Sizes, anova: Anova) -> Array:
    """In sparse data a mean square also carries the variance of finer effects that it does not belong to."""
    ratios, own = sizes.cells[:, None] / sizes.cells, anova.expected.diagonal()[:, None]
    carried = np.divide(anova.expected, own, out=np.zeros_like(ratios), where=(own > 0) & (ratios < 1))
    return np.maximum(_mix(sizes), np.clip(carried, 0.0, ratios))


def _valid_correlation(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return matrix if values.min() > 1e-3 else correlation_of((vectors * np.maximum(values, 1e-3)) @ vectors.T)


def _as_chi_square(
    sizes: Sizes, nominal: Array, observed: Array, expected: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """The scale, df and leak that give each mean square the variance `noise`.

    Where coders agree well, most of an interaction's variance leaks in from the items. Satterthwaite's df would then
    fall to 1 and give it an enormous upper tail, so what lies beyond half the nominal df is taken as normal.
    """
    noise = np.maximum(noise, 0.0)
    matched = np.divide(2 * expected**2, noise, out=np.ones(len(noise)), where=noise > 0)
    is_main = np.array([len(effect) == 1 for effect in sizes.lattice.effects])
    df = np.clip(np.maximum(matched, np.where(is_main, 0.0, nominal / 2)), 1.0, np.maximum(sizes.cells - 1, 1.0))
    scale = np.maximum(observed, 0.0)
    leak = np.maximum(np.sqrt(noise) - np.where(observed > 0, expected, 0.0) * np.sqrt(2 / df), 0.0)
    return scale, df, leak


def fitted_sampling(layout: Layout, response: Response, anova: Anova, reml: Reml | None, seed: int) -> Sampling:
    sizes, rng = Sizes.of(layout), np.random.default_rng([seed, 1])
    estimates = (reml or anova).estimates.sum(axis=1)
    variances = np.maximum(estimates, 0.0)
    if not variances.any():
        return Sampling(_mix(sizes), variances, np.ones(len(variances)), variances, np.eye(len(variances)), seed)
    spread = measure_spread(layout, response, anova, variances, rng)
    follows_data = spread.is_clear or response.has_labels
    if layout.balanced:
        plain = balanced_sampling(sizes, estimates, seed)
        if not follows_data:
            return plain
        mix, scale, df, leak, correlation = plain.mix, plain.scale, plain.df, plain.leak, plain.correlation
    else:
        mix = _anova_mix(sizes, anova) if reml is None else _mix(sizes)
        expected = mix @ variances
        if reml is None:
            weights = mix @ anova.inverse @ layout.lattice.differences
            covariance = quadratic_covariance(layout, weights, variances, expected, rng)
        else:  # pooled over categories as one response of the total size; `spread` counts the categories
            pooled = sum((mix @ part @ mix.T for part in reml.covariances if part is not None), np.zeros_like(mix))
            norms = np.sqrt(((mix @ reml.estimates) ** 2).sum(axis=1))
            growth = np.divide(expected, norms, out=np.ones(len(norms)), where=norms > 0)
            covariance = pooled * np.outer(growth, growth)
        scale, df, leak = _as_chi_square(sizes, anova.df, mix @ estimates, expected, covariance.diagonal())
        correlation = correlation_of(covariance)
    if follows_data:
        leak = leak * np.sqrt(spread.inflation)
        sd = np.sqrt(2 * spread.inflation / df)
        relative = _valid_correlation(correlation + spread.correlation) * np.outer(sd, sd) + spread.between
        df, correlation = np.maximum(2 / relative.diagonal(), 1.0), correlation_of(relative)
    return Sampling(mix, scale, df, leak, _valid_correlation(correlation), seed)
