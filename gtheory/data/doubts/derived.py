"""Tests for levels that were calculated from the others: summaries, rescalings and copies."""

from collections.abc import Iterator

import numpy as np

from gtheory.core.wording import join, quote, quoted
from gtheory.data.doubts.ratings import Doubt, Panel, Ratings, is_whole, leaving_out
from gtheory.design.lattice import Array
from gtheory.design.roles import says

_CHANCE = 1e-4  # that some real level would match so well
_MOST_SUMMARIES = 6  # summaries side by side
_GLANCE = 12  # units, which rule out nearly every level
_HALF = 0.500001  # of a step: the most that rounding moves a value
_SHORT_NAME = 3  # words; a longer name is a text, and says nothing of the level's part

_MOST_PAIRED = 60  # levels that are compared two by two
_FEWEST_SHARED = 12  # units of such a pair
_EXACT = 0.9999  # a correlation that no two coders reach
_LOOSE = 0.95  # a correlation of coders, and not of precise instruments
_OTHER_SCALE = 1.05  # the ratio of two levels' standard deviations
_BETTER_THAN_CHANCE = 0.3  # the kappa of a pair of coders that shows how often honest ones differ


def _statistics(base: Array, own: Array, is_numeric: bool) -> dict[str, Array]:
    """Each unit's summaries of `base`. Where labels tie for the majority, that of `own` is taken if it is one."""
    ranked = np.sort(base, axis=0)
    known = ~np.isnan(base)
    units = np.arange(base.shape[1])
    n = known.sum(axis=0)
    steps = np.arange(len(base))[:, None]
    starts = np.ones(base.shape, dtype=bool)
    starts[1:] = ranked[1:] != ranked[:-1]
    runs = steps + 1 - np.maximum.accumulate(starts * steps, axis=0)
    majority = np.where((base == own).sum(axis=0) == runs.max(axis=0), own, ranked[runs.argmax(axis=0), units])
    if not is_numeric:
        return {"majority": majority}
    total = np.where(known, base, 0).sum(axis=0)
    squares = (np.where(known, base - total / n, 0) ** 2).sum(axis=0)
    return {
        "mean": total / n,
        "sum": total,
        "standard deviation": np.sqrt(squares / (n - 1)),
        "standard deviation (over n)": np.sqrt(squares / n),
        "variance": squares / (n - 1),
        "median": (ranked[(n - 1) // 2, units] + ranked[n // 2, units]) / 2,
        "majority": majority,
        "minimum": ranked[0],
        "maximum": ranked[n - 1, units],
        "range": ranked[n - 1, units] - ranked[0],
        "difference": np.where(n == 2, base[0] - base[-1], np.inf),
        "reversed difference": np.where(n == 2, base[-1] - base[0], np.inf),
    }


def _step(values: Array) -> float:
    """What the values were rounded to."""
    return next((10.0**-d for d in range(6) if np.abs(values - values.round(d)).max() < 1e-9), 1e-6)


def _matches(own: Array, base: Array, is_numeric: bool) -> tuple[str | None, Array, Array]:
    """The summary of `base` that `own` is on every unit where both are known, and those units' values."""
    usable = ~np.isnan(own) & ((~np.isnan(base)).sum(axis=0) > 1)
    own = own[usable]
    base = base[:, usable]
    if len(own) < 2:
        return None, own, base
    statistics = _statistics(base, own, is_numeric)
    misses = np.abs(np.array(list(statistics.values())) - own).max(axis=1)
    misses[np.isnan(misses)] = np.inf
    is_match = misses.min() <= _HALF and misses.min() <= _HALF * _step(own)  # no step is over 1; finding it is slow
    return (list(statistics)[misses.argmin()] if is_match else None), own, base


def _chance_of_joining(own: Array, base: Array) -> float:
    """How often a coder would give the answer that all the others give, who dissents half as often as their best."""
    known = ~np.isnan(base)
    differs = known & (base != own)
    is_counted = known & (known.sum(axis=0) > 2) & (differs.sum(axis=0) == differs)  # the others all give `own`
    dissent = (differs & is_counted).sum(axis=1) / np.maximum(is_counted.sum(axis=1), 1)
    return float(1 - dissent.min() / 2)


def _is_no_accident(own: Array, base: Array, is_named: bool, levels: int) -> bool:
    known = ~np.isnan(base)
    gaps = base - own
    if not np.any(np.fmax.reduce(gaps, axis=1) - np.fmin.reduce(gaps, axis=1) > 1e-9):
        return False  # all levels run in parallel
    same = (base == own).sum(axis=0) / known.sum(axis=0)
    if is_named:
        return bool((same < 1).sum() >= 2)
    if np.isin(own, base).all():  # on the scale, as a good coder's answers would be
        differences = ((base != own) & known).sum(axis=1)[2 * known.sum(axis=1) >= len(own)]
        varies = len(own) - np.unique(own, return_counts=True)[1].max()
        if len(own) < levels or varies < 3 or differences.min(initial=3) < 3:
            return False
        is_tie = np.isclose(np.abs(np.nanmean(base, axis=0) - own), _step(own) / 2)  # either neighbour would match
        chances = np.where(is_tie, 1, np.maximum(same, 0.5))
        chances[same == 1] = _chance_of_joining(own, base)
    else:
        spread = np.nanstd(base, axis=0)
        chances = np.clip(np.maximum(same, _step(own) / np.maximum(spread, 1e-12)), 0.01, 1)
        is_above = own > np.nanmax(base, axis=0) + _step(own)  # as a sum is, and a coder seldom
        chances = np.where(is_above, np.minimum(chances, 0.2), chances)
    return bool(np.log(chances).sum() + np.log(levels) < np.log(_CHANCE))


def _candidates(panel: Panel, named: Array) -> Iterator[tuple[int, ...]]:
    """Sets of levels that may be the summaries: those at either end, those so named, and those with odd values."""
    size = len(panel.cells)
    known = panel.known
    _, codes, counts = np.unique(panel.cells[known], return_inverse=True, return_counts=True)
    usual = np.bincount(np.nonzero(known)[0], counts[codes], size) / np.maximum(known.sum(axis=1), 1)
    oddest = np.argsort(np.where(known.any(axis=1), usual, np.inf), kind="stable").tolist()
    yield tuple(np.flatnonzero(named).tolist())
    for k in range(min(_MOST_SUMMARIES, size - 2), 0, -1):
        yield from (tuple(range(size - k, size)), tuple(sorted(oddest[:k])), tuple(range(min(k, 2))))
    if size <= 12 and (odd := [level for level in oddest if 2 * usual[level] < usual.max()][:_MOST_SUMMARIES]):
        yield from (tuple(sorted({*odd, level})) for level in range(size))
    yield from ((level,) for level in (range(size) if size <= 12 else np.flatnonzero(named)[:_MOST_SUMMARIES].tolist()))


def _is_named_as_summary(name: object) -> bool:
    """A name is never the evidence. It only makes less of it enough, as a small table needs."""
    return isinstance(name, str) and len(name.split()) <= _SHORT_NAME and says(name, "summary")


def _summary_kinds(panel: Panel, chosen: tuple[int, ...], named: Array) -> list[str]:
    """What each chosen level is of the levels not chosen. Nothing, unless all of them are summaries."""
    cells = panel.cells
    is_base = np.ones(len(cells), dtype=bool)
    is_base[list(chosen)] = False
    kinds = []
    for level in chosen:
        glance = np.flatnonzero(panel.known[level])[:_GLANCE]
        if not _matches(cells[level, glance], cells[:, glance][is_base], panel.texts is None)[0]:
            return []
        kind, own, base = _matches(cells[level], cells[is_base], panel.texts is None)
        if not kind or not _is_no_accident(own, base, named[level], len(cells)):
            return []
        kinds.append(kind)
    return kinds


def summaries(ratings: Ratings) -> Doubt | None:
    """Levels that are the mean, the majority or another summary of the rest."""
    for panel in ratings.panels:
        size = len(panel.cells)
        if size < 3 or not panel.has_all_levels:
            continue
        named = np.zeros(size, dtype=bool)
        for level in {*range(min(size, _MOST_PAIRED)), *range(max(0, size - _MOST_SUMMARIES), size)}:
            named[level] = _is_named_as_summary(panel.names[level])
        for chosen in sorted(dict.fromkeys(_candidates(panel, named)), key=len, reverse=True):
            if not 0 < len(chosen) <= min(2 * _MOST_SUMMARIES, size - 2):
                continue
            kinds = _summary_kinds(panel, chosen, named)
            if not kinds:
                continue
            levels = np.array(chosen)
            equal = "equal" if len(levels) > 1 else "equals"
            finding = f"{panel.subject(levels)} {equal} the {join(kinds)} of the rest throughout, to within rounding."
            names = panel.names[levels]
            return leaving_out(ratings, "summary_level", finding, panel.facet, names, "calculated from the rest")
    return None


def _paired(ratings: Ratings) -> Iterator[Panel]:
    """The panels of few levels and many units, whose levels can be compared two by two."""
    for panel in ratings.panels:
        size, units = panel.cells.shape
        if size <= min(units, _MOST_PAIRED) and units >= _FEWEST_SHARED and panel.facet in ratings.coders:
            yield panel


def _repeating(ratings: Ratings, panel: Panel, originals: dict[int, int], how: str) -> Doubt:
    """The doubt about levels that repeat others. `originals` gives for each the level that it repeats."""
    levels = np.array(list(originals))
    repeat = "repeat" if len(levels) > 1 else "repeats"
    finding = f"{panel.subject(levels)} {repeat} {quoted(dict.fromkeys(panel.names[list(originals.values())]))} {how}."
    return leaving_out(ratings, "copied_level", finding, panel.facet, panel.names[levels], "derived from another")


def rescalings(ratings: Ratings) -> Doubt | None:
    """Levels that are exactly another on a different scale, such as its z-scores."""
    if ratings.texts is not None or not ratings.has_amounts:
        return None
    for panel in _paired(ratings):
        correlations, shared = panel.correlations
        are_others_looser = np.any((correlations > 0) & (correlations < _LOOSE))
        originals: dict[int, int] = {}
        for first, second in np.argwhere(np.triu((correlations > _EXACT) & (shared >= _FEWEST_SHARED))).tolist():
            pair = panel.cells[[first, second]][:, panel.known[first] & panel.known[second]]
            spreads = pair.std(axis=1)
            is_stretched = spreads.max() > _OTHER_SCALE * spreads.min()
            is_shifted = abs(np.mean(pair[0] - pair[1])) > spreads.max() / 2 and are_others_looser
            if not (is_stretched or is_shifted) or len(np.unique(pair[0])) < 4:
                continue
            if is_whole(pair[1]) and not is_whole(pair[0]):
                originals.setdefault(first, second)
            else:
                originals.setdefault(second, first)
        if originals:
            return _repeating(ratings, panel, originals, "exactly, on another scale")
    return None


def _differences(panel: Panel) -> tuple[Array, Array, float]:
    """For each two levels: their shared units, the share of those on which they differ, and that share by chance."""
    known = panel.known.astype(float)
    shared = known @ known.T
    same = np.array([(panel.cells == own).sum(axis=1) for own in panel.cells])
    _, uses = np.unique(panel.cells[panel.known], return_counts=True)
    by_chance = 1 - ((uses / uses.sum()) ** 2).sum()
    return shared, 1 - same / np.maximum(shared, 1), by_chance


def copies(ratings: Ratings) -> Doubt | None:
    """A level that matches another on every unit, although the best of the other pairs often differ.

    Two coders alone may agree perfectly, and a coder who guesses says nothing of how often careful ones differ.
    """
    for panel in _paired(ratings):
        if len(panel.cells) < 3:
            continue
        shared, differing, by_chance = _differences(panel)
        is_pair = np.triu(shared >= _FEWEST_SHARED, 1)
        is_other = is_pair & (differing > 0)
        if not is_other.any() or not (is_pair & ~is_other).any():
            continue
        rate = differing[is_other].min()
        is_careful = rate < (1 - _BETTER_THAN_CHANCE) * by_chance
        if ratings.has_amounts:
            is_careful |= panel.correlations[0][is_other].max() > _BETTER_THAN_CHANCE
        if not is_careful:
            continue
        originals: dict[int, int] = {}
        for first, second in np.argwhere(is_pair & ~is_other).tolist():
            own = panel.cells[first, panel.known[first] & panel.known[second]]
            varies = 1 - np.unique(own, return_counts=True)[1].max() / len(own)
            chance = (1 - min(rate, varies) / 2) ** len(own) * is_pair.sum()  # for a pair twice as good as any other
            if chance < _CHANCE:
                originals.setdefault(second, first)
        if originals:
            return _repeating(ratings, panel, originals, f"throughout, unlike the rest of {quote(panel.facet)}")
    return None
