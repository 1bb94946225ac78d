import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gtheory as gt
from tests.plain import DESIGNS


@pytest.mark.parametrize(
    ("text", "effects"),
    [
        # The effects of these designs are listed in Brennan (2001), chapter 3.
        ("person × item", ["person", "item", "person x item"]),
        ("item in person", ["person", "item:person"]),
        ("p x (r:t)", ["p", "t", "p x t", "r:t", "p x r:t"]),
        ("(p x i):f", ["f", "p:f", "i:f", "p:f x i:f"]),
        ("s:(a x b)", ["a", "b", "a x b", "s:(a x b)"]),
        ("a:b:c", ["c", "b:c", "a:b:c"]),
        ("`my item` x 評価者", ["my item", "評価者", "my item x 評価者"]),
        ("box x max", ["box", "max", "box x max"]),
    ],
)
def test_effects(text, effects):
    assert sorted(gt.Design(text).effects) == sorted(effects)


@pytest.mark.parametrize("text", [*DESIGNS, "`x` x `a:b`", "((a))"])
def test_str_parses_back(text):
    design = gt.Design(text)
    again = gt.Design(str(design))
    assert (again, again.effects, hash(again)) == (design, design.effects, hash(design))


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("item x coder:team", 12, "parentheses"),
        ("doc/item", 3, '"item:doc"'),
        ("item + coder", 5, "item x coder"),
        ("item x (coder", 7, "never closed"),
        ("item x", 6, "name of a facet"),
        ("item x item", 7, "twice"),
        ("my item x coder", 3, "backticks"),
        ("(a:b) x (b:a)", 11, "nested in itself"),
        ("項目 + b", 5, "Cross facets"),
    ],
)
def test_caret_marks_the_fault(text, column, words):
    with pytest.raises(gt.DesignError, match=words) as caught:
        gt.Design(text)
    assert str(caught.value).splitlines()[-1].index("^") == 4 + column


@pytest.mark.parametrize("text", [" x ".join("abcdefghi"), "(" * 500 + "a" + ")" * 500, "a" * 5000])
def test_limits(text):
    with pytest.raises(gt.DesignError, match="limit"):
        gt.Design(text)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["a", "b", "c", " x ", ":", "(", ")", "`", " "]), max_size=12).map("".join))
def test_any_text_parses_back_or_is_refused(text):
    try:
        design = gt.Design(text)
    except gt.DesignError as error:
        assert "^" in str(error)
    else:
        assert gt.Design(str(design)) == design == gt.Design(design._lattice.text())


def test_words_and_formula():
    design = gt.Design("person x (rater:task)")
    assert design.describe().startswith("Each rater belongs to one task.")
    assert design.lme4_formula("y") == "y ~ 1 + (1|person) + (1|task) + (1|rater:task) + (1|person:task)"
    assert gt.Design("function x while").lme4_formula() == "score ~ 1 + (1|`function`) + (1|`while`)"  # R's ?Reserved
    with pytest.raises(AttributeError):
        design.facets = ()
