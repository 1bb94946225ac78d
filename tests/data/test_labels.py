import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.questions import OpenQuestions
from gtheory.data.answers import read_answers
from gtheory.data.coding import Coding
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


@pytest.mark.parametrize("scale", [None, "ordinal", "nominal"])
def test_an_answer_that_is_merged_into_a_missing_code_stays(scale):
    shifted = study(renamed(0, 1, 2, 2), scale=scale, missing=0, merge={1: 0, 2: 1})
    assert shifted.components["raw_variance"].tolist() == near(variances(renamed(np.nan, 0, 1, 1), scale=scale))
    assert "merged_into_missing" in codes(shifted)


def test_the_answer_about_a_far_code_names_what_was_merged_into_it():
    labels = renamed("1", "2", "3", "4").where(TABLE.index % 20 > 0, "unsure")
    with pytest.raises(OpenQuestions) as stop:
        study(labels, merge={"unsure": 99})
    answered = study(labels, merge={"unsure": 99}, **stop.value.questions[0].answers[0].options)
    assert answered.n_observations == (labels != "unsure").sum()
    assert "merged_into_missing" not in codes(answered)


def test_a_table_of_answers_takes_missing_before_merge():
    coding = Coding.checked(None, None, [0], {1: 0, 2: 1}, None)
    answers = read_answers({"a": 0, "b": 1, "c": 2}, "gold", 1, coding)
    assert dict(zip(answers.items, answers.labels, strict=True)) == {"b": "0", "c": "1"}


def test_round_thousands_beside_decimal_commas(tmp_path):
    typed = ["950,5", "1.000", "1.200,5", "1.100,25", "800", "820,5", "2.000", "1.900,5"]
    values = [950.5, 1000, 1200.5, 1100.25, 800, 820.5, 2000, 1900.5]
    path = tmp_path / "scores.csv"
    pd.DataFrame({"item": np.repeat(range(4), 2), "coder": list("ab") * 4, "score": typed}).to_csv(
        path, sep=";", index=False
    )
    assert gt.gstudy(path, "item x coder", score="score", confidence=None).mean == near(np.mean(values))
    gold = read_answers(dict(enumerate(typed)), "gold", 1, Coding(None), has_numbers=True)
    assert gold.numbers().tolist() == values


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
