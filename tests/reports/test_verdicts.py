"""What a first page's verdicts are about, and what they rest on. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import near, run, trap

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")


def uses(data, **options):
    return gt.report(data, **options).uses.set_index("use")


def words(report):
    return " ".join(report.render(detail="brief").split())


@pytest.fixture(scope="module")
def ratings():
    """Sixty items, by three coders of whom one is harsh."""
    rng = np.random.default_rng(1)
    scores = rng.normal(5, 2, (60, 1)) + np.array([0.5, 0.3, -0.8]) + rng.normal(0, 1, (60, 3))
    rows = [(f"i{item}", f"c{coder}", score) for (item, coder), score in np.ndenumerate(scores)]
    return pd.DataFrame(rows, columns=["item", "coder", "score"])


@pytest.fixture(scope="module")
def study(ratings):
    return gt.gstudy(ratings, "item x coder", score="score")


def test_a_single_score_is_of_the_same_object():
    # fixtures/traps/README.md: about 0.09 for a student, where alpha is 0.96 for a script.
    single = uses(trap("single_score")).loc["single"]
    assert single["estimate"] == near(0.09, 0.02)
    assert single["verdict"] == "no"


@pytest.mark.parametrize("name", ["one_span", "two_items", "spans_perfect"])
def test_a_few_rows_are_too_few_to_judge(name):
    report = gt.report(trap(name))
    assert set(report.uses["verdict"]) == {"cannot tell"}
    assert "too few to judge" in words(report)


def test_scores_of_two_items_are_too_few_to_judge():
    rows = [
        (f"i{item}", f"c{coder}", 10 * item + (coder * (item + 2) % 5) / 9) for item in (0, 1) for coder in range(8)
    ]
    report = gt.report(pd.DataFrame(rows, columns=["item", "coder", "score"]), object="item")
    assert set(report.uses["verdict"]) == {"cannot tell"}
    assert "Nothing more" not in words(report)


def test_a_retest_takes_its_occasions_as_given():
    # fixtures/traps/README.md: ICC(3,1) is 0.512 to 0.630, which Spearman-Brown takes to 0.677 to 0.773 for two.
    ranking = uses(trap("retest_likert")).loc["ranking"]
    assert [ranking["low"], ranking["high"]] == near([0.677, 0.773], 0.02)


def test_spans_need_agreement_beyond_chance():
    single = uses(trap("spans_random")).loc["single"]
    assert single["low"] > 0.8
    assert single["verdict"] == "no"


def test_the_verdict_is_for_these_coders_and_the_second_range_for_others(ratings, study):
    report = gt.report(ratings)
    face = report.uses.set_index("use").loc["face_value"]
    these = study.dstudy(object="item", given="coder").projections.iloc[0]
    others = study.dstudy(object="item").projections.iloc[0]
    assert face["low"] == near(these["dependability_low"])
    assert face["low_new"] == near(others["dependability_low"])
    assert face["low_new"] < face["low"] - 0.1
    assert words(report).count("With others like them") == 1


def test_n_judges_the_design_that_will_be_used(ratings):
    three = uses(ratings).at["ranking", "estimate"]
    one = uses(ratings, n={"coder": 1})
    assert one.at["ranking", "estimate"] == near(three / (3 - 2 * three))  # Spearman-Brown, from 3 coders to 1
    assert "single" not in one.index


def test_a_design_with_more_coders_than_the_data_rests_on_the_range_for_others(ratings):
    face = uses(ratings, n={"coder": 6}).loc["face_value"]
    assert face["low"] == face["low_new"]


def test_n_for_classes_is_the_size_of_the_panel(ratings):
    labels = ratings.assign(score=np.where(ratings["score"] > 5, "good", "bad"))
    report = gt.report(labels, n={"coder": 5})
    curve = report.table("majorities").set_index("coders")
    assert report.uses.set_index("use").at["majority", "estimate"] == near(curve.at[5, "kappa"])


def test_with_a_cut_the_purchase_is_for_decisions_at_that_mark(ratings, study):
    table = study.dstudy(object="item", n={"coder": "1..20"}, cut=3).projections
    needed = {name: table.loc[table[name] >= 0.95, "n_coder"].min() for name in ("cut_dependability", "dependability")}
    report = gt.report(ratings, cut=3, target=0.95)
    assert report.purchase["size"].iloc[0] == needed["cut_dependability"] < needed["dependability"]
    assert "at the mark of 3" in words(report)


def test_n_and_cut_last_through_a_study_file(ratings, study, tmp_path):
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    run("report", tmp_path / "ratings.csv", "--n", "coder=2", "--cut", "3", "--output", tmp_path / "study.toml")
    report = gt.run_study(tmp_path / "study.toml")
    expected = study.dstudy(object="item", n={"coder": 2}, cut=3).projections["cut_dependability"].iloc[0]
    assert report.uses.set_index("use").at["cut", "estimate"] == near(expected)
    assert "For passing or failing items at 3" in words(report)


def test_systems_get_their_means_and_ranks():
    noise = np.random.default_rng(2).normal(0, 0.5, (3, 40))
    rows = [(f"m{model}", f"q{item}", 10 + 2 * model + error) for (model, item), error in np.ndenumerate(noise)]
    table = pd.DataFrame(rows, columns=["model", "item", "score"])
    means = table.groupby("model")["score"].mean()
    assert f"m2 {means['m2']:.2f} 1 1 m1 {means['m1']:.2f} 2 2" in words(gt.report(table, object="model", target=0.8))


def test_the_diagnosis_takes_the_same_coders_however_many_they_are():
    scores = np.random.default_rng(3).normal(size=(4, 12, 3))
    rows = [(f"i{item}", f"c{coder}", f"o{time}", score) for (item, coder, time), score in np.ndenumerate(scores)]
    table = pd.DataFrame(rows, columns=["item", "coder", "occasion", "score"])
    diagnosis = gt.gstudy(table, "item x coder x occasion", score="score").diagnose(object="item")
    assert set(diagnosis.items["item"]) <= set(table["item"])
