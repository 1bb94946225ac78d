"""The diagnosis's tables, section, methods sentence and notes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose.counted import FEWEST_ITEMS
from gtheory.analyses.diagnose.findings import NOTHING_BEYOND_NOISE
from gtheory.analyses.diagnose.levels import STRAY_PATTERNS
from gtheory.analyses.diagnose.outliers import NO_GAIN
from gtheory.analyses.diagnose.review import Review
from gtheory.analyses.dstudy.assumptions import describe, purpose, sampling
from gtheory.analyses.dstudy.ranges import kind_sentence, model_sentence
from gtheory.analyses.dstudy.text import joined
from gtheory.analyses.means.text import means_chart
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.findings import Finding, details, improvement
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join
from gtheory.data.structure import describe_groups
from gtheory.design.nouns import named, plural_of, spoken
from gtheory.render import caveats, charts
from gtheory.render.columns import BLANK, decimals, interval, numbers, words
from gtheory.render.document import Block, Bullets, Exhibit, Heading, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import exhibit

_BLANK_FOR_NO = {"no": ""}

SOURCES_TABLE = TableSpec(
    "sources",
    "Each source's share",
    [
        tables.text("effect", "Source"),
        tables.number("variance"),
        tables.estimate("percent", format=".1f"),
        tables.number("percent_of_total", "% of all variance", ".1f"),
        tables.text("small", words=_BLANK_FOR_NO),
    ],
    note="Percent is of the error variance or, where the scores are agreement rates, of all variance.",
)
LEVELS_TABLE = TableSpec(
    "levels",
    "Bias and noise of each level",
    [
        tables.text("facet"),
        tables.text("level"),
        tables.count("n", "Scores"),
        tables.text("category", "Label"),
        tables.number("mean", "Raw mean"),
        tables.estimate("bias"),
        tables.estimate("noise", limits=("noise_low", "noise_high")),
        tables.text("noisy"),
        tables.text("biased"),
        tables.text("flagged"),
        tables.number("slope", format=".2f"),
        tables.text("pattern"),
        tables.number("gain", format=".4f"),
        tables.number("coefficient_without", "Coefficient without it"),
    ],
)
CELLS_TABLE = TableSpec(
    "cells",
    "Cells that lie furthest from their margins",
    [
        tables.text("effect"),
        tables.text("cell"),
        tables.count("n", "Scores"),
        tables.estimate("deviation"),
        tables.text("flagged", "Flag", _BLANK_FOR_NO),
    ],
)
CATEGORIES_TABLE = TableSpec(
    "categories",
    "Each category's part in the error",
    [
        tables.text("category"),
        tables.number("use_percent", "% of labels", ".1f"),
        tables.number("error_percent", "% of error", ".1f"),
        tables.text("confused_with", "Most confused with"),
        tables.number("confusion_percent", "% of confusion", ".1f"),
    ],
)
ITEMS_TABLE = TableSpec(
    "items",
    "The hardest items",
    [
        tables.text("item"),
        tables.count("n", "Scores"),
        tables.number("disagreement"),
        tables.text("votes", "Answers (how many)"),
        tables.number("mean", "Mean agreement"),
    ],
)
FINDINGS_TABLE = TableSpec(
    "findings",
    "Findings",
    [
        tables.text("code"),
        tables.text("subject"),
        tables.text("message"),
        tables.text("evidence"),
        tables.text("remedy"),
        tables.text("gain"),
        tables.number("before", format=".3f"),
        tables.number("after", format=".3f"),
    ],
)

NO_RAW_DATA = Note(
    "no_raw_data",
    "Levels, cells, confusions and hard items are unavailable: they need the raw data, and this study has only its "
    "components.",
)

# How much a section shows.
_USUAL_THRESHOLD = 8  # percent; a published rule of thumb
_MOST_LEVELS = 12
_MOST_CATEGORIES = 12
_MOST_ITEMS = 10
_MOST_CELLS = 5  # of each effect
_MOST_NAMES = 4


def _whole(review: Review) -> str:
    """Name what the sources are shares of."""
    return "error" if review.scenario else "variance"


def _rounded(spec: TableSpec, shown: pd.DataFrame, **digits: int) -> TableSpec:
    """Give columns the format that shows their largest value to so many significant figures."""
    formats = {name: decimals(shown[name], figures) for name, figures in digits.items()}
    columns = [replace(column, format=formats.get(column.name, column.format)) for column in spec.columns]
    return replace(spec, columns=columns)


def _leading(table: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """Put the rows that are to be shown first."""
    return pd.concat([shown, table.drop(shown.index)])


def kind_of_intervals(review: Review) -> str:
    """Say which intervals the coefficient and the sources' shares have."""
    return kind_sentence(review.scenario) if review.scenario else model_sentence(review.fit, fixed=review.fixed)


def kind_of_row_intervals(review: Review) -> str:
    """Say which intervals single levels and cells have. They are the same under any `intervals` and `given`."""
    return "The intervals are each row's own, from normal theory." if review.confidence else ""


def _sources(review: Review) -> Exhibit:
    sources = review.sources
    on_noise = "Counting noise is left out, and a source that it could explain is small." if review.is_counted else ""
    return exhibit(
        SOURCES_TABLE.headed(percent=f"% of {_whole(review)}"),
        sources.table,
        ["effect", "percent", "percent_of_total" if review.scenario else "small"],
        caption=f"Sources of {_whole(review)}",
        footnote=joined(on_noise, kind_of_intervals(review), caveats.footnote(sources.caveats, review.confidence)),
        confidence=review.confidence,
        caveats={"percent": sources.caveats},
        bars="percent",
    )


def _flag(row: pd.Series) -> str:
    """Say in a word or two why a level stands out."""
    if row["pattern"] or not row["flagged"]:
        return row["pattern"]
    return "+".join(word for word, column in (("bias", "biased"), ("noise", "noisy")) if row[column])


def _levels(review: Review, facet: str) -> Exhibit:
    """Show the levels by their gain and then their bias. Flagged levels have first claim on the rows."""
    table = review.facets[facet].table
    ranked = table.iloc[np.lexsort((-table["bias"].abs().fillna(0), -table["gain"].fillna(0)))]
    chosen = ranked.sort_values("flagged", ascending=False, kind="stable").index[:_MOST_LEVELS]
    shown = ranked[ranked.index.isin(chosen)]
    shown = shown.assign(pattern=shown.apply(_flag, axis=1))

    columns = ["level", "n", "category" if review.is_label else "mean", "bias", "noise", "slope", "pattern"]
    what = "its share of the label that it most over- or underuses" if review.is_label else "its score"
    footnote = (
        f"Bias is {what}, less the median {spoken(facet)}'s, on like material. Noise is a standard deviation. "
        "Slope is about 1 for one that follows the others."
    )
    if review.is_counted:
        columns = ["level", "n", "mean", "bias", "pattern"]
        footnote = (
            f"Bias is its agreement, less the median {spoken(facet)}'s, on like material. It is blank for one with "
            f"fewer than {FEWEST_ITEMS} items."
        )
    if shown["gain"].notna().any():
        columns.append("gain")
        footnote += f" Gain is the change in {review.coefficient} without it, in a design of the same size."
    caption = f"The {plural_of(facet)}"
    if parent := review.lattice.parents[facet]:
        caption += f", compared within each {review.lattice.label(parent)}"
    levels = exhibit(
        _rounded(LEVELS_TABLE, shown, mean=4, bias=3, noise=3).headed(level=facet, pattern="Flag"),
        _leading(table, shown).drop(columns=["noise_low", "noise_high"]),
        columns,
        most=len(shown),
        caption=caption,
        footnote=joined(footnote, kind_of_row_intervals(review)),
        confidence=review.confidence,
    )
    return replace(levels, whole=table.copy) if levels.whole else levels


def _facets(review: Review) -> Iterator[Block]:
    """Show the levels of each facet that is a large source, is a panel or has a flag. The coders come first."""
    coders = review.panels[:1]
    for facet in sorted(review.facets, key=lambda facet: facet not in coders):
        table = review.facets[facet].table
        is_large = review.lattice.closure([facet]) in review.sources.large
        is_panel = review.scenario is not None and facet in review.panels
        has_flag = table["flagged"].any()
        if not (is_large or is_panel or has_flag):
            continue
        yield _levels(review, facet)
        drawable = table.dropna(subset=["bias", "noise"])
        if len(drawable) > 2 and (facet in coders or has_flag):
            yield charts.bias_and_noise(drawable, facet, review.is_label)


def _cells(review: Review) -> Exhibit:
    ranked = review.cells.sort_values("deviation", key=abs, ascending=False, kind="stable")
    shown = ranked.groupby("effect").head(_MOST_CELLS).sort_values("effect", kind="stable")
    columns = ["effect", "cell", "deviation", "flagged"]
    spec = _rounded(CELLS_TABLE, shown, deviation=3)
    return exhibit(
        spec,
        _leading(review.cells, shown),
        columns,
        most=len(shown),
        caption="Cells that depart most from their margins",
        footnote=kind_of_row_intervals(review),
        confidence=review.confidence,
    )


def _categories(review: Review) -> Exhibit:
    columns = ["category", "use_percent", "error_percent", "confused_with"]
    return exhibit(
        CATEGORIES_TABLE, review.categories, columns, most=_MOST_CATEGORIES, caption="Categories", bars="error_percent"
    )


def _items(review: Review) -> Exhibit:
    what = "share of pairs of labels that differ" if review.fit.kind.is_one_class else "variance of an item's scores"
    footnote = f"Disagreement is the {what}."
    if review.levels["pattern"].isin(STRAY_PATTERNS).any():
        footnote += " Constant, guessing and reversed answers are left out where two others remain."
    spec = _rounded(ITEMS_TABLE, review.items, disagreement=4)
    return exhibit(spec, review.items, most=_MOST_ITEMS, footnote=footnote)


def _lowest_rates(review: Review, findings: Sequence[Finding]) -> Iterator[Exhibit]:
    """Show the hardest items of rates. The levels of a cleared facet are not held up as hard."""
    unit = frozenset(review.lattice.named) - set(review.panels)
    if not unit.issubset(_subjects(findings, "cleared")):
        spec = _rounded(ITEMS_TABLE, review.items.head(_MOST_ITEMS), mean=4).headed(item=review.lattice.label(unit))
        footnote = "Those with the lowest mean agreement come first."
        yield exhibit(spec, review.items, ["item", "n", "mean"], most=_MOST_ITEMS, footnote=footnote)


def _subjects(findings: Sequence[Finding], code: str) -> list[str]:
    return [finding.subject for finding in findings if finding.code == code]


def _headline(review: Review, findings: Sequence[Finding]) -> str:
    """Sum up the findings. A level is left out if no change to it would gain anything."""
    sentences = [finding.message for finding in findings if finding.code == "nothing_wrong"]
    shares = review.sources.table["percent"]
    if large := [f"{source} ({shares[source]:.0f}%)" for source in _subjects(findings, "source")]:
        if review.is_counted:
            sentences.append(f"Apart from counting noise, the variance comes mostly from {join(large)}.")
            sentences.append(next(finding.evidence for finding in findings if finding.code == "source"))
        else:
            sentences.append(f"The {_whole(review)} comes mostly from {join(large)}.")
    elif review.is_counted and not any(review.fit.beyond_noise):
        sentences.append(NOTHING_BEYOND_NOISE)
    may_gain = [finding for finding in findings if not improvement(finding) <= NO_GAIN]
    if outliers := [*_subjects(may_gain, "level"), *_subjects(findings, "category")]:
        sentences.append(f"Standing out: {join(outliers, most=_MOST_NAMES)}.")
    sentences += [f"The {plural_of(facet)} fall into two camps." for facet in _subjects(findings, "camps")]
    return " ".join(filter(None, sentences))


def section(
    review: Review, findings: Sequence[Finding], shares: pd.DataFrame, interaction: pd.DataFrame | None
) -> Section:
    """Write the section. `shares` are of all variance, and `interaction` has the means to draw for rates."""
    first, *rest = findings
    answer = [Paragraph(text, is_lead=True) for text in (str(first), _headline(review, findings)) if text]
    points = [(finding.message, details(finding)) for finding in rest if finding.code != "nothing_wrong"]
    blocks: list[Block] = [Bullets(points), Heading("The evidence")] if points else []

    whole = _whole(review)
    bars = charts.share_bars(
        review.sources.table, f"What drives the {whole}", f"Share of the {whole} (%)", name="sources"
    )
    blocks += [_sources(review), bars]
    if case := review.scenario:
        signal = [review.lattice.labels[place] for place in np.flatnonzero(case.weights.universe[0] == 1)]
        blocks.append(replace(charts.shares_chart(shares, signal), title="Signal and error in a single score"))
    if interaction is not None:
        blocks.append(means_chart(interaction, "agreement"))
    blocks += _facets(review)
    if len(review.cells):
        blocks.append(_cells(review))
    if len(review.categories):
        blocks.append(_categories(review))
    if len(review.items):
        blocks += [_items(review)] if case else _lowest_rates(review, findings)
    return Section("Diagnosis", answer, blocks)


def _standing_out(review: Review) -> str:
    """Name the flagged levels of each facet. Those whose leaving would gain most come first."""
    if review.levels.empty:
        return BLANK
    flagged = review.levels[review.levels["flagged"]].sort_values("gain", ascending=False, kind="stable")
    lists = []
    for facet, rows in flagged.groupby("facet", sort=False):
        first, *rest = map(str, rows["level"])
        lists.append(join([named(str(facet), first), *rest], most=_MOST_NAMES))
    return "; ".join(lists) or "none"


def _main_source(review: Review) -> str:
    shares = review.sources.table["percent"].dropna()
    name = BLANK if shares.empty else str(shares.index[0])
    return f"{name} (close)" if review.sources.is_close else name


def summary_by(by: str, reviews: Mapping[str, Review]) -> list[Block]:
    """Make one table of several diagnoses, with a row for each value of the column `by`."""
    every = list(reviews.values())
    first = every[0]
    name = first.coefficient
    columns = [words(by, reviews)]
    footnote = []
    if any(review.sources.is_close for review in every):
        footnote.append('"Close" means that the next source may be as large.')
    marks_meaning = []
    if case := first.scenario:
        values, lows, highs, doubts = zip(*(review.overall for review in every), strict=True)
        columns.append(numbers(name.capitalize(), values, ".3f"))
        columns += caveats.marked(interval(lows, highs, first.confidence), doubts)
        footnote.append(f"{name.capitalize()} is for {purpose(case, name)}.")
        if case.fixed:
            footnote.append(f"Fixed: {join(case.lattice.ordered(case.fixed))}.")
        footnote.append(kind_sentence(case))
        if any(doubt.lack for doubt in doubts):
            marks_meaning.append('"Too few" stands for an interval too wide to say anything.')
        rough = [doubt for doubt in doubts if doubt.few and not doubt.lack]
        rough.sort(key=lambda doubt: -min(doubt.few.values()))
        marks_meaning.append(caveats.footnote(rough, first.confidence))
    largest = [review.sources.table["percent"].max() for review in every]
    columns += [
        words("Main source", map(_main_source, every)),
        numbers(f"% of {_whole(first)}", largest, ".1f"),
        words("Standing out", map(_standing_out, every)),
    ]
    footnote += ['The table "levels" says why each stands out.', *marks_meaning]
    return [Exhibit(f"Diagnosis for each {by}", columns, footnote=" ".join(filter(None, footnote)))]


def method(review: Review) -> Method:
    """Say for a paper's methods section what was done."""
    case = review.scenario
    small = f"components under {review.threshold:g}% of {'it' if case else 'the total'} were considered small"
    if review.threshold == _USUAL_THRESHOLD:
        small += " (Bayerl & Paul, 2007)"
    facets = join(map(plural_of, review.facets))
    flags = f" The {facets} were screened for bias and noise by Bonferroni tests (Dunn, 1961), at 1% and 2%."
    flags = flags if facets else ""
    fixed = f" We took {join(review.lattice.ordered(review.fixed))} as fixed." if review.fixed else ""
    if review.is_counted:
        apart = f", other than {join(map(plural_of, review.hard_levels))}," if review.hard_levels else ""
        return Method(
            f"The scores are agreement rates. Counting noise was set apart, and {small}, as were those that "
            f"chi-square tests at 1% could not tell from that noise.{fixed} Levels with at least {FEWEST_ITEMS} items"
            f"{apart} were screened for bias by Bonferroni tests (Dunn, 1961), at 1%."
        )
    if case is None:
        return Method(f"The scores are agreement rates, and {small}.{fixed}{flags}")
    text = (
        f"The analysis had {sampling(case)}. "
        f"We computed {review.coefficient} (for {purpose(case, review.coefficient)}) of "
        f"{describe(case)}, and ranked the sources of error by their shares of its error variance; {small}."
    )
    text = joined(text, kind_sentence(case)) + flags
    return Method(text, {"index": "generalizability and dependability coefficients"})


def level_notes(review: Review) -> Iterator[Note]:
    """Yield the notes on the levels that could not be examined, and on how to take the figures of the rest."""
    measured = review.scenario.measured if review.scenario else frozenset()
    covered = {*review.facets, *review.hard_levels, *measured}
    skipped = [plural_of(facet) for facet in review.lattice.named if facet not in covered]
    if skipped and not review.is_constant:
        message = f"Single {join(skipped)} cannot be examined: each has one score, or none to be compared with."
        yield Note("levels_unavailable", message)
    for facet, levels in review.facets.items():
        if not review.lattice.parents[facet]:  # nested levels fall into groups by design
            yield from describe_groups(facet, levels.groups)
        if levels.examined < len(review.categories):
            examined = count(levels.examined, "commonest category")
            yield Note(
                "categories_examined", f"The bias and slope of {plural_of(facet)} were examined in the {examined}."
            )
    if review.scenario and review.levels["flagged"].any():
        message = (
            "The coefficient without a flagged level is for a design of the same size. It is optimistic, since the "
            "level was picked from these same data."
        )
        if review.fit.method == "reml":
            message += " Under REML, gains are approximate: most are the change in the ANOVA estimate."
        yield Note("in_sample", message)


def interval_notes(review: Review) -> list[Note]:
    """List the notes on intervals that are too wide to say anything."""
    sources = review.sources
    of_shares = {label: [caveat] for label, caveat in zip(sources.table.index, sources.caveats, strict=True)}
    return [*caveats.notes({review.coefficient: [review.overall.caveat]}), *caveats.notes(of_shares, "share")]
