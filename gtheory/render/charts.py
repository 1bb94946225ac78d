"""The charts, each drawn from a result's tables. Colours are Okabe and Ito's, and never the only cue.

Blue is an estimate, red is trouble, green is a plan, and a black dashed line is a mark to reach.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gtheory.core.wording import figure, join, money, printable
from gtheory.render.document import Chart

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, BLACK = "#6B7280", "#000000"
GRID = "#e5e7eb"
_GUIDE = "#d1d5db"  # a line to compare with
_FAINT = "#c4c9d1"  # lines behind the points
SERIES = list(zip((BLUE, ORANGE, PURPLE, SKY, GREY, BLACK), "os^DvP", strict=True))
_MOST_BARS = 20
_MOST_STUDIES = 60
_MOST_ROWS = 25
_MOST_COLUMNS = 12
_MOST_NAMES = 8
_ALL_NAMED = 12  # up to this many levels, each is named in a chart
MOST_SERIES = len(SERIES)
_MOST_MEANS = 40


def safe(text: Any, most: int = 40) -> str:
    """A label that matplotlib will not read as mathematics."""
    text = printable(str(text))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def _legend(ax: Any, entries: Sequence[tuple[Any, str]], place: str = "best") -> None:
    if entries:
        ax.legend(
            [handle for handle, _ in entries],
            [safe(label) for _, label in entries],
            loc=place,
            fontsize=9,
            framealpha=0.85,
        )


def _rows(ax: Any, labels: Sequence[Any]) -> None:
    ax.set_yticks(range(len(labels)), [safe(label, 44) for label in labels], fontsize=9)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _dots(ax: Any, table: pd.DataFrame, axis: str) -> None:
    """Draw each row's estimate as a dot, on a line from its low to its high."""
    ax.hlines(range(len(table)), table["low"], table["high"], color=BLUE)
    ax.plot(table["estimate"], range(len(table)), "o", color=BLUE)
    _rows(ax, list(table.index))
    ax.set_xlabel(axis)
    ax.grid(axis="x", color=GRID)


def share_bars(table: pd.DataFrame, title: str, axis: str, signal: Collection[str] = (), name: str = "shares") -> Chart:
    """Chart shares as bars. `table` has percent, low and high for each effect. Those in `signal` are set apart."""
    shown = table.sort_values("percent", ascending=False).head(_MOST_BARS)
    shown = pd.concat([shown[shown.index.isin(signal)], shown[~shown.index.isin(signal)]]).fillna({"percent": 0})

    def draw(ax: Any) -> None:
        is_signal = shown.index.isin(signal)
        places = np.arange(len(shown))
        entries = []
        for chosen, colour, hatch, label in (
            (is_signal, SKY, "//", "signal"),
            (~is_signal, ORANGE if signal else SKY, "", "error"),
        ):
            if chosen.any():
                bars = ax.barh(places[chosen], shown["percent"][chosen], 0.7, color=colour, hatch=hatch, edgecolor="w")
                entries.append((bars, label))
        ax.hlines(places, shown["low"], shown["high"], color="black", linewidth=1)
        for place, percent in zip(places, shown["percent"], strict=True):
            ax.text(
                1.16, place, f"{percent:.1f}%", transform=ax.get_yaxis_transform(), ha="right", va="center", fontsize=9
            )
        _rows(ax, list(shown.index))
        ax.set_xlim(min(0, shown["percent"].min()), 1.03 * max(shown[["percent", "high"]].max().max(), 1))
        ax.set_xlabel(axis + (f" (largest {len(shown)} of {len(table)})" if len(shown) < len(table) else ""))
        _legend(ax, entries if signal else [], "lower right")

    largest = shown["percent"].nlargest(3)
    finding = f"Largest: {join(f'{effect} ({percent:.0f}%)' for effect, percent in largest.items())}."
    return Chart(name, title, draw, 1.1 + 0.28 * len(shown), finding)


def frontier(table: pd.DataFrame, best: pd.DataFrame, coefficient: str, target: float | None) -> Chart:
    """Chart the most that each cost buys, with a star on the plan."""
    is_margin = coefficient == "margin"

    def draw(ax: Any) -> None:
        steps = ax.step(table["cost"], table[coefficient], where="post", color=BLUE, marker="o", markersize=3)[0]
        entries = [(steps, "best for the cost")]
        ax.fill_between(
            table["cost"],
            table[f"{coefficient}_low"],
            table[f"{coefficient}_high"],
            step="post",
            color=BLUE,
            alpha=0.13,
            linewidth=0,
        )
        if len(best):
            mark = ax.plot(best["cost"], best[coefficient], "*", color=GREEN, markersize=14)[0]
            entries.append((mark, f"the plan, at {money(best['cost'].iloc[0])}"))
        name = "Share of majority labels repeated" if coefficient == "vote" else coefficient.capitalize()
        ax.set(xlabel="Cost", ylabel=name.replace("_", " "), ylim=(0, None if is_margin else 1.02))
        ax.grid(axis="y", color=GRID)
        if target is not None:
            entries.append((ax.axhline(target, color="black", linestyle="--", linewidth=1), f"target {target:g}"))
        _legend(ax, entries, "upper right" if is_margin else "lower right")

    bought = {"power": "power", "margin": "precision"}.get(coefficient, "reliability")
    return Chart("frontier", f"What {bought} costs", draw)


def bias_and_noise(table: pd.DataFrame, facet: str, is_label: bool) -> Chart:
    """Chart a facet's levels by their bias and their noise, and name those that are flagged where there is room."""

    def draw(ax: Any) -> None:
        flagged = table[table["flagged"]]
        rest = table[~table["flagged"]]
        ax.axvline(0, color=_GUIDE, linewidth=1)
        barred = table if len(table) <= 40 else flagged.head(40)
        ax.hlines(barred["noise"], barred["low"], barred["high"], color=_FAINT, linewidth=0.8, zorder=1)
        ax.vlines(barred["bias"], barred["noise_low"], barred["noise_high"], color=_FAINT, linewidth=0.8, zorder=1)
        entries = []
        for part, colour, marker, label in ((rest, BLUE, "o", "not flagged"), (flagged, RED, "^", "flagged")):
            if len(part):
                size = 28 if len(part) < 100 else 9
                points = ax.scatter(part["bias"], part["noise"], s=size, color=colour, marker=marker, alpha=0.85)
                entries.append((points, label))
        spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
        named: list[Any] = []
        is_small = len(table) <= _ALL_NAMED
        for row in (table if is_small else flagged).sort_values("flagged", ascending=False).itertuples():
            at = np.array([row.bias, row.noise]) / spans
            is_crowded = any((np.abs(at - other) < (0.11, 0.05)).all() for other in named)
            if not is_crowded and (is_small or len(named) < _MOST_NAMES):
                ax.annotate(safe(row.level, 16), (row.bias, row.noise), (5, 4), textcoords="offset points", fontsize=9)
                named.append(at)
        ax.margins(0.12)
        ax.set(
            xlabel="Largest over- or underuse of a label" if is_label else safe(f"Bias against the median {facet}", 60),
            ylabel="Noise (standard deviation)",
        )
        _legend(ax, entries if len(flagged) else [])

    finding = f"Flagged: {table['flagged'].sum():,} of {len(table):,}."
    return Chart("levels", f"Bias and noise of each {facet}", draw, finding=finding)


def ends(ranked: pd.Index, most: int) -> pd.Index:
    """Keep the first and the last of a ranking that is longer than `most`."""
    return ranked if len(ranked) <= most else ranked[np.r_[: most // 2, -(most // 2) : 0]]


def interaction(grid: pd.DataFrame, title: str, axis: str) -> Chart:
    """Chart a grid of means, lowest row first. Each column is a line, and lines that are not parallel interact."""
    shown = grid.loc[ends(grid.index, _MOST_MEANS)]
    cut = f" (lowest and highest {len(shown)} of {len(grid):,})" if len(shown) < len(grid) else ""

    def draw(ax: Any) -> None:
        lines = [
            ax.plot(means, range(len(shown)), color=colour, marker=marker, markersize=5, linewidth=0.8)[0]
            for (_, means), (colour, marker) in zip(shown.items(), SERIES, strict=False)
        ]
        _rows(ax, list(shown.index))
        ax.set(xlabel=safe(axis, 60), ylabel=safe(grid.index.name) + cut)
        ax.grid(color=GRID)
        if grid.columns.name:
            heading = safe(grid.columns.name, 60)
            ax.legend(lines, list(map(safe, shown.columns)), title=heading, fontsize=9, title_fontsize=9)

    return Chart("interaction", title, draw, max(2.6, 1.2 + 0.2 * len(shown)))


def heat_map(table: pd.DataFrame, name: str, title: str, rows: str, columns: str) -> Chart:
    """Chart counts as percentages of each row. Only the fullest rows and columns are kept."""

    def fullest(totals: pd.Series, most: int) -> Any:
        return np.sort(np.argsort(-totals.to_numpy(), kind="stable")[:most])

    is_square = table.index.equals(table.columns)
    percent = 100 * table.div(table.sum(axis=1).clip(lower=1), axis=0)
    shown = percent.iloc[
        fullest(table.sum(axis=1), _MOST_COLUMNS if is_square else _MOST_ROWS), fullest(table.sum(), _MOST_COLUMNS)
    ]

    def draw(ax: Any) -> None:
        ax.pcolormesh(
            np.arange(shown.shape[1]), np.arange(len(shown)), shown, cmap="Blues", vmin=0, vmax=100, shading="nearest"
        )
        for (row, column), value in np.ndenumerate(shown.to_numpy()):
            if value >= 0.5:
                ax.text(
                    column,
                    row,
                    f"{value:.0f}",
                    ha="center",
                    va="center",
                    fontsize=8,
                    color="white" if value > 55 else "black",
                )
        _rows(ax, [safe(label, 20).replace(r"\$", "$") for label in shown.index])
        slant = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            if max(len(str(c)) for c in shown.columns) > 3
            else {}
        )
        ax.set_xticks(range(shown.shape[1]), [safe(label, 16) for label in shown.columns], fontsize=9, **slant)
        for setter, text, kept, total in zip(
            (ax.set_ylabel, ax.set_xlabel), (rows, columns), shown.shape, table.shape, strict=True
        ):
            setter(safe(text + (f" (top {kept} of {total:,})" if kept < total else ""), 60))
        ax.spines[:].set_visible(False)

    return Chart(name, f"{title} (% of each row)", draw, max(2.6, 1.5 + 0.24 * len(shown)))


def means(table: pd.DataFrame, name: str, thing: str, axis: str, most: int) -> Chart:
    """Chart the first `most` rows of a table that has estimate, low and high, the highest first."""
    top = table.head(most)

    which = f"the top {len(top)}" if len(top) < len(table) else f"each {thing}"
    title = f"{axis} of {which}" + (", with its interval" if top["low"].notna().any() else "")
    first, last = (f"{figure(top['estimate'].iloc[place])} for {top.index[place]}" for place in (0, -1))
    return Chart(name, title, lambda ax: _dots(ax, top, axis), 1.1 + 0.22 * len(top), f"From {first} to {last}.")


def intervals(table: pd.DataFrame, name: str, title: str, axis: str) -> Chart:
    """Chart estimates with their intervals. `table` has estimate, low and high."""

    def draw(ax: Any) -> None:
        _dots(ax, table, axis)
        ax.set_xlim(min(0, ax.get_xlim()[0]), 1.02)

    return Chart(name, title, draw, 1.1 + 0.28 * len(table))


def votes(table: pd.DataFrame) -> Chart:
    """Chart how often another panel's majority would differ, by the size of the panel."""

    def draw(ax: Any) -> None:
        ordered = table.sort_index()
        entries = []
        ax.plot(ordered.index, 100 * ordered["change"], color=_FAINT, zorder=1)
        for (method, part), (colour, marker) in zip(ordered.groupby("method", sort=False), SERIES, strict=False):
            ax.vlines(part.index, 100 * part["low"], 100 * part["high"], color=colour)
            entries.append((ax.plot(part.index, 100 * part["change"], marker, color=colour)[0], str(method)))
        if len(alike := 100 * ordered["change_if_alike"].dropna()):
            line = ax.plot(alike.index, alike, "^--", color=GREY, markerfacecolor="white")[0]
            entries.append((line, "if all items are equally hard"))
        ax.set(xlabel="Coders on a panel", ylabel="Items whose label changes (%)", ylim=(0, None))
        if len(table) <= 15:
            ax.set_xticks(ordered.index)
        ax.grid(axis="y", color=GRID)
        _legend(ax, entries)

    return Chart("votes", "How often another panel's majority would differ", draw)


def simulated_votes(table: pd.DataFrame) -> Chart:
    """Chart the same for simulated labels, with a band for each number of labels and kappa."""

    def draw(ax: Any) -> None:
        entries = []
        parts = table.sort_values("coders").groupby(["categories", "kappa"])
        for ((categories, kappa), part), (colour, marker) in zip(parts, SERIES, strict=False):
            coders = part["coders"]
            varied = 100 * part["change"]
            alike = 100 * part["change_if_alike"]
            ax.fill_between(coders, alike, varied, color=colour, alpha=0.1, linewidth=0)
            ax.plot(coders, alike, "--", color=colour, marker=marker, markerfacecolor="white")
            line = ax.plot(coders, varied, color=colour, marker=marker)[0]
            entries.append((line, f"{categories} labels, kappa {kappa:g}"))
        for style, face, label in (("o-", "grey", "items vary in difficulty"), ("o--", "white", "items equally hard")):
            entries.append((ax.plot([], [], style, color="grey", markerfacecolor=face)[0], label))
        cut = f" (first {len(SERIES)} of {parts.ngroups} cases)" if parts.ngroups > len(SERIES) else ""
        ax.set(xlabel="Coders on a panel" + cut, ylabel="Items whose label changes (%)", ylim=(0, None))
        ax.locator_params(axis="x", integer=True)
        _legend(ax, entries)

    return Chart("votes", "How often another panel's majority would differ (simulated)", draw)


def forest(studies: pd.DataFrame, pooled: pd.Series, rows: str) -> Chart:
    """Draw a forest plot. Of many studies, the rates are sorted and go unnamed. `rows` says what they are."""
    shown = studies if len(studies) <= _MOST_STUDIES else studies.sort_values("rate")
    step = max(1.0, len(shown) / _MOST_STUDIES)

    def draw(ax: Any) -> None:
        places = np.arange(len(shown)) / step
        last = len(shown) / step + 0.3
        ax.axvline(100 * pooled["rate"], color=_GUIDE, linewidth=1)
        ax.hlines(places, 100 * shown["low"], 100 * shown["high"], color=BLUE, linewidth=1 / step)
        ax.scatter(
            100 * shown["rate"],
            places,
            s=(8 + 45 * shown["weight"] / shown["weight"].max()) / step**2,
            marker="s",
            color=BLUE,
        )
        low, rate, high = 100 * pooled[["low", "rate", "high"]].fillna(pooled["rate"])
        ax.fill([low, rate, high, rate], [last, last - 0.35, last, last + 0.35], color=BLACK)
        ax.hlines(last + 1, 100 * pooled["prediction_low"], 100 * pooled["prediction_high"], color=BLACK)
        ticks = (
            list(zip(places, shown.index, strict=True))
            if step == 1
            else [(places.mean(), f"{len(shown):,} {rows}, by rate")]
        )
        ticks.append((last, "Pooled"))
        if np.isfinite(pooled["prediction_low"]):
            ticks.append((last + 1, "A new study"))
        ax.set_yticks([place for place, _ in ticks], [safe(label, 28) for _, label in ticks], fontsize=9)
        ax.set(ylim=(last + 1.8, -0.8), xlabel="Agreement (%)")

    return Chart(
        "forest", "Agreement in each study, and pooled", draw, min(1.5 + 0.2 * len(shown), 13.5 if step == 1 else 7)
    )


def shares_chart(shares: pd.DataFrame, signal: Collection[str] = ()) -> Chart:
    return share_bars(shares, "Where the variance lies", "Share of all variance (%)", signal)
