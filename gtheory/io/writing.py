"""Writing files, but never in place of someone's work.

A file is replaced only if it is a result of the same kind with nothing filled in, or with `overwrite`. People correct
final labels by hand, which leaves no trace in a CSV file, so these are never replaced by others.
"""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gtheory.core.errors import GTheoryError, Note
from gtheory.core.wording import count, quote
from gtheory.io import seal, targets
from gtheory.io.export import apostrophe_notes, to_csv

_DECISION = re.compile("decision_*")  # the heading under which an adjudicator writes
# The column of answers in a table of final labels, spans or transcripts, with other headings by which it is known.
_FINAL = {"label": {"probability", "source"}, "text": {"agreement", "ties"}}
_FROM_PEOPLE = ("decision", "gold")  # the sources of the labels that a user gives, to replace the vote's


def _headings(content: bytes) -> list[str]:
    """Return a CSV file's headings. A row with more cells than there are headings, or fewer, raises a ValueError."""
    rows = csv.reader(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""))
    headings = next(rows, [])
    if any(len(row) != len(headings) for row in rows):
        raise ValueError("uneven rows")
    return headings


def _cells(content: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False)


def _is_as_assigned(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Say whether a plan could have written these ids: none is typed in, and no row is repeated or taken out."""
    for facet in old:
        others = old[facet][~old[facet].isin(new[facet])]
        if not others.str.fullmatch(rf"'?({re.escape(facet)})?\d+").all():
            return False
    is_even = any(old[facet].value_counts().nunique() == 1 for facet in old)  # every object gets as many labels
    return is_even and not old.duplicated().any()


def _is_same_table(old: bytes, new: bytes, is_sheet: bool) -> bool:
    """Say whether a CSV file has the new one's headings, to the byte, and nothing in the column to be filled in."""
    if old.partition(b"\n")[0] != new.partition(b"\n")[0]:
        return False
    headings = _headings(old)
    if headings != _headings(new):
        return False
    if not is_sheet and not any(map(_DECISION.fullmatch, headings)):
        return True
    before = _cells(old)
    after = _cells(new)
    blank = [name for name in after if (after[name] == "").all()]
    to_fill = [name for name in blank if _DECISION.fullmatch(name)]
    if blank and is_sheet and not to_fill:  # an assignment sheet, whose last column is for the scores
        return (before[blank[-1]] == "").all() and _is_as_assigned(before.iloc[:, :-1], after)
    return bool((before[to_fill] == "").all(axis=None))


def _check_answers_kept(path: Path, old: bytes, new: bytes) -> None:
    """Refuse to change final answers, but for a vote that the user has decided. The tables have the same headings."""
    headings = _headings(new)
    answer = next((name for name, others in _FINAL.items() if {name, *others} <= set(headings)), None)
    if answer is None:
        return
    before = _cells(old)
    after = _cells(new)
    answers = list(before.columns[: headings.index(answer) + 1])  # with the ids that stand before them
    is_lost = ~pd.MultiIndex.from_frame(before[answers]).isin(pd.MultiIndex.from_frame(after[answers]))
    if "source" in headings:
        ids = answers[:-1]
        decided = after[after["source"].isin(_FROM_PEOPLE)]
        is_decided = pd.MultiIndex.from_frame(before[ids]).isin(pd.MultiIndex.from_frame(decided[ids]))
        is_lost &= ~is_decided | before["source"].isin(_FROM_PEOPLE).to_numpy()  # an earlier decision may be corrected
    if is_lost.any():
        first = int(is_lost.argmax())
        keep = " To keep a correction, copy its row and the headings to a new file, and give that as `decisions`."
        raise GTheoryError(
            f"{path} has {count(int(is_lost.sum()), 'answer')} that this result lacks, such as "
            f"{quote(before[answer].iloc[first])} in row {first + 2}. That may be a correction by hand, so the file "
            "will not be overwritten. Choose another name, or replace it with `overwrite`."
            + (keep if headings[-3:] == ["probability", "source", "n"] else "")
        )


def _is_same_record(old: bytes, new: bytes) -> bool:
    """Say whether a JSON file is a result of the new one's kind, with no adjudicator's decision in it."""
    if not old.startswith(targets.JSON_OPENING):
        return False
    before = json.loads(old)
    after = json.loads(new)
    if before.keys() != after.keys() or before["kind"] != after["kind"]:
        return False
    rows = (row for name, table in before["results"].items() if name.endswith("adjudication") for row in table)
    return all(row[key] is None for row in rows for key in row if _DECISION.fullmatch(key))


def _is_replaceable(old: bytes, new: bytes, format: str, is_sheet: bool) -> bool:
    if format in seal.FORMATS:
        kind = seal.kind_of(old, format)
        return kind is not None and kind == seal.kind_of(new, format)
    try:
        if format == "json":
            return _is_same_record(old, new)
        return format == "csv" and _is_same_table(old, new, is_sheet)  # a coder's CoNLL looks just like ours
    except (ValueError, TypeError, AttributeError, csv.Error):  # it is not as we wrote it
        return False


def write_file(
    path: Path,
    content: bytes,
    inputs: Iterable[str | Path] = (),
    *,
    format: str = "csv",
    is_sheet: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a file, unless it would replace an input or someone's work. A sheet is a table for people to fill in."""
    targets.check_target(path, inputs)
    with targets.together(overwrite) as outputs, targets.writing(path):
        old = path.read_bytes() if path.exists() and not outputs.overwrite else b""
        if old and old != content:
            if not _is_replaceable(old, content, format, is_sheet):
                raise targets.refusal(path, format)
            if format == "csv" and not is_sheet:
                _check_answers_kept(path, old, content)
        outputs.add(path, content)


def write_sheet(path: Path, sheet: pd.DataFrame, inputs: Iterable[str | Path], overwrite: bool) -> list[Note]:
    """Write a table for people to fill in, and return the notes on any cells that had to be changed."""
    write_file(path, to_csv(sheet).encode(), inputs, is_sheet=True, overwrite=overwrite)
    return apostrophe_notes(sheet)
