import json
import re
import shutil

import pytest

import gtheory as gt
from tests.helpers import ROOT, case, run

STUDY = 'version = 1\ndata = "data.csv"\ndesign = "item x coder"\nscore = "score"\n'


@pytest.fixture
def attempt(tmp_path):
    def attempt(text, *words):
        shutil.copy(case("constant_offset"), tmp_path / "data.csv")
        (tmp_path / "study.toml").write_bytes(text.encode())
        return run("run", tmp_path / "study.toml", *words)

    return attempt


@pytest.mark.parametrize("path", sorted((ROOT / "designs").glob("*.toml")), ids=lambda path: path.stem)
def test_ready_designs_give_a_page(path, tmp_path):
    assert run("run", path, "--output", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        page.index('class="lead"') < page.index("<table>") < page.index("<h2>Methods")
        and "<svg" in page
        and "http" not in page
    )


@pytest.mark.parametrize(
    ("name", "said", "cited", "unused"),
    [
        ("reidsma", ["479 items", "nominal", "annotators: 2", "categories: 6"], ["Krippendorff", "Gwet"], "Henderson"),
        (
            "pilot",
            ["item x coder", "120 items", "8 coders", "360 observations", "95%"],
            ["Brennan", "Henderson"],
            "Gwet",
        ),
        ("batches", ["16 studies", "logits", "training and categories"], ["DerSimonian & Laird"], "Brennan"),
    ],
)
def test_a_demo_states_its_own_methods_and_their_sources(name, said, cited, unused):
    """The counts are those of the bundled tables."""
    paragraph = json.loads(run("demo", name, "--format", "json").stdout)["results"]["methods"][0]["text"]
    assert [words for words in said + cited if words not in paragraph] == [] and unused not in paragraph
    _, found, references = " ".join(run("demo", name).stdout.split()).partition(" ".join(paragraph.split()))
    firsts = [authors.split()[0] for authors in cited]
    assert found and all(re.search(rf"{author}, [A-Z]\.[^()]* \(\d{{4}}\)\. \w", references) for author in firsts)


def test_the_methods_follow_the_study_file(attempt):
    def paragraph(more):
        return json.loads(attempt(STUDY + more, "--format", "json").stdout)["results"]["methods"][0]["text"]

    usual, changed = paragraph(""), paragraph('method = "reml"\nconfidence = 0.8\n')
    assert "analysis of variance" in usual and "95%" in usual and "maximum likelihood" not in usual
    assert "restricted maximum likelihood" in changed and "80%" in changed and "95%" not in changed


def test_as_windows_saves_it(attempt):
    assert attempt("\ufeff" + STUDY.replace("\n", "\r\n")).stdout == attempt(STUDY).stdout != ""


def test_reporting_facts(attempt):
    results = json.loads(attempt(STUDY + '[report]\ntraining = "two days"\n', "--format", "json").stdout)["results"]
    facts = {row["fact"]: (row["value"], row["source"]) for row in results["reporting"]}
    assert len(facts) == 8 and facts["annotators"] == ("2 coders", "data") and facts["selection"] == (None, "missing")
    assert all(words in results["methods"][0]["text"] for words in ("two days", "Brennan, 2001", "4 items"))


def test_csv_of_several_results_is_one_tidy_table(attempt):
    lines = attempt(STUDY + '[dstudy]\nobject = "item"\n', "--format", "csv").stdout.splitlines()
    assert (
        lines[0] == "table,row,column,value"
        and "components,coder,variance,4.5" in lines
        and "projections,1,generalizability,1.0" in lines
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (STUDY + 'metod = "reml"', 'Did you mean "method"'),
        (STUDY + "[dstdy]", 'Did you mean "dstudy"'),
        (STUDY + '[dstudy]\nobject = "item"\nscale = "nominal"', "belongs at the top"),
        (STUDY + "[dstudy]\nn = { coder = 3 }", 'needs "object"'),
        (STUDY + '[dstudy]\nobject = "item"\nn = 3', "must be a table"),
        (STUDY + "n = { coder = 3 }", "under [dstudy]"),
        (STUDY + "[diagnose]", "rates = true"),
        (STUDY.replace("version = 1", "version = 2"), "reads version = 1"),
        (STUDY.replace("version = 1", ""), "must begin with"),
        (STUDY.replace('"score"', "“score”"), "straight quotes"),
    ],
)
def test_mistakes_are_named(attempt, text, words):
    done = attempt(text)
    assert done.exit_code == 1 and words in done.stderr


def test_inputs_are_not_overwritten(attempt, tmp_path):
    plan = '[plan]\nobject = "item"\ntarget = 0.5\ncost = { label = 1 }\nassignments = "data.csv"'
    assert (
        "overwritten" in attempt(STUDY + plan).stderr
        and "overwritten" in attempt(STUDY, "--output", tmp_path / "data.csv").stderr
    )


def test_a_study_saved_in_another_folder_finds_its_files(attempt, tmp_path):
    (tmp_path / "ids.csv").write_text("coder\n" + "\n".join("abcdefghijkl"))
    (tmp_path / "other").mkdir()
    plan = '[plan]\nobject = "item"\ntarget = 0.5\ncost = { label = 1 }\nassignments = "s.csv"\n'
    assert attempt(STUDY + plan + 'levels = { coder = "ids.csv" }', "-o", tmp_path / "other" / "s.toml").exit_code == 0
    assert run("run", tmp_path / "other" / "s.toml").exit_code == 0


def test_a_filled_sheet_is_not_overwritten(attempt, tmp_path):
    study, sheet = (
        STUDY + '[plan]\nobject = "item"\ntarget = 0.5\ncost = { label = 1 }\nassignments = "s.csv"',
        tmp_path / "s.csv",
    )
    assert attempt(study).exit_code == attempt(study).exit_code == 0
    sheet.write_text(filled := sheet.read_text().replace(",\n", ",4\n", 1))
    assert "someone's work" in attempt(study).stderr and sheet.read_text() == filled


def test_doubts_come_with_the_answer(attempt):
    study = STUDY.replace('"data.csv"', f"'{case('missing_as_blank_cells')}'") + '[diagnose]\nobject = "item"'
    answer = attempt(study).stdout.partition("The study")[0]
    assert "Warning: The ANOVA estimates are doubtful" in answer and "Nothing is wrong" not in answer


def test_a_path_and_an_example_are_not_both_taken():
    with pytest.raises(gt.GTheoryError, match="not both"):
        gt.run_study(ROOT / "designs" / "before_data.toml", example="pilot")


def test_what_is_said_to_be_measured_is_what_the_answer_is_about(attempt):
    result = attempt(STUDY + '[compare]\nobject = "item"\n[dstudy]\nobject = "coder"\n', "--detail", "brief")
    assert "What is measured: each coder." in " ".join(result.stdout.split())
