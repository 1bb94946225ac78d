"""Spans and tagged tokens, which have analyses of their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gtheory.errors import DataError
from gtheory.io.files import Source, load_table, loaded
from gtheory.io.selection import Conditions, select
from gtheory.io.spans import COLUMNS, LAYER, layers
from gtheory.io.table import Table
from gtheory.io.tools import SPAN_TOOLS
from gtheory.responses.survey.columns import describe, profiles
from gtheory.responses.survey.reading import Reading, Survey


def _survey(table: Table, shape: str, readings: list[Reading]) -> tuple[Survey, Table]:
    summary = {"rows": len(table.frame)}
    return Survey(describe(profiles(table)), summary, table.notes, tuple(readings), shape=shape), table


def survey_spans(table: Table, options: Mapping[str, Any]) -> tuple[Survey, Table]:
    reading, found = Reading("label", options=options, analysis="spans"), layers(table)
    each = [reading.assuming("part", f"{LAYER} is {layer}", where={LAYER: layer}) for layer in found]
    return _survey(table, "spans", each if len(found) > 1 else [reading])


def is_span_table(table: Table) -> bool:
    return set(COLUMNS) <= set(table.frame.columns)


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
