"""From a table of studies to logits and their variances."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import count, quote
from gtheory.data.coding import Coding
from gtheory.data.column import read_numbers
from gtheory.data.rates import LARGEST_SLIP, is_coefficient
from gtheory.design.lattice import Array
from gtheory.io.numbers import NO_VALUE, looks_numeric
from gtheory.io.table import Table, encode, similar_values

_CONTINUITY = 0.5  # added to both counts at 0% and 100%, which have no logit (Haldane, 1956; Anscombe, 1956)
_ROUNDING = 1e-9  # by which a count may exceed a whole number

# These are matched against `_words`.
_MAY_BE_COEFFICIENT = re.compile(r"reliabilit|\b(cc|r|rs|corr?|k|ac|pi|phi)\b")
_SHARE = re.compile(r"percent|proportion|accura|%|\b(pct|share|observed|raw)\b")
_KIND_OF_FIGURE = re.compile(r"\b(measure|metric|index|statistic|stat|coefficient|type|method)\b")
_STUDY_HEADINGS = [  # the surest first
    re.compile(rf"({word}) ?(id|name|label|no|nr|number|key|code)?")
    for word in ("study|studies", "paper|article|publication|citation|reference|ref|doi", "(first )?authors?( year)?")
]


@dataclass(frozen=True)
class Studies:
    """One entry for each rate."""

    names: list[str]
    n: Array
    rate: Array
    logit: Array
    variance: Array
    moderators: pd.DataFrame  # numbers as floats and categories as text, missing where not given
    notes: list[Note]
    clusters: Array | None  # a code for each rate's study, or None where every rate is a study of its own
    unused: pd.DataFrame  # the table's other columns


def _blank_missing(table: Table, names: Sequence[str], coding: Coding) -> Table:
    """Blank the values in these columns that the user calls missing."""
    if not coding.missing:
        return table
    for name in names:
        column = table.column(name)
        is_missing = np.array([coding.is_missing(cell) for cell in column])
        if is_missing.any():
            frame = table.frame.copy()
            frame[column.name] = column.mask(is_missing)
            message = f"{quote(name)} was taken as missing in {table.rows_where(is_missing)}."
            table = replace(table, frame=frame).noted(Note("missing_values", message))
    return table


def _refuse_values(table: Table, is_bad: Array, name: str, values: Array, rule: str) -> None:
    if is_bad.any():
        raise DataError(f"{quote(name)} is out of range in {table.rows_where(is_bad)} ({values[is_bad][0]:g}): {rule}.")


def _words(text: object) -> str:
    """Return the words in lower case and without digits, as in "study id" for "StudyID" and "icc" for "ICC(2,1)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(text))
    return " ".join(re.findall(r"[^\W\d_]+|%", spaced.lower()))


def _may_be_coefficient(text: object) -> bool:
    """Whether a heading or a cell names a coefficient. In a table of studies, even r and k do."""
    return is_coefficient(str(text)) or bool(_MAY_BE_COEFFICIENT.search(_words(text)))


def _refuse_coefficients(table: Table, name: str) -> None:
    """Refuse kappas and correlations. They are not so many out of n, so a proportion's variance would be wrong."""
    reason = (
        "Only shares of agreements out of `n` can be pooled here: a kappa, alpha, ICC or correlation has another "
        "sampling error, and needs its own standard errors or Fisher's z, as in R's metafor."
    )
    heading = table.column(name).name
    if _may_be_coefficient(heading):
        raise DataError(
            f"Does {quote(name)} hold coefficients, as its heading says? {reason} Give the observed agreement as "
            "`rate` or, if that is what the column holds, rename it."
        )
    if _SHARE.search(_words(heading)):
        return
    for other, cells in table.frame.items():
        if not _KIND_OF_FIGURE.search(_words(other)):
            continue
        is_named = np.array([_may_be_coefficient(cell) for cell in cells])
        if is_named.any():
            raise DataError(
                f"Does {quote(name)} hold coefficients? {quote(other)} says "
                f"{quote(cells[is_named].iloc[0])} in {table.rows_where(is_named)}. {reason} "
                'Leave those rows out with `exclude` or, if all are shares, rename the column "observed".'
            )


def _are_percentages(table: Table, name: str, values: Array) -> bool:
    """Tell percentages from fractions by a percent sign or by their size. Where that is unclear, it is an error."""
    if any("%" in str(cell) for cell in table.column(name)):
        return True
    small = values[(values > 0) & (values <= 1)]
    large = values[values > 1]
    if large.size and (small.size or large.max() <= LARGEST_SLIP):
        examples = " and ".join(f"{part[0]:g}" for part in (small, large) if part.size)
        raise DataError(
            f"{quote(name)} holds {examples}, so it is ambiguous whether the rates are fractions or percentages. "
            "Correct any that are out of range, or say which they are with `percent`."
        )
    return large.size > 0


def _read_rates(table: Table, name: str, percent: bool | None) -> Array:
    """Read a column of rates as fractions."""
    _refuse_coefficients(table, name)
    values = read_numbers(table, name)
    if percent is None:
        percent = _are_percentages(table, name, values)
    top = 100 if percent else 1
    _refuse_values(table, (values < 0) | (values > top), name, values, f"a rate runs from 0 to {top}")
    return values / top


def _read_events(table: Table, name: str, sizes: Array) -> Array:
    events = read_numbers(table, name)
    _refuse_values(table, (events < 0) | (events > sizes), name, events, "a count runs from 0 to the sample size")
    _refuse_values(table, events % 1 > _ROUNDING, name, events, "a count is a whole number; give rates as `rate`")
    return events


def _read_moderator(table: Table, name: str) -> tuple[Array, list[Note]]:
    """Read numbers if most cells hold one and the column is not categorical, and otherwise the names of groups."""
    column = table.column(name)
    codes, levels = encode(column)
    texts = [None if NO_VALUE.fullmatch(text) else text for text in map(str, levels)]
    cells = np.array([*texts, None], dtype=object)[codes]
    given = cells[pd.notna(cells)]
    is_mostly_numbers = 2 * sum(map(looks_numeric, given)) > len(given)
    if is_mostly_numbers and not isinstance(column.dtype, pd.CategoricalDtype):
        return read_numbers(table, name), []
    return cells, similar_values(name, [text for text in texts if text])


def _read_clusters(table: Table, name: str) -> tuple[Array, list[str], list[Note]]:
    """Return the code and the name of each rate's study, and notes."""
    codes, levels = encode(table.column(name))
    texts = [str(level) for level in levels]
    is_blank = np.array([bool(NO_VALUE.fullmatch(text)) for text in texts] + [True])[codes]
    if is_blank.any():
        raise DataError(f"{quote(name)} names no study in {table.rows_where(is_blank)}. Give every rate its study.")
    if len(texts) < 2:
        raise DataError(f"A meta-analysis needs at least 2 studies, and {quote(name)} names only {quote(texts[0])}.")
    return codes, [texts[code] for code in codes], similar_values(name, texts)


def _has_repeats(column: pd.Series) -> bool:
    codes, _ = encode(column)
    return not pd.Index(codes[codes >= 0]).is_unique


def _column_headed_study(table: Table, used: Collection[object]) -> str | None:
    """Return the column whose heading says that it names the studies, if it has several and fewer than the rates."""
    for heading in _STUDY_HEADINGS:
        for name, column in table.frame.items():
            if name not in used and heading.fullmatch(_words(name)):
                _, levels = encode(column)
                return str(name) if 1 < len(levels) < len(column) else None
    return None


def _guess_study_column(table: Table, used: Collection[object], independent: bool) -> tuple[str | None, list[Note]]:
    """Return the column to group the rates by where the user named none, or else a warning if they seem grouped."""
    name = _column_headed_study(table, used)
    if name is not None and not independent:
        message = (
            f"Rates with the same {quote(name)} were taken to come from one study, and the intervals allow for that. "
            "Name another column with `study`, or take all rates as independent with `test`."
        )
        return name, [Note("study_column", message)]
    if name is None:
        first = table.frame.iloc[:, 0]
        if first.name in used or not _has_repeats(first):
            return None, []
        name = str(first.name)
    message = (
        f"Values repeat in {quote(name)}, and every rate was taken as independent. If several rates come from one "
        "study, the intervals and p-values are too small: name the column of studies as `study`."
    )
    return None, [Note("repeated_studies", message, warning=True)]


def _row_names(table: Table, used: Collection[object]) -> list[str]:
    """Name the rows by the first column where it tells them apart, and otherwise by their numbers."""
    first = table.frame.iloc[:, 0]
    if first.name not in used and first.astype(str).is_unique:
        return [str(cell) for cell in first]
    return [f"row {table.row(place)}" for place in range(len(first))]


def _complete_rows(table: Table, agreed: Array, sizes: Array) -> tuple[Array, list[Note]]:
    """Return the rows that have both a result and a sample size, and a note of any others."""
    is_complete = ~np.isnan(agreed) & ~np.isnan(sizes)
    rows = np.flatnonzero(is_complete)
    if len(rows) < 2:
        raise DataError(
            f"A meta-analysis needs at least 2 studies with a result and a sample size, and there is {len(rows)}."
        )
    if is_complete.all():
        return rows, []
    dropped = np.flatnonzero(~is_complete)
    message = f"Dropped {count(len(dropped), 'row')} with no result or no sample size: {table.rows(dropped)}."
    return rows, [Note("rows_dropped", message)]


def _logits(agreed: Array, sizes: Array, noun: str) -> tuple[Array, Array, list[Note]]:
    """Return each rate's logit and its sampling variance, and a note that counts the corrected ones as `noun`."""
    is_extreme = (agreed == 0) | (agreed == sizes)
    correction = np.where(is_extreme, _CONTINUITY, 0.0)
    yes = agreed + correction
    no = sizes - agreed + correction
    notes = []
    if is_extreme.any():
        message = f"In {count(int(is_extreme.sum()), noun)} at 0% or 100%, {_CONTINUITY} was added to both counts."
        notes.append(Note("continuity_correction", message))
    return np.log(yes / no), 1 / yes + 1 / no, notes


def read_studies(
    table: Table,
    n: str,
    rate: str | None,
    events: str | None,
    percent: bool | None,
    moderators: Sequence[str],
    coding: Coding,
    study: str | None,
    independent: bool,
) -> Studies:
    """Read the rates, their studies and their moderators.

    Unless the rates are said to be `independent`, a column that plainly names the studies serves as `study`.
    """
    results = [name for name in (rate, events) if name is not None]
    if len(results) != 1:
        raise GTheoryError("Name one column of results: either `rate` or `events`.")
    if percent not in (None, True, False) or (percent is not None and rate is None):
        raise GTheoryError("`percent` is true or false, and says how to read the column given as `rate`.")
    limits.check(len(table.frame), limits.STUDIES, "studies", "Pool them in batches.")
    given = [n, *results, *moderators]
    table = _blank_missing(table, given, coding)
    sizes = read_numbers(table, n)
    _refuse_values(table, sizes < 1, n, sizes, "a sample size is at least 1")
    agreed = _read_events(table, results[0], sizes) if rate is None else _read_rates(table, rate, percent) * sizes

    rows, dropped_notes = _complete_rows(table, agreed, sizes)
    notes = [*table.notes, *dropped_notes]
    table = table.take(rows)
    agreed = agreed[rows]
    sizes = sizes[rows]

    used = {table.find(name) for name in given}
    if study is None:
        study, guess_notes = _guess_study_column(table, used, independent)
        notes += guess_notes
    logits, variances, correction_notes = _logits(agreed, sizes, "study" if study is None else "rate")
    notes += correction_notes
    if study is None:
        clusters = None
        names = _row_names(table, used)
    else:
        clusters, names, spelling_notes = _read_clusters(table, study)
        notes += spelling_notes
    columns = {}
    for name in moderators:
        columns[name], spelling_notes = _read_moderator(table, name)
        notes += spelling_notes
    frame = pd.DataFrame(columns, index=range(len(rows)))
    unused = table.frame.loc[:, [name not in used for name in table.frame]]
    return Studies(names, sizes, agreed / sizes, logits, variances, frame, notes, clusters, unused)
