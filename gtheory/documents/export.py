"""Unrounded tables as CSV and JSON."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gtheory.wording import printable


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


def checksum(record: Mapping[str, Any]) -> str:
    """Of a record's content, whatever its spacing, its order of keys and its way of writing numbers."""

    def rounded(number: str) -> float:
        return float(f"{float(number):.10g}") + 0.0

    text = json.dumps([record[key] for key in ("inputs", "results", "notes")])
    content = json.loads(text, parse_float=rounded, parse_int=rounded)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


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
