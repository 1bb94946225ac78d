"""The web page: its first page, its folds, and the rows that its tables leave out. All data are synthetic."""

import base64
import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.core.errors import Note
from gtheory.render import html
from gtheory.render.brief import brief
from gtheory.render.document import Column, Document, Exhibit, Heading, Paragraph
from tests.render.test_brief import results

TABLE = Exhibit("A <table>", [Column("k", ["1"])])
DETAIL = [Heading("One"), TABLE, Heading("Two <b>"), Paragraph("Small print."), TABLE]
DOCUMENT = Document("Title", DETAIL, [Note("n", "Mind.")], front=[Paragraph("The answer.", is_lead=True)])


def saved(page):
    """Each file that the page carries, as text."""
    for name, code in re.findall(r'download="([^"]*)" href="data:[^"]*;base64,([^"]*)"', page):
        content = base64.b64decode(code)
        if name.endswith(".zip"):
            content = zipfile.ZipFile(io.BytesIO(content)).read(name.removesuffix("zip") + "csv")
        yield content.decode()


def with_whole(frame):
    return Document("Title", [replace(TABLE, whole=lambda: frame)])


def test_the_first_page_comes_before_the_contents_and_the_folds():
    page = html.render_html(DOCUMENT).partition("<article")[2]
    places = [page.index(text) for text in ("The answer.", "</section>", 'id="alone"', "<nav", "<details", "Small")]
    assert places == sorted(places) and "<script" not in page and "<b>" not in page
    assert re.findall("<summary><h2>(.*?)</h2>", page) == ["One", "Two &lt;b&gt;", "Notes"]


def test_each_link_leads_inside_a_fold():
    """A browser opens a fold for a link to its content, and not for one to the fold itself."""
    page = html.render_html(DOCUMENT)
    inside = "".join(re.findall("</summary>(.*?)</details>", page, re.DOTALL))
    targets = re.findall('href="#([^"]*)"', page)
    assert len(targets) == 5 and sorted(targets) == sorted(re.findall(' id="([^"]*)"', inside))


def test_a_long_document_without_a_front_opens_with_its_answer_and_warnings():
    notes = [Note("w", f"Doubt {k}.", warning=True) for k in range(5)]
    page = html.render_html(Document("Title", [Paragraph("The answer."), *[TABLE] * 7], notes))
    first = page.partition("</section>")[0]
    assert all(text in first for text in ("The answer.", "Doubt 2", "2 more warnings")) and "Doubt 4" in page
    assert (first.count("<table>"), page.count("<table>")) == (1, 7)
    assert "<details" not in html.render_html(Document("Title", [Paragraph("The answer."), TABLE], notes))


def test_the_brief_page_is_the_first_alone():
    page = html.render_html(brief(DOCUMENT, None))
    assert "The answer." in page and "Left out: 1 note, the detailed results" in page and "<details" not in page


def test_a_notebook_has_no_ids_to_clash_between_cells():
    fragment = html.render_fragment(DOCUMENT)
    assert "Small print." in fragment and ' id="' not in fragment and "<nav" not in fragment


def test_rows_left_out_can_be_opened_and_saved_as_text():
    index = pd.MultiIndex.from_tuples([("=1+1", "<b>"), ("x", "y")], names=["n", "b"])
    page = html.render_html(with_whole(pd.DataFrame({"n": [1, 2]}, index)))
    assert list(saved(page)) == ["n_,b,n\n'=1+1,<b>,1\nx,y,2\n"]
    assert "Show all 2 rows" in page and "<td>&lt;b&gt;</td>" in page


def test_a_large_table_is_zipped_and_one_past_the_limit_says_so(monkeypatch):
    frame = pd.DataFrame({"value": np.random.default_rng(0).random(20_000)})
    page = html.render_html(with_whole(frame))
    assert list(saved(page)) == [frame.to_csv(index=False, lineterminator="\n")] and "Show all" not in page
    monkeypatch.setattr(html, "_PAGE_BYTES", 100_000)
    page = html.render_html(with_whole(frame))
    assert "With 20,000 rows, the whole table is too large" in page and "data:" not in page


def test_every_shortened_table_carries_the_whole():
    checked = 0
    for kind in results():
        for block in results()[kind]._document().blocks:
            if isinstance(block, Exhibit) and (cut := re.search(r"of ([\d,]+) rows", block.note)):
                assert block.whole and f"{len(block.whole()):,}" == cut[1], (kind, block.caption)
                checked += 1
    assert checked >= 8


def test_a_quoted_label_keeps_its_backticks_and_an_option_is_set_as_code():
    page = html.render_html(Document("T", [Paragraph('Coders confuse "`if`" with "if". Give `merge`.')]))
    assert "&quot;`if`&quot; with &quot;if&quot;. Give <code>merge</code>." in page
