"""Checks of where output is to go, which can be made before any work is done."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gtheory.errors import GTheoryError
from gtheory.wording import quoted

IMAGES = ("png", "svg", "pdf")
OFFICE = ("docx", "xlsx")
_EXTENSIONS = {"txt": "text", "md": "markdown", "tex": "latex", "htm": "html"} | {
    k: k for k in ("csv", "json", "html", *OFFICE, *IMAGES, "conll", "toml")
}


def format_of(path: Path) -> str:
    if (extension := path.suffix.lower()[1:]) not in _EXTENSIONS:
        raise GTheoryError(
            f"The format of {path.name} is not known from its name. End it in "
            f"{quoted((f'.{e}' for e in _EXTENSIONS), 'or', len(_EXTENSIONS))}."
        )
    return _EXTENSIONS[extension]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GTheoryError(f"{path} cannot be written: {error.strerror or error}.") from error


def check_target(path: Path, inputs: Iterable[str | Path]) -> None:
    with writing(path):
        if not path.parent.is_dir():
            raise OSError(f"there is no folder {path.parent}")
        if not path.exists():
            return
        if not path.is_file():
            raise OSError("it is not a file")
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise GTheoryError(
                f"{path} is one of the inputs, or a sheet written with them, and will not be overwritten. "
                "Choose another name."
            )
        if not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
            raise OSError("it is read-only. Choose another name, or make it writable")


def check_apart(*paths: str | os.PathLike[str] | None) -> None:
    """Refuse two outputs of one run that are the same file."""
    real = [os.path.realpath(os.path.expanduser(path)) for path in paths if path is not None]
    if len(set(real)) < len(real):
        raise GTheoryError(
            f"{max(real, key=real.count)} would be written twice. The output and each sheet in `assignments` must be "
            "different files."
        )
