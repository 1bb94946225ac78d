"""An analysis stops at each misreading, and the likeliest answer to its question gives the right number.

The synthetic files in fixtures/faults come with those numbers, in the README of the faults collection, which has them
from the krippendorff package. The figures of the traps are in their README. Other expectations are
the result of the same table without the fault.
"""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.questions import OpenQuestions
from gtheory.data.coding import Coding
from gtheory.data.evidence import questions
from gtheory.io.table import Table
from tests.helpers import FIXTURES, codes, crowd, misread, near, run
from tests.tables import CLEAN, FAULTS, clean, melted, sound

SCREEN = {"unlike_values", "summary_level", "far_code", "count_table", "cross_table", "frequency_column"}
SCREEN |= {"header_like_data", "same_ids", "true_as_one"}


def fault(name):
    return FIXTURES / "faults" / f"{name}.csv"


def agree(data, item="item", **options):
    return gt.agreement(data, item=item, coder="coder", label="score", confidence=None, **options)


def study(data, item="item", **options):
    return gt.gstudy(data, f"{item} x coder", score="score", confidence=None, **options)


def alpha(data, item="item", **options):
    result = agree(data, item, **options)
    assert not codes(result) & SCREEN - {"same_ids", "true_as_one"}
    return result.coefficients.loc["alpha", "estimate"]


def asked(analysis, *data, **options):
    try:
        analysis(*data, **options)
    except OpenQuestions as stop:
        return stop.questions
    return ()


def said(analysis, *data, **options):
    return str(OpenQuestions(asked(analysis, *data, **options)))


def figures(question):
    return [answer.figure for answer in question.answers]


def ratings(seed, items=40, coders=4, noise=0.8):
    rng = np.random.default_rng(seed)
    scores = np.clip(np.rint(rng.normal(3, 1, (items, 1)) + rng.normal(0, noise, (items, coders))), 1, 5)
    return pd.DataFrame(scores, columns=[f"r{k}" for k in range(coders)])


@pytest.mark.parametrize(
    ("name", "keep", "code", "advised", "wrong", "right"),
    [
        ("wide_patient_ids", (), "unlike_values", {"exclude": {"coder": ["patient"]}}, -0.291, 0.8173),
        ("wide_PatientID_30", (), "unlike_values", {"exclude": {"coder": ["PatientID"]}}, -0.320, 0.7246),
        ("wide_text_column", (), "unlike_values", {"exclude": {"coder": ["tweet"]}}, 0.137, 0.4101),
        ("wide_summary_columns", "id", "summary_level", {"exclude": {"coder": ["mean_score", "SD"]}}, 0.265, 0.8173),
        ("wide_summary_rows", "id", "summary_level", {"exclude": {"id": ["Mean", "SD"]}}, 0.846, 0.8173),
        ("wide_no_header", (), "header_like_data", {"header": 0}, 0.828, 0.7660),
        ("count_table", "item", "count_table", {"layout": "counts", "wide": None}, -0.438, 0.7767),
        ("confusion_matrix", "column 1", "cross_table", {"layout": "confusion", "wide": None}, -0.251, 0.6923),
        ("confusion_matrix", (), "cross_table", {"layout": "confusion", "wide": None}, None, 0.6923),
        ("frequency_weights", (), "frequency_column", {"count": "freq"}, -0.103, 0.6923),
    ],
)
def test_wide_files_stop_and_either_answer_gives_its_figure(name, keep, code, advised, wrong, right):
    item = keep or "item"
    for data in (gt.Source(fault(name), wide="coder", keep=keep), gt.read(fault(name), wide="coder", keep=keep)):
        for analysis in (agree, study) if " " not in item else (agree,):
            (question,) = asked(analysis, data, item)
            assert (question.code, question.answers[0].options) == (code, advised)
    if wrong is not None:
        accepted = agree(data, item, accept=code)
        assert accepted.coefficients.at["alpha", "estimate"] == near(wrong, 5.1e-4) and code in codes(accepted)
        assert asked(agree, data, item)[0].answers[-1].figure == near(wrong, 5.1e-4)
    table = gt.read(fault(name), **{"wide": "coder", "keep": () if code == "cross_table" else keep} | advised)
    scale = {"scale": "nominal"} if "count" in advised else {}
    assert alpha(table, "item" if "item" in table else table.columns[0], **scale) == near(right, 5e-5)


def test_header_rows_are_not_coders():
    table = gt.read(fault("qualtrics_text"), wide="item", keep="ResponseId").rename(columns={"ResponseId": "coder"})
    assert all(word in said(agree, table) for word in ('"Response ID" and', "ImportId", "exclude="))
    assert alpha(table, exclude={"coder": ["Response ID", '{"ImportId":"_recordId"}']}) == near(1)


def test_accepted_levels_that_cannot_be_read_are_left_out():
    wide = sound(0)
    table = melted(wide.assign(x=[f"some words, number {k}" for k in wide.index]))
    assert agree(table, accept="unlike_values").coefficients.at["alpha", "estimate"] == near(alpha(melted(wide)))


def test_far_codes():
    for options in ({}, {"scale": "ordinal"}):
        assert "99 (row 6), far from the other scores, which run from 1 to 5" in said(
            study, fault("code_99"), **options
        )
    assert alpha(fault("code_99"), missing=99) == near(0.8108, 5e-5)
    for items, strays in [(40, [9]), (40, [-99, 999]), (40, [98, 99]), (40, [44]), (9000, [99])]:
        table = melted(ratings(1, items))
        table.loc[7 : 6 + len(strays), "score"] = strays
        assert all(str(stray) in said(agree, table) for stray in strays)


def test_two_spellings_of_one_value():
    table = gt.read(fault("bool_vs_int"), wide="coder", keep="item")
    assert alpha(table) == near(0.8081, 5e-5) and "true_as_one" in codes(study(table))
    assert agree(table).coefficients.loc["pairwise", "estimate"] == near(0.9)
    assert alpha(table, merge={"True": 1, "False": 0}) == near(0.8081, 5e-5)
    assert alpha(fault("ids_float_vs_int")) == near(0.8173, 5e-5)
    assert "same_ids" in codes(study(fault("ids_float_vs_int")))


@pytest.mark.parametrize(
    "added",
    [
        lambda wide: {"x": wide.mean(axis=1).round(1)},
        lambda wide: {"x": wide.mean(axis=1).round()},
        lambda wide: {"x": wide.mode(axis=1)[0]},
        lambda wide: {"x": wide.sum(axis=1), "y": wide.std(axis=1).round(2), "z": wide.median(axis=1)},
        lambda wide: {"x": np.random.default_rng(0).permutation(len(wide)) * 7 + 1000},
        lambda wide: {"x": [f"some words, number {k}" for k in wide.index]},
    ],
)
def test_columns_that_are_no_coders_in_any_order(added):
    wide = ratings(2)
    table = melted(wide.assign(**added(wide))).sample(frac=1, random_state=0)
    for analysis in (agree, study):
        assert all(word in said(analysis, table) for word in ("exclude=", *(f'"{name}"' for name in added(wide))))
    assert alpha(table, exclude={"coder": list(added(wide))}) == near(alpha(melted(wide)))


def test_a_coder_with_other_words():
    wide = (ratings(3) > 3).map({True: "yes", False: "no"}.get)
    table = melted(wide.assign(r1=wide["r1"].str[0].str.upper()))
    assert '"r1"' in said(agree, table) and "`merge`" in said(agree, table)
    assert alpha(table, merge={"Y": "yes", "N": "no"}) == near(alpha(melted(wide)))


@pytest.mark.parametrize("seed", range(12))
def test_honest_tables_pass(seed):
    wide = ratings(seed, items=(8, 30, 100)[seed % 3], coders=(2, 3, 5, 9)[seed % 4], noise=0.3 + seed / 20)
    noise = np.random.default_rng(seed).integers(1, 6, len(wide))
    for table in (wide, wide.assign(r0=3), wide.assign(r0=noise), wide.rank(axis=1)):
        assert not said(agree, gt.read(table, wide="coder"))
    assert not said(study, crowd(seed))


def test_messages_that_can_be_followed():
    assert any(
        "rows 3, 5 and 8" in note.message
        for note in agree(gt.Source(fault("both_blank"), wide="coder", keep="item")).notes
    )
    words = ("meta", fault("meta_blank_moderator"), "--n", "items", "--events", "agreed")
    assert "--missing" in run(*words).output and "scale" not in run(*words).output
    assert run(*words, "--missing", "NR").exit_code == 0
    with pytest.raises(gt.GTheoryError, match='"coder:item"'):
        study(fault("own_coders"))
    assert len(gt.gstudy(fault("own_coders"), "coder:item", score="score").components) == 2


def wide_trap(name, keep):
    return gt.Source(misread(name), wide="coder", keep=keep)


@pytest.mark.parametrize("scale", [None, "nominal", "ordinal"])
def test_an_abstention_is_no_label(scale):
    data = wide_trap("abstain.csv", "item")
    (question,) = asked(agree, data, scale=scale)
    assert question.answers[0].options == {"missing": ["-1"]}
    as_given = agree(data, scale=scale, accept="edge_code").coefficients.at["alpha", "estimate"]
    assert figures(question) == near([0.812, as_given], 5e-4)


@pytest.mark.parametrize("columns", [4, 5])
def test_a_failure_stored_as_zero_with_or_without_its_flag(columns):
    data = pd.read_csv(misread("judge_failed.csv")).iloc[:, :columns]
    (question,) = asked(gt.gstudy, data, "system x prompt x judge", score="score")
    assert ("judge_failed" in question.text) == (columns == 5)
    mended = gt.gstudy(data, "system x prompt x judge", score="score", **question.answers[0].options)
    assert mended.n_observations == 290


def test_a_flag_tells_failures_from_real_zeros():
    table = melted(sound(0, 200) - 1).assign(error="")
    table.loc[::7, ["score", "error"]] = [0, "timeout"]
    (question,) = asked(agree, table)
    assert question.answers[0].options == {"exclude": {"error": ["timeout"]}}


def test_blanks_that_may_be_answers():
    data = wide_trap("blank_deletion.csv", "token")
    (question,) = asked(agree, data, "token")
    for options, share in [
        (question.answers[0].options, 0.7),
        (question.answers[1].options, 1),
        ({"empty": "missing"}, 1),
    ]:
        assert agree(data, "token", **options).coefficients.at["pairwise", "estimate"] == near(share)


def test_reversed_items_are_named_and_turned():
    path = misread("reversed_items.csv")
    (question,) = asked(gt.gstudy, path, "student x item", score="score")
    assert question.answers[0].options == {"reverse": {"item": ["it2", "it4", "it6", "it8"]}}
    turned = gt.gstudy(path, "student x item", score="score", **question.answers[0].options)
    variance = turned.components["variance"]
    assert variance["student"] / (variance["student"] + variance.iloc[-1] / 8) == near(0.917, 5e-4)
    assert "reversed" in codes(turned)


def test_reverse_undoes_a_turned_scale_of_numbers_or_words():
    wide = sound(1)
    table = melted(wide.assign(r1=6 - wide["r1"]))
    assert alpha(table, reverse={"coder": "r1"}) == near(alpha(melted(wide)))
    words = table.assign(score=table["score"].map(dict(enumerate("eacbd", start=1))))
    assert [question.code for question in asked(agree, words, order=list("eacbd"))] == ["reversed_levels"]
    assert alpha(words, order=list("eacbd"), reverse={"coder": "r1"}) == near(alpha(melted(wide), scale="ordinal"))
    assert "unused_reverse" in [question.code for question in asked(agree, table, reverse={"coder": "r11"})]
    with pytest.raises(gt.DataError, match="no order"):
        agree(words, reverse={"coder": "r1"})


def test_reverse_asks_for_the_scale_where_its_lowest_point_is_unused():
    wide = sound(1).clip(2, 4) + 1  # answers from 3 to 5, of a scale from 1 to 5
    table = melted(wide)
    options = {"score": "score", "reverse": {"coder": "r1"}, "accept": "reversed_levels", "confidence": None}
    with pytest.raises(gt.DataError, match="from 3 to 5.*1,2,3,4,5"):
        gt.gstudy(table, "item x coder", **options)
    turned = gt.gstudy(table, "item x coder", order=[1, 2, 3, 4, 5], **options)
    assert turned.mean == near(wide.assign(r1=6 - wide["r1"]).to_numpy().mean())


def test_z_scores_are_no_coders():
    (question,) = asked(agree, wide_trap("z_scores.csv", "item"))
    assert question.answers[0].options == {"exclude": {"coder": [f"rating_{k}_zscore" for k in (1, 2, 3)]}}
    assert question.answers[0].figure == near(-0.12, 5e-3)


def test_a_text_that_says_mean_is_no_summary():
    sheets = [gt.read(misread("false_summary") / f"{coder}.xlsx").assign(coder=coder) for coder in "ab"]
    assert alpha(pd.concat(sheets).rename(columns={"label": "score"}), "text") == near(0.195, 5e-4)


def test_counters_and_times_are_no_scores():
    starts = np.cumsum(np.random.default_rng(0).uniform(2, 9, 50))
    for table in (melted({"a": starts, "b": starts + 1.5}), melted(sound(0)).assign(score=range(400))):
        assert [question.code for question in asked(agree, table)] == ["counter_score"]


def test_labels_that_are_marks_spellings_or_sets():
    table = melted((sound(0) > 3).map({True: "yes", False: "no"}.get))
    for label, advised in [("N/A", {"missing": ["N/A"]}), ("Yes", {"merge": {"Yes": "yes"}}), ("no|yes", None)]:
        (question,) = asked(agree, table.assign(score=table["score"].mask(table.index % 9 == 0, label)))
        assert question.answers[0].options == (advised or {"scale": "multilabel"})


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_stops_every_analysis_in_any_row_order(name):
    code, spoil = FAULTS[name]
    table = melted(spoil(sound(0, 300))).sample(frac=1, random_state=0).assign(half=lambda rows: rows["item"] % 2)
    roles = {"item": "item", "coder": "coder", "label": "score"}
    for analysis in (
        study,
        agree,
        lambda data: gt.final_labels(data, **roles),
        lambda data: gt.judges(data, candidates="r2", **roles),
        lambda data: gt.mgstudy(data.assign(again=data["score"]), "item x coder", score=["score", "again"]),
        lambda data: gt.for_each(study, data, by="half"),
    ):
        assert [question.code for question in asked(analysis, table)] == [code]
    (question,) = asked(agree, table)
    for answer in question.answers:
        assert agree(table, **answer.options).coefficients.at["alpha", "estimate"] == near(answer.figure)


def test_all_questions_come_at_once():
    wide = sound(0)
    wide = wide.assign(r1=6 - wide["r1"], x=wide["r0"] * 20)
    wide.loc[5, "r2"] = 99
    assert {question.code for question in asked(agree, melted(wide))} == {"copied_level", "far_code", "reversed_levels"}


def test_a_doubt_that_changes_nothing_is_only_noted():
    wide = sound(0, 400)
    assert "summary_level" in codes(agree(melted(pd.concat([wide, wide.mean().to_frame("Mean").T]).rename(index=str))))


def test_an_unknown_code_is_refused_with_the_known_ones():
    with pytest.raises(gt.GTheoryError, match=r"edge_code.*Did you mean \"far_code"):
        agree(melted(sound(0)), accept="farcode")


@pytest.mark.parametrize("kind", CLEAN, ids=lambda kind: kind.__name__)
def test_clean_tables_are_not_stopped(kind):
    for seed in range(12):
        table = Table(melted(clean(kind, seed)))
        assert not questions(table, ["item"], "coder", "score", Coding(None))
