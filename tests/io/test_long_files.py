"""Long files: what lies past the rows that are sampled, reading only once, progress, and rare JSON keys."""

import json

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core import progress
from gtheory.io import delimited, records


def outcome(data, **options):
    accept = "reversed_levels"  # the scores below run in cycles, so the coders run against each other
    return gt.gstudy(data, "item x coder", score="score", confidence=None, accept=accept, **options).to_dict()


@pytest.fixture
def rounds(tmp_path):
    rows = [f"i{k // 6},c{k % 3},{k * k % 7},r{k % 2},word {k}\n" for k in range(600)]
    path = tmp_path / "a.csv"
    path.write_text("item,coder,score,round,text\n" + "".join(rows))
    return path


def test_an_error_names_a_column_outside_the_design(rounds):
    with pytest.raises(gt.DataError, match='The column "round" tells them apart'):
        outcome(rounds)


def test_a_source_is_read_once(rounds):
    expected = outcome(rounds, where={"round": "r1"})
    source = gt.Source(rounds)
    outcome(source, duplicates="mean")
    rounds.unlink()
    assert outcome(source, where={"round": "r1"}) == expected


def test_scores_are_read_to_the_last_digit(tmp_path):
    scores = np.random.default_rng(0).normal(size=3000).tolist()  # Python's repr() gives each back exactly
    table = pd.DataFrame({"item": np.arange(3000) // 3, "coder": np.arange(3000) % 3, "score": scores})
    table.assign(score=list(map(repr, scores))).to_csv(tmp_path / "a.csv", index=False)
    assert outcome(tmp_path / "a.csv")["results"] == outcome(table)["results"]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (b"\xe9,c0,1,r0,\n", "Line 602 is not utf-8"),
        (b"a\0b,c0,1,r0,\n", "NUL characters"),
        (b"a,c0,1,r0,one,two\nb,c0,1,r0,\n", "Row 602 has 6 cells"),
        (b'a,c0,1,r0,"two\nlines"\nb,c0,1,r0,"open\nc,c0,1,r0,\n', "row 603 is never closed"),
        (b'a,c0,1,r0,"open\n' + b"b,c0,1,r0,\n" * 20_000, "row 602 is never closed"),
        (b"a,c0,1,r0," + b"w" * 200_000 + b"\nb,c0,1,r0,one,two\n", "Row 603 has 6 cells"),
    ],
    ids=["encoding", "NUL", "extra cell", "open quote", "open quote far from the end", "extra cell after a long one"],
)
def test_a_fault_far_down_is_named(rounds, ending, words):
    rounds.write_bytes(rounds.read_bytes() + ending)
    with pytest.raises(gt.DataError, match=words):
        gt.read(rounds)


def test_reading_says_how_far_it_is(rounds, monkeypatch):
    monkeypatch.setattr(delimited, "_ANNOUNCED_BYTES", 1000)
    said = []
    with progress.listening(said.append):
        gt.read(rounds)
    assert said[-2].startswith("Reading the file: 100%") and said[-1] == ""


def test_rare_keys_take_no_room_and_hold_the_same(tmp_path, monkeypatch):
    extras = ["word", 3, ["a", "b"], []]
    rows = [{"item": k // 3, "coder": k % 3, "score": k * k % 7, "by": {f"k{k}": extras[k % 4]}} for k in range(30)]
    (path := tmp_path / "a.json").write_text(json.dumps(rows))
    table, study, kept = gt.read(path), outcome(path), outcome(path, exclude={"by.k4": "word"})
    monkeypatch.setattr(records, "_DENSE_CELLS", 0)
    monkeypatch.setattr(records, "_RARE", 5)
    small = gt.read(path)
    assert isinstance(small["by.k0"].dtype, pd.SparseDtype) and small.to_csv() == table.to_csv()
    assert outcome(path) == study and outcome(path, exclude={"by.k4": "word"}) == kept
    assert outcome(small)["results"] == study["results"]
    assert gt.inspect(path).render()
