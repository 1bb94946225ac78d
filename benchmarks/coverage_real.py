"""How often 95% intervals hold the truth on samples from real tables, and their interval scores.

    python benchmarks/coverage_real.py [RUNS] [tuning | duck | held | systems]

A complete real table is the population. Each facet's levels are drawn with replacement, and repeats get new ids, so the
random-effects model holds exactly, and the true components are the mean squared effects of the whole table. The
interval score is the width plus 40 times the distance by which an interval misses; lower is better. To score another
version of the package, put it first on PYTHONPATH.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, row, runs, shared

LABELS = {
    "masc_fair": ("real", "item", "annotator", "label"),
    "crowd_duck": ("gold", "item", "coder", "label"),
    "pref_pandalm": ("judges", "pair", "coder", "choice"),
    "alt_cebab_aspects": ("judges", "item", "coder", "label"),
}


def _cube(table, facets, column, is_label=False):
    """The table as an array with an axis for each facet, and a last one for the score or each label's indicator."""
    values = pd.get_dummies(table[column]).to_numpy(float) if is_label else table[[column]].to_numpy(float)
    codes = [table.groupby(facet).ngroup().to_numpy() for facet in facets]
    cube = np.full([*(code.max() + 1 for code in codes), values.shape[1]], np.nan)
    cube[tuple(codes)] = values
    return cube[:, ~np.isnan(cube).any(axis=(0, *range(2, cube.ndim)))]  # the coders who labelled everything


@cache
def population(name):
    source, _, part = name.partition(", ")
    if source in LABELS:
        folder, *facets, label = LABELS[source]
        return _cube(shared(folder, source), facets, label, is_label=True)
    table = shared("real", source)
    if source == "summeval":
        table = table[table["criterion"] == part.removesuffix(" by system")]
    coder, material = (["judge", "template"], "prompt") if source == "hanna_llm" else ("annotator", "doc")
    by_system = name.endswith("by system")
    return _cube(table, ["system", coder, material] if by_system else [["system", material], coder], "score")


@cache
def truth(name):
    """Each effect's mean square in the population, in the order of a G-study's components."""
    cube = population(name)
    facets, found = range(cube.ndim - 1), {}
    for effect in (axes for size in facets for axes in combinations(facets, size + 1)):
        part = cube
        for axis in facets:
            mean = part.mean(axis, keepdims=True)
            part = part - mean if axis in effect else mean
        found[effect] = (part**2).sum(axis=-1).mean()
    return found


def sample(name, sizes, each, rng):
    """`each` coders for an item, if given, and with workloads that differ by a factor of about seven."""
    cube = population(name)
    cube = cube[np.ix_(*(rng.integers(total, size=size) for total, size in zip(cube.shape, sizes, strict=False)))]
    table = pd.DataFrame(np.indices(sizes).reshape(len(sizes), -1).T, columns=["item", "coder", "doc"][: len(sizes)])
    values = cube.reshape(len(table), -1)
    table["score"] = values[:, 0] if values.shape[1] == 1 else values.argmax(axis=1)
    if each:
        keys = np.linspace(0, 2, sizes[1]) + rng.gumbel(size=sizes)
        table = table[(keys >= np.sort(keys)[:, [-each]]).ravel()]
    return table


def trial(setting):
    name, sizes, each, method = setting
    true, found = truth(name), []
    n = {"coder": each or sizes[1]} | ({"doc": sizes[2]} if sizes[2:] else {})
    errors = {e: v / np.prod([[1, *n.values()][axis] for axis in e]) for e, v in true.items() if e != (0,)}
    totals = sum(v for e, v in errors.items() if 0 in e), sum(errors.values())
    want = np.array([*(true[0,] / (true[0,] + error) for error in totals), *true.values()])
    for seed in range(runs(1000)):
        table = sample(name, sizes, each, np.random.default_rng(seed))
        scale = "nominal" if population(name).shape[-1] > 1 else "interval"
        g = gt.gstudy(table, " x ".join(table.columns[:-1]), score="score", scale=scale, method=method, seed=seed)
        got, parts = g.dstudy(object="item", n=n).projections.iloc[0], g.components
        found.append(
            [[got[f"generalizability_{end}"], got[f"dependability_{end}"], *parts[end]] for end in ("low", "high")]
        )
    low, high = np.array(found).transpose(1, 0, 2)
    score = high - low + 40 * (np.maximum(low - want, 0) + np.maximum(want - high, 0))
    return (
        100 * ((low <= want) & (want <= high)).mean(axis=0),
        100 * (low > want).mean(axis=0),
        np.nanmean(score, axis=0),
    )


GROUPS = {
    "tuning": [
        ("masc_fair", (100, 3), 0, "anova"),
        ("masc_fair", (300, 5), 0, "anova"),
        ("masc_fair", (200, 12), 3, "anova"),
        ("masc_fair", (200, 12), 3, "reml"),
        ("hanna_llm", (50, 3), 0, "anova"),
        ("hanna_llm", (300, 3), 0, "anova"),
        ("hanna_llm", (200, 5), 0, "reml"),
        ("hanna_llm", (100, 20), 0, "anova"),
        ("hanna_llm", (200, 12), 3, "anova"),
        ("hanna_llm", (200, 12), 3, "reml"),
    ],
    "duck": [
        ("crowd_duck", (100, 3), 0, "anova"),
        ("crowd_duck", (100, 8), 0, "anova"),
        ("crowd_duck", (200, 20), 5, "anova"),
        ("crowd_duck", (200, 20), 5, "reml"),
    ],
    "held": [
        ("pref_pandalm", (100, 3), 0, "anova"),
        ("pref_pandalm", (200, 12), 3, "reml"),
        ("alt_cebab_aspects", (100, 5), 0, "anova"),
        ("alt_cebab_aspects", (200, 12), 3, "anova"),
        ("summeval, coherence", (100, 3), 0, "anova"),
        ("summeval, relevance", (300, 5), 0, "anova"),
        ("summeval, fluency", (200, 10), 3, "anova"),
        ("summeval, consistency", (200, 10), 3, "reml"),
    ],
    "systems": [
        ("hanna_llm, by system", (10, 3, 30), 0, "anova"),
        ("hanna_llm, by system", (10, 10, 30), 0, "anova"),
        ("summeval, coherence by system", (16, 3, 50), 0, "anova"),
    ],
}

if __name__ == "__main__":
    for group in sys.argv[2:] or GROUPS:
        print(f"\n{group}")
        header("Table", "Design", "Method", "Coverage", "Lower limit too high", "Interval score", "Components")
        results = list(in_parallel(trial, GROUPS[group]))
        for (name, sizes, each, method), (covered, above, score) in zip(GROUPS[group], results, strict=True):
            design = f"{sizes[0]} x {f'{each} of ' if each else ''}" + " x ".join(map(str, sizes[1:]))
            cells = [
                " / ".join(format(value, spec) for value in part)
                for part, spec in ((covered[:2], ".1f"), (above[:2], ".1f"), (score[:2], ".3f"), (covered[2:], ".0f"))
            ]
            row(name, design, method.upper(), *cells)
        means = np.mean([[part[:2] for part in result] for result in results], axis=0)
        row("Mean", "", "", *(f"{a:.{d}f} / {b:.{d}f}" for (a, b), d in zip(means, (1, 1, 3), strict=True)), "")
