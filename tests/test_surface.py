"""A program written against an earlier release keeps working. The surface may grow, and may not shrink or shift."""

import json
import tomllib

import pytest

import gtheory as gt
from gtheory.reports import study_file
from tests import surface

RELEASED = json.loads((surface.ROOT / "tests" / "fixtures" / "v1" / "surface.json").read_text())
LATER = json.loads((surface.ROOT / "tests" / "fixtures" / "v2" / "surface.json").read_text())
# Defaults that gave wrong results, as they are now. Each has its upgrade step in the changelog.
CHANGED = {("meta_analysis", "test"): "None", ("meta", "--test"): None}


def each(part):
    """A name and what it was, in each release."""
    found = [(f"v{k}", *pair) for k, release in ((1, RELEASED), (2, LATER)) for pair in release[part].items()]
    return [pytest.param(name, then, id=f"{version}-{name}") for version, name, then in found]


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    surface.furnish(folder := tmp_path_factory.mktemp("surface"))
    return folder


def test_exports():
    assert {*RELEASED["exports"], *LATER["exports"]} <= set(gt.__all__)
    assert all(callable(getattr(gt, name)) for name in RELEASED["exports"]) and isinstance(gt.__version__, str)


@pytest.mark.parametrize("name", RELEASED["errors"])
def test_errors_are_caught_as_before(name):
    assert set(RELEASED["errors"][name]) <= {base.__name__ for base in getattr(gt, name).__mro__}


@pytest.mark.parametrize("name", RELEASED["members"])
def test_members(name):
    then, now = RELEASED["members"][name], surface.members(name)
    assert {member: now.get(member) for member in then} == then


@pytest.mark.parametrize(("path", "before"), each("signatures"))
def test_signatures(path, before):
    now = surface.signature(path)
    for name, then in before.items():
        assert name in now
        if then["position"] is not None:
            assert (now[name]["kind"], now[name]["position"]) == (then["kind"], then["position"]), name
        assert now[name]["kind"] in (then["kind"], "POSITIONAL_OR_KEYWORD"), name
        assert CHANGED.get((path, name), then["default"]) in ("required", now[name]["default"]), name
    assert not [name for name in now.keys() - before.keys() if now[name]["default"] == "required"]


@pytest.mark.parametrize(("command", "before"), each("flags"))
def test_flags(command, before):
    now = surface.flags(command)
    for flag, then in before.items():
        assert flag in now
        default = CHANGED.get((command, flag), then["default"])
        assert (now[flag]["default"], now[flag]["switch"]) == (default, then["switch"]), flag
        assert now[flag]["required"] <= then["required"] and now[flag]["repeats"] >= then["repeats"], flag
        if now[flag]["choices"]:
            assert then["choices"] and set(then["choices"]) <= set(now[flag]["choices"]), flag
    assert not [flag for flag in now.keys() - before.keys() if now[flag]["required"]]


@pytest.mark.parametrize("name", RELEASED["json"])
def test_runs_keep_their_json_keys(name, furnished, monkeypatch):
    monkeypatch.chdir(furnished)
    then, now = RELEASED["json"][name], surface.json_keys(name)
    assert now["kind"] == then["kind"]
    assert set(then["keys"]) <= set(now["keys"]) and set(then["inputs"]) <= set(now["inputs"])
    assert then["results"].keys() <= now["results"].keys()
    for table, columns in then["results"].items():
        if table == "model":  # only `load` reads it, and tests/models/test_saved.py opens each released form
            continue
        if now["results"][table] or not table.endswith("findings"):  # a diagnosis may rightly find nothing
            assert set(columns) <= set(now["results"][table]), table


def test_the_runs_use_every_study_file_key():
    used = {"version"}
    for name, text in surface.STUDIES.items():
        assert f"run {name}" in RELEASED["json"]
        for key, value in tomllib.loads(text).items():
            sections = [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
            used |= {key, *(f"{key}.{inner}" for section in sections for inner in section)}
    assert set(RELEASED["study_file_keys"]) <= used


def test_study_files_keep_their_later_keys():
    now = {*study_file.TOP, *(f"{name}.{key}" for name, keys in study_file.SECTIONS.items() for key in keys)}
    assert set(LATER["study_file_keys"]) <= now
