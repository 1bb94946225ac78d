"""Whether diagnoses find planted faults, and whether assured plans reach their target.

python benchmarks/decisions.py [RUNS]
"""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

FAULTS = {
    "scores, clean": (0, 1),
    "scores, one coder 1 error SD higher": (1, 1),
    "scores, one coder 0.7 error SD higher": (0.7, 1),
    "scores, one coder with twice the error SD": (0, 2),
    "Likert, clean": (0, 1),
    "Likert, one coder 1 error SD higher": (1, 1),
    "Likert, one coder with twice the error SD": (0, 2),
    "labels, clean": (0, 0),
    "labels, one coder gives one label to 35% more items": (0.35, 0),
    "labels, one coder guesses on 60% of items": (0, 0.6),
}
THREE = gt.Design("item x coder x occasion")
PILOTS = [(30, 4), (50, 6), (100, 10)]


def flags(name):
    """400 items with 3 of 12 coders each. The share of runs that flag the planted coder, if any, and no other."""
    (bias, noise), right = FAULTS[name], []
    for seed in range(runs(500)):
        rng = np.random.default_rng(seed)
        item, coder = panels(rng, 400, 12, 3)
        planted = coder == 5
        if name.startswith("labels"):
            guesses = rng.random(1200) < np.where(planted & (noise > 0), noise, 0.15)
            score = np.where(guesses, rng.integers(4, size=1200), rng.integers(4, size=400)[item])
            score = np.array(list("abcd"))[np.where(planted & (rng.random(1200) < bias), 0, score)]
        else:
            score = rng.normal(0, 1.2, 400)[item] + rng.normal(0, np.where(planted, noise, 1)) + bias * planted
            score = np.digitize(score, [-2.2, -0.9, 0.3, 1.6]) if name.startswith("Likert") else score
        table = pd.DataFrame({"item": item, "coder": coder, "score": score})
        levels = gt.gstudy(table, "item x coder", score="score", confidence=None).diagnose(object="item").levels
        right.append(list(levels["level"][levels["flagged"]]) == ([] if "clean" in name else ["5"]))
    return 100 * np.mean(right)


def ranks_first(source):
    """60 items, 8 coders and 6 occasions. The planted source holds 70% of the error, and the others 6% each.

    First for the error of a single score, then for that of the mean over all coders and occasions.
    """
    pilot, shares = {"item": 60, "coder": 8, "occasion": 6}, []
    for n in ({"coder": 1, "occasion": 1}, {"coder": 8, "occasion": 6}):
        sizes = {effect: np.prod([n.get(f, 1) for f in effect.split(" x ")]) for effect in THREE.effects[1:]}
        variances = {"item": 1} | {effect: size * (0.7 if effect == source else 0.06) for effect, size in sizes.items()}
        tables = (gt.simulate(variances, THREE, n=pilot, seed=seed) for seed in range(runs(500)))
        studies = (gt.gstudy(table, THREE, score="score", confidence=None) for table in tables)
        shares.append(100 * np.mean([g.diagnose(object="item", n=n).sources.index[0] == source for g in studies]))
    return shares


def assured(sizes):
    variances, reached = {"item": 1.0, "coder": 0.25, "item x coder": 0.9}, []
    for seed in range(runs(500)):
        pilot = gt.simulate(variances, "item x coder", n={"item": sizes[0], "coder": sizes[1]}, seed=seed)
        best = (
            gt.gstudy(pilot, "item x coder", score="score")
            .plan(object="item", target=0.8, assurance=0.9, cost={"label": 1}, n={"coder": range(1, 21)})
            .best
        )
        reached.append(np.nan if best is None else 1 / (1 + 1.15 / best["n_coder"]) >= 0.8)
    return 100 * np.nanmean(reached), 100 * np.isnan(reached).mean()


if __name__ == "__main__":
    header("Data", "Exactly the right coders flagged (%)")
    for name, share in zip(FAULTS, in_parallel(flags, FAULTS), strict=True):
        row(name, f"{share:.1f}")
    header("Dominant source", "First in the error of one score (%)", "First in the error of the mean of 48 (%)")
    for source, found in zip(THREE.effects[1:], in_parallel(ranks_first, THREE.effects[1:]), strict=True):
        row(source, *(f"{share:.1f}" for share in found))
    header("Pilot", "Plans that truly reach 0.8 (%)", "Pilots with no plan of up to 20 coders (%)")
    for (items, coders), found in zip(PILOTS, in_parallel(assured, PILOTS), strict=True):
        row(f"{items} items, {coders} coders", *(f"{share:.1f}" for share in found))
