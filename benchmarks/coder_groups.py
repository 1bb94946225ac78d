"""How often groups of coders are said to differ: `python benchmarks/coder_groups.py [RUNS]`.

On real tables the coders are dealt into groups at random, so every alarm is false. The other panels are synthetic.
"""

import sys

import numpy as np
from common import panels, shared

import gtheory as gt
from gtheory.analyses.agreement.coder_groups import compare_groups
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.response import Scores
from gtheory.design.partitions import Partition

ITEMS = 100


def real_tables():
    """Yield each table's name and labels, and the sizes of the groups to draw."""
    dices = shared("panels", "dices").melt("item", var_name="coder")
    tables = {
        "DICES": (dices, "item", "coder", "value", [(3, 3), (3, 20), (10, 10)]),
        "Sentiment": (shared("panels", "sentiment"), "item", "coder", "label", [(10, 40)]),
        "ZenCrowd": (shared("panels", "zencrowd"), "item", "coder", "label", [(30, 30)]),
        "MQM": (shared("real", "mqm_ende"), ["system", "doc", "segment"], "annotator", "score", [(5, 5)]),
        "ConvAbuse": (shared("real", "convabuse"), "item", "annotator", "severity", [(4, 4)]),
    }
    for name, (table, item, coder, label, cases) in tables.items():
        options = {"duplicates": "first", "confidence": None}
        labels = gt.agreement(table, item=item, coder=coder, label=label, **options)._labels
        for sizes in cases:
            yield name, labels, sizes


def dealt(rng, labels, sizes):
    groups = np.full(labels.coders.size, "", dtype=object)
    groups[rng.permutation(len(groups))[: sum(sizes)]] = np.repeat(list("ab"), sizes)
    return labels, groups


def synthetic(rng, sizes, each=None, gap=0.0, spread=1.0, view=0.0):
    """Scores with SDs of 1 for items, 0.3 for coders and 0.8 for noise. The first group differs as the options say."""
    groups = np.repeat(["a", "b"], sizes).astype(object)
    item, coder = panels(rng, ITEMS, len(groups), each or len(groups))
    is_first = groups[coder] == "a"
    error = rng.normal(0, 0.3, len(groups))[coder] + rng.normal(0, 0.8, len(item))
    score = rng.normal(size=ITEMS)[item] + error * np.where(is_first, spread, 1)
    score += is_first * (gap + rng.normal(0, view, ITEMS)[item])
    response = Scores(score)
    coders = Partition.of(coder, len(groups))
    return ItemCoderLabels(Partition(item, ITEMS), coders, *response.coded(), response), groups[np.unique(coder)]


SYNTHETIC = {
    "No gap, 5 and 5": {"sizes": (5, 5)},
    "No gap, 3 and 20, the few twice as varied": {"sizes": (3, 20), "spread": 2},
    "No gap, 3 and 20, the few half as varied": {"sizes": (3, 20), "spread": 0.5},
    "No gap, 20 and 20, two an item": {"sizes": (20, 20), "each": 2},
    "Gap of 0.6, 3 and 3": {"sizes": (3, 3), "gap": 0.6},
    "Gap of 0.6, 5 and 5": {"sizes": (5, 5), "gap": 0.6},
    "Gap of 0.6, 10 and 10": {"sizes": (10, 10), "gap": 0.6},
    "A view of its own (SD 0.8), 5 and 5": {"sizes": (5, 5), "view": 0.8},
}


def alarms(studies):
    return 100 * np.mean([compare_groups(*study, None)["flagged"].any() for study in studies])


def main(trials=400):
    rng = np.random.default_rng(1)
    for name, case in SYNTHETIC.items():
        print(f"{name}: {alarms(synthetic(rng, **case) for _ in range(trials)):.1f}%", flush=True)
    for name, labels, sizes in real_tables():
        print(f"{name}, {sizes}: {alarms(dealt(rng, labels, sizes) for _ in range(trials)):.1f}%", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
