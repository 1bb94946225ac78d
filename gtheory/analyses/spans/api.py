"""Agreement on spans, why coders differ, and the spans to ship."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from gtheory.analyses.result import Result, analysis, kept, origin, warn
from gtheory.analyses.spans import text, unmarked
from gtheory.analyses.spans.coefficients import SpanAgreement, clear_spans, measure
from gtheory.analyses.spans.marks import Columns, Marks, read_marks
from gtheory.analyses.spans.matching import Overlaps, match
from gtheory.analyses.spans.merged import derived_coders
from gtheory.analyses.spans.units import Units, align, without_overlaps
from gtheory.core import arguments, limits, progress
from gtheory.core.doubts import answered
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.options import Accept, Column, Conditions, Confidence, Empty, InputTable, Merges, Seed, between
from gtheory.core.questions import OpenQuestions
from gtheory.data.answers import read_answers
from gtheory.data.background import NOT_MARKED
from gtheory.data.coding import Coding
from gtheory.data.tally import NONE
from gtheory.design.lattice import Array
from gtheory.io.conll_writing import write_conll
from gtheory.io.files import Data, as_source, load_table, loaded
from gtheory.io.spans import LAYER, doubtful_coders, layers
from gtheory.io.table import Table, as_text
from gtheory.render.document import Section
from gtheory.render.methods import Method

Tolerance = Annotated[float, between(0, limits.SIZE)]

_MOST_PLACES = 100
_OTHER_WAYS = {"readings_assumed": unmarked.if_all_were_read, "assumed_seen": unmarked.if_none_was_read}
_UNDECIDED = -2  # in place of an adjudicator's label


@dataclass(frozen=True, eq=False, repr=False)
class Spans(Result):
    """How far coders agree on spans, why they differ, and their spans aligned."""

    _agreement: SpanAgreement
    _units: Units
    _source: Table
    _decided: Array  # each unit's label from an adjudicator
    _confidence: float | None
    _seed: int

    _KIND = "spans"
    _TABLES = (
        text.COEFFICIENTS_TABLE,
        text.DISAGREEMENTS_TABLE,
        text.TOLERANCES_TABLE,
        text.CATEGORIES_TABLE,
        text.CODERS_TABLE,
        text.PLACES_TABLE,
        text.UNITS_TABLE,
        text.FINAL_TABLE,
    )

    @property
    def coefficients(self) -> pd.DataFrame:
        """Pairwise F1 in three forms and the unitizing alphas, with intervals over the docs.

        The rows are `f1, f1_unlabelled, f1_overlap, u_alpha, binary_u_alpha, alpha_2004`.
        """
        return self._agreement.coefficients.copy()

    @property
    def disagreements(self) -> pd.DataFrame:
        """Between pairs of coders: spans that one missed, and those with other edges, another label, or both.

        The rows are `missed, boundary, label, both`.
        """
        return self._agreement.disagreements.copy()

    @property
    def tolerances(self) -> pd.DataFrame:
        """F1 and the shares of the disagreements, by how close two edges must be to count as the same."""
        return self._agreement.tolerances.copy()

    @property
    def categories(self) -> pd.DataFrame:
        """For each label, weakest first: its agreement, and the shares of its disagreements."""
        return self._agreement.categories.copy()

    @property
    def coders(self) -> pd.DataFrame:
        """For each coder: their agreement, how much they mark against the others, and whether that is `flagged`.

        `ratio` is their number of spans over the others'. `overlooked` is the share of the others' spans that they left
        alone, and `extra` is the reverse.
        """
        return self._agreement.coders.copy()

    @property
    @kept
    def places(self) -> pd.DataFrame:
        """The 100 places where coders differ most, with what each did."""
        disagreement = self._units.disagreement()
        worst = np.argsort(-disagreement, kind="stable")[: min(_MOST_PLACES, np.count_nonzero(disagreement))]
        table = self._with_text(self._where(worst))
        return table.assign(coders=self._units.panel[worst], votes=text.votes(self._units, worst))

    @property
    @kept
    def units(self) -> pd.DataFrame:
        """A long table, with a row for each place that anyone marked and each coder of its doc.

        `own_start, own_end` are the coder's own edges.
        """
        marks = self._units.marks
        units, coders, spans = self._units.rows
        is_unmarked = spans == NONE
        table = self._where(units)
        table.insert(2, "coder", marks.coders[coders])
        table.insert(3, "label", np.where(is_unmarked, NOT_MARKED, marks.labels[marks.label[spans]]))
        dtype = "Int64" if marks.steps == 1 else float
        table["own_start"] = pd.Series(marks.as_given(marks.start[spans]), dtype=dtype).mask(is_unmarked)
        table["own_end"] = pd.Series(marks.as_given(marks.end[spans]), dtype=dtype).mask(is_unmarked)
        return table

    @property
    @kept
    def final(self) -> pd.DataFrame:
        """The spans to ship: the units that the vote, or an adjudicator, gives a label.

        `save` to a .conll file writes them as tags.
        """
        voted = self._units.final_labels(self._seed)
        is_decided = self._decided != _UNDECIDED
        labels = np.where(is_decided, self._decided, voted.labels)
        units = np.flatnonzero(labels != NONE)
        table = self._where(units)
        table["label"] = self._units.marks.labels[labels[units]]
        table["source"] = np.select([is_decided, voted.is_tied], ["decision", "tie"], voted.method)[units]
        table["probability"] = np.where(is_decided, 1.0, voted.probability)[units]
        coders_nest_spans = any(note.code == "own_overlaps" for note in self.notes)
        if not coders_nest_spans:
            table = self._without_overlaps(table)
        return self._with_text(table[["doc", "start", "end", "label", "probability", "source", "unit"]])

    def _where(self, units: Array) -> pd.DataFrame:
        """Start a table of these units with their numbers, which count from 1, and their places."""
        marks = self._units.marks
        spans = self._units.anchors[units]
        docs = marks.docs[marks.doc[spans]]
        start = marks.as_given(marks.start[spans])
        end = marks.as_given(marks.end[spans])
        return pd.DataFrame({"unit": units + 1, "doc": docs, "start": start, "end": end})

    def _anchors(self, table: pd.DataFrame) -> Array:
        """Return the span that anchors each unit of a table."""
        return self._units.anchors[table["unit"].to_numpy() - 1]

    def _with_text(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the words of each unit, if they are known."""
        if not self._source.documents and self._source.find("text") is None:
            return table
        return table.assign(text=_texts(self._source, self._units.marks, self._anchors(table)))

    def _without_overlaps(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the likelier of any two final spans that overlap."""
        start, end = self._units.marks.edges
        spans = self._anchors(table)
        rows = without_overlaps(start[spans], end[spans], table["probability"].to_numpy())
        return table.iloc[rows].reset_index(drop=True)

    def _as_conll(self) -> str:
        if not self._source.documents:
            raise GTheoryError('CoNLL needs the docs\' texts, and a table of spans has none. Save the table "final".')
        final = self.final
        flat = self._without_overlaps(final)
        warn(text.conll_notes(len(final) - len(flat)))
        return write_conll({doc: self._source.documents[doc] for doc in self._units.marks.docs}, flat)

    def _content(self, format: str, table: str | None, detail: str) -> bytes:
        if format == "conll":
            return self._as_conll().encode(errors="backslashreplace")
        return super()._content(format, table, detail)

    def _results(self) -> dict[str, pd.DataFrame]:
        """Return the tables for JSON. The two long ones are given only by name."""
        return {name: self._table(name) for name in self._table_names() if name not in ("units", "final")}

    def _section(self) -> Section:
        return text.section(self._units.marks, self._agreement, self.places, self._confidence)

    def _method(self) -> Method:
        return text.method(self._units.marks, self._confidence, self._inputs)


def _holds_whole_docs(column: pd.Series, marks: Marks) -> bool:
    """Whether a column of texts repeats each doc's whole text, and does not give each span's own words."""
    texts = column.iloc[marks.rows].astype("string").array
    spans = pd.DataFrame({"doc": marks.doc, "start": marks.start, "end": marks.end, "text": texts}).dropna()
    places = spans.drop_duplicates()
    places = places[places["doc"].duplicated(keep=False)]  # only a doc with several can tell
    is_repeated = places.duplicated(["doc", "text"], keep=False)
    is_long_enough = places["end"] <= places["text"].str.len()
    return bool(marks.steps == 1 and 2 * (is_repeated & is_long_enough).sum() > len(places))


def _texts(source: Table, marks: Marks, spans: Array) -> list[str | None]:
    """Return the spans' words, from the docs' texts or tokens or, failing those, from a column named text."""
    column = None if source.find("text") is None else source.column("text")
    holds_whole_docs = column is not None and _holds_whole_docs(column, marks)
    tokens: dict[str, list[str]] = {}
    texts: list[str | None] = []
    for span in spans:
        doc = marks.docs[marks.doc[span]]
        extent = slice(marks.start[span], marks.end[span])
        document = source.documents.get(doc)
        if isinstance(document, str):
            texts.append(document[extent])
        elif document is not None:
            if doc not in tokens:
                tokens[doc] = [token for sentence in document for token in sentence]
            texts.append(" ".join(tokens[doc][extent]))
        elif column is None or pd.isna(column.iat[marks.rows[span]]):
            texts.append(None)
        else:
            cell = str(column.iat[marks.rows[span]])
            texts.append(cell[extent] if holds_whole_docs else cell)
    return texts


def _load(
    data: Data, where: Conditions | None, exclude: Conditions | None
) -> tuple[Table, dict[str, Any], dict[str, Any]]:
    """Return the table, with an export's layer chosen, and what is left of `where` and `exclude`."""
    table = data if isinstance(data, Table) else loaded(replace(as_source(data), spans=True))
    has_layers = LAYER in table.ids and bool(layers(table) or table.documents)

    def split(given: Conditions | None) -> tuple[dict[str, Any], dict[str, Any]]:
        conditions = arguments.mapping("where", given, '{"coder": ["w1"]}')
        on_layer = {name: values for name, values in conditions.items() if has_layers and table.find(name) == LAYER}
        return on_layer, {name: values for name, values in conditions.items() if name not in on_layer}

    layers_kept, other_where = split(where)
    layers_excluded, other_exclude = split(exclude)
    return load_table(table, layers_kept, layers_excluded), other_where, other_exclude


def _read_decisions(units: Units, given: InputTable | None, coding: Coding) -> tuple[Array, tuple[str, ...]]:
    """Return each unit's label from an adjudicator, and the paths that were read."""
    decided = np.full(len(units.anchors), _UNDECIDED)
    if given is None:
        return decided, ()
    answers = read_answers(given, "decisions", 1, coding)
    numbers = pd.Index((np.arange(len(decided)) + 1).astype(str), dtype=object)
    places = answers.places(numbers)
    decided[places] = answers.classes([NOT_MARKED, *units.marks.labels]) - 1  # so that not marked is NONE
    return decided, answers.table.paths


def _label_column(table: Table, label: str) -> str | None:
    """Return the column of labels. There is none if the caller says so, or if no other column holds any."""
    if (column := table.find(label)) is not None:
        return label if table.frame[column].map(as_text).any() else None
    if label == "none" or (label == "label" and table.frame.shape[1] == 4):
        return None
    raise DataError(f'{table.lacks(label)} If the spans have no labels, give `label="none"`.')


def _notes(marks: Marks, overlaps: Overlaps) -> list[Note]:
    clashes = int((~clear_spans(marks, overlaps, by_label=False)).sum())
    with_same_label = int((~clear_spans(marks, overlaps, by_label=True)).sum())
    return text.notes(marks, clashes, with_same_label)


def _with_unmarked_weighed(marks: Marks, matches: Array, notes: Sequence[Note]) -> Iterator[Note]:
    """Stop where it matters whether docs without spans were read. Where it hardly does, the warning is only a note."""
    for note in notes:
        if not (note.warning and note.code in _OTHER_WAYS):
            yield note
            continue
        other = _OTHER_WAYS[note.code](marks, matches)
        if other.is_to_be_asked:
            raise OpenQuestions([text.unmarked_question(note, other)])
        yield replace(note, warning=not other.is_slight)


@analysis
def spans(
    data: Data,
    *,
    doc: Column = "doc",
    coder: Column = "coder",
    start: Column = "start",
    end: Column = "end",
    label: Column = "label",
    tolerance: Tolerance | None = None,
    lengths: InputTable | None = None,
    seen: InputTable | None = None,
    empty: Empty | None = None,
    decisions: InputTable | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    merge: Merges | None = None,
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> Spans:
    """Agreement on spans such as entities or errors, why the coders differ, and the spans to ship.

    Args:
        data: A row for each span: a DataFrame, a path, several paths or a `Source`. A row with no start, end or label
            says that the coder read the doc and marked nothing.
        tolerance: Count two edges as the same if they are this close, in the unit of the positions: seconds for ELAN
            and Praat.
        lengths: A table of doc and length, in the unit of the positions. The alphas need it to know how much was left
            unmarked.
        seen: A table of doc and coder that says who read what, so that a coder who marked nothing is counted too.
        empty: In place of `seen`, what it means that a coder has no span in a doc: they found nothing to mark (none),
            or they never read it (missing).
        decisions: A table of unit and label that settles the final spans, from an adjudicator or from final labels. The
            table "units" names the units.

    Columns:
        doc: The column that names the text or recording, or none if all spans are in one.
        coder: The column that says who marked the span.
        start: The column that says where each span starts, counting from 0. Times may have decimals.
        end: The column that says where each span ends: the first position that is not in it.
        label: The column of labels, or none if the spans have no labels.

    Returns:
        A `Spans`, with the `coefficients`, the `disagreements` by kind, and the `final` spans.

    Example:
        >>> import pandas as pd
        >>> rows = [("d1", "ann", 0, 2, "PER"), ("d1", "bob", 0, 2, "PER")]
        >>> rows += [("d2", "ann", 3, 5, "LOC"), ("d2", "bob", 3, 6, "LOC")]
        >>> table = pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label"])
        >>> result = gt.spans(table, lengths={"d1": 10, "d2": 10})
        >>> print(result.coefficients.at["f1", "estimate"])
        0.5
    """
    coding = Coding.checked(None, None, (), merge, None)
    table, other_where, other_exclude = _load(data, where, exclude)
    names = Columns(doc, coder, start, end, _label_column(table, label))
    if doc == "none" and table.find(doc) is None:
        table = replace(table, frame=table.frame.assign(none="all"))
    accepted = arguments.names(accept)
    if empty and seen is not None:
        raise GTheoryError("`seen` says who read what, so `empty` has no effect. Leave one of them out.")
    marks, table = read_marks(
        table, names, coding, lengths, seen, other_where, other_exclude, accepted, tolerance, empty
    )
    settled_here = ("doubtful_coder", "assumed_seen") if empty or seen is not None else ("doubtful_coder",)
    notes = answered((note for note in table.notes if note.code not in settled_here), accepted)
    if text.DERIVED_CODER not in accepted:
        notes += tuple(doubtful_coders(marks.coders))  # of those who are left after `where` and `exclude`
    if marks.panel[marks.doc].max() < 2:
        raise DataError(
            "No doc with a span was read by two coders, so there is no agreement to measure. Check `doc` and `coder`. "
            "For a corpus labelled once, check it for likely errors instead."
        )
    progress.announce("Spans: overlaps")
    overlaps = Overlaps.of(marks)
    outcomes = match(marks, overlaps)
    if text.DERIVED_CODER not in accepted and (derived := list(derived_coders(marks, outcomes.exact))):
        raise OpenQuestions([text.derived_question(coder, derived)])
    notes = tuple(_with_unmarked_weighed(marks, outcomes.exact, notes))
    progress.announce("Spans: agreement")
    agreement = measure(marks, overlaps, outcomes, confidence)
    progress.announce("Spans: aligning")
    units = align(marks, overlaps)
    decided, paths = _read_decisions(units, decisions, coding)
    notes = (*notes, *_notes(marks, overlaps))
    inputs: dict[str, Any] = {"where": where or {}, "exclude": exclude or {}}
    for name, side in (("lengths", lengths), ("seen", seen), ("decisions", decisions)):
        if isinstance(side, pd.DataFrame | pd.Series | dict | Table):
            inputs[name] = "a table"
    provenance = origin(replace(table, paths=(*table.paths, *paths)), **inputs)
    return Spans(notes, agreement, units, table, decided, confidence, seed, **provenance)
