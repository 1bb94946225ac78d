"""Slow textbook versions of the statistics, with full matrices and loops, to test the fast ones against."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd

import gtheory as gt


def columns_of(label):
    return label.replace(":", " ").replace("(", " ").replace(")", " ").replace(" x ", " ").split()


def same_cell(table, label):
    """ZZ' of an effect."""
    if label == "residual":
        return np.eye(len(table))
    cells = table.groupby(list(dict.fromkeys(columns_of(label)))).ngroup().to_numpy()
    return (cells[:, None] == cells).astype(float)


def henderson(table, effects, y):
    """Method 1 from its definition: equate each y'Ay with its expectation, the sum of tr(A ZZ') σ²."""
    shared = [same_cell(table, effect) for effect in effects]
    forms = [z / z.sum(axis=1) - 1 / len(y) for z in shared]
    return np.linalg.solve([[np.sum(a * z) for z in shared] for a in forms], [y @ a @ y for a in forms])


def henderson_by_sums(table, effects, scores):
    """Method 1 from the cells' totals and counts (Henderson 1953), for large tables.

    `scores` may have several columns, such as the indicators of labels. Their components are added up.
    """
    table, scores = table.assign(whole=0), pd.DataFrame(scores).astype(float)

    def total(a):
        cells = scores.groupby([table[column] for column in a])
        return (cells.sum() ** 2).div(cells.size(), axis=0).to_numpy().sum()

    def weight(a, b):
        both = list(dict.fromkeys(a + b))
        return (table.groupby(both)["whole"].transform("size") / table.groupby(a)["whole"].transform("size")).sum()

    facets = [columns_of(effect) for effect in effects]
    expected = [[weight(a, b) - weight(["whole"], b) for b in facets] for a in facets]
    return np.linalg.solve(expected, [total(a) - total(["whole"]) for a in facets])


def reml_criterion(table, effects, variances, y):
    """-2 times the restricted log-likelihood of an intercept-only model."""
    return criterion_of([same_cell(table, effect) for effect in effects], variances, y)


def criterion_of(products, variances, y):
    """The same from each effect's ZZ', for a search that asks many times."""
    v = sum(variance * product for product, variance in zip(products, variances, strict=True))
    inverse = np.linalg.inv(v)
    centred = y - inverse.sum(axis=0) @ y / inverse.sum()
    return (
        np.linalg.slogdet(v)[1] + np.log(inverse.sum()) + centred @ inverse @ centred + (len(y) - 1) * np.log(2 * np.pi)
    )


def alpha(table, column, scale="nominal"):
    """Krippendorff's alpha from every pair of values."""
    units = [list(part) for _, part in table.groupby("item")[column] if len(part) > 1]
    values = [value for unit in units for value in unit]

    def distance(a, b):
        if scale == "ordinal":
            between = sum(min(a, b) <= value <= max(a, b) for value in values)
            return (between - (values.count(a) + values.count(b)) / 2) ** 2
        if scale == "multilabel":
            return len(set(a.split("|")) ^ set(b.split("|")))
        if scale == "ratio":
            return ((a - b) / (a + b)) ** 2 if a != b else 0
        return (a - b) ** 2 if scale == "interval" else a != b

    known = {(a, b): distance(a, b) for a in set(values) for b in set(values)}
    observed = sum(known[pair] / (len(unit) - 1) for unit in units for pair in permutations(unit, 2))
    return 1 - (len(values) - 1) * observed / sum(known[pair] for pair in permutations(values, 2))


def pairwise(table, column):
    units = [list(part) for _, part in table.groupby("item")[column] if len(part) > 1]
    return np.mean([np.mean([a == b for a, b in combinations(unit, 2)]) for unit in units])


def kappas(table, column, categories, quadratic=False):
    """(observed - chance) / (1 - chance), with each coefficient's chance agreement as in Gwet (2014)."""
    q = len(categories)
    points = np.array(categories, dtype=float) if quadratic else None
    weights = 1 - ((points[:, None] - points) / np.ptp(points)) ** 2 if quadratic else np.eye(q)

    def counts(by):
        return pd.crosstab(table[by], table[column]).reindex(columns=categories, fill_value=0).to_numpy()

    votes, habits = counts("item"), [row / row.sum() for row in counts("coder")]
    observed = np.mean([(r @ weights @ r - r.sum()) / (r.sum() * (r.sum() - 1)) for r in votes if r.sum() > 1])
    shares = np.mean([r / r.sum() for r in votes], axis=0)
    chance = {
        "weighted_pairwise" if quadratic else "pairwise": 0,
        "cohen_kappa": np.mean([a @ weights @ b for a, b in permutations(habits, 2)]),
        "fleiss_kappa": shares @ weights @ shares,
        "brennan_prediger": weights.sum() / q**2,
        "gwet_ac": weights.sum() / (q * (q - 1)) * shares @ (1 - shares),
    }
    return {name: (observed - expected) / (1 - expected) for name, expected in chance.items()}


def with_mean_squares(items, coders, squares):
    """Synthetic item x coder scores with exactly these three mean squares."""
    y = np.random.default_rng(0).normal(size=(items, coders))
    y -= y.mean()
    rows, columns = y.mean(axis=1, keepdims=True) + 0 * y, y.mean(axis=0) + 0 * y
    parts = zip(
        (rows, columns, y - rows - columns), squares, (items - 1, coders - 1, (items - 1) * (coders - 1)), strict=True
    )
    scores = sum(part * np.sqrt(square * df / (part**2).sum()) for part, square, df in parts)
    item, coder = np.indices(y.shape)
    return pd.DataFrame({"item": item.ravel(), "coder": coder.ravel(), "score": scores.ravel()})


DESIGNS = {
    "a x b": {"a": 7, "b": 5},
    "a:b": {"a": 4, "b": 6},
    "a x b x c": {"a": 5, "b": 4, "c": 4},
    "a x (b:c)": {"a": 5, "b": 4, "c": 3},
    "(a x b):c": {"a": 4, "b": 4, "c": 3},
    "a:b:c": {"a": 4, "b": 4, "c": 3},
    "(a:b) x (c:d)": {"a": 3, "b": 3, "c": 3, "d": 3},
    "(a:b) x (c:(d x b))": {"a": 3, "b": 3, "c": 3, "d": 3},
}


def sample(design, seed, kept=1.0):
    """Synthetic scores with random components, of which a part is kept."""
    rng = np.random.default_rng(seed)
    variances = {effect: rng.choice([0.0, 0.3, 2.0]) for effect in gt.Design(design).effects[:-1]}
    table = gt.simulate(variances | {"residual": 1.0}, design, n=DESIGNS[design], seed=seed)
    return table.sample(frac=kept, random_state=seed)
