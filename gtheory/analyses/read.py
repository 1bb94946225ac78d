"""Reading files and bundled examples, and finding the design of a table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.analyses.result import warn
from gtheory.design.design import Design
from gtheory.errors import DataError
from gtheory.io.files import ORIGIN, Source, load_table
from gtheory.io.selection import Conditions
from gtheory.io.table import Table, encode
from gtheory.responses.observations import read_ids
from gtheory.responses.structure import infer, position_notes

BUNDLED = Path(__file__).parents[1] / "io" / "bundled"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9]|\.0)?")


def _typed(table: Table, name: object, column: pd.Series) -> pd.Series:
    """Trimmed text with blanks missing, or numbers where they would be written back as they were read."""
    if column.dtype != object:
        return column
    codes, levels = encode(column)
    texts = [str(level) for level in levels]
    has_points = any("." in text for text in texts)
    could_be_numbers = texts and name not in table.ids and not (table.decimal_comma and has_points)
    if could_be_numbers and all(map(_PLAIN_NUMBER.fullmatch, texts)) and len(set(map(float, texts))) == len(texts):
        numbers = np.array([*map(float, texts), np.nan])[codes]
        return pd.Series(numbers if has_points or codes.min() < 0 else numbers.astype(np.int64))
    return pd.Series(np.array([*texts, None], dtype=object)[codes], dtype=object)


def read(
    source: Source,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    tool: str | None = None,
    wide: str | None = None,
    keep: arguments.Names = (),
    where: Conditions = None,
    exclude: Conditions = None,
) -> pd.DataFrame:
    """Read a file, several files or standard input ("-") as a long table.

    A column becomes numbers only where that loses nothing, so `007` and `1.10` stay text; the analyses read numbers
    from text themselves. Notes on the reading travel with the frame into the analyses, until its rows are changed.
    """
    table = load_table(
        source, sheet=sheet, encoding=encoding, tool=tool, wide=wide, keep=keep, where=where, exclude=exclude
    )
    frame = table.frame.reset_index(drop=True)
    typed = pd.concat([_typed(table, name, column) for name, column in frame.items()], axis=1)
    typed.columns = frame.columns
    typed.attrs[ORIGIN] = table.origin(typed)
    warn(table.notes)
    return typed


def infer_design(
    data: Source, facets: arguments.Names, *, where: Conditions = None, exclude: Conditions = None
) -> Design:
    """The design that the facets' columns show. A constant or repeated facet is left out, with a warning."""
    names = arguments.names(facets)
    limits.check(len(names), limits.FACETS, "facets", "Leave some out.")
    ids, levels, notes = read_ids(load_table(data, where=where, exclude=exclude), names)
    lattice, left_out = infer(ids)
    if not lattice.facets:
        raise DataError("No facet has more than one level, so there is no design.")
    warn([*notes, *left_out, *position_notes(ids, levels, lattice)])
    return Design(lattice.text())


def example_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.csv"))


def example_path(name: str) -> Path:
    return BUNDLED / f"{arguments.choice('name', name, example_names())}.csv"


def load_example(name: str) -> pd.DataFrame:
    """A bundled table. `attrs["description"]` gives its source, or says that it is synthetic."""
    path = example_path(name)
    frame = read(path)
    with path.open(encoding="utf-8") as stream:
        frame.attrs["description"] = stream.readline().removeprefix("# ").strip()
    return frame
