"""A few values far outside the scale, such as 99 for no answer."""

import re
from itertools import product

import numpy as np

from gtheory.design.lattice import Array
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.responses.screen.panel import ROWS, is_whole
from gtheory.wording import join, quote

_CUSTOMARY = re.compile(r"-?(9+[6-9]?|88+|77+|66+)|-[78]")  # what surveys use for no answer
_FAR = 5  # times the width of the scale, for any other value
_MOST = 3  # distinct codes at each end
_FEWEST = 8  # other scores, to show a scale


def _is_far(code: float, scale: Array) -> bool:
    gap, width = max(code - scale[-1], scale[0] - code), scale[-1] - scale[0]
    if _CUSTOMARY.fullmatch(as_text(code)):
        is_rating = is_whole(scale) and width <= 1.5 * len(scale)
        if gap >= max(3, width * 0.75) and (is_rating or abs(code) > 60 or code < 0 <= scale[0]):
            return True
    return bool(gap > _FAR * width and (len(scale) > 2 or width == 1))


def far_values(values: Array) -> tuple[Array, Array]:
    """The values that lie far from the rest, if any, and the rest."""
    points = np.unique(values[:: 1 + len(values) // ROWS])
    if len(values) >= ROWS:  # add the ends that the sample lacks
        inner = points[[min(_MOST, len(points) - 1), max(-_MOST - 1, -len(points))]] if len(points) > 30 else points
        points = np.union1d(points, values[(values < inner[0]) | (values > inner[-1])])
    for below, above in sorted(product(range(_MOST + 1), repeat=2), key=sum, reverse=True)[:-1]:
        if len(points) - below - above < 2:
            continue
        scale, codes = points[below : len(points) - above], np.r_[points[:below], points[len(points) - above :]]
        if not all(_is_far(code, scale) for code in codes):
            continue
        rows = np.isin(values, codes)
        is_customary = all(_CUSTOMARY.fullmatch(as_text(code)) for code in codes)
        if len(values) - rows.sum() >= _FEWEST and rows.mean() <= (0.5 if is_customary else 0.1):
            return codes, scale
    return points[:0], points


def far_codes(table: Table, score: str, values: Array) -> list[Note]:
    codes, scale = far_values(values)
    if not len(codes):
        return []
    rows = table.rows_where(np.isin(values, codes))
    found = f"{quote(score)} holds {join(map(as_text, codes))} ({rows}), far from the other"
    found += f" scores, which run from {scale[0]:g} to {scale[-1]:g}."
    advice = "Name a code for no answer in `missing`, and correct a typing error."
    return [Note("far_code", f"{found} {advice}", warning=True)]
