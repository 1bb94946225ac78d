"""What a column's values are: amounts, classes, steps or sets. Every threshold here is a convention."""

from dataclasses import replace

import numpy as np

from gtheory.design.partitions import Partition
from gtheory.io.table import as_text
from gtheory.responses.screen.codes import far_values
from gtheory.responses.survey.columns import SETS, Profile, words_of
from gtheory.responses.survey.reading import Reading
from gtheory.wording import join

_MOST_CODES = 30
_FEW = 15  # items, below which the pattern of disagreement says nothing
_AMOUNTS = {"score", "rating", "star", "grade", "mark", "severity", "point", "count", "likert"}
_CLASSES = {"label", "class", "tag", "category", "code", "type", "choice", "diagnosi", "annotation"}
_STEPS = (
    "none, very low, low, mid, medium, moderate, high, very high",
    "none, mild, moderate, severe",
    "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, somewhat agree, agree, "
    "strongly agree",
    "very poor, very bad, poor, bad, fair, ok, average, good, very good, excellent",
    "never, rarely, sometimes, often, always",
)


def _misses_are_near(label: Profile, units: Partition) -> bool:
    """Whether an item's labels, where they differ, lie closer together than any two different labels do."""
    numbers = np.array(label.numbers)
    known = np.isfinite(numbers)
    unit, value = units.codes[known], np.searchsorted(label.values, numbers[known])
    counts = np.zeros((units.size, len(label.values)))
    np.add.at(counts, (unit, value), 1)
    gaps = np.subtract.outer(label.values, label.values) ** 2
    seen, chance = (pairs * (gaps > 0) for pairs in (counts.T @ counts, np.outer(*[counts.sum(axis=0)] * 2)))
    return bool((seen * gaps).sum() * chance.sum() < 0.8 * (chance * gaps).sum() * seen.sum())


def with_scales(reading: Reading, label: Profile, units: Partition, part: str | None) -> list[Reading]:
    """The reading on each scale that fits. `part` is 'value' where the heading is ours, and so says nothing."""
    if reading.scale == "multilabel" or (label.holds == SETS and not (reading.scale or label.is_coded)):
        sets, is_open = replace(reading, scale="multilabel"), label.blank and not reading.empty
        return [sets.assuming("empty", e, empty=e) for e in ("none", "missing")] if is_open else [sets]
    if label.is_coded or reading.scale or reading.order:
        return [reading]
    if label.numbers is None:
        spelt = {text.casefold(): text for text in label.levels}
        for steps in (text.split(", ") for text in _STEPS):
            if 2 < len(spelt) == len(label.levels) and set(spelt) <= set(steps):
                order = tuple(spelt[step] for step in steps if step in spelt)
                return [
                    reading.assuming("order", "steps", scale="ordinal", order=order),
                    reading.assuming("order", "no"),
                ]
        return [reading]
    codes = tuple(map(as_text, far_values(label.numbers[np.isfinite(label.numbers)])[0]))
    if codes and not reading.missing:
        known = np.append([text not in codes for text in label.levels], False)
        rest = replace(label, codes=np.where(known[label.codes], label.codes, -1))
        without = reading.assuming("code", join(codes, "or"), missing=codes)
        return [*with_scales(without, rest, units, part), reading.assuming("score", join(codes, "or"))]
    words = set() if part == "value" else {"label"} if part == "tallied" else set(words_of(label.name))
    if not label.is_whole or not 2 < len(label.values) <= _MOST_CODES or label.values[0] < 0 or words & _AMOUNTS:
        return [reading]
    if not words & _CLASSES and label.values[0] > 0 and (units.size < _FEW or _misses_are_near(label, units)):
        return [reading]
    return [
        reading.assuming("numbers", "classes", scale="nominal"),
        reading.assuming("numbers", "amounts", scale="interval"),
    ]
