"""What each column holds. Every threshold here is a convention."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from gtheory.core import limits
from gtheory.core.errors import DataError
from gtheory.data.alpha import quick_alpha
from gtheory.data.coding import as_label, set_separator
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.design.roles import part_of, role, says, words_of
from gtheory.io.numbers import NO_VALUE, TRUTH, looks_numeric, parse
from gtheory.io.table import Table, encode

SETS = "label sets"
_SAMPLE = 1000  # distinct values, from which a column's kind is guessed
_TIME = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T_,]+\d{1,2}[:-]\d\d.*)?|\w{3} \w{3} +\d+ \d\d:\d\d.*")
ROWS_A_VALUE = 10  # from which one column does not follow another by chance
CLOCK = 1e9  # seconds since 1970, as time stamps count them
_FEWEST_STEPS = 8  # rows, from which counting up is no chance
_MOST_PROFILED = 100  # columns at each end of a table, and as many others with telling headings
_MOST_OCCASIONS = 12
_TOKEN = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[A-Za-z\d]{20,}|[\da-f-]{36}")  # a random id
_DIGITS = re.compile(r"\d+")
_ANSWERS = {"true", "false", "yes", "no"}


def _counts_occasion(value: str) -> bool:
    """Whether a value reads as Session 1 or Test 2 does."""
    words = words_of(value)
    is_numbered = len(words) == 2 and words[1].isdigit() and len(words[0]) > 1
    return is_numbered and (role(value) == "occasion" or says(value, "again"))


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    codes: Array  # -1 where blank
    levels: list[str]
    decimal_comma: bool = False
    is_coded: bool = False  # the file gives its values an order or codes

    @cached_property
    def cells(self) -> Partition:
        return Partition.of(self.codes + 1, len(self.levels) + 1)

    @cached_property
    def texts(self) -> Array:
        """Each row's value as text, which may be blank."""
        return np.array([*self.levels, ""], dtype=object)[self.codes]

    @cached_property
    def blank(self) -> int:
        return int((self.codes < 0).sum())

    @property
    def is_unique(self) -> bool:
        return len(self.levels) == len(self.codes)

    @cached_property
    def numbers(self) -> Array | None:
        """Each row's number, with true as 1, or None for a column of anything else."""
        if self.levels and all(map(str.isdecimal, self.levels)):  # such as ids, of which there may be very many
            return np.array([*map(float, self.levels), np.nan])[self.codes]
        texts = [TRUTH.get(text.lower(), text) for text in self.levels[:_SAMPLE]] + self.levels[_SAMPLE:]
        if all(looks_numeric(text) or NO_VALUE.fullmatch(text) for text in texts) and any(map(looks_numeric, texts)):
            known = np.array([not NO_VALUE.fullmatch(text) for text in texts])
            values = np.full(len(texts) + 1, np.nan)
            with suppress(DataError):
                values[:-1][known] = parse(list(np.array(texts, dtype=object)[known]), self.name, self.decimal_comma)
                return None if np.isnan(values[:-1][known]).any() else values[self.codes]
        return None

    @cached_property
    def values(self) -> Array:
        """The distinct numbers, in order."""
        return np.empty(0) if self.numbers is None else np.unique(self.numbers[np.isfinite(self.numbers)])

    @property
    def is_whole(self) -> bool:
        return bool(len(self.values)) and bool(np.all(self.values % 1 == 0))

    @cached_property
    def holds(self) -> str:
        return "numbers" if len(self.values) else SETS if set_separator(self.levels[:_SAMPLE]) else "text"

    @cached_property
    def is_time(self) -> bool:
        return bool(self.levels) and all(map(_TIME.fullmatch, self.levels[:_SAMPLE]))

    @cached_property
    def is_prose(self) -> bool:
        """Text of several words that seldom recurs."""
        spaces = [text.count(" ") for text in self.levels[:_SAMPLE]]
        return bool(spaces) and sum(spaces) >= 2 * len(spaces) and 2 * len(self.levels) > len(self.codes) - self.blank

    @cached_property
    def part(self) -> str | None:
        part = part_of(self.name)
        if words_of(self.name) == ("note",) and len(self.values) > 1:  # a grade, in several languages
            return None
        if "session" in words_of(self.name) and self.levels and all(map(_TOKEN.fullmatch, self.levels[:_SAMPLE])):
            return part if self.is_unique else "coder"  # a visitor to a web form
        if part == "item" and 1 < len(self.levels) < 5 and {text.casefold() for text in self.levels} <= _ANSWERS:
            return None  # "is object" is a question, and names no items
        if part is None and 1 < len(self.levels) <= _MOST_OCCASIONS and all(map(_counts_occasion, self.levels)):
            return "occasion"
        is_duration = words_of(self.name) == ("time",) and len(self.values) > 12
        return "aside" if is_duration or (self.is_time and (part is None or ":" in self.levels[0])) else part

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows: nearly every value is one more than the one above it."""
        if self.numbers is None or not self.is_whole or len(self.values) < _FEWEST_STEPS:
            return False
        return bool(np.mean(np.diff(self.numbers[np.isfinite(self.numbers)]) == 1) > 0.8)

    @property
    def is_clock(self) -> bool:
        """Whether it holds dates or times, written out or as numbers."""
        return self.is_time or (bool(len(self.values)) and bool(self.values[0] >= CLOCK))

    @property
    def is_measure(self) -> bool:
        """Whether it holds fractions, which seldom name the levels of a facet."""
        return self.numbers is not None and not self.is_whole

    @cached_property
    def median(self) -> float:
        return np.nan if self.numbers is None else float(np.median(self.numbers[np.isfinite(self.numbers)]))

    @cached_property
    def classes(self) -> set[str]:
        """The labels that it holds, alone or in sets, whatever their case."""
        return {part for text in self.levels for part in text.casefold().split("|")}

    def is_like(self, other: "Profile") -> bool:
        """Whether the two could hold values of one scale."""
        if len(self.values) and len(other.values):
            if any(column.classes <= TRUTH.keys() for column in (self, other)):
                return {*self.values, *other.values} <= {0, 1}
            narrow, wide = sorted(column.values[-1] - column.values[0] for column in (self, other))
            return bool(abs(self.median - other.median) <= max(1.5 * narrow, min(wide, 10), 1))
        shared = len(self.classes & other.classes)
        fewer, more = sorted((len(self.classes), len(other.classes)))
        return 2 * shared >= fewer and 5 * shared >= more

    def without(self, values: Collection[str]) -> "Profile":
        """The column with these values blank."""
        is_kept = np.array([as_label(level) not in values for level in self.levels] + [False])
        codes = np.where(is_kept, np.cumsum(is_kept) - 1, -1)[self.codes]
        return replace(self, codes=codes, levels=list(compress(self.levels, is_kept)))

    def agreement(self, items: Partition) -> float | None:
        """Alpha among the rows of each item: for amounts if it holds numbers, and otherwise for classes."""
        return self.matching(items) if self.numbers is None else quick_alpha(items, self.numbers)

    def matching(self, items: Partition) -> float | None:
        """How far beyond chance an item's rows hold the very same value. Blanks do not count."""
        values = np.where(self.codes < 0, np.nan, self.codes) if self.numbers is None else self.numbers
        return quick_alpha(items, values, "nominal")

    def follows(self, cells: Partition) -> bool:
        """Whether it is constant within each cell."""
        return self.cells.size <= cells.size and cells.cross(self.cells).size == cells.size


def _profile(table: Table, column: pd.Series) -> Profile:
    codes, levels = encode(column)
    is_coded = column.name in table.codebooks or bool(getattr(column.dtype, "ordered", False))
    return Profile(str(column.name), codes, list(map(str, levels)), table.decimal_comma, is_coded)


def profile(table: Table, name: str) -> Profile:
    return _profile(table, table.column(name))


def profiles(table: Table) -> list[Profile]:
    return [_profile(table, column) for _, column in table.frame.items()]


def sample_of_profiles(table: Table) -> list[Profile]:
    """A profile of each column or, of very many, of those near the ends and those whose headings stand out."""
    places = list(range(table.frame.shape[1]))
    if len(places) > 3 * _MOST_PROFILED:
        parts = [part_of(_DIGITS.sub("1", str(name))) for name in table.frame.columns]
        usual = Counter(parts).most_common(1)[0][0]
        unusual = [place for place in places if parts[place] != usual]
        places = sorted({*places[:_MOST_PROFILED], *unusual[:_MOST_PROFILED], *places[-_MOST_PROFILED:]})
    return [_profile(table, table.frame.iloc[:, place]) for place in places]


def split_by(table: Table, by: Profile | None) -> list[Table]:
    """The parts of a table that are analysed apart: one for each value of `by`, or else the whole."""
    if by is None:
        return [table]
    limits.check(len(by.levels), limits.BY_GROUPS, f"values of {by.name} to analyse apart", "Make it a facet instead.")
    return [table.take(np.flatnonzero(by.codes == code)) for code in range(len(by.levels))]


def crossed(columns: Iterable[Profile], rows: int) -> Partition:
    cells = Partition.whole(rows)
    for column in columns:
        cells = cells.cross(column.cells)
    return cells
