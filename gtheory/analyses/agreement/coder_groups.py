"""Agreement within and between groups of coders, and whether groups differ by more than their coders do.

Two groups are compared only on the items that both labelled. The tests take the coders as the sample: each coder is
left out in turn (the jackknife), so a few coders with many labels count as few.
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gtheory.analyses.agreement.coefficients import Coefficients
from gtheory.data.labels import MOST_ORDERED_POINTS, ItemCoderLabels
from gtheory.data.response import Scores
from gtheory.design.lattice import Array
from gtheory.models.proportions import divide

LEVEL = 0.05  # for all the pairs of groups together
_USE_SHARE = 0.8  # of the level goes to the test of use, and the rest to that of single items; a convention
_ROUNDING = 1e-9
COLUMNS = [
    *("a", "b", "n_coders", "n_items", "alpha", "low", "high"),
    *("label", "difference", "p_use", "p_items", "p_value", "flagged"),
]


def compare_groups(labels: ItemCoderLabels, group_of_coder: Array, confidence: float | None) -> pd.DataFrame:
    """Return a row for each group and then for each two. A coder whose group is "" plays no part.

    The p-values allow for the number of tests (Bonferroni).
    """
    names, codes = np.unique(group_of_coder, return_inverse=True)
    group = codes[labels.coders.codes]
    present = [labels.items.sums(group == place)[labels.items.codes] for place in range(len(names))]
    rows = []
    places = np.flatnonzero(names != "")
    for a, b in [*zip(places, places, strict=True), *combinations(places, 2)]:
        is_shared = present[a] > 1 if a == b else (present[a] > 0) & (present[b] > 0)
        chosen = np.flatnonzero(is_shared & np.isin(group, (a, b)))
        row = {"a": names[a], "b": names[b], "n_coders": 0, "n_items": 0, "label": ""}
        if len(chosen):
            row |= _figures(labels.select(chosen), None if a == b else group[chosen] == a, confidence)
        rows.append(row)
    table = pd.DataFrame(rows, columns=COLUMNS)
    pairs = max(table["p_use"].count(), 1)
    table["p_use"] = (table["p_use"] * pairs / _USE_SHARE).clip(upper=1)
    table["p_items"] = (table["p_items"] * pairs / (1 - _USE_SHARE)).clip(upper=1)
    table["p_value"] = table[["p_use", "p_items"]].min(axis=1)
    return table.assign(flagged=table["p_value"] < LEVEL)


def _figures(labels: ItemCoderLabels, in_a: Array | None, confidence: float | None) -> dict[str, Any]:
    """Return the figures of one group or, where `in_a` marks the rows of the first, of two."""
    engine = Coefficients(labels)
    alpha = engine.alpha(in_a)
    low, high = engine.limits(alpha, confidence)
    row = {"n_coders": labels.coders.size, "n_items": labels.items.size}
    row |= {"alpha": alpha.value[0], "low": low[0], "high": high[0]}
    if in_a is None:
        return row
    return row | _use(labels, in_a) | {"p_items": _p_of_items(labels, in_a)}


def _use(labels: ItemCoderLabels, in_a: Array) -> dict[str, Any]:
    """Return the gap in mean score or, for labels, in the share of the label that differs most surely."""
    if isinstance(labels.response, Scores):
        difference, p_value = _gap(labels, in_a, labels.response.values)
        return {"difference": difference, "p_use": p_value}
    rows, categories = labels.entries
    uses = np.bincount(categories)
    commonest = np.argsort(-uses, kind="stable")[: min(MOST_ORDERED_POINTS, np.count_nonzero(uses))]
    if len(commonest) == 2 and not labels.is_sets:  # the second mirrors the first
        commonest = commonest[:1]
    if not len(commonest):
        return {}
    names = labels.category_names
    gaps = [(names[one], *_gap(labels, in_a, np.bincount(rows, categories == one, len(in_a)))) for one in commonest]
    name, difference, p_value = min(gaps, key=lambda gap: (np.nan_to_num(gap[2], nan=1), -abs(gap[1])))
    return {"label": name, "difference": difference, "p_use": p_value * len(gaps)}


def _gap(labels: ItemCoderLabels, in_a: Array, values: Array) -> tuple[float, float]:
    """Return the least-squares gap between the groups within items, and its two-sided p-value."""

    def terms(n_a: Array, n_b: Array, sum_a: Array, sum_b: Array) -> Array:
        return np.array([n_b * sum_a - n_a * sum_b, n_a * n_b]) / (n_a + n_b)

    centred = values - values.mean()
    parts = np.array([in_a, ~in_a, centred * in_a, centred * ~in_a], dtype=float)
    totals = np.array([labels.items.sums(part) for part in parts])
    without = terms(*(totals[:, labels.items.codes] - parts))
    gap, tail = _jackknife(labels, in_a, terms(*totals), without, centred.std())
    return gap, 2 * np.minimum(tail, 1 - tail)


def _p_of_items(labels: ItemCoderLabels, in_a: Array) -> float:
    """Test whether coders are further from the other group than from their own, on items with two from each.

    The figure is the energy distance (Székely & Rizzo 2013). It shows groups that part ways on single items, though
    they use the labels equally often.
    """

    def terms(n_a: Array, n_b: Array, within_a: Array, within_b: Array, between: Array) -> Array:
        weights = np.maximum(n_a - 1, 0) * np.maximum(n_b - 1, 0) / (n_a + n_b)
        energy = divide(between, n_a * n_b) - divide(within_a, n_a * (n_a - 1)) - divide(within_b, n_b * (n_b - 1))
        return np.array([np.nan_to_num(energy) * weights, weights])

    items = labels.items
    metric = labels.alpha_metric()
    to_a = metric.pull(items, in_a.astype(float))
    to_b = metric.pull(items, (~in_a).astype(float))
    parts = np.array([in_a, ~in_a, to_a * in_a, to_b * ~in_a, np.where(in_a, to_b, to_a)], dtype=float)
    totals = np.array([items.sums(part) for part in parts])
    parts[2:] *= 2  # a row's distances stand in the totals from both ends
    without = terms(*(totals[:, items.codes] - parts))
    return _jackknife(labels, in_a, terms(*totals), without, float(np.mean(to_a + to_b)))[1]


def _jackknife(labels: ItemCoderLabels, in_a: Array, terms: Array, without: Array, unit: float) -> tuple[float, float]:
    """Return a weighted mean over items, and the chance of one so high if the groups' coders were alike.

    `terms` holds each item's weighted value and its weight, and `without` the same for each row's item without that
    row. `unit` is the size of the values, by which rounding error is told.
    """
    total, weight = terms.sum(axis=1)
    if weight <= 0:
        return np.nan, np.nan
    estimate = total / weight
    lost_total, lost_weight = map(labels.coders.sums, terms[:, labels.items.codes] - without)
    if lost_weight.max() > weight * (1 - _ROUNDING):  # all rests on one coder
        return estimate, np.nan
    if abs(estimate) <= _ROUNDING * unit:
        return 0.0, 0.5
    moves = (total - lost_total) / (weight - lost_weight) - estimate
    is_of_a = in_a[labels.coders.member]
    sides = [side & (lost_weight > 0) for side in (is_of_a, ~is_of_a)]
    variances = np.array([(side.sum() - 1) * moves[side].var() for side in sides]) + (_ROUNDING * unit) ** 2
    sizes = np.array([lost_weight[side].sum() ** 2 / (lost_weight[side] ** 2).sum() for side in sides])
    return estimate, _tail(estimate, variances, sizes)


def _tail(estimate: float, variances: Array, sizes: Array) -> float:
    """Return the upper tail of Welch's or of Student's t, whichever is less extreme. `sizes` are effective coders.

    Welch's errs when a small group happens to be uniform, and Student's when it is truly the more varied.
    """
    df = sizes - 1
    welch = stdtr(variances.sum() ** 2 / (variances**2 / df).sum(), -estimate / np.sqrt(variances.sum()))
    pooled = np.average(variances * sizes, weights=df) * (1 / sizes).sum()
    student = stdtr(df.sum(), -estimate / np.sqrt(pooled))
    return float(min(welch, student, key=lambda tail: abs(tail - 0.5)))
