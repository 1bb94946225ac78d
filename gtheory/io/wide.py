"""Wide tables, whose column headings stand for one facet or several."""

import re
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.errors import DataError, GTheoryError
from gtheory.io.grid import SAMPLE_ROWS, TOTAL
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import quote, quoted

REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
ID_NAMES = re.compile(r"(?i)(.*[ _])?(id|item|unit|subject|person|text|doc|key|name|sentence|case)|column 1")


def _pattern(wide: str) -> tuple[list[str], list[re.Pattern[str]]]:
    """The facets, and the readings of a heading that give the first of them the least and the most."""
    pieces = re.split(r"\{([^{}]+)\}", wide) if "{" in wide else ["", wide, ""]
    facets, between = pieces[1::2], pieces[::2]
    if not facets or len(facets) > limits.FACETS or len(set(facets)) < len(facets) or not all(between[1:-1]):
        raise GTheoryError(f"`wide` is {quote(wide)}; give a facet's name, or a pattern such as {{team}}_{{scheme}}.")
    readings = [re.compile(part.join(map(re.escape, between)), re.IGNORECASE | re.DOTALL) for part in ("(.+?)", "(.+)")]
    return facets, readings


def _split(wide: str, headings: Sequence[str]) -> dict[str, list[str]]:
    """Each facet's level in each heading."""
    facets, readings = _pattern(wide)
    levels: dict[str, list[str]] = {facet: [] for facet in facets}
    for heading in headings:
        short, long = (reading.fullmatch(heading) for reading in readings)
        found = f"The heading {quote(heading)}"
        if not short or not long:
            raise DataError(f"{found} does not fit {quote(wide)}. If it holds ids, add it to `keep`.")
        if short.groups() != long.groups():
            found += f" fits {quote(wide)} as {quoted(short.groups())} or as {quoted(long.groups())}"
            raise DataError(f"{found}. Rename it so that the separator appears only between facets.")
        for facet, level in zip(facets, short.groups(), strict=True):
            levels[facet].append(level.strip())
    return levels


def spread(frame: pd.DataFrame, times: int) -> pd.DataFrame:
    """Each row so many times, with its columns' types."""
    return frame.iloc[np.repeat(np.arange(len(frame)), times)].copy()


def _common_order(block: pd.DataFrame) -> list[Any] | None:
    """The one order that the columns' ordered categories give together, where they give one."""
    orders = [list(dtype.categories) for dtype in block.dtypes if getattr(dtype, "ordered", False)]
    sorter: TopologicalSorter[Any] = TopologicalSorter({label: () for order in orders for label in order})
    steps = {step for order in orders for step in pairwise(order)}
    for low, high in steps:
        sorter.add(high, low)
    try:
        merged = list(sorter.static_order())
    except CycleError:
        return None
    others = block.loc[:, [not getattr(dtype, "ordered", False) for dtype in block.dtypes]]
    is_whole = steps.issuperset(pairwise(merged)) and (others.isin(merged) | others.isna()).all(axis=None)
    return merged if is_whole else None


def _cells(block: pd.DataFrame) -> tuple[Any, list[Note]]:
    """The cells row by row, each of the type that it had."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in block.dtypes):
        return block.to_numpy().ravel(), []
    cells = (block if block.dtypes.nunique() == 1 else block.astype(object)).to_numpy().ravel()
    if not any(getattr(dtype, "ordered", False) for dtype in block.dtypes):
        return cells, []
    if (order := _common_order(block)) is not None:
        return pd.Categorical(cells, order, ordered=True), []
    message = "The columns' ordered labels do not fit into one order. List the labels from low to high in `order`."
    return cells, [Note("orders_differ", message, warning=True)]


def _unmatched_note(frame: pd.DataFrame, wide: str, alone: Sequence[Any], columns: Sequence[Any]) -> Note:
    """A warning where a column that was left alone holds what the scores hold, as under a mistyped heading."""
    sample = frame.iloc[:SAMPLE_ROWS]
    scores = set(map(as_text, sample[columns].to_numpy(dtype=object).ravel()))
    values = {name: set(map(as_text, sample[name])) - {""} for name in alone}
    alike = [name for name in alone if values[name] and values[name] <= scores and not ID_NAMES.fullmatch(str(name))]
    message = f"Kept {quoted(alone)} beside the scores, since only headings that fit {quote(wide)} are read as scores."
    if alike:
        message += f" If {quoted(alike)} holds scores, rename it to fit; if not, name it in `keep`."
    return Note("unmatched_columns", message, warning=bool(alike))


def to_long(table: Table, wide: str, keep: Sequence[str]) -> Table:
    """A row for each cell, with the values in `score`. Rows that `keep` does not tell apart are numbered as `item`."""
    frame = table.frame
    ids = {name: table.column(name).name for name in keep}
    columns = [column for column in frame.columns if column not in ids.values()]
    if len(set(columns)) < len(columns):
        raise DataError(
            f"Several columns are called {quote(max(columns, key=columns.count))}. Give each a heading of its own, "
            "joining two rows of headings into one, as in A_broad for the pattern {team}_{scheme}."
        )
    fits = _pattern(wide)[1][0].fullmatch
    alone = [column for column in columns if not fits(str(column))]
    if alone and alone == columns:
        raise DataError(f"No heading fits {quote(wide)}. The headings are {quoted(columns, most=12)}.")
    columns = [column for column in columns if fits(str(column))]
    if totals := [column for column in columns if TOTAL.fullmatch(str(column))]:
        columns = [column for column in columns if column not in totals]
        message = f"Left out {quoted(totals)} as a column of totals. If it is data, rename it."
        table = table.noted(Note("totals_column", message, warning=True))
    if not columns:
        raise DataError("No column of scores is left: every column is named in `keep`.")
    limits.check(len(frame) * len(columns), limits.ROWS, "cells", "Save it as a long table, without the blanks.")
    levels = _split(wide, [str(column) for column in columns])
    beside = frame[[*ids.values(), *alone]].set_axis([*ids, *alone], axis=1)
    lacks_key = not keep or beside.map(as_text).duplicated().any()
    if lacks_key and "item" not in levels and replace(table, frame=beside).find("item") is None:
        beside = beside.assign(item=np.arange(1, len(frame) + 1))
    taken = [*beside.columns, *["item"] * (not keep and not alone)]
    if clash := [name for name in [*levels, "score"] if name in taken or (name == "score" and name in levels)]:
        raise DataError(f"The long table would have two columns called {quote(clash[0])}. Change `wide` or `keep`.")
    long = spread(beside, len(columns))
    for facet, names in levels.items():
        long[facet] = np.tile(np.array(names, dtype=object), len(frame))
    long["score"], notes = _cells(frame[columns])
    notes += [_unmatched_note(frame, wide, alone, columns)] if alone else []
    return replace(table, frame=long, ids=(*keep, *map(str, alone), *levels), headings=tuple(levels)).noted(*notes)
