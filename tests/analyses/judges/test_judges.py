"""Candidates against reference coders."""

import json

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


def worth_by_vectors(table, candidate, label="label"):
    """Worth as docs/methods.md defines it, from inner products of scores or indicators in place of distances."""
    vectors = table[[label]] if label == "score" else pd.get_dummies(table[label]).astype(float)
    own, means, errors = [], [], []
    for _, rows in table.groupby("item"):
        is_own = rows["coder"] == candidate
        if is_own.any() and len(rows) > 2:
            theirs = vectors.loc[rows.index[~is_own]].to_numpy()
            own.append(vectors.loc[rows.index[is_own]].to_numpy()[0])
            means.append(theirs.mean(axis=0))
            errors.append((theirs.var(axis=0, ddof=1).sum(), len(theirs)))
    own, means, (errors, sizes) = np.array(own), np.array(means), np.array(errors).T
    n = len(own)
    signal = means.var(axis=0, ddof=1).sum() - (errors / sizes).mean()
    covariance = ((own - own.mean(axis=0)) * means).sum() / (n - 1)
    squared_bias = ((own - means).mean(axis=0) ** 2).sum() - (own - means).var(axis=0, ddof=1).sum() / n
    explained = covariance**2 / signal
    return explained / (own.var(axis=0, ddof=1).sum() + squared_bias - explained) / (signal / errors.mean())


@pytest.mark.parametrize("label", ["label", "score"])
def test_against_the_definitions(table, label):
    """Calderon, Reichart & Dror (2025) item by item, with SciPy's tests; worth as in docs/methods.md."""
    distance = (lambda a, b: a != b) if label == "label" else (lambda a, b: (a - b) ** 2)
    leads = {}
    for _, rows in table.groupby("item"):
        given = dict(zip(rows["coder"], rows[label], strict=True))
        if (own := given.pop("c00", None)) is None or len(given) < 2:
            continue
        for name, value in given.items():
            gap = sum(distance(own, v) - distance(value, v) for other, v in given.items() if other != name)
            leads.setdefault(name, []).append(np.sign(gap))
    p = [stats.ttest_1samp(leads[name], 0.15, alternative="less").pvalue for name in sorted(leads)]
    found = judge(table, label, epsilon=0.15)
    row = found.table.loc["c00"]
    assert found.tests["p_value"].tolist() == near(p)
    assert row["winning_rate"] == (stats.false_discovery_control(p, method="by") <= 0.05).mean()
    assert row["advantage_probability"] == near(np.mean([np.mean(np.array(lead) <= 0) for lead in leads.values()]))
    assert row["worth_low"] < row["worth"] == near(worth_by_vectors(table, "c00", label))
    assert row["worth"] < row["worth_high"]


def test_row_order_units_and_other_candidates_change_nothing(table):
    other = table.assign(score=0.1 * table["score"] + 7).iloc[::-1]
    other = pd.concat([other, other[other["coder"] == "c01"].assign(coder="twin")])
    first, second = judge(table, "score"), judge(other, "score", ["c00", "twin"], accept="copied_level")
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


def test_the_mean_of_the_references_has_no_limit():
    a, b = np.random.default_rng(0).normal(size=(2, 50)) + np.arange(50) / 10
    found = judge(long(a=a, b=b, c00=(a + b) / 2), accept="summary_level")
    assert np.isinf(found.table.at["c00", "worth"]) and {"unbounded_worth", "few_references"} <= codes(found)
    assert json.loads(found.render("json"))["results"]["table"][0]["worth"] is None
    assert "no limit" in found.render("html")


def answers(kind, coders, items=600):
    """Synthetic: coders alike, who give the item's answer 7 times in 10 and otherwise guess. One answer dominates."""
    rng = np.random.default_rng(0)
    choices = {"nominal": ["a", "b", "c"], "interval": [3, 4, 1], "multilabel": ["a", "a|b", "b|c"]}[kind]
    truth, *guesses = rng.choice(choices, (coders + 1, items), p=[0.9, 0.05, 0.05])
    return np.where(rng.random((coders, items)) < 0.7, truth, guesses)


@pytest.mark.parametrize("kind", ["nominal", "interval", "multilabel"])
def test_a_constant_is_worth_nothing_and_where_it_would_pass_nobody_does(kind):
    a, b, c, d = answers(kind, 4)
    usual = pd.Series(a).mode()[0]
    table = long(a=a, b=b, c=c, good=d, constant=usual, blind=d[::-1])
    found = judge(table, candidates=["good", "constant", "blind"], scale=kind)
    good, constant, blind = (row for _, row in found.table.iterrows())
    assert constant["winning_rate"] == good["winning_rate"] == 1 and not found.table["passes"].any()
    assert constant["worth"] == 0 and blind["worth"] < 0.02 and good["worth_low"] < 1 < good["worth_high"]
    assert "constant_passes" in codes(found) and "a constant answer would pass too" in found.render()


@pytest.mark.parametrize("kind", ["nominal", "interval", "multilabel"])
def test_a_copy_is_named_and_is_worth_what_its_original_is(kind):
    a, b, c, d = answers(kind, 4)
    nearly = np.append(b[:20], a[20:])
    table = long(a=a, b=b, c=c, copy=a, nearly=nearly, honest=d)
    found = judge(table, candidates=["copy", "nearly", "honest"], scale=kind, epsilon=0.01, accept="copied_level")
    original = judge(long(a=a, b=b, c=c), candidates="a", scale=kind)
    assert found.table["copies"].tolist() == ["a", "a", ""] and "copy_of_reference" in codes(found)
    assert found.table.at["copy", "worth"] == near(original.table.at["a", "worth"])
    assert found.table.at["copy", "winning_rate"] >= 0.5 and not found.table.at["copy", "passes"]


def test_a_copy_of_one_of_two_references_has_no_worth():
    a, b = answers("nominal", 2)
    found = judge(long(a=a, b=b, c00=a), accept="copied_level")
    assert np.isnan(found.table.at["c00", "worth"]) and "a copy of those of a" in found.render()


def test_a_candidate_that_is_always_right_is_no_copy():
    rng = np.random.default_rng(0)
    truth, *guesses = rng.choice(["x", "y", "z"], (4, 200))
    a, b, c = np.where(rng.random((3, 200)) < 0.8, truth, guesses)
    row = judge(long(a=a, b=b, c=c, c00=truth)).table.loc["c00"]
    assert row["passes"] and row["copies"] == "" and row["worth_low"] > 3


def test_references_who_agree_by_chance_give_no_worth():
    found = judge(long(a=["x", "y"] * 20, b=["y", "x"] * 20, c00=["x", "x", "y", "y"] * 10))
    assert np.isnan(found.table.at["c00", "worth"]) and "references_at_chance" in codes(found)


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
        ("judge", "Recalibrate", "prompt"),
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


def test_a_persons_name_is_not_taken_for_a_models(table):
    table = table.replace({"coder": {"c01": "Tillman", "c02": "Gemma", "c03": "Claude"}})
    assert "model_as_reference" not in codes(judge(table))


def test_repeats_are_refused_with_only_the_ways_that_it_allows(table):
    repeated = pd.concat([table, table.head(1)])[["item", "coder", "label"]]
    with pytest.raises(gt.DataError, match=r'`duplicates` \("mean", "first" or "last"\)'):
        judge(repeated)
    with pytest.raises(gt.DataError, match='Set `duplicates` to "first" or "last"'):
        judge(repeated, duplicates="mean")


def test_a_studys_replicates_do_not_stop_a_section_that_meets_none(table, tmp_path):
    table[["item", "coder", "label"]].to_csv(tmp_path / "labels.csv", index=False)
    section = '[judges]\nitem = "item"\ncoder = "coder"\nlabel = "label"\ncandidates = "c00"\n'
    (tmp_path / "study.toml").write_text(f'version = 1\ndata = "labels.csv"\nduplicates = "replicates"\n{section}')
    assert "The references are the 4 coders" in " ".join(gt.run_study(tmp_path / "study.toml").render().split())
