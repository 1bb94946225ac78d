"""What every result can do: give its tables, render, save and plot."""

import inspect
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import pandas as pd

from gtheory import arguments
from gtheory.analyses.writing import write_file
from gtheory.documents import export
from gtheory.documents.columns import whole_table
from gtheory.documents.document import Chart, Document, Section
from gtheory.documents.html import render_fragment, render_html
from gtheory.documents.latex import render_latex
from gtheory.documents.markdown import render_markdown
from gtheory.documents.methods import Method
from gtheory.documents.text import render_text
from gtheory.errors import GTheoryError, GTheoryWarning
from gtheory.notes import Note
from gtheory.version import SCHEMA_VERSION, VERSION
from gtheory.wording import quoted

T = TypeVar("T", bound="Result")
IMAGES = ("png", "svg", "pdf")
_EXTENSIONS = {"txt": "text", "md": "markdown", "tex": "latex", "htm": "html"} | {
    k: k for k in ("csv", "json", "html", *IMAGES)
}
_RENDERERS: dict[str, Callable[[Document], str]] = {
    "text": render_text,
    "markdown": render_markdown,
    "latex": render_latex,
    "html": render_html,
}
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


def format_of(path: Path) -> str:
    if (extension := path.suffix.lower()[1:]) not in _EXTENSIONS:
        raise GTheoryError(
            f"The format of {path.name} is not known from its name. End it in "
            f"{quoted((f'.{e}' for e in _EXTENSIONS), 'or', 12)}."
        )
    return _EXTENSIONS[extension]


def warn(notes: Iterable[Note]) -> None:
    """Raise the doubtful notes as warnings, at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    for note in notes:
        if note.warning:
            warnings.warn(note.message, GTheoryWarning, stacklevel=level)


def kept(make: Callable[[T], pd.DataFrame]) -> Callable[[T], pd.DataFrame]:
    """Make a table once, when first asked for, and hand out copies."""

    @wraps(make)
    def get(result: T) -> pd.DataFrame:
        made = result.__dict__.setdefault("_made", {})
        if make.__name__ not in made:
            made[make.__name__] = make(result)
        return made[make.__name__].copy()

    return get


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    notes: tuple[Note, ...]
    _inputs: Mapping[str, Any]
    _paths: tuple[str, ...]  # input files, which are never overwritten

    _KIND: ClassVar[str]
    _TABLES: ClassVar[tuple[str, ...]]  # the main one first

    def _section(self) -> Section:
        raise NotImplementedError

    def _method(self) -> Method:
        return Method("")

    def _table_names(self) -> tuple[str, ...]:
        return self._TABLES

    def _table(self, name: str) -> pd.DataFrame:
        return getattr(self, name)

    def _results(self) -> dict[str, pd.DataFrame]:
        return {name: self._table(name) for name in self._table_names()}

    def _main_table(self) -> pd.DataFrame:
        return self._table(self._TABLES[0])

    def _document(self, table: str | None = None) -> Document:
        if table is not None:
            return Document(table, [whole_table("", export.flat(self._named(table)))], self.notes)
        return self._whole_document()

    def _whole_document(self) -> Document:
        section = self._section()
        return Document(section.title, [*section.answer, *section.context, *section.details], self.notes)

    def _named(self, table: str) -> pd.DataFrame:
        return self._table(arguments.choice("table", table, self._table_names()))

    def _chart(self, name: str | None) -> Chart:
        charts: dict[str, Chart] = {}
        for block in self._document().blocks:
            if isinstance(block, Chart):
                charts.setdefault(block.name, block)
        if not charts:
            raise GTheoryError("This result has no chart.")
        return charts[arguments.choice("chart", name or next(iter(charts)), list(charts))]

    def _record(self, results: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "kind": self._KIND,
            "gtheory_version": VERSION,
            "inputs": export.plain(self._inputs),
            "results": export.plain(results),
            "notes": [asdict(note) for note in self.notes],
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON holds it: unrounded, with None for an undefined number."""
        record = self._record(self._results())
        if self._KIND == "gstudy":  # the one result that is opened again
            record["inputs"]["checksum"] = export.checksum(record)
        return record

    def render(self, format: str = "text", *, table: str | None = None) -> str:
        """The result as text, markdown, latex, csv, json or html. `table` picks one table, in full."""
        if arguments.choice("format", format, arguments.FORMATS) == "json":
            record = self.to_dict() if table is None else self._record({table: self._named(table)})
            return json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        if format == "csv":
            return export.to_csv(self._main_table() if table is None else self._named(table))
        return _RENDERERS[format](self._document(table))

    def _content(self, format: str, table: str | None, chart: str | None) -> bytes:
        if (table if format in IMAGES else chart) is not None:
            raise GTheoryError("`chart` is for .png, .svg and .pdf files, and `table` for the other formats.")
        if format not in IMAGES:
            return self.render(format, table=table).encode(errors="backslashreplace")
        from gtheory.documents.canvas import image

        return image(self._chart(chart), format)

    def save(self, path: str | os.PathLike[str], *, table: str | None = None, chart: str | None = None) -> None:
        """Write the result in the format of the path's extension. For .png, .svg and .pdf, write a chart."""
        target = arguments.path(path)
        write_file(target, self._content(format_of(target), table, chart), self._paths)

    def plot(self, ax: Any = None, *, chart: str | None = None) -> Any:
        """Draw the main chart, or the one named, and return the matplotlib Axes."""
        from gtheory.documents.canvas import draw

        return draw(self._chart(chart), ax)

    def __repr__(self) -> str:
        return self.render("text").rstrip()

    def _repr_html_(self) -> str:
        return render_fragment(self._document())
