"""The first page of benchmark results and preferences. The data are synthetic, but for tau_airline."""

import re

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import misread, run, shared, trap
from tests.reports.test_report import commands, page


def one_model(runs=4, is_cached=False):
    rng = np.random.default_rng(0)
    solved = rng.random((60, 1 if is_cached else runs)) < rng.beta(0.5, 0.5, (60, 1))
    cells = np.ndenumerate(np.broadcast_to(solved, (60, runs)))
    return pd.DataFrame([(f"q{q}", n, int(right)) for (q, n), right in cells], columns=["question", "run", "correct"])


@pytest.mark.parametrize("runs", [1, 4])
def test_one_model_gets_the_error_of_its_questions_means(runs):
    table = one_model(runs)
    report = gt.report(table)
    # With equal runs, the error is that of the mean of the questions' means.
    assert report.table("means")["std_error"].item() == pytest.approx(table.groupby("question")["correct"].mean().sem())
    text = page(report)
    assert f"The score is {table['correct'].mean():.3f} (95% interval" in text
    assert "another wording of the prompt" in text and "identical" not in text
    assert ("With one run" in text) == (runs == 1)


def test_more_questions_are_advised_and_not_more_runs():
    text = page(gt.report(shared() / "evals/tau_airline.csv"))
    assert "0.0522" in text  # the standard error of the 50 tasks' means
    assert "tasks (now 50)" in text and "(now 4)" not in text


def test_identical_repeats_are_noticed():
    assert "all gave identical scores" in page(gt.report(one_model(is_cached=True)))


def test_an_exam_is_not_one_model():
    assert "benchmark" not in page(gt.report(one_model().rename(columns={"run": "student"})))


def test_the_best_model_leads():
    text = page(gt.report(misread("benchmark.csv")))
    assert re.search('The model "best" has the highest score, .* shown to beat all of the other 5', text)
    assert not re.search("(?i)coder|re-prompt|reliab", text)


@pytest.mark.parametrize("name", ["benchmark.csv", "left_right.csv"])
def test_the_page_reruns_as_a_study_file_and_its_command_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = gt.report(misread(name))
    report.save("study.toml")
    answer = page(report).partition("Who differs from whom")[2].partition("To save")[0]
    assert answer and answer in page(gt.run_study("study.toml"))
    [words] = commands(repr(report))
    assert words[0] == "compare" and run(*words).exit_code == 0


def test_systems_that_raters_scored_open_with_the_leader():
    text = " ".join(gt.report(trap("harsh_rater")).render(detail="brief").split())
    assert 'The system "new" has the highest mean score' in text  # lme4: by 5.15, with a standard error of 0.66
    assert "is shown to beat the other." in text


@pytest.mark.parametrize("models", ["a", "abc"])
def test_by_gives_each_group_its_scores(models, tmp_path):
    table = one_model(len(models)).assign(model=list(models) * 60).drop(columns="run")
    table["subject"] = np.where(table["question"].str[1:].astype(int) < 30, "sums", "words")
    table.to_csv(path := tmp_path / "results.csv", index=False)
    report = gt.report(path, by="subject")
    expected = table.groupby(["subject", "model"])["correct"].mean()
    assert sorted(report.table("means")["mean"]) == pytest.approx(sorted(expected))
    assert "Scores for each subject" in page(report) and 'Not used: "subject"' not in page(report)
    report.save(tmp_path / "study.toml")
    assert "Scores for each subject" in page(gt.run_study(tmp_path / "study.toml"))


@pytest.mark.parametrize("untried", ["no rows", "blank scores"])
def test_a_group_with_one_model_has_its_score_and_the_others_their_comparison(untried):
    table = one_model(3).assign(model=list("abc") * 60).drop(columns="run").astype({"correct": float})
    table["subject"] = np.where(table["question"].str[1:].astype(int) < 30, "sums", "words")
    table.loc[(table["subject"] == "sums") & (table["model"] != "a"), "correct"] = np.nan
    report = gt.report(table.dropna() if untried == "no rows" else table, by="subject")
    alone = table.query("subject == 'sums' and model == 'a'")["correct"]
    means = report.table("means").set_index(["subject", "model"])
    assert list(means.loc[("sums", "a"), ["mean", "std_error"]]) == pytest.approx([alone.mean(), alone.sem()])
    assert list(report.table("comparison_pairs")["subject"]) == ["words"] * 3
    assert 'sums: The score of the only model, "a", is' in page(report) and "Could rank" in page(report)
    assert "group_left_out" in [note.code for note in report.notes]


def tasks_of_questions():
    """Three models on three tasks, whose questions are numbered from 0 in each."""
    cells = pd.MultiIndex.from_product([["gpt", "claude", "llama"], ["math", "code", "law"], range(20)])
    table = cells.to_frame(index=False, name=["model", "task", "question_id"])
    return table.assign(correct=np.random.default_rng(0).integers(0, 2, len(table)))


def assert_means_by_task(report, table, task="task"):
    """Each mean and error is that of one model's independent questions in one task."""
    expected = table.groupby([task, "model"])["correct"].agg(["mean", "sem"])
    found = report.table("means").set_index([task, "model"]).loc[expected.index]
    assert found[["mean", "std_error"]].to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("is_unique", [False, True])
def test_tasks_are_analysed_apart_however_their_questions_are_numbered(is_unique):
    table = tasks_of_questions()
    table = table.assign(question_id=table.index) if is_unique else table
    assert_means_by_task(gt.report(table, by="task"), table)


def test_a_question_for_each_row_is_no_repeated_run():
    table = tasks_of_questions()
    text = page(gt.report(table.assign(question_id=table.index)))
    assert "180 questions" in text and "No question recurs" in text and "With one run" in text
    assert "Fixed: the tasks" in text


@pytest.mark.parametrize("task", ["task", "subject"])
def test_models_that_share_no_task_are_not_compared(task):
    table = tasks_of_questions()
    table = table[table["task"] == table["model"].map({"gpt": "math", "claude": "code", "llama": "law"})]
    table = table.assign(question_id=table.index).rename(columns={"task": task})
    report = gt.report(table)
    assert_means_by_task(report, table, task)
    assert "so none are compared" in page(report) and "highest score" not in page(report)


def test_compare_says_why_models_that_share_no_task_stop_it(tmp_path):
    table = tasks_of_questions().assign(question_id=range(180))
    table.iloc[[*range(20), *range(80, 100)]].to_csv(tmp_path / "results.csv", index=False)
    done = run("compare", str(tmp_path / "results.csv"))
    assert done.exit_code == 1 and "Each task went to only one model" in done.stderr


def test_a_share_won_with_the_sides_evened_out_is_called_adjusted():
    games = [("new", "old", "model_a")] * 52 + [("new", "old", "model_b")] * 8
    games += [("old", "new", "model_a")] * 16 + [("old", "new", "model_b")] * 4
    table = pd.DataFrame(games, columns=["model_a", "model_b", "winner"]).rename_axis("prompt").reset_index()
    # "new" won 56 of 80, but (52/60 + 4/20) / 2 with both orders alike.
    assert "highest adjusted share won, 0.533" in page(gt.report(table))


@pytest.mark.parametrize("models", [["gpt"], ["gpt", "claude", "llama"]])
def test_question_ids_that_start_again_in_each_task_are_different_questions(models):
    table = tasks_of_questions().query("model in @models")
    report = gt.report(table)
    # The error of a stratified mean (Cochran, 1977, section 5.3), with three equal strata.
    errors = table.groupby(["model", "task"])["correct"].sem()
    expected = np.sqrt((errors**2).groupby("model").sum()) / 3
    assert sorted(report.table("means")["std_error"]) == pytest.approx(sorted(expected))
    assert "60 questions (within tasks)" in page(report) and "questions for each task (now 20)" in page(report)


def test_questions_that_are_as_hard_in_every_task_stay_the_same_questions():
    table = tasks_of_questions()
    table["correct"] = (table["question_id"] % 2) ^ (np.random.default_rng(1).random(len(table)) < 0.1)
    assert "20 questions and 3 tasks" in page(gt.report(table))


def test_one_models_tasks_are_analysed_apart():
    table = tasks_of_questions().query("model == 'gpt'").drop(columns="model")
    means = gt.report(table, by="task").table("means").set_index("task")["mean"]
    assert means.to_dict() == pytest.approx(table.groupby("task")["correct"].mean().to_dict())


@pytest.mark.parametrize("is_restarting, expected", [(True, "150 questions (within"), (False, "50 questions and")])
def test_under_any_heading_the_scores_show_whether_ids_start_again(is_restarting, expected):
    rng = np.random.default_rng(0)
    model, suite, question = np.indices((4, 3, 50)).reshape(3, -1)
    ease = rng.beta(0.5, 0.5, (3, 50))[suite * is_restarting, question]
    table = pd.DataFrame({"model": np.array(["gpt", "claude", "llama", "qwen"])[model], "question_id": question})
    table = table.assign(suite=np.array(["red", "green", "blue"])[suite], correct=1 * (rng.random(600) < ease))
    assert expected in page(gt.report(table))
