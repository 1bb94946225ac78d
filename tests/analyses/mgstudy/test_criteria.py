"""Several criteria on the command line and in study files: apart with `by`, and together as variables."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests import plain
from tests.helpers import FIXTURES, near, run

V2 = FIXTURES / "v2"
DATA = [V2 / "rubric.csv", "--design", "item x coder", "--score", "score"]
ROWS = pd.read_csv(DATA[0], comment="#")
WIDE = ROWS.pivot(index=["item", "coder"], columns="criterion", values="score").reset_index()
OWN = {"dstudy": [], "diagnose": [], "plan": ["--cost", "label=1", "--target", "0.7"]}


def table(*words, **options):
    done = run(*words, "--format", "csv", **options)
    assert done.exit_code == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def dependability(scores, coders):
    """From the textbook's components of a crossed design."""
    item, coder, rest = np.maximum(plain.henderson(WIDE, ["item", "coder", "residual"], scores.to_numpy(float)), 0)
    return item / (item + (coder + rest) / coders)


@pytest.mark.parametrize("command", OWN)
def test_by_gives_a_row_for_each_value_and_stacks_what_where_gives(command):
    words = [command, *DATA, "--object", "item", *OWN[command]]
    stacked, text = table(*words, "--by", "criterion"), run(*words, "--by", "criterion").stdout
    for value in ("fluency", "relevance"):
        own = stacked[stacked["criterion"] == value].drop(columns="criterion").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, table(*words, "--where", f"criterion={value}"))
        (row,) = [line for line in text.splitlines() if value in line]
        assert f"{dependability(WIDE[value], own['n_coder'][0] if command == 'plan' else 5):.3f}" in row


def test_a_value_with_no_plan_keeps_its_row():
    words = ["plan", *DATA, "--object", "item", "--cost", "label=1", "--n", "coder=1", "--by", "criterion"]
    reached = {value: dependability(WIDE[value], 1) for value in ("fluency", "relevance")}
    words += ["--target", np.mean(list(reached.values()))]
    best = table(*words).set_index("criterion")
    assert list(best.index[best["cost"].isna()]) == [min(reached, key=reached.get)]
    assert f"criterion {min(reached, key=reached.get)}: No design" in run(*words).stdout


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["plan", *DATA, *OWN["plan"], "--by", "criterion", "--assignments", "sheet.csv"], "--assignments"),
        (["dstudy", FIXTURES / "v1" / "gstudy.json", "--by", "criterion"], "--by"),
        (["dstudy", FIXTURES / "v1" / "gstudy.json", "--weights", "a=1"], "--weights"),
        (["dstudy", *DATA, "--weights", "fluency=1"], "--weights"),
        (["dstudy", *DATA, "--variable", "criterion", "--pool", "coder=9"], "--pool"),
        (["diagnose", *DATA, "--variable", "criterion", "--method", "reml"], "--method"),
        (["dstudy", V2 / "mgstudy.json", "--linked", "item"], "--linked"),
        (["plan", V2 / "mgstudy.json", *OWN["plan"], "--seed", "1"], "--seed"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(words, named):
    done = run(*words, "--object", "item")
    assert done.exit_code == 2
    assert f"Error: {named} " in done.stderr


@pytest.mark.parametrize(
    "source",
    [
        [V2 / "mgstudy.json"],
        [*DATA, "--variable", "criterion"],
        ["-", "--design", "item x coder", "--score", "fluency,relevance"],
        ["-", "--design", "item x coder", "--score", "fluency", "--score", "relevance"],
    ],
)
def test_each_way_to_several_variables_gives_the_weighted_sum(source):
    words = ["--object", "item", "--weights", "fluency=1,relevance=2", "--n", "coder=2"]
    found = table("dstudy", *source, *words, input=WIDE.to_csv(index=False)).set_index("variable")["dependability"]
    assert found["composite"] == near(dependability(WIDE["fluency"] + 2 * WIDE["relevance"], 2))


def test_a_name_with_a_comma_is_one_column():
    text = WIDE.assign(**{"fluency,relevance": WIDE["relevance"]}).to_csv(index=False)
    found = table("dstudy", "-", *DATA[1:4], "fluency,relevance", "--object", "item", input=text)
    assert found["dependability"].tolist() == near([dependability(WIDE["relevance"], 5)])


def test_the_kept_study_files_run():
    own = {name: run("run", V2 / f"{name}.toml", "--format", "json").stdout for name in ("by", "rubric")}
    apart, together = (pd.DataFrame(json.loads(text)["results"]["projections"]) for text in own.values())
    assert apart["dependability"].tolist() == near([dependability(WIDE[name], 2) for name in apart["criterion"]])
    expected = [dependability(WIDE["fluency"], 2), dependability(WIDE["relevance"], 4)]
    assert together["dependability"].tolist()[:2] == near(expected)
    flags = ["--variable", "criterion", "--linked", "item", "--object", "item", "--weights", "fluency=1,relevance=2"]
    typed = table("dstudy", *DATA, *flags, "--n", "fluency coder=2", "--n", "relevance coder=4")
    assert typed["dependability"].tolist() == near(together["dependability"].tolist())
    assert all(run("run", V2 / f"{name}.toml", "--format", f).exit_code == 0 for name in own for f in ("text", "csv"))


def test_the_kept_study_files_of_decisions_and_of_a_report_run():
    decided, reported = (
        json.loads(run("run", V2 / f"{name}.toml", "--format", "json").stdout)["results"]
        for name in ("decisions", "report")
    )
    rows = WIDE[WIDE["item"] != "item01"]
    means = rows.groupby("item")["fluency"].mean()
    assert [row["label"] for row in decided["labels"]] == near(means.tolist())
    assert decided["comparison_pairs"][0]["difference"] == near(means["item02"] - means["item03"])
    assert len(decided["pairs"]) == 5 * 4 / 2 and len(decided["best"]) == 2
    uses = {row["use"]: row["estimate"] for row in reported["uses"]}
    assert uses["face_value"] == near(dependability(WIDE["relevance"], 5))


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ('[dstudy]\nobject = "item"\nweights = { a = 1 }', '"weights" under [dstudy]'),
        ('variable = "criterion"\nmethod = "reml"', '"method" at the top'),
        ('variable = "criterion"\n[dstudy]\nobject = "item"\npool = { coder = 9 }', '"pool" under [dstudy]'),
        ('by = "criterion"\n[plan]\nobject = "item"\ncost = { label = 1 }\nassignments = "a.csv"', '"assignments"'),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(lines, named, tmp_path):
    top = f"version = 1\ndata = '{DATA[0]}'\ndesign = 'item x coder'\nscore = 'score'\n"
    (tmp_path / "study.toml").write_text(top + lines, encoding="utf-8")
    done = run("run", tmp_path / "study.toml")
    assert done.exit_code == 1
    assert named in done.stderr


def test_a_scale_without_an_order_is_refused():
    done = run("mgstudy", *DATA, "--variable", "criterion", "--scale", "nominal")
    assert done.exit_code and "labels with no order" in done.stderr
