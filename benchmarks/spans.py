"""Spans: against gold, the coverage of the intervals, and speed. With pygamma-agreement installed, it is timed too."""

import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from common import gt, header, panels, peak_gb, row, runs, seconds, shared

KEYS = ["doc", "start", "end", "label"]


def tables(name):
    return [shared("spans", f"{name}_{part}") for part in ("spans", "docs", "seen")]


def f1(found, gold):
    return 2 * len(found[KEYS].drop_duplicates().merge(gold[KEYS])) / (len(found) + len(gold))


def token_majority(marked, docs, seen):
    """Each token's commonest BIO tag, with ties going to the first in the alphabet, turned back into spans."""
    tokens = marked.loc[marked.index.repeat(marked["end"] - marked["start"])]
    place = tokens["start"] + tokens.groupby(level=0).cumcount()
    tags = np.where(place == tokens["start"], "B-", "I-") + tokens["label"]
    votes = pd.crosstab([tokens["doc"].to_numpy(), place.to_numpy()], tags.to_numpy())
    votes["O"] = seen["doc"].value_counts()[votes.index.get_level_values(0)].to_numpy() - votes.sum(axis=1)
    found = []
    for (doc, place), tag in votes.idxmax(axis=1).loc[lambda tags: tags != "O"].items():
        if tag[0] == "I" and found and (found[-1][0], *found[-1][2:]) == (doc, place, tag[2:]):
            found[-1][2] += 1
        else:
            found.append([doc, place, place + 1, tag[2:]])
    return pd.DataFrame(found, columns=KEYS)


def against_gold():
    (marked, docs, seen), gold = tables("ner_mturk"), shared("spans", "ner_mturk_gold")
    result = gt.spans(marked, lengths=docs, seen=seen)
    coders = result.coders.query("n >= 200")
    read = {coder: gold[gold["doc"].isin(own["doc"])] for coder, own in seen.groupby("coder")}
    true = pd.Series({coder: f1(marked[marked["coder"] == coder], read[coder]) for coder in coders.index})
    is_worst = true.rank() <= len(true) / 3
    print(
        f"\nFlagged: {coders['flagged'].sum()} of {len(coders)}; in the worst 1/3: {is_worst[coders['flagged']].sum()}"
    )
    print("F1 by label:", result.categories["f1"].round(3).to_dict())
    header("Docs", "Final spans", "Majority, token by token")
    for split, own in [("all", docs), *docs.groupby("split")]:
        final, voted, known = (
            t[t["doc"].isin(own["doc"])] for t in (result.final, token_majority(marked, docs, seen), gold)
        )
        row(split, f"{f1(final, known):.3f}", f"{f1(voted, known):.3f}")


def coverage(repeats):
    """Docs are drawn with replacement, and the truth is the figure for all of them."""
    header("Table", "Docs", "F1", "Unlabelled", "Overlap", "u_alpha", "Binary", "alpha_2004")
    for name, size in (("ner_mturk", 30), ("mqm", 150)):
        (marked, docs, seen), hits = tables(name), []
        truth = gt.spans(marked, lengths=docs, seen=seen).coefficients["estimate"]
        for seed in range(repeats):
            drawn = docs.sample(size, replace=True, random_state=seed).assign(new=range(size))
            own, lengths, read = (t.assign(doc=t["new"]) for t in (marked.merge(drawn), drawn, seen.merge(drawn)))
            found = gt.spans(own, lengths=lengths, seen=read).coefficients
            hits.append(truth.between(found["low"], found["high"]))
        row(name, size, *(f"{value:.1f}" for value in 100 * np.mean(hits, axis=0)))


def synthetic(size):
    """Five coders for each doc of 25 entities, who miss a fifth and move or rename others."""
    rng, docs = np.random.default_rng(0), size // 100
    doc, coder = (np.repeat(part, 25) for part in panels(rng, docs, 50, 5))
    place = np.tile(np.arange(25), docs * 5)
    label = np.where(rng.random(len(doc)) < 0.9, (doc + place) % 4, rng.integers(4, size=len(doc)))
    edges = {"start": 10 * place, "end": 10 * place + 3 + (rng.random(len(doc)) < 0.15)}
    table = pd.DataFrame({"doc": doc, "coder": coder, **edges, "label": label})[rng.random(len(doc)) < 0.8]
    return table, pd.DataFrame({"doc": range(docs), "length": 250})


def whole(table, lengths, **options):
    result = gt.spans(table, lengths=lengths, **options)
    return result.places, result.units, result.final


def speed():
    marked, docs, seen = tables("ner_mturk")
    both = seen[seen["coder"].isin(["w23", "w9"])].groupby("doc").filter(lambda rows: len(rows) == 2)
    pair, peer = marked.merge(both), np.nan
    ours = seconds(lambda: whole(pair, docs, seen=both))
    if find_spec("pygamma_agreement"):
        import pygamma_agreement as gamma
        from pyannote.core import Segment

        continuum, before = (
            gamma.Continuum(),
            docs.set_index("doc")["length"][both["doc"].unique()].cumsum().shift(fill_value=0),
        )
        for span in pair.itertuples():
            continuum.add(span.coder, Segment(span.start + before[span.doc], span.end + before[span.doc]), span.label)
        distance = gamma.CombinedCategoricalDissimilarity(alpha=1, beta=1)
        continuum.get_best_alignment(distance)  # compiles its kernels, which is not timed
        start = time.perf_counter()
        continuum.compute_gamma(distance, n_samples=30)
        peer = time.perf_counter() - start
    small, large = (seconds(partial(whole, *synthetic(size)), 2) for size in (100_000, 1_000_000))
    print(f"\nThe busiest pair: {ours:.3f} s, against {peer:.1f} s for pygamma-agreement: {peer / ours:.0f} times")
    memory = peak_gb("from spans import *\nwhole(*synthetic(1_000_000))")
    print(f"A million spans: {large:.1f} s, {large / small:.1f} times 100,000, in {memory:.2f} GB")


if __name__ == "__main__":
    against_gold()
    coverage(runs(300))
    speed()
