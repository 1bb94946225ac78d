"""A report says each thing once, and gives its study and its tables by name."""

import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import run, trap


@pytest.fixture(scope="module")
def retest():
    return gt.report(trap("retest_likert"))


def test_one_note_speaks_of_intervals_that_are_too_wide(retest):
    assert [note.code for note in retest.notes].count("uninformative_interval") <= 1


def test_a_report_gives_its_study_and_its_tables(retest):
    assert len(retest.study.components) == 3  # patient, occasion and their interaction
    pd.testing.assert_frame_equal(retest.table("uses"), retest.uses)
    with pytest.raises(gt.GTheoryError, match="table"):
        retest.table("no such table")


def test_no_list_of_notes_follows_the_first_page():
    result = run("report", trap("segments_seconds"))
    assert "Note:" not in result.stderr
    assert " ".join(result.output.split()).count("The positions have decimals") == 1
