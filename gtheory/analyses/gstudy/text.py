"""A G-study's tables, its section, and its part of the methods paragraph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose.findings import NOTHING_BEYOND_NOISE
from gtheory.analyses.dstudy.ranges import model_sentence
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, level
from gtheory.design.design import Design
from gtheory.design.nouns import count_of, plural_of, spoken
from gtheory.design.roles import role
from gtheory.models.fit import Fit
from gtheory.models.intervals.draws import DRAWS
from gtheory.render import caveats
from gtheory.render.apa import SYMBOLS
from gtheory.render.caveats import Caveat
from gtheory.render.charts import shares_chart
from gtheory.render.columns import decimals, interval, numbers, show, words
from gtheory.render.document import Block, Column, Exhibit, Paragraph
from gtheory.render.methods import Method
from gtheory.render.tables import TableView

COMPONENTS_TABLE = TableSpec(
    "components",
    "Variance components",
    [
        tables.text("effect"),
        tables.count("df", "df"),
        tables.estimate("variance"),
        tables.number("raw_variance"),
        tables.number("percent", format=".2f"),
        tables.number("std_error", "Standard error"),
    ],
)
ANOVA_TABLE = TableSpec(
    "anova",
    "Variance components",
    [
        tables.text("effect"),
        tables.count("df", "df"),
        tables.number("sum_of_squares"),
        tables.number("mean_square"),
    ],
)
CATEGORIES_TABLE = TableSpec(
    "categories",
    "Variance components of each category",
    [tables.text("category")],
    note="Estimates before any negative is set to 0.",
    others="number",  # a column for each effect
)
SUMMARY_TABLE = TableSpec(
    "summary",
    "The study",
    [
        tables.number("mean"),
        tables.text("n", "Sizes"),
        tables.count("n_observations", "Observations"),
        tables.text("balanced"),
        tables.text("method", words={"anova": "ANOVA", "reml": "REML"}),
        tables.text("scale"),
        tables.number("reml_criterion", "REML criterion"),
    ],
)

NEGATIVE_RULES = {
    "zero": "set to zero",
    "keep": "kept",
    "sequential": "set to zero in turn, from the highest effect down",
}
SEQUENTIAL_BY_REML = Note(
    "sequential_by_reml",
    "REML took the place of the sequential rule for negative estimates. Both hold a component at 0 and estimate the "
    "others with that in mind, but REML does so for all at once, so its figures differ somewhat from the rule's.",
)
SEQUENTIAL_WITH_SIZE = Note(
    "sequential_with_size",
    "The sequential rule needs the same number of items behind every rate, so negative estimates were set to 0 one by "
    "one. For the rule as published, which counts all rates alike, leave out `size`.",
    warning=True,
)
_MOST_CATEGORIES = 30


def _levels(fit: Fit, but: str | None = None) -> str:
    """Name each facet's number of levels, as in '16 systems, 100 docs and 3 annotators'."""
    if fit.sizes is None:
        return ""
    return join(count_of(fit.sizes.levels(facet), facet) for facet in fit.lattice.named if facet != but)


def _dropped(fit: Fit) -> str:
    return join(map(fit.lattice.label, fit.lattice.dropped))


def _is_unbalanced(fit: Fit) -> bool:
    return fit.sizes is not None and not fit.sizes.balanced


def context(design: Design, fit: Fit) -> Paragraph:
    """Describe the design, the data and the method."""
    categories = len(fit.by_category)
    sentences = [f"Design: {design}.", design.describe()]
    if fit.sizes:
        rows = count(fit.sizes.rows, "label" if categories else "score")
        balance = "balanced" if fit.sizes.balanced else "unbalanced"
        sentences.append(f"{rows} from {_levels(fit)}, {balance}.")
    with_categories = f", with {count(categories, 'category')}" if categories else ""
    sentences.append(f"Scale: {fit.kind.scale}{with_categories}.")
    if fit.sizes:
        variant = " (Henderson's method 1)" if fit.method == "anova" and _is_unbalanced(fit) else ""
        sentences.append(f"Method: {fit.method.upper()}{variant}.")
    if fit.mean is not None:
        sentences.append(f"Mean: {figure(fit.mean, 4)}.")
    return Paragraph(" ".join(sentences))


def largest_sources(components: pd.DataFrame) -> list[Block]:
    """Say where most of the variance lies, if there is any."""
    top = components["percent"].dropna().nlargest(3)
    if top.empty:
        return []
    largest = join(f"{effect} ({percent:.1f}%)" for effect, percent in top[top > 0].items())
    return [Paragraph(f"The variance lies mostly in {largest}.", is_lead=True)]


def counted_sources(fit: Fit) -> list[Block]:
    """Say which effects move the rates by more than counting noise does."""
    order = np.argsort(-fit.raw, kind="stable")
    shown = join(fit.lattice.labels[place] for place in order if fit.beyond_noise[place])
    lead = f"Beyond counting noise, the rates differ by {shown}." if shown else NOTHING_BEYOND_NOISE
    return [Paragraph(lead, is_lead=True)]


def disagreement(fit: Fit, coders: str | None, rates: Mapping[str, float], preference: float | None) -> Paragraph:
    """Say how often two labels differ.

    `rates` has that chance for each facet, if only it changes. `preference` is the part of the coders' rate that is
    their own effect, where it can be told.
    """
    if len(fit.lattice.named) == 1:
        ((facet, rate),) = rates.items()
        return Paragraph(f"Two labels of one {spoken(facet)} differ {rate:.1%} of the time.")
    about = "about " if fit.method == "reml" else ""
    if coders is None:
        each = join(f"{rate:.1%} of the time if only the {spoken(facet)} changes" for facet, rate in rates.items())
        return Paragraph(f"Two labels differ {about}{each}.")
    total = rates[coders]
    text = f"On average, two {plural_of(coders)} disagree on {about}{total:.1%} of items"
    if preference is not None:
        text += f"; {100 * preference:.1f} points come from their preferences for labels, "
        text += f"{100 * (total - preference):.1f} from particular items"
    return Paragraph(f"{text}.")


def _variance_format(variances: pd.Series) -> str:
    largest = variances.abs().max()
    if 0.01 <= largest < 1:
        return ".6f"
    if 1 <= largest < 1000:
        return ".5f"
    return decimals(variances, 6)


def kind_of_intervals(fit: Fit) -> str:
    """Say which standard errors and intervals the components have, and how to get the textbook's."""
    kind = model_sentence(fit, "The standard errors and intervals")
    if fit.interval_kind == "robust":
        return f'{kind} For the textbook\'s, give `intervals="normal"`.'
    return kind


def _remarks(fit: Fit, marks: Sequence[Caveat]) -> list[str]:
    """Return the sentences below the table of components."""
    remarks = []
    if fit.sizes:
        remarks.append(f"From {count(fit.sizes.rows, 'observation')} of {_levels(fit)}.")
    if fit.is_given:
        remarks.append("The components were taken as given.")
    elif fit.method == "reml":
        remarks.append("Estimated by REML, which uses no sums of squares or mean squares.")
    elif _is_unbalanced(fit):
        remarks.append("The data are unbalanced, and the sums of squares are those of Henderson's method 1.")
    if fit.sizes and np.isnan(fit.df).any():
        remarks.append("Too few cells hold a score for every effect to have degrees of freedom of its own.")
    if fit.by_category:
        remarks.append("Each figure is a sum over the categories.")
    if not fit.lattice.replicated:
        remarks.append("The last effect is confounded with error.")
    if fit.is_counted:
        remarks.append("The residual is the counting noise of one item: a rate from n items has 1/n of it.")
    if fit.lattice.dropped:
        remarks.append(f"The error also holds {_dropped(fit)}.")
    if (fit.variances != fit.raw).any():
        remarks.append(f"Negative estimates are in brackets, and were set to 0 by the {fit.negative} rule.")
    if kind := kind_of_intervals(fit):
        remarks.append(kind)
    if on_intervals := caveats.footnote(marks, fit.confidence):
        remarks.append(on_intervals)
    return remarks


def _variance_cell(variance: float, raw: float, format: str, is_reml: bool) -> str:
    if raw != variance:
        return f"0 [{show(raw, format)}]"
    if is_reml and raw == 0:
        return "0 (boundary)"
    return show(raw, format)


def _anova_layout(view: TableView, is_reml: bool, keeps_last_row: bool) -> list[Exhibit]:
    """Lay out the mean squares and the components in one table, as papers do. Blank columns are left out."""
    table = view.frame
    format = _variance_format(table["raw_variance"])
    columns = view.key_columns() + view.columns(["effect"])
    if table["df"].notna().any():
        columns += view.columns(["df"])
    for name in ("sum_of_squares", "mean_square"):
        if table[name].notna().any():
            squares = numbers(ANOVA_TABLE.heading(name), table[name], decimals(table[name], 7))
            columns.append(replace(squares, symbol=SYMBOLS[name]))
    variances = [_variance_cell(row.variance, row.raw_variance, format, is_reml) for row in table.itertuples()]
    columns.append(Column(COMPONENTS_TABLE.heading("variance"), variances, symbol=SYMBOLS["variance"]))
    if table["std_error"].notna().any():
        errors = numbers(COMPONENTS_TABLE.heading("std_error"), table["std_error"], format)
        columns.append(replace(errors, symbol=SYMBOLS["std_error"]))
    limits = interval(table["low"], table["high"], view.confidence, decimals(table["variance"], 3))
    columns += caveats.marked(limits, view.marks("variance"))
    columns += view.columns(["percent"])
    footnote = " ".join(view.remarks)
    return [Exhibit(view.caption(), columns, list(table["percent"]), footnote, keeps_last_row=keeps_last_row)]


def components(fit: Fit, table: pd.DataFrame, anova: pd.DataFrame, marks: Sequence[Caveat], subject: str) -> TableView:
    """Join the components and the ANOVA table in one view. `marks` has the caveat on each component's interval."""
    is_reml = fit.method == "reml"
    is_confounded = not fit.lattice.replicated
    frame = table.join(anova.drop(columns="df")).reset_index()
    if is_reml:  # its components do not follow from the mean squares
        frame = frame.assign(sum_of_squares=np.nan, mean_square=np.nan)
    if is_confounded:
        frame.loc[frame.index[-1], "effect"] += ", error"
    if fit.is_counted:
        frame.loc[frame.index[-1], "effect"] += " (counting noise)"
    return TableView(
        COMPONENTS_TABLE,
        frame,
        subject,
        fit.confidence,
        remarks=_remarks(fit, marks),
        caveats={"variance": marks},
        layout=partial(_anova_layout, is_reml=is_reml, keeps_last_row=is_confounded or fit.is_counted),
    )


def _categories(table: pd.DataFrame, format: str) -> Exhibit:
    """Show the components of the categories that vary most, above a row for all of them."""
    shown = table[table.sum(axis=1).rank(method="first", ascending=False) <= _MOST_CATEGORIES]
    columns = [words(CATEGORIES_TABLE.heading("category"), [*shown.index, "(all)"])]
    columns += [numbers(effect, [*shown[effect], table[effect].sum()], format) for effect in table.columns]
    caption = "Components of each category"
    if len(shown) == len(table):
        return Exhibit(caption, columns, footnote=CATEGORIES_TABLE.note)
    # The exhibit's own count of its rows would take the last for a category.
    footnote = f'{CATEGORIES_TABLE.note} {len(shown):,} of {len(table):,} rows; the table "categories" has them all.'
    return Exhibit(caption, columns, footnote=footnote, whole=table.copy)


def details(
    fit: Fit, view: TableView, shares: pd.DataFrame, categories: pd.DataFrame, notes: Sequence[Note]
) -> list[Block]:
    """Return the section's tables and chart. `view` is that of the components."""
    blocks: list[Block] = [*view.exhibits(), shares_chart(shares)]
    if len(categories):
        blocks.append(_categories(categories, _variance_format(view.frame["raw_variance"])))
    if fit.criterion is not None:
        is_approximate = any(note.code == "reml_approximate" for note in notes)
        value = f"about {fit.criterion:.0f} (approximate)" if is_approximate else f"{fit.criterion:.4f}"
        blocks.append(Paragraph(f"REML criterion: {value}."))
    return blocks


def summary_by(by: str, percents: Mapping[str, pd.Series]) -> list[Block]:
    """Summarise one G-study for each value of the column `by`, from each one's percentages by effect."""
    table = pd.DataFrame(list(percents.values()))
    columns = [words(by, percents)]
    columns += [numbers(str(effect), values, ".1f") for effect, values in table.items()]
    return [Exhibit(f"Each effect's percentage of the variance, for each {by}", columns)]


def _estimation_sentence(fit: Fit) -> str:
    if fit.is_given:
        return "The variance components were taken as given."
    if fit.method == "reml":
        return "Variance components were estimated by restricted maximum likelihood (Patterson & Thompson, 1971)."
    variant = " for unbalanced data (Henderson, 1953, method 1)" if _is_unbalanced(fit) else ""
    return f"Variance components were estimated by analysis of variance{variant}."


def _scale_sentence(fit: Fit) -> str:
    if fit.by_category:
        return (
            f"Labels were taken as {fit.kind.scale}. "
            "Each category's indicator was decomposed, and the components were summed over categories."
        )
    if fit.is_counted:
        return "The items behind each agreement rate were taken as replicates, so the residual is counting noise."
    if fit.kind.has_labels:
        return "Ordered labels were scored as consecutive integers."
    return "" if fit.is_given else f"Scores were taken as {fit.kind.scale}."


def _negatives_sentence(fit: Fit) -> str:
    rule = NEGATIVE_RULES[fit.negative]
    if (fit.raw < 0).any():
        return f"Negative estimates were {rule}."
    if fit.method == "reml":
        return ""
    return f"No component was negative; negative values in projections or draws were {rule}."


def _intervals_sentence(fit: Fit) -> str:
    if fit.confidence is None:
        return ""
    seed = f" (seed {fit.sampling.seed})" if fit.sampling else ""
    drawn = f"{level(fit.confidence)} intervals come from {DRAWS:,} chi-square draws of the mean squares{seed}"
    drawn += ", adapted from generalized pivots (Weerahandi, 1993)"
    if fit.interval_kind == "robust":
        return (
            f"Standard errors and intervals are robust ones. The {drawn}, with their spread taken from a jackknife "
            "over each facet (Tukey, 1958) and shrunk toward a prior."
        )
    kind = "Standard errors and intervals are those of normal theory."
    if fit.is_exact:
        return f"{kind} The components' intervals are modified large-sample ones (Ting et al., 1990); other {drawn}."
    return f"{kind} The {drawn}, with allowance for the imbalance."


def method(design: Design, fit: Fit, coders: str | None) -> Method:
    """Describe the G-study for a methods paragraph. `coders` is their facet, where it is evident."""
    sizes = f" ({_levels(fit)}; {count(fit.sizes.rows, 'observation')})" if fit.sizes else ""
    sentences = [
        f"We applied generalizability theory (Brennan, 2001; Bayerl & Paul, 2007) with the design {design}{sizes}."
    ]
    if fit.lattice.dropped:
        sentences.append(f"We left {_dropped(fit)} out of the model, pooling any such variance with the error.")
    sentences += [_estimation_sentence(fit), _scale_sentence(fit), _negatives_sentence(fit), _intervals_sentence(fit)]

    checklist = {"index": f"variance components by {fit.method.upper()}"}
    if fit.by_category:
        checklist["categories"] = str(len(fit.by_category))
    if fit.sizes and coders:
        aside = "" if role(coders) in ("coder", None) else ", in the place of annotators"
        checklist["annotators"] = count(fit.sizes.levels(coders), coders) + aside
    if fit.sizes and (coders or len(fit.lattice.named) == 1):
        checklist["material"] = _levels(fit, but=coders)
    stated = checklist.keys() & {"annotators", "material"}
    return Method(" ".join(filter(None, sentences)), checklist, stated)
