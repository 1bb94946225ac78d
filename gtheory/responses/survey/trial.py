"""A reading is tried on the table before it is proposed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gtheory import limits
from gtheory.errors import GTheoryError
from gtheory.io.table import Table, encode
from gtheory.notes import Note
from gtheory.responses.coding import Coding
from gtheory.responses.observations import read_observations
from gtheory.responses.survey.reading import Reading

_MOST_TRIED = 12  # values of `by`; affects only speed


def try_out(table: Table, reading: Reading, facets: Sequence[str]) -> tuple[list[Reading], list[Note]]:
    """The reading, unless the analysis would refuse it, and the warnings that the analysis would give."""
    coding = Coding.checked(reading.scale, reading.order, reading.missing, reading.merge, reading.empty)
    parts = [table]
    if reading.by:
        codes, levels = encode(table.column(reading.by))
        parts = [table.take(np.flatnonzero(codes == k)) for k in range(min(len(levels), _MOST_TRIED))]
    notes: list[Note] = []
    try:
        for part in parts:
            rows = read_observations(part, facets, reading.label, coding, "replicates", "")
            notes += rows.notes
            if rows.response.is_categorical and len(rows.response.categories) > limits.REML_CATEGORIES:
                reading = replace(reading, method=None)
    except GTheoryError as error:
        return [], [Note("reading_problem", str(error), warning=True)]
    return [reading], [note for note in notes if note.warning]
