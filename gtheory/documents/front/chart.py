"""The first page's one chart: what more or fewer labels would give."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from gtheory.documents.charts import BLUE, RED, safe
from gtheory.documents.curves import key_below
from gtheory.documents.document import Chart
from gtheory.documents.findings import GOOD
from gtheory.documents.front.answer import several

_HEIGHT, _TICKS = 2.7, (0, 0.2, 0.4, 0.6, 0.8, 1)


def growth(
    title: str, unit: str, axes: tuple[str, str], now: float, lines: Callable[[], Mapping[str, pd.DataFrame]]
) -> Chart:
    """Each line has value, low and high, by size. The first has a band."""

    def draw(ax: Any) -> None:
        entries = []
        for (name, table), colour, style in zip(lines().items(), (BLUE, RED), ("-", "-."), strict=False):
            marker = "o" if len(table) <= 30 else ""
            entries.append((ax.plot(table.index, table["value"], style, color=colour, marker=marker, ms=3)[0], name))
            if len(entries) == 1:
                ax.fill_between(table.index, table["low"], table["high"], color=colour, alpha=0.13, linewidth=0)
        entries.append((ax.axhline(GOOD, color="black", linestyle="--", linewidth=1), f"the usual mark, {GOOD}"))
        entries.append((ax.axvline(now, color="#6b7280", linestyle=":"), f"now: {several(now, unit)}"))
        ax.set(xlabel=safe(axes[0], 60), ylabel=axes[1], ylim=(0, 1.03), yticks=_TICKS)
        ax.locator_params(axis="x", integer=True)
        ax.grid(axis="y", color="#e5e7eb")
        key_below(ax, entries, ())

    return Chart("answer", title, draw, _HEIGHT)
