"""Several results as one, and an analysis repeated for each value of a column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.analyses.result import Result, analysis
from gtheory.documents.document import Block, Document, Heading
from gtheory.documents.export import flat, free_name
from gtheory.errors import DataError, EstimationError
from gtheory.io.files import Data, load_table
from gtheory.io.table import encode
from gtheory.options import Column, Conditions
from gtheory.wording import quote

# Names that several kinds of result use. Outside the G-study they take the kind as a prefix.
_SHARED_NAMES = ("components", "categories", "summary", "items", "coefficients", "model", "table")


@dataclass(frozen=True)
class Part:
    result: Result
    key: Mapping[str, Any]  # what sets it apart from other parts of its kind

    def heading(self, title: str) -> str:
        return title + "".join(f", {name} {value}" for name, value in self.key.items())


@dataclass(frozen=True, eq=False, repr=False)
class Collection(Result):
    """Results one after another, whose tables are stacked with their keys as columns."""

    _title: str
    _parts: Sequence[Part]

    _KIND = "gstudies"

    def _name(self, part: Part, table: str) -> str:
        return f"{part.result._KIND}_{table}" if table in _SHARED_NAMES and part.result._KIND != "gstudy" else table

    def _table_names(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(self._name(part, name) for part in self._parts for name in part.result._table_names())
        )

    def _stack(self, pieces: Sequence[tuple[Part, pd.DataFrame]]) -> pd.DataFrame:
        frames = []
        for part, table in pieces:
            frame = flat(table)
            for name, value in part.key.items():
                frame.insert(0, free_name(name, frame.columns), value)
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    def _table(self, name: str) -> pd.DataFrame:
        return self._stack(
            [
                (p, p.result._table(own))
                for p in self._parts
                for own in p.result._table_names()
                if self._name(p, own) == name
            ]
        )

    def _results(self) -> dict[str, pd.DataFrame]:
        pieces: dict[str, list[tuple[Part, pd.DataFrame]]] = {}
        for part in self._parts:
            for name, table in part.result._results().items():
                if name in part.result._table_names():
                    pieces.setdefault(self._name(part, name), []).append((part, table))
        return {name: self._stack(found) for name, found in pieces.items()}

    def _main_table(self) -> pd.DataFrame:
        return self._table(self._table_names()[0])

    def _whole_document(self) -> Document:
        blocks: list[Block] = []
        for part in self._parts:
            section = part.result._section()
            blocks += [Heading(part.heading(section.title)), *section.answer, *section.context, *section.details]
        return Document(self._title, blocks, self.notes)


@analysis
def for_each(
    analyse: Callable[[Data], Result],
    data: Data,
    *,
    by: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> Result:
    """Run an analysis on each value of a column, and stack the results' tables.

    Args:
        analyse: Takes one part of the data and returns its result.
        data: A long DataFrame, a path, several paths or a `Source`.
        by: A separate analysis for each value of this column.
        where: Keep only the rows that hold one of these values in each of these columns.
        exclude: Leave out the rows that hold one of these values in any of these columns.
    """
    table, parts = load_table(data, where, exclude), []
    if by is None:
        return analyse(table)
    codes, levels = encode(table.column(by))
    limits.check(len(levels), limits.BY_GROUPS, f"values of {by} to analyse apart", "Make it a facet instead.")
    if codes.min() < 0:
        raise DataError(f"{quote(by)} is blank in {table.rows(np.flatnonzero(codes < 0))}. Fill it in.")
    for code, level in enumerate(levels):
        try:
            parts.append(Part(analyse(table.take(np.flatnonzero(codes == code))), {by: str(level)}))
        except (DataError, EstimationError) as error:
            raise DataError(f"Where {by} is {quote(level)}: {error}") from error
    everywhere = set.intersection(*(set(part.result.notes) for part in parts))
    notes = dict.fromkeys(
        note if note in everywhere else replace(note, message=f"{by} {part.key[by]}: {note.message}")
        for part in parts
        for note in part.result.notes
    )
    return Collection(tuple(notes), f"G-studies by {by}", parts, _inputs=parts[0].result._inputs, _paths=table.paths)
