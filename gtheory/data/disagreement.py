"""How much the coders of each item disagree, and which items are therefore the hardest."""

from typing import NamedTuple

import numpy as np

from gtheory.data.distances import Metric, SetDifference, Squared, mean_distance
from gtheory.data.response import Response
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition

_MOST_ANSWERS = 8  # that are written out for an item
_DECIMALS = 12  # in units of the variance of all the answers; a smaller difference is rounding error


class ItemDisagreement(NamedTuple):
    """Arrays with an entry for each item."""

    disagreement: Array
    rank: Array  # 1 for the hardest item; no two items share a rank

    def hardest(self, most: int | None = None) -> Array:
        """Return the codes of the items that have any disagreement, hardest first."""
        order = np.argsort(self.rank)[:most]
        return order[self.disagreement[order] > 0]


def votes_of(items: Partition, response: Response, chosen: Array, most: int | None = _MOST_ANSWERS) -> list[str]:
    """Write the answers to each of the chosen items, the commonest first, as in 'cat (3), dog (2)'."""
    codes, points = response.coded()
    names = [f"{point:z.6g}" if isinstance(point, float) else str(point) or "(none)" for point in points]
    rows = np.flatnonzero(np.isin(items.codes, chosen))
    keys, counts = np.unique(items.codes[rows].astype(np.int64) * len(names) + codes[rows], return_counts=True)
    parts: dict[int, list[str]] = {item: [] for item in chosen}
    for place in np.argsort(-counts, kind="stable"):
        item, code = divmod(int(keys[place]), len(names))
        parts[item].append(f"{names[code]} ({counts[place]})")
    return [", ".join(own if most is None or len(own) <= most else [*own[:most], "..."]) for own in parts.values()]


def item_disagreement(items: Partition, response: Response, offsets: Array | float = 0.0) -> ItemDisagreement:
    """Measure the variance of each item's answers, and rank the items by it.

    For classes that is the share of the item's pairs of labels that differ. For sets it is half the mean number of
    labels by which two sets differ. An item with one answer has none. Of two items with the same disagreement, the one
    with more answers ranks first, since it is the more surely hard. Of two with none, the one with fewer does.

    Args:
        items: The item of each row.
        response: The answer of each row.
        offsets: For scores, what to take from each row first, such as its coder's bias.
    """
    metric: Metric
    if response.is_categorical:
        metric = SetDifference(response)
        unit = 1.0
    else:
        scores = response.column(0)
        metric = Squared(scores - offsets)
        unit = float(scores.var()) or 1.0
    variances = mean_distance(metric, items) / 2
    disagreement = np.round(variances / unit, _DECIMALS) * unit

    evidence = np.where(disagreement > 0, items.counts, -items.counts)
    rank = np.empty(items.size, dtype=int)
    rank[np.lexsort((-evidence, -disagreement))] = np.arange(1, items.size + 1)
    return ItemDisagreement(disagreement, rank)
