"""What would help where the labels are classes. Every gain is in alpha."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gtheory.analyses.agreement import breakdown, summaries
from gtheory.analyses.agreement.coefficients import Coefficients
from gtheory.analyses.diagnose import remedies
from gtheory.analyses.diagnose.outliers import out_of_step
from gtheory.analyses.diagnose.review import Review
from gtheory.core.figures import Figure, rise
from gtheory.core.wording import capital, join, plural, quote
from gtheory.data.background import NOT_MARKED
from gtheory.data.canonical import ranks
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.response import Labels
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.export import free_name
from gtheory.models.holdout import fresh_gain, leaders
from gtheory.render import charts
from gtheory.render.document import Chart
from gtheory.reports.first_page import coder_advice
from gtheory.reports.first_page.advice import Advice, best, promise

_MOST_CONFUSIONS = 2
_MOST_CHARTED = 6  # labels


def _alpha(labels: ItemCoderLabels, is_kept: Array | None = None) -> float:
    """Return the alpha of all the rows, or of those kept. NaN if no item has two labels."""
    if is_kept is not None:
        if not is_kept.any():
            return np.nan
        labels = labels.select(np.flatnonzero(is_kept))
    return float(Coefficients(labels).alpha().value[0]) if labels.items.counts.max() > 1 else np.nan


@dataclass(frozen=True)
class _Table:
    """The labels of the items that have two or more, on which changes are tried."""

    labels: ItemCoderLabels

    @cached_property
    def alpha(self) -> Figure:
        return Figure(_alpha(self.labels))

    @cached_property
    def places(self) -> Array:
        labels = self.labels
        groupings = [labels.items, Partition.of(labels.answers, len(labels.points))]
        return ranks([*groupings, labels.coders] if labels.has_coders else groupings)[0]

    def rows(self, half: Array) -> Array:
        return np.flatnonzero(half[self.labels.items.codes])

    def after_best(self, gains: Callable[[ItemCoderLabels], pd.Series], seen: float) -> Figure | None:
        """Return the alpha to promise for the best of some changes, which gains `seen` on the whole table."""
        if promise(self.alpha, seen, seen) is None:
            return None

        def merits(half: Array) -> pd.Series:
            return gains(self.labels.select(self.rows(half)))

        def gain(chosen: pd.Index, half: Array) -> float:
            return float(merits(half).get(chosen[0], 0.0))

        return promise(self.alpha, seen, fresh_gain(self.places, len(self.labels.answers), merits, gain, 1))


def _drop_gains(labels: ItemCoderLabels) -> pd.Series:
    return pd.Series(breakdown.dropped_set_alphas(labels) - _alpha(labels), labels.category_names)


def _weakest_label(table: _Table, coder: str) -> Iterator[Advice]:
    """In sets of labels, yield the label without which alpha is highest."""
    if not table.labels.is_sets or np.count_nonzero(table.labels.response.use) <= 2:
        return
    gains = _drop_gains(table.labels)
    for name in leaders(gains, 1):
        if (after := table.after_best(_drop_gains, gains[name])) is not None:
            problem = f"{capital(plural(coder))} disagree most on whether {quote(name)} applies."
            gain = f"Without it, agreement goes {rise(table.alpha, after)}."
            remedy = remedies.brief("unclear_label")
            yield Advice("drop_label", name, problem, "", remedy, gain, table.alpha, after, levels=(name,))


def _confusions(table: _Table, coder: str, spoken_for: Sequence[str]) -> Iterator[Advice]:
    """Yield the pairs of labels whose merging would gain most. No label is in two, nor is one that is `spoken_for`."""
    labels = table.labels
    names = labels.category_names
    taken = [NOT_MARKED, *spoken_for]

    def gains(part: ItemCoderLabels) -> pd.Series:
        first, second, alphas = breakdown.merged_alphas(part)
        is_free = ~np.isin(names, taken)
        return pd.Series(alphas - _alpha(part), first * len(names) + second)[is_free[first] & is_free[second]]

    marked = summaries.marked_confusions(labels, summaries.merges(labels, table.alpha), table.alpha)
    for _ in range(_MOST_CONFUSIONS):
        free = marked[~marked["label_a"].isin(taken) & ~marked["label_b"].isin(taken)]
        after = table.after_best(gains, free["change"].iloc[0]) if len(free) else None
        if after is None:
            return
        pair = (free["label_a"].iloc[0], free["label_b"].iloc[0])
        problem = f"{capital(plural(coder))} confuse {quote(pair[0])} with {quote(pair[1])}."
        gain = f"Merged, one label's agreement goes {rise(table.alpha, after)}."
        yield Advice("merge", join(pair), problem, "", remedies.brief("confusion"), gain, table.alpha, after, "", pair)
        taken += pair


def _of_labels(table: _Table, coder: str) -> list[Advice]:
    weakest = list(_weakest_label(table, coder))
    return [*weakest, *_confusions(table, coder, [advice.subject for advice in weakest])]


def _outliers(table: _Table, codes: Array, named: Array) -> Figure | None:
    """Return the alpha to promise without the `named` coders. `codes` gives each row's coder."""
    labels = table.labels

    def merits(half: Array) -> pd.Series:
        rows = table.rows(half)
        part = labels.select(rows)
        return pd.Series(breakdown.alpha_without(part, codes[rows], codes.max() + 1) - _alpha(part))

    def gain(chosen: pd.Index, half: Array) -> float:
        is_in = half[labels.items.codes]
        return _alpha(labels, is_in & ~np.isin(codes, chosen)) - _alpha(labels, is_in)

    seen = _alpha(labels, ~np.isin(codes, named)) - table.alpha
    return promise(table.alpha, seen, fresh_gain(table.places, len(codes), merits, gain, len(named)))


def _of_coders(
    table: _Table, labels: ItemCoderLabels, names: Array, review: Review, facet: str, coder: str
) -> Iterator[Advice]:
    if facet not in review.facets:
        return
    if smaller := review.minority(facet):
        yield coder_advice.camps(facet, coder, smaller)
    named = list(out_of_step(review.facets[facet].table, review.coefficient)["level"])
    codes = labels.coders.codes[labels.panel > 1]
    after = _outliers(table, codes, np.flatnonzero(np.isin(names.astype(str), named))) if named else None
    if after is not None:
        gain = f"Among the rest, one label's agreement goes {rise(table.alpha, after)}."
        yield coder_advice.outlying(facet, coder, named, labels.coders.size, gain, table.alpha, after)


def helps(
    labels: ItemCoderLabels, names: Array | None, coder: str, review: Review | None = None, facet: str = ""
) -> list[Advice]:
    """Return the changes that would gain most. `coder` is a noun. Coders are named only from the `review`."""
    table = _Table(labels.pairable())
    of_coders = _of_coders(table, labels, names, review, facet, coder) if review and names is not None else ()
    return best([*of_coders, *_of_labels(table, coder)])


def confusion_chart(labels: ItemCoderLabels, advice: Sequence[Advice]) -> Chart | None:
    """Chart what other coders say, for the labels that the advice calls confused and then for the commonest."""
    pairs = [change.levels for change in advice if change.code == "merge"]
    if not pairs or labels.is_sets:
        return None
    names = labels.category_names
    is_confused = np.isin(names, np.ravel(pairs))
    uses = np.bincount(labels.answers, minlength=len(names))
    chosen = np.sort(np.lexsort((-uses, ~is_confused))[: min(_MOST_CHARTED, np.count_nonzero(uses))])
    tally = sparse.csr_matrix((np.ones(len(labels.answers)), (labels.items.codes, labels.answers)))
    others = labels.items.counts - 1
    weights = np.divide(1.0, others, out=np.zeros(len(others)), where=others > 0)
    weighted = sparse.diags(weights) @ tally[:, chosen]
    coincidences = (weighted.T @ tally).toarray()
    coincidences[np.arange(len(chosen)), chosen] -= np.asarray(weighted.sum(axis=0)).ravel()
    table = pd.DataFrame(coincidences[:, chosen], names[chosen], names[chosen])
    if len(chosen) < np.count_nonzero(uses):
        table[free_name("the rest", table)] = coincidences.sum(axis=1) - table.sum(axis=1)
    chart = charts.heat_map(table, "confused", "Confused labels", "One coder's label", "Another's label")
    finding = f"Most confused: {join(f'{quote(first)} with {quote(second)}' for first, second in pairs)}."
    return replace(chart, height=2.5, finding=finding, is_aside=True)


def followed(labels: ItemCoderLabels, names: Array | None, advice: Sequence[Advice]) -> ItemCoderLabels:
    """Return the labels with the coders dropped and the classes merged that the advice says. Sets are not merged."""
    for change in advice:
        if change.code == "drop" and names is not None:
            labels = labels.select(np.flatnonzero(~np.isin(names.astype(str), change.levels)[labels.coders.codes]))
        elif change.code == "merge" and not labels.is_sets:
            kept, gone = np.flatnonzero(np.isin(labels.category_names, change.levels))
            answers = np.where(labels.answers == gone, kept, labels.answers)
            answers -= answers > gone
            points = np.delete(labels.points, gone)
            labels = replace(labels, answers=answers, points=points, response=Labels(answers, tuple(points)))
    return labels
