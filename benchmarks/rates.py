"""How often a diagnosis of counted rates gives advice where nothing differs, and finds a hard consonant.

The data are synthetic: 24 consonants with Zipf frequencies, 2 granularities, 4 teams and 2 materials.
"""

import numpy as np
import pandas as pd
from common import gt, runs

DESIGN = "consonant x granularity x team x material"
STUDIES = runs(100)
HARD = "c3"


def simulate(rng: np.random.Generator, fall: float, are_shared: bool) -> pd.DataFrame:
    """Agreement is 0.85, less `fall` for one consonant. Shared tokens are as hard for every team and granularity."""
    rows = []
    for rank in range(1, 25):
        tokens = max(1, round(200 / rank**1.5))
        rate = 0.85 - fall * (f"c{rank}" == HARD)
        for material in ("speech", "test"):
            chances = rng.beta(2 * rate, 2 * (1 - rate), tokens) if are_shared else np.full(tokens, rate)
            for granularity in ("broad", "narrow"):
                for team in "ABCD":
                    agreed = rng.random(tokens) < chances
                    rows.append((f"c{rank}", granularity, team, material, tokens, agreed.mean()))
    return pd.DataFrame(rows, columns=["consonant", "granularity", "team", "material", "n_items", "pairwise"])


def main() -> None:
    rng = np.random.default_rng(1)
    for fall in (0.0, 0.25):
        for are_shared in (False, True):
            advised = found = 0
            for _ in range(STUDIES):
                rates = simulate(rng, fall, are_shared)
                study = gt.gstudy(rates, DESIGN, score="pairwise", size="n_items", confidence=None)
                diagnosis = study.diagnose(object=None)
                advised += any(finding.remedy for finding in diagnosis.findings)
                found += HARD in set(diagnosis.levels.query("flagged")["level"])
            print(f"fall {fall}, shared tokens {are_shared}: advice in {advised}, {HARD} named in {found} of {STUDIES}")


if __name__ == "__main__":
    main()
