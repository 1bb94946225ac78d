"""The labels from which final ones are made: what was labelled, the classes, and their values as the user had them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import quote
from gtheory.data.answers import item_keys
from gtheory.data.coding import DECIMAL, Coding, listed, ordered_by, with_categories
from gtheory.data.observations import Observations, cells, read_observations
from gtheory.data.response import Labels, Sets
from gtheory.data.tally import Votes
from gtheory.design.lattice import Array
from gtheory.io.table import Table, as_text

MOST_CODES = 20  # up to this many different whole numbers may be codes for classes; a convention


@dataclass(frozen=True)
class Ballots:
    rows: Observations
    unit: Sequence[str]  # the columns that name an item
    coder: str  # and the one that names a coder
    votes: Votes
    points: Array  # each class's name or number
    may_be_codes: bool  # whole numbers, of which the user did not say what they are
    notes: tuple[Note, ...]

    @cached_property
    def ids(self) -> pd.DataFrame:
        """A row for each item."""
        members = self.votes.items.member
        columns = {name: self.rows.levels[name][self.rows.ids[name].codes[members]] for name in self.unit}
        return pd.DataFrame(columns, dtype=object if len(self.unit) > 1 else None)

    @cached_property
    def keys(self) -> pd.Index:
        """One text for each item, by which gold, decisions and suggestions are matched to it."""
        return item_keys([self.ids[name].to_numpy() for name in self.unit])

    @property
    def names(self) -> list[str]:
        return [as_text(point) for point in self.points]

    @property
    def classes(self) -> Labels:
        """The answers as classes, whatever order or size they have."""
        return Labels(self.votes.answers, tuple(self.names))

    @property
    def has_numbers(self) -> bool:
        return self.points.dtype.kind in "if"

    @property
    def is_stepped(self) -> bool:
        """Whether coders choose among few enough answers to agree exactly."""
        return self.rows.response.has_labels or len(self.points) <= MOST_CODES


def _as_given(points: Array, column: pd.Series) -> Array:
    """Return the classes' values in the type that they came in, where that is numbers or truth values."""
    texts = [as_text(point) for point in points]
    if column.dtype.kind == "b" and set(texts) <= {"True", "False"}:
        return np.array(texts) == "True"
    were_numbers = column.dtype.kind in "iuf" and all(map(DECIMAL.fullmatch, texts))
    if points.dtype.kind != "f" and not were_numbers:
        return points
    numbers = points.astype(float)
    are_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if are_whole else numbers


def read_ballots(
    table: Table, item: Sequence[str], coder: str, label: str, coding: Coding, duplicates: str, categories: object
) -> Ballots:
    if not item:
        raise GTheoryError("`item` must name the column, or columns, that say what was labelled.")
    names = listed(categories)
    reading = ordered_by(coding, names, table, label)
    rows = read_observations(
        table, [*item, coder], label, reading, duplicates, "add it to `item`", coder=coder, takes_replicates=False
    )
    if isinstance(rows.response, Sets):
        raise DataError(
            f"{quote(label)} holds sets of labels. Give each label a column of 0 and 1, and settle each apart."
        )
    response, answers, points, remarks = with_categories(rows.response, names, label, coding, None)
    points = _as_given(np.asarray(points), table.column(label))
    is_undeclared = coding.scale is None and not response.has_labels
    may_be_codes = is_undeclared and points.dtype.kind in "ib" and len(points) <= MOST_CODES
    notes = [note for note in rows.notes if not (names and note.code == "unused_labels")]
    votes = Votes(cells(rows, item), rows.ids[coder], answers, len(points))
    return Ballots(rows, item, coder, votes, points, may_be_codes, (*notes, *remarks))
