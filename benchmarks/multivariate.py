"""Multivariate studies of synthetic normal scores: the time for ten variables, and the coverage of 95% intervals."""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs, seconds

ITEM = np.array([[1.0, 0.7, 0.3], [0.7, 0.8, 0.4], [0.3, 0.4, 0.6]])
CODER = np.array([[0.2, 0.1, 0.05], [0.1, 0.15, 0.05], [0.05, 0.05, 0.1]])
ERROR = np.array([[0.8, 0.3, 0.1], [0.3, 0.7, 0.2], [0.1, 0.2, 0.9]])
NAMES, PLANNED = ["a", "b", "c"], 3
WEIGHTS = (np.array([0.5, 0.3, 0.2]), np.array([1.0, 0.0, -1.0]))  # a total, and a difference
# Items, coders, coders for an item, whether the variables share the coders, and the share of scores missing.
SETTINGS = (
    (30, 3, 3, True, 0.0),
    (100, 5, 5, True, 0.0),
    (20, 12, 12, True, 0.0),
    (100, 10, 3, True, 0.0),
    (80, 4, 4, True, 0.2),
    (200, 3, 3, True, 0.4),
    (50, 4, 4, False, 0.0),
    (100, 10, 3, False, 0.0),
)


def coverage(job):
    (items, coders, each, is_shared, gaps), repeats = job
    rng, hits = np.random.default_rng([items, coders, each]), []
    coder_part, error = (matrix if is_shared else np.diag(matrix.diagonal()) for matrix in (CODER, ERROR))
    for seed in range(repeats):
        item, coder = panels(rng, items, coders, each)
        parts = ((ITEM, items, item), (coder_part, coders, coder), (error, len(item), slice(None)))
        scores = sum(rng.multivariate_normal(np.zeros(3), matrix, size)[rows] for matrix, size, rows in parts)
        scores[rng.random(scores.shape) < gaps] = np.nan
        table = pd.DataFrame(scores, columns=NAMES).assign(item=item, coder=coder)
        study = gt.mgstudy(table, "item x coder", score=NAMES, linked=None if is_shared else "item", seed=seed)
        checks = []
        for weights in WEIGHTS:
            made = study.dstudy(object="item", weights=dict(zip(NAMES, weights, strict=True)), n={"coder": PLANNED})
            total, true = made.projections.iloc[-1], weights @ ITEM @ weights
            for name, noise in (("generalizability", error), ("dependability", error + coder_part)):
                truth = true / (true + weights @ noise @ weights / PLANNED)
                checks.append(total[f"{name}_low"] <= truth <= total[f"{name}_high"])
        for effect, matrix in (("item", ITEM), ("item x coder", error)):
            pairs = study.covariances.query(f"effect == {effect!r} and a != b")
            truth = (matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal())))[np.triu_indices(3, 1)]
            checks.append(((pairs["low"] <= truth) & (truth <= pairs["high"])).mean() if len(pairs) else np.nan)
        hits.append(checks)
    return 100 * np.mean(hits, axis=0)


def speed():
    rng = np.random.default_rng(0)
    item, coder = panels(rng, 20_000, 50, 5)
    names = [f"v{k}" for k in range(10)]
    scores = (
        rng.normal(size=(20_000, 10))[item] + rng.normal(0, 0.4, (50, 10))[coder] + rng.normal(size=(len(item), 10))
    )
    table = pd.DataFrame(scores, columns=names).assign(item=item, coder=coder)
    header("Ten variables on 100,000 rows", "mgstudy (s)", "One gstudy (s)", "Ratio")
    for name, level in (("With intervals", 0.95), ("Without", None)):
        ours = seconds(lambda c=level: gt.mgstudy(table, "item x coder", score=names, confidence=c).covariances)
        one = seconds(lambda c=level: gt.gstudy(table, "item x coder", score="v0", confidence=c).components)
        row(name, f"{ours:.3f}", f"{one:.3f}", f"{ours / one:.1f}")


if __name__ == "__main__":
    speed()
    header("Study", "Total", "Difference", "Correlations of universe scores", "Correlations of errors")
    jobs = [(setting, runs(500)) for setting in SETTINGS]
    for (items, coders, each, is_shared, gaps), x in zip(SETTINGS, in_parallel(coverage, jobs), strict=True):
        name = f"{items} items, {each} of {coders} {'shared' if is_shared else 'separate'} coders"
        pairs = (f"{x[0]:.1f} / {x[1]:.1f}", f"{x[2]:.1f} / {x[3]:.1f}")
        row(name + f", {gaps:.0%} missing" * bool(gaps), *pairs, f"{x[4]:.1f}", f"{x[5]:.1f}".replace("nan", "-"))
