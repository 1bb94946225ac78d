"""Word and Excel files, read back. All data are synthetic."""

import io
import tempfile
import zipfile

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import gtheory as gt
from gtheory.core import limits
from gtheory.render.document import Column, Document, Exhibit, Heading, Paragraph
from gtheory.render.word import render_word
from gtheory.render.workbook import render_workbook, sheet_names
from tests.helpers import crowd, run

NAMES = ["=cmd|' /C calc'!A0", "+1", "@x", "007", "http://example.org", "<r><t>評価者</t></r>"]
DATA = crowd(0).assign(coder=lambda t: t["coder"].map(lambda c: NAMES[int(c[1:])]))
G = gt.gstudy(DATA, "item x coder", score="score")
D = G.diagnose(object="item")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_word_has_headings_captions_tables_and_charts():
    G.save("g.docx")
    file = docx.Document("g.docx")
    styles = [paragraph.style.name for paragraph in file.paragraphs]
    assert styles[0] == "Title" and styles.count("Caption") == 2 and len(file.inline_shapes) == 1
    assert "SEQ Table" in file.element.xml and "SEQ Figure" in file.element.xml
    (table,) = file.tables
    assert [cell.text for cell in table.rows[0].cells][:4] == ["Effect", "df", "SS", "MS"]
    assert "PAGE" in file.sections[0].header._element.xml
    assert float(table.cell(1, 4).text) == pytest.approx(G.components["variance"].iloc[0], abs=1e-5)
    rules = table._tbl.xpath("w:tblPr/w:tblBorders/* | w:tr/w:tc[1]/w:tcPr/w:tcBorders/*")
    assert [rule.tag.rpartition("}")[2] for rule in rules] == ["top", "bottom", "bottom"]


def test_word_gives_one_table_with_names_as_they_are():
    D.save("d.docx", table="levels")
    file = docx.Document("d.docx")
    assert {cell.text for cell in file.tables[0].columns[1].cells} == {"Level", *NAMES} and not file.inline_shapes


def test_word_lets_the_text_run_on_after_the_front():
    document = Document("T" * 300, [Heading("second")], front=[Paragraph("first\x00\uffff `seed`")])
    _, first, second = docx.Document(io.BytesIO(render_word(document, ""))).paragraphs
    assert first.text == r"first\x00\uffff seed"
    assert second.style.name == "Heading 1" and not second.paragraph_format.page_break_before


def test_a_wide_table_is_divided_and_not_shrunk():
    wide = Exhibit("Wide", [Column(f"column {k}", ["-1.000 to 2.000"]) for k in range(30)])
    file = docx.Document(io.BytesIO(render_word(Document("T", [wide]), "")))
    assert min(map(int, file.element.xpath("//w:tbl//w:sz/@w:val"))) >= 18  # half points


def test_a_workbook_has_every_table_unrounded():
    report = gt.run_study(example="pilot")
    report.save("r.xlsx")
    sheets = pd.read_excel("r.xlsx", sheet_name=None, engine="openpyxl")
    names = report.to_dict()["results"]
    empty = [name for name in names if report.table(name).empty]
    assert list(sheets) == ["verdict", *(name for name in names if name not in empty), "notes"]
    assert empty and list(sheets["notes"].query("kind == 'no rows'")["name"]) == empty
    assert report._page.answers[""].lead in set(sheets["verdict"].iloc[:, 0])
    pd.testing.assert_frame_equal(sheets["projections"], report._table("projections"), check_dtype=False, rtol=1e-15)
    assert {note.message for note in report.notes} < set(sheets["notes"]["text"])
    report.save("r.xlsx", table="anova")
    assert openpyxl.load_workbook("r.xlsx").sheetnames == ["anova", "notes"]


def test_text_stays_text_in_a_workbook():
    D.save("d.xlsx", table="levels")
    cells = openpyxl.load_workbook("d.xlsx")["levels"]["B"][1:]
    assert {cell.value for cell in cells} == set(NAMES)
    assert all(cell.data_type == "s" and cell.hyperlink is None for cell in cells)
    with zipfile.ZipFile("d.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_cells_that_excel_cannot_hold():
    values = ["a\x1b\ud800b\nc", "x" * 40_000, 10**17 + 1, np.inf, np.nan, pd.NA, np.True_]
    content, (warning,) = render_workbook({"notes": pd.DataFrame({"=h": values})}, {"notes": ""}, [], "")
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert [cell.value for cell in book["notes"]["A"]] == [
        *("=h", "a\\x1b\\ud800b\nc", "x" * 32_766 + "…", "100000000000000001", "inf", None, None, True)
    ]
    assert warning.warning and "1 cell cut" in warning.message and book["notes_2"]["C2"].value == warning.message


def test_sheet_names_are_valid_and_distinct():
    assert sheet_names(["a/b", "A:B", "History", "", "x" * 40, "x" * 41]) == [
        *("a_b", "A_B_2", "History_2", "table", "x" * 31, "x" * 29 + "_2")
    ]


def test_too_much_is_refused(monkeypatch, tmp_path):
    with pytest.raises(gt.GTheoryError, match='rows for Excel in the table "t": 1,048,576.*csv'):
        render_workbook({"t": pd.DataFrame({"a": np.zeros(2**20)})}, {}, [], "")
    monkeypatch.setattr(limits, "WORD_CELLS", 10)
    with pytest.raises(gt.GTheoryError, match="cells for Word"):
        G.save("g.docx")
    assert not list(tmp_path.iterdir())


def test_a_workbook_leaves_no_temporary_file_and_says_if_it_can_make_none(monkeypatch, tmp_path):
    temporary = tmp_path / "temporary"
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with pytest.raises(gt.GTheoryError, match="folder for temporary files"):
        G.save("g.xlsx")
    temporary.mkdir()
    G.save("g.xlsx")
    assert not list(temporary.iterdir())


def test_only_untouched_results_are_replaced(tmp_path):
    DATA.to_excel("own.xlsx")
    docx.Document().save("paper.docx")
    (tmp_path / "text.xlsx").write_text("item,score\n1,2\n")
    for name in ("filled.xlsx", "edited.docx"):
        G.save(name)
        G.save(name, table="anova")
    book, file = openpyxl.load_workbook("filled.xlsx"), docx.Document("edited.docx")
    book["anova"]["F2"] = "my remark"
    book.save("filled.xlsx")
    file.add_paragraph("My discussion.")
    file.save("edited.docx")
    for path in sorted(tmp_path.iterdir()):
        before = path.read_bytes()
        for format in (None, "csv") if path.name != "text.xlsx" else (None,):
            with pytest.raises(gt.GTheoryError, match="someone's work"):
                G.save(path, table="anova", format=format)
        assert path.read_bytes() == before


def test_a_result_that_became_an_input_is_not_replaced():
    gt.final_labels(crowd(0), item="item", coder="coder", label="label").save("labels.xlsx")
    with pytest.raises(gt.GTheoryError, match="one of the inputs"):
        gt.inspect("labels.xlsx").save("labels.xlsx")


def test_on_the_command_line():
    assert run("demo", "--table", "components", "--output", "g.docx").exit_code == 0
    parts = docx.Document("g.docx").tables  # a wide table is split by columns
    headings = [cell.text for part in parts for cell in part.rows[0].cells[1:]]
    assert {part.cell(0, 0).text for part in parts} == {"Effect"} and headings.count("σ²") == 1
    assert run("demo", "--format", "docx").exit_code == 2
    with pytest.raises(gt.GTheoryError, match="`save`"):
        G.render("docx")


def test_text_stands_clear_of_the_numbers_before_it():
    columns = [Column("Item", ["a"], False), Column("Scores", ["330"]), Column("Label", ["0"], False)]
    file = docx.Document(io.BytesIO(render_word(Document("T", [Exhibit("T", columns)]), "")))
    indents = [cell.paragraphs[0].paragraph_format.left_indent for cell in file.tables[0].rows[1].cells]
    assert indents[:2] == [None, None] and indents[2].pt >= 5
