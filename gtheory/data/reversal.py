"""Turn the scale of the levels that `reverse` names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote, quoted, suggestion
from gtheory.data.coding import as_label
from gtheory.data.doubts.values import far_values
from gtheory.data.response import Ordered, Response, Scores
from gtheory.design.lattice import Array
from gtheory.io.table import Table, encode

_LONGEST = 10  # the top of a rating scale; a convention


def _ends(scores: Scores, known: Array) -> tuple[float, float]:
    """The ends of the scale: those of its labels, or else the lowest and the highest score, far values apart."""
    if isinstance(scores, Ordered) and scores.categories:
        return scores.first, scores.first + len(scores.categories) - 1
    _, scale = far_values(scores.values[known])
    return float(scale[0]), float(scale[-1])


def _check_start(scores: Scores, known: Array, score: str, low: float, high: float) -> None:
    """Stop where a short scale of whole numbers starts at 2 or more: its lowest point is then likely to be unused."""
    is_whole = not (scores.values[known] % 1).any()
    if is_whole and not scores.categories and 1 < low < high <= _LONGEST:
        points = ",".join(map(str, range(1, int(high) + 1)))
        raise DataError(
            f"`reverse` needs the ends of the scale, and {quote(score)} runs only from {low:g} to {high:g}. "
            f"List all its points in `order`, such as {points}."
        )


def turned(
    table: Table, score: str, response: Response, known: Array, reverse: Mapping[str, Sequence[str]]
) -> tuple[Response, list[Note]]:
    """Return the scores with those of the named levels mirrored about the middle of the scale, and notes."""
    if not any(reverse.values()):
        return response, []
    if not isinstance(response, Scores):
        raise DataError(
            f"`reverse` turns a scale, but {quote(score)} holds labels with no order. "
            "List them from low to high in `order`."
        )
    low, high = _ends(response, known)
    _check_start(response, known, score, low, high)
    names = response.categories or (f"{low:g}", f"{high:g}")
    is_turned = np.zeros(len(known), dtype=bool)
    notes = []
    for column, wanted in reverse.items():
        codes, levels = encode(table.column(column))
        places = {as_label(level): place for place, level in enumerate(levels)}
        if lacking := [level for level in wanted if level not in places]:
            problem = f"`reverse` names {quoted(lacking)} in {quote(column)}, which no row holds."
            notes.append(Note("unused_reverse", problem + suggestion(lacking[0], places), warning=True))
        if present := [level for level in wanted if level in places]:
            is_turned |= np.isin(codes, [places[level] for level in present])
            swap = f"{names[0]} became {names[-1]} and {names[-1]} became {names[0]}"
            notes.append(
                Note("reversed", f"In {quote(column)}, the scale of {quoted(present, most=40)} was turned: {swap}.")
            )
    values = response.values
    is_turned &= (values >= low) & (values <= high)
    return replace(response, values=np.where(is_turned, low + high - values, values)), notes
