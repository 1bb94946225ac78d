"""Files are written whole or not at all, and never in place of someone's work."""

import csv
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from gtheory.analyses.seal import is_intact
from gtheory.decisions.assignment import level_names
from gtheory.documents.export import to_csv
from gtheory.errors import GTheoryError
from gtheory.targets import check_target, writing

_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how Word and Excel files begin, new or old and locked
_OPENING = 50  # rows that are enough to know a table by; a convention
# Every table of results has one of these headings, and a sheet, which holds ids and answers, has none.
_COMPUTED = re.compile(
    r"(.+_)?(estimate|variance|low|high|df|std_error|p_value|share|kappa|alpha|ceiling|mean_square|n_labels)"
    r"|n|n_.+|column|effect|remedy|probability|nested_in|design|.+_percent|.+ x .+"
)


def _is_own_table(text: str) -> bool:
    """Whether this is a table that is none of our results, as a sheet with the user's own ids is."""
    for separator in ",;\t":
        with suppress(csv.Error):
            rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) if row][:_OPENING]
            headings = max(rows, key=lambda row: len(set(row) - {""}) > 1, default=[])  # the first, under any title
            if len(headings) > 1 and sum(len(row) == len(headings) for row in rows) > max(len(rows) / 2, 1):
                # The last heading tells little, since it may name a score such as n_errors.
                return headings[-1] != "share" and not any(map(_COMPUTED.fullmatch, headings[:-1]))
    return False


def _is_sheet(start: bytes, suffix: str) -> bool:
    """Whether a file opens as a sheet does: with levels such as coder01 under the heading coder, or with any ids."""
    text = re.sub("[\0\ufeff\ufffd]", "", start.decode(errors="ignore"))
    if suffix.lower() in (".csv", ".tsv") and not text.lstrip().startswith(("{", "<")) and _is_own_table(text):
        return True
    rows = [re.split("[,;\t]", line) for line in text.replace('"', "").splitlines()]
    headings = next((set(row) for row in rows if len(set(row) - {""}) > 1), set())
    levels = [
        (named[1], cell)
        for row in rows[1:]
        for cell in row
        if len(row) > 1 and (named := re.fullmatch(r"(.{1,100}?)\d+", cell)) and named[1] in headings
    ]
    # A table of results has a row for each level of one facet. A sheet has more facets, or repeats its levels.
    return len(dict(levels)) > 1 or len(set(levels)) < len(levels)


def _is_empty_sheet(content: bytes) -> bool:
    """Whether these are the very bytes of a blank sheet whose levels run in regular order, which shows any edit."""
    try:
        found = pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False)
    except ValueError:
        return False
    if found.empty or found.shape[1] < 2:
        return False
    for facet in found.columns[:-1]:
        codes, levels = pd.factorize(found[facet])
        run = int(codes.astype(bool).argmax()) or 1
        if len(codes) % (run * len(levels)):
            return False
        found[facet] = level_names(facet, np.arange(len(codes)) // run % len(levels))
    return to_csv(found.assign(**{found.columns[-1]: np.nan})).encode() == content


def _check_no_work(path: Path, content: bytes, is_sheet: bool) -> None:
    """A sheet replaces only an empty sheet. Other output also replaces what is no sheet, or is headed as it is.

    A Word or Excel file replaces, or is replaced, only where the old file is a result of ours that nobody has changed.
    """
    with path.open("rb") as stream:
        start = stream.read(20_000)
        if start and (start.startswith(_OFFICE) or content.startswith(_OFFICE)):
            if is_intact(path):
                return
            raise GTheoryError(
                f"{path} is not an untouched result of gtheory and may hold someone's work, so it will not be "
                "overwritten. Move it, or choose another name."
            )
        is_alike = start.partition(b"\n")[0] == content[:20_001].partition(b"\n")[0]
        if not start or (not is_sheet and (is_alike or not _is_sheet(start, path.suffix))):
            return
        old = start + stream.read()
    if old != content and not ((is_alike or not is_sheet) and _is_empty_sheet(old)):
        raise GTheoryError(
            f"{path} is not an empty sheet of this plan and may hold someone's work, so it will not be overwritten. "
            "Move it, or choose another name."
        )


def write_file(path: Path, content: bytes, inputs: Iterable[str | Path] = (), is_sheet: bool = False) -> None:
    check_target(path, inputs)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".gtheory-{uuid.uuid4().hex}")
    with writing(path):
        try:
            if target.exists():
                _check_no_work(path, content, is_sheet)
                draft.touch()
                shutil.copymode(target, draft)
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
