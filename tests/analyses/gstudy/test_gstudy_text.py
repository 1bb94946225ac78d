"""What a G-study says of itself."""

import gtheory as gt
from gtheory.render.columns import with_rows


def test_a_table_that_is_cut_short_keeps_the_effect_that_its_footnote_speaks_of():
    rows = gt.simulate({"p": 1, "p x r x t": 1}, "p x r x t", n={"p": 6, "r": 3, "t": 3})
    (table,) = gt.gstudy(rows, "p x r x t", score="score", confidence=None)._view("components").exhibits()
    assert "The last effect is confounded with error." in table.footnote
    assert with_rows(table, 3).columns[0].cells == ["p", "r", "...", "p x r x t, error"]


def test_no_largest_source_is_named_where_no_variance_is_above_zero():
    study = gt.from_components({"item": -1, "coder": 0, "item x coder": 0}, "item x coder")
    assert "lies mostly" not in str(study)
