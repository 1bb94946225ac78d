"""Rates with `size`, and rates with `fixed`."""

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core.questions import OpenQuestions
from tests.helpers import codes, near, trap

DESIGN = "consonant x granularity"


def counted(rates, **options):
    return gt.gstudy(rates, DESIGN, score="pairwise", size="n_items", **options)


@pytest.fixture(scope="module")
def items():
    """Synthetic: c0 is hard and common, and c7 is always missed but has 3 tokens."""
    rng = np.random.default_rng(0)
    rows = [
        (f"c{place}", granularity, float(rng.random() < chance))
        for place, (n, chance) in enumerate([(90, 0.5), *[(60, 0.9)] * 6, (3, 0.0)])
        for granularity in ("broad", "narrow")
        for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=["consonant", "granularity", "agreed"])


@pytest.fixture(scope="module")
def rates(items):
    return items.groupby(["consonant", "granularity"], as_index=False)["agreed"].agg(n_items="size", pairwise="mean")


def test_the_study_is_that_of_the_items_in_any_order_and_unit(items, rates):
    expected = gt.gstudy(items, DESIGN, score="agreed", duplicates="replicates").components["raw_variance"].to_numpy()
    study = counted(rates[::-1])
    assert study.mean == near(items["agreed"].mean())
    assert study.components["raw_variance"].to_numpy() == near(expected)
    percent = counted(rates.assign(pairwise=100 * rates["pairwise"]))
    assert percent.components["raw_variance"].to_numpy() == near(10_000 * expected)


def test_rounded_rates_keep_their_mean(rates):
    rounded = rates.round(2)
    study = counted(rounded)
    assert study.mean == near(np.average(rounded["pairwise"], weights=rounded["n_items"]))
    assert "partial_items" in codes(study)


def test_a_hard_consonant_is_named_and_a_rare_one_is_not(rates):
    diagnosis = counted(rates).diagnose(object=None)
    assert list(diagnosis.levels.query("flagged")["level"]) == ["c0"]
    said = " ".join(f"{finding.message} {finding.evidence}" for finding in diagnosis.findings)
    assert [name for name in rates["consonant"].unique() if name in said] == ["c0"]
    assert "c7" not in set(diagnosis.items["item"])


def test_tokens_seen_once_give_no_advice_even_once_saved(tmp_path):
    """800 of the 808 tokens agree 90% of the time, and the rest never."""
    study = counted(trap("rare_rates"))
    study.save(tmp_path / "study.json")
    for one in (study, gt.load(tmp_path / "study.json")):
        assert one.mean == near(720 / 808)
        assert "residual (counting noise)" in str(one)
        assert not any(finding.remedy for finding in one.diagnose(object=None).findings)


def test_the_report_finds_only_granularity_in_zipf_rates():
    rates = pd.read_csv(trap("zipf_rates"))
    agreed = (rates["pairwise"] * rates["n_items"]).groupby(rates["granularity"]).sum()
    broad, narrow = agreed / rates.groupby("granularity")["n_items"].sum()
    page = " ".join(str(gt.report(trap("zipf_rates"), confidence=None)).split())
    assert "the rates differ by granularity." in page
    assert f"{narrow:.4f} for narrow against {broad:.4f} for broad" in page


@pytest.mark.parametrize("write", [lambda rate: f"{rate:.1%}", lambda rate: f"{rate:.4f}".replace(".", ",")])
def test_unused_counts_are_asked_about_however_the_rates_are_typed(rates, write):
    with pytest.raises(OpenQuestions, match="n_items"):
        gt.gstudy(rates.assign(pairwise=rates["pairwise"].map(write)), DESIGN, score="pairwise")


def test_unused_counts_that_cannot_be_read_draw_a_warning(rates):
    study = gt.gstudy(rates.assign(n_items="1,200"), DESIGN, score="pairwise", confidence=None)
    assert [note.warning for note in study.notes if note.code == "unused_counts"] == [True]


def test_unused_counts_are_asked_about(rates):
    with pytest.raises(OpenQuestions) as stop:
        gt.gstudy(rates, DESIGN, score="pairwise")
    assert stop.value.questions[0].answers[0].options == {"size": "n_items"}
    assert gt.gstudy(rates, DESIGN, score="pairwise", accept="unused_counts").mean == near(rates["pairwise"].mean())
    assert "unused_counts" in codes(gt.gstudy(rates.assign(n_items=20), DESIGN, score="pairwise"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_items": 2.5}, "holds no count"),
        ({"n_items": None}, "holds no count"),
        ({"n_items": 1}, "more than one item"),
        ({"n_items": 10**9}, "Too many items"),
        ({"pairwise": 1.2}, "from 0 to 1"),
        ({"granularity": "broad"}, "share a cell"),
    ],
)
def test_what_is_no_counted_rate_is_refused(rates, change, message):
    with pytest.raises(gt.GTheoryError, match=message):
        counted(rates.assign(**change))


def test_a_fixed_facet_is_averaged_over():
    """Cornfield & Tukey: with 2 fixed levels, half the interaction goes to the other facet, and the rest is halved."""
    parts = {"consonant": 3, "granularity": 8, "consonant x granularity": 2}
    study = gt.from_components(parts, DESIGN, n={"consonant": 200, "granularity": 2})
    sources = study.diagnose(object=None, fixed="granularity").sources
    assert sources["variance"].to_dict() == near({"consonant": 4, "granularity": 4, "consonant x granularity": 1})
    assert sources.at["granularity", "high"] - sources.at["granularity", "low"] < 20
