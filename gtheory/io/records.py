"""Reading JSON and JSON Lines as a table with a row for each record."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote, quoted
from gtheory.design.roles import part_of, role, words_of
from gtheory.io.numbers import looks_numeric
from gtheory.io.paths import remembered
from gtheory.io.table import Table, as_text, dense, sparse

Record = dict[str, Any]

# A table of more cells than this, under a tenth of them filled, stores no blanks. Both affect only memory.
_DENSE_CELLS = 10_000_000
_RARE = 10
_INNER_ID = re.compile(r"\.[^.]*\d[^.]*\.")  # in a dotted name, as in "state.17.time"
_VALUE_START = re.compile(r"[^\s,]")


class Listed(str):
    """A list as the text 'a|b', which remembers its parts."""

    parts: list[Any]


def _values(text: str) -> Iterator[Any]:
    """Yield each JSON value in the text. Numbers stay text, so that ids stay as they were written."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    place = 0
    while start := _VALUE_START.search(text, place):
        try:
            value, place = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise DataError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from error
        except RecursionError as error:
            raise DataError(limits.TOO_DEEP) from error
        limits.check_nesting(value)
        yield value


def _kind(value: object) -> object:
    return looks_numeric(value) if isinstance(value, str) else type(value)


def _is_mixed(groups: Iterable[Iterable[object]]) -> bool:
    """Say whether most groups hold values of several kinds, as a record does and a column does not."""
    mixed = [len({_kind(value) for value in group if value not in (None, "")}) > 1 for group in groups]
    return 2 * sum(mixed) > len(mixed)


def _id_likeness(keys: Iterable[str]) -> int:
    """Rate how much keys look like ids: 2 if all are numbers, 1 if all hold a digit, and otherwise 0."""
    return min((2 if key.isdecimal() else bool(re.search(r"\d", key)) for key in keys), default=0)


def _keyed_records(outer: dict[str, Record]) -> tuple[list[Record], list[Note]]:
    """Make rows of an object of objects, whose outer keys are the ids of records or else the names of columns."""
    inner = list(dict.fromkeys(key for part in outer.values() for key in part))
    limits.check_columns(min(len(outer), len(inner)))
    limits.check(len(outer) * len(inner), limits.ROWS, "cells", "Save it as a list of records, one for each label.")
    by_outer_key = (part.values() for part in outer.values())
    by_inner_key = ((part.get(key) for part in outer.values()) for key in inner)
    evidence = _is_mixed(by_outer_key) - _is_mixed(by_inner_key)
    if not evidence:
        evidence = _id_likeness(outer) - _id_likeness(inner)
    outer_are_rows = evidence > 0 if evidence else len(outer) > len(inner) and _id_likeness(inner) < 2
    row_keys = list(outer) if outer_are_rows else inner
    column_keys = inner if outer_are_rows else list(outer)
    name = "key"
    while name in column_keys:
        name = f"_{name}"
    if outer_are_rows:
        rows = [{name: key} | part for key, part in outer.items()]
    else:
        rows = [{name: key} | {column: part.get(key) for column, part in outer.items()} for key in inner]
    message = (
        f'The keys {quoted(row_keys, most=3)} were read as rows, in the column "{name}", and '
        f"{quoted(column_keys, most=3)} as columns. If it is the other way round, save the file as a list of records."
    )
    return rows, [Note("json_keys", message, warning=not evidence and outer_are_rows)]


def _are_keyed_twice(outer: dict[str, Record]) -> bool:
    """Say whether each object holds records under ids: keys that are numbers, or that most other objects lack."""
    keys = [key for part in outer.values() for key in part]
    records = [record for part in outer.values() for record in part.values()]
    if not records or not all(isinstance(one, dict) and not one.keys() & {"key", "subkey"} for one in records):
        return False
    return _id_likeness(keys) == 2 or 2 * len(keys) < len(set(keys)) * len(outer)


def _twice_keyed_records(outer: dict[str, Record]) -> tuple[list[Record], list[Note]]:
    """Make a row of each record that lies under two ids."""
    cells = [(key, inner, record) for key, part in outer.items() for inner, record in part.items()]
    shared = set.intersection(*(set(words_of(inner)) for _, inner, _ in cells))
    fields = {field for _, _, record in cells for field in record}
    name = min((word for word in shared - fields if role(word) == "coder"), default="subkey")  # worker, for worker_7
    rows = [{"key": key, name: inner} | record for key, inner, record in cells]
    message = f'Each record lies under two keys, which are in the columns "key" and "{name}".'
    return rows, [Note("json_keys", message)]


def _unwrap(value: Record) -> tuple[list[Any], list[Note]]:
    """Find the records of one JSON object: a list within it, its keys, its columns, or the object itself."""
    parts = list(value.values())
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1 and not value.keys() & {"id", "_input_hash"}:
        return lists[0], []
    if parts and all(isinstance(part, dict) for part in parts):
        return _twice_keyed_records(value) if _are_keyed_twice(value) else _keyed_records(value)
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)], []
    if len(value) > 2 and _id_likeness(value):  # an id for each label, or for each list of labels
        return [{"key": key, "value": part} for key, part in value.items()], []
    return [value], []


@remembered
def parse_records(text: str) -> tuple[list[Record], list[Note]]:
    """Return the records in JSON or JSON Lines, and a note if it had to be decided which keys are rows."""
    records = list(_values(text))
    notes: list[Note] = []
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and isinstance(records[0], dict):
        records, notes = _unwrap(records[0])
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise DataError(f'Record {number} is not a JSON object such as {{"item": "i1", "coder": "a", "score": 3}}.')
    return records, notes


def inner_records(record: Record) -> list[Record]:
    """Return the records in the lists that a record holds."""
    lists = (value for value in record.values() if isinstance(value, list))
    return [part for parts in lists for part in parts if isinstance(part, dict)]


def have_coder_field(records: Sequence[Record]) -> bool:
    """Say whether the records have a field for the coder beside some other."""
    fields = {field for record in records for field in record}
    return len(fields) > 1 and any(part_of(field) == "coder" for field in fields)


def _flatten(record: Record, prefix: str = "") -> Iterator[tuple[str, str | tuple[()]]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value:
            text = Listed(as_text(value))
            text.parts = value
            yield prefix + as_text(key), text
        else:
            yield prefix + as_text(key), () if value == [] else as_text(value)


def _sparse_columns(rows: Sequence[Mapping[str, object]]) -> Iterator[tuple[str, pd.Series]]:
    """Yield each key's column. A key that few records have takes room only for those."""
    cells_by_key: dict[str, dict[int, object]] = defaultdict(dict)
    for place, row in enumerate(rows):
        for name, cell in row.items():
            cells_by_key[name][place] = cell
    for name, cells in cells_by_key.items():
        column = sparse(np.fromiter(cells.values(), dtype=object), np.array(list(cells)), len(rows))
        yield name, column if _RARE * len(cells) < len(rows) else dense(column)


def records_frame(records: Sequence[Record]) -> pd.DataFrame:
    """Make a row of each record, numbered from 1. Inner objects give dotted names, and a list gives 'a|b'."""
    rows = [dict(_flatten(record)) for record in records]
    width = len(set(chain.from_iterable(rows)))
    limits.check_columns(width)
    index = range(1, len(rows) + 1)
    if len(rows) * width > max(_DENSE_CELLS, _RARE * sum(map(len, rows))):
        return pd.DataFrame(dict(_sparse_columns(rows)), copy=False).set_axis(index)
    frame = pd.DataFrame(rows, index=index, dtype=object)
    return frame.where(frame.notna(), "")


def check_keys_alike(tables: Sequence[Table], names: Sequence[str]) -> None:
    """Refuse files of one record each whose keys differ by the ids within them, as a tool's saved state does."""
    if any(len(table.frame) > 1 for table in tables):
        return
    keys = [set(map(str, table.frame)) for table in tables]
    odd = sorted(key for key in set.union(*keys) - set.intersection(*keys) if _INNER_ID.search(key))
    if odd:
        holder = next(name for name, own in zip(names, keys, strict=True) if odd[0] in own)
        lacker = next(name for name, own in zip(names, keys, strict=True) if odd[0] not in own)
        raise DataError(
            f"The files have different keys: {quote(holder)} has {quote(odd[0])}, and {quote(lacker)} does not. "
            "Each is one record with ids among its keys, and no table. Export a record for each label, "
            'such as {"item": "i1", "coder": "a", "label": "yes"}.'
        )


def read_json(text: str) -> Table:
    records, notes = parse_records(text)
    return Table(records_frame(records), tuple(notes))
