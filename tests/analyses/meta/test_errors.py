"""Rates that share a study, Knapp-Hartung tests, and moderators one at a time, on a synthetic table.

Clustered values are from robumeta 2.0 and clubSandwich 0.5.8. With `yi, vi` from metafor's `escalc("PLO")`, tau2 from
`robu(yi ~ X, studynum=paper, var.eff.size=vi, rho=0)` and `w = 1 / ((vi + tau2) * rates_in_paper)`, they are
`coef_test` and `Wald_test` of `lm(I(sqrt(w) * yi) ~ 0 + I(sqrt(w) * X))`, with CR2 errors.
For subgroups, `w` is made within each group.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gtheory as gt
from tests.helpers import codes, near

TABLE = pd.DataFrame(
    {
        "n": [120, 200, 90, 150, 300, 80, 60, 220, 140, 100, 75, 180, 250, 110, 95, 160],
        "yes": [100, 171, 70, 131, 201, 58, 54, 150, 104, 61, 68, 155, 190, 70, 85, 133],
        "paper": list("aaaabbcdddeefghh"),
        "kind": list("xyzxxyzxyzyzxyzx"),
        "size": [3, 5, 8, 4, 9, 6, 2, 12, 7, 10, 3, 4, 6, 11, 2, 5],
    }
)
BOTH, MODEL = ["kind", "size"], ["q_model", "q_model_df", "q_model_df2", "q_model_p"]


def pool(table=TABLE, **options):
    return gt.meta_analysis(table, n="n", events="yes", **options)


@pytest.mark.parametrize("seed", [0, 1])
def test_clustered_errors_are_clubsandwichs_in_any_row_order(seed):
    found = pool(TABLE.sample(frac=1, random_state=seed), study="paper", moderators=BOTH)
    assert found.pooled[["k", "n_studies", "logit", "std_error", "df"]].tolist() == near(
        [16, 8, 1.313501475, 0.2119211799, 6.878669329]
    )
    assert found.pooled["low"] == near(1 / (1 + np.exp(-0.8105901113)))
    want = [
        [2.264060695002, 0.15271068173, 4.6095999484, 4.5790550982e-05, 1.86129163130],
        [0.038287090164, 0.14557290562, 4.5325142865, 8.0407412816e-01, -0.34783218097],
        [0.133169627010, 0.15225541449, 4.8055905854, 4.2331615702e-01, -0.26302599677],
        [-0.160873474255, 0.01720862843, 3.7798439629, 9.5096404902e-04, -0.20977006085],
    ]
    assert np.allclose(found.coefficients[["estimate", "std_error", "df", "p_value", "low"]], want, rtol=1e-7)
    assert found.model[MODEL].tolist() == near([24.977483834, 3, 2.545579192, 0.020651371])
    keys = ["k", "n_studies", "logit", "std_error", "q_between", "q_between_df2", "q_between_p"]
    assert found.subgroups.loc["x", keys].tolist() == near(
        [6, 5, 1.1622411083, 0.2075534456, 0.6328643369, 4.2064232533, 0.5750666943]
    )
    assert "16 rates from 8 studies" in found.render() and "few_degrees_of_freedom" in codes(found)


def test_tau2_allows_for_rates_that_share_a_study():
    """The moments are robumeta's. REML's is the sum of metafor 3.8's, from `rma.mv(yi, vi, random=~1|paper/rate)`."""
    found = pool(study="paper", moderators=BOTH)
    assert [found.pooled["tau2"], found.model["tau2"]] == near([0.265375883, 0.023625274])
    found = pool(study="paper", moderators="kind", method="reml")
    assert [found.pooled["tau2"], found.model["tau2"]] == near([0.31612399, 0.41468363], 1e-5)


def test_knapp_hartung_is_metafors():
    found = pool(moderators=BOTH, test="knha")  # rma(yi, vi, mods=~kind + size, method="DL", test="knha")
    assert found.coefficients["std_error"].tolist() == near(
        [0.19057525601, 0.15969490499, 0.17115610032, 0.02273545437]
    )
    assert found.model[MODEL].tolist() == near([17.50722819, 3, 12, 1.112652423e-04])


@pytest.mark.parametrize("options", [{}, {"test": "knha"}, {"study": "paper"}])
def test_equally_precise_independent_rates_give_students_t(options):
    found = pool(pd.DataFrame({"n": 100, "yes": [30, 70, 70, 70, 30, 70], "paper": range(6)}), **options)
    want = stats.ttest_1samp(found.studies["logit"], 0)
    assert found.coefficients.iloc[0][["p_value", "low", "high"]].tolist() == near(
        [want.pvalue, *want.confidence_interval()]
    )


@pytest.mark.parametrize("heading", ["study", "StudyID", "paper_id", "First author"])
def test_a_column_of_studies_is_used_unasked(heading):
    result = pool(TABLE.rename(columns={"paper": heading}))  # clubSandwich's values, as above
    assert result.pooled[["n_studies", "std_error", "df"]].tolist() == near([8, 0.2119211799, 6.878669329])
    assert "study_column" in codes(result)


def test_a_column_that_may_only_describe_studies_is_asked_about():
    described = TABLE.rename(columns={"paper": "study_type"})
    with pytest.raises(gt.DataError, match='"study_type" names 8 studies'):
        pool(described)
    assert pool(described, accept="repeated_studies").pooled["n_studies"] == 16
    with pytest.raises(gt.DataError, match='"paper" names 8 studies'):  # although each rate has a "study" of its own
        pool(TABLE.assign(study=range(16)))


def test_equal_rates_keep_their_sampling_error():
    """Each logit has the variance 1/80 + 1/20, and their mean a third of that."""
    result = pool(pd.DataFrame({"n": 100, "yes": [80, 80, 80]}))
    limits = stats.norm.interval(0.95, np.log(4), np.sqrt((1 / 80 + 1 / 20) / 3))
    assert result.coefficients.iloc[0][["low", "high"]].tolist() == near(limits)
    assert "narrow_interval" not in codes(result)


def test_a_whole_study_is_left_out():
    without = pool(study="paper").leave_one_out
    assert list(without.index) == list("abcdefgh")
    assert without.loc["a"].tolist() == near(pool(TABLE[4:], study="paper").pooled[without.columns].tolist())


def test_a_group_from_one_study_has_no_test():
    found = pool(TABLE.assign(own=np.where(TABLE["paper"] == "a", "yes", "no")), study="paper", moderators="own")
    assert found.subgroups["low"].isna().tolist() == [False, True] and found.subgroups["q_between_p"].isna().all()
    assert np.isnan(found.coefficients.at["own[yes]", "p_value"]) and "single_study" in codes(found)
    assert "nan" not in found.render()


def test_separately_keeps_each_moderators_rows():
    table = TABLE.assign(size=TABLE["size"].mask(TABLE.index < 4))
    found = pool(table, study="paper", moderators=BOTH, separately=True)
    assert found.moderators[["k", "n_studies"]].to_numpy().tolist() == [[16, 8], [12, 7]]
    for name, rows in (("kind", table), ("size", table[4:])):
        alone = pool(rows, study="paper", moderators=name)
        assert found.moderators.loc[name].tolist() == near(alone.model.tolist())
        terms = found.coefficients[found.coefficients["moderator"] == name]
        assert terms["std_error"].tolist() == near(alone.coefficients["std_error"].tolist())


def test_doubtful_intervals_are_warned_of():
    with pytest.warns(gt.GTheoryWarning, match="taken as independent"):
        pool(TABLE[["kind", "n", "yes"]])
    with pytest.warns(gt.GTheoryWarning, match="taken as independent"):
        pool(test="z")
    with pytest.warns(gt.GTheoryWarning, match="too narrow"):
        pool(pd.DataFrame({"n": 100, "yes": [80, 80, 81], "paper": list("abc")}), study="paper")


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (TABLE[:4], {"study": "paper"}, "at least 2 studies"),
        (TABLE.replace({"paper": {"c": None}}), {"study": "paper"}, "names no study"),
        (TABLE, {"study": "paper", "test": "knha"}, "independent rates"),
        (TABLE, {"study": "paper", "test": "z"}, "independent rates"),
        (TABLE, {"separately": True}, "moderators"),
    ],
)
def test_refusals(table, options, words):
    with pytest.raises(gt.GTheoryError, match=words):
        pool(table, **options)


@pytest.mark.parametrize("heading", ["brennan_prediger", "Fleiss", "QWK", "ICC(2,1)"])
def test_a_coefficient_is_no_count_of_items_in_a_meta_analysis_or_a_g_study(heading):
    table = TABLE.assign(**{heading: TABLE["yes"] / TABLE["n"]}, team=list("ab") * 8, text=np.repeat(range(8), 2))
    with pytest.raises(gt.DataError, match="hold coefficients"):
        gt.meta_analysis(table, rate=heading, n="n")
    with pytest.raises(gt.DataError, match="`size` is for shares of items"):
        gt.gstudy(table, "team x text", score=heading, size="n")
