"""The charts of a D-study: a coefficient or an SEM, by design."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gtheory.documents.charts import SERIES, safe, target_line
from gtheory.documents.document import Chart
from gtheory.documents.headings import HEADINGS
from gtheory.wording import count, join, level, plural, printable

_MOST_DESIGNS = 25  # whose names fit one under another
_MOST_MARKS = 40
_MOST_BANDS, _MOST_ERROR_BARS = 2, 10  # more bands hide each other, so each line then gets up to this many bars


def _measure(names: Sequence[str]) -> str:
    return HEADINGS[names[0]] if len(names) == 1 else "Coefficient"


def _range(table: pd.DataFrame, names: Sequence[str]) -> tuple[float, float | None]:
    """Coefficients fall below 0 only where negative components are kept."""
    return (0, None) if names[0].endswith("_sem") else (min(0, 1.05 * table[list(names)].min().min()), 1.02)


def key_below(ax: Any, entries: Sequence[tuple[Any, str]], remarks: Sequence[str]) -> None:
    """A legend under the axes, where it hides nothing."""
    from matplotlib.transforms import offset_copy

    title, longest = "\n".join(filter(None, remarks)), max((len(label) for _, label in entries), default=0)
    below = offset_copy(ax.transAxes, ax.get_figure(), y=-32, units="points")
    ax.legend(
        [handle for handle, _ in entries],
        [safe(label, 70) for _, label in entries],
        title=title or None,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=3 if longest <= 18 else 2 if longest <= 32 else 1,
        fontsize=9,
        title_fontsize=9,
        frameon=False,
    )


def _has_limits(table: pd.DataFrame, names: Sequence[str]) -> bool:
    return any(table[f"{name}_low"].notna().any() for name in names)


def curves(
    table: pd.DataFrame,
    coefficients: Sequence[str],
    target: float | None = None,
    target_label: str = "target",
    confidence: float | None = None,
) -> Chart:
    """Coefficients, or an SEM, against the size that varies most, with a line for each value of the other sizes."""
    sizes = sorted((c for c in table.columns if c.startswith("n_")), key=lambda c: -table[c].nunique())
    others, facet = [column for column in sizes[1:] if table[column].nunique() > 1], plural(sizes[0][2:])
    lines, left_out = [(HEADINGS[name], name, table) for name in coefficients], ""
    if others:
        coefficients, groups = coefficients[:1], list(table.groupby(others))
        picked = np.unique(np.linspace(0, len(groups) - 1, len(SERIES)).round().astype(int))
        lines = [
            (", ".join(count(size, c[2:]) for c, size in zip(others, key, strict=True)), coefficients[0], part)
            for key, part in (groups[place] for place in picked)
        ]
        left_out = f"{len(lines)} of {len(groups):,} lines are drawn" if len(lines) < len(groups) else ""
    held = join(count(table[c].iloc[0], c[2:]) for c in sizes[1:] if c not in others and table[c].notna().all())
    has_bands = len(lines) <= _MOST_BANDS and table[sizes[0]].nunique() > 1
    gaps = np.diff(np.unique(table[sizes[0]]))
    apart = (
        min(0.007 * gaps.sum(), 0.1 * gaps.min()) if len(gaps) else 0
    )  # bars stand side by side, close to their size
    spread = f"{'Bands' if has_bands else 'Bars'} are {level(confidence)} intervals" if confidence else ""

    def draw(ax: Any) -> None:
        entries = []
        for place, ((label, name, part), (colour, marker)) in enumerate(zip(lines, SERIES, strict=False)):
            x, y, low, high = part.sort_values(sizes[0])[[sizes[0], name, f"{name}_low", f"{name}_high"]].to_numpy().T
            step = -(-len(x) // (_MOST_MARKS if has_bands else _MOST_ERROR_BARS))
            marked = np.arange(place * step // len(lines), len(x), step)  # of many sizes, each line marks its own
            x = x if has_bands else x + (place - (len(lines) - 1) / 2) * apart
            every = list(marked) if len(x) > _MOST_MARKS else None
            line = ax.plot(x, y, color=colour, marker=marker, markersize=4, markevery=every, zorder=3)[0]
            entries.append((line, label))
            if has_bands:
                ax.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)
                ax.plot(x, low, x, high, color=colour, linewidth=0.6, linestyle=(":", "--")[place])
            else:
                ax.vlines(x[marked], low[marked], high[marked], color=colour, linewidth=0.8, alpha=0.6)
        ax.set(
            xlabel=safe(f"Number of {facet}" + (f", with {held}" if held else ""), 80), ylabel=_measure(coefficients)
        )
        ax.set_ylim(_range(table, coefficients))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.grid(axis="y", color="#e5e7eb")
        remarks = [spread * _has_limits(table, coefficients), left_out]
        key_below(ax, entries + target_line(ax, target, target_label), remarks)

    what = "Reliability" if len(coefficients) > 1 else _measure(coefficients)
    return Chart("curves", f"{what} by number of {facet}", draw, 3.8 + 0.1 * len(lines))


def designs(
    table: pd.DataFrame,
    coefficients: Sequence[str],
    target: float | None = None,
    target_label: str = "target",
    confidence: float | None = None,
) -> Chart:
    """Coefficients, or an SEM, of designs that were chosen one by one, and so lie on no curve."""
    shown = table.head(_MOST_DESIGNS)
    sizes = shown.filter(regex="^n_").to_dict("records")
    labels = [", ".join(count(n, name[2:]) for name, n in own.items() if np.isfinite(n)) for own in sizes]
    labels = [textwrap.fill(printable(label), 34, max_lines=4, placeholder="…").replace("$", r"\$") for label in labels]
    spread = f"Bars are {level(confidence)} intervals" if confidence and _has_limits(shown, coefficients) else ""
    left_out = f"The first {len(shown)} of {len(table):,} designs are drawn" if len(shown) < len(table) else ""

    def draw(ax: Any) -> None:
        entries = []
        for place, (name, (colour, marker)) in enumerate(zip(coefficients, SERIES, strict=False)):
            y = np.arange(len(shown)) + 0.3 * (place - (len(coefficients) - 1) / 2)
            ax.hlines(y, shown[f"{name}_low"], shown[f"{name}_high"], color=colour, linewidth=1)
            entries.append((ax.plot(shown[name], y, color=colour, marker=marker, linestyle="")[0], HEADINGS[name]))
        if target is not None:
            entries.append(
                (ax.axvline(target, color="black", linestyle="--", linewidth=1), f"{target_label} {target:g}")
            )
        ax.set_yticks(range(len(shown)), labels, fontsize=9)
        ax.set(xlabel=_measure(coefficients), xlim=_range(shown, coefficients), ylim=(len(shown) - 0.4, -0.6))
        ax.grid(axis="x", color="#e5e7eb")
        key_below(ax, entries, [spread, left_out])

    what, lines = "Reliability" if len(coefficients) > 1 else _measure(coefficients), max(t.count("\n") for t in labels)
    return Chart("curves", f"{what} of each design", draw, 1.8 + (0.32 + 0.12 * lines) * len(shown))
