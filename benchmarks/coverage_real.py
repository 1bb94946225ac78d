"""How often 95% intervals hold the truth on samples from real tables, and their interval scores.

    python benchmarks/coverage_real.py [RUNS] [tuning | duck | held | systems | teams | other_teams]

A complete real table is the population. Each facet's levels are drawn with replacement, and repeats get new ids, so the
random-effects model holds exactly, and the true components are the mean squared effects of the whole table. The
interval score is the width plus 40 times the distance by which an interval misses; lower is better.

The groups of teams measure `given`. Each run takes a real team, holds it, and draws only the items. The truth is what
that team would show on endless items. A name such as "dices = unsure" is that label against all others.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, row, runs, shared

from gtheory.core.doubts import CODES

LABELS = {
    "masc_fair": ("real", "item", "annotator", "label"),
    "crowd_duck": ("gold", "item", "coder", "label"),
    "pref_pandalm": ("judges", "pair", "coder", "choice"),
    "alt_cebab_aspects": ("judges", "item", "coder", "label"),
}
ACCEPTED = list(CODES)  # a coder who is drawn twice looks copied, and the codes of labels look like odd scores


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
        design = " x ".join(table.columns[:-1])
        g = gt.gstudy(table, design, score="score", scale=scale, method=method, seed=seed, accept=ACCEPTED)
        got, parts = g.dstudy(object="item", n=n, design=design).projections.iloc[0], g.components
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


@cache
def panel(name):
    """Items by coders: scores, or the codes of labels. NaN where a coder did not see an item."""
    source, _, label = name.partition(" = ")
    if source == "dices":
        wide = shared("panels", source).set_index("item")
    elif source in ("sentiment", "trec", "zencrowd"):
        table = shared("panels", source).drop_duplicates(["item", "coder"])
        busiest = table["coder"].value_counts().index[:12]
        wide = table[table["coder"].isin(busiest)].pivot(index="item", columns="coder", values="label")
    else:
        cube = population(source)
        if cube.shape[-1] == 1:
            return cube[..., 0], "interval"
        wide = pd.DataFrame(cube.argmax(axis=-1))
    codes, labels = pd.factorize(wide.to_numpy().ravel())
    values = np.where(codes < 0, np.nan, codes).reshape(wide.shape)
    if label == "rare":  # the label that is nearest to a twentieth of all
        label = labels[np.abs(np.bincount(codes[codes >= 0]) / (codes >= 0).sum() - 0.05).argmin()]
    return (values if label == "" else 1.0 * (values == list(map(str, labels)).index(str(label)))), "nominal"


def real_team(name, coders, rng):
    """The answers of a random team, on the items that all of it saw. They are at least 100, and not all alike."""
    values, _ = panel(name)
    while True:
        team = values[:, rng.choice(values.shape[1], coders, replace=False)]
        team = team[~np.isnan(team).any(axis=1)]
        if len(team) >= 100 and np.ptp(team):
            return team


def team_truth(team, scale):
    """One coder's generalizability and dependability, as the team would show them on endless items."""
    cube = team[..., None] if scale == "interval" else 1.0 * (team[..., None] == np.unique(team))
    cube = cube - cube.mean(axis=(0, 1))
    items = cube.mean(axis=1, keepdims=True)
    coders = cube.mean(axis=0, keepdims=True)
    size = team.shape[1]
    error = ((cube - items - coders) ** 2).sum() / len(team) / (size - 1)
    universe = (items**2).sum() / len(team) - error / size
    return np.maximum(universe / (universe + error + np.array([0, (coders**2).sum() / (size - 1)])), 0)


def team_trial(setting):
    """Coverage, how often the lower limit is too high, and the median distance of the limits from alpha's."""
    name, items, coders = setting
    scale = panel(name)[1]
    results = []
    for seed in range(runs(1000)):
        rng = np.random.default_rng(seed)
        team = real_team(name, coders, rng)
        table = pd.DataFrame(np.ndindex(items, coders), columns=["item", "coder"])
        table["score"] = team[rng.integers(len(team), size=items)].ravel()
        if table["score"].nunique() == 1:
            continue
        g = gt.gstudy(table, "item x coder", score="score", scale=scale, seed=seed, accept=ACCEPTED)
        got = g.dstudy(object="item", n={"coder": 1}, given="coder").projections.iloc[0]
        low, high = (
            got[[f"generalizability_{end}", f"dependability_{end}"]].to_numpy(float) for end in ("low", "high")
        )
        want = team_truth(team, scale)
        apart = [np.nan, np.nan]
        if seed < 40:
            agreement = gt.agreement(table, item="item", coder="coder", label="score", scale=scale, accept=ACCEPTED)
            apart = [low[1], high[1]] - agreement.coefficients.loc["alpha", ["low", "high"]].to_numpy(float).clip(0)
        results.append([100 * ((low <= want) & (want <= high)), 100 * (low > want), apart])
    covered, above, apart = np.array(results).transpose(1, 0, 2)
    return covered.mean(axis=0), above.mean(axis=0), np.nanmedian(np.abs(apart), axis=0)


def report_teams(group):
    header("Table", "Design", "Coverage", "Lower limit too high", "From alpha's lower / upper limit")
    for (name, items, coders), result in zip(TEAMS[group], in_parallel(team_trial, TEAMS[group]), strict=True):
        row(
            name,
            f"{items} x {coders}",
            *(f"{a:.{d}f} / {b:.{d}f}" for (a, b), d in zip(result, (1, 1, 3), strict=True)),
        )


TEAMS = {
    "teams": [
        ("dices", 100, 3),
        ("dices = unsure", 100, 3),
        ("dices = unsure", 300, 5),
        ("masc_fair", 50, 2),
        ("masc_fair = rare", 100, 3),
        ("masc_fair = rare", 300, 2),
        ("masc_fair = 3", 200, 3),
        ("hanna_llm", 30, 3),
        ("hanna_llm", 100, 3),
        ("hanna_llm", 200, 2),
    ],
    "other_teams": [
        ("sentiment", 100, 3),
        ("trec", 100, 2),
        ("zencrowd", 200, 3),
        ("crowd_duck", 50, 5),
        ("pref_pandalm = rare", 200, 3),
        ("alt_cebab_aspects = rare", 200, 3),
        ("summeval, coherence", 100, 3),
        ("summeval, consistency", 100, 3),
    ],
}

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
    for group in sys.argv[2:] or GROUPS | TEAMS:
        print(f"\n{group}")
        if group in TEAMS:
            report_teams(group)
            continue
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
