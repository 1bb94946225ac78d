"""The levels of a facet that stand out, by bias or by noise.

Levels are compared with the median level, so that one outlier does not drag the rest into being flagged. The chance of
any false flag in a facet is held to 1% for bias and 3% for noise. Among many levels, the ordinary spread between them
is allowed for.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaincinv, ndtri, stdtr, stdtrit

from gtheory.data.cells import Partition
from gtheory.data.observations import Observations
from gtheory.design.lattice import Array
from gtheory.diagnosis.comparison import Comparison
from gtheory.estimation.fit import Fit

FAMILY_LEVEL = 0.01
_NOISE_LEVEL = 0.03
_MANY_LEVELS = 8
_SMALLEST_BIAS = 0.1  # in standard deviations of the error
_SMALLEST_SHARE = 0.05  # of a level's labels
_SMALLEST_NOISE = 1.5  # times the typical error variance
_LABEL_WORK = 40_000_000


@dataclass(frozen=True)
class Levels:
    table: pd.DataFrame  # indexed by the level's code
    label_cells: pd.DataFrame  # for labels: a level's flagged over- or underuse of a category
    groups: Array
    examined: int  # categories


def harm_of_flagged(table: pd.DataFrame) -> pd.Series:
    """The squared error that each flagged level brings, largest first."""
    flagged = table[table["flagged"]]
    return (flagged["n"] * (flagged["bias"].fillna(0) ** 2 + flagged["noise"].fillna(0) ** 2)).sort_values(
        ascending=False
    )


def _median_by(groups: Partition, values: Array) -> Array:
    return pd.Series(values).groupby(groups.codes).median().to_numpy()[groups.codes]


def _natural_spread(values: Array, variances: Array) -> float:
    """The variance between ordinary levels beyond what their sampling errors explain, from the median deviation."""
    known = np.isfinite(values) & np.isfinite(variances)
    if known.sum() < _MANY_LEVELS:
        return 0.0
    doubt = 1 + 3 / np.sqrt(known.sum())
    return max(0.0, float(np.median((values[known] / ndtri(0.75)) ** 2 - doubt * variances[known]))) * doubt


def _outer_weights(
    observations: Observations, comparison: Comparison, facet: str, fixed: frozenset[str]
) -> dict[int, Array]:
    """For each effect that the residuals do not reflect, its weight in a level's mean."""
    layout, weights = observations.layout, {}
    levels = layout[comparison.own]
    for place, effect in enumerate(layout.lattice.effects):
        in_residuals = comparison.residual_df > 0 and effect >= comparison.unit_effect
        if facet in effect and effect - comparison.own - fixed and not in_residuals:
            weights[place] = np.bincount(layout[effect].within(levels), layout[effect].counts ** 2) / levels.counts**2
    return weights


def _mean_squares(comparison: Comparison, squares: Array, lost: int) -> tuple[Array, float]:
    """Each level's mean squared residual, on the scale of one cell's error, and the pooled one."""
    df = comparison.exposure * (1 - lost / np.maximum(comparison.compared, 1))
    totals = comparison.levels.sums(squares)
    usable = (comparison.compared > 1) & (comparison.residual_df > 0)
    pooled = float(totals[usable].sum() / df[usable].sum()) if usable.any() else 0.0
    return np.divide(totals, df, out=np.full(len(df), np.nan), where=usable), pooled


def _bias(comparison: Comparison, values: Array, outer: Array, is_label: bool) -> tuple[Array, Array, Array, Array]:
    """Each level's bias from the median, its standard error, its test statistic, and the residuals."""
    groups = comparison.groups
    peers = groups.counts[groups.codes]
    bias, residuals = comparison.fit(values)
    bias = np.where(peers > 1, bias - _median_by(groups, bias), np.nan)
    own, pooled = _mean_squares(comparison, residuals**2, 1)
    noise = np.fmax(own, pooled)
    if is_label:  # a level that uses a label more also varies more in it
        noise = np.fmax(noise, np.minimum(np.abs(bias), 0.5) * (1 - np.minimum(np.abs(bias), 0.5)))
    variance = noise * comparison.variance_factor + outer
    variance = np.where(peers > 2, variance + np.pi / 2 * _median_by(groups, variance) / peers, variance / 2)
    tested = np.sqrt(variance + _natural_spread(bias, variance) + (1e-9 * values.std()) ** 2)
    matters = np.abs(bias) > (
        _SMALLEST_SHARE if is_label else max(_SMALLEST_BIAS * np.sqrt(pooled), 1e-7 * values.std())
    )
    statistic = np.divide(np.abs(bias), tested, out=np.zeros(len(bias)), where=matters & (tested > 0))
    return bias, np.where(peers > 1, np.sqrt(variance), np.nan), statistic, residuals


def _noise(comparison: Comparison, squares: Array, lost: int, confidence: float | None) -> dict[str, Array]:
    shared, pooled = _mean_squares(comparison, squares, lost)
    known, blank = np.isfinite(shared), np.full(len(shared), np.nan)
    if pooled <= 0:
        return {"noise": shared, "noise_low": blank, "noise_high": blank, "noisy": np.zeros(len(shared), dtype=bool)}
    own, magnified = comparison.own_noise(shared, pooled)
    typical = max(
        float(np.median(np.repeat(shared[known], np.ceil(np.sqrt(comparison.compared[known])).astype(int)))), pooled / 4
    )
    # A mean of squared residuals is taken as gamma, with the shape that their own spread implies.
    counted = (comparison.panel > 1) & known[comparison.levels.codes]
    expected = ((1 - 1 / comparison.panel) * np.fmax(shared, typical)[comparison.levels.codes])[counted]
    scatter = max(float((squares[counted] / expected).var()), 1.0 if lost == 0 else 2.0)
    relative = scatter / np.maximum(comparison.compared - lost, 1)
    logs = np.log(np.maximum(shared / typical, 1e-3))
    shape = 1 / (relative + np.pi / 2 * np.median(relative[known]) / known.sum() + _natural_spread(logs, relative))
    noisy = (gammaincc(shape, shape * shared / typical) < _NOISE_LEVEL / known.sum()) & (
        own > _SMALLEST_NOISE * typical
    )
    bounds = [blank, blank]
    if confidence is not None:
        ratios = (gammaincinv(1 / relative, (1 + side * confidence) / 2) * relative for side in (1, -1))
        bounds = [np.maximum(own + magnified * np.fmax(shared, pooled / 4) * (1 / ratio - 1), 0.0) for ratio in ratios]
    return {"noise": np.sqrt(own), "noise_low": np.sqrt(bounds[0]), "noise_high": np.sqrt(bounds[1]), "noisy": noisy}


def examine(observations: Observations, fit: Fit, facet: str, fixed: frozenset[str]) -> Levels | None:
    """None where no two levels can be compared."""
    layout, response = observations.layout, observations.response
    if layout.lattice.closure([facet]) == layout.lattice.top:
        return None
    comparison = Comparison(layout, facet)
    if not comparison.compared.any():
        return None
    size, is_label = comparison.levels.size, response.is_categorical
    outer = _outer_weights(observations, comparison, facet, fixed)
    most = max(1, _LABEL_WORK // ((layout.rows + 20_000) * (1 if comparison.is_dense else 4)))
    columns, means, found = [], [], []
    for column, values in response.columns(most):
        variances = np.maximum(fit.by_category[response.categories[column]] if is_label else fit.raw, 0.0)
        *parts, residuals = _bias(
            comparison, values, sum((variances[p] * w for p, w in outer.items()), np.zeros(size)), is_label
        )
        columns.append(column)
        means.append(layout[comparison.own].means(values))
        found.append(parts)
    biases, errors, statistics = np.array(found).transpose(1, 0, 2)
    df = comparison.residual_df if comparison.residual_df > 0 else max(layout.rows - size, 1)
    tests = size * (len(columns) - (len(columns) == 2 and response.sets is None))
    stands_out = 2 * stdtr(df, -statistics) < FAMILY_LEVEL / tests
    reach = errors * (np.nan if fit.confidence is None else stdtrit(df, (1 + fit.confidence) / 2))
    strongest = (np.nan_to_num(np.abs(biases) + 1e-9 * biases) + stands_out).argmax(axis=0), np.arange(size)

    squares = comparison.label_squares(response) if is_label else residuals**2 * (residuals**2 > 1e-20 * values.var())
    noise = _noise(comparison, squares, 0 if is_label else 1, fit.confidence)
    names = np.array(observations.cell_names(comparison.own, np.arange(size)), dtype=object)
    categories = np.array(response.categories, dtype=object)[columns] if is_label else np.array([None])
    bias, biased = biases[strongest], stands_out.any(axis=0)
    table = pd.DataFrame(
        {
            "facet": facet,
            "level": names,
            "n": layout[comparison.own].counts.astype(int),
            **({"category": categories[strongest[0]]} if is_label else {}),
            "mean": np.array(means)[strongest],
            "bias": bias,
            "low": bias - reach[strongest],
            "high": bias + reach[strongest],
            **noise,
            "biased": biased,
            "flagged": biased | noise["noisy"],
        }
    )
    at = np.nonzero(stands_out & is_label)
    cells = pd.DataFrame(
        {
            "effect": f"{facet} x label",
            "cell": [f"{names[j]} x {categories[k]}" for k, j in zip(*at, strict=True)],
            "n": table["n"].to_numpy()[at[1]],
            "deviation": biases[at],
            "low": (biases - reach)[at],
            "high": (biases + reach)[at],
            "flagged": True,
        }
    )
    return Levels(table, cells, comparison.groups.codes, len(columns))
