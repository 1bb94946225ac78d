"""How often the 95% interval of a candidate's worth holds the truth."""

import numpy as np
import pandas as pd
from common import gt, header, row, runs, shared

from gtheory.analyses.judges import alt_test
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.response import Labels, Scores
from gtheory.design.partitions import Partition


def scores(worth):
    """Three references with an error variance of 1, so the candidate's is 1 / worth."""
    spread = np.array([worth**-0.5, 1, 1, 1])
    return lambda rng, n: rng.normal(size=(n, 1)) + spread * rng.normal(size=(n, 4)), worth


def real(name, candidate):
    """Items are drawn with replacement, so the truth is the whole table's worth. -1 is no label."""
    table = shared("judges", name)
    item, label = ("pair", "choice") if "pair" in table else ("item", "label")
    table = table[(table["kind"] == "human") | (table["coder"] == candidate)]
    judged = gt.judges(table, item=item, coder="coder", label=label, candidates=candidate, accept="one_sided_blanks")
    truth = judged.table["worth"].iloc[0]
    wide = table.assign(code=pd.factorize(table[label])[0]).pivot(index=item, columns="coder", values="code")
    wide = wide[[candidate, *wide.columns.drop(candidate)]].fillna(-1).to_numpy(int)
    wide = wide[(wide[:, 0] >= 0) & ((wide[:, 1:] >= 0).sum(axis=1) > 1)]
    return lambda rng, n: wide[rng.integers(len(wide), size=n)], truth


def limits(wide):
    is_score = wide.dtype.kind == "f"
    item, coder = np.nonzero(is_score | (wide >= 0))
    response = Scores(wide[item, coder]) if is_score else Labels(wide[item, coder], tuple("abc"))
    parts = Partition(item, len(wide)), Partition.of(coder, wide.shape[1])
    found = alt_test.worth(alt_test.Trial(ItemCoderLabels(*parts, *response.coded(), response), coder == 0), 0.95)
    return found["worth_low"], found["worth_high"]


if __name__ == "__main__":
    sizes, rng = (30, 100, 300), np.random.default_rng(0)
    cases = {f"Normal scores, worth {worth:g}": scores(worth) for worth in (0.3, 1, 20)}
    for name, candidate in (
        ("alt_cebab_aspects", "gpt-4o"),
        ("alt_mtbench", "gpt-4o"),
        ("pref_pandalm", "pandalm-7b"),
        ("alt_cebab_aspects", "gemini_pro"),
        ("pref_pandalm", "gpt-3.5-turbo"),
    ):
        cases[f"`{name}`, {candidate}"] = real(name, candidate)
    header("Data", *(f"{n} items" for n in sizes))
    for name, (draw, truth) in cases.items():
        ends = (np.array([limits(draw(rng, n)) for _ in range(runs(1000))]).T for n in sizes)
        row(name, *(f"{((low <= truth) & (truth <= high)).mean():.1%}" for low, high in ends))
