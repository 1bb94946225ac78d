"""All coders' spans aligned into units: places that each coder either marked once or did not mark.

The span that most coders drew alike anchors a unit, and takes from each other coder the span most like it. What is left
is aligned in the same way, so one long span never chains its neighbours into a single unit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.errors import Refusal
from gtheory.labels.choice import choose
from gtheory.labels.votes import NONE, Votes
from gtheory.responses.marks import Marks
from gtheory.segments.matching import Overlaps, firsts, scrambled


@dataclass(frozen=True)
class Units:
    marks: Marks
    anchors: Array  # a span for each unit, whose edges are the unit's; in the order of the text
    unit: Array  # each span's

    @cached_property
    def panel(self) -> Array:
        return self.marks.panel[self.marks.doc[self.anchors]]

    @cached_property
    def marked(self) -> Array:
        return np.bincount(self.unit)

    @cached_property
    def rows(self) -> tuple[Array, Array, Array]:
        """For each unit and each coder of its doc: the unit, the coder, and their span or NONE."""
        if (size := int(self.panel.sum())) > limits.UNIT_ROWS:
            raise Refusal("too_many_unit_rows", rows=size)
        marks, starts = self.marks, np.cumsum(self.panel) - self.panel
        shift = (np.cumsum(marks.panel) - marks.panel)[marks.doc[self.anchors]] - starts  # from a row to its reading
        units, spans = np.repeat(np.arange(len(starts)), self.panel), np.full(size, NONE)
        spans[marks.reading - shift[self.unit]] = np.arange(len(self.unit))
        return units, marks.readings[1][np.arange(size) + shift[units]], spans

    def discord(self) -> Array:
        """For each unit, the pairs of coders who did not do just the same, over the number of its coders."""
        marks = self.marks
        is_new = np.append(True, np.diff([marks.doc, marks.start, marks.end, marks.label], axis=1).any(axis=0))
        alike = Partition(self.unit, len(self.anchors)).split(np.cumsum(is_new) - 1, len(is_new))
        squares = np.bincount(self.unit[alike.member], alike.counts**2) + (self.panel - self.marked) ** 2
        return (self.panel**2 - squares) / 2 / self.panel

    def settle(self, seed: int) -> tuple[Array, Array, Array, str]:
        """Each unit's label or NONE, the chance that a further coder agrees, whether it was tied, and the method."""
        marks, (units, coders, spans), blank = self.marks, self.rows, len(self.marks.labels)
        answers, items = np.where(spans == NONE, blank, marks.label[spans]), Partition(units, len(self.anchors))
        votes = Votes(items, Partition.of(coders, len(marks.coders)), answers, blank + 1)
        made = choose(votes, "auto", np.full(items.size, NONE), seed)
        if made.method == "model":
            return np.where(made.classes == blank, NONE, made.classes), made.probability, made.is_tied, made.method
        named = Votes(
            Partition(self.unit, items.size), Partition.of(marks.coder, len(marks.coders)), marks.label, blank
        )
        verdict, lead = named.majority(seed), 2 * self.marked - self.panel
        classes = np.where(lead >= 0, verdict.classes, blank)
        is_tied = (lead == 0) | (verdict.is_tied & (lead > 0))
        return np.where(classes == blank, NONE, classes), votes.agreeing(classes), is_tied, made.method


def align(marks: Marks, overlaps: Overlaps) -> Units:
    size, is_other = len(marks.doc), ~overlaps.is_own
    a, b, kind, likeness = (
        part[is_other] for part in (overlaps.first, overlaps.second, overlaps.kind, overlaps.likeness)
    )
    twins, near = (np.bincount(a, values, size) + np.bincount(b, values, size) for values in (likeness == 1, likeness))
    rank = np.empty(size, dtype=np.int64)
    rank[np.lexsort((scrambled(size), near.round(9), twins))] = np.arange(size)
    order = np.lexsort((kind, -likeness))
    high, low = np.where(rank[a] > rank[b], a, b)[order], np.where(rank[a] > rank[b], b, a)[order]
    anchor = np.full(size, NONE)
    while (is_open := anchor == NONE).any():
        is_open[low] = False  # leaves those that no open neighbour outranks
        anchor[is_open] = np.flatnonzero(is_open)
        near = np.flatnonzero(is_open[high])
        near = near[firsts(low[near], size)]
        near = near[
            np.unique(high[near].astype(np.int64) * len(marks.coders) + marks.coder[low[near]], return_index=True)[1]
        ]
        anchor[low[near]] = high[near]
        is_live = (anchor[high] == NONE) & (anchor[low] == NONE)
        high, low = high[is_live], low[is_live]
    return Units(marks, *np.unique(anchor, return_inverse=True))


def without_overlaps(start: Array, end: Array, merit: Array) -> Array:
    """Which spans, in the order of their starts, to keep so that none overlap. Of two, that of more merit stays."""
    kept: list[int] = []
    for place in range(len(start)):
        if not kept or start[place] >= end[kept[-1]]:
            kept.append(place)
        elif merit[place] > merit[kept[-1]]:
            kept[-1] = place
    return np.array(kept, dtype=np.intp)
