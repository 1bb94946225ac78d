"""`gtheory FILE`, and the slips that a first word can be."""

import pytest

from tests.helpers import crowd, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = crowd(0, items=20, coders=3)[["item", "coder", "score"]]
    table.rename(columns={"score": "scores"}).to_csv("pilot.csv", index=False)


def test_flags_may_come_before_or_after_the_file():
    flags = ["--score", "scores", "--table", "uses"]  # the first value is also a command's name
    expected = run("report", "pilot.csv", *flags)
    assert expected.exit_code == 0
    assert run("pilot.csv", *flags).stdout == expected.stdout
    assert run(*flags, "pilot.csv").stdout == expected.stdout


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        ("repot pilot.csv", 2, 'Did you mean "report"?'),
        ("pilot", 2, 'Did you mean "pilot.csv"?'),
        ("xyz", 2, "gtheory --help"),
        ("pilto.csv", 1, 'Did you mean "pilot.csv"?'),
        ("--detail full absent.csv", 1, "There is no file absent.csv."),
        ("pilot.csv plan --budget 9", 2, "gtheory plan pilot.csv --budget 9"),
        ("--format json gstudy pilot.csv", 2, "gtheory gstudy --format json pilot.csv"),
        ("--verison", 2, "--version"),
    ],
)
def test_a_slip_gets_advice(words, status, advice):
    done = run(*words.split())
    assert done.exit_code == status
    assert advice in done.stderr


def test_help_is_a_word_too():
    assert run("help").stdout == run("--help").stdout
    assert run("help", "plan").stdout == run("plan", "--help").stdout
