"""The short form: 60 lines that fit the width, and say what they leave out. All data are synthetic."""

import os
import re
import shlex
import subprocess
import sys
from functools import cache

import pandas as pd
import pytest
from rich.cells import cell_len

import gtheory as gt
from gtheory.core.errors import Note
from gtheory.render.brief import brief
from gtheory.render.document import Bullets, Chart, Column, Command, Document, Exhibit, Heading, Paragraph, note_list
from gtheory.render.text import command_lines, grid, render_text, wrap
from tests.helpers import ROOT, crowd, run

NAMES = {"c00": "評価者" * 30, "c01": "x" * 400, "c02": "a long name " * 20 + "indeed"}
TABLE = crowd(0, items=90, each=4).replace({"coder": NAMES, "label": {"a": "とても長いラベル" * 9}})
COLUMNS = {"item": "item", "coder": "coder", "label": "label"}
WIDTHS = (12, 30, 60, 80, 100, 120)
WARNINGS = [Note("w", f"Doubt number {k} is about {'this and that, ' * 8}and more.", warning=True) for k in range(40)]


@cache
def results():
    study = gt.gstudy(TABLE, "item x coder", score="score")
    agreement = gt.agreement(TABLE, **COLUMNS)
    marks = TABLE.assign(doc=TABLE["item"], start=TABLE.index % 3, end=5)
    tokens = pd.DataFrame({"s": TABLE.index // 6, "word": list("uvwxyz") * 60, "tag": TABLE["label"]})
    return {
        "gstudy": study,
        "dstudy": study.dstudy(object="item", n={"coder": range(1, 90)}),
        "diagnosis": study.diagnose(object="item"),
        "plan": study.plan(object="item", target=0.9, cost={"label": 1}),
        "scores": study.scores(object="item", cut=0),
        "compare": study.compare(object="coder"),
        "agreement": agreement,
        "labels": gt.final_labels(TABLE, **COLUMNS),
        "judges": gt.judges(TABLE, **COLUMNS, candidates=[NAMES["c00"]]),
        "spans": gt.spans(marks),
        "corpus": gt.check_corpus(tokens, token="word", label="tag", sentence="s"),
        "meta": gt.meta_analysis(gt.load_example("batches"), rate="agreement", n="items", moderators="training"),
        "groups": gt.for_each(
            lambda part: gt.gstudy(part, "item x coder", score="score"), TABLE.assign(g=TABLE.index // 120), by="g"
        ),
        "study file": gt.run_study(example="pilot"),
    }


def shown(document, width):
    text = render_text(brief(document, width), width)
    assert len(text.splitlines()) <= 60 and max(map(cell_len, text.splitlines())) <= width
    return " ".join(text.split())


@pytest.mark.parametrize("width", WIDTHS)
def test_every_result_fits_and_accounts_for_its_warnings(width):
    for kind, result in results().items():
        for detail in ("full", "brief"):
            lines = result.render(detail=detail, width=width).splitlines()
            assert max(map(cell_len, lines)) <= width, kind
        text = " ".join(" ".join(lines).split())
        counted = re.search(r"Left out: (\d+) warning", text)
        assert len(lines) <= 60, kind
        if not result._document().front:
            assert text.count("* Warning:") + int(counted[1] if counted else 0) == sum(n.warning for n in result.notes)


def test_the_answer_and_the_main_table_stay():
    result = results()["scores"]
    lead, text = result._section().answer[0].text, " ".join(result.render(detail="brief", width=80).split())
    ranked = result.table.sort_values("rank").index
    assert lead in text and f" {ranked[0]} 1 " in text and f" {ranked[-1]} 90 " in text
    assert text.endswith('See `detail="full"`.')


def test_a_table_that_is_cut_again_counts_its_rows_afresh():
    table = Exhibit("T", [Column("k", [f"r{k}" for k in range(80)])], name="rows", total_rows=1200)
    text = shown(Document("Title", [table]), 80)
    assert f"The first {len(re.findall(r' r[0-9]+', text))} of 1,200 rows" in text and "Left out: some rows." in text


def test_the_row_that_a_footnote_names_stays():
    footnote = "The last effect is confounded with error."
    table = Exhibit("T", [Column("k", [f"r{k}" for k in range(80)])], footnote=footnote, keeps_last_row=True)
    assert "... r79 The last effect" in shown(Document("Title", [table]), 80)


def test_nothing_is_said_to_be_left_out_of_a_short_document():
    document = Document("Title", [Paragraph("Yes.", is_lead=True)], [Note("n", "Mind.")])
    assert shown(document, 80) == "Title ===== Yes. * Note: Mind."


@pytest.mark.parametrize("width", WIDTHS[1:])
def test_many_warnings_and_an_endless_answer(width):
    text = shown(Document("Title " * 90, [Paragraph("The answer is " + "long " * 3000, True)], WARNINGS), width)
    assert "The answer is long" in text and "long ... * Warning: Doubt number 0" in text
    assert f"Left out: {40 - text.count('Warning:')} warnings and some text." in text


@pytest.mark.parametrize("width", WIDTHS[1:])
@pytest.mark.parametrize("points", [2, 50])
def test_a_front_is_the_page_and_is_cut_only_if_it_must_be(width, points):
    front = [
        Paragraph("Use these labels.", is_lead=True),
        Heading("What helps"),
        Bullets([(f"Step {k}.", "It gains something.") for k in range(points)]),
        Chart("c", "A chart", print),
        note_list(WARNINGS[:1]),
    ]
    text = shown(Document("Title", [Paragraph("Small print.")], WARNINGS, front=front), width)
    assert all(words in text for words in ("Use these labels.", "Step 1.", "Doubt number 0", "Left out: 39 warnings"))
    assert "Small print" not in text and "Step 49" not in text


@pytest.mark.parametrize("width", [8, 20, 40, 60])
def test_a_wide_table_keeps_every_number_whole(width):
    numbers = [Column(f"A long heading {k}", [f"{k}.125", f"{k}.875"]) for k in range(10, 24)]
    lines = grid(Exhibit("", [Column("Name", ["first 評価者 " * 4, "second"], False), *numbers]), width)
    assert max(map(cell_len, lines)) <= width
    assert {cell for column in numbers for cell in column.cells} <= set(" ".join(lines).split())


def test_wrapping_loses_no_character():
    text = "a " + "評価者" * 20 + " b " + "x" * 50
    assert all("".join(wrap(text, width)).replace(" ", "") == text.replace(" ", "") for width in range(4, 40))


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("width", [8, 25, 41, 60])
def test_a_broken_command_can_be_pasted(width):
    words = ["/long" * 20, "--design", "item x (coder:team) " * 5, "--where", 'it\'s  "$HOME" \\ 評価者' * 4, "--x"]
    lines = command_lines(shlex.join(["printf", "%s\\n", *words]), width)
    found = subprocess.run(["sh", "-c", "\n".join(lines)], capture_output=True, encoding="utf-8", check=True)
    assert found.stdout.splitlines() == words and max(map(cell_len, lines)) <= width


def test_commands_come_before_tables():
    table = Exhibit("T", [Column("k", ["1"] * 80)])
    commands = [block for k in range(6) for block in (Paragraph(f"If {k}:"), Command(f"gtheory gstudy {k}"))]
    text = shown(Document("Title", [Paragraph("Choose.", True), table, *commands]), 60)
    assert all(f"If {k}: gtheory gstudy {k}" in text for k in range(6))


def test_a_pipe_is_wrapped_only_if_brief(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    short, full = run("demo", "--detail", "brief"), run("demo", "--detail", "full")
    assert max(map(len, short.stdout.splitlines())) <= 50 < max(map(len, full.stdout.splitlines()))
    assert "--detail full" in " ".join(short.stdout.split()) and short.stderr == "" != full.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_screen_is_not_sent_the_notes_twice(is_redirected):
    import pty

    screen, terminal = pty.openpty()
    settings = {"stdout": terminal, "stderr": subprocess.PIPE if is_redirected else terminal, "cwd": ROOT}
    environment = os.environ | {"COLUMNS": "80", "TERM": "dumb"}
    with subprocess.Popen([sys.executable, "-m", "gtheory", "demo"], env=environment, **settings) as process:
        os.close(terminal)
        seen = b""
        try:
            while piece := os.read(screen, 4096):
                seen += piece
        except OSError:  # how Linux says that the other end has closed
            pass
        errors = process.stderr.read().decode() if is_redirected else ""
    os.close(screen)
    lines = seen.decode().strip().splitlines()
    assert len(lines) <= 60 and "Left out:" in seen.decode() and not any(line.startswith("Note:") for line in lines)
    assert errors == ""
