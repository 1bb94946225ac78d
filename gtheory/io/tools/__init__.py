"""Exports of annotation and survey tools, as rows of item, coder and label, or as spans.

Each tool's module has `owns`, which knows its export, `read` for labels of whole items and, if the tool marks spans,
`read_spans`. Where an export asks several questions, a `question` column tells them apart. Model suggestions are never
read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Literal, cast, get_args

import pandas as pd

from gtheory.core import arguments
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import count, join, quote, quoted
from gtheory.io import conll
from gtheory.io.brat import read_brat
from gtheory.io.paths import files_under, is_stdin, read_text, reading, remembered
from gtheory.io.records import records_frame
from gtheory.io.spans import skipped_note
from gtheory.io.table import Table
from gtheory.io.tiers import TIER_SUFFIXES, read_tiers
from gtheory.io.tools import argilla, doccano, label_studio, mturk, prodigy, qualtrics, toloka
from gtheory.io.tools.entries import REGIONS, Export, Visit, collect, load_export, typed_questions
from gtheory.io.tools.logs import LOG_TOOLS, log_tool, read_logs
from gtheory.io.tools.matching import reconcile
from gtheory.io.tools.spans import exported_span_table
from gtheory.io.webanno import is_webanno, read_webanno

Tool = Literal[
    "label-studio",
    "argilla",
    "prodigy",
    "doccano",
    "mturk",
    "toloka",
    "qualtrics",
    "conll",
    "brat",
    "webanno",
    "elan",
    "praat",
    "inspect",
    "lm-eval",
]

_MODULES: dict[Tool, ModuleType] = {
    "label-studio": label_studio,
    "argilla": argilla,
    "prodigy": prodigy,
    "doccano": doccano,
    "mturk": mturk,
    "toloka": toloka,
    "qualtrics": qualtrics,
}
SPAN_TOOLS = ("label-studio", "prodigy", "doccano", "argilla", "conll", "brat", "webanno", "elan", "praat")
ONLY_SPANS = {"brat": read_brat, "webanno": read_webanno}
_STATUS_COLUMNS = {"mturk": "AssignmentStatus", "toloka": "ASSIGNMENT:status"}
_SAMPLE = 200  # rows, which show whose export a table is; affects only speed
_TO_SPANS = "To compare its spans, run `gtheory spans` on it, or read it with `spans`."


class NoLabelsError(DataError):
    """An export is sound, but holds no labels of whole items."""


def tool_name(spelling: object) -> Tool:
    """Return a tool's name from any usual spelling of it, such as "Label Studio" or "label_studio"."""
    name = str(spelling).lower().replace("_", "-").replace(" ", "-").replace("labelstudio", "label-studio")
    return cast(Tool, arguments.choice("tool", name, get_args(Tool)))


@remembered
def from_tool(
    tool: Tool,
    files: tuple[tuple[str, Path], ...],
    encoding: str,
    sheet: str | int | None,
    spans: bool = False,
    wide: str | None = None,
) -> Table:
    """Return one table from a tool's files, each given with its short name."""
    if spans and tool not in SPAN_TOOLS:
        raise GTheoryError(f"Spans are read from {join(SPAN_TOOLS, 'or')}, and not from {tool}.")
    if sheet is not None and tool in ("conll", *ONLY_SPANS, *TIER_SUFFIXES, *LOG_TOOLS):
        raise GTheoryError(f"`sheet` is for workbooks, and {tool} files are text.")
    if tool in TIER_SUFFIXES:
        return read_tiers(tool, [path for _, path in files], encoding, wide, spans)
    if tool in LOG_TOOLS:
        return read_logs(tool, [path for _, path in files])
    if tool == "conll":
        return conll.read_conll(files, encoding, spans)
    if tool in ONLY_SPANS:
        if not spans:
            raise DataError(f"A {tool} export holds no labels of whole items. {_TO_SPANS}")
        return ONLY_SPANS[tool](files, encoding)
    exports = [load_export(path, name, encoding, sheet) for name, path in files]
    if not spans:
        return _label_table(tool, exports)
    for export in exports:
        if not export.is_json and tool != "label-studio":  # whose spans carry their own text, as a check
            raise DataError(
                f"Spans are read from JSON, which keeps the text exactly. Export {quote(export.stem)} as JSON."
            )
    return exported_span_table(tool, _MODULES[tool].read_spans, exports)


def _has_spans(tool: Tool, exports: Sequence[Export]) -> bool:
    if tool not in SPAN_TOOLS:
        return False
    entries = (entry for export in exports for entry in _MODULES[tool].read_spans(export))
    try:
        return any(isinstance(entry, Visit) and entry.marks for entry in entries)
    except (LookupError, TypeError, AttributeError, ValueError):  # it is not laid out as an export of spans
        return False


def _label_table(tool: Tool, exports: Sequence[Export]) -> Table:
    """Make a row of each label of a whole item, with notes on what was skipped or matched."""
    answers, notes, skipped = collect(tool, _MODULES[tool].read, exports)
    typed = typed_questions(answers)
    if typed:
        reason = f"free-text answers (to {quoted(typed)})" if any(typed) else "free-text answers"
        skipped[reason] = sum(answer.question in typed and answer.label != "" for answer in answers)
        answers = [answer for answer in answers if answer.question not in typed]
    tally = join(f"{number:,} {reason}" for reason, number in skipped.items())
    advice = f" {_TO_SPANS}" if REGIONS in skipped and _has_spans(tool, exports) else ""
    if not answers:
        told = f" Skipped: {tally}." if tally else ""
        raise NoLabelsError(f"The {tool} export holds no labels of whole items.{told}{advice}")
    notes += skipped_note(tool, skipped, advice)
    notes += reconcile(tool, answers)
    frame = records_frame([answer.as_row() for answer in answers])
    frame.index = pd.Index([answer.row for answer in answers])
    if len(exports) > 1:
        frame.index = pd.MultiIndex.from_arrays(
            [[answer.file for answer in answers], frame.index], names=["file", "row"]
        )
    if frame["question"].nunique() == 1:
        frame = frame.drop(columns="question")
    decimal_comma = all(export.decimal_comma for export in exports)
    ids = ("item", "coder", "question")
    times = {(answer.item, answer.coder): time for answer in answers if (time := answer.given or answer.saved)}
    return Table(
        frame, tuple(dict.fromkeys(notes)), decimal_comma=decimal_comma, ids=ids, has_accounts=True, times=times
    )


def _only(tools: Iterable[Tool | None]) -> Tool | None:
    """Return the tool that all the files have, or None if they differ."""
    distinct = set(tools)
    return distinct.pop() if len(distinct) == 1 else None


def _tool_by_suffix(path: Path) -> Tool | None:
    if logged := log_tool(path):
        return tool_name(logged)
    # INCEpTION's export also holds the files that were imported, in any format.
    files = [file for file in files_under(path) if file.parent.name != "source"] if path.is_dir() else [path]
    if any(map(is_webanno, files)):
        return "webanno"
    suffixes = {file.suffix.lower() for file in files}
    if ".ann" in suffixes:
        return "brat"
    if suffixes & set(conll.SUFFIXES):
        return "conll"
    return next((tool_name(tool) for tool, suffix in TIER_SUFFIXES.items() if suffix in suffixes), None)


def tier_tool(paths: Sequence[Path]) -> Tool | None:
    """Return ELAN or Praat if all these files or folders are its."""
    tool = _only(map(_tool_by_suffix, paths))
    return tool if tool in TIER_SUFFIXES else None


def _tool_by_content(path: Path, encoding: str) -> Tool | None:
    try:
        if path.suffix.lower() in ("", ".txt", ".tsv", ".train", ".dev", ".test"):
            with reading(path):
                if conll.looks_tagged(read_text(path, encoding)):
                    return "conll"
        export = load_export(path, path.stem, encoding, most=_SAMPLE)
    except GTheoryError:
        return None
    return next((tool for tool, module in _MODULES.items() if module.owns(export)), None)


def recognise(paths: Sequence[Path], encoding: str = "utf-8") -> Tool | None:
    """Return the tool whose export all these files or folders are, or None. Standard input is left unread."""
    if any(map(is_stdin, paths)):
        return None
    return _only(_tool_by_suffix(path) or _tool_by_content(path, encoding) for path in paths)


def with_rejected_noted(table: Table) -> Table:
    """Warn of the rejected work that is left in a crowd's export which is read as a plain table."""
    notes = [note for note in table.notes if note.code != "rejected_work"]
    for tool, column in _STATUS_COLUMNS.items():
        if column not in table.frame:
            continue
        rejected = sum(str(status).lower() == "rejected" for status in table.frame[column])
        if rejected:
            message = (
                f"{quote(column)} marks {count(rejected, 'row')} as rejected. To leave them out, give {tool} as "
                "`tool`, or use `exclude` on that column."
            )
            notes.append(Note("rejected_work", message, warning=True))
    return table if tuple(notes) == table.notes else replace(table, notes=tuple(notes))


def implied_tool(paths: Sequence[Path], encoding: str, spans: bool) -> Tool | None:
    """Return the tool of files that need no `tool`: those whose names tell, and exports whose spans are asked for."""
    if spans:
        tool = recognise(paths, encoding)
        return tool if tool in SPAN_TOOLS else None
    return _only(map(_tool_by_suffix, paths))
