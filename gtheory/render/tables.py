"""A result's table, put into words by its specification."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.core.tables import ColumnSpec, TableSpec
from gtheory.core.wording import count, join, level
from gtheory.io.export import flat, free_name
from gtheory.render.apa import SYMBOLS
from gtheory.render.caveats import Caveat, marked
from gtheory.render.columns import decimals, interval_cell, p_values, show_or_no_limit, sizes, words
from gtheory.render.document import Column, Exhibit

_SETTINGS = {"object": "object of measurement", "within": "within", "fixed": "fixed", "weights": "weights"}


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return join(count(size, facet) for facet, size in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _number_format(spec: ColumnSpec, values: pd.Series) -> str:
    """Unless one is declared: three decimals for shares and coefficients, and at least three figures for the rest."""
    if spec.format:
        return spec.format
    finite = values[np.isfinite(values)]
    if spec.kind == "money" and (finite % 1 == 0).all():
        return ",.0f"
    largest = finite.abs().max()
    if spec.kind == "money" and largest >= 1:
        return ",.2f"
    return ".3f" if largest == 0 or 0.1 <= largest < 10 else decimals(values, 3)


def _column(spec: ColumnSpec, heading: str, values: pd.Series) -> Column:
    if spec.kind == "text":
        cells = [_text(value) for value in values]
        return Column(heading, [spec.words.get(cell, cell) for cell in cells], is_number=False)
    values = values.astype(float)
    if spec.kind == "p_value":
        return p_values(heading, values)
    if spec.kind == "count":
        return sizes(heading, values)
    format = _number_format(spec, values)
    return Column(heading, [show_or_no_limit(value, format) for value in values])


def interval_heading(confidence: float | None, noun: str = "interval") -> str:
    return f"{level(confidence)} {noun}" if confidence else noun.capitalize()


def subject(inputs: Mapping[str, Any]) -> str:
    """Say what a result is of, from the arguments that it was given."""

    def named(value: Any) -> str:
        if isinstance(value, Mapping):
            return join(f"{name} {weight:.3g}" for name, weight in value.items())
        return join(value) if isinstance(value, list) else str(value)

    design = inputs.get("dstudy_design") or inputs.get("design")
    parts = [f"design: {design}"] if design else []
    parts += [f"{said}: {named(inputs[key])}" for key, said in _SETTINGS.items() if inputs.get(key)]
    if coefficient := inputs.get("coefficient"):
        parts.append(f"coefficient: {'Phi(lambda)' if coefficient == 'cut_dependability' else coefficient}")
    for key, word in (("where", "only"), ("exclude", "without")):
        parts += [f"{word} {column} {named(values)}" for column, values in (inputs.get(key) or {}).items()]
    return "; ".join(parts)


@dataclass(frozen=True)
class TableView:
    """A table's rows with all that a reader must know of them."""

    spec: TableSpec
    frame: pd.DataFrame  # with its index as a column
    subject: str = ""  # what it is of, such as the design
    confidence: float | None = None
    own: Collection[str] = ()  # the user's names for columns and facets
    remarks: Sequence[str] = ()  # sentences for below the table
    caveats: Mapping[str, Sequence[Caveat]] = field(default_factory=dict)  # by column, one for each row
    keys: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # what sets stacked rows apart
    layout: Callable[["TableView"], list[Exhibit]] | None = None  # in place of one exhibit with every column

    def caption(self, title: str = "") -> str:
        each = f", for each {join(self.keys)}" if self.keys else ""
        of = f" ({self.subject})" if self.subject else ""
        return (title or self.spec.caption) + each + of

    def key_columns(self) -> list[Column]:
        return [words(name, values) for name, values in self.keys.items()]

    def marks(self, column: str) -> Sequence[Caveat]:
        return self.caveats.get(column) or [Caveat()] * len(self.frame)

    def head(self, rows: int) -> "TableView":
        caveats = {name: marks[:rows] for name, marks in self.caveats.items()}
        keys = {name: values[:rows] for name, values in self.keys.items()}
        return replace(self, frame=self.frame.head(rows), caveats=caveats, keys=keys)

    def declared(self, name: str) -> ColumnSpec | None:
        """A column's declaration, or None for one of the user's own."""
        if self.spec.others and name in self.own:
            return None
        return self.spec.column(name)

    def _limits(self, spec: ColumnSpec | None) -> dict[str, list[str]]:
        """For each of an estimate's intervals that this table has, the two columns that hold it."""
        ours = {str(name).rstrip("_"): name for name in self.frame if not (self.spec.others and name in self.own)}
        intervals = spec.intervals if spec else {}
        return {noun: [ours[end] for end in ends] for noun, ends in intervals.items() if set(ends) <= ours.keys()}

    def _intervals(self, name: str, spec: ColumnSpec) -> list[Column]:
        columns = []
        for noun, ends in self._limits(spec).items():
            limits = self.frame[ends].to_numpy(float)
            if np.isnan(limits).all():
                continue
            format = _number_format(spec, self.frame[name].astype(float))
            cells = [interval_cell(low, high, format) for low, high in limits]
            columns.append(Column(interval_heading(self.confidence, noun), cells, is_interval=True))
        return marked(columns, self.marks(name))

    def columns(self, names: Iterable[str]) -> list[Column]:
        """Format these columns. An estimate is followed by its interval, if it has one."""
        columns = []
        for name in names:
            spec = self.declared(str(name))
            symbol = SYMBOLS.get(spec.name, "") if spec and spec.kind != "text" else ""
            if spec is None:
                is_id = name in self.own or self.frame[name].dtype.kind not in "iuf"
                spec = ColumnSpec(name, "text" if is_id else self.spec.others or "text", str(name))
            columns.append(replace(_column(spec, spec.heading_of(str(name)), self.frame[name]), symbol=symbol))
            columns += self._intervals(name, spec)
        return columns

    def shown(self) -> list[str]:
        """Every column but the limits, which follow their estimates, and those of ours that are wholly blank."""
        intervals = (self._limits(self.declared(str(name))) for name in self.frame)
        limits = {end for each in intervals for ends in each.values() for end in ends}
        names: list[str] = []
        for name, values in self.frame.items():
            is_blank = len(values) > 0 and (values.isna() | values.eq("")).all()
            if name not in limits and not (is_blank and names and self.declared(str(name))):
                names.append(name)
        return names

    def exhibits(self) -> list[Exhibit]:
        if self.layout:
            return self.layout(self)
        remarks = [self.spec.note, *self.remarks] if len(self.frame) else ["This table has no rows."]
        columns = self.key_columns() + self.columns(self.shown())
        return [Exhibit(self.caption(), columns, footnote=" ".join(filter(None, remarks)), name=self.spec.name)]


def exhibit(
    spec: TableSpec,
    frame: pd.DataFrame,
    columns: Iterable[str] | None = None,
    *,
    most: int | None = None,
    caption: str = "",
    footnote: str = "",
    confidence: float | None = None,
    caveats: Mapping[str, Sequence[Caveat]] | None = None,
    own: Collection[str] = (),
    bars: str = "",
) -> Exhibit:
    """Show part of a table in a result's section. If rows are left out, its footnote says where they are.

    Args:
        spec: The table's declaration.
        frame: All its rows, in the order to show them. A named index counts as a column.
        columns: The columns to show, by default all. An estimate brings its interval.
        most: The most rows to show.
        caption: In place of the table's own.
        footnote: What to say below it.
        confidence: The level of its intervals.
        caveats: For a column of estimates, the caveat on each row's interval.
        own: The user's names for its columns of ids.
        bars: A column of percentages to draw as bars.
    """
    view = TableView(spec, flat(frame), confidence=confidence, own=own, caveats=caveats or {})
    view = view.head(len(frame) if most is None else most)
    is_cut = len(view.frame) < len(frame)
    return Exhibit(
        caption or spec.caption,
        view.columns(view.shown() if columns is None else columns),
        shares=list(view.frame[bars]) if bars else None,
        footnote=footnote,
        name=spec.name,
        whole=frame.copy if is_cut else None,
        total_rows=len(frame),
    )


def stack(parts: Sequence[tuple[Mapping[str, Any], TableView]]) -> TableView:
    """Stack views of one table, each with its key. A remark that holds for only some of them says for which."""
    views = [view for _, view in parts]
    keys: dict[str, list[Any]] = {}
    holders: dict[str, list[str]] = {}
    for key, view in parts:
        for name, value in key.items():
            keys.setdefault(name, []).extend([value] * len(view.frame))
        for name, inner in view.keys.items():
            keys.setdefault(free_name(name, key), []).extend(inner)
        for remark in dict.fromkeys(view.remarks):
            holders.setdefault(remark, []).append(", ".join(f"{name} {value}" for name, value in key.items()))
    remarks = [text if len(some) == len(parts) else f"For {join(some)}: {text}" for text, some in holders.items()]
    with_caveats = {name for view in views for name in view.caveats}
    return replace(
        views[0],
        frame=pd.concat([view.frame for view in views], ignore_index=True),
        remarks=remarks,
        caveats={name: [caveat for view in views for caveat in view.marks(name)] for name in with_caveats},
        keys=keys,
    )


def restyled(view: TableView, name: str, heading: str = "", format: str = "") -> list[Column]:
    """Show a declared column, and its interval, under a heading or in a format that depends on the result."""
    [declared] = [column for column in view.spec.columns if column.name == name]
    column = replace(declared, heading=heading or declared.heading, format=format or declared.format)
    return replace(view, spec=replace(view.spec, columns=[column])).columns([name])


def part_of(spec: TableSpec, shown: Exhibit, rows: pd.DataFrame) -> Exhibit:
    """Tie an exhibit to all the rows of its table, if it leaves some out, so that it says where they are."""
    if len(shown.columns[0].cells) == len(rows):
        return shown
    return replace(shown, name=spec.name, whole=rows.copy, total_rows=len(rows))
