"""A first look at a table: its columns, the likely facets, and how they lie."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Lattice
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

_SCORE = re.compile(
    r"(.*[ _])?(score|label|rating|value|response|answer|grade|result|class|tag|agreement)s?", re.IGNORECASE
)
_REPEAT = re.compile(r"rep|repeat|replicate|repetition", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    columns: pd.DataFrame
    facets: pd.DataFrame
    lattice: Lattice | None  # None where the table looks wide, or shows no facet
    score: str
    summary: dict[str, float | None]
    has_repeats: bool
    keep: list[str] | None  # the id columns, where the table looks wide
    notes: list[Note]


def _describe(table: Table) -> tuple[pd.DataFrame, dict[str, Partition], dict[str, set[str]]]:
    rows, parts, values = {}, {}, {}
    for label in table.frame.columns:
        name, (codes, levels) = str(label), encode(table.column(label))
        sample = [str(level) for level in levels[:1000]]
        is_numeric = bool(sample) and all(looks_numeric(text) or NO_VALUE.fullmatch(text) for text in sample)
        kind = "numbers" if is_numeric else "label sets" if any("|" in text for text in sample) else "text"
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
        return (
            role(name) in (None, "coder")
            and not is_id
            and (is_numeric or 2 * len(values[name] & values[names[-1]]) >= len(values[name]))
        )

    ids = [name for name in names if not is_like_last(name)]
    is_keyed = not ids or np.prod(columns.loc[ids, "distinct"].astype(float)) >= total
    return ids + remarks if len(names) - len(ids) >= 2 and is_keyed else None


def _likely(columns: pd.DataFrame, parts: dict[str, Partition], score: str | None, total: int) -> tuple[list[str], str]:
    """Columns are taken as facets, those with telling names first, until they tell all rows apart."""
    names = list(columns.index)
    score = score or next((name for name in reversed(names) if _SCORE.fullmatch(name)), None)
    usable = [
        name for name in names if name != score and 1 < parts[name].size < total and not columns.at[name, "blank"]
    ]
    chosen: list[str] = []
    cells = Partition.whole(total)
    for name in sorted((name for name in usable if score or name != names[-1]), key=lambda name: role(name) is None):
        if len(chosen) < limits.FACETS and (finer := cells.cross(parts[name])).size > cells.size:
            chosen.append(name)
            cells = finer
    parents = [
        n
        for n in usable
        if n not in chosen and any(parts[f].cross(parts[n]).size == parts[f].size > parts[n].size for f in chosen)
    ]
    chosen += parents[: limits.FACETS - len(chosen)]
    score = score or next((name for name in names if name not in chosen and name in usable), names[-1])
    return [name for name in names if name in chosen and name != score and not _REPEAT.fullmatch(name)], score


def survey(table: Table, facets: Sequence[str], score: str | None) -> Survey:
    columns, parts, values = _describe(table)
    total, notes = len(table.frame), list(table.notes)
    summary: dict[str, float | None] = {"rows": total}
    keep = None if facets or score else _wide_ids(columns, values, total)
    likely, score = _likely(columns, parts, score and str(table.column(score).name), total)
    facets = [str(table.column(name).name) for name in facets] or likely
    limits.check(len(facets), limits.FACETS, "facets", "Leave some out.")
    if keep is not None or not facets:
        return Survey(columns.assign(likely=""), pd.DataFrame(), None, score, summary, False, keep, notes)
    if 0 < columns.at[score, "blank"] < total and columns.at[score, "holds"] != "label sets":
        table = table.take(np.flatnonzero(parts[score].codes > 0))
    ids, levels, found = read_ids(table, facets)
    lattice, left_out = infer(ids)
    notes += found + left_out + position_notes(ids, levels, lattice)
    columns["likely"] = [
        "score" if name == score else "facet" if name in lattice.facets else "" for name in columns.index
    ]
    if not lattice.facets:
        return Survey(columns, pd.DataFrame(), None, score, summary, False, None, notes)
    has_repeats = reduce(Partition.cross, (ids[f] for f in lattice.facets)).size < len(table.frame)
    layout = Layout(lattice.with_replicates() if has_repeats or len(lattice.facets) == 1 else lattice, ids)
    try:
        check_design(layout)
    except GTheoryError as error:
        notes.append(Note("design_problem", str(error), warning=True))
    rows = {
        facet: {
            "levels": len(counts),
            "nested_in": ", ".join(lattice.ordered(lattice.parents[facet])),
            "fewest": int(counts.min()),
            "median": float(np.median(counts)),
            "most": int(counts.max()),
        }
        for facet in lattice.facets
        for counts in [layout.of(facet).counts]
    }
    summary |= {"fill": layout.fill, "balanced": bool(layout.balanced)}
    crossed = [facet for facet in lattice.facets if not lattice.parents[facet] and len(lattice.inside(facet)) == 1]
    coder = next(
        (f for f in lattice.facets if role(f) == "coder"), min(crossed, key=lambda f: ids[f].size, default=None)
    )
    if coder and (unit := lattice.top - lattice.inside(coder)):
        counts = layout[unit].counts
        summary |= {
            "fewest_labels": int(counts.min()),
            "median_labels": float(np.median(counts)),
            "most_labels": int(counts.max()),
        }
        if not lattice.parents[coder]:
            groups = linked_groups(ids[coder], layout[unit])
            summary[f"groups_of_{plural(coder)}"] = int(groups.max()) + 1
            notes += describe_groups(coder, groups)
    return Survey(
        columns,
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("facet"),
        lattice,
        score,
        summary,
        has_repeats,
        None,
        notes,
    )
