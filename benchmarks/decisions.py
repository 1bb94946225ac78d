"""Whether diagnoses find planted faults, and whether assured plans reach their target.

python benchmarks/decisions.py [RUNS]
"""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

from gtheory.analyses.diagnose.levels import examine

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
KINDS = ("scores", "Likert", "labels", "rare labels")
LAYOUTS = [(30, 3, 3), (60, 12, 12), (50, 40, 40), (150, 6, 3), (400, 40, 3)]  # items, coders, each
PLANTS = ("constant", "guessing", "reversed", "camp by bias", "camp by reading", "varied")
PLANTED_LAYOUTS = [(100, 5, 5), (600, 12, 4)]
THREE = gt.Design("item x coder x occasion")
PILOTS = [(30, 4), (50, 6), (100, 10)]


def levels_of(fitted):
    """The flags of `diagnose(object="item").levels`, without the time that the rest of a diagnosis takes."""
    return examine(fitted._observations, fitted._fit, "coder", frozenset(), is_rate=False, is_panel=True).table


def flags(name):
    """400 items with 3 of 12 coders each. The share of runs that flag the planted coder, if any, and no other."""
    (bias, noise), right = FAULTS[name], []
    for seed in range(runs(200)):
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
        levels = levels_of(gt.gstudy(table, "item x coder", score="score", confidence=None))
        right.append(list(levels["level"][levels["flagged"]]) == ([] if "clean" in name else ["5"]))
    return 100 * np.mean(right)


def study(kind, layout, plant, seed):
    """Synthetic answers, and the planted coders: the first, or the first third for a camp.

    A camp scores 1.4 error SDs higher, gives one label to 35% more items, or reads 40% of the items afresh. Varied
    coders have normal biases with half the error's SD, or each give one label to up to 20% more items.
    """
    rng, (items, coders, _) = np.random.default_rng(seed), layout
    item, coder = panels(rng, *layout)
    chosen = range(round(coders / 3) if plant.startswith("camp") else plant in PLANTS[:3])
    planted, shares = coder < len(chosen), [0.9, 0.1] if kind == "rare labels" else [0.4, 0.3, 0.2, 0.1]

    def draw(size):
        return rng.choice(len(shares), size, p=shares) if "labels" in kind else rng.normal(size=size)

    truth = draw(items)[item]
    if plant == "camp by reading":
        truth = np.where(planted & (rng.random(items) < 0.4)[item], draw(items)[item], truth)
    truth = np.where(planted & (plant == "guessing"), draw(len(item)), truth)
    shifted = planted * (plant == "camp by bias")
    if "labels" in kind:
        score = np.where(rng.random(len(item)) < 0.25, draw(len(item)), truth)
        overuse = 0.35 * shifted + (plant == "varied") * rng.uniform(0, 0.2, coders)[coder]
        score, middle = np.where(rng.random(len(item)) < overuse, 1, score), (len(shares) - 1) / 2
    else:
        bias = shifted + (plant == "varied") * rng.normal(0, 0.35, coders)[coder]
        score, middle = truth + bias + rng.normal(0, 0.7, len(item)), 0
        score = np.digitize(score, [-1.5, -0.5, 0.5, 1.5]) - 2 if kind == "Likert" else score
    score = np.where(planted & (plant == "reversed"), 2 * middle - score, score)
    score = np.where(planted & (plant == "constant"), 1, score)
    table = pd.DataFrame({"item": item, "coder": coder, "score": score})
    scale = "nominal" if "labels" in kind else "interval"
    fitted = gt.gstudy(table, "item x coder", score="score", scale=scale, confidence=None, accept="reversed_levels")
    return fitted, [str(k) for k in chosen]


def named_rightly(job):
    """The share of runs that name the planted coders for what they are, and no other. For varied coders, no camps."""
    (kind, layout, plant), right = job, []
    for seed in range(runs(200 if plant == "clean" else 50)):
        fitted, planted = study(kind, layout, plant, 2000 + seed)
        levels = levels_of(fitted)
        named = levels[(levels["pattern"] == "camp") | (levels["flagged"] & (plant != "varied"))]
        right.append(
            dict(zip(named["level"], named["pattern"], strict=True)) == dict.fromkeys(planted, plant.split()[0])
        )
    return 100 * np.mean(right)


def pattern_tables():
    def names(layouts):
        return [f"{items} items, {each} of {coders}" for items, coders, each in layouts]

    header("Clean data: runs with any flag or camp (%)", *names(LAYOUTS))
    found = in_parallel(named_rightly, [(kind, layout, "clean") for kind in KINDS for layout in LAYOUTS])
    for kind in KINDS:
        row(kind, *(f"{100 - next(found):.1f}" for _ in LAYOUTS))
    header("Planted: runs exactly right (%), for scores / Likert / labels", *names(PLANTED_LAYOUTS))
    jobs = [(kind, layout, plant) for plant in PLANTS for layout in PLANTED_LAYOUTS for kind in KINDS[:3]]
    found = in_parallel(named_rightly, jobs)
    for plant in PLANTS:
        row(plant, *(" / ".join(f"{next(found):.0f}" for _ in KINDS[:3]) for _ in PLANTED_LAYOUTS))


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
    pattern_tables()
    header("Dominant source", "First in the error of one score (%)", "First in the error of the mean of 48 (%)")
    for source, found in zip(THREE.effects[1:], in_parallel(ranks_first, THREE.effects[1:]), strict=True):
        row(source, *(f"{share:.1f}" for share in found))
    header("Pilot", "Plans that truly reach 0.8 (%)", "Pilots with no plan of up to 20 coders (%)")
    for (items, coders), found in zip(PILOTS, in_parallel(assured, PILOTS), strict=True):
        row(f"{items} items, {coders} coders", *(f"{share:.1f}" for share in found))
