"""What the page shows of a reading: the first rows, each column's role, and the questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gtheory.core.errors import GTheoryError
from gtheory.core.questions import OpenQuestions, Question
from gtheory.io.files import Source, loaded
from gtheory.io.paths import read_once
from gtheory.io.table import Table, as_text, encode
from gtheory.reading.detect import detect
from gtheory.reading.reading import Reading
from gtheory.reading.statement import statement
from gtheory.reports.api import with_scores
from gtheory.reports.study import FOR_SHARING, source_of
from gtheory.web.choices import Choice, for_report, keywords
from gtheory.web.roles import Column, columns_of, not_followed
from gtheory.web.uploads import Upload
from gtheory.web.what_if import Levers, levers_of

_ROWS = 6
_LONGEST_CELL = 80  # characters


@dataclass(frozen=True)
class Preview:
    statement: str = ""
    columns: Sequence[Column] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    questions: Sequence[Question] = ()
    stacked: str | None = None  # the column that names the files or sheets, where there are several
    levers: Levers = Levers()
    error: str | None = None
    is_read: bool = False  # so that a report can be tried


def _first_rows(table: Table) -> list[tuple[str, ...]]:
    columns = []
    for _, column in table.frame.head(_ROWS).items():
        codes, levels = encode(column)
        cells = ["" if code < 0 else as_text(levels[code]) for code in codes]
        columns.append([cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "..." for cell in cells])
    return list(zip(*columns, strict=True))


def _detected(source: Source, options: Mapping[str, Any]) -> Reading:
    """The reading that `report` will make."""
    given = {name: value for name, value in for_report(options).items() if name not in FOR_SHARING}
    reading = detect(source, with_scores(source, given))
    shape = {name: options[name] for name in ("wide", "keep", "layout", "count") if name in options}
    return replace(reading, layout={**shape, **reading.layout})


def _of_table(source: Source, reading: Reading | None) -> Preview:
    """Show the table as the file has it, before it is made long."""
    layout = reading.layout if reading else {}
    found = {name: layout[name] for name in ("header", "sheet", "tool", "spans") if name in layout}
    table = loaded(replace(source, wide=None, keep=(), layout=None, count=None, **found))
    return Preview(columns=columns_of(table, reading), rows=_first_rows(table), stacked=table.stacked)


@read_once()
def preview(upload: Upload, choices: Sequence[Choice]) -> Preview:
    """Read the files as the choices say. If that fails, the rows are still shown where they can be."""
    if upload.study_file:
        study = upload.study(upload.study_file)
        said = study.get("description", f"{upload.study_file.name} says how to read and analyse the data.")
        return Preview(said, is_read=True)
    options = keywords(choices)
    source = source_of(list(map(str, upload.paths)), options)
    try:
        reading = _detected(source, options)
    except OpenQuestions as stop:
        return Preview(questions=stop.questions)
    except GTheoryError as error:
        return replace(_of_table(source, None), error=str(error))
    try:
        shown = _of_table(source, reading)
    except GTheoryError:  # sheets whose columns differ can be stacked only once they are long
        shown = Preview(columns=columns_of(reading.table, replace(reading, layout={})), rows=_first_rows(reading.table))
    notes = [note.message for note in dict.fromkeys((*reading.table.notes, *reading.notes))]
    if reading.form is None:
        said = "gtheory cannot tell how this table is laid out. Say what each column holds."
        return replace(shown, statement=said, notes=notes, questions=reading.questions)
    notes = [*not_followed(choices, shown.columns), *notes]
    shown = replace(shown, statement=statement(reading), notes=notes, questions=reading.questions)
    return replace(shown, levers=levers_of(reading), is_read=True)
