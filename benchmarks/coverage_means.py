"""How often the 95% interval of a mean holds the truth on samples from real tables, beside the usual formula's.

    python benchmarks/coverage_means.py [RUNS] [tuning | held]

A complete real table is the population. The levels of each random facet are drawn with replacement and get new ids, so
the true mean is the whole table's. Where there are systems, each one's mean is checked.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from common import gt, header, row, runs, shared
from scipy.special import stdtrit

from gtheory.analyses.means.uncertainty import mean_errors

# For each case: the table, the score, and how many levels of each random facet are drawn.
CASES = {
    "tuning": [
        ("tau_airline", "reward", {"task_id": 50, "trial": 4}),
        ("tau_airline", "reward", {"task_id": 20, "trial": 2}),
        ("summeval", "coherence", {"doc": 50, "annotator": 2}),
        ("summeval", "coherence", {"doc": 50, "annotator": 3}),
        ("summeval", "relevance", {"doc": 100, "annotator": 5}),
        ("summeval", "relevance", {"doc": 20, "annotator": 10}),
        ("summeval", "fluency", {"doc": 50, "annotator": 3}),
        ("summeval", "consistency == 5", {"doc": 50, "annotator": 3}),
        ("summeval", "coherence == 1", {"doc": 50, "annotator": 3}),
    ],
    "held": [
        ("hanna_llm", "score", {"prompt": 50, "judge": 3, "template": 2}),
        ("hanna_llm", "score", {"prompt": 50, "judge": 5, "template": 4}),
        ("hanna_llm", "score", {"prompt": 20, "judge": 10, "template": 4}),
        ("hanna_llm", "score", {"prompt": 30}),
        ("hanna_llm", "score >= 4", {"prompt": 50, "judge": 5, "template": 4}),
        ("hanna_llm", "score >= 4", {"prompt": 50}),
    ],
}


@cache
def population(name, score):
    """The scores as an array with an axis for each facet, and the facets' names."""
    table = shared("evals" if name == "tau_airline" else "real", name)
    if name == "summeval":
        table = table.pivot(index=["system", "doc", "annotator"], columns="criterion", values="score")
    else:
        table = table.set_index(list(table.columns[:-1]))
    scores = table.eval(score).astype(float).sort_index()
    return scores.to_numpy().reshape(scores.index.levshape), list(scores.index.names)


def sample(case, rng):
    """Draw a table, and return it with its facets and the true means."""
    name, score, sizes = case
    cube, facets = population(name, score)
    truth = cube.reshape(len(cube) if "system" in facets else 1, -1).mean(axis=1)
    for facet, size in sizes.items():
        axis = facets.index(facet)
        cube = cube.take(rng.integers(cube.shape[axis], size=size), axis)
    return cube, facets, truth


@cache
def layout_of(facets, shape):
    """The layout of a complete table, which is the same in every run."""
    table = pd.MultiIndex.from_product(map(range, shape), names=facets).to_frame(index=False)
    table["score"] = np.random.default_rng(0).normal(size=len(table))
    return gt.gstudy(table, " x ".join(facets), score="score", confidence=None)._observations.layout


def one_run(case, seed):
    cube, facets, truth = sample(case, np.random.default_rng(seed))
    systems = frozenset(facets) & {"system"}
    fixed = frozenset(facets) - systems - frozenset(case[2])
    means = mean_errors(layout_of(tuple(facets), cube.shape), cube.ravel(), systems, fixed, None, 0.95)
    usual = stdtrit(cube.size / len(truth) - 1, 0.975) * means["naive_error"]
    is_covered = (means["low"] <= truth) & (truth <= means["high"])
    return is_covered.mean(), (abs(means["mean"] - truth) <= usual).mean()


if __name__ == "__main__":
    header("Table", "Score", "Drawn", "Coverage", "Usual formula")
    for case in CASES[sys.argv[2] if len(sys.argv) > 2 else "tuning"]:
        ours, usual = np.mean([one_run(case, seed) for seed in range(runs(200))], axis=0)
        row(*case[:2], ", ".join(f"{size} {facet}" for facet, size in case[2].items()), f"{ours:.1%}", f"{usual:.1%}")
