"""Tests of classes, for marks for no answer, two spellings, sets, numbered steps, and blanks that are answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.core.questions import Answer
from gtheory.core.wording import count, join, quote, quoted
from gtheory.data.alpha import quick_alpha
from gtheory.data.coding import in_numbered_order, is_placeholder, set_separator
from gtheory.data.doubts.ratings import Doubt, Ratings, ids_with_blanks
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.table import as_text, encode, likeness

_AGREED = 0.4  # alpha on a distinction, from which coders are making it on purpose
_MANY_SETS = 0.02  # of the rows
_IN_ORDER = 0.85  # the most of the disagreement that is left once near misses count less, if labels are steps
_FEWEST_BLANKS = 5
_ONE_SIDED = 0.9  # of the blanks
_FLAWLESS = 0.98  # an alpha that is more often a misreading than a finding
_FEWEST_FLAWLESS = 40  # items; on fewer, careful coders often agree throughout
_SURE = 5  # standard errors


def _holder(ratings: Ratings) -> str:
    """The labels' column, or "the table" if the file has no such heading, as a wide table has not."""
    is_made_up = ratings.table.label_is_score and ratings.score in ("score", "label")
    return "the table" if is_made_up else quote(ratings.score)


def _classes(ratings: Ratings) -> dict[str, int]:
    """Each unordered class that is in use, with how often. Nothing for other answers."""
    if ratings.scale != "nominal" or ratings.texts is None:
        return {}
    uses = np.bincount(ratings.values.astype(int), minlength=len(ratings.texts))
    return {name: int(use) for name, use in zip(ratings.texts, uses, strict=True) if use}


def _places(ratings: Ratings, names: list[str]) -> Array:
    return pd.Index(ratings.texts).get_indexer(names)


def placeholders(ratings: Ratings) -> Doubt | None:
    """A class such as NA. One that the user lists, by merging another label into it, is meant."""
    marks = [name for name in _classes(ratings) if is_placeholder(name)]
    if not marks or set(marks) <= set(ratings.coding.merge.values()):
        return None
    is_mark = np.isin(ratings.values, _places(ratings, marks))
    finding = f"{quoted(marks)} in {_holder(ratings)} counts as a label ({ratings.where(is_mark)})."
    rival = Answer("it means no answer", {"missing": marks})
    return Doubt("placeholder_label", finding, "Is it one?", rival, "it is a label", ratings.without(is_mark))


def _is_told_apart(ratings: Ratings, names: list[str]) -> bool:
    """Whether coders agree on which of these labels applies, as they do on s and S in a phonetic alphabet."""
    values = np.where(np.isin(ratings.values, _places(ratings, names)), ratings.values, np.nan)
    return any((quick_alpha(ratings.units(coder), values, "nominal") or 0) >= _AGREED for coder in ratings.coders)


def spellings(ratings: Ratings) -> Doubt | None:
    """Classes that differ only by case or punctuation, and that coders do not tell apart."""
    uses = _classes(ratings)
    groups: dict[str, list[str]] = {}
    for name in sorted(uses, key=lambda name: -uses[name]):
        groups.setdefault(likeness(name), []).append(name)
    alike = [names for key, names in groups.items() if key and len(names) > 1]
    alike = [names for names in alike if not _is_told_apart(ratings.sample, names)]
    if not alike or ratings.texts is None:
        return None
    merge = {name: names[0] for names in alike for name in names[1:]}
    recode = _places(ratings, [merge.get(name, name) for name in ratings.texts])
    mended = replace(ratings, values=recode[ratings.values.astype(int)].astype(float))
    examples = join((" / ".join(map(quote, names[:4])) for names in alike), most=5)
    finding = f"Some labels in {_holder(ratings)} differ only by case or punctuation: {examples}."
    rival = Answer("they mean the same", {"merge": merge})
    return Doubt("similar_values", finding, "Are they different labels?", rival, "they are different", mended)


def joined(ratings: Ratings) -> Doubt | None:
    """Classes, where no scale was given, that join others as sets of labels do."""
    uses = _classes(ratings)
    if ratings.coding.scale or not (mark := set_separator(list(uses))):
        return None
    sets = [name for name in uses if mark in name and any(part.strip() in uses for part in name.split(mark))]
    if sum(uses[name] for name in sets) < _MANY_SETS * len(ratings.values):
        return None
    finding = f"{quote(sets[0])} in {_holder(ratings)} counts as one class."
    rival = Answer("it is a set of labels", {"scale": "multilabel"})
    return Doubt("looks_multilabel", finding, "Is it a set of labels?", rival, "it is one class")


def _are_steps(ratings: Ratings) -> bool | None:
    """Whether coders confuse neighbouring values most, as they do on a scale. None if they confuse none."""
    sample = ratings.sample
    alphas = [
        (quick_alpha(units, sample.values, "nominal") or 0, quick_alpha(units, sample.values, "ordinal") or 0)
        for units in map(sample.units, sample.coders)
    ]
    unordered, ordered = max(alphas, key=max, default=(1, 1))  # across the facet that agrees best
    return None if unordered == 1 else 1 - ordered < _IN_ORDER * (1 - unordered)


def coded_classes(ratings: Ratings) -> Doubt | None:
    """Labels that were put in the order of their codes, where neither their file nor the coders show an order."""
    book = ratings.table.codebooks.get(ratings.table.column(ratings.score).name)
    if book is None or book.scale or ratings.coding.scale or ratings.coding.order:
        return None
    if ratings.texts is None or not ratings.has_amounts or _are_steps(ratings) is not False:
        return None
    finding = (
        f"The labels in {_holder(ratings)} have codes in the order {quoted(ratings.texts, most=5)}, but coders confuse "
        "distant ones as often as neighbours."
    )
    rival = Answer("they are classes with no order", {"scale": "nominal"})
    return Doubt("file_scale", finding, "Are they steps of a scale?", rival, "they are steps in that order")


def numbered(ratings: Ratings) -> Doubt | None:
    """Classes such as "1 - poor" and "2 - fair", where no scale was given and coders differ most often by a step."""
    names = list(_classes(ratings))
    order = in_numbered_order(names)
    if ratings.coding.scale or len(order) < 3 or 2 * len(order) <= len(names):
        return None
    assert ratings.texts is not None
    others = [name for name in ratings.texts if name not in order]  # also any that an earlier doubt set aside
    steps = pd.Index(order).get_indexer(ratings.texts)[ratings.values.astype(int)]
    mended = replace(ratings, values=steps.astype(float), texts=np.array(order, dtype=object), scale="ordinal")
    mended = mended.without(steps < 0)
    if not _are_steps(mended):
        return None
    finding = f"Labels such as {quoted(order[:3])} in {_holder(ratings)} count as classes with no order."
    rival = Answer("they are steps in the order of their numbers", {"order": order})
    if others:
        rival = Answer(f"{rival.text}, with {quoted(others)} left out", {"order": order, "missing": others})
    return Doubt("numbers_as_labels", finding, "Are they steps of a scale?", rival, "they have no order", mended)


def _with_blanks(ratings: Ratings, blanks: Array) -> Ratings:
    """The ratings with those of the blank rows that have all their ids as one more class, in the table's order."""
    rows = np.r_[ratings.rows, blanks]
    values = np.r_[ratings.values, np.full(len(blanks), ratings.values.max() + 1)]
    ids, levels = ids_with_blanks(ratings.table, ratings.ids, rows)
    has_ids = np.all([part.codes > 0 for part in ids.values()], axis=0)
    order = np.argsort(rows)
    texts = None if ratings.texts is None else np.array([*ratings.texts, ""], dtype=object)
    widened = replace(ratings, rows=rows, ids=ids, levels=levels, values=values, texts=texts, blanks=None)
    return widened.take(order[has_ids[order]])


def _depends_on_label(labels: Array, is_blank: Array) -> bool:
    """Whether the blanks fall on some of the other coders' labels far more than chance would put them."""
    classes = Partition.of(labels.astype(int), int(labels.max()) + 1)
    share = is_blank.mean()
    expected = classes.counts * share
    is_testable = expected >= 2
    errors = (classes.sums(is_blank) - expected) / np.sqrt(expected * (1 - share) + 1e-9)
    return bool((np.abs(errors[is_testable]) > _SURE).any())


def one_sided_blanks(ratings: Ratings) -> Doubt | None:
    """Blanks that are scattered over one coder's labels, as if that coder left a cell empty to say 'nothing here'.

    A coder who did only part of the work leaves blanks too. Those have no bearing on the labels, so the question needs
    blanks that go with the others' labels, or flawless agreement on all that is left.
    """
    if ratings.scale != "nominal" or ratings.texts is None or ratings.coding.empty or ratings.blanks is None:
        return None
    if len(ratings.blanks) < _FEWEST_BLANKS:
        return None
    codes, _ = encode(ratings.table.column(ratings.score).iloc[ratings.blanks])
    blanks = ratings.blanks[codes < 0]  # and not values that were named as missing
    if len(blanks) < _FEWEST_BLANKS or len(blanks) > len(ratings.rows) / 2:
        return None
    mended = _with_blanks(ratings, blanks)
    is_blank = mended.values > ratings.values.max()
    for coder in ratings.coders:
        coders = mended.ids[coder]
        tally = coders.sums(is_blank)
        level = int(tally.argmax())
        is_own = coders.codes == level
        breaks = np.count_nonzero(np.diff(is_blank[is_own]))
        if tally[level] < _ONE_SIDED * len(blanks) or tally[level] > is_own.sum() / 2 or breaks < _FEWEST_BLANKS:
            continue
        units = mended.units(coder)
        is_other = ~is_own & ~is_blank & (units.sums(is_own) > 0)[units.codes]
        if not is_other.any():
            continue
        is_beside_blank = (units.sums(is_own & is_blank) > 0)[units.codes]
        _, once = np.unique(units.codes[is_other], return_index=True)
        is_related = _depends_on_label(mended.values[is_other][once], is_beside_blank[is_other][once])
        agreement = quick_alpha(ratings.units(coder), ratings.values, "nominal") or 0
        if is_related or (agreement >= _FLAWLESS and (is_own & ~is_blank).sum() >= _FEWEST_FLAWLESS):
            name = quote(as_text(mended.levels[coder][level]))
            finding = (
                f"{name} has {count(tally[level], 'blank')} in {_holder(ratings)} "
                f"({mended.where(is_own & is_blank)}), where the others have labels."
            )
            rival = Answer("a blank says that no label applies", {"empty": "none"})
            return Doubt("one_sided_blanks", finding, "Is a blank an answer?", rival, "a blank is no answer", mended)
    return None
