"""Normal scores simulated on the observed pattern, and the covariance of unbalanced ANOVA estimates from them."""

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout


def probe(layout: Layout, variances: Array, rng: np.random.Generator) -> Array:
    """Scores in which each effect has exactly its variance, so that effects with few levels add no noise."""
    y = np.zeros(layout.rows)
    for effect, variance in zip(layout.lattice.effects, variances, strict=True):
        if variance > 0 and (size := layout.size(effect)) > 1:
            z = rng.standard_normal(size)
            z -= z.mean()
            z *= np.sqrt(variance * (size - 1) / np.einsum("i,i", z, z))
            y += z[layout.ranks if effect == layout.lattice.top else layout[effect].codes]
    y -= y.mean()
    return y


def quadratic_covariance(
    layout: Layout, weights: Array, variances: Array, means: Array, rng: np.random.Generator
) -> Array:
    """The covariance of the weighted sums of T terms in the rows of `weights`, whose expectations are `means`.

    For normal y with covariance V, cov(y'Ay, y'By) = 2 E[(Ay)'V(By)]. That is a sum over all cells, so on large data
    one or two simulated y are enough, and the cost stays linear in the rows.
    """
    effects = layout.lattice.effects
    repeats = int(
        np.clip(8e6 / (len(effects) * (len(effects) + 6) * (layout.rows + 2_000)), 1 + (layout.rows < 500_000), 100)
    )
    covariance, seen = np.zeros((len(effects),) * 2), np.zeros(len(effects))
    fitted = np.empty((len(effects), layout.rows))
    for _ in range(repeats):
        fitted[-1] = y = probe(layout, variances, rng)
        for place, effect in enumerate(effects[:-1]):
            fitted[place] = layout[effect].means(y)[layout[effect].codes]
        applied = weights @ fitted
        seen += applied @ y
        for effect, variance in zip(effects, variances, strict=True):
            if variance > 0:
                sums = applied if effect == effects[-1] else np.array([layout[effect].sums(row) for row in applied])
                covariance += 2 * variance * sums @ sums.T
    # A probe whose mean square came out large overstates its variance in the same proportion.
    ratio = np.divide(means * repeats, seen, out=np.ones(len(seen)), where=(seen > 0) & (means > 0))
    correction = np.sqrt(np.where(covariance.diagonal() / repeats <= 3 * means * seen / repeats, ratio, 1.0))
    return covariance / repeats * np.outer(correction, correction)
