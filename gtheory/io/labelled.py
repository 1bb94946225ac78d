"""SPSS and Stata files, whose values are codes that may carry labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gtheory.io.codebook import Codebook
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import count, quoted

_SCALES = {"nominal": "nominal", "ordinal": "ordinal", "scale": "interval"}


def _is_declared_missing(values: pd.Series, ranges: Sequence[Any]) -> pd.Series:
    found = pd.Series(False, index=values.index)
    for span in ranges:
        found |= values == span["lo"] if span["lo"] == span["hi"] else values.between(span["lo"], span["hi"])
    return found


def _labelled(column: pd.Series, labels: Mapping[Any, str], measure: str) -> tuple[pd.Series, Codebook | None]:
    """Labels in place of codes. A code without a label stands for itself, and codes that share one stay apart."""
    names = {code: as_text(labels.get(code)) or as_text(code) for code in {*labels, *column.dropna().unique()}}
    uses = Counter(names.values())
    is_whole = all(uses[name] == 1 and name != as_text(code) for code, name in names.items())
    for code, name in names.items():
        if uses[name] > 1 and name != as_text(code):
            names[code] = f"{name} ({as_text(code)})"
    cells = column.map(names).astype(object)
    if any(isinstance(code, str) for code in names):
        return cells, None
    scale = _SCALES.get(measure, None if is_whole else "interval")
    return cells, Codebook({names[code]: float(code) for code in sorted(names)}, scale)


def read_labelled(path: Path, is_spss: bool) -> Table:
    import pyreadstat

    frame, meta = pyreadstat.read_sav(str(path), user_missing=True) if is_spss else pyreadstat.read_dta(str(path))
    books: dict[str, Codebook] = {}
    blanked = {}
    for name in frame.columns:
        ranges, labels = meta.missing_ranges.get(name, ()), meta.variable_value_labels.get(name, {})
        if ranges and (absent := _is_declared_missing(frame[name], ranges)).any():
            frame[name], blanked[name] = frame[name].mask(absent), int(absent.sum())
        # Stata's labels for missing values have letters for codes.
        codes = pd.Series([code for code in labels if is_spss or not isinstance(code, str)])
        if len(codes) and len(codes := codes[~_is_declared_missing(codes, ranges)]):
            measure = meta.variable_measure.get(name, "") if is_spss else ""
            frame[name], book = _labelled(frame[name], {code: labels[code] for code in codes}, measure)
            books |= {name: book} if book else {}
    found = f"The file declares {count(sum(blanked.values()), 'value')} in {quoted(blanked)} missing"
    notes = (Note("declared_missing", f"{found}. Such values were read as blank."),) if blanked else ()
    return Table(frame, notes, codebooks=books)
