"""Whole tables as files that a page carries inside itself."""

import base64
import io
import re
import zipfile
import zlib
from dataclasses import dataclass

import pandas as pd

from gtheory.documents import export

_PLAIN_BYTES = 200_000  # a larger file is zipped
_SAMPLE = 5000  # rows, from which the size of a long table is foretold, so that a hopeless one is not written


@dataclass(frozen=True)
class Download:
    name: str
    address: str  # a data URI
    size: int  # bytes
    is_zipped: bool


def with_keys(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with what names its rows as its first columns."""
    if frame.index.nlevels == 1:
        return export.flat(frame)
    return frame.reset_index(names=[export.free_name(str(name), frame.columns) for name in frame.index.names])


def _csv(frame: pd.DataFrame) -> bytes:
    return export.to_csv(frame).encode(errors="backslashreplace")


def download(title: str, frame: pd.DataFrame, room: int) -> Download | None:
    """The table as CSV, or None if that takes more than `room` bytes."""
    if len(frame) > _SAMPLE and len(zlib.compress(_csv(frame.head(_SAMPLE)), 1)) * len(frame) / _SAMPLE > room:
        return None
    stem = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:60] or "table"
    content = _csv(frame)
    if is_zipped := len(content) > _PLAIN_BYTES:
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{stem}.csv"), content, zipfile.ZIP_DEFLATED, 1)
        content = stream.getvalue()
    if len(content) > room:
        return None
    ending, kind = ("zip", "application/zip") if is_zipped else ("csv", "text/csv;charset=utf-8")
    address = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return Download(f"{stem}.{ending}", address, len(content), is_zipped)
