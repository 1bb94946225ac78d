import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gtheory as gt
from tests.helpers import codes, near, run

COLUMNS = {"item": "item", "coder": "coder", "label": "label"}
CLASSES = np.array(["cat", "dog", "fox"])


def crowd(seed=0, items=400, skills=(0.9, 0.9, 0.6, 0.5, 0.4, 0.0), each=4):
    """Synthetic: a coder knows the class with their own chance, and otherwise guesses."""
    rng = np.random.default_rng(seed)
    truth, item = rng.integers(3, size=items), np.repeat(np.arange(items), each)
    coder = rng.random((items, len(skills))).argsort(axis=1)[:, :each].ravel()
    label = np.where(rng.random(len(item)) < np.array(skills)[coder], truth[item], rng.integers(3, size=len(item)))
    table = pd.DataFrame({"item": item, "coder": [f"w{k}" for k in coder], "label": CLASSES[label]})
    return table, pd.Series(CLASSES[truth], name="gold").rename_axis("item")


def small(**items):
    rows = [(item, f"c{k}", label) for item, labels in items.items() for k, label in enumerate(labels)]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def final(table, **options):
    return gt.final_labels(table, **COLUMNS, **options)


def right(result, truth):
    return (result.labels["label"] == truth).mean()


def test_the_majority_and_the_shares_are_counts():
    table, _ = crowd()
    result, counts = final(table, method="majority"), pd.crosstab(table["item"], table["label"])
    is_tied = counts.eq(counts.max(axis=1), axis=0).sum(axis=1) > 1
    assert (result.labels["source"] == "tie").equals(is_tied) and "ties" in codes(result)
    assert all(counts.at[item, label] == counts.loc[item].max() for item, label in result.labels["label"].items())
    assert result.shares.to_numpy() == near(counts.to_numpy() / 4)


def test_a_tie_goes_to_the_better_coder_whatever_the_spelling():
    table = small(a="xxy", b="yyx", c="xxx", d="yyx")  # c2 is the odd one out
    for good, bad in ("xy", "yx"):
        tie = pd.DataFrame({"item": "e", "coder": ["c0", "c2"], "label": [good, bad]})
        assert final(pd.concat([table, tie]), method="majority").labels.loc["e", ["label", "source"]].tolist() == [
            good,
            "tie",
        ]
    drawn = final(small(**{f"i{k}": "xy" for k in range(100)})).labels["label"]
    assert 30 < (drawn == "x").sum() < 70


def test_the_model_is_near_the_best_possible_vote():
    """With the true skills, the best vote weighs a label by log(1 + 3s / (1 - s))."""
    table, truth = crowd()
    skill = table["coder"].str[1].astype(int).map(dict(enumerate((0.9, 0.9, 0.6, 0.5, 0.4, 0.0))))
    best = np.log1p(3 * skill / (1 - skill)).groupby([table["item"], table["label"]]).sum().unstack().idxmax(axis=1)
    unchecked = final(table, method="model").labels
    assert set(unchecked["source"]) == {"model"} and (unchecked["label"] == best).mean() > 0.96
    result = final(table)
    assert right(result, truth) > right(final(table, method="majority"), truth)
    assert result.coders["flagged"]["w5"] and not result.coders["flagged"][["w0", "w1"]].any()
    assert "majority" in set(final(table.head(60)).labels["source"])


def test_two_of_a_team_who_err_alike_do_not_take_over():
    """Synthetic. Three coders slip on 1 item in 10. Two also mark much the same 4 items in 10, wrongly."""
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.random(300) < 0.1)
    misread = truth | (rng.random(300) < 0.4)
    views = [(misread, 0.05)] * 2 + [(truth, 0.1)] * 3
    answers = pd.concat([view ^ (rng.random(300) < slips) for view, slips in views], axis=1)
    table = answers.rename_axis("item").reset_index().melt("item", var_name="coder", value_name="label")
    of_majority = right(final(table, method="majority"), truth)
    assert right(final(table, method="model"), truth) < of_majority - 0.2
    assert right(final(table), truth) > of_majority - 0.02


def test_row_order_and_names_change_nothing():
    table, _ = crowd()
    names = {"cat": "z", "dog": "a", "fox": "m"}
    one, other = final(table).labels, final(table.sample(frac=1, random_state=0).replace(names)).labels
    assert one["label"].map(names).equals(other["label"]) and one["probability"].tolist() == near(
        other["probability"].tolist()
    )


def test_the_probability_is_that_of_a_further_coder_agreeing():
    table, _ = crowd(items=3000, each=5)
    held = table.groupby("item").tail(1).set_index("item")
    labels = final(table.groupby("item").head(4), method="majority").labels
    assert labels["probability"].mean() == near((held["label"] == labels["label"]).mean(), 0.04)


def test_gold_scores_the_coders_and_calibrates():
    table, truth = crowd(items=2000)
    result = final(table, gold=truth[:500].reset_index())
    rest, known = result.labels[500:], table[table["item"] < 500]
    assert rest["probability"].mean() == near((rest["label"] == truth[500:]).mean(), 0.03)
    assert result.labels[:500]["label"].tolist() == truth[:500].tolist() and set(result.labels[:500]["source"]) == {
        "gold"
    }
    own = (known["label"] == known["item"].map(truth))[known["coder"] == "w2"]
    limits = stats.binomtest(own.sum(), len(own)).proportion_ci()
    assert result.coders.loc["w2", ["accuracy", "low", "high"]].tolist() == near([own.mean(), *limits])


def test_medians_and_means():
    table = small(a=[1, 2, 5], b=[1, 2, 3, 5], c=[4, 4])
    assert final(table, method="median").labels["label"].tolist() == [2, 2.5, 4]
    assert final(table, scale="interval").labels["label"].tolist() == near([8 / 3, 2.75, 4])
    ordered = final(table, scale="ordinal").labels
    assert ordered["label"].tolist() == [2, 3, 4] and ordered["source"].tolist() == ["median", "tie", "median"]
    assert "numbers_as_classes" in codes(final(table))
    worded = final(small(a=["low", "mid", "high"]), order=["low", "mid", "high"])
    assert worded.labels["label"].tolist() == ["mid"]


def test_the_adjudicators_sheet_comes_back(tmp_path):
    small(**{"=a": "xxy", "b": "xyz", "c": "yyy"}).to_csv(data := tmp_path / "d.csv", index=False)
    words, path = ("labels", data, "--item", "item", "--coder", "coder", "--label", "label"), tmp_path / "sheet.csv"
    assert run(*words, "--adjudication", path).exit_code == 0
    sheet = pd.read_csv(path)
    assert sheet["item"].tolist() == ["b", "'=a"] and sheet["votes"][1] == "x (2), y (1)"
    sheet.assign(decision=[None, "y"]).to_csv(path, index=False)
    found = json.loads(run(*words, "--decisions", path, "--format", "json").stdout)["results"]
    assert found["labels"][0] == {"item": "=a", "label": "y", "probability": 1, "source": "decision", "n": 3}
    assert [row["overruled"] for row in found["coders"]] == [1, 1, 0]
    before = path.read_bytes()
    assert run(*words, "--adjudication", path).exit_code and run(*words, "--decisions", path, "-o", path).exit_code
    assert path.read_bytes() == before


def test_the_queue_names_new_coders_for_doubtful_items():
    table, truth = crowd(each=3)
    result = final(table, gold=truth[:50].reset_index())
    queue = result.queue(40)
    assert (
        len(queue) == 40
        and queue.merge(table).empty
        and (queue["item"] >= 50).all()
        and "w5" not in set(queue["coder"])
    )
    assert (result.labels["label"] == truth)[queue["item"]].mean() < right(result, truth) - 0.2


@pytest.mark.parametrize("is_good", [True, False])
def test_suggestions_are_accepted_only_where_they_are_right(is_good):
    table, truth = crowd(items=3000, skills=[0.98] * 4, each=3)
    rng = np.random.default_rng(1)
    sure = rng.uniform(0.5, 1, 3000)
    is_right = rng.random(3000) < (np.where(sure > 0.75, 0.995, 0.7) if is_good else 0.85)
    model = pd.DataFrame(
        {"id": range(3000), "guess": truth.where(is_right, truth.map({"cat": "dog"}).fillna("cat")), "p": sure}
    )
    result = final(table[table["item"] < 1000], suggestions=model.reset_index(drop=True))
    taken = result.labels.query("source == 'suggestion'").index
    assert (len(taken) > 800 and is_right[taken].mean() > 0.95) if is_good else taken.empty
    assert result.queue(1)["item"][0] == 1000 + sure[1000:].argmin() and "suggestion" in result.render()
    assert result.labels.query("source == 'unlabelled'")["label"].isna().all()


def test_items_in_two_columns_and_a_study_file(tmp_path):
    table, truth = crowd(items=40)
    table.assign(doc=table["item"] // 10, item=table["item"] % 10).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "g.csv").write_text(f"doc,item,gold\n1,2,{truth[12]}\n")
    text = '[labels]\nitem = ["doc", "item"]\ncoder = "coder"\nlabel = "label"\ngold = "g.csv"'
    (path := tmp_path / "s.toml").write_text(f'version = 1\ndata = "d.csv"\n{text}')
    report = gt.run_study(path)
    assert report.to_dict()["results"]["labels"][12]["source"] == "gold" and "little_gold" in codes(report)
    assert "<svg" in report.render("html")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gold": pd.DataFrame({"i": ["q"], "g": ["x"]})}, '`gold` names 1 item that the data lack.*"q"'),
        ({"decisions": pd.DataFrame({"i": ["a"], "g": ["X"]})}, '`decisions` has "X".*Did you mean "x"'),
        ({"gold": pd.DataFrame({"i": ["a", "a"], "g": ["x", "y"]})}, "different labels"),
        ({"gold": {"a": "x"}, "decisions": {"a": "y"}}, "another label than `gold`"),
        ({"suggestions": pd.DataFrame({"i": ["a"], "g": ["x"]})}, "needs 3 columns"),
        ({"suggestions": pd.DataFrame({"i": ["a"], "g": ["x"], "p": ["high"]})}, 'a number, unlike "high"'),
        ({"method": "median"}, "no order"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(gt.DataError, match=message):
        final(small(a="xxy", b="yyy"), **options)


@pytest.mark.parametrize("items", [{"a": "x", "b": "y"}, {"a": "xx", "b": "xx"}, {"a": [0.5, 1.25], "b": [3.5]}])
def test_bare_data_still_give_labels(items):
    result = final(small(**items))
    assert result.labels["n"].tolist() == [len(labels) for labels in items.values()]
    assert "nan" not in result.render() and len(result.to_dict()["results"]["queue"]) == 2


def test_a_rare_label_does_not_take_over_the_hard_items_of_a_common_one():
    """Synthetic. No item is truly "rare", which is a slip in 3 votes of 100, mostly on the hard items of "a"."""
    rng = np.random.default_rng(0)
    kinds = np.array([[0.97, 0.03, 0.0], [0.03, 0.97, 0.0], [0.7, 0.25, 0.05]])[np.arange(450) % 3]
    votes = np.array([rng.choice(["a", "b", "rare"], 25, p=chances) for chances in kinds])
    table = pd.DataFrame(votes).rename_axis("item").reset_index().melt("item", var_name="coder", value_name="label")
    found = gt.final_labels(table, item="item", coder="coder", label="label", method="model").labels["label"]
    assert "rare" not in set(found)
    assert (found.to_numpy() == np.array(["a", "b", "a"])[np.arange(450) % 3]).mean() > 0.97


def test_three_coders_get_the_majority_unless_gold_shows_better():
    table, truth = crowd(items=1500, skills=(0.95, 0.4, 0.3), each=3)
    result, counts = final(table), pd.crosstab(table["item"], table["label"])
    is_clear = counts.max(axis=1) > 1
    assert result.labels["label"][is_clear].tolist() == counts.idxmax(axis=1)[is_clear].tolist()
    assert "three coders or fewer" in " ".join(result.render().split())
    assert "model" in set(final(table, gold=truth[:1000]).labels["source"])


def test_overruled_majorities_are_counted_and_adjudicated_first():
    table, _ = crowd()
    result, counts = final(table), pd.crosstab(table["item"], table["label"])
    overruled = [i for i, label in result.labels["label"].items() if counts.at[i, label] < counts.loc[i].max()]
    assert sorted(result.adjudication["item"][: len(overruled)]) == overruled
    assert f"overruled the majority on {len(overruled)} items" in result.render()
    decided = final(table, decisions={overruled[0]: "cat"})
    assert f"overruled the majority on {len(overruled) - 1} items" in decided.render()


@pytest.mark.parametrize("option", ["gold", "decisions"])
def test_answers_are_read_as_the_numbers_of_the_data_are(option, tmp_path):
    table = small(a=[1000, 1010, 1007], b=[2.5, 2.5, 900])
    with pytest.raises(gt.DataError, match='"1,007" could have three decimals or be in the thousands'):
        final(table, **{option: {"a": "1,007"}})
    for method in ("mean", "majority"):
        given = {option: {"a": "1,007", "b": "2.50"}}
        assert final(table, method=method, **given).labels["label"].tolist() == [1007, 2.5]
    (path := tmp_path / "answers.csv").write_text("item;label\na;1,007\nb;2,5\n")
    assert final(table, **{option: path}).labels["label"].tolist() == [1.007, 2.5]


def test_confidences_are_read_as_the_numbers_of_the_data_are():
    model = pd.DataFrame({"item": ["a", "b"], "label": ["x", "y"], "confidence": ["1,007", "950.5"]})
    assert final(small(a="xxy", b="yyy"), suggestions=model).thresholds["confidence"].min() == 950.5


def test_agreement_has_the_same_majorities_and_the_same_hardest_items():
    table, _ = crowd(each=4)
    result = final(table, method="majority", seed=4)
    items = gt.agreement(table, item="item", coder="coder", label="label", seed=4).items
    assert items["tie"].any() and items["tie"].tolist() == (result.labels["source"] == "tie").tolist()
    assert items["label"].tolist() == result.labels["label"].tolist()
    differing = 1 - (items.filter(like="share_") ** 2).sum(axis=1)  # in proportion to the pairs that differ
    hardest = differing[items.sort_values("rank").index]
    assert hardest.is_monotonic_decreasing
    assert differing[result.adjudication["item"].astype(str)].tolist() == hardest[hardest > 0].tolist()
