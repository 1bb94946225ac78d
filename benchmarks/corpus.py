"""check_corpus: how its time grows with the corpus, and how many suspects a treebank's later release changed."""

import os
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row

import gtheory as gt


def synthetic(size, length=20, different=None):
    """Zipfian words, each with its own label but for 3% of tokens. The text repeats after `different` tokens."""
    rng = np.random.default_rng(0)
    words = np.resize(rng.zipf(1.2, different or size) % 50_000, size)
    labels = np.where(rng.random(size) < 0.03, rng.integers(17, size=size), words % 17)
    return pd.DataFrame({"sentence": np.arange(size) // length, "token": words.astype(str), "label": labels})


def check(table, label="label"):
    return gt.check_corpus(table, token="token", label=label, sentence="sentence")


def seconds(table):
    """The least processor time of three runs."""
    return min(timeit.repeat(lambda: check(table), timer=time.process_time, repeat=3, number=1))


def growth():
    header("Corpus", "50,000 tokens, s", "500,000 tokens, s", "Ratio")
    shapes = {
        "Sentences of 20 tokens": synthetic,
        "The same 50 sentences throughout": lambda size: synthetic(size, different=1000),
        "One sentence": lambda size: synthetic(size, length=size),
        "One very long sentence, twice": lambda size: synthetic(size, size // 2, size // 2),
    }
    for name, make in shapes.items():
        small, large = seconds(make(50_000)), seconds(make(500_000))
        row(name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}")


def corrections():
    table = pd.read_csv(Path(os.environ["GTHEORY_REFERENCE_DATA"]) / "corpus/ud_ewt.csv.gz", keep_default_na=False)
    header("Tags", "All tokens", "First 100", "First 1,000", "All suspects", "Changes found", "ngram, fringe, word")
    for old in ("upos_2_2", "upos_2_8", "xpos_2_2"):
        changed, found = table[old] != table[f"{old[:4]}_2_16"], check(table, old).suspects
        hits = changed[found["row"]].reset_index(drop=True)
        reasons = ", ".join(f"{hits[found['reason'] == name].mean():.0%}" for name in ("ngram", "fringe", "word"))
        shares = hits[:100].sum(), hits[:1000].sum(), f"{hits.sum()} of {len(hits):,}"
        row(f"`{old}`", f"{changed.mean():.1%}", *shares, f"{hits.sum() / changed.sum():.0%}", reasons)


if __name__ == "__main__":
    if "GTHEORY_REFERENCE_DATA" in os.environ:
        corrections()
    growth()
