"""Folders, zips and workbooks are read as they come, and other formats are refused by name. All data are synthetic."""

import bz2
import gzip
import pickle
import shutil
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

import gtheory as gt
from gtheory.core import limits
from tests.helpers import FIXTURES, codes, near, run

EXPORTS = FIXTURES / "traps" / "exports"
ANN = "item,label\n1,a\n2,a\n3,b\n4,b\n"
BEN = "item,label\n1,a\n2,b\n3,b\n4,b\n"
ALPHA = 1 - 7 * 2 / (2 * 3 * 5)  # Krippendorff (2011): 8 labels, 3 of one kind and 5 of the other, and one split item


def folder(tmp_path, files):
    for name, text in files.items():
        path = tmp_path / "export" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "export"


def zipped(tmp_path, files):
    with ZipFile(tmp_path / "export.zip", "w", ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return tmp_path / "export.zip"


either = pytest.mark.parametrize("make", [folder, zipped])


def alpha(result):
    return result.coefficients.loc["alpha", "estimate"]


def agreement(path):
    return gt.agreement(path, item="item", coder="file", label="label")


@pytest.mark.parametrize("name", ["folder_zip/coders", "folder_zip/export.zip", "sheet_per_coder/book.xlsx"])
def test_report_reads_each_container(name):
    page = " ".join(run("report", EXPORTS / name).output.split())
    assert "40 items" in page and "2 coders" in page
    assert "alpha) is 0.60 " in page  # 0.605 in the README of the traps


@either
def test_hidden_files_are_passed_over_and_others_are_named(tmp_path, make):
    hidden = dict.fromkeys(["__MACOSX/x/ann.csv", "x/._ann.csv", "x/~$ann.xlsx", "x/.DS_Store"], "?")
    others = {"x/guide.pdf": "%PDF-", "x/old/ann.csv": BEN, "x/admin.csv": "", "x/gold_labels.csv": ANN}
    result = agreement(make(tmp_path, {"x/ann_final.csv": ANN, "x/ben.csv": BEN} | hidden | others))
    said = " ".join(note.message for note in result.notes if note.warning)
    assert alpha(result) == near(ALPHA)
    assert all(name[2:] in said for name in others) and not any(name[2:] in said for name in hidden)


@either
def test_a_saved_result_is_never_a_coder(tmp_path, make):
    path = make(tmp_path, {"ann.csv": ANN, "ben.csv": BEN, "out.csv": "item,label,probability\n1,a,0.9\n"})
    with pytest.raises(gt.DataError, match='only "out" has "probability"'):
        gt.read(path)
    assert alpha(agreement([path / "ann.csv", path / "ben.csv"])) == near(ALPHA)


@either
def test_one_coder_may_add_remarks(tmp_path, make):
    result = agreement(make(tmp_path, {"ann.csv": ANN, "ben.csv": BEN.replace("label", "label,notes")}))
    assert alpha(result) == near(ALPHA) and "folder_read" in codes(result)


@either
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ann/1.csv": ANN, "ann/2.csv": ANN, "ben/1.csv": BEN}, "a coder may be a folder or a file"),
        ({"exportedproject.json": "{}", "source/a.txt": "Ada"}, "backup.*WebAnno TSV 3"),
        ({"ann.xml": "<?xml version='1.0'?><a/>"}, "It is XML"),
        ({"ann.py": "pass"}, 'no table or export, only "ann.py"'),
        ({".DS_Store": ""}, "holds no files"),
    ],
)
def test_containers_without_a_plain_reading_are_refused(tmp_path, make, files, message):
    with pytest.raises(gt.DataError, match=message):
        gt.read(make(tmp_path, files))


@pytest.mark.parametrize("outer", ["", "project/"])
def test_a_zip_of_brat_folders_reads_as_the_folders_do(tmp_path, outer):
    files = {f"{coder}/d.txt": "<?xml Ada ran" for coder in "ab"}
    files |= {"a/d.ann": "T1\tPER 6 9\tAda\n", "b/d.ann": "T1\tPER 6 13\tAda ran\n"}
    table = gt.read(zipped(tmp_path, {outer + name: text for name, text in files.items()}), spans=True)
    assert table[["coder", "start", "end"]].to_numpy().tolist() == [["a", 6, 9], ["b", 6, 13]]


@pytest.mark.parametrize(
    ("limit", "size", "message"), [("FOLDER_FILES", 1, "files"), ("FILE_BYTES", 1000, "bytes when")]
)
def test_a_zip_past_a_limit_is_refused(tmp_path, monkeypatch, limit, size, message):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(gt.DataError, match=f"Too many {message}"):
        gt.read(zipped(tmp_path, {"ann.csv": ANN * 100, "ben.csv": BEN}))


def test_a_zip_cut_short_is_refused(tmp_path):
    path = zipped(tmp_path, {"ann.csv": ANN})
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(gt.DataError, match="cannot be opened as a zip"):
        gt.read(path)


def test_a_zip_is_never_overwritten(tmp_path):
    path = shutil.copy(EXPORTS / "folder_zip" / "export.zip", tmp_path)
    assert "one of the inputs" in run("agreement", path, "--output", path, "--format", "text", "--overwrite").output


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("a.rds", gzip.compress(b"X\n"), "R data"),
        ("a.csv.bz2", bz2.compress(ANN.encode()), "a compressed file"),
        ("a.csv", b"SQLite format 3\0", "an SQLite database"),
        ("a.sql", b"--\n-- PostgreSQL database dump\n", "a database's backup"),
        ("a.pkl", pickle.dumps([1]), "a Python pickle"),
        ("a.docx", b"PK\3\4", "a Word"),
        ("a.xls", b"<html><table>", "a web page"),
        ("a.xml", b"<labels>\n<label id='1'/></labels>", "XML"),
        ("a.dat", b"\1\2\xff", "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(tmp_path, name, content, what):
    (tmp_path / name).write_bytes(content)
    assert f"It is {what}" in run("report", tmp_path / name).output


def test_letter_grades_are_offered_as_steps(tmp_path):
    grades = ["C", "B-", "B", "B+", "A-", "A", "A+"]
    rows = [f"{item},{coder},{grades[item % 6 + coder]}" for item in range(30) for coder in (0, 1)]
    (tmp_path / "a.csv").write_text("\n".join(["essay,rater,grade", *rows]))
    output = run("report", tmp_path / "a.csv").output
    assert "1. the labels are steps from low to high" in output and "punctuation" not in output
    assert "C, B-, B, B+, A-, A and A+" in output


def test_a_gzipped_table_reads_as_the_plain_one(tmp_path):
    (tmp_path / "a.csv").write_text(ANN)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(ANN.encode()))
    assert gt.read(tmp_path / "a.csv.gz").equals(gt.read(tmp_path / "a.csv"))
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(ANN.encode())[:-9])
    assert "cannot be unpacked" in run("report", tmp_path / "cut.csv.gz").output


@pytest.mark.parametrize("name", ["adjudication", "resolved", "Curator"])
def test_a_file_of_settled_answers_is_no_coder(tmp_path, name):
    result = agreement(folder(tmp_path, {"ann.csv": ANN, "ben.csv": BEN, f"{name}.csv": ANN}))
    assert alpha(result) == near(ALPHA)
    assert "folder_no_coder" in codes(result)


def test_a_zip_is_not_opened_again_for_each_of_its_files(tmp_path, monkeypatch):
    files = {f"{coder}/{doc}.txt": "Ann left" for coder in "ab" for doc in range(10)}
    files |= {name.replace(".txt", ".ann"): "T1\tPER 0 3\tAnn\n" for name in files}
    openings = []
    monkeypatch.setattr("gtheory.io.zips.ZipFile", lambda path: openings.append(path) or ZipFile(path))
    assert len(gt.read(zipped(tmp_path, files), spans=True)) == 20
    assert len(openings) == 1


def test_the_column_of_files_may_be_dropped_after_reading(tmp_path):
    rows = "item,rater1,rater2\n1,a,a\n2,a,b\n3,b,b\n4,b,b\n"
    both = gt.read(folder(tmp_path, {"monday.csv": rows, "tuesday.csv": rows}))
    monday = both[both["file"] == "monday"].drop(columns="file")
    assert gt.inspect(monday).to_dict()["results"]["summary"][0]["design"] == "item x coder"
