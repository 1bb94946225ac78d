"""A candidate against reference coders: the Alternative Annotator Test, its worth, and where it departs from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from gtheory.core.errors import Refusal
from gtheory.data.distances import Metric, SetDifference, Squared
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.response import Scores
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.proportions import critical_t, divide

# These three are as in Calderon, Reichart & Dror (2025).
LEAST_ITEMS = 30
FALSE_DISCOVERIES = 0.05
PASS_RATE = 0.5
_ROUNDING = 1e-9  # of a sum of distances, so that a tie stays a tie in any unit
_CONSTANTS = 3  # the references' commonest answers that are tried as a constant; a convention
# A candidate with no error of its own is half as far from a reference as the other references are. A copy is nearer
# than this, even with a few more misses counted against it. Both are conventions.
_COPY_DISTANCE = 0.2
_COPY_MISSES = 2


@dataclass(frozen=True)
class Assessment:
    """Every candidate's results against the references."""

    labels: ItemCoderLabels
    epsilon: float
    confidence: float | None
    table: pd.DataFrame
    tests: pd.DataFrame
    categories: pd.DataFrame
    references: pd.DataFrame
    kappas: pd.Series  # for each candidate, of the references that its worth rests on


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
        response = self.labels.response
        if isinstance(response, Scores):
            return Squared(response.values)
        return SetDifference(response) if self.labels.is_sets else self.labels.exact_metric()

    @cached_property
    def to_references(self) -> Array:
        """Each row's summed distance to the references' labels of its item."""
        return self._metric.pull(self.labels.items, 1.0 - self.is_own)

    @cached_property
    def to_candidate(self) -> Array:
        """Each row's distance to the candidate's label of its item."""
        return self._metric.pull(self.labels.items, self.is_own.astype(float))

    @cached_property
    def reference_weights(self) -> Array:
        """Each row's share of its item's reference labels, which is 0 for the candidate's."""
        return ~self.is_own / (self.labels.panel - 1)

    def reference_means(self, values: Array) -> Array:
        """Return each item's mean of a value over the references' rows."""
        items = self.labels.items
        return items.sums(np.where(self.is_own, 0.0, values)) / (items.counts - 1)

    def to_other_items(self, weights: Array) -> Array:
        """Each row's mean distance to the labels of the other items. The weights of an item's rows sum to 1."""
        items = self.labels.items
        whole = Partition.whole(len(weights))
        return (self._metric.pull(whole, weights) - self._metric.pull(items, weights)) / (items.size - 1)

    def constants(self) -> Iterator["Trial"]:
        """As if the candidate always gave one answer: its commonest, one of the references', or their middle score."""
        labels = self.labels
        theirs = labels.answers[~self.is_own]
        answers = {np.bincount(labels.answers[self.is_own]).argmax()}
        answers.update(pd.Series(theirs).value_counts().sort_index().nlargest(_CONSTANTS).index)
        if isinstance(labels.response, Scores):
            scores = labels.response.values[~self.is_own]
            answers.update(theirs[np.abs(scores - middle).argmin()] for middle in (np.median(scores), scores.mean()))
        for answer in answers:
            rows = np.where(self.is_own, np.argmax(labels.answers == answer), np.arange(len(self.is_own)))
            yield replace(self, labels=labels.select(rows, labels.items, labels.coders))


def _shared_rows(labels: ItemCoderLabels, is_reference: Array, candidate: int) -> Array:
    """Return the rows of a candidate's trial. `is_reference` has a value for each coder."""
    is_theirs = is_reference[labels.coders.codes]
    is_own = labels.coders.codes == candidate
    is_shared = (labels.items.sums(is_theirs) > 1) & (labels.items.sums(is_own) > 0)
    return np.flatnonzero((is_theirs | is_own) & is_shared[labels.items.codes])


def _trial(labels: ItemCoderLabels, is_reference: Array, candidate: int) -> tuple[Trial, Array]:
    """Return a candidate's trial, and the places of its coders among all."""
    rows = _shared_rows(labels, is_reference, candidate)
    coders = labels.coders.codes[rows]
    trial = Trial(labels.select(rows), coders == candidate)
    return trial, coders[trial.labels.coders.member]


def _most_shared(labels: ItemCoderLabels, is_reference: Array, candidate: int) -> int:
    """Return the most items of a candidate's trial that one reference labelled."""
    coders = labels.coders.codes[_shared_rows(labels, is_reference, candidate)]
    return int(np.bincount(coders[coders != candidate], minlength=1).max())


def tests(trial: Trial, epsilon: float) -> pd.DataFrame:
    """Leave out each reference with enough items in turn, and test that it leads the candidate by under `epsilon`."""
    from statsmodels.stats.multitest import multipletests

    coders = trial.labels.coders
    total = trial.to_references[trial.own_rows][trial.labels.items.codes]
    gap = total - trial.to_candidate - trial.to_references  # the candidate's distance to the rest, less the reference's
    lead = np.where(np.abs(gap) > _ROUNDING * total, np.sign(gap), 0)
    table = pd.DataFrame({"n": coders.counts.astype(int)})
    table["won"] = coders.means(lead < 0)
    table["tied"] = coders.means(lead == 0)
    table["lost"] = coders.means(lead > 0)
    table["lead"] = table["lost"] - table["won"]
    table = table[(coders.counts >= LEAST_ITEMS) & ~trial.is_own[coders.member]]
    df = table["n"].to_numpy() - 1
    excess = table["lead"].to_numpy() - epsilon
    variance = (table["won"] + table["lost"] - table["lead"] ** 2).clip(lower=0).to_numpy()
    error = np.sqrt(variance / df)
    t = np.divide(excess, error, out=np.where(excess < 0, -np.inf, np.inf), where=error > 0)
    p_values = special.stdtr(df, t)
    is_rejected = multipletests(p_values, FALSE_DISCOVERIES, "fdr_by")[0]
    return table.assign(p_value=p_values, matched=is_rejected)


def constant_passes(trial: Trial, epsilon: float) -> bool:
    """Whether the test could be passed without looking at the items."""
    return any(tests(constant, epsilon)["matched"].mean() >= PASS_RATE for constant in trial.constants())


def copied(trial: Trial) -> Array:
    """The references whose labels the candidate repeats, even where the other references differ from them."""
    coders = trial.labels.coders
    to_peers = trial.to_references / (trial.labels.panel - 2)
    disputed = coders.sums(np.where(trial.is_own, 0.0, to_peers))
    if not disputed.any():
        return np.zeros(0, dtype=np.intp)
    miss = trial.to_references[~trial.is_own].sum() / _differing_pairs(trial)
    missed = coders.sums(trial.to_candidate) + _COPY_MISSES * miss
    return np.flatnonzero((missed <= _COPY_DISTANCE * disputed * (1 + _ROUNDING)) & (coders.counts >= LEAST_ITEMS))


def _differing_pairs(trial: Trial) -> float:
    """The number of ordered pairs of references who differ on an item."""
    theirs = 1.0 - trial.is_own
    return float(theirs @ trial.labels.exact_metric().pull(trial.labels.items, theirs))


def _distances(trial: Trial) -> Array:
    """A column for each item. The rows are the mean distances that `_closeness` takes."""
    to_theirs = trial.to_other_items(trial.reference_weights)
    to_own = trial.to_other_items(trial.is_own.astype(float))
    between = trial.reference_means(trial.to_references) / (trial.labels.items.counts - 2)
    against = trial.reference_means(trial.to_candidate)
    between_by_chance = trial.reference_means(to_theirs)
    against_by_chance = (to_theirs[trial.own_rows] + trial.reference_means(to_own)) / 2
    return np.array([between, against, between_by_chance, against_by_chance])


def _closeness(distances: Array) -> Array:
    """The root of 2w / (1 + w) for a worth w. Unlike w, it is regular both at no signal and at no error.

    The distances are between two references and from the candidate to one: on the same item, then on different items.
    """
    between, against, between_by_chance, against_by_chance = distances
    error = between / 2
    signal = (between_by_chance - between) / 2
    covariance = (against_by_chance - against) / 2
    spread = against_by_chance - between_by_chance / 2  # of the candidate about the references' mean, so with its bias
    total = spread * signal**2 + covariance**2 * (error - signal)
    return covariance * np.sqrt(2 * np.maximum(error, 0) / np.maximum(total, _ROUNDING * between_by_chance.max() ** 3))


def _as_worth(closeness: float) -> float:
    """Turn a closeness back into a worth."""
    square = max(closeness, 0.0) ** 2
    return np.inf if square >= 2 - _ROUNDING else square / (2 - square)


def reference_kappa(trial: Trial) -> float:
    """The references' agreement beyond chance: 1 if they never differ."""
    between, _, by_chance, _ = _distances(trial).mean(axis=1)
    return float(1 - between / by_chance) if between else 1.0


def _worth_columns(value: float, low: float = np.nan, high: float = np.nan) -> dict[str, float]:
    return {"worth": value, "worth_low": low, "worth_high": high}


def worth(trial: Trial, confidence: float | None) -> dict[str, float]:
    """Return the candidate's ratio of signal to error over a reference's, with limits from a jackknife over items."""
    if np.ptp(trial.labels.answers[trial.is_own]) == 0:
        limit = 0.0 if confidence else np.nan
        return _worth_columns(0.0, limit, limit)
    distances = _distances(trial)
    means = distances.mean(axis=1)
    between, against, by_chance, _ = means
    if not between:  # the references never differ
        return _worth_columns(0.0 if against else np.nan)
    if between >= by_chance * (1 - _ROUNDING):  # they agree no more than by chance
        return _worth_columns(np.nan)
    n = distances.shape[1]
    unit = means / by_chance
    steps = np.array([1 / (n - 1), 1 / (n - 1), 2 / (n - 2), 2 / (n - 2)])  # by chance, an item is on both sides
    left_out = unit[:, None] - steps[:, None] * (distances / by_chance - unit[:, None])
    closeness = float(_closeness(unit))
    miss = trial.to_candidate[trial.to_candidate > 0].mean()  # one more, lest a sample without any seem certain
    shift = _closeness(unit + np.array([0, miss / by_chance / n, 0, 0])) - closeness
    half = critical_t(n - 1, confidence) * np.sqrt((n - 1) * np.var(_closeness(left_out)) + shift**2)
    return _worth_columns(_as_worth(closeness), _as_worth(closeness - half), _as_worth(closeness + half))


def bias(trial: Trial, confidence: float | None) -> dict[str, float]:
    """Return the candidate's score less the references' mean. Classes have none."""
    scores = trial.labels.response
    if not isinstance(scores, Scores):
        return {"bias": np.nan, "bias_low": np.nan, "bias_high": np.nan}
    gaps = trial.reference_means(scores.values[trial.own_rows][trial.labels.items.codes] - scores.values)
    mean = gaps.mean()
    half = critical_t(len(gaps) - 1, confidence) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    return {"bias": mean, "bias_low": mean - half, "bias_high": mean + half}


def categories(trial: Trial, confidence: float | None) -> pd.DataFrame:
    """Return each category's share of the candidate's labels and of the references'. Every item weighs the same."""
    labels = trial.labels
    rows, given = labels.entries
    n = labels.items.size

    def by_item(weights: Array) -> sparse.csr_array:
        return sparse.csr_array((weights[rows], (labels.items.codes[rows], given)), shape=(n, labels.n_categories))

    own = by_item(trial.is_own.astype(float))
    theirs = by_item(trial.reference_weights)
    share = own.sum(axis=0) / n
    reference_share = theirs.sum(axis=0) / n
    is_used = share + reference_share > 0
    gap = share - reference_share
    item_gaps = own - theirs
    error = np.sqrt(np.maximum((item_gaps * item_gaps).sum(axis=0) / n - gap**2, 0) / (n - 1))
    half = error * critical_t(n - 1, confidence)
    bonferroni_half = error * critical_t(n - 1, 1 - FALSE_DISCOVERIES / max(is_used.sum(), 1))
    columns = {
        "share": share,
        "reference_share": reference_share,
        "difference": gap,
        "low": gap - half,
        "high": gap + half,
        "agreement": divide((own * theirs).sum(axis=0) / n, reference_share),
        "flagged": np.abs(gap) > bonferroni_half + _ROUNDING,
    }
    return pd.DataFrame(columns)[is_used]


def _worth_and_kappa(
    labels: ItemCoderLabels, is_reference: Array, candidate: int, confidence: float | None
) -> tuple[dict[str, float], float]:
    """Return a candidate's worth against these references, and their kappa. Both are NaN with too few items."""
    if _most_shared(labels, is_reference, candidate) < LEAST_ITEMS:
        return _worth_columns(np.nan), np.nan
    trial, _ = _trial(labels, is_reference, candidate)
    return worth(trial, confidence), reference_kappa(trial)


def assess(
    labels: ItemCoderLabels,
    names: Array,
    candidates: Mapping[str, int],
    asked: Mapping[str, int],
    epsilon: float,
    confidence: float | None,
) -> Assessment:
    """Set each candidate against all the coders who are not candidates.

    Args:
        labels: The labels of all coders.
        names: The coders' names.
        candidates: Each candidate's place among the coders.
        asked: The number of items that each was asked to label.
        epsilon: The lead that a reference is allowed.
        confidence: The level of the intervals.
    """
    is_reference = ~np.isin(np.arange(len(names)), list(candidates.values()))
    sizes = labels.coders.counts.astype(int)
    points = labels.category_names
    rows = {}
    test_tables = {}
    category_tables = {}
    kappas = {}
    for name, candidate in candidates.items():
        most = _most_shared(labels, is_reference, candidate)
        if most < LEAST_ITEMS:
            raise Refusal("too_few_shared_items", name=name, most=most, needed=LEAST_ITEMS)
        trial, coders = _trial(labels, is_reference, candidate)
        tested = tests(trial, epsilon)
        test_tables[name] = tested.set_axis(names[coders[tested.index]])
        originals = coders[copied(trial)]
        is_independent = is_reference & ~np.isin(np.arange(len(names)), originals)
        own_worth, kappas[name] = _worth_and_kappa(labels, is_independent, candidate, confidence)
        winning_rate = float(tested["matched"].mean())
        is_too_easy = constant_passes(trial, epsilon)
        rows[name] = {
            "winning_rate": winning_rate,
            "advantage_probability": 1 - tested["lost"].mean(),
            "passes": winning_rate >= PASS_RATE and not is_too_easy and not len(originals),
            **own_worth,
            **bias(trial, confidence),
            "n_items": trial.labels.items.size,
            "unusable": max(asked[name] - sizes[candidate], 0),
            "constant_passes": is_too_easy,
            "copies": ", ".join(names[originals]),
        }
        used = categories(trial, confidence)
        if not labels.has_categories:
            used = used.head(0)
        category_tables[name] = used.set_axis(points[used.index])
    return Assessment(
        labels=labels,
        epsilon=epsilon,
        confidence=confidence,
        table=pd.DataFrame.from_dict(rows, orient="index").rename_axis("candidate"),
        tests=pd.concat(test_tables, names=["candidate", "reference"]).reset_index(),
        categories=pd.concat(category_tables, names=["candidate", "category"]).reset_index(),
        references=pd.DataFrame({"n": sizes}, index=pd.Index(names, name="coder"))[is_reference],
        kappas=pd.Series(kappas),
    )
