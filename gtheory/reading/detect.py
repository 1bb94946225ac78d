"""One reading of a file, which explains it or asks.

Each step of the reading stops at the first thing that it cannot settle. The reading then starts again with the
likeliest answer, as a user's would, until it gets through. Last, each question is weighed by its figures.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.core import arguments, progress
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.questions import Answer, OpenQuestions, Question, merged
from gtheory.data import evidence
from gtheory.design.design import Design
from gtheory.io.files import Data, Source, as_source, is_reshaped, load_table
from gtheory.io.paths import read_once
from gtheory.io.selection import select
from gtheory.io.table import Table
from gtheory.reading import forms
from gtheory.reading.columns import Profile, sample_of_profiles
from gtheory.reading.doubts import OF_LAYOUT, SUSPICIONS, WEIGHED, Given, is_extreme, matters, plausible
from gtheory.reading.layouts import (
    closing_summaries,
    coders_in_rows,
    files_are_coders,
    is_one_of_many,
    lacks_header,
    layout_of,
)
from gtheory.reading.leftovers import accounted_for
from gtheory.reading.panels import RELATED
from gtheory.reading.ratings import read_ratings
from gtheory.reading.reading import Reading, coding_of, unread
from gtheory.reading.workbooks import with_sheets

_OF_READ = ("tool", "header", "wide", "keep", "layout", "count")
_MOST_QUESTIONS = 12  # after which a file is better described by its owner; a convention


class _File:
    """A source, with the table that each layout tried on it gives."""

    def __init__(self, source: Source) -> None:
        self._sources = {"{}": source}

    def source(self, layout: Given) -> Source:
        key = repr(dict(layout))
        if key not in self._sources:
            self._sources[key] = replace(self._sources["{}"], **layout)
        return self._sources[key]

    def table(self, layout: Given) -> Table:
        return load_table(self.source(layout))


def _own_columns(table: Table) -> list[Profile]:
    """The profiles of a table's columns, less the one that names the files which were stacked."""
    return [column for column in sample_of_profiles(table) if column.name != table.stacked]


def _names_columns(table: Table, given: Given) -> bool:
    """Whether the caller's `score` or `design` names columns of the table as it stands, which is then long."""
    if "score" in given:
        return table.find(given["score"]) is not None
    return "design" in given and all(table.find(name) is not None for name in Design(given["design"]).facets)


def _absent_scores(table: Table, given: Given) -> list[str]:
    """The caller's columns of scores that the table lacks, and that no layout would add."""
    names = [name for name in arguments.listed(given.get("score")) if str(name).casefold() not in ("score", "label")]
    return [name for name in names if table.find(name) is None]


@contextmanager
def _carrying(settled: Given) -> Iterator[None]:
    """Add these keywords to any answer that lays the table out, since nothing more is guessed of such a table."""
    try:
        yield
    except OpenQuestions as stop:

        def whole(answer: Answer) -> Answer:
            return replace(answer, options=merged(settled, answer.options)) if answer.options.get("wide") else answer

        raise OpenQuestions([replace(one, answers=list(map(whole, one.answers))) for one in stop.questions]) from None


def _lacks_header(source: Source, table: Table) -> bool:
    is_file = bool(table.paths) and not isinstance(source.source, pd.DataFrame)
    return is_file and source.header is None and lacks_header(_own_columns(table))


def _as_ratings(file: _File, start: Reading, given: Given, asked: list[Question]) -> Reading:
    """Complete the reading of a long table. It has no form if its rows are no ratings."""
    source = file.source(start.layout)
    chosen = select(start.table, given.get("where"), given.get("exclude"))
    shaped = {key: getattr(source, key) for key in _OF_READ if getattr(source, key)}
    try:
        with _carrying({"header": 0} if start.layout.get("header") == 0 else {}):
            keep = arguments.names(source.keep)
            return read_ratings(start, chosen, keep, {**coders_in_rows(chosen, keep, given), **given, **shaped}, asked)
    except OpenQuestions:
        raise
    except DataError as error:
        return replace(unread(start.table, str(error)), layout=start.layout, values=start.values)


def _file_by_file(file: _File, reading: Reading, given: Given, asked: list[Question]) -> Reading:
    """Read again with each stacked file made long by itself, so that rows are numbered within their files."""
    layout = {**reading.layout, "keep": [name for name in reading.layout["keep"] if name != reading.table.stacked]}
    by = {"by": reading.by} if reading.by else {}
    return _as_ratings(file, Reading(None, file.table(layout), layout=layout), {**given, **by}, asked)


def _with_columns_explained(
    file: _File, reading: Reading, columns: list[Profile], given: Given, asked: list[Question]
) -> Reading:
    """Account for the unused columns. What only a suspicion settled is still open, as the user may never see it."""
    codes = {question.code for question in asked}
    if "other_label" in codes and not codes & {"label", "columns", "stack"}:
        given = {key: value for key, value in given.items() if key != "score"}
    if "direction" in codes and "columns" not in codes:
        columns = _own_columns(file.table({key: value for key, value in reading.layout.items() if key == "header"}))
    return accounted_for(reading, columns, given)


def _other_form(source: Source, table: Table, given: Given) -> Reading | None:
    """The reading of a table that holds no plain ratings. Conditions on columns that a layout may add wait for it."""
    conditions = {key: given[key] for key in ("where", "exclude") if key in given}
    if all(table.find(name) is not None for named in conditions.values() for name in named):
        conditions = {}
    reading = forms.recognise(source, table, {key: value for key, value in given.items() if key not in conditions})
    if reading is None:
        return None
    headings = list(map(str, table.frame))
    if reading.form == "preferences" and any(is_one_of_many(name, headings) for name in reading.object):
        return None  # two questions of a survey have the same answers, but are not the sides of a comparison
    return replace(reading, values=merged(reading.values, conditions))


def _attempt(file: _File, given: Given, asked: list[Question]) -> Reading:
    """Read the file with what is settled, or stop at the next question."""
    layout = {key: given[key] for key in _OF_READ if key in given}
    given = {key: value for key, value in given.items() if key not in layout and value is not None}
    source = file.source(layout)
    if export := forms.read_export(source, given):
        export = replace(export, layout={**layout, **export.layout})
        return _as_ratings(file, export, merged(given, export.values), asked) if export.form == "export" else export

    table = file.table(layout)
    may_be_wide = not (is_reshaped(source) or _names_columns(table, given))
    if may_be_wide and _lacks_header(source, table):
        return _attempt(file, {**given, **layout, "header": 0}, asked)
    columns = [] if is_reshaped(source) else _own_columns(table)
    closing = {}
    if may_be_wide and (names := closing_summaries(columns)):
        closing = {"exclude": {columns[0].name: names}}
        table = table.take(np.arange(len(table.frame) - len(names)))
        columns = _own_columns(table)
    if other := _other_form(source, table, given):
        return replace(other, layout={**layout, **other.layout})
    if may_be_wide and (absent := _absent_scores(table, given)):
        return replace(unread(table, table.lacks(absent[0])), layout=layout)
    if columns:
        seen = {column.name for column in columns} | {table.stacked}
        unseen = [str(name) for name in table.frame if str(name) not in seen]
        is_told = table.stacked is not None and given.get("coder") == table.stacked
        has_coders = is_told or (may_be_wide and "coder" not in given and files_are_coders(table, columns))
        with _carrying(layout | closing):
            layout |= layout_of(columns, unseen, may_be_wide, has_coders)
        if has_coders and "wide" in layout:
            given = {**given, "coder": table.stacked}
    if "object" in layout:
        given = {"object": layout.pop("object"), **given}
    given = merged(given, closing) if "wide" in layout else given
    reading = _as_ratings(file, Reading(None, file.table(layout), layout=layout), given, asked)
    if table.stacked and reading.layout.get("wide") and "wide" not in layout and not is_reshaped(source):
        reading = _file_by_file(file, reading, given, asked)
    with _carrying({key: layout[key] for key in layout if key == "header"} | closing):
        return _with_columns_explained(file, reading, columns, given, asked)


def _likeliest(file: _File, given: Given) -> tuple[Reading, list[tuple[Question, Given]]]:
    """The reading under the first answer to every question, and each question with what was settled before it."""
    stops: list[tuple[Question, Given]] = []
    while True:
        try:
            return _attempt(file, given, [question for question, _ in stops]), stops
        except OpenQuestions as stop:
            if len(stops) > _MOST_QUESTIONS:
                return Reading(None, file.table({})), stops
            stops += [(question, given) for question in stop.questions]
            given = merged(given, *(question.answers[0].options for question in stop.questions))
        except DataError:
            if not stops:
                raise
            return Reading(None, file.table({})), stops  # the likeliest answers do not go together


def _figure(reading: Reading) -> float | None:
    """The agreement among an item's judgments, where one figure stands for the reading."""
    if reading.form is None or reading.by or len(reading.score) != 1 or not reading.item:
        return None
    return evidence.alpha(reading.chosen_rows(), reading.item, reading.score[0], coding_of(reading.values))


def _doubts(stops: list[tuple[Question, Given]]) -> int:
    """How many of these questions would be asked whatever the figures."""
    return sum(question.code not in (*WEIGHED, *SUSPICIONS) for question, _ in stops)


def _rival(file: _File, given: Given, answer: Answer, doubts: int) -> Answer | None:
    """The answer with its figure. None if it gives no reading, or a chain of doubts beyond the likeliest one's."""
    try:
        reading, stops = _likeliest(file, merged(given, answer.options))
    except GTheoryError:
        return None
    if _doubts(stops) > doubts + 1:
        return None
    return replace(answer, figure=_figure(reading)) if reading.form else None


def _without_false_repeats(answers: list[Answer]) -> list[Answer]:
    """The answers on whether rows are repeats. Rows that halve the agreement when pooled are about different things."""
    first, *rivals = answers
    if first.figure is None or first.figure < RELATED:
        return answers
    return [first, *(rival for rival in rivals if rival.figure is None or 2 * rival.figure > first.figure)]


def _weighed(file: _File, reading: Reading, question: Question, given: Given, doubts: int) -> Reading:
    """Add the question to the reading if its answer matters, and otherwise say what was chosen."""
    if question.code in (*WEIGHED, *SUSPICIONS):
        first, *others = question.answers
        first = replace(first, figure=_figure(reading))
        if question.code in SUSPICIONS and not is_extreme(first.figure):
            return reading
        rivals = (_rival(file, given, answer, doubts) for answer in others)
        question = replace(question, answers=[first, *filter(None, rivals)])
        if question.code in OF_LAYOUT:
            question = replace(question, answers=plausible(question.answers))
        if question.code == "rows":
            question = replace(question, answers=_without_false_repeats(list(question.answers)))
        if not matters(question):
            reason = "it hardly moves the figure" if len(question.answers) > 1 else "no other reading fits"
            choice = Note(question.code, f"Taken to be so, as {reason}: {first.text}.")
            return reading if question.code in SUSPICIONS else replace(reading, choices=(*reading.choices, choice))
    return replace(reading, questions=(*reading.questions, question))


def _check_named_columns(table: Table, given: Given) -> None:
    """Refuse a column of spans or transcripts that is not there. Without it the file seems to have another form."""
    for name in (given[key] for key in ("doc", "start", "end", "text") if key in given):
        if name != "none" and table.find(name) is None:
            raise DataError(table.lacks(name))


def _waits_for_part(question: Question, reading: Reading) -> bool:
    """Whether a question is on the scale of the likeliest part, which may not be the one that the user chooses."""
    is_on_scale = any(answer.options.keys() & {"scale", "order"} for answer in question.answers)
    return is_on_scale and any(earlier.code == "part" for earlier in reading.questions)


def _read(source: Source, settled: Given) -> Reading:
    file = _File(source)
    reading, stops = _likeliest(file, settled)
    _check_named_columns(reading.table, settled)
    for question, before in stops:
        if _waits_for_part(question, reading):
            continue
        reading = _weighed(file, reading, question, before, _doubts(stops))
    return _with_true_reasons(reading, settled, [question for question, _ in stops])


def _with_true_reasons(reading: Reading, settled: Given, questions: list[Question]) -> Reading:
    """The likeliest answers were read as if the caller had given them. Say of their columns that they were guessed."""
    assumed = merged({}, *(question.answers[0].options for question in questions))
    keys = (assumed.keys() - settled.keys()) & {"score", "item", "coder", "by"}
    guessed = {name for key in keys for name in arguments.listed(assumed[key])}
    columns = [
        replace(one, reason="it is the likeliest choice") if one.column in guessed and one.role != "unused" else one
        for one in reading.columns
    ]
    return replace(reading, columns=tuple(columns))


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple | list | dict) and not value)


@read_once()
@progress.stage("Reading the data")
def detect(data: Data, given: Given) -> Reading:
    """Return the likeliest reading, with all the questions that remain. A file that no form explains has no form.

    `given` has the keywords of `report` that the caller has settled, and `item`, `coder` and `label`.
    """
    settled = {"score" if key == "label" else key: value for key, value in given.items() if _is_given(value)}
    return with_sheets(_read, as_source(data), settled)
