"""The code in the README, the docs and examples/ runs, and the reference names all that is public."""

import inspect
import io
import re
import runpy
import shlex
import shutil
import sys

import pandas as pd
import pytest

import gtheory as gt
from gtheory import limits
from gtheory.cli import studyfile
from gtheory.cli.main import main
from tests.helpers import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "designs", tmp_path / "designs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_page(path, folder):
    text, names, printed = path.read_text(encoding="utf-8"), {}, ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            (folder / "study.toml").write_text(code, encoding="utf-8")
            assert run("run", "study.toml").exit_code == 0
        elif language == "output":  # an excerpt of what the last command printed
            assert all(" ".join(line.split()) in " ".join(printed.split()) for line in code.splitlines())
        elif language == "sh":
            for words in re.findall(r"(?:^|\.venv/bin/)gtheory (.*)", code.replace("\\\n", " "), re.MULTILINE):
                done = run(*shlex.split(words, comments=True))
                assert done.exit_code == 0, (words, done.stderr)
                printed = done.stdout
    assert all((path.parent / link).exists() for link in re.findall(r"\]\(([^)#:]+)[)#]", text))


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_example(path, folder, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    if path.stem == "build_shriberg_lof":
        built = pd.read_csv(io.StringIO(printed), comment="#")["agreement"]
        assert (built - gt.load_example("shriberg_lof")["agreement"].astype(float)).abs().max() < 1e-6
        assert built.between(0, 100).all()
    elif path.stem == "build_synthetic_data":
        assert {p.name for p in (ROOT / "designs/data").iterdir()} < {p.name for p in (folder / "synthetic").iterdir()}
    else:
        assert re.search(r"0\.\d\d", printed)


def test_the_reference_names_every_export_attribute_and_argument():
    wanted = set(gt.__all__)
    for thing in (getattr(gt, name) for name in gt.__all__):
        members = {name: member for name, member in vars(thing).items() if name[0] != "_"}
        wanted |= set(members)
        for function in filter(inspect.isfunction, [thing, *members.values()]):
            wanted |= set(inspect.signature(function).parameters) - {"self"}
    assert wanted - set(re.findall(r"\w+", page("api"))) == set()


def test_the_reference_names_every_flag_and_key():
    flags = {flag for command in main.commands.values() for p in command.params for flag in p.opts if "--" in flag}
    assert flags - set(re.findall(r"--[\w-]+", page("commands"))) == set()
    keys = {*studyfile.TOP, *(key for section in studyfile.SECTIONS.values() for key in section)}
    assert keys - set(re.findall(r"`(\w+)`", page("study-files"))) == set()


def test_every_limit_is_stated():
    stated = {value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)}
    assert {value for value in stated if f"{value:,}" not in page("limitations")} == set()
