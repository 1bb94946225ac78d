"""Docs in which a coder has no span: was there nothing to mark, or did the coder never read them?"""

from dataclasses import dataclass, replace

import numpy as np

from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.matching import f1_among
from gtheory.design.lattice import Array

# Conventions.
_MATTERS = 0.02  # the change in F1
_SLIGHT = 0.025  # of F1, which is that change at an F1 of 0.8
_FEWEST_DOCS = 3
_PASSED_OVER = 0.25  # of the docs in which others marked something


@dataclass(frozen=True)
class OtherWay:
    """F1 as the docs without spans were taken, and the other way round."""

    given: float
    rival: float
    is_likely: bool  # the pattern of those docs speaks for the other way

    @property
    def is_to_be_asked(self) -> bool:
        return self.is_likely and abs(self.given - self.rival) > _MATTERS

    @property
    def is_slight(self) -> bool:
        return abs(self.given - self.rival) <= _SLIGHT * self.given


def if_all_were_read(marks: Marks, matches: Array) -> OtherWay:
    """That is likely where half of the pairs of doc and coder have spans, and some doc has every coder's."""
    size = len(marks.coders)
    given = f1_among(marks, matches)
    if 2 * marks.readings.shape[1] < len(marks.docs) * size:
        return OtherWay(given, np.nan, is_likely=False)
    every = np.indices((len(marks.docs), size)).reshape(2, -1)
    rival = f1_among(replace(marks, readings=every), matches)
    return OtherWay(given, rival, marks.panel.max() == size and (marks.panel < size).sum() >= _FEWEST_DOCS)


def if_none_was_read(marks: Marks, matches: Array) -> OtherWay:
    """That is likely where one coder has nothing in many of the docs in which others marked something."""
    doc, coder = marks.readings
    has_spans = np.bincount(marks.reading, minlength=len(doc)) > 0
    is_marked = np.isin(doc, marks.doc)
    passed_over = np.bincount(coder, is_marked & ~has_spans)
    is_likely = (passed_over >= np.maximum(_FEWEST_DOCS, _PASSED_OVER * np.bincount(coder, is_marked))).any()
    rival = f1_among(replace(marks, readings=marks.readings[:, has_spans]), matches)
    return OtherWay(f1_among(marks, matches), rival, bool(is_likely))
