"""The model of larger panels, fitted to 3 labels an item, against what 25 labels an item show.

GTHEORY_REFERENCE_DATA=... python benchmarks/votes.py [SUBSAMPLES]
"""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, row, runs, shared

PANELS = [3, 5, 7, 11]
TABLES = [
    "masc_fair",
    "synthetic, Dirichlet items",
    "synthetic, two labels cut from scores",
    "synthetic, equally hard items",
]


def table_of(name):
    if name == "masc_fair":
        return shared("real", name)
    rng = np.random.default_rng(0)
    if "Dirichlet" in name:
        labels = (rng.random((660, 25, 1)) > rng.dirichlet([0.4, 0.3, 0.2, 0.1], 660).cumsum(axis=1)[:, None]).sum(
            axis=2
        )
    elif "cut" in name:
        labels = rng.normal(size=(660, 1)) + rng.normal(0, 0.7, (660, 25)) > 0.5
    else:
        labels = np.where(rng.random((660, 25)) < 0.7, rng.integers(4, size=(660, 1)), rng.integers(4, size=(660, 25)))
    return pd.DataFrame(
        {"item": np.repeat(range(660), 25), "annotator": np.tile(range(25), 660), "label": labels.ravel()}
    )


def changes(table, seed=0):
    found = gt.agreement(table, item="item", coder="annotator", label="label", scale="nominal", seed=seed)
    return found.reproducibility(coders=PANELS).table


def compare(name):
    table = table_of(name)
    full = changes(table)["change"]
    pilots = [changes(table.groupby("item").sample(3, random_state=seed), seed) for seed in range(runs(20))]
    covered = np.mean([(pilot["low"] <= full) & (full <= pilot["high"]) for pilot in pilots])
    return full, np.mean([pilot["change"] for pilot in pilots], axis=0), covered


if __name__ == "__main__":
    header("Table", *(f"Panels of {size}" for size in PANELS), "Intervals that cover (%)")
    for name, (full, model, covered) in zip(TABLES, in_parallel(compare, TABLES), strict=True):
        row(name, *(f"{a:.3f} / {b:.3f}" for a, b in zip(model, full, strict=True)), f"{100 * covered:.0f}")
