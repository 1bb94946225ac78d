"""How often a meta-analysis's 95% intervals hold the truth, when synthetic studies give several rates each."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import gtheory as gt

RUNS, TRUTH = 500, 1.0


def covered(studies: int, rng: np.random.Generator, study: str | None) -> list[bool]:
    """For the pooled rate, and for a moderator of no effect that marks a third of the studies."""
    owner = np.repeat(np.arange(studies), rng.choice([1, 2, 3, 5, 12], studies))
    logits = TRUTH + rng.normal(0, 0.6, studies)[owner] + rng.normal(0, 0.3, len(owner))
    n = rng.integers(100, 1000, len(owner))
    table = pd.DataFrame({"paper": owner, "n": n, "yes": rng.binomial(n, expit(logits)), "marked": owner % 3 // 2})
    found = gt.meta_analysis(table, n="n", events="yes", study=study, moderators="marked")
    pooled, slope = found.pooled, found.coefficients.iloc[1]
    return [pooled["low"] < expit(TRUTH) < pooled["high"], slope["low"] < 0 < slope["high"]]


if __name__ == "__main__":
    warnings.simplefilter("ignore", gt.GTheoryWarning)
    for studies in (6, 12, 30):
        for study in ("paper", None):
            rng = np.random.default_rng(studies)
            pooled, slope = np.mean([covered(studies, rng, study) for _ in range(RUNS)], axis=0)
            print(f"{studies} studies, study={study}: pooled rate {pooled:.1%}, moderator {slope:.1%}", flush=True)
