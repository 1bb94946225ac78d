"""Columns of numbers, rounded for reading. This is the only place where numbers are rounded for a table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from gtheory.core.wording import level
from gtheory.render.document import Column, Exhibit

BLANK = "-"


def decimals(values: Iterable[float], digits: int = 4) -> str:
    """One format for a column, which shows its largest value to `digits` significant figures."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0) or 1.0
    if not 1e-4 <= largest < 1e12:
        return f".{digits - 1}e"
    return f".{max(0, digits - 1 - math.floor(math.log10(largest)))}f"


def by_precision(estimates: pd.DataFrame) -> str:
    """One format for an `estimate` with its `low` and `high`.

    It shows the median margin of error to two figures, or the estimates' range if that is less, to tell them apart.
    """
    margin = ((estimates["high"] - estimates["low"]) / 2).median()
    spread = estimates["estimate"].max() - estimates["estimate"].min()
    finest = spread if margin / 100 < spread < margin else margin
    return decimals([finest], 2) if 1e-4 <= finest < 1e12 else decimals(estimates["estimate"], 3)


def show(value: float, spec: str) -> str:
    """Format a number. One that four or more decimals would round to 0 is given with an exponent."""
    if not math.isfinite(value):
        return BLANK
    text = format(value, spec)
    if float(text.replace(",", "").removesuffix("%")):
        return text
    has_many_decimals = spec[-2] not in "0123"
    return format(value, ".1e") if value and has_many_decimals else format(0.0, spec)  # never -0.000


def words(header: str, values: Iterable[Any]) -> Column:
    return Column(header, ["" if pd.isna(value) else str(value) for value in values], is_number=False)


def marks(header: str, values: Iterable[Any]) -> Column:
    return words(header, ("yes" if value else "" for value in values))


def numbers(header: str, values: Iterable[float], spec: str | None = None) -> Column:
    floats = [float(value) for value in values]
    spec = spec or decimals(floats)
    return Column(header, [show(value, spec) for value in floats])


def sizes(header: str, values: Iterable[float]) -> Column:
    return Column(header, [show(float(value), ",.1f" if value % 1 else ",.0f") for value in values])


def p_values(header: str, values: Iterable[float]) -> Column:
    return Column(header, ["<0.001" if value < 0.001 else show(value, ".3f") for value in values])


def show_or_no_limit(value: float, spec: str) -> str:
    return "no limit" if math.isinf(value) else show(value, spec)


def interval_cell(low: float, high: float, spec: str) -> str:
    if math.isnan(low) and math.isnan(high):
        return BLANK
    return f"{show_or_no_limit(low, spec)} to {show_or_no_limit(high, spec)}"


def interval(low: Iterable[float], high: Iterable[float], confidence: float | None, spec: str = ".3f") -> list[Column]:
    """One column, or none where there are no intervals."""
    cells = [interval_cell(*limits, spec) for limits in zip(low, high, strict=True)]
    if not confidence or set(cells) <= {BLANK}:
        return []
    return [Column(f"{level(confidence)} interval", cells, is_interval=True)]


def with_rows(table: Exhibit, size: int) -> Exhibit:
    """Cut a table to its first rows, or to its two ends, with a footnote that says so."""
    total = len(table.columns[0].cells)
    last = size // 2 if table.shows_ends else int(table.keeps_last_row)

    first = size - last

    def kept(values: Sequence[Any], gap: Any) -> list[Any]:
        return [*values[:first], gap, *values[total - last :]] if last else list(values[:first])

    which = f"The first {first:,} and the last {last:,}" if last else f"The first {first:,}"
    if table.total_rows > total:
        rest = f'{which} of {table.total_rows:,} rows; the table "{table.name}" has them all.'
    else:
        rest = f"{which} of the {total:,} rows in the full report."
    return replace(
        table,
        columns=[replace(column, cells=kept(column.cells, "..."), gauges=()) for column in table.columns],
        shares=None if table.shares is None else kept(table.shares, 0.0),
        footnote=f"{table.footnote} {rest}".strip(),
        total_rows=0,
    )
