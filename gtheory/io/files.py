"""From a path, several paths, standard input or a DataFrame to one long table."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from gtheory import arguments, limits
from gtheory.errors import DataError, GTheoryError
from gtheory.io.delimited import read_delimited
from gtheory.io.grid import without_totals
from gtheory.io.layouts import check_shape, finished, shaped
from gtheory.io.records import from_records, parse_records
from gtheory.io.selection import Conditions, select
from gtheory.io.table import Table
from gtheory.wording import quote, quoted, suggestion

PathLike = str | os.PathLike[str]
ORIGIN = "gtheory"  # the key of DataFrame.attrs under which read() keeps its notes and paths
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_EXTRAS = {".parquet": "parquet", ".pq": "parquet", ".sav": "spss", ".zsav": "spss", ".dta": "stata"}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        if str(path) != "-":
            limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes", "Keep only the columns that you need.")
        yield
    except FileNotFoundError as error:
        nearby = os.listdir(path.parent) if os.access(path.parent, os.R_OK) else []
        raise DataError(f"There is no file {name}.{suggestion(path.name, nearby)}") from error
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror or error}.") from error
    except DataError as error:
        raise DataError(f"{name}: {error}") from error


def read_text(path: Path, encoding: str = "utf-8", advice: str = "Save it as UTF-8.") -> str:
    content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(f"Line {line} is not {encoding} text. {advice}") from error
    if "\0" in text:
        raise DataError(f"It holds NUL characters, so it is not plain {encoding} text. {advice}")
    return text.removeprefix("\ufeff")


def _data_text(path: Path, encoding: str) -> tuple[str, bool]:
    """The text, and whether it is JSON."""
    text = read_text(path, encoding, 'Save it as UTF-8, or name its `encoding`, such as "cp1252" or "utf-16".')
    suffix = path.suffix.lower()
    opens_json = suffix not in (".csv", ".tsv") and text[:1000].lstrip()[:1] in ("[", "{")
    return text, opens_json or suffix in (".json", ".jsonl", ".ndjson")


def _read_binary(path: Path, extra: str) -> pd.DataFrame:
    try:
        if extra == "parquet":
            frame = pd.read_parquet(path)
            return frame.reset_index() if any(frame.index.names) else frame
        import pyreadstat

        # Where values carry labels, the labels are read: their codes are not scores.
        reader = pyreadstat.read_sav if extra == "spss" else pyreadstat.read_dta
        return reader(str(path), apply_value_formats=True, formats_as_category=False)[0]
    except ImportError as error:
        raise DataError(f"Reading it needs the {extra} extra: in a clone, pip install '.[{extra}]'.") from error
    except Exception as error:  # each library has its own error types for a damaged file
        raise DataError(f"It cannot be read as a {extra} file ({error}).") from error


def _read_one(path: Path, sheet: str | int | None, encoding: str, scores: str | None) -> Table:
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in _WORKBOOKS:
        raise GTheoryError(f"`sheet` is for workbooks, and {path.name} is not one.")
    with reading(path):
        if suffix in _WORKBOOKS:
            from gtheory.io.sheets import read_sheet

            table = read_sheet(path, sheet)
        elif suffix in _EXTRAS:
            frame = _read_binary(path, _EXTRAS[suffix])
            table = Table(frame.set_axis(range(1, len(frame) + 1)))
        else:
            text, is_json = _data_text(path, encoding)
            table = from_records(parse_records(text)) if is_json else read_delimited(text, scores)
        if table.frame.empty:
            raise DataError("It holds no rows of data.")
    return without_totals(table)


def read_raw(path: Path, sheet: str | int | None, encoding: str) -> Table | str:
    """A tool's export: the text if it is JSON, and otherwise the cells."""
    if sheet is not None or path.suffix.lower() in _WORKBOOKS:
        return _read_one(path, sheet, encoding, None)
    with reading(path):
        text, is_json = _data_text(path, encoding)
        return text if is_json else read_delimited(text)


def _stems(paths: Sequence[Path]) -> list[str]:
    """The shortest names that tell the files apart."""
    for names in ([p.stem for p in paths], [f"{p.parent.name}/{p.stem}" for p in paths], [str(p) for p in paths]):
        if len(set(names)) == len(names):
            return names
    raise DataError("The same file is given twice.")


def _stack(tables: Sequence[Table], stems: Sequence[str], same_columns: bool) -> Table:
    first, frames, notes = tables[0], [], []
    for table, stem in zip(tables, stems, strict=True):
        if table.find("file") is not None:
            raise DataError(f'{quote(stem)} has a column "file", which is needed for the file\'s name. Rename it.')
        frame = table.frame.rename(columns=lambda name: first.find(name) or name)
        if same_columns and len(set(frame.columns) & set(first.frame.columns)) < min(2, first.frame.shape[1]):
            found = f"{quote(stem)} has the columns {quoted(frame.columns)}, but {quote(stems[0])} has"
            raise DataError(f"{found} {quoted(first.frame.columns)}. Give the files the same headings.")
        frames.append(frame.assign(file=stem))
        notes += [replace(note, message=f"{stem}: {note}") for note in table.notes]
    stacked = pd.concat(frames, keys=stems, names=["file", "row"])
    return Table(stacked, tuple(notes), (), all(table.decimal_comma for table in tables), (*first.ids, "file"))


@dataclass(frozen=True)
class Source:
    """Files and how to read them, for the `data` of any analysis. The options are those of `read`.

    Unlike the DataFrame from `read`, it lets messages name rows as a spreadsheet shows them. It is read once.
    """

    source: pd.DataFrame | PathLike | Sequence[PathLike]
    _: KW_ONLY
    sheet: str | int | None = None
    encoding: str = "utf-8"
    tool: str | None = None
    wide: str | None = None
    keep: arguments.Names = ()
    header: int | None = None
    layout: str | None = None
    count: str | None = None
    _read: list[Table] = field(default_factory=list, init=False, repr=False, compare=False)

    def _shaped(self, table: Table) -> Table:
        limits.check_columns(table.frame.shape[1])
        return shaped(table, self.wide, self.layout, self.count, arguments.names(self.keep))

    def _load(self, scores: str | None) -> Table:
        arguments.encoding("encoding", self.encoding)
        check_shape(self.wide, self.layout, self.count, self.keep, self.tool)
        if self.tool is not None and (self.wide is not None or isinstance(self.source, pd.DataFrame)):
            raise GTheoryError("`tool` reads a tool's own export file, and cannot be used with `wide` or a DataFrame.")
        if isinstance(self.source, pd.DataFrame):
            return self._shaped(without_totals(Table.of(self.source, self.source.attrs.get(ORIGIN, {}))))
        paths = _paths(self.source)
        if self.tool is not None:
            from gtheory.io.tools import from_tool

            named = list(zip(_stems(paths), paths, strict=True))
            table = from_tool(arguments.tool(self.tool), named, self.encoding, self.sheet)
        else:
            scores = None if self.wide or self.layout else scores
            tables = [self._shaped(_read_one(path, self.sheet, self.encoding, scores)) for path in paths]
            table = tables[0] if len(tables) == 1 else _stack(tables, _stems(paths), self.wide is None)
        return replace(table, paths=tuple(str(path.absolute()) for path in paths if str(path) != "-"))


Data: TypeAlias = pd.DataFrame | PathLike | Sequence[PathLike] | Source | Table


def load_table(data: Data, where: Conditions = None, exclude: Conditions = None, scores: str | None = None) -> Table:
    """`scores` names a column that the caller will read as numbers, which lets a large file be read faster."""
    if not isinstance(data, Table):
        source = data if isinstance(data, Source) else Source(data)
        if not source._read:
            source._read.append(finished(source._load(scores), source.wide, source.layout, source.tool))
        data = source._read[0]
    limits.check(len(data.frame), limits.ROWS, "rows", "Analyse a sample of the items.")
    if data.frame.empty:
        raise DataError("The table holds no rows of data.")
    return select(data, where, exclude)


def _paths(source: object) -> list[Path]:
    given = arguments.listed(source)
    if not given or isinstance(source, dict) or not all(isinstance(path, str | os.PathLike) for path in given):
        raise DataError(f"The data must be a DataFrame, a path or a list of paths, not {type(source).__name__}.")
    return [arguments.path(path) for path in given]
