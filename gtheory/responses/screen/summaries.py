"""Levels that were calculated from the others: a mean, a standard deviation, a majority."""

import re
from collections.abc import Iterator

import numpy as np

from gtheory.design.lattice import Array
from gtheory.notes import Note
from gtheory.responses.screen.panel import Panel
from gtheory.wording import join

_CHANCE = 1e-4  # that some real level would match so well
_MOST = 6  # summaries side by side
_GLANCE = 12  # units, which rule out nearly every level
_NAMED = re.compile(
    r"(?i)(?<![a-z])(mean|average|avg|median|mode|majority|consensus|final|vote|sum|total|sd|std|stdev|min|max)(?![a-z])"
)


def _statistics(base: Array, own: Array, is_numeric: bool) -> dict[str, Array]:
    """Each unit's summaries of `base`. Where labels tie for the majority, that of `own` is taken if it is one."""
    ranked, known, units = np.sort(base, axis=0), ~np.isnan(base), np.arange(base.shape[1])
    n, steps = known.sum(axis=0), np.arange(len(base))[:, None]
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
    own, base = own[usable], base[:, usable]
    if len(own) < 2:
        return None, own, base
    found = _statistics(base, own, is_numeric)
    misses = np.nan_to_num(np.abs(np.array(list(found.values())) - own).max(axis=1), nan=np.inf)
    return (list(found)[misses.argmin()] if misses.min() <= _step(own) * 0.500001 else None), own, base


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
    else:
        spread = np.nanstd(base, axis=0)
        chances = np.clip(np.maximum(same, _step(own) / np.maximum(spread, 1e-12)), 0.01, 1)
        is_above = own > np.nanmax(base, axis=0) + _step(own)  # as a sum is, and a coder seldom
        chances = np.where(is_above, np.minimum(chances, 0.2), chances)
    return bool(np.log(chances).sum() + np.log(levels) < np.log(_CHANCE))


def _candidates(panel: Panel, named: Array) -> Iterator[tuple[int, ...]]:
    """Sets of levels that may be the summaries: those at either end, those so named, and those with odd values."""
    size, known = len(panel.cells), panel.known
    _, codes, counts = np.unique(panel.cells[known], return_inverse=True, return_counts=True)
    usual = np.bincount(np.nonzero(known)[0], counts[codes], size) / np.maximum(known.sum(axis=1), 1)
    oddest = np.argsort(np.where(known.any(axis=1), usual, np.inf), kind="stable").tolist()
    yield tuple(np.flatnonzero(named).tolist())
    for k in range(min(_MOST, size - 2), 0, -1):
        yield from (tuple(range(size - k, size)), tuple(sorted(oddest[:k])), tuple(range(min(k, 2))))
    if size <= 12 and (odd := [level for level in oddest if 2 * usual[level] < usual.max()][:_MOST]):
        yield from (tuple(sorted({*odd, level})) for level in range(size))
    yield from ((level,) for level in (range(size) if size <= 12 else np.flatnonzero(named)[:_MOST].tolist()))


def summaries(panel: Panel) -> list[Note]:
    cells, is_numeric, size = panel.cells, panel.texts is None, len(panel.cells)
    if size < 3 or not panel.has_all_levels:
        return []
    named = np.array([isinstance(name, str) and bool(_NAMED.search(name)) for name in panel.names.tolist()])
    for chosen in sorted(dict.fromkeys(_candidates(panel, named)), key=len, reverse=True):
        if not 0 < len(chosen) <= min(2 * _MOST, size - 2):
            continue
        is_base = np.ones(size, dtype=bool)
        is_base[list(chosen)] = False
        kinds = []
        for level in chosen:
            glance = np.flatnonzero(panel.known[level])[:_GLANCE]
            if not _matches(cells[level, glance], cells[:, glance][is_base], is_numeric)[0]:
                break
            kind, own, base = _matches(cells[level], cells[is_base], is_numeric)
            if not kind or not _is_no_accident(own, base, named[level], size):
                break
            kinds.append(kind)
        else:
            levels = np.array(chosen)
            equal, they = ("equal", "they were") if len(levels) > 1 else ("equals", "it was")
            found = f"{panel.subject(levels)} {equal} the {join(kinds)} of the rest throughout, to within rounding."
            advice = f"If {they} calculated from the rest, the results are wrong: {panel.removal(levels)}."
            return [Note("summary_level", f"{found} {advice}", warning=True)]
    return []
