"""How the rows fill a design: the levels of each facet, their workloads, and the labels of each item."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gtheory.core.errors import Note
from gtheory.core.wording import plural
from gtheory.data.observations import read_ids
from gtheory.data.structure import describe_groups, linked_groups
from gtheory.design.design import Design
from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout, Partition
from gtheory.io.table import Table, encode
from gtheory.reading.reading import Reading


@dataclass(frozen=True)
class Coverage:
    facets: pd.DataFrame = field(default_factory=pd.DataFrame)
    summary: dict[str, float] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


def _spread(counts: Array) -> dict[str, float]:
    return {"fewest": int(counts.min()), "median": float(np.median(counts)), "most": int(counts.max())}


def coverage(table: Table, reading: Reading) -> Coverage:
    """Describe the design of a reading, in the rows of `table` that hold a label."""
    if reading.design is None or not reading.score:
        return Coverage()
    is_answered = encode(table.column(reading.score[0]))[0] >= 0
    if reading.values.get("empty") != "none" and is_answered.any():
        table = table.take(np.flatnonzero(is_answered))
    lattice = Design(reading.design)._lattice
    ids, _, _ = read_ids(table, lattice.named)
    layout = Layout(lattice.for_data(reading.values.get("duplicates") == "replicates"), ids)
    sizes = {}
    for facet, parents in lattice.parents.items():
        levels = layout.of(facet)
        nested_in = ", ".join(lattice.ordered(parents))
        sizes[facet] = {"levels": levels.size, "nested_in": nested_in, **_spread(levels.counts)}
    facets = pd.DataFrame.from_dict(sizes, orient="index").rename_axis("facet")
    summary: dict[str, float] = {"fill": layout.fill, "balanced": bool(layout.balanced)}

    free = [facet for facet in lattice.named if not lattice.parents[facet] and len(lattice.inside(facet)) == 1]
    coder = reading.coder if reading.coder in ids else min(free, key=lambda facet: ids[facet].size, default=None)
    if coder is None or reading.options.get("drop") or not (unit := lattice.top - lattice.inside(coder)):
        return Coverage(facets, summary)
    units = layout[unit]
    if reading.by:  # labels are counted within a criterion
        codes, criteria = encode(table.column(reading.by))
        units = units.cross(Partition.of(codes + 1, len(criteria) + 1))
    summary |= {f"{name}_labels": value for name, value in _spread(units.counts).items()}
    if lattice.parents[coder]:
        return Coverage(facets, summary)
    groups = linked_groups(ids[coder], layout[unit])
    summary[f"groups_of_{plural(coder)}"] = int(groups.max()) + 1
    return Coverage(facets, summary, tuple(describe_groups(coder, groups)))
