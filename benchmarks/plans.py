"""How the time of a whole plan grows with its free facets. Pilots are synthetic, and times are of the processor.

Three and five facets are timed three times in turn, and the quickest run of each counts.
`python benchmarks/plans.py SEED` draws other components.
"""

import time
from functools import partial

import numpy as np
from common import header, peak_gb, row, runs

import gtheory as gt

FACETS = ("item", "coder", "occasion", "task", "prompt", "form", "site", "run")


def request(free, levels, seed, **goal):
    """A plan from a pilot of 50 items and so many `levels` of each other facet."""
    facets, rng = FACETS[: free + 1], np.random.default_rng(seed)
    design = gt.Design(" x ".join(facets))
    parts = {effect: rng.uniform(0.2, 1) * 0.4 / 1.6 ** effect.count(" x ") for effect in design.effects}
    study = gt.from_components(parts | {"item": 1}, design, n=dict.fromkeys(facets, levels) | {"item": 50})
    return partial(study.plan, object="item", cost={"label": 1, "coder": 50}, **goal)


def timed(plan):
    start = time.process_time()
    try:
        left_out = {note.code for note in plan().notes} & {"no_frontier", "rules_not_searched"}
        outcome = ", ".join(sorted(left_out)) or "whole"
    except gt.GTheoryError:
        outcome = "refused"
    return time.process_time() - start, outcome


if __name__ == "__main__":
    seed = runs(0)
    header("Goal", "Pilot's levels", "Free facets", "Seconds", "Times three facets", "Outcome")
    for name, levels, more, goal in (
        ("Target 0.8", 5, (7,), {"target": 0.8}),
        ("Target 0.8, assurance 0.9", 5, (6,), {"target": 0.8, "assurance": 0.9}),
        ("Target 0.8, assurance 0.9", 3, (7,), {"target": 0.8, "assurance": 0.9}),
        ("Difference 1", 5, (), {"difference": 1}),
    ):
        turns = [(free, timed(request(free, levels, seed, **goal))) for free in (3, 5, 3, 5, 3, 5, *more)]
        best = {free: min(run for size, run in turns if size == free) for free, _ in turns}
        for free, (seconds, outcome) in best.items():
            row(name, levels, free, f"{seconds:.2f}", f"{seconds / best[3][0]:.1f}", outcome)
    print(f"\nSeven free facets: {peak_gb(f'import plans; plans.request(7, 5, {seed}, target=0.8)()'):.2f} GB")
