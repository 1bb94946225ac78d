"""The plain mean of each level, or of each combination of levels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array, Effect
from gtheory.responses.observations import Observations

MOST_LABELS = 50  # a convention that bounds the table's width


def cell_index(observations: Observations, facets: Sequence[str]) -> tuple[Array, pd.Index]:
    """The cells of some facets in order, and their names. Parents join where the names within them restart."""
    layout, lattice = observations.layout, observations.layout.lattice
    restarting = [facet for facet in facets if layout.of(facet).size > observations.ids[facet].size]
    names = [*lattice.ordered(lattice.closure(restarting).difference(facets)), *facets]
    codes = [observations.ids[name].codes[layout[lattice.closure(facets)].member] for name in names]
    order = np.lexsort(codes[::-1])
    keys = [observations.levels[name][found[order]] for name, found in zip(names, codes, strict=True)]
    return order, pd.MultiIndex.from_arrays(keys, names=names) if len(names) > 1 else pd.Index(keys[0], name=names[0])


def level_means(observations: Observations, facets: Sequence[str]) -> pd.DataFrame:
    """A row for each combination that occurs."""
    cells, response = observations.layout[observations.layout.lattice.closure(facets)], observations.response
    columns = {"n": cells.counts.astype(int), "mean": np.full(cells.size, np.nan)}
    for number, values in response.columns(MOST_LABELS):
        columns[f"share_{response.categories[number]}" if response.is_categorical else "mean"] = cells.means(values)
    order, index = cell_index(observations, facets)
    return pd.DataFrame(columns).iloc[order].set_axis(index)


def largest_interaction(observations: Observations, ranked: Sequence[Effect]) -> pd.DataFrame | None:
    """The means behind the largest interaction of two facets, if the design has one."""
    pairs = (observations.layout.lattice.primaries(effect) for effect in ranked)
    return next((level_means(observations, facets) for facets in pairs if len(facets) == 2), None)
