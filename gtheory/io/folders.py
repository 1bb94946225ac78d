"""A folder or a zip, as the files of data in it. They are then read as if each had been named."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote, quoted
from gtheory.design.roles import says, words_of
from gtheory.io.foreign import FROM_INCEPTION, check_format
from gtheory.io.formats import TABLE_SUFFIXES
from gtheory.io.paths import files_under, reading
from gtheory.io.table import Table

# More words that show a file to be no coder's if they are its whole name, and words that say nothing. Conventions.
_ALSO_SETTLED = {"golden", "final", "combined", "prediction"}
_FILLERS = {"ground", "standard", "label", "annotation", "answer", "score", "vote", "model", "v"}


def _is_no_coder(file: Path) -> bool:
    """Say whether a file's whole name is that of settled answers, as gold.csv is and ann_final.csv is not."""
    words = {word for word in words_of(file.stem) if not word.isdecimal()} - _FILLERS
    return bool(words) and all(says(word, "settled") for word in words - _ALSO_SETTLED)


def _names(files: Sequence[Path], folder: Path) -> str:
    return quoted([file.relative_to(folder).as_posix() for file in files])


def _no_data(folder: Path, files: Sequence[Path]) -> DataError:
    """Say what a folder holds in place of data. A known format is refused by its name."""
    if not files:
        return DataError(f"{folder} holds no files.")
    with reading(files[0]):
        check_format(files[0], files[0].read_bytes())
    return DataError(f"{folder} holds no table or export, only {_names(files, folder)}. Export them as CSV or JSON.")


def _data_files(folder: Path) -> tuple[list[Path], list[Note]]:
    """Return the files of data that lie nearest the top of a folder, with notes on what was read and what was not."""
    files = files_under(folder)
    limits.check(len(files), limits.FOLDER_FILES, f"files in {folder}", "Give only the folder that holds the labels.")
    if any(file.match("exportedproject*.json") for file in files):
        raise DataError(
            f"{folder} is a project's backup, with no annotations in a format that is read. {FROM_INCEPTION}"
        )
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    data = tables or [file for file in files if file.suffix.lower() == ".txt" and file.stem.lower() != "readme"]
    if not data:
        raise _no_data(folder, files)
    data = [file for file in data if file.stat().st_size] or data
    top = min(len(file.parts) for file in data)
    chosen = [file for file in data if len(file.parts) == top]
    skipped = sorted(set(files) - set(chosen))
    settled = [] if all(map(_is_no_coder, chosen)) else list(filter(_is_no_coder, chosen))
    chosen = [file for file in chosen if file not in settled]
    notes = [
        Note(
            "folder_read",
            f"Read {count(len(chosen), 'file')} in {quote(folder.absolute().name)}: {_names(chosen, folder)}.",
        )
    ]
    if settled:
        message = f"Left out {_names(settled, folder)}, as the name is not a coder's. To read it too, name each file."
        notes.append(Note("folder_no_coder", message, warning=True))
    if skipped:
        message = (
            f"Not read in {quote(folder.absolute().name)}, as empty, no table or in a deeper folder: "
            f"{_names(skipped, folder)}. To choose the files yourself, name each one."
        )
        notes.append(Note("folder_skipped", message, warning=True))
    return chosen, notes


def unfolded(paths: Sequence[Path]) -> tuple[list[Path], list[Note]]:
    """Put its files of data in the place of each folder."""
    named = []
    sizes: Counter[Path] = Counter()
    notes = []
    for path in paths:
        if path.is_dir():
            files, folder_notes = _data_files(path)
            named += files
            sizes.update(file.parent for file in files)
            notes += folder_notes
        else:
            named.append(path)
    if len(sizes) > 1 and max(sizes.values()) > 1:
        raise DataError(
            f"The folders {quoted(map(str, sizes))} hold {sizes.total():,} files, so a coder may be a folder or a "
            "file. Give one folder with a file for each coder. If a column names the coders, name each file."
        )
    return named, notes


def check_alike(tables: Sequence[Table], names: Sequence[str]) -> None:
    """Refuse a folder in which a file has columns of its own, other than remarks. It may be a saved result."""
    for table, name in zip(tables, names, strict=True):
        others = [other for other in tables if other is not table]
        own = [str(column) for column in table.frame if all(other.find(column) is None for other in others)]
        if own := [column for column in own if not says(column, "remark")]:
            raise DataError(
                f"Of the folder's files, only {quote(name)} has {quoted(own)}, so it may be another kind of table. "
                "Move it out of the folder, or name each file that is to be read."
            )
