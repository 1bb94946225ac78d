"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from gtheory import limits
from gtheory.errors import DataError
from gtheory.io.table import Table, as_text

Record = dict[str, Any]
_BETWEEN = re.compile(r"[\s,]*")


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)  # ids stay as written
    place = 0
    while (gap := _BETWEEN.match(text, place)) and gap.end() < len(text):
        try:
            value, place = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise DataError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from error
        except RecursionError as error:
            raise DataError(limits.TOO_DEEP) from error
        limits.check_nesting(value)
        yield value


def _unwrap(value: Record) -> list[Any]:
    """The records of one JSON object: a list within it, its columns, or the object itself."""
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1 and "id" not in value:
        return lists[0]
    if value and all(isinstance(part, dict) for part in value.values()):
        keys = dict.fromkeys(key for part in value.values() for key in part)
        return [{"key": key} | {name: part.get(key) for name, part in value.items()} for key in keys]
    if all(isinstance(part, list) for part in value.values()) and len({len(part) for part in value.values()}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]


def parse_records(text: str) -> list[Record]:
    """The objects of a JSON array or of JSON Lines."""
    records = list(_values(text))
    if len(records) == 1:
        only = records[0]
        records = only if isinstance(only, list) else _unwrap(only) if isinstance(only, dict) else records
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise DataError(f'Record {number} is not a JSON object such as {{"item": "i1", "coder": "a", "score": 3}}.')
    return records


def _flatten(record: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + as_text(key), as_text(value)


def from_records(records: Sequence[Record]) -> Table:
    """A row a record. Inner objects give dotted names, and a list gives 'a|b'."""
    rows = [dict(_flatten(record)) for record in records]
    limits.check_columns(len(set().union(*rows)))
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    return Table(frame.where(frame.notna(), ""))
