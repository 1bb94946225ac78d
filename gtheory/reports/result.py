"""All that a study file asks for, as one result."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gtheory.analyses.agreement.api import Agreement
from gtheory.analyses.catalogue import BY_KIND
from gtheory.analyses.collection import Collection, Part
from gtheory.analyses.diagnose.api import Diagnosis
from gtheory.analyses.dstudy.api import DStudy
from gtheory.analyses.refusals import worded
from gtheory.analyses.result import Result, warn
from gtheory.core import tables
from gtheory.core.errors import GTheoryError, Note
from gtheory.core.tables import TableSpec
from gtheory.design.design import Design
from gtheory.design.roles import is_examinee, role
from gtheory.render import caveats, methods, sharing
from gtheory.render.document import (
    Block,
    Chart,
    Document,
    Exhibit,
    Heading,
    Paragraph,
    Section,
    first_warnings,
    opening,
)
from gtheory.render.tables import TableView
from gtheory.reports import paper
from gtheory.reports.first_page import evaluation, page
from gtheory.reports.first_page.select import COVERED, evaluation_pages, first_page
from gtheory.reports.first_page.transcripts import TranscriptPage
from gtheory.reports.item_texts import with_texts
from gtheory.reports.study import sections_of
from gtheory.reports.study_file import study_text

REPORTING_TABLE = TableSpec(
    "reporting",
    "What a paper should report",
    [tables.text("fact"), tables.text("name"), tables.text("value"), tables.text("source")],
)
METHODS_TABLE = TableSpec("methods", "The methods paragraph", [tables.text("text")])

_NO_PAGE = page.Page({}, None, ())
_WIDTH = 100  # columns of the first page that repr gives
_MOST_WARNINGS = 3  # among the answers of a report that has no first page
_TOTAL_METHOD = "The reliability of the total was that of an equally weighted composite, from a multivariate G-study."

Sections = list[tuple[Part, Section]]


@dataclass(frozen=True, eq=False, repr=False)
class Report(Collection):
    """All that a study asks for: the answer on one page, then the design, the evidence, the notes and the methods."""

    _study: Mapping[str, Any]
    _folder: Path  # where the study's paths start
    _reading: str = field(default="", kw_only=True)  # how the data were read
    _is_drafted: bool = field(default=False, kw_only=True)  # from the data alone, and not from a study file
    _choices: Sequence[str] = field(default=(), kw_only=True)  # notes on the reading, which a study file cannot give
    _step: Sequence[Block] = field(default=(), kw_only=True)  # a sentence, and the command to run next
    _total: DStudy | None = field(default=None, kw_only=True)  # of the sum over the values of `by`
    _key: pd.DataFrame | None = field(default=None, kw_only=True)  # the codes of an anonymised report
    _plain: "Report | None" = field(default=None, kw_only=True)  # the report that this one anonymises
    _texts: Mapping[str, pd.Series | None] = field(default_factory=dict, kw_only=True)  # of items, by kind of result

    _KIND = "report"
    _TABLES = (
        page.USES_TABLE,
        page.ADVICE_TABLE,
        page.PURCHASE_TABLE,
        page.MAJORITIES_TABLE,
        REPORTING_TABLE,
        METHODS_TABLE,
        paper.RESULTS_TABLE,
        paper.DESIGNS_TABLE,
    )

    @property
    def uses(self) -> pd.DataFrame:
        """Each use of the labels, with its verdict and its figure. Empty where the study has no first page."""
        return (self._page or _NO_PAGE).uses()

    @property
    def advice(self) -> pd.DataFrame:
        """What would help most, with the figure before and after."""
        return (self._page or _NO_PAGE).advice()

    @property
    def purchase(self) -> pd.DataFrame:
        """What to buy: each size with its range, without the advice and after it."""
        return (self._page or _NO_PAGE).purchase()

    @property
    def study(self) -> Result | None:
        """The G-study, for further questions such as `dstudy`. None where the report has none."""
        return next((part.result for part in self._parts if part.result._kind in ("gstudy", "mgstudy")), None)

    @property
    def key(self) -> pd.DataFrame | None:
        """With `anonymise`, the id that each code stands for. No document and no saved file holds it."""
        return None if self._key is None else self._key.copy()

    def table(self, name: str) -> pd.DataFrame:
        """Give all the rows of a table that the report names.

        Args:
            name: The table's name, such as majorities.
        """
        return self._named(name)

    def __repr__(self) -> str:
        return self.render(detail="brief", width=_WIDTH).rstrip() if self._is_drafted else super().__repr__()

    def _study_file(self, folder: Path) -> str:
        if self._plain:  # a study file must name the data as they are
            message = "A study file is not anonymised: it names the data's file, and any levels that it picks out."
            warn([Note("study_not_anonymised", message, warning=True)])
            return self._plain._study_file(folder)
        return study_text(self._study, self._folder, folder, self._choices)

    @property
    def _analyses(self) -> list[Result]:
        return [part.result for part in self._parts]

    @cached_property
    def _page(self) -> page.Page | None:
        """The first page. Where the data give no figure for one, the results' own answers say why."""
        with suppress(GTheoryError), worded():
            return first_page(self._analyses, self._study, self._total)
        return None

    @cached_property
    def _evaluation(self) -> dict[str, evaluation.Evaluation]:
        """The first page of benchmark results or preferences, which gives no verdict on reliability."""
        return evaluation_pages(self._analyses, self._study)

    @property
    def _is_annotation(self) -> bool:
        """Whether a checklist about annotators suits the study. It does not suit an exam."""
        if "report" in self._study or "design" not in self._study:
            return True
        facets = Design(self._study["design"]).facets
        coder = self._study.get("agreement", {}).get("coder")
        is_agreement_of_coders = coder is not None and role(coder) != "occasion"
        has_coders = is_agreement_of_coders or any(role(facet) == "coder" for facet in facets)
        return not any(map(is_examinee, facets)) and (has_coders or not (self._page or self._evaluation))

    @cached_property
    def _reporting(self) -> tuple[pd.DataFrame, str]:
        """The checklist of what a paper should report, and the methods paragraph."""
        used = [methods.preparation(self._study), *(part.result._method() for part in self._parts)]
        if self._total:
            used.append(methods.Method(_TOTAL_METHOD))
        if self._page:
            used.append(page.method(self._page))
        checklist = methods.fact_table(self._study.get("report", {}), used)
        return checklist, methods.paragraph(checklist, used, self._is_annotation)

    @cached_property
    def _designs(self) -> TableView | None:
        with worded():
            return paper.designs(self._analyses)

    @cached_property
    def _results_text(self) -> list[str]:
        with worded():
            return paper.paragraphs(self._analyses, self._page, self._evaluation, self._total)

    @cached_property
    def _own_tables(self) -> dict[str, pd.DataFrame]:
        """The tables that belong to the whole, and to none of its parts."""
        own = {}
        if self._page:
            own = {
                "uses": self.uses,
                "advice": self.advice,
                "purchase": self.purchase,
                "majorities": page.majorities(self._page),
            }
        if self._designs:
            own["designs"] = pd.concat([pd.DataFrame(self._designs.keys), self._designs.frame], axis=1)
        if self._results_text:
            own["results"] = pd.DataFrame({"text": self._results_text})
        checklist, paragraph = self._reporting
        return own | {"reporting": checklist, "methods": pd.DataFrame({"text": [paragraph]})}

    def _name(self, part: Part, table: str) -> str:
        kind = part.result._kind
        return table if table in BY_KIND[kind].plain_tables else f"{kind}_{table}"

    def _table_names(self) -> tuple[str, ...]:
        return (*super()._table_names(), *self._own_tables)

    def _table(self, name: str) -> pd.DataFrame:
        return super()._table(name) if self._owners(name) else self._own_tables[name].copy()

    def _views(self, name: str) -> list[TableView]:
        if name == "designs" and self._designs:
            return [self._designs]
        return super()._views(name) or [self._view(name)]

    def _verdict(self) -> Sequence[Block]:
        document = self._document(is_brief=True)
        return [Heading(document.title), *(document.front or opening(document.blocks))]

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | self._own_tables

    def _main_table(self) -> pd.DataFrame:
        """The main table of the one result or, for several, a row for every number in their main tables."""
        if len(self._parts) == 1:
            return super()._main_table()
        rows = []
        for part in self._parts:
            table = part.result._main_table()
            name = part.heading(self._name(part, part.result._table_names()[0]))
            labels = table.index + 1 if table.index.name is None else table.index
            for label, row in zip(labels, table.to_dict("records"), strict=True):
                rows += [{"table": name, "row": label, "column": key, "value": value} for key, value in row.items()]
        return pd.DataFrame(rows)

    def _opening_document(self) -> Document:
        """The first page alone. To cut an e-mail address short, its namesakes in the other tables are needed."""
        document = Document(self._title, [], self.notes, front=self._front())
        return document if document.front and not sharing.has_address(document) else self._whole_document()

    def _whole_document(self) -> Document:
        sections = [(part, part.result._section()) for part in self._parts]
        if self._study.get("groups"):  # the G-study is of rates, and the agreement is only their source
            sections.sort(key=lambda pair: pair[0].result._kind in ("agreement", "transcripts"))
        leading = self._leading_kinds()
        front = self._front()
        body = [] if front else [*self._preamble(), *self._answers(sections, leading)]
        context = [block for _, section in sections for block in section.context]
        if self._page:
            context += page.terms(self._page, "design" in self._study)
        details = [self._details(part, section) for part, section in sections]
        if self._page:
            body += [*self._take_disputed(details), *page.other_designs(self._page)]
        elif any(section.get("rates") for section in sections_of(self._study, "diagnose")):
            kinds = [part.result._kind for part, _ in sections]
            body += _take_components([own for kind, own in zip(kinds, details, strict=True) if kind == "gstudy"])
        if any(isinstance(block, Chart) and block.name == "confused" for block in front):
            _take(details, lambda block: isinstance(block, Chart) and block.name == "confusion")
        if context:
            body += [Heading("The study"), *context]
        for (part, section), own in zip(sections, details, strict=True):
            answer = [] if part.result._kind in leading else section.answer
            blocks = [*answer, *own]
            if blocks:
                body += [Heading(part.heading(section.title)), *blocks]
        if self._total:
            total = self._total._section()
            body += [Heading("The total"), *total.answer, *total.details]
        if self._page:
            body += page.majority_section(self._page, self._study.get("confidence", 0.95))

        checklist, paragraph = self._reporting
        results = paper.section(self._results_text, self._designs)
        closing = methods.closing(checklist, paragraph, self._is_annotation, results)
        return Document(self._title, _with_one_chart_of_shares(body), self.notes, closing, front)

    def _preamble(self) -> list[Block]:
        """How the data were read, and the study's own description."""
        return [Paragraph(text) for text in (self._reading, self._study.get("description")) if text]

    def _front(self) -> list[Block]:
        """The blocks of the first page, if there is one."""
        if self._page:
            return [*self._preamble(), *self._laid_out(self._page)]
        if self._evaluation:
            return [*self._preamble(), *evaluation.lay_out(self._evaluation, self.notes), *self._step]
        return []

    def _laid_out(self, first: page.Page) -> list[Block]:
        """A page on reliability, with the lead of each result that it does not speak for."""
        covered = {*COVERED, "comparison"} if self._is_drafted else set(COVERED)
        results = self._analyses
        leads = [lead for result in results if result._kind not in covered for lead in result._section().answer[:1]]
        leads += [block for result in results if isinstance(result, Agreement) for block in result._over_time()]
        also: list[Block] = [Heading("Also"), *leads] if leads else []
        if isinstance(first, TranscriptPage):
            return first.lay_out(self.notes, also, self._step)
        return page.blocks(first, self.notes, also, self._step)

    def _leading_kinds(self) -> set[str]:
        """The kinds of result whose answers open the report. The other answers stay with their tables."""
        if self._page or self._evaluation:
            return set()
        kinds = {part.result._kind for part in self._parts}
        # A diagnosis says how reliable the study is and why, which is all that the G- and D-study's answers say.
        # But of several variables or groups, the D-study alone gives each one's two coefficients.
        if "diagnosis" in kinds:
            is_several = "mgstudy" in kinds or "by" in self._study
            kinds -= {"gstudy"} if is_several else {"gstudy", "dstudy"}
        if self._study.get("groups"):
            kinds.discard("agreement")
        return kinds

    def _answers(self, sections: Sections, leading: set[str]) -> list[Block]:
        """What opens a report that has no first page."""
        blocks: list[Block] = []
        for part, section in sorted(sections, key=lambda pair: BY_KIND[pair[0].result._kind].answer_rank):
            if part.result._kind in leading:
                blocks += section.answer
        return blocks + first_warnings(self.notes, _MOST_WARNINGS)

    def _details(self, part: Part, section: Section) -> list[Block]:
        """A result's details, in which each exhibit has the name that its table has in the report."""
        repeated = self._ranked_by_diagnosis() if part.result._kind == "agreement" else set()
        blocks: list[Block] = []
        for block in section.details:
            if not (isinstance(block, Exhibit) and block.name):
                blocks.append(block)
            elif block.name not in repeated:
                texts = self._texts.get(part.result._kind) if block.name == "items" else None
                blocks.append(replace(with_texts(block, texts), name=self._name(part, block.name)))
        return blocks

    def _take_disputed(self, details: Sequence[list[Block]]) -> list[Block]:
        """Take the list of the hardest items out of the results' details, to stand first after the first page."""
        names = {self._name(part, "items") for part in self._parts if part.result._kind in ("diagnosis", "agreement")}
        items = _take(details, lambda block: isinstance(block, Exhibit) and block.name in names)
        return [Heading("Disputed items"), *items] if items else []

    def _ranked_by_diagnosis(self) -> set[str]:
        """The agreement's lists that a diagnosis of the same scores replaces, so that a report has one of each."""
        coder = self._study["agreement"]["coder"]
        diagnoses = [part.result for part in self._parts if isinstance(part.result, Diagnosis)]
        return {name for diagnosis in diagnoses for name in diagnosis._replaces(coder)}


def notes_of(parts: Sequence[Part]) -> list[Note]:
    """Gather the parts' notes, each once.

    Several analyses remark on intervals that are too wide, and mostly for one cause. The one
    nearest to the verdicts speaks for them all. Each table still marks its own intervals.
    """
    remarking = {
        part.result._kind for part in parts if len(caveats.inherited(part.result.notes)) < len(part.result.notes)
    }
    silent = [kind for kind in ("dstudy", "diagnosis", "plan", "gstudy") if kind in remarking][1:]
    notes: list[Note] = []
    for part in parts:
        notes += caveats.inherited(part.result.notes) if part.result._kind in silent else part.result.notes
    return list(dict.fromkeys(notes))


def _take(details: Sequence[list[Block]], is_wanted: Callable[[Block], bool]) -> list[Block]:
    """Remove the first block that is wanted from the results' details, and return it if there is one."""
    for blocks in details:
        for place, block in enumerate(blocks):
            if is_wanted(block):
                return [blocks.pop(place)]
    return []


def _take_components(details: Sequence[list[Block]]) -> list[Block]:
    """Take the table of components and its chart, which are the answer of a study of rates."""
    table = _take(details, lambda block: isinstance(block, Exhibit))
    return table + _take(details, lambda block: isinstance(block, Chart) and block.name == "shares")


def _with_one_chart_of_shares(blocks: list[Block]) -> list[Block]:
    """The diagnosis's chart of shares sets signal apart, and takes the place of the G-study's plain one."""
    charts = [block for block in blocks if isinstance(block, Chart) and block.name == "shares"]
    if len(charts) < 2:
        return blocks
    plain, diagnosed = charts[:2]
    return [diagnosed if block is plain else block for block in blocks if block is not diagnosed]
