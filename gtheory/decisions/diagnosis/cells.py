"""The cells behind a large interaction, the hardest items, and the categories behind the error."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

from gtheory.decisions.diagnosis.departures import BIAS_LEVEL
from gtheory.decisions.diagnosis.sources import percentages
from gtheory.design.lattice import Array, Effect
from gtheory.models.fit import Fit
from gtheory.responses.observations import Observations
from gtheory.responses.response import Sets

MOST_CELLS = 10
MOST_ITEMS = 20
_WORK = 100_000_000


def _interaction(observations: Observations, effect: Effect, values: Array, variances: Array, rounds: int) -> Array:
    """Each cell's mean once the effects that do not hold it are fitted; those outside it are shrunk."""
    layout = observations.layout
    others = [(b, variance) for b, variance in zip(layout.lattice.effects, variances, strict=True) if not b >= effect]
    noise = variances.sum() - sum(variance for _, variance in others) + 1e-300
    y, fitted = values - values.mean(), {b: np.zeros(layout.size(b)) for b, _ in others}
    for _ in range(rounds):
        for other, variance in others:
            cells = layout[other]
            shrink = 1.0 if other < effect else cells.counts * variance / (cells.counts * variance + noise)
            step = (cells.means(y) + fitted[other]) * shrink - fitted[other]
            fitted[other] += step
            y -= step[cells.codes]
    return layout[effect].means(y)


def interaction_cells(observations: Observations, fit: Fit, effect: Effect) -> pd.DataFrame:
    """The cells that depart most from what their margins predict."""
    layout, response = observations.layout, observations.response
    cells, effects = layout[effect], layout.lattice.effects
    rounds = 1 if layout.balanced else 8
    finer = {
        p: np.bincount(layout[b].within(cells), layout[b].counts ** 2) / cells.counts**2
        for p, b in enumerate(effects)
        if b > effect
    }
    found = []
    for column, values in response.columns(max(1, _WORK // (layout.rows * len(effects) * rounds))):
        label = response.categories[column] if response.is_categorical else None
        variances = np.maximum(fit.raw if label is None else fit.by_category[label], 0.0)
        deviations = _interaction(observations, effect, values, variances, rounds)
        errors = np.sqrt(sum(variances[place] * weight for place, weight in finer.items()))
        sizes = np.abs(deviations) / (errors + 1e-12)
        top = np.argsort(-np.round(sizes, 9), kind="stable")[:MOST_CELLS]
        names = [name if label is None else f"{name} x {label}" for name in observations.cell_names(effect, top)]
        reach = errors[top] * (np.nan if fit.confidence is None else ndtri((1 + fit.confidence) / 2))
        found.append(
            pd.DataFrame(
                {
                    "effect": layout.lattice.label(effect),
                    "cell": names,
                    "n": cells.counts[top].astype(int),
                    "deviation": deviations[top],
                    "low": deviations[top] - reach,
                    "high": deviations[top] + reach,
                    "size": sizes[top],
                }
            )
        )
    table = pd.concat(found)
    table["flagged"] = 2 * ndtr(-table["size"]) < BIAS_LEVEL / (cells.size * len(found))
    key = table["deviation"].abs().to_numpy() if response.is_categorical else table["size"].to_numpy()
    return table.iloc[np.argsort(-key, kind="stable")[:MOST_CELLS]].drop(columns="size")


def _label_counts(observations: Observations, unit: Effect) -> tuple[sparse.csr_array, Array]:
    units, (rows, categories) = observations.layout[unit], observations.response.entries
    shape = (units.size, len(observations.response.categories))
    return sparse.csr_array((np.ones(len(rows)), (units.codes[rows], categories)), shape=shape), units.counts


def hardest_items(observations: Observations, unit: Effect, offsets: Array | float) -> pd.DataFrame:
    """The units whose scores vary most, after the coders' biases in `offsets`. For labels, whose pairs differ most."""
    units, response = observations.layout[unit], observations.response
    if response.is_categorical:
        counts, sizes = _label_counts(observations, unit)
        squares = counts.sum(axis=1) - counts.multiply(counts).sum(axis=1) / sizes
    else:
        y = response.column(0) - offsets
        squares = units.sums((y - units.means(y)[units.codes]) ** 2)
    variances = np.round(squares / np.maximum(units.counts - 1, 1), 12)
    top = np.lexsort((-units.counts, -variances))[:MOST_ITEMS]
    top = top[variances[top] > 0]
    columns = {
        "item": observations.cell_names(unit, top),
        "n": units.counts[top].astype(int),
        "disagreement": variances[top],
    }
    return pd.DataFrame(columns)


def category_table(fit: Fit, observations: Observations | None, weights: Array, unit: Effect) -> pd.DataFrame:
    """Each category's share of the error against its share of use, and what it is most confused with."""
    if not fit.by_category:
        return pd.DataFrame(columns=["use_percent", "error_percent", "confused_with", "confusion_percent"]).rename_axis(
            "category"
        )
    names = np.array(list(fit.by_category), dtype=object)
    errors = np.maximum(np.array(list(fit.by_category.values())) @ (weights * (fit.raw > 0)), 0.0)
    table = pd.DataFrame(
        {
            "use_percent": np.nan,
            "error_percent": percentages(errors),
            "confused_with": None,
            "confusion_percent": np.nan,
        },
        index=pd.Index(names, name="category"),
    )
    if observations is not None:
        table["use_percent"] = percentages(observations.response.use.astype(float))
        counts, sizes = _label_counts(observations, unit)
        weighted = sparse.diags(1 / np.maximum(sizes - 1, 1)) @ counts
        pairs = sparse.csr_array(counts.T @ weighted)
        if isinstance(observations.response, Sets):  # labels given together by one coder are not confused
            rows, categories = observations.response.entries
            own = sparse.csr_array(
                (np.ones(len(rows)), (rows, categories)), shape=(observations.layout.rows, len(names))
            )
            pairs = pairs - own.T @ (sparse.diags(1 / np.maximum(sizes - 1, 1)[observations.layout[unit].codes]) @ own)
        pairs = sparse.csr_matrix(sparse.triu(pairs, 1) + sparse.tril(pairs, -1))
        most, total = pairs.max(axis=1).toarray().ravel(), np.ravel(pairs.sum(axis=1))
        table["confused_with"] = pd.Series(names[np.ravel(pairs.argmax(axis=1))], table.index).where(most > 1e-9)
        table["confusion_percent"] = np.divide(100 * most, total, out=np.full(len(names), np.nan), where=most > 1e-9)
    return table.sort_values("error_percent", ascending=False, kind="stable")
