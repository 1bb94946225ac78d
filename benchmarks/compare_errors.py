"""How often does `compare` show a difference where there is none? `python benchmarks/compare_errors.py [RUNS]`.

The data are synthetic. The test is written out here for many runs at once, and the first run of each setting
also goes through `compare`.
"""

from itertools import combinations, product

import numpy as np
import pandas as pd
from common import gt, header, row, runs
from scipy.special import stdtr

from gtheory.analyses.compare.api import compare_preferences

DESIGN = "system x coder x doc"
SEED = 2
CODERS = (2, 3, 5)
DOCS = (10, 50, 500)
BY_CODER = (0, 0.004, 0.03, 0.15, 0.7, 4)  # the variance of system x coder, where the residual's is 1
BY_DOC = (0.1, 1.5)
KINDS = ("scores", "0/1 scores", "preferences")
ACCEPTED = ["reversed_levels", "copied_level"]  # doubts that made-up or redrawn tables can raise
SYSTEMS = 4
TIE = 0.4  # a gap within this of 0 is a tie


def p_values(differences, kind="scores"):
    """Of runs by coders by docs: the largest of Satterthwaite's, that over coders and that over docs."""
    if differences.shape[1] > differences.shape[2]:
        differences = differences.swapaxes(1, 2)
    _, few, many = differences.shape
    rows = few * many
    size = abs(differences.mean((1, 2)))
    df = np.array([few - 1, many - 1, (few - 1) * (many - 1)])[:, None]
    by_few = differences.mean(2).var(1)
    by_many = differences.mean(1).var(1)
    residual = np.maximum(differences.var((1, 2)) - by_few - by_many, 0)
    squares = np.array([by_few, by_many, residual]) / df
    is_above = squares[:2] > squares[2] * (1 + 1e-9)
    terms = squares * np.vstack([is_above, 1 - is_above.sum(axis=0)])
    variance = terms.sum(axis=0)
    own = np.maximum(squares[:2], (kind != "scores") * (df[:2] + 1) / (12 * rows**2))
    with np.errstate(all="ignore"):
        freedom = np.maximum(variance**2 / (terms**2 / df).sum(axis=0), 1)
        tests = [(freedom, size, variance), (df[0], size, own[0]), (df[1], size, own[1])]
        if kind == "preferences":
            lead = np.minimum(size, rows / (rows + 1))
            tests.append((df[0], np.arctanh(lead) * (1 - lead**2), own[0]))
        each = np.array([2 * stdtr(own_df, -gap / np.sqrt(spread)) for own_df, gap, spread in tests])
    return np.nan_to_num(each).max(axis=0)


def compared(differences, kind="scores"):
    """Of coders by docs: the p-value that `compare` gives."""
    if kind == "preferences":
        table = pd.DataFrame(np.argwhere(np.isfinite(differences)), columns=["coder", "doc"])
        table["winner"] = np.array(["old", "tie", "new"])[differences.ravel().astype(int) + 1]
        result = compare_preferences(table, "coder x doc", score="winner", object="winner", levels=["new", "old"])
        return result.pairs["p_value"].iloc[0]
    scores = np.stack([np.maximum(differences, 0), np.maximum(-differences, 0)])
    table = pd.DataFrame(np.argwhere(np.isfinite(scores)), columns=["system", "coder", "doc"])
    study = gt.gstudy(table.assign(score=scores.ravel()), DESIGN, score="score", confidence=None, accept=ACCEPTED)
    return study.compare(object="system").pairs["p_value"].iloc[0]


def differences_of(kind, first, second):
    if kind == "scores":
        return (first - second).astype(float)
    if kind == "0/1 scores":
        return (first > 0).astype(float) - (second > 0)
    return (first - second > TIE).astype(float) - (second - first > TIE)


def error_rates(rng, coders, docs, by_coder, by_doc):
    """For each kind: the rate for a pair, that of any pair among several systems by Holm, and compare's distance."""
    shape = (SYSTEMS, runs(2000))
    scores = rng.standard_normal((*shape, coders, docs), dtype=np.float32)
    scores += rng.normal(0, np.sqrt(by_coder), (*shape, coders, 1))
    scores += rng.normal(0, np.sqrt(by_doc), (*shape, 1, docs))
    rates = []
    for kind in KINDS:
        p = np.array([p_values(differences_of(kind, *pair), kind) for pair in combinations(scores, 2)])
        first = differences_of(kind, *scores[:2, 0]).astype(float)
        apart = abs(compared(first, kind) - p_values(first[None], kind)[0]) if first.min() < 0 < first.max() else 0
        rates.append([100 * np.mean(p < 0.05), 100 * np.mean(p.min(axis=0) < 0.05 / len(p)), apart])
    return rates


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    header(
        "Data",
        "Coders",
        "One pair: mean",
        "Worst",
        f"{SYSTEMS} systems: mean",
        "Worst",
        "Most that compare's p differs",
    )
    for coders in CODERS:
        rates = np.array([error_rates(rng, coders, *setting) for setting in product(DOCS, BY_CODER, BY_DOC)])
        for kind, (one, several, apart) in zip(KINDS, rates.transpose(1, 2, 0), strict=True):
            figures = (one.mean(), one.max(), several.mean(), several.max())
            row(kind, coders, *(f"{figure:.1f}" for figure in figures), f"{apart.max():.0e}")
