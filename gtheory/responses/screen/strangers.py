"""Levels whose values are unlike those of the rest: ids, text, header rows, or another scale."""

import re

import numpy as np

from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.notes import Note
from gtheory.responses.screen.panel import Panel, is_whole
from gtheory.wording import quoted

_ID_HEADING = re.compile(r"(?i)(.*[ _])?(id|item|unit|subject|person|text|doc|key|name|sentence|case)")
_REMARK_HEADING = re.compile(r"(?i)(note|comment|remark)s?")
_SHORT_SCALE = 11  # points, as from 0 to 10
_NONE = np.zeros(0, dtype=int)


def _say(panel: Panel, levels: Array, kind: str, advice: str = "", refuse: bool = False) -> list[Note]:
    own = quoted(panel.spelled(panel.cells[levels].ravel())[:3])
    rest = quoted(panel.spelled(np.delete(panel.cells, levels, axis=0).ravel())[:3])
    look, they = ("look", "they are") if len(levels) > 1 else ("looks", "it is")
    found = f"{panel.subject(levels)} {look} like {kind}, with values such as {own} where the rest have {rest}."
    message = f"{found} If {they} not answers, {panel.removal(levels)}.{advice}"
    if refuse:
        raise DataError(message)
    return [Note("unlike_values", message, warning=True)]


def _words(panel: Panel, is_unreadable: bool) -> list[Note]:
    """Levels that hold words among levels of numbers, or labels that no other level uses."""
    known, (size, units) = panel.known, panel.cells.shape
    level, answer = np.nonzero(known)[0], np.unique(panel.cells[known], return_inverse=True)[1]
    span = answer.max() + 1
    pairs = np.unique(level * span + answer)
    n, distinct = known.sum(axis=1), np.bincount(pairs // span, minlength=size)
    private = np.bincount(level, np.bincount(pairs % span)[answer] == 1, size)
    numeric = (~np.isnan(panel.numbers)).sum(axis=1)
    is_free = (distinct >= 3) & (distinct > 0.8 * n)  # hardly a value comes twice
    merge = " If they are the same answers in other words, match them with `merge`."

    wordy = (numeric <= 0.1 * n) & (n > 0)
    if wordy.any() and numeric[~wordy].sum() > 0.9 * n[~wordy].sum() and (~wordy).sum() >= min(2, size - 1):
        if panel.is_heading and (is_unreadable or is_free[wordy].all()):
            kind, advice = ("ids or text", "") if is_free[wordy].all() else ("remarks", merge)
            return _say(panel, np.flatnonzero(wordy), kind, advice, refuse=True)
        if is_free[wordy].all() and is_unreadable:
            return _say(panel, np.flatnonzero(wordy), "text or headings", refuse=True)

    apart = (private >= 0.8 * n) & (n > 0)
    if panel.is_heading:
        headed = np.array([bool(_REMARK_HEADING.fullmatch(str(name))) for name in panel.names])
        if (remarks := np.flatnonzero(headed & (private > 0))).size and len(remarks) < size:
            return _say(panel, remarks, "remarks", refuse=True)
    free = apart & is_free
    rest = n[~free].sum()
    if free.any() and rest and (private[~free & ~apart].sum() <= 0.05 * rest or panel.is_heading):
        is_many = n[free].min() >= 5 and distinct[~free].max() <= 0.8 * n[free].max()
        lengths = [np.median([len(text) for text in panel.spelled(panel.cells[m].ravel())]) for m in (free, ~free)]
        is_prose = lengths[0] > max(12, 2 * lengths[1])
        if is_prose or (size <= units and is_many) or (panel.is_heading and private[~free].sum() <= 0.3 * rest):
            return _say(panel, np.flatnonzero(free), "ids or text", refuse=panel.is_heading or (is_prose and is_many))
    if is_unreadable or not apart.any() or size > units:
        return []
    apart &= (private == n) & ((known & (known.sum(axis=0) > 1)).sum(axis=1) >= (1 if panel.is_heading else 8))
    if size == 2 and apart.all() and distinct.min() > 1 and n.min() >= 6:
        return _say(panel, np.array([1]), "another set of labels", merge)
    apart &= (distinct > 1) | (panel.is_heading & (2 * n < units))  # one label throughout is for the diagnosis
    if apart.any() and (~apart).sum() > 1 and private[~apart].sum() <= 0.1 * n[~apart].sum():
        return _say(panel, np.flatnonzero(apart), "another set of labels", merge)
    return []


def _suspects(panel: Panel) -> Array:
    """Levels that reach far beyond the usual level's range, or that number the rows of a wide table."""
    cells = panel.numbers
    low, high = np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1)
    if not (has := ~np.isnan(low)).any():
        return _NONE
    usual = np.flatnonzero(has)[np.argsort(np.abs(high[has]) + np.abs(low[has]))[(has.sum() - 1) // 2]]
    span = high[usual] - low[usual]
    odd = (high > high[usual] + span) | (low < low[usual] - span)
    if panel.is_heading:
        odd |= np.all(np.diff(cells, axis=1) == 1, axis=1)
        odd |= np.array([bool(_ID_HEADING.fullmatch(str(name))) for name in panel.names]) & has
    return np.flatnonzero(odd) if odd.sum() <= max(2, len(odd) // 2) and not odd.all() else _NONE


def _numbers(panel: Panel) -> list[Note]:
    """Levels whose numbers are ids, or lie off the scale that the rest use on the same units."""
    size, units = panel.cells.shape
    if units < 3 or (size > units and not panel.is_heading) or not (suspects := _suspects(panel)).size:
        return []
    rest, ids, off, sure = np.delete(panel.numbers, suspects, axis=0), [], [], panel.is_heading
    for level in suspects[:50]:
        has = ~np.isnan(panel.numbers[level])
        own, theirs = panel.numbers[level, has], rest[:, has][~np.isnan(rest[:, has])]
        if len(own) < 3 or len(points := np.unique(theirs)) < 2:
            continue
        span, beyond = np.ptp(points), np.maximum(own - points[-1], points[0] - own)
        distinct = len(np.unique(own))
        is_distinct = distinct == len(own) and is_whole(own)
        is_run = is_distinct and np.ptp(own) == len(own) - 1
        is_short = len(points) <= _SHORT_SCALE and is_whole(points) and len(theirs) >= 2 * len(points)
        is_far = np.median(beyond) > span
        is_alone = beyond.min() > 0 and len(rest) > len(suspects)
        is_counter = panel.is_heading and bool(np.all(np.diff(own) == 1))
        is_named = panel.is_heading and _ID_HEADING.fullmatch(str(panel.names[level])) and set(own) != set(points)
        outnumbers = is_distinct and len(own) > 2 * len(points) and len(own) >= 8
        if is_named or outnumbers or (is_far and is_run and (panel.is_heading or len(own) >= 8)):
            ids.append(level)
            sure = sure and bool(is_named or is_run or is_short)
        elif is_counter and len(own) >= 6 and not any(np.all(np.diff(row) > 0) for row in rest):
            ids.append(level)
            sure = False
        elif is_far and distinct > 2 and len(own) >= 5 and (panel.is_heading or (is_short and is_alone)):
            off.append(level)
    if ids:
        return _say(panel, np.array(sorted(ids + off)), "ids", refuse=sure)
    advice = " If they are answers on another scale, convert them first."
    return _say(panel, np.array(off), "something other than the scale", advice) if off else []


def unlike(panel: Panel, is_unreadable: bool = False) -> list[Note]:
    return _numbers(panel) if panel.texts is None else _words(panel, is_unreadable)
