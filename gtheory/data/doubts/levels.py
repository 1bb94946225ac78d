"""Tests for levels unlike the rest: ids, text, another scale or vocabulary, totals, and a scale that is turned."""

from dataclasses import dataclass, replace

import numpy as np

from gtheory.core.questions import Answer
from gtheory.core.wording import quote, quoted
from gtheory.data.doubts.ratings import Doubt, Panel, Ratings, is_whole, leaving_out
from gtheory.design.lattice import Array
from gtheory.design.roles import says
from gtheory.io.grid import TOTAL
from gtheory.io.table import as_text

_SHORT_SCALE = 11  # points, as from 0 to 10
_MOST_SUSPECTS = 50
_MOST_PAIRED = 200  # levels whose correlations are worked out
_FEWEST_SHARED = 12  # units behind a correlation
_SURE = 4  # standard errors
_RELATED = 0.15  # the mean correlation of levels that measure one thing

_Odd = tuple[Array, str]  # levels, and what they look like
_OTHER_LABELS = "another set of labels"


@dataclass(frozen=True)
class _Vocabulary:
    """For each level of a panel of words, how many answers it has of each kind."""

    answers: Array
    distinct: Array
    private: Array  # those that no other level ever gives
    numeric: Array

    @classmethod
    def of(cls, panel: Panel) -> "_Vocabulary":
        size = len(panel.cells)
        level = np.nonzero(panel.known)[0]
        answer = np.unique(panel.cells[panel.known], return_inverse=True)[1]
        span = answer.max() + 1
        pairs = np.unique(level * span + answer)
        distinct = np.bincount(pairs // span, minlength=size)
        private = np.bincount(level, np.bincount(pairs % span)[answer] == 1, size)
        return cls(panel.known.sum(axis=1), distinct, private, (~np.isnan(panel.numbers)).sum(axis=1))

    @property
    def is_free(self) -> Array:
        """Whether hardly an answer comes twice."""
        return (self.distinct >= 3) & (self.distinct > 0.8 * self.answers)

    @property
    def is_apart(self) -> Array:
        """Whether most answers are the level's own."""
        return (self.private >= 0.8 * self.answers) & (self.answers > 0)


def _words_among_numbers(panel: Panel, words: _Vocabulary, is_unreadable: bool) -> _Odd | None:
    is_wordy = (words.numeric <= 0.1 * words.answers) & (words.answers > 0)
    are_rest_numbers = words.numeric[~is_wordy].sum() > 0.9 * words.answers[~is_wordy].sum()
    if not is_wordy.any() or not are_rest_numbers or (~is_wordy).sum() < min(2, len(is_wordy) - 1):
        return None
    if words.is_free[is_wordy].all() and (panel.is_heading or is_unreadable):
        return np.flatnonzero(is_wordy), "ids, text or headings"
    return (np.flatnonzero(is_wordy), "remarks") if panel.is_heading and is_unreadable else None


def _free_text(panel: Panel, words: _Vocabulary, is_unreadable: bool) -> _Odd | None:
    """Levels whose answers are all different and their own, among levels that share a few labels."""
    size, units = panel.cells.shape
    if panel.is_heading and size <= _MOST_PAIRED:
        is_remark = np.array([says(str(name), "remark") for name in panel.names]) & (words.private > 0)
        if is_remark.any() and not is_remark.all():
            return np.flatnonzero(is_remark), "remarks"
    is_text = words.is_apart & words.is_free
    if is_unreadable:  # the fault lies with the words, however varied the numbers are
        is_text &= 2 * words.numeric < words.answers
    rest = words.answers[~is_text].sum()
    if not is_text.any() or not rest or not (panel.is_heading or words.private[~words.is_apart].sum() <= 0.05 * rest):
        return None
    own = words.answers[is_text]
    is_many = own.min() >= 5 and words.distinct[~is_text].max() <= 0.8 * own.max()
    own_length = np.median([len(text) for text in panel.spelled(panel.cells[is_text].ravel())])
    usual_length = np.median([len(text) for text in panel.spelled(panel.cells[~is_text].ravel())])
    is_prose = own_length > max(12, 2 * usual_length)
    if is_prose or (size <= units and is_many) or (panel.is_heading and words.private[~is_text].sum() <= 0.3 * rest):
        return np.flatnonzero(is_text), "ids or text"
    return None


def _other_labels(panel: Panel, words: _Vocabulary) -> _Odd | None:
    """Levels that never use a label of the rest."""
    size, units = panel.cells.shape
    if size > units:
        return None
    shared = (panel.known & (panel.known.sum(axis=0) > 1)).sum(axis=1)
    is_apart = (words.private == words.answers) & (shared >= (1 if panel.is_heading else 8))
    if size == 2 and is_apart.all() and words.distinct.min() > 1 and words.answers.min() >= 6:
        if words.is_free.all():  # two transcripts
            return None
        return np.array([1]), _OTHER_LABELS
    is_seldom_filled = panel.is_heading & (2 * words.answers < units)
    is_apart &= (words.distinct > 1) | is_seldom_filled  # one label throughout is for the diagnosis
    do_rest_share = words.private[~is_apart].sum() <= 0.1 * words.answers[~is_apart].sum()
    if is_apart.any() and (~is_apart).sum() > 1 and do_rest_share:
        return np.flatnonzero(is_apart), _OTHER_LABELS
    return None


def _suspects(panel: Panel) -> Array:
    """Levels that reach far beyond the usual level's range, or that may number the rows of a wide table."""
    low = np.fmin.reduce(panel.cells, axis=1)
    high = np.fmax.reduce(panel.cells, axis=1)
    used = np.flatnonzero(~np.isnan(low))
    usual = used[np.argsort(np.abs(high[used]) + np.abs(low[used]))[(len(used) - 1) // 2]]
    span = high[usual] - low[usual]
    is_odd = (high > high[usual] + span) | (low < low[usual] - span)
    if panel.is_heading:
        is_odd |= np.all(np.diff(panel.cells, axis=1) == 1, axis=1)
        is_odd[0] |= says(str(panel.names[0]), "id")
    are_few = is_odd.sum() <= max(2, len(is_odd) // 2) and not is_odd.all()
    return np.flatnonzero(is_odd & are_few)


def _kind_of_numbers(panel: Panel, level: int, rest: Array) -> str | None:
    """Say whether a level holds "ids", or lies "off" the scale that the rest use on the same units."""
    own = panel.cells[level, panel.known[level]]
    theirs = rest[:, panel.known[level]]
    theirs = theirs[~np.isnan(theirs)]
    points = np.unique(theirs)
    if len(own) < 3 or len(points) < 2:
        return None
    beyond = np.maximum(own - points[-1], points[0] - own)
    is_far = np.median(beyond) > np.ptp(points)
    distinct = len(np.unique(own))
    if distinct == len(own) and is_whole(own):
        outnumbers = len(own) > 2 * len(points) and len(own) >= 8
        is_far_run = is_far and np.ptp(own) == len(own) - 1 and (panel.is_heading or len(own) >= 8)
        is_named = panel.is_heading and says(str(panel.names[level]), "id") and set(own) != set(points)
        is_counter = panel.is_heading and len(own) >= 6 and np.all(np.diff(own) == 1)
        if outnumbers or is_far_run or is_named or (is_counter and not np.all(np.diff(rest) > 0, axis=1).any()):
            return "ids"
    is_short = len(points) <= _SHORT_SCALE and is_whole(points) and len(theirs) >= 2 * len(points)
    is_alone = beyond.min() > 0 and 2 * len(rest) > len(panel.cells)
    if is_far and distinct > 2 and len(own) >= 5 and (panel.is_heading or (is_short and is_alone)):
        return "off"
    return None


def _odd_numbers(panel: Panel) -> _Odd | None:
    size, units = panel.cells.shape
    may_be_rated = 2 * size > units and not panel.is_heading  # the things rated may differ as much as they like
    if units < 3 or may_be_rated or not len(suspects := _suspects(panel)):
        return None
    rest = np.delete(panel.cells, suspects, axis=0)
    kinds = {level: kind for level in suspects[:_MOST_SUSPECTS] if (kind := _kind_of_numbers(panel, level, rest))}
    if not kinds:
        return None
    return np.array(list(kinds)), "ids" if "ids" in kinds.values() else "something other than the scale"


def _odd_words(panel: Panel, is_unreadable: bool) -> _Odd | None:
    words = _Vocabulary.of(panel)
    odd = _words_among_numbers(panel, words, is_unreadable) or _free_text(panel, words, is_unreadable)
    return odd if odd or is_unreadable else _other_labels(panel, words)


def unlike(ratings: Ratings, is_unreadable: bool = False) -> Doubt | None:
    """Levels that hold ids, text, or answers in other words or on another scale."""
    for panel in ratings.panels:
        odd = _odd_numbers(panel) if panel.texts is None else _odd_words(panel, is_unreadable)
        if odd is None:
            continue
        levels, kind = odd
        own = quoted(panel.spelled(panel.cells[levels].ravel())[:3])
        rest = quoted(panel.spelled(np.delete(panel.cells, levels, axis=0).ravel())[:3])
        look = "look" if len(levels) > 1 else "looks"
        finding = f"{panel.subject(levels)} {look} like {kind}, with values such as {own} where the rest have {rest}."
        doubt = leaving_out(ratings, "unlike_values", finding, panel.facet, panel.names[levels], "something else")
        if kind in (_OTHER_LABELS, "remarks"):
            advice = "If these are the same answers in other words, match them with `merge`."
            return replace(doubt, question=f"{doubt.question} {advice}")
        return doubt
    return None


def totals(ratings: Ratings) -> Doubt | None:
    """A level that is called a total, whatever it holds."""
    for facet, levels in ratings.levels.items():
        if levels.dtype != object or facet in ratings.contexts or "total" not in "".join(map(str, levels)).lower():
            continue
        names = np.array([level for level in map(str, levels) if "total" in level.lower() and TOTAL.fullmatch(level)])
        if 0 < len(names) < len(levels):
            finding = f"{quote(facet)} has a level {quoted(names)}."
            return leaving_out(ratings, "totals_row", finding, facet, names, "a total")
    return None


def _running_against(panel: Panel) -> Array:
    """Mark the smaller of two camps of levels, which each go together and go against the other."""
    correlations, shared = panel.correlations
    weights = np.where(shared >= _FEWEST_SHARED, shared - 3, 0)
    np.fill_diagonal(weights, 0)
    is_against = np.zeros(len(shared), dtype=bool)
    if (correlations * np.sqrt(weights)).min() > -2:
        return is_against
    signs = np.where(np.linalg.eigh(correlations * weights)[1][:, -1] < 0, -1, 1)
    if signs.sum() < 0 or (signs.sum() == 0 and signs[0] < 0):
        signs = -signs
    aligned = correlations * np.outer(signs, signs)
    typical = (aligned * weights).sum() / weights.sum()
    evidence = np.arctanh(np.clip(typical, 0, 0.999)) * np.sqrt(weights.sum() / 2)  # in standard errors, over all pairs
    if typical < _RELATED or evidence < _SURE:
        return is_against
    spreads = np.nanstd(panel.cells, axis=1, keepdims=True)
    standard = (panel.cells - np.nanmean(panel.cells, axis=1, keepdims=True)) / np.where(spreads > 0, spreads, 1)
    votes = panel.known[signs > 0].sum(axis=0)
    consensus = np.nansum(standard[signs > 0], axis=0) / np.maximum(votes, 1)
    for level in np.flatnonzero(signs < 0):
        units = panel.known[level] & (votes > 0)
        own = standard[level, units]
        if len(own) < _FEWEST_SHARED or not np.ptp(own) or not np.ptp(consensus[units]):
            continue
        correlation = np.clip(np.corrcoef(own, consensus[units])[0, 1], -0.999, 0.999)
        is_against[level] = correlation < -typical / 2 and np.arctanh(correlation) * np.sqrt(len(own) - 3) < -_SURE
    if not is_against.any():
        return is_against
    own_fit = (aligned * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    return is_against | ((signs < 0) & (own_fit > 0.7 * typical))  # with one level certain, its camp needs less proof


def reversed_levels(ratings: Ratings) -> Doubt | None:
    """Levels whose scores fall as those of the rest rise."""
    if not ratings.has_amounts or (ratings.texts is not None and ratings.scale != "ordinal"):
        return None
    for panel in ratings.panels:
        size, units = panel.cells.shape
        if size > min(units, _MOST_PAIRED) or panel.facet not in ratings.coders or not panel.known.any(axis=1).all():
            continue
        sums = np.nansum(panel.cells, axis=0)  # ranks, and choices of one, run against each other by their nature
        if not np.ptp(sums) and (size > 2 or sums[0] in (1, 3)):
            continue
        levels = np.flatnonzero(_running_against(panel))
        if not len(levels):
            continue
        values = ratings.values
        is_turned = ratings.at(panel.facet, panel.names[levels])
        mended = replace(ratings, values=np.where(is_turned, values.min() + values.max() - values, values))
        run, their = ("run", "their") if len(levels) > 1 else ("runs", "its")
        finding = f"{panel.subject(levels)} {run} against the rest: {their} scores fall where the others rise."
        names = [as_text(name) for name in panel.names[levels]]
        already = ratings.coding.reverse.get(panel.facet, ())
        rival = None
        if set(names).isdisjoint(already):
            rival = Answer(f"{their} scale is to be turned", {"reverse": {panel.facet: names}})
        question = f"Is {their} scale the other way round?" if rival else "Does `reverse` name the right levels?"
        return Doubt("reversed_levels", finding, question, rival, "the scores are as meant", mended)
    return None
