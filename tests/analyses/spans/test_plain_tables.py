"""Tables of spans with no labels, with times, or with a coder who is derived from the others. All are synthetic."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.questions import OpenQuestions
from tests.helpers import misread, trap

pytestmark = pytest.mark.filterwarnings("ignore")


def panel(rng, skills, docs=40):
    """Each coder finds each true span with their own chance, and otherwise draws it wrong or misses it."""
    rows = []
    for coder, skill in enumerate(skills):
        for doc in range(docs):
            for start in (0, 20, 40):
                if rng.random() < skill:
                    rows.append((doc, f"c{coder}", start, start + 5))
                elif rng.random() < 0.5:
                    rows.append((doc, f"c{coder}", start, start + rng.integers(6, 12)))
    return pd.DataFrame(rows, columns=["doc", "coder", "start", "end"])


def test_seconds_give_the_figures_of_milliseconds():
    seconds = pd.read_csv(trap("segments_seconds"))
    whole = seconds.assign(start=(1000 * seconds["start"]).round(), end=(1000 * seconds["end"]).round())
    result = gt.spans(seconds)
    pd.testing.assert_frame_equal(result.coefficients, gt.spans(whole).coefficients)
    assert set(result.final["start"]) <= set(seconds["start"])
    assert set(result.units["own_end"].dropna()) == set(seconds["end"])


def test_a_column_of_labels_is_not_passed_over_unasked():
    table = pd.read_csv(misread("span_only.csv")).assign(kind="X")
    with pytest.raises(gt.DataError, match='label="none"'):
        gt.spans(table)
    assert gt.spans(table, label="none").coefficients.at["f1", "estimate"] == pytest.approx(0.727, abs=5e-4)


@pytest.mark.parametrize("name", ["CURATION_USER", "carl"])
def test_a_merged_version_is_asked_about(name):
    """The traps' README gives 0.653 without the curator, and 0.78 with."""
    table = pd.read_csv(misread("curator.csv")).set_axis(["doc", "coder", "start", "end", "label"], axis=1)
    table = table.replace("CURATION_USER", name)
    with pytest.raises(OpenQuestions) as stop:
        gt.spans(table)
    for answer, right in zip(stop.value.questions[0].answers, (0.653, 0.78), strict=True):
        f1 = gt.spans(table, **answer.options).coefficients.at["f1", "estimate"]
        assert answer.figure == pytest.approx(f1) == pytest.approx(right, abs=0.005)


def test_a_copy_is_asked_about():
    table = panel(np.random.default_rng(0), [0.6] * 3)
    with pytest.raises(OpenQuestions, match="twin"):
        gt.spans(pd.concat([table, table[table["coder"] == "c0"].assign(coder="twin")], ignore_index=True))


@pytest.mark.parametrize("skills", [[0.7] * 3, [0.9] * 3, [0.9, 0.8, 0.6], [0.95, 0.8, 0.8, 0.7, 0.6]])
def test_independent_coders_are_not_stopped(skills):
    assert len(gt.spans(panel(np.random.default_rng(1), skills)).coders) == len(skills)


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ([(0, 2, "Ann Lee"), (3, 4, "Bob")], ["Ann Lee", "Bob"]),  # each span's own words, with offsets in tokens
        ([(0, 3, "Ann met Bob"), (8, 11, "Ann met Bob")], ["Ann", "Bob"]),  # the doc's text, up to its last letter
    ],
)
def test_final_spans_have_their_own_words(marked, words):
    rows = [("d", coder, *span) for coder in "xy" for span in marked]
    table = pd.DataFrame(rows, columns=["doc", "coder", "start", "end", "text"])
    assert list(gt.spans(table, label="none").final["text"]) == words


def test_docs_without_spans_are_weighed_at_the_tolerance():
    rows = [(doc, coder, 1 + lag, 2 + lag) for doc in range(20) for coder, lag in enumerate([0, 0.01, 0.02])]
    table = pd.DataFrame(rows, columns=["doc", "coder", "start", "end"]).query("coder < 2 or doc >= 10")
    # By hand: if the third coder read the first ten docs, their 20 spans match half as often, and F1 is 40 / 50.
    with pytest.raises(OpenQuestions, match=r"(?s)0\.80.*1\.00"):
        gt.spans(table, tolerance=0.1)
    with_blank = pd.concat([table, pd.DataFrame({"doc": [0], "coder": [2]})])
    assert "absent_readings" in [note.code for note in gt.spans(with_blank, tolerance=0.1, empty="none").notes]
