"""The seal by which an untouched result is told from someone's work.

It names the kind of result and holds a digest of the rest of the file, so any edit breaks it. CSV, JSON and CoNLL are
read by programs, and have no place for one.
"""

import hashlib
import io
import re
import shutil
import zipfile
import zlib

_OPENING = "Written by gtheory"
_SEAL = re.compile(rf"{_OPENING} \(([a-z_ ]+)\)\. Seal: [0-9a-f]{{16}}".encode())
_TAIL = 300  # bytes at the end of a file, within which its seal lies
_PROPERTIES = "docProps/core.xml"
_LARGEST = 100_000  # bytes of properties; ours are far fewer
_LINES = {
    "text": b"\n%b\n",
    "markdown": b"\n<!-- %b -->\n",
    "html": b"<!-- %b -->\n",
    "svg": b"<!-- %b -->\n",
    "latex": b"%% %b\n",
    "pdf": b"%% %b\n",
    "toml": b"# %b\n",
}
_ENDINGS = {"pdf": b"startxref", "png": b"\0\0\0\0IEND"}  # these must come last, so the seal goes before them
OFFICE = ("docx", "xlsx")
FORMATS = (*_LINES, "png", *OFFICE)
UNSEALED = f"{_OPENING}. Seal: none"


def _seal(kind: str, content: bytes) -> bytes:
    return f"{_OPENING} ({kind}). Seal: {hashlib.sha256(content).hexdigest()[:16]}".encode()


def _comment(seal: bytes, format: str) -> bytes:
    """Write the seal as a comment of this format."""
    if format != "png":
        return _LINES[format] % seal
    data = b"Comment\0" + seal
    chunk = b"tEXt" + data
    return len(data).to_bytes(4, "big") + chunk + zlib.crc32(chunk).to_bytes(4, "big")


def _office_seal(kind: str, archive: zipfile.ZipFile) -> bytes:
    """Make the seal of a Word or Excel file from all its parts but the properties, which will hold it."""
    parts = [(part.filename, part.CRC, part.file_size) for part in archive.infolist() if part.filename != _PROPERTIES]
    return _seal(kind, ascii(sorted(parts)).encode())


def _sealed_office(content: bytes, kind: str) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.infolist():
            if part.filename == _PROPERTIES:
                new.writestr(part, old.read(part).replace(UNSEALED.encode(), _office_seal(kind, old)))
                continue
            with old.open(part) as source, new.open(part, "w") as copy:  # a sheet may be too large to hold whole
                shutil.copyfileobj(source, copy)
    return stream.getvalue()


def sealed(content: bytes, format: str, kind: str) -> bytes:
    """Add the seal, if the format takes one. A Word or Excel file must have UNSEALED among its properties."""
    if format not in FORMATS:
        return content
    if format in OFFICE:
        return _sealed_office(content, kind)
    place = content.rindex(_ENDINGS[format]) if format in _ENDINGS else len(content)
    return content[:place] + _comment(_seal(kind, content), format) + content[place:]


def _office_kind(content: bytes) -> str | None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(_PROPERTIES) as properties:
            seal = _SEAL.search(properties.read(_LARGEST))
            if not seal:
                return None
            kind = seal[1].decode()
            return kind if seal[0] == _office_seal(kind, archive) else None
    except (zipfile.BadZipFile, KeyError, RuntimeError, EOFError, ValueError, zlib.error):
        return None


def kind_of(content: bytes, format: str) -> str | None:
    """Return the kind of result that a file holds, or None if it has no seal or was changed since."""
    if format in OFFICE:
        return _office_kind(content)
    seal = _SEAL.search(content[-_TAIL:])
    if not seal:
        return None
    kind = seal[1].decode()
    before, _, after = content.rpartition(_comment(seal[0], format))
    return kind if seal[0] == _seal(kind, before + after) else None
