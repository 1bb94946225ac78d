"""Multivariate studies, against G-studies of sums and against derivations."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests import plain
from tests.helpers import codes, crowd, near, trap

VARIANCES = ["universe_variance", "relative_error_variance", "absolute_error_variance"]
LIMITS = ["dependability_low", "dependability_high"]
WEIGHTS = {"u": 0.7, "v": -0.2, "w": 1.5}


def three(design="a x b", kept=1.0):
    """Three synthetic variables on the same rows."""
    tables = [plain.sample(design, seed).sort_index() for seed in range(3)]
    x, y, z = (table["score"] for table in tables)
    return tables[0].assign(u=x, v=x + y, w=y - z).drop(columns="score").sample(frac=kept, random_state=0)


def composite(found):
    return found.projections.set_index("variable").loc["composite"]


def subtests(sizes=(2, 5, 3), persons=60):
    """Synthetic subtests with items of their own, whose noise grows from one to the next."""
    rng, tables = np.random.default_rng(0), []
    general = rng.normal(size=persons)
    for k, size in enumerate(sizes):
        table = pd.DataFrame(np.ndindex(persons, size), columns=["person", "item"]).assign(part="xyz"[k])
        true = (general + rng.normal(0, 0.5, persons))[table["person"]] + rng.normal(0, 0.5, size)[table["item"]]
        tables.append(table.assign(score=true + rng.normal(0, 0.5 + k, len(table))))
    return gt.mgstudy(pd.concat(tables), "person x item", score="score", variable="part", linked="person")


@pytest.mark.parametrize("design", ["a x b", "a x b x c", "a x (b:c)", "(a x b):c"])
@pytest.mark.parametrize("kept", [1.0, 0.8])
def test_with_all_facets_shared_a_composite_is_the_study_of_the_sum(design, kept):
    table = three(design, kept)
    summed = table.assign(y=sum(table[v] * w for v, w in WEIGHTS.items()))
    negative = "zero" if kept == 1 else "keep"  # the identity is ANOVA's, which "keep" holds to in sparse data
    total = gt.gstudy(summed, design, score="y", intervals="normal", negative=negative)
    study = gt.mgstudy(table, design, score=list(WEIGHTS), intervals="normal", negative=negative)
    for options in ({}, {"fixed": "c"} if design == "a x (b:c)" else {"cut": 0.5}):
        want = total.dstudy(object="a", **options).projections.iloc[0]
        got = composite(study.dstudy(object="a", weights=WEIGHTS, **options))
        names = [*VARIANCES, *(LIMITS if kept == 1 else ()), *(["cut_dependability"] if "cut" in options else ())]
        assert got[names].tolist() == near(want[names].tolist())
    pd.testing.assert_frame_equal(study.diagnose(object="a", weights=WEIGHTS).levels, total.diagnose(object="a").levels)
    goal = {"object": "a", "cost": {"label": 1}, "budget": 300}
    assert study.plan(weights=WEIGHTS, **goal).best["dependability"] == near(total.plan(**goal).best["dependability"])


@pytest.mark.parametrize("linked", [None, "item"])
def test_one_variable_is_a_gstudy(linked):
    study, g = (
        gt.mgstudy(crowd(0), "item x coder", score="score", linked=linked),
        gt.gstudy(crowd(0), "item x coder", score="score"),
    )
    assert np.allclose(study.components[g.components.columns], g.components)
    got, want = study.dstudy(object="item").projections, g.dstudy(object="item").projections
    assert np.allclose(got[VARIANCES + LIMITS], want[VARIANCES + LIMITS])
    assert "dependability" in study.dstudy(object="item").render() and "1 variable" in study.render()


def test_columns_and_rows_agree_in_any_order_with_values_missing():
    table = three("a x b x c")
    table.loc[table.index[::7], "v"] = np.nan
    long = table.melt(list("abc"), var_name="name").dropna().sample(frac=1, random_state=1)
    wide = gt.mgstudy(table, "a x b x c", score=list("uvw")).covariances
    pd.testing.assert_frame_equal(wide, gt.mgstudy(long, "a x b x c", score="value", variable="name").covariances)
    both = table.dropna().assign(total=lambda t: t["u"] + t["v"])
    u, v, total = (gt.gstudy(both, "a x b x c", score=name).components["raw_variance"] for name in ("u", "v", "total"))
    assert wide.query("a == 'u' and b == 'v'")["covariance"].tolist() == near(((total - u - v) / 2).tolist())


def test_errors_of_variables_that_have_different_coders_do_not_add_up():
    table = gt.simulate({"item": 1, "residual": 1}, "item x coder", n={"item": 40, "coder": 4})
    table = table.assign(u=table["score"], v=table["score"].where(table["coder"] < "coder3"))
    study = gt.mgstudy(table, "item x coder", score=["u", "v"])
    uu, uv, vv = study.covariances.query("effect == 'item x coder'")["covariance"]
    # The mean of 4 scores, and of 2 of those 4: they share 2 of the 8 pairs of coders.
    got = composite(study.dstudy(object="item", weights={"u": 1, "v": -1}))
    assert got["relative_error_variance"] == near(uu / 4 + vv / 2 - 2 * uv * 2 / 8)


def test_each_variable_has_a_size_of_its_own():
    study, weights, sizes = subtests(), np.array([0.5, 0.3, 0.2]), np.array([4, 2, 7])
    found = study.dstudy(
        object="person",
        weights=dict(zip("xyz", weights, strict=True)),
        n={"item": dict(zip("xyz", sizes, strict=True))},
    )
    parts = study.covariances.set_index(["effect", "a", "b"])["covariance"]
    true = np.array([[parts["person", *sorted([a, b])] for b in "xyz"] for a in "xyz"])
    error = weights**2 @ (np.array([parts["person x item", v, v] for v in "xyz"]) / sizes)
    assert composite(found)[VARIANCES[:2]].tolist() == near([weights @ true @ weights, error])
    assert found.projections["effective_weight"][:3].tolist() == near(
        weights * (true @ weights) / (weights @ true @ weights)
    )
    assert found.projections["n_item"][:3].tolist() == sizes.tolist()
    assert not found.correlations.query("of != 'universe'")["covariance"].any()
    assert len(study.dstudy(object="person", n={"item": [2, 4]}).projections) == 8
    assert study.diagnose(object="person").sources.index[0] == "person x z item"


def test_a_variable_s_own_size_holds_wherever_it_is_named():
    found = subtests().dstudy(object="person", n={"x item": 2, "item": 5})
    assert found.projections["n_item"][:3].tolist() == [2, 5, 5]


def test_two_prices_of_one_effect_add_up():
    study, asked = subtests(), {"object": "person", "n": {"person": 1}, "budget": 30}
    best = study.plan(cost={"label": 1, "person x item": 2}, **asked).best
    assert best["cost"] == 3 * best[["n_x item", "n_y item", "n_z item"]].sum()
    with pytest.raises(gt.GTheoryError, match='lacks "y" and "z"'):
        study.plan(cost={"label": {"x": 1}}, **asked)


def test_a_plan_divides_a_budget_as_trying_every_design_does():
    study, prices = subtests(), {"x": 3, "y": 1, "z": 2}
    parts = study.components.set_index(["variable", "effect"])["variance"]
    noise = np.array([parts[v, "person x item"] + parts[v, "item"] for v in "xyz"])
    allowed = [n for n in product(range(1, 25), repeat=3) if np.dot(n, list(prices.values())) <= 30]
    best = study.plan(object="person", cost={"item": prices}, budget=30).best
    assert tuple(best[["n_x item", "n_y item", "n_z item"]]) == min(allowed, key=lambda n: (noise / n).sum())


def test_the_interval_of_a_correlation_is_fisher_s_where_there_is_no_noise_to_remove():
    x, y = np.random.default_rng(0).normal(size=(2, 400))
    table = pd.DataFrame(np.ndindex(200, 2), columns=["item", "coder"]).assign(u=x, v=x + y)
    study = gt.mgstudy(table, "item x coder", score=["u", "v"], intervals="normal")
    row = study.covariances.query("a != b").iloc[-1]
    reach = np.array([-1.96, 1.96]) / np.sqrt(200 - 3)
    assert row[["low", "high"]].tolist() == near(np.tanh(np.arctanh(row["correlation"]) + reach), 0.01)


def test_variables_that_differ_only_by_noise_are_called_alike():
    table, rng = crowd(0, items=200, coders=3), np.random.default_rng(3)
    true = rng.normal(size=(2, 200)).repeat(3, axis=1)
    table = table.assign(**{name: true[k] + rng.normal(size=600) for name, k in (("u", 0), ("v", 0), ("w", 1))})
    study = gt.mgstudy(table, "item x coder", score=list("uvw"))
    said = study.dstudy(object="item").render().partition("hardly be told apart: ")[2].partition("\n")[0]
    assert said.startswith("u with v") and "w (" not in said
    assert "not_positive_definite" in codes(study) and "beyond 1" in study.render()
    assert study.plot().get_title().startswith("Correlations")


@pytest.mark.parametrize(
    "study",
    [
        subtests,
        lambda: gt.mgstudy(three("a x b", 0.8).rename(columns={"a": "person"}), "person x b", score=list("uvw")),
    ],
)
def test_a_saved_study_gives_the_same_answers(study, tmp_path):
    study = study()
    study.save(path := tmp_path / "m.json")
    again = gt.load(path)
    assert again.to_dict() == study.to_dict()
    assert again.dstudy(object="person").to_dict()["results"] == study.dstudy(object="person").to_dict()["results"]
    record = json.loads(path.read_text())
    record["results"]["matrices"][0]["covariances"][0][0][1] += 1
    path.write_text(json.dumps(record))
    with pytest.raises(gt.DataError, match="damaged"):
        gt.load(path)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: gt.mgstudy(t.assign(v=2), "a x b", score=["u", "v"]), '"v" is constant'),
        (
            lambda t: gt.mgstudy(
                t.assign(u=t["u"].where(t["a"] < "a4"), v=t["v"].where(t["a"] >= "a4")), "a x b", score=["u", "v"]
            ),
            "no rows in common",
        ),
        (lambda t: gt.mgstudy(t, "a x b", score=["u", "v"]).dstudy(object="a", weights={"uu": 1}), "no variable"),
        (lambda t: gt.mgstudy(t, "a x b", score=["u", "v"], linked="b").dstudy(object="a"), "not `linked`"),
        (lambda t: gt.mgstudy(t, "a x b", score=["u", "v"]).dstudy(object="a", n={"b": {"u": 2}}), "one size"),
        (lambda t: gt.mgstudy(t.assign(k=range(35)), "a x b", score="u", variable="k"), "limit is 30"),
        (lambda t: gt.mgstudy(t, "a x b", score=["u", "v"], scale="nominal"), "no order"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(gt.GTheoryError, match=words):
        call(three())


def test_a_correlation_from_fewer_common_rows_is_less_sure():
    """Each variable keeps as many rows, and so the same df; only the rows in common fall, from 3/4 to 1/2."""
    rng = np.random.default_rng(0)
    item, coder = np.divmod(np.arange(800), 4)
    table = pd.DataFrame(rng.normal(size=(200, 2))[item] + rng.normal(size=(800, 2)), columns=["a", "b"])
    table, turn = table.assign(item=item, coder=coder), (item + coder) % 4

    def width(gap):
        holed = table.assign(a=table["a"].mask(turn == 0), b=table["b"].mask(turn == gap))
        row = gt.mgstudy(holed, "item x coder", score=["a", "b"], intervals="normal").covariances.iloc[-2]
        return row["high"] - row["low"]

    assert width(1) / width(0) == pytest.approx(np.sqrt(398 / 198), rel=0.12)  # the root of the ratio of error df


@pytest.mark.parametrize("sign", [1, -1])
def test_a_correlation_beyond_one_is_held_at_the_boundary_with_an_interval_of_some_width(sign):
    table = pd.read_csv(trap("correlation")).assign(fluency=lambda t: sign * t["fluency"])
    study = gt.mgstudy(table, "item x coder", score=["grammar", "fluency"])
    projected = study.dstudy(object="item")
    for pairs, result in ((study.covariances, study), (projected.correlations, projected)):
        (row,) = pairs[pairs["at_boundary"]].itertuples()
        assert row.correlation == sign and -1 <= row.low <= sign <= row.high <= 1
        assert row.high - row.low > 0.2  # ten rows cannot show more
        assert pairs["correlation"].abs().max() == 1 and "at the boundary" in result.render()
