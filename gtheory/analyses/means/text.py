"""The table of means, its section and its notes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, with_interval
from gtheory.design.nouns import plural_of
from gtheory.render import charts
from gtheory.render.columns import decimals, numbers, words
from gtheory.render.document import Block, Bullets, Chart, Column, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView

MEANS_TABLE = TableSpec(
    "means",
    "Means",
    [
        tables.count("n", "Scores"),
        tables.estimate("mean"),
        tables.number("std_error", "Standard error"),
        tables.number("df", "df", ".1f"),
        tables.text("limited_by"),
        tables.number("naive_error", "Standard error if scores were independent"),
        tables.number("share_*", "Share of {name}"),
    ],
    others="text",  # a column for each facet
)
PLAIN_MEANS = Note(
    "plain_means",
    "The data are unbalanced and the means are plain ones, so levels may differ through what they met. "
    "A diagnosis gives each level's bias on like material.",
)
REPEATS_AVERAGED = Note(
    "repeats_averaged", "Some cells have more repeats than others, so each cell's repeats were averaged first."
)
_MOST_ROWS = 60
_MOST_LABELS = 6
_NOTABLE = 0.05  # the usual formula is remarked on where it is off by this part; a convention


class About(NamedTuple):
    """What a table of means is of."""

    score: str
    is_one_class: bool
    facets: Sequence[str]  # none for the overall mean
    random: Sequence[str]
    fixed: Sequence[str]
    confidence: float | None


def commonest_labels(shown: int, total: int) -> Note:
    return Note("commonest_labels", f"Shares are given for the {shown} commonest of the {total:,} labels.")


def _names(index: pd.Index) -> list[str]:
    if index.nlevels == 1:
        return [str(key) for key in index]
    return [" x ".join(map(str, key)) for key in index]


def _grid(table: pd.DataFrame) -> pd.DataFrame:
    """Arrange the means with the facet that has most levels down the side, and the others across, lowest first."""
    index = table.index
    if index.nlevels == 1:
        return table["mean"].sort_values(kind="stable").to_frame("")
    side = max(index.names, key=lambda facet: index.get_level_values(facet).nunique())
    others = index.droplevel(index.names.index(side))
    across = pd.Index(_names(others), name=" x ".join(map(str, others.names)))
    means = pd.Series(table["mean"].to_numpy(), pd.MultiIndex.from_arrays([index.get_level_values(side), across]))
    rows = means.groupby(level=0).mean().sort_values(kind="stable").index
    columns = means.groupby(level=1).mean().sort_values(kind="stable").index
    shown = charts.ends(columns, charts.MOST_SERIES)
    grid = means[across.isin(shown)].unstack().reindex(index=rows, columns=shown)
    heading = str(across.name)
    if len(shown) < len(columns):
        heading += f" (lowest and highest {len(shown)} of {len(columns):,})"
    return grid.dropna(how="all").rename_axis(columns=heading)


def means_chart(table: pd.DataFrame, score: str) -> Chart:
    return charts.interaction(_grid(table), f"Mean {score} by {join(table.index.names)}", f"Mean {score}")


def _level_columns(table: pd.DataFrame) -> list[Column]:
    facets = enumerate(table.index.names)
    return [words(str(facet), table.index.get_level_values(place)) for place, facet in facets if facet is not None]


def _shares_exhibit(table: pd.DataFrame, headings: Mapping[str, str], caption: str, left_out: str) -> Exhibit:
    """Show a row for each combination of levels, with the columns in `headings`. `left_out` speaks of any others."""
    shown = table.head(_MOST_ROWS)
    columns = _level_columns(shown)
    columns += TableView(MEANS_TABLE, shown).columns(["n"])
    columns += [numbers(heading, shown[name]) for name, heading in headings.items()]
    whole = table.copy if left_out or len(shown) < len(table) else None
    return Exhibit(caption, columns, footnote=left_out, name=MEANS_TABLE.name, whole=whole, total_rows=len(table))


def _grid_exhibit(table: pd.DataFrame, grid: pd.DataFrame, caption: str) -> Exhibit:
    format = decimals(table["mean"])
    columns = [words(str(grid.index.name), grid.index)]
    columns += [numbers(str(name), grid[name], format) for name in grid]
    basis = count(table["n"].max(), "score")
    if table["n"].nunique() > 1:
        basis = f"{table['n'].min():,} to {basis}"
    return Exhibit(caption, columns, footnote=f"Each mean is of {basis}.")


def _shares_section(table: pd.DataFrame, about: About) -> Section:
    by = join(table.index.names) if about.facets else ""
    scope = f"by {by}" if by else "over all the data"
    shares = table.drop(columns=["n", "mean"])
    labels = {name: name.removeprefix("share_") for name in shares.columns}
    counts = shares.mul(table["n"], axis=0)
    commonest = {name: labels[name] for name in counts.sum().nlargest(_MOST_LABELS).index}
    left_out = ""
    if len(commonest) < len(labels):
        left_out = f'The {len(commonest)} commonest labels; the table "means" has more.'
    details: list[Block] = [_shares_exhibit(table, commonest, f"Share of each label, {scope}", left_out)]
    has_every_label = (shares.sum(axis=1) > 1 - 1e-9).all()
    if by and about.is_one_class and has_every_label:  # the chart divides by each row's total
        counts = counts.set_axis(_names(table.index)).rename(columns=labels)
        details.append(charts.heat_map(counts, "interaction", f"Labels by {by}", by, "Label"))
    return Section("Means", [Paragraph(f"Labels have no mean, so each label's share is given {scope}.")], details)


def _allowance(about: About) -> str:
    """Say what an interval is about: 'other tasks and runs, with these same judges'."""
    same = f", with these same {join(map(plural_of, about.fixed))}" if about.fixed else ""
    return f"other {join(map(plural_of, about.random))}{same}"


def _error_points(table: pd.DataFrame, about: About) -> list[Block]:
    """Say what the errors allow for, which facet limits them, and how the usual formula compares."""
    known = table[table["std_error"].notna()]
    if known.empty:
        return [Paragraph("There is no interval, since no facet is left to vary.")]
    is_one = len(table) == 1
    subject = f"The standard error, {figure(known['std_error'].iloc[0], 3)}, allows" if is_one else "The errors allow"
    points = [(f"{subject} for {_allowance(about)}.", "")]
    limits = known["limited_by"].value_counts()
    if len(about.random) > 1:
        which = "it" if is_one else f"{limits.iloc[0]:,} of the {count(len(table), 'interval')}"
        points.append((f"More {plural_of(limits.index[0])} would do most to narrow {which}.", ""))
    narrower = (1 - known["naive_error"] / known["std_error"].where(known["std_error"] > 0)).median()
    if abs(narrower) >= _NOTABLE:
        by = f"{abs(narrower):.0%} too {'narrow' if narrower > 0 else 'wide'}"
        gives = f"gives {figure(known['naive_error'].iloc[0], 3)}, which is" if is_one else "is typically"
        points.append((f"The usual formula, which takes every score to be independent, {gives} {by}.", ""))
    if not is_one:
        points.append(("Two levels can differ although their intervals overlap.", "`compare` tests that."))
    return [Bullets(points)]


def _means_exhibit(table: pd.DataFrame, about: About, caption: str) -> Exhibit:
    shown = table.head(_MOST_ROWS)
    view = TableView(MEANS_TABLE, shown, confidence=about.confidence)
    names = ["n", "mean", "std_error", "limited_by"] if table["std_error"].notna().any() else ["n", "mean"]
    whole = table.copy if len(shown) < len(table) else None
    columns = [*_level_columns(shown), *view.columns(names)]
    return Exhibit(caption, columns, name=MEANS_TABLE.name, whole=whole, total_rows=len(table))


def section(table: pd.DataFrame, about: About) -> Section:
    """Give the mean, or the range of the means with a table and a chart. For labels, give their shares."""
    if table["mean"].isna().all():
        return _shares_section(table, about)
    score = about.score
    points = _error_points(table, about)
    if not about.facets:
        row = table.iloc[0]
        mean = with_interval(row["mean"], row["low"], row["high"], about.confidence, partial(figure, digits=4))
        answer = Paragraph(f"The mean {score} is {mean}.", is_lead=True)
        return Section("Means", [answer, *points], [_means_exhibit(table, about, f"Mean {score}")])
    by = join(table.index.names)
    ranked = table.sort_values("mean", kind="stable")
    ends = ranked.iloc[[0, -1]]
    low, high = (f"{figure(mean, 4)} for {name}" for mean, name in zip(ends["mean"], _names(ends.index), strict=True))
    answer = Paragraph(f"By {by}, the mean {score} runs from {low} to {high}.", is_lead=True)

    caption = f"Mean {score} by {by}, lowest first"
    grid = _grid(table)
    holds_every_mean = grid.count().sum() == len(table)
    if table.index.nlevels > 1 and len(grid) <= _MOST_ROWS and holds_every_mean:
        return Section("Means", [answer], [_grid_exhibit(table, grid, caption), means_chart(table, score)])
    return Section("Means", [answer, *points], [_means_exhibit(ranked, about, caption), means_chart(table, score)])


def method(table: pd.DataFrame, about: About) -> Method:
    is_label = table["mean"].isna().all()
    what = "each label's share" if is_label else f"the mean {about.score}"
    by = f" by {join(table.index.names)}" if about.facets else ""
    tabulated = f"We tabulated {what}{by}."
    if is_label or table["std_error"].isna().all():
        return Method(tabulated)
    errors = f"Standard errors allow for {_allowance(about)}. In an interval, each facet has its own Student's t."
    return Method(f"{tabulated} {errors}")
