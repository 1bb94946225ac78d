"""The tables, prose and chart of agreement over time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.agreement.drift import FEWEST
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, quote
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.periods import Periods
from gtheory.render.charts import BLUE, GRID, RED, safe
from gtheory.render.document import Block, Chart, Paragraph
from gtheory.render.tables import exhibit

_MOST_NAMED = 3
_MOST_ROWS = 30
_MOST_TESTS = 8
_MOST_TICKS = 13

METHOD = (
    "Later periods were tested against earlier ones for a fall in agreement, for the team and for each coder against "
    "the others on the same items, by one-sided intersection-union tests (Berger, 1982) with Bonferroni's "
    "correction (Dunn, 1961) at 5%."
)
PERIODS_TABLE = TableSpec(
    "periods",
    "Agreement in each period",
    [
        tables.text("period"),
        tables.count("n_items", "Items"),
        tables.number("pairwise", "Pairwise agreement", ".3f"),
        tables.estimate("alpha", "Alpha", ".3f"),
    ],
)
DRIFT_TABLE = TableSpec(
    "drift",
    "Tests for a fall in agreement",
    [
        tables.text("period", "From"),
        tables.text("coder"),
        tables.number("before", format=".3f"),
        tables.number("after", "Since", ".3f"),
        tables.number("change", format=".3f"),
        tables.p_value(),
        tables.text("flagged"),
        tables.text("mix_changed", "Mix changed too", words={"no": ""}),
    ],
    note="A row with no coder is the team's alpha. A coder's figure is their agreement with the others, where 0 is "
    "chance and 1 is perfect. The p-values allow for the number of coders and periods.",
)


def _when(periods: Periods, name: str) -> str:
    if periods.step == "week":
        return f"the week of {name}"
    return f"{periods.column} {name}" if len(name) < 4 and periods.column[0].lower() != name[0].lower() else name


def _of_team(periods: Periods, team: pd.DataFrame) -> str:
    if team.empty:
        return f"It cannot be told: that takes two periods, each with {FEWEST} items that were labelled twice."
    row = team.iloc[0]
    if row[["before", "after"]].isna().any():
        return "It cannot be told for the team, since the labels do not vary in some periods."
    figures = f"alpha was {row['before']:z.2f} before {_when(periods, row['period'])} and is {row['after']:z.2f} since"
    if row["mix_changed"]:
        return (
            f"Agreement is lower: {figures}. The mix of labels changed too, and with two labels an item these data "
            "cannot tell whether other items or other coding is the cause. With a third label on most items, the test "
            "can allow for the mix."
        )
    if row["flagged"]:
        return f"Yes: {figures}. Read some recent items to see whether they got harder or the coding changed."
    if row["change"] < 0:
        return f"No fall is shown for the team: {figures}, which chance or another mix of items could explain."
    return f"No fall is shown for the team: {figures}."


def verdict(periods: Periods, drift: pd.DataFrame) -> Paragraph:
    """Say whether agreement is slipping, and name the coders who have changed."""
    is_team = drift["coder"].isna()
    coders = drift[~is_team]
    changed = coders[coders["flagged"]].sort_values("change")
    said = ["Is agreement slipping?"]
    for row in changed.head(_MOST_NAMED).itertuples():
        figures = f"from {row.before:z.2f} to {row.after:z.2f}"
        said.append(
            f"The agreement of {row.coder} with the others fell {figures}, from {_when(periods, row.period)} on."
        )
    if len(changed) > _MOST_NAMED:
        said.append(f"So did that of {join(changed['coder'].iloc[_MOST_NAMED:], most=_MOST_NAMED)}.")
    is_shown = bool(drift.loc[is_team, "flagged"].any())
    said.insert(1 if is_shown else len(said), _of_team(periods, drift[is_team]))
    if len(coders) and changed.empty:
        said.append(f"None of the {count(len(coders), 'coder')} tested is shown to have changed more than the rest.")
    elif len(drift) and coders.empty:
        said.append(
            f"No coder could be tested alone: that takes {FEWEST} items with three labels, in each of two periods."
        )
    return Paragraph(" ".join(said))


def _chart(periods: Periods, table: pd.DataFrame, drift: pd.DataFrame) -> Chart:
    starts = drift.loc[drift["coder"].isna() & drift["flagged"], "period"]

    def draw(ax: Any) -> None:
        places = np.arange(len(table))
        ax.vlines(places, table["low"], table["high"], color=BLUE)
        ax.plot(places, table["alpha"], "o-", color=BLUE)
        for place in places[table["period"].isin(starts)]:
            ax.axvline(place - 0.5, color=RED, linestyle="--", label="agreement is lower from here")
            ax.legend(fontsize=9)
        ticks = places[:: -(-len(table) // _MOST_TICKS)]
        names = [safe(name, 20) for name in table["period"].iloc[ticks]]
        slant = {"rotation": 30, "ha": "right"} if max(map(len, names)) > 4 else {}
        ax.set_xticks(ticks, names, fontsize=9, **slant)
        ax.set(xlabel=safe(periods.step or periods.column), ylabel="Krippendorff's alpha")
        ax.set_ylim(min(0, ax.get_ylim()[0]), 1.02)
        ax.grid(axis="y", color=GRID)

    return Chart("periods", "Agreement over time", draw)


def details(periods: Periods, table: pd.DataFrame, drift: pd.DataFrame, confidence: float | None) -> Iterator[Block]:
    yield exhibit(PERIODS_TABLE, table, most=_MOST_ROWS, confidence=confidence)
    yield _chart(periods, table, drift)
    if len(drift):
        order = np.lexsort((drift["change"], ~drift["flagged"], drift["coder"].notna()))
        columns = drift.columns if drift["mix_changed"].any() else drift.columns.drop("mix_changed")
        yield exhibit(DRIFT_TABLE, drift.iloc[order], columns, most=_MOST_TESTS, footnote=DRIFT_TABLE.note)


def notes(labels: ItemCoderLabels, periods: Periods) -> Iterator[Note]:
    if periods.step:
        yield Note("periods_gathered", f"The times in {quote(periods.column)} were gathered by {periods.step}.")
    if labels.items.cross(periods.rows).size > labels.items.size:
        is_early = periods.rows.codes < periods.of_items(labels.items)[labels.items.codes]
        spread = len(np.unique(labels.items.codes[is_early]))
        message = f"{count(spread, 'item')} got labels in several periods. For the team, each counts in its last."
        yield Note("periods_spread", message)
