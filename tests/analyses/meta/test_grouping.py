"""A column of studies is found by what it does to the interval. The tables are synthetic."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gtheory as gt
from gtheory.core.questions import OpenQuestions
from tests.helpers import codes, run


def trials(between=0.6):
    rng = np.random.default_rng(0)
    logits = np.repeat(rng.normal(1, between, 6), 4) + rng.normal(0, 0.15, 24)
    return pd.DataFrame({"n": 200, "rate": expit(logits).round(3), "trial_name": np.repeat(list("abcdef"), 4)})


def pool(table, **options):
    return gt.meta_analysis(table, n="n", rate="rate", **options)


@pytest.mark.parametrize("heading", ["trial_name", "x7"])
def test_it_asks_with_both_intervals_in_any_order_of_rows(heading):
    table = trials().rename(columns={"trial_name": heading})
    for rows in (table, table.sample(frac=1, random_state=1)):
        with pytest.raises(OpenQuestions) as stop:
            pool(rows)
        (question,) = stop.value.questions
        for answer, studies in zip(question.answers, (6, 24), strict=True):
            pooled = pool(rows, **answer.options).pooled
            assert pooled["n_studies"] == studies
            assert f"95% interval {pooled['low']:.1%} to {pooled['high']:.1%}" in answer.text


def test_it_goes_on_where_the_column_is_used_or_makes_no_difference():
    assert pool(trials(between=0)).pooled["n_studies"] == 24
    assert pool(trials(), moderators="trial_name").pooled["k"] == 24
    assert pool(trials(), test="z").pooled["n_studies"] == 24
    assert pool(gt.load_example("batches").rename(columns={"items": "n", "agreement": "rate"})).pooled["k"] == 16
    assert "repeated_studies" in codes(pool(trials(), accept="repeated_studies"))


def test_the_command_offers_both_answers(tmp_path):
    path = tmp_path / "trials.csv"
    trials().to_csv(path, index=False)
    done = run("meta", str(path))
    assert done.exit_code == 1
    assert "--study trial_name" in done.stderr and "--accept repeated_studies" in done.stderr
    assert run("meta", str(path), "--study", "trial_name").exit_code == 0
    assert run("meta", str(path), "--accept", "repeated_studies").exit_code == 0
