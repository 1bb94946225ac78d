"""The table, the sentences and the notes on groups of coders."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gtheory.analyses.agreement.coder_groups import LEVEL
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, quote, quoted
from gtheory.render.document import Block, Paragraph
from gtheory.render.tables import exhibit

CODER_GROUPS_TABLE = TableSpec(
    "coder_groups",
    "Agreement within and between groups of coders",
    [
        tables.text("a", "Group"),
        tables.text("b", "With"),
        tables.count("n_coders", "Coders"),
        tables.count("n_items", "Items"),
        tables.estimate("alpha", "Alpha", ".3f"),
        tables.text("label"),
        tables.number("difference", "Gap"),
        tables.p_value("p_use", "p of the gap"),
        tables.p_value("p_items", "p of single items"),
        tables.p_value("p_value", "p"),
        tables.text("flagged", "Differ"),
    ],
)
METHOD = (
    "Groups of coders were compared on the items that both labelled, by their mean gap and their energy distance "
    "(Székely & Rizzo, 2013), with jackknife t tests over coders and Bonferroni's correction (Dunn, 1961)."
)
_MOST_PAIRS = 2  # that are put into words
_MOST_ROWS = 21


def _how(row: pd.Series) -> str:
    a, b = quote(row["a"]), quote(row["b"])
    if not row["p_use"] < LEVEL:
        return f"Coders in {a} and in {b} agree less with each other than with their own group."
    gap = abs(row["difference"])
    if row["label"]:
        side = "more" if row["difference"] > 0 else "less"
        what = f"give {quote(row['label'])} {side} often than those in {b}, by {figure(100 * gap, 2)} in 100 labels"
    else:
        what = f"score {figure(gap, 2)} {'higher' if row['difference'] > 0 else 'lower'} than those in {b}"
    return f"On the same items, coders in {a} {what}."


def differences(table: pd.DataFrame, column: str) -> list[Block]:
    """Say which groups differ, and nothing if none is shown to."""
    flagged = table[table["flagged"]].sort_values("p_value", kind="stable")
    if flagged.empty:
        return []
    sentences = [f"The groups in {quote(column)} differ by more than coders do anyway."]
    sentences += [_how(row) for _, row in flagged.head(_MOST_PAIRS).iterrows()]
    if len(flagged) > _MOST_PAIRS:
        sentences.append(f'The table "coder_groups" has all {len(flagged)} pairs that differ.')
    sentences.append("This does not say who is right. The overall figures are for this mix of groups.")
    return [Paragraph(" ".join(sentences))]


def answer(table: pd.DataFrame, column: str) -> list[Block]:
    if table["p_value"].isna().all():
        return [Paragraph(f"The groups in {quote(column)} cannot be tested against each other.")]
    unshown = f"The groups in {quote(column)} are not shown to differ by more than coders do anyway."
    return differences(table, column) or [Paragraph(f"{unshown} With few coders, a real gap can be missed.")]


def details(table: pd.DataFrame, confidence: float | None) -> Iterator[Block]:
    is_label = (table["label"] != "").any()
    footnote = (
        "Between two groups, alpha is for one coder from each, on the items that both labelled. The gap is the first "
        f"group's {'share of the label' if is_label else 'mean score'} less the second's. p tests that gap, and "
        "whether the groups part ways on single items. It takes the coders as the sample, and allows for the number "
        "of tests."
    )
    if confidence:
        footnote += " Intervals allow for other items with the same coders."
    columns = ["a", "b", "n_items", "alpha", *(["label"] if is_label else []), "difference", "p_value"]
    yield exhibit(CODER_GROUPS_TABLE, table, columns, most=_MOST_ROWS, footnote=footnote, confidence=confidence)


def notes(table: pd.DataFrame, column: str, ungrouped: Sequence[str]) -> Iterator[Note]:
    if len(ungrouped):
        message = f"{quote(column)} is blank for {count(len(ungrouped), 'coder')} ({quoted(ungrouped, most=3)})"
        yield Note("coders_without_group", f'{message}, whose labels count everywhere but in "coder_groups".')
    untested = table[(table["a"] != table["b"]) & np.isnan(table["p_value"])]
    if len(untested):
        pairs = quoted(untested["a"] + " / " + untested["b"], most=3)
        reason = "it needs two coders or more from each group, on items that both groups labelled"
        yield Note("groups_untested", f"There is no test of {pairs} in {quote(column)}: {reason}.")
