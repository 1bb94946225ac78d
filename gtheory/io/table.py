"""A table as it was read, and the way from its columns to integer codes."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, join, printable, quote, quoted, suggestion
from gtheory.design.lattice import Array
from gtheory.design.partitions import compact
from gtheory.io.paths import remembered

MANY_VALUES = 20_000  # beyond this only case is compared, for speed; a convention
RARE_KEY = pd.SparseDtype(object, "")  # the type of a column that few of many JSON records have
_STACKED = (["file", "row"], ["sheet", "row"])
_LAYOUT_NOTES = ("other_sheets", "title_rows", "repeated_headings")
_EXPORT_COLUMNS = ({"id", "annotations"}, {"_input_hash"}, {"id", "Comments"}, {"_server_id"})
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_PUNCTUATION = re.compile(
    r"(?<!\d)[^\w\u0300-\u036f+−<=>-]"  # a mark, other than a sign, that follows no digit
    r"|(?:[^\w\u0300-\u036f<=>]|_)(?!\d)"  # a mark that no digit follows
    r"|(?<=[^\W\d])[-_]"  # a hyphen or an underscore after a letter
)

Document = str | tuple[tuple[str, ...], ...]  # a text, or sentences of tokens


@dataclass(frozen=True)
class Codebook:
    """What a file says about a column's labels: the code of each, and whether the codes are in order."""

    codes: Mapping[str, float]  # from low to high; empty where the parts of one column contradict each other
    scale: str | None = None  # nominal, ordinal or interval, if the file says
    has_own_codes: bool = True  # or they only count the places in an order

    @classmethod
    def of_order(cls, labels: Sequence[str]) -> "Codebook":
        codes = {label: float(place) for place, label in enumerate(labels, start=1)}
        return cls(codes, "ordinal", has_own_codes=False)

    def saved(self) -> list[Any]:
        """Return the fields in types that pandas can save."""
        return [dict(self.codes), self.scale, self.has_own_codes]

    def has_order(self, labels: Sequence[str]) -> bool:
        """Say whether all these labels have codes, and in this order."""
        return [label for label in self.codes if label in labels] == list(labels)

    def dtype(self, labels: Sequence[str]) -> pd.CategoricalDtype | None:
        """Return the ordered categorical that holds these labels, if they have an order."""
        is_ordered = self.scale != "nominal" and self.codes and set(labels) <= set(self.codes)
        return pd.CategoricalDtype(list(self.codes), ordered=True) if is_ordered else None


def combined(books: Sequence[Codebook]) -> Codebook:
    """Return the codebook of columns that are put end to end. It has no codes where they disagree."""
    scales = {book.scale for book in books} - {None}
    scale = scales.pop() if len(scales) == 1 else None
    if not all(book.codes for book in books):
        return Codebook({}, scale)
    if not all(book.has_own_codes for book in books):
        longest = max(books, key=lambda book: len(book.codes))
        agree = all(longest.has_order(list(book.codes)) for book in books)
        return replace(longest, scale=scale) if agree else Codebook({}, scale)
    pairs = sorted({pair for book in books for pair in book.codes.items()}, key=lambda pair: pair[1])
    # A code that one column labels and another leaves bare takes the label.
    labelled = {code for label, code in pairs if label != f"{code:.15g}"}
    pairs = [(label, code) for label, code in pairs if label != f"{code:.15g}" or code not in labelled]
    is_one_to_one = len(pairs) == len(dict(pairs)) == len({code for _, code in pairs})
    return Codebook(dict(pairs) if is_one_to_one else {}, scale)


class _SharedDocuments(dict[str, Document]):
    """Documents that are never changed, so that pandas need not copy them each time it copies a frame's attrs."""

    def __deepcopy__(self, memo: object) -> "_SharedDocuments":
        return self

    @classmethod
    def of(cls, documents: Mapping[str, Any]) -> "_SharedDocuments":
        if isinstance(documents, cls):
            return documents
        return cls({doc: text if isinstance(text, str) else tuple(map(tuple, text)) for doc, text in documents.items()})


@dataclass(frozen=True)
class Table:
    """Cells as they were saved, with what the reader learnt of them. Messages name a row by the frame's index."""

    frame: pd.DataFrame
    notes: tuple[Note, ...] = ()
    paths: tuple[str, ...] = ()
    decimal_comma: bool = False  # semicolons between the cells, so "1,234" has three decimals
    ids: tuple[str, ...] = ()  # columns known to hold ids
    where: Mapping[str, list[str]] = field(default_factory=dict)  # the conditions that chose the rows
    exclude: Mapping[str, list[str]] = field(default_factory=dict)
    label_is_score: bool = False  # the reader named the column of values, so either name finds it
    codebooks: Mapping[Any, Codebook] = field(default_factory=dict)  # by column
    headings: tuple[str, ...] = ()  # columns that hold the headings of a wide table
    documents: Mapping[str, Document] = field(default_factory=dict)  # by id: what the offsets of spans point into
    is_numbered: bool = True  # the index holds the file's own numbers for its rows or records
    has_accounts: bool = False  # the coders are a tool's accounts, so each is one person whatever its number
    is_timed: bool = False  # made from the tiers of ELAN or Praat files
    times: Mapping[tuple[str, str], float] = field(default_factory=dict)  # of an export, by item and coder, in seconds

    @property
    def stacked(self) -> str | None:
        """The column that names the files or the sheets which were put end to end, if any were."""
        if self.frame.index.names == ["sheet", "row"]:
            return "sheet"
        names_files = "file" in self.frame or "file" in self.frame.index.names  # unless a user has dropped it since
        return "file" if len(self.paths) > 1 and names_files else None

    def as_inputs(self) -> dict[str, object]:
        """Return what a result records of its data."""
        return {"data": [Path(path).name for path in self.paths], "where": self.where, "exclude": self.exclude}

    def origin(self, frame: pd.DataFrame) -> dict[str, Any]:
        """Return what `frame` must carry for `Table.of` to make this table again, in types that pandas can save."""
        origin = {
            "notes": [list(astuple(note)) for note in self.notes],
            "paths": list(self.paths),
            "decimal_comma": self.decimal_comma,
            "label_is_score": self.label_is_score,
            "codebooks": {str(name): book.saved() for name, book in self.codebooks.items() if name in frame},
            "headings": list(self.headings),
            "content": _fingerprint(frame) if self.notes else "",
        }
        if self.documents:
            origin["documents"] = _SharedDocuments.of(self.documents)
        return origin

    @classmethod
    def of(cls, frame: pd.DataFrame, origin: Mapping[str, Any]) -> "Table":
        """Make a table of a frame and the `origin` that it carries, which may be empty."""
        return cls(
            frame,
            notes=_valid_notes(frame, origin),
            paths=tuple(origin.get("paths", ())),
            decimal_comma=origin.get("decimal_comma", False),
            label_is_score=origin.get("label_is_score", False),
            codebooks=_codebooks(frame, origin),
            headings=tuple(origin.get("headings", ())),
            documents=_SharedDocuments.of(origin.get("documents", {})),
        )

    def noted(self, *notes: Note) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def has_note(self, code: str) -> bool:
        return any(note.code == code for note in self.notes)

    def take(self, rows: Array) -> "Table":
        return replace(self, frame=self.frame.iloc[rows])

    def row(self, position: int) -> str:
        """Name a row as its file numbers it."""
        label = self.frame.index[position]
        return f"{label[1]} of {label[0]}" if self.frame.index.names in _STACKED else str(label)

    def rows(self, positions: Array) -> str:
        """Name rows, as in 'row 4' or 'rows 4, 9 and 12'. The cells of a wide table's row name it once."""
        positions = np.asarray(positions)[~self.frame.index[positions].duplicated()]
        shown = [self.row(position) for position in positions[:3]]
        if len(positions) > 3:
            shown.append(f"{len(positions) - 3:,} more")
        return f"{'row' if len(positions) == 1 else 'rows'} {join(shown)}"

    def rows_where(self, is_chosen: Array) -> str:
        return self.rows(np.flatnonzero(is_chosen))

    def find(self, name: object) -> Hashable | None:
        """Find the column of this name, or one that is printed so, or one that differs only by case and spacing."""
        columns = self.frame.columns.tolist()
        for key in (str, _as_printed, _fold):
            wanted = key(name)
            matches = [column for column in columns if key(column) == wanted]
            if len(matches) > 1:
                raise DataError(f"{len(matches)} columns are called {quote(name)}. Rename or remove all but one.")
            if matches:
                return matches[0]
        synonym = {"label": "score", "score": "label"}.get(str(name)) if self.label_is_score else None
        return synonym if synonym in columns else None

    def lacks(self, name: object) -> str:
        """Word the error for a column that is not there, with any sign that the file was misread."""
        known = [str(column) for column in self.frame.columns]
        sentences = [
            f"There is no column {quote(name)}.{suggestion(str(name), known)}",
            f"The columns are {quoted(known, most=12)}.",
            *(note.message for note in self.notes if note.code in _LAYOUT_NOTES),
        ]
        if _fold(name) in map(_fold, self.frame.iloc[0]):
            sentences.append(f"Row {self.row(0)} holds that name: if the header takes two rows, give `header=2`.")
        if any(columns <= set(known) for columns in _EXPORT_COLUMNS):
            sentences.append(
                "This looks like a tool's export: `gtheory inspect` gives the command for its labels or spans."
            )
        return " ".join(sentences)

    def column(self, name: object) -> pd.Series:
        """Return the column that `find` finds, or raise a DataError."""
        heading = self.find(name)
        if heading is None:
            raise DataError(self.lacks(name))
        return dense(self.frame[heading])


def _valid_notes(frame: pd.DataFrame, origin: Mapping[str, Any]) -> tuple[Note, ...]:
    """Return the notes that still hold: those on the file's layout, and those on its rows if none was changed."""
    notes = [Note(*note) for note in origin.get("notes", ())]
    lasting = [note for note in notes if note.code in _LAYOUT_NOTES]
    if notes == lasting or origin.get("content") == _fingerprint(frame):
        return tuple(notes)
    message = (
        f"The table was changed after it was read, so {count(len(notes) - len(lasting), 'note')} "
        "on the rows that were kept or skipped then may no longer hold, and cannot be given here."
    )
    return (*lasting, Note("changed_after_reading", message))


def _codebooks(frame: pd.DataFrame, origin: Mapping[str, Any]) -> dict[Any, Codebook]:
    """Return each column's codebook. An ordered categorical's own order wins over a saved one that contradicts it."""
    books = {name: Codebook(*book) for name, book in origin.get("codebooks", {}).items() if name in frame}
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            order = list(map(as_text, dtype.categories))
            if name not in books or not books[name].has_order(order):
                books[name] = Codebook.of_order(order)
    return books


def _fingerprint(frame: pd.DataFrame) -> str:
    """Return a hash that is the same for the same rows in any order."""
    try:
        return str(pd.util.hash_pandas_object(frame, index=False).to_numpy().sum())
    except (TypeError, ValueError):  # cells that hold lists
        return _fingerprint(frame.map(as_text)) if frame.size else ""


def _as_printed(name: object) -> str:
    return printable(str(name))


def _fold(name: object) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def sparse(values: Array, places: Array, size: int, dtype: pd.SparseDtype = RARE_KEY) -> pd.Series:
    """Make a column that holds `values` at these rising places, and takes no room for the other rows."""
    make = pd.arrays.SparseArray
    if hasattr(make, "from_indices"):  # from pandas 3.1
        return pd.Series(make.from_indices(values, places, size, dtype.fill_value, dtype=dtype.subtype))
    index = make(np.bincount(places, minlength=size)).sp_index
    return pd.Series(make(values, sparse_index=index, dtype=dtype))


def dense(column: pd.Series) -> pd.Series:
    """Turn a sparse column of text into an ordinary one. Any other column is returned as it is."""
    if not isinstance(column.dtype, pd.SparseDtype) or column.dtype.kind != "O":
        return column
    return pd.Series(column.array.to_dense(), index=column.index, name=column.name, dtype=object)


def as_text(value: object) -> str:
    """Return a cell as text: trimmed, blank where missing, 7.0 as '7', and a list as 'a|b'."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, _COLLECTIONS):
        return "|".join(as_text(part) for part in value)
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    return str(value)


@dataclass(frozen=True)
class _Cells:
    """A column of objects. It equals another that holds the very same objects, in the same order."""

    addresses: bytes  # a digest
    column: pd.Series = field(compare=False)  # keeps the objects alive, so that no others take their addresses


def encode(column: pd.Series) -> tuple[Array, Array]:
    """Return a code for each row (-1 where blank) and the levels, sorted so that row order leaves no trace."""
    if column.dtype != object:
        return _encoded(column)
    codes, levels = _encoded_once(_Cells(hashlib.sha256(column.to_numpy().tobytes()).digest(), column))
    return codes.copy(), levels.copy()


@remembered
def _encoded_once(cells: _Cells) -> tuple[Array, Array]:
    """A report asks for the codes of each column a dozen times."""
    return _encoded(cells.column)


def _encoded(column: pd.Series) -> tuple[Array, Array]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        numbers = column.to_numpy(dtype=np.int64)
        low = int(numbers.min())
        span = int(numbers.max()) - low + 1
        if span <= 2**62:
            codes, values = compact(numbers - low, span)
            return codes, values + low
    try:
        codes, values = pd.factorize(dense(column))
    except (TypeError, ValueError, NotImplementedError):  # cells that hold lists
        codes, values = pd.factorize(np.array([as_text(value) for value in column], dtype=object))
    texts = list(map(as_text, values.tolist()))
    levels = sorted(filter(None, dict.fromkeys(texts)))
    if all(map(str.isdecimal, levels)):
        levels.sort(key=len)  # 9 before 10
    places = {level: place for place, level in enumerate(levels)}
    recode = np.array([places.get(text, -1) for text in [*texts, ""]])  # a missing cell's code, -1, takes the last
    return recode[codes], np.array(levels, dtype=object)


def holds_empty_list(column: pd.Series, codes: Array) -> Array:
    """Mark the rows that hold an empty list, which is an answer where a blank is none. `codes` are from `encode`."""
    is_empty_list = np.zeros(len(column), dtype=bool)
    blank = np.flatnonzero(codes < 0)
    if column.dtype.kind == "O" and len(blank):
        is_empty_list[blank] = [isinstance(cell, _COLLECTIONS) for cell in column.iloc[blank]]
    return is_empty_list


def likeness(text: str) -> str:
    """Return the text without case or punctuation. <, = and > carry meaning and stay, as do marks within numbers.

    So does the sign of a grade such as B+.
    """
    if (text.isascii() and text.isalnum()) or re.fullmatch(r"[A-Fa-f][+-]", text):
        return text.lower()
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())


def similar_values(name: str, texts: Sequence[str]) -> list[Note]:
    """Warn of the values in a column that differ only by case or punctuation."""
    keys = list(map(str.casefold if len(texts) > MANY_VALUES else likeness, texts))
    if len(set(keys)) == len(keys):
        return []
    groups = defaultdict(list)
    for key, text in zip(keys, texts, strict=True):
        groups[key].append(text)
    alike = [" / ".join(map(quote, group[:4])) for key, group in groups.items() if key and len(group) > 1]
    if not alike:
        return []
    message = (
        f"In {quote(name)}, {count(len(alike), 'set')} of values that differ only by case or punctuation "
        f"{'was' if len(alike) == 1 else 'were'} kept apart: {join(alike, most=5)}. "
        "If they mean the same, correct the data (or, for labels, use `merge`)."
    )
    return [Note("similar_values", message, warning=True)]
