"""The sections of agreement indices and of majority votes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from gtheory.documents import charts
from gtheory.documents.columns import cut_short, interval, marks, numbers, sizes, words
from gtheory.documents.document import Block, Chart, Column, Exhibit, Paragraph, Section
from gtheory.wording import count, join, with_interval

_MOST_ROWS = 12
WORST_CODERS, HARDEST_ITEMS = "Coders, by how much alpha gains without them", "Items to look at first"
VOTE_ASSUMPTIONS = (
    "Simulated, not measured. The labels are equally common, coders are interchangeable and independent, and ties are "
    "broken at random. `change` lets items vary in difficulty (a symmetric Dirichlet); `change_if_alike` makes every "
    "item equally hard, which is the optimistic case."
)


def _names(scale: str, coders: int, majority: float) -> dict[str, str]:
    weighted = ", quadratic weights" if scale in ("ordinal", "interval", "ratio") else ""
    return {
        "pairwise": "Pairwise agreement" + (", exact" if weighted else ""),
        "majority": f"Majority agreement ({'over half' if majority == 0.5 else f'at least {majority:.0%}'})",
        "consensus": "Consensus agreement",
        "cohen_kappa": ("Cohen's kappa" if coders == 2 else "Conger's (Cohen's) kappa") + weighted,
        "fleiss_kappa": "Fleiss' kappa" + weighted,
        "brennan_prediger": "Brennan-Prediger" + weighted,
        "alpha": f"Krippendorff's alpha, {'label sets' if scale == 'multilabel' else scale}",
        "gwet_ac": "Gwet's AC2" + weighted if weighted else "Gwet's AC1",
        "weighted_pairwise": "Pairwise agreement" + weighted,
    }


def _estimates(
    caption: str, names: Sequence[str], table: pd.DataFrame, confidence: float | None, footnote: str = ""
) -> Exhibit:
    columns = [
        words("Index", names),
        numbers("Estimate", table["estimate"], ".3f"),
        *interval(table["low"], table["high"], confidence),
    ]
    return Exhibit(caption, columns, None, footnote)


def _listing(
    caption: str, name: str, table: pd.DataFrame, keys: Mapping[str, str], most: int = _MOST_ROWS
) -> list[Block]:
    """The first rows of a table. `keys` maps its columns to their headers."""
    shown = table.head(most).reset_index(drop=table.index.name is None)
    columns: list[Column] = []
    for key, header in keys.items():
        if key in shown:
            kind = shown[key].dtype.kind
            columns.append(
                numbers(header, shown[key], ".3f")
                if kind == "f"
                else {"i": sizes, "b": marks}.get(kind, words)(header, shown[key])
            )
    return [Exhibit(caption, columns, None, cut_short(len(shown), len(table), name))] if len(shown) else []


def agreement_section(
    summary: Mapping[str, object],
    tables: Mapping[str, pd.DataFrame],
    by: Sequence[str],
    majority: float,
    confidence: float | None,
    maps: Callable[[], list[Chart]],
) -> Section:
    coefficients, scale = tables["coefficients"], str(summary["scale"])
    labels, items, coders = (int(str(summary[key])) for key in ("n_labels", "n_items", "n_coders"))
    names = [_names(scale, coders, majority)[key] for key in coefficients.index]
    alpha = coefficients.loc["alpha"]
    lead = (
        f"Krippendorff's alpha is {with_interval(alpha['estimate'], alpha['low'], alpha['high'], confidence)}. "
        f"Two coders give an item the same label {coefficients.at['pairwise', 'estimate']:.1%} of the time."
    )
    rates = {
        "n_items": "Items",
        "pairwise": "Pairwise",
        "majority": "Majority",
        "consensus": "Consensus",
        "cohen_kappa": "Kappa",
        "alpha": "Alpha",
    }
    details: list[Block] = [
        _estimates(
            "Agreement",
            names,
            coefficients,
            confidence,
            "Intervals allow for other items with the same coders. A G-study also allows for other coders."
            if confidence
            else "",
        ),
        charts.intervals(
            coefficients.set_axis(
                [name.removesuffix(", quadratic weights") if "Pairwise" not in name else name for name in names]
            ),
            "coefficients",
            "Agreement indices",
            "Estimate",
        ),
    ]
    if len(icc := tables["icc"]):
        footnote = (
            "1: each item has its own coders. 2: absolute agreement. 3: consistency. k: the mean of an item's coders."
        )
        for reason, forms in icc[icc["reason"] != ""].groupby("reason"):
            footnote += f" {join(forms.index)}: {reason}."
        details.append(_estimates("Intraclass correlations", list(icc.index), icc, confidence, footnote))
    details += (
        _listing("Agreement by group", "groups", tables["groups"], {name: name for name in by} | rates, 40)
        if by
        else []
    )
    for row in tables["comparison"].itertuples():
        reach = f" ({row.low:.3f} to {row.high:.3f})" if np.isfinite(row.low) else ""
        test = f"; t({row.df}) = {row.t:.2f}, p = {row.p_value:.3g}" if np.isfinite(row.t) else ""
        details.append(
            Paragraph(
                f"Over {count(row.n_pairs, 'pair')} of coders, alpha in {row.context_a} less alpha in "
                f"{row.context_b} averages {row.difference:.3f}{reach}{test}."
            )
        )
    details += _listing(
        "Each coder with themselves, across occasions",
        "self_agreement",
        tables["self_agreement"].sort_values("pairwise"),
        {"coder": "Coder"} | rates,
    )
    if coders > 2:
        keys = {
            "coder": "Coder",
            "n_labels": "Labels",
            "pairwise": "Agrees with others",
            "alpha_without": "Alpha without",
        }
        details += _listing(
            WORST_CODERS,
            "coders",
            tables["coders"].sort_values("alpha_without", ascending=False),
            keys,
        )
        if "pairs" in tables:
            pairs = tables["pairs"]
            pairs = pairs.iloc[np.lexsort((pairs["alpha"], pairs["n_items"] < 20))]
            details += _listing(
                "Pairs of coders by alpha, those with under 20 items in common last",
                "pairs",
                pairs,
                {"coder_a": "Coder", "coder_b": "Coder"} | rates,
                6,
            )
    keys = {
        "category": "Label",
        "n_labels": "Uses",
        "pairwise": "Matched",
        "kappa": "Kappa",
        "alpha_without": "Alpha without",
    }
    details += _listing("Each label against the rest", "categories", tables["categories"], keys)
    keys = {"label_a": "Merge", "label_b": "with", "alpha": "Alpha", "change": "Change"}
    details += _listing("Merges that would raise alpha most", "merges", tables["merges"].query("change > 0"), keys, 3)
    details += maps()
    ranked = tables["items"].sort_values("rank")
    keys = {ranked.index.name: "Item", "label": "Majority", "tie": "Tie", "votes": "Votes", "n_labels": "Of"}
    details += _listing(HARDEST_ITEMS, "items", ranked, keys, 8)
    details.append(
        Paragraph(
            f"On {ranked['beyond_chance'].sum():,} of {count(items, 'item')}, the majority is larger than "
            "coders with the same habits would reach by chance (99%)."
        )
    )
    context = f"{count(labels, 'label')} of {count(items, 'item')} by {count(coders, 'coder')}. Scale: {scale}."
    if by or len(tables["self_agreement"]):
        context += " Here an item counts once in each context and on each occasion."
    return Section("Agreement", [Paragraph(lead, is_lead=True)], details, [Paragraph(context)])


def votes_section(table: pd.DataFrame, confidence: float | None) -> Section:
    ends = table.sort_index().iloc[[0, -1] if len(table) > 1 else [0]]
    lead = "Another panel's majority label would differ on " + ", and on ".join(
        f"{row.change:.1%} of items with {count(row.Index, 'coder')}" for row in ends.itertuples()
    )
    columns = [
        sizes("Coders", table.index),
        numbers("Changes", table["change"], ".3f"),
        *interval(table["low"], table["high"], confidence),
        numbers("Kappa between panels", table["kappa"], ".3f"),
        words("From", table["method"]),
    ]
    footnote = (
        "Resampled: two disjoint panels drawn from each item's own labels. Model: "
        "too few labels for that, so panels are "
        "simulated from a fitted mixture, and the interval includes an allowance for "
        "the model. Ties are broken at random."
    )
    return Section(
        "Majority votes",
        [Paragraph(lead + ".", is_lead=True)],
        [Exhibit("The chance of a different vote", columns, None, footnote), charts.votes(table)],
    )


def simulated_votes_section(table: pd.DataFrame) -> Section:
    columns = [
        sizes("Categories", table["categories"]),
        numbers("Kappa", table["kappa"], ".2f"),
        sizes("Coders", table["coders"]),
        numbers("change", table["change"], ".3f"),
        numbers("change_if_alike", table["change_if_alike"], ".3f"),
    ]
    details: list[Block] = [
        Exhibit("The chance that another panel's majority label differs", columns),
        charts.simulated_votes(table),
    ]
    return Section("Majority votes", [], details, [Paragraph(VOTE_ASSUMPTIONS)])
