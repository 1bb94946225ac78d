"""From a column of batches or dates to periods in time order."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError
from gtheory.core.wording import quote, quoted
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.table import Table, as_text, encode

TIME = "time"  # the name under which an export's time stamps are asked for
_MOST_DATES = 26  # more are gathered into days, weeks and so on; a convention
_STEPS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_EPOCHS = {"s": (1e9, 4e9), "ms": (1e12, 4e12)}  # counts since 1970 that fall in this century
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d/%b/%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_FORMATS = (
    *(day + clock for day in _DAYS for clock in ("", " %H:%M", " %H:%M:%S")),
    *("%m/%Y", "%b %Y", "%B %Y", "%b/%Y", "%b/%y"),
)
_MONTHS = {
    name.lower(): place for names in (calendar.month_name, calendar.month_abbr) for place, name in enumerate(names)
}
_SHORT_YEAR = re.compile(r"^([qh]\d)\D+(\d\d)$")  # after a quarter or a half, as in q4 23
_RENAME = "Number the periods, or write dates as 2024-03-31."


@dataclass(frozen=True)
class Periods:
    """Each label's period. The codes rise with time."""

    column: str
    rows: Partition
    names: Array
    step: str = ""  # into which dates were gathered, such as "week"

    def of_items(self, items: Partition) -> Array:
        """Return each item's period, which is that of its last label."""
        last = np.zeros(items.size, dtype=int)
        np.maximum.at(last, items.codes, self.rows.codes)
        return last


def with_times(table: Table, period: str) -> Table:
    """Add an export's time stamps as a column, if they are what `period` asks for."""
    if period != TIME or not table.times or table.find(period) is not None:
        return table
    answers = zip(table.frame["item"], table.frame["coder"], strict=True)
    seconds = [table.times.get(answer, np.nan) for answer in answers]
    return replace(table, frame=table.frame.assign(**{TIME: seconds}))


def _ranks(keys: Sequence[object]) -> Array:
    places = {key: place for place, key in enumerate(sorted(set(keys)))}  # type: ignore[type-var]
    return np.array([places[key] for key in keys])


def _dates(name: str, texts: pd.Series) -> pd.Series | None:
    """Read the texts as moments, or return None if they are not. Moments with a zone are taken in UTC."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().all():
        units = [unit for unit, limits in _EPOCHS.items() if numbers.between(*limits).all()]
        return pd.to_datetime(numbers, unit=units[0]) if units else None
    if texts.str.match(r"\d{4}[-/]\d\d?([-/]\d|$)").all():
        moments = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
        return moments if moments.notna().all() else None
    slashed = texts.str.replace(r"[.-]", "/", regex=True)
    tried = (pd.to_datetime(slashed, format=form, errors="coerce") for form in _FORMATS)
    readings = [moments for moments in tried if moments.notna().all()]
    if any(not moments.rank().equals(readings[0].rank()) for moments in readings):
        raise DataError(
            f"The dates in {quote(name)}, such as {quote(texts[0])}, may have the day or the month first. {_RENAME}"
        )
    return min(readings, key=lambda moments: moments.max() - moments.min(), default=None)


def _gathered(moments: pd.Series) -> tuple[Array, Array, str]:
    """Gather moments by the finest step that leaves few periods. Return their places, their names and the step."""
    for step, code in _STEPS.items():  # noqa: B007
        spans = moments.dt.to_period(code)
        if spans.nunique() <= _MOST_DATES:
            break
    names = spans.dt.start_time.dt.strftime("%Y-%m-%d") if step == "week" else spans.astype(str)
    return _ranks(list(spans)), names.to_numpy(dtype=object), step


def _may_span_a_new_year(months: Array) -> bool:
    """Whether rising months lie closer together over the end of a year, as February, November and December do."""
    gap_at_new_year = months[0] + 12 - months[-1]
    return bool(gap_at_new_year == 1 or gap_at_new_year < np.diff(months).max(initial=0))


def _only_look_like_numbers(texts: pd.Series) -> bool:
    """Whether they may be versions, where 1.10 follows 1.9, or dates that end in the year, such as 31122023."""
    are_versions = texts.str.fullmatch(r"\d+\.[1-9]0").any() and texts.str.fullmatch(r"\d+\.[1-9]").any()
    are_dates = texts.str.fullmatch(r"[0-3]?\d[0-3]\d20\d\d").all()
    return bool(are_versions or are_dates)


def _order_of_names(name: str, texts: pd.Series) -> Array:
    """Put in order numbers, months, and names that differ only in their numbers or in a last letter."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().all():
        if _only_look_like_numbers(texts):
            raise DataError(f"In {quote(name)}, {quoted(texts, most=3)} may be versions or dates. {_RENAME}")
        return _ranks(list(numbers))
    lower = texts.str.lower()
    if lower.isin(list(_MONTHS)).all():
        months = lower.map(_MONTHS)
        if _may_span_a_new_year(np.unique(months)):
            raise DataError(f"The months in {quote(name)} may run over the end of a year. {_RENAME}")
        return _ranks(list(months))
    stems = lower.str.replace(r"\d+", "0", regex=True).str.replace(r"[\s_]", "", regex=True)
    is_like_a_date = lower.str.match(r"\d+[/.-]\d+").any()
    if stems.nunique() == 1 and not is_like_a_date:
        parts = [re.findall(r"\d+", _SHORT_YEAR.sub(r"\1 20\2", text)) for text in lower]
        years_first = [sorted(part, key=lambda digits: not re.fullmatch(r"20\d\d", digits)) for part in parts]
        return _ranks([tuple(map(int, part)) for part in years_first])
    if lower.str.replace(r"(?<![a-z])[a-z]$", "", regex=True).nunique() == 1:
        return _ranks(list(lower))
    raise DataError(f"The values of {quote(name)}, such as {quoted(texts, most=3)}, show no order in time. {_RENAME}")


def read_periods(table: Table, name: str, values: Array) -> Periods:
    """Put in time order the `values` that the table's column `name` holds for the labels."""
    codes, levels = encode(pd.Series(values))
    if blank := int((codes < 0).sum()):
        advice = "Fill it in, or leave those rows out."
        raise DataError(
            f"{quote(name)} is blank for {blank:,} of {len(codes):,} labels, which have no period. {advice}"
        )
    texts = pd.Series([as_text(level) for level in levels], dtype=object)
    names = texts.to_numpy()
    step = ""
    kind = table.frame[table.find(name)].dtype
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        places = pd.Index(map(as_text, kind.categories)).get_indexer(texts)
    elif (moments := _dates(name, texts)) is None:
        places = _order_of_names(name, texts)
    elif len(texts) > _MOST_DATES or pd.to_numeric(texts, errors="coerce").notna().all():
        places, names, step = _gathered(moments)
    else:
        places = _ranks(list(moments))
    _, first, places = np.unique(places, return_index=True, return_inverse=True)
    return Periods(name, Partition(places[codes], len(first)), names[first], step)
