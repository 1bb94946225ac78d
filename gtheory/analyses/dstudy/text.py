"""What a D-study shows: its tables, its section and its summary by group."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.assumptions import (
    cell_name,
    describe,
    describe_panel,
    describe_sizes,
    purpose,
    sampling,
    who_meets_whom,
)
from gtheory.analyses.dstudy.caveats import few_levels_of
from gtheory.analyses.dstudy.cuts import FIGURES
from gtheory.analyses.dstudy.projection import SEMS, VARIANCES, project
from gtheory.analyses.dstudy.ranges import kind_sentence, range_name, second_range
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import ColumnSpec, TableSpec
from gtheory.core.wording import capital, join, plural
from gtheory.design.nouns import count_of, plural_of
from gtheory.design.roles import role
from gtheory.io.export import free_name
from gtheory.render import caveats
from gtheory.render.caveats import Caveat
from gtheory.render.columns import BLANK, decimals, sizes, words
from gtheory.render.document import Block, Chart, Column, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView, interval_heading, part_of, restyled

_MOST_ROWS = 60
_MOST_GROUP_ROWS = 1000
_MOST_SIZES = 12  # that a method's text lists one by one

_BOTH = ("generalizability", "dependability")  # in the order shown
ALL_COEFFICIENTS = (*_BOTH, "cut_dependability")
_IN_A_SENTENCE = {
    "cut_dependability": "Phi(lambda)",
    "relative_sem": "the relative SEM",
    "absolute_sem": "the absolute SEM",
}
_ABOUT_DECISIONS = (
    "A mean at or above the cut passes. Consistency is the share of the same decisions on a second sitting, with new "
    "levels of each random facet; kappa corrects it for chance. Accuracy is the share of decisions that match the true "
    "score. False passes and false fails are shares of all who are scored. These come from a model of the scores' "
    "distribution, and are no surer than the coefficients."
)


def with_own_limits(name: str, heading: str = "", format: str = "") -> ColumnSpec:
    """Declare an estimate whose limits are the columns `<name>_low` and `<name>_high`."""
    return tables.estimate(name, heading, format, limits=(f"{name}_low", f"{name}_high"))


_SIZE_COLUMNS = tables.count("n_*", "Number of {plural}")
_VARIANCE_COLUMNS = [tables.number(name) for name in VARIANCES]
# What is projected for a design. A plan's tables start with these too.
PROJECTED_COLUMNS = [
    _SIZE_COLUMNS,
    *_VARIANCE_COLUMNS,
    with_own_limits("relative_sem", "Relative SEM"),
    with_own_limits("absolute_sem", "Absolute SEM"),
    with_own_limits("generalizability", format=".3f"),
    with_own_limits("dependability", format=".3f"),
    with_own_limits("cut_dependability", "Phi(lambda)", ".3f"),
]
PROJECTIONS_TABLE = TableSpec(
    "projections",
    "Reliability of each design",
    [
        tables.text("variable"),
        *PROJECTED_COLUMNS,
        tables.number("detectable_change", "Smallest detectable change"),
        tables.number("cut", format=".6g"),
        tables.number("consistency", format=".1%"),
        tables.number("kappa", format=".2f"),
        tables.number("accuracy", format=".1%"),
        tables.number("false_pass", format=".1%"),
        tables.number("false_fail", format=".1%"),
        tables.number("weight", format=".3g"),
        tables.number("effective_weight", format=".2f"),
        tables.number("error_share", "Share of the error", ".2f"),
        tables.count("design"),
    ],
)
COMPONENTS_TABLE = TableSpec(
    "components",
    "Each effect's part in the universe and error variances",
    [tables.text("effect"), _SIZE_COLUMNS, *_VARIANCE_COLUMNS],
)
CORRELATIONS_TABLE = TableSpec(
    "correlations",
    "Correlations of universe scores and of errors",
    [
        tables.text(
            "of",
            words={
                "universe": "Universe scores",
                "relative_error": "Relative errors",
                "absolute_error": "Absolute errors",
            },
        ),
        tables.text("a", "Variable"),
        tables.text("b", "With"),
        tables.number("covariance"),
        tables.estimate("correlation"),
        tables.text("at_boundary"),
        tables.count("design"),
    ],
)


# Pieces of tables and footnotes, which plans use too.


def joined(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences)).strip()


def is_overall(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows that are of the score decided on: all of them or, of several variables, the composite's."""
    return rows["weight"].isna() if "variable" in rows else pd.Series(True, rows.index)


def facet_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a table's columns of sizes, under the names of their facets."""
    return rows.filter(regex="^n_").rename(columns=lambda name: name.removeprefix("n_"))


def size_columns(by_facet: pd.DataFrame) -> list[Column]:
    """Show each facet's sizes under a short heading. A design that lacks the facet has a dash."""
    return [sizes(plural(str(facet)), values) for facet, values in by_facet.astype(float).items()]


def cut_column(rows: pd.DataFrame) -> list[Column]:
    """Show each row's cut. A table for a single cut has no such column."""
    return TableView(PROJECTIONS_TABLE, rows).columns(["cut"]) if "cut" in rows else []


def _marks_of(view: TableView, names: Iterable[str]) -> list[Caveat]:
    return [caveat for name in names for caveat in view.marks(name)]


def purposes(scenario: Scenario, coefficients: Iterable[str]) -> str:
    """Say what each coefficient is for, and which facets are fixed."""
    sentences = [f"{name.capitalize()} is for {purpose(scenario, name)}." for name in coefficients]
    return joined(*sentences, _fixed_facets(scenario))


def _fixed_facets(scenario: Scenario) -> str:
    return f"Fixed: {join(scenario.lattice.ordered(scenario.fixed))}." if scenario.fixed else ""


def _sampling_sentences(scenario: Scenario) -> list[str]:
    """Say what the coefficients are for, and which facets are not sampled afresh from an endless universe."""
    sentences = [
        f"Generalizability is for {purpose(scenario, 'generalizability')}; dependability is "
        f"for {purpose(scenario, 'dependability')}."
    ]
    if scenario.fixed:
        sentences.append(_fixed_facets(scenario))
    for opening, bounds in (("Finite universe", scenario.universe), ("Pool to draw from", scenario.pool_sizes)):
        if bounds:
            sentences.append(f"{opening}: {join(count_of(size, facet) for facet, size in bounds.items())}.")
    return sentences


def value_of(row: pd.Series, name: str, confidence: float | None, caveat: Caveat) -> str:
    """Word an estimate and its interval for a sentence."""
    return caveats.estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], confidence, caveat)


def interval_notes(marks: Mapping[str, Sequence[Caveat]]) -> list[Note]:
    """Note what the data lack for the intervals that say nothing."""
    return caveats.notes({_IN_A_SENTENCE.get(name, name): of_rows for name, of_rows in marks.items()})


# The range that was not asked for.


def _second_view(others: Sequence[Scenario]) -> TableView:
    """Project designs under their second range. Its limits are shown however wide they are."""
    marks = [few_levels_of(case) for case in others]
    frame = project(others)
    return TableView(PROJECTIONS_TABLE, frame, confidence=others[0].confidence, caveats=dict.fromkeys(_BOTH, marks))


def _spans(designs: Sequence[Scenario], other: Scenario) -> str:
    """Give the limits of the designs' coefficients in a sentence, which names their range as against the `other`."""
    clauses = []
    for case, (_, row) in zip(designs, project(designs).iterrows(), strict=True):
        spans = [f"{name} lies from {row[f'{name}_low']:z.3f} to {row[f'{name}_high']:z.3f}" for name in _BOTH]
        which = f" for {describe_sizes(case)}" if len(designs) > 1 else ""
        clauses.append(" and ".join(spans) + which)
    return f"{capital(range_name(designs[0], other))}, {'; '.join(clauses)}."


def second_range_in_words(designs: Sequence[Scenario], marks: Iterable[Caveat]) -> list[Paragraph]:
    """Say which range was just given for these designs, with these caveats, and give the other.

    Where the first was too wide to be given, it is given here, so that the two can be compared.
    """
    others = second_range(designs)
    if not others or any(np.isnan(case.value(name)) for case in designs for name in _BOTH):
        return []
    if any(caveat.lack for caveat in marks):
        first = _spans(designs, others[0])
    else:
        first = f"Those intervals are {range_name(designs[0], others[0])}."
    return [Paragraph(f"{first} {_spans(others, designs[0])}", is_lead=True)]


def second_range_exhibit(
    designs: Sequence[Scenario], keys: Sequence[Column], what: str = "Reliability"
) -> list[Exhibit]:
    """Show the designs' coefficients under their second range, after the columns in `keys`."""
    others = second_range(designs)
    if not others:
        return []
    view = _second_view(others)
    first = range_name(designs[0], others[0])
    second = range_name(others[0], designs[0])
    footnote = joined(
        kind_sentence(others[0]),
        f"The first table's intervals are {first}. Both tables have the same estimates.",
        caveats.footnote(_marks_of(view, _BOTH), view.confidence),
    )
    return [Exhibit(f"{what} {second}", [*keys, *view.columns(_BOTH)], footnote=footnote)]


# The section.


def dstudy_section(
    designs: Sequence[Scenario],
    rows: pd.DataFrame,
    cuts: Sequence[float],
    marks: Mapping[str, Sequence[Caveat]],
    main_chart: Chart,
) -> Section:
    """Write a D-study's section. `rows`, and each column's `marks`, have an entry for each design and cut."""
    scenario = designs[0]
    rows_each = max(len(cuts), 1)
    by_cut = TableView(PROJECTIONS_TABLE, rows, confidence=scenario.confidence, caveats=marks)
    design_marks = {name: of_rows[::rows_each] for name, of_rows in marks.items()}
    by_design = replace(by_cut, frame=rows.iloc[::rows_each], caveats=design_marks)

    dependability = by_design.frame["dependability"].fillna(0)
    worst_and_best = list(dict.fromkeys([int(dependability.argmin()), int(dependability.argmax())]))
    answer = _reliability_paragraphs(designs, by_design, worst_and_best)
    their_marks = [by_design.marks(name)[place] for place in worst_and_best for name in _BOTH]
    answer += second_range_in_words([designs[place] for place in worst_and_best], their_marks)
    if cuts:
        for place in worst_and_best:
            answer += decisions_in_words(designs[place], rows.iloc[place * rows_each : (place + 1) * rows_each], cuts)

    shown = by_design.head(_MOST_ROWS)
    details: list[Block] = [part_of(PROJECTIONS_TABLE, _reliability_exhibit(scenario, shown, cuts), by_design.frame)]
    details += second_range_exhibit(designs[:_MOST_ROWS], size_columns(facet_sizes(shown.frame)))
    if cuts:
        details.append(part_of(PROJECTIONS_TABLE, _cuts_exhibit(scenario, by_cut.head(_MOST_ROWS), cuts), rows))
    details.append(main_chart)
    details.append(part_of(PROJECTIONS_TABLE, _errors_exhibit(scenario, shown), by_design.frame))
    return Section("D-study", answer, details)


def _reliability_paragraphs(designs: Sequence[Scenario], view: TableView, places: Sequence[int]) -> list[Paragraph]:
    """Give both coefficients of the designs at these places, and end with what limits their intervals."""
    texts = []
    for place in places:
        design = designs[place]
        clauses = []
        for name in _BOTH:
            value = value_of(view.frame.iloc[place], name, view.confidence, view.marks(name)[place])
            clauses.append(f"{name} is {value} for {purpose(design, name)}")
        texts.append(f"With {describe(design)}, {' and '.join(clauses)}{who_meets_whom(design)}.")
    marks = [view.marks(name)[place] for place in places for name in _BOTH]
    texts[-1] = joined(texts[-1], caveats.summary(marks))
    return [Paragraph(text, is_lead=True) for text in texts]


def _reliability_exhibit(scenario: Scenario, view: TableView, cuts: Sequence[float]) -> Exhibit:
    """Show the coefficients of each design, with Phi(lambda) if there is a single cut."""
    columns = size_columns(facet_sizes(view.frame)) + view.columns(_BOTH)
    marks = _marks_of(view, _BOTH)
    meaning, *sampled = _sampling_sentences(scenario)
    sentences = [*sampled, kind_sentence(scenario), caveats.footnote(marks, view.confidence)]
    if len(cuts) == 1:
        columns += restyled(view, "cut_dependability", f"At cut {cuts[0]:g}")
        meaning += f' "At cut" is Phi(lambda), for deciding whether a score lies above or below {cuts[0]:g}.'
        too_wide = [caveat for caveat in view.marks("cut_dependability") if caveat.lack]
        if remedy := caveats.footnote(too_wide, view.confidence, marks):
            sentences.append(f"At the cut: {remedy}")
    lattice = scenario.lattice
    subject = f"design: {lattice.text()}; object of measurement: {lattice.label(scenario.measured)}"
    return Exhibit(f"Reliability of each design ({subject})", columns, footnote=joined(meaning, *sentences))


def _errors_exhibit(scenario: Scenario, view: TableView) -> Exhibit:
    """Show the variances and the SEMs of each design, to four figures."""
    headings = {"relative_error_variance": "Relative error", "absolute_error_variance": "Absolute error"}
    columns = size_columns(facet_sizes(view.frame))
    for name in (*VARIANCES, *SEMS):
        columns += restyled(view, name, headings.get(name, ""), decimals(view.frame[name]))
    on_marks = caveats.footnote(_marks_of(view, SEMS), view.confidence, _marks_of(view, _BOTH))
    footnote = joined(kind_sentence(scenario), on_marks)
    if any(role(facet) == "occasion" for facet in scenario.outside) and not scenario.is_label:
        columns += restyled(view, "detectable_change", "SDC", decimals(view.frame["detectable_change"]))
        footnote = joined(footnote, "SDC is the smallest detectable change between two such means, at 95%.")
    return Exhibit("Variances and standard errors of measurement (SEM)", columns, footnote=footnote)


def _cuts_exhibit(scenario: Scenario, view: TableView, cuts: Sequence[float]) -> Exhibit:
    """Show the decisions of each design at each cut, with Phi(lambda) if there are several cuts."""
    first = size_columns(facet_sizes(view.frame))
    if len(cuts) == 1:
        return decisions_exhibit(view.frame, first, cuts)
    first += view.columns(["cut", "cut_dependability"])
    on_marks = caveats.footnote(view.marks("cut_dependability"), view.confidence)
    return decisions_exhibit(view.frame, first, cuts, joined(kind_sentence(scenario), on_marks))


def decisions_exhibit(
    rows: pd.DataFrame, first: Sequence[Column], cuts: Sequence[float], footnote: str = ""
) -> Exhibit:
    """Show how consistent and accurate the decisions in each row are, after the columns in `first`."""
    columns = [*first, *TableView(PROJECTIONS_TABLE, rows).columns(FIGURES)]
    caption = f"Decisions at a cut of {cuts[0]:g}" if len(cuts) == 1 else "Decisions at the cut"
    return Exhibit(caption, columns, footnote=joined(_ABOUT_DECISIONS, footnote))


def decisions_in_words(scenario: Scenario, rows: pd.DataFrame, cuts: Sequence[float]) -> list[Paragraph]:
    """Put the decisions at the least consistent cut into words. `rows` holds one design at each of the cuts."""
    if rows["kappa"].isna().all():
        return []
    place = int(np.argmin(rows["consistency"].fillna(1)))
    row = rows.iloc[place]
    objects = plural(cell_name(scenario.lattice, scenario.measured))
    which = ", where decisions are least consistent," if len(cuts) > 1 else ","
    text = (
        f"At a cut of {cuts[place]:g}{which} with {describe_sizes(scenario)}, {_in_100(1 - row['consistency'])} in 100 "
        f"{objects} would get another decision on a second sitting. Of 100, {_in_100(row['false_pass'])} would pass "
        f"but should fail, and {_in_100(row['false_fail'])} would fail but should pass."
    )
    return [Paragraph(text, is_lead=True)]


def _in_100(share: float) -> str:
    return "fewer than 1" if share < 0.005 else f"about {100 * share:.0f}"


def method(designs: Sequence[Scenario], cuts: Sequence[float]) -> Method:
    """Describe the D-study for a paper's methods section."""
    scenario = designs[0]
    text = (
        f"The analysis had {sampling(scenario)}. "
        f"A D-study under the design {scenario.lattice.text()} gave generalizability "
        f"(relative error) and dependability (absolute error) for {_sizes_tried(designs)}."
    )
    if cuts:
        noun = "a cut" if len(cuts) == 1 else "cuts"
        scores = join((f"{cut:g}" for cut in cuts), most=len(cuts))
        text += " Phi(lambda) (Brennan & Kane, 1977), and the consistency and accuracy of decisions"
        text += f" (Livingston & Lewis, 1995), were computed at {noun} of {scores}."
    text = joined(text, kind_sentence(scenario))
    return Method(text, {"index": "generalizability and dependability coefficients"})


def _sizes_tried(designs: Sequence[Scenario]) -> str:
    """Describe a few chosen designs one by one, and a grid by each facet's sizes."""
    if len(designs) == 1:
        return describe(designs[0])
    table = pd.DataFrame([design.sizes for design in designs])
    is_grid = len(table) == table.nunique().prod()
    if not is_grid and len(table) <= _MOST_SIZES:
        return "; ".join(map(describe_panel, designs))
    lattice = designs[0].lattice
    parts = []
    for facet, values in table.items():
        tried = [f"{size:,g}" for size in sorted(set(values))]
        span = join(tried, "or", _MOST_SIZES) if len(tried) <= _MOST_SIZES else f"{tried[0]} to {tried[-1]}"
        noun = facet if tried == ["1"] else plural_of(facet)
        each = f" for each {lattice.label(lattice.parents[facet])}" if lattice.parents[facet] else ""
        parts.append(f"{span} {noun}{each}")
    return f"{len(designs):,} designs, with {', and '.join(parts)}"


# The summary by group.


def summary_by(
    by: str,
    values: Sequence[str],
    designs: Sequence[Scenario],
    rows: pd.DataFrame,
    marks: Mapping[str, Sequence[Caveat]],
) -> list[Block]:
    """Put the D-studies of several groups in one table.

    Args:
        by: The column that sets the groups apart.
        values: Each row's group.
        designs: Each row's design.
        rows: A projection for each group, design and cut.
        marks: For each column with intervals, a caveat for each row.
    """
    scenario = designs[0]
    view = TableView(PROJECTIONS_TABLE, rows, confidence=scenario.confidence, caveats=marks).head(_MOST_GROUP_ROWS)
    keys = [words(by, values[:_MOST_GROUP_ROWS])]
    keys += size_columns(pd.DataFrame([design.sizes for design in designs[:_MOST_GROUP_ROWS]]))
    keys += cut_column(view.frame)

    columns = keys + view.columns(_BOTH)
    sentences = [purposes(scenario, _BOTH)]
    has_cuts = "cut_dependability" in rows
    if has_cuts:
        columns += restyled(view, "cut_dependability", "At cut")
        sentences.append('"At cut" is Phi(lambda), for deciding on which side of the cut a score lies.')
    if scenario.observed is not None:
        sentences.append("The sizes are as observed; where they vary, they are the sizes in effect.")
    sentences.append(kind_sentence(scenario))
    sentences.append(group_footnote(_marks_of(view, ALL_COEFFICIENTS), scenario.confidence))

    what = "The composite's reliability" if "variable" in rows else "Reliability"
    exhibits = [Exhibit(f"{what} for each {by}", columns, footnote=joined(*sentences))]
    exhibits += second_range_exhibit(designs[:_MOST_GROUP_ROWS], keys, what)
    if has_cuts:
        exhibits.append(decisions_exhibit(view.frame, keys, ()))
    every_row = rows.assign(**{free_name(by, rows): values})
    blocks: list[Block] = [part_of(PROJECTIONS_TABLE, shown, every_row) for shown in exhibits]

    lowest = rows["dependability"].min()
    highest = rows["dependability"].max()
    if lowest < highest:
        span = f"Over these {plural(by)} and designs, dependability runs from {lowest:.3f} to {highest:.3f}."
        blocks.insert(0, Paragraph(span, is_lead=True))
    return blocks


def group_footnote(marks: Sequence[Caveat], confidence: float | None) -> str:
    """Explain the marks in a table of groups. Remedies differ by group, so they are left to the notes."""
    rough = [Caveat(caveat.few) for caveat in marks if caveat.few and not caveat.lack]
    rough.sort(key=lambda caveat: -min(caveat.few.values()))  # the footnote quotes the last count of each facet
    footnote = caveats.footnote(rough, confidence)
    if any(caveat.lack for caveat in marks):
        return joined('"Too few" stands for an interval too wide to say anything.', footnote)
    return footnote


# The table of projections on its own, laid out for a paper.


def projections_view(
    view: TableView, scenario: Scenario, cuts: Sequence[float], marks: Mapping[str, Sequence[Caveat]]
) -> TableView:
    """Add remarks, caveats and the layout. Of several variables, only the composite's rows have caveats and cuts."""
    overall = is_overall(view.frame)
    places = overall.cumsum() - 1  # among the overall rows
    row_marks = {
        name: [of_rows[place] if has_mark else Caveat() for place, has_mark in zip(places, overall, strict=True)]
        for name, of_rows in marks.items()
    }
    is_first_cut = places % max(len(cuts), 1) == 0
    rows = view.frame.assign(is_first=~overall | is_first_cut)
    if len(cuts) == 1:
        rows["cut"] = np.where(overall, cuts[0], np.nan)
    remarks = _sampling_sentences(scenario)
    if any(scenario.lattice.parents[facet] for facet in scenario.sizes):
        remarks.append("A nested facet's number is for each parent.")
    if scenario.observed is not None:
        remarks.append("The numbers are as observed; where they vary, they are harmonic means.")
    layout = partial(_for_a_paper, kind=kind_sentence(scenario))
    return replace(view, frame=rows, confidence=scenario.confidence, remarks=remarks, caveats=row_marks, layout=layout)


def _for_a_paper(view: TableView, kind: str) -> list[Exhibit]:
    """Show the coefficients, then the standard errors of measurement, and the decisions at any cuts.

    `kind` is the sentence on which intervals they have.
    """
    rows = view.frame
    keys = view.key_columns()
    if "variable" in rows:
        keys += view.columns(["design", "variable"] if rows["design"].nunique() > 1 else ["variable"])
    keys += view.columns(rows.filter(regex="^n_"))

    def footnote(names: Iterable[str]) -> str:
        return joined(kind, caveats.footnote(_marks_of(view, names), view.confidence))

    variance_format = decimals(rows[list(VARIANCES)].to_numpy().ravel())
    columns = keys + [_in_one_cell(view, name, variance_format) for name in VARIANCES]
    columns += [_in_one_cell(view, name) for name in _BOTH]
    coefficients = Exhibit(view.caption(), columns, footnote=joined(*view.remarks, footnote(_BOTH)))

    sem_format = decimals(rows["absolute_sem"], 3)
    columns = keys + [_in_one_cell(view, name, sem_format) for name in SEMS]
    below = footnote(SEMS)
    if "variable" in rows:
        columns += view.columns(["weight", "effective_weight", "error_share"])
        below = joined("The effective weight is a variable's share of the composite's universe variance.", below)
    errors = Exhibit(view.caption("Standard errors of measurement"), columns, footnote=below)

    exhibits = [_rows_of(coefficients, rows["is_first"]), _rows_of(errors, rows["is_first"])]
    if "cut_dependability" in rows:
        first = [*keys, *cut_column(rows), _in_one_cell(view, "cut_dependability")]
        decisions = decisions_exhibit(rows, first, (), footnote(["cut_dependability"]))
        decisions = replace(decisions, caption=view.caption(decisions.caption))
        exhibits.append(_rows_of(decisions, rows["cut"].notna()))
    return exhibits


def _in_one_cell(view: TableView, name: str, format: str = "") -> Column:
    """Show a figure with its interval, if it has one, in brackets."""
    values, *intervals = restyled(view, name, format=format)
    if not intervals:
        return values
    pairs = zip(values.cells, intervals[0].cells, strict=True)
    cells = [value if interval == BLANK else f"{value} ({interval})" for value, interval in pairs]
    return Column(f"{values.header} ({interval_heading(view.confidence)})", cells, symbol=values.symbol)


def _rows_of(table: Exhibit, is_kept: pd.Series) -> Exhibit:
    columns = [replace(column, cells=list(compress(column.cells, is_kept))) for column in table.columns]
    return replace(table, columns=columns)
