"""Exports of doccano, Prodigy, Toloka, MTurk, Turkle and Qualtrics. All the data here is synthetic."""

import json
from pathlib import Path

import pandas as pd
import pytest

import gtheory as gt

EXPORTS = Path(__file__).parents[1] / "fixtures" / "traps" / "exports"


def rows(table, *columns):
    return table[list(columns)].to_numpy().tolist()


def said(table):
    return " ".join(message for _, message, _ in table.attrs["gtheory"]["notes"])


def jsonl(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def csv(path, columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


# The right values are those of fixtures/traps/README.md: alpha 0.605 and F1 0.947, on 40 items by two coders.
@pytest.mark.parametrize(
    ("pattern", "figure"),
    [
        ("doccano_no_comments/*", "(F1) is 0.95"),
        ("doccano_meta_id/?.jsonl", "alpha) is 0.60"),
        ("doccano_hash/*", "alpha) is 0.60"),
        ("prodigy_default/*", "alpha) is 0.60"),
        ("prodigy_review/*", "(F1) is 0.95"),
        ("toloka/*", "alpha) is 0.60"),
    ],
)
def test_the_report_has_the_right_value(pattern, figure):
    page = " ".join(str(gt.report(sorted(EXPORTS.glob(pattern)))).split())
    assert figure in page and "for 40 " in page and "and 2 coders" in page


def test_a_hash_in_a_doccano_label(tmp_path):
    cells = {"id": [1, 2, 3], "text": list("xyz"), "label": ["C##Java", "#a##b", "a#b"]}
    assert list(gt.read(csv(tmp_path / "a.csv", cells), tool="doccano")["label"]) == ["C#|Java", "#a|#b", "a|b"]


def test_doccano_annotations_that_name_their_user(tmp_path):
    spans = [{"label": 7, "start_offset": 0, "end_offset": end, "user": user} for user, end in ((1, 3), (2, 7))]
    path = jsonl(tmp_path / "file.json1", [{"id": 1, "text": "one two", "annotations": spans}])
    assert rows(gt.read(path, tool="doccano", spans=True).astype(str), "coder", "end") == [["1", "3"], ["2", "7"]]


def choice(label, **more):
    return {"_input_hash": 1, "_task_hash": 1, "answer": "accept", "accept": [label], **more}


def test_two_reviewers_of_a_task_add_no_votes(tmp_path):
    versions = [choice("x", sessions=["s-a", "s-b"]), choice("y", sessions=["s-c"])]
    reviews = [choice("x", _view_id="review", _session_id=name, versions=versions) for name in ("g-d", "g-e")]
    table = gt.read(jsonl(tmp_path / "review.jsonl", reviews), tool="prodigy")
    assert rows(table, "coder", "label") == [["a", "x"], ["b", "x"], ["c", "y"]]
    assert "2 versions by a curator or reviewer" in said(table)


def test_prodigy_keeps_the_newest_answer(tmp_path):
    tasks = [choice("new", _timestamp=1000), choice("old", _timestamp=999), choice("other", _session_id="b")]
    table = gt.read(jsonl(tmp_path / "a.jsonl", tasks), tool="prodigy")
    assert list(table["label"]) == ["new", "other"] and "1 superseded" in said(table)


def test_prodigy_files_of_one_session_name(tmp_path):
    paths = [jsonl(tmp_path / f"{name}.jsonl", [choice(name, _session_id="news")]) for name in "ab"]
    assert list(gt.read(paths, tool="prodigy")["coder"]) == ["a", "b"]


def test_toloka_leaves_out_what_is_not_accepted_work(tmp_path):
    columns = {
        "INPUT:left": list("ppqppp"),
        "INPUT:right": list("rsrrrr"),
        "OUTPUT:same": "no",
        "HINT:text": ["", "", "", "Look again", "", ""],
        "ASSIGNMENT:worker_id": list("aaabcd"),
        "ASSIGNMENT:status": ["APPROVED"] * 4 + ["EXPIRED", "SUBMITTED"],
        "ACCEPT:verdict": [""] * 5 + ["-"],
    }
    table = gt.read(csv(tmp_path / "pool.csv", columns), tool="toloka")
    assert set(table["coder"]) == {"a"} and table["item"].nunique() == 3
    assert "1 training tasks, 1 expired and 1 rejected" in said(table)


def test_turkle_slots_that_are_spelled_unalike_and_a_box_for_comments(tmp_path):
    columns = {
        "HITId": 1,
        "WorkerId": [1, 2, 3],
        "Input.text1": "p",
        "Input.text2": "q",
        "Answer.label1": "x",
        "Answer.label_2": "y",
        "Answer.comment": ["none", "none", ""],
        "Turkle.Username": list("abc"),
    }
    table = gt.read(csv(tmp_path / "batch.csv", columns), tool="mturk")
    expected = [[coder, *pair] for coder in "abc" for pair in ("px", "qy")]
    assert rows(table, "coder", "Input.text", "label") == expected
    assert '2 free-text answers (to "comment")' in said(table)


def test_comments_may_be_what_is_labelled(tmp_path):
    columns = {"HITId": 1, "WorkerId": list("abcde"), "Answer.comment": ["rude", "rude", "kind", "kind", ""]}
    assert list(gt.read(csv(tmp_path / "batch.csv", columns), tool="mturk")["label"])[1:3] == ["rude", "kind"]


def test_qualtrics_previews_with_no_status_and_unfinished_responses(tmp_path):
    columns = {
        "ResponseId": ["Response ID", "R_0", "R_1"],
        "DistributionChannel": ["Distribution Channel", "preview", "anonymous"],
        "Finished": ["Finished", "True", "False"],
        "Q1": ["How sweet?", "1", "2"],
    }
    table = gt.read(csv(tmp_path / "survey.csv", columns), tool="qualtrics")
    assert rows(table, "coder", "label") == [["R_1", 2]]
    assert "1 previews" in said(table) and "1 unfinished response" in said(table) and '"R_1"' in said(table)


def test_rejected_work_in_a_plain_table_is_asked_about():
    path = EXPORTS / "toloka" / "assignments.tsv"
    headings = list(pd.read_csv(path, sep="\t", nrows=0))
    item, label = (next(name for name in headings if name.startswith(start)) for start in ("INPUT", "OUTPUT"))
    columns = {"item": item, "coder": "ASSIGNMENT:worker_id", "label": label}
    with pytest.raises(gt.GTheoryError, match="marks 40 rows as rejected"):
        gt.agreement(path, **columns)
    kept = gt.agreement(path, **columns, exclude={"ASSIGNMENT:status": "REJECTED"})
    assert kept.coefficients.at["alpha", "estimate"] == pytest.approx(0.605, abs=0.001)  # the krippendorff package
