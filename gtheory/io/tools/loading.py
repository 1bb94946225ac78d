"""From a path to the records of an export."""

from collections import Counter
from pathlib import Path

from gtheory.io import files
from gtheory.io.records import parse_records
from gtheory.io.table import as_text
from gtheory.io.tools.entries import Export


def load(path: Path, stem: str, encoding: str, sheet: str | int | None = None, most: int | None = None) -> Export:
    found = files.read_raw(path, sheet, encoding)
    if isinstance(found, str):
        with files.reading(path):
            return Export(stem, parse_records(found))
    seen: Counter[str] = Counter()
    names = []
    for name in map(str, found.frame.columns):  # a survey may give several questions one name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    rows = found.frame.iloc[:most].to_numpy(dtype=object)
    records = [dict(zip(names, map(as_text, row), strict=True)) for row in rows]
    return Export(stem, records, found.notes, found.decimal_comma, is_json=False)
