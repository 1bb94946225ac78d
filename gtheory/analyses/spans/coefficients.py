"""Pairwise F1 and Krippendorff's two unitizing alphas, each as a function of sums over the docs.

`u_alpha` (Krippendorff, Mathet, Bouvry & Widlöcher 2016) is nominal alpha on lengths of overlap, with the gaps as one
more class and no span paired with itself. `alpha_2004` (Krippendorff 2004) takes each label apart, and squares the
distances between the edges of spans that overlap. Docs are laid end to end, and in every figure a pair of coders in
a doc with m of them counts 1 / (m - 1), as in alpha for missing labels. Intervals are a jackknife over the docs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.analyses.spans import disagreements
from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.matching import (
    BOUNDARY,
    EXACT,
    LABEL,
    Outcomes,
    Overlaps,
    one_to_one,
    within_tolerance,
)
from gtheory.analyses.spans.tolerances import by_tolerance
from gtheory.design.lattice import Array
from gtheory.models.proportions import critical_t, divide, wilson

_MOST_SUMS = 200_000  # docs times labels; beyond it the jackknife leaves out groups of docs
_ALL = slice(None)


@dataclass(frozen=True)
class SpanAgreement:
    """The coefficients, and the disagreements by kind, by label and by coder."""

    coefficients: pd.DataFrame
    disagreements: pd.DataFrame
    categories: pd.DataFrame
    coders: pd.DataFrame
    tolerances: pd.DataFrame


@dataclass(frozen=True)
class JackknifeSums:
    """Sums over the docs that two coders read. Row 0 is for all, and each later row leaves out one group of them."""

    marks: Marks
    groups: Array  # each doc's, or -1

    @classmethod
    def of(cls, marks: Marks) -> "JackknifeSums":
        is_shared = marks.panel > 1
        most_groups = _MOST_SUMS // len(marks.labels)
        shared = marks.doc_order[is_shared[marks.doc_order]]
        groups = np.full(len(is_shared), -1)
        groups[shared] = np.arange(len(shared)) % most_groups
        return cls(marks, groups)

    def _totals(self, keys: Array, values: Array, width: int) -> Array:
        parts = np.bincount(keys + width, values, (self.groups.max() + 2) * width).reshape(-1, width)
        parts[0] = 0
        return parts.sum(axis=0) - parts

    def text_read(self) -> Array:
        """Sum the docs' lengths, each as often as it was read."""
        return self._totals(self.groups, self.marks.lengths.astype(float) * self.marks.panel, 1)[:, 0]

    def by_label(self, values: Array, spans: Array | slice = _ALL) -> Array:
        """Sum a value of each of these spans, with a column for each label."""
        width = len(self.marks.labels)
        return self._totals(self.groups[self.marks.doc[spans]] * width + self.marks.label[spans], values, width)

    def total(self, values: Array, spans: Array | slice = _ALL) -> Array:
        """Sum a value of each of these spans."""
        return self.by_label(values, spans).sum(axis=1)


def clear_spans(marks: Marks, overlaps: Overlaps, by_label: bool) -> Array:
    """Return which spans overlap no earlier one of their coder's or, `by_label`, none with their label."""
    is_clash = overlaps.is_own & overlaps.is_same_label if by_label else overlaps.is_own
    first = overlaps.first[is_clash]
    second = overlaps.second[is_clash]
    is_first_later = (overlaps.likeness[is_clash] == 1) & (marks.lots[first] > marks.lots[second])  # of equal edges
    return np.bincount(np.where(is_first_later, first, second), minlength=len(marks.doc)) == 0


def _f1s(sums: JackknifeSums, overlaps: Overlaps, outcomes: Outcomes) -> dict[str, Array]:
    """Return F1 for exact matches, for any label, and for any overlap."""
    is_paired = outcomes.weight > 0
    paired = sums.total(is_paired)
    matched = outcomes.weighed(outcomes.matched)
    # With labels aside, one coder's spans with the same edges are one span.
    has_same_edges = np.isin(overlaps.kind, (EXACT, LABEL))
    is_first = np.bincount(overlaps.second[(overlaps.likeness == 1) & overlaps.is_own], minlength=len(is_paired)) == 0
    pairs = np.flatnonzero(has_same_edges & ~overlaps.is_own & is_first[overlaps.first] & is_first[overlaps.second])
    if sums.marks.tolerance:  # a span may then have the same edges as two of another coder's
        pairs = one_to_one(sums.marks, overlaps, pairs)
    twins = overlaps.first[pairs]
    shares = {
        "f1": divide(sums.total(matched[:, EXACT]), paired),
        "f1_unlabelled": divide(sums.total(2 * outcomes.weight[twins], twins), sums.total(is_paired & is_first)),
        "f1_overlap": divide(sums.total(matched[:, EXACT] + matched[:, BOUNDARY]), paired),
    }
    return {name: np.clip(values, 0, 1) for name, values in shares.items()}  # sums of fractions can round past an end


def _u_alphas(sums: JackknifeSums, overlaps: Overlaps) -> dict[str, Array]:
    """Return the alpha of 2016 on the labels, and on marked against not marked."""
    marks = sums.marks
    is_clear = clear_spans(marks, overlaps, by_label=False)
    lengths = np.where(is_clear, marks.end - marks.start, 0.0)
    pairs = is_clear[overlaps.first] & is_clear[overlaps.second]
    first = overlaps.first[pairs]
    shared = 2 * overlaps.shared[pairs] / (marks.panel[marks.doc[first]] - 1)
    marked_by_both = sums.total(shared, first)
    marked_alike = sums.total(shared * overlaps.is_same_label[pairs], first)
    by_label = sums.by_label(lengths)
    marked = by_label.sum(axis=1)
    total = sums.text_read()
    pairings = total**2 - (total - marked) - sums.total(lengths**2)

    def alpha(observed: Array, squares: Array) -> Array:
        return 1 - divide(observed * pairings, total * (marked * (2 * total - marked) - squares))

    unmet = 2 * (marked - marked_by_both)  # a span against a gap, either way round
    return {
        "u_alpha": alpha(unmet + marked_by_both - marked_alike, (by_label**2).sum(axis=1)),
        "binary_u_alpha": alpha(unmet, marked**2),
    }


def _ways_to_fit(marks: Marks, spans: Array) -> Array:
    """For each of these spans, count the ways to fit it into a gap between any coder's spans with its label."""
    doc, coder = marks.readings
    sizes = np.where(marks.panel[doc] > 1, marks.lengths[doc], 0)
    totals = np.bincount(coder, sizes)
    before = pd.Series(sizes).groupby(coder).cumsum().to_numpy(float) - sizes  # with each coder's docs end to end
    ways = np.zeros(len(spans))
    labels = marks.label[spans]
    for places in pd.Series(labels).groupby(labels).indices.values():
        places = places[np.argsort(marks.coder[spans[places]], kind="stable")]
        own = spans[places]
        who = marks.coder[own]
        start = before[marks.reading[own]] + marks.start[own]
        end = before[marks.reading[own]] + marks.end[own]
        last_end = np.zeros(len(totals))
        np.maximum.at(last_end, who, end)
        previous_end = np.where(np.append(False, who[1:] == who[:-1]), np.roll(end, 1), 0)
        gaps = np.sort(np.concatenate([start - previous_end, totals - last_end]))
        too_short = np.searchsorted(gaps, end - start)
        room = np.append(np.cumsum(gaps[::-1])[::-1], 0)[too_short]  # the length of the gaps that are long enough
        ways[places] = room - (len(gaps) - too_short) * (end - start - 1)
    return ways


def _disagreements_2004(sums: JackknifeSums, overlaps: Overlaps) -> tuple[Array, Array]:
    """Return the observed and the expected disagreement for each label, up to a common factor."""
    marks = sums.marks
    is_clear = clear_spans(marks, overlaps, by_label=True) & (marks.panel[marks.doc] > 1)
    spans = np.flatnonzero(is_clear)
    size = (marks.end - marks.start)[spans].astype(float)
    others = np.maximum(marks.panel[marks.doc] - 1, 1)

    pairs = is_clear[overlaps.first] & is_clear[overlaps.second] & overlaps.is_same_label & (overlaps.shared > 0)
    first = overlaps.first[pairs]
    second = overlaps.second[pairs]
    apart = (marks.start[first] - marks.start[second]) ** 2.0 + (marks.end[first] - marks.end[second]) ** 2.0
    apart[marks.have_same_edges(first, second)] = 0
    met = np.sort(marks.slot(np.append(first, second), np.append(second, first)))
    met = met[np.diff(met, prepend=-1) > 0]  # each span and other coder, once
    unmet = (others - np.bincount(met // len(marks.coders), minlength=len(others)))[spans]
    observed = sums.by_label(apart / others[first], first) + sums.by_label(size**2 * unmet / others[spans], spans)

    total = sums.text_read()[:, None]
    n_spans = sums.by_label(np.ones(len(spans)), spans)
    overlapping = (n_spans - 1) / 3 * sums.by_label(size * (2 * size - 1) * (size - 1), spans)
    in_gaps = sums.by_label(size**2 * _ways_to_fit(marks, spans), spans) * total / total[0]  # gaps shrink with the text
    pairings = total * (total - 1) - sums.by_label(size * (size - 1), spans)
    return observed, np.nan_to_num(divide(total * (overlapping + in_gaps), pairings))


def _jackknife_error(values: Array) -> float:
    """Return the standard error of a figure, from it and its values without each group."""
    left_out = values[1:][np.isfinite(values[1:])]
    return float(np.sqrt((len(left_out) - 1) * left_out.var())) if len(left_out) > 1 else np.nan


def _coefficient_table(
    sums: JackknifeSums, f1s: dict[str, Array], alphas: dict[str, Array], confidence: float | None
) -> pd.DataFrame:
    """Add intervals. F1 has Wilson's. An alpha's is on the log of 1 - alpha, or Wilson's if it is 1."""
    figures = f1s | alphas
    value = np.array([values[0] for values in figures.values()])
    error = np.array([_jackknife_error(values) for values in figures.values()])
    is_f1 = np.array([name in f1s for name in figures])
    docs = int(np.count_nonzero(np.bincount(sums.groups[sums.marks.doc] + 1)[1:]))
    t = critical_t(docs - 1, confidence)
    low, high = wilson(np.where(is_f1, value, 1.0), np.where(is_f1, error, 0.0), np.full(len(value), docs), t)
    factor = np.exp(np.minimum(t * divide(error, 1 - value), 50))
    is_logged = ~is_f1 & ~(value > 1 - 1e-12)
    low = np.where(is_logged, np.maximum(1 - (1 - value) * factor, np.minimum(value, -1)), low)
    high = np.where(is_logged, 1 - (1 - value) / factor, high)
    columns = {"estimate": value, "std_error": error, "low": low, "high": high}
    return pd.DataFrame(columns, pd.Index(list(figures), name="coefficient"))


def measure(marks: Marks, overlaps: Overlaps, outcomes: Outcomes, confidence: float | None) -> SpanAgreement:
    """Measure how far the coders agree, from the `outcomes` of matching their spans."""
    sums = JackknifeSums.of(marks)
    forgiven = within_tolerance(marks, overlaps, outcomes)
    observed, expected = _disagreements_2004(sums, forgiven)
    alphas = _u_alphas(sums, forgiven)
    alphas["alpha_2004"] = 1 - divide(observed.sum(axis=1), expected.sum(axis=1))
    return SpanAgreement(
        coefficients=_coefficient_table(sums, _f1s(sums, overlaps, outcomes), alphas, confidence),
        disagreements=disagreements.by_kind(outcomes),
        categories=disagreements.by_label(marks, outcomes, 1 - divide(observed[0], expected[0])),
        coders=disagreements.by_coder(marks, outcomes),
        tolerances=by_tolerance(marks, outcomes),
    )
