"""From a path, several paths, standard input or a table in memory to one long table."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import quote, quoted
from gtheory.io.folders import check_alike, unfolded
from gtheory.io.formats import check_no_header, read_file
from gtheory.io.frames import ArrowTable, as_frame, flattened, index_names, with_index
from gtheory.io.grid import without_totals
from gtheory.io.layouts import LAYOUTS, Layout, reshape
from gtheory.io.paths import full_names, read_once, short_names
from gtheory.io.records import check_keys_alike
from gtheory.io.selection import Conditions, select
from gtheory.io.spans import LAYER, one_layer
from gtheory.io.table import Table, combined
from gtheory.io.tiers import TIER_SUFFIXES
from gtheory.io.tools import Tool, from_tool, implied_tool, tier_tool, tool_name, with_rejected_noted
from gtheory.io.tools.logs import LOG_TOOLS
from gtheory.io.zips import opened

PathLike = str | os.PathLike[str]
_FOLDER_TOOLS = ("brat", "conll", "webanno", *TIER_SUFFIXES, *LOG_TOOLS)
ORIGIN = "gtheory"  # the key of DataFrame.attrs under which read() keeps its notes and paths


@dataclass(frozen=True)
class Source:
    """Files and how to read them, for the `data` of any analysis. The options are those of `read`.

    Unlike the DataFrame from `read`, it lets messages name rows as a spreadsheet shows them. It is read once.
    """

    source: pd.DataFrame | ArrowTable | PathLike | Sequence[PathLike]
    _: KW_ONLY
    sheet: str | int | Sequence[str | int] | None = None
    encoding: str = "utf-8"
    tool: Tool | None = None
    wide: str | None = None
    keep: arguments.Names = ()
    header: int | None = None
    layout: Layout | None = None
    count: str | None = None
    spans: bool = False

    @cached_property
    def _table(self) -> Table:
        return _read(self)


Data: TypeAlias = pd.DataFrame | ArrowTable | PathLike | Sequence[PathLike] | Source | Table


def as_source(data: Data) -> Source:
    """Return the data in the form to which options of reading can be added."""
    if isinstance(data, Source):
        return data
    return Source(data.frame if isinstance(data, Table) else data)


def is_reshaped(source: Source) -> bool:
    """Say whether an option tells how to make a long table of the source."""
    return bool(source.wide or source.layout or source.count)


def names_files(source: Source) -> bool:
    return isinstance(source.source, str | os.PathLike | Sequence)


def load_table(data: Data, where: Conditions = None, exclude: Conditions = None) -> Table:
    """Return the rows of the data that `where` keeps and `exclude` does not leave out."""
    if isinstance(data, Table):
        table = data
    else:
        source = as_source(data)
        table = loaded(source)
        if source.spans and None in (table.find("start"), table.find("end")):
            raise GTheoryError(
                "`spans` reads a tool's export, and this is a plain table. Name the `tool`, or leave it out."
            )
    limits.check(len(table.frame), limits.ROWS, "rows", "Analyse a sample of the items.")
    if table.frame.empty:
        raise DataError("The table holds no rows of data.")
    table = with_rejected_noted(select(table, where, exclude))
    return one_layer(table) if LAYER in table.ids else table


def loaded(source: Source) -> Table:
    """Return all the rows of a source, with every layer of spans. Its files are read only the first time."""
    return source._table


def _read(source: Source) -> Table:
    frame = as_frame(source.source)
    _check_options(source, is_in_memory=frame is not None)
    table = _from_paths(source) if frame is None else _from_frame(source, frame)
    reader_named_values = source.wide is not None or source.tool is not None or source.layout in ("counts", "confusion")
    return replace(table, label_is_score=True) if reader_named_values else table


def _check_options(source: Source, is_in_memory: bool) -> None:
    """Refuse options that are invalid or contradict each other, before any file is read."""
    arguments.encoding("encoding", source.encoding)
    if source.header is not None and source.header not in range(limits.HEADER_ROWS + 1):
        raise GTheoryError(f"`header` is a number of rows from 0 to {limits.HEADER_ROWS}, not {source.header!r}.")
    if source.tool:
        check_no_header(source.header)
    if source.layout is not None:
        arguments.choice("layout", source.layout, list(LAYOUTS))
    if source.keep and source.wide is None and source.layout is None:
        raise GTheoryError("`keep` names the id columns of a wide table. Say what its headings stand for with `wide`.")
    if source.layout is not None and source.wide is not None:
        raise GTheoryError("`wide` and `layout` each say what the columns hold. Give one of them.")
    if source.layout == "confusion" and source.count is not None:
        raise GTheoryError("The cells of a confusion matrix are its counts, so leave out `count`.")
    if source.tool is not None and (source.layout is not None or source.count is not None):
        raise GTheoryError("`tool` reads a tool's own export file, and cannot be used with `layout` or `count`.")
    takes_wide = source.tool is not None and tool_name(source.tool) in TIER_SUFFIXES
    if source.tool is not None and ((source.wide is not None and not takes_wide) or is_in_memory):
        raise GTheoryError("`tool` reads a tool's own export file, and cannot be used with `wide` or a DataFrame.")


def _to_long(source: Source, table: Table) -> Table:
    """Reshape a table as the source says. The codebooks of a wide table's columns become that of its scores."""
    limits.check_columns(table.frame.shape[1])
    long = reshape(table, source.wide, source.layout, source.count, arguments.names(source.keep))
    codebooks = {}
    of_scores = []
    for name, codebook in table.codebooks.items():
        column = long.find(name)
        if column is None:
            of_scores.append(codebook)
        else:
            codebooks[column] = codebook
    if of_scores and source.wide:
        codebooks["score"] = combined(of_scores)
    return replace(long, codebooks=codebooks)


def _each_long(source: Source, tables: Sequence[Table]) -> list[Table]:
    """Reshape the tables of several files or sheets. A column in `keep` need be in only one of them."""
    keep = arguments.names(source.keep)
    unknown = [name for name in keep if all(table.find(name) is None for table in tables)]
    return [
        _to_long(replace(source, keep=[name for name in keep if name in unknown or table.find(name)]), table)
        for table in tables
    ]


def _from_frame(source: Source, frame: pd.DataFrame) -> Table:
    """Read a table in memory.

    Ids in the index become columns. In a wide table they are never scores, so `keep` need not name them.
    """
    check_no_header(source.header)
    origin = frame.attrs.get(ORIGIN, {})
    frame = flattened(frame)
    has_row_names = frame.index.names == [None] and frame.index.inferred_type == "string"
    if has_row_names and (source.wide or source.layout):
        frame = frame.rename_axis("item")
    levels = index_names(frame)
    keep = arguments.names(source.keep)
    kept_levels = [name for name in levels if str(name) in keep] if source.wide else levels
    table = replace(Table.of(frame, origin), frame=with_index(frame, kept_levels))
    table = _to_long(source, without_totals(table))
    if not source.wide or table.frame.index.names != frame.index.names:
        return table
    long = table.frame
    if levels == ["item"] and frame.index.is_unique and not keep and not source.count:
        long = long.drop(columns="item", errors="ignore")  # the rows' numbers give way to the index's own ids
    return replace(table, frame=with_index(long, levels))


def _check_one_kind(paths: Sequence[Path]) -> None:
    """Refuse a mixture with a file that only its own tool's reader can read."""
    by_suffix = {path.suffix.lower(): path.name for path in paths}
    if len(by_suffix) > 1 and by_suffix.keys() & {*TIER_SUFFIXES.values(), ".eval"}:
        raise DataError(f"These files are of different kinds: {quoted(by_suffix.values())}. Give one kind at a time.")


@read_once()
def _from_paths(source: Source) -> Table:
    paths, notes = files_of(source)
    has_shape = is_reshaped(source) or source.header is not None
    tool = source.tool
    if not tool and not has_shape:
        tool = implied_tool(paths, source.encoding, source.spans)
    elif not tool and source.wide:
        tool = tier_tool(paths)
    sheets = arguments.names(source.sheet)
    sheet = sheets[0] if sheets else None
    if len(sheets) > 1:
        if tool or len(paths) > 1:
            raise GTheoryError("Several sheets can be read from one workbook of plain tables. Name one `sheet`.")
        tables = _each_long(source, [read_file(paths[0], name, source.encoding, source.header) for name in sheets])
        table = _stack(tables, sheets, "sheet", same_columns=source.wide is None)
    elif tool:
        named = tuple(zip(short_names(paths), paths, strict=True))
        table = from_tool(tool_name(tool), named, source.encoding, sheet, source.spans, source.wide)
        if source.spans or tool_name(tool) in ("conll", *TIER_SUFFIXES):
            table = replace(table, is_numbered=False)
    else:
        _check_one_kind(paths)
        tables = [read_file(path, sheet, source.encoding, source.header) for path in paths]
        check_keys_alike(tables, short_names(paths))
        tables = _each_long(source, tables)
        table = tables[0]
        if len(tables) > 1:
            names = short_names(paths)
            if notes:  # the files were found in a folder, and nobody chose them
                check_alike(_headed_alike(tables, names), names)
            table = _stack(tables, names, "file", same_columns=source.wide is None)
    table = table.noted(*notes)
    return replace(table, paths=table.paths or full_names(paths))


def files_of(source: Source) -> tuple[list[Path], list[Note]]:
    """Return the paths to read, with notes. A folder or a zip gives its files, unless its tool reads whole folders."""
    data = source.source
    given = arguments.listed(data)
    if not given or isinstance(data, dict) or not all(isinstance(path, str | os.PathLike) for path in given):
        raise DataError(f"The data must be a DataFrame, a path or a list of paths, not {type(data).__name__}.")
    paths = [opened(arguments.path(path)) for path in given]
    folders = [path for path in paths if path.is_dir()]
    if not folders:
        return paths, []
    tool = tool_name(source.tool) if source.tool else implied_tool(folders, source.encoding, spans=False)
    return (paths, []) if tool in _FOLDER_TOOLS else unfolded(paths)


def without_name(heading: object, name: str) -> str:
    """Take the name of a file or a sheet out of one of its headings, so that "Ann's label" is "label"."""
    own = rf"(?<![^\W_]){re.escape(name)}('s)?(?![^\W_])"
    return re.sub(own, "", str(heading), flags=re.IGNORECASE).strip(" _-:()") or "label"


def _headed_alike(tables: Sequence[Table], names: Sequence[str]) -> Sequence[Table]:
    """Give the tables the same headings, if these differ only by each table's own name."""
    before = {tuple(table.frame) for table in tables}
    after = {tuple(without_name(h, name) for h in table.frame) for table, name in zip(tables, names, strict=True)}
    shared = next(iter(after))
    if len(before) < len(tables) or len(after) > 1 or len(set(shared)) < len(shared):
        return tables
    common = [
        old if all(old in own for own in before) else new for old, new in zip(tables[0].frame, shared, strict=True)
    ]
    return [replace(table, frame=table.frame.set_axis(common, axis=1)) for table in tables]


def _stack(tables: Sequence[Table], names: Sequence[str], part: str, same_columns: bool) -> Table:
    """Put the tables of several files or sheets end to end, with each one's name in the column `part`."""
    tables = _headed_alike(tables, names)
    first = tables[0]
    frames = []
    notes = []
    codebooks = defaultdict(list)
    for table, name in zip(tables, names, strict=True):
        if table.find(part) is not None:
            raise DataError(f'{quote(name)} has a column "{part}", which is needed for its own name. Rename it.')
        frame = table.frame.rename(columns=lambda column: first.find(column) or column)
        shared = set(frame.columns) & set(first.frame.columns)
        if same_columns and len(shared) < min(2, first.frame.shape[1]):
            link = f"join them on {quoted(shared)} into one table" if shared else "join them into one table"
            raise DataError(
                f"{quote(name)} has the columns {quoted(frame.columns)}, but {quote(names[0])} has "
                f"{quoted(first.frame.columns)}. Several {part}s are put end to end, as when each is one coder's. "
                f"If that is meant, give them the same headings. If they are different tables, {link} first, "
                f"or give only the {part} that holds the labels."
            )
        for column, codebook in table.codebooks.items():
            codebooks[first.find(column) or column].append(codebook)
        frames.append(frame.assign(**{part: name}))
        notes += [replace(note, message=f"{name}: {note}") for note in table.notes]
    stacked = pd.concat(frames, keys=names, names=[part, "row"])
    if any(note.code == "no_coders" for note in notes):  # coders without names differ between the files too
        stacked["coder"] = np.arange(1, len(stacked) + 1)
    return Table(
        stacked,
        tuple(notes),
        decimal_comma=all(table.decimal_comma for table in tables),
        ids=(*first.ids, part),
        codebooks={column: combined(parts) for column, parts in codebooks.items()},
        headings=first.headings,
    )
