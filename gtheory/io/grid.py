"""From a grid of cells, as people lay one out, to a table: the header, and the rows that are not data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote, quoted
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import Table, as_text

SAMPLE_ROWS = 200  # from which a table's layout is judged; a convention
_MOST_CLOSING = 12  # rows of sums and the like under a table; a convention
_FEWEST_SUMMED = 8  # rows, from which a sum or a mean under them is no chance; a convention
TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|mean|average|avg|overall)[.:]?|gesamt|summe|Σ", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(\S+ ){0,2}(kappa|alpha|icc|(dis)?agreements?|correlation|total|sum|mean|average|median|sd|stdev|count)( \S+)?:?",
    re.IGNORECASE,
)
_MOST_TITLES = 8  # rows; a convention
_FEWEST_BLOCKS = 3  # from which rows that start again under each name are no chance; a convention
_RULE = re.compile(r"[-=_*~ ]{3,}")
_LONGEST_RULE = 200  # characters; a convention
COMMENT = "# "

Rows = Sequence[Sequence[str]]


def _first_text(row: Iterable[str]) -> str:
    """Return a row's first filled cell, or a blank if it has none."""
    return next(filter(None, map(as_text, row)), "")


def _is_short_header(above: Sequence[str], row: Sequence[str], below: Sequence[str] = ()) -> bool:
    """Say whether a row of words that falls just short is the header after all, since `row` is already data."""
    numeric = list(map(looks_numeric, row))
    is_data = any(numeric) and numeric == list(map(looks_numeric, below))
    return is_data and len(above) >= max(2, len(row) - 1) and not any(map(looks_numeric, above))


def _header_place(sample: Rows) -> int:
    """Find the first row that is as wide as the rows below it. Narrower rows above it are titles."""
    places = [place for place, row in enumerate(sample) if _first_text(row)]
    if not places:
        raise DataError("There is no table in it: every cell is empty.")
    filled = [[j for j, cell in enumerate(sample[place]) if as_text(cell)] for place in places]
    texts = [list(filter(None, map(as_text, sample[place]))) for place in places]
    body = filled[len(filled) // 2 :]
    usual_last = sorted(columns[-1] for columns in body)[len(body) // 2]
    fewest = min(2, max(map(len, body)))
    for number, (columns, cells) in enumerate(zip(filled, texts, strict=True)):
        is_decoration = cells[0].startswith(COMMENT) or all(_RULE.fullmatch(cell) for cell in cells)
        if columns[-1] < usual_last or len(columns) < fewest or is_decoration:
            continue
        if number and _is_short_header(*texts[number - 1 : number + 2]):
            return places[number - 1]
        return places[number]
    return places[0]


def _heads_columns(row: Sequence[str], below: Rows) -> bool:
    """Say whether a row has distinct words, each new to its column, over several columns of numbers or of labels."""
    names = {j: as_text(cell) for j, cell in enumerate(row) if as_text(cell)}
    if len(set(names.values())) < len(names) or any(map(looks_numeric, names.values())):
        return False
    headed = 0
    for j, name in names.items():
        values = [as_text(other[j]) for other in below if j < len(other) and as_text(other[j])]
        if name in values:
            return False
        headed += len(values) >= _FEWEST_SUMMED and (
            all(map(looks_numeric, values)) or 3 * len(set(values)) <= len(values)
        )
    return headed >= 2


def _below_preamble(sample: Rows, start: int) -> int:
    """Pass over wide titles, such as "Study: ... Date: ...", if a row under them is fuller or stands after a gap."""
    sizes = [sum(bool(as_text(cell)) for cell in row) for row in sample[start : start + _MOST_TITLES]]
    for step, size in enumerate(sizes[1:], start=1):
        stands_out = size > sizes[0] or (size == sizes[0] and not sizes[step - 1])
        if stands_out and _heads_columns(sample[start + step], sample[start + step + 1 :]):
            return start + step
    return start


def header_rows(sample: Rows, header: int | None) -> slice:
    """Find the rows of the header. `header` is their number, if the user has said."""
    start = _header_place(sample)
    if header is None:
        start = _below_preamble(sample, start)
    size = 1 if header is None else header
    if size == 0:
        openings = map(_first_text, sample)
        start = next((place for place, text in enumerate(openings) if text and not text.startswith(COMMENT)), start)
    for _ in range(size - 1):  # merged cells leave the upper rows short, but a title has only its first cell
        if start and _first_text(sample[start - 1][1:]) and not sample[start - 1][0].startswith(COMMENT):
            start -= 1
    if start + size > len(sample):
        raise DataError(f"`header` is {size}, but the table has only {count(len(sample) - start, 'row')}.")
    return slice(start, start + size)


def headings(rows: Rows, width: int) -> list[str]:
    """Name each column: the rows of the header joined with "_", with merged cells filled to the right.

    With no header, `width` columns are numbered.
    """
    if not rows:
        return [f"column{j + 1}" for j in range(width)]
    if len(rows) == 1:
        return list(rows[0])
    names = []
    left = [""] * len(rows)
    for j in range(max(map(len, rows))):
        parts = [as_text(row[j]) if j < len(row) else "" for row in rows]
        top = next((level for level, part in enumerate(parts) if part), 0)
        if any(left[top:]):
            parts[:top] = left[:top]
        names.append("_".join(filter(None, parts if j else dict.fromkeys(parts))))
        left = parts
    return names


def titles_note(rows: Rows) -> list[Note]:
    """Note the rows above the header. A comment needs no note, since it says that it is no data."""
    titles = [text for text in map(_first_text, rows) if text and not text.startswith(COMMENT)]
    if not titles:
        return []
    return [Note("title_rows", f"Skipped {count(len(titles), 'row')} above the header, from {quote(titles[0])}.")]


def _numbered(names: Sequence[str]) -> tuple[list[str], list[Note]]:
    """Tell apart the headings that repeat, by a number after each."""
    repeated = {name: 0 for name, uses in Counter(names).items() if uses > 1}
    distinct = []
    for name in names:
        if name in repeated:
            repeated[name] += 1
            name = f"{name} ({repeated[name]})"
        distinct.append(name)
    if not repeated:
        return distinct, []
    example = f"{next(iter(repeated))} (1)"
    message = (
        f"Several columns are called {quoted(repeated, 'or')}, so they were numbered from the left, as in "
        f"{quote(example)}. If the header takes two rows, give `header=2`."
    )
    return distinct, [Note("repeated_headings", message, warning=True)]


def _row_texts(frame: pd.DataFrame, places: list[int] | slice) -> list[list[str]]:
    return [list(map(as_text, row)) for row in frame.iloc[places].to_numpy(dtype=object)]


def _suspect_rows(first: pd.Series, name: str) -> list[int]:
    """Find the rows that may not be data: their first cell is its heading, a blank, a comment or a rule."""

    def is_suspect(cell: str) -> bool:
        return cell == name or not cell.strip() or cell.startswith(COMMENT) or bool(_RULE.fullmatch(cell))

    cells = first.to_numpy()
    # A quick first look, as there may be millions. Blanks, "#", stars and dashes sort before the digits.
    other_rules = [mark * length for mark in "=_~" for length in range(_LONGEST_RULE + 1)]
    candidates = np.flatnonzero((cells < "0") | first.isin([name, *other_rules]).to_numpy())
    return [place for place in candidates.tolist() if is_suspect(cells[place])]


def from_grid(header: Sequence[str], body: pd.DataFrame) -> Table:
    """Name the columns of `body`, whose cells are text, and drop the rows that are empty or only decoration."""
    names = [as_text(cell) for cell in header] + [""] * (body.shape[1] - len(header))
    used = [j for j, name in enumerate(names) if name or any(map(str.strip, body.iloc[:, j].to_numpy()))]
    names = [names[j] or f"column {body.columns[j] + 1}" for j in used]
    distinct, notes = _numbered(names)
    frame = body.iloc[:, used].set_axis(distinct, axis=1)

    suspects = _suspect_rows(frame.iloc[:, 0], names[0])
    empty = []
    decoration = []
    for place, cells in zip(suspects, _row_texts(frame, suspects), strict=True):
        is_comment = cells[0].startswith(COMMENT) and not any(cells[1:])
        if not any(cells):
            empty.append(place)
        elif cells == names or is_comment or all(not cell or _RULE.fullmatch(cell) for cell in cells):
            decoration.append(place)
    table = Table(frame, tuple(notes))
    if decoration:
        rows = table.rows(np.array(decoration))
        table = table.noted(Note("skipped_rows", f"Skipped {rows}: a repeated header, a rule or a comment."))
    if empty or decoration:
        table = table.take(np.delete(np.arange(len(frame)), empty + decoration))
    return table


def without_totals(table: Table) -> Table:
    """Drop closing rows that are headed Total, Mean or the like, and hold nothing else but numbers."""
    while len(table.frame) > 2 and table.frame.shape[1] > 1:
        (cells,) = _row_texts(table.frame, slice(-1, None))
        words = [j for j, cell in enumerate(cells) if cell and not looks_numeric(cell)]
        if not words or not all(TOTAL.fullmatch(cells[j]) for j in words) or any(cells[: words[0]]):
            break
        heading = cells[words[0]]
        if (table.frame.iloc[:, words[0]] == heading).sum() > 1:  # a level that happens to have this name
            break
        message = (
            f"Row {table.row(-1)} is headed {quote(heading)}, so it was left out as a totals row. "
            "If it is data, rename it."
        )
        table = table.take(np.arange(len(table.frame) - 1)).noted(Note("totals_row", message, warning=True))
    return table


def _sums_up(cells: Sequence[str], above: pd.DataFrame) -> bool:
    """Say whether a row holds nothing but the sums or the means of the columns above it."""
    words = [cell for cell in cells if cell and not looks_numeric(cell)]
    row = pd.to_numeric(pd.Series(cells), errors="coerce").dropna()
    if row.empty or not all(map(TOTAL.fullmatch, words)):
        return False
    numbers = above.iloc[:, row.index].apply(pd.to_numeric, errors="coerce")
    rounding = 0.05 if words else 1e-6
    fits = any(np.allclose(row, figures, rtol=0, atol=rounding) for figures in (numbers.sum(), numbers.mean()))
    return fits and not (numbers == row.to_numpy()).any().all()


def without_sums(table: Table) -> Table:
    """Drop a closing row of sums or means, which needs no heading, and the rows of other figures under it."""
    size = len(table.frame)
    for place in range(size - 1, max(size - _MOST_CLOSING, _FEWEST_SUMMED) - 1, -1):
        (cells,) = _row_texts(table.frame, [place])
        if sum(bool(cell) and not looks_numeric(cell) for cell in cells) > 1:
            break
        if _sums_up(cells, table.frame.iloc[:place]):
            under = ", as were the rows under it" if place < size - 1 else ""
            message = f"Row {table.row(place)} holds the sums or the means of the columns, so it was left out{under}."
            return table.take(np.arange(place)).noted(Note("totals_row", message, warning=True))
    return table


def _is_apart(rows: pd.DataFrame, above: pd.DataFrame) -> bool:
    """Say whether the first empty row of the table lies between these two parts of it."""
    return bool(rows.index[0] - above.index[-1] > 1 and above.index[-1] - above.index[0] < len(above))


def _are_results(rows: pd.DataFrame, above: pd.DataFrame) -> bool:
    """Say whether closing rows name a statistic or nothing, and start with a figure that no rating could be."""
    names = above.iloc[:, 0]
    is_headed = bool(_STATISTIC.fullmatch(rows.iat[0, 0])) and rows.iat[0, 0] not in set(names)
    is_nameless = (rows.iloc[:, 0] == "").all() and (names != "").all() and names.is_unique
    if not (is_headed or is_nameless):
        return False
    figures = pd.to_numeric(rows.iloc[0], errors="coerce").dropna()
    numbers = above[figures.index].apply(pd.to_numeric, errors="coerce")
    is_far = figures > 2 * numbers.max() - numbers.min()
    is_fraction = (figures % 0.5 != 0) & (numbers.fillna(0) % 1 == 0).all()
    return bool((is_far | is_fraction).any()) or (is_headed and not figures.empty and _is_apart(rows, above))


def _is_footer(rows: pd.DataFrame, above: pd.DataFrame) -> bool:
    """Say whether closing rows are unlike the rest: each names a statistic beside figures, or is apart and sparse."""
    is_apart = _is_apart(rows, above)
    is_full = (above.iloc[-SAMPLE_ROWS:] != "").all().to_numpy()
    for cells in rows.to_numpy():
        words = [place for place, cell in enumerate(cells) if cell and not looks_numeric(cell.removesuffix("%"))]
        are_statistics = all(_STATISTIC.fullmatch(cells[j]) and cells[j] not in set(above.iloc[:, j]) for j in words)
        is_short = (cells[is_full] == "").any()
        is_sparse = 2 * (cells[is_full] == "").sum() > is_full.sum()
        has_figure = sum(map(bool, cells)) > len(words)
        if not ((words and are_statistics and has_figure and (is_apart or is_short)) or (is_apart and is_sparse)):
            return False
    return True


def without_footer(table: Table) -> Table:
    """Drop the results and remarks that stand under a sheet's table, such as a kappa."""
    size = len(table.frame)
    for place in range(max(size - _MOST_CLOSING, _FEWEST_SUMMED), size):
        rows = table.frame.iloc[place:]
        above = table.frame.iloc[:place]
        if _are_results(rows, above) or _is_footer(rows, above):
            message = (
                f"Left out {table.rows(np.arange(place, size))}, from {quote(_first_text(table.frame.iloc[place]))}, "
                "as results or remarks under the table. If they are data, fill them in as the other rows are."
            )
            return table.take(np.arange(place)).noted(Note("totals_row", message, warning=True))
    return table


def _block_names(frame: pd.DataFrame) -> int:
    """Count the first columns that name each block of rows once, where the next column starts again in each block."""
    if len(frame) < 2 * _FEWEST_BLOCKS:
        return 0
    keys = 0
    while keys < frame.shape[1] and as_text(frame.iat[0, keys]) and not as_text(frame.iat[1, keys]):
        keys += 1
    if not keys or frame.shape[1] < keys + 2:
        return 0
    cells = frame.iloc[:, : keys + 1].map(as_text)
    is_filled = (cells != "").to_numpy()
    blocks = is_filled[:, keys - 1].cumsum()
    is_nested = (is_filled[:, :-1] <= is_filled[:, 1:]).all() and is_filled[:, keys].all()
    names = cells.where(is_filled).ffill()
    starts_again = 2 * cells.iloc[:, keys].nunique() <= len(frame) and not names.duplicated().any()
    are_named_once = len(names.iloc[:, :keys].drop_duplicates()) == blocks[-1]
    return keys if is_nested and starts_again and are_named_once and blocks[-1] >= _FEWEST_BLOCKS else 0


def with_block_names(table: Table) -> Table:
    """Give every row the name that stands once at the head of its block, as a merged cell leaves it."""
    keys = list(table.frame.columns[: _block_names(table.frame)])
    if not keys:
        return table
    frame = table.frame.copy()
    frame[keys] = frame[keys].where(frame[keys].map(as_text) != "").ffill()
    message = f"Only the first row of each block has a name in {quoted(keys)}, so the rows under it were given it too."
    return replace(table, frame=frame).noted(Note("block_names", message, warning=True))
