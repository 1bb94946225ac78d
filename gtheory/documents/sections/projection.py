"""The section of a D-study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.arguments import COEFFICIENTS
from gtheory.documents import caveats, charts
from gtheory.documents.caveats import Caveat
from gtheory.documents.columns import cut_short, decimals, interval, numbers, sizes
from gtheory.documents.document import Block, Column, Exhibit, Paragraph, Section
from gtheory.documents.findings import GOOD
from gtheory.documents.scenario import ScenarioFacts, describe, purpose
from gtheory.documents.sections import cuts as at_cuts
from gtheory.wording import count, join, plural

_MOST_ROWS = 60
_ERRORS = {
    "Universe variance": "universe_variance",
    "Relative error": "relative_error_variance",
    "Absolute error": "absolute_error_variance",
}
COEFFICIENT_NAMES = {
    "generalizability": "generalizability",
    "dependability": "dependability",
    "cut_dependability": "Phi(lambda)",
}
SEM_NAMES = {"relative_sem": "the relative SEM", "absolute_sem": "the absolute SEM"}


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def size_columns(table: pd.DataFrame, facets: Iterable[str]) -> list[Column]:
    return [sizes(plural(facet), table[f"n_{facet}"]) for facet in facets]


def estimates(
    table: pd.DataFrame,
    name: str,
    confidence: float | None,
    found: Sequence[Caveat],
    header: str = "",
    spec: str = ".3f",
) -> list[Column]:
    limits = interval(table[f"{name}_low"], table[f"{name}_high"], confidence, spec)
    return [numbers(header or name.capitalize(), table[name], spec), *caveats.marked(limits, found)]


def value_of(row: pd.Series, name: str, confidence: float | None, caveat: Caveat) -> str:
    return caveats.estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], confidence, caveat)


def _reliability(facts: ScenarioFacts, row: pd.Series, found: Mapping[str, Caveat]) -> Paragraph:
    both = (
        f"{name} is {value_of(row, name, facts.confidence, found[name])} for {purpose(facts, name)}" for name in found
    )
    return Paragraph(f"With {describe(facts)}, {' and '.join(both)}.", is_lead=True)


def _decisions(rows: pd.DataFrame, cuts: Sequence[float], found: Sequence[Caveat], confidence: float | None) -> Exhibit:
    """Phi(lambda) is here for several cuts, and beside the other coefficients for one."""
    shown, marks, footnote = rows.head(_MOST_ROWS), found[:_MOST_ROWS], ""
    first = size_columns(shown, (name[2:] for name in rows if name.startswith("n_"))) + at_cuts.cut_column(shown)
    if len(cuts) > 1:
        first += estimates(shown, "cut_dependability", confidence, marks, "Phi(lambda)")
        footnote = caveats.footnote(marks, confidence)
    return at_cuts.exhibit(shown, first, cuts, joined(footnote, cut_short(len(shown), len(rows), "projections")))


def dstudy_section(
    designs: Sequence[ScenarioFacts],
    rows: pd.DataFrame,
    curve: pd.DataFrame | None,
    cuts: Sequence[float],
    of_rows: Mapping[str, Sequence[Caveat]],
    is_chosen: bool,
) -> Section:
    """`rows` has one for each design and cut. `curve` holds other projections to chart, for a single design."""
    each = max(len(cuts), 1)
    table, found = rows.iloc[::each], {name: some[::each] for name, some in of_rows.items()}
    cut = cuts[0] if len(cuts) == 1 else None
    facts, shown = designs[0], table.head(_MOST_ROWS)
    ends = dict.fromkeys(int(end(table["dependability"].fillna(0))) for end in (np.argmin, np.argmax))
    counts = size_columns(shown, (column[2:] for column in table.columns if column.startswith("n_")))
    marks, confidence = {name: some[:_MOST_ROWS] for name, some in found.items()}, facts.confidence
    columns = [column for name in COEFFICIENTS[::-1] for column in estimates(shown, name, confidence, marks[name])]
    footnote = (
        f"Generalizability is for {purpose(facts, 'generalizability')}; dependability is "
        f"for {purpose(facts, 'dependability')}."
    )
    if cut is not None:
        columns += estimates(shown, "cut_dependability", confidence, marks["cut_dependability"], f"At cut {cut:g}")
        footnote += f' "At cut" is Phi(lambda), for deciding whether a score lies above or below {cut:g}.'
    if facts.fixed:
        footnote += f" Fixed: {join(facts.lattice.ordered(facts.fixed))}."
    if facts.universe:
        footnote += f" Finite universe: {join(count(size, facet) for facet, size in facts.universe.items())}."
    first, at_cut = (
        [caveat for name in COEFFICIENTS for caveat in marks[name]],
        marks["cut_dependability"] if cut is not None else (),
    )
    own = caveats.footnote([caveat for caveat in at_cut if caveat.lack], confidence, first)
    footnote = joined(
        footnote,
        caveats.footnote(first, confidence),
        own and f"At the cut: {own}",
        cut_short(len(shown), len(table), "projections"),
    )
    if is_chosen and curve is None:
        chart = charts.designs(table, COEFFICIENTS, GOOD, "usual target")
    else:
        chart = charts.curves(table if curve is None else curve, COEFFICIENTS, GOOD, "usual target")
    errors = [numbers(header, shown[name]) for header, name in _ERRORS.items()]
    for name, header in (("relative_sem", "Relative SEM"), ("absolute_sem", "Absolute SEM")):
        errors += estimates(shown, name, confidence, marks[name], header, decimals(shown[name]))
    of_sems = caveats.footnote([caveat for name in SEM_NAMES for caveat in marks[name]], confidence, first)
    details: list[Block] = [
        Exhibit(f"Reliability under {facts.lattice.text()}", counts + columns, None, footnote),
        *([_decisions(rows, cuts, of_rows["cut_dependability"], confidence)] if cuts else []),
        chart if facts.observed is None else replace(chart, title=chart.title + " (complete designs)"),
        Exhibit("Variances and standard errors of measurement (SEM)", counts + errors, None, of_sems),
    ]
    leads = [{name: found[name][place] for name in COEFFICIENTS[::-1]} for place in ends]
    answer = [_reliability(designs[place], table.iloc[place], lead) for place, lead in zip(ends, leads, strict=True)]
    said = caveats.summary([caveat for lead in leads for caveat in lead.values()])
    answer[-1] = replace(answer[-1], text=joined(answer[-1].text, said))
    for place in ends if cuts else ():
        answer += at_cuts.verdict(designs[place], rows.iloc[place * each : (place + 1) * each], cuts)
    return Section("D-study", answer, details)
