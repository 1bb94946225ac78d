"""All that a study file asks for, as one result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gtheory.analyses.agreement import Agreement
from gtheory.analyses.collection import Collection
from gtheory.analyses.diagnose import Diagnosis
from gtheory.analyses.result import Result
from gtheory.documents import methods
from gtheory.documents.document import Block, Bullets, Chart, Document, Exhibit, Heading, Paragraph
from gtheory.wording import count

_ANSWER_ORDER = (
    "agreement",
    "spans",
    "dstudy",
    "diagnosis",
    "means",
    "scores",
    "comparison",
    "final_labels",
    "judges",
    "corpus_check",
    "plan",
    "reproducibility",
    "meta_analysis",
    "mgstudy",
    "gstudy",
)


@dataclass(frozen=True, eq=False, repr=False)
class Report(Collection):
    """All that a study file asks for: the answers, then the design, the evidence, the notes and the methods."""

    _description: str
    _facts: Mapping[str, Any]

    _KIND = "report"

    def _reporting(self) -> tuple[pd.DataFrame, str]:
        found = [part.result._method() for part in self._parts]
        facts = methods.fact_table(self._facts, found)
        return facts, methods.paragraph(facts, found)

    def _results(self) -> dict[str, pd.DataFrame]:
        facts, text = self._reporting()
        return super()._results() | {"reporting": facts, "methods": pd.DataFrame({"text": [text]})}

    def _main_table(self) -> pd.DataFrame:
        """The main table of the one result or, for several, a row for every number in their main tables."""
        if len(self._parts) == 1:
            return super()._main_table()
        rows = []
        for part in self._parts:
            table, name = part.result._main_table(), self._name(part, part.result._table_names()[0])
            for label, row in zip(
                table.index + 1 if table.index.name is None else table.index, table.to_dict("records"), strict=True
            ):
                rows += [
                    {"table": part.heading(name), "row": label, "column": column, "value": value}
                    for column, value in row.items()
                ]
        return pd.DataFrame(rows)

    def _ranked_by_diagnosis(self, agreement: Result) -> set[str]:
        """The agreement's lists that a diagnosis of the same scores replaces, so that a report has one of each."""
        if not isinstance(agreement, Agreement):
            return set()
        diagnoses = (part.result for part in self._parts if isinstance(part.result, Diagnosis))
        return {name for diagnosis in diagnoses for name in diagnosis._replaces(agreement._coder)}

    def _whole_document(self) -> Document:
        sections = [(part, part.result._section()) for part in self._parts]
        kinds = {part.result._kind for part in self._parts}
        blocks: list[Block] = [Paragraph(self._description)] if self._description else []
        # A diagnosis says how reliable the study is and why, so the G- and D-study's answers stay with their tables.
        # Of several variables or groups, the D-study alone gives each one's two coefficients.
        is_several = "mgstudy" in kinds or "by" in self._inputs
        later = {"gstudy", *(() if is_several else ("dstudy",))} if "diagnosis" in kinds else set()
        if self._inputs.get("groups"):  # the G-study is of rates, and the agreement is only their source
            sections.sort(key=lambda pair: pair[0].result._kind == "agreement")
            later.add("agreement")
        for part, section in sorted(sections, key=lambda pair: _ANSWER_ORDER.index(pair[0].result._kind)):
            blocks += [] if part.result._kind in later else section.answer
        if warnings := [(f"Warning: {note.message}", "") for note in self.notes if note.warning]:
            more = [(f"The notes hold {count(len(warnings) - 3, 'more warning')}.", "")] if warnings[3:] else []
            blocks.append(Bullets(warnings[:3] + more))
        blocks += [Heading("The study"), *(block for _, section in sections for block in section.context)]
        for part, section in sections:
            answer = section.answer if part.result._kind in later else ()
            repeated = self._ranked_by_diagnosis(part.result)
            details = [b for b in section.details if not (isinstance(b, Exhibit) and b.name in repeated)]
            blocks += [Heading(part.heading(section.title)), *answer, *details] if answer or details else []
        shares = [block for block in blocks if isinstance(block, Chart) and block.name == "shares"]
        if len(shares) > 1:  # the diagnosis's chart sets signal apart, and takes the place of the plain one
            blocks = [shares[1] if block is shares[0] else block for block in blocks if block is not shares[1]]
        return Document(self._title, blocks, self.notes, methods.closing(*self._reporting()))
