"""Exports of annotation and survey tools, as rows of item, coder and label.

Each tool's module has `owns`, which knows its export, and `read`. Where an export asks several questions, a `question`
column tells them apart. Model suggestions are never read.
"""

from collections.abc import Sequence
from pathlib import Path

from gtheory.errors import GTheoryError
from gtheory.io.table import Table
from gtheory.io.tools import argilla, doccano, label_studio, mturk, prodigy, qualtrics
from gtheory.io.tools.assembly import gather, tabulate
from gtheory.io.tools.loading import load
from gtheory.io.tools.matching import coders_by_file, match_items

_SAMPLE = 200  # rows, which show whose export a table is; affects only speed
_MODULES = {
    "label-studio": label_studio,
    "argilla": argilla,
    "prodigy": prodigy,
    "doccano": doccano,
    "mturk": mturk,
    "qualtrics": qualtrics,
}


def from_tool(tool: str, files: Sequence[tuple[str, Path]], encoding: str, sheet: str | int | None) -> Table:
    """One table from the files, each given with its stem."""
    exports = [load(path, stem, encoding, sheet) for stem, path in files]
    answers, notes = gather(tool, _MODULES[tool].read, exports)
    if tool == "prodigy":
        notes += prodigy.name_coders(answers)
    if tool in ("label-studio", "argilla"):  # each installation numbers its own accounts
        notes += coders_by_file(answers)
    notes += match_items(answers, ids_are_unique=tool == "mturk")
    return tabulate(answers, notes, all(export.decimal_comma for export in exports))


def recognise(paths: Sequence[Path], encoding: str = "utf-8") -> str | None:
    """The tool whose export these files are. Standard input is left unread."""
    tools = set()
    for path in map(Path, paths):
        if str(path) == "-":
            return None
        try:
            export = load(path, path.stem, encoding, most=_SAMPLE)
        except GTheoryError:
            return None
        tools.add(next((tool for tool, module in _MODULES.items() if module.owns(export)), None))
    return tools.pop() if len(tools) == 1 else None
