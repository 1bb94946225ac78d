"""What would help where coders mark spans. Every gain is in F1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose import remedies
from gtheory.analyses.spans.api import Spans
from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.matching import EXACT, LABEL, Outcomes, Overlaps, f1_among, match
from gtheory.core.figures import GOOD, Figure, percent, rise
from gtheory.core.wording import join, quote
from gtheory.design.lattice import Array
from gtheory.models.holdout import fresh_gain, leaders
from gtheory.reports.first_page import coder_advice
from gtheory.reports.first_page.advice import Advice, best, promise

_PROBLEMS = {
    "missed": "One coder marks a span that another passes over",
    "boundary": "Coders put a span's edges in different places",
    "label": "Coders give the same span different labels",
    "both": "Coders' spans overlap, but differ in edges and label",
}
_FEWEST_SPANS = 20  # of a label, for it to be named as the worst


def _commonest_kind(result: Spans) -> Iterator[Advice]:
    """Yield the kind of disagreement that is commonest, unless two tie."""
    shares = result.disagreements["share"]
    categories = result.categories
    common = categories[categories["n"] >= _FEWEST_SPANS]
    for kind in leaders(shares, 1):
        worst = leaders(common[kind] * (1 - common["f1"]), 1) if len(common) > 1 else []
        remedy = remedies.brief(f"span_{kind}", which=f", above all for {quote(worst[0])}" if len(worst) else "")
        yield Advice("source", kind, f"{_PROBLEMS[kind]} ({percent(shares[kind])} of disagreements).", remedy=remedy)


def _confusion(marks: Marks, outcomes: Outcomes, f1: Figure) -> Iterator[Advice]:
    """Yield the two labels whose merging would gain most: spans with the same edges then match."""
    is_swap = outcomes.kind == LABEL
    first = outcomes.first[is_swap]
    low, high = np.sort([marks.label[first], marks.label[outcomes.second[is_swap]]], axis=0)
    pairs = low * len(marks.labels) + high

    def merits(half: Array) -> pd.Series:
        weight = outcomes.weight * half[marks.doc]
        return pd.Series(2 * weight[first]).groupby(pairs).sum() / max(np.count_nonzero(weight), 1)

    def gain(chosen: pd.Index, half: Array) -> float:
        return float(merits(half)[chosen].sum())

    seen = merits(np.ones(len(marks.docs), dtype=bool))
    for key in leaders(seen, 1) if len(marks.labels) > 2 else ():
        after = promise(f1, seen[key], fresh_gain(np.argsort(marks.doc_order), len(marks.doc), merits, gain, 1))
        if after is not None:
            pair = tuple(marks.labels[list(divmod(key, len(marks.labels)))])
            problem = f"Coders confuse {quote(pair[0])} with {quote(pair[1])}."
            words = f"Merged, the match goes {rise(f1, after)}."
            yield Advice("merge", join(pair), problem, "", remedies.brief("confusion"), words, f1, after, "", pair)


def _outliers(result: Spans, marks: Marks, outcomes: Outcomes, f1: Figure) -> Iterator[Advice]:
    """Yield the coders who mark too little or too much."""
    coders = result.coders
    flags = coders[coders["flagged"]].sort_values("f1")["flag"]  # 'too little' or 'too much'
    if flags.empty:
        return
    doc, coder = marks.readings
    hits = np.bincount(marks.reading, outcomes.weight * outcomes.matched[:, EXACT], len(doc))
    own = np.bincount(marks.reading, outcomes.weight > 0, len(doc))
    tries = own + (np.bincount(doc, own)[doc] - own) / np.maximum(marks.panel[doc] - 1, 1)

    def merits(half: Array) -> pd.Series:
        """How many matches each coder falls short of the usual rate."""
        rate = (hits @ half[doc]) / max(tries @ half[doc], 1)
        return pd.Series(np.bincount(coder, (rate * tries - hits) * half[doc]))

    def gain(chosen: pd.Index, half: Array) -> float:
        matches = outcomes.exact
        return f1_among(marks, matches, chosen, half) - f1_among(marks, matches, in_docs=half)

    seen = gain(pd.Index(np.flatnonzero(np.isin(marks.coders, flags.index))), np.ones(len(marks.docs), dtype=bool))
    after = promise(f1, seen, fresh_gain(np.argsort(marks.doc_order), len(marks.doc), merits, gain, len(flags)))
    if after is not None:
        words = f"Among the rest, the match goes {rise(f1, after)}."
        how = f"{'mark' if len(flags) > 1 else 'marks'} {join(flags.unique(), 'or')}"
        yield coder_advice.outlying("coder", "coder", list(flags.index), len(coders), words, f1, after, how)


def helps(result: Spans, with_kind: bool) -> list[Advice]:
    """Return the changes that would gain most and, below the usual mark, the commonest kind of disagreement."""
    f1 = Figure(result.coefficients.at["f1", "estimate"])
    marks = result._units.marks
    outcomes = match(marks, Overlaps.of(marks))
    kind = _commonest_kind(result) if with_kind and f1 < GOOD else ()
    return best([*_outliers(result, marks, outcomes, f1), *_confusion(marks, outcomes, f1), *kind])
