"""A candidate against reference coders: the Alternative Annotator Test, its worth, and where it departs from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from gtheory.design.lattice import Array
from gtheory.indices.distances import Metric, SetDifference, Squared
from gtheory.indices.labels import ItemCoderLabels
from gtheory.responses.response import Scores

LEAST_ITEMS, FALSE_DISCOVERIES, PASS_RATE = 30, 0.05, 0.5  # as in Calderon, Reichart & Dror (2025)
_ROUNDING = 1e-9  # of a sum of distances, so that a tie stays a tie in any unit


@dataclass(frozen=True)
class Trial:
    """The items with one label from the candidate, in the rows `is_own`, and two or more from references."""

    labels: ItemCoderLabels
    is_own: Array

    @cached_property
    def own_rows(self) -> Array:
        """The candidate's row of each item."""
        rows = np.flatnonzero(self.is_own)
        return rows[np.argsort(self.labels.items.codes[rows])]

    @cached_property
    def _metric(self) -> Metric:
        if isinstance(response := self.labels.response, Scores):
            return Squared(response.values)
        return SetDifference(response) if self.labels.is_sets else self.labels.exact_metric()

    @cached_property
    def to_references(self) -> Array:
        """Each row's summed distance to the references' labels of its item."""
        return self._metric.pull(self.labels.items, 1.0 - self.is_own)

    @cached_property
    def to_candidate(self) -> Array:
        return self._metric.pull(self.labels.items, 1.0 * self.is_own)

    def reference_means(self, values: Array) -> Array:
        items = self.labels.items
        return items.sums(np.where(self.is_own, 0.0, values)) / (items.counts - 1)

    def with_constant(self) -> "Trial":
        """As if the candidate always gave the references' commonest answer or, for scores, their median."""
        labels, theirs = self.labels, np.flatnonzero(~self.is_own)
        answers = labels.answers[theirs]
        usual = np.sort(answers)[len(answers) // 2] if labels.is_ordered else np.bincount(answers).argmax()
        rows = np.where(self.is_own, theirs[np.argmax(answers == usual)], np.arange(len(self.is_own)))
        return replace(self, labels=labels.select(rows, labels.items, labels.coders))


def shared_rows(labels: ItemCoderLabels, is_reference: Array, candidate: int) -> Array:
    """The rows of a candidate's trial. `is_reference` has a value for each coder."""
    theirs, own = is_reference[labels.coders.codes], labels.coders.codes == candidate
    is_shared = (labels.items.sums(theirs) > 1) & (labels.items.sums(own) > 0)
    return np.flatnonzero((theirs | own) & is_shared[labels.items.codes])


def _rejected(p_values: Array) -> Array:
    """Benjamini and Yekutieli's step-up rule."""
    ranks, ranked = np.arange(1, len(p_values) + 1), np.sort(p_values)
    under = ranked[ranked <= FALSE_DISCOVERIES * ranks / len(ranks) / (1 / ranks).sum()]
    return p_values <= under.max(initial=-1.0)


def tests(trial: Trial, epsilon: float) -> pd.DataFrame:
    """For each reference with enough items, left out in turn: is it less than `epsilon` ahead of the candidate?"""
    coders, total = trial.labels.coders, trial.to_references[trial.own_rows][trial.labels.items.codes]
    gap = total - trial.to_candidate - trial.to_references  # the candidate's distance to the rest, less the reference's
    lead = np.sign(gap) * (np.abs(gap) > _ROUNDING * total)
    won, lost = coders.means(lead < 0), coders.means(lead > 0)
    table = pd.DataFrame({"n": coders.counts.astype(int), "won": won, "tied": coders.means(lead == 0), "lost": lost})
    table = table.assign(lead=lost - won)[(coders.counts >= LEAST_ITEMS) & ~trial.is_own[coders.member]]
    df, excess = table["n"].to_numpy() - 1, table["lead"].to_numpy() - epsilon
    error = np.sqrt((table["won"] + table["lost"] - table["lead"] ** 2).clip(lower=0).to_numpy() / df)
    t = np.divide(excess, error, out=np.where(excess < 0, -np.inf, np.inf), where=error > 0)
    p_values = special.stdtr(df, t)
    return table.assign(p_value=p_values, matched=_rejected(p_values))


def outcome(tested: pd.DataFrame) -> dict[str, float]:
    rate = float(tested["matched"].mean())
    return {"winning_rate": rate, "advantage_probability": 1 - tested["lost"].mean(), "passes": rate >= PASS_RATE}


def _reach(n: int, confidence: float | None) -> float:
    return float(special.stdtrit(n - 1, (1 + confidence) / 2)) if confidence else np.nan


def _in_labels(ratio: float) -> float:
    """H / (2C - H) from C / H. It grows without limit as the candidate's own error, C - H / 2, falls to 0."""
    return np.inf if ratio <= 0.5 + _ROUNDING else 1 / (2 * ratio - 1)


def worth(trial: Trial, confidence: float | None) -> dict[str, float]:
    """The limits are those of log(C / H) over items, which stays regular where 2C - H is near 0 or under it."""
    between = trial.reference_means(trial.to_references) / (trial.labels.items.counts - 2)
    against = trial.reference_means(trial.to_candidate)
    h, c, n = between.mean(), against.mean(), len(between)
    values = [0.0 if c else np.nan, np.nan, np.nan]
    if h:
        miss = trial.to_candidate[trial.to_candidate > 0].mean()  # one more, lest a sample without any seem certain
        half = _reach(n, confidence) * np.sqrt(np.var(against / c - between / h, ddof=1) / n + (miss / c / n) ** 2)
        values = [_in_labels(c / h * np.exp(shift)) for shift in (0, half, -half)]
    return dict(zip(("worth", "worth_low", "worth_high"), values, strict=True))


def bias(trial: Trial, confidence: float | None) -> dict[str, float]:
    """The candidate's score less the references' mean. Classes have none."""
    mean = half = np.nan
    if isinstance(scores := trial.labels.response, Scores):
        gaps = trial.reference_means(scores.values[trial.own_rows][trial.labels.items.codes] - scores.values)
        mean, half = gaps.mean(), _reach(len(gaps), confidence) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    return {"bias": mean, "bias_low": mean - half, "bias_high": mean + half}


def categories(trial: Trial, confidence: float | None) -> pd.DataFrame:
    """Each category's share of the candidate's labels and of the references', with every item weighing the same."""
    (rows, given), items = trial.labels.entries, trial.labels.items
    n, item = items.size, items.codes[rows]
    own, theirs = (
        sparse.csr_array((weights[rows], (item, given)), shape=(n, trial.labels.n_categories))
        for weights in (1.0 * trial.is_own, ~trial.is_own / (trial.labels.panel - 1))
    )
    share, usual, gaps = own.sum(axis=0) / n, theirs.sum(axis=0) / n, own - theirs
    gap, is_used = share - usual, share + usual > 0
    error = np.sqrt(np.maximum((gaps * gaps).sum(axis=0) / n - gap**2, 0) / (n - 1))
    half, strict = error * _reach(n, confidence), error * _reach(n, 1 - FALSE_DISCOVERIES / max(is_used.sum(), 1))
    found = np.divide((own * theirs).sum(axis=0) / n, usual, out=np.full(len(gap), np.nan), where=usual > 0)
    table = {"share": share, "reference_share": usual, "difference": gap, "low": gap - half, "high": gap + half}
    return pd.DataFrame(table | {"agreement": found, "flagged": np.abs(gap) > strict + _ROUNDING})[is_used]
