"""The table, sections and methods of the reproducibility of majority votes."""

from collections.abc import Iterable

import pandas as pd

from gtheory.core import tables
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level
from gtheory.render import charts
from gtheory.render.document import Block, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import exhibit

_FEW_LABELS = 3  # on an item; so few say next to nothing of how items vary in difficulty

ASSUMPTIONS = (
    "Simulated, not measured. The labels are equally common, coders are interchangeable and independent, and ties are "
    "broken at random. `change` lets items vary in difficulty (a symmetric Dirichlet); `change_if_alike` makes every "
    "item equally hard, which is the optimistic case."
)
TABLE = TableSpec(
    "table",
    "How often another panel's majority would differ",
    [
        tables.count("categories"),
        tables.count("coders"),
        tables.estimate("change", "Share of labels that change", ".3f"),
        tables.number("kappa", format=".3f"),
        tables.text("method"),
        tables.count("n_items", "Items"),
        tables.number("change_if_alike", "The same, if items are equally hard", ".3f"),
    ],
)


def _if_alike(modelled: pd.DataFrame, labels: int) -> str:
    """End the lead sentence with the figure for equally hard items, at the largest modelled panel."""
    if modelled.empty:
        return ""
    row = modelled.sort_index().iloc[-1]
    alike = f"{row['change_if_alike']:.1%} with {count(modelled.index.max(), 'coder')} if all items are equally hard"
    if labels > _FEW_LABELS:
        return f", or on {alike}. The first figures let items vary as far as the data suggest"
    return f", or on {alike}: with {labels} labels an item, the data cannot tell equally hard items from varied ones"


def section(table: pd.DataFrame, confidence: float | None, labels: int) -> Section:
    """Write the section on reproducibility. `labels` is the number that a typical item has."""
    modelled = table[table["method"] == "model"]
    ends = table.sort_index().iloc[[0, -1]] if len(table) > 1 else table
    changes = [f"{change:.1%} of items with {count(size, 'coder')}" for size, change in ends["change"].items()]
    lead = f"Another panel's majority label would differ on {', and on '.join(changes)}{_if_alike(modelled, labels)}."
    headings = {
        "coders": "Coders",
        "change": "Changes",
        "change_if_alike": "If alike",
        "kappa": "Kappa between panels",
        "method": "From",
    }
    footnote = (
        "Resampled: two disjoint panels drawn from each item's own labels. Model: too few labels for that, so panels "
        "are simulated from a fitted mixture, and the interval includes an allowance for the model. Ties are broken "
        "at random."
    )
    if len(modelled):
        footnote += " If alike: with the same agreement and use of the labels, but every item equally hard."
    else:
        del headings["change_if_alike"]
    spec = TABLE.headed(**headings)
    caption = "The chance of a different vote"
    shown = exhibit(spec, table, headings, caption=caption, footnote=footnote, confidence=confidence)
    return Section("Majority votes", [Paragraph(lead, is_lead=True)], [shown, charts.votes(table)])


def simulated_section(table: pd.DataFrame) -> Section:
    row = table.loc[table["coders"].idxmax()]
    lead = (
        f"With {row['categories']:.0f} categories, kappa {row['kappa']:g} and {count(row['coders'], 'coder')}, another "
        f"panel's majority label would differ on {row['change_if_alike']:.1%} of items if all are equally hard, and on "
        f"{row['change']:.1%} if they vary in difficulty. Kappa alone cannot tell which holds."
    )
    spec = TABLE.headed(change="change", change_if_alike="change_if_alike")
    shown = exhibit(spec, table, caption="The chance that another panel's majority label differs")
    details: list[Block] = [shown, charts.simulated_votes(table)]
    return Section("Majority votes", [Paragraph(lead, is_lead=True)], details, [Paragraph(ASSUMPTIONS)])


def _listed(values: Iterable[float]) -> str:
    return join((f"{value:g}" for value in dict.fromkeys(values)), most=MOST_NAMED)


def simulated_method(table: pd.DataFrame, seed: int) -> Method:
    return Method(
        f"The reproducibility of majority votes was simulated (seed {seed}) for panels of {_listed(table['coders'])} "
        f"independent coders, with {_listed(table['categories'])} equally common labels and a kappa of "
        f"{_listed(table['kappa'])}. Items were taken as equally hard, and as varying by a symmetric Dirichlet "
        "distribution. Ties were broken at random."
    )


def method(table: pd.DataFrame, confidence: float | None, seed: int) -> Method:
    ways = {
        "resampled": "by drawing disjoint panels from each item's labels",
        "model": "from a mixture model of items' label distributions",
    }
    used = ", and ".join(
        f"{ways[way]} for panels of {_listed(own.index)}" for way, own in table.groupby("method", sort=False)
    )
    limits = f", with {level(confidence)} intervals" if confidence else ""
    return Method(
        f"The reproducibility of majority votes was estimated {used}{limits}. Ties were broken at random (seed {seed})."
    )
