"""A first page makes only what it shows, and a column is coded once."""

from unittest.mock import patch

import pandas as pd
import pytest

import gtheory as gt
from gtheory.io import table
from gtheory.io.paths import read_once
from gtheory.reports.result import Report

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")


def test_a_first_page_is_made_without_the_rest_and_is_the_same():
    report = gt.run_study(example="pilot")
    with patch.object(Report, "_whole_document", side_effect=AssertionError):
        alone = report.render(detail="brief", width=80)
    with patch.object(Report, "_opening_document", Report._whole_document):
        assert alone == report.render(detail="brief", width=80)


def test_a_column_is_coded_once_and_never_taken_for_another():
    column = pd.Series(["b", "a", "b"], dtype=object)
    with read_once(), patch.object(table, "_encoded", wraps=table._encoded) as encoded:
        codes, levels = table.encode(column)
        codes[:] = 9
        levels[:] = "z"
        assert [part.tolist() for part in table.encode(column.copy())] == [[1, 0, 1], ["a", "b"]]
        assert encoded.call_count == 1
        column[0] = "a"
        assert table.encode(column)[0].tolist() == [0, 0, 1]
        equal_in_python = [table.encode(pd.Series([value], dtype=object))[1][0] for value in (1, True)]
        assert equal_in_python == ["1", "True"]
