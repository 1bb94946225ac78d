"""From a table to observations of who labelled what, in which context and on which occasion."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from gtheory.design.lattice import REPLICATE
from gtheory.design.partitions import Partition
from gtheory.errors import DataError, GTheoryError
from gtheory.io.table import Table
from gtheory.responses.coding import Coding
from gtheory.responses.observations import Observations, read_observations
from gtheory.wording import quote


def cells(found: Observations, columns: Sequence[str]) -> Partition:
    """The rows that agree in all these columns, numbered in the columns' order."""
    whole = Partition.whole(len(next(iter(found.ids.values())).codes))
    return reduce(Partition.cross, (found.ids[name] for name in columns), whole)


def read_labels(
    table: Table, unit: Sequence[str], coder: str, occasion: str | None, label: str, coding: Coding, duplicates: str
) -> tuple[Observations, str | None]:
    """The observations and the column of their occasions. The columns of `unit` name an item in its context.

    Repeats that are kept as replicates are numbered in row order, as occasions.
    """
    if coder in (*unit, occasion) or occasion in unit:
        raise GTheoryError("`coder` and `occasion` must each be a column of its own, and not part of `item` or `by`.")
    ids = [*unit, coder, *([occasion] if occasion else [])]
    advice = "add it to `item` or `by`, or name it as the `occasion`"
    found = read_observations(table, ids, label, coding, duplicates, advice, unit[1:])
    if not found.has_repeats:
        return found, occasion
    if occasion is not None or REPLICATE in ids:
        raise DataError('A coder labelled an item twice on one occasion. Set `duplicates` to "first" or "last".')
    places = cells(found, ids).places()
    numbers = np.arange(places.max() + 1) + 1
    parts = found.ids | {REPLICATE: Partition(places, len(numbers))}
    return replace(found, ids=parts, levels=found.levels | {REPLICATE: numbers}), REPLICATE


def require_second_label(found: Observations, items: Partition, unit: Sequence[str], coder: str) -> None:
    """Some item must have two labels, from two coders or from one coder on two occasions."""
    if items.counts.max() < 2 and cells(found, [*unit, coder]).counts.max() < 2:
        cause = "check `item` and `by`, which together say what is one item"
        if found.ids[coder].size == 1:
            cause = f"{quote(coder)} has only one level"
        raise DataError(f"No item was rated twice, so there is no agreement to measure: {cause}.")
