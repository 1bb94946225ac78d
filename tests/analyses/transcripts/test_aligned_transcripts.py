"""Transcripts. Small cases are counted by hand, and all strings here are synthetic."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein

import gtheory as gt
from gtheory.analyses.transcripts import alignment, symbols
from gtheory.analyses.transcripts.likeness import GAP_COST
from tests.helpers import shared

pytestmark = pytest.mark.filterwarnings("ignore::gtheory.GTheoryWarning")


def measure(table, **options):
    return gt.transcripts(table, **{"item": "item", "coder": "coder", "text": "text", **options})


def table_of(*items, **columns):
    rows = [(k, "abcdef"[j], text) for k, texts in enumerate(items) for j, text in enumerate(texts)]
    return pd.DataFrame(rows, columns=["item", "coder", "text"]).assign(**columns)


def rows_of(result, granularity="narrow"):
    units = result.units
    return units[units["granularity"] == granularity].groupby("coder")["symbol"].agg(" ".join).tolist()


def codes(result):
    return {note.code for note in result.notes}


@cache
def noisy(rate=0.2, items=25):
    """Three coders. `made` is what each wrote for each true phone."""
    rng = np.random.default_rng(0)
    kinds = [list("ptkbdgmnszʃl"), list("iɛæɑuə")]
    rows = []
    for item in range(items):
        truth = [rng.choice(kinds[k % 2]) for k in range(rng.integers(5, 12))]
        for coder in "abc":
            wrong = [[rng.choice(kinds[k % 2]), "∅", phone + "ː"][rng.integers(3)] for k, phone in enumerate(truth)]
            made = np.where(rng.random(len(truth)) < rate, wrong, truth)
            text = "".join(phone + "h" * (rng.random() < rate / 5) for phone in made).replace("∅", "")
            rows.append((item, coder, text, "".join(truth), " ".join(made)))
    return pd.DataFrame(rows, columns=["item", "coder", "text", "truth", "made"])


def test_edits_are_those_published_for_mgb3():
    expected = json.loads((shared() / "transcripts/mgb3.json").read_text())["expected"]  # Ali et al. (2015)
    table = pd.read_csv(shared() / "transcripts/mgb3.csv.gz")
    pairs = measure(table, item="utterance", coder="transcriber").pairs
    assert {f"{row.coder_a} {row.coder_b}": row.edits for row in pairs.itertuples()} == expected["word_edits"]
    assert pairs["units_a"].tolist() == pairs["coder_a"].map(expected["words"]).tolist()


def test_real_ipa_agrees_as_another_aligner_found():
    expected = json.loads((shared() / "transcripts/ipa.json").read_text())["expected"]
    result = measure(shared() / "transcripts/ipa.csv", item="utterance", coder="transcriber", text="ipa", unit="phone")
    agreements = [expected["broad_agreement"], expected["narrow_agreement"]]
    assert result.coefficients["agreement"].tolist() == pytest.approx(agreements, abs=0.03)


@pytest.mark.parametrize(
    ("typed", "phones", "broad"),
    [
        ("[ˈkʰæ̃ːt̚]", "kʰ æ̃ː t̚", "k æ t"),
        ("ʧi.t͜ʃa: ɡo", "t͡ʃ i t͡ʃ aː g o", "t͡ʃ i t͡ʃ a g o"),
        ("ⁿda ic\u0327 e\u0303", "ⁿd a i ç \u1ebd", "d a i ç e"),
        ("t̪͡sʼɚ", "t̪͡sʼ ə˞", "t͡s ə"),
    ],
)
def test_phones_keep_their_marks_and_broad_drops_them(typed, phones, broad):
    found = symbols.split(typed, "phone")
    assert found == phones.split()
    assert [symbols.broad(phone) for phone in found] == broad.split()


def test_the_alignment_costs_as_little_as_a_textbook_recursion():
    rng = np.random.default_rng(1)
    costs = rng.integers(1, 20, (5, 5)) * (1 - np.eye(5, dtype=int))

    @cache
    def least(a, b):
        if not a or not b:
            return GAP_COST * len(a + b)
        return min(least(a[1:], b[1:]) + costs[a[0], b[0]], least(a[1:], b) + GAP_COST, least(a, b[1:]) + GAP_COST)

    strings = [tuple(rng.integers(1, 5, rng.integers(0, 9)).tolist()) for _ in range(200)]
    places = iter(alignment.by_least_cost(costs, strings[:100], strings[100:]))
    for a, b in zip(strings[:100], strings[100:], strict=True):
        paired = [costs[a[place // 2], symbol] for symbol, place in zip(b, places, strict=False) if place % 2]
        assert sum(paired) + GAP_COST * (len(a + b) - 2 * len(paired)) == least(a, b)


def test_like_is_aligned_with_like_and_insertions_with_each_other():
    result = measure(table_of(["zɑp", "stɑpɪz", "stɑps"], target="stɑp"), unit="phone", target="target")
    assert rows_of(result) == ["z ∅ ɑ p ∅ ∅", "s t ɑ p ɪ z", "s t ɑ p ∅ s"]
    assert result.units["target"].tolist()[:18:3] == list("stɑp∅∅")


def test_a_shared_omission_agrees_only_where_the_target_has_a_unit():
    table = table_of(["kæ", "kæ", "kæt"], target="kæt")
    # Of 9 pairs, 7 agree. Without the target, the two gaps are not compared: 6 of 8.
    assert measure(table, unit="phone", target="target").coefficients["agreement"][0] == pytest.approx(7 / 9)
    assert measure(table, unit="phone").coefficients["agreement"][0] == pytest.approx(6 / 8)


def test_differences_are_put_down_to_their_coder():
    result = measure(table_of(["a b c d e", "a b c d e", "a x c e"], ["f g", "f g um", "f g"]))
    found = result.confusions[["kind", "usual", "written", "coder"]].to_numpy().tolist()
    assert sorted(found) == [["left_out", "d", "∅", "c"], ["put_in", "∅", "um", "b"], ["swapped", "b", "x", "c"]]
    # c meets two others on 7 words, and b on "um".
    shares = result.coders.set_index("coder").loc["c", ["agreement", "swapped", "left_out", "put_in"]]
    assert shares.tolist() == pytest.approx([10 / 15, 2 / 15, 3 / 15, 0])
    assert result.final["text"].tolist() == ["a b c d e", "f g"]


def test_the_vote_is_first_on_whether_anything_was_there_and_then_broad():
    result = measure(table_of(["atʰ", "atʰ", "at", "ad", "ad"], ["om", "on", "oŋ", "o", "o"]), unit="phone")
    assert result.final["text"][0] == "atʰ"
    assert len(result.final["text"][1]) == 2
    assert result.final["ties"].tolist() == [0, 1]


def test_known_edits_are_recovered_and_the_vote_beats_a_coder():
    table = noisy()
    units = measure(table, unit="phone", target="truth").units.query("granularity == 'narrow' and target != '∅'")
    found = units.sort_values(["item", "coder", "unit"])["symbol"]
    assert np.mean(found.to_numpy() == " ".join(table["made"]).split()) >= 0.95
    final = measure(table, unit="phone").final["text"]
    typical = sum(map(Levenshtein.distance, table["text"], table["truth"])) / 3
    assert sum(map(Levenshtein.distance, final, table["truth"][::3])) < typical


@pytest.mark.parametrize("unit", ["phone", "character"])
def test_unrelated_strings_have_an_alpha_of_nothing(unit):
    table = noisy(items=60).assign(text=lambda own: np.random.default_rng(2).permutation(own["text"]))
    row = measure(table, unit=unit).coefficients.iloc[-1]
    assert row["agreement_low"] > 0.1
    assert row["alpha_low"] < 0 < row["alpha_high"]


def test_order_and_names_have_no_bearing_and_no_symbol_is_lost():
    table = noisy(0.5)
    other = table.sample(frac=1, random_state=0).assign(item=lambda own: -own["item"])
    other["coder"] = other["coder"].map({"a": "z", "b": "y", "c": "x"})
    first, second = (measure(own, unit="phone") for own in (table, other))
    pd.testing.assert_frame_equal(first.coefficients, second.coefficients)
    assert first.final.set_index("item")["text"].to_dict() == {-k: text for k, text in second.final.to_numpy()[:, :2]}
    units = first.units.query("granularity == 'narrow' and symbol != '∅'")
    assert units.groupby(["item", "coder"])["symbol"].agg("".join).tolist() == table["text"].tolist()


def test_intervals_rest_on_items_and_not_on_their_length():
    items = [["a " * 50, "a " * 50], ["b " * 50, "c " * 50]] * 5
    row = measure(table_of(*items)).coefficients.iloc[0]
    assert row["agreement_low"] < 0.2  # Clopper-Pearson gives 0.187 for 5 of 10
    perfect = measure(table_of(*[[f"w{k} x"] * 2 for k in range(10)])).coefficients.iloc[0]
    assert perfect["agreement_low"] == pytest.approx(0.025**0.1)  # and this for 10 of 10


def test_case_and_punctuation_count_and_their_cost_is_given():
    table = table_of(["The cat sat.", "the cat sat"], ["A dog, too", "a dog to"])
    result = measure(table)
    assert result.costs["edits"].tolist() == [5, 3, 3, 1]
    assert "Counting case makes 40.0% of the edits" in result.render()
    assert measure(table, ignore=["case", "punctuation"]).pairs["edits"].tolist() == [1]


def test_a_blank_is_an_answer_unless_it_is_missing():
    table = table_of(["a b", "a b"], ["c d", None])
    assert measure(table).coefficients["agreement"][0] == 0.5
    assert "blank_transcripts" in codes(measure(table))
    assert measure(table, empty="missing").coefficients["agreement"][0] == 1
    with pytest.raises(gt.DataError, match="not transcribed"):
        measure(table_of(*[["a b", "a b"], ["c d", ""]] * 10))


def test_words_that_look_like_missing_values_or_numbers_stay_as_typed(tmp_path):
    table_of(["NA", "NA"], ["null", "None"], ["007", "7"]).to_csv(tmp_path / "typed.csv", index=False)
    assert rows_of(measure(tmp_path / "typed.csv"), "word") == ["NA null 007", "NA None 7"]


def test_doubtful_typing_is_pointed_out():
    table = table_of(["ʧɪn ə", "tʃɪn ə"], ["ʃɪ?", "ʃɪp"])
    assert {"untied_phones", "not_ipa", "phones_respelled"} <= codes(measure(table, unit="phone"))
    assert "whole_words" in codes(measure(table))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (table_of(["a" * 5001, "a"]), {"unit": "phone"}, "5,001 phones"),
        (table_of(["a" * 300_000, "a"]), {}, "too long"),
        (table_of(*[["a" * 5000] * 2] * 41), {"unit": "phone"}, "steps of alignment"),
        (table_of(["a", "b"], coder="x"), {}, "several transcripts"),
        (table_of(["a"], ["b"]), {}, "No item has two"),
        (table_of(["a", "b"], target=["a", "b"]), {"target": "target"}, "different targets"),
        (table_of(["a", "b"], target=""), {"target": "target"}, "is blank"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(gt.DataError, match=message):
        measure(table, **options)


@pytest.mark.parametrize(("others", "is_hard"), [(12, False), (120, True)])
def test_a_consonant_is_hard_only_against_enough_of_the_others(others, is_hard):
    # 140 of 200 against 10 of 12 has a one-sided p of 0.26 by Fisher's exact test, and against 100 of 120 of 0.005.
    items = [["s", "s"]] * 140 + [["s", "f"]] * 60 + [["t", "t"]] * (others * 5 // 6) + [["t", "d"]] * (others // 6)
    table = table_of(*items, target=["s"] * 400 + ["t"] * 2 * others)
    consonants = measure(table, unit="phone", target="target").consonants
    assert consonants.set_index(["granularity", "consonant"]).at[("narrow", "s"), "hard"] == is_hard
