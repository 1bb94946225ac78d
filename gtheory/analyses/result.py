"""What every result can do: give its tables, render, save and plot."""

import inspect
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, Union, cast, get_args, get_origin

import pandas as pd

from gtheory.analyses.refusals import worded
from gtheory.core import arguments
from gtheory.core.arguments import Detail, FileFormat, TextFormat
from gtheory.core.descriptions import described
from gtheory.core.errors import DataError, GTheoryError, GTheoryWarning, Note
from gtheory.core.options import options_of
from gtheory.core.tables import TableSpec
from gtheory.core.version import SCHEMA_VERSION, VERSION
from gtheory.core.wording import OPTION, as_flags, capital, quote
from gtheory.io import export, seal
from gtheory.io.table import Table
from gtheory.io.targets import IMAGES, OFFICE, format_of
from gtheory.io.writing import write_file
from gtheory.render import sharing, tables
from gtheory.render.brief import brief
from gtheory.render.document import Block, Bullets, Chart, Command, Document, Exhibit, Section
from gtheory.render.html import render_fragment, render_html
from gtheory.render.latex import engine_notes, render_latex
from gtheory.render.markdown import render_markdown
from gtheory.render.methods import Method
from gtheory.render.tables import TableView
from gtheory.render.text import render_text

T = TypeVar("T", bound="Result")
F = TypeVar("F", bound=Callable[..., Any])
_RENDERERS: dict[str, Callable[[Document], str]] = {
    "markdown": render_markdown,
    "latex": render_latex,
    "html": render_html,
}
_OPENED_AGAIN = ("gstudy", "mgstudy")  # the kinds that `load` opens, whose JSON carries a checksum
_NAMING = ("item", "coder", "occasion", "by", "facets", "object")  # the arguments whose columns reappear in tables
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


def warn(notes: Iterable[Note]) -> None:
    """Raise the doubtful notes as warnings, at the caller's own line."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    for note in notes:
        if note.warning:
            warnings.warn(note.message, GTheoryWarning, stacklevel=level)


def analysis(function: F) -> F:
    """Mark a public function: check its options, word its refusals, record its inputs and raise its warnings.

    A result that follows from another takes over its inputs and paths.
    """
    signature = inspect.signature(function)
    options = options_of(described(function))

    @wraps(function)
    def run(*args: Any, **keywords: Any) -> Any:
        try:
            bound = signature.bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{function.__name__}(): {error}") from None
        bound.apply_defaults()
        for name, option in options.items():
            bound.arguments[name] = option.checked(bound.arguments[name])
        with worded():
            result = function(*bound.args, **bound.kwargs)
        if not isinstance(result, Result):
            return result
        before = args[0] if args and isinstance(args[0], Result) else Result(())
        warn(note for note in result.notes if note not in before.notes)
        inputs = {option.kind.key or name: bound.arguments[name] for name, option in options.items()}
        inputs.pop("overwrite", None)  # it has no bearing on the result
        inputs = export.plain({**inputs, **before._inputs, **result._inputs})
        return replace(result, _inputs=inputs, _paths=(*before._paths, *result._paths))

    parameters = [_with_plain_type(parameter) for parameter in signature.parameters.values()]
    run.__dict__["__signature__"] = signature.replace(parameters=parameters)
    return cast(F, run)


def _with_plain_type(parameter: inspect.Parameter) -> inspect.Parameter:
    """A parameter as help() shows it: its type has neither its `Kind` nor its module."""
    annotation = parameter.annotation
    if annotation is parameter.empty:
        return parameter
    alternatives = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    types = [get_args(one)[0] if get_origin(one) is Annotated else one for one in alternatives]
    text = " | ".join(map(inspect.formatannotation, types))
    return parameter.replace(annotation=re.sub(r"(\w+\.)+", "", text).replace("NoneType", "None"))


def origin(table: Table, **inputs: Any) -> dict[str, Any]:
    """The provenance of a result that was computed from a table, with any inputs that differ from those given."""
    return {"_inputs": table.as_inputs() | inputs, "_paths": table.paths}


def kept(make: Callable[[T], pd.DataFrame]) -> Callable[[T], pd.DataFrame]:
    """Make a table once, when first asked for, and hand out copies."""

    @wraps(make)
    def get(result: T) -> pd.DataFrame:
        made = result.__dict__.setdefault("_made", {})
        if make.__name__ not in made:
            with worded():
                made[make.__name__] = make(result)
        return made[make.__name__].copy()

    return get


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What all results have in common, such as a `Report`, a `GStudy` or an `Agreement`.

    Attributes:
        notes: What was done to the data and what puts the numbers in doubt, each as a `Note`. The note
            `uninformative_interval` names the intervals that the text puts into words. Their limits stay in the tables
            and the JSON.
    """

    # A subclass sets `_KIND` and `_TABLES`, has an attribute for each table, and gives its prose in `_section`.
    notes: tuple[Note, ...]
    _inputs: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # provenance, for the JSON alone
    _paths: tuple[str, ...] = field(default=(), kw_only=True)  # input files, which are never overwritten

    _KIND: ClassVar[str]  # its "kind" in JSON
    _TITLE: ClassVar[str] = ""  # if the kind will not serve
    _TABLES: ClassVar[tuple[TableSpec, ...]]  # the main one first

    @property
    def _kind(self) -> str:
        """Its kind or, for an analysis repeated over groups, that of its parts."""
        return self._KIND

    def _section(self) -> Section:
        """What it has to say: the answer, then the details."""
        raise NotImplementedError

    def _method(self) -> Method:
        """Its share of a report's methods paragraph."""
        return Method("")

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Any]) -> list[Block] | None:
        """Sum up results of this class, one for each value of the column `by`. None stacks their main tables."""
        return None

    def _specs(self) -> tuple[TableSpec, ...]:
        return self._TABLES

    def _spec(self, name: str) -> TableSpec:
        return next(spec for spec in self._specs() if spec.name == name)

    def _table_names(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self._specs())

    def _table_title(self, name: str) -> str:
        """The title of a document that holds only this table."""
        return self._TITLE or capital(self._KIND.replace("_", " "))

    def _table(self, name: str) -> pd.DataFrame:
        return getattr(self, name)

    def _results(self) -> dict[str, pd.DataFrame]:
        return {name: self._table(name) for name in self._table_names()}

    def _main_table(self) -> pd.DataFrame:
        return self._table(self._TABLES[0].name)

    def _view(self, name: str) -> TableView:
        """One table, with what a reader must know of it."""
        given = [self._inputs.get(key) or [] for key in _NAMING]
        own = {str(column) for some in given for column in arguments.listed(some)}
        frame = export.flat(self._table(name))
        subject = tables.subject(self._inputs)
        remarks = [kind] if (kind := self._kind_of_intervals(name)) else []
        return TableView(self._spec(name), frame, subject, self._inputs.get("confidence"), own, remarks)

    def _kind_of_intervals(self, name: str) -> str:
        """A sentence on which intervals a table holds, where they could be of several kinds."""
        return ""

    def _views(self, name: str) -> list[TableView]:
        """The views of a table. Only a collection, whose parts may need different captions, has several."""
        return [self._view(name)]

    def _document(self, table: str | None = None, is_for_screen: bool = False, is_brief: bool = False) -> Document:
        """The document as it is shared. One table alone is data, and keeps its ids. A screen keeps its commands."""
        document = self._opening_document() if is_brief else self._raw_document(table)
        spared = (*([Command] if is_for_screen else []), *([] if table is None else [Exhibit]))
        return sharing.shareable(document, self._files(), spared)

    def _files(self) -> list[str]:
        """The files that were read or written, as they were found and as they were named."""
        named = [text for text in sharing.texts_of(self._inputs) if os.sep in text and os.path.exists(text)]
        return [*self._paths, *named]

    def _raw_document(self, table: str | None) -> Document:
        if table is None:
            return self._whole_document()
        views = self._views(arguments.choice("table", table, self._table_names()))
        exhibits = [exhibit for view in views for exhibit in view.exhibits()]
        return Document(self._table_title(table), exhibits, self.notes)

    def _whole_document(self) -> Document:
        section = self._section()
        return Document(section.title, [*section.answer, *section.context, *section.details], self.notes)

    def _opening_document(self) -> Document:
        """As much of the document as its first page is cut from."""
        return self._whole_document()

    def _named(self, table: str) -> pd.DataFrame:
        """The table that a user asked for by name."""
        return self._table(arguments.choice("table", table, self._table_names()))

    def _more_charts(self) -> list[Chart]:
        """The charts that can be asked for by name, and that the document does not show."""
        return []

    def _chart(self, name: str | None) -> Chart:
        """The chart of this name, or the first that is no aside."""
        charts: dict[str, Chart] = {}
        more = sharing.shareable(Document("", self._more_charts()), self._files())
        for block in (*self._document().all_blocks(), *more.blocks):
            if isinstance(block, Chart):
                charts.setdefault(block.name, block)
        if not charts:
            raise GTheoryError("This result has no chart.")
        main = min(charts.values(), key=lambda chart: chart.is_aside)
        return charts[arguments.choice("chart", name or main.name, list(charts))]

    def _record(self, results: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
        inputs, notes = sharing.reworded((self._inputs, self.notes), sharing.without_folders(self._files()))
        return {
            "schema_version": SCHEMA_VERSION,
            "kind": self._KIND,
            "gtheory_version": VERSION,
            "inputs": inputs,
            "results": results,
            "notes": [asdict(note) for note in notes],
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON holds it: unrounded, with None for an undefined number."""
        record = export.plain(self._record(self._results()))
        if self._KIND in _OPENED_AGAIN:
            record["inputs"]["checksum"] = export.checksum(record)
        return record

    def _json(self, table: str | None) -> str:
        if table is not None:
            record = self._record({table: self._named(table)})
        elif self._KIND in _OPENED_AGAIN:
            record = self.to_dict()
        else:
            record = self._record(self._results())
        return "".join(export.json_pieces(record)) + "\n"

    def _shown(self, table: str | None, detail: str, width: int | None = None, is_for_screen: bool = False) -> Document:
        """The document, cut to its first page if that is asked for."""
        is_brief = detail == "brief" and table is None
        document = self._document(table, is_for_screen, is_brief)
        return brief(document, width) if is_brief else document

    def _counted_warnings(self, width: int) -> list[Note]:
        """The warnings that the first page counts, and does not give."""
        if not any(note.warning for note in self.notes):
            return []
        document = self._document(is_for_screen=True, is_brief=True)
        warned = [note for note in document.notes if note.warning]
        blocks = brief(document, width).all_blocks()
        given = {note for block in blocks if isinstance(block, Bullets) for note in block.notes}
        return [note for note in warned if note not in given]

    def render(
        self,
        format: TextFormat = "text",
        *,
        table: str | None = None,
        detail: Detail = "full",
        width: int | None = None,
        flags: Collection[str] = (),
    ) -> str:
        """The result as one string.

        Args:
            format: text, markdown, latex, csv, json or html.
            table: Give only this table, in full. It is worded for a paper, except in CSV and JSON.
            detail: brief for the first page alone, or full. CSV, JSON and a single table are always whole.
            width: Wrap text to this many columns, and draw its bars with block characters.
            flags: For text under a command: its flags, to be named in place of keywords. The notes are then left out.
        """
        arguments.choice("detail", detail, arguments.DETAILS)
        if format in OFFICE:
            raise GTheoryError(f"A .{format} file is not text. Write it with `save`, to a name that ends in .{format}.")
        if arguments.choice("format", format, arguments.FORMATS) == "json":
            return self._json(table)
        if format == "csv":
            frame = self._main_table() if table is None else self._named(table)
            warn(export.apostrophe_notes(frame))
            return export.to_csv(frame)
        document = self._shown(table, detail, width, is_for_screen=format == "text" and bool(flags or width))
        if format == "text":
            return self._text(document, width, flags)
        text = _RENDERERS[format](document)
        if format == "latex":
            warn(engine_notes(text))
        return text

    def _text(self, document: Document, width: int | None, flags: Collection[str]) -> str:
        """Plain text. Under a command, options are spelled as flags, and the notes are left to standard error."""
        if not flags:
            return render_text(document, width)
        text = render_text(replace(document, notes=()), width)
        # What stands in a table's cells or in the inputs is the user's own text, even if it looks like an option.
        columns = [column for block in document.blocks if isinstance(block, Exhibit) for column in block.columns]
        cells = [cell for column in columns for cell in (column.header, *column.cells)]
        own = "\n".join([str(self._inputs), *cells])
        return as_flags(text, flags, {match[0] for match in re.finditer(OPTION, own)})

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        table: str | None = None,
        chart: str | None = None,
        format: FileFormat | None = None,
        detail: Detail = "full",
        overwrite: bool = False,
    ) -> None:
        """Write the result to a file. One that exists is replaced only if it is an untouched result of the same kind.

        Args:
            path: Its extension gives the format. For .png, .svg and .pdf, a chart is written, and for .xlsx a sheet
                for each table. A report is written to .toml as a study file, to edit and run.
            table: Write only this table, in full.
            chart: The chart to write, if not the main one.
            format: A format of `render`, docx or xlsx, in place of the extension's.
            detail: brief for the first page alone, or full.
            overwrite: Replace a file that would be kept. An input never is.
        """
        arguments.choice("detail", detail, arguments.DETAILS)
        target = arguments.path(path)
        chosen = format or format_of(target)
        if chosen == "toml" and (table or chart):
            raise GTheoryError("A study file holds no `table` or `chart`.")
        misplaced = table if chosen in IMAGES else chart
        if misplaced is not None:
            raise GTheoryError("`chart` is for .png, .svg and .pdf files, and `table` for the other formats.")
        if chosen in IMAGES:
            from gtheory.render.canvas import image

            content = image(self._chart(chart), chosen)
        elif chosen == "toml":
            content = self._study_file(target.parent).encode(errors="backslashreplace")
        else:
            content = self._content(chosen, table, detail)
        write_file(target, seal.sealed(content, chosen, self._KIND), self._paths, format=chosen, overwrite=overwrite)

    def _study_file(self, folder: Path) -> str:
        """The text of a study file that is to lie in this folder."""
        raise GTheoryError("Only a report can be saved as a study file. See `gtheory report`.")

    def _sheets(self, table: str | None) -> tuple[dict[str, pd.DataFrame], list[Note]]:
        """The tables of a workbook, and warnings for any that the data are too large for."""
        if table is not None:
            return {table: self._named(table)}, []
        sheets = {}
        notes = []
        for name in self._table_names():
            try:
                sheets[name] = self._table(name)
            except DataError as error:
                notes.append(Note("table_left_out", f"The table {quote(name)} is left out. {error}", warning=True))
        return sheets, notes

    def _verdict(self) -> Sequence[Block]:
        """What a workbook of all its tables opens on, if not on the main one."""
        return ()

    def _caption(self, name: str) -> str:
        caption = TableView(self._spec(name), pd.DataFrame(), tables.subject(self._inputs)).caption()
        kind = self._kind_of_intervals(name)
        return f"{caption}. {kind}" if kind else caption

    def _workbook(self, table: str | None) -> bytes:
        from gtheory.render.workbook import render_workbook

        sheets, left_out = self._sheets(table)
        frames = {name: export.flat(sheet) for name, sheet in sheets.items()}
        captions = {name: self._caption(name) for name in sheets}
        notes = sharing.shareable(Document("", (), (*left_out, *self.notes)), self._files()).notes
        verdict = self._verdict() if table is None else ()
        content, cut = render_workbook(frames, captions, notes, seal.UNSEALED, verdict)
        warn([*left_out, *cut])
        return content

    def _content(self, format: str, table: str | None, detail: str) -> bytes:
        """The content of a file that is neither a chart nor a study file."""
        if format == "xlsx":
            return self._workbook(table)
        if format == "docx":
            from gtheory.render.word import render_word

            return render_word(self._shown(table, detail), seal.UNSEALED)
        text = self.render(cast(TextFormat, format), table=table, detail=cast(Detail, detail))
        return text.encode(errors="backslashreplace")

    def plot(self, ax: Any = None, *, chart: str | None = None) -> Any:
        """Draw a chart, and return the matplotlib Axes.

        Args:
            ax: The Axes to draw on, if not new ones.
            chart: The chart to draw, if not the main one.
        """
        from gtheory.render.canvas import draw

        return draw(self._chart(chart), ax)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone. Tables and pages that were kept are made again when asked for."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return self.render("text").rstrip()

    def _repr_html_(self) -> str:
        return render_fragment(self._document())
