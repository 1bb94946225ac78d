import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import gtheory as gt
from gtheory import limits, progress
from gtheory.estimation import mixed, optimise
from tests import plain
from tests.helpers import case, codes, crowd, near


def reml(data, design="item x coder", score="score", **options):
    return gt.gstudy(data, design, score=score, method="reml", **options)


@pytest.mark.parametrize("design", plain.DESIGNS)
@pytest.mark.parametrize("kept", [1.0, 0.75])
def test_is_the_minimum_of_the_full_matrix_criterion(design, kept):
    table = plain.sample(design, 5, kept)
    g = reml(table, design)

    def criterion(variances):
        return plain.reml_criterion(table, g.components.index, variances, table["score"].to_numpy())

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
    monkeypatch.setattr(
        mixed, "_best_split", lambda layout: mixed._Split(**vars(mixed._split(layout, facet)) | {"kind": kind})
    )
    assert np.allclose(reml(table, "a x (b:c)").components, usual.components, atol=1e-5)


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


def test_too_large_a_dense_part_is_refused():
    size = limits.REML_DENSE_LEVELS + 1
    ring = pd.DataFrame({"item": np.tile(range(size), 3), "score": np.arange(3 * size) % 7})
    with pytest.raises(gt.EstimationError, match="limit.*anova"):
        reml(ring.assign(coder=(ring["item"] + np.repeat([0, 1, 3], size)) % size))


def test_progress_goes_to_a_listener_only(capsys):
    heard = []
    with progress.listening(heard.append):
        reml(crowd(0))
    assert heard[:2] == ["REML step 1", "REML step 2"] and capsys.readouterr() == ("", "")


def test_a_nearly_perfect_fit_of_three_facets_converges():
    rng = np.random.default_rng(9)
    table = pd.DataFrame(np.ndindex(15, 2, 3), columns=list("prt"))[rng.random(90) < 0.85]
    table = table.assign(score=table["p"] % 3 + (rng.random(len(table)) < 0.02))
    assert reml(table, "p x r x t").components.at["p", "variance"] == near(np.var(np.arange(15) % 3, ddof=1), 0.1)
