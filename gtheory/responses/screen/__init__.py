"""One look at the observations, whatever their source, for what is probably not an answer at all.

The thresholds in this package are conventions. They choose warnings and refusals, and never a number.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io import numbers
from gtheory.io.table import Table, encode
from gtheory.notes import Note
from gtheory.responses.coding import Coding, as_label
from gtheory.responses.response import Response, Scores
from gtheory.responses.screen import shapes, strangers
from gtheory.responses.screen.background import background
from gtheory.responses.screen.codes import far_codes
from gtheory.responses.screen.panel import Answers, panels
from gtheory.responses.screen.summaries import summaries


def _answers(response: Response) -> Answers:
    """Labels that are all numbers are screened as those numbers, whatever scale was given."""
    if isinstance(response, Scores) and not response.categories:
        return Answers(response.values)
    codes, names = response.coded()
    with suppress(ValueError):
        points = names.astype(float)
        if np.all(np.abs(points) < 1e100) and len(set(points)) == len(points):
            return Answers(points[codes])
    return Answers(codes, names)


def screen(
    table: Table,
    score: str,
    ids: Mapping[str, Partition],
    levels: Mapping[str, Array],
    response: Response,
    coding: Coding,
    contexts: Sequence[str] = (),
) -> list[Note]:
    """Warnings, or a refusal where a result would mean nothing. Levels of `contexts` may differ as they please."""
    answers = _answers(response)
    views = panels(table, ids, levels, answers, contexts)
    for check in (shapes.cross_table, shapes.frequencies, summaries, strangers.unlike, shapes.counts):
        if notes := [note for view in views for note in check(view)]:
            return notes + background(response)  # the other checks would describe the same fault, with worse advice
    if isinstance(response, Scores) and answers.texts is None and not coding.order:
        notes = far_codes(table, score, answers.values)
    return [*notes, *(note for view in views for note in shapes.header(view)), *background(response)]


def explain_unreadable(table: Table, score: str, names: Sequence[str], coding: Coding) -> None:
    """Where the scores cannot be read because whole levels hold something else, refuse with that cause."""
    codes, found = encode(table.column(score))
    texts = np.array([*map(as_label, found), ""], dtype=object)
    is_answer = np.array([bool(t) and t not in coding.missing and not numbers.NO_VALUE.fullmatch(t) for t in texts])
    if not (rows := np.flatnonzero(is_answer[codes])).size:
        return
    ids, levels = {}, {}
    for name in names:
        places, known = encode(table.column(name))
        ids[name] = Partition.of(places[rows] + 1, len(known) + 1)
        levels[name] = np.array(["", *known], dtype=object)[places[rows][ids[name].member] + 1]
    for view in panels(table, ids, levels, Answers(codes[rows], texts), ()):
        shapes.cross_table(view)
        shapes.frequencies(view)
        strangers.unlike(view, is_unreadable=True)
