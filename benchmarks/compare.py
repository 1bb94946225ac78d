"""How often the 95% interval of a difference holds the truth, on samples from real tables."""

import numpy as np
import pandas as pd
from common import gt, header, in_parallel, row, runs, shared
from compare_errors import ACCEPTED
from scipy import stats

# Table, docs, coders, coders for an output, and whether both systems' outputs for a doc go to the same coders.
SETTINGS = (
    ("hanna_llm", 30, 3, 3, True),
    ("hanna_llm", 96, 3, 3, True),
    ("hanna_llm", 50, 5, 5, True),
    ("hanna_llm", 50, 10, 10, True),
    ("summeval", 50, 3, 3, True),
    ("summeval", 50, 6, 6, True),
)


def population(name):
    """Systems by docs by coders. In hanna_llm a judge with a template is one coder."""
    table = shared("real", name)
    if name == "summeval":
        table = table[table["criterion"] == "coherence"]
    keys = ["system", "doc", "annotator"] if name == "summeval" else ["system", "prompt", "judge", "template"]
    return table.sort_values(keys)["score"].to_numpy(float).reshape(*table[keys[:2]].nunique(), -1)


def coverage(job):
    (name, docs, coders, each, is_same), repeats = job
    whole, rng, hits = population(name), np.random.default_rng([docs, coders, each]), []
    for _ in range(repeats):
        systems = rng.choice(len(whole), 2, replace=False)
        sample = whole[
            np.ix_(systems, rng.integers(whole.shape[1], size=docs), rng.integers(whole.shape[2], size=coders))
        ]
        seen = np.broadcast_to(rng.random((1 if is_same else 2, docs, coders)).argsort(axis=2) < each, sample.shape)
        table = pd.DataFrame(np.argwhere(seen), columns=["system", "doc", "coder"]).assign(score=sample[seen])
        study = gt.gstudy(
            table,
            "system x doc x coder",
            score="score",
            confidence=None,
            drop=() if is_same else "interactions",
            accept=ACCEPTED,
        )
        pair = study.compare(object="system", levels=[0, 1]).pairs.iloc[0]
        truth, by_doc = np.subtract(*whole[systems].mean(axis=(1, 2))), (sample * seen).sum(axis=2) / each
        paired = stats.ttest_1samp(by_doc[0] - by_doc[1], truth).pvalue > 0.05
        hits.append([pair["low"] <= truth <= pair["high"], paired])
    return 100 * np.mean(hits, axis=0)


if __name__ == "__main__":
    header("Table", "Design", "compare", "Paired t-test over docs")
    jobs = [(setting, runs(1000)) for setting in SETTINGS]
    for (name, docs, coders, each, is_same), found in zip(SETTINGS, in_parallel(coverage, jobs), strict=True):
        design = (
            f"{docs} docs, {f'{each} of ' * (each < coders)}{coders} coders{', drawn for each output' * (not is_same)}"
        )
        row(name, design, *(f"{value:.1f}" for value in found))
