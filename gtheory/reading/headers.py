"""Whether a file's headings take two rows, as where each coder's name stands over several criteria."""

from pathlib import Path

from gtheory.core.errors import GTheoryError
from gtheory.io.formats import read_file
from gtheory.io.grid import SAMPLE_ROWS
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import Table, as_text


def _starts_with_headings(table: Table) -> bool:
    """Whether the first row names the same few things over again, and its names are not among the values below."""
    first = [as_text(cell) for cell in table.frame.iloc[0]]
    repeated = [place for place, text in enumerate(first) if text and first.count(text) > 1]
    if len(repeated) < 4 or len({first[place] for place in repeated}) < 2:
        return False
    below = set(table.frame.iloc[1:, repeated].to_numpy().ravel())
    names = {first[place] for place in repeated}
    return not names & below and not any(map(looks_numeric, names))


def _starts_with_units(table: Table) -> bool:
    """Whether the first row has no name, and only words such as "(cm)" over columns that hold numbers."""
    sample = table.frame.iloc[:SAMPLE_ROWS]
    filled = [place for place, cell in enumerate(sample.iloc[0]) if as_text(cell)]
    if len(filled) < 2 or filled[0] == 0 or any(map(looks_numeric, sample.iloc[0, filled])):
        return False
    below = list(filter(None, map(as_text, sample.iloc[1:, filled].to_numpy().ravel())))
    return bool(below) and all(map(looks_numeric, below)) and all(map(as_text, sample.iloc[1:, 0]))


def has_two_header_rows(path: Path, sheet: str | None, encoding: str) -> bool:
    """Whether one row of headings leaves columns with the same name or with none, and two rows tell them apart."""
    try:
        one = read_file(path, sheet, encoding, None)
        if _starts_with_units(one):
            return True
        has_repeats = one.has_note("repeated_headings")
        if not (has_repeats or sum(str(name).startswith("column ") for name in one.frame) > 1):
            return False
        two = read_file(path, sheet, encoding, 2)
    except GTheoryError:  # it has no header rows, or the reading itself will say what is wrong
        return False
    if two.has_note("repeated_headings"):
        return False
    takes_row_above = two.frame.index[0] == one.frame.index[0]
    return has_repeats if takes_row_above else _starts_with_headings(one)
