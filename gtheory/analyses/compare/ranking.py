"""From games to a ranking: which systems can be compared, whether a side is favoured, and each system's strength."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from gtheory.analyses.compare import bradley_terry, pairwise
from gtheory.analyses.compare.bradley_terry import Games, Strengths
from gtheory.analyses.compare.differences import Differences, Facets, sampled_facets
from gtheory.analyses.compare.preferences import Preferences
from gtheory.core import limits
from gtheory.core.errors import DataError
from gtheory.core.wording import quoted
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition

_TOLERATED_SHIFT = 0.5  # standard errors, by which a side's advantage may move a strength; a convention


@dataclass(frozen=True)
class SideBias:
    """The share that the first side would win between equal systems."""

    share: float
    low: float
    high: float
    is_shown: bool
    is_confounding: bool  # it is shown, and the systems had the sides so unevenly that it moves their strengths


@dataclass(frozen=True)
class Ranking:
    """The strengths of systems that are linked by games."""

    names: Array
    rows: Array  # of the table, that hold their games
    fit: Strengths
    facets: Facets  # those that are sampled
    side: SideBias | None  # None where it cannot be told from the strengths
    confidence: float

    @property
    def is_duel(self) -> bool:
        """Whether there are just two systems, whose wins over each other need no model."""
        return len(self.names) == 2

    def duel_outcomes(self, system: int) -> Array:
        """One of two systems' outcomes, whose mean is its lead. If a side confounds that, both orders count alike.

        A game then departs from the mean of the two orders as it does from its own order's, times its weight. So the
        scatter of the outcomes still gives the standard error.
        """
        games = self.fit.games
        outcomes = games.outcomes_for(system)
        if not (self.side and self.side.is_confounding):
            return outcomes
        orders = Partition.of((games.left == system).astype(int), 2)
        means = orders.means(outcomes)
        weights = len(outcomes) / (2 * orders.counts)
        return means.mean() + weights[orders.codes] * (outcomes - means[orders.codes])

    def objects(self) -> pd.DataFrame:
        """Each system's games, the share of them that it won, and its strength with an interval."""
        games = self.fit.games
        won = games.totals(games.points, 1 - games.points)
        played = (won + won.T).sum(axis=1)
        strengths = _tested(self.fit, np.arange(games.systems), self.confidence)
        table = strengths.rename(columns={"difference": "estimate"})[["estimate", "low", "high"]]
        table.insert(0, "mean", won.sum(axis=1) / played)
        table.insert(0, "n", played.astype(int))
        return table.set_axis(self.names.tolist())

    def differences(self, first: Array, second: Array) -> Differences:
        """The log odds that each of `first` beats each of `second`."""
        gaps = self.fit.coefficients[first] - self.fit.coefficients[second]
        spread = self.fit.spread(first, second)
        return Differences(gaps, spread, self.facets, np.full(len(first), False))

    def head_to_head(self, first: Array, second: Array) -> dict[str, Array]:
        """The games in which each pair met, and the shares of them that the first won and lost."""
        games = self.fit.games
        ones = np.ones(len(games.points))
        met = games.totals(ones, ones)[first, second]
        wins = games.totals(1.0 * (games.points == 1), 1.0 * (games.points == 0))
        divisor = np.where(met > 0, met, np.nan)
        return {"n": met.astype(int), "won": wins[first, second] / divisor, "lost": wins[second, first] / divisor}

    def sweeps(self) -> tuple[Array, Array]:
        """The systems that never lost to any outside their own tier, and those that never beat any."""
        games = self.fit.games
        tiers = games.tiers
        if not tiers.any():
            return self.names[:0], self.names[:0]
        has_beaten = (games.totals(games.points, 1 - games.points) > 0) & (tiers[:, None] != tiers)
        is_unbeaten = ~np.isin(tiers, tiers[has_beaten.any(axis=0)])
        is_winless = ~np.isin(tiers, tiers[has_beaten.any(axis=1)])
        return self.names[is_unbeaten], self.names[is_winless]


def _tested(fit: Strengths, places: Array, confidence: float) -> pd.DataFrame:
    """Test some of the coefficients against 0."""
    spread = fit.spread(places, np.full(len(places), -1))
    table = pd.DataFrame({"difference": fit.coefficients[places], "std_error": np.sqrt(spread.variance)})
    return pairwise.t_tests(table, [spread], confidence, np.inf, None)


def _side_bias(plain: Strengths, sided: Strengths, confidence: float) -> SideBias | None:
    systems = plain.games.systems
    tests = _tested(sided, np.arange(systems + 1), confidence)
    side = tests.iloc[systems]
    if np.isnan(side["std_error"]):
        return None
    share, low, high = expit(side[["difference", "low", "high"]].to_numpy(float))
    shifts = np.abs(sided.coefficients - plain.coefficients) - np.abs(_unblurring(plain, sided))
    is_shown = bool(side["p_value"] < 1 - confidence)
    is_moved = (shifts[:systems] > _TOLERATED_SHIFT * tests["std_error"].iloc[:systems]).any()
    return SideBias(share, low, high, is_shown, is_shown and bool(is_moved))


def _unblurring(plain: Strengths, sided: Strengths) -> Array:
    """How far each strength would move even if the sides were swapped evenly, since a bias blurs all differences."""
    advantage = np.tanh(sided.coefficients[plain.games.systems] / 2)
    return sided.coefficients * advantage**2


def _linked(preferences: Preferences, chosen: Array) -> Array:
    """Return the rows of the games among the systems that are linked to those chosen, or to all."""
    left, right = preferences.sides
    is_game = left != right
    names = preferences.names
    groups = Games(left[is_game], right[is_game], np.full(is_game.sum(), 0.5), len(names)).groups("weak")
    wanted = np.unique(groups[chosen] if len(chosen) else groups[left[is_game]])
    if len(wanted) > 1:
        examples = "; ".join(quoted(names[groups == group], most=4) for group in wanted[:3])
        raise DataError(
            f"The games fall into {len(wanted)} groups that never meet, even through others, so one ranking is not "
            f"possible: {examples}. Add games between the groups, or name those of one group in `levels`."
        )
    return np.flatnonzero(is_game & np.isin(groups[left], wanted))


def rank(preferences: Preferences, layout: Layout, known: Effect, chosen: Array, confidence: float) -> Ranking:
    """Fit the strengths of the systems `chosen`, or of all. A side's advantage is taken out where it would mislead."""
    limits.check(len(preferences.names), limits.RANKED_SYSTEMS, "systems to rank", "Leave some out with `exclude`.")
    rows = _linked(preferences, chosen)
    if not len(rows):
        raise DataError(f"No row sets {quoted(preferences.names[chosen]) or 'one system'} against another.")
    used = Partition.of(preferences.sides[:, rows].ravel(), len(preferences.names))
    names = preferences.names[preferences.sides[:, rows].ravel()[used.member]]
    left, right = used.codes.reshape(2, -1)

    facets = sampled_facets(layout, Partition.whole(layout.rows), known, preferences.outcomes)
    levels = [layout.of(facet).take(rows) for facet in facets]
    games = Games(left, right, (1 + preferences.outcomes[rows]) / 2, used.size, levels)
    plain = bradley_terry.fit(games)
    if not games.can_tell_side():
        return Ranking(names, rows, plain, facets, None, confidence)
    sided = bradley_terry.fit(games, with_side=True)
    side = _side_bias(plain, sided, confidence)
    return Ranking(names, rows, sided if side and side.is_confounding else plain, facets, side, confidence)


def as_shares(objects: pd.DataFrame, pair: pd.Series) -> pd.DataFrame:
    """Give two systems the shares won, and the limits, that their difference implies."""
    is_first = objects.index == pair["a"]
    share = np.where(is_first, 1 + pair["difference"], 1 - pair["difference"]) / 2
    low = np.where(is_first, 1 + pair["low"], 1 - pair["high"]) / 2
    high = np.where(is_first, 1 + pair["high"], 1 - pair["low"]) / 2
    return objects.assign(estimate=share, low=low, high=high)


def as_leads(pairs: pd.DataFrame) -> pd.DataFrame:
    """Turn tested log odds into the share of games won less the share lost."""
    leads = np.tanh(pairs[["difference", "low", "high", "low_adjusted", "high_adjusted"]] / 2)
    return pairs.assign(**leads, std_error=pairs["std_error"] * (1 - leads["difference"] ** 2) / 2)
