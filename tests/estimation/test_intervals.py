import numpy as np
import pytest
from scipy import stats

import gtheory as gt
from gtheory.estimation.probes import quadratic_covariance
from tests import plain
from tests.helpers import codes, crowd, near


def test_balanced_intervals_match_exact_theory():
    g = gt.from_mean_squares({"item": 5, "coder": 9, "item x coder": 1}, "item x coder", n={"item": 30, "coder": 4})
    row = g.dstudy(object="item").projections.iloc[0]
    # Feldt's interval for coefficient alpha, which is generalizability here, and the χ² interval of a variance.
    assert row[["generalizability_low", "generalizability_high"]].tolist() == near(
        1 - stats.f.ppf([0.975, 0.025], 29, 87) / 5, 0.006
    )
    assert g.components.iloc[-1][["low", "high"]].tolist() == near(87 / stats.chi2.ppf([0.975, 0.025], 87))
    assert g.components.at["item", "std_error"] == near(np.sqrt(2 * 25 / 31 + 2 / 89) / 4)  # the df + 2 formula
    assert "few_levels" in codes(g)


def test_simulated_covariance_matches_the_trace_formula():
    table = crowd(0, items=100, coders=12)
    g, variances = gt.gstudy(table, "item x coder", score="score"), np.array([1.0, 0.3, 0.5])
    shared = [plain.same_cell(table, effect) for effect in g.components.index]
    v = np.tensordot(variances, shared, 1)
    products = [(z / z.sum(axis=1) - 1 / len(z)) @ v for z in shared]
    exact = [[2 * np.sum(a * b.T) for b in products] for a in products]
    means = np.array([np.trace(product) for product in products])
    found = quadratic_covariance(g._observations.layout, np.eye(3), variances, means, np.random.default_rng(0))
    assert np.allclose(found, exact, rtol=0.1)


@pytest.mark.parametrize("score", ["score", "label"])
@pytest.mark.parametrize("method", ["anova", "reml"])
def test_width_matches_the_spread_between_samples(score, method):
    def fit(seed, confidence=None):
        return gt.gstudy(
            crowd(seed, items=150, coders=10), "item x coder", score=score, method=method, confidence=confidence
        ).components

    spread = np.std([fit(seed)["variance"].iloc[[0, 2]] for seed in range(40)], axis=0)
    claimed = np.mean(
        [(table["high"] - table["low"]).iloc[[0, 2]] / 3.92 for table in (fit(seed, 0.95) for seed in range(4))], axis=0
    )
    assert np.all((claimed > 0.7 * spread) & (claimed < 1.45 * spread))


def test_a_rare_label_gets_wider_intervals_than_normal_theory():
    table = crowd(2, items=300, coders=3).assign(rare=lambda t: 1.0 * (t["score"] > 2))
    g = gt.gstudy(table, "item x coder", score="rare", scale="nominal")
    normal = gt.from_mean_squares(g.anova["mean_square"], "item x coder", n=g.n)
    assert g.components.at["item", "std_error"] > 1.8 * normal.components.at["item", "std_error"]


def test_seed_and_confidence():
    def low(**options):
        return (
            gt.gstudy(crowd(0), "item x coder", score="score", **options)
            .dstudy(object="item")
            .projections["dependability_low"][0]
        )

    assert low() == low(seed=0) != low(seed=1)
    assert low(confidence=0.99) < low() < low(confidence=0.8) and np.isnan(low(confidence=None))


@pytest.mark.parametrize("seed", range(6))
def test_high_agreement_on_sparse_data_keeps_a_useful_interval(seed):
    parts = {"item": 1, "item x coder": 0.05}  # one coder's dependability is 0.95
    table = gt.simulate(parts, "item x coder", n={"item": 100, "coder": 4}, seed=seed).sample(frac=0.8, random_state=0)
    row = gt.gstudy(table, "item x coder", score="score").dstudy(object="item", n={"coder": 1}).projections.iloc[0]
    assert 0.75 < row["dependability_low"] < 1 / 1.05
