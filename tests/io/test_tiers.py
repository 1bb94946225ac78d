"""ELAN and Praat files. All are synthetic, and each expected figure is counted by hand from their intervals."""

import pytest

import gtheory as gt
from gtheory.core.errors import DataError
from gtheory.core.questions import OpenQuestions

ANN = [(0.5, 1.0, "nod"), (2.0, 3.0, "ʃrug"), (4.0, 5.0, "nod")]
BEN = [(0.52, 1.0, "nod"), (2.0, 3.0, "nod")]  # one span within 0.02 of Ann's, so F1 is 2 * 1 / 5
WORDS = [(0.0, 1.0, "a cat"), (1.0, 2.0, "sat down")]


def praat(path, tiers, duration=6.123, is_short=False, encoding="utf-8"):
    lines = [("xmin", 0), ("xmax", duration), "tiers? <exists>", ("size", len(tiers)), "item []:"]
    for name, intervals in tiers.items():
        lines += ["item [1]:", ("class", '"IntervalTier"'), ("name", f'"{name}"'), ("xmin", 0), ("xmax", duration)]
        lines.append(("intervals: size", len(intervals)))
        for start, end, label in intervals:
            lines += ["intervals [1]:", ("xmin", start), ("xmax", end), ("text", f'"{label}"')]
    if is_short:
        body = [line[1] if isinstance(line, tuple) else "<exists>" for line in lines if line[-1] != ":"]
    else:
        body = [f"{line[0]} = {line[1]}" if isinstance(line, tuple) else line for line in lines]
    path.parent.mkdir(exist_ok=True)
    path.write_text('File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(map(str, body)), encoding)
    return path


def elan(path, tiers, media="talk.wav"):
    slots = body = ""
    for name, intervals in tiers.items():
        body += f'<TIER TIER_ID="{name}">'
        for start, end, label in intervals:
            key = f"{name}{start}"
            slots += f'<TIME_SLOT TIME_SLOT_ID="s{key}" TIME_VALUE="{1000 * start:.0f}"/>'
            slots += f'<TIME_SLOT TIME_SLOT_ID="e{key}" TIME_VALUE="{1000 * end:.0f}"/>'
            body += f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{key}" TIME_SLOT_REF1="s{key}" '
            body += f'TIME_SLOT_REF2="e{key}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>'
            body += "</ALIGNABLE_ANNOTATION></ANNOTATION>"
        body += "</TIER>"
    header = f'<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///{media}"/></HEADER>'
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"<ANNOTATION_DOCUMENT>{header}<TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>", "utf-8"
    )
    return path


def f1(data, **options):
    return gt.spans(data, tolerance=0.02, **options).coefficients.at["f1", "estimate"]


@pytest.mark.parametrize("is_short", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_kind_of_textgrid_gives_its_intervals_and_its_duration(tmp_path, is_short, encoding):
    path = praat(tmp_path / "a.TextGrid", {"ann": [(0, 0.5, ""), *ANN], "ben": BEN}, 6.123, is_short, encoding)
    table = gt.read(path, spans=True)
    assert list(table[["start", "end", "label"]].itertuples(index=False, name=None)) == ANN + BEN
    assert "lengths_assumed" not in [note.code for note in gt.spans(table).notes]


@pytest.mark.parametrize(("write", "suffix"), [(elan, "eaf"), (praat, "TextGrid")])
@pytest.mark.parametrize("name", ["{coder}/talk", "talk_{coder}", "talk/{coder}"])
def test_a_tier_or_a_file_for_each_coder(tmp_path, write, suffix, name):
    assert f1(write(tmp_path / f"both.{suffix}", {"ann": ANN, "ben": BEN, "default": []})) == pytest.approx(0.4)
    own = {"ann": ANN, "ben": BEN}
    paths = [write(tmp_path / f"{name.format(coder=coder)}.{suffix}", {"head": own[coder]}) for coder in own]
    assert f1(paths) == pytest.approx(0.4)
    assert set(gt.read(paths, spans=True)["coder"]) == {"ann", "ben"}


def test_layers_are_never_pooled_unasked(tmp_path):
    paths = [elan(tmp_path / f"{name}.eaf", {"head": own, "words": WORDS}) for name, own in (("a", ANN), ("b", BEN))]
    with pytest.raises(DataError, match="2 layers"):
        f1(paths)
    assert f1(paths, where={"question": "head"}) == pytest.approx(0.4)


def test_unlike_tiers_are_asked_about(tmp_path):
    path = elan(tmp_path / "a.eaf", {"ann": ANN, "ben": BEN, "words": WORDS})
    with pytest.raises(OpenQuestions) as stop:
        gt.report(path)
    options = stop.value.questions[0].answers[0].options
    assert f1(gt.Source(path, wide=options["wide"]), where=options["where"]) == pytest.approx(0.4)


def test_clips_of_one_round_duration_are_asked_about(tmp_path):
    paths = [praat(tmp_path / f"clip{n}.TextGrid", {"ann": ANN, "ben": BEN}, duration=60) for n in (1, 2)]
    with pytest.raises(OpenQuestions, match="one recording"):
        f1(paths)
    assert f1(gt.Source(paths, wide="coder")) == pytest.approx(0.4)


def test_texts_are_joined_where_one_coder_split_a_stretch(tmp_path):
    split = [(0.0, 0.4, "a"), (0.4, 1.05, "hat"), (1.05, 2.0, "sat down"), (3.0, 4.0, "oh")]
    table = gt.read(elan(tmp_path / "a.eaf", {"ann": WORDS, "ben": split}))
    texts = table.fillna("").groupby("coder")["text"].agg(list).to_dict()
    assert texts == {"ann": ["a cat", "sat down", ""], "ben": ["a hat", "sat down", "oh"]}


def test_entities_are_not_expanded(tmp_path):
    path = elan(tmp_path / "a.eaf", {"ann": [(0, 1, "&x;")], "ben": BEN})
    path.write_text('<!DOCTYPE a [<!ENTITY x "nod">]>' + path.read_text())
    with pytest.raises(DataError, match="DOCTYPE"):
        f1(path)


def test_a_textgrid_that_would_be_misread_is_refused(tmp_path):
    path = praat(tmp_path / "a.TextGrid", {"ann": ANN, "ben": BEN}, is_short=True)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(DataError, match="cut short"):
        f1(path)
    with pytest.raises(DataError, match="below 0"):
        f1(praat(path, {"ann": [(-0.2, 0.3, "nod")], "ben": BEN}))


def test_a_report_on_tiers_of_text_is_on_transcripts(tmp_path):
    for coder, last in (("ann", "cat"), ("ben", "hat")):
        words = [(2 * n, 2 * n + 1, f"I saw number{n} {last}") for n in range(12)]
        elan(tmp_path / f"{coder}.eaf", {"words": words, "head": ANN})
    result = gt.report(tmp_path, where={"question": "words"})
    assert "Read as transcripts" in str(result)
    assert "75%" in str(result)  # three words in four


def test_the_word_span_stays_in_a_transcript(tmp_path):
    words = [(0.0, 1.0, "span"), (1.0, 2.0, "")]
    table = gt.read(elan(tmp_path / "talk.eaf", {"ann": words, "ben": words}), wide="coder")
    assert list(table["text"].fillna("")) == ["span", "span", "", ""]
