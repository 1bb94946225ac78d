import json

import numpy as np
import pandas as pd
import pytest

import gtheory as gt
from tests.helpers import codes, crowd, near

TABLE = crowd(0, items=12, coders=3).round(2)[["item", "coder", "score"]]
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def study(data, design="item x coder", score="score", **options):
    return gt.gstudy(data, design, score=score, confidence=None, **options)


def variances(data, **options):
    return study(data, **options).components["raw_variance"].tolist()


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Ratings, round 2\n\nExported:,today,\n" + CLEAN,
    "title with a quotation mark": 'The 5" study\n"A title\nin two lines"\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "headers in another case": HEADER.upper() + "\n" + BODY,
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "unnamed index column": TABLE.to_csv(),
    "repeated header": CLEAN + HEADER + "\n",
    "percent signs": HEADER + "\n" + BODY.replace("\n", "%\n"),
    "marks for no value": CLEAN + "i1,c9,NA\ni2,c9,#DIV/0!\ni3,c9,n/a\ni4,c9,\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "totals row": CLEAN + "Total,,17.5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_as_people_save_them(write, form):
    assert variances(write(FORMS[form])) == near(variances(TABLE))
    assert variances(gt.read(write(FORMS[form]))) == near(variances(TABLE))


def test_what_is_left_out_is_said(write):
    with pytest.warns(gt.GTheoryWarning, match="totals row"):
        assert {"title_rows", "totals_row"} <= codes(study(write("Title\n" + CLEAN + "Total,,3\n")))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "i1,c9,good\n", r'"good" \(row 38\)'),
        (CLEAN + "i1,c9,3,5\n", "Row 38 has more cells"),
        (CLEAN + 'i1,c9,"3\n', "row 38 is never closed"),
        (CLEAN + "i1,c9,1_0\n", '"1_0"'),
        ('item,coder,score\na,x,"1,234"\na,y,12\n', "thousands"),
        ("item,coder,score\na,x,75%\na,y,0.8\n", "percentages"),
        ("item,coder,score,score\na,x,1,2\n", "Several columns are called"),
        (HEADER, "no rows"),
        (CLEAN.replace(".", ","), "Row 2 has more cells.*decimal comma"),
        ("Who,Who,What\n" + CLEAN, "header takes two rows"),
        ("", "empty"),
    ],
)
def test_what_is_unclear_is_refused(write, text, words):
    with pytest.raises(gt.DataError, match=words):
        study(write(text))


def test_notes_on_reading_travel_with_the_frame(write):
    frame = gt.read(write("Title\n" + CLEAN))
    frame.attrs = json.loads(json.dumps(frame.attrs))  # as pandas saves them with Parquet
    assert "title_rows" in codes(study(frame[frame["item"] != "i0000"]))


def test_encoding(write):
    path = write(CLEAN.replace("c01", "Zoë"), encoding="cp1252")
    with pytest.raises(gt.DataError, match="encoding"):
        gt.read(path)
    assert "Zoë" in set(gt.read(path, encoding="cp1252")["coder"])


def test_ids_are_text(write):
    ids = ["007", "7", "1.10", "1.1", "NA"]
    rows = [(item, coder, k * (coder + 1)) for k, item in enumerate(ids) for coder in (1, 2)]
    path = write("item,coder,score\n" + "".join(f"{i},{c},{s}\n" for i, c, s in rows))
    assert study(path).n["item"] == study(gt.read(path)).n["item"] == 5 and gt.read(path)["score"].sum() == 50
    lines = "".join(
        f'{{"item": {item}, "coder": {coder}, "score": {coder}}}\n' for item in ("1.10", "1.1") for coder in (1, 2)
    )
    assert study(write(lines, "data.jsonl")).n["item"] == 2


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.json", "a.JSONL", "b.json", "a.parquet", "a.sav", "a.dta"])
def test_formats(tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".xlsx", ".ods"):
        TABLE.to_excel(path, index=False, startrow=2, startcol=1)
    elif name == "b.json":
        path.write_text(json.dumps({"ratings": TABLE.to_dict("records")}))
    elif "json" in name.lower():
        TABLE.to_json(path, orient="records", lines=name == "a.JSONL")
    elif name == "a.parquet":
        pytest.importorskip("pyarrow")
        TABLE.to_parquet(path)
    else:
        getattr(pytest.importorskip("pyreadstat"), f"write_{path.suffix[1:]}")(
            TABLE.astype({"item": object, "coder": object}), str(path)
        )
    assert variances(path) == near(variances(TABLE))
    path.write_bytes(b"{not a table")
    with pytest.raises(gt.DataError, match=name):
        gt.read(path)


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["words"]}).to_excel(book, sheet_name="Cover", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False)
    assert variances(gt.read(tmp_path / "a.xlsx", sheet="Data")) == near(variances(TABLE))
    with pytest.raises(gt.DataError, match='not "Data"'):
        study(tmp_path / "a.xlsx")


def test_wide_tables(write):
    wide = TABLE.pivot(index="item", columns="coder", values="score")
    assert variances(gt.read(write(wide.to_csv(index=False)), wide="coder")) == near(variances(TABLE))
    assert variances(gt.read(write(wide.assign(Mean=0).to_csv()), wide="coder", keep="item")) == near(variances(TABLE))
    with pytest.raises(gt.DataError, match="looks like ids"):
        variances(gt.read(write(wide.to_csv()), wide="coder"))
    for name in ("Notes", "why"):
        with pytest.raises(gt.DataError, match=f'"{name}" looks like remarks'):
            variances(gt.read(write(wide.assign(**{name: "unsure"}).to_csv()), wide="coder", keep="item"))
    printed = gt.read(
        write("sound,A_broad,A_narrow,B_broad\ns,90%,70%,85%\nS,80%,60%,75%\n"), wide="{team}_{scheme}", keep="sound"
    )
    assert printed.iloc[1].tolist() == ["s", "A", "narrow", "70%"] and len(printed) == 6
    with pytest.raises(gt.DataError, match="fits.*or as"):
        gt.read(write("A_b_c,B_b\n1,2\n"), wide="{team}_{scheme}")


def test_one_file_per_coder(write):
    paths = [
        write(rows[["item", "score"]].to_csv(index=False), f"{coder}.csv") for coder, rows in TABLE.groupby("coder")
    ]
    assert variances(paths, design="item x file") == near(variances(TABLE))


def test_a_result_does_not_follow_later_changes_to_the_table():
    table = pd.DataFrame({"item": np.arange(60) // 3, "coder": np.arange(60) % 3, "score": np.arange(60.0) % 7})
    g = study(table)
    before = g.diagnose(object="item").levels
    table.loc[:, "score"], table.loc[:, "coder"] = 0.0, 0
    assert g.diagnose(object="item").levels.equals(before)
