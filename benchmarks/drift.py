"""How often `agreement` finds a fall in agreement, and how often it raises a false alarm.

    python benchmarks/drift.py [TRIALS] [SEED] [START OF A CASE]

Projects have four batches of 200 items. Real tables, from the folder in GTHEORY_REFERENCE_DATA, are dealt into batches.
A team's alarm is plain unless it says that the mix of labels changed too, and may be the cause.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gtheory as gt
from gtheory.analyses.agreement.drift import drift
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.periods import Periods
from gtheory.design.partitions import Partition

Project = tuple[ItemCoderLabels, np.ndarray]  # and each label's batch
BATCH = np.repeat(np.arange(4), 200)
IS_LAST = BATCH == 3


def project(answers: np.ndarray, scale: str) -> Project:
    items, coders = np.indices(answers.shape).reshape(2, -1)
    frame = pd.DataFrame({"item": items, "coder": coders, "label": answers.ravel()})
    labels = gt.agreement(frame, item="item", coder="coder", label="label", scale=scale, confidence=None)._labels
    return labels, BATCH[items]


def classes(rng, coders, shares=(1 / 3,) * 3, late_shares=None, late_alpha=0.35, guesses=False, skill=1.0) -> Project:
    """A coder knows the class, or guesses evenly. With even shares, alpha is the square of the chance of knowing."""
    size = len(shares)
    truth = np.where(IS_LAST, rng.choice(size, 800, p=late_shares or shares), rng.choice(size, 800, p=shares))
    knows = np.sqrt(np.where(IS_LAST, late_alpha, 0.35))[:, None] * np.ones(coders)
    knows = knows * np.broadcast_to(skill, size)[truth][:, None]
    if guesses:
        knows[IS_LAST, 0] = 0
    answers = np.where(rng.random(knows.shape) < knows, truth[:, None], rng.integers(size, size=knows.shape))
    return project(answers, "nominal")


def scores(rng, late_spread=1.0, late_mean=0.0, late_noise=1.0, coders=4) -> Project:
    truth = np.where(IS_LAST, rng.normal(late_mean, late_spread, 800), rng.normal(0, 1, 800))
    noise = np.where(IS_LAST, late_noise, 1)[:, None] * rng.normal(0, [0.6, 0.8, 1, 1.2], (800, 4))
    noisy = 3 + truth[:, None] + [-0.5, 0, 0, 0.5] + noise
    return project(noisy.round().clip(1, 5)[:, :coders], "interval")


def dealt(rng, labels: ItemCoderLabels, tilt: float) -> Project:
    """Deal real items into batches. With a `tilt`, those with many votes for the commonest label tend to come late."""
    share = labels.items.means(labels.answers == np.bincount(labels.answers).argmax())
    keys = tilt * share / share.std() + rng.normal(size=len(share))
    return labels, (4 * keys.argsort().argsort() // len(keys))[labels.items.codes]


def cases() -> Iterator[tuple[str, Callable[..., Project]]]:
    for coders in (2, 3, 5):
        yield f"fall to 0.14, 3 classes, {coders} coders", partial(classes, coders=coders, late_alpha=0.14)
    yield "fall to 0.14, 2 classes, 3 coders", partial(classes, coders=3, shares=(0.5, 0.5), late_alpha=0.14)
    skewed = (0.4, 0.25, 0.15, 0.1, 0.05, 0.03, 0.01, 0.01)
    yield "fall to 0.14, 8 uneven classes, 3 coders", partial(classes, coders=3, shares=skewed, late_alpha=0.14)
    for coders in (3, 5):
        yield f"one of {coders} guesses", partial(classes, coders=coders, guesses=True)
    yield "noise in scores grows by 60%", partial(scores, late_noise=1.6)
    yield "steady", partial(classes, coders=3)
    yield "one class becomes common", partial(classes, coders=3, late_shares=(0.8, 0.1, 0.1))
    yield "classes become even", partial(classes, coders=5, shares=(0.8, 0.1, 0.1), late_shares=(1 / 3,) * 3)
    hard = partial(classes, late_shares=(0.6, 0.2, 0.2), skill=(0.7, 1.2, 1.2))
    for coders in (2, 3, 5):
        yield f"a hard class becomes common, {coders} coders", partial(hard, coders=coders)
    two = partial(classes, coders=2)
    yield "two coders: steady", two
    yield "two coders: a hard class grows a little", partial(hard, coders=2, late_shares=(0.5, 0.25, 0.25))
    yield (
        "two coders: a hard class of 5 grows",
        partial(two, shares=(0.2,) * 5, late_shares=(0.6, 0.1, 0.1, 0.1, 0.1), skill=(0.6, 1.3, 1.3, 1.3, 1.3)),
    )
    yield (
        "two coders: a hard class of 2 grows",
        partial(two, shares=(0.5, 0.5), late_shares=(0.8, 0.2), skill=(0.6, 1.4)),
    )
    yield "two coders: fall, 8 uneven classes", partial(two, shares=skewed, late_alpha=0.14)
    yield "two coders: noise in scores grows", partial(scores, coders=2, late_noise=1.6)
    yield "scores: the range halves", partial(scores, late_spread=0.5)
    yield "scores: the mean rises", partial(scores, late_mean=1.0)
    if folder := os.environ.get("GTHEORY_REFERENCE_DATA"):
        for name in ("sentiment", "zencrowd", "dices"):
            frame = pd.read_csv(Path(folder) / "panels" / f"{name}.csv")
            if name == "dices":
                frame = frame.iloc[:, :9].melt("item", var_name="coder", value_name="label")
            labels = gt.agreement(frame, item="item", coder="coder", label="label", duplicates="first")._labels
            yield f"{name}, dealt at random", partial(dealt, labels=labels, tilt=0.0)
            yield f"{name}, the mix shifts", partial(dealt, labels=labels, tilt=0.3)


def main(trials: str = "150", seed: str = "0", start: str = "") -> None:
    print(f"{'':42}any alarm   team   first coder   plain")
    for name, make in cases():
        if not name.startswith(start):
            continue
        rng = np.random.default_rng(int(seed))
        found = []
        for _ in range(int(trials)):
            labels, batch = make(rng)
            periods = Periods("batch", Partition(batch, 4), np.arange(4))
            flagged = drift(labels, periods, np.arange(labels.coders.size)).query("flagged")
            is_team = flagged["coder"].isna()
            is_plain = is_team & ~flagged["mix_changed"]
            found.append([len(flagged) > 0, is_team.any(), (flagged["coder"] == 0).any(), is_plain.any()])
        print(f"{name:42}" + "".join(f"{rate:9.1%}" for rate in np.mean(found, axis=0)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
