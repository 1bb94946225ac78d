"""How often does `compare` show a difference where there is none, if coders are uneven?

`python benchmarks/compare_uneven.py [RUNS [SEED]]`. Each run fits its own G-study. In the rows of a real table,
the differences are tested against those of the whole table.
"""

import sys

import numpy as np
import pandas as pd
from common import gt, header, row, runs
from compare import population
from compare_errors import ACCEPTED, DESIGN

SYSTEMS = 5
DOCS = 30
# Coders, coders for an output, how unevenly each system draws them, and the SD of system x coder. The residual's is 1.
SETTINGS = ((8, 2, 0.0, 0.3), (8, 2, 1.5, 0.0), (8, 2, 1.5, 0.4), (20, 1, 1.5, 0.2), (4, 2, 1.0, 0.3))


# A real table, its coders, coders for an output, and the tilt.
REAL = (("hanna_llm", 10, 2, 1.5), ("summeval", 6, 2, 1.0))


def synthetic(rng, coders, by_coder):
    """Scores of systems that are all equally good, from coders who differ much in severity. And their true means."""
    scores = rng.normal(0, 1, (SYSTEMS, DOCS, coders)) + rng.normal(0, 1.5, coders) + rng.normal(0, 1, (DOCS, 1))
    scores += rng.normal(0, 0.5, (SYSTEMS, DOCS, 1)) + rng.normal(0, by_coder, (SYSTEMS, 1, coders))
    return scores, np.zeros(SYSTEMS)


def resampled(rng, whole, coders):
    systems = rng.choice(len(whole), SYSTEMS, replace=False)
    chosen = np.ix_(systems, rng.integers(whole.shape[1], size=DOCS), rng.integers(whole.shape[2], size=coders))
    return whole[chosen], whole[systems].mean(axis=(1, 2))


def study_of(rng, scores, each, tilt):
    """Keep `each` coders for an output, with every system leaning to coders of its own."""
    liking = rng.normal(0, tilt, (SYSTEMS, 1, scores.shape[2])) + rng.gumbel(size=scores.shape)
    seen = (-liking).argsort(axis=2).argsort(axis=2) < each
    table = pd.DataFrame(np.argwhere(seen), columns=["system", "doc", "coder"]).assign(score=scores[seen])
    drop = ["system x doc"] if each == 1 else []  # it cannot be told from the residual
    return gt.gstudy(table, DESIGN, score="score", confidence=None, accept=ACCEPTED, drop=drop)


def one_run(rng, scores, truth, each, tilt):
    found = study_of(rng, scores, each, tilt).compare(object="system", levels=range(SYSTEMS))
    pairs, objects = found.pairs, found.objects.sort_index()
    first, second = np.triu_indices(SYSTEMS, 1)
    gaps = truth[first] - truth[second]
    is_missed = (gaps < pairs["low"]) | (gaps > pairs["high"])
    is_any_missed = ((gaps < pairs["low_adjusted"]) | (gaps > pairs["high_adjusted"])).any()
    is_covered = (objects["low"] <= truth) & (objects["high"] >= truth)
    rates = 100 * np.array([is_missed.mean(), is_any_missed, is_covered.mean()])
    return [*rates, *(2 * (objects[name] - truth).var() for name in ("mean", "estimate"))]


def show(name, coders, each, tilt, found):
    means = np.mean(found, axis=0)
    rates = (f"{rate:.1f}" for rate in means[:3])
    row(name, f"{each} of {coders}", tilt, *rates, *(f"{error:.2f}" for error in np.sqrt(means[3:])))


if __name__ == "__main__":
    rng = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    header("Data", "Coders", "Tilt", "One pair", "Any pair", "Mean covered", "Error of a gap: plain", "Adjusted")
    for coders, each, tilt, by_coder in SETTINGS:
        found = [one_run(rng, *synthetic(rng, coders, by_coder), each, tilt) for _ in range(runs(100))]
        show(f"system x coder {by_coder}", coders, each, tilt, found)
    for name, coders, each, tilt in REAL:
        whole = population(name)
        found = [one_run(rng, *resampled(rng, whole, coders), each, tilt) for _ in range(runs(100))]
        show(name, coders, each, tilt, found)
