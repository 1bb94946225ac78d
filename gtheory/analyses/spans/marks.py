"""From a table of spans to integer-coded marks, with who read which doc and how long each doc is."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, join, quote, quoted, suggestion
from gtheory.data.background import NOT_MARKED
from gtheory.data.canonical import ranks, scrambled
from gtheory.data.coding import Coding
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io import numbers
from gtheory.io.files import Data, load_table
from gtheory.io.selection import select
from gtheory.io.spans import DOC_LENGTH, UNLABELLED, bad_span_notes, trimmed_by_text, without_bad_spans
from gtheory.io.table import Table, as_text, encode, similar_values

Conditions = Mapping[str, object] | None


_MOST_DECIMALS = 6
_FINE = 50  # steps in the median span, as with milliseconds; a convention
_MOST_STEPS = 1e12  # in one doc, so that the docs end to end fit a 64-bit integer


@dataclass(frozen=True)
class Columns:
    """The user's names for the columns of a table of spans."""

    doc: str
    coder: str
    start: str
    end: str
    label: str | None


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
    steps: int = 1  # to one unit of the table's positions: 100 for times such as 2.72
    tolerance: int = 0  # in steps: edges this close are the same

    @cached_property
    def is_fine(self) -> bool:
        """Whether positions are so fine, as times are, that two coders will seldom set one alike."""
        return bool(self.steps > 1 or np.median(self.end - self.start) >= _FINE)

    def have_same_edges(self, spans: Array, others: Array) -> Array:
        """Say of each two spans whether their starts, and their ends, are within the tolerance."""
        is_same = np.abs(self.start[spans] - self.start[others]) <= self.tolerance
        return is_same & (np.abs(self.end[spans] - self.end[others]) <= self.tolerance)

    @cached_property
    def panel(self) -> Array:
        """The number of coders of each doc."""
        return np.bincount(self.readings[0], minlength=len(self.docs))

    @cached_property
    def reading(self) -> Array:
        """Each span's place among the readings."""
        size = len(self.coders)
        return np.searchsorted(self.readings[0] * size + self.readings[1], self.doc * size + self.coder)

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """Each span's start and end, with the docs laid end to end."""
        before = (np.cumsum(self.lengths) - self.lengths)[self.doc]
        return before + self.start, before + self.end

    @cached_property
    def lots(self) -> Array:
        """A number for each span that settles ties, and owes nothing to names or to the order of the table.

        The numbers are scrambled. In their own order, a chain of equal overlaps would be settled one link at a time.
        """
        if not len(self.doc):
            return np.zeros(0, dtype=np.uint64)
        groupings = [Partition.of(codes, int(codes.max()) + 1) for codes in (self.doc, self.coder, self.label)]
        place = scrambled(scrambled(self.start) + self.end.astype(np.uint64))
        lots = place
        for cells, own in zip(groupings, ranks(groupings, place), strict=True):
            lots = scrambled(lots + own[cells.codes].astype(np.uint64))
        return lots

    @cached_property
    def doc_order(self) -> Array:
        """The docs, in an order that owes nothing to their names."""
        lots = scrambled(self.lengths * (len(self.coders) + 1) + self.panel)
        np.add.at(lots, self.doc, self.lots)
        return np.argsort(lots)

    def as_given(self, positions: Array) -> Array:
        """Return starts or ends in the table's own unit."""
        return positions if self.steps == 1 else positions / self.steps

    def slot(self, spans: Array, others: Array) -> Array:
        """Number each span set against the coder of another span, as span * coders + coder."""
        return spans.astype(np.int64) * len(self.coders) + self.coder[others]


def _read_names(table: Table, column: pd.Series, what: str) -> pd.Categorical:
    """Read a column of names, none of which may be blank."""
    codes, levels = encode(column)
    if (codes < 0).any():
        raise DataError(f"{what} is blank in {table.rows_where(codes < 0)}. Fill it in.")
    return pd.Categorical.from_codes(codes, pd.Index(levels.astype(str), dtype=object))


def read_offsets(table: Table, column: pd.Series, what: str) -> Array:
    """Read a column of offsets or lengths, with NaN where it is blank."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
    else:
        codes, levels = encode(column)
        texts = [as_text(level) for level in levels]
        places = [place for place, text in enumerate(texts) if numbers.looks_numeric(text) and "%" not in text]
        parsed = np.append(np.full(len(texts), np.inf), np.nan)  # what is no number is refused below
        parsed[places] = numbers.parse([texts[place] for place in places], str(column.name), table.decimal_comma)
        values = parsed[codes]
    is_bad = (values < 0) | (values > limits.SIZE)
    if is_bad.any():
        raise DataError(
            f"{what} is {quote(column.iloc[is_bad.argmax()])} in {table.rows_where(is_bad)}. It must be a number "
            f"from 0 to {limits.SIZE:,}."
        )
    return values


def _steps(positions: Array) -> int:
    """Return the smallest power of ten that makes the positions whole, within what can be counted."""
    steps = 1
    while steps < 10**_MOST_DECIMALS and 10 * steps * positions.max() <= _MOST_STEPS:
        if np.abs(positions - np.rint(positions * steps) / steps).max() < 0.1**_MOST_DECIMALS / 2:
            break
        steps *= 10
    return steps


def _ids(table: Table, name: str) -> pd.Categorical:
    return _read_names(table, table.column(name), quote(name))


def _offsets(table: Table, name: str) -> Array:
    return read_offsets(table, table.column(name), quote(name))


def _side_table(data: Data, option: str, other: str, doc: str) -> tuple[Table, pd.Categorical, pd.Series]:
    """Read a table of the doc and one other column: by their names if it has both, and otherwise the first two."""
    if isinstance(data, pd.Series | dict):
        data = pd.Series(data).rename(other).reset_index()
    table = load_table(data)
    if table.frame.shape[1] < 2:
        raise DataError(f"`{option}` needs two columns, the doc and the {other}. It has {quoted(table.frame.columns)}.")
    is_named = table.find(doc) is not None and table.find(other) is not None
    docs = table.column(doc) if is_named else table.frame.iloc[:, 0]
    values = table.column(other) if is_named else table.frame.iloc[:, 1]
    return table, _read_names(table, docs, f"The doc in `{option}`"), values


def _matching(table: Table, name: str, values: object) -> Array:
    """Return which rows hold one of the values."""
    numbered = replace(table, frame=table.frame.reset_index(drop=True))
    return numbered.frame.index.isin(select(numbered, {name: values}, None).frame.index)


def _owner(column: pd.Series, ids: Mapping[str, pd.Series]) -> str | None:
    """Return "doc" or "coder" if the column has one value for each of those."""
    codes = pd.Series(encode(column)[0])
    return next((role for role in ids if codes.groupby(ids[role], observed=True).nunique().max() == 1), None)


def _select(
    table: Table, names: Columns, readings: pd.DataFrame, where: Conditions, exclude: Conditions
) -> tuple[Table, pd.DataFrame]:
    """Apply the conditions. One on what belongs to a doc or a coder chooses readings, and any other only spans."""
    id_columns = {"doc": names.doc, "coder": names.coder}
    ids = {role: pd.Series(_read_names(table, table.column(name), name)) for role, name in id_columns.items()}
    is_blank = np.isnan(_offsets(table, names.start))
    is_kept = np.ones(len(is_blank), dtype=bool)
    for is_wanted, conditions in ((True, where), (False, exclude)):
        for name, values in (conditions or {}).items():
            column = table.column(name)
            roles = [role for role in id_columns if table.find(id_columns[role]) == column.name]
            if roles:
                listed = Table(readings[roles].set_axis([name], axis=1))
                readings = readings[_matching(listed, name, values) == is_wanted]
                continue
            is_hit = _matching(table, name, values)
            owner = None if names.label and column.name == table.find(names.label) else _owner(column, ids)
            if owner:
                readings = readings[readings[owner].isin(ids[owner][is_hit]) == is_wanted]
            else:
                is_kept &= (is_hit == is_wanted) | is_blank
    for role, row_ids in ids.items():
        is_kept &= row_ids.isin(readings[role].unique()).to_numpy()
    if not is_kept.any():
        raise DataError("No row is left after `where` and `exclude`.")
    note = Note("rows_selected", f"Kept {is_kept.sum():,} of the {len(is_kept):,} rows.")
    return table.take(np.flatnonzero(is_kept)).noted(note), readings


def _distinct_readings(docs: pd.Categorical, coders: pd.Categorical) -> pd.DataFrame:
    return pd.DataFrame({"doc": docs, "coder": coders}).drop_duplicates().astype(object)


def _read_readings(table: Table, names: Columns, seen: Data | None, empty: str | None) -> tuple[Table, pd.DataFrame]:
    """Return the table with any further note or path, and a row for each doc and coder who read it."""
    with_rows = _distinct_readings(_ids(table, names.doc), _ids(table, names.coder))
    if seen is None:
        is_blank = np.isnan(_offsets(table, names.start))
        every = [with_rows[role].unique() for role in with_rows]
        size = len(every[0]) * len(every[1])
        if empty == "missing":
            return table, _distinct_readings(_ids(table, names.doc)[~is_blank], _ids(table, names.coder)[~is_blank])
        if len(with_rows) == size:
            return table, with_rows
        if table.documents or is_blank.any():  # the data themselves say who read a doc and marked nothing
            message = (
                '`empty="none"` holds where the data have a coder\'s empty copy of a doc, or a row with no span. '
                f"Taken as never read: {count(size - len(with_rows), 'pair')} of doc and coder with neither. "
                "If they were read, list them in `seen`."
            )
            return (table.noted(Note("absent_readings", message)) if empty else table), with_rows
        if empty == "none":
            limits.check(size, limits.SPANS, "pairs of doc and coder", "List who read what in `seen`.")
            return table, pd.MultiIndex.from_product(every, names=with_rows.columns).to_frame(index=False)
        message = (
            "A coder was taken to have read only the docs in which they marked something. If some read a doc and "
            "marked nothing, these figures are too high: list who read what in `seen`."
        )
        return table.noted(Note("readings_assumed", message, warning=True)), with_rows
    side, docs, coders = _side_table(seen, "seen", names.coder, names.doc)
    listed = _distinct_readings(docs, _read_names(side, coders, "The coder in `seen`"))
    every = pd.concat([listed, with_rows]).drop_duplicates()
    if len(every) > len(listed):
        doc, coder = every.iloc[len(listed)]
        row = table.rows(with_rows.index[(with_rows == [doc, coder]).all(axis=1)])
        raise DataError(
            f"{quote(coder)} has a span in {quote(doc)} ({row}), and `seen` does not list that reading. Add it to "
            "`seen`, or choose docs and coders with `where`."
        )
    return replace(table, paths=(*table.paths, *side.paths)), listed


def _read_lengths(table: Table, docs: pd.Index, given: Data | None, doc: str) -> tuple[Table, Array | None]:
    """Return the table with any further path, and the docs' lengths if they are given or all texts are known."""
    if given is None and DOC_LENGTH in table.frame and table.find(doc) != DOC_LENGTH:
        given = pd.DataFrame({doc: table.column(doc), "length": table.frame[DOC_LENGTH]})
    if given is None:
        if not all(name in table.documents for name in docs):
            return table, None
        texts = [table.documents[name] for name in docs]
        return table, np.array([len(text) if isinstance(text, str) else sum(map(len, text)) for text in texts])
    side, names, column = _side_table(given, "lengths", "length", doc)
    values = pd.Series(read_offsets(side, column, "A length in `lengths`"), np.asarray(names))
    by_doc = values.dropna().groupby(level=0)
    is_ambiguous = by_doc.nunique() > 1
    if is_ambiguous.any():
        raise DataError(f"`lengths` gives {quote(is_ambiguous.idxmax())} more than one length. Keep one.")
    lengths = by_doc.first().reindex(docs)
    lacking = docs[lengths.isna()]
    if len(lacking):
        hint = suggestion(lacking[0], names.categories)
        raise DataError(f"`lengths` lacks the doc {quoted(lacking, most=3)}.{hint} Add it.")
    return replace(table, paths=(*table.paths, *side.paths)), lengths.to_numpy(float)


def _natural_order(names: pd.Series) -> pd.Index:
    """Return the distinct names sorted as people would, with d2 before d10."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name

    return pd.Index(sorted(names.unique(), key=key), dtype=object)


def _places(ids: pd.Categorical, known: pd.Index) -> Array:
    return known.get_indexer(ids.categories)[ids.codes]


def _read_labels(table: Table, name: str, coding: Coding) -> tuple[Array, Array]:
    """Return each row's label as a code, with -1 for a blank, and the labels' names."""
    codes, levels = encode(table.column(name))
    texts = [coding.merge.get(text, text) for text in map(as_text, levels)]
    if NOT_MARKED in texts:
        raise DataError(f"The label {quote(NOT_MARKED)} is needed for what a coder left alone. Rename it with `merge`.")
    places, labels = pd.factorize(np.array(texts, dtype=object), sort=True)
    limits.check(len(labels), limits.SPAN_LABELS, "labels of spans", f"Is {quote(name)} the right column?")
    return np.append(places, -1)[codes], labels


def _bad_spans(table: Table, start: Array, end: Array, label: Array, room: Array | float) -> tuple[Array, list[Note]]:
    """Find the spans that are incomplete, empty or outside their text, and say what is wrong with them."""
    is_partial = (np.isnan(start) != np.isnan(end)) | (np.isnan(start) != (label < 0))
    faults = [
        (is_partial, "has only some of a start, an end and a label. Give all, or none for a doc with nothing marked"),
        (end < start, "ends before it starts"),
        (end == start, "is empty. The end is the place after the span's last, so add 1 if yours are inclusive"),
        (end > room, "ends beyond its text. Offsets count from 0, in the same unit as the doc's length"),
    ]
    found = np.zeros(len(start), dtype=bool)
    said = []
    for is_bad, fault in faults:
        if (is_new := is_bad & ~found).any():
            edges = ("blank" if np.isnan(edge) else f"{edge:.15g}" for edge in (start[is_new][0], end[is_new][0]))
            said.append(f"The span in {table.rows_where(is_new)} (from {' to '.join(edges)}) {fault}.")
        found |= is_bad
    return found, bad_span_notes(said, int(found.sum()), int((found | (label >= 0)).sum()))


def _notes(marks: Marks, names: Columns, repeats: int, has_lengths: bool, has_tolerance: bool) -> list[Note]:
    notes = []
    if repeats:
        notes.append(Note("repeated_spans", f"A coder's repeat of a span was counted once: {count(repeats, 'row')}."))
    if not has_lengths:
        message = (
            "Each doc was taken to end with its last span, which lowers the alphas; F1 is not affected. Give `lengths`."
        )
        notes.append(Note("lengths_assumed", message))
    idle = np.delete(marks.coders, marks.coder)
    if len(idle):
        notes.append(Note("idle_coders", f"Read docs, but marked nothing at all: {join(idle)}.", warning=True))
    if marks.steps > 1 and not has_tolerance:
        message = (
            "The positions have decimals, as times do, and two coders seldom set a time exactly alike. "
            "Say how close is close enough with `tolerance`."
        )
        notes.append(Note("decimal_positions", message, warning=True))
    if names.label:
        notes += similar_values(names.label, marks.labels.tolist())
    else:
        notes.append(Note("no_labels", "The spans have no labels, so only their places were compared."))
    notes += similar_values(names.coder, marks.coders.tolist())
    return notes


def read_marks(
    table: Table,
    names: Columns,
    coding: Coding,
    lengths: Data | None,
    seen: Data | None,
    where: Conditions,
    exclude: Conditions,
    accept: Collection[str],
    tolerance: float | None,
    empty: str | None,
) -> tuple[Marks, Table]:
    """Check and code the spans. The table comes back with the rows chosen, and with all notes and paths."""
    limits.check(len(table.frame), limits.SPANS, "spans", "Analyse a sample of the docs.")
    table, readings = _read_readings(table, names, seen, empty)
    if where or exclude:
        table, readings = _select(table, names, readings, where, exclude)
    docs = _natural_order(readings["doc"])
    coders = _natural_order(readings["coder"])
    doc = _places(_ids(table, names.doc), docs)
    coder = _places(_ids(table, names.coder), coders)
    start = _offsets(table, names.start)
    end = _offsets(table, names.end)
    if names.label:
        label, labels = _read_labels(table, names.label, coding)
    else:
        label = np.where(np.isnan(start), -1, 0)
        labels = np.array([UNLABELLED], dtype=object)
    table, sizes = _read_lengths(table, docs, lengths, names.doc)
    is_bad, bad_notes = _bad_spans(table, start, end, label, np.inf if sizes is None else sizes[doc])
    table = without_bad_spans(table.noted(*bad_notes), accept)
    if (column := table.find("text")) is not None and not table.documents:
        start, end, trim_notes = trimmed_by_text(table.frame[column], start, end)
        table = table.noted(*trim_notes)

    marked = np.flatnonzero((label >= 0) & ~is_bad)
    if not len(marked):
        raise DataError("Nobody marked any span, so there is no agreement to measure.")
    steps = _steps(np.append(start[marked], end[marked]))
    start = np.rint(start * steps)
    end = np.maximum(np.rint(end * steps), start + 1)
    keys = np.array([doc[marked], start[marked], end[marked], label[marked], coder[marked]], dtype=np.int64)
    order = np.lexsort(keys[::-1])
    order = order[np.append(True, np.diff(keys[:, order], axis=1).any(axis=0))]  # without repeats
    doc, start, end, label, coder = keys[:, order]
    last_ends = np.zeros(len(docs), dtype=np.int64)
    np.maximum.at(last_ends, doc, end)
    pairs = np.array([docs.get_indexer(readings["doc"]), coders.get_indexer(readings["coder"])])
    marks = Marks(
        doc=doc,
        coder=coder,
        start=start,
        end=end,
        label=label,
        rows=marked[order],
        readings=pairs[:, np.lexsort(pairs[::-1])],
        lengths=last_ends if sizes is None else np.maximum(np.rint(sizes * steps).astype(np.int64), last_ends),
        docs=docs.to_numpy(),
        coders=coders.to_numpy(),
        labels=labels,
        steps=steps,
        tolerance=int(min(round((tolerance or 0) * steps, _MOST_DECIMALS), _MOST_STEPS)),
    )
    return marks, table.noted(*_notes(marks, names, len(marked) - len(order), sizes is not None, tolerance is not None))
