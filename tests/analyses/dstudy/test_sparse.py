"""Projections of synthetic tables in which each object met only some of the coders."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import trap

CROSSED = "candidate x examiner"


@pytest.fixture(scope="module")
def exam():
    """400 candidates, each seen by 2 of 30 examiners."""
    return gt.gstudy(trap("different_examiners"), CROSSED, score="score", method="reml")


@pytest.fixture(scope="module")
def essays():
    """120 students write 3 tasks, and each essay goes to its own 2 of 20 raters."""
    rng = np.random.default_rng(1)
    ability = rng.normal(size=120)
    severity = rng.normal(size=20)
    rows = [
        (f"s{student}", f"t{task}", f"r{rater}", ability[student] + severity[rater] + rng.normal())
        for student in range(120)
        for task in range(3)
        for rater in rng.choice(20, 2, replace=False)
    ]
    table = pd.DataFrame(rows, columns=["student", "task", "rater", "score"])
    return gt.gstudy(table, "student x task x rater", score="score")


def ranking(study, **options):
    return study.dstudy(**options).projections["generalizability"].iloc[-1]


def words(result):
    return " ".join(str(result).split())


def test_the_number_used_gives_the_observed_coefficient(exam):
    # From lme4's components, 0.619 as observed and 0.895 if all met the same two.
    assert ranking(exam, object="candidate", n={"examiner": 2}) == pytest.approx(0.619, abs=0.002)
    assert ranking(exam, object="candidate", n={"examiner": 2}, design=CROSSED) == pytest.approx(0.895, abs=0.002)


@pytest.mark.parametrize("size", [1, 5, 30, 45])
def test_a_draw_leaves_the_finite_population_share_of_severity(exam, size):
    # The variance of a mean of n drawn from 30 without replacement is σ²(1/n - 1/30).
    candidate, examiner, error = exam._fit.estimates
    relative = error / size + examiner * max(1 / size - 1 / 30, 0)
    expected = candidate / (candidate + relative)
    assert ranking(exam, object="candidate", n={"examiner": size}) == pytest.approx(expected)


def test_a_universe_of_all_the_examiners_leaves_the_error_of_drawing_two(exam):
    asked = {"object": "candidate", "universe": {"examiner": 30}}
    assert ranking(exam, **asked) == pytest.approx(ranking(exam, **asked, n={"examiner": 2}), abs=0.002)


def test_the_first_sentence_says_who_meets_whom(exam):
    asked = {"object": "candidate", "n": {"examiner": 2}}
    assert "each candidate has its own draw of examiners" in words(exam.dstudy(**asked))
    assert "every candidate meets the same examiners" in words(exam.dstudy(**asked, design=CROSSED))


def test_a_saved_study_and_a_diagnosis_keep_the_assignment(exam, tmp_path):
    exam.save(tmp_path / "exam.json")
    asked = {"object": "candidate", "n": {"examiner": 2}}
    assert ranking(gt.load(tmp_path / "exam.json"), **asked) == pytest.approx(0.619, abs=0.002)
    assert "examiner" in exam.diagnose(**asked, coefficient="generalizability").sources.index[0]


@pytest.mark.filterwarnings("ignore")
def test_a_plan_buys_prices_and_assigns_the_pool(exam):
    goal = {"object": "candidate", "coefficient": "generalizability", "target": 0.8}
    goal["cost"] = {"label": 1, "examiner": 10}
    plan = exam.plan(**goal)
    assert plan.best["n_examiner"] == 5
    assert plan.best["cost"] == 400 * 5 + 30 * 10
    assert plan.assignments()["examiner"].nunique() == 30
    assert exam.plan(**goal, design=CROSSED).best["n_examiner"] == 1
    few = exam.plan(**goal, n={"candidate": 3})
    assert few.best["cost"] == 3 * 5 + 15 * 10
    assert few.assignments()["examiner"].nunique() == 15
    own = exam.plan(**goal, levels={"examiner": list("abcdefgh")})
    assert set(own.assignments()["examiner"]) == set("abcdefgh")


@pytest.mark.filterwarnings("ignore")
def test_raters_drawn_for_each_task_are_drawn_so_again(essays):
    n = {"task": 3, "rater": 2}
    assert ranking(essays, object="student", n=n) == pytest.approx(ranking(essays, object="student"), abs=0.01)
    plan = essays.plan(object="student", budget=1e4, cost={"label": 1}, n=n)
    sheet = plan.assignments()
    assert set(sheet.groupby(["student", "task"])["rater"].nunique()) == {2}
    assert sheet.groupby("student")["rater"].nunique().mean() > 4


def test_the_search_finds_the_cheapest_design_of_a_grid(essays):
    grid = essays.dstudy(object="student", n={"task": "1..6", "rater": "1..12"}).projections
    enough = grid[grid["generalizability"] >= 0.8]
    cheapest = (120 * enough["n_task"] * enough["n_rater"] + 50 * enough["n_task"]).min()
    plan = essays.plan(object="student", coefficient="generalizability", target=0.8, cost={"label": 1, "task": 50})
    assert plan.best["cost"] == cheapest


def test_a_composite_keeps_the_assignment():
    table = pd.read_csv(trap("different_examiners"))
    table["other"] = table["score"] + np.random.default_rng(2).normal(size=len(table))
    study = gt.mgstudy(table, CROSSED, score=["score", "other"])
    observed = ranking(study, object="candidate")
    assert ranking(study, object="candidate", n={"examiner": 2}) == pytest.approx(observed, abs=0.005)
    assert ranking(study, object="candidate", n={"examiner": 2}, design=CROSSED) > observed + 0.2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_shared", [True, False])
def test_coders_who_change_with_the_doc_are_drawn_so_again(is_shared):
    """Each of 8 systems meets all 10 coders, but only 2 on a doc: the same 2 as the other systems, or its own."""
    rng = np.random.default_rng(3)
    quality, severity, taste = rng.normal(size=8), rng.normal(size=10), rng.normal(0, 0.5, (8, 10))
    rows = [
        (system, doc, coder, quality[system] + severity[coder] + taste[system, coder] + rng.normal())
        for doc in range(40)
        for system in range(8)
        for coder in np.random.default_rng([doc, 0 if is_shared else system]).choice(10, 2, replace=False)
    ]
    table = pd.DataFrame(rows, columns=["system", "doc", "coder", "score"])
    study = gt.gstudy(table, "system x doc x coder", score="score", confidence=None)
    n = {"doc": 40, "coder": 2}
    again = study.dstudy(object="system", n=n)
    errors = ["relative_error_variance", "absolute_error_variance"]
    observed = study.dstudy(object="system").projections[errors]
    assert again.projections[errors].to_numpy() == pytest.approx(observed.to_numpy(), rel=0.1)
    assert f"each {'doc' if is_shared else 'system x doc combination'} has its own draw of coders" in words(again)
    sheet = study.plan(object="system", budget=640, cost={"label": 1}, n=n).assignments()
    assert len(sheet) == 640 and sheet["coder"].nunique() == 10
    assert (sheet.groupby("doc")["coder"].nunique().max() == 2) == is_shared
