import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import case, codes, crowd, near

TABLE = crowd(0)


def study(labels, **options):
    return gt.gstudy(TABLE.assign(label=labels), "item x coder", score="label", **options)


def variances(labels, **options):
    return study(labels, **options).components["raw_variance"].tolist()


def renamed(*names):
    return TABLE["label"].map(dict(zip("abcd", names, strict=True)))


def test_class_codes():
    assert "integers_as_interval" in codes(study(renamed(1, 2, 3, 4)))
    for names in ((3, 1, 4, 2), ("None", "NULL", "nan", "0x"), ("1.1", "1.10", "01", "1")):
        assert variances(renamed(*names), scale="nominal", accept="placeholder_label") == near(
            variances(TABLE["label"])
        )


def test_order():
    with pytest.raises(gt.DataError, match="`order`"):
        gt.gstudy(case("ordinal_text"), "item x coder", score="label", scale="ordinal")
    with pytest.raises(gt.DataError, match='"d".*does not list'):
        study(TABLE["label"], order=["a", "b", "c"])
    assert variances(TABLE["label"], order=list("bacd")) == near(variances(renamed(2, 1, 3, 4)))
    ranked = pd.Categorical(TABLE["label"], list("bacd"), ordered=True)
    assert variances(ranked, scale="ordinal") == near(variances(renamed(2, 1, 3, 4)))
    assert variances(renamed(1, 2, 5, 9), scale="ordinal", accept="far_code") == near(variances(renamed(1, 2, 3, 4)))
    assert variances(renamed(1, 2, 3, 5), order=range(1, 6)) == near(variances(renamed(1, 2, 3, 5)))


def test_missing_and_merge_come_first():
    assert variances(TABLE["label"], missing="d", merge={"a": "b"}) == near(variances(renamed("b", "b", "c", None)))
    assert variances(renamed(1.0, 2.0, 3.0, -99.0), missing=-99) == near(variances(renamed(1, 2, 3, np.nan)))
    assert variances(renamed("1", "2", "3", "skip"), missing=["skip"]) == near(variances(renamed(1, 2, 3, np.nan)))
    assert "unused_merge" in codes(study(TABLE["label"], merge={"z": "a"}))


def test_near_twins_are_kept_apart_once_accepted():
    with pytest.raises(gt.DataError, match='"/S/" / "/s/"'):
        study(renamed("/S/", "/s/", "yes", "yes."))
    assert len(study(renamed("/S/", "/s/", "yes", "yes."), accept="similar_values").categories) == 4
    assert "similar_values" in codes(study(renamed("yes", "ｙｅｓ", "a", "b"), accept="similar_values"))
    assert "numbers_as_labels" in codes(study(renamed("1 pt", "2 pts", "3 pts", "none"), accept="numbers_as_labels"))
    assert "similar_values" not in codes(study(renamed("-1", "1", "1.1", "11"), scale="nominal"))
    assert len(study(renamed("é", "e\u0301", " é ", "x")).categories) == 2


def test_label_sets():
    sets = renamed("a|b", "b | a", "c", "")
    with pytest.raises(gt.DataError, match="empty"):
        study(sets, scale="multilabel")
    assert study(sets, scale="multilabel", empty="missing").n_observations == (sets != "").sum()
    indicators = [variances(renamed(*bits)) for bits in ((1, 1, 0, 0), (1, 1, 0, 0), (0, 0, 1, 0))]
    assert variances(sets, scale="multilabel", empty="none") == near(np.sum(indicators, axis=0))
    assert variances(renamed(["a", "b"], ["b", "a"], ["c"], []), scale="multilabel", empty="none") == near(
        np.sum(indicators, axis=0)
    )
    assert "looks_multilabel" in codes(study(sets))


def test_too_many_categories():
    table = crowd(0, items=4000).assign(label=lambda t: "text " + t.index.astype(str))
    with pytest.raises(gt.DataError, match="limit is 10,000"):
        gt.gstudy(table, "item x coder", score="label")


def test_infer_design():
    table = gt.simulate({"residual": 1}, "system x (segment:doc)", n={"system": 3, "segment": 2, "doc": 4})
    assert gt.infer_design(table, ["system", "doc", "segment"]) == gt.Design("system x (segment:doc)")
    with pytest.warns(gt.GTheoryWarning, match="always go together"):
        assert gt.infer_design(table.assign(twin=table["doc"]), ["system", "doc", "twin"]) == gt.Design("system x doc")
    with pytest.warns(gt.GTheoryWarning, match="position"):
        gt.infer_design(TABLE.assign(coder=TABLE.groupby("item").cumcount() + 1), ["item", "coder"])
