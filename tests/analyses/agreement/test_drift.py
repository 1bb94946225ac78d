"""Agreement over time and the coders' sheets, on synthetic projects."""

import json

import numpy as np
import pandas as pd
import pytest

import gtheory as gt

COLUMNS = {"item": "item", "coder": "coder", "label": "label"}
CODERS = ["anneke", "boris", "cyrus", "dimitra"]


def project(guesses_from=4):
    """Four weeks of 100 items. A coder knows the class 80% of the time, but anneke only guesses from some week on."""
    rng = np.random.default_rng(0)
    item, coder = np.indices((400, 4)).reshape(2, -1)
    week = item // 100
    knows = (rng.random(1600) < 0.8) & ((coder > 0) | (week < guesses_from))
    label = np.where(knows, rng.integers(3, size=400)[item], rng.integers(3, size=1600))
    names = {"coder": np.array(CODERS)[coder], "label": np.array(["x", "y", "z"])[label]}
    return pd.DataFrame({"item": item, **names, "week": week + 8})


def test_a_period_has_the_alpha_of_its_rows_and_a_steady_project_no_alarm():
    data = project()
    result = gt.agreement(data, **COLUMNS, period="week")
    alone = gt.agreement(data[data["week"] == 10], **COLUMNS).coefficients.at["alpha", "estimate"]
    assert result.periods.set_index("period").at["10", "alpha"] == pytest.approx(alone)
    assert not result.drift["flagged"].any()


def test_the_guesser_is_named_with_the_week_in_any_row_order():
    data = project(guesses_from=2)
    drift = gt.agreement(data, **COLUMNS, period="week").drift
    assert drift.dropna().query("flagged")[["coder", "period"]].to_numpy().tolist() == [["anneke", "10"]]
    shuffled = data.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(gt.agreement(shuffled, **COLUMNS, period="week").drift, drift)


@pytest.mark.parametrize(
    "names",
    [
        ["b2", "b9", "b10", "b11"],
        ["30/11/2023", "14/12/2023", "02/01/2024", "01/02/2024"],
        ["Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024"],
        ["Q3 23", "Q4 23", "Q1 24", "Q2 24"],
        ["Jan", "Apr", "Jul", "Oct"],
        ["20191231", "20200101", "20201220", "20210120"],
        ["W51 2023", "W52 2023", "W1 2024", "W2 2024"],
    ],
)
def test_periods_are_in_time_order(names):
    data = project().assign(week=np.repeat(names, 400))
    assert gt.agreement(data, **COLUMNS, period="week").periods["period"].tolist() == names


@pytest.mark.parametrize(
    "names",
    [["pilot", "main"], ["01/02/2024", "02/01/2024"], ["Nov", "Feb"], ["1.9", "1.10"], ["31122023", "01012024"]],
)
def test_an_order_is_not_guessed(names):
    with pytest.raises(gt.DataError, match="Number the periods"):
        gt.agreement(project().assign(week=np.repeat(names, 800)), **COLUMNS, period="week")


def test_an_exports_time_stamps_serve_when_asked(tmp_path):
    def annotation(row):
        result = {"from_name": "q", "to_name": "text", "type": "choices", "value": {"choices": [row.label]}}
        time = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=10 * row.item)
        return {"id": row.Index, "completed_by": row.coder, "created_at": time.isoformat(), "result": [result]}

    tasks = [
        {"id": item, "data": {"text": f"text {item}"}, "annotations": list(map(annotation, rows.itertuples()))}
        for item, rows in project().head(400).groupby("item")
    ]
    path = tmp_path / "export.json"
    path.write_text(json.dumps(tasks))
    periods = gt.report(path, period="time").table("agreement_periods")
    assert periods["period"].tolist()[:2] == ["2024-01-01", "2024-01-08"]
    assert periods["n_items"].iloc[0] == 17  # one every 10 hours, in a week of 168


def test_a_sheet_names_nobody_else_and_an_edited_one_is_kept(tmp_path):
    options = {**COLUMNS, "period": "week", "feedback": tmp_path / "for.md"}
    data = project(guesses_from=2).replace({"boris": "../boris"})
    gt.agreement(data, **options)
    sheets = sorted(tmp_path.iterdir())
    named = [[coder for coder in CODERS if coder in sheet.read_text(encoding="utf-8")] for sheet in sheets]
    assert sorted(named) == [[coder] for coder in CODERS]
    sheets[0].write_text("My remarks")
    with pytest.raises(gt.GTheoryError):
        gt.agreement(data, **options)
    assert sheets[0].read_text() == "My remarks"


@pytest.mark.parametrize(("late_share", "late_skill", "is_flagged"), [(0.9, 1.0, False), (0.3, 0.6, True)])
def test_more_of_a_hard_class_is_no_alarm_but_worse_coding_is(late_share, late_skill, is_flagged):
    """Coders know class 0 in 30% of its items, and the others in 90%. Alpha falls far in both cases."""
    rng = np.random.default_rng(0)
    item, coder = np.indices((1200, 3)).reshape(2, -1)
    is_late = np.arange(1200) >= 600
    truth = np.where(rng.random(1200) < np.where(is_late, late_share, 0.3), 0, rng.integers(1, 3, size=1200))
    skill = np.where(truth == 0, 0.3, 0.9) * np.where(is_late, late_skill, 1)
    label = np.where(rng.random(3600) < skill[item], truth[item], rng.integers(3, size=3600))
    data = pd.DataFrame({"item": item, "coder": coder, "label": label, "week": 1 + is_late[item]})
    drift = gt.agreement(data, **COLUMNS, scale="nominal", period="week").drift
    assert drift["change"].iloc[0] < -0.15
    assert drift["flagged"].any() == is_flagged


@pytest.mark.parametrize(("late_share", "late_skill", "mix_changed"), [(0.9, 1.0, True), (0.5, 0.4, False)])
def test_with_two_labels_a_fall_beside_another_mix_has_no_named_cause(late_share, late_skill, mix_changed):
    """Coders know class 0 in 40% of its items, and the others in 90%. Either it grows, or they get worse."""
    rng = np.random.default_rng(0)
    item, coder = np.indices((1200, 2)).reshape(2, -1)
    is_late = np.arange(1200) >= 600
    truth = np.where(rng.random(1200) < np.where(is_late, late_share, 0.5), 0, rng.integers(1, 3, size=1200))
    skill = np.where(truth == 0, 0.4, 0.9) * np.where(is_late, late_skill, 1)
    label = np.where(rng.random(2400) < skill[item], truth[item], rng.integers(3, size=2400))
    data = pd.DataFrame({"item": item, "coder": coder, "label": label, "week": 1 + is_late[item]})
    result = gt.agreement(data, **COLUMNS, scale="nominal", period="week")
    assert result.drift[["flagged", "mix_changed"]].to_numpy().tolist() == [[True, mix_changed]]
    text = " ".join(result.render().split())
    assert ("cannot tell whether other items or other coding is the cause" in text) == mix_changed
    assert ("slipping? Yes" in text) != mix_changed


@pytest.mark.parametrize(("name", "is_followed"), [("topics_week", True), ("part", False)])
def test_a_report_follows_files_that_are_named_as_periods(tmp_path, name, is_followed):
    for week, rows in project(guesses_from=2).groupby("week"):
        rows.drop(columns="week").to_csv(tmp_path / f"{name}{week}.csv", index=False)
    assert ("slipping?" in gt.report(tmp_path).render("text")) == is_followed
