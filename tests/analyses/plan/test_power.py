"""Plans for a difference, a cut score, a finite universe and a time limit."""

import json
from itertools import product

import numpy as np
import pytest
from scipy import stats

import gtheory as gt
from gtheory.analyses.dstudy.request import make_scenario
from gtheory.analyses.plan.objectives import Power
from tests.analyses.compare.test_compare import many_pairs
from tests.helpers import codes, near, run

DESIGN = "system x doc x coder"
PARTS = {"system": 0.4, "doc": 0.2, "coder": 0.1, "system x doc": 0.5, "system x coder": 0.05, "doc x coder": 0.1}
PARTS |= {"residual": 0.5}
SIZES = {"system": 8, "doc": 40, "coder": 6}
G = gt.from_components(PARTS, DESIGN, n=SIZES, mean=3, confidence=None)
ASKED = {"object": "system", "cost": {"label": 1, "coder": 50}}
GRID = {"doc": range(1, 31), "coder": range(1, 7)}
DOCS, CODERS = np.array(list(product(*GRID.values())), dtype=float).T
COSTS = 8 * DOCS * CODERS + 50 * CODERS


def at(study, n, **options):
    return study.plan(**ASKED, n=n, budget=1e9, **options).best


def test_one_random_facet_is_the_paired_t_test():
    # Cohen (1988): a paired test of half a standard deviation needs 34 pairs, and two groups need 64 each.
    paired = gt.from_components({"system": 1, "doc": 3, "residual": 0.5}, "system x doc")
    best = paired.plan(object="system", difference=0.5, cost={"label": 1}).best
    critical, shift = stats.t.ppf(0.975, 33), 0.5 * 34**0.5
    assert best["n_doc"] == 34
    assert best["power"] == near(stats.nct.sf(critical, 33, shift) + stats.nct.cdf(-critical, 33, shift), 1e-7)
    apart = gt.from_components({"system": 1, "residual": 1}, "doc:system")
    assert apart.plan(object="system", difference=0.5, cost={"label": 1}).best["n_doc"] == 64


def test_the_detectable_difference_has_the_power_asked_for():
    n = {"doc": 20, "coder": 3}
    gap = at(G, n, coefficient="generalizability", power=0.9)["detectable_difference"]
    assert at(G, n, difference=gap)["power"] == near(0.9, 1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_power_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    parts = PARTS | {"system x coder": rng.choice([0, 0.05, 0.3]), "system x doc": rng.choice([0.1, 1])}
    g, difference = gt.from_components(parts, DESIGN, n=SIZES, confidence=None), rng.uniform(0.5, 2)
    pool = {"coder": 9} if seed % 3 == 2 else None
    scenario = make_scenario(g._fit, None, "system", (), (), pool=pool)
    powers = Power(difference, 8, g._fit.estimates).values(scenario, g._fit.estimates, {"doc": DOCS, "coder": CODERS})
    costs = COSTS + 50 * (9 - CODERS) if pool else COSTS
    wanted = 0.9 * powers.max()
    plan = g.plan(**ASKED, n=GRID, difference=difference, power=wanted, pool=pool)
    assert plan.best["cost"] == costs[powers >= wanted].min()
    assert plan.ceiling == near(powers.max())
    assert plan.frontier["power"].tolist() == near([powers[costs <= c].max() for c in plan.frontier["cost"]], 1e-9)


def test_with_two_coders_no_number_of_docs_beats_the_t_test_over_coders():
    # With endless docs, the two coders' differences have the variance 2 x 0.05.
    limit = stats.ncf.sf(stats.t.ppf(0.975, 1) ** 2, 1, 1, 1.5**2 * 2 / 0.1)
    few, many = (at(G, {"coder": 2, "doc": docs}, difference=1.5)["power"] for docs in (30, 100_000))
    assert few < many < limit < many + 0.01


@pytest.mark.parametrize(("docs", "coders", "difference"), [(40, 2, 4.0), (25, 3, 1.1), (30, 5, 0.7)])
def test_power_is_how_often_compare_shows_the_difference(docs, coders, difference):
    # Each of 1,000 systems is set against one whose scores are 0, so its effects have twice the variance.
    rng = np.random.default_rng(0)
    effects = (("system x doc", docs, 1), ("system x coder", 1, coders), ("residual", docs, coders))
    gaps = difference + sum(rng.normal(0, np.sqrt(2 * PARTS[name]), (1000, *shape)) for name, *shape in effects)
    shown = (many_pairs(gaps)["p_value"] < 0.05).mean()
    assert at(G, {"doc": docs, "coder": coders}, difference=difference)["power"] == near(shown, 0.05)


def test_the_expected_test_is_that_of_compare():
    # With two systems, the G-study's mean squares are those of their differences. Large facets need no allowance.
    table = gt.simulate(PARTS, DESIGN, n={"system": 2, "doc": 60, "coder": 40})
    study = gt.gstudy(table, DESIGN, score="score", confidence=None)
    pair = study.compare(object="system").pairs.iloc[0]
    expected = stats.nct.sf(stats.t.ppf(0.975, pair["df"]), pair["df"], 0.4 / pair["std_error"])
    assert at(study, {"doc": 60, "coder": 40}, difference=0.4)["power"] == near(expected, 1e-3)


def test_says_how_many_coders_it_takes():
    def plan(coders):
        return G.plan(**ASKED, difference=0.4, n={"coder": coders})

    # With endless docs it is a one-sample t test over the coders, whose differences have the variance 2 x 0.05.
    seven, eight = (stats.nct.sf(stats.t.ppf(0.975, k - 1), k - 1, 0.4 * (k / 0.1) ** 0.5) for k in (7, 8))
    assert seven < 0.8 < eight
    short = plan(3)
    assert short.best is None and "With fewer than 8 coders, no number of docs" in short.notes[0].message
    assert plan(7).best is None and plan(8).best["power"] >= 0.8
    assert plan(1).ceiling == 0


def test_assured_power_and_its_table():
    g = gt.from_components(PARTS, DESIGN, n=SIZES)
    hopeful, sure = (g.plan(**ASKED, difference=0.8, assurance=level).best for level in (None, 0.9))
    assert hopeful["probability"] < 0.9 <= sure["probability"] and sure["cost"] > hopeful["cost"]
    scenario, n = make_scenario(g._fit, None, "system", (), ()), {"doc": DOCS, "coder": CODERS}
    exact, read = (
        Power(1.0, 8, g._fit.estimates).values(scenario, x, n) for x in (g._fit.estimates, g._fit.estimates[None])
    )
    assert np.abs(exact - read).max() < 1e-3


def test_cuts_universe_and_time_equal_brute_force():
    options = {"n": GRID, "universe": {"coder": 8}}
    worst = np.min([G.dstudy(object="system", cut=c, **options).projections["cut_dependability"] for c in (2, 3.3)], 0)
    times = 3 * DOCS + DOCS * CODERS
    options |= {"coefficient": "cut_dependability", "cut": [2, 3.3], "time": {"doc": 3, "label": 1}, **ASKED}
    best = G.plan(target=0.85, time_limit=110, **options).best
    assert best["cost"] == COSTS[(worst >= 0.85) & (times <= 110)].min()
    assert best["time"] == best["n_doc"] * (3 + best["n_coder"])
    assert G.plan(time_limit=50, **options).best["cut_dependability"] == near(worst[times <= 50].max())
    late = G.plan(target=0.85, time_limit=20, **options)
    assert "over_time" in codes(late) and f"takes {times[worst >= 0.85].min():g}." in late.render()


def test_a_universe_caps_the_search():
    g = gt.from_components({"item": 1, "coder": 1, "residual": 5}, "item x coder")
    plan = g.plan(object="item", cost={"label": 1}, target=0.99, universe={"coder": 4})
    assert plan.best["n_coder"] == 4 and "whole_universe" in codes(plan)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"difference": 1, "target": 0.8}, "takes the place"),
        ({"difference": 0}, "above 0"),
        ({"difference": 1, "power": 0.03}, "no difference"),
        ({"difference": 1, "universe": {"coder": 9}}, "no `universe`"),
        ({"target": 0.8, "cut": 3}, "give both"),
        ({"target": 0.8, "coefficient": "cut_dependability"}, "give both"),
        ({"target": 0.8, "time_limit": 3}, "needs `time`"),
        ({"target": 0.8, "universe": {"coder": 2}, "n": {"coder": 3}}, "than the `universe`"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(gt.GTheoryError, match=words):
        G.plan(**ASKED, **options)


def test_flags_and_composites(tmp_path):
    table = gt.simulate(PARTS, DESIGN, n=SIZES)
    table.to_csv(path := tmp_path / "synthetic.csv", index=False)
    options = {"difference": 0.9, "power": 0.7, "time": {"label": 2}, "time_limit": 900, **ASKED}
    best = gt.gstudy(table, DESIGN, score="score").plan(**options).best
    flags = "--score score --object system --cost label=1,coder=50 --difference 0.9 --power 0.7 --time label=2"
    done = run("plan", path, "--design", DESIGN, *flags.split(), "--time-limit", "900", "--format", "json")
    assert json.loads(done.stdout)["results"]["best"][0]["power"] == near(best["power"])
    # Half of the score and half of three times it is twice the score.
    both = gt.mgstudy(table.assign(triple=3 * table["score"]), DESIGN, score=["score", "triple"])
    assert both.plan(**options | {"difference": 1.8}).best["power"] == near(best["power"], 1e-6)


def test_a_wide_search_for_expected_power_meets_the_target_and_says_that_it_is_unproven(monkeypatch):
    monkeypatch.setattr("gtheory.analyses.plan.problem._PROVEN_FACETS", 0)
    monkeypatch.setattr("gtheory.analyses.plan.problem._PROVEN_DESIGNS", 0)
    plan = gt.from_components(PARTS, DESIGN, n=SIZES).plan(**ASKED, n=GRID, difference=1.2)
    powers = plan._solution.problem.estimate({"doc": DOCS, "coder": CODERS})
    assert plan.best["power"] >= 0.8 and plan.best["cost"] == COSTS[powers >= 0.8].min()
    assert "not_proven_best" in codes(plan) and plan.frontier["power"].is_monotonic_increasing
    assert "exact search" not in plan._method().text
