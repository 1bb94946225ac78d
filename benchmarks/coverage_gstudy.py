"""How often 95% intervals of components and coefficients hold the truth.

    python benchmarks/coverage_gstudy.py [RUNS] [KIND] [robust | normal]

Labels are cut from normal scores. Their true components come from the covariances of pairs of labels that share an
item, a coder or nothing, in four million simulated pairs.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

TWO = {"item": 1.0, "coder": 0.2, "item x coder": 0.7}
CLOSE = {"item": 1.0, "coder": 0.02, "item x coder": 0.08}
THREE = dict(zip(gt.Design("item x coder x occasion").effects, (1, 0.2, 0.1, 0.3, 0.15, 0.08, 0.5), strict=True))
INTERVALS = sys.argv[3] if sys.argv[3:] else "robust"
CLASSES = np.log([0.35, 0.25, 0.2, 0.12, 0.08])


def labels(kind, latent):
    """`latent` has a column for each class; the other kinds use the first."""
    if kind == "five classes":
        return (latent + CLASSES).argmax(axis=1)
    cuts = {"Likert": [-2.8, -2.2, -1.5, -0.7], "rare binary": [2.15]}[kind]  # 70% at the ceiling; 5% positive
    return np.digitize(latent[:, 0], cuts)


def effects(rng, kind, sizes):
    width = 5 if kind == "five classes" else 1
    return [rng.normal(0, sd, (size, width)) for sd, size in zip((1.1, 0.25, 0.65), sizes, strict=True)]


@cache
def truth(kind):
    rng, size = np.random.default_rng(0), 4_000_000
    (i, c, e), (other_i, other_c, other_e) = (effects(rng, kind, [size] * 3) for _ in range(2))

    def half_distance(first, second):
        a, b = labels(kind, first), labels(kind, second)
        return np.mean((a - b) ** 2) / 2 if kind == "Likert" else np.mean(a != b)

    one = i + c + e
    same_item, same_coder, total = (
        half_distance(one, a + b + other_e) for a, b in ((i, other_c), (other_i, c), (other_i, other_c))
    )
    return {"item": total - same_item, "coder": total - same_coder, "item x coder": same_item + same_coder - total}


def sample(kind, items, coders, each, occasions, seed):
    rng = np.random.default_rng(seed)
    item, coder = panels(rng, items, coders, each)
    table = pd.DataFrame({"item": item, "coder": coder})
    if "normal" not in kind:
        i, c, e = effects(rng, kind, (items, coders, len(item)))
        return table.assign(score=labels(kind, i[item] + c[coder] + e)), truth(kind)
    if occasions:
        table = table.merge(pd.DataFrame({"occasion": range(occasions)}), how="cross")
        table = table.sample(frac=0.85 if each < coders else 1, random_state=seed)
    variances, table["score"] = THREE if occasions else TWO if kind == "normal" else CLOSE, 0.0
    for effect, variance in variances.items():
        cells = table.groupby(effect.split(" x ")).ngroup().to_numpy()
        table["score"] += rng.normal(0, np.sqrt(variance), cells.max() + 1)[cells]
    return table, variances


def coverage(setting):
    kind, items, coders, each, occasions, method = setting
    n = {"coder": 3} | ({"occasion": 2} if occasions else {})
    scale, hits = "nominal" if kind in ("rare binary", "five classes") else None, []
    for seed in range(runs(1000)):
        table, variances = sample(kind, items, coders, each, occasions, seed)
        design = list(variances)[-1]
        g = gt.gstudy(table, design, score="score", scale=scale, method=method, intervals=INTERVALS, seed=seed)
        got = g.dstudy(object="item", n=n, design=design).projections.iloc[0]
        errors = {e: v / np.prod([n.get(f, 1) for f in e.split(" x ")]) for e, v in variances.items() if e != "item"}
        totals = {
            "generalizability": sum(v for e, v in errors.items() if "item" in e),
            "dependability": sum(errors.values()),
        }
        want = {name: variances["item"] / (variances["item"] + error) for name, error in totals.items()}
        components = g.components
        hits.append(
            [
                *(got[f"{name}_low"] <= value <= got[f"{name}_high"] for name, value in want.items()),
                *((components["low"] <= pd.Series(variances)) & (pd.Series(variances) <= components["high"])),
            ]
        )
    return 100 * np.mean(hits, axis=0)


SETTINGS = [
    *(("normal", 50, coders, coders, 0, "anova") for coders in (2, 3, 5, 20)),
    ("normal", 30, 3, 3, 2, "anova"),
    ("normal", 30, 8, 8, 3, "reml"),
    *(("normal", 100, coders, each, 0, method) for coders, each in ((4, 2), (20, 3)) for method in ("anova", "reml")),
    *(("normal", 60, 8, 3, 3, method) for method in ("anova", "reml")),
    *(("normal, high agreement", 100, 10, 3, 0, method) for method in ("anova", "reml")),
    *(
        (kind, *sizes, 0, method)
        for kind in ("Likert", "rare binary", "five classes")
        for *sizes, method in ((100, 3, 3, "anova"), (300, 5, 5, "anova"), (300, 12, 3, "anova"), (300, 12, 3, "reml"))
    ),
]

if __name__ == "__main__":
    chosen = [setting for setting in SETTINGS if sys.argv[2:3] in ([], [setting[0]])]
    header("Scores", "Design", "Method", "Generalizability", "Dependability", "Components")
    for (kind, items, coders, each, occasions, method), found in zip(
        chosen, in_parallel(coverage, chosen), strict=True
    ):
        design = f"{items} items, {f'{each} of ' if each < coders else ''}{coders} coders" + (
            f", {occasions} occasions" if occasions else ""
        )
        row(
            kind,
            design,
            method.upper(),
            f"{found[0]:.1f}",
            f"{found[1]:.1f}",
            f"{found[2:].min():.1f} to {found[2:].max():.1f}",
        )
