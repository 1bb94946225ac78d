"""Pairwise t tests with Holm's adjustment, and the ranks that they leave open.

Satterthwaite's test alone is too ready when a facet has two or three levels: if they happen to agree, the variance
comes out low and its degrees of freedom high. So a difference must also pass the t test over each random facet's levels
alone, as in Clark's (1973) tests by subjects and by items. That is an intersection-union test (Berger, 1982), whose
p-value is the largest of its parts' and whose interval is the widest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from gtheory.analyses.compare.differences import Spread
from gtheory.design.lattice import Array

# What differs: mean scores, a label's share, wins between two objects, strengths among more, or how often
# each label is chosen.
Measure = Literal["score", "share", "win", "strength", "choice"]


@dataclass(frozen=True)
class PairwiseTests:
    """A family of tests. Where shares are compared, both tables have a column `label`."""

    pairs: pd.DataFrame
    objects: pd.DataFrame  # by name, highest first
    measure: Measure
    object_name: str  # such as "system"
    sampled: Mapping[str, int]  # the random facets, with their numbers of levels
    fixed: Sequence[str]
    confidence: float
    has_baseline: bool  # one object is compared with each of the others

    @property
    def has_several_labels(self) -> bool:
        return self.measure == "share" and self.pairs["label"].nunique() > 1

    @property
    def has_adjusted_means(self) -> bool:
        return self.measure in ("score", "share") and bool((self.objects["estimate"] != self.objects["mean"]).any())

    @property
    def has_evened_sides(self) -> bool:
        """Whether two systems' shares won were adjusted for a bias toward one side."""
        return self.measure == "win" and not np.allclose(self.objects["estimate"], self.objects["mean"])

    def shown_unadjusted(self) -> int:
        """Count the differences that would be shown if each pair were tested alone."""
        return int((self.pairs["p_value"] < 1 - self.confidence).sum())

    def not_told_from(self, name: str) -> list[str]:
        """Return the objects whose difference from this one is not shown."""
        pairs = self.pairs
        open_pairs = pairs[~pairs["shown"] & ((pairs["a"] == name) | (pairs["b"] == name))]
        return open_pairs["a"].where(open_pairs["a"] != name, open_pairs["b"]).tolist()

    def limiting_facet(self) -> str | None:
        """Return the facet that most often holds most of a pair's variance, among the pairs not shown if any."""
        pairs = self.pairs
        if not pairs["shown"].all():
            pairs = pairs[~pairs["shown"]]
        facets = pairs.loc[pairs["limit_share"] > 0, "limited_by"]
        return None if facets.empty else str(facets.mode().iloc[0])


def _holm(p_values: Array) -> Array:
    """Apply Holm's (1979) adjustment. An undefined value stays so, and is not counted.

    That of statsmodels collects garbage on each call, which costs seconds where each system has a family of tests.
    """
    adjusted = p_values.copy()
    tested = np.flatnonzero(np.isfinite(p_values))
    rising = tested[np.argsort(p_values[tested])]
    tests_left = np.arange(len(rising), 0, -1)
    adjusted[rising] = np.minimum(np.maximum.accumulate(p_values[rising] * tests_left), 1.0)
    return adjusted


def _p_values(difference: Array, error: Array, df: Array) -> Array:
    t = np.abs(difference) / np.where(error > 0, error, np.nan)
    p_without_error = np.where(difference == 0, 1.0, 0.0)
    return np.where(error == 0, p_without_error, 2 * stdtr(df, -t))


def _as_log_odds(lead: Array, error: Array, rows: Array) -> tuple[Array, Array]:
    """Turn a lead in wins into half its log odds, with the delta method's error. A clean sweep gets one more tie."""
    most = rows / (rows + 1)
    lead = np.clip(lead, -most, most)
    return np.arctanh(lead), error / (1 - lead**2)


def t_tests(
    pairs: pd.DataFrame, spreads: Sequence[Spread], confidence: float, bound: float, verdicts: Array | None
) -> pd.DataFrame:
    """Add p-values and t intervals, for one pair and for all at once. No difference can lie beyond `bound`.

    `spreads` are those of the pairs, in their order. Preferences give each pair's number of `verdicts`. Coders near a
    clean sweep are squeezed together, so the test over the scarcest of several facets is then made in log odds too.
    """
    difference = pairs["difference"].to_numpy()
    # Tests by pairs: the one over all facets, and then each facet's own.
    error = np.sqrt(np.hstack([np.vstack([spread.variance, spread.facet_variance]) for spread in spreads]))
    df = np.hstack([np.vstack([spread.df, spread.facet_df]) for spread in spreads])
    p_value = _p_values(difference, error, df).max(axis=0)
    has_odds = verdicts is not None and len(spreads[0].parts) > 1
    if has_odds:
        odds, odds_error = _as_log_odds(difference, error[1], np.asarray(verdicts))
        p_value = np.maximum(p_value, _p_values(odds, odds_error, df[1]))

    def limits(tests: int) -> tuple[Array, Array]:
        """Bonferroni's limits for so many tests."""
        critical = stdtrit(df, 1 - (1 - confidence) / 2 / tests)
        reach = np.max(critical * error, axis=0)
        low = np.maximum(difference - reach, -bound)
        high = np.minimum(difference + reach, bound)
        if has_odds:
            low = np.minimum(low, np.tanh(odds - critical[1] * odds_error))
            high = np.maximum(high, np.tanh(odds + critical[1] * odds_error))
        return low, high

    p_adjusted = _holm(p_value)
    low, high = limits(1)
    low_adjusted, high_adjusted = limits(max(int(np.isfinite(p_value).sum()), 1))
    return pairs.assign(
        low=low,
        high=high,
        low_adjusted=low_adjusted,
        high_adjusted=high_adjusted,
        p_value=p_value,
        p_adjusted=p_adjusted,
        shown=p_adjusted < 1 - confidence,
    )


def _from_both_sides(pairs: pd.DataFrame) -> pd.DataFrame:
    """Give each pair twice, so that every object is `a` in all of its own comparisons."""
    mirrored = pairs.assign(a=pairs["b"], b=pairs["a"], difference=-pairs["difference"])
    return pd.concat([pairs, mirrored], ignore_index=True)


def _with_rank_limits(objects: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """Add the best and the worst rank that each object's `shown` comparisons, in which it is `a`, leave open."""
    above = shown.loc[shown["difference"] < 0, "a"].value_counts().reindex(objects.index, fill_value=0)
    below = shown.loc[shown["difference"] > 0, "a"].value_counts().reindex(objects.index, fill_value=0)
    return objects.assign(best_rank=1 + above, worst_rank=len(objects) - below)


def standings(objects: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Sort the objects by `estimate`, highest first, with the ranks that the pairs shown leave open."""
    rank = objects["estimate"].rank(ascending=False, method="min").astype(int)
    ranked = _with_rank_limits(objects.assign(rank=rank), _from_both_sides(pairs[pairs["shown"]]))
    return ranked.sort_values("rank", kind="stable")


def own_ranks(objects: pd.DataFrame, pairs: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Narrow each object's possible ranks by Holm's method on its own comparisons alone (Mogstad et al., 2024).

    Each range then holds at the `confidence` level for its own object, as any other interval does.
    """
    own = _from_both_sides(pairs)
    p_adjusted = own.groupby("a")["p_value"].transform(lambda p_values: _holm(p_values.to_numpy()))
    return _with_rank_limits(objects, own[p_adjusted < 1 - confidence])
