from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from threadpoolctl import threadpool_info, threadpool_limits

import gtheory as gt
from gtheory.core import progress
from gtheory.models.reml import cholesky, estimate, optimise, starts
from gtheory.models.reml.criterion import MixedModel, _split
from tests import plain
from tests.helpers import case, codes, crowd, near


def eliminate_by(monkeypatch, facet, kind):
    monkeypatch.setattr(estimate, "best_split", lambda layout: replace(_split(layout, facet), kind=kind))


def reml(data, design="item x coder", score="score", **options):
    return gt.gstudy(data, design, score=score, method="reml", **options)


@pytest.mark.parametrize("design", plain.DESIGNS)
@pytest.mark.parametrize("kept", [1.0, 0.75])
def test_is_the_minimum_of_the_full_matrix_criterion(design, kept):
    table = plain.sample(design, 5, kept)
    g = reml(table, design)
    products = [plain.same_cell(table, effect) for effect in g.components.index]

    def criterion(variances):
        return plain.criterion_of(products, variances, table["score"].to_numpy())

    ours = g.components["variance"].to_numpy()
    assert g.reml_criterion == near(criterion(ours), 1e-6)
    assert (
        minimize(criterion, ours + 0.05, bounds=[(1e-9, None)] * len(ours), options={"maxiter": 15}).fun
        > g.reml_criterion - 1e-6
    )


@pytest.mark.parametrize("kind", ["all columns", "own columns"])
@pytest.mark.parametrize("facet", "abc")
def test_any_way_of_eliminating_gives_the_same_fit(kind, facet, monkeypatch):
    table = plain.sample("a x (b:c)", 2, 0.8)
    usual = reml(table, "a x (b:c)")
    eliminate_by(monkeypatch, facet, kind)
    assert np.allclose(reml(table, "a x (b:c)").components, usual.components, atol=1e-5)


@pytest.mark.parametrize("kind", ["all columns", "own columns"])
def test_many_small_blocks_give_the_full_matrix_criterion(kind, monkeypatch):
    design = gt.Design("a x b x c")
    table = gt.simulate(dict.fromkeys(design.effects, 1.0), design, n={"a": 60, "b": 2, "c": 2})
    table = table.sample(frac=0.9, random_state=0)
    eliminate_by(monkeypatch, "a", kind)
    g = reml(table, design)
    products = [plain.same_cell(table, effect) for effect in g.components.index]
    expected = plain.criterion_of(products, g.components["variance"].to_numpy(), table["score"].to_numpy())
    assert g.reml_criterion == near(expected, 1e-6)


@pytest.mark.parametrize("columns", [1, 5])
def test_a_wide_factor_solves_and_inverts_as_numpy_does(columns):
    rng = np.random.default_rng(0)
    half, right = rng.normal(size=(333, 500)), rng.normal(size=(333, columns))
    matrix = half @ half.T
    factor = np.asfortranarray(np.linalg.cholesky(matrix) + np.triu(matrix, 1))  # LAPACK leaves the upper part as it is
    assert np.allclose(cholesky.solve(factor, right), np.linalg.solve(matrix, right), rtol=0, atol=1e-12)
    assert np.allclose(np.tril(cholesky.invert(factor)), np.tril(np.linalg.inv(matrix)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_sweeps_start_nearer_the_optimum_than_anova_and_leave_it_where_it_is(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    item, coder = (rng.choice(size, 4000, p=rng.dirichlet(np.full(size, 0.6))) for size in (900, 150))
    score = rng.normal(size=900)[item] + rng.normal(0, 0.7, 150)[coder] + rng.normal(size=4000)
    table = pd.DataFrame({"item": item, "coder": coder, "score": score}).drop_duplicates(["item", "coder"])
    places, evaluate = [], MixedModel.evaluate
    monkeypatch.setattr(MixedModel, "evaluate", lambda *given: places.append(given[2]) or evaluate(*given))
    gaps, fits = [], []
    for least in (np.inf, 0):
        monkeypatch.setattr(starts, "_WORTHWHILE", least)
        places.clear()
        fits.append(reml(table, confidence=None).components["variance"].tolist())
        gaps.append(np.abs(np.log(places[0] / places[-1])).max())
    assert gaps[1] < gaps[0] / 2 and fits[1] == near(fits[0], 1e-4)


@pytest.mark.parametrize(
    ("name", "want"),
    [("two_of_four_coders", [7.85541, 6.54197, 0.08399]), ("missing_as_blank_cells", [4.67833, 1.61258, 0.44251])],
)
def test_cases(name, want):
    assert reml(case(name)).components["variance"].tolist() == near(want, 1e-4)


def test_boundary():
    g = reml(case("negative_component"))
    assert g.components.at["coder", "variance"] == 0 and "boundary" in codes(g)
    assert g.dstudy(object="item", n={"coder": 1}).projections["dependability"][0] == near(0.235294)


def test_perfect_agreement_leaves_the_variance_of_the_items():
    table = crowd(0).assign(score=lambda t: t.groupby("item")["score"].transform("first"))
    g = reml(table)
    assert g.components["variance"].tolist() == near([table.groupby("item")["score"].first().var(), 0, 0], 1e-3)
    assert g.reml_criterion is None


def test_labels_are_fitted_category_by_category():
    table = crowd(1)
    parts = [
        reml(table.assign(y=1.0 * (table["label"] == label)), score="y").components["variance"] for label in "abcd"
    ]
    assert np.allclose(reml(table, score="label").categories, pd.DataFrame(parts))


def test_failure_to_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(optimise, "MOST_STEPS", 1)
    with pytest.raises(gt.EstimationError, match="did not converge"):
        reml(crowd(0))


def test_progress_goes_to_a_listener_only(capsys):
    heard = []
    with progress.listening(heard.append):
        reml(crowd(0))
    assert heard[:2] == ["REML step 1", "REML step 2"] and capsys.readouterr() == ("", "")


def rearranged(table, seed):
    """The rows shuffled, and every facet's levels renamed."""
    rng = np.random.default_rng(seed)
    names = {facet: rng.permutation(len(table))[pd.factorize(table[facet])[0]] for facet in table.columns[:-1]}
    return table.assign(**names).sample(frac=1, random_state=seed)


def variances(table, design):
    return reml(table, design, confidence=None).components["variance"].to_numpy()


def test_a_point_that_is_not_optimal_is_never_returned():
    def misleading(at):  # (x - 2)² + (y - 1)², with an information so large that no step promises a gain
        slope = 2 * (at - [2, 1])
        return optimise.Point(at, slope @ slope / 4, slope, 1e15 * np.eye(2), np.full(2, 2.0))

    point = optimise.minimise(misleading, np.array([0.5, 0.5]), 1e-9, 1e-10)
    assert point is None or point.variances.tolist() == near([2, 1], 1e-2)


@pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")
def test_a_perfect_fit_by_accident_has_one_answer_and_a_warning():
    scores = "000100" + ".11.0." + "100.00" + "1.100."  # synthetic; six occasions for each item and coder
    table = pd.DataFrame(np.ndindex(2, 2, 6), columns=["item", "coder", "occ"]).assign(score=list(scores))
    table, design = table[table["score"] != "."].astype(int), "item x coder x occ"
    g = reml(table, design)
    assert [note.warning for note in g.notes if note.code == "perfect_fit"] == [True] and g.reml_criterion is None
    assert variances(table[::-1], design).tolist() == g.components["variance"].tolist()
    assert variances(rearranged(table, 0), design) == near(g.components["variance"].to_numpy(), 1e-4)


@pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")
def test_mirrored_optima_are_a_warning():
    """The table is its own transpose, so swapping two unequal estimates gives an equally good fit."""
    table = pd.DataFrame(
        [(0, 1, 4), (1, 0, 4), (1, 1, 4), (1, 2, 4), (2, 1, 4), (2, 2, 5), (3, 3, 2)],
        columns=["item", "coder", "score"],
    )
    g = reml(table)
    ours = g.components["variance"].to_numpy()
    assert "reml_not_unique" in codes(g) and abs(ours[0] - ours[1]) > 0.1
    mirrored = plain.reml_criterion(table, g.components.index, ours[[1, 0, 2]], table["score"].to_numpy())
    assert g.reml_criterion == near(mirrored, 1e-4)
    assert variances(rearranged(table, 1), "item x coder") == near(ours, 1e-4)


@pytest.mark.parametrize("items", [12, 300])
@pytest.mark.parametrize("noise", [0, 2e-4])
def test_additive_scores_give_the_variances_of_their_effects_and_no_warning(items, noise):
    rng = np.random.default_rng(items)
    table = pd.DataFrame(np.ndindex(items, 4, 3), columns=list("prt")).sample(frac=0.7, random_state=0)
    p, r = rng.normal(size=items), rng.normal(size=4)
    g = reml(table.assign(score=p[table["p"]] + r[table["r"]] + rng.normal(0, noise, len(table))), "p x r x t")
    assert g.components["variance"].tolist() == near([p.var(ddof=1), r.var(ddof=1), 0, 0, 0, 0, 0], 1e-3)
    assert g.components["variance"].iloc[2:].sum() == pytest.approx(noise**2, rel=0.5, abs=0)
    assert not codes(g) & {"perfect_fit", "reml_not_unique", "error_below_precision"}


@pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")
@pytest.mark.parametrize("seed", range(2))
def test_a_general_optimiser_finds_nothing_better_near_a_perfect_fit(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(np.ndindex(5, 3, 2), columns=list("prt")).sample(frac=0.8, random_state=seed)
    table["score"] = rng.integers(3, size=(5, 2))[table["p"], table["t"]] + rng.normal(0, 1e-3, len(table))
    g = reml(table, "p x r x t", confidence=None)

    def criterion(logs):
        return plain.reml_criterion(table, g.components.index, np.exp(logs), table["score"].to_numpy())

    start = np.log(g.components["variance"].to_numpy() + 1e-7)
    assert (
        minimize(criterion, start, bounds=[(-18, 3)] * 7, options={"maxfun": 60, "eps": 1e-3}).fun
        > g.reml_criterion - 1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_perfect_fit_of_three_facets_is_the_limit_of_the_optimum(seed):
    """The one stray score is alone in its p x t cell, so in the limit the cell means follow a one-way model."""
    rng = np.random.default_rng(9)
    table = pd.DataFrame(np.ndindex(15, 2, 3), columns=list("prt"))[rng.random(90) < 0.85]
    table = table.assign(score=table["p"] % 3 + (rng.random(len(table)) < 0.02))
    cells = table.drop_duplicates(["p", "t", "score"])
    assert not cells.duplicated(["p", "t"]).any()
    y = cells["score"].to_numpy()
    best = minimize(
        lambda logs: plain.reml_criterion(cells, ["p", "residual"], np.exp(logs), y), [0, -3], method="Nelder-Mead"
    )
    p, pt = np.exp(best.x)
    assert p == near(0.76, 0.005)
    assert variances(rearranged(table, seed), "p x r x t").tolist() == near([p, 0, 0, 0, pt, 0, 0], 1e-4)


def with_gold(teams):
    """Most items have two of 40 coders, and three have them all. With `teams`, an item's block has several levels."""
    rng = np.random.default_rng(0)
    item = np.concatenate([np.repeat(np.arange(60), 2), np.repeat([60, 61, 62], 40)])
    coder = np.concatenate([*(rng.choice(40, 2, replace=False) for _ in range(60)), np.tile(np.arange(40), 3)])
    score = rng.normal(size=63)[item] + rng.normal(size=40)[coder] + rng.normal(size=len(item))
    return pd.DataFrame({"item": item, "coder": coder} | ({"team": coder % 4} if teams else {}) | {"score": score})


@pytest.mark.parametrize(("design", "kind"), [("item x coder", "single"), ("item x (coder:team)", "own columns")])
def test_gold_questions_are_kept_as_whole_rows_and_give_the_full_matrix_criterion(design, kind, monkeypatch):
    table, made = with_gold("team" in design), []
    eliminate_by(monkeypatch, "item", kind)
    monkeypatch.setattr(
        estimate,
        "MixedModel",
        lambda *given, make=MixedModel: made.append(make(*given)) or made[-1],
    )
    g = reml(table, design, confidence=None)
    blocks, ours = made[0].blocks, g.components["variance"].to_numpy()
    if kind == "single":
        assert len(blocks.wide) == 3 and len(blocks.narrow) == 60
    else:
        assert {batch.columns.size == 0 for batch in blocks.batches} == {True, False}

    def criterion(variances):
        return plain.reml_criterion(table, g.components.index, variances, table["score"].to_numpy())

    assert g.reml_criterion == near(criterion(ours), 1e-6)
    assert all(
        criterion(np.maximum(ours + step, 0)) > g.reml_criterion - 1e-6
        for step in np.kron([[1e-3], [-1e-3]], np.eye(len(ours)))
    )


def test_the_fit_takes_one_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    def failing(*_):
        seen.append(threads())
        raise KeyboardInterrupt

    seen = []
    with threadpool_limits(2, "blas"):
        before = threads()
        reml(crowd(0))
        assert threads() == before
        monkeypatch.setattr(MixedModel, "_evaluate", failing)
        with pytest.raises(KeyboardInterrupt):
            reml(crowd(0))
        assert seen[0] <= {1} and threads() == before


def test_a_last_step_that_is_not_evaluated_lands_on_the_optimum(monkeypatch):
    """The same fit with every step evaluated is the reference."""
    table = crowd(3, 6000, 900, 4)
    table["score"] += np.random.default_rng(0).normal(0, 0.5, 900)[pd.factorize(table["coder"])[0]]
    evaluations = []
    evaluate = MixedModel.evaluate
    monkeypatch.setattr(MixedModel, "evaluate", lambda *given: evaluations.append(1) or evaluate(*given))
    quick = gt.gstudy(table, "item x coder", score="score", method="exact_reml", confidence=None)
    fewer = len(evaluations)
    monkeypatch.setattr(optimise, "_MOST_DRIFT", 0.0)
    checked = gt.gstudy(table, "item x coder", score="score", method="exact_reml", confidence=None)
    assert fewer < len(evaluations) - fewer
    assert quick.reml_criterion == pytest.approx(checked.reml_criterion, abs=1e-4)
    assert quick.components["variance"].tolist() == pytest.approx(checked.components["variance"].tolist(), rel=1e-4)
