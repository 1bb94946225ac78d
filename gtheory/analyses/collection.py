"""Results that only the command line offers: several results as one report, an inspection, and simulated votes."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from gtheory.analyses.diagnose import Diagnosis
from gtheory.analyses.result import Result
from gtheory.design.design import Design
from gtheory.documents import methods
from gtheory.documents.columns import sizes, words
from gtheory.documents.document import Block, Bullets, Chart, Command, Document, Exhibit, Heading, Paragraph, Section
from gtheory.documents.export import flat, free_name
from gtheory.documents.sections.agreement import HARDEST_ITEMS, WORST_CODERS, simulated_votes_section
from gtheory.notes import Note
from gtheory.responses.survey import Survey
from gtheory.wording import count

# Names that several kinds of result use. Outside the G-study they take the kind as a prefix.
_SHARED_NAMES = ("components", "categories", "summary", "items", "coefficients", "model", "table")
_ANSWER_ORDER = ("agreement", "dstudy", "diagnosis", "plan", "reproducibility", "meta_analysis", "gstudy")


@dataclass(frozen=True)
class Part:
    result: Result
    key: Mapping[str, Any]  # what sets it apart from other parts of its kind

    def heading(self, title: str) -> str:
        return title + "".join(f", {name} {value}" for name, value in self.key.items())


@dataclass(frozen=True, eq=False, repr=False)
class Collection(Result):
    """Results one after another, whose tables are stacked with their keys as columns."""

    _title: str
    _parts: Sequence[Part]

    _KIND = "gstudies"

    def _name(self, part: Part, table: str) -> str:
        return f"{part.result._KIND}_{table}" if table in _SHARED_NAMES and part.result._KIND != "gstudy" else table

    def _table_names(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(self._name(part, name) for part in self._parts for name in part.result._table_names())
        )

    def _stack(self, pieces: Sequence[tuple[Part, pd.DataFrame]]) -> pd.DataFrame:
        frames = []
        for part, table in pieces:
            frame = flat(table)
            for name, value in part.key.items():
                frame.insert(0, free_name(name, frame.columns), value)
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    def _table(self, name: str) -> pd.DataFrame:
        return self._stack(
            [
                (p, p.result._table(own))
                for p in self._parts
                for own in p.result._table_names()
                if self._name(p, own) == name
            ]
        )

    def _results(self) -> dict[str, pd.DataFrame]:
        pieces: dict[str, list[tuple[Part, pd.DataFrame]]] = {}
        for part in self._parts:
            for name, table in part.result._results().items():
                if name in part.result._table_names():
                    pieces.setdefault(self._name(part, name), []).append((part, table))
        return {name: self._stack(found) for name, found in pieces.items()}

    def _main_table(self) -> pd.DataFrame:
        return self._table(self._table_names()[0])

    def _whole_document(self) -> Document:
        blocks: list[Block] = []
        for part in self._parts:
            section = part.result._section()
            blocks += [Heading(part.heading(section.title)), *section.answer, *section.context, *section.details]
        return Document(self._title, blocks, self.notes)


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
            table, name = part.result._main_table(), self._name(part, part.result._TABLES[0])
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
        captions = set()
        for found in (part.result._review for part in self._parts if isinstance(part.result, Diagnosis)):
            if found.case is not None:
                captions |= {WORST_CODERS} if agreement._inputs.get("coder") in found.by_facet else set()
                captions |= {HARDEST_ITEMS} if len(found.items) else set()
        return captions

    def _whole_document(self) -> Document:
        sections = [(part, part.result._section()) for part in self._parts]
        kinds = {part.result._KIND for part in self._parts}
        blocks: list[Block] = [Paragraph(self._description)] if self._description else []
        # A diagnosis says how reliable the study is and why, so the G- and D-study's answers stay with their tables.
        later = {"gstudy", "dstudy"} if "diagnosis" in kinds else set()
        for part, section in sorted(sections, key=lambda pair: _ANSWER_ORDER.index(pair[0].result._KIND)):
            blocks += [] if part.result._KIND in later else section.answer
        if warnings := [(f"Warning: {note.message}", "") for note in self.notes if note.warning]:
            more = [(f"The notes hold {count(len(warnings) - 3, 'more warning')}.", "")] if warnings[3:] else []
            blocks.append(Bullets(warnings[:3] + more))
        blocks += [Heading("The study"), *(block for _, section in sections for block in section.context)]
        for part, section in sections:
            answer = section.answer if part.result._KIND in later else ()
            repeated = self._ranked_by_diagnosis(part.result) if part.result._KIND == "agreement" else set()
            details = [
                block for block in section.details if not (isinstance(block, Exhibit) and block.caption in repeated)
            ]
            blocks += [Heading(part.heading(section.title)), *answer, *details]
        shares = [block for block in blocks if isinstance(block, Chart) and block.name == "shares"]
        if len(shares) > 1:  # the diagnosis's chart sets signal apart, and takes the place of the plain one
            blocks = [shares[1] if block is shares[0] else block for block in blocks if block is not shares[1]]
        return Document(self._title, blocks, self.notes, methods.closing(*self._reporting()))


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedVotes(Result):
    table: pd.DataFrame

    _KIND = "reproducibility"
    _TABLES = ("table",)

    def _section(self) -> Section:
        return simulated_votes_section(self.table)

    def _method(self) -> methods.Method:
        return methods.Method("The reproducibility of majority votes was simulated for equally common labels.")


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    _survey: Survey
    _source: Sequence[str]  # the words of the command line that read the table

    _KIND = "inspection"
    _TABLES = ("columns", "facets", "summary")

    def _command(self) -> str | None:
        found = self._survey
        if found.keep is not None:
            return shlex.join(
                [
                    "gtheory",
                    "inspect",
                    *self._source,
                    "--wide",
                    "coder",
                    *(w for name in found.keep for w in ("--keep", name)),
                ]
            )
        if found.lattice is None:
            return None
        command = ["gtheory", "gstudy", *self._source, "--design", found.lattice.text(), "--score", found.score]
        is_sparse = (found.summary["fill"] or 0) < (0.1 if len(found.lattice.facets) < 3 else 0.5)
        command += ["--method", "reml"] if is_sparse else []
        command += ["--duplicates", "replicates"] if found.has_repeats and len(found.lattice.facets) > 1 else []
        return shlex.join(
            command + (["--scale", "multilabel"] if found.columns.at[found.score, "holds"] == "label sets" else [])
        )

    def _table(self, name: str) -> pd.DataFrame:
        found = self._survey
        if name == "summary":
            return pd.DataFrame(
                [{**found.summary, "design": found.lattice and found.lattice.text(), "command": self._command()}]
            )
        return getattr(found, name)

    def _section(self) -> Section:
        found, summary, columns, facets = self._survey, self._survey.summary, self._survey.columns, self._survey.facets
        shown = [
            words("Column", columns.index),
            words("Holds", columns["holds"]),
            sizes("Distinct", columns["distinct"]),
            sizes("Blank", columns["blank"]),
        ]
        details: list[Block] = [
            Exhibit(
                count(summary["rows"] or 0, "row"),
                [*shown, words("Likely", columns["likely"]), words("Examples", columns["examples"])],
            )
        ]
        if found.lattice is None:
            lead = (
                "The table looks wide, with a column for each coder."
                if found.keep is not None
                else "No column looks like a facet. Name them with `facets`."
            )
        else:
            design = Design(found.lattice.text())
            lead = f"The likely design is {design}, with {found.score} as the score. {design.describe()}"
            text = (
                f"{summary['fill']:.1%} of its cells hold a score; it is "
                f"{'balanced' if summary['balanced'] else 'unbalanced'}."
            )
            if "most_labels" in summary:
                low, middle, high = (summary[f"{key}_labels"] for key in ("fewest", "median", "most"))
                text += (
                    f" Labels per item: {low}."
                    if low == high
                    else f" Labels per item: {low} to {high}, with a median of {middle:g}."
                )
            loads = [sizes(header, facets[header.lower()]) for header in ("Levels", "Fewest", "Median", "Most")]
            details += [
                Exhibit(
                    "Facets, and the rows (workload) of each level",
                    [words("Facet", facets.index), words("Nested in", facets["nested_in"]), *loads],
                ),
                Paragraph(text),
            ]
            details.append(
                Paragraph(
                    "This is a guess from the data. Labels that restart in each parent look crossed, and a "
                    "facet whose levels measure different things is better analysed with `by`."
                )
            )
        if command := self._command():
            details += [Paragraph("Next:"), Command(command)]
        return Section("Inspection", [Paragraph(lead, is_lead=True)], details)


def keyed_notes(parts: Sequence[Part]) -> tuple[Note, ...]:
    """Each note once. One that only some groups have says which."""
    everywhere = set.intersection(*(set(part.result.notes) for part in parts))
    return tuple(
        dict.fromkeys(
            note if note in everywhere else replace(note, message=f"{part.heading('')[2:]}: {note.message}")
            for part in parts
            for note in part.result.notes
        )
    )
