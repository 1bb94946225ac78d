"""Commands work out the flags that they lack, and ask what is open. All the data are synthetic.

The expected result is always that of the same command with its flags written out by hand.
"""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.analyses.inspect.commands import line
from gtheory.cli import asking, job
from gtheory.core.questions import Answer, Question, likeliest, merged
from tests.helpers import crowd, misread, run

LABELS = "--item item --coder coder --label label"
SCORES = "--design 'item x coder' --score score"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = crowd(0, items=40, coders=4, each=4)
    table.drop(columns="score").to_csv("labels.csv", index=False)
    scores = table.drop(columns="label").assign(score=(table["score"] + 3).round().clip(1, 5).astype(int))
    scores.to_csv("scores.csv", index=False)
    scores.pivot(index="item", columns="coder", values="score").add_prefix("rater_").to_csv("wide.csv")
    scores.assign(score=scores["score"].mask(np.arange(160) % 50 == 0, 99)).to_csv("it's 99.csv", index=False)
    other = np.clip(scores["score"] + np.random.default_rng(1).integers(-1, 2, 160), 1, 5)
    criteria = [scores.assign(criterion="clarity"), scores.assign(criterion="style", score=other)]
    pd.concat(criteria).to_csv("criteria.csv", index=False)
    rubric = scores.rename(columns={"score": "clarity"}).assign(style=other)
    rubric.to_csv("rubric.csv", index=False)
    spans = {"document": table["item"], "annotator": table["coder"], "begin": other, "end": other + 5}
    pd.DataFrame(spans).assign(type=table["label"]).to_csv("spans.csv", index=False)


def results(command, input=None):
    done = run(*shlex.split(command), "--format", "json", input=input)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)["results"]


def printed(done):
    lines = [text for text in done.stderr.splitlines() if text.startswith("    gtheory ")]
    return [text.removeprefix("    gtheory ") for text in lines]


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("labels labels.csv", LABELS),
        ("labels scores.csv", "--item item --coder coder --label score --scale interval"),
        ("agreement labels.csv", LABELS),
        ("agreement wide.csv", "--wide coder --keep item --item item --coder coder --label score"),
        ("reproducibility labels.csv --coders 1", LABELS),
        ("judges labels.csv --candidates c00", LABELS),
        ("gstudy scores.csv", SCORES),
        ("gstudy criteria.csv", f"{SCORES} --by criterion"),
        ("mgstudy criteria.csv", f"{SCORES} --variable criterion"),
        ("mgstudy rubric.csv --score clarity,style", "--design 'item x coder'"),
        ("dstudy scores.csv --n coder=2", f"{SCORES} --object item"),
        (f"diagnose scores.csv {SCORES}", "--object item"),
        ("scores scores.csv", f"{SCORES} --object item"),
        ("means scores.csv", f"{SCORES} --facets coder"),
        ("plan scores.csv --cost label=1 --target 0.8", f"{SCORES} --object item"),
        ("spans spans.csv", "--doc document --coder annotator --start begin --label type"),
    ],
)
def test_flags_that_are_left_out_are_worked_out(command, flags):
    assert results(command) == results(f"{command} {flags}")
    assert run(*shlex.split(command)).stderr.startswith("Read as ")


def test_a_rubric_is_taken_whole_by_mgstudy():
    whole = results(f"mgstudy criteria.csv {SCORES} --variable criterion")
    assert results("mgstudy rubric.csv")["covariances"] == whole["covariances"]


def test_the_best_model_of_a_benchmark_leads():
    assert results(f"compare {misread('benchmark.csv')}")["objects"][0]["model"] == "best"


def test_complete_flags_need_no_reading(monkeypatch):
    monkeypatch.setattr(job, "detect", None)
    done = run(*shlex.split(f"labels labels.csv {LABELS}"))
    assert done.exit_code == 0 and "Read as" not in done.stderr


@pytest.mark.parametrize("command", ["gstudy", "agreement", "labels"])
def test_standard_input_is_read_once(command, tmp_path):
    assert results(f"{command} -", input=(tmp_path / "wide.csv").read_text()) == results(f"{command} wide.csv")


@pytest.mark.parametrize(
    ("command", "right"),
    [
        ("gstudy spans.csv", "spans spans.csv"),
        ("spans labels.csv", "report labels.csv"),
        ("meta scores.csv", "report scores.csv"),
    ],
)
def test_data_of_another_form_are_sent_to_their_command(command, right):
    done = run(*command.split())
    assert done.exit_code == 1 and printed(done) == [right]
    assert results(right)


def test_a_file_alone_gets_a_report_and_a_slip_gets_a_suggestion():
    assert run("labels.csv").stdout == run("report", "labels.csv").stdout != ""
    done = run("lables", "labels.csv")
    assert done.exit_code == 2 and 'Did you mean "labels"?' in done.stderr
    assert "absent.csv" in run("absent.csv").stderr


@pytest.mark.parametrize("command", ["report", "labels", "dstudy --n coder=2", f"gstudy {SCORES}"])
def test_a_question_is_printed_with_commands_that_run(command):
    name, *flags = shlex.split(command)
    done = run(name, "it's 99.csv", *flags)
    commands = printed(done)
    assert done.exit_code == 1 and not done.stdout and 2 <= len(commands) <= 5
    assert shlex.split(commands[0]) == [name, "it's 99.csv", *flags, "--missing", "99"]
    assert all(map(results, commands))


@pytest.mark.parametrize("command", ["report", "labels", "agreement", "gstudy", "plan --cost label=1 --target 0.8"])
@pytest.mark.parametrize("file", ["rubric.csv", "criteria.csv", misread("abstain.csv"), misread("z_scores.csv")])
def test_every_printed_command_runs(command, file):
    name, *flags = command.split()
    done = run(name, file, *flags)
    assert done.exit_code == 0 or 1 <= len(printed(done)) <= 5, done.stderr
    assert all(map(results, printed(done)))


def test_an_answer_is_in_the_commands_own_flags():
    assert "labels rubric.csv --label style" in printed(run("labels", "rubric.csv"))
    assert printed(run("labels", "criteria.csv"))[0] == "labels criteria.csv --where criterion=clarity"


def test_an_answer_adds_to_a_flag_that_was_given():
    first = printed(run("agreement", "it's 99.csv", "--missing=-7"))[0]
    assert shlex.split(first)[2:] == ["--missing", "-7,99"]


@pytest.mark.parametrize("command", ["report", "agreement", f"gstudy {SCORES}"])
def test_a_terminal_is_asked_and_told_how_to_repeat_it(command, monkeypatch):
    monkeypatch.setattr(asking, "is_terminal", lambda: True)
    name, *flags = shlex.split(command)
    done = run(name, "it's 99.csv", *flags, "--output", "asked.json", input="9\n1\n")
    assert done.exit_code == 0 and "  1. " in done.stderr
    (repeat,) = printed(done)
    assert shlex.split(repeat)[-2:] == ["--missing", "99"]
    with open("asked.json") as stream:
        assert json.load(stream)["results"] == results(repeat.replace("--output asked.json", ""))


@pytest.mark.parametrize("answer", ["--missing 99", "--accept far_code"])
@pytest.mark.parametrize("command", ["report", "labels", "agreement", "gstudy", "scores"])
def test_a_study_file_carries_its_answers(command, answer):
    assert run("report", "it's 99.csv", *answer.split(), "--output", "study.toml").exit_code == 0
    assert results(f"{command} study.toml") == results(f'{command} "it\'s 99.csv" {answer}')


def test_flags_override_a_study_file(tmp_path):
    run("report", "wide.csv", "--missing", "1", "--output", "study.toml")
    assert results("gstudy study.toml --missing 5") == results("gstudy wide.csv --missing 5")
    before = (tmp_path / "wide.csv").read_text()
    assert run("labels", "study.toml", "--output", "wide.csv", "--overwrite").exit_code != 0
    assert (tmp_path / "wide.csv").read_text() == before


def test_published_components_are_carried(tmp_path):
    text = 'version = 1\ndesign = "item x coder"\nvariances = { item = 2, coder = 0, "item x coder" = 1 }\n'
    (tmp_path / "study.toml").write_text(text)
    row = results("dstudy study.toml --object item --n coder=2")["projections"][0]
    assert row["generalizability"] == pytest.approx(2 / (2 + 1 / 2))


def test_run_asks_too(tmp_path):
    (tmp_path / "study.toml").write_text(
        'version = 1\ndata = "it\'s 99.csv"\ndesign = "item x coder"\nscore = "score"\n'
    )
    commands = printed(run("run", "study.toml"))
    assert commands[0] == "run study.toml --missing 99" and all(map(results, commands))


def test_inspect_gives_the_questions_and_does_not_stop():
    tables = gt.inspect("it's 99.csv").to_dict()["results"]
    assert {row["column"]: row["role"] for row in tables["columns"]} == {
        name: name for name in ("item", "coder", "score")
    }
    assert all(row["reason"] for row in tables["columns"])
    assert (tables["questions"][0]["code"], tables["questions"][0]["flags"]) == ("far_code", "--missing 99")
    assert all(results(row["command"].removeprefix("gtheory ")) for row in tables["choices"])
    assert gt.inspect("wide.csv").to_dict()["results"]["summary"][0]["command"] == "gtheory report wide.csv"


def test_answers_are_combined_with_the_likeliest_first():
    questions = [Question(code, "", [Answer(f"{code}{k}", {}) for k in range(2)]) for code in "ab"]
    ways = ["".join(answer.text for answer in answers) for answers in likeliest(questions)]
    assert ways == ["a0b0", "a1b0", "a0b1", "a1b1"]
    both = merged(
        {"missing": "9", "exclude": {"c": "x"}, "by": "a"}, {"missing": ["8"], "exclude": {"c": ["y"]}, "by": "b"}
    )
    assert both == {"missing": ["9", "8"], "exclude": {"c": ["x", "y"]}, "by": "b"}


def test_a_shell_gets_back_the_words_of_a_command():
    words = ["it's", "a b", "$HOME `x`", "two\nlines's \\", "é\u00a0"]
    for name in words:  # a file's name must come back to the byte, whatever it holds
        Path(name).touch()
    command = line(["printf", "%s|", *words])
    assert command.isprintable()
    assert subprocess.run(["bash", "-c", command], capture_output=True).stdout.decode() == "|".join([*words, ""])


def test_labels_asks_which_of_a_coders_repeats_counts():
    table = pd.read_csv("labels.csv")
    pd.concat([table.assign(repeat=1), table.assign(repeat=2)]).to_csv("twice.csv", index=False)
    commands = printed(run("labels", "twice.csv"))
    assert commands[0] == "labels twice.csv --duplicates last" and all(map(results, commands))


def test_a_criterion_is_chosen_from_the_headings_of_a_wide_table():
    commands = printed(run("labels", misread("two_questions.xlsx")))
    assert len(commands) == 2 and all(map(results, commands))


def test_agreement_takes_the_one_other_facet_for_its_coders():
    pd.read_csv("scores.csv").rename(columns={"coder": "occasion"}).to_csv("retest.csv", index=False)
    assert results("agreement retest.csv")["icc"] == results("agreement scores.csv")["icc"]


def test_a_rubric_that_is_named_keeps_its_other_questions():
    table = pd.read_csv("rubric.csv")
    table.assign(style=table["style"].mask(table.index % 50 == 0, 99)).to_csv("rubric99.csv", index=False)
    commands = printed(run("report", "rubric99.csv", "--score", "clarity,style"))
    assert commands[0].endswith("--missing 99") and all(map(results, commands))


NUMBERED = ["1 - poor", "2 - fair", "3 - good", "4 - very good", "5 - excellent"]


def test_final_labels_of_ordered_steps_are_their_medians():
    table = pd.read_csv("scores.csv").query("coder != 'c00'")
    table.assign(score=np.array(NUMBERED)[table["score"] - 1]).to_csv("steps.csv", index=False)
    final = results(printed(run("labels", "steps.csv"))[0])["labels"]
    medians = table.groupby("item")["score"].median().astype(int)
    assert [row["label"] for row in final] == [NUMBERED[median - 1] for median in medians]


@pytest.mark.parametrize("steps", [NUMBERED, ["poor", "fair", "good", "very good", "excellent"]])
def test_an_order_has_the_steps_that_only_a_later_criterion_uses(steps):
    table = pd.read_csv("criteria.csv")
    scores = table["score"].mask((table["criterion"] == "clarity") & (table["score"] == 1), 2)
    table.assign(score=np.array(steps)[scores - 1]).to_csv("steps.csv", index=False)
    command = printed(run("gstudy", "steps.csv"))[0]
    assert ",".join(steps) in command and results(command)


def test_an_order_is_not_offered_for_a_criterion_with_other_labels():
    scores = pd.read_csv("scores.csv")
    quality = scores.assign(criterion="quality", score=np.array(NUMBERED)[scores["score"] - 1])
    topic = pd.read_csv("labels.csv").rename(columns={"label": "score"}).assign(criterion="topic")
    pd.concat([quality, topic]).to_csv("mixed.csv", index=False)
    commands = printed(run("labels", "mixed.csv"))
    assert ["--order" in command for command in commands] == [True, False] and all(map(results, commands))


def test_a_correction_by_hand_is_kept_by_following_the_advice():
    run("labels", "labels.csv", "--output", "final.csv")
    final = pd.read_csv("final.csv")
    other = next(label for label in final["label"] if label != final.at[0, "label"])
    final.at[0, "label"] = other
    final.to_csv("final.csv", index=False)
    assert "--decisions" in run("labels", "labels.csv", "--output", "final.csv").stderr
    assert "the source of 40 labels" in run("labels", "labels.csv", "--decisions", "final.csv").stderr
    final.head(1).to_csv("corrected.csv", index=False)
    assert run("labels", "labels.csv", "--decisions", "corrected.csv", "--output", "final.csv").exit_code == 0
    assert pd.read_csv("final.csv").query("source == 'decision'")["label"].tolist() == [other]


def test_a_file_for_each_coder_and_week_reads_as_one_table():
    table = pd.read_csv("labels.csv")
    Path("weeks").mkdir()
    for (coder, week), rows in table.groupby(["coder", table["item"].factorize()[0] // 10]):
        rows.to_csv(f"weeks/{coder}_week{week}.csv", index=False)
    final = results("labels weeks")["labels"]
    assert [row["n"] for row in final] == [4] * 40  # each item once, with all its coders
