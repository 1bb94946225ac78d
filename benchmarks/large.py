"""REML on data too large to factor: time as a ratio to the usual fit, memory, and agreement with the exact fit."""

import re
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import crowd, gt, header, peak_gb, row, seconds, shared, three_facets

from gtheory.core import limits

THREE = "system x doc x rater"


def systems(count=50, docs=2000, raters=200, rows=100_000, seed=0):
    """Synthetic: the rows are cells drawn at random."""
    rng = np.random.default_rng(seed)
    s, d, r = np.unravel_index(rng.choice(count * docs * raters, rows, replace=False), (count, docs, raters))
    cells = ((s, 0.5), (d, 0.6), (r, 0.4), (s * docs + d, 0.6), (s * raters + r, 0.25), (d * raters + r, 0.3))
    score = sum(rng.normal(0, sd, codes.max() + 1)[codes] for codes, sd in cells) + rng.normal(0, 0.7, rows)
    return pd.DataFrame({"system": s, "doc": d, "rater": r, "score": score})


def fit(table, design="item x coder", score="score", confidence=None):
    return gt.gstudy(table, design, score=score, method="reml", confidence=confidence)


def agreement():
    header("Data", "Largest gap from the exact fit, in standard errors", "Gap in the criterion")
    for name, table, *model in (
        ("insteval", shared("reference", "insteval"), "student x lecturer", "rating"),
        ("mqm_ende", shared("real", "mqm_ende"), "system x (segment:doc) x annotator", "score"),
        ("masc_fair, 10 labels", shared("real", "masc_fair"), "item x annotator", "label"),
        ("20,000 items, 2 of 3,000 coders", crowd(20_000, 3000, 2), "item x coder", "score"),
        ("2,000 x 5 x 4, 20% missing", three_facets(), "item x coder x occasion", "score"),
        ("20 systems, 500 docs, 50 raters", systems(20, 500, 50, 15_000), THREE, "score"),
    ):
        exact = fit(table, *model, confidence=0.95)
        with patch.object(limits, "REML_DENSE_LEVELS", 0):
            probed = fit(table, *model)
        stated = re.search(r"give or take [\d.]+", probed.render())[0]
        gaps = (probed.components["variance"] - exact.components["variance"]).abs() / exact.components["std_error"]
        row(name, f"{gaps.max():.3f}", f"{probed.reml_criterion - exact.reml_criterion:+.1f} ({stated})")


def speed():
    usual = seconds(partial(fit, crowd(200_000, 2000, 5)), 2)
    header("Data", "Seconds", "Times the usual fit", "GB, with intervals")
    for name, code in (
        ("200,000 items, 20,000 coders", "crowd(200_000, 20_000, 5), 'item x coder'"),
        ("50 systems, 2,000 docs, 200 raters", "systems(), THREE"),
        ("Ten million labels, 100,000 coders", "crowd(2_000_000, 100_000, 5), 'item x coder'"),
    ):
        took = seconds(partial(fit, *eval(code)), 1)
        memory = peak_gb(f"from large import *\nfit({code}, confidence=0.95).components")
        row(name, f"{took:.1f}", f"{took / usual:.1f}", f"{memory:.2f}")


if __name__ == "__main__":
    agreement()
    speed()
