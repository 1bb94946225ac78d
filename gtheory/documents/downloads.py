"""Whole tables as files that a page carries inside itself."""

import base64
import io
import re
import zipfile
from dataclasses import dataclass

import pandas as pd

from gtheory.documents import export

_PLAIN_BYTES = 200_000  # a larger file is zipped
_BYTES_A_CELL = 2  # that a large zipped table is thought to need at least, so that a hopeless one is not written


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


def download(title: str, frame: pd.DataFrame, room: int) -> Download | None:
    """The table as CSV, or None if that takes more than `room` bytes."""
    if frame.size * _BYTES_A_CELL > room:
        return None
    stem = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:60] or "table"
    content = export.to_csv(frame).encode(errors="backslashreplace")
    if is_zipped := len(content) > _PLAIN_BYTES:
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{stem}.csv"), content, zipfile.ZIP_DEFLATED)
        content = stream.getvalue()
    if len(content) > room:
        return None
    ending, kind = ("zip", "application/zip") if is_zipped else ("csv", "text/csv;charset=utf-8")
    address = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return Download(f"{stem}.{ending}", address, len(content), is_zipped)
