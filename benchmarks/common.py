"""Synthetic data, timing and tables for the benchmarks."""

import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import gtheory as gt

warnings.simplefilter("ignore", gt.GTheoryWarning)


def shared(folder, name):
    return pd.read_csv(Path(os.environ["GTHEORY_REFERENCE_DATA"]) / folder / f"{name}.csv")


def panels(rng, items, coders, each):
    """The item and the coder of every row, with `each` different coders for an item."""
    if coders <= 100:
        drawn = rng.permuted(np.tile(np.arange(coders), (items, 1)), axis=1)[:, :each]
    else:
        drawn = rng.integers(1, coders // each, (items, each)).cumsum(axis=1) + rng.integers(coders, size=(items, 1))
    return np.repeat(np.arange(items), each), drawn.ravel() % coders


def crowd(items, coders, each, text=False, seed=0):
    rng = np.random.default_rng(seed)
    item, coder = panels(rng, items, coders, each)
    score = rng.normal(0, 1, items)[item] + rng.normal(0, 0.4, coders)[coder] + rng.normal(0, 0.8, len(item))
    if text:
        item = np.array([f"item{k}" for k in range(items)], dtype=object)[item]
        coder = np.array([f"coder{k}" for k in range(coders)], dtype=object)[coder]
    return pd.DataFrame({"item": item, "coder": coder, "score": score})


def with_gold(items, coders, gold):
    """A crowd with five coders an item, and `gold` further items that every coder labels."""
    rng = np.random.default_rng(0)
    item, coder = panels(rng, items, coders, 5)
    item = np.append(item, np.repeat(items + np.arange(gold), coders))
    coder = np.append(coder, np.tile(np.arange(coders), gold))
    score = rng.normal(0, 1, items + gold)[item] + rng.normal(0, 0.4, coders)[coder] + rng.normal(0, 0.8, len(item))
    return pd.DataFrame({"item": item, "coder": coder, "score": score})


def with_classes(table, classes):
    """The table with a `label` column, cut from the scores."""
    names = np.array([f"class{k}" for k in range(classes)], dtype=object)
    return table.assign(label=names[(table["score"].rank().to_numpy(dtype=int) - 1) * classes // len(table)])


def three_facets():
    """2,000 x 5 x 4 with 20% missing."""
    design = gt.Design("item x coder x occasion")
    variances = dict(zip(design.effects, (1, 0.3, 0.1, 0.3, 0.2, 0.05, 0.6), strict=True))
    table = gt.simulate(variances, design, n={"item": 2000, "coder": 5, "occasion": 4})
    return table.sample(frac=0.8, random_state=0).sort_index()


def seconds(work, repeats=5, clock=time.perf_counter):
    """The best of several runs, after one to warm up."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def in_turn(*works, repeats=7, clock=time.perf_counter):
    """The best time of each. They take turns, so that a slow spell of the machine falls on all alike."""
    return np.min([[seconds(work, 1, clock) for work in works] for _ in range(repeats)], axis=0)


def peak_gb(code):
    """The peak memory of a fresh process that makes the data and runs `code`."""
    script = (
        f"from common import *\n{code}\nprint([l.split()[1] for l in open('/proc/self/status') if 'VmHWM' in l][0])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, capture_output=True, check=True)
    return int(done.stdout.split()[-1]) * 1024 / 1e9


def in_parallel(function, jobs):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        yield from pool.map(function, jobs)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def runs(default):
    return int(sys.argv[1]) if len(sys.argv) > 1 else default
