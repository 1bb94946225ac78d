"""Tables that give one answer for each item: gold labels, an adjudicator's decisions and a model's suggestions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote, quoted, suggestion
from gtheory.data.coding import Coding, as_label, as_typed, numbers_among
from gtheory.design.lattice import Array
from gtheory.io.files import Data, load_table
from gtheory.io.table import Table, as_text, encode

_ESCAPED_FORMULAS = ("'=", "'+", "'-", "'@")
_MOST_SEARCHED = 5000  # items, for one that is spelled like an unknown one


@dataclass(frozen=True)
class Answers:
    """The rows that hold an answer, one for each item."""

    option: str  # the argument that gave the table, for messages
    table: Table
    items: pd.Index
    labels: Array  # as text
    values: Array  # NaN for a label that was not read as a number
    confidences: Array  # empty unless they were asked for
    notes: tuple[Note, ...]

    def places(self, known: pd.Index) -> Array:
        """Return each item's place among the data's items. An unknown item is an error."""
        places = known.get_indexer(self.items)
        is_unknown = places < 0
        if is_unknown.any():
            unknown = self.items[is_unknown]
            hint = suggestion(unknown[0], known[:_MOST_SEARCHED])
            raise DataError(
                f"`{self.option}` names {count(len(unknown), 'item')} that the data lack, in "
                f"{self.table.rows_where(is_unknown)}: {quoted(unknown, most=3)}.{hint} "
                "Its first column must hold the items, spelled as in the data. Remove any that nobody labelled."
            )
        return places

    def classes(self, known: Sequence[str], are_all_known: bool = True) -> Array:
        """Return each label's place among those known. Another label is an error, or -1 if not `are_all_known`."""
        classes = pd.Index(known).get_indexer(self.labels)
        is_unknown = classes < 0
        if are_all_known and is_unknown.any():
            unknown = list(dict.fromkeys(self.labels[is_unknown]))
            raise DataError(
                f"`{self.option}` has {quoted(unknown, most=3)} in {self.table.rows_where(is_unknown)}, and the "
                f"labels are {quoted(known)}.{suggestion(unknown[0], known)} Correct it, or list all in `categories`."
            )
        return classes

    def numbers(self) -> Array:
        """Return the answers as numbers. Any other answer is an error."""
        _require_numbers(self.table, self.labels, self.values, f"An answer in `{self.option}`")
        return self.values


def item_keys(columns: Sequence[Array]) -> pd.Index:
    """Join the columns that name an item into one text for each row."""
    return pd.Index([" x ".join(map(str, parts)) for parts in zip(*columns, strict=True)], dtype=object)


def _texts(column: pd.Series) -> Array:
    """Return the cells as text, without the apostrophe that keeps a spreadsheet from running one as a formula."""
    codes, levels = encode(column)
    texts = [as_label(level) for level in levels]
    texts = [text[1:] if text.startswith(_ESCAPED_FORMULAS) else text for text in texts]
    return np.array([*texts, ""], dtype=object)[codes]


def _parse_numbers(table: Table, texts: Array, option: str) -> Array:
    """Read texts as the data's numbers are read, with NaN for any that is no number."""
    codes, distinct = pd.factorize(texts)
    return numbers_among(list(distinct), option, table)[codes]


def _require_numbers(table: Table, texts: Array, values: Array, what: str) -> None:
    is_bad = ~np.isfinite(values)
    if is_bad.any():
        raise DataError(f"{what} must be a number, unlike {quote(texts[is_bad][0])} in {table.rows_where(is_bad)}.")


def _require_one_label_each(table: Table, items: pd.Index, option: str) -> None:
    if not items.is_unique:
        item = items[items.duplicated(keep=False)][0]
        rows = table.rows_where(items == item)
        raise DataError(f"`{option}` gives {quote(item)} different labels, in {rows}. Keep one.")


def read_answers(
    data: Data, option: str, id_columns: int, coding: Coding, has_numbers: bool = False, has_confidence: bool = False
) -> Answers:
    """Read a table whose columns are, in order, the item's ids, the label and, for suggestions, a confidence.

    Where the coders gave numbers, the labels are read as numbers too, so that 2,50 is their 2.5.
    """
    if isinstance(data, pd.Series | dict):
        data = pd.Series(data).rename("_label").reset_index()
    table = load_table(data)
    needed = id_columns + (2 if has_confidence else 1)
    if table.frame.shape[1] < needed:
        contents = "the item, the label and the confidence" if has_confidence else "the item, the label"
        raise DataError(
            f"`{option}` needs {needed} columns: {contents}, in that order. It has {quoted(table.frame.columns)}."
        )
    columns = [_texts(table.frame.iloc[:, place]) for place in range(needed)]

    labels = np.array([coding.recoded(label) for label in columns[id_columns]], dtype=object)
    is_given = labels != ""
    values = np.full(len(labels), np.nan)
    if has_numbers:
        typed = np.array(as_typed(table.frame.iloc[:, id_columns], labels), dtype=object)
        values[is_given] = _parse_numbers(table, typed[is_given], option)
        is_number = ~np.isnan(values)
        labels[is_number] = [as_text(value) for value in values[is_number]]
    notes = []
    if not is_given.all():
        blanks = count(int((~is_given).sum()), "row")
        message = f"`{option}` has no label in {blanks}, and those items are left to the coders."
        notes.append(Note("blank_answers", message))

    pairs = pd.DataFrame({"item": item_keys(columns[:id_columns]), "label": labels})
    pairs = pairs[is_given].drop_duplicates()
    rows = pairs.index.to_numpy()
    table = table.take(rows)
    items = pd.Index(pairs["item"], dtype=object)
    _require_one_label_each(table, items, option)

    confidences = np.zeros(0)
    if has_confidence:
        texts = columns[-1][rows]
        confidences = _parse_numbers(table, texts, option)
        _require_numbers(table, texts, confidences, f"A confidence in `{option}`")
    return Answers(option, table, items, labels[rows], values[rows], confidences, tuple(notes))
