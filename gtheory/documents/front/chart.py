"""The first page's one chart: what more or fewer labels would give."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from gtheory.documents.charts import BLUE, RED, safe
from gtheory.documents.document import Chart
from gtheory.documents.findings import GOOD
from gtheory.documents.front.answer import several

_HEIGHT = 2.6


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
        ax.set(xlabel=safe(axes[0], 60), ylabel=axes[1], ylim=(0, 1.03))
        ax.locator_params(axis="x", integer=True)
        ax.grid(axis="y", color="#e5e7eb")
        handles, names = zip(*entries, strict=True)
        ax.legend(
            handles, list(map(safe, names)), fontsize=9, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False
        )

    return Chart("answer", title, draw, _HEIGHT)
