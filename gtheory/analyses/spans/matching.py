"""Each coder's spans against each other coder's in the same doc, matched one to one."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gtheory.analyses.spans.marks import Marks
from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array
from gtheory.models.proportions import divide

KINDS = ("exact", "boundary", "label", "both", "missed")  # from the best match to none
EXACT, BOUNDARY, LABEL, BOTH, MISSED = range(len(KINDS))
CAUSES = [MISSED, BOUNDARY, LABEL, BOTH]  # the kinds of disagreement, in the order that they are shown


@dataclass(frozen=True)
class Overlaps:
    """Every two spans that overlap, or that are two coders' and have the same edges. The first is the earlier."""

    first: Array
    second: Array
    shared: Array  # the length in common
    likeness: Array  # that, over the length that they cover together
    kind: Array
    is_own: Array  # both are one coder's

    @classmethod
    def of(cls, marks: Marks) -> "Overlaps":
        start, end = marks.edges
        every = np.arange(len(marks.doc), dtype=np.int32)
        reach = np.maximum(end, start + marks.tolerance + 1)
        later = np.searchsorted(start, reach) - every - 1  # how many later spans start within each one's reach
        pairs = int(later.sum())
        if pairs > limits.SPAN_PAIRS:
            raise Refusal("too_many_span_pairs", pairs=pairs)
        first = np.repeat(every, later)
        second = (first + 1 + np.arange(pairs) - np.repeat(np.cumsum(later) - later, later)).astype(np.int32)
        if marks.tolerance:
            is_rival = (marks.doc[first] == marks.doc[second]) & (marks.coder[first] != marks.coder[second])
            is_pair = (start[second] < end[first]) | (is_rival & marks.have_same_edges(first, second))
            first = first[is_pair]
            second = second[is_pair]
        shared = np.maximum(np.minimum(end[first], end[second]) - start[second], 0)
        whole = np.maximum(end[first], end[second]) - start[first]
        has_other_edges = ~marks.have_same_edges(first, second)
        has_other_label = marks.label[first] != marks.label[second]
        kinds = np.array([[EXACT, LABEL], [BOUNDARY, BOTH]], dtype=np.int8)
        kind = kinds[has_other_edges.astype(np.int8), has_other_label.astype(np.int8)]
        return cls(first, second, shared, shared / whole, kind, marks.coder[first] == marks.coder[second])

    @property
    def is_same_label(self) -> Array:
        return self.kind <= BOUNDARY


@dataclass(frozen=True)
class Outcomes:
    """Counts of outcomes, in arrays of spans by kinds. A span has one outcome against each other coder of its doc."""

    matched: Array
    unmatched: Array  # it overlaps only spans that are matched better, as the second half of a split does, or none
    first: Array  # the matched pairs
    second: Array
    kind: Array
    stray_span: Array  # each unmatched span that does overlap one of another coder's
    stray_against: Array  # that coder
    stray_kind: Array
    weight: Array  # of each span's outcomes

    @property
    def events(self) -> Array:
        """Two matched spans are one agreement or disagreement between them."""
        return self.matched / 2 + self.unmatched

    @property
    def exact(self) -> Array:
        """The pairs with the same edges and label, as 2 by pairs."""
        return np.array([self.first, self.second])[:, self.kind == EXACT]

    def weighed(self, counts: Array) -> Array:
        """Counts of spans by kinds, each times its span's weight."""
        return counts * self.weight[:, None]


def pair_weights(panel: Array) -> Array:
    """What a pair counts among m coders: 1 / (m - 1), as in alpha, so that every span counts once. 0 for one coder."""
    return (panel > 1) / np.maximum(panel - 1, 1)


def f1_among(marks: Marks, matches: Array, without: ArrayLike = (), in_docs: Array | None = None) -> float:
    """Return the F1 of these matched pairs, `without` some coders, on all docs or on those marked in `in_docs`."""
    doc, coder = marks.readings
    panel = np.bincount(doc, ~np.isin(coder, without), len(marks.docs))
    weight = pair_weights(panel)[marks.doc]
    is_counted = (weight > 0) & ~np.isin(marks.coder, without)
    if in_docs is not None:
        is_counted &= in_docs[marks.doc]
    first, second = matches
    matched = weight[first] @ (is_counted[first] & is_counted[second])
    return float(np.minimum(divide(2 * matched, is_counted.sum()), 1.0))  # a sum of fractions can round past 1


def is_first_with_key(keys: Array, size: int) -> Array:
    """Return whether each entry is the first with its key. Keys are below `size`."""
    places = np.arange(len(keys))
    first_place = np.full(size, len(keys))
    np.minimum.at(first_place, keys, places)
    return first_place[keys] == places


def _greedy_matching(slots: Array, size: int) -> tuple[Array, Array]:
    """Take pairs of slots in order, while both are free. Return which pairs are chosen, and which slots are taken."""
    is_chosen = np.zeros(len(slots), dtype=bool)
    is_taken = np.zeros(size, dtype=bool)
    left = np.arange(len(slots))
    while len(left):
        is_best_for_both = is_first_with_key(slots[left].ravel(), size).reshape(-1, 2).all(axis=1)
        won = left[is_best_for_both]
        is_chosen[won] = True
        is_taken[slots[won]] = True
        left = left[~is_taken[slots[left]].any(axis=1)]
    return is_chosen, is_taken


def _count_kinds(marks: Marks, spans: Array, kinds: Array) -> Array:
    """Count outcomes into an array of spans by kinds."""
    counts = np.bincount(spans.astype(np.int64) * len(KINDS) + kinds, minlength=len(marks.doc) * len(KINDS))
    return counts.reshape(-1, len(KINDS)).astype(np.int32)


def one_to_one(marks: Marks, overlaps: Overlaps, pairs: Array) -> Array:
    """Keep of these pairs, likest first, those in which neither span is yet matched with the other's coder."""
    pairs = pairs[
        np.lexsort((marks.lots[overlaps.first[pairs]] + marks.lots[overlaps.second[pairs]], -overlaps.likeness[pairs]))
    ]
    spans = np.column_stack([overlaps.first[pairs], overlaps.second[pairs]])
    keys, slots = np.unique(marks.slot(spans, spans[:, ::-1]), return_inverse=True)
    is_chosen, _ = _greedy_matching(slots.reshape(-1, 2), len(keys))
    return pairs[is_chosen]


def match(marks: Marks, overlaps: Overlaps) -> Outcomes:
    """Match the spans of every two coders greedily: by kind, and then by likeness."""
    pairs = np.flatnonzero(~overlaps.is_own)
    pairs = pairs[np.argsort(marks.lots[overlaps.first[pairs]] + marks.lots[overlaps.second[pairs]])]
    pairs = pairs[np.argsort(overlaps.kind[pairs] - overlaps.likeness[pairs] / 2, kind="stable")]
    spans = np.column_stack([overlaps.first[pairs], overlaps.second[pairs]])
    kind = overlaps.kind[pairs]
    keys, slots = np.unique(marks.slot(spans, spans[:, ::-1]), return_inverse=True)
    is_chosen, is_taken = _greedy_matching(slots.reshape(-1, 2), len(keys))
    matched = _count_kinds(marks, spans[is_chosen].ravel(), np.repeat(kind[is_chosen], 2))

    best_kind = np.full(len(keys), MISSED)
    np.minimum.at(best_kind, slots.ravel(), np.repeat(kind, 2))
    stray_kind = best_kind[~is_taken]
    stray_span, stray_against = np.divmod(keys[~is_taken], len(marks.coders))
    unmatched = _count_kinds(marks, stray_span, stray_kind)
    unmatched[:, MISSED] = marks.panel[marks.doc] - 1 - matched.sum(axis=1) - unmatched.sum(axis=1)
    return Outcomes(
        matched=matched,
        unmatched=unmatched,
        first=spans[is_chosen, 0],
        second=spans[is_chosen, 1],
        kind=kind[is_chosen],
        stray_span=stray_span,
        stray_against=stray_against,
        stray_kind=stray_kind,
        weight=pair_weights(marks.panel)[marks.doc],
    )


def within_tolerance(marks: Marks, overlaps: Overlaps, outcomes: Outcomes) -> Overlaps:
    """Let two spans that the tolerance matched share all their length, and none with the other coder's other spans."""
    if not marks.tolerance:
        return overlaps
    size = len(marks.doc)
    has_same_edges = np.isin(outcomes.kind, (EXACT, LABEL))
    matches = (outcomes.first.astype(np.int64) * size + outcomes.second)[has_same_edges]
    first = overlaps.first
    second = overlaps.second
    is_near = np.isin(first.astype(np.int64) * size + second, matches) & (overlaps.likeness < 1)
    slots = np.column_stack([marks.slot(first, second), marks.slot(second, first)])
    is_spoken_for = np.isin(slots, slots[is_near]).any(axis=1)
    lengths = marks.end - marks.start
    shared = np.select([is_near, is_spoken_for], [(lengths[first] + lengths[second]) / 2, 0], overlaps.shared)
    return replace(overlaps, shared=shared)
