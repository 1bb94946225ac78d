"""How often the 95% intervals of the SEMs and of Phi(lambda) hold the truth, on synthetic normal scores."""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, panels, row, runs

from gtheory.analyses.dstudy.projection import project
from gtheory.analyses.dstudy.weights import Scenario

ITEM, CODER, ERROR, PLANNED = 1.0, 0.2, 0.8, 3
CUTS = (0.0, 0.3, 2.0)  # the true mean is 0
SETTINGS = ((20, 3, 3), (50, 2, 2), (100, 5, 5), (15, 10, 10), (60, 8, 3))  # items, coders, and coders for an item


def coverage(job):
    (items, coders, each), repeats = job
    rng, absolute, hits = np.random.default_rng([items, coders]), (CODER + ERROR) / PLANNED, []
    for seed in range(repeats):
        item, coder = panels(rng, items, coders, each)
        score = rng.normal(0, ITEM**0.5, items)[item] + rng.normal(0, CODER**0.5, coders)[coder]
        table = pd.DataFrame({"item": item, "coder": coder, "score": score + rng.normal(0, ERROR**0.5, len(item))})
        study = gt.gstudy(table, "item x coder", score="score", seed=seed)
        case = Scenario(study._fit, study._fit.lattice, frozenset({"item"}), n={"coder": PLANNED})
        found = [project([case], cut).iloc[0] for cut in CUTS]  # a D-study's table, without the time for its notes
        checks = [(found[0], "relative_sem", (ERROR / PLANNED) ** 0.5), (found[0], "absolute_sem", absolute**0.5)]
        for one, cut in zip(found, CUTS, strict=True):
            checks.append((one, "cut_dependability", (ITEM + cut**2) / (ITEM + cut**2 + absolute)))
        hits.append([one[f"{name}_low"] <= truth <= one[f"{name}_high"] for one, name, truth in checks])
    return 100 * np.mean(hits, axis=0)


if __name__ == "__main__":
    header("Study", "Relative SEM", "Absolute SEM", *(f"Φ(λ), cut {cut:g} SD from the mean" for cut in CUTS))
    jobs = [(setting, runs(1000)) for setting in SETTINGS]
    for (items, coders, each), found in zip(SETTINGS, in_parallel(coverage, jobs), strict=True):
        row(f"{items} items, {each} of {coders} coders", *(f"{value:.1f}" for value in found))
