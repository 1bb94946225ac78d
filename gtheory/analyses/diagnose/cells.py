"""The cells behind a large interaction, the hardest items, and the categories behind the error."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

from gtheory.analyses.diagnose.comparison import BIAS_LEVEL
from gtheory.analyses.diagnose.counted import FEWEST_ITEMS, distinct_items
from gtheory.data.disagreement import item_disagreement, votes_of
from gtheory.data.observations import Observations
from gtheory.data.response import Sets
from gtheory.design.lattice import Array, Effect
from gtheory.models.effects import deviations
from gtheory.models.fit import Fit
from gtheory.models.proportions import divide
from gtheory.models.shares import percentages

MOST_CELLS = 10
MOST_ITEMS = 20

# Conventions that bound the time. They decide how many of the commonest categories are examined.
_WORK = 100_000_000  # rows times effects times categories
_UNBALANCED_COST = 8  # times that of balanced data

_ROUNDING = 1e-12


def interaction_cells(observations: Observations, fit: Fit, effect: Effect) -> pd.DataFrame:
    """List the cells of an interaction that depart most from what their margins predict."""
    layout = observations.layout
    response = observations.response
    cells = layout[effect]
    # The weight in each cell's mean of each finer effect, by the effect's place.
    finer = {
        place: 1 / layout[other].effective_within(cells)
        for place, other in enumerate(layout.lattice.effects)
        if other > effect
    }
    named = np.arange(cells.size)
    if fit.is_counted:
        items = distinct_items(layout, effect)
        named = np.flatnonzero(items >= FEWEST_ITEMS)
        finer[len(layout.lattice.effects) - 1] = 1 / items
    quantile = np.nan if fit.confidence is None else ndtri((1 + fit.confidence) / 2)
    cost = layout.rows * len(layout.lattice.effects) * (1 if layout.balanced else _UNBALANCED_COST)
    by_column = []
    for column, values in response.columns(max(1, _WORK // cost)):
        label = response.categories[column] if response.is_categorical else None
        variances = np.maximum(fit.raw if label is None else fit.by_category[label], 0.0)
        departures = deviations(layout, effect, values, variances)
        errors = np.sqrt(sum(variances[place] * weight for place, weight in finer.items()))
        z = np.abs(departures) / (errors + _ROUNDING)
        top = named[np.argsort(-np.round(z[named], 9), kind="stable")[:MOST_CELLS]]
        rows = {
            "effect": layout.lattice.label(effect),
            "cell": [name if label is None else f"{name} x {label}" for name in observations.cell_names(effect, top)],
            "n": cells.counts[top].astype(int),
            "deviation": departures[top],
            "low": departures[top] - quantile * errors[top],
            "high": departures[top] + quantile * errors[top],
            "z": z[top],
        }
        by_column.append(pd.DataFrame(rows))
    table = pd.concat(by_column)
    table["flagged"] = 2 * ndtr(-table["z"]) < BIAS_LEVEL / (cells.size * len(by_column))
    table = table.sort_values("deviation" if response.is_categorical else "z", key=abs, ascending=False, kind="stable")
    return table.head(MOST_CELLS).drop(columns="z")


def hardest_items(observations: Observations, unit: Effect, offsets: Array) -> pd.DataFrame:
    """List the units with most disagreement, once each row's bias in `offsets` is taken from its score."""
    units = observations.layout[unit]
    items = item_disagreement(units, observations.response, offsets)
    top = items.hardest(MOST_ITEMS)
    return pd.DataFrame(
        {
            "item": observations.cell_names(unit, top),
            "n": units.counts[top].astype(int),
            "disagreement": items.disagreement[top],
            "votes": votes_of(units, observations.response, top),
        }
    )


def lowest_rates(observations: Observations, unit: Effect, is_counted: bool) -> pd.DataFrame:
    """List the hardest units where the scores are agreement rates: those with the lowest mean, however steady it is."""
    units = observations.layout[unit]
    means = units.means(observations.response.column(0))
    order = np.argsort(np.round(means, 12), kind="stable")
    if is_counted:
        order = order[distinct_items(observations.layout, unit)[order] >= FEWEST_ITEMS]
    top = order[:MOST_ITEMS]
    return pd.DataFrame(
        {
            "item": observations.cell_names(unit, top),
            "n": units.counts[top].astype(int),
            "disagreement": item_disagreement(units, observations.response).disagreement[top],
            "mean": means[top],
        }
    )


def _confusions(observations: Observations, unit: Effect) -> sparse.csr_matrix:
    """Return how often each two categories are given to one unit: the coincidence matrix, without its diagonal."""
    response = observations.response
    units = observations.layout[unit]
    rows, categories = response.entries
    weights = 1 / np.maximum(units.counts - 1, 1)

    def coincidences(holders: Array, holder_weights: Array) -> sparse.csr_array:
        shape = (len(holder_weights), len(response.categories))
        counts = sparse.csr_array((np.ones(len(rows)), (holders, categories)), shape=shape)
        return sparse.csr_array(counts.T @ (sparse.diags(holder_weights) @ counts))

    pairs = coincidences(units.codes[rows], weights)
    if isinstance(response, Sets):  # labels given together by one coder are not confused
        pairs = pairs - coincidences(rows, weights[units.codes])
    return sparse.csr_matrix(sparse.triu(pairs, 1) + sparse.tril(pairs, -1))


def category_table(fit: Fit, observations: Observations | None, weights: Array, unit: Effect) -> pd.DataFrame:
    """List each category's share of the error against its share of use, and what it is most confused with."""
    blank = {"use_percent": np.nan, "error_percent": np.nan, "confused_with": None, "confusion_percent": np.nan}
    if not fit.by_category:
        return pd.DataFrame(columns=list(blank)).rename_axis("category")
    names = np.array(list(fit.by_category), dtype=object)
    components = np.array(list(fit.by_category.values()))
    table = pd.DataFrame(blank, pd.Index(names, name="category"))
    table["error_percent"] = percentages(np.maximum(components @ (weights * (fit.raw > 0)), 0.0))
    if observations is not None:
        pairs = _confusions(observations, unit)
        most = pairs.max(axis=1).toarray().ravel()
        total = np.ravel(pairs.sum(axis=1))
        is_confused = most > 1e-9
        table["use_percent"] = percentages(observations.response.use.astype(float))
        table["confused_with"] = pd.Series(names[np.ravel(pairs.argmax(axis=1))], table.index).where(is_confused)
        table["confusion_percent"] = np.where(is_confused, divide(100 * most, total), np.nan)
    return table.sort_values("error_percent", ascending=False, kind="stable")
