"""Which columns of a long table can hold judgments, and how several of them are studied together.

Every threshold here is a convention.
"""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import combinations, islice
from typing import NoReturn

import numpy as np
import pandas as pd

from gtheory.core.wording import join, quoted
from gtheory.design.partitions import Partition
from gtheory.design.roles import words_of
from gtheory.io.numbers import TRUTH
from gtheory.reading.columns import ROWS_A_VALUE, Profile
from gtheory.reading.doubts import Given, ask, is_extreme
from gtheory.reading.headings import shared_word

MOST_PARTS = 12  # criteria, questions or conditions that are looked at one by one
_MOST_ANSWERS = 6
_MOST_MEASURES = 60  # that share a page
_SHARED = 0.98  # alpha on exact matches, above which the coders were given a column, but for a few slips
_MOST_PHRASES = 20  # of which a list of classes is made
_MANY_TEXTS = 100
_SAME = 0.9999  # the correlation of a copy, which may be rounded or rescaled
_UNEXPLAINED = 0.01  # of a column's variance, up to which it is computed from others and rounded
_WIDER = 5  # times, from which two ranges are not of one scale
_RESHAPING = {"wide", "layout", "count", "tool", "by", "design"}


def ask_among(code: str, text: str, answers: Mapping[str, Given], keyword: str) -> NoReturn:
    """Stop at a question with its likeliest answers. `keyword` is where the caller can name any other."""
    if len(answers) > _MOST_ANSWERS:
        text += f" Any that is not listed can be named in `{keyword}`."
    ask(code, text, dict(islice(answers.items(), _MOST_ANSWERS)))


def holds_messages(column: Profile) -> bool:
    """Whether it holds many phrases, or very many words, of which a third or more never recur."""
    if column.numbers is not None or len(column.levels) <= _MOST_PHRASES:
        return False
    pieces = {piece.strip() for text in column.levels for piece in re.split(r"[|;,]", text)}
    are_phrases = sum(piece.count(" ") for piece in pieces) >= 2 * len(pieces)
    once = int(np.sum(column.cells.counts == 1))
    return len(pieces) > (_MOST_PHRASES if are_phrases else _MANY_TEXTS) and 3 * once >= len(column.levels)


def shared_inputs(columns: list[Profile], coder: Profile) -> list[Profile]:
    """The columns that read the same, row by row, for every coder."""
    if len(coder.levels) < 2 or np.ptp(coder.cells.counts) or coder.is_unique:
        return []
    places = pd.Series(coder.codes).groupby(coder.codes).cumcount().to_numpy()
    rows = Partition.of(places, int(places.max()) + 1)
    return [column for column in columns if column.cells.size > 1 and column.follows(rows)]


def is_shared(column: Profile, items: Partition) -> bool:
    """Whether all who judged an item have the same value, as of an input. Among many values there may be slips."""
    matching = column.matching(items) or 0
    return matching > _SHARED if len(column.levels) > MOST_PARTS else bool(np.isclose(matching, 1))


def ranked(labels: list[Profile], items: Partition) -> list[Profile]:
    """The columns, the likeliest first. Last come recodings, and those agreed on by chance alone or throughout."""

    def doubt(label: Profile) -> tuple[bool, bool]:
        return any(_is_recoding(label, other) for other in labels), is_extreme(label.agreement(items))

    return sorted(labels, key=doubt)


def is_copy(column: Profile, other: Profile) -> bool:
    """Whether two columns hold the same judgments, perhaps under other names or in other units."""
    if column.numbers is not None and other.numbers is not None:
        return bool(abs(pd.Series(column.numbers).corr(pd.Series(other.numbers))) > _SAME)
    return not column.is_unique and column.follows(other.cells) and other.follows(column.cells)


def is_own_measure(column: Profile, others: list[Profile]) -> bool:
    """Whether it holds fractions, as several `others` do, and is no weighted sum of theirs."""
    measures = [other.numbers for other in others if other.numbers is not None]
    if not column.is_measure or sum(other.is_measure for other in others) < 2:
        return False
    known = pd.DataFrame(np.column_stack([np.array(column.numbers), *measures])).dropna().to_numpy()
    if len(known) < 2 * known.shape[1]:
        return False
    known = known - known.mean(axis=0)
    weights = np.linalg.lstsq(known[:, 1:], known[:, 0], rcond=None)[0]
    return bool(np.var(known[:, 0] - known[:, 1:] @ weights) > _UNEXPLAINED * np.var(known[:, 0]))


def _kind(column: Profile) -> str:
    return "text" if column.classes <= TRUTH.keys() else column.holds


def _share_a_scale(labels: list[Profile]) -> bool:
    if any(_kind(label) != "numbers" for label in labels):
        return False
    spans = [float(np.ptp(label.values)) for label in labels]
    return max(spans) <= _WIDER * min(spans) and all(one.is_like(other) for one, other in combinations(labels, 2))


def is_on_scale(column: Profile, label: Profile) -> bool:
    """Whether it holds a few numbers like the label's, used as unevenly as scores are and a facet's ids are not."""
    uses = column.cells.counts
    return len(column.levels) <= MOST_PARTS and _share_a_scale([column, label]) and bool(uses.max() > 2 * uses.min())


def _is_recoding(column: Profile, other: Profile) -> bool:
    """Whether a column only groups the values of another, as "passed" does those of a grade."""
    is_coarser = 1 < len(column.levels) < len(other.levels) <= min(MOST_PARTS, len(other.codes) / ROWS_A_VALUE)
    return is_coarser and column.follows(other.cells)


def together(labels: list[Profile], columns: list[Profile], has_coders: bool, given: Given) -> dict[str, Given]:
    """The answer that studies these columns on one page, if there is one: as a rubric, or else each apart."""
    keep = [column.name for column in columns if column not in labels]
    taken = {name.casefold() for name in keep}
    if len(labels) < 2 or given.keys() & _RESHAPING or "score" in taken or len(set(map(_kind, labels))) > 1:
        return {}
    if any(_is_recoding(one, other) for one in labels for other in labels):
        return {}
    names = join((column.name for column in columns if column in labels), most=_MOST_ANSWERS)
    if has_coders and _share_a_scale(labels) and "criterion" not in taken:
        return {f"{names} are the criteria of a rubric, with a total": {"wide": "criterion", "keep": keep}}
    if len(labels) > _MOST_MEASURES or "measure" in taken:
        return {}
    return {f"you want each of {names} apart": {"wide": "measure", "keep": keep, "by": "measure"}}


def may_be_levels(labels: list[Profile]) -> bool:
    """Whether the columns may be the levels of a facet: they are numbered, or too many for criteria of one scale."""
    is_one_scale = _kind(labels[0]) != "numbers" or _share_a_scale(labels)
    return (len(labels) > MOST_PARTS and is_one_scale) or shared_word([label.name for label in labels]) is not None


def strays(labels: list[Profile], items: Partition) -> list[Profile]:
    """The few columns that neither share the scale of the rest nor are agreed on, such as a coder's confidence."""
    if any(_kind(label) != "numbers" or not label.is_whole for label in labels):
        return []
    [(top, uses)] = Counter(label.values[-1] for label in labels).most_common(1)
    odd = [label for label in labels if label.values[-1] != top and 2 * uses > len(labels)]
    return [label for label in odd if is_extreme(label.agreement(items))]


def _families(labels: list[Profile]) -> list[list[Profile]]:
    """The sets of columns that may belong together: those of one kind, and then those numbered after one word."""
    kinds: dict[str, list[Profile]] = {}
    stems: dict[tuple[str, ...], list[Profile]] = {}
    for label in labels:
        kinds.setdefault(_kind(label), []).append(label)
        stems.setdefault(tuple(word for word in words_of(label.name) if not word.isdigit()), []).append(label)
    return [*kinds.values(), *sorted(stems.values(), key=len, reverse=True)]


def joint_answers(labels: list[Profile], columns: list[Profile], has_coders: bool, given: Given) -> dict[str, Given]:
    """Every way to put several of these columns on one page."""
    answers: dict[str, Given] = {}
    keep = [column.name for column in columns if column not in labels]
    word = shared_word([label.name for label in labels])
    if word and word not in ("score", "criterion", *map(str.casefold, keep)) and not given.keys() & _RESHAPING:
        answers[f"each of these columns is one {word}"] = {"wide": word, "keep": keep}
    for family in _families(labels):
        answers |= together(family, columns, has_coders, given)
    return answers


def ask_for_label(code: str, labels: list[Profile], first: Mapping[str, Given]) -> NoReturn:
    """Ask which column holds the labels. The answers in `first` come before those of a single column."""
    names = [label.name for label in labels]
    answers = {**first, **{f"the labels are in {name}": {"score": name} for name in names}}
    text = f"{quoted(names, most=_MOST_ANSWERS)} could each hold the labels. Which do you want to study?"
    ask_among(code, text, answers, "score")
