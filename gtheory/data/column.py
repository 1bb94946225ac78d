"""Read the score column as one of the kinds of response: scores, ordered labels, classes or sets of labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, join, quote, quoted, suggestion
from gtheory.data.coding import (
    DECIMAL,
    LEADING_NUMBER,
    Coding,
    as_label,
    as_typed,
    has_words,
    in_labels,
    is_placeholder,
    is_word,
    labels_by_code,
    merged_codes,
    numbers_among,
    set_separator,
)
from gtheory.data.response import Labels, Ordered, Ratios, Response, Scores, Sets
from gtheory.design.lattice import Array
from gtheory.io import numbers
from gtheory.io.numbers import NO_VALUE, looks_numeric
from gtheory.io.table import Codebook, Table, as_text, encode, holds_empty_list, similar_values

_EXPORT_COLUMNS = {"item", "coder", "question", "label"}  # of a table that was read from a tool's export
_WIDE_RANGE = 10  # a question whose range is this wide ...
_RANGE_RATIO = 3  # ... and this many times another's is on another scale; both are conventions
_WIDEST_CODES = 30  # whole numbers within this range may be codes for classes, and get a note; a convention

_Read = tuple[Response, Array]  # the response of every row, and which rows have one


def read_response(table: Table, name: str, coding: Coding) -> tuple[Response, Array, list[Note]]:
    """Return the response of every row, which rows have one, and notes."""
    scale_warnings = _unlike_questions(table, name, coding)
    reader = _Reader(table, name, coding)
    try:
        response, known = reader.read()
    except DataError as error:
        if scale_warnings and coding.kind is None:  # the cause, where advice to give one `scale` would mislead
            raise DataError(scale_warnings[0].message) from error
        raise
    _require_values(name, known)
    notes = scale_warnings + reader.notes
    if not known.all():
        dropped = f"{count(int((~known).sum()), 'row')} of {len(known):,}"
        message = f"Dropped {dropped} with no value in {quote(name)}: {table.rows_where(~known)}."
        notes.append(Note("rows_dropped", message))
    return response, known, notes


def read_numbers(table: Table, name: str) -> Array:
    """Read a column that can only hold numbers, with NaN where a row has none."""
    reader = _Reader(replace(table, codebooks={}), name, Coding(Scores.scale), takes_scale=False)
    response, known = reader.read()
    _require_values(name, known)
    return response.column(0)


def _require_values(name: str, known: Array) -> None:
    if not known.any():
        raise DataError(f"No row has a value in {quote(name)}.")


def _plain_numbers(table: Table, column: pd.Series) -> Array | None:
    """Return the column as floats, or None if some cell needs a closer look. This is quick for many distinct scores."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if column.dtype != object or table.decimal_comma:
        return None
    try:
        codes, texts = pd.factorize(column.to_numpy())
        if codes.min() < 0 or "_" in "".join(texts.tolist()):  # Python would read 1_2 as 12
            return None
        return np.where(texts == "", "nan", texts).astype(float)[codes]
    except (TypeError, ValueError):
        return None


def _are_whole(values: Array) -> bool:
    """Whether every score that is known is a whole number. The first rows nearly always show that some are not."""
    return not any(np.any(rows > np.floor(rows)) for rows in (values[:100], values))


def _score_in_steps(codes: Array, labels: tuple[str, ...]) -> Ordered:
    """Score ordered labels 1, 2, 3, ..., except that whole numbers which already count up in ones keep their values."""
    first = 1
    if re.fullmatch(r"-?\d+", labels[0]):
        start = int(labels[0])
        if labels == tuple(map(str, range(start, start + len(labels)))):
            first = start
    return Ordered(codes + float(first), labels, float(first))


def _steps(codes: dict[str, float]) -> set[float]:
    """Return the distinct gaps between neighbouring codes."""
    return set(np.diff(list(codes.values())).tolist())


class _Reader:
    """Reads one column, looking at each distinct value once, and gathers notes as it goes."""

    codes: Array  # each row's place in `cells` and `texts`
    cells: list[object]  # the distinct values, ending with the blank that the code -1 points to
    texts: list[str]  # their labels

    def __init__(self, table: Table, name: str, coding: Coding, takes_scale: bool = True) -> None:
        self.table = table
        self.name = name
        self.quoted = quote(name)
        self.coding = coding
        self.takes_scale = takes_scale  # whether the user has a `scale` option that an error may point to
        self.notes: list[Note] = []

    def note(self, code: str, *sentences: str, warning: bool = False) -> None:
        self.notes.append(Note(code, " ".join(sentences), warning))

    def warn(self, code: str, *sentences: str) -> None:
        self.note(code, *sentences, warning=True)

    def holding(self, places: Sequence[int]) -> Array:
        """Whether each row holds one of these texts."""
        return np.isin(self.codes % len(self.texts), places)

    def row_codes(self, places: dict[str, int]) -> Array:
        """Look up each row's text, with -1 for one that has no place."""
        return np.array([places.get(text, -1) for text in self.texts])[self.codes]

    def recode(self, labels: Sequence[str]) -> list[str]:
        """Apply `missing` and `merge`, and warn where they may not do what was meant."""
        coding = self.coding
        known = set(labels)
        if unused := [label for label in coding.merge if label not in known]:
            hint = suggestion(unused[0], known)
            self.warn("unused_merge", f"`merge` names {quoted(unused)}, which no row holds.{hint}")
        if kept := [label for label in coding.merged_into(coding.missing - {""}) if label in known]:
            self.warn(
                "merged_into_missing",
                f"`merge` turns {quoted(kept)} into a value that `missing` names.",
                "`missing` is applied first, so those rows still count as answers.",
                f"If they are none, name {quoted(kept)} in `missing` too.",
            )
        return [coding.recoded(label) for label in labels]

    def read(self) -> _Read:
        """Choose the kind of response from the options, the file's codebook and the values, and read it."""
        column = self.table.column(self.name)
        coding = self.coding
        values = _plain_numbers(self.table, column) if coding.is_plain else None
        if values is not None:
            return self.scores(values)

        self.codes, levels = encode(column)
        self.cells = [*levels, ""]
        self.texts = list(map(as_label, self.cells))
        empty_lists = holds_empty_list(column, self.codes)
        if coding.kind is None and empty_lists.any():
            self.warn(
                "lists_as_sets",
                f"{self.quoted} holds lists, so each was taken as a set of labels, and an empty one as none.",
                "If an empty list means no answer, give another `scale`.",
            )
            return self.sets(empty_lists)
        if coding.kind is Sets:
            return self.sets(empty_lists)

        book = self.table.codebooks.get(column.name)
        if book and has_words(self.texts):
            names = labels_by_code(book)
            self.texts = [names.get(text, text) for text in self.texts]
            self.coding = in_labels(coding, names, self.texts)
        self.texts = self.recode(self.texts)
        if coding.order:
            return self.ordered(self.coding.order)
        if coding.kind is Labels:
            return self.classes()
        if book and (has_words(self.texts) or (coding.kind is Ordered and not book.has_own_codes)):
            return self.by_codebook(book)
        return self.typed_numbers()

    def by_codebook(self, book: Codebook) -> _Read:
        """Read labels that came with codes, on the scale that the user gives or, failing that, that of their file."""
        is_guess = self.coding.kind is None
        codes = merged_codes(book, self.coding, self.texts)
        if codes is None:
            if is_guess and book.scale != "nominal":
                self.warn(
                    "order_lost",
                    f"The codes that came with {self.quoted} do not put all of its labels in one order.",
                    "If the labels have one, list them from low to high in `order`.",
                )
            return self.typed_numbers()

        if is_guess and book.scale in ("nominal", None) and len(codes) <= 2:
            return self.classes()
        if is_guess and book.scale == "nominal":
            self.note(
                "file_scale",
                f"The file marks {self.quoted} as nominal, so its labels were taken as unordered classes.",
                'To use their codes, give `scale="ordinal"` or `scale="interval"`.',
                warning=any(map(DECIMAL.fullmatch, codes)),
            )
            return self.classes()

        if len(_steps(codes)) > 1:  # an unused code such as 99 is no point of the scale
            used = [codes[text] for text in self.texts if text]
            codes = {label: code for label, code in codes.items() if min(used) <= code <= max(used)}
        is_ordinal = self.coding.kind is Ordered or (is_guess and book.scale != "interval")
        self.note_codes(book, codes, is_ordinal)
        if not is_ordinal:
            self.coding = replace(self.coding, scale=self.coding.scale or Scores.scale)
            values = np.array([codes.get(text, np.nan) for text in self.texts])
            return self.scores(values[self.codes])

        labels = tuple(codes)
        response, known = self.ordered(labels)
        if book.has_own_codes and _steps(codes) == {1.0}:
            first = codes[labels[0]]
            response = Ordered(response.coded()[0] + first, labels, first)
        return response, known

    def note_codes(self, book: Codebook, codes: dict[str, float], is_ordinal: bool) -> None:
        """Say how the file's codes were used, as a warning if the scale is a guess or its steps were made equal."""
        is_guess = self.coding.kind is None
        is_uneven = is_ordinal and len(_steps(codes)) > 1
        named = [f"{code:g} = {quote(label)}" for label, code in codes.items() if label != as_text(code)]
        verb = "ordered" if is_ordinal else "scored"
        sentences = [f"{self.quoted} was {verb} by its codes: {join(named, most=12)}."]
        if is_uneven:
            sentences.append("They were scored in equal steps.")
        if is_uneven or not is_ordinal or book.scale is None:
            sentences.append("If a label means no score, name it in `missing`.")
        if is_guess:
            sentences.append('If the labels have no order, give `scale="nominal"`.')
        self.note("file_scale", *sentences, warning=is_uneven or (is_guess and book.scale is None))

    def typed_numbers(self) -> _Read:
        """Read numbers as people type them. Where no scale was given and most rows hold words, read classes."""
        texts = self.texts
        if words := [place for place, text in enumerate(texts) if is_word(text)]:
            numeric = [place for place, text in enumerate(texts) if looks_numeric(text)]
            if self.coding.kind is None and self.holding(words).sum() > self.holding(numeric).sum():
                return self.classes()
            raise self.words_error(words)
        values = numbers_among(as_typed(self.cells, texts), self.name, self.table)
        commas = [place for place, text in enumerate(texts) if "," in text]
        if commas and not self.table.decimal_comma:
            self.note("decimal_comma", f"{quote(texts[commas[0]])} was read as {values[commas[0]]:g}.")
        codes = self.coding.missing.difference(self.coding.merge.values())  # what `merge` has made is an answer
        missing = [float(text) for text in codes if DECIMAL.fullmatch(text)]  # however it is typed, as in 99,0
        values[np.isin(values, missing)] = np.nan
        return self.scores(values[self.codes])

    def words_error(self, words: Sequence[int]) -> DataError:
        examples = quoted((self.texts[place] for place in words), most=5)
        held = f"{examples} ({self.table.rows_where(self.holding(words))})"
        if self.coding.kind is Ordered:
            return DataError(f"{self.quoted} holds words: {held}. List its labels from low to high in `order`.")
        advice = "Correct these, or name those that mean no score in `missing`."
        if self.takes_scale:
            advice += ' If the values are class labels, give `scale="nominal"`.'
        return DataError(f"{self.quoted} should hold numbers, but it also holds {held}. {advice}")

    def scores(self, values: Array) -> _Read:
        """Check each row's number, and put it on the scale that was given, by default an interval one."""
        kind = self.coding.kind
        known = ~np.isnan(values)
        if not known.any():
            return Scores(values), known
        low = np.nanmin(values)
        high = np.nanmax(values)
        size = limits.SCORE_SIZE
        if max(-low, high) > size:
            rows = self.table.rows_where(np.abs(values) > size)
            raise DataError(
                f"{self.quoted} is infinite, or beyond the limit of {size:g}, in {rows}. "
                "Correct the value, or leave the cell blank."
            )
        if 0 < high - low < 1 / size:
            raise DataError(f"The scores in {self.quoted} differ by less than {1 / size:g}. Rescale them.")
        if kind is Ratios:
            if low < 0:
                rows = self.table.rows_where(values < 0)
                raise DataError(f"A ratio scale starts at 0, but {self.quoted} is negative in {rows}.")
            return Ratios(values), known
        if kind is Ordered:
            return self.ranks(values, known), known
        if kind is None and 1 < high - low <= _WIDEST_CODES and _are_whole(values):
            self.note(
                "integers_as_interval",
                f"{self.quoted} holds whole numbers from {low:g} to {high:g}, which were taken as an interval scale.",
                'If they are codes for classes, give `scale="nominal"`.',
            )
        return Scores(values), known

    def ranks(self, values: Array, known: Array) -> Ordered:
        """Take the distinct numbers as the steps of an ordinal scale."""
        points = np.unique(values[known])
        labels = tuple(map(as_text, points))
        if np.any(np.diff(points) != 1):
            self.note(
                "ordinal_ranks",
                f"The ordered values {join(labels)} were scored 1, 2, 3, ...",
                "To count points of the scale that nobody used, list them all in `order`.",
            )
        return _score_in_steps(np.searchsorted(points, values), labels)

    def ordered(self, order: tuple[str, ...]) -> _Read:
        """Read labels whose order is known. Among numbers, a mark such as NA means no answer."""
        places = {label: place for place, label in enumerate(order)}
        unknown = [place for place, text in enumerate(self.texts) if text and text not in places]
        if all(map(looks_numeric, order)):
            unknown = [place for place in unknown if not NO_VALUE.fullmatch(self.texts[place])]
        if unknown:
            labels = [self.texts[place] for place in unknown]
            raise DataError(
                f"{self.quoted} holds {quoted(labels)} ({self.table.rows_where(self.holding(unknown))}), which `order` "
                f"does not list.{suggestion(labels[0], order)} Add it to `order`, `merge` or `missing`."
            )
        codes = self.row_codes(places)
        return _score_in_steps(codes, order), codes >= 0

    def categories(self, labels: Iterable[str]) -> dict[str, int]:
        """Number the distinct labels in sorted order, and warn of those that look like slips."""
        names = sorted(set(labels) - {""})
        if all(map(DECIMAL.fullmatch, names)):
            names.sort(key=float)
        advice = f"Is {self.quoted} the column of labels? If so, join rare labels with `merge`."
        limits.check(len(names), limits.CATEGORIES, "categories", advice)
        self.notes += similar_values(self.name, names)
        if marks := [name for name in names if is_placeholder(name)]:
            self.warn(
                "placeholder_label",
                f"{quoted(marks)} in {self.quoted} counts as a label.",
                "If it means no label, name it in `missing`.",
            )
        return {name: place for place, name in enumerate(names)}

    def classes(self) -> _Read:
        """Read unordered classes. Among numbers, a mark such as NA means no answer."""
        if not has_words(self.texts):
            self.texts = ["" if NO_VALUE.fullmatch(text) else text for text in self.texts]
        places = self.categories(self.texts)
        if self.coding.kind is None:
            self.doubt_classes(list(places))
        codes = self.row_codes(places)
        return Labels(codes, tuple(places)), codes >= 0

    def doubt_classes(self, names: Sequence[str]) -> None:
        """Warn if labels that were guessed to be classes look like sets, or like numbers."""
        if mark := set_separator(names):
            joined = next(name for name in names if mark in name)
            self.warn(
                "looks_multilabel",
                f"{quote(joined)} counts as one class.",
                'If it is a set of labels, give `scale="multilabel"`.',
            )
        numbered = [name for name in names if LEADING_NUMBER.match(name)]
        if 2 * len(numbered) > len(names):
            self.warn(
                "numbers_as_labels",
                f"Values such as {quoted(numbered, most=3)} were taken as unordered classes.",
                "If they are scores, leave only the numbers; if they are ordered, list them in `order`.",
            )

    def split_sets(self) -> list[list[str]]:
        """Return the labels in each distinct text."""
        mark = set_separator([text for text in self.texts if text]) or "|"
        if mark != "|":
            self.note("sets_split", f"The labels of a set in {self.quoted} were split at {quote(mark)}.")
        between = re.compile(r"#(?!#|$)" if mark == "#" else re.escape(mark))  # C# keeps its sign
        return [list(filter(None, map(as_label, between.split(text)))) for text in self.texts]

    def sets(self, empty_lists: Array) -> _Read:
        """Read sets of labels. `empty_lists` marks the rows that hold a list with nothing in it."""
        split = self.split_sets()
        given = sorted({label for labels in split for label in labels})
        recoded = dict(zip(given, self.recode(given), strict=True))
        places = self.categories(recoded.values())
        if joined := [label for label in places if re.search("[,;]", label) and re.split("[,;]", label)[0] in places]:
            advice = 'Separate the labels of a set with "|".'
            self.warn("label_separator", f"{quote(joined[0])} counts as one label.", advice)

        is_blank = np.array([not labels for labels in split])[self.codes]
        if self.coding.empty is None and is_blank.any() and not empty_lists.any():
            raise DataError(
                f"{self.quoted} is blank in {self.table.rows_where(is_blank)}. Say what that means: "
                '`empty="none"` if no label applies, or `empty="missing"` if the question was not asked.'
            )
        if not places:
            raise DataError(f"No row has a label in {self.quoted}.")

        members = [tuple(sorted({places[recoded[label]] for label in labels if recoded[label]})) for labels in split]
        distinct = {group: code for code, group in enumerate(sorted(set(members)))}
        codes = np.array([distinct[group] for group in members])[self.codes]
        has_label = np.array([bool(group) for group in members])[self.codes]
        known = has_label | empty_lists
        if self.coding.empty == "none":
            known |= is_blank
        return Sets(codes, tuple(places), tuple(distinct)), known


@dataclass(frozen=True)
class _QuestionScale:
    """The answers that one question of a tool's export was given."""

    question: str
    labels: frozenset[str]
    ends: tuple[float, float] | None  # None for words

    def is_like(self, other: "_QuestionScale") -> bool:
        """Whether two ranges overlap and are of like width, or two sets of words are mostly the same."""
        if self.ends and other.ends:
            narrow, wide = sorted(high - low for low, high in (self.ends, other.ends))
            overlap = self.ends[0] <= other.ends[1] and other.ends[0] <= self.ends[1]
            return overlap and (wide < _WIDE_RANGE or wide < _RANGE_RATIO * narrow)
        if self.ends or other.ends:
            return False
        fewest = min(len(self.labels), len(other.labels))
        return 2 * len(self.labels & other.labels) > fewest

    def __str__(self) -> str:
        held = f"{self.ends[0]:g} to {self.ends[1]:g}" if self.ends else quoted(sorted(self.labels), most=3)
        return f"{quote(self.question)} has {held}"


def _question_scales(table: Table, coding: Coding) -> list[_QuestionScale]:
    question_codes, questions = encode(table.column("question"))
    label_codes, labels = encode(table.column("label"))
    known = (question_codes >= 0) & (label_codes >= 0)
    pairs = np.unique(question_codes[known].astype(np.int64) * len(labels) + label_codes[known])
    answers: dict[str, set[str]] = {}
    for pair in pairs:
        question, label = divmod(pair, len(labels))
        parts = as_label(labels[label]).split("|")
        answers.setdefault(str(questions[question]), set()).update(map(coding.recoded, parts))

    scales = []
    for name, texts in answers.items():
        used = sorted(text for text in texts if text and not NO_VALUE.fullmatch(text))
        if not used:
            continue
        ends = None
        if all(map(looks_numeric, used)):
            values = numbers.parse(used, "label", table.decimal_comma)
            ends = (float(min(values)), float(max(values)))
        scales.append(_QuestionScale(name, frozenset(used), ends))
    return scales


def _unlike_questions(table: Table, name: str, coding: Coding) -> list[Note]:
    """Warn if the rows of a tool's export answer several questions whose answers show different scales."""
    if coding.order or table.column(name).name != "label" or not _EXPORT_COLUMNS.issubset(table.frame.columns):
        return []
    scales = _question_scales(table, coding)
    if not scales:
        return []
    fullest = max(scales, key=lambda scale: len(scale.labels))
    others = [scale for scale in scales if not fullest.is_like(scale)]
    if not others:
        return []
    message = (
        f"The questions do not share a scale: {fullest}, but {join(others, most=3)}. A figure for them together means "
        f"little. Analyse one at a time, with `where` on the question column, such as {quote(fullest.question)}."
    )
    return [Note("unlike_questions", message, warning=True)]
