"""The sections of agreement indices and of majority votes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.arguments import listed
from gtheory.documents import charts
from gtheory.documents.columns import behind, cut_short, interval, marks, numbers, sizes, words
from gtheory.documents.document import Block, Chart, Exhibit, Paragraph, Section
from gtheory.documents.methods import MOST_NAMED, Method
from gtheory.documents.sections.contexts import FEW_SHARED, context_tests, pairs_by_context
from gtheory.wording import count, join, level, with_interval

_FEW_LABELS = 3  # on an item; so few say next to nothing of how items vary in difficulty
_RATES = {"n_items": "Items", "pairwise": "Pairwise", "majority": "Majority", "consensus": "Consensus"}
_RATES |= {"cohen_kappa": "Kappa", "alpha": "Alpha"}
VOTE_ASSUMPTIONS = (
    "Simulated, not measured. The labels are equally common, coders are interchangeable and independent, and ties are "
    "broken at random. `change` lets items vary in difficulty (a symmetric Dirichlet); `change_if_alike` makes every "
    "item equally hard, which is the optimistic case."
)


@dataclass(frozen=True)
class AgreementFacts:
    """What the report and the notes say of the labels, beside the tables."""

    scale: str
    is_ordered: bool
    is_sets: bool
    has_categories: bool
    n_categories: int  # or distinct scores
    n_labels: int
    n_items: int
    n_coders: int
    n_single: int  # items with one label
    commonest: float  # the share of the commonest answer
    by: Sequence[str]
    contexts: Sequence[str]  # `by` without the label column
    occasion: str | None
    weights: str  # of the kappas
    has_coders: bool
    unused: Sequence[str]  # what `categories` lists and nobody gave
    intended: str | None = None  # a column of `by` that gives each item's intended category


def _names(facts: AgreementFacts, majority: float) -> dict[str, str]:
    weighted = f", {facts.weights} weights" if facts.weights != "identity" else ""
    kind = weighted or ", unweighted" * facts.is_ordered
    return {
        "pairwise": "Pairwise agreement" + (", exact" if weighted else ""),
        "majority": f"Majority agreement ({'over half' if majority == 0.5 else f'at least {majority:.0%}'})",
        "consensus": "Consensus agreement",
        "cohen_kappa": ("Cohen's kappa" if facts.n_coders == 2 else "Conger's (Cohen's) kappa") + kind,
        "fleiss_kappa": "Fleiss' kappa" + kind,
        "brennan_prediger": "Brennan-Prediger" + kind,
        "alpha": f"Krippendorff's alpha, {'label sets' if facts.is_sets else facts.scale}",
        "gwet_ac": "Gwet's AC2" + weighted if weighted else "Gwet's AC1",
        "weighted_pairwise": "Pairwise agreement" + weighted,
    }


def _estimates(caption: str, table: pd.DataFrame, confidence: float | None, footnote: str) -> Exhibit:
    columns = [words("Index", table.index), numbers("Estimate", table["estimate"], ".3f")]
    return Exhibit(caption, columns + interval(table["low"], table["high"], confidence), None, footnote)


def _listing(caption: str, name: str, table: pd.DataFrame, keys: Mapping[str, str], most: int = 12) -> list[Block]:
    """The first rows of a table. `keys` maps its columns to their headers."""
    shown = table.head(most).reset_index(drop=table.index.name is None)
    kinds = {"i": sizes, "b": marks, "f": lambda header, values: numbers(header, values, ".3f")}
    columns = [kinds.get(shown[key].dtype.kind, words)(keys[key], shown[key]) for key in keys if key in shown]
    return (
        [Exhibit(caption, columns, None, cut_short(len(shown), len(table), name), name, behind(shown, table))]
        if len(shown)
        else []
    )


def _indices(tables: Mapping[str, pd.DataFrame], names: Mapping[str, str], confidence: float | None) -> Iterator[Block]:
    table, icc = tables["coefficients"], tables["icc"]
    footnote = "Intervals allow for other items with the same coders. A G-study also allows for other coders."
    footnote = footnote if "cohen_kappa" in table.index else "Intervals allow for other items."
    yield _estimates("Agreement", table.rename(index=names), confidence, footnote if confidence else "")
    short = {key: re.sub(r", (\w+ weights|unweighted)$", "", names[key]) for key in names if key != "weighted_pairwise"}
    yield charts.intervals(table.rename(index={**names, **short}), "coefficients", "Agreement indices", "Estimate")
    if len(icc):
        key = "1: each item has its own coders. 2: absolute agreement. 3: consistency. k: the mean of an item's coders."
        reasons = (f" {join(forms.index)}: {reason}." for reason, forms in icc.groupby("reason") if reason)
        yield _estimates("Intraclass correlations", icc, confidence, key + "".join(reasons))


def _breakdown(facts: AgreementFacts, tables: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    rates = _RATES | ({"cohen_kappa": f"Kappa ({facts.weights})"} if facts.weights != "identity" else {})
    if not facts.has_coders:
        rates = {key.replace("cohen", "fleiss"): name.replace("Kappa", "Fleiss' kappa") for key, name in rates.items()}
    if facts.by:
        keys = {name: name for name in facts.by} | rates
        if facts.intended:
            keys = {key: name for key, name in keys.items() if not key.endswith(("kappa", "alpha")) or key in facts.by}
        yield from _listing("Agreement by group", "groups", tables["groups"], keys, 40)
        if facts.intended:
            yield Paragraph(
                f"Kappa and alpha are left out, because each {facts.intended} seems to hold one intended category. "
                "They measure how well coders tell categories apart, so within one they lie near 0 however well the "
                "coders agree. Read the rates instead."
            )
        else:
            yield from pairs_by_context(facts.contexts, tables)
    if len(tables["comparison"]):
        names = tables["groups"][list(facts.contexts)].astype(str).agg(" / ".join, axis=1)
        yield from context_tests(tables["comparison"], list(names))
    own, keys = tables["self_agreement"].sort_values("pairwise"), {"coder": "Coder"} | rates
    yield from _listing("Each coder with themselves, across occasions", "self_agreement", own, keys)
    without = {"alpha_without": "Alpha without"}
    if facts.n_coders > 2 and facts.has_coders:
        keys = {"coder": "Coder", "n_labels": "Labels", "pairwise": "Agrees with others"} | without
        coders = tables["coders"].sort_values("alpha_without", ascending=False)
        yield from _listing("Coders, by how much alpha gains without them", "coders", coders, keys)
        if (pairs := tables.get("pairs")) is not None:
            pairs = pairs.iloc[np.lexsort((pairs["alpha"], pairs["n_items"] < FEW_SHARED))]
            caption = f"Pairs of coders by alpha, those with under {FEW_SHARED} items in common last"
            caption += " (all contexts pooled)" * bool(facts.contexts)
            yield from _listing(caption, "pairs", pairs, {"coder_a": "Coder", "coder_b": "Coder"} | rates, 6)
    keys = {"category": "Label", "n_labels": "Uses", "pairwise": "Matched", "kappa": "Kappa"} | without
    yield from _listing("Each label against the rest", "categories", tables["categories"], keys)
    keys = {"label_a": "Merge", "label_b": "with", "alpha": "Alpha", "change": "Change"}
    yield from _listing("Merges that would raise alpha most", "merges", tables["merges"].query("change > 0"), keys, 3)


def heat_maps(use: pd.DataFrame | None, confusion: pd.DataFrame | None) -> list[Chart]:
    maps = [] if use is None else [charts.heat_map(use, "use", "Each coder's use of the labels", "Coder", "Label")]
    if confusion is not None:
        maps.insert(0, charts.heat_map(confusion, "confusion", "Confusions", "One coder's label", "Another's label"))
    return maps


def agreement_section(
    facts: AgreementFacts,
    tables: Mapping[str, pd.DataFrame],
    majority: float,
    confidence: float | None,
    beyond_chance: int,
    maps: Sequence[Chart],
) -> Section:
    alpha, items = tables["coefficients"].loc["alpha"], count(facts.n_items, "item")
    lead = (
        f"Krippendorff's alpha is {with_interval(alpha['estimate'], alpha['low'], alpha['high'], confidence)}. "
        f"Two coders give an item the same label {tables['coefficients'].at['pairwise', 'estimate']:.1%} of the time."
    )
    if not facts.has_coders:
        tables = {**tables, "coefficients": tables["coefficients"].drop("cohen_kappa")}
    details = [*_indices(tables, _names(facts, majority), confidence), *_breakdown(facts, tables), *maps]
    keys = {"item": "Item", "label": "Majority", "tie": "Tie", "votes": "Votes", "n_labels": "Of"}
    details += _listing("Items to look at first", "items", tables["items"].sort_values("rank"), keys, 8)
    larger = "the majority is larger than coders with the same habits would reach by chance (99%)"
    details.append(Paragraph(f"On {beyond_chance:,} of {items}, {larger}."))
    coders = count(facts.n_coders, "coder") if facts.has_coders else "coders who are not told apart"
    context = f"{count(facts.n_labels, 'label')} of {items} by {coders}. Scale: {facts.scale}."
    if facts.by or len(tables["self_agreement"]):
        context += " Here an item counts once in each context and on each occasion."
    return Section("Agreement", [Paragraph(lead, is_lead=True)], details, [Paragraph(context)])


def _settings(facts: AgreementFacts, majority: float, confidence: float | None, compared: Sequence[object]) -> str:
    text = f" A majority was {'over half' if majority == 0.5 else f'at least {level(majority)}'} of an item's labels."
    if confidence:
        text += f" The {level(confidence)} intervals of the rates, kappas and alpha take the items as sampled"
        text += " and the coders as given." if facts.has_coders else "."
    if facts.by:
        text += f" Agreement was also computed within each {join(facts.by)}."
    if names := [" / ".join(map(str, listed(context))) for context in compared]:
        other = names[1] if names[1:] else "all the data"
        text += f" Alpha in {names[0]} was compared with alpha in {other} by t tests over pairs of coders."
    if facts.occasion:
        text += f" A coder's repeats were told apart by {facts.occasion}, and compared for agreement with oneself."
    return text


def agreement_method(
    facts: AgreementFacts, majority: float, confidence: float | None, compared: Sequence[object]
) -> Method:
    weights = "without weights" if facts.weights == "identity" else f"under {facts.weights} weights"
    ordered = f" {weights}, and as intraclass correlations (Shrout & Fleiss, 1979)" * facts.is_ordered
    metric = "size of the difference between label sets" if facts.is_sets else f"{facts.scale} metric"
    unused = f" The scale had {facts.n_categories} categories, of which {len(facts.unused)} went unused."
    text = (
        "Agreement was measured as the mean pairwise rate of identical labels (Bayerl & Paul, 2011), as alpha with the "
        f"{metric} (Krippendorff, 2011), and with the kappa-type coefficients for raw ratings (Gwet, 2014)"
    )
    reported = {"annotators": str(facts.n_coders), "material": count(facts.n_items, "item")}
    if not facts.has_coders:
        del reported["annotators"]
    reported["index"] = f"pairwise agreement and Krippendorff's alpha ({facts.scale})"
    if facts.has_categories:
        reported["categories"] = str(facts.n_categories)
    return Method(
        f"{text}{ordered}.{unused if facts.unused else ''}{_settings(facts, majority, confidence, compared)}", reported
    )


def _if_alike(modelled: pd.DataFrame, labels: int) -> str:
    """The other end, for the largest modelled panel, as the rest of the lead sentence."""
    if modelled.empty:
        return ""
    row = modelled.sort_index().iloc[-1]
    alike = f"{row['change_if_alike']:.1%} with {count(modelled.index.max(), 'coder')} if all items are equally hard"
    if labels > _FEW_LABELS:
        return f", or on {alike}. The first figures let items vary as far as the data suggest"
    return f", or on {alike}: with {labels} labels an item, the data cannot tell equally hard items from varied ones"


def votes_section(table: pd.DataFrame, confidence: float | None, labels: int) -> Section:
    """`labels` is the number that a typical item has."""
    modelled = table[table["method"] == "model"]
    ends = table.sort_index().iloc[[0, -1] if len(table) > 1 else [0]]
    lead = "Another panel's majority label would differ on " + ", and on ".join(
        f"{row.change:.1%} of items with {count(row.Index, 'coder')}" for row in ends.itertuples()
    )
    lead += _if_alike(modelled, labels)
    columns = [
        sizes("Coders", table.index),
        numbers("Changes", table["change"], ".3f"),
        *interval(table["low"], table["high"], confidence),
        *([numbers("If alike", table["change_if_alike"], ".3f")] if len(modelled) else []),
        numbers("Kappa between panels", table["kappa"], ".3f"),
        words("From", table["method"]),
    ]
    footnote = (
        "Resampled: two disjoint panels drawn from each item's own labels. Model: too few labels for that, so panels "
        "are simulated from a fitted mixture, and the interval includes an allowance for the model. Ties are broken "
        "at random."
    )
    if len(modelled):
        footnote += " If alike: with the same agreement and use of the labels, but every item equally hard."
    exhibit = Exhibit("The chance of a different vote", columns, None, footnote)
    return Section("Majority votes", [Paragraph(lead + ".", is_lead=True)], [exhibit, charts.votes(table)])


def _listed(values: Iterable[float]) -> str:
    return join((f"{value:g}" for value in dict.fromkeys(values)), most=MOST_NAMED)


def simulated_votes_method(table: pd.DataFrame, seed: int) -> Method:
    return Method(
        f"The reproducibility of majority votes was simulated (seed {seed}) for panels of {_listed(table['coders'])} "
        f"independent coders, with {_listed(table['categories'])} equally common labels and a kappa of "
        f"{_listed(table['kappa'])}. Items were taken as equally hard, and as varying by a symmetric Dirichlet "
        "distribution. Ties were broken at random."
    )


def votes_method(table: pd.DataFrame, confidence: float | None, seed: int) -> Method:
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


def simulated_votes_section(table: pd.DataFrame) -> Section:
    columns = [
        sizes("Categories", table["categories"]),
        numbers("Kappa", table["kappa"], ".2f"),
        sizes("Coders", table["coders"]),
        numbers("change", table["change"], ".3f"),
        numbers("change_if_alike", table["change_if_alike"], ".3f"),
    ]
    exhibit = Exhibit("The chance that another panel's majority label differs", columns)
    row = table.loc[table["coders"].idxmax()]
    lead = (
        f"With {row['categories']:.0f} categories, kappa {row['kappa']:g} and {count(row['coders'], 'coder')}, another "
        f"panel's majority label would differ on {row['change_if_alike']:.1%} of items if all are equally hard, and on "
        f"{row['change']:.1%} if they vary in difficulty. Kappa alone cannot tell which holds."
    )
    details: list[Block] = [exhibit, charts.simulated_votes(table)]
    return Section("Majority votes", [Paragraph(lead, is_lead=True)], details, [Paragraph(VOTE_ASSUMPTIONS)])
