"""Whether agreement has fallen over time, for the team and for each coder.

The items change between periods too, and move any one measure: alpha falls when one label becomes common, and
disagreement rises when the labels become evenly used. So a fall counts only if several measures all show it, and its
p-value is the largest of theirs (an intersection-union test; Berger, 1982).

Only a third label on an item can show how hard each class is. Without one, a fall that comes with another mix of labels
is marked, since either the mix or the coding may be its cause.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from gtheory.analyses.agreement import summaries
from gtheory.analyses.agreement.coefficients import Coefficients
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.periods import Periods
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.proportions import divide

# Conventions.
FEWEST = 10  # items on each side of a start that is tested
_LEVEL = 0.05  # of any false alarm; half is the team's, and half the coders'
_MOST_STARTS = 12
_LATEST = 2 / 3  # of the level goes to the latest start, and the earlier ones share the rest
_MOST_CLASSES = 10  # the commonest labels, whose shares describe the mix of items
_SHARED = 2  # standard errors by which coders must agree on a feature of the mix, for it to explain anything
_NO_ERROR = 1e-12

PERIOD_COLUMNS = ["period", "n_items", "pairwise", "alpha", "low", "high"]
DRIFT_COLUMNS = ["period", "coder", "before", "after", "change", "p_value", "flagged", "mix_changed"]


class Fall(NamedTuple):
    """The periods from `start` on, against those before."""

    start: int
    before: float
    after: float
    p_value: float
    mix_changed: bool = False  # and the test could not allow for it


@dataclass(frozen=True)
class Distances:
    """How far each label lies from the others on its item, in alpha's metric, where chance gives 1."""

    labels: ItemCoderLabels

    @cached_property
    def own(self) -> Array:
        """The mean distance to the item's other labels. NaN where there is none."""
        labels = self.labels
        whole = Partition.whole(len(labels.answers))
        metric = labels.alpha_metric()
        is_paired = (labels.panel > 1).astype(float)
        pairs = is_paired.sum() * (is_paired.sum() - 1)
        chance = divide(metric.pull(whole, is_paired) @ is_paired, pairs)
        return divide(metric.pull(labels.items, np.ones(len(is_paired))), (labels.panel - 1) * chance)

    @cached_property
    def among_others(self) -> Array:
        """The mean distance between two of the item's other labels. NaN where it has under three."""
        items = self.labels.items
        rest = items.sums(self.own)[items.codes] - 2 * self.own
        return divide(rest, np.maximum(self.labels.panel - 2, 0))

    @property
    def has_third_labels(self) -> bool:
        """Whether most of the items that have two labels have a third."""
        counts = self.labels.items.counts
        return bool(2 * (counts > 2).sum() > (counts > 1).sum())

    @cached_property
    def marks(self) -> Array:
        """Each label as numbers: its place on the scale, or a column for each common class."""
        labels = self.labels
        if labels.is_ordered:
            return labels.positions()[labels.answers][:, None]
        rows, classes = labels.entries
        commonest = np.argsort(-np.bincount(classes), kind="stable")[:_MOST_CLASSES]
        return np.column_stack([np.bincount(rows[classes == one], minlength=len(labels.answers)) for one in commonest])

    @cached_property
    def item_marks(self) -> Array:
        """Each item's sums of the marks."""
        return np.column_stack([self.labels.items.sums(column) for column in self.marks.T])


def _mix(labels: ItemCoderLabels, means: Array) -> Array:
    """Describe items by their mean marks. On a scale the square is added, as coders differ less near its ends."""
    return np.column_stack([means, means**2]) if labels.is_ordered and len(labels.points) > 2 else means


def _within(columns: Array, times: Array) -> Array:
    """Take each period's means from the columns."""
    frame = pd.DataFrame(columns)
    return (frame - frame.groupby(times).transform("mean")).to_numpy()


def _for_same_mix(values: Array, mix: Array, times: Array) -> Array:
    """Take from the values what the mix of labels explains, by their regression on it within periods."""
    within = _within(np.column_stack([values, mix]), times)
    slopes = np.linalg.lstsq(within[:, 1:], within[:, 0], rcond=1e-8)[0]
    return values - mix @ slopes


def _hardness(distances: Distances, item_times: Array) -> tuple[Array, Array]:
    """Return the slopes of disagreement on the mix of true classes, and each item's influence on them.

    Labels show an item's class with error, so a regression on them understates how hard a class is. Here one label is
    the instrument for the item's others: given the class, it is independent of them and of their disagreement.
    """
    labels = distances.labels
    marks = _mix(labels, distances.marks)
    rows = np.flatnonzero(np.isfinite(distances.among_others))
    if not (distances.has_third_labels and len(rows)):
        return np.zeros(marks.shape[1]), np.zeros((1, marks.shape[1]))
    codes = labels.items.codes[rows]
    sums = np.column_stack([labels.items.sums(column) for column in marks.T])
    times = item_times[codes]
    own = _within(marks[rows], times)
    others = _within((sums[codes] - marks[rows]) / (labels.panel[rows, None] - 1), times)
    disagreement = _within(distances.among_others[rows], times)[:, 0]

    variances, axes = np.linalg.eigh(own.T @ own)
    varies = variances > max(1e-10 * variances.max(), _NO_ERROR)
    whiten = axes[:, varies] / np.sqrt(variances[varies])
    correlations, axes = np.linalg.eigh(whiten.T @ own.T @ others @ whiten)
    is_shared = correlations > _SHARED / np.sqrt(len(rows))
    features = whiten @ axes[:, is_shared]
    weights = own @ (features / correlations[is_shared]) @ features.T
    slopes = weights.T @ disagreement
    residuals = disagreement - others @ slopes
    return slopes, pd.DataFrame(weights * residuals[:, None]).groupby(codes).sum().to_numpy()


def _p_of_rise(values: Array, is_late: Array, added: float = 0.0) -> float:
    """Make a one-sided t test, with the larger of the pooled and the separate variances, plus an `added` one."""
    early = values[~is_late]
    late = values[is_late]
    separate = early.var(ddof=1) / len(early) + late.var(ddof=1) / len(late)
    pooled = values.var(ddof=1) * (1 / len(early) + 1 / len(late))
    error = max(np.sqrt(max(separate, pooled) + added), _NO_ERROR**0.5)
    return float(stdtr(min(len(early), len(late)) - 1, (early.mean() - late.mean()) / error))


def _has_shifted(mix: Array, is_late: Array) -> bool:
    """Make a two-sided t test of each feature of the mix, and allow for their number."""
    rises = np.array([_p_of_rise(feature, is_late) for feature in mix.T])
    return bool(2 * np.minimum(rises, 1 - rises).min() * len(rises) <= _LEVEL)


def _starts(times: Array) -> Array:
    """Return the periods, latest first, with enough observations before them and from them on."""
    periods, counts = np.unique(times, return_counts=True)
    before = np.cumsum(counts) - counts
    starts = periods[(before >= FEWEST) & (len(times) - before >= FEWEST)][::-1]
    return starts[np.linspace(0, len(starts) - 1, min(len(starts), _MOST_STARTS)).round().astype(int)]


def _clearest(times: Array, test: Callable[[int], Fall]) -> list[Fall]:
    """Test each start, and allow for their number. Return the latest test, and the clearest; or none."""
    falls = [test(start) for start in _starts(times)]
    if not falls:
        return []
    earlier = len(falls) - 1
    shares = [_LATEST, *[(1 - _LATEST) / earlier] * earlier] if earlier else [1.0]
    weighed = [fall._replace(p_value=fall.p_value / share) for fall, share in zip(falls, shares, strict=True)]
    return [weighed[0], min(weighed, key=lambda fall: fall.p_value)]


def _of_team(distances: Distances, periods: Periods) -> list[Fall]:
    """Test that alpha fell, and that disagreement rose both as it stands and for the same labels and classes."""
    labels = distances.labels
    items = labels.items
    is_paired = items.counts > 1
    item_times = periods.of_items(items)
    times = item_times[is_paired]
    disagreement = np.nan_to_num(items.means(distances.own)[is_paired])
    mix = _mix(labels, distances.item_marks / items.counts[:, None])[is_paired]
    measures = [disagreement, _for_same_mix(disagreement, mix, times)]
    slopes, influence = _hardness(distances, item_times)
    shares = np.column_stack([items.means(column) for column in _mix(labels, distances.marks).T])[is_paired]

    def test(start: int) -> Fall:
        is_late = times >= start
        shift = shares[is_late].mean(axis=0) - shares[~is_late].mean(axis=0)
        p_of_rest = _p_of_rise(disagreement - shares @ slopes, is_late, np.sum((influence @ shift) ** 2))
        alpha = Coefficients(labels, Partition((item_times >= start).astype(int), 2)).alpha()
        before, after = alpha.value
        error = max(np.hypot(*np.nan_to_num(alpha.std_error)), _NO_ERROR)
        p_of_alpha = np.nan_to_num(ndtr((after - before) / error), nan=1.0)
        p_value = max(p_of_alpha, p_of_rest, *(_p_of_rise(one, is_late) for one in measures))
        return Fall(start, before, after, p_value, not distances.has_third_labels and _has_shifted(mix, is_late))

    return _clearest(times, test)


def _of_coder(distances: Distances, periods: Periods, rows: Array) -> list[Fall]:
    """Test that a coder moved away from the others, and further than they did from each other on the same items."""
    labels = distances.labels
    times = periods.rows.codes[rows]
    own = distances.own[rows]
    excess = own - distances.among_others[rows]
    others = distances.item_marks[labels.items.codes[rows]] - distances.marks[rows]
    mix = _mix(labels, others / (labels.panel[rows, None] - 1))
    measures = [own, excess, _for_same_mix(own, mix, times)]

    def test(start: int) -> Fall:
        is_late = times >= start
        is_behind = excess[is_late].mean() > 0  # hard items take away a good coder's lead, which is no fault
        p_value = max(_p_of_rise(one, is_late) for one in measures) if is_behind else 1.0
        return Fall(start, 1 - own[~is_late].mean(), 1 - own[is_late].mean(), p_value)

    return _clearest(times, test)


def _row(periods: Periods, coder: str | None, falls: Sequence[Fall], tests: int) -> tuple[object, ...]:
    """Give the clearest fall if it is flagged, and otherwise the latest test. `tests` is Bonferroni's factor."""
    latest, clearest = falls
    is_flagged = bool(clearest.p_value * tests <= _LEVEL)
    fall = clearest if is_flagged else latest
    p_value = min(1.0, fall.p_value * tests)
    figures = (fall.before, fall.after, fall.after - fall.before, p_value)
    return periods.names[fall.start], coder, *figures, is_flagged, is_flagged and fall.mix_changed


def drift(labels: ItemCoderLabels, periods: Periods, coders: Array) -> pd.DataFrame:
    """Return a row for the team and for each coder who can be tested. `coders` names them."""
    distances = Distances(labels)
    usable = np.flatnonzero(np.isfinite(distances.among_others))
    of_coders = {}
    for coder, places in pd.Series(usable).groupby(labels.coders.codes[usable]).indices.items():
        if len(places) >= 2 * FEWEST and (falls := _of_coder(distances, periods, usable[places])):
            of_coders[coders[coder]] = falls
    rows = [_row(periods, coder, falls, 2 * len(of_coders)) for coder, falls in of_coders.items()]
    if (labels.panel > 1).any() and (falls := _of_team(distances, periods)):
        rows.insert(0, _row(periods, None, falls, 2 if of_coders else 1))
    return pd.DataFrame(rows, columns=DRIFT_COLUMNS).astype({"flagged": bool, "mix_changed": bool})


def by_period(labels: ItemCoderLabels, periods: Periods, confidence: float | None) -> pd.DataFrame:
    """Return the agreement in each period in which an item got its last label."""
    used, codes = np.unique(periods.of_items(labels.items), return_inverse=True)
    table = summaries.by_stratum(labels, Partition(codes, len(used)), 0.5, confidence)
    table = table.rename(columns={"alpha_low": "low", "alpha_high": "high"})
    return table.assign(period=periods.names[used])[PERIOD_COLUMNS]
