"""How agreement changes with how close two edges must be to count as the same."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.analyses.spans import disagreements
from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.matching import Outcomes, Overlaps, f1_among, match

_ROUND_NUMBERS = np.outer(10 ** np.arange(13), [1, 2, 5]).ravel()
_REACH = (0.01, 0.5)  # of the median span's length; a convention


def _ladder(marks: Marks) -> list[int]:
    """Return the tolerances to try, in steps. Offsets in a text get none but the one in use."""
    if not (marks.is_fine or marks.tolerance):
        return [0]
    low, high = np.median(marks.end - marks.start) * np.array(_REACH)
    return sorted({0, marks.tolerance, *(int(step) for step in _ROUND_NUMBERS if low <= step <= high)})


def by_tolerance(marks: Marks, outcomes: Outcomes) -> pd.DataFrame:
    """Return F1 and the shares of the kinds of disagreement at each tolerance. `outcomes` are at the one in use."""
    rows = []
    ladder = _ladder(marks)
    for tolerance in ladder:
        tried = replace(marks, tolerance=tolerance)
        matched = outcomes if tolerance == marks.tolerance else match(tried, Overlaps.of(tried))
        rows.append({"f1": f1_among(tried, matched.exact), **disagreements.by_kind(matched)["share"]})
    return pd.DataFrame(rows, pd.Index(marks.as_given(np.array(ladder)), name="tolerance"))
