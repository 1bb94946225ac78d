"""The seal on our Word and Excel files, by which an untouched result is told from someone's work.

It is a digest of the file's other parts, kept among its properties. Saving the file from any editor breaks it.
"""

import hashlib
import io
import zipfile
import zlib
from pathlib import Path

_PROPERTIES = "docProps/core.xml"
_LARGEST = 100_000  # bytes of properties; ours are far fewer
_OPENING = "Written by gtheory. Seal: "
UNSEALED = _OPENING + "none"


def _seal(archive: zipfile.ZipFile) -> bytes:
    parts = sorted((p.filename, p.CRC, p.file_size) for p in archive.infolist() if p.filename != _PROPERTIES)
    return (_OPENING + hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]).encode()


def sealed(content: bytes) -> bytes:
    """Of a file that has UNSEALED among its properties."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.infolist():
            data = old.read(part)
            new.writestr(part, data.replace(UNSEALED.encode(), _seal(old)) if part.filename == _PROPERTIES else data)
    return stream.getvalue()


def is_intact(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_PROPERTIES) as properties:
            return _seal(archive) in properties.read(_LARGEST)
    except (zipfile.BadZipFile, KeyError, RuntimeError, EOFError, ValueError, zlib.error):
        return False
