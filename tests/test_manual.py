"""The code in the README and the docs runs, and the reference names all that is public."""

import inspect
import re
import runpy
import shlex
import shutil

import pytest

import gtheory as gt
from gtheory.cli.main import main
from gtheory.core import limits
from gtheory.reports import study_file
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
            assert "gtheory run study.toml --detail" in text or run("run", "study.toml").exit_code == 0
        elif language == "output":  # an excerpt of what the last command printed
            lines = [" ".join(line.split()) for line in code.splitlines() if line != "..."]
            assert [line for line in lines if line not in " ".join(printed.split())] == []
        elif language == "sh":
            for words in re.findall(r"(?:^|\.venv/bin/)gtheory (.*)", code.replace("\\\n", " "), re.MULTILINE):
                done, stops = run(*shlex.split(words, comments=True)), words.endswith("# stops")
                assert done.exit_code == int(stops), (words, done.stderr)
                printed = done.stderr if stops else done.stdout


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_links_lead_to_files_and_headings(path):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], name


@pytest.mark.parametrize("name", ["api.md", "commands.md", "study-files.md"])
def test_the_reference_is_as_the_declarations_give_it(name):
    expected = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["page"](name)
    is_current = (ROOT / "docs" / name).read_text(encoding="utf-8") == expected
    assert is_current, f"docs/{name} is stale. Run: python docs/write_reference.py"


def test_the_reference_names_every_export_attribute_and_argument():
    wanted = set(gt.__all__)
    for thing in (getattr(gt, name) for name in gt.__all__):
        members = {name: member for name, member in vars(thing).items() if name[0] != "_"}
        wanted |= set(members)
        for function in filter(inspect.isfunction, [thing, *members.values()]):
            wanted |= set(inspect.signature(function).parameters) - {"self"}
    assert wanted - set(re.findall(r"\w+", page("api"))) == set()
    assert re.findall(r"`(\w+)` \| None\b", page("api")) == []  # an attribute with no docstring


def test_the_reference_names_every_flag_and_key():
    flags = {
        flag
        for command in (main.get_command(None, name) for name in main.list_commands(None))
        for p in command.params
        for flag in p.opts
        if "--" in flag
    }
    assert flags - set(re.findall(r"--[\w-]+", page("commands"))) == set()
    keys = {*study_file.TOP, *(key for section in study_file.SECTIONS.values() for key in section)}
    assert keys - set(re.findall(r"`(\w+)`", page("study-files"))) == set()


def test_every_limit_is_stated():
    stated = {value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)}
    assert {value for value in stated if f"{value:,}" not in page("limitations")} == set()
