"""REML on large unbalanced data, where it chooses between the exact fit and probes.

GTHEORY_REFERENCE_DATA=... python benchmarks/large.py [sweep|agreement|memory]...

`sweep` grows the coders, the items and the categories in turn, so that a cliff in time shows. `agreement` compares the
two fits. All but the named tables are synthetic.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import crowd, gt, header, peak_gb, row, seconds, shared, three_facets, with_classes

from gtheory.core import limits

TWO = "item x coder"
THREE = "system x doc x rater"
SEEDS = range(100, 105)  # none was used to set a constant


def systems(count=50, docs=2000, raters=200, rows=100_000, seed=0):
    """The rows are cells drawn at random."""
    rng = np.random.default_rng(seed)
    s, d, r = np.unravel_index(rng.choice(count * docs * raters, rows, replace=False), (count, docs, raters))
    cells = ((s, 0.5), (d, 0.6), (r, 0.4), (s * docs + d, 0.6), (s * raters + r, 0.25), (d * raters + r, 0.3))
    score = sum(rng.normal(0, sd, codes.max() + 1)[codes] for codes, sd in cells) + rng.normal(0, 0.7, rows)
    return pd.DataFrame({"system": s, "doc": d, "rater": r, "score": score})


def uneven_crowd(items, coders, each, seed, window=None):
    """A few coders do most of the work or, with a `window`, each item draws on only so many neighbours."""
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(items), each)
    if window:
        coder = (item * coders // items + rng.integers(window, size=len(item))) % coders
    else:
        workloads = 1 / np.arange(1, coders + 1)
        coder = rng.choice(coders, len(item), p=workloads / workloads.sum())
    noise = rng.standard_t(4, len(item)) * rng.uniform(0.2, 1, coders)[coder]
    score = rng.normal(0, 1, items)[item] + rng.normal(0, 0.4, coders)[coder] + noise
    return pd.DataFrame({"item": item, "coder": coder, "score": score}).drop_duplicates(["item", "coder"])


def fit(table, design=TWO, score="score", method="reml", confidence=None):
    return gt.gstudy(table, design, score=score, method=method, confidence=confidence)


def sweep():
    coders = (10, 100, 500, 1000, 1250, 1500, 2000, 2500, 3000, 5000, 7000, 9000, 20_000)
    sweeps = {
        "Coders, for 50,000 labels": {size: partial(crowd, 10_000, size, 5) for size in coders},
        "Coders, for a million labels": {size: partial(crowd, 200_000, size, 5) for size in coders},
        "Items, with 2,000 coders": {2000 * 2**k: partial(crowd, 2000 * 2**k, 2000, 5) for k in range(8)},
        "Categories, for 50,000 labels from 7,000 coders": {
            size: lambda size=size: with_classes(crowd(10_000, 7000, 5), size) for size in (2, 4, 8, 16, 32, 64, 128)
        },
    }
    for name, tables in sweeps.items():
        header(name, "Fit", "Seconds", "Times the row above")
        before = np.nan
        for size, make in tables.items():
            table = make()
            work = partial(fit, table, score=table.columns[-1])
            is_probed = any(note.code == "reml_approximate" for note in work().notes)
            took = seconds(work, 1)
            row(f"{size:,}", "probes" if is_probed else "exact", f"{took:.2f}", f"{took / before:.1f}")
            before = took


def gaps(table, design=TWO, score="score"):
    """How far probes move the components, in their standard errors, and the criterion."""
    exact = fit(table, design, score, "exact_reml", 0.95)
    with patch.object(limits, "REML_DENSE_LEVELS", 0):
        probed = fit(table, design, score)
    moves = probed.components["variance"] - exact.components["variance"]
    return (moves / exact.components["std_error"]).abs().max(), abs(probed.reml_criterion - exact.reml_criterion)


def agreement():
    kinds = {
        "insteval": [(shared("reference", "insteval"), "student x lecturer", "rating")],
        "mqm_ende": [(shared("real", "mqm_ende"), "system x (segment:doc) x annotator")],
        "masc_fair": [(shared("real", "masc_fair"), "item x annotator", "label")],
        "crowd_product": [(shared("gold", "crowd_product"), TWO, "label")],
        "zencrowd": [(shared("panels", "zencrowd"), TWO, "label")],
        "2 of 1,500 coders an item": [(crowd(2000, 1500, 2, seed=seed),) for seed in SEEDS],
        "Uneven workloads": [(uneven_crowd(5000, 1500, 4, seed),) for seed in SEEDS],
        "Coders in a chain": [(uneven_crowd(5000, 1500, 3, seed, window=6),) for seed in SEEDS],
        "20 categories": [(with_classes(uneven_crowd(2000, 600, 3, seed), 20), TWO, "label") for seed in SEEDS],
        "2,000 x 5 x 4, 20% missing": [(three_facets(), "item x coder x occasion")],
        "20 systems, 300 docs, 30 raters": [(systems(20, 300, 30, 8000, seed), THREE) for seed in SEEDS],
    }
    header("Data", "Tables", "Largest gap in a component, in standard errors", "Largest gap in the criterion")
    for name, cases in kinds.items():
        component, criterion = np.max([gaps(*case) for case in cases], axis=0)
        row(name, len(cases), f"{component:.3f}", f"{criterion:.1f}")


def memory():
    header("Data", "GB, with intervals")
    for name, arguments in (
        ("1M labels, 2,000 coders", "crowd(200_000, 2000, 5)"),
        ("1M labels, 7,000 coders", "crowd(200_000, 7000, 5)"),
        ("1M labels, 50 of 1,500 coders an item", "crowd(20_000, 1500, 50)"),
        ("1M labels, 400 gold questions for 2,000 coders", "with_gold(40_000, 2000, 400)"),
        ("1M labels in 10 categories, 7,000 coders", "with_classes(crowd(200_000, 7000, 5), 10), TWO, 'label'"),
        ("1M scores, 50 systems, 2,000 docs, 200 raters", "systems(rows=1_000_000), THREE"),
        ("10M labels, 100,000 coders", "crowd(2_000_000, 100_000, 5)"),
    ):
        code = f"from large import *\nfit({arguments}, confidence=0.95).components"
        row(name, f"{peak_gb(code):.2f}")


if __name__ == "__main__":
    for part in (sweep, agreement, memory):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
