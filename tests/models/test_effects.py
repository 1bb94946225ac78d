"""The predictor against the full-matrix formulas of Searle, Casella & McCulloch (1992, chapter 7)."""

import numpy as np
import pytest

import gtheory as gt
from gtheory.design.partitions import Layout, Partition
from gtheory.models.effects import MEAN, Predictor
from tests.helpers import near

A, B, C, AB, AC = map(frozenset, ("a", "b", "c", "ab", "ac"))
BOTH_WAYS = pytest.mark.parametrize("most_direct", [10_000, 0])


def sample(sizes=(12, 5, 4), share=0.6):
    rng = np.random.default_rng(0)
    codes = np.indices(sizes).reshape(len(sizes), -1)
    codes = codes[:, rng.random(codes.shape[1]) < share]
    facets = {name: Partition.of(column, size) for name, column, size in zip("abc", codes, sizes, strict=False)}
    return Layout(gt.Design(" x ".join(facets))._lattice, facets), 7 + rng.normal(size=codes.shape[1])


def full_matrices(layout, ratios):
    """Each effect's indicators, and P = V⁻¹ - V⁻¹X (X'V⁻¹X)⁻ X'V⁻¹ for a residual variance of 1."""
    z = {effect: np.eye(layout.size(effect))[layout[effect].codes] for effect in ratios}
    x = np.hstack([np.ones((layout.rows, 1)), *(z[e] for e in ratios if ratios[e] == np.inf)])
    inverse = np.linalg.inv(np.eye(layout.rows) + sum(r * z[e] @ z[e].T for e, r in ratios.items() if r < np.inf))
    return z, inverse - inverse @ x @ np.linalg.pinv(x.T @ inverse @ x, 1e-10) @ x.T @ inverse


@BOTH_WAYS
@pytest.mark.parametrize(
    "ratios",
    [
        {A: 2.0},
        {A: 0.0},
        {A: np.inf},
        {A: 2.0, B: 0.3, C: 0.0, AB: 0.5, AC: 40.0},
        {A: 2.0, B: np.inf, AC: 0.2},
        {A: np.inf, B: np.inf, C: 0.7},
        {AB: np.inf, AC: np.inf, A: np.inf},
        {AB: np.inf, A: np.inf},
    ],
)
def test_predictions_and_their_errors(ratios, most_direct):
    layout, y = sample()
    z, p = full_matrices(layout, ratios)
    predictor = Predictor(layout, ratios, most_direct)
    found = predictor.predict(y)
    assert found.residuals == near(p @ y, 1e-8)
    assert sum(values[layout[e].codes] for e, values in found.effects.items()) + found.residuals == near(y, 1e-9)
    for effect, ratio in ((e, r) for e, r in ratios.items() if r < np.inf):
        errors = ratio * np.eye(layout.size(effect)) - ratio**2 * z[effect].T @ p @ z[effect]
        weights = np.cos(np.arange(len(errors)))
        assert found.effects[effect] == near(ratio * z[effect].T @ p @ y, 1e-8)
        assert predictor.covariances_with({effect: weights})[effect] == near(errors @ weights, 1e-8)
        assert not most_direct or predictor.error_variances(effect) == near(errors.diagonal(), 1e-8)


@BOTH_WAYS
def test_shift_scale_and_row_order(most_direct):
    (layout, y), ratios = sample(), {A: 2.0, B: 0.3, AC: 0.5}
    order = np.random.default_rng(1).permutation(layout.rows)
    plain = Predictor(layout, ratios, most_direct).predict(y).effects
    moved = Predictor(layout.take(order), ratios, most_direct).predict(1e-9 * (y[order] + 1000)).effects
    assert 1e9 * moved[A] == near(plain[A], 1e-8) and 1e9 * moved[MEAN] == near(plain[MEAN] + 1000, 1e-8)


def test_approximate_error_variances_of_many_objects():
    (layout, _), ratios = sample((300, 40), 0.1), {A: 1.5, B: 0.25}
    z, p = full_matrices(layout, ratios)
    exact = 1.5 - 1.5**2 * (z[A].T @ p @ z[A]).diagonal()
    assert Predictor(layout, ratios, 0).error_variances(A) == pytest.approx(exact, rel=0.05)
