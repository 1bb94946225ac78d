"""Advice leads to no refusal, and long work says where it is."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core import progress
from gtheory.reading.detect import detect

REML = '`method="reml"`'


def crowd(classes):
    """Synthetic and sparse: each of 630 items has 3 of 60 coders."""
    rng, item = np.random.default_rng(0), np.arange(630).repeat(3)
    coder = (rng.integers(1, 20, (630, 3)).cumsum(axis=1) + rng.integers(60, size=(630, 1))).ravel() % 60
    label = np.where(rng.random(len(item)) < 0.8, item, rng.integers(630, size=len(item))) % classes
    table = pd.DataFrame({"item": item, "coder": coder, "label": [f"class{k}" for k in label]})
    return table.assign(a=item % 7 + rng.normal(size=len(item)), b=item % 5 + rng.normal(size=len(item)))


def said(result):
    return " ".join([*(note.message for note in result.notes), *(f.evidence for f in getattr(result, "findings", ()))])


@pytest.mark.parametrize("classes", [4, 210])
def test_advice_allows_for_the_limits_on_labels(classes):
    table, is_over = crowd(classes)[["item", "coder", "label"]], classes > 200
    g = gt.gstudy(table, "item x coder", score="label", confidence=None)
    with pytest.raises(gt.EstimationError) as refusal:
        gt.gstudy(table, "item x coder", score="label", negative="sequential")
    for text in (said(g), g.diagnose(object="item").findings[0].evidence, str(refusal.value)):
        assert REML in text and ("`merge` until at most 200" in text) == is_over
    assert ("`merge` until at most 50" in said(g.dstudy(object="item"))) == is_over
    assert (detect(table, {}).options.get("method") == "reml") != is_over


def test_several_variables_are_not_sent_to_an_option_that_they_lack():
    g = gt.mgstudy(crowd(4), "item x coder", score=["a", "b"], negative="keep", confidence=None)
    with pytest.raises(gt.EstimationError) as refusal:
        gt.mgstudy(crowd(4), "item x coder", score=["a", "b"], negative="sequential")
    for text in (said(g), said(g.diagnose(object="item")), str(refusal.value)):
        assert REML not in text and "each variable by REML" in text


def test_a_published_table_is_not_sent_to_reml():
    g = gt.from_mean_squares({"item": 1, "coder": 1, "item x coder": 9}, "item x coder", n={"item": 9, "coder": 2})
    assert "over a tenth" in said(g) and REML not in said(g)


@pytest.mark.parametrize("design", ["item x order", "item x order x coder"])
def test_fixing_an_order_is_advised_only_where_error_is_left(design):
    effects = gt.Design(design).effects
    parts = dict.fromkeys(effects, 0.1) | {"item": 1, "order": 2}
    g = gt.from_components(parts, design, n=dict.fromkeys(design.split(" x "), 2) | {"item": 50})
    text = " ".join(g.diagnose(object="item").render().split())
    assert ('fixed="order"' in text) == ("coder" in design)


def test_long_work_says_where_it_is():
    table, heard = crowd(4).assign(part=lambda t: t["item"] % 2), []
    with progress.listening(heard.append):
        gt.for_each(lambda rows: gt.gstudy(rows, "item x coder", score="a"), table, by="part")
        gt.gstudy(table, "item x coder", score="a").diagnose(object="item")
        gt.final_labels(table, item="item", coder="coder", label="label")
        gt.run_study(example="pilot")
    wanted = {'part "1" (number 2): Intervals', "Diagnosis: each coder", "Final labels: step 1"}
    wanted |= {"Running plan: Frontier"}
    assert wanted <= set(heard)
