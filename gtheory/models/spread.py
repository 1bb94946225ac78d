"""How much more or less the mean squares vary than normal theory says.

A mean square that holds the facet with the most levels (the items) is a sum of the items' own contributions. Their
spread, against that of normal scores on the same pattern, rescales its degrees of freedom, and their correlation joins
the mean squares. Where coders differ in their own contributions, as on a bounded scale, the choice of coders adds
more. Other mean squares of labels gain degrees of freedom from the number of directions in which the
category indicators can vary.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.probes import probe
from gtheory.responses.response import Labels, Response, Scores

_FEWEST_ITEMS = 15
_PRIOR_ITEMS = 3
_COLUMNS = 48
_WORK = 3_000_000


@dataclass(frozen=True)
class Spread:
    inflation: Array  # of each mean square's variance
    correlation: Array  # to add to that of normal theory
    between: Array  # the relative covariance that the other facets' levels add
    is_clear: bool  # the departure from normal theory is beyond chance


def _directions(response: Response, anova: Anova) -> Array:
    """For each effect, the effective number of independent category indicators."""
    if not isinstance(response, Labels):
        return np.ones(len(anova.df))
    p = response.use / len(response.codes)
    variances = p * (1 - p)
    if response.is_one_class:
        norm = (p**2).sum() - 2 * (p**3).sum() + (p**2).sum() ** 2
    else:
        from scipy.sparse import csr_array

        labels = csr_array((np.ones(len(response.entries[0])), response.entries), shape=(len(response.codes), len(p)))
        joint = labels.T @ labels / len(response.codes)
        norm = (joint.data**2).sum() - 2 * p @ (joint @ p) + (p @ p) ** 2

    def evenness(parts: Array) -> Array:
        return parts.sum(axis=-1) ** 2 / np.maximum((parts**2).sum(axis=-1), 1e-300)

    overall = max(1.0, variances.sum() ** 2 / norm)
    return np.clip(overall * evenness(np.abs(anova.squares)) / evenness(variances), 1.0, overall)


def _columns(response: Response, rank: Array) -> Iterator[Array]:
    """The scores, or the indicators. Beyond the commonest categories, several share a column."""
    if not isinstance(response, Labels):
        yield response.column(0) - response.column(0)[0]
        return
    rows, categories = response.entries
    column = rank[categories] % _COLUMNS
    for number in np.unique(column):
        yield np.bincount(rows[column == number], minlength=len(response.codes)).astype(float)


class _Contributions:
    def __init__(self, layout: Layout, facet: str, variances: Array) -> None:
        self.layout, self.items, self.own = layout, layout.of(facet), layout.lattice.closure([facet])
        self.inner = np.array([facet in effect for effect in layout.lattice.effects])
        # Effects without the item are removed first, shrunk so that thin cells do not soak up the items' variance.
        self.shrink = {}
        for effect, variance, inner in zip(layout.lattice.effects, variances, self.inner, strict=True):
            if not inner:
                signal = layout[effect].counts * variance
                self.shrink[effect] = signal / (signal + variances[self.inner].sum() + 1e-300)
        sizes = self.items.counts - self.items.counts.mean()
        self.trend = sizes / max(float(np.sqrt((sizes**2).sum())), 1e-9)

    def of_rows(self, columns: Iterable[Array]) -> Array:
        """Effects by rows: how much each row moves each sum of squares, as a part of that sum."""
        layout = self.layout
        inner = [effect for effect, keep in zip(layout.lattice.effects, self.inner, strict=True) if keep]
        parts = np.zeros((len(inner), layout.rows))
        for column in columns:
            y = column - column.mean()
            for effect, shrink in self.shrink.items():
                y -= (layout[effect].means(y) * shrink)[layout[effect].codes]
            for place, effect in enumerate(inner[:-1]):
                means = layout[effect].means(y)[layout[effect].codes]
                y -= means
                parts[place] += means * (means + 2 * y)
            parts[-1] += y**2
        totals = parts.sum(axis=1, keepdims=True)
        return parts * np.divide(1, totals, out=np.zeros_like(totals), where=totals > 1e-20 * totals.sum())

    def of_items(self, parts: Array) -> Array:
        """Effects by items: each item's part, less what its size explains."""
        totals = np.array([self.items.sums(part) for part in parts])
        totals -= totals.mean(axis=1, keepdims=True)
        return totals - np.outer(np.einsum("ai,i->a", totals, self.trend), self.trend)

    def between_levels(self, parts: Array) -> Array:
        """The covariance due to the other facets' levels, beyond what the items' own parts explain."""
        parts = np.array([part - self.items.means(part)[self.items.codes] for part in parts])
        excess = np.zeros((len(parts),) * 2)
        for effect in self.shrink:
            if len(self.layout.lattice.primaries(effect)) == 1 and (levels := self.layout[effect]).size > 1:
                total, chance = (
                    np.array([cells.sums(part) for part in parts]) for cells in (levels, self.layout[effect | self.own])
                )
                margin = 1 + np.sqrt(0.5 / (levels.size - 1))  # half a standard error, since only an excess is kept
                excess += (total @ total.T - margin * chance @ chance.T) * (levels.size + 2) / (levels.size - 1)
        values, vectors = np.linalg.eigh(excess)
        return (vectors * np.maximum(values, 0.0)) @ vectors.T


def correlation_of(covariance: Array) -> Array:
    sd = np.sqrt(np.maximum(covariance.diagonal(), 0.0))
    product = np.outer(sd, sd)
    correlation = np.divide(covariance, product, out=np.zeros_like(covariance), where=product > 0)
    np.fill_diagonal(correlation, 1.0)
    return correlation


def measure_spread(
    layout: Layout, response: Response, anova: Anova, variances: Array, rng: np.random.Generator
) -> Spread:
    lattice, count = layout.lattice, len(anova.df)
    inflation, correlation = 1 / _directions(response, anova), np.zeros((count, count))
    between = np.zeros((count, count))
    facet = max((f for f in lattice.named if lattice.closure([f]) != lattice.top), key=lambda f: layout.of(f).size)
    items = layout.of(facet)
    if items.size < _FEWEST_ITEMS:
        return Spread(inflation, correlation, between, False)
    rank = np.argsort(np.argsort(-response.use, kind="stable")) if response.is_categorical else np.zeros(1, dtype=int)
    affordable = max(int(items.size * _WORK / (layout.rows * count * (min(len(rank), _COLUMNS) + 8))), 300)
    df = anova.df
    if affordable < items.size:
        rows = np.flatnonzero((rng.permutation(items.size) < affordable)[items.codes])
        layout, response, df = layout.take(rows), response.take(rows), df * affordable / items.size
    parts = _Contributions(layout, facet, variances)
    size, inner = parts.items.size, parts.inner
    by_row = parts.of_rows(_columns(response, rank))
    deviations, between[np.ix_(inner, inner)] = parts.of_items(by_row), parts.between_levels(by_row)
    observed = deviations @ deviations.T
    if layout.balanced:
        normal = np.diag(2 / df[inner]) * (size - 1) / (size + 1)
    else:
        repeats = int(np.clip(min(30_000 / size, _WORK / (count * (layout.rows + 3_000))), 1, 100))
        simulated = [parts.of_items(parts.of_rows([probe(layout, variances, rng)])) for _ in range(repeats)]
        normal = np.mean([part @ part.T for part in simulated], axis=0)
    usable = (normal.diagonal() > 1e-20) & (observed.diagonal() > 1e-20)
    ratio = np.divide(observed.diagonal(), normal.diagonal(), out=inflation[inner], where=usable)
    extra = (correlation_of(observed) - correlation_of(normal)) * np.outer(usable, usable)
    chance = np.sqrt((2 + 6 * normal.diagonal() * size) / size)  # of log(ratio), for χ² contributions
    is_clear = bool((np.abs(np.log(ratio)) > 3 * chance).any() or (np.abs(extra) * np.sqrt(size) > 4.5).any())
    if isinstance(response, Scores):  # a third of the scores at a ceiling or floor
        values = response.values
        is_clear |= bool(max(np.mean(values == values.max()), np.mean(values == values.min())) > 1 / 3)

    # Where a few items make the spread, it is itself uncertain; widen as Student's t does.
    doubt = np.divide((deviations**4).sum(axis=1), observed.diagonal() ** 2, out=np.zeros(len(ratio)), where=usable)
    weight = size / (size + _PRIOR_ITEMS)
    inflation[inner] = (weight * ratio + (1 - weight) * inflation[inner]) * (1 + doubt)
    correlation[np.ix_(inner, inner)] = weight * extra
    return Spread(inflation, correlation, between, is_clear)
