"""Inputs on which a default would give a wrong figure, or lose work. All are synthetic; expected values are derived."""

import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.questions import OpenQuestions, likeliest, merged
from tests.analyses.compare.test_strengths import compared
from tests.helpers import ROOT, codes, near
from tests.io.test_logs import DATE, harness_log, inspect_log
from tests.io.test_span_exports import HEADER
from tests.io.test_span_files import save

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")
ROLES = {"item": "item", "coder": "coder", "label": "label"}
STEPS = {1: "awful", 2: "poor", 3: "fair", 4: "good", 5: "great"}


def ratings(are_steps):
    """Coders who miss by a step, or who miss at random."""
    rng = np.random.default_rng(0)
    item, coder = np.divmod(np.arange(300), 3)
    true = rng.integers(1, 6, 100)[item]
    miss = np.clip(true + rng.choice([-1, 1], 300), 1, 5) if are_steps else rng.integers(1, 6, 300)
    return pd.DataFrame({"item": item, "coder": coder, "label": np.where(rng.random(300) < 0.3, miss, true)})


def agreement(data, **options):
    return gt.agreement(data, **ROLES, confidence=None, **options)


def alpha(data, **options):
    return agreement(data, **options).coefficients.at["alpha", "estimate"]


def question(analysis, *data, **options):
    with pytest.raises(OpenQuestions) as stop:
        analysis(*data, **options)
    [asked] = stop.value.questions
    return asked


def test_numbered_labels_are_asked_about_only_if_they_are_used_as_steps():
    def numbered(table):
        return table.assign(label=[f"{step} - {STEPS[step]}" for step in table["label"]])

    steps = ratings(are_steps=True)
    answer = question(alpha, numbered(steps)).answers[0]
    assert alpha(numbered(steps), **answer.options) == near(alpha(steps, scale="ordinal"))
    classes = ratings(are_steps=False)
    assert alpha(numbered(classes)) == near(alpha(classes, scale="nominal"))


def test_a_labelled_code_off_the_scale_is_asked_about(tmp_path):
    table = ratings(are_steps=True)
    table.loc[::11, "label"] = 9
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_dta(table, tmp_path / "a.dta", variable_value_labels={"label": STEPS | {9: "cannot say"}})
    answer = question(alpha, tmp_path / "a.dta").answers[0]
    assert alpha(tmp_path / "a.dta", **answer.options) == near(alpha(table[table["label"] < 9], scale="ordinal"))


def test_coded_labels_that_show_no_order_are_asked_about(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_dta(ratings(are_steps=False), tmp_path / "a.dta", variable_value_labels={"label": STEPS})
    assert question(alpha, tmp_path / "a.dta").answers[0].options == {"scale": "nominal"}
    assert "file_scale" in codes(agreement(tmp_path / "a.dta", accept="file_scale"))


def test_a_set_with_another_separator_is_asked_about():
    table = ratings(are_steps=False)
    table["label"] = table["label"].map({1: "a", 2: "b", 3: "a|b", 4: "a|c", 5: "a,c"})
    assert question(alpha, table, scale="multilabel").code == "label_separator"


def test_percentages_are_not_taken_for_counts():
    shares = pd.DataFrame({"item": list("abcd"), "yes": [50, 75, 25, 100], "no": [50, 25, 75, 0]})
    table = gt.read(shares, layout="counts", keep="item")
    assert question(gt.agreement, table, item="item", coder="coder", label="score").code == "counts_like_percentages"


def f1(data, **options):
    return gt.spans(data, confidence=None, **options).coefficients.at["f1", "estimate"]


def test_docs_without_spans_in_a_plain_table():
    """Ann marks 10 docs and Bo 6 of them alike. If Bo read all, F1 is 2 * 6 / (10 + 6)."""
    rows = [(f"d{doc}", coder, 0, 2, "X") for coder, docs in (("ann", 10), ("bo", 6)) for doc in range(docs)]
    table = pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label"])
    answers = question(f1, table).answers
    assert [answer.figure for answer in answers] == near([0.75, 1])
    assert [f1(table, **answer.options) for answer in answers] == near([0.75, 1])
    assert gt.report(table, empty="none").table("spans_coefficients")["estimate"].iloc[0] == near(0.75)


def test_docs_without_spans_in_an_export(tmp_path):
    for coder, docs in (("ann", 10), ("bo", 6)):
        for doc in range(10):
            save(tmp_path / coder / f"{doc}.txt", "Al ran")
            save(tmp_path / coder / f"{doc}.ann", "T1\tPER 0 2\tAl\n" if doc < docs else "")
    answers = question(f1, tmp_path).answers
    assert [answer.figure for answer in answers] == near([1, 0.75])
    assert [f1(tmp_path, **answer.options) for answer in answers] == near([1, 0.75])


def test_a_plain_tables_spans_are_trimmed_by_their_own_text():
    rows = [("d", "ann", 3, 6, "X", "ran"), ("d", "bo", 2, 7, "X", " ran ")]
    table = pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label", "text"])
    assert f1(table) == 1
    assert f1(table.assign(text="Al ran far ")) == 0  # the doc's text, which says nothing of the edges


def test_unfinished_documents_are_left_out_unless_nobody_marks_them(tmp_path):
    def mark(**states):
        entries = [{"name": "news", "user": user, "state": state} for user, state in states.items()]
        save(tmp_path / "exportedproject.json", json.dumps({"annotation_documents": entries}))

    for user, tag in (("ann", "PER"), ("ben", "PER"), ("cyd", "LOC")):
        save(tmp_path / "annotation" / "news" / f"{user}.tsv", f"{HEADER}1-1\t0-2\tAl\t{tag}\n")
    mark(ann="FINISHED", ben="FINISHED", cyd="IN_PROGRESS")
    assert f1(tmp_path) == 1
    mark(ann="FINISHED", ben="IN_PROGRESS", cyd="IN_PROGRESS")
    assert f1(tmp_path, **question(f1, tmp_path).answers[0].options) == near(1 / 3)


def test_an_inspect_logs_clusters_set_the_standard_error(tmp_path):
    """The four clusters' means are 1, 1, 0 and 0, with a variance of 1/3."""
    path = inspect_log(tmp_path / "a.json", "CCCCIIII")
    log = json.loads(path.read_text())
    log["results"] = {"scores": [{"name": "match", "metrics": {"stderr": {"params": {"cluster": "passage"}}}}]}
    for place, sample in enumerate(log["samples"]):
        sample["metadata"] = {"passage": place // 2}
    path.write_text(json.dumps(log))
    assert gt.report(path).study.means()["std_error"].iloc[0] == near((1 / 3 / 4) ** 0.5)


def test_a_metric_that_is_better_when_lower_is_turned(tmp_path):
    harness_log(tmp_path, "a", "sums", [1, 0])
    results = {"model_name": "a", "higher_is_better": {"sums": {"em": False}}}
    (tmp_path / f"results_{DATE}.json").write_text(json.dumps(results))
    assert gt.read(tmp_path, where={"scorer": "em/strict"})["score"].tolist() == [-1, 0]


def test_a_favoured_side_does_not_decide_between_two_systems():
    """The left wins 3 games in 4, whoever it is. An outcome has a variance of 3/4, in 320 games and in 80."""
    result = compared(("A", "B", 240, 80), ("B", "A", 60, 20))
    assert "Adjusted share won" in result.render()
    pair = result.pairs.iloc[0]
    assert [pair["difference"], pair["std_error"]] == near([0, (0.75 / 320 + 0.75 / 80) ** 0.5 / 2], 1e-4)


def test_a_final_label_that_was_corrected_by_hand_stays(tmp_path):
    path = tmp_path / "final.csv"
    table = ratings(are_steps=False).head(30)
    gt.final_labels(table, **ROLES, scale="nominal").save(path)
    decided = gt.final_labels(table, **ROLES, scale="nominal", decisions={0: 1, 1: 1})
    decided.save(path)
    corrected = pd.read_csv(path)
    corrected.loc[4, "label"] = 7
    corrected.to_csv(path, index=False, lineterminator="\n")
    with pytest.raises(gt.GTheoryError, match='"7" in row 6'):
        decided.save(path)
    assert pd.read_csv(path).at[4, "label"] == 7


def test_a_decision_that_was_corrected_by_hand_stays(tmp_path):
    path = tmp_path / "final.csv"
    decided = gt.final_labels(ratings(are_steps=False).head(30), **ROLES, scale="nominal", decisions={0: 1})
    decided.save(path)
    corrected = pd.read_csv(path)
    corrected.loc[0, "label"] = 7
    corrected.to_csv(path, index=False, lineterminator="\n")
    with pytest.raises(gt.GTheoryError, match='"7" in row 2'):
        decided.save(path)


def test_an_anonymised_report_quotes_no_running_text(tmp_path):
    words = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (12, 8, 4))
    texts = ["Murgatroyd " + " ".join(map("".join, own)) for own in words]
    rows = [(f"u{item}", coder, f"{text} {coder}") for item, text in enumerate(texts) for coder in ("ann", "bo")]
    typed = gt.report(pd.DataFrame(rows, columns=["utterance", "transcriber", "transcript"]), anonymise=True)
    assert "Murgatroyd" not in typed.render() + typed.render("json") + str(typed.table("units"))
    corpus = pd.read_csv(ROOT / "designs/data/tagged.csv", skiprows=1).replace({"token": {"the": "Murgatroyd"}})
    corpus.to_csv(tmp_path / "a.csv", index=False)
    study = 'version = 1\ndata = "a.csv"\n[check]\ntoken = "token"\nlabel = "tag"\nsentence = "sentence"\n'
    assert "Murgatroyd" in gt.run_study(save(tmp_path / "a.toml", study)).render()
    checked = gt.run_study(tmp_path / "a.toml", anonymise=True)
    assert "Murgatroyd" not in checked.render() + checked.render("json")


def test_a_far_cell_in_an_ods_file_is_refused_before_it_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-row table:number-rows-repeated="90000"><table:table-cell/></table:table-row>'
    far = f'<table:table-row><table:table-cell table:number-columns-repeated="999"/>{cell}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("content.xml", f'<table:table table:name="a">{gap}{far}</table:table>')
    with pytest.raises(gt.DataError, match="row 90,001 and column 1,000"):
        gt.read(tmp_path / "a.ods")


def test_a_workbooks_notes_have_no_marks_of_code(tmp_path):
    agreement(ratings(are_steps=True)).save(tmp_path / "a.xlsx")
    notes = str(list(openpyxl.load_workbook(tmp_path / "a.xlsx")["notes"].values))
    assert 'scale="nominal"' in notes and "`" not in notes


def test_every_way_to_answer_works_where_numbered_steps_stand_beside_a_placeholder():
    table = ratings(are_steps=True)
    table["label"] = table["label"].map("{} - step".format).mask(table.index % 15 == 0, "N/A")
    with pytest.raises(OpenQuestions) as stop:
        agreement(table)
    ways = list(likeliest(stop.value.questions))
    assert len(ways) == 4
    for answers in ways:
        assert 0 < alpha(table, **merged(*(answer.options for answer in answers))) < 1
