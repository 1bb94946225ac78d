"""The short cuts that large tables take give what the long way gives. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.data.observations import Observations
from gtheory.data.response import Labels, Scores
from gtheory.design.partitions import Partition, are_distinct
from gtheory.models import sparse
from gtheory.models.intervals.jackknife import estimates_without

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")


def crowd(items, coders, draw=np.random.Generator.standard_normal, spreads=(1, 0.4, 0.8)):
    """Three coders for each item. `spreads` are those of items, coders and error."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(items), 3)
    coder = rng.integers(1, coders // 3, (items, 3)).cumsum(axis=1) + rng.integers(coders, size=(items, 1))
    coder = coder.ravel() % coders
    score = np.dot(spreads, [draw(rng, items)[item], draw(rng, coders)[coder], draw(rng, len(item))])
    return pd.DataFrame({"item": item, "coder": coder, "score": score})


@pytest.mark.parametrize("spreads", [(1, 0.4, 0.8), (10, 0, 1), (0, 10, 1), (0, 0, 1)])
@pytest.mark.parametrize("draw", [np.random.Generator.standard_normal, lambda rng, size: rng.lognormal(0, 2, size)])
@pytest.mark.parametrize("is_classes", [False, True])
def test_the_ceiling_lies_far_above_the_jackknife(spreads, draw, is_classes):
    table = crowd(200, 60, draw, spreads).sample(frac=0.5, random_state=0)
    ids = {name: Partition.of(table[name].to_numpy(), 200) for name in ("item", "coder")}
    scores = table["score"].to_numpy()
    response = Labels(np.digitize(scores, [0.5, 2]), ("a", "b", "c")) if is_classes else Scores(scores)
    rows = Observations(ids, {}, response)
    errors = estimates_without(rows.layout, [response], frozenset(["item"]), rows.layout.lattice.effects)[:, -1]
    standard_error = np.sqrt((len(errors) - 1) * errors.var())  # Tukey (1958)
    assert sparse.error_ceiling(rows) > 5 * standard_error > 0


def test_a_large_crowd_without_intervals_needs_no_jackknife(monkeypatch):
    table = crowd(60_000, 300, spreads=(0.5, 0.2, 1))
    with_intervals = gt.gstudy(table, "item x coder", score="score")
    monkeypatch.setattr("gtheory.models.intervals.sampling.jackknives", None)
    without = gt.gstudy(table, "item x coder", score="score", confidence=None)
    assert "reml_recommended" in [note.code for note in without.notes]
    assert without.components["variance"].equals(with_intervals.components["variance"])


@pytest.mark.parametrize("decimals", [1, 5])
def test_few_and_many_scores_are_coded_by_rank(decimals):
    values = np.random.default_rng(0).normal(size=120_000).round(decimals)
    codes, points = Scores(values).coded()
    assert (np.diff(points) > 0).all()
    assert np.array_equal(points[codes], values)


@pytest.mark.parametrize(("last", "is_noted"), [(2, True), (np.nan, True), (2.5, False)])
def test_the_last_row_counts_in_whether_scores_are_whole(last, is_noted):
    table = crowd(100, 12)
    table["score"] = table["score"].round().clip(-2, 2)
    table.loc[299, "score"] = last
    notes = gt.gstudy(table, "item x coder", score="score", confidence=None).notes
    assert ("integers_as_interval" in [note.code for note in notes]) == is_noted


@pytest.mark.parametrize("size", [3, 2**20, 2**40])
def test_repeats_are_found_and_the_codes_are_left_alone(size):
    items = Partition(np.array([2, 0, 2, 1]), size)
    assert are_distinct([items, Partition(np.array([1, 1, 0, 2]), size)])
    assert not are_distinct([items, Partition(np.array([1, 1, 1, 2]), size)])
    assert not are_distinct([items])
    assert items.codes.tolist() == [2, 0, 2, 1]
