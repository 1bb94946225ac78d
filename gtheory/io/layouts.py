"""Reshaping a table to a long one, with a row for each label.

The user says which shape it has: wide (headings stand for facets), counts of votes, a confusion matrix, or lists in a
row. Any of them but the matrix may also have a column that says how often each row occurs.
"""

import csv
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import compress, pairwise
from typing import Literal

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import count, quote, quoted
from gtheory.design.lattice import Array
from gtheory.io import numbers
from gtheory.io.grid import SAMPLE_ROWS, TOTAL
from gtheory.io.records import Listed, Record, have_coder_field, inner_records, records_frame
from gtheory.io.table import Table, as_text, encode

Layout = Literal["counts", "confusion", "lists"]

SURE_ROWS = 8  # from which a pattern in every row is no chance; a convention
_MAYBE_ID = re.compile(r"(?i)(.*[ _])?(id|item|unit|subject|person|text|doc|key|name|sentence|case)|column 1")
_SURELY_ID = re.compile(r"(?i:(.*[ _])?id|item|key|index|column 1|unnamed: 0)|.*[a-z]I[Dd]")
_SIZE = re.compile(r"(?i)n|all|count|votes|(n|num|total)[ _].*")
_NO_COUNT = ("", "-")
_LIST_TYPES = (Listed, list, tuple, np.ndarray)
_PRINTED_PART = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)|(?<=,)\s*(?=,)""")
_NO_CODERS = (
    "The file does not say who gave each label, so each has a coder number of its own. In a G-study, the design is "
    "coder:item."
)


def reshape(table: Table, wide: str | None, layout: str | None, count: str | None, keep: Sequence[str]) -> Table:
    """Return the long table. The options are those of `read`."""
    if count is not None:
        rows_are_items = wide is not None or layout is not None
        keep = [name for name in keep if table.column(name).name != table.column(count).name]
        table = _repeat_counted_rows(table, count, rows_are_items)
        if rows_are_items and table.find("item") not in map(table.find, keep):
            keep = [*keep, "item"]
    if layout is not None:
        return LAYOUTS[layout](table, keep)
    return table if wide is None else _from_wide(table, str(wide), keep)


def _repeat_rows(frame: pd.DataFrame, times: int | Array) -> pd.DataFrame:
    return frame.iloc[np.repeat(np.arange(len(frame)), times)].copy()


def _require_free(names: Sequence[Hashable], needed: Sequence[str]) -> None:
    for name in names:
        if name in needed:
            raise DataError(f"The long table would have two columns called {quote(name)}. Rename that column.")


def _with_items(table: Table, ids: Sequence[Hashable]) -> Table:
    """Add a column `item` if there is none: the first id column if it tells all rows apart, or the row's number."""
    if table.find("item") is not None:
        return table
    frame = table.frame
    if ids:
        codes, levels = encode(frame[ids[0]])
        if len(levels) == len(frame) and codes.min() >= 0:
            return replace(table, frame=frame.assign(item=frame[ids[0]].array), ids=(*table.ids, "item"))
    return replace(table, frame=frame.assign(item=np.arange(1, len(frame) + 1)))


def _with_anonymous_coders(table: Table) -> Table:
    """Give every label a coder of its own, so that no analysis can take two labels for one person's."""
    _require_free(list(table.frame.columns), ["coder"])
    frame = table.frame.copy()
    frame.insert(frame.shape[1] - 1, "coder", np.arange(1, len(frame) + 1))
    return replace(table, frame=frame).noted(Note("no_coders", _NO_CODERS))


# Wide tables


class _HeadingPattern:
    """What `wide` says of the headings: one facet's name, or a pattern such as {team}_{scheme}."""

    def __init__(self, wide: str) -> None:
        pieces = re.split(r"\{([^{}]+)\}", wide) if "{" in wide else ["", wide, ""]
        facets = pieces[1::2]
        between = list(map(re.escape, pieces[::2]))
        if not facets or len(facets) > limits.FACETS or len(set(facets)) < len(facets) or not all(between[1:-1]):
            raise GTheoryError(
                f"`wide` is {quote(wide)}; give a facet's name, or a pattern such as {{team}}_{{scheme}}."
            )
        self.wide = wide
        self.facets = facets
        # These give the first facet the least and the most of a heading. They agree where it has only one reading.
        self.lazy = re.compile("(.+?)".join(between), re.IGNORECASE | re.DOTALL)
        self.greedy = re.compile("(.+)".join(between), re.IGNORECASE | re.DOTALL)

    def fits(self, heading: Hashable) -> bool:
        return bool(self.lazy.fullmatch(str(heading)))

    def _is_grid(self, headings: Sequence[Hashable]) -> bool:
        """Whether, cut at the last separators, the headings are every pairing of several levels of each facet."""
        cuts = [match.groups() for heading in headings if (match := self.greedy.fullmatch(str(heading)))]
        sizes = [len(set(levels)) for levels in zip(*cuts, strict=True)]
        return min(sizes, default=0) > 2 and bool(np.prod(sizes) == len(headings))

    def levels(self, headings: Sequence[Hashable]) -> dict[str, list[str]]:
        """Return each facet's level in each heading."""
        levels: dict[str, list[str]] = {facet: [] for facet in self.facets}
        is_grid = self._is_grid(headings)
        for heading in map(str, headings):
            lazy = self.lazy.fullmatch(heading)
            greedy = self.greedy.fullmatch(heading)
            if not lazy or not greedy:
                raise DataError(
                    f"The heading {quote(heading)} does not fit {quote(self.wide)}. If it holds ids, add it to `keep`."
                )
            if lazy.groups() != greedy.groups() and not is_grid:
                raise DataError(
                    f"The heading {quote(heading)} fits {quote(self.wide)} as {quoted(lazy.groups())} or as "
                    f"{quoted(greedy.groups())}. Rename it so that the separator appears only between facets."
                )
            for facet, level in zip(self.facets, greedy.groups(), strict=True):
                levels[facet].append(level.strip())
        return levels


def _is_ordered(dtype: object) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and bool(dtype.ordered)


def _common_order(block: pd.DataFrame) -> list[Hashable] | None:
    """Return the one order that the columns' ordered categories give together, or None if they give none."""
    orders = [list(dtype.categories) for dtype in block.dtypes if _is_ordered(dtype)]
    sorter: TopologicalSorter[Hashable] = TopologicalSorter({label: () for order in orders for label in order})
    steps = {step for order in orders for step in pairwise(order)}
    for low, high in steps:
        sorter.add(high, low)
    try:
        merged = list(sorter.static_order())
    except CycleError:
        return None
    is_unique = steps.issuperset(pairwise(merged))
    unordered = block.loc[:, [not _is_ordered(dtype) for dtype in block.dtypes]]
    covers_all = (unordered.isin(merged) | unordered.isna()).all(axis=None)
    return merged if is_unique and covers_all else None


def _cells_by_row(block: pd.DataFrame) -> tuple[Array | pd.Categorical, list[Note]]:
    """Return the cells row by row, each of the type that it had."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in block.dtypes):
        return block.to_numpy().ravel(), []
    cells = (block if block.dtypes.nunique() == 1 else block.astype(object)).to_numpy().ravel()
    if not any(map(_is_ordered, block.dtypes)):
        return cells, []
    order = _common_order(block)
    if order is not None:
        return pd.Categorical(cells, order, ordered=True), []
    message = "The columns' ordered labels do not fit into one order. List the labels from low to high in `order`."
    return cells, [Note("orders_differ", message, warning=True)]


def _unmatched_note(frame: pd.DataFrame, wide: str, unmatched: Sequence[Hashable], scored: Sequence[Hashable]) -> Note:
    """Name the headings that do not fit. It is a warning if one holds what the scores hold, as after a typing slip."""
    sample = frame.iloc[:SAMPLE_ROWS]
    scores = set(map(as_text, sample[scored].to_numpy(dtype=object).ravel()))
    alike = []
    for name in unmatched:
        values = set(map(as_text, sample[name])) - {""}
        if values and values <= scores and not _MAYBE_ID.fullmatch(str(name)):
            alike.append(name)
    message = (
        f"Kept {quoted(unmatched)} beside the scores, since only headings that fit {quote(wide)} are read as scores."
    )
    if alike:
        message += f" If {quoted(alike)} holds scores, rename it to fit; if not, name it in `keep`."
    return Note("unmatched_columns", message, warning=bool(alike))


def _without_measurements(texts: pd.DataFrame) -> pd.DataFrame:
    """The columns less those of fractions that seldom recur, which tell rows apart without naming them."""
    is_measured = [
        2 * column.nunique() > len(column) and column.astype(str).str.fullmatch(r"-?\d*\.\d{3,}").mean() > 0.5
        for _, column in texts.items()
    ]
    return texts if all(is_measured) else texts.loc[:, ~np.array(is_measured)]


def _from_wide(table: Table, wide: str, keep: Sequence[str]) -> Table:
    """Make a row of each cell, with its value in `score`. Rows that `keep` leaves alike are numbered as `item`."""
    frame = table.frame
    ids = {name: table.column(name).name for name in keep}
    others = [column for column in frame.columns if column not in ids.values()]
    if len(set(others)) < len(others):
        raise DataError(
            f"Several columns are called {quote(max(others, key=others.count))}. Give each a heading of its own, "
            "joining two rows of headings into one, as in A_broad for the pattern {team}_{scheme}."
        )
    pattern = _HeadingPattern(wide)
    matched = [column for column in others if pattern.fits(column)]
    unmatched = [column for column in others if not pattern.fits(column)]
    if unmatched and not matched:
        raise DataError(f"No heading fits {quote(wide)}. The headings are {quoted(others, most=12)}.")
    totals = [column for column in matched if TOTAL.fullmatch(str(column))]
    if totals:
        message = f"Left out {quoted(totals)} as a column of totals. If it is data, rename it."
        table = table.noted(Note("totals_column", message, warning=True))
    scored = [column for column in matched if column not in totals]
    if not scored:
        raise DataError("No column of scores is left: every column is named in `keep`.")
    limits.check(len(frame) * len(scored), limits.ROWS, "cells", "Save it as a long table, without the blanks.")
    levels = pattern.levels(scored)

    kept = ["score (kept)" if name == "score" else str(name) for name in (*ids, *unmatched)]  # the cells take that name
    beside = frame[[*ids.values(), *unmatched]].set_axis(kept, axis=1)
    taken = set(beside.columns) or {"item"}  # with nothing beside the scores, the rows are the items
    lacks_key = not keep or _without_measurements(beside.map(as_text)).duplicated().any()
    if lacks_key and "item" not in levels and replace(table, frame=beside).find("item") is None:
        beside = beside.assign(item=np.arange(1, len(frame) + 1))
    for name in [*levels, "score"]:
        if name in taken:
            raise DataError(f"The long table would have two columns called {quote(name)}. Change `wide` or `keep`.")
        taken.add(name)

    long = _repeat_rows(beside, len(scored))
    for facet, names in levels.items():
        long[facet] = np.tile(np.array(names, dtype=object), len(frame))
    long["score"], notes = _cells_by_row(frame[scored])
    if unmatched:
        notes.append(_unmatched_note(frame, wide, unmatched, scored))
    return replace(table, frame=long, ids=(*kept, *levels), headings=tuple(levels)).noted(*notes)


# Counts: of a row's repeats, of the votes for each label, and in a confusion matrix


def _coded_texts(table: Table, name: Hashable) -> tuple[Array, list[str]]:
    """Return a column's codes and the text of each. A blank's code, -1, points to the last text."""
    codes, levels = encode(table.column(name))
    return codes, [*map(as_text, levels), ""]


def _holds_numbers(table: Table, name: Hashable) -> bool:
    codes, texts = _coded_texts(table, name)
    is_number = np.array([numbers.looks_numeric(text) or text in _NO_COUNT for text in texts])
    return 2 * is_number[codes].sum() > len(codes)


def _read_counts(table: Table, name: Hashable, advice: str, blank: float = 0.0) -> Array:
    """Read a column of whole numbers from 0. They stay floats, so that a huge one can be refused."""
    codes, texts = _coded_texts(table, name)
    values = np.array([blank if text in _NO_COUNT else np.nan for text in texts])
    places = [place for place, text in enumerate(texts) if numbers.looks_numeric(text) and "%" not in text]
    values[places] = numbers.parse([texts[place] for place in places], str(name), table.decimal_comma)
    is_count = (values >= 0) & (values == np.rint(values))
    is_wrong = ~is_count[codes]
    if is_wrong.any():
        text = texts[codes[is_wrong][0]]
        raise DataError(
            f"{quote(name)} holds {quote(text) if text else 'a blank'} ({table.rows_where(is_wrong)}), "
            f"but a count is a whole number from 0, not a share or a weight. {advice}"
        )
    return values[codes]


def _as_repeats(counts: Array, labels_each: int = 1) -> Array:
    """Return the counts as integers, once it is known that they give some labels and not too many."""
    total = float(np.minimum(counts, 1e30).sum())
    advice = "Check that every number is a count, and not an id or a code."
    limits.check(total * labels_each, limits.COUNTED_LABELS, "labels in the counts", advice)
    if not total:
        raise DataError("Every count is 0, so there is nothing to analyse.")
    return counts.astype(np.intp)


def _repeat_counted_rows(table: Table, name: str, rows_are_items: bool) -> Table:
    """Repeat each row as often as the column says. Where rows are items, each repeat is an item of its own."""
    column = table.column(name).name
    counts = _read_counts(table, name, "Correct it, or name another column in `count`.", blank=np.nan)
    labels_each = max(table.frame.shape[1] - 1, 1) if rows_are_items else 1
    repeats = _as_repeats(counts, labels_each)
    frame = _repeat_rows(table.frame.drop(columns=column), repeats)
    message = f"Each row was repeated as often as {quote(column)} says: {len(counts):,} became {len(frame):,}."
    if rows_are_items:
        message += " Each is an item of its own."
        item = replace(table, frame=frame).find("item")
        if item is None:
            frame["item"] = np.arange(1, len(frame) + 1)
        else:
            names = pd.Series(table.frame[item].map(as_text).to_numpy(dtype=object).repeat(repeats))
            copy_numbers = names.groupby(names).cumcount() + 1
            frame[item] = (names + " #" + copy_numbers.astype(str)).to_numpy(dtype=object)
    return replace(table, frame=frame).noted(Note("counted_rows", message))


def _id_columns(table: Table, columns: Sequence[Hashable], has_keep: bool) -> list[Hashable]:
    """Find the columns that hold no counts: words, or numbers that are named or run as ids do."""
    ids = [name for name in columns if _SURELY_ID.fullmatch(str(name)) or not _holds_numbers(table, name)]
    if has_keep or len(columns) < 3 or columns[0] in ids:
        return ids
    first = pd.to_numeric(table.frame[columns[0]].map(as_text), errors="coerce")
    counts_up = len(first) > 3 and (first.diff().iloc[1:] == 1).all()
    is_named_id = _MAYBE_ID.fullmatch(str(columns[0])) and first.is_monotonic_increasing
    return [columns[0], *ids] if first.is_unique and (counts_up or is_named_id) else ids


def _unused_note(labels: Sequence[str], totals: Sequence[float] | Array) -> list[Note]:
    unused = [label for label, total in zip(labels, totals, strict=True) if not total]
    message = f"Nobody gave {quoted(unused)}. To count unused labels in `agreement`, list all labels in `categories`."
    return [Note("unused_labels", message)] if unused else []


def _total_columns(names: Sequence[str], counts: Array) -> Array:
    """Mark the columns that are totals, by their heading or because they are the sum of the others in every row."""
    is_named = np.array([bool(TOTAL.fullmatch(name)) for name in names])
    if is_named.any() or len(names) < 3:
        return is_named
    is_sum = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    return is_sum & (is_sum.sum() == 1)


def _odd_count_notes(labels: Sequence[str], counts: Array) -> Iterator[Note]:
    """Warn of columns of whole numbers that do not behave as a label's counts do."""
    sizes = counts.sum(axis=1)
    if len(sizes) < 3 or not np.ptp(sizes):
        return
    for place, (label, column) in enumerate(zip(labels, counts.T, strict=True)):
        rest = sizes - column
        if not rest.any():
            continue
        stands_as_ids = column.min() > rest.max() or (place == 0 and len(rest) >= SURE_ROWS)
        if len(labels) > 2 and not np.ptp(rest):
            reason = "the rows add up to one number without it"
        elif len(labels) > 2 and (rest == column).all():
            reason = "it is the sum of the others"
        elif len(set(column)) == len(column) and stands_as_ids:
            reason = "it differs in every row, as ids do"
        else:
            continue
        message = f"{quote(label)} was counted as a label, but {reason}. If it is no label, name it in `keep`."
        yield Note("doubtful_counts", message, warning=True)


def _from_counts(table: Table, keep: Sequence[str]) -> Table:
    """Make a row of each vote, from a row for each item and a column for each label."""
    ids: list[Hashable] = [table.column(name).name for name in keep]
    ids += _id_columns(table, [name for name in table.frame.columns if name not in ids], bool(keep))
    columns = [name for name in table.frame.columns if name not in ids]
    if len(columns) < 2:
        problem = f"only {quoted(columns)} holds numbers" if columns else "no column holds numbers"
        raise DataError(f"A table of counts has a column of numbers for each label, but {problem}.")
    _require_free(ids, ["score"])
    advice = "Correct it or, if the column holds no counts, name it in `keep`."
    counts = np.column_stack([_read_counts(table, name, advice) for name in columns])
    labels = list(map(as_text, columns))

    is_total = _total_columns(labels, counts)
    if len(counts) < SURE_ROWS:  # a label can be the sum of the others by chance
        is_total &= [bool(TOTAL.fullmatch(label) or _SIZE.fullmatch(label)) for label in labels]
    if is_total.any():
        message = f"Left out {quoted(list(compress(labels, is_total)))} as a column of totals."
        table = table.noted(Note("totals_column", message, warning=True))
        labels = list(compress(labels, ~is_total))
        counts = counts[:, ~is_total]

    aside = f", and {quoted(ids)} as ids" if ids else ""
    message = f"Read {quoted(labels, most=12)} as counts of labels{aside}. Name any column that is no label in `keep`."
    notes = [Note("counts", message), *_odd_count_notes(labels, counts)]
    sizes = counts.sum(axis=1)
    if (sizes == 100).all():
        message = "Every row adds up to 100. If these are percentages, the figures would be wrong: give the counts."
        notes.append(Note("counts_like_percentages", message, warning=True))
    if not sizes.all():
        notes.append(Note("rows_dropped", f"Left out {table.rows_where(sizes == 0)}, where every count is 0."))
    notes += _unused_note(labels, counts.sum(axis=0))

    cells = np.repeat(np.arange(counts.size), _as_repeats(counts).ravel())
    rows, places = np.divmod(cells, len(labels))
    table = _with_items(replace(table, frame=table.frame[ids], ids=tuple(map(str, ids))), ids)
    frame = table.frame.iloc[rows].assign(score=np.array(labels, dtype=object)[places])
    return _with_anonymous_coders(replace(table, frame=frame).noted(*notes))


def _margins(side: Sequence[str], top: Sequence[str], counts: Array) -> tuple[Array, Array]:
    """Mark the rows and the columns of a confusion matrix that are totals."""
    is_total_row = _total_columns(side, counts.T)
    is_total_column = _total_columns(top, counts)
    # A label that both coders have can be the sum of the others by chance, but hardly in both directions.
    if not (is_total_row.any() and is_total_column.any()):
        is_total_row &= [bool(TOTAL.fullmatch(label)) or label not in top for label in side]
        is_total_column &= [bool(TOTAL.fullmatch(label)) or label not in side for label in top]
    return is_total_row, is_total_column


def _from_confusion(table: Table, keep: Sequence[str]) -> Table:
    """Make two rows of each item, from the first coder's labels down the side and the second's along the top."""
    ids = [table.column(name).name for name in keep]
    _require_free(ids, ["item", "coder", "score"])
    columns = [name for name in table.frame.columns if name not in ids]
    side = list(map(as_text, table.frame.index))
    index_matches_top = set(side) == set(map(as_text, columns))
    if columns and not (index_matches_top and _holds_numbers(table, columns[0])):  # the first column holds the labels
        side = list(map(as_text, table.frame[columns.pop(0)]))
    if len(columns) < 2:
        raise DataError("A confusion matrix has the labels in its first column, then a column of counts for each.")
    top = list(map(as_text, columns))
    counts = np.column_stack([_read_counts(table, name, "Give the number of items in each cell.") for name in columns])

    is_total_row, is_total_column = _margins(side, top, counts)
    totals = sorted({*compress(side, is_total_row), *compress(top, is_total_column)})
    if totals:
        table = table.noted(Note("totals_column", f"Left out {quoted(totals)} as totals.", warning=True))
    table = table.take(np.flatnonzero(~is_total_row))
    counts = counts[~is_total_row][:, ~is_total_column]
    down = np.array(side, dtype=object)[~is_total_row]
    along = np.array(top, dtype=object)[~is_total_column]
    if "" in down or len(set(down) & set(along)) < max(2, min(len(set(down)), len(along))):
        raise DataError(
            "A confusion matrix has the same labels down its first column and along its top, but they are "
            f"{quoted(down)} and {quoted(along)}. Spell them alike, with zeros for a label that one coder never gave."
        )
    if not ids and len(set(down)) < len(down):
        raise DataError(f"Several rows are headed {quote(max(down, key=list(down).count))}. Give each label one row.")

    cells = np.repeat(np.arange(counts.size), _as_repeats(counts, labels_each=2).ravel())
    rows, places = np.divmod(cells, len(along))
    long = _repeat_rows(table.frame[ids].iloc[rows].assign(item=np.arange(1, len(rows) + 1)), 2)
    long["coder"] = np.tile(np.array(["rows", "columns"], dtype=object), len(rows))
    long["score"] = np.column_stack([down[rows], along[places]]).ravel()
    labels = list(dict.fromkeys([*down, *along]))
    uses = [counts[down == label].sum() + counts[:, along == label].sum() for label in labels]
    message = f'Read a confusion matrix of {count(len(rows), "item")}. Its coders are called "rows" and "columns".'
    notes = [Note("confusion", message), *_unused_note(labels, uses)]
    return replace(table, frame=long, ids=(*keep, "coder")).noted(*notes)


# Rows that hold their coders and labels as parallel lists


@dataclass(frozen=True)
class _ListColumn:
    """A column whose cells were split into parts."""

    cells: Sequence[Sequence[object]]
    is_certain: bool  # the cells were lists, and not text with a separator

    @cached_property
    def sizes(self) -> Array:
        return np.array(list(map(len, self.cells)))

    @property
    def parts(self) -> list[object]:
        return [part for cell in self.cells for part in cell]

    def is_parallel_to(self, other: "_ListColumn") -> bool:
        """Say whether most lists have the same length in both, so that the others are mistakes."""
        has_several = (self.sizes > 1) | (other.sizes > 1)
        return 2 * (self.sizes == other.sizes)[has_several].sum() > has_several.sum()

    def holds_labels(self) -> bool:
        """Tell lists of labels from sentences, which have commas too but whose parts do not recur."""
        texts = list(map(as_text, self.parts))
        parts_recur = 2 * len(set(texts)) <= len(texts)
        most_have_several = 2 * (self.sizes > 1).sum() > len(self.sizes)
        return self.is_certain or (parts_recur and most_have_several)


def _as_list(cell: object) -> list[object]:
    if isinstance(cell, Listed):
        return cell.parts
    if isinstance(cell, _LIST_TYPES):
        return list(cell)
    return [cell] if as_text(cell) else []


def _split_printed(text: str) -> list[str]:
    """Split a list as Python, NumPy or JSON prints it."""
    inner = text[1:-1].strip()
    if not re.search("""[,'"]""", inner):
        return inner.split()
    parts = []
    for single_quoted, double_quoted, bare in _PRINTED_PART.findall(inner):
        is_missing = bare.strip() in ("None", "null", "nan")
        parts.append("" if is_missing else single_quoted or double_quoted or bare)
    return parts


def _split_at(text: str, separator: str) -> list[str]:
    line = re.sub(r"[\r\n]", " ", text)
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator) if line else []


def _split_column(column: pd.Series) -> _ListColumn:
    cells = column.tolist()
    if any(isinstance(cell, _LIST_TYPES) for cell in cells):
        return _ListColumn(list(map(_as_list, cells)), is_certain=True)
    texts = list(map(as_text, cells))
    if any(texts) and all(text[0] + text[-1] == "[]" for text in texts if text):
        return _ListColumn(list(map(_split_printed, texts)), is_certain=True)
    separator = max("|;,", key=lambda mark: sum(mark in text for text in texts))
    return _ListColumn([_split_at(text, separator) for text in texts], is_certain=False)


def packed_lists(column: pd.Series) -> list[list[str]]:
    """Return the filled parts of each cell, as `layout="lists"` would split it."""
    return [list(filter(None, map(as_text, cell))) for cell in _split_column(column).cells]


def _parallel_columns(lists: Mapping[Hashable, _ListColumn]) -> list[Hashable]:
    """Find the one set of columns whose lists run side by side or, failing that, the one column of lists."""
    groups: list[list[Hashable]] = []
    for name, column in lists.items():
        if column.sizes.max() <= 1:
            continue
        for group in groups:
            if lists[group[0]].is_parallel_to(column):
                group.append(name)
                break
        else:
            groups.append([name])
    chosen = [group for group in groups if len(group) > 1]
    if not chosen:
        chosen = [group for group in groups if lists[group[0]].holds_labels()]
    if not chosen:
        raise DataError('`layout` is "lists", but no column holds lists of labels, such as ["a", "b"] or "a,b".')
    if len(chosen) > 1:
        raise DataError(
            f"{quoted([name for group in chosen for name in group])} hold lists, but their lengths differ. "
            "Give each row one label for each coder, and name any other column of lists in `keep`."
        )
    return chosen[0]


def records_in(column: pd.Series) -> list[Record]:
    """Return the records in a column's lists, or none if it holds anything else."""
    parts = [part for cell in column.tolist() if isinstance(cell, _LIST_TYPES) for part in _as_list(cell)]
    records = [part for part in parts if isinstance(part, dict)]
    return records if len(records) == len(parts) else []


def _opened(table: Table, kept: Sequence[Hashable]) -> Table:
    """Make an item of each record above the coders' own records. Item 3.2 is the second in the third row."""
    for name in (name for name in table.frame.columns if name not in kept):
        records = records_in(table.frame[name])
        if have_coder_field(records) or not any(map(inner_records, records)):
            continue
        sizes = _split_column(table.frame[name]).sizes
        limits.check(len(records), limits.ROWS, "records in the lists", "Analyse a sample of the items.")
        if not sizes.all():
            message = f"Left out {table.rows_where(sizes == 0)}, where {quote(name)} is empty."
            table = table.noted(Note("rows_dropped", message))
        if table.find("item") is None:
            table = replace(table, frame=table.frame.assign(item=np.arange(1, len(sizes) + 1)))
        item = table.column("item")
        places = [f"{as_text(own)}.{k + 1}" for own, size in zip(item, sizes, strict=True) for k in range(size)]
        fields = records_frame([{str(name): record} for record in records])
        frame = _repeat_rows(table.frame.drop(columns=name), sizes)
        frame = frame.assign(**{key: fields[key].set_axis(frame.index) for key in fields})
        frame[item.name] = places
        return _opened(replace(table, frame=frame, ids=(*table.ids, "item")), kept)
    return table


def _from_lists(table: Table, keep: Sequence[str]) -> Table:
    """Make a row of each place in the lists. The other columns are repeated."""
    kept = [table.column(name).name for name in keep]
    table = _opened(table, kept)
    lists = {name: _split_column(table.column(name)) for name in table.frame.columns if name not in kept}
    of_records = {name: column for name, column in lists.items() if records_in(table.frame[name])}
    columns = _parallel_columns({name: one for name, one in lists.items() if one.is_certain or not of_records})
    sizes = lists[columns[0]].sizes
    for name in columns[1:]:
        differs = lists[name].sizes != sizes
        if differs.any():
            lengths = f"{sizes[differs][0]} and {lists[name].sizes[differs][0]}"
            raise DataError(
                f"The lists in {quote(columns[0])} and {quote(name)} differ in length in {table.rows_where(differs)} "
                f"({lengths}). Give each coder one label, or name a column that is no such list in `keep`."
            )
    limits.check(sizes.sum(), limits.ROWS, "labels in the lists", "Analyse a sample of the items.")
    notes = [Note("lists", f"Split the lists in {quoted(columns)} into {count(int(sizes.sum()), 'row')}.")]
    if not sizes.all():
        notes.append(Note("rows_dropped", f"Left out {table.rows_where(sizes == 0)}, where the lists are empty."))

    table = _with_items(table, [name for name in table.frame.columns if name not in columns])
    frame = _repeat_rows(table.frame, sizes)
    has_coders = len(columns) > 1
    for name in columns:
        parts = lists[name].parts
        if all(isinstance(part, dict) for part in parts):
            fields = records_frame([{str(name): part} for part in parts])
            frame = frame.drop(columns=name).assign(**{key: fields[key].to_numpy() for key in fields})
            has_coders |= fields.shape[1] > 1
        else:
            cells = [() if isinstance(part, _LIST_TYPES) and not len(part) else as_text(part) for part in parts]
            frame[name] = pd.Series(cells, index=frame.index, dtype=object)
    table = replace(table, frame=frame).noted(*notes)
    return table if has_coders else _with_anonymous_coders(table)


LAYOUTS = {"counts": _from_counts, "confusion": _from_confusion, "lists": _from_lists}
