"""The diagnosis's section."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.documents import caveats, charts
from gtheory.documents.columns import behind, cut_short, decimals, interval, marks, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Exhibit, Heading, Paragraph, Section
from gtheory.documents.findings import NO_GAIN, Finding, named
from gtheory.documents.methods import Method, sampling
from gtheory.documents.review import ReviewFacts
from gtheory.documents.scenario import describe, purpose
from gtheory.documents.sections.components import shares_chart
from gtheory.documents.sections.means import means_chart
from gtheory.wording import join, plural

_MOST_LEVELS, _MOST_ROWS, _MOST_CELLS = 12, 10, 5


def _levels(review: ReviewFacts, facet: str, table: pd.DataFrame) -> list[Block]:
    order = np.lexsort((-table["bias"].abs().fillna(0), -table["gain"].fillna(0)))
    is_listed = table["flagged"].to_numpy()[order]  # flagged levels have first claim on the rows
    shown = table.iloc[order[np.sort(np.argsort(~is_listed, kind="stable")[:_MOST_LEVELS])]]
    spec, is_label = decimals(shown["bias"], 3), "category" in table
    flags = [
        row.pattern
        or "+".join(w for w, is_set in (("bias", row.biased), ("noise", row.noisy)) if is_set and row.flagged)
        for row in shown.itertuples()
    ]
    columns = [
        words(facet, shown["level"]),
        sizes("Scores", shown["n"]),
        words("Label", shown["category"]) if is_label else numbers("Raw mean", shown["mean"]),
        numbers("Bias", shown["bias"], spec),
        *interval(shown["low"], shown["high"], review.confidence, spec),
        numbers("Noise", shown["noise"], decimals(shown["noise"], 3)),
        numbers("Slope", shown["slope"], ".2f"),
        words("Flag", flags),
    ]
    gain = ""
    if shown["gain"].notna().any():
        columns.append(numbers("Gain", shown["gain"], ".4f"))
        gain = f"Gain is the change in {review.coefficient} without it, in a design of the same size. "
    what = "its share of the label that it most over- or underuses" if is_label else "its score"
    footnote = (
        f"Bias is {what}, less the median {facet}'s, on like material. Noise is a standard deviation. "
        f"Slope is about 1 for one that follows the others. {gain}{cut_short(len(shown), len(table), 'levels')}"
    )
    above = review.lattice.parents[facet]
    caption = f"The {plural(facet)}" + (f", compared within each {review.lattice.label(above)}" if above else "")
    blocks: list[Block] = [Exhibit(caption, columns, None, footnote.strip(), whole=behind(shown, table))]
    drawable = table.dropna(subset=["bias", "noise"])
    if len(drawable) > 2 and (facet in review.repeats[:1] or table["flagged"].any()):
        blocks.append(charts.bias_and_noise(drawable, facet, is_label))
    return blocks


def _cells(review: ReviewFacts) -> Iterator[Block]:
    if len(cells := review.cells):
        ranked = cells.iloc[np.argsort(-cells["deviation"].abs().to_numpy(), kind="stable")]
        shown = ranked.groupby("effect", sort=False).head(_MOST_CELLS).sort_values("effect", kind="stable")
        spec = decimals(shown["deviation"], 3)
        columns = [
            words("Effect", shown["effect"]),
            words("Cell", shown["cell"]),
            numbers("Deviation", shown["deviation"], spec),
            *interval(shown["low"], shown["high"], review.confidence, spec),
            marks("Flag", shown["flagged"]),
        ]
        footnote = cut_short(len(shown), len(cells), "cells")
        yield Exhibit("Cells that depart most from their margins", columns, None, footnote, whole=behind(shown, cells))


def _categories(review: ReviewFacts, of: str) -> Iterator[Block]:
    if len(shown := review.categories.head(_MOST_LEVELS)):
        columns = [
            words("Category", shown.index),
            numbers("% of labels", shown["use_percent"], ".1f"),
            numbers(f"% of {of}", shown["error_percent"], ".1f"),
            words("Most confused with", shown["confused_with"]),
        ]
        footnote = cut_short(len(shown), len(review.categories), "categories")
        yield Exhibit(
            "Categories", columns, list(shown["error_percent"]), footnote, whole=behind(shown, review.categories)
        )


def _items(review: ReviewFacts) -> Iterator[Block]:
    if len(top := review.items.head(_MOST_ROWS)):
        columns = [words("Item", top["item"]), sizes("Scores", top["n"]), numbers("Disagreement", top["disagreement"])]
        what = "share of pairs of labels that differ" if review.is_one_class else "variance of an item's scores"
        strays = review.levels["pattern"].isin(("constant", "guessing", "reversed")).any()
        aside = " Constant, guessing and reversed answers are left out where two others remain." if strays else ""
        footnote = f"Disagreement is the {what}.{aside} {cut_short(len(top), len(review.items), 'items')}"
        yield Exhibit("The hardest items", columns, None, footnote.strip(), whole=behind(top, review.items))


def _lowest(review: ReviewFacts, findings: Sequence[Finding]) -> Iterator[Block]:
    """The hardest items of rates. The levels of a cleared facet are not held up as hard."""
    unit = [facet for facet in review.lattice.named if facet not in review.repeats]
    cleared = {finding.subject for finding in findings if finding.code == "cleared"}
    if len(top := review.items.head(_MOST_ROWS)) and not cleared.issuperset(unit):
        label = review.lattice.label(frozenset(unit))
        columns = [words(label, top["item"]), sizes("Scores", top["n"]), numbers("Mean agreement", top["mean"])]
        footnote = f"Those with the lowest mean agreement come first. {cut_short(len(top), len(review.items), 'items')}"
        yield Exhibit("The hardest items", columns, None, footnote.strip(), whole=behind(top, review.items))


def _headline(review: ReviewFacts, findings: Sequence[Finding]) -> str:
    shares = review.sources["percent"]
    large = [f"{f.subject} ({shares[f.subject]:.0f}%)" for f in findings if f.code == "source"]
    idle = {named(row.facet, row.level) for row in review.levels.query("flagged").itertuples() if row.gain <= NO_GAIN}
    outliers = [f.subject for f in findings if f.code == "category" or (f.code == "level" and f.subject not in idle)]
    parts = [f.message for f in findings if f.code == "nothing_wrong"]
    parts += [f"The {'error' if review.scenario else 'variance'} comes mostly from {join(large)}."] if large else []
    parts += [f"Standing out: {join(outliers, most=4)}."] if outliers else []
    return " ".join(parts + [f"The {plural(f.subject)} fall into two camps." for f in findings if f.code == "camps"])


def section(review: ReviewFacts, findings: Sequence[Finding], interaction: pd.DataFrame | None = None) -> Section:
    lattice, case, sources = review.lattice, review.scenario, review.sources
    of = "error" if case else "variance"
    first, found = findings[0], list(review.share_caveats.values())
    rest = [finding for finding in findings[1:] if finding.code != "nothing_wrong"]
    points = [(f.message, " ".join(filter(None, (f.evidence, f.remedy, f.gain)))) for f in rest]
    answer: list[Block] = [Paragraph(text, is_lead=True) for text in (str(first), _headline(review, findings)) if text]
    columns = [
        words("Source", sources.index),
        numbers(f"% of {of}", sources["percent"], ".1f"),
        *caveats.marked(interval(sources["low"], sources["high"], review.confidence, ".1f"), found),
        numbers("% of all variance", sources["percent_of_total"], ".1f") if case else marks("Small", sources["small"]),
    ]
    details: list[Block] = [Bullets(points), Heading("The evidence")] if points else []
    details.append(
        Exhibit(f"Sources of {of}", columns, list(sources["percent"]), caveats.footnote(found, review.confidence))
    )
    details.append(charts.shares(sources, f"What drives the {of}", f"Share of the {of} (%)", name="sources"))
    if case is not None:
        chart = shares_chart(review.shares(), review.signal)
        details.append(replace(chart, title="Signal and error in a single score"))
    if interaction is not None:
        details.append(means_chart(interaction, "agreement"))
    coders = review.repeats[:1]
    for facet, table in sorted(review.levels.groupby("facet", sort=False), key=lambda pair: pair[0] not in coders):
        is_large = not sources["small"].get(lattice.label(lattice.closure([str(facet)])), True)
        if is_large or (case and facet in review.repeats) or table["flagged"].any():
            details += _levels(review, str(facet), table)
    items = _items(review) if case else _lowest(review, findings)
    return Section("Diagnosis", answer, [*details, *_cells(review), *_categories(review, of), *items])


def method(review: ReviewFacts) -> Method:
    whole = "the total" if review.scenario is None else "it"
    small = f"components under {review.threshold:g}% of {whole} were considered small"
    facets = join(map(plural, review.facets))
    flags = f" The {facets} were screened for bias and noise by Bonferroni tests, at 1% and 2%." if facets else ""
    if (case := review.scenario) is None:
        return Method(f"The scores are agreement rates, and {small}.{flags}")
    text = (
        f"With {sampling(case)}, we computed {review.coefficient} (for {purpose(case, review.coefficient)}) of "
        f"{describe(case)}, and ranked the sources of error by their shares of its error variance; {small}.{flags}"
    )
    return Method(text, {"index": "generalizability and dependability coefficients"})
