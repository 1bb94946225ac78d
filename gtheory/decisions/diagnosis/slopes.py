"""How well each level follows the others.

From the other levels on a unit, predict what an ordinary level would give: their mean, shrunk by its Spearman-Brown
reliability. The slope is the regression of a level's own values on that prediction. It is 1 for an ordinary level,
however noisy, 0 for one that ignores the units, and -1 for one that turns the scale round. Labels are vectors of 0/1
indicators, and products are summed over them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gtheory.decisions.diagnosis.comparison import Comparison
from gtheory.decisions.diagnosis.departures import natural_spread
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.responses.observations import Observations
from gtheory.responses.response import Labels

SLOPE_LEVEL = 0.005  # this test's share of the 5% of clean studies that may have a flag (benchmarks/decisions.py)
CONSTANT_LEVEL = 0.05  # can be lax, since few clean studies have a constant level to test
NEARLY_ALWAYS = 0.9  # a level that does not follow, and gives one answer this often, is constant and not guessing
NEAR_ZERO = 0.25  # nearer to 0 than to a half; a level that follows half the time is left to bias and noise
CLEAR = 3.0  # standard errors from zero, a convention
FEWEST_UNITS = CLEAR**2  # to call a level constant: root n standard errors is the most that n units can show
_LEAST_CORRELATION = 1e-9  # rounding


@dataclass(frozen=True)
class _Regression:
    slope: Array
    variance: Array
    n: Array
    correlation: Array
    has_signal: bool  # the reference levels clearly follow each other


def _constant(observations: Observations, comparison: Comparison, answers: Array) -> Array:
    """The levels that give one answer only, where that is beyond chance given how often the others give it."""
    levels, units = observations.layout[comparison.own], observations.layout[comparison.unit_effect]
    if not (is_constant := levels.sums(answers != answers[levels.member][levels.codes]) == 0).any():
        return is_constant
    codes, distinct = pd.factorize(answers)
    alike, own = units.split(codes, len(distinct)), comparison.cells.counts[comparison.cells.codes]
    matches, others = (levels.sums(part.counts[part.codes] - own) for part in (alike, units))
    chance = (matches / np.maximum(others, 1)) ** comparison.compared
    return is_constant & (comparison.compared >= FEWEST_UNITS) & (chance < CONSTANT_LEVEL / levels.size)


def _usual_share(levels: Partition, answers: Array, chosen: Array) -> Array:
    """The share of each chosen level's rows that hold its commonest answer."""
    rows = chosen[levels.codes]
    counts = pd.DataFrame({"level": levels.codes[rows], "answer": answers[rows]}).value_counts()
    return counts.groupby("level").max().reindex(range(levels.size), fill_value=0).to_numpy() / levels.counts


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 1e-12 * bottom.max())


def _regress(comparison: Comparison, values: Array, reference: Array) -> _Regression:
    """Each level on the prediction from the `reference` levels, itself apart."""
    levels, units = comparison.levels, comparison.units
    counts = reference[levels.codes].astype(float)
    others = units.sums(counts)[units.codes] - counts
    shared, n = others > 0, levels.sums(others > 0)
    is_counted, per_other = shared.astype(float), shared / np.maximum(others, 1)

    def level_means(y: Array) -> Array:
        return levels.sums(y) / np.maximum(n, 1)

    products, squares, cross, spread = np.zeros((4, len(others)))
    columns = [(y, units.sums(y * counts), level_means(y * is_counted)) for y in values]
    for y, total, mean in columns:
        own = y - mean[levels.codes]
        products += own * (total[units.codes] - y)
        squares += own**2
    products, squares = products * per_other * counts, squares * is_counted
    # The correlation of two reference levels. Without one there is nothing to shrink by, and no slope.
    rho = min(products.sum() / max((squares * counts).sum(), 1e-300), 1.0)
    has_slope = rho > _LEAST_CORRELATION
    weight = per_other * (others * rho / (1 + np.maximum(others - 1, 0) * rho) if has_slope else 1.0)
    for y, total, mean in columns:
        predicted = weight * (total[units.codes] - y * counts)
        predicted -= level_means(predicted)[levels.codes]
        cross += (y - mean[levels.codes]) * predicted
        spread += predicted**2
    cross, spread = cross * is_counted, spread * is_counted
    information = levels.sums(spread)
    slope = _ratio(levels.sums(cross), information)
    # The sandwich variance, but no less than the reference levels' pooled one.
    scores = (cross - np.nan_to_num(slope)[levels.codes] * spread) ** 2
    pooled = ((cross - spread) ** 2 * counts).sum() / max((spread * counts).sum(), 1e-300)
    variance = _ratio(_ratio(np.maximum(levels.sums(scores), pooled * information), information), information)
    correlation = np.nan_to_num(_ratio(levels.sums(cross), np.sqrt(information * levels.sums(squares))))
    by_unit = units.sums(products)
    has_signal = bool(by_unit.sum() > CLEAR * np.sqrt(units.size) * by_unit.std())
    return _Regression(np.where(has_slope, slope, np.nan), variance + 1e-18, n, correlation, has_signal)


def _patterns(found: _Regression, is_constant: Array, levels: Partition, answers: Array) -> Array:
    """A level is named if its slope is near or under 0, and under 1 beyond chance and the levels' ordinary spread."""
    slope, clear = found.slope, CLEAR * np.sqrt(found.variance)
    t = (slope - 1) / np.sqrt(found.variance + natural_spread(slope - 1, found.variance))
    strays = found.has_signal & (stdtr(np.maximum(found.n - 2, 1), t) < SLOPE_LEVEL / len(slope))
    is_flat = strays & (slope < NEAR_ZERO)
    rules = {
        "constant": is_constant | (_usual_share(levels, answers, is_flat) >= NEARLY_ALWAYS if is_flat.any() else False),
        "reversed": strays & (slope < -np.maximum(clear, NEAR_ZERO)),
        "guessing": is_flat,
    }
    return np.select(list(rules.values()), list(rules), "")


def follow(observations: Observations, comparison: Comparison, values: Array) -> tuple[Array, Array]:
    """Each level's slope, and its pattern: constant, reversed, guessing or none.

    One reversed level of three cancels the others' agreement. So levels are judged against those that correlate at
    least half as well as the median one, and the slopes reported are against all that have no pattern.
    """
    response = observations.response
    answers = response.codes if isinstance(response, Labels) else response.column(0)
    is_constant = _constant(observations, comparison, answers)
    reference = varied = ~is_constant
    found = among_all = _regress(comparison, values, reference)
    if (judged := varied & (found.n > 2)).any():
        median = np.median(found.correlation[judged])
        if (doubted := judged & (found.correlation < min(median, median / 2) - 1e-9)).any():
            found = _regress(comparison, values, reference := varied & ~doubted)
    pattern = _patterns(found, is_constant, observations.layout[comparison.own], answers)
    if (reference != (ordinary := pattern == "")).any():
        found = among_all if (ordinary == varied).all() else _regress(comparison, values, ordinary)
    return np.where(is_constant, 0.0, found.slope), pattern
