"""Real annotation tables. Expected values are lme4's and the krippendorff package's, or a separate prototype's."""

import json

import numpy as np
import pytest

import gtheory as gt
from tests.helpers import SHARED, blocks, codes, near, needs_shared, real, run
from tests.plain import columns_of

pytestmark = needs_shared
PRICES = {"label": 0.5, "annotator": 200, "doc": 5}


@pytest.mark.parametrize(("spec", "block"), blocks("real", lambda s, b: b["kind"] == "variance_components"))
def test_components(spec, block):
    table, (score, _, label) = real(spec["path"].stem, **block["where"]), block["score"].partition("==")
    table = table.assign(y=(table[score] == label).astype(float) if label else table[score])
    method = "reml" if "reml_criterion" in block else "anova"
    g = gt.gstudy(table, block["design"], score="y", method=method, negative="keep", confidence=None)
    lattice, variances = g.design._lattice, g.components["variance"]
    ours = {frozenset(columns_of(effect)): value for effect, value in variances.items()}
    for effect, want in block["components"].items():
        got = variances.iloc[-1] if effect == "residual" else ours[lattice.closure(effect.split("*"))]
        assert got == near(want, 2e-3 * variances.sum() if method == "reml" else 1e-8)
    if method == "reml":
        assert -0.01 < g.reml_criterion - block["reml_criterion"] <= 1e-4


@pytest.mark.parametrize(("spec", "block"), blocks("real", lambda s, b: b["kind"] == "krippendorff_alpha"))
def test_alpha(spec, block):
    table = real(spec["path"].stem, **block["where"])
    table["who"] = table.groupby(block["unit"]).cumcount()
    for scale, want in block["alpha"].items():
        found = gt.agreement(table, item=block["unit"], coder="who", label=block["score"], scale=scale)
        assert found.coefficients.at["alpha", "estimate"] == near(want, 1e-8)


@pytest.fixture(scope="module")
def summeval():
    return gt.gstudy(real("summeval", criterion="coherence"), "system x doc x annotator", score="score")


@pytest.fixture(scope="module")
def masc():
    return gt.gstudy(real("masc_fair"), "item x annotator", score="label")


def test_summeval_from_the_command_line():
    def projections(*words):
        data = SHARED / "real" / "summeval.csv"
        common = [
            "--where",
            "criterion=coherence",
            "--design",
            "system x doc x annotator",
            "--score",
            "score",
            "--format",
            "json",
        ]
        return json.loads(run("dstudy", data, *common, *words).stdout)["results"]["projections"]

    assert [row["dependability"] for row in projections("--object", "system,doc", "--n", "annotator=1,3")] == near(
        [0.578, 0.804], 5e-4
    )
    assert projections("--object", "system")[0]["generalizability"] == near(0.898, 5e-4)


def test_summeval_diagnosis(summeval):
    found = summeval.diagnose(object="system")
    assert found.sources["percent"][["annotator", "system x annotator", "system x doc"]].tolist() == near(
        [56, 35, 6], 0.5
    )
    text = " ".join(map(str, found.findings))
    assert "w001 scores higher" in text and "w003 scores lower" in text and "w002 scores" not in text


def test_summeval_plans(summeval):
    for coefficient, want in (("generalizability", [21, 2, 841]), ("dependability", [22, 5, 1990])):
        best = summeval.plan(object="system", target=0.8, cost=PRICES, coefficient=coefficient).best
        assert best[["n_doc", "n_annotator", "cost"]].tolist() == want
    alone = summeval.plan(object="system", target=0.8, cost=PRICES, coefficient="generalizability", n={"annotator": 1})
    assert (alone.best, alone.ceiling, alone.ceiling_source) == (None, near(0.783, 5e-4), "system x annotator")


def test_masc_components_and_diagnosis(masc):
    assert masc.components["variance"].tolist() == near([0.294785, 0.014465, 0.228343])
    assert "disagree on 24.3% of items; 1.4 points come from their preferences for labels, 22.8 from" in masc.render(
        "text"
    )
    row = masc.diagnose(object="item").categories.loc["sense08"]
    assert (row["use_percent"], row["error_percent"]) == (near(4, 0.5), near(13.5, 0.05))


def test_masc_is_unchanged_by_renaming(masc):
    table = real("masc_fair")
    renamed = gt.gstudy(table.assign(label=table["label"].str[::-1]), "item x annotator", score="label")
    assert np.allclose(renamed.components, masc.components)


def test_masc_votes(masc):
    table = (
        gt.agreement(real("masc_fair"), item="item", coder="annotator", label="label")
        .reproducibility(coders=[3, 4, 5, 6, 7, 11])
        .table
    )
    assert table["change"][[3, 5, 7, 11]].tolist() == near([0.144, 0.103, 0.085, 0.069], 0.005)
    assert table["kappa"].ge(0.8).idxmax() == 6
    assert masc.plan(object="item", target=0.8, cost={"label": 1}).best["n_annotator"] == 4


@pytest.mark.parametrize(("empty", "want"), [("none", 0.58), ("missing", 0.85)])
def test_convabuse_blank_sets(empty, want):
    path, design = SHARED / "real" / "convabuse.csv", "repeat:(item x annotator)"
    with pytest.raises(gt.DataError, match="empty"):
        gt.gstudy(path, design, score="types", scale="multilabel")
    g = gt.gstudy(path, design, score="types", scale="multilabel", empty=empty)
    assert g.dstudy(object="item", n={"annotator": 1, "repeat": 1}).projections["dependability"][0] == near(want, 0.01)


def test_convabuse_ordinal():
    g = gt.gstudy(real("convabuse"), "repeat:(item x annotator)", score="severity", scale="ordinal")
    assert (g.scale, g.mean) == ("ordinal", near(real("convabuse")["severity"].mean()))


def test_rankme_recommends_reml():
    g = gt.gstudy(
        real("rankme", scheme="likert", criterion="informativeness"), "system x input x annotator", score="score"
    )
    assert g.components["variance"].iloc[-2:].tolist() == near([0.46, 0.08], 0.005)
    assert "reml_recommended" in codes(g)


def test_mqm_bias_is_adjusted_for_the_segments_given():
    table = real("mqm_ende")
    found = gt.gstudy(table, "system x (segment:doc) x annotator", score="score", method="reml").diagnose(
        object="system"
    )
    # Least squares with a parameter for each translated segment, by sweeping the segments out.
    x = (table["annotator"].to_numpy()[:, None] == np.unique(table["annotator"])).astype(float)
    swept = table[[]].assign(y=table["score"], **{str(k): column for k, column in enumerate(x.T)})
    swept -= swept.groupby([table["system"], table["segment"]]).transform("mean")
    effects = np.linalg.lstsq(swept.iloc[:, 1:], swept["y"], rcond=1e-9)[0]
    assert found.levels.query("facet == 'annotator'")["bias"].tolist() == near(effects - np.median(effects))
