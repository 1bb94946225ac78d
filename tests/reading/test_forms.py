"""The forms other than ratings. All data are synthetic, and the traps' right values are in fixtures/traps/README.md."""

import json

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.analyses.compare.api import compare_preferences
from gtheory.io.files import Source, load_table
from gtheory.reading.detect import detect
from gtheory.reading.forms import read_export, recognise
from gtheory.reports.runner import Run
from tests.helpers import FIXTURES, misread, trap

pytestmark = pytest.mark.filterwarnings("ignore")


def read(data, **given):
    source = data if isinstance(data, Source) else Source(data)
    return read_export(source, given) or recognise(source, load_table(source), given)


def run(reading):
    assert not reading.questions
    fitted = {"design": reading.design, "score": reading.score[0]} if reading.design else {}
    if reading.form == "preferences":
        return compare_preferences(reading.table, **fitted, **reading.values, **reading.options)
    return Run({**reading.values, **fitted}, reading.table).add(reading.analysis, reading.options)


@pytest.mark.parametrize(
    ("name", "coefficient", "right"), [("time_spans.csv", "f1_overlap", 0.747), ("span_only.csv", "f1", 0.727)]
)
def test_spans_run_as_they_are_read(name, coefficient, right):
    assert run(read(misread(name))).coefficients.at[coefficient, "estimate"] == pytest.approx(right, abs=5e-4)


def test_a_row_id_is_not_the_label_of_spans():
    roles = [column.role for column in read(misread("span_rowid.csv")).columns]
    assert roles == ["unused", "doc", "coder", "label", "start", "end"]


def test_positions_need_no_headings():
    table = pd.read_csv(misread("span_only.csv")).rename(columns={"start": "von", "end": "bis"})
    assert run(read(table)).coefficients.at["f1", "estimate"] == pytest.approx(0.727, abs=5e-4)


def test_each_answer_settles_whose_spans_they_are():
    source = Source(misread("segments_no_header.csv"), header=0)
    (question,) = read(source).questions
    assert all(len(run(read(source, **answer.options)).coders) > 1 for answer in question.answers)


def test_times_of_work_are_no_spans():
    rows = [(f"i{k // 2}", "ab"[k % 2], k % 3, 10 * k, 10 * k + 7) for k in range(40)]
    assert read(pd.DataFrame(rows, columns=["item", "coder", "label", "start_time", "end_time"])) is None
    assert read(Source(misread("timestamps.csv"), header=0)) is None


def test_the_ends_of_rated_clips_are_no_spans():
    clips = pd.DataFrame({"clip": range(20), "start": range(0, 200, 10), "end": range(8, 208, 10)})
    wide = clips.assign(rater1=[1, 2, 3, 4] * 5, rater2=[1, 2, 4, 4] * 5)
    assert read(wide) is read(wide.melt(list(clips), var_name="rater", value_name="score")) is None


def test_spans_need_someone_who_marked_them():
    reading = read(pd.read_csv(misread("span_only.csv")).drop(columns="coder"))
    assert (reading.form, reading.analysis, reading.notes[0].code) == ("spans", None, "no_coders")


@pytest.mark.parametrize(("name", "right"), [("graded_verdict", [0.533, 0.360, 0.706]), ("graded_three", [0.5])])
def test_preferences_run_as_they_are_read(name, right):
    pair = run(read(trap(name))).pairs.iloc[0]
    assert pair[["difference", "low", "high"]].tolist()[: len(right)] == pytest.approx(right, abs=5e-4)


def test_one_judge_needs_no_gstudy():
    pair = run(read(trap("one_judge"))).pairs.iloc[0]
    assert pair[["difference", "low", "high"]].tolist() == pytest.approx([0.300, 0.084, 0.516], abs=5e-4)


def test_systems_may_all_meet_one_baseline():
    assert [name for name in run(read(trap("one_baseline"))).objects.index if name != "baseline"] == list("ABC")


def test_numbers_as_verdicts_are_asked_about():
    (question,) = read(trap("preference_12.json")).questions
    pair = run(read(trap("preference_12.json"), **question.answers[0].options)).pairs.iloc[0]
    assert pair[["difference", "low", "high"]].tolist() == pytest.approx([0.457, 0.251, 0.663], abs=5e-4)


def test_the_names_of_systems_are_no_labels():
    assert read(misread("left_right.csv")).object == ("left", "right")
    assert read(trap("uneven_opponents")).object == ("model_a", "model_b")


def test_two_coders_and_their_adjudicator_are_no_preferences():
    labels = np.random.default_rng(0).choice(list("abc"), (90, 3))
    assert read(pd.DataFrame(labels, columns=["label_a", "label_b", "decision"])) is None


def test_games_that_a_panel_judged_are_ratings_unless_wins_are_asked_for():
    rng = np.random.default_rng(0)
    rows = [(k, f"m{k % 3}", f"m{(k + 1) % 3}", who, rng.choice(["a", "b"])) for k in range(30) for who in "xyz"]
    table = pd.DataFrame(rows, columns=["id", "model_a", "model_b", "judge", "choice"])
    assert read(table) is None
    assert read(table, analysis="compare").object == ("model_a", "model_b")


def test_a_benchmark_measures_its_models_in_any_layout():
    long = pd.read_csv(misread("benchmark.csv")).astype({"correct": int})
    across = long.assign(model="model_" + long["model"]).pivot(index="question_id", columns="model", values="correct")
    down = long.pivot(index="model", columns="question_id", values="correct")
    for table in (long, across.reset_index(), down.reset_index()):
        reading = read(table)
        assert (reading.form, reading.coder) == ("benchmark results", None)
        objects = run(reading).objects
        assert objects.index[0].endswith("best")
        assert objects["mean"].iloc[0] == pytest.approx(long["correct"][long["model"] == "best"].mean())


def test_true_counts_as_one_in_a_benchmark():
    assert read(misread("benchmark.csv")).values == {"merge": {"False": "0", "True": "1"}}


def test_models_that_give_labels_are_no_benchmark():
    assert read(pd.read_csv(misread("benchmark.csv")).rename(columns={"correct": "label"})) is None


def test_runs_of_a_benchmark_are_repeats():
    long = pd.read_csv(misread("benchmark.csv")).astype({"correct": int})
    reading = read(pd.concat([long.assign(seed=1), long.assign(seed=2)], ignore_index=True))
    assert (reading.design, reading.values) == ("model x question_id", {"duplicates": "replicates"})


def test_rates_go_to_the_analysis_that_suits_them():
    assert read(gt.load_example("shriberg_lof")).analysis == "diagnose"
    assert read(gt.load_example("batches")).options == {"n": "items", "rate": "agreement"}
    assert [note.code for note in read(gt.load_example("batches").drop(columns="items")).notes] == ["no_sizes"]
    with pytest.raises(gt.GTheoryError, match="coefficients"):
        run(read(trap("meta_icc")))


def test_rates_of_single_tokens_do_not_count_as_much_as_the_rest():
    assert read(trap("rare_rates")).options == {"rates": True, "size": "n_items"}


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("confusion_matrix", {"layout": "confusion"}),
        ("count_table", {"layout": "counts", "keep": ("item",)}),
        ("frequency_weights", {"wide": "coder", "count": "freq"}),
    ],
)
def test_counts_become_labels(name, layout):
    path = FIXTURES / "faults" / f"{name}.csv"
    assert read(path).layout == layout
    assert read(Source(path, **layout)).form == "counts"


def test_transcripts_are_read_long_or_wide():
    rng = np.random.default_rng(0)
    said = ["".join(rng.choice(list("aeioptksmn "), 25)).strip() for _ in range(30)]
    wide = pd.DataFrame({"clip": range(30), "ann": said, "bob": [text.replace("a", "e") for text in said]})
    for table in (wide, wide.melt("clip", var_name="transcriber", value_name="text")):
        reading = read(table)
        assert (reading.analysis, reading.item, reading.options["unit"]) == ("transcripts", ("clip",), "word")
    assert read(wide.assign(rater1=rng.integers(1, 5, 30), rater2=rng.integers(1, 5, 30))) is None


@pytest.mark.parametrize("seed", range(20))
def test_plain_ratings_have_no_other_form(seed):
    rng = np.random.default_rng(seed)
    items = rng.integers(10, 60)
    scores = np.clip(np.rint(rng.normal(3, 1, (items, 1)) + rng.normal(0, 0.7, (items, 3))), 0, 6).astype(int)
    wide = pd.DataFrame(scores, columns=["ann", "bob", "cy"]).rename_axis("item").reset_index()
    long = wide.melt("item", var_name="who", value_name="x")
    assert read(wide) is read(long) is read(long.assign(who=long["who"].factorize()[0])) is None


def test_tags_are_checked_alone_and_compared_as_spans(tmp_path):
    paths = [tmp_path / "ann.conll", tmp_path / "bob.conll"]
    for path in paths:
        path.write_text("Ada B-PER\nran O\n\nTo O\nRome B-LOC\n")
    assert read(paths[0]).analysis == "check"
    assert read(paths).analysis == "spans"
    assert read(paths, analysis="agreement").item == ("sentence", "position")


def votes_with_a_total():
    rng = np.random.default_rng(0)
    sizes = rng.choice([3, 3, 3, 4], 60)
    votes = np.array([rng.multinomial(size, rng.dirichlet([0.3] * 3)) for size in sizes])
    table = pd.DataFrame(votes, columns=["hate", "rude", "neither"])
    return table.assign(**{"class": votes.argmax(axis=1), "count": sizes})


def test_votes_that_add_up_to_a_column_need_no_question():
    table = votes_with_a_total()
    reading = read(table)
    assert not reading.questions
    assert reading.table.column("score").value_counts().to_dict() == table.iloc[:, :3].sum().to_dict()


def test_scores_beside_their_total_are_no_votes():
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 3, (60, 1)) + rng.integers(0, 2, (60, 3))
    assert read(pd.DataFrame(scores, columns=["ann", "ben", "cy"]).assign(total=scores.sum(axis=1))) is None


def test_coders_come_before_the_counts_made_from_them():
    labels = pd.DataFrame(np.random.default_rng(0).choice(["y", "n"], (40, 3)), columns=["ann", "ben", "cy"])
    assert read(labels.assign(n_y=(labels == "y").sum(axis=1), n_n=(labels == "n").sum(axis=1))) is None


def test_the_outcome_of_a_benchmark_is_no_setting_or_cost():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([list("abc"), range(20)], names=["model", "id"]).to_frame(index=False)
    table = table.assign(temperature=0.1, latency=rng.random(60), usable=rng.integers(0, 2, 60))
    assert read(table).score == ("usable",)
    assert len(read(table.assign(compiles=rng.integers(0, 2, 60))).questions) == 1


def test_a_file_for_each_model_with_unnumbered_tries_is_a_benchmark(tmp_path):
    rng = np.random.default_rng(0)
    for name in "abc":
        table = pd.DataFrame({"task_id": np.repeat(range(10), 4), "passed": rng.random(40) < 0.5})
        table.assign(completion=[f"return {k}" for k in rng.integers(0, 500, 40)]).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    reading = read(sorted(tmp_path.iterdir()))
    assert (reading.object, reading.item, reading.values["duplicates"]) == (("file",), ("task_id",), "replicates")
    assert "completion" not in reading.design


def test_a_column_for_each_winner_reads_as_one_column_of_winners():
    rng = np.random.default_rng(0)
    table = pd.DataFrame([rng.permutation(list("wxyz"))[:2] for _ in range(90)], columns=["model_a", "model_b"])
    winner = pd.Series(rng.choice(["model_a", "model_b", "tie"], 90))
    marked = table.join(pd.get_dummies(winner, prefix="winner", dtype=int))
    pairs = [run(read(one)).pairs.select_dtypes("number").iloc[:, :2] for one in (marked, table.assign(winner=winner))]
    pd.testing.assert_frame_equal(*pairs)


def test_summaries_that_only_share_an_opening_are_no_transcripts():
    rng = np.random.default_rng(0)

    def words(size):
        return " ".join("".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 6)) for _ in range(size))

    openings = [words(4) for _ in range(20)]
    assert read(pd.DataFrame({name: [f"{text} {words(8)}" for text in openings] for name in ("x", "y")})) is None


def test_mturk_questions_that_add_no_judgment_are_left_out(tmp_path):
    rows = [
        (f"h{hit}", f"w{worker}", f"a{hit}{worker}", "Approved", *("AB" if hit % 3 else "BA"), 1)
        for hit in range(9)
        for worker in range(3)
    ]
    names = ["HITId", "WorkerId", "AssignmentId", "AssignmentStatus", "Answer.best", "Answer.worst", "Answer.consent"]
    pd.DataFrame(rows, columns=names).to_csv(tmp_path / "batch.csv", index=False)
    assert set(read(tmp_path / "batch.csv").values["exclude"]["question"]) == {"worst", "consent"}


def test_scores_with_gaps_are_no_votes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(15, 30, (20, 3)), columns=["ann", "ben", "cy"]).astype(object)
    table.loc[5:, "ben"] = "NA"
    assert read(table.assign(essay=[f"e{k}" for k in range(20)])) is None


def test_columns_headed_as_scores_are_no_votes():
    votes = np.random.default_rng(0).multinomial(5, [0.5, 0.3, 0.2], 30)
    assert read(pd.DataFrame(votes, columns=["yes", "no", "maybe"])).form == "counts"
    assert read(pd.DataFrame(votes, columns=["ann_score", "ben_score", "cy_score"])) is None


def test_an_export_with_no_labels_of_whole_items_has_no_form_and_says_why(tmp_path):
    answer = {"type": "polygonlabels", "from_name": "shape", "value": {"points": [[1, 2]], "polygonlabels": ["a"]}}
    tasks = [{"id": k, "data": {}, "annotations": [{"completed_by": 1, "result": [answer]}]} for k in range(3)]
    path = tmp_path / "export.json"
    path.write_text(json.dumps(tasks))
    reading = detect(path, {})
    assert reading.form is None
    assert "no labels of whole items" in reading.notes[0].message


def json_lines(tmp_path, records):
    path = tmp_path / "records.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_records_at_any_depth_give_a_row_each(tmp_path, depth):
    rng = np.random.default_rng(0)

    def record(depth):
        if depth:
            return {"parts": [record(depth - 1), record(depth - 1)]}
        says_yes = rng.random(3) < rng.choice([0.1, 0.9])
        return {"answers": [{"worker_id": k, "response": "yes" if yes else "no"} for k, yes in enumerate(says_yes)]}

    reading = detect(json_lines(tmp_path, [record(depth) for _ in range(30)]), {})
    path = "parts." * depth + "answers."
    assert (reading.item, reading.coder, reading.score) == (("item",), f"{path}worker_id", (f"{path}response",))
    assert reading.table.column("item").value_counts().tolist() == [3] * 30 * 2**depth
    assert not reading.questions


def test_unnamed_ratings_are_a_tally_and_their_twin_is_left_alone(tmp_path):
    rng = np.random.default_rng(0)
    ratings = [rng.normal(rng.normal(0, 20), 10, rng.integers(4, 9)) for _ in range(40)]
    records = [{"id": f"i{k}", "labels": list(one), "scaled_labels": list(one / 20)} for k, one in enumerate(ratings)]
    reading = detect(json_lines(tmp_path, records), {})
    assert (reading.score, reading.is_label, reading.questions) == (("labels",), False, ())
    assert len(reading.table.frame) == sum(map(len, ratings))


@pytest.mark.parametrize(
    "fields", [{"labels": ["a", "b"]}, {"tokens": ["a", "b", "c"], "tags": ["O", "O", "B"]}, {"votes": [3, 0, 0]}]
)
def test_sets_tags_and_counts_are_no_tally(tmp_path, fields):
    assert "layout" not in detect(json_lines(tmp_path, [{"id": k, **fields} for k in range(10)]), {}).layout


def test_names_that_stand_once_in_a_block_are_refused_for_that_cause():
    names = [name for k in range(10) for name in (f"p{k}", "", "")]
    table = pd.DataFrame({"name": names, "trial": [1, 2, 3] * 10, "reach": np.random.default_rng(0).random(30)})
    reading = detect(table, {})
    assert (reading.form, reading.questions) == (None, ())
    assert "merged cells" in reading.notes[0].message
    assert read(table.assign(trial=range(30))) is None  # the rows need no name to be told apart


@pytest.mark.parametrize(("analysis", "option"), [("transcripts", "text"), ("spans", "doc"), ("spans", "start")])
def test_a_column_that_is_not_there_is_named(analysis, option):
    with pytest.raises(gt.DataError, match='There is no column "ipa"'):
        detect(misread("span_rowid.csv"), {"analysis": analysis, option: "ipa"})


def test_a_table_of_tokens_is_read_for_check_unless_its_sentences_start_again():
    table = pd.DataFrame({"sentence": [1, 1, 2, 2], "word": ["a", "cat", "a", "dog"], "POS": ["DET", "N"] * 2})
    assert read(table, analysis="check").options == {"token": "word", "label": "POS", "sentence": "sentence"}
    assert read(pd.concat([table, table], ignore_index=True), analysis="check") is None


def test_a_missing_score_is_looked_for_among_the_files_own_columns():
    [cause] = detect(misread("abstain.csv"), {"score": "mark"}).notes
    assert 'no column "mark"' in cause.message and '"worker_0"' in cause.message
