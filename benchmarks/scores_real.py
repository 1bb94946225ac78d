"""Score bands and firm decisions on real tables, for the objects that are truly beyond a high or a low cut.

    python benchmarks/scores_real.py [RUNS] [tuning | held] [given | unnamed]

An item's true score is the mean of all its coders. A study draws up to 300 items and a few coders: one team for a
complete table of many, and otherwise some of each item's own. Coders are drawn with replacement and repeats get new
ids, so the table is a universe without end. The cuts mark off the highest and the lowest tenth. With `given`, true
scores are moved by the team's average severity.

Where an item has only some of the coders, its true score here includes their severity, which a band removes. With
`unnamed`, coders are numbered within each item, so that the band aims at that same score.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from common import gt, header, row, runs, shared

ITEMS = 300
DOUBTS = ["copied_level", "reversed_levels"]  # which a drawn team can raise
TUNING = ["dices", "sentiment", "hanna_llm", "summeval, coherence", "summeval, consistency"]
HELD = ["masc_fair", "crowd_duck", "insteval", "mqm_ende"]


def _long(name):
    source, _, criterion = name.partition(", ")
    if source == "dices":
        table = shared("panels", source).melt("item")
        return table["item"], table["variable"], table["value"] == "yes"
    if source == "sentiment":
        table = shared("panels", source)
        return table["item"], table["coder"], table["label"] == "L1"
    if source == "crowd_duck":
        table = shared("gold", source)
        return table["item"], table["coder"], table["label"]
    if source == "insteval":
        table = shared("reference", source).groupby("lecturer").filter(lambda rows: len(rows) >= 50)
        return table["lecturer"], table["student"], table["rating"]
    table = shared("real", source)
    if source == "masc_fair":
        return table["item"], table["annotator"], table["label"] == table["label"].mode()[0]
    if source == "hanna_llm":
        return table["system"] + table["prompt"], table["judge"] + table["template"], table["score"]
    if source == "mqm_ende":
        return table["system"] + table["segment"], table["annotator"], table["score"]
    table = table[table["criterion"] == criterion]
    return table["system"] + table["doc"], table["annotator"], table["score"]


@cache
def population(name):
    """Items by coders, with NaN where there is no score."""
    item, coder, score = _long(name)
    return score.astype(float).groupby([item, coder]).mean().unstack().to_numpy()


def has_teams(name):
    """Whether the table is complete, with enough coders to draw different teams from."""
    return population(name).shape[1] >= 10 and not np.isnan(population(name)).any()


def sample(name, coders, rng):
    """A study, and its items' true scores."""
    scores = population(name)
    scores = scores[rng.permutation(len(scores))[:ITEMS]]
    if not has_teams(name):
        drawn = np.array([rng.choice(np.flatnonzero(~np.isnan(own)), coders) for own in scores])
    else:
        drawn = np.tile(rng.integers(scores.shape[1], size=coders), (len(scores), 1))
    values = np.take_along_axis(scores, drawn, axis=1)
    table = pd.DataFrame({"item": np.repeat(np.arange(len(scores)), coders), "coder": drawn.ravel()})
    table["coder"] = table["coder"] * coders + table.groupby(["item", "coder"]).cumcount()
    return table.assign(score=values.ravel()), np.nanmean(scores, axis=1)


def trial(name, coders, seed, options):
    """For each figure, the objects that it counts and those that it is a share of."""
    table, truth = sample(name, coders, np.random.default_rng(seed))
    if "unnamed" in sys.argv:
        table["coder"] = table.groupby("item").cumcount()
    if options:
        truth = np.clip(truth + table["score"].mean() - truth.mean(), population(name).min(), population(name).max())
    study = gt.gstudy(table, "item x coder", score="score", seed=seed, accept=DOUBTS)
    bands = study.scores(object="item", **options).table.rename(int).sort_index()
    low = bands["low"].to_numpy()
    high = bands["high"].to_numpy()
    points = np.unique(truth.round(9))
    middles = (points[1:] + points[:-1]) / 2  # so that no true score lies on a cut
    low_cut, high_cut = (middles[np.abs(middles - at).argmin()] for at in np.quantile(truth, [0.1, 0.9]))
    above = truth > high_cut
    below = truth < low_cut
    everyone = np.ones(len(truth), dtype=bool)
    holds = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    figures = [(holds, everyone), (holds, above), (high < high_cut, above), (holds, below), (low >= low_cut, below)]
    figures += [((low >= cut) | (high < cut), everyone) for cut in (high_cut, low_cut)]
    return [(counted[among].sum(), among.sum()) for counted, among in figures]


if __name__ == "__main__":
    names = TUNING if "tuning" in sys.argv else HELD if "held" in sys.argv else TUNING + HELD
    options = {"given": "coder"} if "given" in sys.argv else {}
    wrong = ["Above: covered", "Firm fail", "Below: covered", "Firm pass"]
    header("Table", "Coders", "All: covered", *wrong, "Firm at the high cut", "At the low cut")
    for name in names:
        if options and not has_teams(name):
            continue
        studies = runs(200) if has_teams(name) else max(runs(200) // 10, 1)  # without teams, errors are independent
        for coders in (3, 8):
            counted, among = np.sum([trial(name, coders, seed, options) for seed in range(studies)], axis=0).T
            row(name, coders, *(f"{share:.1%}" for share in counted / among))
