"""Reading a path as text or TOML, with errors that name the file."""

import gzip
import os
import sys
import tomllib
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any, ParamSpec, TypeVar

from gtheory.core import limits
from gtheory.core.errors import DataError
from gtheory.core.wording import suggestion
from gtheory.io.foreign import check_format, check_not_binary

NAME_ENCODING = 'Save it as UTF-8, or name its `encoding`, such as "cp1252" or "utf-16".'
_SAVE_AS_UTF8 = "Save it as UTF-8."
_PIECE = 2**24  # bytes that are unpacked at a time
_SYSTEM_NAMES = ("__MACOSX", "Thumbs.db", "desktop.ini")

_Arguments = ParamSpec("_Arguments")
_Contents = TypeVar("_Contents")
_REMEMBERED: ContextVar[dict[object, Any] | None] = ContextVar("remembered", default=None)


@contextmanager
def read_once() -> Iterator[None]:
    """Within this, each file is read and parsed once, however many layouts are tried on it. So is standard input."""
    outer = _REMEMBERED.get()
    token = _REMEMBERED.set({} if outer is None else outer)
    try:
        yield
    finally:
        _REMEMBERED.reset(token)


def remembered(read: Callable[_Arguments, _Contents]) -> Callable[_Arguments, _Contents]:
    """Mark a step of reading whose result `read_once` keeps. Its callers must not change that result."""

    @wraps(read)
    def recall(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Contents:
        results = _REMEMBERED.get()
        if results is None:
            return read(*args, **kwargs)
        key = (read, args, *kwargs.items())
        if key not in results:
            results[key] = read(*args, **kwargs)
        contents: _Contents = results[key]
        return contents

    return recall


def is_stdin(path: Path) -> bool:
    return str(path) == "-"


def is_hidden(inner: PurePath) -> bool:
    """Say whether a path within a folder is one that a system or Excel keeps for itself."""
    return any(part.startswith((".", "~$")) or part in _SYSTEM_NAMES for part in inner.parts)


def files_under(folder: Path) -> list[Path]:
    """Return the files at any depth of a folder or a zip, in order and without the hidden ones."""
    return sorted(path for path in folder.rglob("*") if not is_hidden(path.relative_to(folder)) and not path.is_dir())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a file that is too large, and put the file's name before any error raised inside."""
    name = "Standard input" if is_stdin(path) else str(path)
    try:
        if not is_stdin(path):
            limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes", "Keep only the columns that you need.")
        yield
    except FileNotFoundError as error:
        nearby = os.listdir(path.parent) if os.path.isdir(path.parent) and os.access(path.parent, os.R_OK) else []
        raise DataError(f"There is no file {name}.{suggestion(path.name, nearby)}") from error
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror or error}.") from error
    except DataError as error:
        raise DataError(f"{name}: {error}") from error


def _unpacked(packed: bytes) -> bytes:
    """Return what a gzip file holds, up to the limit on a file's size."""
    content = bytearray()
    try:
        with gzip.open(BytesIO(packed)) as stream:
            while piece := stream.read(_PIECE):
                content += piece
                limits.check(len(content), limits.FILE_BYTES, "bytes when unpacked", "Keep only the columns you need.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"It cannot be unpacked as gzip ({error}). Download or pack it again.") from error
    return bytes(content)


@remembered
def _decoded(path: Path, encoding: str, is_data: bool) -> str:
    content = sys.stdin.buffer.read() if is_stdin(path) else path.read_bytes()
    if is_data and path.suffix.lower() == ".gz":
        content = _unpacked(content)
    if is_data:
        check_format(path, content)
    return content.decode(encoding)


def _text(path: Path, encoding: str, advice: str, is_data: bool) -> str:
    try:
        return _decoded(path, encoding, is_data)
    except UnicodeDecodeError as error:
        check_not_binary(path, error.object)
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"Line {line} is not {encoding} text. {advice}") from error


def read_exact_text(path: Path, encoding: str = "utf-8", advice: str = _SAVE_AS_UTF8) -> str:
    """Return any text, even XML, with its line ends and any byte-order mark, since offsets may count them."""
    return _text(path, encoding, advice, is_data=False)


def read_text(path: Path, encoding: str = "utf-8", advice: str = _SAVE_AS_UTF8) -> str:
    """Return the text without a byte-order mark. `advice` ends the error for bytes in another encoding."""
    return _text(path, encoding, advice, is_data=True).removeprefix("\ufeff")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        contents = tomllib.loads(text)
    except RecursionError as error:
        raise DataError(limits.TOO_DEEP) from error
    except ValueError as error:
        advice = "Text needs straight quotes, and a Windows path or other text with a backslash single ones."
        raise DataError(f"It is not valid TOML: {error}. {advice}") from error
    limits.check_nesting(contents)
    return contents


def full_names(paths: Iterable[Path]) -> tuple[str, ...]:
    """Return what a table keeps of the files that it was read from. Standard input is no file."""
    return tuple(str(path.absolute()) for path in paths if not is_stdin(path))


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return the shortest names that tell the files or folders apart."""
    stems = [Path(path).resolve().name.removesuffix(".zip") if path.is_dir() else path.stem for path in paths]
    with_folders = [f"{path.parent.name}/{path.stem}" for path in paths]
    whole = [str(path) for path in paths]
    for names in (stems, with_folders, whole):
        if len(set(names)) == len(names):
            return names
    raise DataError("The same file is given twice.")
