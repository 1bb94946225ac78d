"""One class for each item, by the method asked for or the one that suits the data, and whom to ask next."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from gtheory.analyses.labels import dawid_skene, weighted_average
from gtheory.analyses.labels.calibration import chance_right
from gtheory.core import limits
from gtheory.data.tally import NONE, Votes, Winners
from gtheory.design.lattice import Array

# With fewer labels of a class from a typical coder, the model can lose to the majority. It did so at 4.5, and not from
# 7 up, in samples of the three crowds of benchmarks/labels.py; this leaves a margin.
FEWEST_PER_CLASS = 15
# Three coders' agreement is only just enough to fit the model, so nothing checks it: two who err alike look right.
FEWEST_CODERS = 4
# In a smaller team, a few coders who err alike can lead the model astray, by 40 points in real teams of four. It did so
# with 8 coders and not from 10 up, in teams from the crowds of benchmarks/labels.py; this leaves a margin.
FEWEST_UNCHECKED = 15
FEWEST_GOLD = 10  # to calibrate on; a convention
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Choice:
    """Arrays have an entry for each item, but for `credit`, which is for each row."""

    method: str
    reason: str  # a code, for the method that `auto` took
    classes: Array
    is_tied: Array
    probability: Array
    doubt: Array  # how likely further labels are to overturn the class
    credit: Array  # whether a label is the one that the item's other labels point to
    is_calibrated: bool
    gold_hits: int

    @property
    def is_classes(self) -> bool:
        """Whether the labels were settled as classes, and not by their order or size."""
        return self.method in ("majority", "model")


def _of_model(model: dawid_skene.Confusions, votes: Votes, majority: Winners) -> Winners:
    """Return the model's classes.

    The majority stands where the model is tied, has no class for its label, or names one that nobody gave the item.
    """
    classes = model.classes
    own_votes, _ = votes.support(classes)
    is_silent = ~np.isin(majority.classes, model.stands_for) | (own_votes == 0)
    is_tied = model.margin(classes) < _ROUNDING
    return Winners(
        classes=np.where(is_tied | is_silent, majority.classes, classes),
        is_tied=np.where(is_silent, majority.is_tied, is_tied),
    )


def _is_team(votes: Votes) -> bool:
    """Whether few coders did most of the work, by Kish's effective number of them."""
    counts = votes.coders.counts
    return bool(counts.sum() ** 2 < FEWEST_UNCHECKED * (counts @ counts))


def _seconded(votes: Votes, winners: dict[str, Winners]) -> Winners:
    """Return the model's classes where a simpler weighted vote names them too, and elsewhere the majority's."""
    model = winners["model"]
    majority = winners["majority"]
    shares = weighted_average.averages(votes)
    is_seconded = shares[np.arange(len(shares)), model.classes] > shares.max(axis=1) - _ROUNDING
    return Winners(
        classes=np.where(is_seconded, model.classes, majority.classes),
        is_tied=np.where(is_seconded, model.is_tied, majority.is_tied),
    )


def _automatic(votes: Votes, winners: dict[str, Winners], gold: Array) -> tuple[str, str]:
    """Return the method that `auto` takes, and a code for the reason."""
    if "model" not in winners:
        return "majority", "too_large" if votes.classes > 1 else "one_class"
    is_model_right = winners["model"].classes == gold
    is_majority_right = winners["majority"].classes == gold
    lead = int(is_model_right.sum() - is_majority_right.sum())
    differing = int((is_model_right != is_majority_right).sum())
    if lead**2 > 4 * differing:  # McNemar's test, at two standard errors
        return "model" if lead > 0 else "majority", "gold"
    if votes.coders.size < FEWEST_CODERS:
        return "majority", "small_team"
    if np.median(votes.items.counts) < 2:
        return "majority", "few_coders"
    if dawid_skene.labels_per_class(votes) < FEWEST_PER_CLASS:
        return "majority", "few_labels"
    return "model", "team" if _is_team(votes) else "enough"


def choose(votes: Votes, method: str, gold: Array, seed: int) -> Choice:
    """Choose each item's class.

    `gold` holds a class for each item, or NONE. It plays no part in the fit, so it is a fair test of the result.
    """
    winners = {"majority": votes.majority(seed)}
    model = None
    if method == "median":
        winners["median"] = votes.median()
    elif votes.classes > 1 and dawid_skene.entries(votes) <= limits.LABEL_MODEL:
        model = dawid_skene.fit_confusions(votes)
        winners["model"] = _of_model(model, votes, winners["majority"])
    reason = ""
    if method == "auto":
        method, reason = _automatic(votes, winners, gold)
    if reason == "team":
        winners["model"] = _seconded(votes, winners)
    classes, is_tied = winners.get(method, winners["majority"])

    doubt = votes.doubt(classes)
    credit = votes.credit
    if model is None:
        probability = votes.agreeing(classes)
        margins = np.zeros(len(classes))
    else:
        probability = votes.agreeing(classes, model.expected[classes, np.arange(len(classes))])
        margins = model.margin(classes)
        # The labels of one item are not independent, so their evidence is taken to grow as a root.
        model_doubt = expit(-margins / np.sqrt(votes.items.counts))
        if method == "model":
            doubt = model_doubt
            credit = model.credit(votes)
        else:
            doubt = (doubt + model_doubt) / 2

    known = np.flatnonzero(gold != NONE)
    is_right = classes[known] == gold[known]
    is_calibrated = len(known) >= FEWEST_GOLD
    if is_calibrated:
        probability = chance_right(probability, margins, known, is_right)
    return Choice(method, reason, classes, is_tied, probability, doubt, credit, is_calibrated, int(is_right.sum()))


def next_coders(votes: Votes, coders: pd.DataFrame, items: Array) -> Array:
    """For each of these items, return a coder who has not seen it, or NONE. Items past those of `votes` are unseen.

    The better half of the coders take turns, and the others stand in. A flagged coder is never named.
    """
    merit = (coders["accuracy"].fillna(0) * coders["n_checked"] + 1) / (coders["n_checked"] + 3)
    ranked = [int(coder) for coder in np.argsort(-merit.to_numpy(), kind="stable") if not coders["flagged"].iat[coder]]
    half = max((len(ranked) + 1) // 2, 3)
    turns = deque(ranked[:half])
    reserves = ranked[half:]
    coders_by_item = votes.coders.codes[np.argsort(votes.items.codes, kind="stable")]
    starts = np.append(0, votes.items.counts.cumsum()).astype(int)

    chosen = np.full(len(items), NONE)
    for place, item in enumerate(items):
        seen = set(coders_by_item[starts[item] : starts[item + 1]].tolist()) if item < votes.items.size else set()
        coder = next((coder for coder in turns if coder not in seen), NONE)
        if coder == NONE:
            coder = next((coder for coder in reserves if coder not in seen), NONE)
        else:
            turns.remove(coder)
            turns.append(coder)
        chosen[place] = coder
    return chosen
