"""One call from a file to its first page. All data are synthetic but Shrout & Fleiss's."""

import json
import re
import shlex
import tomllib
import warnings

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import crowd, near, run

# Shrout & Fleiss (1979), Table 2. Their Table 4 has ICC(2,4) = .62 and ICC(3,4) = .91.
JUDGED = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
JARGON = r"\w x \w|dependability|generalizability|facet|variance|absolute|universe|G-study|D-study"


def grid(seed, noise=1.0, **sizes):
    """A full table in which the first facet has a variance of 1."""
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([range(n) for n in sizes.values()], names=list(sizes)).to_frame(index=False)
    first = next(iter(sizes))
    score = rng.normal(size=sizes[first])[table[first]] + rng.normal(0, noise, len(table))
    return table.apply(lambda column: column.name[:2] + column.astype(str)).assign(score=score)


def yes_or_no(seed, items, coders, right):
    rng = np.random.default_rng(seed)
    table = grid(seed, item=items, coder=coders).drop(columns="score")
    truth = np.repeat(np.arange(items) % 2, coders)
    return table.assign(label=np.array(["no", "yes"])[truth ^ (rng.random(len(table)) > right)])


def page(report):
    return " ".join(report.render(detail="brief").split())


def uses(report):
    return report.uses.set_index("use")


def commands(text):
    return [shlex.split(line)[1:] for line in text.replace("\\\n", " ").splitlines() if line.startswith("    gtheory")]


@pytest.fixture(scope="module")
def voted():
    return gt.report(yes_or_no(0, 1500, 7, 0.86))


def test_a_wide_table_gives_the_published_coefficients(saved):
    name = saved(pd.DataFrame(JUDGED, columns=[f"judge{k}" for k in range(4)]).assign(item=list("abcdef")))
    found = uses(gt.report(name, scale="interval"))["estimate"]
    assert [found["face_value"], found["ranking"]] == near([0.62, 0.91], 0.005)


def test_single_labels_and_majorities_are_told_apart_and_reconciled(voted):
    # With two equally common labels and coders who are right with chance p, kappa is (2p - 1)². A majority of seven is
    # right with the binomial chance of four or more.
    from scipy.stats import binom

    found = uses(voted)
    assert found.at["single", "estimate"] == near((2 * 0.86 - 1) ** 2, 0.03)
    assert found.at["majority", "low"] <= (2 * binom.sf(3, 7, 0.86) - 1) ** 2 <= found.at["majority", "high"]
    assert found["verdict"].to_dict() == {"single": "no", "majority": "yes", "shares": "yes"}
    assert "majority label, but do not rely on one coder's label alone" in page(voted)
    assert not re.search(JARGON, page(voted))


def test_what_to_buy_counts_the_votes_that_are_lacking():
    # Three coders who are each right 93 times in 100 have a majority with a kappa of 0.95; one has 0.74.
    table = yes_or_no(1, 600, 2, 0.93)
    split = (table.groupby("item")["label"].nunique() > 1).sum()
    assert f"A third coder for the {split} items with tied votes" in page(gt.report(table))


def test_the_plan_and_the_gain_follow_spearman_brown():
    report = gt.report(grid(2, 1.2, item=400, coder=3))
    now = uses(report).at["face_value", "estimate"]
    needed = int(np.ceil(3 * (0.8 / 0.2) / (now / (1 - now))))
    assert f"{needed} coders (now 3) should give" in page(report)
    assert report.advice.empty  # nearly all the error is plain scatter, which no change removes


def test_a_guesser_is_named_with_the_alpha_of_the_rest():
    table = yes_or_no(3, 300, 5, 0.93)
    table.loc[table["coder"] == "co4", "label"] = np.random.default_rng(0).choice(["no", "yes"], 300)
    rest = gt.agreement(table, item="item", coder="coder", label="label", exclude={"coder": "co4"})
    advice = gt.report(table).advice.iloc[0]
    assert "co4" in advice["problem"]
    assert 0 <= rest.coefficients.at["alpha", "estimate"] - advice["after"] + 1e-9 < 0.001  # each half picks co4 too


def test_order_names_shift_and_scale_do_not_change_the_answer():
    table = grid(4, item=40, rater=4)
    other = table.sample(frac=1, random_state=0).assign(
        score=lambda t: 100 + 7 * t["score"], item=lambda t: "x" + t["item"]
    )
    before, after = gt.report(table), gt.report(other)
    assert after.uses["estimate"].tolist() == near(before.uses["estimate"].tolist())
    assert after.advice["after"].tolist() == near(before.advice["after"].tolist())


def test_an_exam_is_in_its_own_words():
    report = gt.report(grid(5, candidate=60, station=6, rater=2))
    assert "Ranking candidates" in page(report) and "pass mark" in page(report)
    assert not re.search(JARGON, page(report))
    assert "nnotator" not in report.render()


@pytest.mark.parametrize(
    ("sizes", "measured", "fixed"),
    [
        ({"system": 6, "doc": 12, "annotator": 3}, "system", None),
        ({"story": 40, "judge": 3, "prompt": 2}, "story", None),
        ({"pair": 40, "judge": 3, "order": 2}, "pair", "order"),
        ({"person": 30, "item": 8}, "person", None),
    ],
)
def test_the_object_is_taken_from_the_headings_and_stated(sizes, measured, fixed):
    report = gt.report(grid(6, **sizes), confidence=None)
    asked = report.to_dict()["inputs"]["diagnose"][0]
    assert (asked["object"], asked.get("fixed")) == (measured, fixed)
    assert f"What is measured: each {measured}." in page(report)


def test_each_criterion_has_its_own_verdict():
    parts = [grid(7, noise, item=150, coder=6).assign(criterion=name) for name, noise in (("easy", 0.3), ("hard", 4))]
    assert "Yes for easy; no for hard." in page(gt.report(pd.concat(parts)))


@pytest.mark.parametrize("is_marked", [True, False])
def test_models_are_kept_apart_from_people(is_marked):
    table = grid(8, 0.5, item=60, coder=4)
    table["coder"] = table["coder"].replace({"co3": "newcomer" if is_marked else "gpt-4o"})
    is_model = ~table["coder"].str.startswith("co")
    table.loc[is_model, "score"] = np.random.default_rng(0).normal(size=60)
    table = table.assign(kind=np.where(is_model, "LLM", "human")) if is_marked else table
    people = gt.gstudy(table[~is_model], "item x coder", score="score").dstudy(object="item").projections
    found = uses(gt.report(table))
    assert found.at["face_value", "estimate"] == near(people["dependability"].item())
    assert found.at["stand_in", "verdict"] == "not shown"
    assert "stand_in" not in uses(gt.report(table, candidates="none")).index


@pytest.mark.parametrize(
    "table",
    [
        crowd(0, 30)
        .assign(label=lambda t: t.pop("label").map(dict(zip("abcd", range(4), strict=True))))
        .drop(columns="score"),
        grid(9, participant=12, sentence=10),
    ],
    ids=["codes or amounts", "object"],
)
def test_in_doubt_it_stops_with_commands_that_run(table, saved):
    done = run("report", saved(table))
    assert (done.exit_code, done.stdout) == (1, "")
    pages = [run(*words, "--confidence", "none") for words in commands(done.stderr)]
    assert len({one.stdout for one in pages}) == len(pages) == 2
    assert all("What to buy" in one.stdout for one in pages)


def marked_spans():
    rng = np.random.default_rng(10)
    rows = [
        (f"d{doc}", f"w{coder}", 10 * k, 10 * k + 3 + (rng.random() < 0.1), "AB"[k % 2])
        for doc in range(30)
        for coder in range(4)
        for k in range(6)
        if k == 0 or rng.random() < (0.1 if coder == 3 else 0.95)
    ]
    return pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label"])


def test_spans_under_other_headings_and_the_gain_without_a_coder():
    table = marked_spans()
    report = gt.report(table.set_axis(["document_id", "annotator", "begin", "end_offset", "entity_type"], axis=1))
    whole, rest = (gt.spans(table, exclude=out).coefficients.at["f1", "estimate"] for out in (None, {"coder": "w3"}))
    assert uses(report).at["single", "estimate"] == near(whole)
    after = report.advice.set_index("problem").at["1 coder differs from the others: w3, who marks too little.", "after"]
    assert 0 <= rest - after + 1e-9 < 0.001  # each half picks w3 too


@pytest.mark.parametrize(
    ("table", "written"),
    [(crowd(1, 30).drop(columns="score"), "final"), (grid(11, essay=20, rater=3), "scores"), (marked_spans(), "final")],
    ids=["labels", "scores", "spans"],
)
def test_the_page_fits_and_its_command_ends_the_job(table, written, saved, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = run("report", saved(table, "my data.csv")).stdout
    assert len(text.splitlines()) <= 60 and max(map(len, text.splitlines())) <= 80
    assert "Read as" in text
    [words] = commands(text)
    assert run(*words).exit_code == 0
    assert len(pd.read_csv(f"{written}.csv")) >= 20


def test_the_study_file_gives_the_same_results_from_another_folder(saved, tmp_path):
    name = saved(grid(12, 1.5, item=80, coder=3).pivot(index="item", columns="coder", values="score").reset_index())
    (tmp_path / "studies").mkdir()
    target = tmp_path / "studies" / "study.toml"
    assert run("report", name, "--output", target).exit_code == 0
    assert tomllib.loads(target.read_text())["data"] == "../data.csv"
    first, again = (json.loads(run(*w, "--format", "json").stdout) for w in (("report", name), ("run", target)))
    assert again["results"] == first["results"]
    target.write_text(edited := "seed = 1\n" + target.read_text())
    assert "may hold your edits" in run("report", name, "--output", target).stderr
    assert target.read_text() == edited


def test_a_table_in_memory_has_no_study_file(voted, tmp_path):
    with pytest.raises(gt.GTheoryError, match="must be in files"):
        voted.save(tmp_path / "study.toml")
    assert not list(tmp_path.iterdir())


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(gt.GTheoryError, match="`target` does not apply"):
        gt.report(marked_spans(), target=0.9)
    with pytest.raises(gt.GTheoryError):
        gt.report(marked_spans(), object="doc")


def test_each_warning_is_raised_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report = gt.report(pd.concat([marked_spans(), pd.DataFrame({"doc": ["d0"], "coder": "marked nothing"})]))
    assert [str(one.message) for one in caught] == [note.message for note in report.notes if note.warning] != []


def test_the_first_page_has_one_chart_and_names_stay_text():
    table = grid(13, item=30, coder=4).replace({"co1": "<script>$x^$"})
    table.loc[table["coder"].str.startswith("<"), "score"] += 3
    html = gt.report(table).render("html", detail="brief")
    assert html.count("<svg") == 1
    assert "&lt;script&gt;$x^$" in html and "<script" not in html


@pytest.mark.parametrize(("value", "shown"), [(0.7999, "0.7999"), (0.796, "0.796"), (0.666, "0.666"), (0.998, "0.998")])
def test_rounding_never_crosses_a_mark(value, shown):
    from gtheory.core.figures import mark

    assert mark(value) == shown


def test_questions_of_different_kinds_get_a_report_each(saved):
    classes = crowd(2, 30).drop(columns="score")
    table = pd.concat(
        [classes.assign(criterion="topic"), classes.assign(criterion="length", label=crowd(2, 30)["score"])]
    )
    done = run("report", saved(table))
    assert [words[-1] for words in commands(done.stderr)] == ["criterion=length", "criterion=topic"]


def slips(seed, swapped):
    """Four labels and three coders, who slip to any label one time in five, and swap a and b this often."""
    rng = np.random.default_rng(seed)
    table = grid(seed, item=400, coder=3).drop(columns="score")
    labels = np.repeat(rng.choice(4, 400, p=[0.4, 0.3, 0.2, 0.1]), 3)
    labels = np.where((labels < 2) & (rng.random(1200) < swapped), 1 - labels, labels)
    return table.assign(
        label=np.array(list("abcd"))[np.where(rng.random(1200) < 0.2, rng.integers(4, size=1200), labels)]
    )


@pytest.mark.parametrize("swapped", [0, 0.2])
def test_two_labels_are_called_confused_only_if_they_are(swapped):
    named = [text for text in gt.report(slips(14, swapped)).advice["problem"] if "confuse" in text]
    assert named == ['Coders confuse "a" with "b".'] * bool(swapped)


def test_a_target_for_classes_allows_for_chance():
    table = yes_or_no(15, 500, 2, 0.9)
    report = gt.report(table, target=0.9, cost={"label": 2})
    best = pd.DataFrame(report.to_dict()["results"]["best"]).iloc[0]
    assert best["vote_kappa"] >= 0.9 > best["vote_kappa"] - 0.1
    assert f"costs {2 * 500 * best['n_coder']:,.0f}" in page(report)


def test_a_target_alone_only_adds_to_the_design():
    table = grid(16, 2, item=200, coder=3, occasion=2)
    best = gt.report(table, target=0.9).to_dict()["results"]["best"][0]
    assert best["n_coder"] >= 3 and best["n_occasion"] >= 2 and best["dependability"] >= 0.9


@pytest.mark.parametrize("columns", [["Aufsatz", "Prüfer", "Note"], ["Punkte", "Aufsatz", "Prüfer"]])
def test_scores_are_found_under_unknown_headings(columns):
    score = next(name for name in columns if name in ("Note", "Punkte"))
    table = grid(17, Aufsatz=30, Prüfer=3).assign(**{score: lambda t: (2 * t["score"]).round() / 2})[columns]
    assert gt.report(table, object="Aufsatz").to_dict()["inputs"]["score"] == score


def test_coders_are_found_where_few_items_have_two():
    table = yes_or_no(18, 300, 6, 0.9).sample(frac=1, random_state=0)
    table = table[table.groupby("item").cumcount() < 1 + table["item"].str.endswith(("0", "1"))]
    found = gt.inspect(table.rename(columns={"coder": "agent", "label": "intent"})).to_dict()["results"]
    assert gt.Design(found["summary"][0]["design"]) == gt.Design("item x agent")


def test_edges_are_never_taken_for_items():
    table = marked_spans().set_axis(["doc", "coder", "char_from", "char_to", "kind"], axis=1)
    assert uses(gt.report(table)).at["single", "estimate"] == near(
        uses(gt.report(marked_spans())).at["single", "estimate"]
    )


def test_a_rubric_is_taken_whole(saved):
    table = grid(19, essay=30, marker=3)
    table = table.assign(content=table["score"] + np.random.default_rng(0).normal(size=90), style=table.pop("score"))
    whole = run("report", saved(table), "--table", "uses", "--format", "csv").stdout
    assert "content,ranking" in whole and "style,ranking" in whole


def test_sets_may_be_joined_by_semicolons():
    table = crowd(3, 40).drop(columns="score")
    joined = {"a": "x", "b": "y", "c": "x{}y", "d": "z"}
    bars, semicolons = (
        gt.report(table.assign(label=table["label"].map(lambda k, mark=mark: joined[k].format(mark))))
        for mark in ("|", "; ")
    )
    assert "sets of classes" in page(semicolons)
    assert semicolons.uses["estimate"].tolist() == near(bars.uses["estimate"].tolist())


def test_the_stations_of_an_exam_are_not_voters():
    table = grid(20, candidate=80, station=8).assign(score=lambda t: np.where(t["score"] > 0, "pass", "fail"))
    text = page(gt.report(table))
    assert "each candidate's labels, pooled" in text and "coder" not in text
