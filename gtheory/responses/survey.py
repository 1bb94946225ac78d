"""A first look at a table: its columns, the likely facets, and how they lie."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Layout, Partition
from gtheory.design.roles import role
from gtheory.errors import GTheoryError
from gtheory.io.numbers import NO_VALUE, looks_numeric
from gtheory.io.table import Table, encode
from gtheory.io.wide import REMARKS
from gtheory.notes import Note
from gtheory.responses.observations import read_ids
from gtheory.responses.structure import check_design, describe_groups, infer, linked_groups, position_notes
from gtheory.wording import plural

_SCORE = re.compile(r"(?i)(.*[ _])?(score|label|rating|value|response|answer|grade|result|class|tag|agreement)s?")
_REPEAT = re.compile(r"rep|repeat|replicate|repetition", re.IGNORECASE)
_SAMPLE = 1000  # distinct values, from which a column's kind is guessed; a convention
_SETS = "label sets"


@dataclass(frozen=True)
class Survey:
    columns: pd.DataFrame
    score: str
    summary: dict[str, float]
    notes: list[Note]
    facets: pd.DataFrame = field(default_factory=pd.DataFrame)
    lattice: Lattice | None = None  # None where the table looks wide, or shows no facet
    has_repeats: bool = False
    keep: list[str] | None = None  # the id columns, where the table looks wide

    @property
    def holds_sets(self) -> bool:
        return self.columns.at[self.score, "holds"] == _SETS


def _describe(table: Table) -> tuple[pd.DataFrame, dict[str, Partition], dict[str, set[str]]]:
    rows, parts, values = {}, {}, {}
    for label in table.frame.columns:
        name, (codes, levels) = str(label), encode(table.column(label))
        sample = [str(level) for level in levels[:_SAMPLE]]
        is_numeric = bool(sample) and all(looks_numeric(text) or NO_VALUE.fullmatch(text) for text in sample)
        kind = "numbers" if is_numeric else _SETS if any("|" in text for text in sample) else "text"
        examples = ", ".join(text if len(text) < 18 else text[:15] + "..." for text in sample[:3])
        rows[name] = {"holds": kind, "distinct": len(levels), "blank": int((codes < 0).sum()), "examples": examples}
        parts[name], values[name] = Partition.of(codes + 1, len(levels) + 1), set(sample)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("column"), parts, values


def _wide_ids(columns: pd.DataFrame, values: dict[str, set[str]], total: int) -> list[str] | None:
    """A table is wide if its last columns hold the same kind of values, and none is named as a score or a coder."""
    remarks = [name for name in columns.index if REMARKS.fullmatch(name)]
    names = [name for name in columns.index if name not in remarks]
    if len(names) < 2 or any(_SCORE.fullmatch(name) or (role(name) == "coder" and name.isalpha()) for name in names):
        return None

    def is_like_last(name: str) -> bool:
        is_id = columns.at[name, "distinct"] == total and name == names[0]
        is_numeric = columns.at[name, "holds"] == columns.at[names[-1], "holds"] == "numbers"
        shares_values = 2 * len(values[name] & values[names[-1]]) >= len(values[name])
        return role(name) in (None, "coder") and not is_id and (is_numeric or shares_values)

    ids = [name for name in names if not is_like_last(name)]
    is_keyed = not ids or np.prod(columns.loc[ids, "distinct"].astype(float)) >= total
    return ids + remarks if len(names) - len(ids) >= 2 and is_keyed else None


def _likely(columns: pd.DataFrame, parts: dict[str, Partition], score: str | None, total: int) -> tuple[list[str], str]:
    """Columns are taken as facets, those with telling names first, until they tell all rows apart."""
    names = list(columns.index)
    score = score or next((name for name in reversed(names) if _SCORE.fullmatch(name)), None)
    usable = [n for n in names if n != score and 1 < parts[n].size < total and not columns.at[n, "blank"]]
    chosen: list[str] = []
    cells = Partition.whole(total)
    for name in sorted((name for name in usable if score or name != names[-1]), key=lambda name: role(name) is None):
        if len(chosen) < limits.FACETS and (finer := cells.cross(parts[name])).size > cells.size:
            chosen.append(name)
            cells = finer
    rest = [name for name in usable if name not in chosen]
    parents = [n for n in rest if any(parts[f].cross(parts[n]).size == parts[f].size > parts[n].size for f in chosen)]
    chosen += parents[: limits.FACETS - len(chosen)]
    score = score or next((name for name in names if name not in chosen and name in usable), names[-1])
    return [name for name in names if name in chosen and name != score and not _REPEAT.fullmatch(name)], score


def _spread(counts: Array) -> dict[str, float]:
    return {"fewest": int(counts.min()), "median": float(np.median(counts)), "most": int(counts.max())}


def _coverage(layout: Layout, lattice: Lattice) -> tuple[dict[str, float], list[Note]]:
    """How many labels a unit has, and whether the likely coders are linked by the units that they share."""
    named = [facet for facet in lattice.facets if role(facet) == "coder"]
    crossed = [f for f in lattice.facets if not lattice.parents[f] and len(lattice.inside(f)) == 1]
    coder = named[0] if named else min(crossed, key=lambda facet: layout.facets[facet].size, default=None)
    if not coder or not (unit := lattice.top - lattice.inside(coder)):
        return {}, []
    summary = {f"{key}_labels": value for key, value in _spread(layout[unit].counts).items()}
    if lattice.parents[coder]:
        return summary, []
    groups = linked_groups(layout.facets[coder], layout[unit])
    return summary | {f"groups_of_{plural(coder)}": int(groups.max()) + 1}, describe_groups(coder, groups)


def survey(table: Table, facets: Sequence[str], score: str | None) -> Survey:
    columns, parts, values = _describe(table)
    total, notes = len(table.frame), list(table.notes)
    keep = None if facets or score else _wide_ids(columns, values, total)
    likely, score = _likely(columns, parts, score and str(table.column(score).name), total)
    facets = [str(table.column(name).name) for name in facets] or likely
    limits.check(len(facets), limits.FACETS, "facets", "Leave some out.")
    if keep is not None or not facets:
        return Survey(columns.assign(likely=""), score, {"rows": total}, notes, keep=keep)
    if 0 < columns.at[score, "blank"] < total and columns.at[score, "holds"] != _SETS:
        table = table.take(np.flatnonzero(parts[score].codes > 0))
    ids, levels, found = read_ids(table, facets)
    lattice, left_out = infer(ids)
    notes += found + left_out + position_notes(ids, levels, lattice)
    columns["likely"] = ["score" if name == score else "facet" if name in lattice.top else "" for name in columns.index]
    if not lattice.facets:
        return Survey(columns, score, {"rows": total}, notes)
    has_repeats = reduce(Partition.cross, (ids[f] for f in lattice.facets)).size < len(table.frame)
    layout = Layout(lattice.for_data(has_repeats), ids)
    try:
        check_design(layout)
    except GTheoryError as error:
        notes.append(Note("design_problem", str(error), warning=True))
    rows = {
        facet: {"levels": layout.of(facet).size, "nested_in": ", ".join(lattice.ordered(above))}
        | _spread(layout.of(facet).counts)
        for facet, above in lattice.parents.items()
    }
    coverage, unlinked = _coverage(layout, lattice)
    summary = {"rows": total, "fill": layout.fill, "balanced": bool(layout.balanced), **coverage}
    sizes = pd.DataFrame.from_dict(rows, orient="index").rename_axis("facet")
    return Survey(columns, score, summary, notes + unlinked, sizes, lattice, has_repeats)
