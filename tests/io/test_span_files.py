"""Synthetic exports. Expected offsets are counted by hand, or found by searching the text for the marked words."""

import json

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from gtheory.io.conll_writing import write_conll
from gtheory.io.files import load_table

TEXT = " 😀😀 Zoe\u0308 met Bo in Rome "  # trimming, normalising or counting UTF-16 units would each move the spans
BO = (TEXT.index("Bo"), TEXT.index("Bo") + 2)
EXPECTED = [("1", "ann", *BO, "PER"), ("1", "ben", None, None, "")]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else "\n".join(map(json.dumps, content))).encode())
    return path


def spans(source, where=None, **options):
    return load_table(gt.Source(source, spans=True, **options), where)


def rows(table):
    return [tuple(None if cell is pd.NA else cell for cell in row) for row in table.frame.itertuples(index=False)]


def codes(table):
    return {note.code: note.warning for note in table.notes}


def region(start, end, text, layer="ner", target="t"):
    value = {"start": start, "end": end, "text": text, "labels": ["PER"]}
    return {"type": "labels", "from_name": layer, "to_name": target, "value": value}


def studio(folder, *results):
    annotations = [{"completed_by": "ann", "result": list(results)}, {"completed_by": "ben", "result": []}]
    annotations.append({"completed_by": "cy", "result": [], "was_cancelled": True})
    data = {"source": "a long name for the source of it", "body": TEXT}
    return [save(folder / "ls.json", [{"id": 1, "data": data, "annotations": annotations}])]


def export(tool, folder):
    span = {"start": BO[0], "end": BO[1], "label": "PER"}
    wide = span | {"start": BO[0] + 2, "end": BO[1] + 2}
    if tool == "label-studio":
        return studio(folder, region(*BO, "Bo"))
    if tool == "prodigy":
        task = {"_input_hash": 1, "text": TEXT, "answer": "accept"}
        tasks = {"ann": task | {"spans": [span]}, "ben": task, "cy": task | {"answer": "ignore"}}
        return [save(folder / f"{who}.jsonl", [one | {"_annotator_id": f"set-{who}"}]) for who, one in tasks.items()]
    if tool == "doccano":
        example = {"id": 1, "text": TEXT, "Comments": []}
        labels = {"ann": [list(wide.values())], "ben": []}
        return [save(folder / f"{who}.jsonl", [example | {"label": label}]) for who, label in labels.items()]
    if tool == "argilla":
        answers = [{"user_id": "ann", "value": [wide]}, {"user_id": "ben", "value": []}]
        return [save(folder / "a.json", [{"id": 1, "fields": {"title": "x", "b": TEXT}, "responses": {"q": answers}}])]
    for who, lines in {"ann": f"T1\tPER {BO[0]} {BO[1]}\tBo\n#1\tAnnotatorNotes T1\thm\n", "ben": ""}.items():
        save(folder / who / "1.txt", TEXT)
        save(folder / who / "1.ann", lines)
    return [folder / "ann", folder / "ben"]


@pytest.mark.parametrize("tool", ["label-studio", "prodigy", "doccano", "argilla", "brat"])
def test_every_tool_gives_the_same_spans(tmp_path, tool):
    paths = export(tool, tmp_path)
    for table in (spans(paths, tool=tool), spans(paths)):
        assert rows(table) == EXPECTED and table.documents == {"1": TEXT}
    with pytest.raises(gt.DataError, match="gtheory spans"):
        gt.read(paths, tool=tool)
    command = gt.inspect(paths).to_dict()["results"]["summary"][0]["command"]
    assert command.startswith("gtheory spans ") and "--" not in command
    assert f"spans from {tool}" in gt.inspect(paths).render()


@pytest.mark.filterwarnings("ignore:Skipped")
def test_documents_last_through_a_data_frame_without_being_copied(tmp_path):
    frame = gt.read(export("label-studio", tmp_path), spans=True)
    assert list(frame.columns) == ["doc", "coder", "start", "end", "label"]
    documents = load_table(frame).documents
    assert documents == {"1": TEXT} and load_table(frame.iloc[::-1].copy(), {"coder": "ann"}).documents is documents


def test_offsets_are_checked_against_the_spans_own_text(tmp_path):
    table = spans(studio(tmp_path, region(BO[0] + 2, BO[1] + 2, "Bo")))
    assert rows(table) == EXPECTED and "span_offsets" in codes(table)
    for start, end, problem in [(0, 1, 'should be "in"'), (5, 5, "empty or reversed"), (5, 99, "does not fit")]:
        with pytest.raises(gt.DataError, match=f'document "1" of "ann".*{problem}'):
            gt.read(studio(tmp_path, region(*BO, "Bo"), region(start, end, "in")), spans=True)


def test_layers_are_mixed_only_on_request(tmp_path):
    paths = studio(tmp_path, region(*BO, "Bo"), region(1, 3, "😀😀", layer="mood"))
    with pytest.raises(gt.DataError, match='2 layers: "mood" and "ner"'):
        spans(paths)
    assert rows(spans(paths, {"question": "ner"})) == EXPECTED
    assert sorted(rows(spans(paths, {"question": ["ner", "mood"]}))) == [("1", "ann", 1, 3, "PER"), *EXPECTED]
    assert "--where question=mood" in gt.inspect(paths).render()


def test_each_field_with_spans_is_a_document(tmp_path):
    table = spans(studio(tmp_path, region(*BO, "Bo"), region(2, 6, "long", target="s")))
    assert set(table.documents) == {"1/body", "1/source"} and ("1/source", "ann", 2, 6, "PER") in rows(table)


def test_projects_are_matched_by_text_and_repeats_are_told(tmp_path):
    def examples(*found):
        return [{"id": k, "text": text, "label": label, "Comments": []} for k, text, label in found]

    ann = save(tmp_path / "ann.jsonl", examples((1, "Al ran", [[0, 2, "P"]]), (2, "to Rome", [[3, 7, "L"]])))
    ben = save(tmp_path / "ben.jsonl", examples((8, "to Rome", []), (9, "Al ran", []), (9, "Al ran", [[0, 1, "P"]])))
    table = spans([ann, ben])
    assert rows(table)[2:] == [("2", "ben", None, None, ""), ("1", "ben", 0, 1, "P")]
    assert codes(table)["span_repeats"] and codes(table)["assumed_seen"]


def test_brat_pieces_line_ends_and_unlike_copies(tmp_path):
    for who, lines in {"a": "T1\tX 0 3;8 13\tone three\r\n", "b": "T1\tX 14 18\tfour"}.items():
        save(tmp_path / who / "d.txt", "one two three\r\nfour")
        save(tmp_path / who / "d.ann", lines)
    table = spans(tmp_path)
    assert rows(table) == [("d", "a", 0, 13, "X"), ("d", "b", 15, 19, "X")] and codes(table)["discontinuous_spans"]
    save(tmp_path / "b" / "d.txt", "one too three\r\nfour")
    with pytest.raises(gt.DataError, match='document "d" differs from offset 5'):
        spans(tmp_path)


def tagged(tags, tokens='" Al B Cy # Rome', start="-DOCSTART- -X- O"):
    lines = [f"{token} NN {tag}" for token, tag in zip(tokens.split(), tags.split(), strict=True)]
    return "\n".join([start, "", *lines[:4], "", *lines[4:], ""])


SCHEMES = ["O I-P I-P B-P O I-L", "O B-P I-P B-P O B-L", "O B-P E-P S-P O S-L", "O B-P L-P U-P O U-L"]


@pytest.mark.parametrize("tags", SCHEMES)
def test_tag_schemes(tmp_path, tags):
    table = spans(save(tmp_path / "a.txt", tagged(tags, start="-DOCSTART- (1)")))
    assert [row[2:] for row in rows(table)] == [(1, 3, "P"), (3, 4, "P"), (5, 6, "L")]
    assert table.documents == {"1": (('"', "Al", "B", "Cy"), ("#", "Rome"))}


def test_tokens_of_several_coders(tmp_path):
    paths = [save(tmp_path / f"{k}.conll", tagged(tags) * 2) for k, tags in enumerate(SCHEMES[:2])]
    frame = gt.read(paths)
    assert list(frame.columns) == ["doc", "sentence", "position", "token", "label", "coder"]
    assert frame.groupby(["sentence", "position"]).size().tolist() == [2] * 12
    assert frame.equals(gt.read(tmp_path)) and "gtheory spans" in gt.inspect(paths).render()
    save(paths[1], tagged(SCHEMES[1], '" Al B Cy # Roma'))
    with pytest.raises(gt.DataError, match='line 9 of .*0.conll has "Rome", but line 9 of .*1.conll has "Roma"'):
        gt.read(paths)
    with pytest.raises(gt.DataError, match='Line 3 has the tag "DET"'):
        spans(save(paths[0], tagged("DET O O O O O")))


def test_conllu(tmp_path):
    words = [("1-2", "im", "_", "_"), ("1", "in", "ADP", "_"), ("2", "New York", "PROPN", "SpaceAfter=No|NER=B-L")]
    lines = [f"{k}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}" for k, form, tag, misc in words]
    path = save(tmp_path / "a.conllu", "\n".join(["# newdoc id = x", "# text = im", *lines]))
    assert gt.read(path).to_numpy().tolist() == [["x", 1, 1, "in", "ADP"], ["x", 1, 2, "New York", "PROPN"]]
    assert rows(spans(path)) == [("x", "a", 1, 2, "L")] and "gtheory check" in gt.inspect(path).render()


def test_written_spans_read_back(tmp_path):
    rng, documents, given = np.random.default_rng(1), {}, []
    for doc in (f"d ({k})" for k in range(30)):
        tokens = rng.choice(["#", '"', "a b", "1", "# x = y", "O"], 12).tolist()
        documents[doc] = (tuple(tokens[:5]), tuple(tokens[5:]))
        edges = np.sort(rng.choice(13, 5, replace=False)).tolist()
        given += [(doc, edges[k], edges[k + 1], str(rng.choice(["A-B", "c d"]))) for k in (0, 1, 3)]
    text = write_conll(documents, pd.DataFrame(given, columns=["doc", "start", "end", "label"]))
    assert [(doc, *rest) for doc, _, *rest in rows(spans(save(tmp_path / "a.conll", text)))] == given


def test_plain_text_is_split_at_spaces_punctuation_and_edges():
    given = pd.DataFrame({"doc": ["d"], "start": [2], "end": [11], "label": ["X"]})
    lines = ["-DOCSTART- (d)\tO", "", "un\tO", "well\tB-X", ",\tI-X", "सही\tI-X", ".\tO", "", "Go\tO", ""]
    assert write_conll({"d": "unwell,\nसही.\nGo"}, given) == "\n".join(lines)
    with pytest.raises(gt.DataError, match="overlap at 2"):
        write_conll({"d": "unwell, I think"}, pd.concat([given, given]))


def test_other_forms_of_the_exports(tmp_path):
    flat = {"body": TEXT, "id": 1, "annotation_id": 1, "lead_time": 2}
    marked = flat | {"annotator": "ann", "ner": [region(*BO, "Bo")["value"]]}
    assert rows(spans(save(tmp_path / "min.json", [marked, flat | {"annotator": "ben"}]))) == EXPECTED
    answers = {"q.responses": [[{"start": BO[0], "end": BO[1], "label": "PER"}], [], []]}
    answers |= {"q.responses.users": ["ann", "ben", "cy"], "q.responses.status": ["submitted", "submitted", "draft"]}
    table = spans(save(tmp_path / "flat.json", [{"id": 1, "b": TEXT, **answers}]))
    assert rows(table) == EXPECTED and codes(table)["span_offsets"]
    entity = {"id": 5, "label": "PER", "start_offset": BO[0] + 2, "end_offset": BO[1] + 2}
    path = save(tmp_path / "ann.jsonl", [{"id": 1, "text": TEXT, "entities": [entity], "Comments": []}])
    assert rows(spans(path)) == EXPECTED[:1] and "gtheory spans" in gt.inspect(path).render()
