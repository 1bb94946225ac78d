"""A first look at a file, and the command to run next."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gtheory import arguments, options
from gtheory.analyses.read import read
from gtheory.analyses.result import Result, analysis, origin
from gtheory.design.design import Design
from gtheory.documents.columns import sizes, words
from gtheory.documents.document import Block, Command, Exhibit, Paragraph, Section
from gtheory.io.files import Data, Source, load_table
from gtheory.io.table import Table
from gtheory.options import Column, Columns, Conditions
from gtheory.responses.response import Sets
from gtheory.responses.survey import Survey, survey
from gtheory.wording import count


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
        return shlex.join(command + (["--scale", Sets.scale] if found.holds_sets else []))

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


def _words(data: Data, **conditions: Mapping[str, Any] | None) -> list[str]:
    """The words of a command line that reads this data."""
    source = data if isinstance(data, Source) else Source(data)
    is_file = not isinstance(source.source, pd.DataFrame | Table)
    words = list(map(str, arguments.listed(source.source))) if is_file else ["FILE"]
    for name, option in options.options_of(read).items():
        if name in conditions:
            values = [f"{key}={v}" for key, given in (conditions[name] or {}).items() for v in arguments.listed(given)]
        else:
            values = [str(value) for value in arguments.listed(getattr(source, name)) if value != option.default]
        words += [word for value in values for word in (f"--{name}", value)]
    return words


@analysis
def inspect(
    data: Data,
    *,
    facets: Columns = (),
    score: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> Result:
    """Describe a table: its columns, the design that they form, and the command to run next.

    Args:
        data: A long DataFrame, a path, several paths or a `Source`.
        facets: The facet columns, in place of a guess.
        score: The score column, in place of a guess.
        where: Keep only the rows that hold one of these values in each of these columns.
        exclude: Leave out the rows that hold one of these values in any of these columns.
    """
    table = load_table(data, where, exclude)
    found = survey(table, facets, score)
    return Inspection(tuple(found.notes), found, _words(data, where=where, exclude=exclude), **origin(table))
