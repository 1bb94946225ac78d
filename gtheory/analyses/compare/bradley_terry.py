"""Bradley-Terry strengths, and their variance when prompts and judges are sampled.

The log odds that one system beats another are the difference of their strengths, and a tie is half a win. The variance
is the multiway sandwich of Cameron, Gelbach & Miller (2011): that clustered on prompts, plus that on judges, less that
on their cells. A contrast is given by two places among the coefficients, of which the last is always 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from gtheory.analyses.compare.differences import Spread, subsets
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition

_MOST_STEPS = 100
_SETTLED = 1e-10
_ROUNDING = 1e-9
_SPARSE = 10  # cells for each entry; it changes no result


def _gram(matrix: sparse.csr_array) -> Array:
    """Return the products of the columns. Dense ones are far faster unless nearly all entries are 0."""
    if prod(matrix.shape) > _SPARSE * matrix.nnz:
        return (matrix.T @ matrix).toarray()
    dense = matrix.toarray()
    return dense.T @ dense


@dataclass(frozen=True)
class Games:
    """Games between two different systems, which are numbered from 0."""

    left: Array
    right: Array
    points: Array  # of the left side: 1, a half or 0
    systems: int
    facets: Sequence[Partition] = ()  # the levels of those that are sampled

    @cached_property
    def matches(self) -> Partition:
        """The games, grouped by who was on the left and who on the right."""
        return Partition.of(self.left * self.systems + self.right, self.systems**2)

    def outcomes_for(self, system: int) -> Array:
        """1 for each win, -1 for each loss and 0 for each tie, of a system that played in every game."""
        return np.where(self.left == system, 1, -1) * (2 * self.points - 1)

    def totals(self, for_left: Array, for_right: Array) -> Array:
        """Sum what each side got, as systems by opponents."""
        shape = (self.systems, self.systems)
        on_left = sparse.coo_array((for_left, (self.left, self.right)), shape=shape)
        on_right = sparse.coo_array((for_right, (self.right, self.left)), shape=shape)
        return on_left.toarray() + on_right.toarray()

    def groups(self, connection: str) -> Array:
        """Number the groups of systems that are linked by games ("weak"), or by points taken both ways ("strong")."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.totals(self.points, 1 - self.points), connection=connection)[1]

    @cached_property
    def tiers(self) -> Array:
        """Each system's tier. Between two tiers, every game went one way."""
        return self.groups("strong")

    def _workloads(self, levels: Partition) -> tuple[Array, Array]:
        """Return each game's leverage, and for each two coefficients the chance that a game of each shares a level.

        The leverage is the share of a system's games that the game's level holds, for the side where that is larger.
        """
        owners = np.concatenate([self.left, self.right, np.full(len(self.left), self.systems)])
        codes = np.tile(levels.codes, 3)
        cells = Partition.of(codes * (self.systems + 1) + owners, levels.size * (self.systems + 1))
        shares = cells.counts / np.bincount(owners)[owners[cells.member]]
        places = (codes[cells.member], owners[cells.member])
        by_level = sparse.csr_array((shares, places), shape=(levels.size, self.systems + 2))
        leverage = shares[cells.codes].reshape(3, -1)[:2].max(axis=0)
        return leverage, _gram(by_level)

    @cached_property
    def workloads(self) -> list[tuple[Array, Array]]:
        return [self._workloads(levels) for levels in self.facets]

    @cached_property
    def clusters(self) -> dict[tuple[int, ...], Partition]:
        """The cells of each set of facets, by their places."""
        terms = subsets(range(len(self.facets)))[1:]
        return {term: reduce(Partition.cross, [self.facets[place] for place in term]) for term in terms}

    @cached_property
    def meetings(self) -> Partition:
        """A pair's games in one cell of the facets, whoever had which side."""
        pairs = np.minimum(self.left, self.right) * self.systems + np.maximum(self.left, self.right)
        return self.clusters[tuple(range(len(self.facets)))].split(pairs, self.systems**2)

    def design(self, with_side: bool) -> sparse.csr_array:
        """Matches by coefficients: each system's strength, then the advantage of the left side, then a 0."""
        member = self.matches.member
        size = len(member)
        columns = np.concatenate([self.left[member], self.right[member], np.full(size, self.systems)])
        signs = np.repeat([1.0, -1.0, float(with_side)], size)
        return sparse.csr_array((signs, (np.tile(np.arange(size), 3), columns)), shape=(size, self.systems + 2))

    def can_tell_side(self) -> bool:
        """Whether a side's advantage can be told from the strengths, as it cannot if a baseline keeps to one side."""
        design = self.design(with_side=True)
        return bool(np.linalg.matrix_rank((design.T @ design).toarray(), hermitian=True) == self.systems)


@dataclass(frozen=True)
class Strengths:
    """A fit. The strengths are in log odds, with a mean of 0."""

    games: Games
    design: sparse.csr_array
    coefficients: Array
    inverse_information: Array

    @cached_property
    def chances(self) -> Array:
        """The left side's expected points in each game."""
        return expit(self.design @ self.coefficients)[self.games.matches.codes]

    @cached_property
    def _weights(self) -> Array:
        return self.chances * (1 - self.chances)

    def _effective_levels(self, overlap: Array, first: Array, second: Array) -> Array:
        """Count the levels behind each contrast by their workloads, weighting its two ends by their variances."""
        variance = np.diag(self.inverse_information)
        own = variance[first] / (variance[first] + variance[second])
        other = 1 - own
        shared = 2 * own * other * overlap[first, second]
        return 1 / (own**2 * overlap[first, first] + shared + other**2 * overlap[second, second])

    @cached_property
    def _sandwiches(self) -> dict[tuple[int, ...], Array]:
        """The covariance of the coefficients, clustered on each set of facets."""
        games = self.games
        scales = [1 / np.sqrt(np.where(leverage < 1, 1 - leverage, 1.0)) for leverage, _ in games.workloads]
        sandwiches = {}
        for term, clusters in games.clusters.items():
            residuals = (games.points - self.chances) * np.max([scales[place] for place in term], axis=0)
            shape = (clusters.size, games.matches.size)
            scores = sparse.csr_array((residuals, (clusters.codes, games.matches.codes)), shape=shape) @ self.design
            sandwiches[term] = self.inverse_information @ _gram(scores) @ self.inverse_information
        return sandwiches

    def _dispersion(self) -> float:
        """The scatter of the meetings over that of coin tosses."""
        games = self.games
        residuals = np.sign(games.right - games.left) * (games.points - self.chances)
        dispersion = np.sum(games.meetings.sums(residuals) ** 2) / self._weights.sum()
        return float(dispersion) if dispersion > _ROUNDING else 1.0

    def spread(self, first: Array, second: Array) -> Spread:
        """Return the spread of coefficients `first` less `second`. It is NaN for a system that met only one level.

        It is at least that of independent games, since a sandwich misses the error of a link that few games make.
        """
        facets = self.games.facets
        overlaps = [overlap for _, overlap in self.games.workloads]
        df = np.maximum([self._effective_levels(overlap, first, second) - 1 for overlap in overlaps], 1.0)

        def of_contrasts(covariance: Array) -> Array:
            return covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]

        def clustered(term: tuple[int, ...]) -> Array:
            return of_contrasts(self._sandwiches[term])

        parts = np.zeros(df.shape)
        noise = np.zeros(len(first))
        for place in range(len(facets)):
            terms = [(*inner, place) for inner in subsets(range(place))]
            excess = sum(-((-1) ** len(term)) * clustered(term) for term in terms)
            parts[place] = np.maximum(excess, 0.0)
            noise += (excess > 0) * sum(clustered(term) ** 2 / prod(df[list(term)]) for term in terms)
        whole_df = np.maximum(parts.sum(axis=0) ** 2 / np.maximum(noise, 1e-300), df.min(axis=0))

        own = np.array([clustered((place,)) for place in range(len(facets))])
        dispersion = self._dispersion()
        if self.games.tiers.any():  # a clean sweep has no scatter, though it has error
            dispersion = max(dispersion, 1.0)
        least = np.maximum(own.max(axis=0), dispersion * of_contrasts(self.inverse_information))
        parts[-1] += np.maximum(least - parts.sum(axis=0), 0.0)
        has_one_level = np.max([np.diag(overlap) for overlap in overlaps], axis=0) > 1 - _ROUNDING
        is_alone = has_one_level[first] | has_one_level[second]
        return Spread(np.where(is_alone, np.nan, parts), whole_df, np.where(is_alone, np.nan, np.maximum(own, 0)), df)


def _added_ties(games: Games) -> Array:
    """Give each match between tiers its share of one more tie, without which the tiers would lie infinitely apart."""
    member = games.matches.member
    ends = games.tiers[np.array([games.left[member], games.right[member]])]
    is_sweep = ends[0] != ends[1]
    sweeps = np.bincount(ends[:, is_sweep].ravel(), minlength=games.systems)
    return is_sweep / np.maximum(sweeps[ends].min(axis=0), 1)


def fit(games: Games, with_side: bool = False) -> Strengths:
    """Maximise the likelihood by Newton's method. All the systems must be linked by games.

    A side's advantage gets one more tie between equals, which keeps it finite where one side won every game.
    """
    design = games.design(with_side)
    ties = np.append(_added_ties(games), 1.0)
    between_equals = sparse.csr_array(([1.0], ([0], [games.systems])), shape=(1, games.systems + 2))
    rows = sparse.vstack([design, between_equals], format="csr")
    played = np.append(games.matches.counts, 0.0) + ties
    won = np.append(games.matches.sums(games.points), 0.0) + ties / 2

    def likelihood(coefficients: Array) -> float:
        odds = rows @ coefficients
        return float(won @ log_expit(odds) + (played - won) @ log_expit(-odds))

    # The likelihood leaves the strengths' mean and the last coefficient open. This holds both at 0.
    held = np.zeros((games.systems + 2, games.systems + 2))
    held[:-2, :-2] = 1 / games.systems
    held[-1, -1] = 1.0
    coefficients = np.zeros(games.systems + 2)
    for _ in range(_MOST_STEPS):
        chances = expit(rows @ coefficients)
        information = (rows.T @ rows.multiply((played * chances * (1 - chances))[:, None])).toarray()
        inverse = np.linalg.inv(information + held) - held
        step = inverse @ (rows.T @ (won - played * chances))
        while likelihood(coefficients + step) < likelihood(coefficients) * (1 + _ROUNDING):
            step /= 2
        coefficients += step
        if np.abs(step).max() < _SETTLED:
            break
    return Strengths(games, design, coefficients, inverse)
