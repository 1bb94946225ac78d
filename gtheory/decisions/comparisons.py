"""Differences between objects, in their scores or in their wins over each other, and what they show together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtr, stdtrit

from gtheory.decisions.differences import NOTHING, Contrasts, Spread, sampled_facets
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.errors import Refusal
from gtheory.models.effects import Predictor

FEWEST_SCORES = 10  # with fewer, an object's own scatter is too poorly known to rest on; a convention


@dataclass(frozen=True)
class Differences:
    values: Array
    spread: Spread
    facets: tuple[str, ...]
    is_pooled: Array
    is_paired: Array  # both objects met the same levels equally often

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


def levelled(layout: Layout, measured: Effect, fixed: Effect, values: Array) -> Array:
    """The values as if every object had met the fixed levels equally often, by least squares. Itself where they did."""
    objects, cells = layout[measured], layout[fixed]
    met = objects.cross(cells)
    even = objects.counts[met.within(objects)] * cells.counts[met.within(cells)] / layout.rows
    if np.allclose(met.counts, even):
        return values
    from scipy.sparse.csgraph import connected_components

    size, ends = objects.size + cells.size, (met.within(objects), objects.size + met.within(cells))
    if (groups := connected_components(sparse.csr_matrix((met.counts, ends), (size, size)), directed=False)[0]) > 1:
        raise Refusal("unlinked_objects", groups=groups, facet=layout.lattice.label(fixed))
    effects = Predictor(layout, {measured: np.inf, fixed: np.inf}).predict(values).effects[fixed][cells.codes]
    return values - effects + effects.mean()


def _random_variances(scenario: Scenario, estimates: Array) -> list[tuple[Effect, float, float]]:
    """Of the effects that hold a random facet, with their degrees of freedom."""
    lattice, sizes = scenario.model.lattice, scenario.model.sizes
    assert sizes is not None
    df = np.maximum(lattice.differences @ (sizes.cells - 1), 1.0)
    return [
        (effect, max(variance, 0.0), own)
        for effect, variance, own in zip(lattice.effects, estimates, df, strict=True)
        if not effect <= scenario.measured | scenario.fixed
    ]


def between_means(
    scenario: Scenario, layout: Layout, values: Array, estimates: Array, first: Array, second: Array
) -> Differences:
    """Of the objects numbered `first` less those numbered `second`. `estimates` are the components of `values`."""
    objects = layout[scenario.measured]
    facets = sampled_facets(layout, objects, scenario.measured | scenario.fixed)
    used, places = np.unique([first, second], return_inverse=True)
    rows = np.flatnonzero(np.isin(objects.codes, used))
    left, right = places.reshape(2, -1)
    contrasts = Contrasts(layout.take(rows), objects.take(rows), left, right, facets, scenario.fixed)
    variances = _random_variances(scenario, estimates)
    shared = [(effect, variance) for effect, variance, _ in variances if not effect & scenario.measured]
    own = contrasts.own_spread(values[rows], shared)
    is_own = (np.minimum(objects.counts[first], objects.counts[second]) >= FEWEST_SCORES) & (own.variance > 0)
    spread = own if is_own.all() else own.where(is_own, contrasts.pooled_spread(variances))
    is_paired = sum((contrasts.exposure(effect) for effect, _ in shared), np.zeros(len(first))) == 0
    return Differences(contrasts.differences(values[rows]), spread, facets, ~is_own, is_paired)


def in_wins(layout: Layout, known: Effect, fixed: Effect, matches: Partition, outcomes: Array) -> Differences:
    """The share won less the share lost in each of the `matches`, from outcomes of 1, 0 and -1."""
    facets, every = sampled_facets(layout, matches, known), np.arange(matches.size)
    contrasts = Contrasts(layout, matches, every, np.full(matches.size, NOTHING), facets, fixed)
    own = contrasts.own_spread(outcomes)
    spread = own.where(own.variance != 0, contrasts.unanimous_spread())
    return Differences(contrasts.differences(outcomes), spread, facets, every < 0, every >= 0)


def holm(p_values: Array) -> Array:
    """Holm's (1979) adjustment. An undefined value stays so, and is not counted."""
    order = np.argsort(p_values, kind="stable")[: (tests := int(np.isfinite(p_values).sum()))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * (tests - np.arange(tests))), 1.0)
    return adjusted


def tested(pairs: pd.DataFrame, confidence: float, bound: float) -> pd.DataFrame:
    """With t intervals, for one pair and for all at once, and p-values. No difference is beyond `bound`."""
    difference, error, df = (pairs[name].to_numpy() for name in ("difference", "std_error", "df"))
    t = np.abs(difference) / np.where(error > 0, error, np.nan)
    p_value = np.where(error == 0, 1.0 * (difference == 0), 2 * stdtr(df, -t))
    found: dict[str, Array] = {}
    for suffix, tests in (("", 1), ("_adjusted", max(np.isfinite(p_value).sum(), 1))):
        reach = stdtrit(df, 1 - (1 - confidence) / 2 / tests) * error
        found |= {
            f"low{suffix}": (difference - reach).clip(-bound),
            f"high{suffix}": (difference + reach).clip(None, bound),
        }
    adjusted = holm(p_value)
    return pairs.assign(**found, p_value=p_value, p_adjusted=adjusted, shown=adjusted < 1 - confidence)


def standings(objects: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The objects from the highest `mean` down, with the best and the worst rank that the pairs shown leave open."""
    shown = pairs[pairs["shown"]]
    winners, losers = (
        shown["a"].where((shown["difference"] > 0) == is_ahead, shown["b"]) for is_ahead in (True, False)
    )
    above, below = (names.value_counts().reindex(objects.index, fill_value=0) for names in (losers, winners))
    rank = objects["mean"].rank(ascending=False, method="min").astype(int)
    ranked = objects.assign(rank=rank, best_rank=1 + above, worst_rank=len(objects) - below)
    return ranked.sort_values("rank", kind="stable")
