"""From raw transcriptions to a first page, and from aligned symbols to rates."""

import itertools
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.wording import join, with_interval
from gtheory.render.columns import show
from tests.helpers import ROOT, crowd, near, run, shared

DATA = ROOT / "designs/data/transcriptions.csv"
FACETS = ["consonant", "granularity", "team", "material"]


@pytest.fixture(scope="module")
def typed():
    return pd.read_csv(DATA, comment="#")


@pytest.fixture(scope="module")
def raw():
    """Symbols that are aligned already: four teams of two, who write the intended consonant four times in five."""
    levels = {"token": range(160), "granularity": ["broad", "narrow"], "team": ["t1", "t2", "t3", "t4"], "coder": "ab"}
    table = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    consonants = np.array(["dh", "sh", "k", "b"])
    rng = np.random.default_rng(0)
    table["consonant"] = consonants[table["token"] % 4]
    table["material"] = np.where(table["token"] < 80, "test", "speech")
    table["symbol"] = table["consonant"].where(rng.random(len(table)) < 0.8, rng.choice(consonants, len(table)))
    return table.assign(token=table["token"].map("w{:03d}".format), coder=table["team"] + table["coder"])


def offered(path):
    results = json.loads(run("inspect", path, "--format", "json").stdout)["results"]
    return [shlex.split(row["command"])[1:] for row in results["rate_commands"]]


def test_the_report_finds_what_the_example_was_built_with_and_its_study_file_reruns(tmp_path):
    report = gt.report(DATA)
    percent = report.study.components["percent"].iloc[:-1]
    assert list(percent.nlargest(2).index) == ["granularity", "consonant"]
    assert {*"ðʃθ"} <= {*report.advice["levels"][0]} <= {*"ðʃθʒzsɹl"}  # HARDNESS in examples/build_transcriptions.py
    assert list(report.uses["use"]) == ["broad", "narrow"]
    # One question has one answer: the diagnosis names the page's consonants, and tests none of its own.
    evidence = report.table("findings").set_index(["code", "subject"]).loc[("source", "consonant"), "evidence"]
    assert evidence.endswith(f": {join(report.advice['levels'][0])}.")
    assert "consonant" not in set(report.table("levels")["facet"])
    report.save(tmp_path / "study.toml")
    again = gt.run_study(tmp_path / "study.toml")
    assert again.uses.equals(report.uses) and again.advice.equals(report.advice)
    assert again.study.components.equals(report.study.components)


def test_rates_are_of_consonants_within_teams_and_an_omission_is_an_answer():
    texts = {"a": ["sat", "tʰa"], "b": ["sa", "ta"], "c": ["θa", "to"], "d": ["θa", "da"]}
    table = pd.DataFrame(texts).assign(target=["sat", "ta"]).melt("target", var_name="who", value_name="ipa")
    table["team"] = np.where(table["who"] < "c", "x", "y")
    result = gt.transcripts(table, item="target", coder="who", text="ipa", target="target", unit="phone")
    rates = result.rates(["consonant", "granularity", "team"]).set_index(["consonant", "granularity", "team"])
    # By hand. On the t of "sat", x differ and y both omit it. On that of "ta", x differ by a diacritic and y wholly.
    assert list(rates["pairwise"]) == [1, 1, 1, 1, 0.5, 0.5, 0, 0.5]
    assert list(rates["n_items"]) == [1] * 4 + [2] * 4
    assert not result.consonants["hard"].any()


def test_other_layouts_give_the_same_figures(typed):
    long = (
        typed[typed["team"] == "t1"]
        .drop(columns=["team", "material"])
        .drop_duplicates(["target", "transcriber"])
        .head(80)
    )
    wide = long.pivot(index=["item", "target"], columns="transcriber", values="transcription").reset_index()
    expected = list(gt.report(long).uses["estimate"])
    for table in (wide, wide.drop(columns="item"), long.drop(columns="item").sample(frac=1, random_state=0)):
        assert list(gt.report(table).uses["estimate"]) == near(expected)


def test_a_coder_is_named_only_if_they_differ(typed):
    team = typed[typed["team"].isin(["t1", "t2"])].head(160).drop(columns=["team", "material"])
    assert "coder" not in list(gt.report(team).advice["facet"])
    team.loc[team["transcriber"] == "t2a", "transcription"] = team["transcription"].str[1:]
    assert gt.report(team).advice.set_index("facet").loc["coder", "levels"] == ["t2a"]


def test_a_spelled_target_is_not_aligned_and_two_granularities_are_not_pooled(typed):
    table = typed.head(160)
    spelled = gt.report(table.assign(target=table["target"].str.replace("[^a-z]", "h", regex=True)))
    assert spelled.table("consonants").empty
    with pytest.raises(gt.GTheoryError, match="cannot be pooled"):
        gt.report(pd.concat([table.assign(granularity=level) for level in ("broad", "narrow")]))


def test_real_ipa_in_a_column_for_each_transcriber_is_aligned():
    long = pd.read_csv(shared() / "transcripts/ipa.csv")
    wide = long.pivot(index="utterance", columns="transcriber", values="ipa").reset_index()
    agreement = gt.report(wide).table("transcripts_coefficients")["agreement"]
    assert list(agreement) == near([0.511, 0.489], 0.03)  # as ipa.json gives them


def test_transcripts_needs_no_flags(typed, tmp_path):
    typed.head(160).to_csv(tmp_path / "typed.csv", index=False)
    results = json.loads(run("transcripts", tmp_path / "typed.csv", "--format", "json").stdout)["results"]
    assert [row["granularity"] for row in results["coefficients"]] == ["broad", "narrow"] and results["consonants"]


def test_no_kappa_stands_beside_a_consonants_rate(raw):
    text = str(gt.agreement(raw, item="token", coder="coder", label="symbol", by=FACETS))
    header = text.partition("Agreement by group\n")[2].splitlines()[0]
    assert "Pairwise" in header and "Kappa" not in header and "Alpha" not in header
    assert "each consonant seems to hold one intended category" in " ".join(text.split())


def test_contexts_of_many_categories_keep_their_kappas(raw):
    text = str(gt.agreement(raw, item="token", coder="coder", label="symbol", by=["granularity", "team"]))
    assert "Kappa" in text.partition("Agreement by group\n")[2].splitlines()[0]


def test_zero_has_no_sign():
    assert [show(-1e-17, ".3f"), show(-0.04, ",.1f"), show(-0.001, ".3f")] == ["0.000", "0.0", "-0.001"]
    assert "-" not in with_interval(-1e-17, -1e-4, 0.1, 0.95)


@pytest.mark.parametrize("restarts", [False, True])
def test_the_commands_that_inspect_offers_give_the_g_study_of_the_rates(raw, restarts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = raw[raw["consonant"].isin(["dh", "sh", "k", "b"])].sample(frac=1, random_state=0)
    table = table.assign(coder=table["coder"].str[-1]) if restarts else table
    table[table.columns[::-1]].to_csv("rates.csv", index=False)  # a name that the output must not take
    first, second = offered("rates.csv")
    assert run(*first).exit_code == 0
    done = run(*second, "--format", "json")
    sources = json.loads(done.stdout)["results"]["sources"]
    assert len(sources) == 15
    by_hand = table.groupby([*FACETS, "token"])["symbol"].nunique().eq(1).groupby(FACETS).mean()
    assert list(pd.read_csv(second[1]).set_index(FACETS)["pairwise"].sort_index()) == near(list(by_hand))


def test_ordinary_tables_are_not_offered_rates(raw, tmp_path):
    crowd(0).drop(columns="score").to_csv(tmp_path / "crowd.csv", index=False)
    apart = raw.assign(token=raw["token"] + raw["team"])  # no two teams share a token
    apart[apart["consonant"].isin(["b", "k"])].to_csv(tmp_path / "apart.csv", index=False)
    others = [ROOT / "designs/data" / f"{name}.csv" for name in ("teams", "sparse_crowd", "llm_judges")]
    assert not any(map(offered, [*tmp_path.iterdir(), *others]))


def test_a_report_takes_the_unit_and_what_to_ignore():
    lines = [" ".join(words) for words in itertools.permutations(["rain", "fell", "today", "softly"])]
    table = pd.DataFrame({"clip": range(24), "a": lines, "b": [line.capitalize() for line in lines]})
    table = table.melt("clip", var_name="transcriber", value_name="transcript")
    assert "agree on 75% of words" in str(gt.report(table))
    assert "agree on 100% of characters" in str(gt.report(table, unit="character", ignore="case"))
