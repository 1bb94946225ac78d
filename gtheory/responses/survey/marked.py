"""Spans and tagged tokens, which have analyses of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gtheory.errors import DataError
from gtheory.io.files import Source, load_table, loaded
from gtheory.io.selection import Conditions, select
from gtheory.io.spans import COLUMNS, LAYER, layers
from gtheory.io.table import Table
from gtheory.io.tools import SPAN_TOOLS
from gtheory.responses.survey.columns import describe, part_of, profiles, words_of
from gtheory.responses.survey.reading import Reading, Survey

_EDGES = {"start": {"start", "begin", "from"}, "end": {"end", "stop", "to"}}
_CLOCK = 1e9  # a start this large is a time stamp
_UNITS = {"offset", "char", "token", "span", "index", "idx", "pos", "position"}


def _survey(table: Table, shape: str, readings: list[Reading]) -> tuple[Survey, Table]:
    summary = {"rows": len(table.frame)}
    return Survey(describe(profiles(table)), summary, table.notes, tuple(readings), shape=shape), table


def survey_spans(table: Table, options: Mapping[str, Any], columns: Sequence[str] = COLUMNS) -> tuple[Survey, Table]:
    reading, found = Reading("label", options=options, analysis="spans"), layers(table)
    if tuple(columns) != COLUMNS:
        doc, coder, start, end, label = columns
        reading = replace(reading, item=(doc,), coder=coder, edges=(start, end), label=label)
    each = [reading.assuming("part", f"{LAYER} is {layer}", where={LAYER: layer}) for layer in found]
    return _survey(table, "spans", each if len(found) > 1 else [reading])


def _span_part(heading: str) -> str | None:
    words = set(words_of(heading)) - _UNITS
    return next((part for part, known in _EDGES.items() if words and words <= known), None) or (
        "label" if words and words <= {"entity", "type", "category"} else part_of(heading)
    )


def edge_columns(names: Sequence[str]) -> list[str]:
    """A start and an end among these headings, or none."""
    found = [next((name for name in names if _span_part(name) == part), None) for part in _EDGES]
    return [name for name in found if name] if all(found) else []


def span_columns(table: Table) -> Sequence[str]:
    """The headings of doc, coder, start, end and label, in a table that has one of each. Otherwise, none."""
    if set(COLUMNS) <= set(table.frame.columns):
        return COLUMNS
    parts = {str(name): _span_part(str(name)) for name in table.frame.columns}
    found = [[name for name in parts if parts[name] == part] for part in ("item", *COLUMNS[1:])]
    found[0] = [name for name in found[0] if words_of(name) not in (["text"], ["id"])] or found[0]
    if any(len(names) != 1 for names in found):
        return ()
    columns = [names[0] for names in found]
    edges = profiles(replace(table, frame=table.frame[[table.column(name).name for name in columns[2:4]]]))
    return columns if all(edge.is_whole and edge.values[-1] < _CLOCK for edge in edges) else ()


def _survey_tokens(table: Table, options: Mapping[str, Any]) -> tuple[Survey, Table]:
    if "coder" in table.frame:
        reading = Reading("label", ("sentence", "position"), "coder", options=options, is_tally=True, scale="nominal")
    else:
        reading = Reading("label", options=options, analysis="check")
    return _survey(table, "tokens", [reading])


def survey_marked(source: Source, tool: str, where: Conditions, exclude: Conditions) -> tuple[Survey, Table] | None:
    """None for an export with labels of whole items, unless spans were asked for."""
    if tool not in SPAN_TOOLS:
        return None
    options = {} if source.tool else {"tool": tool}
    is_read_once = str(source.source) in ("-", "('-',)", "['-']")
    if source.spans or tool == "brat":
        return survey_spans(select(loaded(replace(source, tool=tool, spans=True)), where, exclude), options)
    if is_read_once:
        return _survey_tokens(load_table(source, where, exclude), options) if tool == "conll" else None
    plain = replace(source, tool=tool)
    try:
        table = loaded(plain)
    except DataError as error:
        if "`spans`" not in str(error):
            return None
        return survey_marked(replace(source, spans=True), tool, where, exclude)
    if tool != "conll":
        return None
    try:
        spans = loaded(replace(plain, spans=True)) if "coder" in table.frame else None
    except DataError:  # the tags are not those of spans
        spans = None
    if spans is None:
        return _survey_tokens(select(table, where, exclude), options)
    return survey_spans(select(spans, where, exclude), options)
