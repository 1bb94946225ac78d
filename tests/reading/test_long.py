"""Which columns of a long table are judgments, and which are facets. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.io.files import Source
from gtheory.reading.detect import detect


def grid(**sizes):
    """Every combination of the facets' levels."""
    levels = [[f"{name[0]}{k}" for k in range(size)] for name, size in sizes.items()]
    return pd.MultiIndex.from_product(levels, names=list(sizes)).to_frame(index=False)


def ratings(table, of="item", seed=0):
    """Scores from 1 to 7, about a true one for each level of a facet."""
    rng = np.random.default_rng(seed)
    codes, levels = pd.factorize(table[of])
    return np.clip(np.round(rng.uniform(2, 6, len(levels))[codes] + rng.normal(0, 0.7, len(table))), 1, 7).astype(int)


def settled(table, **given):
    reading = detect(table, given)
    assert not reading.questions
    return reading


def saved(folder, tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return Source([str(folder / f"{name}.csv") for name in tables])


def test_messages_are_neither_labels_nor_facets():
    table = pd.concat([grid(task=30, rater=3)] * 4, ignore_index=True)
    table["fine"] = ratings(table, "task") > 3
    table["output"] = [f"the text of try {k}" for k in range(len(table) - 1)] + ["the text of try 0"]
    table["result"] = ["ok" if k % 4 else f"it broke in line {k}" for k in range(len(table))]
    reading = settled(table)
    assert (reading.score, reading.design) == (("fine",), "task x rater")


def test_files_named_after_models_are_first_taken_for_systems(tmp_path):
    table = pd.concat([grid(task=30)] * 4, ignore_index=True)
    names = ["gpt-4", "llama-3", "mistral"]
    tables = {name: table.assign(fine=ratings(table, "task", seed) > 3) for seed, name in enumerate(names)}
    assert detect(saved(tmp_path, tables), {}).object == ("file",)


def test_a_column_that_every_file_shares_is_an_input(tmp_path):
    table = grid(topic=10, variant=4)
    tables = {
        name: table.assign(tone=ratings(table, "topic", k), genre=["news", "blog"] * 20) for k, name in enumerate("ab")
    }
    assert settled(saved(tmp_path, tables), scale="interval").score == ("tone",)


def test_keys_with_gaps_never_give_way_to_a_column_of_judgments():
    table = grid(rater=2, topic=10, variant=4)
    table["tone"] = ratings(table, "topic")
    table["topic"] = table["topic"].where(table["variant"] == "v0")
    reading = detect(table, {})
    assert reading.form is None or "topic" in reading.design


@pytest.mark.parametrize("repeats", [0, 10])
def test_when_a_judgment_was_made_is_no_facet(repeats):
    table = grid(examinee_id=100, rater=6)
    table["day"] = np.random.default_rng(0).integers(1, 5, len(table))
    table = pd.concat([table, table[:repeats].assign(day=5)], ignore_index=True)
    assert settled(table.assign(score=ratings(table, "examinee_id"))).design == "examinee_id x rater"


def test_a_system_stays_a_facet_where_each_rater_sees_one_for_each_item():
    table = grid(item=30, rater=6)
    table["sys_name"] = [f"s{(k + k // 6) % 3}" for k in range(len(table))]
    assert settled(table.assign(score=ratings(table, "sys_name"))).object == ("sys_name",)


def test_what_is_left_once_ids_tell_the_rows_apart_is_no_facet():
    table = grid(rater=2, picture=8)
    table["body_position"] = np.random.default_rng(0).choice(["up", "down", "side"], len(table))
    assert settled(table.assign(score=ratings(table, "picture"))).design == "rater x picture"


def test_a_copy_is_no_rival():
    table = grid(item=30, rater=3)
    table["score"] = ratings(table)
    assert settled(table.assign(density=table["score"])).score == ("score",)


def test_measures_on_one_scale_are_a_rubric():
    table = grid(item=30, rater=3)
    reading = settled(table.assign(content=ratings(table), style=ratings(table, seed=1)))
    assert (reading.form, reading.by, reading.design) == ("rubric", "criterion", "item x rater")


def test_measures_on_different_scales_are_shown_apart_with_no_total():
    table = grid(person=20, session=2)
    table["force"] = ratings(table, "person") * 40.5
    table["uptake"] = ratings(table, "person", 1) / 3
    reading = settled(table)
    assert (reading.form, reading.by, reading.object) == ("test-retest", "measure", ("person",))
    assert "uptake" in str(gt.report(table))


def test_a_question_lists_few_answers_and_says_how_to_name_another():
    table = grid(item=30, rater=3)
    table = table.assign(**{name: ratings(table, seed=k) for k, name in enumerate("abcdefgh")})
    [question] = detect(table.assign(mood=np.where(ratings(table, seed=9) > 3, "glad", "sad")), {}).questions
    assert len(question.answers) == 6
    assert "`score`" in question.text


def test_the_labelled_unit_is_measured_unless_a_heading_names_systems():
    table = grid(sentence=20, version=8, rater=3)
    table["score"] = ratings(table, "version")
    assert settled(table).object == ("sentence", "version")
    assert settled(table.rename(columns={"version": "sys_name"})).object == ("sys_name",)


def test_numbered_columns_are_not_taken_for_a_rubric_unasked():
    table = grid(item=20, rater=3)
    table = table.assign(**{f"Examinee{k}": ratings(table, seed=k) for k in range(1, 9)})
    assert detect(table, {}).object == ("examinee",)


def rubric(seed=0):
    table = grid(item=150, rater=3, criterion=3)
    table["score"] = np.clip(ratings(table, seed=seed) - 1, 1, 5)
    return table


def test_a_zero_that_only_some_criteria_have_is_asked_about():
    table = rubric()
    table.loc[(table["criterion"] == "c1") & (table["item"].str[-1] < "4"), "score"] = 0
    [question] = detect(table, {}).questions
    assert question.answers[0].options == {"missing": ["0"]}
    for answer in question.answers:
        settled(table, **answer.options)


def test_a_zero_that_is_a_second_peak_is_asked_about_although_coders_agree_on_it():
    table = grid(item=200, rater=3)
    table["score"] = np.clip(ratings(table) - 1, 1, 4)
    is_irrelevant = table["item"].str[-1] < "3"
    table.loc[is_irrelevant & (np.random.default_rng(1).random(len(table)) < 0.9), "score"] = 0
    with pytest.raises(gt.GTheoryError, match="not applicable"):
        gt.gstudy(table, "item x rater", score="score")


@pytest.mark.parametrize("shift", [1, 2, 3])
def test_a_scale_from_zero_is_not_asked_about(shift):
    table = rubric()
    table["score"] = np.clip(ratings(table) - shift, 0, 4)
    settled(table)


def sessions(heading, names):
    table = grid(item=40, rater=4)
    own = table[table["rater"] == "r0"]
    parts = [table[table["rater"] != "r0"], *(own.assign(**{heading: name}) for name in names)]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(score=ratings(table))


def test_consensus_rows_are_left_out_and_a_second_session_is_a_repeat():
    table = sessions("session", ["First", "Second", "Consensus"])
    assert settled(table).values == {"exclude": {"session": ["Consensus"]}, "duplicates": "replicates"}
    assert " ".join(str(gt.report(table)).split()).count("share a cell") == 1


def test_a_column_with_blanks_that_explains_the_repeats_is_asked_about():
    table = sessions("lighting", ["dim", "bright"])
    [question] = detect(table, {}).questions
    assert question.code == "repeats"
    for answer in question.answers:
        settled(table, **answer.options)


def test_a_few_repeated_ids_in_a_wide_table_are_items_of_their_own():
    table = grid(item=40, rater=3)
    wide = table.assign(score=ratings(table)).pivot(index="item", columns="rater", values="score")
    wide = wide.set_axis(["rater1", "rater2", "rater3"], axis=1).reset_index(drop=True)
    wide.insert(0, "sentence", [f"s{k % 37}" for k in range(40)])
    reading = settled(wide)
    assert reading.item == ("item",)
    assert [note.code for note in reading.choices] == ["rows"]


def test_files_of_different_lengths_are_not_matched_by_position(tmp_path):
    table = grid(sentence=40)
    table = table.assign(fluency=ratings(table, "sentence"), adequacy=ratings(table, "sentence", 1))
    table = pd.concat([table, table[-1:]])
    reading = detect(saved(tmp_path, {"ann": table, "bo": table[3:]}), {"coder": "file"})
    assert reading.item == ("sentence",)


def test_columns_that_describe_the_items_are_not_criteria():
    table = grid(item=24, rater=3)
    number = table["item"].str[1:].astype(int)
    table = table.assign(knowledge_dimension=number % 3, process_dimension=number % 4, score=ratings(table))
    table["course"] = "c" + (number // 6).astype(str)
    table["item"] = number % 6
    assert settled(table).by is None


def test_the_facet_with_most_levels_is_offered_first():
    table = grid(foo=3, bar=30, baz=5)
    [question] = detect(table.assign(score=ratings(table, "bar")), {}).questions
    assert [answer.options["object"] for answer in question.answers] == [["bar"], ["baz"], ["foo"]]


def test_an_object_that_leaves_no_error_is_not_offered():
    table = grid(part=12, trial=2)
    table["operator"] = table["part"].str[1:].astype(int) % 3
    table["score"] = ratings(table, "part") + np.linspace(0, 1, len(table))
    reading = detect(table, {"design": "trial:part:operator"})
    offered = [answer.options["object"] for question in reading.questions for answer in question.answers]
    assert ["trial"] not in [list(reading.object), *offered]


def test_repeats_on_whose_differences_the_coders_agree_lack_an_id():
    table = grid(item=30, answer=3, rater=3)
    table["thing"] = table["item"] + table["answer"]
    unnamed = table[["item", "rater"]]
    with pytest.raises(gt.GTheoryError, match="Add a column of ids"):
        gt.report(unnamed.assign(score=ratings(table, "thing")))
    assert settled(unnamed.assign(score=ratings(table))).values == {"duplicates": "replicates"}


def test_a_text_that_every_coder_was_shown_is_no_label_despite_a_slip():
    table = grid(item=80, coder=3)
    table["shown"] = "Text of " + table["item"]
    table.loc[0, "shown"] += "."
    table["fine"] = np.random.default_rng(0).choice(["yes", "no"], len(table))
    reading = detect(table, {})
    assert reading.score == ("fine",) and not reading.by


def test_models_are_not_told_from_people_by_their_makers_names():
    table = grid(item=30, coder=3).replace({"c0": "J1_CLAUDE", "c1": "J2_OPENAI", "c2": "J3_GEMINI"})
    table["label"] = np.random.default_rng(0).choice(["a", "b"], len(table))
    assert detect(table, {}).candidates == ()


def test_measures_under_unknown_headings_taken_twice_are_a_retest():
    table = grid(participant=20, time=2)
    rng = np.random.default_rng(0)
    for name in ("beta", "rho", "nu"):
        table[name] = rng.normal(5, 1, 20).repeat(2) + rng.normal(0, 0.3, 40)
    reading = detect(table, {})
    assert reading.object == ("participant",) and reading.by and not reading.questions


def test_whole_numbers_under_headings_that_say_score_are_amounts():
    rng = np.random.default_rng(0)
    table = grid(essay=40).assign(human_score=rng.integers(2, 8, 40), ai_score=rng.integers(2, 8, 40))
    reading = detect(table, {})
    assert not reading.is_label and not reading.questions


def test_two_like_columns_among_many_others_are_asked_about():
    rng = np.random.default_rng(0)
    kinds = rng.choice(["modal", "negation", "question"], 60)
    table = grid(item=60).assign(zork=kinds, blip=np.where(rng.random(60) < 0.9, kinds, "modal"))
    assert not detect(table, {}).questions
    others = {f"note {letter * 3}": [f"{letter} said thing {k} of it" for k in range(60)] for letter in "abcdefghijkl"}
    assert [question.code for question in detect(table.assign(**others), {}).questions] == ["block"]


def test_a_recoded_score_is_no_second_criterion():
    table = grid(item=40, coder=3)
    table["severity"] = np.random.default_rng(0).integers(-2, 2, len(table))
    table["abusive"] = (table["severity"] < 0).astype(int)
    reading = detect(table, {})
    assert reading.score == ("severity",) and reading.form != "rubric"


def test_a_resolved_score_beside_two_raters_is_left_out():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=60)
    table = grid(id=60).assign(rater1=truth + rng.normal(0, 0.5, 60), rater2=truth + rng.normal(0, 0.5, 60))
    with_mean = table.assign(score=table[["rater1", "rater2"]].mean(axis=1))
    assert gt.report(with_mean).uses.equals(gt.report(table).uses)


def test_zeros_and_ones_in_a_coding_matrix_are_read_as_yes_and_no_are():
    table = grid(coder=3, system=10, feature=20)
    marks = ratings(table.assign(cell=table["system"] + table["feature"]), "cell") > 4
    for values in (marks.astype(int), np.where(marks, "yes", "no")):
        reading = settled(table.assign(present=values))
        assert reading.is_label and set(reading.object) == {"system", "feature"}
    examined = table.assign(present=marks.astype(int)).rename(columns={"system": "student"})
    assert settled(examined).object == ("student",)


def test_inputs_with_a_slip_or_a_label_s_heading_are_not_offered():
    table = grid(item=240, coder=2)
    number = table["item"].str[1:].astype(int)
    table["size"] = (number % 20).astype(str).where(table.index != 7, "large")
    table["strat_label"] = "s" + (number // 2).astype(str)
    table["mood"] = np.where(ratings(table) > 3, "glad", "sad")
    assert settled(table).score == ("mood",)


def test_several_inputs_that_agree_throughout_give_no_page():
    table = grid(item=40, coder=3).sample(frac=1, random_state=0)
    number = table["item"].str[1:].astype(int)
    reading = detect(table.assign(foo=number % 7, bar=number % 5), {})
    assert reading.questions[0].code == "shared_input"


def test_many_measures_on_different_scales_are_each_shown():
    table = grid(id=15, session=2)
    rng = np.random.default_rng(0)
    for size, letter in enumerate("abcdefghijklmn", start=1):
        table[f"vol{letter}"] = size**2 * (rng.normal(50, 5, 15).repeat(2) + rng.normal(0, 1, 30))
    reading = settled(table)
    assert (reading.form, reading.by) == ("test-retest", "measure")
    assert reading.table.frame["measure"].nunique() == 14


def sourced(topics, essays):
    """Scores of essays on each topic from three sources. Topics and essays have these standard deviations."""
    table = grid(topic=60, source=3, rater=3)
    rng = np.random.default_rng(0)
    true = rng.normal(0, topics, 60).repeat(9) + rng.normal(0, essays, 180).repeat(3)
    return table.assign(score=true + rng.normal(0, 1, len(table)))


def test_the_agreement_shows_whether_an_unknown_facet_is_part_of_the_object():
    assert settled(sourced(topics=1, essays=0)).object == ("topic",)
    assert settled(sourced(topics=0, essays=0.55)).object == ("topic", "source")


def test_a_question_on_the_object_has_the_figure_under_each_answer():
    [question] = detect(sourced(topics=1.5, essays=1), {}).questions
    # Of the variance 4.25, an essay's rows share 3.25. A topic's share 2.25, and 1 more in a quarter of their pairs.
    assert [answer.figure for answer in question.answers] == pytest.approx([3.25 / 4.25, 2.5 / 4.25], abs=0.1)


@pytest.mark.parametrize(("practice", "codes"), [(0, []), (2, ["nested"])])
def test_trials_are_asked_about_only_if_their_numbers_move_the_scores(practice, codes):
    table = grid(person=60, trial=3)
    table["score"] = ratings(table, "person") + practice * table["trial"].str[1:].astype(int)
    assert [question.code for question in detect(table, {}).questions] == codes


def test_a_column_off_the_scale_that_nobody_agrees_on_joins_no_total_unasked():
    table = grid(item=60, rater=3)
    table = table.assign(inhalt=ratings(table), stil=ratings(table, seed=1), aufbau=ratings(table, seed=2))
    table["sicher"] = np.random.default_rng(5).integers(1, 5, len(table))
    [question] = detect(table, {}).questions
    assert ["sicher" in answer.options["keep"] for answer in question.answers[:2]] == [True, False]


def test_systems_that_differ_in_how_often_they_pass_are_what_is_measured():
    table = grid(scenario=30, system=4, rater=3)
    assert settled(table.assign(correct=(ratings(table, "system") > 3).astype(int))).object == ("system",)


def test_labels_that_hardly_ever_differ_are_not_passed_over_for_noise():
    table = grid(item=600, annotator=2)
    table["stance"] = np.tile(["for", "against"], 300).repeat(2)
    table.loc[[3, 40], "stance"] = "neither"
    reading = detect(table.assign(clicks=np.random.default_rng(0).integers(1, 90, 1200)), {})
    assert {"score": "stance"} in [answer.options for answer in reading.questions[0].answers]


def test_a_second_score_is_not_taken_for_the_items_ids():
    table = grid(thema=60, rater=20).sample(200, random_state=0)
    table["thema"] = "On " + table["thema"]
    table = table.assign(inhalt=ratings(table, "thema"), stil=ratings(table, "thema", 1))
    assert settled(table).object == ("thema",)


def test_effects_that_are_aliased_within_each_criterion_are_dropped():
    table = grid(item=20, rater=6)
    table["system"] = [f"s{(k + k // 6) % 3}" for k in range(len(table))]
    table = table.assign(content=ratings(table, "system"), style=ratings(table, "system", 1))
    assert settled(table).options["drop"] == settled(table.drop(columns="style")).options["drop"]


def test_a_measure_headed_mean_is_shown_unless_it_is_computed():
    table = grid(person=20, session=2)
    rng = np.random.default_rng(0)
    for size, name in enumerate(["torque", "uptake", "mean_power"]):
        table[name] = 10**size * (rng.normal(50, 5, 20).repeat(2) + rng.normal(0, 1, 40))
    reading = settled(table.assign(total=table["torque"] + table["uptake"]))
    assert set(reading.table.frame["measure"]) == {"torque", "uptake", "mean_power"}


def test_terms_beside_a_column_of_raters_are_weighed_before_they_are_added_up():
    table = grid(thema=60, rater=3)
    names = ["logik-des-aufbaus", "sprachbeherrschung", "komplexitaet"]
    table = table.assign(**{name: ratings(table, "thema", seed) for seed, name in enumerate(names)})
    table["selbsteinschaetzung"] = np.random.default_rng(5).integers(2, 7, len(table))
    assert "selbsteinschaetzung" in detect(table, {}).layout["keep"]


def test_a_blank_score_does_not_hide_the_column_that_tells_repeats_apart():
    rows = [
        (f"i{item}", coder, heat, item % 7 + 3 * heat) for item in range(30) for coder in "abc" for heat in (0.2, 0.7)
    ]
    table = pd.DataFrame(rows, columns=["item", "coder", "temperature", "score"])
    table.loc[5, "score"] = None
    assert [question.code for question in detect(table, {}).questions] == ["repeats"]
