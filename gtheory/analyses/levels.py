"""The user's own ids for an assignment sheet, from lists and from tables."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Annotated, Any

import pandas as pd

from gtheory import arguments, options
from gtheory.analyses.request import facet_map
from gtheory.design.lattice import REPLICATE, Effect, Lattice
from gtheory.errors import DataError, DesignError, GTheoryError
from gtheory.io.files import Source, load_table
from gtheory.io.table import Table, as_text
from gtheory.wording import count, join, plural, quote, quoted

_FILE = re.compile(r"(?i).*\.(csv|tsv|txt|json|jsonl|ndjson|xlsx|xlsm|xls|ods|parquet|feather|sav|dta)")


def _from_flags(texts: Sequence[str]) -> Any:
    """FILE alone, or FACET=FILE and FACET=ID,ID for each facet."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    found: dict[str, Any] = {}
    for facet, sign, value in (text.partition("=") for text in texts):
        if not sign or facet.strip() in found:
            raise GTheoryError(
                f"{quote(facet)} does not fit. Give one FILE, or for each facet FACET=FILE or FACET=ID,ID."
            )
        found[facet.strip()] = value if _FILE.fullmatch(value) else options.listing("ID").parse([value])
    return found


Levels = Annotated[Any, options.Kind("FACET=IDS", toml=(dict, str), parse=_from_flags, repeats=True)]


def is_file(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and bool(_FILE.fullmatch(value)))


@dataclass(frozen=True)
class Ids:
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a nested facet's run parent by parent
    paths: tuple[str, ...] = ()

    def sizes(self, lattice: Lattice, measured: Effect, known: Mapping[str, float]) -> dict[str, int]:
        """Of the object's facets that have ids, for each parent. `known` holds the sizes of the others."""
        found: dict[str, int] = {}
        for facet in sorted(measured & self.names.keys(), key=lambda facet: len(lattice.parents[facet])):
            total, parents = len(self.names[facet]), lattice.ordered(lattice.parents[facet])
            above = prod(found.get(parent, known.get(parent, 1)) for parent in parents)
            if total % above:
                raise DesignError(
                    f"`levels` gives {count(total, facet)}, which cannot be shared evenly among {above:,g} of "
                    f"{join(parents)}. Give a table with a column for each, or their number in `n`."
                )
            found[facet] = int(total // above)
        return found


def _of_table(table: Table, lattice: Lattice, facet: str) -> dict[str, list[str]]:
    """A facet's ids in the order met. Where the table names its parents, each id stays with its own."""
    parents = sorted(lattice.ordered(lattice.parents[facet]), key=lambda parent: len(lattice.parents[parent]))
    if any(table.find(parent) is None for parent in parents):
        parents = []
    rows = pd.DataFrame({name: table.column(name).map(as_text).to_numpy() for name in [*parents, facet]})
    if (is_blank := (rows == "").any(axis=1).to_numpy()).any():
        raise DataError(
            f"In `levels`, {quoted(list(rows), 'or')} is blank in {table.rows_where(is_blank)}. Fill it in."
        )
    rows = rows.drop_duplicates()
    if not parents:
        return {facet: rows[facet].tolist()}
    found = {name: ids for parent in parents for name, ids in _of_table(table, lattice, parent).items()}
    sizes = rows.groupby(parents).size()
    cells = prod(len(found[parent]) for parent in lattice.primaries(frozenset(parents)))
    if sizes.min() < sizes.max() or (len(lattice.primaries(frozenset(parents))) > 1 and len(sizes) < cells):
        raise DesignError(
            f"In `levels`, the number of {plural(facet)} varies by {join(parents)}, and a sheet needs the same number "
            f"in each. Make a sheet for each size, or leave {join(parents)} out of the design."
        )
    met = pd.DataFrame({p: rows.groupby(lattice.ordered(lattice.closure([p])), sort=False).ngroup() for p in parents})
    return found | {facet: rows[facet].loc[met.sort_values(parents, kind="stable").index].tolist()}


def _of_list(facet: str, given: object) -> list[str]:
    values = arguments.listed(given)
    if not values or not all(map(as_text, values)):
        raise DataError(f"`levels` of {facet} {'holds a blank id' if values else 'is empty'}. Give an id for each.")
    return arguments.names(values)


def read_levels(lattice: Lattice, levels: Any) -> Ids:
    """From one table with a column for some of the facets, or from a list or a table for each facet."""
    if isinstance(levels, str | os.PathLike | pd.DataFrame | Source):
        whole = load_table(levels)
        if not (levels := {facet: whole for facet in lattice.named if whole.find(facet) is not None}):
            raise DataError(f"The table in `levels` needs a column headed {quoted(lattice.named, 'or')}.")
    names: dict[str, list[str]] = {}
    paths: list[str] = []
    for facet, given in facet_map(lattice, "levels", levels).items():
        if facet == REPLICATE:
            continue
        if is_file(given) or isinstance(given, pd.DataFrame | Source | Table):
            found = _of_table(table := load_table(given), lattice, facet)
            paths += table.paths
        else:
            found = {facet: _of_list(facet, given)}
        if clash := [name for name in found if names.setdefault(name, found[name]) != found[name]]:
            raise DesignError(f"`levels` gives two different lists of {plural(clash[0])}. Give them in one table.")
    return Ids(names, tuple(dict.fromkeys(paths)))
