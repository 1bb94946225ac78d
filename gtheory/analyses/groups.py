"""An analysis repeated for each value of a column."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory import limits, progress
from gtheory.analyses.collection import Collection, Part
from gtheory.analyses.result import Result, analysis
from gtheory.analyses.scenario import facts_of
from gtheory.documents.document import Block, Chart, Document, Section
from gtheory.documents.listing import Listing, stack
from gtheory.documents.methods import Method
from gtheory.documents.sections import groups as prose
from gtheory.documents.sections.compare import of_comparisons
from gtheory.errors import DataError, EstimationError, GTheoryError
from gtheory.io.files import Data, load_table
from gtheory.io.table import encode
from gtheory.options import Column, Conditions
from gtheory.wording import quote


def _of_dstudies(by: str, results: dict[str, Any]) -> list[Block]:
    """Of several variables, the composite is shown: it is the last row of each design, for each cut."""
    each = max(len(next(iter(results.values()))._cuts), 1)
    cases = [(value, facts_of(case)) for value, own in results.items() for case in own._cases for _ in range(each)]
    tables = [result.projections for result in results.values()]
    table = pd.concat(own.groupby("design").tail(each) if "variable" in own else own for own in tables)
    every = [result._caveats for result in results.values()]
    found = {name: [caveat for own in every for caveat in own[name]] for name in every[0]}
    return prose.of_dstudies(by, [value for value, _ in cases], [facts for _, facts in cases], table, found)


# A kind of result that is not here shows its main table, stacked.
_SUMMARIES: dict[str, Callable[[str, dict[str, Any]], list[Block]]] = {
    "gstudy": lambda by, results: prose.of_gstudies(by, {v: r.components["percent"] for v, r in results.items()}),
    "dstudy": _of_dstudies,
    "diagnosis": lambda by, results: prose.of_diagnoses(by, {v: r._review for v, r in results.items()}),
    "comparison": lambda by, results: of_comparisons(by, {v: r._facts for v, r in results.items()}),
    "plan": lambda by, results: prose.of_plans(by, {v: r._facts for v, r in results.items()}),
}


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Collection):
    """Results of one kind, one for each value of a column."""

    _by: str

    @property
    def _kind(self) -> str:
        return self._parts[0].result._kind

    def _each(self) -> dict[str, Any]:
        return {part.key[self._by]: part.result for part in self._parts}

    def _then(self, analyse: Callable[[Any], Result]) -> "Groups":
        return _gathered(self._by, self._each().items(), analyse, self._paths)

    def _name(self, part: Part, table: str) -> str:
        return table

    def _table(self, name: str) -> pd.DataFrame:
        """In the main table a value with no row, as when no design meets a plan's goal, keeps a blank one."""
        if name != self._table_names()[0]:
            return super()._table(name)
        tables = [(part, part.result._table(name)) for part in self._parts]
        return self._stack([(part, table if len(table) else table.reindex([0])) for part, table in tables])

    def _stacked_listing(self, found: Sequence[tuple[Mapping[str, Any], Listing]]) -> Listing:
        """A value with no row is named under the table."""
        if all(one.frame.empty for _, one in found):
            return stack(found)
        return stack([(key, replace(one, remarks=["No rows."]) if one.frame.empty else one) for key, one in found])

    def _shortened(self, name: str) -> list[Block]:
        return prose.stacked(self._listings(name), lambda: self._table(name))

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | {self._table_names()[0]: self._main_table()}

    def _summary(self) -> list[Block]:
        if self._kind in _SUMMARIES:
            return _SUMMARIES[self._kind](self._by, self._each())
        return self._shortened(self._table_names()[0])

    def _section(self) -> Section:
        if self._kind not in ("gstudy", "mgstudy"):
            return Section(self._title, self._summary(), [])
        return Section(self._title, self._summary(), self._shortened("components"), [prose.pointer(self._by)])

    def _whole_document(self) -> Document:
        more = super()._whole_document().blocks if self._kind == "gstudy" else [prose.pointer(self._by)]
        return Document(self._title, [*self._summary(), *more], self.notes)

    def _more_charts(self) -> list[Chart]:
        return []

    def _chart(self, name: str | None) -> Chart:
        if self._kind != "gstudy":
            raise GTheoryError(f"A chart is of one {self._by}. Choose it with `where`, in place of `by`.")
        return super()._chart(name)

    def _method(self) -> Method:
        """What is not the same for all values is said of each."""
        found = {value: result._method() for value, result in self._each().items()}
        first = next(iter(found.values()))
        facts = {
            key: fact for key, fact in first.facts.items() if all(m.facts.get(key) == fact for m in found.values())
        }
        if any(method.text != first.text for method in found.values()):
            text = " ".join(f"For {self._by} {value}: {method.text}" for value, method in found.items())
        else:
            text = first.text + f" Each {self._by} was analysed apart." * (self._kind in ("gstudy", "mgstudy"))
        return replace(first, text=text, facts=facts)


def _gathered(
    by: str, subjects: Iterable[tuple[str, Any]], analyse: Callable[[Any], Result], paths: tuple[str, ...]
) -> Groups:
    parts = []
    for place, (value, subject) in enumerate(subjects, start=1):
        try:
            with progress.stage(f"{by} {quote(value)} (number {place:,})"):
                parts.append(Part(analyse(subject), {by: value}))
        except (DataError, EstimationError) as error:
            raise DataError(f"Where {by} is {quote(value)}: {error}") from error
    everywhere = set.intersection(*(set(part.result.notes) for part in parts))
    notes = dict.fromkeys(
        note if note in everywhere else replace(note, message=f"{by} {part.key[by]}: {note.message}")
        for part in parts
        for note in part.result.notes
    )
    first = parts[0].result
    title = f"{'G-studies' if first._kind == 'gstudy' else first._section().title} by {by}"
    return Groups(tuple(notes), title, parts, by, _inputs=first._inputs, _paths=paths)


@analysis
def for_each(
    analyse: Callable[[Data], Result],
    data: Data,
    *,
    by: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> Result:
    """Run an analysis on each value of a column, and stack the results' tables.

    Args:
        analyse: Takes one part of the data and returns its result.
        data: A long DataFrame, a path, several paths or a `Source`.
        by: A separate analysis for each value of this column.
        where: Keep only the rows that hold one of these values in each of these columns.
        exclude: Leave out the rows that hold one of these values in any of these columns.
    """
    table = load_table(data, where, exclude)
    if by is None:
        return analyse(table)
    codes, levels = encode(table.column(by))
    limits.check(len(levels), limits.BY_GROUPS, f"values of {by} to analyse apart", "Make it a facet instead.")
    if codes.min() < 0:
        raise DataError(f"{quote(by)} is blank in {table.rows(np.flatnonzero(codes < 0))}. Fill it in.")
    parts = ((str(level), table.take(np.flatnonzero(codes == code))) for code, level in enumerate(levels))
    return _gathered(by, parts, analyse, table.paths)
