"""The tables, sections, notes and methods of agreement indices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.analyses.agreement.bland_altman_text import LIMIT_COLUMNS
from gtheory.analyses.agreement.coder_groups_text import CODER_GROUPS_TABLE
from gtheory.analyses.agreement.summaries import Grouping
from gtheory.core import tables
from gtheory.core.arguments import listed
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level, quoted, with_interval
from gtheory.data.disagreement import votes_of
from gtheory.data.labels import ItemCoderLabels
from gtheory.render import charts
from gtheory.render.columns import show, words
from gtheory.render.document import Block, Chart, Column, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import exhibit

ICC_REASONS = {
    "": "",
    "one_item": "there is only one item",
    "not_crossed": "the coders do not cross the items",
    "doubtful": "doubtful on such sparse data; a G-study by REML is safer",
    "constant_scores": "the scores do not vary",
    "constant_means": "undefined, since the items' mean scores do not vary",
    "no_interval": "no interval, since the items' mean scores do not vary",
    "no_error": "no interval, since the scores show no error",
    "few_repeats": "no interval, since too few items were scored twice",
    "close_means": "undefined, since the items' mean scores vary too little",
}
ICC_INTERVALS = (
    "The intervals are those of Shrout & Fleiss, which take the scores to be normal. Form 3 is with these coders, and "
    "forms 1 and 2 are with other coders."
)

_MOST_ITEMS = 8
_FEW_SHARED = 20  # a pair's alpha from fewer items is rough; a convention
_MOVED = 0.02  # a convention: a coefficient that items with one label move this far gets a warning

# Conventions for the paradox of Feinstein & Cicchetti (1990).
_HIGH_RATE = 0.7
_LOW_ALPHA = 0.5
_DOMINANT = 0.7

_MOST_CONTEXTS = 8
_MOST_PAIRS = 15
_PAIR = ["coder_a", "coder_b"]

_KAPPAS_NOTE = (
    "For more than two coders, Cohen's kappa is Conger's. On ordered scales the chance-corrected "
    "coefficients other than alpha have quadratic weights, unless the caption gives others."
)
_COEFFICIENTS = {
    "pairwise": "Pairwise agreement",
    "majority": "Majority agreement",
    "consensus": "Consensus agreement",
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "brennan_prediger": "Brennan-Prediger",
    "alpha": "Krippendorff's alpha",
    "gwet_ac": "Gwet's AC",
    "weighted_pairwise": "Weighted pairwise agreement",
}

_ITEMS = tables.count("n_items", "Items")
_LABELS = tables.count("n_labels", "Labels")
_PAIRWISE = tables.number("pairwise", "Pairwise agreement", ".3f")
_COHEN = tables.number("cohen_kappa", "Cohen's kappa", ".3f")
_ALPHA = tables.number("alpha", "Krippendorff's alpha", ".3f")
_ALPHA_WITHOUT = tables.number("alpha_without", "Alpha without it", ".3f")
_CHANGE = tables.number("change", "Change in alpha", ".3f")
_SHARE = tables.number("share", format=".3f")
_KAPPA = tables.number("kappa", format=".3f")
_OF_A_STRATUM = [
    _ITEMS,
    _PAIRWISE,
    tables.number("majority", format=".3f"),
    tables.number("consensus", format=".3f"),
    _COHEN,
    tables.number("fleiss_kappa", "Fleiss' kappa", ".3f"),
    tables.number("brennan_prediger", "Brennan-Prediger", ".3f"),
    tables.estimate("alpha", "Krippendorff's alpha", ".3f", limits=("alpha_low", "alpha_high")),
    tables.number("gwet_ac", "Gwet's AC", ".3f"),
    tables.number("weighted_pairwise", "Weighted pairwise agreement", ".3f"),
]
_OF_A_PAIR = [tables.text("coder_a", "Coder"), tables.text("coder_b", "With"), _ITEMS, _PAIRWISE, _COHEN, _ALPHA]
_OF_A_PAIR += LIMIT_COLUMNS

COEFFICIENTS_TABLE = TableSpec(
    "coefficients",
    "Agreement coefficients",
    [
        tables.text("coefficient", words=_COEFFICIENTS),
        tables.estimate("estimate", format=".3f"),
        tables.number("std_error", "Standard error"),
    ],
    note=_KAPPAS_NOTE,
)
SUMMARY_TABLE = TableSpec(
    "summary", "The labels", [tables.text("scale"), _LABELS, _ITEMS, tables.count("n_coders", "Coders")]
)
ICC_TABLE = TableSpec(
    "icc",
    "Intraclass correlations",
    [
        tables.text("form"),
        tables.estimate("estimate", format=".3f"),
        tables.number("coders", format=".3f"),
        tables.text("reason", "Remark"),
    ],
)
GROUPS_TABLE = TableSpec(
    "groups",
    "Agreement in each context",
    [*_OF_A_STRATUM, _LABELS, _SHARE, _KAPPA],  # the last three where `by` holds the label column
    note=_KAPPAS_NOTE,
    others="text",
)
COMPARISON_TABLE = TableSpec(
    "comparison",
    "Paired test of agreement in two contexts",
    [
        tables.text("context_a", "Context A"),
        tables.text("context_b", "Context B"),
        tables.number("alpha_a", "Alpha in A"),
        tables.number("alpha_b", "Alpha in B"),
        tables.count("n_pairs", "Pairs"),
        tables.estimate("difference"),
        tables.number("t", "t"),
        tables.count("df", "df"),
        tables.p_value("p_value", "p"),
        tables.count("anchored_n_pairs", "Anchored pairs"),
        tables.estimate("anchored_difference", limits=("anchored_low", "anchored_high")),
        tables.number("anchored_t"),
        tables.count("anchored_df"),
        tables.p_value("anchored_p_value", "Anchored p"),
        tables.count("independent_n_pairs", "Independent pairs"),
        tables.estimate("independent_difference", limits=("independent_low", "independent_high")),
        tables.number("independent_t"),
        tables.count("independent_df"),
        tables.p_value("independent_p_value", "Independent p"),
        tables.text("anchored_coder"),
        tables.text("independent_coders"),
    ],
)
SELF_AGREEMENT_TABLE = TableSpec(
    "self_agreement",
    "Each coder's agreement across occasions",
    [tables.text("coder"), *_OF_A_STRATUM],
    note=_KAPPAS_NOTE,
)
CODERS_TABLE = TableSpec(
    "coders",
    "Agreement of each coder with the others",
    [tables.text("coder"), _LABELS, _PAIRWISE, _ALPHA_WITHOUT, _CHANGE],
)
CATEGORIES_TABLE = TableSpec(
    "categories",
    "Agreement on each category",
    [tables.text("category"), _LABELS, _SHARE, _PAIRWISE, _KAPPA, _ALPHA, _ALPHA_WITHOUT],
)
MERGES_TABLE = TableSpec(
    "merges",
    "Alpha if two labels were merged",
    [tables.text("label_a", "Label"), tables.text("label_b", "With"), _ALPHA, _CHANGE],
)
ITEMS_TABLE = TableSpec(
    "items",
    "Votes on each item",
    [
        tables.text("item"),
        tables.text("label"),
        tables.text("tie", words={"no": ""}),
        _LABELS,
        tables.count("votes"),
        _SHARE,
        tables.p_value("p_chance", "p by chance"),
        tables.text("beyond_chance"),
        tables.number("uncertainty"),
        tables.count("rank"),
        tables.number("share_*", "Share of {name}"),
    ],
    others="text",
)
PAIRS_TABLE = TableSpec("pairs", "Agreement of each pair of coders", _OF_A_PAIR, note=_KAPPAS_NOTE)
GROUP_PAIRS_TABLE = TableSpec(
    "group_pairs", "Agreement of each pair of coders in each context", _OF_A_PAIR, note=_KAPPAS_NOTE, others="text"
)
VOTES_TABLE = TableSpec(
    "votes",
    "Votes for each label of each item",
    [tables.text("item"), tables.text("label"), tables.count("votes"), _SHARE],
)
AGREEMENT_TABLES = (
    COEFFICIENTS_TABLE,
    SUMMARY_TABLE,
    ICC_TABLE,
    GROUPS_TABLE,
    COMPARISON_TABLE,
    SELF_AGREEMENT_TABLE,
    CODERS_TABLE,
    CATEGORIES_TABLE,
    MERGES_TABLE,
    ITEMS_TABLE,
    PAIRS_TABLE,
    GROUP_PAIRS_TABLE,
    VOTES_TABLE,
    CODER_GROUPS_TABLE,
)


def _excerpt(
    spec: TableSpec,
    table: pd.DataFrame,
    caption: str,
    headings: Mapping[str, str],
    most: int = 12,
    own: Sequence[str] = (),
) -> Iterator[Exhibit]:
    """Yield the first rows of a table that has any, without intervals: the user's `own` columns, then `headings`."""
    if table.empty:
        return
    names = [name for name in headings if name in table or name == table.index.name]
    columns = [replace(column, intervals={}) for column in spec.headed(**headings).columns]
    yield exhibit(replace(spec, columns=columns), table, [*own, *names], most=most, caption=caption, own=own)


def _threshold(majority: float) -> str:
    return "over half" if majority == 0.5 else f"at least {level(majority)}"


def _coefficient_names(labels: ItemCoderLabels, majority: float, with_weights: bool) -> dict[str, str]:
    weights = f", {labels.weighting} weights" if labels.power else ""
    of_kappas = weights
    if not with_weights:
        of_kappas = ""
    elif labels.is_ordered and not weights:
        of_kappas = ", unweighted"
    cohen = "Cohen's kappa" if labels.coders.size == 2 else "Conger's (Cohen's) kappa"
    return {
        "pairwise": "Pairwise agreement, exact" if weights else "Pairwise agreement",
        "majority": f"Majority agreement ({_threshold(majority)})",
        "consensus": "Consensus agreement",
        "cohen_kappa": f"{cohen}{of_kappas}",
        "fleiss_kappa": f"Fleiss' kappa{of_kappas}",
        "brennan_prediger": f"Brennan-Prediger{of_kappas}",
        "alpha": f"Krippendorff's alpha, {'label sets' if labels.is_sets else labels.response.scale}",
        "gwet_ac": f"Gwet's AC2{of_kappas}" if weights else "Gwet's AC1",
        "weighted_pairwise": f"Pairwise agreement{weights}",
    }


def _indices(
    labels: ItemCoderLabels, table: pd.DataFrame, majority: float, confidence: float | None
) -> Iterator[Block]:
    footnote = "Intervals allow for other items with the same coders. A G-study also allows for other coders."
    if not labels.has_coders:
        table = table.drop("cohen_kappa")
        footnote = "Intervals allow for other items."
    yield exhibit(
        COEFFICIENTS_TABLE.headed(coefficient="Index"),
        table.rename(index=_coefficient_names(labels, majority, with_weights=True)),
        ["coefficient", "estimate"],
        caption="Agreement",
        footnote=footnote if confidence else "",
        confidence=confidence,
    )
    short_names = _coefficient_names(labels, majority, with_weights=False)
    yield charts.intervals(table.rename(index=short_names), "coefficients", "Agreement indices", "Estimate")


def _intraclass(icc: pd.DataFrame, confidence: float | None) -> Exhibit:
    key = "1: each item has its own coders. 2: absolute agreement. 3: consistency. k: the mean of an item's coders."
    reasons = [f"{join(forms.index)}: {reason}." for reason, forms in icc.groupby("reason") if reason]
    spec = ICC_TABLE.headed(form="Index")
    kind = [ICC_INTERVALS] if confidence else []
    return exhibit(spec, icc, ["form", "estimate"], footnote=" ".join([key, *kind, *reasons]), confidence=confidence)


def _rate_headings(labels: ItemCoderLabels) -> dict[str, str]:
    weights = f" ({labels.weighting})" if labels.power else ""
    kappa = {"cohen_kappa": f"Kappa{weights}"} if labels.has_coders else {"fleiss_kappa": f"Fleiss' kappa{weights}"}
    rates = {"n_items": "Items", "pairwise": "Pairwise", "majority": "Majority", "consensus": "Consensus"}
    return {**rates, **kappa, "alpha": "Alpha"}


def _is_rough(pairs: pd.DataFrame) -> pd.Series:
    return (pairs["n_items"] < _FEW_SHARED) & pairs["alpha"].notna()


def _alphas(header: str, pairs: pd.DataFrame) -> Column:
    stars = np.where(_is_rough(pairs), "*", "")
    return Column(header, [f"{star}{show(alpha, '.3f')}" for star, alpha in zip(stars, pairs["alpha"], strict=True)])


def _pairs_by_context(contexts: Sequence[str], pooled: pd.DataFrame, within: pd.DataFrame) -> Block:
    """Give a row for a pair and a column for a context, as in Tables 8 and 10 of Reidsma et al."""
    parts = within.groupby(list(within.columns[: len(contexts)]), sort=False)
    if parts.ngroups > _MOST_CONTEXTS:
        return Paragraph(f'The table "group_pairs" has each pair of coders in each of the {parts.ngroups:,} contexts.')
    shown = pooled.sort_values("n_items", ascending=False, kind="stable").head(_MOST_PAIRS)
    by_context = [("All the data", shown)]
    by_context += [(" / ".join(key), shown[_PAIR].merge(part, "left", _PAIR)) for key, part in parts]
    columns = [words("Coder", shown[key]) for key in _PAIR]
    columns += [_alphas(header, pairs) for header, pairs in by_context]
    has_rough = any(_is_rough(pairs).any() for _, pairs in by_context)
    return Exhibit(
        f"Alpha of each pair of coders, by {join(contexts)}",
        columns,
        footnote=f"* From under {_FEW_SHARED} items." if has_rough else "",
        name="group_pairs",
        whole=within.copy if len(shown) < len(pooled) else None,
        total_rows=len(pooled),
    )


def _outcome(row: pd.Series, prefix: str = "") -> str:
    mean, low, high, t, df, p = (row[prefix + key] for key in ("difference", "low", "high", "t", "df", "p_value"))
    interval = f" ({low:z.3f} to {high:z.3f})" if np.isfinite(low) else ""
    test = f"; t({df}) = {t:z.2f}, p = {p:.3g}" if np.isfinite(t) else ""
    return f"averages {mean:z.3f}{interval}{test}."


def _context_test(row: pd.Series, names: Sequence[str]) -> Paragraph:
    """Word a comparison. `names` are those of the contexts; any other stands for all the data."""
    a, b = (name if name in names else "all the data" for name in (row["context_a"], row["context_b"]))
    text = f"Over {count(row['n_pairs'], 'pair')} of coders, alpha in {a} less alpha in {b} {_outcome(row)}"
    if row["anchored_n_pairs"] > 1:
        who = f"{row['anchored_coder']} with each of {row['anchored_n_pairs']:,} others"
        text += f" With one coder held fixed, as Reidsma et al. do ({who}), it {_outcome(row, 'anchored_')}"
    if row["independent_n_pairs"] > 1:
        which = f"{row['independent_n_pairs']:,} independent pairs, which share no coder"
        text += f" Over {which}, it {_outcome(row, 'independent_')}"
    else:
        text += " There are too few pairs that share no coder for a test on independent pairs."
    return Paragraph(text)


def _by_context(
    labels: ItemCoderLabels, grouping: Grouping, frames: Mapping[str, pd.DataFrame], intended: str | None
) -> Iterator[Block]:
    headings = _rate_headings(labels)
    if intended:
        corrected = ("cohen_kappa", "fleiss_kappa", "alpha")
        headings = {name: heading for name, heading in headings.items() if name not in corrected}
    headings = {name: heading for name, heading in headings.items() if name not in grouping.by}
    yield from _excerpt(GROUPS_TABLE, frames["groups"], "Agreement by group", headings, 40, grouping.by)
    if intended:
        yield Paragraph(
            f"Kappa and alpha are left out, because each {intended} seems to hold one intended category. "
            "They measure how well coders tell categories apart, so within one they lie near 0 however well the "
            "coders agree. Read the rates instead."
        )
    elif len(frames.get("group_pairs", ())):
        yield _pairs_by_context(grouping.contexts, frames["pairs"], frames["group_pairs"])
    for _, row in frames["comparison"].iterrows():
        names = frames["groups"][list(grouping.contexts)].astype(str).agg(" / ".join, axis=1)
        yield _context_test(row, list(names))


def _by_coder(labels: ItemCoderLabels, grouping: Grouping, frames: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    rates = _rate_headings(labels)
    repeats = frames["self_agreement"].sort_values("pairwise")
    caption = "Each coder with themselves, across occasions"
    yield from _excerpt(SELF_AGREEMENT_TABLE, repeats, caption, {"coder": "Coder", **rates})
    if labels.coders.size <= 2 or not labels.has_coders:
        return
    coders = frames["coders"].sort_values("alpha_without", ascending=False)
    headings = {
        "coder": "Coder",
        "n_labels": "Labels",
        "pairwise": "Agrees with others",
        "alpha_without": "Alpha without",
    }
    yield from _excerpt(CODERS_TABLE, coders, "Coders, by how much alpha gains without them", headings)
    if "pairs" in frames:
        pairs = frames["pairs"]
        pairs = pairs.iloc[np.lexsort((pairs["alpha"], pairs["n_items"] < _FEW_SHARED))]
        caption = f"Pairs of coders by alpha, those with under {_FEW_SHARED} items in common last"
        if grouping.contexts:
            caption += " (all contexts pooled)"
        yield from _excerpt(PAIRS_TABLE, pairs, caption, {"coder_a": "Coder", "coder_b": "Coder", **rates}, 6)


def _by_label(frames: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    headings = {
        "category": "Label",
        "n_labels": "Uses",
        "pairwise": "Matched",
        "kappa": "Kappa",
        "alpha_without": "Alpha without",
    }
    yield from _excerpt(CATEGORIES_TABLE, frames["categories"], "Each label against the rest", headings)
    gains = frames["merges"].query("change > 0")
    headings = {"label_a": "Merge", "label_b": "with", "alpha": "Alpha", "change": "Change"}
    yield from _excerpt(MERGES_TABLE, gains, "Merges that would raise alpha most", headings, 3)


def _by_item(labels: ItemCoderLabels, items: pd.DataFrame) -> Iterator[Block]:
    headings = {"item": "Item", "label": "Majority", "tie": "Tie"}
    hardest = np.argsort(items["rank"].to_numpy())
    votes = words("Answers (how many)", votes_of(labels.items, labels.response, hardest[:_MOST_ITEMS]))
    for shown in _excerpt(ITEMS_TABLE, items.iloc[hardest], "Items to look at first", headings, _MOST_ITEMS):
        yield replace(shown, columns=[*shown.columns, votes])
    larger = "the majority is larger than coders with the same habits would reach by chance (99%)"
    yield Paragraph(f"On {items['beyond_chance'].sum():,} of {count(len(items), 'item')}, {larger}.")


def heat_maps(use: pd.DataFrame | None, confusion: pd.DataFrame | None) -> list[Chart]:
    maps = []
    if confusion is not None:
        maps.append(charts.heat_map(confusion, "confusion", "Confusions", "One coder's label", "Another's label"))
    if use is not None:
        maps.append(charts.heat_map(use, "use", "Each coder's use of the labels", "Coder", "Label"))
    return maps


def agreement_section(
    labels: ItemCoderLabels,
    grouping: Grouping,
    frames: Mapping[str, pd.DataFrame],
    majority: float,
    confidence: float | None,
    intended: str | None,
    maps: Sequence[Chart],
) -> Section:
    """Write the section from the result's tables. `intended` is a column that gives each item's intended category."""
    coefficients = frames["coefficients"]
    alpha = coefficients.loc["alpha"]
    lead = f"Krippendorff's alpha is {with_interval(alpha['estimate'], alpha['low'], alpha['high'], confidence)}."
    if labels.has_categories:  # finely measured scores are hardly ever the same
        lead += f" Two coders give an item the same label {coefficients.at['pairwise', 'estimate']:.1%} of the time."
    details = list(_indices(labels, coefficients, majority, confidence))
    if len(frames["icc"]):
        details.append(_intraclass(frames["icc"], confidence))
    if grouping.by:
        details += _by_context(labels, grouping, frames, intended)
    details += [*_by_coder(labels, grouping, frames), *_by_label(frames), *maps, *_by_item(labels, frames["items"])]

    coders = count(labels.coders.size, "coder") if labels.has_coders else "coders who are not told apart"
    context = f"{count(len(labels.answers), 'label')} of {count(labels.items.size, 'item')} by {coders}."
    context += f" Scale: {labels.response.scale}."
    if grouping.by or len(frames["self_agreement"]):
        context += " Here an item counts once in each context and on each occasion."
    return Section("Agreement", [Paragraph(lead, is_lead=True)], details, [Paragraph(context)])


def _settings(labels: ItemCoderLabels, grouping: Grouping, majority: float, confidence: float | None) -> Iterator[str]:
    yield f"A majority was {_threshold(majority)} of an item's labels."
    if confidence:
        coders = " and the coders as given" if labels.has_coders else ""
        yield f"The {level(confidence)} intervals of the rates, kappas and alpha take the items as sampled{coders}."
    if grouping.by:
        yield f"Agreement was also computed within each {join(grouping.by)}."
    if grouping.compare:
        names = [" / ".join(map(str, listed(context))) for context in grouping.compare]
        other = names[1] if len(names) > 1 else "all the data"
        yield f"Alpha in {names[0]} was compared with alpha in {other} by t tests over pairs of coders."
    if grouping.occasion:
        yield f"A coder's repeats were told apart by {grouping.occasion}, and compared for agreement with oneself."


def agreement_method(
    labels: ItemCoderLabels, grouping: Grouping, unused: Sequence[str], majority: float, confidence: float | None
) -> Method:
    scale = labels.response.scale
    metric = "size of the difference between label sets" if labels.is_sets else f"{scale} metric"
    measured = (
        "Agreement was measured as the mean pairwise rate of identical labels (Bayerl & Paul, 2011), as alpha with the "
        f"{metric} (Krippendorff, 2011), and with the kappa-type coefficients for raw ratings "
        "(Cohen, 1960; Conger, 1980; Fleiss, 1971; Brennan & Prediger, 1981; Gwet, 2014)"
    )
    if labels.is_ordered:
        weights = f"under {labels.weighting} weights" if labels.power else "without weights"
        measured += f" {weights}, and as intraclass correlations (Shrout & Fleiss, 1979)"
    sentences = [f"{measured}."]
    if labels.is_ordered and confidence:
        sentences.append("The intraclass correlations have that paper's F intervals.")
    if unused:
        sentences.append(f"The scale had {labels.n_categories} categories, of which {len(unused)} went unused.")
    sentences += _settings(labels, grouping, majority, confidence)

    reported = {"annotators": str(labels.coders.size)} if labels.has_coders else {}
    reported["material"] = count(labels.items.size, "item")
    reported["index"] = f"pairwise agreement and Krippendorff's alpha ({scale})"
    if labels.has_categories:
        reported["categories"] = str(labels.n_categories)
    return Method(" ".join(sentences), reported)


def item_notes(labels: ItemCoderLabels, grouping: Grouping) -> Iterator[Note]:
    if labels.n_single:
        yield Note(
            "single_labels",
            f"{count(labels.n_single, 'item')} of {labels.items.size:,} with only one label cannot show agreement; "
            "such labels only help to say how often coders would agree by chance, in the overall kappas and AC.",
        )
    if grouping.occasion:
        yield Note("occasions", f"Between coders, each {grouping.occasion} of an item counts as an item of its own.")


def single_label_notes(estimates: pd.Series, paired: pd.Series) -> Iterator[Note]:
    """Warn of `estimates` that differ from `paired`, which has some of them without the items that have one label."""
    moved = paired[(paired - estimates[paired.index]).abs() >= _MOVED]
    if len(moved):
        figures = join(f"{_COEFFICIENTS[name]} is {value:z.3f}" for name, value in moved.items())
        message = f"The items with one label differ from the rest, which moves chance agreement. Without them {figures}"
        yield Note("single_labels_move_chance", f"{message}. Report that, or alpha, which ignores them.", warning=True)


def coefficient_notes(labels: ItemCoderLabels, unused: Sequence[str], table: pd.DataFrame) -> Iterator[Note]:
    if not labels.has_coders:
        table = table.drop("cohen_kappa")
        yield Note(
            "coders_unknown",
            "The data do not say which labels came from one person, so there is no Cohen's kappa and no table of "
            "coders or pairs. Read Fleiss' kappa or alpha.",
        )
    if unused:
        yield Note(
            "unused_categories",
            f"Nobody gave {quoted(unused)}, which `categories` lists. Brennan-Prediger and Gwet's AC count every "
            "category, used or not.",
        )
    estimates = table["estimate"]
    if undefined := list(estimates.index[estimates.isna()]):
        same = "the labels that can be compared are all the same, so chance alone would give full agreement"
        reason = "no item has labels from two coders" if "pairwise" in undefined else same
        yield Note("undefined_coefficient", f"Undefined: {join(undefined)}, since {reason}.", warning=True)
    if flat := list(table.index[estimates.notna() & table["std_error"].isna()]):
        same = "the value would be the same for any sample of these items, as when a coder always gives one label"
        reason = "only one item has labels from two coders" if "pairwise" in flat else same
        yield Note("no_interval", f"No standard error or interval for {join(flat)}, since {reason}.")
    is_paradox = estimates["pairwise"] >= _HIGH_RATE and estimates["alpha"] < _LOW_ALPHA
    if is_paradox and labels.commonest_share > _DOMINANT:
        yield Note(
            "prevalence",
            f"Agreement is high ({estimates['pairwise']:.0%}) but kappa and alpha are low, because the items hardly "
            f"differ: one label makes up {labels.commonest_share:.0%} of all, so chance alone gives high agreement. "
            "The coders agree little on the rare labels.",
        )
    if labels.is_sets:
        others = "the other indices count only identical sets as agreeing"
        yield Note("label_sets", f"Alpha gives credit for partly matching sets; {others}.")
    elif not labels.has_categories:
        advice = "exact agreement, Brennan-Prediger and Gwet's AC mean little; read alpha and the ICCs"
        yield Note("many_values", f"With {labels.n_categories:,} distinct scores, {advice}.")


def dropped_pair_notes(grouping: Grouping, met: int | None, kept: int | None) -> Iterator[Note]:
    """Note that of `met` pairs who share an item, `kept` share one within a context. None is too many to count."""
    by = join(grouping.contexts)
    if met is None or kept is None:
        yield Note(
            "pairs_dropped",
            f"Labels of one item that differ in {by} are not compared, so `by` may drop pairs of coders. There are too "
            "many pairs to count them.",
        )
    elif kept < met:
        yield Note(
            "pairs_dropped",
            f"`by` drops {met - kept:,} of the {count(met, 'pair')} of coders who share an item, since they never "
            f"share one with the same {by}, as when a column describes the coders. They count in no figure, not even "
            "the overall ones. To compare them too, leave out `by`.",
        )


def pair_notes(grouping: Grouping) -> Iterator[Note]:
    pooled = f'The table "pairs" is pooled over {join(grouping.contexts)}'
    over_labels = ", over all the labels" if len(grouping.by) > len(grouping.contexts) else ""
    yield Note("pairs_pooled", f'{pooled}; "group_pairs" gives the pairs within each context{over_labels}.')
    yield Note(
        "pairs_not_independent",
        "In a test between contexts, pairs that share a coder are not independent, so the p-value over all pairs is "
        "too small. The test on pairs that share no coder is the safest. All the tests hold for these items only.",
    )
