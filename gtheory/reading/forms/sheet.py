"""What every form is recognised from, and how its reading is put together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gtheory.core import arguments, limits
from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quote
from gtheory.data.structure import infer
from gtheory.design.partitions import Partition
from gtheory.design.roles import noun_of
from gtheory.io.files import Source, is_reshaped, load_table
from gtheory.io.selection import select
from gtheory.io.table import Table
from gtheory.reading.columns import Profile, crossed, profiles
from gtheory.reading.reading import ColumnRole, Form, Reading
from gtheory.reading.structure import misfit_of

Roles = Mapping[str, tuple[str, str]]  # for a column, its role and the reason

OF_ANY_FORM = (None, "report", "inspect")  # as the `analysis` that was asked for
MOST_COLUMNS = 100  # in a long table of any form; a convention, for speed
_ON_VALUES = ("where", "exclude", "scale", "order", "missing", "merge", "empty", "duplicates")


@dataclass(frozen=True)
class Sheet:
    """A table as it was loaded, and what the caller has settled."""

    source: Source
    table: Table
    given: Mapping[str, Any]

    @cached_property
    def columns(self) -> list[Profile]:
        """The columns, in the rows that the caller has chosen."""
        return profiles(select(self.table, self.given.get("where"), self.given.get("exclude")))

    @property
    def rows(self) -> int:
        return len(self.columns[0].codes)

    @property
    def is_reshaped(self) -> bool:
        return is_reshaped(self.source)

    def cells(self, columns: Sequence[Profile]) -> Partition:
        return crossed(columns, self.rows)

    def having(self, *parts: str | None) -> list[Profile]:
        """The columns whose headings suggest one of these parts."""
        return [column for column in self.columns if column.part in parts and column.levels]

    def told(self, *keys: str) -> list[str]:
        """The columns that the caller has named under these keywords, as the table heads them."""
        names = [name for key in keys for name in arguments.names(self.given.get(key) or ())]
        return [str(self.table.find(name) or name) for name in names]

    def allowed(self, columns: Sequence[Profile], *keys: str) -> list[Profile]:
        """The columns that the caller has named under these keywords or, if there are none, `columns`."""
        told = self.told(*keys)
        return [column for column in self.columns if column.name in told] if told else list(columns)

    def coders(self) -> list[Profile]:
        """The columns that say who gave an answer. Failing any, each of several files or sheets is a coder's."""
        named = [column for column in self.having("coder") if len(column.levels) > 1]
        files = [column for column in self.columns if column.name == self.table.stacked]
        return self.allowed(named or files, "coder")

    def reshaped(self, layout: Mapping[str, Any]) -> Table:
        return load_table(replace(self.source, **layout))

    def reading(self, form: Form, roles: Roles, **fields: Any) -> Reading:
        """A reading in which the columns that have no role are unused, and the caller's options on values stand."""
        unused = ("unused", f"It is not needed for {form}.")
        columns = tuple(ColumnRole(name, *roles.get(name, unused)) for name in map(str, self.table.frame.columns))
        values = fields.pop("values", {}) | {key: self.given[key] for key in _ON_VALUES if self.given.get(key)}
        reading = Reading(form, fields.pop("table", self.table), columns, values=values, **fields)
        facets = (*reading.item, *reading.object, reading.coder)
        return replace(
            reading,
            nouns={name: noun_of(name) for name in facets if name},
            fixed=tuple(name for name in self.told("fixed") if name != "none"),
            by=next(iter(self.told("by")), None),
        )


def design_of(facets: Sequence[Profile], has_repeats: bool) -> str | None:
    """The design that these columns show, or None if no G-study could be fitted with all of them."""
    if len(facets) > limits.FACETS:
        return None
    ids = {facet.name: facet.cells for facet in facets}
    lattice, left_out = infer(ids)
    return None if left_out or misfit_of(lattice, ids, has_repeats) else lattice.text()


def which_column(columns: Sequence[Profile], what: str) -> tuple[Question, ...]:
    """The question of which column holds `what`, such as "the scores". There is none if only one could."""
    answers = [Answer(f"{quote(column.name)} does", {"score": column.name}) for column in columns]
    return (Question("label", f"Which column holds {what}?", answers),) if len(columns) > 1 else ()
