"""Decisions at a cut: the model's figures against simulated sittings, and against halves of real tables."""

import numpy as np
import pandas as pd
from common import gt, header, row, shared
from scipy.special import ndtri

FIGURES = ["consistency", "kappa", "accuracy", "false_pass", "false_fail"]
# From a normal ability t and a normal error e to a score, and the cuts that are tried.
SCALES = {
    "binary items": (lambda t, e: 1.0 * (t + 1.6 * e > 0), [0.3, 0.5, 0.7]),
    "easy binary items": (lambda t, e: 1.0 * (t + 1.6 * e > -2), [0.5, 0.7, 0.9]),
    "ratings, 1 to 5": (lambda t, e: np.clip(np.rint(3 + 0.8 * t + 0.7 * e), 1, 5), [2, 3, 3.5, 4]),
    "ratings at the ceiling": (lambda t, e: np.clip(np.rint(4.3 + 0.9 * t + 0.7 * e), 1, 5), [3, 4, 4.5, 5]),
    "ratings that seldom differ": (lambda t, e: np.clip(np.rint(3 + t + 0.2 * e), 1, 5), [2, 3, 3.5, 4]),
    "normal": (lambda t, e: t + e, [-1.5, 0, 0.5, 1]),
    "lognormal": (lambda t, e: np.exp((t + e) / 2), [0.7, 1, 2]),
}


def modelled(scores, n, cuts):
    person, item = np.indices(scores.shape).reshape(2, -1)
    table = pd.DataFrame({"person": person, "item": item, "score": scores.ravel()})
    study = gt.gstudy(table, "item:person", score="score", confidence=None)
    return study.dstudy(object="person", n={"item": n}, cut=cuts).projections[FIGURES].to_numpy()


def counted(first, second, truth, cut):
    a, b, deserves = first >= cut - 1e-9, second >= cut - 1e-9, truth >= cut
    same, passes = np.mean(a == b), np.mean([a, b])
    kappa = 1 - (1 - same) / (2 * passes * (1 - passes))
    return same, kappa, np.mean(a == deserves), np.mean(a & ~deserves), np.mean(~a & deserves)


def simulated(rng):
    header("Scores", "Consistency", "Kappa", "Accuracy", "False passes", "False fails")
    grid, errors = np.linspace(-5, 5, 401), ndtri((np.arange(2000) + 0.5) / 2000)
    for name, (score, cuts) in SCALES.items():
        pilot, t, misses = score(rng.normal(size=(3000, 1)), rng.normal(size=(3000, 8))), rng.normal(size=50_000), []
        truth = np.interp(t, grid, score(grid[:, None], errors).mean(axis=1))
        for n in (1, 3, 12):
            sittings = score(t[:, None], rng.normal(size=(2, len(t), n))).mean(axis=2)
            misses += list(modelled(pilot, n, cuts) - [counted(*sittings, truth, cut) for cut in cuts])
        row(name, *(f"{miss:.3f}" for miss in np.abs(misses).max(axis=0)))


def halves(rng):
    header("Table", "Largest miss in consistency", "Mean miss")
    for name, unit in (("summeval", "doc"), ("hanna_human", "prompt")):
        misses, cuts = [], [2, 3, 4]
        for _, part in shared("real", name).groupby("criterion"):
            each = part.groupby(["system", unit])["score"].agg(list)
            scores = np.array([own for own in each if len(own) == len(each.iloc[0])], dtype=float)
            n = scores.shape[1] // 2
            mixed = rng.permuted(np.tile(scores, (20, 1)), axis=1)
            first, second = mixed[:, :n].mean(axis=1), mixed[:, n : 2 * n].mean(axis=1)
            misses += list(modelled(scores, n, cuts)[:, 0] - [np.mean((first >= c) == (second >= c)) for c in cuts])
        row(name, f"{np.abs(misses).max():.3f}", f"{np.abs(misses).mean():.3f}")


if __name__ == "__main__":
    simulated(np.random.default_rng(2))
    halves(np.random.default_rng(2))
