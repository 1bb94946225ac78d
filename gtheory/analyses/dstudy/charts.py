"""The charts of a D-study. Each takes a row for each design, and the names of some coefficients or of one SEM."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.projection import SEMS
from gtheory.analyses.dstudy.text import ALL_COEFFICIENTS, PROJECTIONS_TABLE, facet_sizes
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core.wording import count, join, level, printable
from gtheory.design.nouns import count_of, plural_of
from gtheory.render.charts import GRID, SERIES, safe
from gtheory.render.document import Chart

_MOST_DESIGNS = 25  # whose names fit one under another in a chart
_MOST_MARKERS = 40  # on one line of a chart
_MOST_BANDS = 2  # more would hide each other, so each line then gets error bars
_MOST_ERROR_BARS = 10  # on one line


def chart(table: pd.DataFrame, names: Sequence[str], scenario: Scenario, is_chosen: bool) -> Chart:
    """Chart the designs as curves or, if they were chosen one by one and so lie on no curve, as points."""
    if is_chosen:
        return _points_chart(table, names, scenario.confidence)
    curves = _curves_chart(table, names, scenario.confidence)
    if scenario.observed is None:
        return curves
    return replace(curves, title=f"{curves.title} (complete designs)")


def single_charts(table: pd.DataFrame, scenario: Scenario, is_chosen: bool) -> list[Chart]:
    """Make a chart of each coefficient and each SEM, named as its column is."""
    names = [name for name in (*ALL_COEFFICIENTS, *SEMS) if name in table]
    return [replace(chart(table, [name], scenario, is_chosen), name=name) for name in names]


def _heading(names: Sequence[str], of_several: str) -> str:
    return PROJECTIONS_TABLE.heading(names[0]) if len(names) == 1 else of_several


def _axis_range(table: pd.DataFrame, names: Sequence[str]) -> tuple[float, float | None]:
    """Return the limits of the axis of values. Coefficients fall below 0 only where negative components are kept."""
    if names[0] in SEMS:
        return 0, None
    return min(0, 1.05 * table[list(names)].min().min()), 1.02


def _about_intervals(drawn_as: str, table: pd.DataFrame, names: Sequence[str], confidence: float | None) -> str:
    has_intervals = any(table[f"{name}_low"].notna().any() for name in names)
    return f"{drawn_as} are {level(confidence)} intervals" if confidence and has_intervals else ""


def _in_words(by_facet: pd.Series) -> list[str]:
    """Word one design's sizes, such as '3 coders', leaving out the facets that it lacks."""
    return [count_of(size, str(facet)) for facet, size in by_facet.dropna().items()]


def key_below(ax: Any, entries: Sequence[tuple[Any, str]], remarks: Sequence[str]) -> None:
    """Draw a legend under the axes, where it hides nothing."""
    from matplotlib.transforms import offset_copy

    longest = max((len(label) for _, label in entries), default=0)
    if longest <= 18:
        n_columns = 3
    elif longest <= 32:
        n_columns = 2
    else:
        n_columns = 1
    ax.legend(
        [handle for handle, _ in entries],
        [safe(label, 70) for _, label in entries],
        title="\n".join(filter(None, remarks)) or None,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.get_figure(), y=-32, units="points"),
        ncols=n_columns,
        fontsize=9,
        title_fontsize=9,
        frameon=False,
    )


class _Line(NamedTuple):
    label: str
    name: str  # of the column that is drawn
    rows: pd.DataFrame


def _lines_by_size(table: pd.DataFrame, name: str, facets: Sequence[str]) -> tuple[list[_Line], str]:
    """Return a line for each combination of these facets' sizes, while colours last, and a remark on the rest."""
    groups = list(table.groupby([f"n_{facet}" for facet in facets]))
    lines = []
    for place in np.unique(np.linspace(0, len(groups) - 1, len(SERIES)).round().astype(int)):
        key, rows = groups[place]
        lines.append(_Line(", ".join(map(count, key, facets)), name, rows))
    left_out = f"{len(lines)} of {len(groups):,} lines are drawn" if len(lines) < len(groups) else ""
    return lines, left_out


def _curves_chart(table: pd.DataFrame, names: Sequence[str], confidence: float | None) -> Chart:
    """Chart the figures against the size that varies most, with a line for each value of the other sizes."""
    by_facet = facet_sizes(table)
    along, *others = sorted(by_facet, key=lambda facet: -by_facet[facet].nunique())
    varied = [facet for facet in others if by_facet[facet].nunique() > 1]
    held = [facet for facet in others if facet not in varied and by_facet[facet].notna().all()]
    if varied:
        names = names[:1]
        lines, left_out = _lines_by_size(table, names[0], varied)
    else:
        lines = [_Line(PROJECTIONS_TABLE.heading(name), name, table) for name in names]
        left_out = ""
    x_label = f"Number of {plural_of(along)}"
    if held:
        x_label += f", with {join(_in_words(by_facet[held].iloc[0]))}"
    has_bands = len(lines) <= _MOST_BANDS and by_facet[along].nunique() > 1
    remarks = [_about_intervals("Bands" if has_bands else "Bars", table, names, confidence), left_out]
    gaps = np.diff(np.unique(by_facet[along]))
    bar_spacing = min(0.007 * gaps.sum(), 0.1 * gaps.min()) if len(gaps) else 0  # side by side, close to their size

    def draw(ax: Any) -> None:
        entries = []
        for place, ((label, name, rows), (colour, marker)) in enumerate(zip(lines, SERIES, strict=False)):
            points = rows.sort_values(f"n_{along}")[[f"n_{along}", name, f"{name}_low", f"{name}_high"]]
            x, y, low, high = points.to_numpy().T
            if not has_bands:
                x = x + (place - (len(lines) - 1) / 2) * bar_spacing
            step = ceil(len(x) / (_MOST_MARKERS if has_bands else _MOST_ERROR_BARS))
            marked = np.arange(place * step // len(lines), len(x), step)  # of many sizes, each line marks its own
            markevery = list(marked) if len(x) > _MOST_MARKERS else None
            [handle] = ax.plot(x, y, color=colour, marker=marker, markersize=4, markevery=markevery, zorder=3)
            entries.append((handle, label))
            if has_bands:
                ax.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)
                ax.plot(x, low, x, high, color=colour, linewidth=0.6, linestyle=(":", "--")[place])
            else:
                ax.vlines(x[marked], low[marked], high[marked], color=colour, linewidth=0.8, alpha=0.6)
        ax.set(xlabel=safe(x_label, 80), ylabel=_heading(names, "Coefficient"))
        ax.set_ylim(_axis_range(table, names))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.grid(axis="y", color=GRID)
        key_below(ax, entries, remarks)

    title = f"{_heading(names, 'Reliability')} by number of {plural_of(along)}"
    return Chart("curves", title, draw, height=3.8 + 0.1 * len(lines))


def _points_chart(table: pd.DataFrame, names: Sequence[str], confidence: float | None) -> Chart:
    """Chart the figures of each design on a row of its own."""
    shown = table.head(_MOST_DESIGNS)
    labels = []
    for _, design in facet_sizes(shown).iterrows():
        label = textwrap.fill(printable(", ".join(_in_words(design))), 34, max_lines=4, placeholder="…")
        labels.append(label.replace("$", r"\$"))  # or matplotlib would read the user's names as mathematics
    remarks = [_about_intervals("Bars", shown, names, confidence)]
    if len(shown) < len(table):
        remarks.append(f"The first {len(shown)} of {len(table):,} designs are drawn")

    def draw(ax: Any) -> None:
        entries = []
        for place, (name, (colour, marker)) in enumerate(zip(names, SERIES, strict=False)):
            y = np.arange(len(shown)) + 0.3 * (place - (len(names) - 1) / 2)
            ax.hlines(y, shown[f"{name}_low"], shown[f"{name}_high"], color=colour, linewidth=1)
            [handle] = ax.plot(shown[name], y, color=colour, marker=marker, linestyle="")
            entries.append((handle, PROJECTIONS_TABLE.heading(name)))
        ax.set_yticks(range(len(shown)), labels, fontsize=9)
        ax.set(xlabel=_heading(names, "Coefficient"), xlim=_axis_range(shown, names), ylim=(len(shown) - 0.4, -0.6))
        ax.grid(axis="x", color=GRID)
        key_below(ax, entries, remarks)

    line_breaks = max(label.count("\n") for label in labels)
    height = 1.8 + (0.32 + 0.12 * line_breaks) * len(shown)
    return Chart("curves", f"{_heading(names, 'Reliability')} of each design", draw, height)
