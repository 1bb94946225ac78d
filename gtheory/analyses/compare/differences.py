"""The difference between two objects, in scores or in wins, and its variance when every random facet is sampled.

The two objects' own scores are analysed, since one pair may divide the coders far more than another. On complete data
the variance is (the mean square of the facet with fewest levels + each further facet's excess over its interactions
with those before it) / N, in an analysis of the differences, with Satterthwaite's degrees of freedom. The first term
is at least the noise that it carries. Each facet's own mean square is kept too, for the t test over its levels alone.

Each mean square is found from the sums of weighted residuals in an effect's cells, which needs no balance: it is the
multiway cluster variance of Cameron, Gelbach & Miller (2011), with each residual scaled for its cluster's leverage.
A facet nested in a random one needs no term, as its levels lie inside that one's clusters.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import combinations
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.partitions import Layout, Partition
from gtheory.models.sizes import degrees_of_freedom

NOTHING = -1  # in place of a second group, for a mean that is compared with 0
FEWEST_SCORES = 10  # with fewer, an object's own scatter is too poorly known to rest on; a convention
USUAL_CONFIDENCE = 0.95  # of a test, in a study that has no intervals
_MOST_ALONE = 0.1  # of the scores, that may have no second level to differ from; a convention
_DIGITS = 9  # shares of a variance that agree to so many differ only by rounding

Facets = tuple[str, ...]
T = TypeVar("T")


class Component(NamedTuple):
    """An effect's variance over all the objects, and its degrees of freedom."""

    effect: Effect
    variance: float
    df: float


@dataclass(frozen=True)
class Spread:
    """The variance of each difference, in parts, with its degrees of freedom."""

    parts: Array  # facets by pairs: the variance that more levels of each facet would lower
    df: Array
    facet_variance: Array  # facets by pairs: the variance in a t test over that facet's levels alone
    facet_df: Array

    @property
    def variance(self) -> Array:
        return self.parts.sum(axis=0)

    def where(self, is_kept: Array, other: "Spread") -> "Spread":
        """Keep this spread for some pairs, and take the other's for the rest."""
        return Spread(
            np.where(is_kept, self.parts, other.parts),
            np.where(is_kept, self.df, other.df),
            np.where(is_kept, self.facet_variance, other.facet_variance),
            np.where(is_kept, self.facet_df, other.facet_df),
        )

    def corrected(self, expected: Array, wanted: Array, source: "Spread", trust: Array) -> "Spread":
        """Move a spread that a model expects to be `expected`, so that it expects it to be `wanted`.

        At most the share `trust` is kept. The rest is a term with the make-up and the degrees of freedom of `source`.
        """
        kept = trust * np.divide(wanted, expected, out=np.ones(len(wanted)), where=wanted < expected)
        added = np.maximum(wanted - kept * expected, 0.0)
        is_known = source.variance > 0
        make_up = np.where(is_known, source.parts, self.parts) + 1e-300
        parts = kept * self.parts + added * make_up / make_up.sum(axis=0)
        added_noise = added**2 / np.where(is_known, source.df, self.df)
        noise = (kept * self.variance) ** 2 / self.df + added_noise
        of_facets = kept * self.facet_variance
        facet_noise = np.maximum(of_facets**2 / self.facet_df + added_noise, 1e-300)
        facet_df = np.maximum((of_facets + added) ** 2 / facet_noise, 1.0)
        is_moved = added > 10.0**-_DIGITS * wanted  # less is rounding
        return _satterthwaite(parts, noise, of_facets + added, np.where(is_moved, facet_df, self.facet_df))


def _satterthwaite(parts: Array, noise: Array, facet_variance: Array, facet_df: Array) -> Spread:
    """Give a sum of parts its degrees of freedom. `noise` is the sum of each term's square over its df.

    A facet's own variance is held to the whole. It can be more where it holds an effect that cancels in the difference.
    """
    parts = np.maximum(parts, 0.0)
    variance = parts.sum(axis=0)
    df = variance**2 / np.maximum(noise, 1e-300)
    return Spread(parts, np.maximum(df, 1.0), np.clip(facet_variance, 0.0, variance), facet_df)


def subsets(members: Sequence[T]) -> list[tuple[T, ...]]:
    """List every subset, the smallest first. The first is the empty one."""
    return [chosen for size in range(len(members) + 1) for chosen in combinations(members, size)]


def random_components(lattice: Lattice, layout: Layout, estimates: Array, known: Effect) -> list[Component]:
    """List the components of the effects that hold a facet which is not `known`."""
    dfs = np.maximum(degrees_of_freedom(lattice, layout.sizes), 1.0)
    components = map(Component, lattice.effects, estimates, dfs)
    return [component for component in components if not component.effect <= known]


def sampled_facets(layout: Layout, groups: Partition, known: Effect, values: Array) -> Facets:
    """Return the random facets nested in no other random one, from the fewest levels in a group to the most.

    Of two with as many, the one whose levels differ more comes first, so that their names play no part.
    """
    lattice = layout.lattice
    outer = [facet for facet in lattice.facets if facet not in known and lattice.parents[facet] <= known]
    cells = {facet: groups.cross(layout.of(facet)) for facet in outer}
    scatter = {facet: np.var(cells[facet].means(values)) / (np.var(values) or 1.0) for facet in outer}
    return tuple(sorted(outer, key=lambda facet: (cells[facet].size, -round(scatter[facet], _DIGITS))))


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
        """Each row's weight in its group's mean."""
        return 1 / self.groups.counts[self.groups.codes]

    def differences(self, values: Array) -> Array:
        means = np.append(self.groups.means(values), 0.0)
        return means[self.first] - means[self.second]

    def _in_cells(self, facets: Effect | Facets, values: Array) -> sparse.csc_array:
        """Sum the values, as cells by groups. The last column is empty, and stands for `NOTHING`."""
        cells = self.layout[self.layout.lattice.closure(facets)]
        return sparse.csc_array((values, (cells.codes, self.groups.codes)), shape=(cells.size, self.groups.size + 1))

    def _squares(self, sums: sparse.csc_array, sign: int = -1) -> Array:
        """For each pair, the sum over the cells of (the first group's entry + sign times the second's)²."""
        own = np.asarray(sums.power(2).sum(axis=0)).ravel()
        firsts, places = np.unique(self.first, return_inverse=True)
        seconds, columns = np.unique(self.second % sums.shape[1], return_inverse=True)
        products = sparse.csr_array(sums[:, firsts].T @ sums[:, seconds])[places, columns]
        whole = own[self.first] + own[self.second]
        squares = whole + 2 * sign * np.asarray(products).ravel()
        return np.where(squares > 1e-12 * whole, squares, 0.0)  # less is rounding

    def _pair_sums(self, values: Array) -> Array:
        """For each pair, the sum of the values over both groups' rows."""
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
        mean_leverage = self._pair_sums(self.weights * leverage) / self._pair_sums(self.weights)
        return np.maximum(levels * (1 - mean_leverage), 1.0)

    def _mean_squares(self, values: Array) -> tuple[Callable[[Facets], Array], dict[str, Array], Array]:
        """The mean square over N of any facets' effect, each facet's df, and the pairs that lack a second level."""
        strata = self.groups.cross(self.layout[self.fixed])
        shifted = values - values[strata.member][strata.codes]  # so that constant scores leave exactly 0
        residuals = self.weights * (shifted - strata.means(shifted)[strata.codes])
        cells = {facet: strata.cross(self.layout.of(facet)) for facet in self.facets}
        leverage = {facet: part.counts[part.codes] / strata.counts[strata.codes] for facet, part in cells.items()}
        fills_stratum = reduce(np.maximum, leverage.values()) == 1
        is_alone = self._pair_sums(self.weights * fills_stratum) > _MOST_ALONE
        df = {facet: self._df(facet, leverage[facet]) for facet in self.facets}
        scale = {facet: 1 / np.sqrt(np.where(own < 1, 1 - own, 1.0)) for facet, own in leverage.items()}

        @cache
        def clustered(facets: Facets) -> Array:
            return self._squares(self._in_cells(facets, residuals * prod(scale[facet] for facet in facets)))

        @cache
        def mean_square(facets: Facets) -> Array:
            terms = [
                clustered(inner) * prod(-1 / df[facet] for facet in facets if facet not in inner)
                for inner in subsets(facets)[1:]
            ]
            return np.sum(terms, axis=0)

        return mean_square, df, is_alone

    def _rounding(self, facet: str, step: float) -> Array:
        """The variance that comes of rounding each level's total to a whole number of steps (Sheppard, 1898)."""
        cells = self.groups.cross(self.layout.of(facet))
        squared_weights = self.weights**2 / cells.counts[cells.codes]  # once for each level
        groups = np.where(self.second == NOTHING, 1, 2)
        return step**2 / 12 * self._pair_sums(squared_weights) / groups

    def own_spread(self, values: Array) -> Spread:
        """Estimate each pair's spread from its own rows. It is NaN where a group met only one level of a facet."""
        mean_square, df, is_alone = self._mean_squares(values)
        counted: dict[Facets, Array] = defaultdict(lambda: np.zeros(len(self.first)))  # times, for each mean square

        def excess(facet: str, others: Sequence[str]) -> tuple[Array, dict[Facets, int]]:
            """A facet's mean square beyond its interactions with others, and its terms' signs."""
            signs = {self._in_order((*inner, facet)): (-1) ** len(inner) for inner in subsets(others)}
            squares = np.array([sign * mean_square(term) for term, sign in signs.items()])
            beyond = squares.sum(axis=0)
            is_rounding = np.abs(beyond) < 10.0**-_DIGITS * np.abs(squares).sum(axis=0)
            return np.where(is_rounding, 0.0, beyond), signs

        first, *others = self.facets
        beyond, signs = excess(first, others[-1:])
        parts = [mean_square((first,)) + np.maximum(-beyond, 0.0)]
        counted[(first,)] += 1
        if others:
            for term, sign in signs.items():
                counted[term] -= sign * (beyond <= 0)
        for place, facet in enumerate(others, start=1):
            beyond, signs = excess(facet, self.facets[:place])
            parts.append(np.maximum(beyond, 0.0))
            for term, sign in signs.items():
                counted[term] += sign * (beyond > 0)
        noise = [
            (times * mean_square(term)) ** 2 / prod(df[facet] for facet in term) for term, times in counted.items()
        ]
        return _satterthwaite(
            np.where(is_alone, np.nan, parts),
            np.sum(noise, axis=0),
            facet_variance=np.array([mean_square((facet,)) for facet in self.facets]),
            facet_df=np.array([df[facet] for facet in self.facets]),
        )

    def _in_order(self, facets: Facets) -> Facets:
        return tuple(facet for facet in self.facets if facet in facets)

    def pooled_spread(self, components: Sequence[Component], measured: Effect) -> Spread:
        """Estimate the spreads from the components of the random effects.

        A facet's own variance is its mean square with the `measured` objects, in which a negative estimate counts.
        """
        parts = np.zeros((len(self.facets), len(self.first)))
        noise = np.zeros(len(self.first))
        facet_variance = np.zeros(parts.shape)
        facet_df = np.full(parts.shape, max(component.df for component in components))
        for effect, variance, df in components:
            exposure = self.exposure(effect)
            term = max(variance, 0.0) * exposure
            places = [place for place, facet in enumerate(self.facets) if facet in effect]
            parts[places[0] if places else -1] += term
            noise += term**2 / df
            if effect & measured:
                facet_variance[places] += variance * exposure
                facet_df[places] = np.minimum(facet_df[places], df)
        return _satterthwaite(parts, noise, facet_variance, facet_df)

    def unanimous_spread(self) -> Spread:
        """Give a spread to wins that are all alike, as if one more level of the largest facet had gone each way."""
        levels = self._df(self.facets[-1], np.zeros(self.layout.rows))
        parts = np.zeros((len(self.facets), len(self.first)))
        parts[-1] = 4 * (levels + 1) / (levels + 2) ** 3
        df = np.maximum(levels - 1, 1.0)
        facet_levels = np.array([self._df(facet, np.zeros(self.layout.rows)) for facet in self.facets])
        return Spread(parts, df, facet_variance=np.zeros(parts.shape), facet_df=np.maximum(facet_levels - 1, 1.0))

    def allowing_for_steps(self, spread: Spread, values: Array) -> Spread:
        """Hold each facet's own variance above that of rounding, as two coders' totals can tie by chance."""
        gaps = np.diff(np.unique(values))
        step = gaps.min() if len(gaps) else 1.0
        least = np.minimum([self._rounding(facet, step) for facet in self.facets], spread.variance)
        return replace(spread, facet_variance=np.maximum(spread.facet_variance, least))


@dataclass(frozen=True)
class Differences:
    """An entry for each pair of objects."""

    values: Array
    spread: Spread
    facets: Facets  # those that are sampled
    is_pooled: Array  # the spread comes from the whole G-study

    def table(self) -> pd.DataFrame:
        variance = self.spread.variance
        shares = np.nan_to_num(self.spread.parts / np.where(variance > 0, variance, np.nan))
        return pd.DataFrame(
            {
                "difference": self.values,
                "std_error": np.sqrt(variance),
                "df": self.spread.df,
                "limited_by": np.array(self.facets, dtype=object)[shares.argmax(axis=0)],
                "limit_share": shares.max(axis=0),
                "pooled": self.is_pooled,
            }
        )


def in_wins(layout: Layout, known: Effect, fixed: Effect, outcomes: Array) -> Differences:
    """Return the share won less the share lost, from each row's outcome of 1, 0 or -1."""
    whole = Partition.whole(layout.rows)
    facets = sampled_facets(layout, whole, known, outcomes)
    contrasts = Contrasts(layout, whole, np.array([0]), np.array([NOTHING]), facets, fixed)
    spread = contrasts.own_spread(outcomes)
    spread = spread.where(spread.variance != 0, contrasts.unanimous_spread())
    spread = contrasts.allowing_for_steps(spread, outcomes)
    return Differences(contrasts.differences(outcomes), spread, facets, is_pooled=np.array([False]))
