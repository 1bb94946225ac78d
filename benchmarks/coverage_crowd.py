"""How often 95% intervals hold the truth in synthetic crowds of many coders, where a few may lie far from the rest.

python benchmarks/coverage_crowd.py [RUNS]
"""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

TRUTH, EACH = np.array([1, 0.16, 0.64]), 5
KINDS = ("normal", "outlying biases", "outlying biases, unequal noise")


def sample(kind, items, coders, seed):
    """Outlying biases follow Laplace's law. Unequal error variances follow a gamma law of shape 3."""
    rng, (_, bias, noise) = np.random.default_rng(seed), np.sqrt(TRUTH)
    item, coder = panels(rng, items, coders, EACH)
    biases = rng.normal(0, bias, coders) if kind == "normal" else rng.laplace(0, bias / 2**0.5, coders)
    noises = noise * np.sqrt(rng.gamma(3, 1 / 3, coders) if "noise" in kind else np.ones(coders))
    score = rng.normal(size=items)[item] + biases[coder] + noises[coder] * rng.normal(size=len(item))
    return pd.DataFrame({"item": item, "coder": coder, "score": score})


def coverage(setting):
    *crowd, method = setting
    want, hits = TRUTH[0] / (TRUTH[0] + TRUTH[1:].sum() / EACH), []
    for seed in range(runs(400)):
        g = gt.gstudy(sample(*crowd, seed), "item x coder", score="score", method=method, seed=seed)
        got, parts = g.dstudy(object="item", n={"coder": EACH}).projections.iloc[0], g.components
        is_held = got["dependability_low"] <= want <= got["dependability_high"]
        hits.append([is_held, *((parts["low"] <= TRUTH) & (parts["high"] >= TRUTH))])
    return 100 * np.mean(hits, axis=0)


if __name__ == "__main__":
    settings = [
        (kind, *sizes, method)
        for sizes in ((1000, 100), (20_000, 1000))
        for kind in KINDS
        for method in ("anova", "reml")
    ] + [(KINDS[-1], 40_000, 4000, "anova")]
    header("Coders", "Design", "Method", "Dependability", "Item", "Coder", "Error")
    for (kind, items, coders, method), found in zip(settings, in_parallel(coverage, settings), strict=True):
        row(kind, f"{items:,} items, {EACH} of {coders:,}", method.upper(), *(f"{share:.1f}" for share in found))
