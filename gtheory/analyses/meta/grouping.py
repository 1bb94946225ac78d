"""Unused columns that may name the rates' studies, found by what they do to the interval and not by their headings."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from gtheory.analyses.meta.pooling import Pooling
from gtheory.design.lattice import Array
from gtheory.io.table import encode

# Conventions.
_WIDER = 1.25  # the ratio of standard errors from which the interval depends on a column
_CHANCE = 0.05  # that any of the columns would group independent rates so well
_FEWEST_STUDIES = 3  # a column with two values, such as yes and no, describes the studies
_MOST_GROUPINGS = 4
_NEGLIGIBLE = 1e-12  # a share of the sum of squares that is rounding error


@dataclass(frozen=True)
class Grouping:
    """A column that groups the rates, and the rows of `Pooling.pool` with and without it."""

    column: str
    grouped: dict[str, float]
    independent: dict[str, float]
    confidence: float  # of their intervals


def _groups(column: pd.Series) -> Array | None:
    """Each rate's group, where the column gives every rate one, and some rates share theirs."""
    codes, levels = encode(column)
    return codes if codes.min() >= 0 and _FEWEST_STUDIES <= len(levels) < len(codes) else None


def _chance(groups: Array, logits: Array, weights: Array) -> float:
    """The p-value of a weighted analysis of variance between the groups. It is 1 if they only restate the rates."""
    means = np.bincount(groups, weights * logits) / np.bincount(groups, weights)
    between = weights @ (means[groups] - np.average(logits, weights=weights)) ** 2
    within = weights @ (logits - means[groups]) ** 2
    if within <= _NEGLIGIBLE * between or not np.ptp(logits):
        return 1.0
    df_between = len(means) - 1
    df_within = len(groups) - len(means)
    return float(fdtrc(df_between, df_within, (between / df_between) / (within / df_within)))


def groupings(pooling: Pooling) -> list[Grouping]:
    """The unused columns whose groups differ beyond chance and widen the interval, those with the most groups first."""
    studies = pooling.studies
    columns = {str(name): groups for name, cells in studies.unused.items() if (groups := _groups(cells)) is not None}
    if not columns:
        return []
    confidence = pooling.confidence or 0.95
    pooling = replace(pooling, confidence=confidence)
    independent = pooling.pool(pooling.all_rows)
    weights = 1 / (studies.variance + independent["tau2"])
    rivals = []
    for name, groups in columns.items():
        if _chance(groups, studies.logit, weights) > _CHANCE / len(columns):
            continue
        grouped = replace(pooling, studies=replace(studies, clusters=groups)).pool(pooling.all_rows)
        if grouped["std_error"] > _WIDER * independent["std_error"]:
            rivals.append(Grouping(name, grouped, independent, confidence))
    return sorted(rivals, key=lambda rival: -rival.grouped["n_studies"])[:_MOST_GROUPINGS]
