"""Candidates against reference coders."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gtheory as gt
from tests.helpers import ROOT, codes, crowd, near, run

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")


def judge(table, label="label", candidates="c00", **options):
    return gt.judges(table, item="item", coder="coder", label=label, candidates=candidates, **options)


def long(**columns):
    return pd.DataFrame(columns).rename_axis("item").reset_index().melt("item", var_name="coder", value_name="label")


@pytest.fixture(scope="module")
def table():
    return (
        crowd(1, items=200, coders=5, each=4)
        .assign(score=lambda t: t["score"].round())
        .sample(frac=0.9, random_state=0)
    )


@pytest.mark.parametrize("label", ["label", "score"])
def test_against_the_definitions(table, label):
    """Calderon, Reichart & Dror (2025) item by item, with SciPy's tests; worth as in docs/methods.md."""
    distance = (lambda a, b: a != b) if label == "label" else (lambda a, b: (a - b) ** 2)
    leads, between, against = {}, [], []
    for _, rows in table.groupby("item"):
        given = dict(zip(rows["coder"], rows[label], strict=True))
        if (own := given.pop("c00", None)) is None or len(given) < 2:
            continue
        between.append(np.mean([distance(*pair) for pair in combinations(given.values(), 2)]))
        against.append(np.mean([distance(own, value) for value in given.values()]))
        for name, value in given.items():
            gap = sum(distance(own, v) - distance(value, v) for other, v in given.items() if other != name)
            leads.setdefault(name, []).append(np.sign(gap))
    p = [stats.ttest_1samp(leads[name], 0.15, alternative="less").pvalue for name in sorted(leads)]
    found = judge(table, label, epsilon=0.15)
    row, h, c = found.table.loc["c00"], np.mean(between), np.mean(against)
    assert found.tests["p_value"].tolist() == near(p)
    assert row["winning_rate"] == (stats.false_discovery_control(p, method="by") <= 0.05).mean()
    assert row["advantage_probability"] == near(np.mean([np.mean(np.array(lead) <= 0) for lead in leads.values()]))
    assert row["worth_low"] < row["worth"] == near(h / (2 * c - h)) and row["worth"] < row["worth_high"]


def test_row_order_units_and_other_candidates_change_nothing(table):
    other = table.assign(score=0.1 * table["score"] + 7).iloc[::-1]
    other = pd.concat([other, other[other["coder"] == "c01"].assign(coder="twin")])
    first, second = judge(table, "score"), judge(other, "score", ["c00", "twin"])
    assert second.tests["p_value"][:4].tolist() == near(first.tests["p_value"].tolist())
    assert second.table.at["c00", "worth_low"] == near(first.table.at["c00", "worth_low"])


def test_bias_counts_against_worth_and_the_verdict_says_so():
    """An error variance of 1 and a bias of 1, against references with a variance of 1, is a worth of 1/2."""
    rng = np.random.default_rng(0)
    a, b, c, own = 3 * rng.normal(size=2000) + rng.normal(size=(4, 2000))
    found = judge(long(a=a, b=b, c=c, c00=own + 1), epsilon=0.3)
    row = found.table.loc["c00"]
    assert row["worth_low"] < 0.5 < row["worth_high"] and row["bias_low"] < 1 < row["bias_high"]
    assert row["passes"] and "but one of its labels is worth only" in found.render() and "large_epsilon" in codes(found)


def test_a_copy_of_the_references_has_no_limit():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    found = judge(long(a=a, b=b, c00=(a + b) / 2))
    assert np.isinf(found.table.at["c00", "worth"]) and {"unbounded_worth", "few_references"} <= codes(found)
    assert json.loads(found.render("json"))["results"]["table"][0]["worth"] is None
    assert "no limit" in found.render("html")


def test_a_pass_that_a_constant_would_get_is_doubted():
    a, b, c = np.where(np.random.default_rng(0).random((3, 200)) < 0.05, "rare", "usual")
    found = judge(long(a=a, b=b, c=c, c00="usual"))
    assert "constant_passes" in codes(found) and "a constant answer would pass too" in found.render()


def test_identical_references():
    same = ["x", "y"] * 20
    found = judge(long(a=same, b=same, c00=same, c01=same[::-1]), candidates=["c00", "c01"])
    assert found.table["worth"].tolist() == near([np.nan, 0]) and found.table["passes"].tolist() == [True, False]
    assert "references_identical" in codes(found) and "<svg" in found.render("html")


def test_sets_of_one_label_are_classes(table):
    assert judge(table, scale="multilabel").table["worth"].tolist() == near(judge(table).table["worth"].tolist())


def test_unusable_outputs_and_models_among_the_references(table):
    table = table.replace({"coder": {"c01": "gpt-4o"}})
    table.loc[table.index[table["coder"] == "c00"][:7], "label"] = "refused"
    found = judge(table, missing="refused")
    assert found.table.at["c00", "unusable"] == 7 and {"unusable_outputs", "model_as_reference"} <= codes(found)
    assert "c02, c03, c04 and gpt-4o" in found.render()
    assert 'gives "refused", which no reference does' in judge(table).render()


def test_errors(table):
    with pytest.raises(gt.DataError, match=r'no coder "c0"\. Did you mean'):
        judge(table, candidates="c0")
    with pytest.raises(gt.DataError, match='Too few shared items to test "c00": it needs 30'):
        judge(table[table["item"] < "i0025"])
    with pytest.raises(gt.DataError, match="has at most 0"):
        judge(table.assign(item=table["item"] + table["coder"].eq("c00").astype(str)))
    with pytest.raises(gt.DataError, match='only "c04" is left'):
        judge(table, candidates=["c00", "c01", "c02", "c03"])
    with pytest.raises(gt.DataError, match="no usable label"):
        judge(table.assign(label=table["label"].mask(table["coder"] == "c00")))


def test_the_study_file_finds_the_overused_ties():
    done = run("run", ROOT / "designs/stand_in.toml")
    assert done.stdout.count('overuses "tie"') == 1 and "Calderon" in done.stdout  # as the data were made


@pytest.mark.parametrize(
    ("facet", "said", "unsaid"),
    [
        ("model", "try another model", "ecalibrate"),
        ("llm_judge", "try another model", "ecalibrate"),
        ("judge", "For a model, revise the prompt", "Recalibrate"),
        ("worker", "Recalibrate", "prompt"),
        ("order", "both orders", "more orders"),
        ("template", "Revise the wording", "train"),
        ("prompt", "If they are the material", "train"),
    ],
)
def test_remedies_suit_the_facet(facet, said, unsaid):
    variances = {"item": 0.2, facet: 2, "residual": 1}
    table = gt.simulate(variances, f"item x {facet}", n={"item": 30, facet: 4})
    study = gt.gstudy(table, f"item x {facet}", score="score", confidence=None)
    advice = " ".join(finding.remedy for finding in study.diagnose(object="item").findings)
    assert said in advice and unsaid not in advice
