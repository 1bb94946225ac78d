"""`gtheory examples` puts the manual's files within reach, and replaces nobody's work."""

from pathlib import Path

import pytest

from tests.helpers import ROOT, run


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_every_file_is_copied():
    assert run("examples").exit_code == 0
    assert contents(Path("designs")) == contents(ROOT / "designs")


def test_a_file_that_is_there_is_kept():
    Path("designs").mkdir()
    Path("designs/teams.toml").write_bytes(b"mine")
    assert "left unchanged: 1." in run("examples").stdout
    assert contents(Path("designs")) == contents(ROOT / "designs") | {Path("teams.toml"): b"mine"}


def test_a_file_in_the_folders_place_is_an_error():
    Path("designs").write_text("mine")
    done = run("examples")
    assert done.exit_code == 2 and "designs cannot be written" in done.stderr
    assert Path("designs").read_text() == "mine"
