"""The forms other than plain ratings, each recognised by its own structure. Every threshold in them is a convention."""

from collections.abc import Mapping
from typing import Any

from gtheory.io.files import Source
from gtheory.io.table import Table
from gtheory.reading.forms.benchmarks import as_long_benchmark, as_one_model, as_wide_benchmark
from gtheory.reading.forms.blocks import as_blocks
from gtheory.reading.forms.counts import as_confusion, as_counts
from gtheory.reading.forms.exports import read_export
from gtheory.reading.forms.lists import ask_for_lists
from gtheory.reading.forms.matrices import as_matrix
from gtheory.reading.forms.preferences import as_marked_winners, as_preferences
from gtheory.reading.forms.rates import as_rates
from gtheory.reading.forms.sheet import MOST_COLUMNS, Sheet
from gtheory.reading.forms.spans import as_spans
from gtheory.reading.forms.tokens import as_tokens
from gtheory.reading.forms.transcripts import as_transcripts
from gtheory.reading.reading import Reading

__all__ = ["read_export", "recognise"]

_FORMS = (
    as_blocks,
    as_tokens,
    as_spans,
    as_marked_winners,
    as_preferences,
    as_rates,
    as_long_benchmark,
    as_wide_benchmark,
    as_one_model,
    as_counts,
    as_transcripts,
)


def recognise(source: Source, table: Table, given: Mapping[str, Any]) -> Reading | None:
    """The reading of a file that has one of these forms. None for ratings, or where the caller has said otherwise."""
    sheet = Sheet(source, table, given)
    if given.get("design"):
        return as_rates(sheet)
    if table.frame.shape[1] > MOST_COLUMNS:
        return as_wide_benchmark(sheet)
    if matrix := as_matrix(sheet):
        return as_confusion(sheet) or matrix
    ask_for_lists(sheet)
    readings = (form(sheet) for form in _FORMS)
    return next((reading for reading in readings if reading and _agrees(reading, sheet)), None)


def _agrees(reading: Reading, sheet: Sheet) -> bool:
    """Whether the reading gives their parts to the columns that the caller has named."""
    parts = {"score": reading.score, "label": reading.score, "coder": [reading.coder]}
    if reading.analysis:
        parts["object"] = reading.object
    return all(set(sheet.told(key)) <= {*names, "none"} for key, names in parts.items())
