"""Logs of Inspect and lm-evaluation-harness. All are synthetic, but for those reached through `shared`.

fixtures/synthetic_inspect.eval was written by Inspect 0.3.299 with its mock model, and then stripped of its events and
tracebacks. It has 6 samples, 2 epochs and 2 scorers, and sample 3 fails in both epochs.
"""

import json
import shutil

import pytest

import gtheory as gt
from gtheory.core.errors import DataError
from gtheory.io.files import load_table
from gtheory.reading.detect import detect
from tests.helpers import FIXTURES, shared

MOCK = FIXTURES / "synthetic_inspect.eval"
DATE = "2026-01-02T03-04-05.678"


def notes(path):
    return {note.code: note.message for note in load_table(path).notes}


def inspect_log(path, values, model="a", asked=None, **spec):
    samples = [
        {"id": number, "epoch": 1, "input": text, "scores": {"match": {"value": value}}}
        for number, (text, value) in enumerate(zip(asked or "pqrstuvw", values, strict=False), start=1)
    ]
    spec = {"task": "sums", "task_id": path.stem, "model": model, "created": path.stem, "dataset": {}} | spec
    path.write_text(json.dumps({"version": 2, "status": "success", "eval": spec, "samples": samples}))
    return path


def harness_log(folder, model, task, marks, reported=None):
    folder.mkdir(exist_ok=True)
    lines = [
        {"doc_id": number, "doc": {"q": number}, "filter": name, "metrics": ["em", "bleu"], "em": mark, "bleu": ["a"]}
        for name, own in (("strict", marks), ("loose", [1] * len(marks)))
        for number, mark in enumerate(own)
    ]
    (folder / f"samples_{task}_{DATE}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    results = {"model_name": model, "results": {task: {"em,strict": reported}}}
    (folder / f"results_{DATE}.json").write_text(json.dumps(results))


@pytest.mark.parametrize(("scorer", "mean"), [("match", 0.2), ("includes", 0.7)])
def test_mean_and_error_are_those_of_the_header(scorer, mean):
    study = gt.gstudy(MOCK, "sample", score="score", where={"scorer": scorer}, duplicates="replicates")
    assert study.means()[["mean", "std_error"]].iloc[0].tolist() == pytest.approx([mean, 0.12247448713915891])


def test_a_samples_epochs_are_averaged_first_as_inspect_does(tmp_path):
    inspect_log(tmp_path / "1.json", "CICI")
    inspect_log(tmp_path / "2.json", "CCI")  # the samples' means are 1, 0.5, 0.5 and 0
    means = gt.gstudy(tmp_path, "sample", score="score", duplicates="replicates").means()
    assert means[["mean", "std_error"]].iloc[0].tolist() == pytest.approx([0.5, (0.5 / 3 / 4) ** 0.5])


def test_failed_samples_are_counted_and_have_no_score():
    assert "3" not in set(load_table(MOCK).frame["sample"])
    assert "2 of 12" in notes(MOCK)["log_failed"]


@pytest.mark.parametrize(
    ("name", "mean", "error"), [("popularity.eval", 0.8, 0.4 / 3), ("arc_qwen.json", 1 / 3, 1 / 3)]
)
def test_real_logs_give_their_headers(name, mean, error):
    scores = gt.read(shared() / "evals" / "logs" / name)["score"]
    assert (scores.mean(), scores.sem()) == pytest.approx((mean, error))


def test_values_follow_inspects_rule_but_no_number_is_never_zero(tmp_path):
    log = inspect_log(tmp_path / "a.json", ["C", "I", "P", "N", "Yes", "0.25", float("nan"), "unsure"])
    assert gt.read(log)["score"].tolist() == [1, 0, 0.5, 0, 1, 0.25]
    assert "2 of 8" in notes(log)["log_unscored"]


def test_a_retry_replaces_its_run_and_another_run_adds_epochs(tmp_path):
    inspect_log(tmp_path / "1.json", "I", task_id="first")
    inspect_log(tmp_path / "2.json", "CC", task_id="first")
    inspect_log(tmp_path / "3.json", "CI")
    assert gt.read(tmp_path)[["epoch", "score"]].to_numpy().tolist() == [[1, 1], [1, 1], [2, 1], [2, 0]]
    assert {"log_superseded", "log_repeats"} <= notes(tmp_path).keys()


def test_other_settings_are_not_pooled(tmp_path):
    for heat in (0, 1):
        inspect_log(tmp_path / f"{heat}.json", "CI", model_generate_config={"temperature": heat, "seed": heat})
    assert set(gt.read(tmp_path)["model"]) == {"a (temperature=0)", "a (temperature=1)"}


def test_shuffled_samples_are_matched_by_content(tmp_path):
    inspect_log(tmp_path / "a.json", "CII", asked="pqr")
    inspect_log(tmp_path / "b.json", "IIC", asked="rqp", model="b")
    assert gt.read(tmp_path).groupby("sample")["score"].nunique().tolist() == [1, 1, 1]


def test_a_folder_of_the_harness_is_benchmark_results(tmp_path):
    for model in "ab":
        for task in ("big_sums", "words"):
            harness_log(tmp_path / model, f"org/{model}", task, [1, 0, 0, 1], reported=0.5)
    reading = detect(tmp_path, {})
    assert (reading.form, reading.design, reading.fixed) == ("benchmark results", "model x (sample:task)", ("task",))
    assert reading.values["where"] == {"scorer": ["em/strict"]}
    assert set(reading.table.frame["model"]) == {"org/a", "org/b"}
    assert notes(tmp_path).keys() == {"folder_read", "log_no_numbers"}
    assert "scorer" in detect(tmp_path, {"where": {"scorer": ["em/strict", "em/loose"]}}).design


def test_tasks_with_different_scorers_are_pooled_only_if_named(tmp_path):
    inspect_log(tmp_path / "sums.json", "CIC")
    other = inspect_log(tmp_path / "poems.json", [35, 60, 20], task="poems")
    other.write_text(other.read_text().replace('"match"', '"bleu"'))
    (question,) = detect(tmp_path, {}).questions
    assert sorted(sorted(answer.options["where"]["task"]) for answer in question.answers) == [
        ["poems"],
        ["poems", "sums"],
        ["sums"],
    ]
    assert not any(detect(tmp_path, answer.options).questions for answer in question.answers)
    assert "The score is 0.667" in str(gt.report(tmp_path, where={"task": "sums"}))


def test_a_header_that_differs_is_named(tmp_path):
    harness_log(tmp_path, "a", "sums", [1, 0, 0, 1], reported=0.75)
    assert "0.75 against 0.5" in notes(tmp_path / f"results_{DATE}.json")["log_header"]


def test_a_zip_of_logs_reads_as_its_folder(tmp_path):
    (tmp_path / "logs").mkdir()
    harness_log(tmp_path / "logs" / "a", "org/a", "sums", [1, 0])
    shutil.copy(MOCK, tmp_path / "logs")
    zipped = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "logs")
    assert gt.read(zipped).equals(gt.read(tmp_path / "logs"))


def test_damaged_and_unscored_logs_are_refused(tmp_path):
    (tmp_path / "cut.eval").write_bytes(MOCK.read_bytes()[:500])
    with pytest.raises(DataError, match="cut.eval.*cannot be opened"):
        gt.read(tmp_path / "cut.eval")
    with pytest.raises(DataError, match="no scores"):
        gt.read(inspect_log(tmp_path / "none.json", [None, None]))
