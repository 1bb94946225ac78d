"""For a paper: a paragraph of results, and a D-study of the design as it stands beside some others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from gtheory.analyses.agreement.api import Agreement
from gtheory.analyses.compare.api import Comparison
from gtheory.analyses.diagnose.api import Diagnosis
from gtheory.analyses.dstudy.api import DStudy
from gtheory.analyses.dstudy.assumptions import describe, purpose, sampling
from gtheory.analyses.dstudy.caveats import of_projections
from gtheory.analyses.dstudy.projection import VARIANCES, nearby, project
from gtheory.analyses.dstudy.ranges import kind_sentence
from gtheory.analyses.dstudy.text import PROJECTED_COLUMNS, joined, purposes, value_of
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.groups import Groups
from gtheory.analyses.gstudy.api import GStudy
from gtheory.analyses.result import Result
from gtheory.analyses.spans.api import Spans
from gtheory.analyses.transcripts.api import Transcripts
from gtheory.core import tables
from gtheory.core.tables import TableSpec
from gtheory.core.wording import capital, count, join, quote, uncapital, with_interval
from gtheory.render import caveats
from gtheory.render.columns import decimals
from gtheory.render.document import Block, Exhibit, Heading, Paragraph
from gtheory.render.tables import TableView, restyled, stack
from gtheory.reports.first_page import evaluation
from gtheory.reports.first_page.page import Page

DESIGNS_TABLE = TableSpec(
    "designs", "D-study of the present design and of alternatives", [tables.text("design"), *PROJECTED_COLUMNS]
)
RESULTS_TABLE = TableSpec("results", "The results paragraph", [tables.text("text")])

_BOTH = ("generalizability", "dependability")
_ERRORS = ("relative_error_variance", "absolute_error_variance")
_MOST_EFFECTS = 3  # in a sentence
_MOST_GROUPS = 8  # that get a paragraph and rows of their own
_OF_PAGE = {"majority": "Kappa between the majorities of two panels", "cut": "Phi(lambda)"}


def _by_group(results: Sequence[Result]) -> list[tuple[dict[str, str], list[Result]]]:
    """Gather the results on the whole of the data, and then those of each group."""
    gathered: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if isinstance(result, Groups):
            for value, own in result._each().items():
                gathered.setdefault((result._by, value), []).append(own)
    whole = [result for result in results if not isinstance(result, Groups)]
    groups = [({by: value}, own) for (by, value), own in gathered.items()]
    return [({}, whole), *(groups if len(groups) <= _MOST_GROUPS else [])]


def _case(result: Result) -> Scenario | None:
    """The design of a diagnosis, if it has coefficients."""
    case = result._review.scenario if isinstance(result, Diagnosis) else None
    return case if case and all(math.isfinite(case.value(name)) for name in _BOTH) else None


def _designs(case: Scenario) -> TableView:
    case = replace(case, given=frozenset())  # a larger design needs new levels
    cases = [case, *nearby(case)]
    frame = project(cases)
    marks = of_projections(cases, frame, _BOTH)
    frame = frame[[*frame.filter(regex="^n_"), *VARIANCES, *frame.filter(regex=f"^({'|'.join(_BOTH)})")]]
    frame.insert(0, "design", ["present"] + ["other"] * (len(cases) - 1))
    is_nested = any(case.lattice.parents[facet] for facet in case.sizes)
    remarks = [
        purposes(case, _BOTH),
        "A nested facet's number is for each parent." if is_nested else "",
        "The present design is as observed; numbers that vary are harmonic means." if case.is_observed else "",
        f"The others are complete designs, {cases[1].lattice.text()}, with {sampling(cases[1])}." if cases[1:] else "",
        "A pool grows to hold a larger panel." if cases[1:] and cases[1].kept else "",
        kind_sentence(case),
        caveats.footnote([mark for name in _BOTH for mark in marks[name]], case.confidence),
    ]
    subject = f"design: {case.lattice.text()}; object of measurement: {case.lattice.label(case.measured)}"
    return TableView(DESIGNS_TABLE, frame, subject, case.confidence, remarks=[*filter(None, remarks)], caveats=marks)


def designs(results: Sequence[Result]) -> TableView | None:
    """Project the design of each group's first diagnosis, and the designs near it."""
    views = []
    for key, own in _by_group(results):
        if case := next(filter(None, map(_case, own)), None):
            views.append((key, _designs(case)))
    return stack(views) if views else None


def _figure(row: pd.Series, result: Result, name: str = "estimate", limits: str = "") -> str:
    confidence = result._inputs.get("confidence")
    return with_interval(row[name], row[f"{limits}low"], row[f"{limits}high"], confidence)


def _of_components(study: GStudy) -> str:
    shares = study.components["percent"].dropna().nlargest(_MOST_EFFECTS)
    named = [f"{effect} ({percent:.1f}%)" for effect, percent in shares.items() if percent > 0]
    mostly = "mostly " if len(study.components) > len(named) else ""
    return f"The variance lay {mostly}in {join(named)}." if named else ""


def _of_design(case: Scenario) -> str:
    table = project([case])
    marks = of_projections([case], table, _BOTH)
    clauses = [
        f"{name} was {value_of(table.iloc[0], name, case.confidence, marks[name][0])} for {purpose(case, name)}"
        for name in _BOTH
    ]
    rough = caveats.summary([marks[name][0] for name in _BOTH])
    return joined(f"With {describe(case)}, {', and '.join(clauses)}.", kind_sentence(case, "These intervals"), rough)


def _of_transcripts(result: Transcripts) -> str:
    return " ".join(
        f"Point-to-point agreement ({row['granularity']}) was {_figure(row, result, 'agreement', 'agreement_')}, and "
        f"alpha was {_figure(row, result, 'alpha', 'alpha_')}."
        for _, row in result.coefficients.reset_index().iterrows()
    )


def _of_indices(result: Agreement | Spans, names: dict[str, str]) -> str:
    rows = result.coefficients.dropna(subset="estimate")
    clauses = [f"{name} was {_figure(rows.loc[key], result)}" for key, name in names.items() if key in rows.index]
    return f"{capital(join(clauses))}." if clauses else ""


def _sentences(result: Result) -> str:
    match result:
        case Agreement():
            return _of_indices(result, {"pairwise": "pairwise agreement", "alpha": "Krippendorff's alpha"})
        case Spans():
            return _of_indices(result, {"f1": "F1", "f1_overlap": "F1 for any overlap", "u_alpha": "unitizing alpha"})
        case Transcripts():
            return _of_transcripts(result)
        case GStudy():
            return _of_components(result)
        case Comparison():
            pairs = result.pairs
            return f"Of {count(len(pairs), 'comparison')}, {pairs['shown'].sum():,} showed a significant difference."
        case Diagnosis() if result._review.scenario:
            case = _case(result)
            return _of_design(case) if case else "The data left a coefficient undefined."
    return ""


def _of_page(page: Page | None, group: str) -> list[str]:
    """Give the figures that only the first page has."""
    answer = page.answers.get(group) if page else None
    uses = [use for use in answer.uses if use.code in _OF_PAGE and use.estimate] if answer else []
    return [f"{_OF_PAGE[use.code]} ({uncapital(use.name)}) was {use.estimate}." for use in uses]


def paragraphs(
    results: Sequence[Result], page: Page | None, systems: Mapping[str, evaluation.Evaluation], total: DStudy | None
) -> list[str]:
    """State the main figures: a paragraph for the whole, for each group, and for any `total` of the groups."""
    texts = []
    for key, own in _by_group(results):
        group = "".join(key.values())
        lead = evaluation.lead(systems[group]) if group in systems else ""
        text = joined(lead, *map(_sentences, own), *_of_page(page, group))
        if text:
            texts.append(joined(*(f"{capital(by)} {quote(value)}:" for by, value in key.items()), text))
    if not texts and (many := next((result for result in results if isinstance(result, Groups)), None)):
        texts.append(f"The figures for each {many._by} are in the tables above.")
    if total:
        texts.append(f"The total: {_of_design(total._cases[0])}")
    return texts


def section(texts: Sequence[str], view: TableView | None) -> list[Block]:
    """Lay out the results. The table leaves the universe variance to the G-study, so that it fits a page."""
    blocks: list[Block] = [*map(Paragraph, texts)]
    if view:
        format = decimals([view.frame["absolute_error_variance"].median()], 3)
        columns = view.key_columns() + view.columns(["design", *view.frame.filter(regex="^n_")])
        columns += [column for name in _ERRORS for column in restyled(view, name, format=format)]
        columns += view.columns(_BOTH)
        blocks.append(Exhibit(view.caption(), columns, footnote=joined(*view.remarks), name=DESIGNS_TABLE.name))
    return [Heading("Results"), *blocks] if blocks else []
