"""How often a meta-analysis's 95% intervals hold the truth, when synthetic studies give one rate or several."""

import numpy as np
import pandas as pd
from common import gt, runs
from scipy.special import expit

RUNS, TRUTH = runs(500), 1.0


def covered(studies: int, rng: np.random.Generator, test: str | None) -> list[bool]:
    """For the pooled rate, and for a moderator of no effect that marks a third of the studies, and a new study."""
    owner = np.repeat(np.arange(studies), rng.choice([1, 2, 3, 5, 12], studies))
    logits = TRUTH + rng.normal(0, 0.6, studies)[owner] + rng.normal(0, 0.3, len(owner))
    n = rng.integers(100, 1000, len(owner))
    table = pd.DataFrame({"paper": owner, "n": n, "yes": rng.binomial(n, expit(logits)), "marked": owner % 3 // 2})
    found = gt.meta_analysis(table, n="n", events="yes", test=test, moderators="marked")
    pooled, slope = found.pooled, found.coefficients.iloc[1]
    new = expit(TRUTH + rng.normal(0, np.hypot(0.6, 0.3)))
    is_foreseen = pooled["prediction_low"] < new < pooled["prediction_high"]
    return [pooled["low"] < expit(TRUTH) < pooled["high"], slope["low"] < 0 < slope["high"], is_foreseen]


def covered_alone(studies: int, spread: float, rng: np.random.Generator, test: str | None) -> bool:
    """For the pooled rate, where each study gives one rate and their logits have this standard deviation."""
    n = rng.integers(100, 1000, studies)
    table = pd.DataFrame({"n": n, "yes": rng.binomial(n, expit(rng.normal(TRUTH, spread, studies)))})
    pooled = gt.meta_analysis(table, n="n", events="yes", test=test).pooled
    return bool(pooled["low"] < expit(TRUTH) < pooled["high"])


if __name__ == "__main__":
    for studies in (6, 12, 30):
        for test in (None, "z"):
            rng = np.random.default_rng(studies)
            pooled, slope, new = np.mean([covered(studies, rng, test) for _ in range(RUNS)], axis=0)
            print(f"{studies} studies, test={test}: pooled {pooled:.1%}, moderator {slope:.1%}, new study {new:.1%}")
    for studies in (3, 5, 10):
        for spread in (0.0, 0.2, 0.6):
            for test in (None, "z"):
                rng = np.random.default_rng(studies)
                pooled = np.mean([covered_alone(studies, spread, rng, test) for _ in range(RUNS)])
                print(f"{studies} studies of one rate, spread {spread}, test={test}: {pooled:.1%}", flush=True)
