"""From coders' labels to a table of final ones: the vote, then decisions and gold, then a model's suggestions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose.review import coders_out_of_step
from gtheory.analyses.labels import calibration, dawid_skene
from gtheory.analyses.labels.aggregation import Choice, choose
from gtheory.analyses.labels.ballots import Ballots
from gtheory.data.answers import Answers
from gtheory.data.disagreement import item_disagreement
from gtheory.data.response import Response
from gtheory.data.tally import NONE
from gtheory.design.lattice import Array

_CONTRADICTED = 0.5  # the doubt of a label that a trusted suggestion contradicts: as for a tie
_POOLED_DF = 2  # the weight of all items' variance in each item's own; a convention
_SETTLED = ("gold", "decision", "suggestion")


@dataclass(frozen=True)
class Labelling:
    """The final labels, and what was learned in making them.

    `items` has a row for each item, in the order of their codes, and after those the `further` ones. It holds the
    `label`, `probability`, `source`, `n` and, for numbers, `std_error`; the `doubt` that further labels could remove;
    and whether the item `is_split` by its coders, `is_outvoted` by the model, or `is_contradicted` by a suggestion.
    """

    ballots: Ballots
    choice: Choice
    items: pd.DataFrame
    further: pd.Index  # the keys of the items that only a model saw
    coders: pd.DataFrame
    camp: pd.Index  # the smaller one, where the coders fall into two and there is no gold to judge them by
    thresholds: pd.DataFrame
    n_gold: int | None  # None without gold
    error_rate: float | None  # None without suggestions
    confidence: float | None

    @property
    def is_numbers(self) -> bool:
        return "std_error" in self.items

    @property
    def labels_per_class(self) -> float:
        return dawid_skene.labels_per_class(self.ballots.votes)

    @property
    def labels_an_item(self) -> float:
        return float(np.median(self.ballots.votes.items.counts))

    @cached_property
    def voted(self) -> pd.DataFrame:
        """The items whose label comes from the coders."""
        return self.items[self.items["source"].isin([self.choice.method, "tie"])]

    def unsettled(self) -> pd.DataFrame:
        """Return the items that a further label could change, most useful first. It moves one with many the less."""
        table = self.items[~self.items["source"].isin(_SETTLED)]
        gain = table["doubt"] / np.sqrt(table["n"].clip(lower=1))
        return table.iloc[np.argsort(-gain.to_numpy(), kind="stable")]

    def disputed(self) -> pd.DataFrame:
        """Return the split items: those where the model overruled the majority, and then the hardest first.

        Of items that are equally hard, the one whose label is in more doubt comes first.
        """
        votes = self.ballots.votes
        response = _answers(self.ballots, self.choice)
        disagreement = item_disagreement(votes.items, response).disagreement
        table = self.voted[self.voted["is_split"]]
        return table.iloc[np.lexsort((-table["doubt"], -disagreement[table.index], ~table["is_outvoted"]))]


def label_items(
    ballots: Ballots,
    method: str,
    gold: Answers | None,
    decisions: Answers | None,
    suggestions: Answers | None,
    error_rate: float,
    confidence: float | None,
    seed: int,
) -> Labelling:
    coders = ballots.votes.coders
    items, choice = _by_vote(ballots, method, gold, seed)
    further = suggestions.items.difference(ballots.keys) if suggestions else pd.Index([], dtype=object)
    if len(further):
        items = _with_unlabelled(items, len(further))
    is_upheld = _overrule(ballots, items, further, decisions, "decision") if decisions else None
    is_right = _overrule(ballots, items, further, gold, "gold") if gold else None
    thresholds = _accept(ballots, items, further, suggestions, error_rate) if suggestions else pd.DataFrame()

    by_coder = calibration.coder_table(coders, choice.credit if is_right is None else is_right, confidence)
    is_in_camp = np.zeros(coders.size, dtype=bool)
    if is_right is None:
        by_coder["flagged"], is_in_camp = coders_out_of_step(ballots.votes.items, coders, _answers(ballots, choice))
    else:
        by_coder["flagged"] = calibration.is_below_median(
            by_coder["n_checked"].to_numpy(), by_coder["accuracy"].to_numpy()
        )
        _, by_coder["agreement"] = calibration.mean_credit(coders, choice.credit)
    if is_upheld is not None:
        by_coder["n_decided"], by_coder["overruled"] = calibration.mean_credit(coders, 1 - is_upheld)
    by_coder.index = pd.Index(ballots.rows.levels[ballots.coder], name="coder")
    return Labelling(
        ballots=ballots,
        choice=choice,
        items=items,
        further=further,
        coders=by_coder,
        camp=by_coder.index[is_in_camp],
        thresholds=thresholds,
        n_gold=len(gold.items) if gold else None,
        error_rate=error_rate if suggestions else None,
        confidence=confidence,
    )


def _answers(ballots: Ballots, choice: Choice) -> Response:
    """Return the answers as classes if they were settled as such, and otherwise as they were read."""
    return ballots.classes if choice.is_classes else ballots.rows.response


def _suited_method(ballots: Ballots) -> tuple[str, str]:
    """Return what `auto` means for ordered values, with a code for the reason. For classes it stays `auto`."""
    response = ballots.rows.response
    if response.is_categorical or ballots.may_be_codes or len(ballots.points) <= 2:
        return "auto", ""
    return ("median", "ordered") if response.has_labels else ("mean", "numbers")


def _by_vote(ballots: Ballots, method: str, gold: Answers | None, seed: int) -> tuple[pd.DataFrame, Choice]:
    """Return the table of items as the coders alone would have it, and how their labels were chosen."""
    votes = ballots.votes
    reason = ""
    if method == "auto":
        method, reason = _suited_method(ballots)
    is_numbers = method == "mean" or (method == "median" and not ballots.rows.response.has_labels)
    gold_classes = np.full(votes.items.size, NONE)
    if gold:
        gold_classes[gold.places(ballots.keys)] = gold.classes(ballots.names, are_all_known=not is_numbers)
    choice = choose(votes, "median" if is_numbers else method, gold_classes, seed)
    choice = replace(choice, reason=reason or choice.reason)

    labels = ballots.points[choice.classes]
    if is_numbers:
        labels, errors, choice = _as_numbers(ballots, replace(choice, method=method))
    own_votes, rival_votes = votes.support(choice.classes)
    table = pd.DataFrame(
        {
            "label": labels,
            "probability": choice.probability,
            "source": np.where(choice.is_tied, "tie", choice.method).astype(object),
            "n": votes.items.counts.astype(int),
            "doubt": choice.doubt,
            "is_split": votes.is_split,
            "is_outvoted": (own_votes < rival_votes) & (choice.method == "model"),
            "is_contradicted": False,
        }
    )
    if is_numbers:
        table["std_error"] = errors
    return table, choice


def _as_numbers(ballots: Ballots, choice: Choice) -> tuple[Array, Array, Choice]:
    """Return each item's mean or median, the standard error of its mean, and the choice with what suits numbers."""
    votes = ballots.votes
    sizes = votes.items.counts
    points = ballots.points.astype(float)
    values = points[votes.answers]
    means = votes.items.means(values)
    lower, upper = votes.middles()
    labels = means if choice.method == "mean" else (points[lower] + points[upper]) / 2

    squares = votes.items.sums((values - means[votes.items.codes]) ** 2)
    pooled = squares.sum() / (sizes - 1).sum() if sizes.max() > 1 else np.nan
    errors = np.sqrt((squares + _POOLED_DF * pooled) / (sizes - 1 + _POOLED_DF) / sizes)
    doubt = np.nan_to_num(errors / (2 * values.std() or 1))
    choice = replace(choice, is_tied=np.zeros(len(sizes), dtype=bool), doubt=doubt)
    if not ballots.is_stepped:
        choice = replace(
            choice, probability=np.full(len(sizes), np.nan), credit=np.full(len(values), np.nan), is_calibrated=False
        )
    return labels, errors, choice


def _with_unlabelled(table: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return the table with rows for so many further items, which have no label."""
    longer = table.astype({"label": object}).reindex(range(len(table) + number))
    longer = longer.fillna({"source": "unlabelled", "n": 0, "doubt": 1.0}).astype({"n": int})
    for flag in ("is_split", "is_outvoted", "is_contradicted"):
        longer[flag] = longer[flag].eq(True)
    return longer


def _matched(ballots: Ballots, table: pd.DataFrame, further: pd.Index, answers: Answers) -> tuple[Array, Array]:
    """Return the table's row for each answer, and the answer as a label of that table."""
    places = answers.places(ballots.keys.append(further))
    if "std_error" in table:
        return places, answers.numbers()
    return places, ballots.points[answers.classes(ballots.names)]


def _overrule(ballots: Ballots, table: pd.DataFrame, further: pd.Index, answers: Answers, source: str) -> Array:
    """Put these answers in the table. Return for each vote 1 if it matches its item's, 0 if not, and NaN with none."""
    places, given = _matched(ballots, table, further, answers)
    labels = table["label"].to_numpy(object, copy=True)
    labels[places] = given
    table["label"] = pd.Series(labels).infer_objects()
    table.loc[places, "probability"] = 1.0
    table.loc[places, "source"] = source
    table.loc[places, "doubt"] = 0.0
    table.loc[places, "is_outvoted"] = False
    item = ballots.votes.items.codes
    return np.where(np.isin(item, places), labels[item] == ballots.points[ballots.votes.answers], np.nan)


def _accept(
    ballots: Ballots, table: pd.DataFrame, further: pd.Index, suggestions: Answers, error_rate: float
) -> pd.DataFrame:
    """Put the suggestions that can be trusted in the table, and return the thresholds that were tried."""
    places, labels = _matched(ballots, table, further, suggestions)
    confidences = suggestions.confidences
    sources = table["source"].to_numpy()[places]
    is_waiting = sources == "unlabelled"
    is_checked = ~np.isin(sources, ["unlabelled", "tie"])
    is_right = table["label"].to_numpy()[places] == labels
    tried = calibration.thresholds(confidences[is_checked], is_right[is_checked], confidences[is_waiting], error_rate)
    is_trusted = confidences >= tried.loc[tried["passes"], "confidence"].min()

    # Above any doubt of a vote, so that unlabelled items lead the queue, the least confident first.
    table.loc[places[is_waiting], "doubt"] = 2 - pd.Series(confidences[is_waiting]).rank(pct=True).to_numpy()

    contradicted = places[is_trusted & is_checked & ~is_right & ~np.isin(sources, ["gold", "decision"])]
    table.loc[contradicted, "is_contradicted"] = True
    table.loc[contradicted, "doubt"] = table.loc[contradicted, "doubt"].clip(lower=_CONTRADICTED)

    is_taken = is_trusted & is_waiting
    taken = places[is_taken]
    bands = np.searchsorted(-tried["confidence"].to_numpy(), -confidences[is_taken])
    table.loc[taken, "label"] = labels[is_taken]
    table.loc[taken, "probability"] = tried["band_accuracy"].to_numpy()[bands]
    table.loc[taken, "source"] = "suggestion"
    table.loc[taken, "doubt"] = 0.0
    return tried
