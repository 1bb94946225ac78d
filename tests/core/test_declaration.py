"""Checks, flags, help and inputs all follow from one declaration."""

import inspect
import json
import pydoc
import re

import pytest

import gtheory as gt
from gtheory.analyses.catalogue import ANALYSES
from gtheory.core.descriptions import SHARED, described, described_like, descriptions_in, descriptions_of
from gtheory.core.options import options_of
from tests.helpers import ROOT, case, crowd, run

FUNCTIONS = [entry.find() for entry in ANALYSES.values()]
FUNCTIONS += [entry.find(is_multivariate=True) for entry in ANALYSES.values() if entry.multivariate]
FUNCTIONS += [thing for name in gt.__all__ if inspect.isfunction(thing := getattr(gt, name))]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_help_describes_every_argument_in_plain_types(function):
    names = set(inspect.signature(function).parameters) - {"self"}
    assert names == set(descriptions_of(function))
    assert "Kind(" not in pydoc.render_doc(function)


@pytest.mark.parametrize("name", ANALYSES)
def test_every_option_is_a_flag_with_the_docstring_as_its_help(name):
    shown = letters(run(name, "--help").stdout)
    for option in options_of(ANALYSES[name].find()).values():
        assert letters(option.help) in shown


def letters(text):
    """The text without its wrapping, and without what tells `time_limit` from --time-limit."""
    return re.sub(r"[\s`_-]", "", text)


def test_a_docstring_gains_the_descriptions_that_it_lacks():
    @described
    def first(*, seed, scale, size):
        """Do one thing.

        Args:
            size: How
                many.

        Own heading:
            scale: Its own scale.

        Returns:
            answer: which is no argument.
        """

    @described_like(first)
    def second(*, size):
        """Do another."""

    assert [(name, one.group, one.text) for name, one in descriptions_of(first).items()] == [
        ("size", "Args", "How many."),
        ("scale", "Own heading", "Its own scale."),
        ("seed", "Estimation", descriptions_in(SHARED)["seed"].text),
    ]
    assert first.__doc__.startswith("Do one thing.\n\nArgs:") and first.__doc__.endswith("which is no argument.")
    assert second.__doc__ == "Do another.\n\nArgs:\n    size: How\n        many."


@pytest.mark.parametrize("name", [*ANALYSES, "report", "run", "demo", "open"])
def test_help_is_in_short_groups_and_fits_80_columns(name):
    shown = run(name, "--help").stdout
    groups = [re.findall(r"^  -", part, re.MULTILINE) for part in shown.split("\n\n")]
    assert 0 < max(map(len, groups)) <= 10
    assert max(map(len, shown.splitlines())) <= 80


def test_a_command_is_the_python_call():
    data, fit = case("two_of_four_coders"), {"design": "item x coder", "score": "score", "seed": 3}
    flags = [word for name, value in fit.items() for word in (f"--{name}", value)]
    printed = run("dstudy", data, *flags, "--object", "item", "--n", "coder=1..3", "--format", "json").stdout
    called = gt.gstudy(gt.Source(data), **fit).dstudy(object=["item"], n={"coder": range(1, 4)})
    assert json.loads(printed) == called.to_dict()


def test_a_follow_up_keeps_the_inputs_of_its_study():
    g = gt.gstudy(crowd(0), "item x coder", score="score", seed=7)
    inputs = g.plan(object="item", target=0.7, cost={"label": 1}, design="coder:item").to_dict()["inputs"]
    assert (inputs["seed"], inputs["design"], inputs["dstudy_design"]) == (7, "item x coder", "coder:item")


def test_groups_and_study_files_from_python():
    table = crowd(0).assign(half=lambda t: t["item"] < "i0030")
    stacked = gt.for_each(lambda part: gt.gstudy(part, "item x coder", score="score"), table, by="half").to_dict()
    own = gt.gstudy(table[table["half"]], "item x coder", score="score").components["variance"]
    assert [row["variance"] for row in stacked["results"]["components"] if row["half"] == "True"] == own.tolist()
    path = ROOT / "designs" / "before_data.toml"
    assert gt.run_study(path).to_dict() == json.loads(run("run", path, "--format", "json").stdout)
