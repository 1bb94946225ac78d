"""The G-study's section."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gtheory.decisions.diagnosis.parts import evident_coders
from gtheory.decisions.diagnosis.sources import percentages
from gtheory.design.design import Design
from gtheory.documents import charts
from gtheory.documents.columns import cut_short, decimals, interval, numbers, show, sizes, words
from gtheory.documents.document import Block, Chart, Column, Exhibit, Paragraph, Section
from gtheory.models.draws import limits_of
from gtheory.models.fit import Fit
from gtheory.wording import count, figure, join, plural

_MOST_CATEGORIES = 30


def size_words(fit: Fit) -> str:
    """'16 systems, 100 docs and 3 annotators'."""
    shape, lattice = fit.sizes, fit.lattice
    return "" if shape is None else join(count(shape.levels(f), f) for f in lattice.named)


def method_words(fit: Fit) -> str:
    if fit.method == "reml":
        return "REML"
    return "ANOVA" if fit.sizes is None or fit.sizes.balanced else "ANOVA (Henderson's method 1)"


def _context(fit: Fit, design: Design) -> str:
    text = f"Design: {design}. {design.describe()}"
    if fit.sizes is not None:
        noun = "label" if fit.by_category else "score"
        text += (
            f" {count(fit.sizes.rows, noun)} from {size_words(fit)}, "
            f"{'balanced' if fit.sizes.balanced else 'unbalanced'}."
        )
    text += f" Scale: {fit.scale}" + (f", with {count(len(fit.by_category), 'category')}." if fit.by_category else ".")
    text += f" Method: {method_words(fit)}." if fit.sizes is not None else ""
    return text + (f" Mean: {figure(fit.mean, 4)}." if fit.mean is not None else "")


def _disagreement(fit: Fit) -> list[Block]:
    """On nominal labels, the components that hold the coder add up to the chance that two coders disagree."""
    lattice, shape = fit.lattice, fit.sizes
    if fit.scale != "nominal" or shape is None or not fit.raw.any():
        return []
    if len(lattice.named) == 1:
        return [Paragraph(f"Two labels of one {lattice.named[0]} differ {fit.raw[-1]:.1%} of the time.")]
    totals = {
        facet: sum(value for effect, value in zip(lattice.effects, fit.raw, strict=True) if facet in effect)
        for facet in lattice.named
        if not any(facet in lattice.parents[other] for other in lattice.named)
    }
    if (facet := evident_coders(fit)) is None:
        rates = join(f"{total:.1%} of the time if only the {name} changes" for name, total in totals.items())
        return [Paragraph(f"Two labels differ {'about ' if fit.method == 'reml' else ''}{rates}.")]
    total = totals[facet]
    text = f"On average, two {plural(facet)} disagree on {'about ' if fit.method == 'reml' else ''}{total:.1%} of items"
    own = lattice.closure([facet])
    if own != lattice.top:
        habit = min(max(fit.raw[lattice.effects.index(own)], 0.0), total)
        text += (
            f"; {100 * habit:.1f} points come from their preferences for labels, "
            f"{100 * (total - habit):.1f} from particular items"
        )
    return [Paragraph(text + ".")]


def _variance_format(values: pd.Series) -> str:
    largest = values.abs().max()
    return ".6f" if 0.01 <= largest < 1 else ".5f" if 1 <= largest < 1000 else decimals(values, 6)


def _components(fit: Fit, table: pd.DataFrame) -> Exhibit:
    spec = _variance_format(table["raw_variance"])
    labels = [*table.index[:-1], table.index[-1] + ("" if fit.lattice.replicated else ", error")]
    cells = [
        f"0 [{show(raw, spec)}]"
        if raw != variance
        else "0 (boundary)"
        if fit.method == "reml" and raw == 0
        else show(raw, spec)
        for variance, raw in zip(table["variance"], table["raw_variance"], strict=True)
    ]
    columns = [
        words("Effect", labels),
        *([sizes("df", table["df"])] if fit.sizes else []),
        Column("Variance", cells),
        numbers("Percent", table["percent"], ".2f"),
        *interval(table["low"], table["high"], fit.confidence, decimals(table["variance"], 3), " of variance"),
    ]
    footnote = "" if fit.lattice.replicated else "The last effect is confounded with error."
    if (table["variance"] != table["raw_variance"]).any():
        footnote += f" Negative estimates are in brackets, and were set to 0 by the {fit.negative} rule."
    return Exhibit("Variance components", columns, list(table["percent"]), footnote.strip())


def shares_chart(fit: Fit, signal: Collection[str] = ()) -> Chart:
    percent = percentages(fit.variances)
    table = pd.DataFrame({"percent": percent, "low": np.nan, "high": np.nan}, index=list(fit.lattice.labels))
    if (draws := fit.draws()) is not None and fit.confidence is not None:
        table["low"], table["high"] = limits_of(
            percentages(np.maximum(fit.carried(draws), 0.0)), percent, fit.confidence
        )
    return charts.shares(table, "Where the variance lies", "Share of all variance (%)", signal)


def section(
    fit: Fit, design: Design, components: pd.DataFrame, anova: pd.DataFrame, categories: pd.DataFrame
) -> Section:
    answer = _disagreement(fit)
    if fit.raw.any():
        top = components["percent"].dropna().nlargest(3)
        largest = join(f"{effect} ({percent:.1f}%)" for effect, percent in top[top > 0].items())
        answer.insert(0, Paragraph(f"The variance lies mostly in {largest}.", is_lead=True))
    details: list[Block] = [_components(fit, components), shares_chart(fit)]
    if len(categories):
        shown = categories.iloc[
            np.sort(np.argsort(-categories.sum(axis=1).to_numpy(), kind="stable")[:_MOST_CATEGORIES])
        ]
        spec = _variance_format(components["raw_variance"])
        columns = [numbers(effect, [*shown[effect], categories[effect].sum()], spec) for effect in categories.columns]
        footnote = "Estimates before any negative is set to 0. " + cut_short(len(shown), len(categories), "categories")
        details.append(
            Exhibit(
                "Components of each category",
                [words("Category", [*shown.index, "(all)"]), *columns],
                None,
                footnote.strip(),
            )
        )
    if fit.squares is not None and fit.method == "anova":
        columns = [
            numbers(header, anova[name], decimals(anova[name], 7))
            for header, name in (("Sum of squares", "sum_of_squares"), ("Mean square", "mean_square"))
        ]
        details.append(
            Exhibit("Analysis of variance", [words("Effect", anova.index), sizes("df", anova["df"]), *columns])
        )
    if fit.criterion is not None:
        details.append(Paragraph(f"REML criterion: {fit.criterion:.4f}."))
    return Section("G-study", answer, details, [Paragraph(_context(fit, design))])
