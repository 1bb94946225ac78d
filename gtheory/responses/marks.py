"""From a table of spans to integer-coded marks."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.io.files import Data
from gtheory.io.table import Table, as_text, encode, similar_values
from gtheory.notes import Note
from gtheory.responses.coding import Coding
from gtheory.responses.readings import (
    Columns,
    Conditions,
    choose,
    read_lengths,
    read_names,
    read_offsets,
    read_readings,
)
from gtheory.responses.screen.background import NOT_MARKED
from gtheory.wording import count, join, quote


@dataclass(frozen=True)
class Marks:
    """Arrays with an entry for each span, in the order of doc, start and end. A reading is one coder's of one doc."""

    doc: Array
    coder: Array
    start: Array
    end: Array
    label: Array
    rows: Array  # in the table
    readings: Array  # 2 by readings: the doc and the coder, in that order
    lengths: Array
    docs: Array  # the names, as are the next two
    coders: Array
    labels: Array

    @cached_property
    def panel(self) -> Array:
        """The number of coders of each doc."""
        return np.bincount(self.readings[0], minlength=len(self.docs))

    @cached_property
    def reading(self) -> Array:
        """Each span's."""
        size = len(self.coders)
        return np.searchsorted(self.readings[0] * size + self.readings[1], self.doc * size + self.coder)

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """Each span's start and end, with the docs laid end to end."""
        before = (np.cumsum(self.lengths) - self.lengths)[self.doc]
        return before + self.start, before + self.end


def _naturally(names: pd.Series) -> pd.Index:
    """Sorted as people would, with d2 before d10."""
    digits = re.compile(r"\d+")
    return pd.Index(
        sorted(names.unique(), key=lambda name: (digits.sub(lambda m: m[0].zfill(20), name), name)), dtype=object
    )


def _labels(table: Table, name: str, coding: Coding) -> tuple[Array, Array]:
    codes, found = encode(table.column(name))
    texts = [coding.merge.get(text, text) for text in map(as_text, found)]
    if NOT_MARKED in texts:
        raise DataError(f"The label {quote(NOT_MARKED)} is needed for what a coder left alone. Rename it with `merge`.")
    places, labels = pd.factorize(np.array(texts, dtype=object), sort=True)
    limits.check(len(labels), limits.SPAN_LABELS, "labels of spans", f"Is {quote(name)} the right column?")
    return np.append(places, -1)[codes], labels


def _check_extents(table: Table, start: Array, end: Array, label: Array, room: Array | None) -> None:
    faults = {
        "has only some of a start, an end and a label. Give all, or none for a doc with nothing marked": (
            (np.isnan(start) != np.isnan(end)) | (np.isnan(start) != (label < 0))
        ),
        "ends before it starts": end < start,
        "is empty. The end is the place after the span's last, so add 1 if yours are inclusive": end == start,
        "ends beyond its text. Offsets count from 0, in the same unit as the doc's length": end
        > (np.inf if room is None else room),
    }
    for fault, is_bad in faults.items():
        if is_bad.any():
            edges = ("blank" if np.isnan(edge) else f"{edge:.0f}" for edge in (start[is_bad][0], end[is_bad][0]))
            raise DataError(f"The span in {table.rows_where(is_bad)} (from {' to '.join(edges)}) {fault}.")


def read_marks(
    table: Table,
    names: Columns,
    coding: Coding,
    lengths: Data | None,
    seen: Data | None,
    where: Conditions,
    exclude: Conditions,
) -> tuple[Marks, Table]:
    """The table comes back with the rows chosen, and with all notes and paths."""
    limits.check(len(table.frame), limits.SPANS, "spans", "Analyse a sample of the docs.")
    readings, notes, paths = read_readings(table, names, seen)
    if where or exclude:
        before = len(table.frame)
        table, readings = choose(table, names, readings, where, exclude)
        notes.append(Note("rows_selected", f"Kept {len(table.frame):,} of the {before:,} rows."))
    docs, coders = _naturally(readings["doc"]), _naturally(readings["coder"])
    doc, coder = (
        known.get_indexer((ids := read_names(table, table.column(name), quote(name))).categories)[ids.codes]
        for known, name in ((docs, names.doc), (coders, names.coder))
    )
    start, end = (read_offsets(table, table.column(name), quote(name)) for name in (names.start, names.end))
    (label, labels), (sizes, more) = _labels(table, names.label, coding), read_lengths(table, docs, lengths, names.doc)
    _check_extents(table, start, end, label, None if sizes is None else sizes[doc])
    rows = np.flatnonzero(label >= 0)
    if not len(rows):
        raise DataError("Nobody marked any span, so there is no agreement to measure.")
    columns = np.array([doc[rows], start[rows], end[rows], label[rows], coder[rows]], dtype=np.int64)
    order = np.lexsort(columns[::-1])
    order = order[np.append(True, np.diff(columns[:, order], axis=1).any(axis=0))]
    if repeats := len(rows) - len(order):
        notes.append(Note("repeated_spans", f"A coder's repeat of a span was counted once: {count(repeats, 'row')}."))
    doc, start, end, label, coder = columns[:, order]
    if sizes is None:
        np.maximum.at(sizes := np.zeros(len(docs), dtype=np.int64), doc, end)
        message = (
            "Each doc was taken to end with its last span, which lowers the alphas; F1 is not affected. Give `lengths`."
        )
        notes.append(Note("lengths_assumed", message, warning=True))
    if len(idle := np.setdiff1d(np.arange(len(coders)), coder)):
        notes.append(Note("idle_coders", f"Read docs, but marked nothing at all: {join(coders[idle])}.", warning=True))
    pairs = np.array([docs.get_indexer(readings["doc"]), coders.get_indexer(readings["coder"])])
    found = (rows[order], pairs[:, np.lexsort(pairs[::-1])], sizes, docs.to_numpy(), coders.to_numpy(), labels)
    table = table.noted(
        *notes, *similar_values(names.label, labels.tolist()), *similar_values(names.coder, coders.tolist())
    )
    return Marks(doc, coder, start, end, label, *found), replace(table, paths=(*table.paths, *paths, *more))
