"""The variance of the difference between two groups' means, when the levels of every random facet are a sample.

The two groups' own scores are analysed, since one pair may divide the coders far more than another. On complete data
the variance is (the mean square of the facet with fewest levels + each further facet's excess over its interactions
with those before it) / N, in an analysis of the differences, with Satterthwaite's degrees of freedom. The first term
is at least the noise that it carries. Each mean square is found from the sums of weighted residuals in an effect's
cells, which needs no balance: it is the multiway cluster variance of Cameron, Gelbach & Miller (2011), with each
residual scaled for its cluster's leverage.

A facet nested in a random one needs no term, as its levels lie inside that one's clusters.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations
from math import prod

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition

NOTHING = -1  # in place of a second group, for a mean that is compared with 0
_MOST_ALONE = 0.1  # of the scores, that may have no second level to differ from; a convention
Facets = tuple[str, ...]


@dataclass(frozen=True)
class Spread:
    parts: Array  # facets by pairs: the variance that more levels of each facet would lower
    df: Array

    @property
    def variance(self) -> Array:
        return self.parts.sum(axis=0)

    def where(self, is_kept: Array, other: "Spread") -> "Spread":
        return Spread(np.where(is_kept, self.parts, other.parts), np.where(is_kept, self.df, other.df))


def _spread(parts: Array, noise: Array) -> Spread:
    """`noise` is the sum of each term's square over its df."""
    parts = np.maximum(parts, 0.0)
    return Spread(parts, np.maximum(parts.sum(axis=0) ** 2 / np.maximum(noise, 1e-300), 1.0))


def _subsets(facets: Sequence[str]) -> Iterator[Facets]:
    return (chosen for size in range(len(facets) + 1) for chosen in combinations(facets, size))


def sampled_facets(layout: Layout, groups: Partition, known: Effect) -> Facets:
    """The random facets that are nested in no other random one, from the fewest levels in a group to the most."""
    lattice = layout.lattice
    outer = [facet for facet in lattice.facets if facet not in known and lattice.parents[facet] <= known]
    return tuple(sorted(outer, key=lambda facet: (groups.cross(layout.of(facet)).size, facet)))


@dataclass(frozen=True)
class Contrasts:
    """The mean of group `first` less that of group `second`, for many pairs at once."""

    layout: Layout
    groups: Partition
    first: Array
    second: Array
    facets: Facets
    fixed: Effect

    @property
    def weights(self) -> Array:
        return 1 / self.groups.counts[self.groups.codes]

    def differences(self, values: Array) -> Array:
        means = np.append(self.groups.means(values), 0.0)
        return means[self.first] - means[self.second]

    def _in_cells(self, facets: Effect | Facets, values: Array) -> sparse.csc_array:
        """Sums, as cells by groups. The last column is empty, and stands for `NOTHING`."""
        cells = self.layout[self.layout.lattice.closure(facets)]
        return sparse.csc_array((values, (cells.codes, self.groups.codes)), shape=(cells.size, self.groups.size + 1))

    def _squares(self, sums: sparse.csc_array, sign: int = -1) -> Array:
        """For each pair, the sum over the cells of (the first group's entry + sign times the second's)²."""
        own = np.asarray(sums.power(2).sum(axis=0)).ravel()
        firsts, places = np.unique(self.first, return_inverse=True)
        products = sparse.csr_array(sums[:, firsts].T @ sums)[places, self.second % sums.shape[1]]
        whole = own[self.first] + own[self.second]
        found = whole + 2 * sign * np.asarray(products).ravel()
        return np.where(found > 1e-12 * whole, found, 0.0)  # less is rounding

    def _both(self, values: Array) -> Array:
        totals = np.append(self.groups.sums(values), 0.0)
        return totals[self.first] + totals[self.second]

    def exposure(self, effect: Effect) -> Array:
        """The weight of an effect's variance in that of each difference: 0 where both groups met the same cells."""
        return self._squares(self._in_cells(effect, self.weights))

    def _df(self, facet: str, leverage: Array) -> Array:
        """The facet's effective number of levels, less those that the groups' means use up."""
        loads = self._in_cells((facet,), self.weights).power(2)
        own = np.asarray(loads.sum(axis=0)).ravel()
        levels = (own[self.first] + own[self.second]) ** 2 / self._squares(loads, sign=1)
        return np.maximum(levels * (1 - self._both(self.weights * leverage) / self._both(self.weights)), 1.0)

    def _mean_squares(self, values: Array) -> tuple[Callable[[Facets], Array], dict[str, Array], Array]:
        """The mean square over N of any facets' effect, each facet's df, and the pairs that lack a second level."""
        strata = self.groups.cross(self.layout[self.fixed])
        shifted = values - values[strata.member][strata.codes]  # so that constant scores leave exactly 0
        residuals = self.weights * (shifted - strata.means(shifted)[strata.codes])
        cells = {facet: strata.cross(self.layout.of(facet)) for facet in self.facets}
        leverage = {facet: part.counts[part.codes] / strata.counts[strata.codes] for facet, part in cells.items()}
        is_alone = self._both(self.weights * (reduce(np.maximum, leverage.values()) == 1)) > _MOST_ALONE
        df = {facet: self._df(facet, leverage[facet]) for facet in self.facets}
        scale = {facet: 1 / np.sqrt(np.where(own < 1, 1 - own, 1.0)) for facet, own in leverage.items()}

        @cache
        def clustered(facets: Facets) -> Array:
            return self._squares(self._in_cells(facets, residuals * prod(scale[facet] for facet in facets)))

        def mean_square(facets: Facets) -> Array:
            inner = filter(None, _subsets(facets))
            return np.sum([clustered(own) * prod(-1 / df[f] for f in facets if f not in own) for own in inner], axis=0)

        return mean_square, df, is_alone

    def own_spread(self, values: Array, shared: Sequence[tuple[Effect, float]] = ()) -> Spread:
        """NaN where a group met one level of a facet. `shared` has the variances of the effects without the object.

        Such an effect can swell one term and be taken out by another, as when two systems' outputs for a doc go to
        different coders. So an excess is held above what those effects take out, and not above 0.
        """
        (mean_square, df, is_alone), exposure = self._mean_squares(values), cache(self.exposure)

        def excess(facet: str, others: Sequence[str]) -> tuple[Array, Array, Array]:
            """A facet's mean square beyond its interactions with others, its least value, and half its variance."""
            signs = {(*own, facet): (-1) ** len(own) for own in _subsets(others)}
            taken = (sign * v * exposure(e.union(own)) for own, sign in signs.items() for e, v in shared)
            squares = np.array([sign * mean_square(own) for own, sign in signs.items()])
            noise = squares**2 / [np.prod([df[f] for f in own], axis=0) for own in signs]
            return squares.sum(axis=0), np.minimum(sum(taken, 0.0), 0.0), noise.sum(axis=0)

        first, *others = self.facets
        beyond, least, _ = excess(first, others[-1:])
        parts = [mean_square((first,)) + np.maximum(least - beyond, 0.0)]
        noise = parts[0] ** 2 / df[first]
        for place, facet in enumerate(others, start=1):
            beyond, least, own = excess(facet, self.facets[:place])
            parts = [parts[0] + least, *parts[1:], np.maximum(beyond - least, 0.0)]
            noise += own * (beyond > least)
        return _spread(np.where(is_alone, np.nan, parts), noise)

    def pooled_spread(self, variances: Sequence[tuple[Effect, float, float]]) -> Spread:
        """From each random effect's variance over all the objects, and its degrees of freedom."""
        parts, noise = np.zeros((len(self.facets), len(self.first))), np.zeros(len(self.first))
        for effect, variance, df in variances:
            term = variance * self.exposure(effect)
            parts[next((k for k, facet in enumerate(self.facets) if facet in effect), -1)] += term
            noise += term**2 / df
        return _spread(parts, noise)

    def unanimous_spread(self) -> Spread:
        """For wins that are all alike: as if one more level of the largest facet had gone each way."""
        levels = self._df(self.facets[-1], np.zeros(self.layout.rows))
        parts = np.zeros((len(self.facets), len(self.first)))
        parts[-1] = 4 * (levels + 1) / (levels + 2) ** 3
        return Spread(parts, np.maximum(levels - 1, 1.0))
