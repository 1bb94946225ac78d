"""From a table of rates to the items behind them, which are the replicates in each rate's cell."""

import re
from dataclasses import replace

import numpy as np

from gtheory.core import limits
from gtheory.core.doubts import accepted, settled
from gtheory.core.errors import DataError, Note
from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.core.wording import count, figure, quote
from gtheory.data.coding import Coding, as_label, as_typed, numbers_among
from gtheory.data.observations import Observations, cells, read_unscreened, require_facets
from gtheory.data.response import Scores
from gtheory.design.design import Design
from gtheory.design.lattice import Array
from gtheory.design.roles import says, says_size, words_of
from gtheory.io.table import Table, encode

_COEFFICIENT = re.compile(
    r"kappa|alpha|correl|intraclass|cohen|fleiss|krippendorf|cronbach|gwet|prediger|pearson|spearman|kendall"
    r"|\b(icc|ccc|rho|tau|qwk|pabak|mcc|omega|κ|α|ρ|τ)\b"
)
LARGEST_SLIP = 2  # rates up to this may be mistyped fractions rather than percentages; a convention
_ROUNDING = 1e-6  # of a rate that was written with six decimals
_UNEVEN = 2  # the largest count over the smallest, from which an unused column stops a study; a convention
_AS_TYPED = Coding(None)  # `missing` and `merge` are for the rates, and not for their counts


def _numbers(table: Table, name: str, coding: Coding = _AS_TYPED) -> Array:
    """Each row's number, or NaN."""
    codes, levels = encode(table.column(name))
    texts = as_typed(levels, [coding.recoded(as_label(level)) for level in levels])
    return numbers_among([*texts, ""], name, table)[codes]


def _are_counts(values: Array) -> Array:
    return np.isfinite(values) & (values >= 0) & (values == np.floor(values))


def is_coefficient(score: str) -> bool:
    """Whether a heading names a kappa or the like, which is no share of items."""
    return bool(_COEFFICIENT.search(" ".join(words_of(score))))


def _full_agreement(table: Table, score: str, rates: Array) -> float:
    """Return 1 for fractions and 100 for percentages."""
    top = 1.0 if rates.max() <= LARGEST_SLIP else 100.0
    is_outside = (rates < 0) | (rates > top)
    if is_outside.any():
        found = f"{quote(score)} holds {rates[is_outside][0]:g} in {table.rows_where(is_outside)}"
        raise DataError(f"{found}, and with `size` a rate runs from 0 to {top:g}. Correct it, or leave out `size`.")
    return top


def _read_sizes(table: Table, size: str) -> Array:
    sizes = _numbers(table, size)
    if not _are_counts(sizes).all():
        where = table.rows_where(~_are_counts(sizes))
        raise DataError(f"{quote(size)} holds no count in {where}. Give each rate its whole number of items.")
    if sizes.max() < 2:
        raise DataError(f"By {quote(size)}, no rate rests on more than one item. Leave out `size`.")
    limits.check(sizes.sum(), limits.COUNTED_LABELS, "items behind the rates", "Leave out `size`.")
    return sizes.astype(np.intp)


def _check_one_rate_each(table: Table, rates: Observations, duplicates: str) -> None:
    groups = cells(rates, list(rates.ids))
    is_repeated = groups.counts[groups.codes] > 1
    if is_repeated.any() and duplicates not in ("replicates", "mean"):
        raise DataError(
            f"Rates share a cell of the design in {table.rows_where(is_repeated)}. Add the column that tells them "
            'apart to the design, or pool their items by setting `duplicates` to "replicates".'
        )


def items_behind(table: Table, design: Design, score: str, size: str, coding: Coding, duplicates: str) -> Observations:
    """Read each rate as so many items that agree and so many that do not. One item takes any fraction left over."""
    require_facets(table, design)
    lattice = design._lattice.with_replicates()
    if table.column(size).name in [table.column(name).name for name in (*lattice.named, score)]:
        raise DataError(f"The column {quote(size)} is given two parts to play. Give `size` a column of its own.")
    rates, ratings = read_unscreened(table, lattice.named, score, coding)
    if rates.response.has_labels or is_coefficient(score):
        raise DataError(f"`size` is for shares of items, and {quote(score)} holds none. Give the rate of agreement.")
    table = ratings.table.take(ratings.rows)
    values = rates.response.column(0)
    top = _full_agreement(table, score, values)
    sizes = _read_sizes(table, size)
    _check_one_rate_each(table, rates, duplicates)
    work = int(sizes.sum()) * len(lattice.effects)
    limits.check(work, limits.ROWS_TIMES_EFFECTS, "items times effects", "Use fewer facets, or leave out `size`.")

    agreed = values / top * sizes
    is_whole = np.abs(agreed - np.rint(agreed)) <= _ROUNDING * sizes
    agreed = np.where(is_whole, np.rint(agreed), agreed)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]
    scores = Scores(top * np.clip(agreed[rows] - places, 0.0, 1.0))

    span = f"from {sizes.min():,} to" if np.ptp(sizes) else "always"
    message = f"Each rate counts by its {quote(size)}, {span} {sizes.max():,} items."
    if not sizes.all():
        message += f" {count(int((sizes == 0).sum()), 'rate')} of no items had no part."
    notes = [*rates.notes, Note("counted_rates", message)]
    if not is_whole.all():
        message = (
            "Some rates are no whole number of items, as when they are rounded or come from three or more coders. "
            "Items were taken to agree wholly or not at all, which can overstate the counting noise."
        )
        notes.append(Note("partial_items", message))
    return replace(rates.take(rows), response=scores, notes=tuple(notes), has_repeats=True, lattice=lattice)


def unused_counts(table: Table, observations: Observations, score: str, coding: Coding) -> list[Note]:
    """Ask about a column of counts beside rates. Where the counts are much alike, a note will do."""
    response = observations.response
    if response.has_labels or is_coefficient(score):
        return []
    values = response.column(0)
    is_fraction = values.max() <= 1 and bool((values % 1).any())
    if values.min() < 0 or values.max() > 100 or not (is_fraction or says(score, "rate")):
        return []
    used = [table.column(name).name for name in (*observations.ids, score)]
    for name in [str(name) for name in table.frame if name not in used and says_size(str(name))]:
        finding = f"{quote(name)} may say how many items each rate rests on, and it was not used."
        try:
            rates = _numbers(table, score, coding)
            is_known = np.isfinite(rates)
            sizes = _numbers(table, name)[is_known]
        except DataError as error:  # a column that was not asked for need not be readable
            return list(settled([Note("unused_counts", f"{finding} {error}", warning=True)], coding.accept))
        if not (len(sizes) and _are_counts(sizes).all() and sizes.max() > 1):
            continue
        if "unused_counts" in coding.accept:
            return [accepted("unused_counts", finding)]
        if sizes.max() < _UNEVEN * sizes.min():
            return [Note("unused_counts", f"{finding} Give it as `size` to set counting noise apart.")]
        text = (
            f"{finding} It runs from {sizes.min():,.0f} to {sizes.max():,.0f}. The mean is "
            f"{figure(np.average(rates[is_known], weights=sizes), 3)} over items, and {figure(values.mean(), 3)} over "
            "rates. Should a rate count by its items?"
        )
        answers = [
            Answer("each rate counts by its items", {"size": name}),
            Answer("all rates count alike", {"accept": ["unused_counts"]}),
        ]
        raise OpenQuestions([Question("unused_counts", text, answers)])
    return []
