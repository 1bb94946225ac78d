import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import shared


@pytest.mark.parametrize(("name", "peer"), [("dog", 0.842627), ("duck", 0.888889), ("product", 0.939747)])
def test_auto_is_within_half_a_point_of_crowd_kit(name, peer):
    """The accuracy of crowd-kit 1.4.2's DawidSkene, which beats the majority on each set."""
    table, gold = (pd.read_csv(shared() / "gold" / f"crowd_{name}{end}.csv") for end in ("", "_gold"))
    labels = gt.final_labels(table, item="item", coder="coder", label="label").labels["label"]
    assert (gold["item"].map(labels) == gold["gold"]).mean() > peer - 0.005


def test_auto_keeps_up_with_the_majority_where_few_coders_did_most_of_the_work():
    """The majority's accuracy is that of the set's notes. Dawid and Skene's model alone is 4 points behind."""
    table, gold = (pd.read_csv(shared() / "panels" / f"zencrowd{end}.csv") for end in ("", "_gold"))
    labels = gt.final_labels(table, item="item", coder="coder", label="label", duplicates="first").labels["label"]
    assert (gold["item"].map(labels) == gold["gold"]).mean() > 0.8605


def test_labels_names_the_camp_that_a_diagnosis_names():
    table = pd.read_csv(shared() / "gold" / "crowd_product.csv")
    study = gt.gstudy(table, "item x coder", score="label", scale="nominal", confidence=None)
    camp = study.diagnose(object="item").levels.query("pattern == 'camp'")
    text = " ".join(gt.final_labels(table, item="item", coder="coder", label="label").render().split())
    assert "two camps; the smaller is" in text and f"and {len(camp) - 5} more" in text
