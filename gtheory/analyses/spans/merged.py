"""Coders whose spans are not their own work: a curator's merged version, or a copy of another coder's."""

from collections.abc import Iterator

import numpy as np

from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.matching import f1_among
from gtheory.design.lattice import Array
from gtheory.design.roles import says

# Conventions.
_NEARLY_ALL = 0.98
_FEWEST_SPANS = 20
_FEWEST_IN_ONE_DOC = 100  # two careful coders can match throughout a short doc
_FEWEST_EXPECTED = 2.0  # spans that no other coder would have, even of a coder who made no mistake
_MATTERS = 0.02  # the fall in F1 without the coder


def _twins(marks: Marks) -> Array:
    """Number the spans, so that those with the same doc, edges and label share a number."""
    is_new = np.append(True, np.diff([marks.doc, marks.start, marks.end, marks.label], axis=1).any(axis=0))
    return np.cumsum(is_new) - 1


def _is_copy(marks: Marks, twins: Array, is_own: Array, is_beside: Array) -> bool:
    """Whether another coder has the same spans. `is_beside` marks the others' spans in the same docs."""
    size = len(marks.coders)
    shared = np.bincount(marks.coder[is_beside & np.isin(twins, twins[is_own])], minlength=size)
    theirs = np.bincount(marks.coder[is_beside], minlength=size)
    return bool((shared >= _NEARLY_ALL * np.maximum(theirs, is_own.sum())).any())


def _is_merged(marks: Marks, twins: Array, is_own: Array, is_beside: Array, f1_of_rest: float) -> bool:
    """Whether a coder has every span that all the others share, where some of their own were to be expected too.

    Two coders who each find a true span with chance p have an F1 near p squared. So each of the others misses a span of
    a faultless coder's with the chance 1 - sqrt(F1).
    """
    others = marks.panel[marks.doc] - 1
    is_unanimous = is_beside & (np.bincount(twins, is_beside)[twins] == others)
    followed = np.isin(twins[is_unanimous], twins[is_own]).sum()
    expected_alone = np.sum((1 - np.sqrt(f1_of_rest)) ** others[is_own])
    return bool(followed >= _NEARLY_ALL * is_unanimous.sum() and expected_alone >= _FEWEST_EXPECTED)


def derived_coders(marks: Marks, matches: Array) -> Iterator[tuple[str, float, float]]:
    """Yield each coder who seems derived from the others and raises F1, with F1 as it is and without them.

    F1 counts the `matches`, which allow for a tolerance. Only identical spans are evidence of copying.
    """
    twins = _twins(marks)
    identical = matches[:, twins[matches[0]] == twins[matches[1]]]
    has_two_others = marks.panel[marks.doc] > 2
    size = len(marks.coders)
    spans = np.bincount(marks.coder, has_two_others, size)
    borrowed = np.bincount(marks.coder, has_two_others & (np.bincount(twins)[twins] > 1), size)
    fewest = _FEWEST_SPANS if len(marks.docs) > 1 else _FEWEST_IN_ONE_DOC
    adds_nothing = (borrowed >= _NEARLY_ALL * spans) & (spans >= fewest)
    is_named = np.array([says(name, "settled") for name in marks.coders])
    f1 = f1_among(marks, matches)
    for coder in np.flatnonzero(adds_nothing | (is_named & (spans > 0))):
        f1_of_rest = f1_among(marks, matches, without=coder)
        if not f1 - f1_of_rest >= _MATTERS:
            continue
        is_own = has_two_others & (marks.coder == coder)
        is_beside = has_two_others & ~is_own & np.isin(marks.doc, marks.readings[0][marks.readings[1] == coder])
        if (
            is_named[coder]
            or _is_copy(marks, twins, is_own, is_beside)
            or _is_merged(marks, twins, is_own, is_beside, f1_among(marks, identical, without=coder))
        ):
            yield marks.coders[coder], f1, f1_of_rest
