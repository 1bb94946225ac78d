"""Tables of counts: votes for each label, two coders' cross table, and rows that stand for several."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.io import numbers
from gtheory.io.grid import TOTAL
from gtheory.io.table import Table, as_text, encode
from gtheory.io.wide import ID_NAMES, spread
from gtheory.notes import Note
from gtheory.wording import count, quote, quoted

_SURELY_ID = re.compile(r"(?i:(.*[ _])?id|item|key|index|column 1|unnamed: 0)|.*[a-z]I[Dd]")
_SIZE = re.compile(r"(?i)n|all|count|votes|(n|num|total)[ _].*")
_SURE_ROWS = 8  # from which a pattern in every row is no chance; a convention
_NO_CODERS = (
    "The file does not say who gave each label, so each has a coder number of its own. In a G-study, the design is "
    "coder:item."
)


def _texts(table: Table, name: object) -> tuple[Array, list[str]]:
    codes, levels = encode(table.column(name))
    return codes, [*map(as_text, levels), ""]


def _holds_numbers(table: Table, name: object) -> bool:
    codes, texts = _texts(table, name)
    is_number = np.array([numbers.looks_numeric(text) or text in ("", "-") for text in texts])
    return 2 * is_number[codes].sum() > len(codes)


def _counts(table: Table, name: object, advice: str, blank: float = 0.0) -> Array:
    """A column of whole numbers from 0. They stay floats, so that a huge one can be refused."""
    codes, texts = _texts(table, name)
    values = np.array([blank if text in ("", "-") else np.nan for text in texts])
    places = [place for place, text in enumerate(texts) if numbers.looks_numeric(text) and "%" not in text]
    values[places] = numbers.parse([texts[place] for place in places], str(name), table.decimal_comma)
    if (wrong := ~((values >= 0) & (values == np.rint(values)))[codes]).any():
        text = texts[codes[wrong][0]]
        found = f"{quote(name)} holds {quote(text) if text else 'a blank'} ({table.rows_where(wrong)})"
        raise DataError(f"{found}, but a count is a whole number from 0, not a share or a weight. {advice}")
    return values[codes]


def _whole(counts: Array, labels_each: int = 1) -> Array:
    total = float(np.minimum(counts, 1e30).sum())
    advice = "Check that every number is a count, and not an id or a code."
    limits.check(total * labels_each, limits.COUNTED_LABELS, "labels in the counts", advice)
    if not total:
        raise DataError("Every count is 0, so there is nothing to analyse.")
    return counts.astype(np.intp)


def _require_free(names: Sequence[object], needed: Sequence[str]) -> None:
    if clash := [name for name in names if name in needed]:
        raise DataError(f"The long table would have two columns called {quote(clash[0])}. Rename that column.")


def with_items(table: Table, ids: Sequence[object]) -> Table:
    """With a column `item`: the first id column if it tells all rows apart, otherwise the row's number."""
    if table.find("item") is not None:
        return table
    codes, levels = encode(table.frame[ids[0]]) if ids else (np.zeros(0), ())
    is_id = len(levels) == len(table.frame) and codes.min() >= 0
    items = table.frame[ids[0]].array if is_id else np.arange(1, len(table.frame) + 1)
    return replace(table, frame=table.frame.assign(item=items), ids=(*table.ids, *["item"] * bool(is_id)))


def without_coders(table: Table) -> Table:
    """Every label gets a coder of its own, so that no analysis can take two labels for one person's."""
    _require_free(list(table.frame.columns), ["coder"])
    frame = table.frame.copy()
    frame.insert(frame.shape[1] - 1, "coder", np.arange(1, len(frame) + 1))
    return replace(table, frame=frame).noted(Note("no_coders", _NO_CODERS))


def repeated(table: Table, name: str, are_items: bool) -> Table:
    """Each row as often as the column says. Where rows `are_items`, each repeat is an item of its own."""
    column = table.column(name).name
    counts = _counts(table, name, "Correct it, or name another column in `count`.", blank=np.nan)
    rows = np.repeat(np.arange(len(counts)), _whole(counts, max(table.frame.shape[1] - 1, 1) if are_items else 1))
    frame = table.frame.drop(columns=column).iloc[rows]
    if are_items and (item := replace(table, frame=frame).find("item")) is not None:
        names = pd.Series(table.frame[item].map(as_text).to_numpy(dtype=object)[rows])
        frame = frame.copy()
        frame[item] = (names + " #" + (names.groupby(names).cumcount() + 1).astype(str)).to_numpy(dtype=object)
    elif are_items:
        frame = frame.assign(item=np.arange(1, len(rows) + 1))
    message = f"Each row was repeated as often as {quote(column)} says: {len(counts):,} became {len(rows):,}."
    return replace(table, frame=frame).noted(Note("counted_rows", message + " Each is an item of its own." * are_items))


def _id_columns(table: Table, columns: Sequence[object], has_keep: bool) -> list[object]:
    """The columns that hold no counts: words, or numbers that are named or run as ids do."""
    ids = [name for name in columns if _SURELY_ID.fullmatch(str(name)) or not _holds_numbers(table, name)]
    if has_keep or len(columns) < 3 or columns[0] in ids:
        return ids
    first = pd.to_numeric(table.frame[columns[0]].map(as_text), errors="coerce")
    if first.is_unique and ((len(first) > 3 and (first.diff().iloc[1:] == 1).all()) or _is_named_id(columns[0], first)):
        return [columns[0], *ids]
    return ids


def _is_named_id(name: object, values: pd.Series) -> bool:
    return bool(ID_NAMES.fullmatch(str(name))) and values.is_monotonic_increasing


def _unused(labels: Sequence[str], totals: Array) -> list[Note]:
    unused = [label for label, total in zip(labels, totals, strict=True) if not total]
    message = f"Nobody gave {quoted(unused)}. To count unused labels in `agreement`, list all labels in `categories`."
    return [Note("unused_labels", message)] if unused else []


def _sum_columns(names: Sequence[str], counts: Array) -> Array:
    """Which columns are totals, by their heading or because they are the sum of the others in every row."""
    is_named = np.array([bool(TOTAL.fullmatch(name)) for name in names])
    if is_named.any() or len(names) < 3:
        return is_named
    is_sum = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    return is_sum & (is_sum.sum() == 1)


def _doubts(labels: Sequence[str], counts: Array) -> Iterator[Note]:
    """Warnings about columns of whole numbers that do not behave as a label's counts do."""
    sizes = counts.sum(axis=1)
    for place, (label, column) in enumerate(zip(labels, counts.T, strict=True)):
        rest = sizes - column
        if len(sizes) < 3 or not np.ptp(sizes) or not rest.any():
            continue
        if len(labels) > 2 and not np.ptp(rest):
            reason = "the rows add up to one number without it"
        elif len(labels) > 2 and (rest == column).all():
            reason = "it is the sum of the others"
        elif len(set(column)) == len(column) and (column.min() > rest.max() or (not place and len(rest) >= _SURE_ROWS)):
            reason = "it differs in every row, as ids do"
        else:
            continue
        message = f"{quote(label)} was counted as a label, but {reason}. If it is no label, name it in `keep`."
        yield Note("doubtful_counts", message, warning=True)


def from_counts(table: Table, keep: Sequence[str]) -> Table:
    """A row for each vote, from a row for each item and a column for each label."""
    ids: list[object] = [table.column(name).name for name in keep]
    ids += _id_columns(table, [name for name in table.frame.columns if name not in ids], bool(keep))
    columns = [name for name in table.frame.columns if name not in ids]
    if len(columns) < 2:
        found = f"only {quoted(columns)} holds numbers" if columns else "no column holds numbers"
        raise DataError(f"A table of counts has a column of numbers for each label, but {found}.")
    _require_free(ids, ["score"])
    advice = "Correct it or, if the column holds no counts, name it in `keep`."
    labels, counts = list(map(as_text, columns)), np.column_stack([_counts(table, name, advice) for name in columns])
    is_sum = _sum_columns(labels, counts)
    if len(counts) < _SURE_ROWS:  # a label can be the sum of the others by chance
        is_sum &= [bool(TOTAL.fullmatch(label) or _SIZE.fullmatch(label)) for label in labels]
    if is_sum.any():
        totals = [label for label, chosen in zip(labels, is_sum, strict=True) if chosen]
        table = table.noted(Note("totals_column", f"Left out {quoted(totals)} as a column of totals.", warning=True))
        labels, counts = [label for label in labels if label not in totals], counts[:, ~is_sum]
    sizes = counts.sum(axis=1)
    aside = f", and {quoted(ids)} as ids" if ids else ""
    message = f"Read {quoted(labels, most=12)} as counts of labels{aside}. Name any column that is no label in `keep`."
    notes = [Note("counts", message), *_doubts(labels, counts)]
    if (sizes == 100).all():
        message = "Every row adds up to 100. If these are percentages, the results are wrong: give the counts."
        notes.append(Note("counts_like_percentages", message, warning=True))
    if not sizes.all():
        notes.append(Note("rows_dropped", f"Left out {table.rows_where(sizes == 0)}, where every count is 0."))
    cells = np.repeat(np.arange(counts.size), _whole(counts).ravel())
    table = with_items(replace(table, frame=table.frame[ids], ids=tuple(map(str, ids))), ids)
    frame = table.frame.iloc[cells // len(labels)].assign(score=np.array(labels, dtype=object)[cells % len(labels)])
    return without_coders(replace(table, frame=frame).noted(*notes, *_unused(labels, counts.sum(axis=0))))


def from_confusion(table: Table, keep: Sequence[str]) -> Table:
    """Two rows for each item, from the first coder's labels down the side and the second's along the top."""
    ids = [table.column(name).name for name in keep]
    _require_free(ids, ["item", "coder", "score"])
    columns = [name for name in table.frame.columns if name not in ids]
    side, top = list(map(as_text, table.frame.index)), list(map(as_text, columns))
    if columns and (set(side) != set(top) or not _holds_numbers(table, columns[0])):
        side, top, columns = list(map(as_text, table.frame[columns[0]])), top[1:], columns[1:]
    if len(columns) < 2:
        raise DataError("A confusion matrix has the labels in its first column, then a column of counts for each.")
    counts = np.column_stack([_counts(table, name, "Give the number of items in each cell.") for name in columns])
    is_sum = _sum_columns(top, counts)
    is_sum_row = _sum_columns(side, counts.T)
    # A label that both coders have can be the sum of the others by chance, but hardly in both directions.
    if not (is_sum.any() and is_sum_row.any()):
        is_sum &= [bool(TOTAL.fullmatch(label)) or label not in side for label in top]
        is_sum_row &= [bool(TOTAL.fullmatch(label)) or label not in top for label in side]
    down, along = np.array(side, dtype=object)[~is_sum_row], np.array(top, dtype=object)[~is_sum]
    if totals := sorted({*np.array(side)[is_sum_row].tolist(), *np.array(top)[is_sum].tolist()}):
        table = table.noted(Note("totals_column", f"Left out {quoted(totals)} as totals.", warning=True))
    table, counts = table.take(np.flatnonzero(~is_sum_row)), counts[~is_sum_row][:, ~is_sum]
    if "" in down or len(set(down) & set(along)) < max(2, min(len(set(down)), len(along))):
        raise DataError(
            f"A confusion matrix has the same labels down its first column and along its top, but they are "
            f"{quoted(down)} and {quoted(along)}. Spell them alike, with zeros for a label that one coder never gave."
        )
    if not ids and len(set(down)) < len(down):
        raise DataError(f"Several rows are headed {quote(max(down, key=list(down).count))}. Give each label one row.")
    rows, places = np.divmod(np.repeat(np.arange(counts.size), _whole(counts, 2).ravel()), len(along))
    long = spread(table.frame[ids].iloc[rows].assign(item=np.arange(1, len(rows) + 1)), 2)
    long["coder"] = np.tile(np.array(["rows", "columns"], dtype=object), len(rows))
    long["score"] = np.column_stack([down[rows], along[places]]).ravel()
    labels = list(dict.fromkeys([*down, *along]))
    use = np.array([counts[down == label].sum() + counts[:, along == label].sum() for label in labels])
    message = f'Read a confusion matrix of {count(len(rows), "item")}. Its coders are called "rows" and "columns".'
    return replace(table, frame=long, ids=(*keep, "coder")).noted(Note("confusion", message), *_unused(labels, use))
