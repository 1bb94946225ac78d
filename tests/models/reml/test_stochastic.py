"""The fit from probes against the exact one, which tests/models/test_reml.py holds to the full matrix criterion."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core import limits
from gtheory.models.reml import criterion, estimate, iterative
from tests.helpers import codes, crowd, near


def reml(table, design="item x coder", score="score", method="reml", **options):
    return gt.gstudy(table, design, score=score, method=method, **options)


def ring(coders, steps, deviations=(1, 0.5, 0.8)):
    """Synthetic scores, in which each coder meets only a few neighbours."""
    rng = np.random.default_rng(0)
    item = np.tile(range(coders), len(steps))
    coder = (item + np.repeat(steps, coders)) % coders
    of_item, of_coder, error = (rng.normal(0, deviation, len(item)) for deviation in deviations)
    return pd.DataFrame({"item": item, "coder": coder, "score": of_item[item] + of_coder[coder] + error})


def three(design, **variances):
    values = dict(zip(gt.Design(design).effects, (1, 0.4, 0.3, 0.3, 0.2, 0.1, 0.5), strict=False)) | {"residual": 0.5}
    values.pop(gt.Design(design).effects[-1])
    return gt.simulate(values | variances, design, n={"a": 60, "b": 5, "c": 4}).sample(frac=0.6, random_state=0)


CASES = {
    "scores": lambda: (crowd(0, 400, 60), "item x coder", "score"),
    "labels": lambda: (crowd(1, 300, 20), "item x coder", "label"),
    "crossed": lambda: (three("a x b x c"), "a x b x c", "score"),
    "nested, with a zero": lambda: (three("a x (c:b)", b=0), "a x (c:b)", "score"),
}


@pytest.mark.parametrize("case", CASES)
def test_components_are_within_a_tenth_of_a_standard_error(case, monkeypatch):
    exact = reml(*(given := CASES[case]()))
    monkeypatch.setattr(limits, "REML_DENSE_LEVELS", 0)
    probed = reml(*given)
    gaps = (probed.components["variance"] - exact.components["variance"]).abs()
    assert (gaps <= 0.1 * exact.components["std_error"]).all()
    assert probed.reml_criterion == pytest.approx(exact.reml_criterion, abs=15)
    assert "reml_approximate" in codes(probed) and "reml_approximate" not in codes(exact)
    assert "(approximate)" in probed.render()


def test_row_order_shift_scale_and_saving(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "REML_DENSE_LEVELS", 0)
    table = crowd(0, 300, 40)
    one, other = reml(table), reml(table.sample(frac=1, random_state=0).assign(score=lambda t: 1e3 + 2 * t["score"]))
    assert (4 * one.components["variance"]).tolist() == near(other.components["variance"].tolist(), 1e-4)
    one.save(path := tmp_path / "g.json")
    assert "(approximate)" in gt.load(path).render()


def test_a_fixed_facet_and_perfect_agreement(monkeypatch):
    table, asked = three("a x b x c"), {"object": "a", "fixed": "c"}
    exact = reml(table, "a x b x c").dstudy(**asked).projections["dependability"][0]
    monkeypatch.setattr(limits, "REML_DENSE_LEVELS", 0)
    assert reml(table, "a x b x c").dstudy(**asked).projections["dependability"][0] == near(exact, 0.005)
    same = crowd(0, 200, 20).assign(score=lambda t: t.groupby("item")["score"].transform("first"))
    assert reml(same).components["variance"].tolist() == near([same.groupby("item")["score"].first().var(), 0, 0], 0.01)


def test_there_is_no_limit_on_levels_but_for_the_exact_fit():
    table = ring(limits.REML_DENSE_LEVELS + 1, [0, 1, 3])
    components = reml(table).components
    assert ((components["variance"] - [1, 0.25, 0.64]).abs() < 3 * components["std_error"]).all()  # as simulated
    with pytest.raises(gt.EstimationError, match="8,000 levels"):
        reml(table, method="exact_reml")


def test_an_exact_fit_stays_exact_when_a_facet_is_fixed(monkeypatch):
    study = reml(three("a x b x c"), "a x b x c", method="exact_reml", confidence=None)
    exact = study.dstudy(object="a", fixed="c").projections["dependability"][0]
    monkeypatch.setattr(estimate, "expected_cost", lambda layout: 0.0)
    monkeypatch.setattr(criterion, "_SECONDS_FOR_WORK", 1.0)
    again = reml(three("a x b x c"), "a x b x c", method="exact_reml", confidence=None)
    assert again.dstudy(object="a", fixed="c").projections["dependability"][0] == exact


def test_probes_are_chosen_where_they_cost_less():
    table = ring(1500, [0, 7, 100, 431])
    probed = reml(table)
    exact = reml(table, method="exact_reml")
    assert "reml_approximate" in codes(probed) and "reml_approximate" not in codes(exact)
    assert probed.method == exact.method == "reml"
    gaps = (probed.components["variance"] - exact.components["variance"]).abs()
    assert (gaps <= 0.1 * exact.components["std_error"]).all()
    assert "reml_approximate" not in codes(reml(ring(300, [0, 7, 100])))


@pytest.mark.parametrize("module, name, value", [(iterative, "_SECONDS_FOR_ENTRY", 1.0), (estimate, "MOST_NOISE", 0.0)])
def test_probes_that_prove_slow_or_noisy_give_way_to_the_exact_fit(module, name, value, monkeypatch):
    table = crowd(0, 300, 40)
    exact = reml(table, method="exact_reml", confidence=None)
    monkeypatch.setattr(estimate, "expected_cost", lambda layout: 0.0)
    monkeypatch.setattr(criterion, "_SECONDS_FOR_WORK", 1e-6)
    assert "reml_approximate" in codes(reml(table, confidence=None))
    monkeypatch.setattr(module, name, value)
    assert reml(table, confidence=None).reml_criterion == exact.reml_criterion


def test_categories_fitted_side_by_side_give_the_same_digits(monkeypatch):
    monkeypatch.setattr(limits, "REML_DENSE_LEVELS", 0)
    table = crowd(1, 300, 20)
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    together = reml(table, score="label", confidence=None)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    in_turn = reml(table, score="label", confidence=None)
    assert together.components["variance"].tolist() == in_turn.components["variance"].tolist()
    assert together.reml_criterion == in_turn.reml_criterion
