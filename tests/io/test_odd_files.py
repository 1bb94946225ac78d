import pytest

import gtheory as gt
from gtheory.core import limits
from tests.helpers import run


def test_a_tilde_may_be_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$x.xlsx").write_bytes(b"\x03abc" + b" " * 160)
    with pytest.raises(gt.DataError, match="lock file"):
        gt.read("~$x.xlsx")
    gt.from_components({"a": 1, "b": 1, "a x b": 1}, "a x b").save("~$g.json")
    assert run("dstudy", "~$g.json", "--object", "a", "--n", "b=2").exit_code == 0


def test_long_headers_are_read_up_to_the_limit(tmp_path):
    def wide(columns, heading):
        names = [f"{heading}{k}" for k in range(columns)]
        (tmp_path / "w.csv").write_text(",".join(names) + ("\n" + ",".join("1" * columns)) * 2)
        return gt.read(tmp_path / "w.csv")

    assert wide(300, "q" * 500).shape == (2, 300)
    with pytest.raises(gt.DataError, match="Too many columns"):
        wide(limits.COLUMNS + 1, "q")


@pytest.mark.parametrize("depth", [101, 900, 5_000])
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
def test_deep_json_is_refused(depth, brackets, tmp_path):
    (path := tmp_path / "d.json").write_text('[{"a":' + brackets[0] * depth + "1" + brackets[1] * depth + "}]")
    for call in (gt.read, gt.load, lambda path: gt.read(path, tool="label-studio")):
        with pytest.raises(gt.DataError, match="limit is 100"):
            call(path)


@pytest.mark.parametrize("mark", "-=_*~")
def test_a_rule_of_any_mark_is_no_row(mark, tmp_path):
    rule = ",".join([mark * 5] * 3)
    (tmp_path / "ruled.csv").write_text(f"item,coder,label\n{rule}\n1,a,x\n1,b,y\n{rule}\n")
    assert list(gt.read(tmp_path / "ruled.csv")["label"]) == ["x", "y"]
