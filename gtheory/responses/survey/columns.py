"""What each column holds, and the part that its heading suggests. Every threshold here is a convention."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.design.roles import role
from gtheory.errors import DataError
from gtheory.io.numbers import NO_VALUE, looks_numeric, parse
from gtheory.io.table import Table, encode
from gtheory.responses.coding import set_separator

SETS = "label sets"
_SAMPLE = 1000  # distinct values, from which a column's kind is guessed
_TIME = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T_,]+\d{1,2}[:-]\d\d.*)?|\w{3} \w{3} +\d+ \d\d:\d\d.*")
_TRUTH = {"true": "1", "false": "0"}
_ID = {"id", "name", "no", "nr", "number", "num", "key", "idx", "index", "uid", "uuid", "email", "initial"}
_TEXTS = "comment note remark feedback"  # asides, unless they have an id, and so are what is labelled
_ANYWHERE = {  # a heading with one of these words
    "summary": "mean average avg median sd std stdev variance total sum majority consensus adjudicated min max diff",
    "aside": "confidence conf certainty trust gold golden truth tainted timestamp duration elapsed second sec ms "
    "spent latency comment note remark rationale reason explanation justification feedback redcap ip",
}
_LAST = {  # a heading that ends in one of these
    "label": "score label rating value response answer grade result class tag agreement annotation judgment judgement "
    "star mark vote choice decision verdict",
    "aside": "at statu complete country region city channel age gender sex split probability prob assignment",
    "coder": "user username turker contributor respondent listener panelist panellist operator appraiser inspector",
    "item": "record subject patient case image img tweet post sample example instance stimulu clip video file url "
    "essay candidate student person participant token hit object target specimen system station",
    "criterion": "criterion criteria aspect dimension attribute metric",
    "repeat": "rep repeat replicate repetition",
    "slot": "slot position",
    "group": "batch site school centre center circuit group classroom",
    "count": "count freq frequency n",
}


def words_of(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id\b)", " ", heading).lower()
    return [word.removesuffix("s") if len(word) > 2 else word for word in re.findall(r"[^\W\d_]+|\d+", spaced)]


def part_of(heading: str) -> str | None:
    """A key of the lists above, 'occasion', 'scheme', or None. The last word decides: rater_age names no rater."""
    words = words_of(heading)
    if "?" in heading or words in ([], ["no"]):
        return None
    for part, known in _ANYWHERE.items() if words[-1:] != ["id"] or words[0] not in _TEXTS.split() else ():
        if set(words) & set(known.split()) and (len(words) > 1 or words[0] != "second"):
            return part
    if marked := re.match(r"(?i)(input|output|answer)[:.]", heading):
        return "item" if marked[1].lower() == "input" else "label"
    named = [word for word in words if word not in _ID]
    if not named:
        return "coder" if "email" in words else "item"
    if named[-1] == "by":
        return "coder"
    if named[-1] == "time" and len(named) > 1:
        return "aside"
    last = next((part for part, known in _LAST.items() if named[-1] in known.split()), None) or role(named[-1])
    if last == "label" and words[-1] == "id" and named[-1] not in ("label", "class", "tag"):
        return "item"
    return "item" if last == "material" or (last is None and words[-1] == "id") else last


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
    def blank(self) -> int:
        return int((self.codes < 0).sum())

    @property
    def is_unique(self) -> bool:
        return len(self.levels) == len(self.codes)

    @cached_property
    def numbers(self) -> Array | None:
        """Each row's number, with true as 1, or None for a column of anything else."""
        texts = [_TRUTH.get(text.lower(), text) for text in self.levels[:_SAMPLE]] + self.levels[_SAMPLE:]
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
        if (
            part == "aside" and words_of(self.name) == ["note"] and len(self.values) > 1
        ):  # a grade, in several languages
            return None
        is_duration = words_of(self.name) == ["time"] and len(self.values) > 12
        return "aside" if is_duration or (self.is_time and (part is None or ":" in self.levels[0])) else part

    def follows(self, cells: Partition) -> bool:
        """Whether it is constant within each cell."""
        return cells.cross(self.cells).size == cells.size


def profiles(table: Table) -> list[Profile]:
    found = []
    for place, name in enumerate(table.frame.columns):
        column = table.frame.iloc[:, place]
        codes, levels = encode(column)
        is_coded = name in table.codebooks or bool(getattr(column.dtype, "ordered", False))
        found.append(Profile(str(name), codes, list(map(str, levels)), table.decimal_comma, is_coded))
    return found


def crossed(columns: Iterable[Profile], rows: int) -> Partition:
    cells = Partition.whole(rows)
    for column in columns:
        cells = cells.cross(column.cells)
    return cells


def describe(columns: list[Profile]) -> pd.DataFrame:
    rows = [
        {
            "column": column.name,
            "holds": column.holds,
            "distinct": len(column.levels),
            "blank": column.blank,
            "examples": ", ".join(text if len(text) < 18 else text[:15] + "..." for text in column.levels[:3]),
            "likely": "",
        }
        for column in columns
    ]
    return pd.DataFrame(rows).set_index("column")
