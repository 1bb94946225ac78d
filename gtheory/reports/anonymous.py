"""Codes in place of people's ids, and no text of items. The data are changed, so that no analysis can give one away."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.catalogue import ANALYSES
from gtheory.analyses.collection import Part
from gtheory.analyses.corpus.api import CorpusCheck
from gtheory.analyses.transcripts.api import Transcripts
from gtheory.core import arguments
from gtheory.core.errors import Note
from gtheory.design.design import Design
from gtheory.design.roles import is_examinee, is_order, part_of, role, says
from gtheory.io.files import load_table
from gtheory.io.spans import COLUMNS, LAYER
from gtheory.io.table import Table, as_text, encode
from gtheory.reading.reading import Reading
from gtheory.render.sharing import blanked
from gtheory.reports.stated import texts_in
from gtheory.reports.study import REPEATABLE, Study, section_options, sections_of

_SIDE_TABLES = ("gold", "decisions", "suggestions", "seen", "lengths")  # the keys that name a second table
_ON_FILES = ("data", "example", "sheet", "keep", "overwrite")  # a file, a sheet or a heading may bear a person's name
_BY_COLUMN = ("where", "exclude", "reverse")  # the keys that name levels, column by column
_ID_LIKE = 5  # digits, from which a bare number in a note is taken for an id and not for a count; a convention
_WORD = r"(?<![^\W_])(?:{})(?![^\W_])"

Codes = dict[str, str]  # by id


def _sections(study: Study) -> list[dict[str, Any]]:
    return [section for name in ANALYSES for section in sections_of(study, name)]


def _under(study: Study, *keys: str) -> list[str]:
    """The names under these keys, at the top or in any section."""
    places = [study, *_sections(study)]
    return [name for place in places for key in keys for name in arguments.names(place.get(key) or ())]


def _is_impersonal(column: str, ids: list[str]) -> bool:
    """Whether a facet's levels are surely no people and no texts: conditions, systems, or items that are numbered."""
    if role(column) in ("occasion", "scheme") or part_of(column) in ("criterion", "repeat", "slot"):
        return True
    if is_order(column) or says(column, "machine", "product", "condition"):
        return True
    return role(column) == "material" and len({re.sub(r"\d+", "0", one) for one in ids}) == 1


def _letters(table: Table, study: Study, reading: Reading) -> dict[str, str]:
    """The columns to code, each with its letter: C for coders, P for other people, G for teams, I for items."""
    facets = [*(Design(study["design"]).facets if "design" in study else ()), *reading.item]
    facets += _under(study, "item", "doc") + (["doc"] if "spans" in study else [])
    coders = [reading.coder, *_under(study, "coder"), "coder" if "spans" in study else None]
    groups = _under(study, "coder_group", "period")
    groups += [one.column for one in reading.columns if one.role in ("coder group", "side")]
    letters = {}
    for name in dict.fromkeys([*filter(None, coders), *facets, *texts_in(study)]):
        column = table.find(name)
        if column is None or name in reading.score or name in groups:
            continue
        ids = list(map(str, encode(table.column(name))[1]))
        if name in coders or (part_of(name) == "coder" and not says(name, "panel")):
            letters[str(column)] = "C"
        elif is_examinee(name) or says(name, "user", "someone"):
            letters[str(column)] = "P"
        elif part_of(name) == "coder":  # a team may be named for its members
            letters[str(column)] = "G"
        elif name in facets and not _is_impersonal(name, ids) or column == table.stacked:
            letters[str(column)] = "I"
    return letters


def _codes(table: Table, letters: Mapping[str, str], in_order: Collection[str]) -> dict[str, Codes]:
    """Number each column's ids in an order that is the same each time, and that the ids alone do not give.

    The columns `in_order` keep the order of their ids.
    """
    columns = {name: encode(table.column(name)) for name in letters}
    salt = hashlib.sha256(b"".join(rows.tobytes() for rows, _ in columns.values()))
    salt.update(table.frame.head(1000).to_csv().encode(errors="replace"))
    secret = salt.hexdigest()
    taken = {str(one) for _, ids in columns.values() for one in ids}
    codes: dict[str, Codes] = {}
    for name, (_, ids) in columns.items():
        order = sorted(map(str, ids), key=lambda one: hashlib.sha256(f"{secret}{one!a}".encode()).digest())
        if name in in_order:
            order = list(map(str, ids))
        first = 1 + sum(len(codes[other]) for other in codes if letters[other] == letters[name])
        last = first + len(order) - 1
        numbers = [f"{number:0{len(str(last))}}" for number in range(first, last + 1)]
        prefix = letters[name]
        while not taken.isdisjoint(prefix + number for number in numbers):  # a code must not be another's real id
            prefix += letters[name]
        codes[name] = {one: prefix + number for one, number in zip(order, numbers, strict=True)}
    return codes


def _coded(column: pd.Series, codes: Codes) -> Any:
    rows, ids = encode(column)
    coded = [codes.get(str(one), f"unknown {number}") for number, one in enumerate(ids, start=1)]
    return np.array([*coded, None], dtype=object)[rows]


@dataclass(frozen=True)
class Key:
    """The code of each id in a table."""

    source: Table
    codes: Mapping[str, Codes]  # by column
    usual: Mapping[str, str]  # the table's own column, for each of the usual headings: coder, item and doc
    files: Sequence[str]  # whose names may be people's

    @classmethod
    def of(cls, study: Study, reading: Reading, files: Sequence[str]) -> "Key":
        study = {key: value for key, value in study.items() if key not in _ON_FILES}
        usual = {key: next(iter(_under(study, key)), key) for key in ("coder", "item", "doc")}
        usual |= {"coder": reading.coder} if reading.coder else {}
        joined = [usual["doc"]] if "spans" in study else []  # one alpha of spans puts the documents end to end
        return cls(reading.table, _codes(reading.table, _letters(reading.table, study, reading), joined), usual, files)

    def frame(self) -> pd.DataFrame:
        rows = [(column, code, one) for column, codes in self.codes.items() for one, code in codes.items()]
        return pd.DataFrame(rows, columns=["column", "code", "id"])

    def _of(self, column: object) -> Codes:
        found = self.source.find(column) or self.source.find(self.usual.get(str(column)))
        return self.codes.get(str(found), {})

    def _levels(self, column: object, levels: Any) -> Any:
        codes = self._of(column)
        ids = map(as_text, arguments.listed(levels))
        return [codes.get(one, "unknown") if one else "" for one in ids] if codes else levels

    @cached_property
    def in_prose(self) -> Callable[[str], str]:
        """Put codes into a sentence that was written before, such as a note on the reading."""
        codes = {one: code for column in reversed(list(self.codes.values())) for one, code in column.items()}
        for file in map(Path, self.files):
            codes = dict.fromkeys([str(file), file.name], "...") | codes

        def change(text: str) -> str:
            text = re.sub(r'"([^"]+)\.\.\."', '"..."', text)  # what was cut short cannot be looked up
            found = sorted((one for one in codes if one.strip("./") and one in text), key=len, reverse=True)
            plain = [one for one in found if len(one) >= (_ID_LIKE if one.isdecimal() else 2)]
            patterns = [f'(?<="){re.escape(one)}(?=")' for one in found]
            patterns += [_WORD.format(re.escape(one)) for one in plain]
            return re.sub("|".join(patterns), lambda match: codes[match[0]], text) if found else text

        return change

    def title(self, title: str) -> str:
        """A title that the caller did not give now. It stays unless it names a file or a person."""
        return title if self.in_prose(title) == title else "Report"

    def notes(self, notes: Any) -> tuple[Note, ...]:
        return tuple(replace(note, message=self.in_prose(note.message)) for note in notes)

    def table(self, study: Study) -> Table:
        """The table in code, and without the columns of text that the study does not name."""
        source = self.source
        named = {*texts_in(study), *source.ids, *(COLUMNS if "spans" in study else ()), LAYER, *self.codes}
        named |= {*(Design(study["design"]).facets if "design" in study else ())}
        used = {source.find(name) for name in named}
        frame = source.frame[[column for column in source.frame if column in used]].copy()
        for column, codes in self.codes.items():
            frame[source.find(column)] = _coded(source.column(column), codes)
        if "spans" in study and (text := source.find("text")) is not None and text not in used:
            frame[text] = blanked([cell if isinstance(cell, str) else as_text(cell) for cell in source.column(text)])
        if frame.index.nlevels > 1 and source.stacked:  # rows are named by their file or sheet, which may be a coder's
            parts = self._of(source.stacked)
            names = [parts.get(str(one), f"{source.stacked} {n}") for n, one in enumerate(frame.index.levels[0], 1)]
            frame.index = frame.index.set_levels(names, level=0)
        docs = self._of("doc")
        items, coders = self._of("item"), self._of("coder")
        return replace(
            source,
            frame=frame,
            notes=self.notes(source.notes),
            ids=tuple(dict.fromkeys((*source.ids, *self.codes))),
            codebooks={name: book for name, book in source.codebooks.items() if name in frame and not self._of(name)},
            documents={docs.get(doc, doc): blanked(text) for doc, text in source.documents.items()},
            times={(items.get(item, item), coders.get(by, by)): time for (item, by), time in source.times.items()},
        )

    def _side_table(self, data: Any) -> pd.DataFrame:
        """A second table, such as gold labels, in the same codes."""
        frame = load_table(data).frame.copy()
        for column in frame:
            if codes := self._of(column):
                frame[column] = _coded(frame[column], codes)
        return frame

    def options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Keys of a study, with the levels that they name in code."""
        coded = dict(options)
        for key, value in options.items():
            if key in _BY_COLUMN and value:
                coded[key] = {column: self._levels(column, levels) for column, levels in value.items()}
            elif key == "candidates":
                coded[key] = self._levels(options.get("coder", "coder"), arguments.names(value))
            elif key == "levels":  # of a comparison
                coded[key] = self._levels(options.get("object"), arguments.names(value))
            elif key == "compare" and not isinstance(value, bool):  # two values of `by`
                codes = {one: code for name in arguments.names(options["by"]) for one, code in self._of(name).items()}
                coded[key] = [codes.get(one, one) for one in arguments.names(value)]
            elif key in _SIDE_TABLES:
                coded[key] = self._side_table(value)
            elif key == "description":
                coded[key] = self.in_prose(value)
        return coded

    def study(self, study: Study) -> Study:
        """The study in code. It writes no sheet, and names no file."""
        coded = self.options({key: value for key, value in study.items() if key not in (*_ON_FILES, *ANALYSES)})
        for name in (key for key in study if key in ANALYSES):
            sheets = {key for key, option in section_options(name).items() if option.kind.is_output_file}
            sheets |= {"overwrite", "batch", *(["levels"] if name == "plan" else [])}
            kept = [{key: one[key] for key in one if key not in sheets} for one in sections_of(study, name)]
            coded[name] = list(map(self.options, kept)) if name in REPEATABLE else self.options(kept[0])
        return coded

    def reading(self, reading: Reading, table: Table) -> Reading:
        """The reading of the coded table. Unused columns go unnamed, since a heading may be a person's."""
        if reading.form == "transcripts":  # its example must not quote them
            frame = table.frame.copy()
            for name in reading.score:
                frame[table.find(name)] = table.column(name).map(blanked)
            table = replace(table, frame=frame)
        return replace(
            reading,
            table=table,
            columns=tuple(column for column in reading.columns if column.role != "unused"),
            values=self.options(reading.values),
            candidates=tuple(self._levels("coder", reading.candidates)),
            choices=self.notes(reading.choices),
        )


def inputs(study: Study) -> dict[str, Any]:
    """What JSON records of a study in code. It leaves out the second tables, and what the caller said of them."""
    recorded: dict[str, Any] = dict.fromkeys(("candidates", "seen", "lengths"))
    recorded |= study
    for name in ANALYSES.keys() & study.keys():
        kept = [{key: one[key] for key in one if key not in _SIDE_TABLES} for one in sections_of(study, name)]
        recorded[name] = kept if name in REPEATABLE else kept[0]
    return recorded


def without_text(part: Part) -> Part:
    """A result with its running text blanked, where that text is what it analysed and had to stay in the data."""
    result = part.result
    if isinstance(result, Transcripts):
        result = replace(result, _is_blanked=True)
    elif isinstance(result, CorpusCheck):
        suspects = result.suspects.assign(**{name: result.suspects[name].map(blanked) for name in ("token", "context")})
        ngrams = result.ngrams.assign(**{name: result.ngrams[name].map(blanked) for name in ("ngram", "nucleus")})
        result = replace(result, _suspects=suspects, _ngrams=ngrams)
    return replace(part, result=result)


def note(study: Study) -> Note:
    message = (
        "Codes stand in place of the ids of people, and of items that may name people or hold text. "
        "The items' text is left out, and labels are as they were given."
    )
    if "transcripts" in study and study["transcripts"].get("unit", "word") == "word":
        message += " So are the single words on which transcribers differ, which may be names: read them first."
        return Note("anonymised", message, warning=True)
    return Note("anonymised", message)
