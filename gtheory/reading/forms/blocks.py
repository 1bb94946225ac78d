"""A sheet laid out for the eye, in blocks of rows that are each named once. It is refused, with the cause."""

from itertools import takewhile

import numpy as np

from gtheory.core.wording import quote, quoted
from gtheory.design.lattice import Array
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import Sheet
from gtheory.reading.reading import Reading, unread

_BLANK = 0.45  # of the rows, which blocks of two or more leave without a name; a convention
_ADVICE = "Give every row its own copy of the name, under one row of headings."


def _heads_blocks(column: Profile) -> bool:
    """Whether the column is filled in the first row, and then blank in about half the rows or more."""
    is_key = column.part not in ("aside", "summary", "label")
    return is_key and column.codes[0] >= 0 and column.blank >= _BLANK * len(column.codes)


def _starts_again(column: Profile, is_start: Array) -> bool:
    """Whether each block has the values of the others, so that only its name tells their rows apart."""
    places = set(zip(np.cumsum(is_start), column.codes, strict=True))
    return len(places) >= 2 * len(column.levels) > 2


def _blank_keys(columns: list[Profile]) -> str | None:
    named = [column for column in columns if column.levels]
    keys = list(takewhile(_heads_blocks, named))
    rest = named[len(keys) :]
    if not keys or len(rest) < 2 or not _starts_again(rest[0], keys[-1].codes >= 0):
        return None
    names = quoted([key.name for key in keys], most=4)
    return f"The cells of {names} are blank under the first row of each block, as merged cells leave them."


def _repeated_headings(sheet: Sheet) -> str | None:
    """The cause, where headings that span several columns stand again above each block."""
    repeated = [column for column in sheet.columns if column.name in column.levels]
    if len(repeated) < 2:
        return None
    is_heading = np.all([column.codes == column.levels.index(column.name) for column in repeated[:2]], axis=0)
    if is_heading.sum() < 2 or not any(c.levels and (c.codes[is_heading] < 0).all() for c in sheet.columns):
        return None
    return (
        f"The rows stand in blocks: headings such as {quote(repeated[1].name)} come again {is_heading.sum():,} times, "
        f"and {quote(sheet.columns[0].name)} does not name every row of a block."
    )


def as_blocks(sheet: Sheet) -> Reading | None:
    if sheet.is_reshaped or not sheet.rows:
        return None
    cause = _blank_keys(sheet.columns) or _repeated_headings(sheet)
    if cause is None:
        return None
    return unread(sheet.table, f"{cause} {_ADVICE}")
