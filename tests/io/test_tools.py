"""Synthetic exports, laid out as each tool's documentation or source describes (see docs/files.md)."""

import json

import pandas as pd
import pytest

import gtheory as gt


@pytest.fixture
def export(tmp_path):
    def export(tool, skipped, **files):
        for name, records in files.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        with pytest.warns(gt.GTheoryWarning, match=skipped):
            return gt.read([tmp_path / f"{name}.jsonl" for name in files], tool=tool).to_numpy().tolist()

    return export


def test_label_studio(export):
    def annotation(who, label, cancelled=False):
        result = {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": label}}
        return {"completed_by": who, "was_cancelled": cancelled, "result": [result]}

    tasks = [
        {
            "id": 1,
            "annotations": [annotation(3, ["pos"]), annotation({"id": 4}, ["neg", "odd"])],
            "predictions": [annotation(0, ["model"])],
        },
        {"id": 2, "annotations": [annotation(3, ["pos"], cancelled=True)]},
        {"id": 3, "annotations": []},
    ]
    assert export("label-studio", "1 model predictions, 1 cancelled and 1 unseen", tasks=tasks) == [
        ["1", "3", "pos"],
        ["1", "4", "neg|odd"],
    ]


def test_argilla(export):
    nested = {
        "id": "r1",
        "responses": {"tone": [{"value": "pos", "user_id": "u1"}]},
        "suggestions": {"tone": {"value": "neg"}},
    }
    flat = {
        "id": "r2",
        "tone.responses": ["pos", "neg", "neg"],
        "tone.responses.users": ["u1", "u2", "u3"],
        "tone.responses.status": ["submitted", "discarded", "draft"],
        "tone.suggestion": "neg",
    }
    assert export("argilla", "2 model suggestions, 1 discarded and 1 draft", records=[nested, flat]) == [
        ["r1", "u1", "pos"],
        ["r2", "u1", "pos"],
    ]


def test_prodigy(export):
    def task(who, answer, **more):
        return {"_input_hash": -5, "_annotator_id": f"my-set-{who}", "answer": answer, **more}

    choices = [
        task("a1", "accept", accept=["pos"]),
        task("a2-b", "accept", accept=["neg"]),
        task("a3", "reject", accept=[]),
        task("a4", "ignore"),
    ]
    assert export("prodigy", "1 rejected and 1 ignored", out=choices) == [["-5", "a1", "pos"], ["-5", "a2-b", "neg"]]
    binary = [
        task("a1", "accept", label="spam"),
        task("a2", "reject", label="spam"),
        task("a3", "ignore", label="spam"),
    ]
    assert export("prodigy", "1 ignored", out=binary) == [["-5", "a1", "accept"], ["-5", "a2", "reject"]]


def test_doccano(export):
    first = [{"id": 1, "text": "t", "label": ["pos"]}, {"id": 2, "text": "u", "label": []}]
    second = [{"id": 1, "text": "t", "label": ["neg"]}, {"id": 2, "text": "u", "label": [[0, 1, "span"]]}]
    assert export("doccano", "1 unseen and 1 span", first=first, second=second) == [
        ["1", "first", "pos"],
        ["1", "second", "neg"],
    ]


@pytest.mark.parametrize(
    "answers",
    [
        {"Answer.tone.label": ["pos", "neg", "neg"]},
        {"Answer.tone.pos": ["true", "false", "false"], "Answer.tone.neg": ["false", "true", "true"]},
        {"Answer.taskAnswers": [json.dumps([{"tone": {"label": label}}]) for label in ("pos", "neg", "neg")]},
    ],
)
def test_mturk(tmp_path, answers):
    batch = {"HITId": "H1", "WorkerId": ["W1", "W2", "W3"], "AssignmentStatus": ["Approved", "Submitted", "Rejected"]}
    pd.DataFrame(batch | answers).to_csv(tmp_path / "batch.csv", index=False)
    table = gt.read(tmp_path / "batch.csv", tool="mturk")
    assert table.to_numpy().tolist() == [["H1", "W1", "pos"], ["H1", "W2", "neg"]]
    assert "1 rejected" in gt.agreement(table, item="item", coder="coder", label="label").notes[0].message


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('[{"item": 1}]')
    with pytest.raises(gt.DataError, match="not a full prodigy export"):
        gt.read(tmp_path / "a.json", tool="prodigy")
