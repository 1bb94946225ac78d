"""Synthetic exports that are easy to misread.

Figures for the fixtures are from the README of the shared faults, which has them from the krippendorff package. The
other cases are small enough to read off.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

import gtheory as gt
from gtheory.io.tools import recognise
from tests.helpers import codes, near

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")
FAULTS = next(path for path in Path(__file__).parents if path.name == "tests") / "fixtures" / "faults" / "tools"
ROLES = {"item": "item", "coder": "coder", "label": "label"}


def paths(name):
    return sorted((FAULTS / name).iterdir()) if (FAULTS / name).is_dir() else [FAULTS / name]


def read(name):
    return gt.read(paths(name), tool=recognise(paths(name)))


def notes(table):
    return {code: message for code, message, _ in table.attrs["gtheory"]["notes"]}


def rows(table, *columns):
    return table[list(columns)].astype(str).to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "items", "coders", "alpha"),
    [
        ("qualtrics_text.csv", 6, 3, 1),
        ("qualtrics.csv", 6, 3, 0.879),
        ("mturk_reposted.csv", 6, 4, 0.042),
        ("mturk_radio_on.csv", 6, 3, 0.685),
        ("mturk_braces.csv", 6, 3, 1),
        ("mturk_saved.xlsx", 6, 3, 1),
        ("ls_id_clash", 6, 2, 1),
        ("ls_own_project", 6, 2, 1),
        ("ls_own_install", 6, 2, 1),
        ("doccano_own_project", 6, 2, 1),
        ("doccano_meta_labels", 6, 2, -0.375),
        ("prodigy_own_dataset", 6, 2, 1),
        ("ls_click_order.json", 6, 2, 1),
        ("ls_export.csv", 6, 2, 1),
        ("ls_min.json", 6, 2, 1),
        ("ls_pairwise.json", 6, 2, 1),
    ],
)
def test_alpha(name, items, coders, alpha):
    table = read(name)
    assert (table["item"].nunique(), table["coder"].nunique()) == (items, coders)
    assert gt.agreement(table, **ROLES).coefficients.at["alpha", "estimate"] == near(alpha, 5e-4)


def test_items_of_a_hit_keep_their_own_input():
    table = read("mturk_items_per_hit.csv")
    assert table["item"].nunique() == table["Input.text"].nunique() == 18
    assert rows(table, "Input.text", "label")[:3] == [["fruit 0", "1"], ["fruit 1", "3"], ["fruit 2", "2"]]


def test_an_option_may_hold_a_dot():
    assert set(read("mturk_dotted_option.csv")["label"]) == {0, 0.5, 1}


@pytest.mark.parametrize(("name", "skipped"), [("mturk_boxes.csv", 18), ("ls_polygon_choice.json", 24)])
def test_regions_are_counted_and_never_labels(name, skipped):
    with pytest.raises(gt.DataError, match=f"Skipped: {skipped} span, region"):
        read(name)


@pytest.mark.parametrize(("name", "skipped"), [("mturk_task_answers.csv", 6), ("argilla_text_question.json", 12)])
def test_free_text_is_counted_and_never_a_label(name, skipped):
    table = read(name)
    assert not table["label"].astype(str).str.contains(" ").any()
    assert f"{skipped} free-text" in notes(table)["tool_skipped"]


def test_each_question_has_its_own_scale():
    table = read("ls_by_object.json")
    for question, scale in {"q": "interval", "kind": "nominal"}.items():
        result = gt.agreement(table, **ROLES, where={"question": question})
        assert result.scale == scale and "unlike_questions" not in codes(result)
    with pytest.raises(gt.DataError, match="do not share a scale.*`where`"):
        gt.agreement(table, **ROLES, by="question")
    assert "unlike_questions" in codes(gt.agreement(table, **ROLES, by="question", scale="nominal"))


def batch(tmp_path, **columns):
    fixed = {"HITId": "H", "WorkerId": ["a", "b"], "AssignmentStatus": "Approved"}
    pd.DataFrame(fixed | columns).to_csv(tmp_path / "batch.csv", index=False)
    return gt.read(tmp_path / "batch.csv", tool="mturk")


def test_numbered_options_from_zero_and_an_empty_place(tmp_path):
    inputs = {"Input.s_1": "x", "Input.s_2": "y", "Input.s_3": ""}
    ticks = {f"Answer.q{n}_tone.{o}": [o == "pos", (o == "pos") == (n == 0)] for n in range(3) for o in ("pos", "neg")}
    table = batch(tmp_path, **inputs, **ticks)
    assert rows(table, "Input.s", "label") == [["x", "pos"], ["y", "pos"], ["x", "pos"], ["y", "neg"]]


def test_numbered_questions_on_one_input_stay_questions(tmp_path):
    table = batch(tmp_path, **{"Input.text": "x", "Answer.Q1": [1, 2], "Answer.Q2": [3, 4]})
    assert set(table["item"]) == {"H"} and "tool_items" in notes(table)


@pytest.mark.parametrize("box", [{"Answer.spam.on": ["true", "false"]}, {"Answer.spam": ["on", ""]}])
def test_an_unticked_box_is_an_answer(tmp_path, box):
    assert list(batch(tmp_path, **box)["label"]) == ["true", "false"]


def test_a_hit_that_a_worker_did_twice_is_not_joined(tmp_path):
    table = batch(tmp_path, HITId=list("HIJ"), WorkerId="a", **{"Input.text": list("xxy"), "Answer.q": [1, 2, 3]})
    assert table["item"].nunique() == 3 and "tool_repeats" in notes(table)


@pytest.mark.parametrize(
    ("texts", "first", "warned"),
    [
        (["cafÃ© noir et sucre", "tea"], 3, False),
        (["coffee", "tea"], 1, True),
        (["tea", "café noir et sucre"], 1, False),
    ],
)
def test_texts_that_differ_between_files(tmp_path, texts, first, warned):
    for name, given, start in (("a", ["café noir et sucre", "tea"], 1), ("b", texts, first)):
        examples = [{"id": start + k, "text": text, "label": [text[0]]} for k, text in enumerate(given)]
        (tmp_path / f"{name}.json").write_text(json.dumps(examples))
    table = gt.read(sorted(tmp_path.iterdir()), tool="doccano")
    assert list(table.groupby("item")["label"].nunique()) == [1, 1]
    assert ("differs between the files" in notes(table)["tool_matched"]) == warned


def test_label_studio_csv_with_json_in_its_cells(tmp_path):
    flat = {
        "annotation_id": [1, 2],
        "annotator": [1, 2],
        "id": 1,
        "notes": ["far too sweet", "fine"],
        "stars": ['[{"rating": 4}]', '[{"rating": 4}]'],
        "tags": ['{"choices": ["b", "a"]}', "a"],
        "text": "fruit",
    }
    pd.DataFrame(flat).to_csv(tmp_path / "flat.csv", index=False)
    table = gt.read(tmp_path / "flat.csv", tool="label-studio")
    assert rows(table, "question", "label") == [["stars", "4"], ["tags", "a|b"], ["stars", "4"], ["tags", "a"]]


@pytest.mark.parametrize("has_ids", [True, False])
def test_qualtrics_loops_previews_and_columns_that_are_no_answers(tmp_path, has_ids):
    columns = [
        ("Status", "Response Type", "status", "Survey Preview", "IP Address"),
        ("ResponseId", "Response ID", "_recordId", "R_0", "R_1"),
        ("1_Q1", "fig - How sweet?", "1_QID4", "5", "2"),
        ("2_Q1", "lime - How sweet?", "2_QID4", "5", "1,3"),
        ("1_Q2_Page Submit", "Timing", "1_QID5_PAGE_SUBMIT", "1.5", "2.5"),
        ("Q3_4_TEXT", "Other", "QID6_4_TEXT", "", "pear"),
        ("arm", "arm", "arm", "1", "2"),
    ]
    grid = {c[0]: [c[1], *[json.dumps({"ImportId": c[2]})] * has_ids, *c[3:]] for c in columns}
    pd.DataFrame(grid).to_csv(tmp_path / "survey.csv", index=False)
    table = gt.read(tmp_path / "survey.csv", tool="qualtrics")
    assert table.to_numpy().tolist() == [["1", "R_1", "2"], ["2", "R_1", "1|3"]]
    assert "1 previews" in notes(table)["tool_skipped"]


def test_an_ordinary_table_is_no_export(tmp_path):
    (tmp_path / "long.csv").write_text("id,annotator,label\n1,a,x\n")
    assert recognise([tmp_path / "long.csv"]) is None and recognise([tmp_path / "absent.csv"]) is None
