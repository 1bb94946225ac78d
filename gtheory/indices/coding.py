"""A table of labels coded for the agreement indices, with its items, contexts and occasions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from gtheory.design.lattice import REPLICATE, Array
from gtheory.design.partitions import Partition
from gtheory.errors import DataError, GTheoryError
from gtheory.indices.ratings import Ratings
from gtheory.io.table import Table
from gtheory.notes import Note
from gtheory.responses.coding import Coding
from gtheory.responses.observations import Observations, read_observations
from gtheory.wording import count, quote


@dataclass(frozen=True)
class Annotations:
    rows: Observations
    item: Sequence[str]
    coder: str
    by: Sequence[str]  # without the label column
    occasion: str | None

    def cells(self, columns: Sequence[str]) -> Partition:
        parts = [self.rows.ids[name] for name in dict.fromkeys(columns)]
        return reduce(Partition.cross, parts, Partition.whole(len(self.rows.ids[self.coder].codes)))

    @property
    def unit(self) -> list[str]:
        """The columns that together say which labels are to be compared."""
        return list(dict.fromkeys([*self.item, *self.by, *([self.occasion] if self.occasion else [])]))

    @cached_property
    def ratings(self) -> Ratings:
        return Ratings(
            self.cells(self.unit), self.rows.ids[self.coder], *self.rows.response.coded(), self.rows.response
        )

    @cached_property
    def contexts(self) -> tuple[Partition, dict[str, Array]]:
        """The context of each item, and each context's value in every `by` column."""
        cells = self.cells(self.by)
        return Partition(self.ratings.items.within(cells), cells.size), {
            name: self.rows.names(name, cells.member) for name in self.by
        }

    def repeats(self) -> tuple[Ratings, Partition]:
        """The labels with occasions in the part of coders, and the coder of each of the resulting items."""
        assert self.occasion is not None
        items = self.cells([*self.item, *self.by, self.coder])
        coders = self.rows.ids[self.coder]
        return replace(self.ratings, items=items, coders=self.rows.ids[self.occasion]), Partition(
            items.within(coders), coders.size
        )

    def notes(self) -> list[Note]:
        counts, notes = self.ratings.items.counts, list(self.rows.notes)
        if single := int((counts == 1).sum()):
            notes.append(
                Note(
                    "single_labels",
                    f"{count(single, 'item')} of {len(counts):,} with only one label cannot show agreement; "
                    "such labels count only towards the chance agreement of the kappas.",
                )
            )
        if self.occasion:
            notes.append(
                Note("occasions", f"Between coders, each {self.occasion} of an item counts as an item of its own.")
            )
        return notes


def annotate(
    table: Table,
    item: Sequence[str],
    coder: str,
    label: str,
    by: Sequence[str],
    occasion: str | None,
    coding: Coding,
    duplicates: str,
) -> Annotations:
    if not item:
        raise GTheoryError("`item` must name the column, or columns, that say what was labelled.")
    if coder in (*item, *by, occasion) or occasion in (*item, *by):
        raise GTheoryError("`coder` and `occasion` must each be a column of its own, and not part of `item` or `by`.")
    ids = list(dict.fromkeys([*item, *by, coder, *([occasion] if occasion else [])]))
    rows = read_observations(
        table, ids, label, coding, duplicates, "add it to `item` or `by`, or name it as the `occasion`"
    )
    found = Annotations(rows, item, coder, by, occasion)
    if rows.has_repeats:  # a coder's repeats of an item are numbered in row order, as occasions
        if occasion is not None or REPLICATE in ids:
            raise DataError('A coder labelled an item twice on one occasion. Set `duplicates` to "first" or "last".')
        places = found.cells(ids).places()
        numbered = replace(
            rows,
            ids=rows.ids | {REPLICATE: Partition(places, int(places.max()) + 1)},
            levels=rows.levels | {REPLICATE: np.arange(places.max() + 1) + 1},
        )
        found = Annotations(numbered, item, coder, by, REPLICATE)
    if found.ratings.items.counts.max() < 2:
        has_repeats = found.occasion is not None and found.repeats()[0].items.counts.max() > 1
        if not has_repeats:
            cause = (
                f"{quote(coder)} has only one level"
                if rows.ids[coder].size == 1
                else "check `item` and `by`, which together say what is one item"
            )
            raise DataError(f"No item was rated twice, so there is no agreement to measure: {cause}.")
    return found
