"""A reading in words: the form and sizes, one real row, and each choice that moves a figure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gtheory.core import arguments
from gtheory.core.wording import count, join, plural, quote, quoted, shortened
from gtheory.data.coding import as_label
from gtheory.design.design import Design
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.design.roles import noun_of, part_of, role, says, words_of
from gtheory.io.formats import JSON_SUFFIXES
from gtheory.io.table import Table, as_text, encode, holds_empty_list
from gtheory.reading.reading import Reading

_FORMS = {"rubric": "a rubric", "test-retest": "test and retest", "tagged corpus": "a tagged corpus"}
_ANSWERS = {"spans": "span", "rates": "rate", "preferences": "verdict", "transcripts": "text"}
_SCALES = {
    "nominal": "classes",
    "multilabel": "sets of classes",
    "ordinal": "ordered steps",
    "interval": "amounts",
    "ratio": "amounts",
}
_REPEATS = {
    "mean": "Repeats are averaged.",
    "first": "Of repeats, the first is kept.",
    "last": "Of repeats, the last is kept.",
}
_MOST_NAMES = 3
_LONGEST_VALUE = 30  # characters


@dataclass(frozen=True)
class _Rows:
    """The rows that a reading chooses, and which of them hold an answer."""

    table: Table
    is_blank: Array
    answered: Array  # places in `table`

    @classmethod
    def of(cls, reading: Reading) -> "_Rows":
        values = reading.values
        table = reading.chosen_rows()
        is_blank = np.zeros(len(table.frame), dtype=bool)
        is_missing = np.zeros(len(table.frame), dtype=bool)
        if reading.score and table.find(reading.score[0]) is not None:
            column = table.column(reading.score[0])
            codes, levels = encode(column)
            if values.get("empty") != "none":
                is_blank = (codes < 0) & ~holds_empty_list(column, codes)
            if missing := set(map(as_label, arguments.listed(values.get("missing")))):
                is_missing = np.isin(codes, np.flatnonzero([as_label(level) in missing for level in levels]))
        if reading.form == "spans":  # a row with no start says that nothing was marked, and needs no label
            is_missing = encode(table.column(reading.options.get("start", "start")))[0] < 0
            is_blank[:] = False
        return cls(table, is_blank, np.flatnonzero(~(is_blank | is_missing)))

    def cells(self, column: str) -> Partition:
        """Group the rows by a column's values."""
        codes, levels = encode(self.table.column(column))
        return Partition.of(codes + 1, len(levels) + 1)

    def value(self, column: str, place: int) -> str:
        return as_text(self.table.column(column).iloc[place])


def noun(reading: Reading, facet: str) -> str:
    """What to call a facet in a sentence."""
    word = reading.nouns.get(facet) or noun_of(facet)
    return coder_noun(word) if facet == reading.coder else word


def coder_noun(word: str) -> str:
    """What to call the coders. A word such as file or slot does not name anyone who gives labels."""
    return word if part_of(word) in ("coder", "occasion") or says(word, "scored or scorer") else "coder"


def _plurals(reading: Reading, facets: Sequence[str]) -> str:
    return join(plural(noun(reading, facet)) for facet in facets)


def _facets(reading: Reading) -> list[str]:
    """The columns that say what was labelled and by whom, the coders last."""
    named = (*reading.object, *Design(reading.design).facets) if reading.design else reading.item
    sides = [column.column for column in reading.columns if column.role == "side"]  # of a preference
    facets = [facet for facet in (*named, reading.by) if facet and facet not in (reading.coder, *sides)]
    if reading.coder and not reading.table.has_note("no_coders"):
        facets.append(reading.coder)
    return [facet for facet in dict.fromkeys(facets) if reading.table.find(facet) is not None]


def _form(reading: Reading) -> str:
    if "tool" in reading.layout and reading.form != "tagged corpus":
        what = reading.form if reading.form in ("spans", "transcripts") else "an export"
        return f"{what} from {reading.layout['tool']}"
    if reading.layout.get("layout") == "confusion":
        return "a confusion matrix"
    return "an export" if reading.form == "export" else _FORMS.get(str(reading.form), str(reading.form))


def _heading(reading: Reading, column: str, word: str) -> str:
    """Quote a column's heading, where the word for it would not lead a reader there."""
    is_plain = words_of(column) in (words_of(word), (*words_of(word), "id"), ("label",), ("score",))
    is_ours = column in reading.table.headings or column == reading.table.stacked
    return "" if is_plain or is_ours else quote(column)


def _counted(size: int, word: str, *remarks: str) -> str:
    aside = ", ".join(filter(None, remarks))
    return f"{count(size, word)} ({aside})" if aside else count(size, word)


def _answer_noun(reading: Reading) -> str:
    return _ANSWERS.get(str(reading.form), "label" if reading.is_label else "score")


def _scale(reading: Reading) -> str:
    if reading.form in (*_ANSWERS, "tagged corpus"):
        return ""
    if scale := reading.values.get("scale"):
        return _SCALES[scale]
    if reading.is_label:
        return _SCALES["nominal"]
    codebook = reading.table.codebooks.get(reading.table.find(reading.score[0]))
    is_ordered = len(arguments.listed(reading.values.get("order"))) or (codebook and codebook.scale == "ordinal")
    return _SCALES["ordinal" if is_ordered else "interval"]


def _summary(reading: Reading, rows: _Rows) -> str:
    word = _answer_noun(reading)
    remarks = [_heading(reading, reading.score[0], word), _scale(reading)] if reading.score else []
    answers = _counted(len(rows.answered), word, *remarks)
    lattice = Design(reading.design)._lattice if reading.design else None
    sizes = []
    for facet in _facets(reading):
        parents = lattice.primaries(lattice.parents[facet]) if lattice and facet in lattice.named else []
        above = lattice.ordered(lattice.closure(parents)) if lattice else []
        cells = reduce(Partition.cross, map(rows.cells, [facet, *above]))
        size = np.count_nonzero(np.bincount(cells.codes[rows.answered]))
        nesting = f"within {_plurals(reading, parents)}" if parents else ""
        word = noun(reading, facet)
        sizes.append(_counted(int(size), word, _heading(reading, facet, word), nesting))
    facets = f", for {join(sizes)}" if sizes else ""
    return f"Read as {_form(reading)}: {answers}{facets}."


def _shown(value: str) -> str:
    """A cell for a sentence. One of several words is quoted, and a long one is cut short."""
    if len(value) > _LONGEST_VALUE:
        return quote(shortened(value, _LONGEST_VALUE))
    return value if value and " " not in value else quote(value)


def _few_decimals(value: str) -> str:
    """Round a number that has a long tail of decimals."""
    return f"{float(value):.6g}" if re.fullmatch(r"-?\d{0,5}\.\d{7,}", value) else value


def _level(word: str, value: str) -> str:
    """Name one level: 'coder 8', but 'Station 1' and not 'station Station 1'."""
    has_word = words_of(value)[:1] == words_of(word) and len(value) <= _LONGEST_VALUE
    return value if has_word else f"{word} {_shown(value)}"


def _example(reading: Reading, rows: _Rows) -> str:
    """Put the first row that holds an answer into words."""
    facets = _facets(reading)
    if not (facets and len(rows.answered)):
        return ""
    place = int(rows.answered[0])
    levels = {facet: _level(noun(reading, facet), rows.value(facet, place)) for facet in facets}
    answer = _shown(_few_decimals(rows.value(reading.score[0], place))) if reading.score else ""
    is_given = reading.coder in levels and role(noun(reading, str(reading.coder))) != "occasion"
    who = levels.pop(str(reading.coder)) if is_given and len(levels) > 1 else ""
    subject, *others = levels.values()
    context = f" ({', '.join(others)})" if others else ""
    if reading.form == "spans":
        start, end = (rows.value(reading.options.get(edge, edge), place) for edge in ("start", "end"))
        words = f"{who} marked {start} to {end} in {subject}" if who else f"{subject} marked {start} to {end}"
        words += f" as {answer}" if answer else ""
    elif reading.layout.get("layout") == "confusion":
        other = _shown(rows.value(reading.score[0], place + 1))
        words = f"one coder gave an item the label {answer}, and the other gave it {other}"
    elif reading.layout.get("layout") == "counts":
        votes = rows.cells(facets[0]).cross(rows.cells(reading.score[0])).codes
        words = f"{subject}{context} got {count(int((votes == votes[place]).sum()), 'vote')} for {answer}"
    elif who and reading.form == "transcripts":
        words = f"{who} wrote {answer} for {subject}{context}"
    elif who:
        words = f"{who} gave {subject}{context} the {_answer_noun(reading)} {answer}"
    else:
        words = f"{subject}{context} got the {_answer_noun(reading)} {answer}"
    if not rows.table.is_numbered:
        return f"For example, {words}."
    is_json = any(path.lower().endswith(JSON_SUFFIXES) for path in rows.table.paths)
    return f"{'Record' if is_json else 'Row'} {rows.table.row(place)}: {words}."


def _levels(reading: Reading, conditions: Mapping[str, Any] | None) -> list[str]:
    """Word the levels that an option names in each column, as in 'coders 3 and 8'."""
    phrases = []
    for column, levels in (conditions or {}).items():
        names = [as_text(level) for level in arguments.listed("" if levels is None else levels)]
        word = noun(reading, column) if column in reading.nouns else ""
        listed = join((_shown(name) if name else "blank" for name in names), most=_MOST_NAMES)
        if names and word:
            phrases.append(f"{plural(word) if len(names) > 1 else word} {listed}")
        elif names:
            phrases.append(f"{listed} in {quote(column)}")
    return phrases


def _on_facets(reading: Reading) -> Iterator[str]:
    facets = [facet for facet in _facets(reading) if facet != reading.by]
    is_evident = reading.coder and len(facets) == 2 and reading.coder not in reading.object
    if reading.object and set(reading.object) <= set(facets) and not is_evident and reading.analysis != "means":
        yield f"What is measured: each {join(noun(reading, facet) for facet in reading.object)}."
    if reading.by:
        yield f"Each {noun(reading, reading.by)} is analysed apart."
    if reading.within:
        yield f"Compared within {_plurals(reading, reading.within)}."
    if reading.fixed:
        yield f"Fixed: the {_plurals(reading, reading.fixed)}."
    if reading.candidates:
        yield f"Left out as models: {join(map(_shown, reading.candidates), most=_MOST_NAMES)}."


def _on_values(reading: Reading, rows: _Rows) -> Iterator[str]:
    values = reading.values
    for key, opening in (("where", "Only"), ("exclude", "Left out"), ("reverse", "Turned round")):
        if levels := _levels(reading, values.get(key)):
            yield f"{opening}: {'; '.join(levels)}."
    if missing := arguments.listed(values.get("missing")):
        yield f"Taken as missing: {join((_shown(as_text(value)) for value in missing), most=_MOST_NAMES)}."
    if values.get("empty") and reading.form == "spans":
        meaning = "found nothing to mark" if values["empty"] == "none" else "never read it"
        yield f"A coder with no span in a doc {meaning}."
    elif values.get("empty") == "none":
        yield "A blank means that no label applies."
    if rows.is_blank.any() and reading.form == "transcripts" and values.get("empty") is None:
        yield f"Taken as hearing nothing: {count(int(rows.is_blank.sum()), 'blank')}."
    elif rows.is_blank.any():
        yield f"Skipped: {count(int(rows.is_blank.sum()), 'blank')}."
    if merge := values.get("merge"):
        pairs = (f"{_shown(as_text(old))} into {_shown(as_text(new))}" for old, new in merge.items())
        yield f"Merged: {join(pairs, most=_MOST_NAMES)}."
    if values.get("duplicates") in _REPEATS:
        yield _REPEATS[values["duplicates"]]


def summary(reading: Reading) -> str:
    """Say in one sentence what form the file has, and how much it holds."""
    return _summary(reading, _Rows.of(reading))


def statement(reading: Reading) -> str:
    """Say how the file was read, in the paragraph that opens a report."""
    rows = _Rows.of(reading)
    sentences = [_summary(reading, rows), _example(reading, rows), *_on_facets(reading), *_on_values(reading, rows)]
    sentences += [note.message for note in reading.choices]
    unused = [column.column for column in reading.columns if column.role == "unused" and column.column != reading.by]
    if unused and reading.form != "export":
        sentences.append(f"Not used: {quoted(unused, most=_MOST_NAMES)}.")
    return " ".join(filter(None, sentences))
