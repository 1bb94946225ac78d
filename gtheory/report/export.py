"""Unrounded tables as CSV and JSON, and files that are written whole or not at all."""

import math
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtheory.errors import GTheoryError
from gtheory.report.document import printable


def free_name(name: str, taken: Iterable[Any]) -> str:
    """A column name that the user's own names leave free."""
    names = set(taken)
    while name in names:
        name += "_"
    return name


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with a named index as its first column."""
    if frame.index.name is None:
        return frame.reset_index(drop=True)
    return frame.rename_axis(free_name(frame.index.name, frame.columns)).reset_index()


def plain(value: Any) -> Any:
    """Values that JSON can hold, with None for an undefined number."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        return [plain(row) for row in flat(value).to_dict("records")]
    if isinstance(value, Mapping):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, range):
        return f"{value[0]}..{value[-1]}" if value.step == 1 else list(value)
    return [plain(part) for part in value] if isinstance(value, Iterable) else str(value)


def _inert(cell: Any) -> Any:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = re.match(r"\s*[=+\-@]", cell) and not re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return ("'" if is_formula else "") + printable(cell, keep_lines=True)


def to_csv(frame: pd.DataFrame) -> str:
    table = flat(frame).rename(columns=_inert)
    for name in [name for name, kind in table.dtypes.items() if kind.kind not in "iufb"]:
        table[name] = table[name].map(_inert)
    return table.to_csv(index=False, lineterminator="\n")


def check_target(path: Path, inputs: Iterable[str | Path]) -> None:
    if not path.parent.is_dir():
        raise GTheoryError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise GTheoryError(f"{path} cannot be written: it is not a file.")
    if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise GTheoryError(f"{path} is one of the inputs, and will not be overwritten. Choose another name.")


def write_file(path: Path, content: bytes, inputs: Iterable[str | Path] = ()) -> None:
    check_target(path, inputs)
    target = path.resolve()
    draft = target.with_name(f".gtheory-{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise GTheoryError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
