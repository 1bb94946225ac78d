"""Why coders' spans differ: by kind of disagreement, by label and by coder."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gtheory.design.lattice import Array
from gtheory.indices.coefficients import divide
from gtheory.responses.marks import Marks
from gtheory.segments.matching import BOTH, BOUNDARY, EXACT, KINDS, LABEL, MISSED, Outcomes

CAUSES = (MISSED, BOUNDARY, LABEL, BOTH)
_FAR, _RISK = 1.5, 0.05  # how many times more or fewer spans than is typical bring a flag, and how surely; conventions


def _by(keys: Array, size: int, events: Array) -> Array:
    return np.array([np.bincount(keys, column, size) for column in events.T]).T


def _shares(events: Array) -> dict[str, Array]:
    total = events[:, CAUSES].sum(axis=1)
    return {KINDS[kind]: divide(events[:, kind], total) for kind in CAUSES}


def by_kind(outcomes: Outcomes) -> pd.DataFrame:
    counts = outcomes.events.sum(axis=0)[list(CAUSES)]
    names = pd.Index([KINDS[kind] for kind in CAUSES], name="kind")
    return pd.DataFrame({"count": np.rint(counts).astype(int), "share": counts / (counts.sum() or np.nan)}, names)


def by_label(marks: Marks, outcomes: Outcomes, alphas: Array) -> pd.DataFrame:
    size, is_swap = len(marks.labels), outcomes.kind >= LABEL
    tries = np.bincount(marks.label, marks.panel[marks.doc] - 1, size)
    swaps = np.bincount(
        marks.label[outcomes.first[is_swap]] * size + marks.label[outcomes.second[is_swap]], None, size**2
    )
    swaps = swaps.reshape(size, size) + swaps.reshape(size, size).T
    columns = {
        "n": np.bincount(marks.label, minlength=size),
        "f1": divide(np.bincount(marks.label, outcomes.matched[:, EXACT], size), tries),
        "alpha_2004": alphas,
        **_shares(_by(marks.label, size, outcomes.events)),
        "confused_with": np.where(swaps.any(axis=1), marks.labels[swaps.argmax(axis=1)], None),
    }
    return pd.DataFrame(columns, pd.Index(marks.labels, name="label")).sort_values("f1", kind="stable")


def _rates(marks: Marks) -> tuple[Array, Array, Array]:
    """Each coder's spans over the others' mean in the same docs, its standard error, and the docs that it rests on."""
    (doc, coder), size = marks.readings, len(marks.coders)
    own = np.bincount(marks.reading, minlength=len(doc)) * (marks.panel[doc] > 1)
    others = (np.bincount(doc, own)[doc] - own) / np.maximum(marks.panel[doc] - 1, 1)
    expected, docs = np.bincount(coder, others, size), np.bincount(coder, own + others > 0, size)
    ratio = divide(np.bincount(coder, own, size), expected)
    scatter = np.bincount(coder, (own - np.nan_to_num(ratio)[coder] * others) ** 2, size) * divide(docs, docs - 1)
    return ratio, divide(np.sqrt(scatter + 1), expected), docs  # one more span could have differed


def by_coder(marks: Marks, outcomes: Outcomes) -> pd.DataFrame:
    """A coder's disagreements are those of their own spans, and the others' spans that they missed."""
    (doc, coder), size = marks.readings, len(marks.coders)
    own = np.bincount(marks.reading, minlength=len(doc))
    mine = np.bincount(coder, own * (marks.panel[doc] - 1), size)
    theirs = np.bincount(coder, np.bincount(doc, own)[doc] - own, size)
    events = _by(marks.coder, size, outcomes.matched + outcomes.unmatched) + _by(
        outcomes.against, size, np.eye(5)[outcomes.stray]
    )
    matched = np.bincount(marks.coder, outcomes.matched.sum(axis=1), size)
    overlooked = theirs - matched - np.bincount(outcomes.against, minlength=size)
    extra, events[:, MISSED] = events[:, MISSED].copy(), events[:, MISSED] + overlooked
    ratio, error, docs = _rates(marks)
    typical = np.nanmedian(ratio) if size > 2 else 1.0
    reach = stdtrit(np.maximum(docs - 1, 1), 1 - _RISK / 2 / size) * error
    is_low, is_high = (
        ratio < np.minimum(typical / _FAR, typical - reach),
        ratio > np.maximum(typical * _FAR, typical + reach),
    )
    columns = {
        "docs": np.bincount(coder, minlength=size),
        "n": np.bincount(marks.coder, minlength=size),
        "f1": divide(2 * events[:, EXACT], mine + theirs),
        "ratio": ratio,
        "overlooked": divide(overlooked, theirs),
        "extra": divide(extra, mine),
        **_shares(events),
        "flagged": is_low | is_high,
        "flag": np.select([is_low, is_high], ["too little", "too much"], ""),
    }
    return pd.DataFrame(columns, pd.Index(marks.coders, name="coder"))


def f1_if_halved(outcomes: Outcomes) -> dict[str, float]:
    """F1 if half of the spans with each kind of disagreement were matched exactly."""
    tries = (outcomes.matched + outcomes.unmatched).sum(axis=0)
    return {KINDS[kind]: float((tries[EXACT] + tries[kind] / 2) / tries.sum()) for kind in CAUSES}


def f1_without(marks: Marks, outcomes: Outcomes, is_out: Array) -> float:
    """F1 among the coders who are not marked in `is_out`."""
    (doc, coder), is_kept = marks.readings, ~is_out[marks.coder]
    panel = np.bincount(doc, ~is_out[coder], len(marks.docs))
    exact = (outcomes.kind == EXACT) & is_kept[outcomes.first] & is_kept[outcomes.second]
    return float(divide(2.0 * exact.sum(), (panel[marks.doc[is_kept]] - 1).sum()))
