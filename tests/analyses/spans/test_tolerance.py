"""Edges within a tolerance are the same. Expected figures are counted by hand, or are those of the traps."""

from pathlib import Path

import pandas as pd
import pytest

import gtheory as gt

SEGMENTS = Path(__file__).parents[2] / "fixtures/traps/answers/segments_seconds.csv"


def table(ann, ben):
    rows = [("d", coder, *span) for coder, own in (("ann", ann), ("ben", ben)) for span in own]
    return pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label"])


def test_each_kind_of_disagreement_is_told_apart():
    ann = [(0.1, 1, "a"), (2, 3, "a"), (4, 5, "a"), (6, 7, "a")]
    ben = [(0.39, 1, "a"), (2.3, 3, "a"), (4.1, 5, "b")]
    result = gt.spans(table(ann, ben), tolerance=0.29)
    assert result.disagreements["count"].to_dict() == {"missed": 1, "boundary": 1, "label": 1, "both": 0}
    assert result.coefficients["estimate"][:3].tolist() == pytest.approx([2 / 7, 4 / 7, 4 / 7])
    assert result.tolerances.loc[[0, 0.29], "f1"].tolist() == pytest.approx([0, 2 / 7])
    assert len(result.places) == 3


def test_short_spans_match_once_without_overlapping():
    spans = table([(10, 11, "a"), (11, 12, "a"), (50, 60, "a")], [(12, 13, "a"), (50, 60, "a")])
    loose = gt.spans(spans, tolerance=5).coefficients["estimate"]
    assert loose[:3].tolist() == pytest.approx([4 / 5] * 3)
    moved = table([(10, 11, "a"), (11, 12, "a"), (50, 60, "a")], [(11, 12, "a"), (50, 60, "a")])
    assert loose["u_alpha"] == pytest.approx(gt.spans(moved).coefficients.at["u_alpha", "estimate"])


def test_jitter_of_milliseconds_is_forgiven_in_any_unit():
    seconds = pd.read_csv(SEGMENTS)
    milliseconds = seconds.assign(start=(seconds["start"] * 1000).round(), end=(seconds["end"] * 1000).round())
    assert gt.report(seconds, tolerance=0.02).uses["estimate"].iloc[0] == 1
    assert gt.spans(milliseconds).tolerances["f1"].tolist() == gt.spans(seconds).tolerances["f1"].tolist()
    assert "depends on how close" in str(gt.report(seconds))


def test_the_alphas_and_the_verdict_forgive_what_the_tolerance_does():
    """Ben marks each of Ann's short events a little late: with the tolerance, that is as if he were on time."""
    events = [(f"d{doc}", 1000 * k + 37 * doc, "xy"[k % 2]) for doc in range(6) for k in range(1, 9)]

    def marked(delay, misses):
        rows = [(doc, "ann", start, start + 100, label) for doc, start, label in events]
        rows += [(doc, "ben", start + delay, start + delay + 100, label) for doc, start, label in events[misses:]]
        return pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "label"])

    lengths = {f"d{doc}": 10_000 for doc in range(6)}
    late = gt.spans(marked(80, 3), tolerance=80, lengths=lengths).coefficients["estimate"]
    on_time = gt.spans(marked(0, 3), lengths=lengths).coefficients["estimate"]
    assert late.tolist() == pytest.approx(on_time.tolist(), abs=1e-3)
    assert (
        gt.report(marked(80, 0), tolerance=80).uses["verdict"].iloc[0]
        == gt.report(marked(0, 0)).uses["verdict"].iloc[0]
    )
