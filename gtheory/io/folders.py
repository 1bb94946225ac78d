"""Which files of a corpus are whose."""

from collections.abc import Sequence
from pathlib import Path

from gtheory.errors import DataError
from gtheory.io.table import as_text
from gtheory.wording import join, quote


def files_in(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    """By their path within the folder, without the suffix. Hidden files are no data."""
    found: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        if path.suffix.lower() not in suffixes or path.is_dir() or any(part.startswith(".") for part in inner.parts):
            continue
        if (other := found.setdefault(as_text(inner.with_suffix("").as_posix()), path)) != path:
            raise DataError(f"{other} and {path} would be the same document. Move one of them away.")
    return found


def coders_in(folders: Sequence[tuple[str, Path]], suffixes: Sequence[str]) -> dict[str, dict[str, Path]]:
    """A folder for each coder, or one folder that holds only such folders, which have a document in common."""
    coders = {name: files_in(folder, suffixes) for name, folder in folders}
    for name, folder in folders:
        if not coders[name]:
            raise DataError(f"The folder {quote(folder)} holds no {join(suffixes, 'or')} file.")
    (only, *others) = coders.values()
    if others or not all("/" in doc for doc in only):
        return coders
    inner: dict[str, dict[str, Path]] = {}
    for name, path in only.items():
        coder, _, doc = name.partition("/")
        inner.setdefault(coder, {})[doc] = path
    return inner if len(set().union(*inner.values())) < len(only) else coders
