"""Which sheets of a workbook are read, where the caller has named none. Every threshold here is a convention."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

from gtheory.core import arguments
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.questions import Answer, Question, likeliest, merged
from gtheory.core.wording import quoted
from gtheory.design.roles import part_of, role, says
from gtheory.io.files import Source, files_of, load_table, names_files, without_name
from gtheory.io.formats import WORKBOOKS, read_file, sheets_of
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import Table, as_text
from gtheory.reading.doubts import Given
from gtheory.reading.forms.matrices import corner_matrix
from gtheory.reading.headers import has_two_header_rows
from gtheory.reading.headings import stem_of
from gtheory.reading.reading import Reading

_SHARED = 2 / 3  # of a sheet's headings, where it has all those of another and some more
_MOST_NAMES = 5
_MOST_TRIED = 12  # sheets or sets of sheets

Read = Callable[[Source, Given], Reading]
Readings = dict[tuple[str, ...], Reading]  # by the names of the sheets
Cells = Mapping[str, tuple[str, ...]]  # a sheet's columns, by heading


def _paths(source: Source) -> list[Path]:
    """The files that the source is, if they are plain tables."""
    if source.tool or not names_files(source):
        return []
    return files_of(source)[0]


def _workbook(source: Source) -> Path | None:
    """The one workbook that the source is, if it names no sheet."""
    paths = _paths(source)
    return paths[0] if source.sheet is None and len(paths) == 1 and paths[0].suffix.lower() in WORKBOOKS else None


def _cells(table: Table, sheet: str) -> Cells:
    return {without_name(name, sheet).casefold(): tuple(column) for name, column in table.frame.items()}


def _rows(sheet: Cells) -> int:
    return max(map(len, sheet.values()))


def _are_headed_alike(first: Cells, second: Cells) -> bool:
    fewer, more = sorted((set(first), set(second)), key=len)
    return fewer <= more and len(fewer) >= _SHARED * len(more)


def _are_coders(names: list[str]) -> bool:
    return all(role(name) == "coder" for name in names)


def _filled_in(sheets: Mapping[str, Cells]) -> list[str]:
    """The sheets of one set, less a blank form, a summary, or a sheet among coders' that is nobody's."""
    headings = {heading for sheet in sheets.values() for heading in sheet}
    versions = {h: {sheet[h] for sheet in sheets.values() if any(sheet.get(h, ()))} for h in headings}
    answers = [heading for heading in headings if len(versions[heading]) > 1]
    names = [name for name, sheet in sheets.items() if any(any(sheet.get(heading, ())) for heading in answers)]
    names = [name for name in names if part_of(name) != "summary"]
    coders = [name for name in names if _are_coders([name])]
    return coders if len(coders) > 1 else names


def _candidates(sheets: Mapping[str, Cells], matrices: list[str]) -> list[list[str]]:
    """Each set of sheets that are headed alike, and each other sheet alone. Those with most rows come first."""
    tables = {name: sheet for name, sheet in sheets.items() if name not in matrices and len(sheet) > 1}
    groups = [[name for name in tables if _are_headed_alike(model, tables[name])] for model in tables.values()]
    candidates: list[list[str]] = []
    for group in sorted(groups, key=len, reverse=True):
        names = _filled_in({name: sheets[name] for name in group})
        if len(names) > 1 and not any(set(names) & set(other) for other in candidates):
            candidates.append(names)
    candidates += [[name] for name in sheets if not any(name in names for names in candidates)]
    return sorted(candidates, key=lambda names: -sum(_rows(sheets[name]) for name in names))[:_MOST_TRIED]


def _has_repeats(reading: Reading) -> bool:
    """Whether the reading has several judgments of a thing, as a list of items or of people has not."""
    return reading.form is not None and (reading.form != "long ratings" or reading.coder is not None)


def _judgments(reading: Reading) -> Counter[str]:
    scores = reading.table.frame[[name for name in reading.score if name in reading.table.frame]]
    return Counter(filter(None, map(as_text, scores.to_numpy().ravel())))


def _outweighs(first: Reading, second: Reading) -> bool:
    """Whether the first has twice the judgments and is no less sure, or has as many and is surer."""
    ratio = _judgments(first).total() / max(_judgments(second).total(), 1)
    if bool(first.questions) == bool(second.questions):
        return ratio >= 2
    return not first.questions and ratio >= 1 / 2


def _rearranges(reading: Reading, sheets: Sequence[str], other: Reading) -> bool:
    """Whether it holds the judgments of the other's sheets over again, or some of them with a column for each sheet."""
    table = reading.table
    headings = {str(heading) for name in table.headings for heading in table.column(name).unique()}
    has_their_columns = len(sheets) > 1 and set(sheets) <= headings
    own = _judgments(reading)
    return own == _judgments(other) or (has_their_columns and own <= _judgments(other))


def _leading(readings: Readings) -> Readings:
    """The readings that no other outweighs, less any that holds the judgments of an earlier one over again."""
    readable = {names: one for names, one in readings.items() if _has_repeats(one)}
    readable = readable or {names: one for names, one in readings.items() if one.form}
    leading: Readings = {}
    for names, reading in readable.items():
        is_copy = any(_rearranges(reading, sheets, other) for sheets, other in leading.items())
        if not is_copy and not any(_outweighs(other, reading) for other in readable.values()):
            leading[names] = reading
    return leading or readable


def _offers(readings: Readings) -> list[Answer]:
    """Answers that each name sheets and settle their questions too. Each choice of sheets has its turn."""
    turns = []
    for names, reading in readings.items():
        text = f"the data are in {quoted(names, most=_MOST_NAMES)}"
        ways = islice(likeliest(reading.questions), _MOST_NAMES) if reading.questions else [[]]
        turns.append(
            [
                Answer(
                    ", and ".join([text, *(one.text for one in way)]),
                    merged({"sheet": list(names)}, *(one.options for one in way)),
                )
                for way in ways
            ]
        )
    return [answer for turn in zip_longest(*turns) for answer in turn if answer]


def _are_conditions(reading: Reading) -> bool:
    """Whether each sheet has coders of its own, and the sheets are more than batches of different items."""
    if reading.form is None or reading.analysis or reading.by or reading.coder in (None, "sheet"):
        return False
    item = [name for name in reading.item if name != "sheet"]
    places = reading.table.frame[[*item, "sheet"]].drop_duplicates()
    return bool(item) and bool(places.duplicated(item).any())


def _shows_coders(reading: Reading, names: list[str]) -> bool:
    """Whether the headings show the coders to be within the sheets, or the sheets' names show that they are none."""
    if reading.coder not in reading.table.headings:
        return True
    headings = list(map(str, reading.table.column(reading.coder).unique()))
    are_numbered = len(set(map(stem_of, headings))) == 1
    are_conditions = all(part_of(name) not in (None, "coder") or says(name, "quality") for name in names)
    return are_numbered or are_conditions or any(says(heading, "coder", "person") for heading in headings)


def _settled(reading: Reading, layout: Given, message: Note) -> Reading:
    """Put these options in the reading, and in every answer, since a command that needs no reading lacks them."""
    questions = [
        replace(question, answers=[replace(one, options={**layout, **one.options}) for one in question.answers])
        for question in reading.questions
    ]
    choices = (message, *reading.choices)
    return replace(reading, layout={**layout, **reading.layout}, choices=choices, questions=tuple(questions))


def _stated(reading: Reading, names: Sequence[str], used: list[str]) -> Reading:
    """Name the sheets that were read, and those left out."""
    message = f"Sheets read: {quoted(names, most=_MOST_NAMES)}."
    if others := [name for name in used if name not in names]:
        message += f" Sheets left out: {quoted(others, most=_MOST_NAMES)}."
    return _settled(reading, {"sheet": list(names)}, Note("sheets", message))


def _unread(names: Sequence[str], reading: Reading) -> Reading:
    """Say which sheets the cause is about, where none has a reading."""
    message = f"No sheet of the workbook could be read. This is what was found in {quoted(names, most=_MOST_NAMES)}."
    causes = [replace(note, message=f"{message} {note.message}") for note in reading.notes[:1]]
    return replace(reading, notes=(*causes, *reading.notes[1:]))


def _numbers(tables: Mapping[str, Table], names: Sequence[str]) -> int:
    return sum(looks_numeric(cell) for name in names for cell in tables[name].frame.to_numpy().ravel())


def _larger_unread(tables: Mapping[str, Table], unread: Readings, chosen: Sequence[str], judgments: int) -> str:
    """Say why a sheet with far more numbers could not be read, since the chosen one may only sum it up."""
    for names, reading in unread.items():
        if _numbers(tables, names) >= 2 * max(_numbers(tables, chosen), judgments):
            causes = "".join(f"{note.message} " for note in reading.notes[:1])
            return f"Most of the numbers are in {quoted(names, most=_MOST_NAMES)}, which could not be read. {causes}"
    return ""


def _with_header(read: Read, source: Source, given: Given) -> Reading:
    """Read the file under two rows of headings, if it has two."""
    paths = [path for path in _paths(source) if path.suffix.lower() in (*WORKBOOKS, ".csv", ".tsv")]
    sheet = next(iter(arguments.names(source.sheet)), None)
    is_told = source.header is not None or source.wide or source.layout or given.keys() & {"header", "design"}
    if is_told or not paths or not has_two_header_rows(paths[0], sheet, source.encoding):
        return _as_parts(read, source, given)
    reading = _as_parts(read, replace(source, header=2), given)
    return _settled(reading, {"header": 2}, Note("header", "The headings take two rows, which were joined."))


def with_sheets(read: Read, source: Source, given: Given) -> Reading:
    """Apply `read` to the sheets that have a reading, and ask if several do. A call with a design has the first."""
    path = None if "design" in given else _workbook(source)
    used = sheets_of(path) if path else []
    if path is None or len(used) < 2:
        return _with_header(read, source, given)
    tables = {}
    for name in used:
        with suppress(DataError):  # it holds no table
            tables[name] = read_file(path, name, source.encoding, source.header)
    matrices = [name for name, table in tables.items() if corner_matrix(table) is not None]
    candidates = _candidates({name: _cells(table, name) for name, table in tables.items()}, matrices)
    readings = {}
    errors = []
    for names in sorted(candidates, key=lambda names: used.index(names[0])):
        try:
            readings[tuple(names)] = _with_header(read, replace(source, sheet=names), given)
        except GTheoryError as error:  # such as a column that the caller named, and that is in another sheet
            errors.append(error)
    leading = _leading(readings)
    if not leading:
        if errors and (given or not readings):
            raise errors[0]
        return _unread(*next(iter(readings.items()))) if readings else read(source, given)
    first = next(iter(leading))
    reading = _stated(leading[first], first, used)
    unread = {names: one for names, one in readings.items() if one.form is None and names[0] not in matrices}
    text = _larger_unread(tables, unread, first, _judgments(reading).total())
    if len(leading) > 1:
        text += "Several sheets could hold the data. Which do you want to study?"
    elif text:
        text += f"Do you want to study {quoted(first, most=_MOST_NAMES)} in its place?"
    return replace(reading, questions=(Question("sheets", text, _offers(leading)),)) if text else reading


def _as_parts(read: Read, source: Source, given: Given) -> Reading:
    """Read several sheets as coders or, where each holds coders, as conditions that are analysed apart."""
    names = arguments.names(source.sheet)
    if len(names) < 2 or given.keys() & {"design", "coder", "by"}:
        return read(source, given)
    if _are_coders(names) and not any(says(str(name), "coder") for name in load_table(source).frame):
        return read(source, {**given, "coder": "sheet"})
    reading = read(source, given)
    if not _are_conditions(reading):
        return reading
    apart = read(source, {**given, "by": "sheet"})
    if source.wide or "wide" in given or _shows_coders(reading, names):
        return apart
    answers = [
        Answer("each sheet is a coder's", read(source, {**given, "coder": "sheet"}).layout),
        Answer("each column is a coder's", {**reading.layout, "by": "sheet"}),
    ]
    alone: Readings = {}
    for name in names[:_MOST_NAMES]:
        with suppress(DataError):
            alone[(name,)] = read(replace(source, sheet=name), given)
    answers += _offers({name: one for name, one in alone.items() if _has_repeats(one)})
    text = "Are the coders the sheets, or the columns within each sheet? Or is one sheet to be studied alone?"
    question = Question("sheets", text, answers)
    return replace(apart, questions=(question,))
