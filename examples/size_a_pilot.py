"""How large must a pilot be for the interval of dependability to be at most 0.15 wide? By simulation."""

from statistics import median

import gtheory as gt

ASSUMED = {"item": 1.0, "coder": 0.1, "item x coder": 0.7}
WANTED = 0.15


def width(items, coders, seed, intervals):
    pilot = gt.simulate(ASSUMED, "item x coder", n={"item": items, "coder": coders}, seed=seed)
    study = gt.gstudy(pilot, "item x coder", score="score", intervals=intervals)
    row = study.dstudy(object="item", n={"coder": 3}).projections.iloc[0]
    return row["dependability_high"] - row["dependability_low"]


for items, coders in [(30, 3), (100, 3), (100, 6), (100, 10), (100, 20)]:
    typical = median(width(items, coders, seed, "robust") for seed in range(7))
    textbook = median(width(items, coders, seed, "normal") for seed in range(7))
    verdict = "(enough)" if typical <= WANTED else ""
    print(f"{items} items, {coders} coders: width {typical:.2f}, by the textbook {textbook:.2f}", verdict)
