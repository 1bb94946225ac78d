"""Reading files and bundled examples, and finding the design of a table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
import pandas as pd

from gtheory.analyses.result import analysis, warn
from gtheory.core import arguments, limits, options
from gtheory.core.doubts import settled
from gtheory.core.errors import DataError
from gtheory.core.options import Accept, Column, Columns, Conditions
from gtheory.data.observations import read_ids
from gtheory.data.structure import infer, position_notes
from gtheory.design.design import Design
from gtheory.design.roles import part_of
from gtheory.io.files import ORIGIN, Data, PathLike, Source, load_table
from gtheory.io.frames import ArrowTable
from gtheory.io.layouts import Layout
from gtheory.io.spans import without_bad_spans
from gtheory.io.table import RARE_KEY, Table, encode, holds_empty_list, sparse
from gtheory.io.tools import Tool, tool_name

Example = Literal["shriberg_lof", "pilot", "batches", "reidsma"]

BUNDLED = Path(__file__).parents[1] / "io" / "bundled"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9]|\.0)?")
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,14})\.(\d+)")

_SHEETS = options.Kind(toml=(str, int, list), parse=list, repeats=True)  # a comma is part of a name


def _are_numbers(texts: Sequence[str], heading: str) -> bool:
    """Say whether numbers would lose nothing. Zeros that pad every value to the same decimals matter only in an id."""
    decimals = {len(match[1]) if match else 0 for match in map(_DECIMAL.fullmatch, texts)}
    is_padded = len(decimals) == 1 and 0 not in decimals and part_of(heading) in (None, "label", "summary", "aside")
    is_plain = is_padded or all(map(_PLAIN_NUMBER.fullmatch, texts))
    return is_plain and len(set(map(float, texts))) == len(texts)


def _typed(table: Table, name: object, column: pd.Series) -> pd.Series:
    """Return a column as trimmed text with blanks missing, or as numbers if they would be written as they were read."""
    if column.dtype == RARE_KEY:
        held = _typed(table, name, pd.Series(column.array.sp_values, dtype=object)).to_numpy()
        dtype = pd.SparseDtype(object if held.dtype == object else float)
        return sparse(held, column.array.sp_index.indices, len(column), dtype)
    codebook = table.codebooks.get(name)
    is_labelled_text = codebook is not None and isinstance(column.dtype, pd.StringDtype)
    if column.dtype != object and not is_labelled_text:
        return column
    codes, levels = encode(column)
    texts = [str(level) for level in levels]
    cells = np.array([*texts, None], dtype=object)[codes]
    empty_lists = np.flatnonzero(holds_empty_list(column, codes))
    if len(empty_lists):
        for row in empty_lists:
            cells[row] = ()
        return pd.Series(cells, dtype=object)
    has_points = any("." in text for text in texts)
    could_be_numbers = texts and name not in table.ids and not (table.decimal_comma and has_points)
    if could_be_numbers and _are_numbers(texts, str(name)):
        numbers = np.array([*map(float, texts), np.nan])[codes]
        return pd.Series(numbers if has_points or codes.min() < 0 else numbers.astype(np.int64))
    ordered = codebook.dtype(texts) if codebook else None
    return pd.Series(cells, dtype=ordered or object)


@analysis
def read(
    source: pd.DataFrame | ArrowTable | PathLike | Sequence[PathLike],
    *,
    sheet: Annotated[str | int | Sequence[str | int], _SHEETS] | None = None,
    encoding: Annotated[str, options.Kind(check=arguments.encoding)] = "utf-8",
    tool: Annotated[Tool, options.Kind("NAME", lambda _, name: tool_name(name))] | None = None,
    wide: Annotated[str, options.Kind("FACET")] | None = None,
    keep: Columns = (),
    header: Annotated[int, options.whole(0, limits.HEADER_ROWS)] | None = None,
    layout: Layout | None = None,
    count: Column | None = None,
    spans: options.Switch = False,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    accept: Accept = (),
) -> pd.DataFrame:
    """Read a file, several files or standard input ("-") as a long table.

    A column becomes numbers only where that loses nothing, so ids such as `007` and `1.10` stay text, while scores
    that all have the same decimals, such as `3.50` and `4.25`, are numbers. The analyses read numbers from text
    themselves. Notes on the reading travel with the frame into the analyses, until its rows are changed.

    Args:
        source: A path, several paths, or a pandas, polars or Arrow table to reshape.

    Reading the file:
        sheet: The sheet of a workbook, by name or by number from 1. Several are stacked, with their names in a column
            called sheet.
        encoding: The encoding of a text file, such as cp1252.
        tool: The tool that exported the file: label-studio, argilla, prodigy, doccano, mturk, toloka, qualtrics, conll,
            brat, webanno, elan, praat, lm-eval or inspect.
        wide: Where scores are spread over many columns, what the headings stand for, such as coder. A pattern such as
            {team}_{scheme} splits each heading in two.
        keep: With `wide` or `layout`, the columns that hold no scores, such as the items' ids.
        header: How many rows of headings there are, or 0 for none. Several are joined with _, so that `wide` can split
            them.
        layout: For a table of votes with a column for each label, counts. For one coder's labels against another's,
            confusion. For rows that hold a list of coders and a list of labels, lists.
        count: A column that says how many times its row occurs.
        spans: Read the stretches of text that coders marked in an export, as the columns doc, coder, start, end and
            label.

    Returns:
        A DataFrame with a row for each score, label, token or span.

    Example:
        >>> import pandas as pd
        >>> ratings = pd.DataFrame({"essay": ["e1", "e2"], "ann": [3, 5], "ben": [4, 5]})
        >>> gt.read(ratings, wide="coder", keep="essay")
          essay coder  score
        0    e1   ann      3
        1    e1   ben      4
        2    e2   ann      5
        3    e2   ben      5
    """
    files = Source(
        source,
        sheet=sheet,
        encoding=encoding,
        tool=tool,
        wide=wide,
        keep=keep,
        header=header,
        layout=layout,
        count=count,
        spans=spans,
    )
    table = without_bad_spans(load_table(files, where, exclude), arguments.names(accept))
    table = replace(table, notes=settled(table.notes, accept))
    frame = table.frame.reset_index(drop=True)
    typed = pd.concat([_typed(table, name, column) for name, column in frame.items()], axis=1)
    typed.columns = frame.columns
    typed.attrs[ORIGIN] = table.origin(typed)
    warn(table.notes)
    return typed


@analysis
def infer_design(
    data: Data, facets: Columns, *, where: Conditions | None = None, exclude: Conditions | None = None
) -> Design:
    """Find the design that the facets' columns show. A constant or repeated facet is left out, with a warning.

    Args:
        facets: The columns along which scores are repeated, such as item and coder.

    Returns:
        The `Design`, with a facet nested in another wherever each of its levels occurs with only one of the other's.

    Example:
        >>> import pandas as pd
        >>> ratings = pd.DataFrame({"essay": ["e1", "e1", "e2", "e2"], "coder": ["ann", "ben", "ann", "ben"]})
        >>> print(gt.infer_design(ratings, ["essay", "coder"]))
        essay x coder
    """
    names = list(facets)
    limits.check(len(names), limits.FACETS, "facets", "Leave some out.")
    ids, levels, notes = read_ids(load_table(data, where=where, exclude=exclude), names)
    lattice, left_out = infer(ids)
    if not lattice.facets:
        raise DataError("No facet has more than one level, so there is no design.")
    warn([*notes, *left_out, *position_notes(ids, levels, lattice)])
    return Design(lattice.text())


def example_path(name: str) -> Path:
    return BUNDLED / f"{arguments.choice('name', name, sorted(get_args(Example)))}.csv"


def load_example(name: Example) -> pd.DataFrame:
    """Return a bundled table. `attrs["description"]` gives its source, or says that it is synthetic.

    Args:
        name: shriberg_lof, pilot or batches, which are synthetic, or reidsma.

    Returns:
        The long table, as `read` gives it.

    Example:
        >>> len(gt.load_example("batches"))
        16
    """
    path = example_path(name)
    frame = read(path)
    with path.open(encoding="utf-8") as stream:
        frame.attrs["description"] = stream.readline().removeprefix("# ").strip()
    return frame
