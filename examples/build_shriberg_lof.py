"""Build the synthetic table behind `gtheory demo`, and write it to standard output.

The study is Shriberg & Lof (1991), "Reliability studies in broad and narrow phonetic transcription", Clinical
Linguistics & Phonetics 5(3), 225-279. Its raw scores are not available. Starting from seeded noise, each effect is
rescaled to the sum of squares that the published components imply, and the scores are clipped to 0-100, in turn until
both hold.
"""

import sys
import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd

import gtheory as gt

study = tomllib.loads(files("gtheory.io").joinpath("bundled/shriberg_lof_published.toml").read_text("utf-8"))
published = gt.from_components(study["variances"], study["design"], n=study["n"], negative="sequential")
facets = list(study["n"])


def effect_of(scores, label):
    for axis, facet in enumerate(facets):
        mean = scores.mean(axis=axis, keepdims=True)
        scores = scores - mean if facet in label.split(" x ") else np.broadcast_to(mean, scores.shape)
    return scores


scores = np.random.RandomState(2007).normal(size=tuple(study["n"].values()))
scores[:, 0] += 1  # broad transcription has the higher agreement
while True:
    parts = {label: effect_of(scores, label) for label in published.anova.index}
    wanted = published.anova["sum_of_squares"]
    scores = study["mean"] + sum(part * np.sqrt(wanted[label] / (part**2).sum()) for label, part in parts.items())
    if scores.min() >= 0 and scores.max() <= 100:
        break
    scores = scores.clip(0.5, 99.5)

levels = [[f"c{k:02d}" for k in range(1, 25)], ["broad", "narrow"], ["t1", "t2", "t3", "t4"], ["m1", "m2"]]
table = pd.DataFrame({"agreement": scores.ravel()}, index=pd.MultiIndex.from_product(levels, names=facets))
print("# Synthetic agreement rates with the mean squares implied by Table 1 of Bayerl & Paul (2007).")
table.to_csv(sys.stdout, float_format="%.8f", lineterminator="\n")
