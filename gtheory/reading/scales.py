"""Whether labels are classes, steps or amounts. Every threshold here is a convention."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.core import arguments
from gtheory.core.errors import DataError
from gtheory.core.questions import Answer, Question, merged
from gtheory.core.wording import join, quote
from gtheory.data.coding import Coding, as_label, in_numbered_order, is_placeholder
from gtheory.data.column import read_response
from gtheory.design.partitions import Partition
from gtheory.design.roles import says
from gtheory.io.numbers import TRUTH
from gtheory.io.table import Table
from gtheory.reading.columns import SETS, Profile
from gtheory.reading.doubts import Given
from gtheory.reading.reading import coding_of

_MOST_CODES = 30
_FEW = 15  # items, below which the pattern of disagreement says nothing
_FEWEST_STEPS = 5  # from which the shape of the counts says something
_PEAK = 2  # times as common as either end of the scale
_SURE = 3  # standard errors, from which a correlation is no chance
_STEPS = (
    "none, very low, low, mid, medium, moderate, high, very high",
    "none, mild, moderate, severe",
    "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, somewhat agree, agree, "
    "strongly agree",
    "very poor, very bad, poor, bad, fair, ok, average, good, very good, excellent",
    "never, rarely, sometimes, often, always",
)
_GRADES = ", ".join(letter + sign for letter in "fedcba" for sign in ("-", "", "+"))


def _misses_are_near(label: Profile, units: Partition) -> bool:
    """Whether an item's labels, where they differ, lie closer together than any two different labels do."""
    numbers = np.array(label.numbers)
    known = np.isfinite(numbers)
    counts = np.zeros((units.size, len(label.values)))
    np.add.at(counts, (units.codes[known], np.searchsorted(label.values, numbers[known])), 1)
    totals = counts.sum(axis=0)
    gaps = np.subtract.outer(label.values, label.values) ** 2
    seen = counts.T @ counts * (gaps > 0)
    chance = np.outer(totals, totals) * (gaps > 0)
    return bool((seen * gaps).sum() * chance.sum() < 0.8 * (chance * gaps).sum() * seen.sum())


def _misses_rise_together(label: Profile, units: Partition) -> bool:
    """Whether an item's first and last labels correlate even where they differ, as when one coder is the stricter."""
    ends = pd.Series(label.numbers).groupby(units.codes).agg(["first", "last"]).dropna()
    misses = ends[ends["first"] != ends["last"]]
    if len(label.values) < _FEWEST_STEPS or misses.nunique().min() < 2:
        return False
    return bool(misses["first"].corr(misses["last"]) * np.sqrt(len(misses)) > _SURE)


def _has_one_peak(label: Profile) -> bool:
    """Whether the numbers grow rarer on both sides of the commonest, as those of a scale do."""
    numbers = np.array(label.numbers)
    counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)[1]
    peak = int(counts.argmax())
    slopes = np.diff(counts) * np.where(np.arange(len(counts) - 1) < peak, 1, -1)
    is_clear = counts[peak] > _PEAK * max(counts[0], counts[-1])
    return bool(len(counts) >= _FEWEST_STEPS and is_clear and np.all(slopes > -np.sqrt(counts[1:])))


def _may_be_codes(label: Profile, units: Partition, heading: str, given: Given) -> bool:
    """Whether whole numbers may stand for classes. They are amounts if coders miss them narrowly."""
    if not label.is_whole or not 2 < len(label.values) <= _MOST_CODES or label.values[0] < 0 or says(heading, "amount"):
        return False
    if says(heading, "class"):
        return True
    wide = given.get("wide", "")
    are_judged = not wide or says(wide, "coder", "material") or ("coder" in given and not says(wide, "criterion"))
    if not are_judged:  # the columns are criteria, occasions or examinees, which have scores
        return False
    if units.size < _FEW:
        return bool(label.values[0] == 0)
    return not (_misses_are_near(label, units) or _misses_rise_together(label, units) or _has_one_peak(label))


def _steps(labels: Sequence[str]) -> list[str]:
    """The labels from low to high, if they are words of a known scale."""
    spelt = {text.casefold(): text for text in labels}
    has_signs = any(text.endswith(("+", "-")) for text in spelt)  # A, B and C alone are as likely to be classes
    scales = (*_STEPS, _GRADES) if has_signs else _STEPS
    for steps in (text.split(", ") for text in scales):
        if 2 < len(spelt) == len(labels) and set(spelt) <= set(steps):
            return [spelt[step] for step in steps if step in spelt]
    return []


def with_all_steps(questions: Sequence[Question], label: Profile, values: Given) -> list[Question] | None:
    """Extend an order that one part of the table suggests to all its labels. None if they are not of one scale."""
    likeliest = merged(*(question.answers[0].options for question in questions))
    if "order" not in likeliest:
        return list(questions)
    coding = coding_of(merged(values, likeliest))
    used = {coding.recoded(as_label(level)) for level in label.levels}
    labels = [name for name in used if name and not is_placeholder(name)]
    if set(labels) <= set(coding.order):
        return list(questions)
    steps = _steps(labels) or in_numbered_order(labels)
    if len(steps) < len(labels):
        return None

    def extended(answer: Answer) -> Answer:
        return replace(answer, options={**answer.options, "order": steps}) if "order" in answer.options else answer

    return [replace(question, answers=list(map(extended, question.answers))) for question in questions]


def holds_sets(label: Profile, given: Given) -> bool:
    return given["scale"] == "multilabel" if "scale" in given else label.holds == SETS and not label.is_coded


def holds_classes(table: Table, label: Profile, given: Given) -> bool:
    """Whether an analysis takes the labels for classes or sets, and not for amounts or steps."""
    if "scale" in given or "order" in given:
        return given.get("scale") in ("nominal", "multilabel")
    if label.numbers is not None and not label.is_coded and label.levels[0].casefold() not in TRUTH:
        return False
    coding = Coding.checked(None, None, given.get("missing"), given.get("merge"), None)
    try:
        return read_response(table, label.name, coding)[0].is_categorical
    except DataError:  # the analysis says what is wrong with the values
        return label.numbers is None


def scale_question(label: Profile, units: Partition, heading: str, given: Given) -> Question | None:
    """What the labels leave open about their scale. `heading` is the file's own, and is empty for a wide table."""
    name = quote(heading) if heading else "The table"
    if holds_sets(label, given) and label.blank and "empty" not in given:
        answers = [
            Answer("a blank means that no label applies", {"scale": "multilabel", "empty": "none"}),
            Answer("a blank means that no answer was given", {"scale": "multilabel", "empty": "missing"}),
        ]
        return Question("empty", f"{name} holds sets of labels, and blanks. What does a blank mean?", answers)
    if label.is_coded or given.keys() & {"scale", "order"}:
        return None
    label = label.without({as_label(value) for value in arguments.listed(given.get("missing"))})
    if steps := _steps(label.levels):
        answers = [
            Answer("the labels are steps from low to high", {"scale": "ordinal", "order": steps}),
            Answer("the labels have no order", {"scale": "nominal"}),
        ]
        return Question("order", f"{name} holds {join(steps)}. Have these an order?", answers)
    if _may_be_codes(label, units, heading, given):
        answers = [
            Answer("the numbers are codes for classes", {"scale": "nominal"}),
            Answer("the numbers are amounts, such as ratings", {"scale": "interval"}),
        ]
        return Question("numbers", f"{name} holds a few whole numbers. Are they classes or amounts?", answers)
    return None
