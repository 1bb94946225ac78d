"""The plain mean of each level, or of each combination of levels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.design.lattice import Effect
from gtheory.responses.observations import Observations

MOST_LABELS = 50  # a convention that bounds the table's width


def level_means(observations: Observations, facets: Sequence[str]) -> pd.DataFrame:
    """A row for each combination that occurs. Parents join the index where the names within them restart."""
    layout, response, lattice = observations.layout, observations.response, observations.layout.lattice
    restarting = [facet for facet in facets if layout.of(facet).size > observations.ids[facet].size]
    names = [*lattice.ordered(lattice.closure(restarting).difference(facets)), *facets]
    cells = layout[lattice.closure(facets)]
    columns = {"n": cells.counts.astype(int), "mean": np.full(cells.size, np.nan)}
    for number, values in response.columns(MOST_LABELS):
        columns[f"share_{response.categories[number]}" if response.is_categorical else "mean"] = cells.means(values)
    codes = [observations.ids[name].codes[cells.member] for name in names]
    keys = [observations.levels[name][found] for name, found in zip(names, codes, strict=True)]
    index = pd.MultiIndex.from_arrays(keys, names=names) if len(names) > 1 else pd.Index(keys[0], name=names[0])
    return pd.DataFrame(columns, index).iloc[np.lexsort(codes[::-1])]


def largest_interaction(observations: Observations, ranked: Sequence[Effect]) -> pd.DataFrame | None:
    """The means behind the largest interaction of two facets, if the design has one."""
    pairs = (observations.layout.lattice.primaries(effect) for effect in ranked)
    return next((level_means(observations, facets) for facets in pairs if len(facets) == 2), None)
