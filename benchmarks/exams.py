"""A rubric's total on sparse marks, against REML on the summed column."""

import numpy as np
import pandas as pd
from common import gt, header, panels, row, runs, shared

# Synthetic exams: scripts, raters, criteria, and the raters' variance. Each script has two raters.
SETTINGS = ((300, 30, 4, 0.5), (100, 25, 3, 0.05))
SCRIPT, ERROR = 1.0, 0.5
ALIKE = 0.6  # the correlation between two criteria, in every effect


def totals(table, design, criteria, measured):
    """The total's projection from the criteria, and its gaps from REML on their mean: as it is, and by ANOVA."""
    table = table.assign(total=table[criteria].mean(axis=1))
    studies = (
        gt.mgstudy(table, design, score=criteria),
        gt.gstudy(table, design, score="total", confidence=None, negative="keep"),
        gt.gstudy(table, design, score="total", confidence=None, method="reml"),
    )
    ours, anova, reml = (study.dstudy(object=measured).projections.iloc[-1] for study in studies)
    return ours, [abs(one["dependability"] - reml["dependability"]) for one in (ours, anova)]


def synthetic(scripts, raters, criteria, severity):
    rng = np.random.default_rng(scripts)
    names = [f"c{number}" for number in range(criteria)]
    matrix = ALIKE + (1 - ALIKE) * np.eye(criteria)
    true = SCRIPT / (SCRIPT + (severity + ERROR) / 2)
    gaps, hits = [], []
    for _ in range(runs(60)):
        script, rater = panels(rng, scripts, raters, 2)
        parts = ((SCRIPT, scripts, script), (severity, raters, rater), (ERROR, len(script), slice(None)))
        marks = sum(rng.multivariate_normal([0] * criteria, v * matrix, size)[rows] for v, size, rows in parts)
        table = pd.DataFrame(marks, columns=names).assign(script=script, rater=rater)
        ours, gap = totals(table, "script x rater", names, "script")
        gaps.append(gap)
        hits.append(ours["dependability_low"] <= true <= ours["dependability_high"])
    figures = [*np.mean(gaps, axis=0), *np.max(gaps, axis=0)]
    row(f"{scripts} scripts, {raters} raters", *(f"{gap:.4f}" for gap in figures), f"{np.mean(hits):.1%}")


def real(scheme, ratings):
    wide = ratings.pivot_table(index=["system", "input", "annotator"], columns="criterion", values="score").dropna()
    table = wide.reset_index().assign(text=lambda rows: rows["system"] + rows["input"])
    _, gaps = totals(table, "text x annotator", list(wide), "text")
    row(f"rankme, {scheme}", *(f"{gap:.4f}" for gap in gaps * 2), "")


if __name__ == "__main__":
    header("Data", "Mean gap", "By ANOVA", "Largest gap", "By ANOVA", "Coverage")
    for scheme, ratings in shared("real", "rankme").groupby("scheme"):
        real(scheme, ratings)
    for setting in SETTINGS:
        synthetic(*setting)
