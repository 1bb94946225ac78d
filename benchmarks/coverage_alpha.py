"""How often the 95% interval of Krippendorff's alpha holds the truth, which is alpha on 500,000 simulated items.

python benchmarks/coverage_alpha.py [RUNS]
"""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

CUTS = {
    ("even binary", "nominal"): [0],
    ("10% binary", "nominal"): [1.6],
    ("five classes", "nominal"): [-1, -0.2, 0.5, 1.3],
    ("ceiling-heavy Likert", "ordinal"): [-2.8, -2.2, -1.5, -0.7],
    ("normal scores", "interval"): None,
}
SIZES = [(100, 2, 2), (100, 10, 3), (100, 5, 5), (500, 10, 3)]


def alpha(kind, items, coders, each, seed):
    rng = np.random.default_rng(seed)
    item, coder = panels(rng, items, coders, each)
    latent = rng.normal(size=items)[item] + rng.normal(0, 0.7, len(item))
    table = pd.DataFrame(
        {"item": item, "coder": coder, "label": np.digitize(latent, CUTS[kind]) if CUTS[kind] else latent}
    )
    return gt.agreement(table, item="item", coder="coder", label="label", scale=kind[1]).coefficients.loc["alpha"]


def coverage(kind):
    truth = alpha(kind, 500_000, 5, 5, 10**6)["estimate"]
    found = [[alpha(kind, *sizes, seed) for seed in range(runs(2000))] for sizes in SIZES]
    return truth, [100 * np.mean([one["low"] <= truth <= one["high"] for one in part]) for part in found]


if __name__ == "__main__":
    header("Labels", "Alpha", *(f"{items} items, {each} of {coders} coders" for items, coders, each in SIZES))
    for (name, _), (truth, found) in zip(CUTS, in_parallel(coverage, CUTS), strict=True):
        row(name, f"{truth:.2f}", *(f"{value:.1f}" for value in found))
