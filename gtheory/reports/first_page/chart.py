"""The first page's chart."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from gtheory.analyses.dstudy.charts import key_below
from gtheory.core.figures import GOOD
from gtheory.render.charts import BLUE, GREEN, GREY, GRID, PURPLE, safe
from gtheory.render.document import Chart
from gtheory.reports.first_page.answer import several

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_CHART_HEIGHT = 2.7  # inches
_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Named(NamedTuple):
    """The size that the text names."""

    size: float
    words: str


def growth(
    title: str,
    unit: str,
    axes: tuple[str, str],
    now: float,
    named: Named | None,
    lines: Callable[[], Mapping[str, pd.DataFrame]],
) -> Chart:
    """Make the page's one chart: what more or fewer labels would give.

    Each line has value, low and high, by size, and the first has a band. They are computed only if it is drawn.
    """

    def draw(ax: "Axes") -> None:
        entries: list[tuple[Line2D, str]] = []
        for (name, table), colour, style in zip(lines().items(), (BLUE, PURPLE), ("-", "-."), strict=False):
            marker = "o" if len(table) <= 30 else ""
            (line,) = ax.plot(table.index, table["value"], style, color=colour, marker=marker, ms=3)
            if not entries:
                ax.fill_between(table.index, table["low"], table["high"], color=colour, alpha=0.13, linewidth=0)
            entries.append((line, name))
        entries.append((ax.axhline(GOOD, color="black", linestyle="--", linewidth=1), f"the usual mark, {GOOD}"))
        entries.append((ax.axvline(now, color=GREY, linestyle=":"), f"now: {several(now, unit)}"))
        if named:
            entries.append((ax.axvline(named.size, color=GREEN, linewidth=1.2), named.words))
        ax.set(xlabel=safe(axes[0], 60), ylabel=axes[1], ylim=(0, 1.03), yticks=_TICKS)
        ax.locator_params(axis="x", integer=True)
        ax.grid(axis="y", color=GRID)
        key_below(ax, entries, ())

    return Chart("answer", title, draw, _CHART_HEIGHT)
