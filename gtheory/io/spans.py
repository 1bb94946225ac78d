"""What all readers of spans share: checking offsets against the text, trimming edges, and making the table.

The texts that offsets point into are never changed.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.core.wording import count, join, quote, quoted
from gtheory.design.lattice import Array
from gtheory.design.roles import says, words_of
from gtheory.io.table import Document, Table, as_text

COLUMNS = ("doc", "coder", "start", "end", "label")
LAYER = "question"
DOC_LENGTH = "doc_length"  # a column that does in place of `lengths`
UNLABELLED = "span"  # the label of every span, where none has one
_NO_LABEL = "no label"  # and that of a span without one, beside others
_BAD_SPANS = "bad_spans"
_MOST_LISTED = 100  # bad spans

# What an export holds beside people's work, in the words that follow its count.
SOURCES = "source files"
INITIAL = "versions from before anyone annotated"
UNOPENED = "documents that were locked or never opened"
_NOBODYS_WORK = {SOURCES, INITIAL, UNOPENED, "unseen", "unanswered"}

# The units in which tools count offsets, and what in a text makes each differ from code points.
POINTS = "code points"
UTF16 = "UTF-16 units"
LINES = "characters with a Windows line end as one"
_COUNTED_OTHERWISE = {UTF16: re.compile("[\U00010000-\U0010ffff]"), LINES: re.compile("\r\n")}

Range = tuple[int, int]
Span = tuple[int, int, str]


@dataclass(frozen=True)
class Mark:
    """A span as it was exported."""

    start: int
    end: int
    labels: Sequence[str]
    text: str | None = None  # the export's own copy
    layer: str = ""
    target: str = ""  # the tool's name for the text that it is in


@dataclass(frozen=True)
class Annotation:
    """What one coder marked in one layer of one document, which may be nothing."""

    doc: str
    coder: str
    text: Document
    spans: Sequence[Span]  # a label may be blank
    layer: str = ""
    faults: Sequence[str] = ()  # what is wrong with each further span, which cannot be used


def in_points(text: str, marks: Sequence[Mark], unit: str) -> list[Range | None]:
    """Convert offsets to code points. A span that is empty, reversed, past the end or within a character gives None."""
    step = 1 if unit == UTF16 else -1
    matches = _COUNTED_OTHERWISE[unit].finditer(text) if unit != POINTS else ()
    shifts = [match.start() + step * before for before, match in enumerate(matches)]
    halves = {place + 1 for place in shifts} if unit == UTF16 else set()
    ranges: list[Range | None] = []
    for mark in marks:
        start = mark.start - step * bisect_left(shifts, mark.start)
        end = mark.end - step * bisect_left(shifts, mark.end)
        is_possible = 0 <= start < end <= len(text) and not {mark.start, mark.end} & halves
        ranges.append((start, end) if is_possible else None)
    return ranges


def _spaced(text: str) -> str:
    return re.sub(r"\s|\\n", " ", text).strip()  # tools write a line break in their copy as a space, or escape it


def _holds(text: str, mark: Mark, place: Range) -> bool:
    """Say whether the text has there what the span's own copy says, if it has a copy."""
    piece = text[place[0] : place[1]]
    return mark.text is None or piece == mark.text or _spaced(piece) == _spaced(mark.text)


def _fitting_ranges(text: str, marks: Sequence[Mark], unit: str) -> list[Range]:
    pairs = zip(marks, in_points(text, marks, unit), strict=True)
    return [place for mark, place in pairs if place and _holds(text, mark, place)]


def offset_fit(text: str, marks: Sequence[Mark], unit: str) -> tuple[int, int]:
    """Count the spans that are possible in this text, and those of their edges that are the edges of words."""
    ranges = _fitting_ranges(text, marks, unit)
    edges = [(text[start], text[max(start - 1, 0) : start]) for start, _ in ranges]
    edges += [(text[end - 1], text[end : end + 1]) for _, end in ranges]
    return len(ranges), sum(not inner.isspace() and not outer.isalnum() for inner, outer in edges)


def _fault(text: str, mark: Mark, place: Range | None, unit: str) -> str:
    if place:
        problem = f"should be {quote(mark.text)}, but the text there is {quote(text[place[0] : place[1]])}"
    elif mark.start >= mark.end:
        problem = "is empty or reversed"
    else:
        problem = f"does not fit the text of {len(text):,} characters, counting in {unit}"
    return f"the span from {mark.start} to {mark.end} {problem}"


def locate(text: str, marks: Sequence[Mark], unit: str) -> tuple[list[Range | str], list[Note]]:
    """Return each span's range in code points, or else what is wrong with it.

    Another unit is taken only where every span has a copy of its text, and more of them then fit.
    """
    others = (UTF16, LINES) if all(mark.text is not None for mark in marks) else ()
    best = max((unit, *others), key=lambda tried: len(_fitting_ranges(text, marks, tried)))
    pairs = zip(marks, in_points(text, marks, best), strict=True)
    found = [place if place and _holds(text, mark, place) else _fault(text, mark, place, best) for mark, place in pairs]
    message = f"Some offsets count {best}, as the spans' own text shows, and were turned into {POINTS}."
    return found, [] if best == unit else [Note("span_offsets", message)]


def spans_of(text: str, marks: Sequence[Mark], unit: str) -> tuple[list[Span], list[str], list[Note]]:
    """Return a span for each label of each mark that fits the text, what is wrong with the others, and notes."""
    places, offset_notes = locate(text, marks, unit)
    spans = []
    faults = []
    notes = []
    for place, mark in zip(places, marks, strict=True):
        labels = [label for label in mark.labels if label] or [""]
        if isinstance(place, str):
            faults.append(place)
        else:
            spans += [(*place, label) for label in labels]
        if len(labels) > 1:
            notes.append(Note("span_labels", "A span with several labels was read as a span for each label."))
    return spans, faults, [*notes, *offset_notes]


def _shared_documents(annotations: Sequence[Annotation]) -> dict[str, Document]:
    """Return each document's text, once it is known to be the same for all its coders."""
    firsts: dict[str, Annotation] = {}
    for other in annotations:
        first = firsts.setdefault(other.doc, other)
        if other.text != first.text:
            place = len(commonprefix([str(first.text), str(other.text)]))
            excerpt = slice(place, place + 20)
            raise DataError(
                f"The text of document {quote(other.doc)} differs from offset {place}: {quote(first.coder)} has "
                f"{first.text[excerpt]!r} and {quote(other.coder)} has {other.text[excerpt]!r}. "
                "Offsets can be compared only in the same text, so correct one copy."
            )
    return {doc: first.text for doc, first in firsts.items()}


def _latest(annotations: Sequence[Annotation]) -> tuple[list[Annotation], list[Note]]:
    """Keep a coder's last annotation of each document and layer, with a note if there were earlier ones."""
    latest = {(one.doc, one.coder, one.layer): one for one in annotations}
    earlier = [one for one in annotations if latest[one.doc, one.coder, one.layer] is not one]
    if not earlier:
        return list(latest.values()), []
    changed = [one for one in earlier if sorted(one.spans) != sorted(latest[one.doc, one.coder, one.layer].spans)]
    example = (changed or earlier)[0]
    message = (
        f"A coder went over a document again {count(len(earlier), 'time')}, as {quote(example.coder)} did over "
        f"{quote(example.doc)}, with other spans in {len(changed):,}. Only the last in the export was kept."
    )
    return list(latest.values()), [Note("span_repeats", message, warning=bool(changed))]


def _trimmed(text: Document, span: Span) -> Span:
    """Take the white space off a span's edges. A span of nothing else stays as it is."""
    start, end, label = span
    if not isinstance(text, str) or text[start:end].isspace():
        return span
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip()), label


def _trim_notes(trimmed: int, total: int) -> list[Note]:
    message = f"Spaces or line breaks at the edge were trimmed from {trimmed:,} of {count(total, 'span')}."
    return [Note("trimmed_spans", message)] if trimmed else []


def trimmed_by_text(texts: pd.Series, start: Array, end: Array) -> tuple[Array, Array, list[Note]]:
    """Trim the spans of a plain table, where a column holds each span's own text, as its length shows.

    A CSV file's cell loses the spaces before it unless it is quoted, and such a span is left as it is.
    """
    cells = [cell if isinstance(cell, str) else "" for cell in texts.tolist()]
    sizes = np.array([(len(cell), len(cell.lstrip()), len(cell.rstrip())) for cell in cells])
    whole, without_first, without_last = sizes.T
    is_own = whole == end - start
    total = int(np.isfinite(start).sum())
    if 2 * is_own.sum() <= total:
        return start, end, []
    is_padded = is_own & (without_first > 0) & (np.minimum(without_first, without_last) < whole)
    notes = _trim_notes(int(is_padded.sum()), total)
    return np.where(is_padded, end - without_first, start), np.where(is_padded, start + without_last, end), notes


def _span_notes(annotations: Sequence[Annotation], blank: str) -> list[Note]:
    """Count the spans that are trimmed and those with no label, and list those that cannot be used."""
    total = sum(len(one.spans) for one in annotations)
    notes = _trim_notes(sum(_trimmed(one.text, span) != span for one in annotations for span in one.spans), total)
    labels: dict[str, list[str]] = defaultdict(list)
    for one in annotations:
        labels[one.layer] += [label for _, _, label in one.spans]
    shares = [
        f"{own.count(''):,} of {len(own):,}" + (f" in {quote(layer)}" if len(labels) > 1 else "")
        for layer, own in labels.items()
        if not all(own)
    ]
    if shares:
        message = f"Unlabelled spans were read as {quote(blank)}: {join(shares)}."
        is_mixed = any(any(own) and not all(own) for own in labels.values())
        notes.append(Note("unlabelled_spans", message, warning=is_mixed))
    faults = [
        f"In document {quote(one.doc)} of {quote(one.coder)}, {fault}." for one in annotations for fault in one.faults
    ]
    return notes + bad_span_notes(faults, len(faults), total + len(faults))


def bad_span_notes(faults: Sequence[str], bad: int, total: int) -> list[Note]:
    """List the spans that cannot be used, in a sentence for each fault. `without_bad_spans` acts on the note."""
    listed = " ".join(faults[:_MOST_LISTED])
    rest = f" Those are the first {_MOST_LISTED}." if len(faults) > _MOST_LISTED else ""
    message = f"{bad:,} of {count(total, 'span')} cannot be used. {listed}{rest}"
    return [Note(_BAD_SPANS, message, warning=True)] if faults else []


def doubtful_coders(coders: Iterable[str]) -> list[Note]:
    """Warn of a coder whose name is that of a final version or of a model's output."""
    names = sorted(coder for coder in coders if says(coder, "settled") or "prediction" in words_of(coder))
    message = (
        f"Read as a coder: {quoted(names)}. If that is a final version or a model's output, this is not the "
        "agreement between coders: leave it out with `exclude`."
    )
    return [Note("doubtful_coder", message, warning=True)] if names else []


def without_bad_spans(table: Table, accept: Collection[str]) -> Table:
    """Stop if a reader found spans that cannot be used, unless the user accepts that they are left out."""
    bad = next((note for note in table.notes if note.code == _BAD_SPANS and note.warning), None)
    if bad is None:
        return table
    if _BAD_SPANS not in accept:
        advice = "Correct them, or restore any text that was changed after it was annotated. Or leave them out?"
        answer = Answer("they are to be left out", {"accept": [_BAD_SPANS]})
        raise OpenQuestions([Question(_BAD_SPANS, f"{bad.message} {advice}", [answer])])
    left_out = Note(_BAD_SPANS, f"{bad.message} They were left out, as if the coder had not marked them.")
    return replace(table, notes=tuple(left_out if note is bad else note for note in table.notes))


def span_table(annotations: Sequence[Annotation], notes: Sequence[Note]) -> Table:
    """Make a row of each span, and one with blanks where a coder marked nothing.

    With several layers there is one more column, which `one_layer` takes away.
    """
    documents = _shared_documents(annotations)
    latest, repeat_notes = _latest(annotations)
    blank = _NO_LABEL if any(label for one in latest for _, _, label in one.spans) else UNLABELLED
    rows: list[tuple[object, ...]] = []
    for one in latest:
        spans = sorted(_trimmed(one.text, span) for span in one.spans)
        rows += [(one.doc, one.coder, start, end, label or blank, one.layer) for start, end, label in spans]
        if not one.spans:
            rows.append((one.doc, one.coder, None, None, "", one.layer))
    frame = pd.DataFrame(rows, columns=[*COLUMNS, LAYER], index=range(1, len(rows) + 1), dtype=object)
    frame = frame.astype({"start": "Int64", "end": "Int64"})
    if len({one.layer for one in latest}) <= 1:
        frame = frame.drop(columns=LAYER)
    own_notes = [*repeat_notes, *_span_notes(latest, blank), *doubtful_coders({one.coder for one in latest})]
    distinct_notes = tuple(dict.fromkeys([*notes, *own_notes]))
    return Table(frame, distinct_notes, ids=("doc", "coder", "label", LAYER), documents=documents)


def layers(table: Table) -> list[str]:
    """Return the names of the layers in a table of spans that has several."""
    return sorted(set(table.frame[LAYER])) if (table.documents or table.is_timed) and LAYER in table.frame else []


def one_layer(table: Table) -> Table:
    """Drop the column of layers. Several layers are pooled only where `where` names each of them."""
    names = layers(table)
    if not names:
        return table
    if len(names) > 1 and not any(table.find(name) == LAYER for name in table.where):
        raise DataError(
            f"The export has spans in {count(len(names), 'layer')}: {quoted(names)}. Choose one with `where`, as in "
            f"--where {LAYER}={names[0]}, or name several there to analyse them as one."
        )
    if "start" not in table.frame:  # tiers of text keep the column
        return table
    frame = table.frame.drop(columns=LAYER)
    is_blank = frame["start"].isna()
    has_spans = (~is_blank).groupby([frame["doc"], frame["coder"]]).transform("any")
    is_needless = is_blank & (has_spans | frame.duplicated())
    return replace(table, frame=frame[~is_needless])


def skipped_note(tool: str, skipped: Counter[str], advice: str = "") -> list[Note]:
    """Count what was skipped in an export, by its reason. It is a warning if any of it was someone's work."""
    tally = join(f"{number:,} {reason}" for reason, number in skipped.items() if number)
    is_work = not _NOBODYS_WORK.issuperset(+skipped)
    return [Note("tool_skipped", f"Skipped in the {tool} export: {tally}.{advice}", is_work)] if tally else []


def assumed_seen(tool: str, annotations: Sequence[Annotation]) -> list[Note]:
    """Warn of empty annotations from a tool that writes the same for a document that was never opened."""
    empty = Counter(as_text(one.coder) for one in annotations if not one.spans and not one.faults)
    each = join(f"{number:,} for {quote(coder)}" for coder, number in empty.most_common())
    message = (
        f"{tool} does not say whether a document with no spans was read. Each was taken as read, with nothing to mark "
        f"({each}). If a coder never got to some, agreement is too low."
    )
    return [Note("assumed_seen", message, warning=True)] if empty else []
