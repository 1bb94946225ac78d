"""Rows that hold their judgments in a list: records with a coder and an answer, or ratings with no names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.core.wording import quote
from gtheory.data.alpha import quick_alpha
from gtheory.design.partitions import Partition
from gtheory.design.roles import part_of, says, stems
from gtheory.io.layouts import packed_lists, records_in
from gtheory.io.numbers import looks_numeric
from gtheory.io.records import Listed, Record, have_coder_field, inner_records
from gtheory.io.table import as_text
from gtheory.reading.forms.sheet import Sheet

_SAMPLE = 200  # rows or records, which show what the lists hold; affects only speed
_OF_TEXTS = {"token", "word"}  # a list of tags runs beside these
_MOST_POINTS = 11  # of a rating scale, where no heading says that the lists are ratings; a convention
_BEYOND_CHANCE = 0.05  # the agreement within lists that shows them to be judgments of one thing; a convention


def _have_coders(records: Sequence[Record]) -> bool:
    """Whether the innermost records each name a coder beside something else."""
    inner = [one for record in records[:_SAMPLE] for one in inner_records(record)]
    if not inner:
        return have_coder_field(records)
    return not have_coder_field(records) and _have_coders(inner)


def _is_tally(name: str, cells: Sequence[Listed]) -> bool:
    """Whether the lists hold a rating from each of several people. A set of labels has no repeats and no fractions."""
    if not (part_of(name) == "label" or says(name, "quality")):
        return False
    if any(isinstance(part, dict | list) for cell in cells for part in cell.parts):
        return False
    lists = [list(map(as_text, cell.parts)) for cell in cells]
    are_numbers = all(looks_numeric(text) for texts in lists for text in texts)
    has_fractions = are_numbers and any("." in text for texts in lists for text in texts)
    if are_numbers and _add_up_alike(lists):
        return False
    return has_fractions or any(len(set(texts)) < len(texts) for texts in lists)


def _add_up_alike(lists: Sequence[Sequence[str]]) -> bool:
    """Whether the lists have one total, as the counts or shares of each label do."""
    try:
        sums = [sum(map(float, texts)) for texts in lists]
    except ValueError:
        return False
    return bool(np.allclose(sums, sums[0], atol=0.05))


def _tallies(lists: dict[str, list[Listed]]) -> list[str]:
    """The columns of unnamed ratings, less any whose heading only adds to another's, as scaled_labels does."""
    if any(part_of(name) == "coder" or stems(name) & _OF_TEXTS for name in lists):
        return []
    names = [name for name, cells in lists.items() if _is_tally(name, cells)]
    return [name for name in names if not any(stems(other) < stems(name) for other in names)]


def _agreement(lists: Sequence[Sequence[str]]) -> float:
    """Alpha among the entries of each list, taken as classes."""
    items = Partition.of(np.repeat(np.arange(len(lists)), list(map(len, lists))), len(lists))
    _, classes = np.unique([text for texts in lists for text in texts], return_inverse=True)
    return quick_alpha(items, classes.astype(float), "nominal") or 0.0


def _is_packed(name: str, column: pd.Series, is_told: bool) -> bool:
    """Whether cells of text such as "2, 3, 3" hold several people's ratings: they share a scale, and agree."""
    lists = [texts for texts in packed_lists(column) if texts]
    if not lists or np.median(list(map(len, lists))) < 2:
        return False
    values = {text for texts in lists for text in texts}
    are_numbers = all(map(looks_numeric, values))
    if are_numbers and (_add_up_alike(lists) or all(looks_numeric(as_text(cell)) for cell in column if as_text(cell))):
        return False  # counts of votes, or numbers with commas in them
    is_named = is_told or part_of(name) == "label" or says(name, "quality")
    if not is_named and (len(values) > _MOST_POINTS or np.median(list(map(len, lists))) < 3):
        return False
    has_repeats = any(len(set(texts)) < len(texts) for texts in lists)
    return has_repeats and ((is_named and are_numbers) or _agreement(lists) > _BEYOND_CHANCE)


def _packed_answers(sheet: Sheet) -> list[Answer]:
    """An answer for each column of text that holds ratings. The other columns that could be split are kept whole."""
    sample = sheet.table.frame.iloc[:_SAMPLE]
    told = sheet.told("score")
    texts = [column for column in sheet.columns if column.name in sample and column.numbers is None]
    marked = [column.name for column in texts if any(mark in "".join(column.levels) for mark in ",;|[")]
    if any(part_of(name) == "coder" or stems(name) & _OF_TEXTS for name in marked):
        return []
    return [
        Answer(
            f"each entry in {quote(name)} is from another, unnamed coder",
            {"layout": "lists", "keep": tuple(other for other in marked if other != name), "score": name},
        )
        for name in marked
        if (name in told or not told) and _is_packed(name, sample[name], name in told)
    ]


def ask_for_lists(sheet: Sheet) -> None:
    """Stop at the question of which lists to split, if any hold judgments. One answer alone is taken unasked."""
    if sheet.is_reshaped or sheet.given.get("scale") == "multilabel" or sheet.coders():
        return
    sample = sheet.table.frame.iloc[:_SAMPLE]
    lists = {str(name): [cell for cell in column if isinstance(cell, Listed)] for name, column in sample.items()}
    lists = {name: cells for name, cells in lists.items() if cells}
    told = sheet.told("score")

    def split(name: str) -> dict[str, object]:
        return {"layout": "lists", "keep": tuple(other for other in lists if other != name)}

    answers = [
        Answer(f"the records in {quote(name)} each hold a coder's answer", split(name))
        for name in lists
        if _have_coders(records_in(sample[name])) and all(score.startswith(f"{name}.") for score in told)
    ]
    answers += [
        Answer(f"each entry in {quote(name)} is from another, unnamed coder", {**split(name), "score": name})
        for name in _tallies({name: cells for name, cells in lists.items() if name in told} if told else lists)
    ]
    if not lists:
        answers = _packed_answers(sheet)
    if answers:
        raise OpenQuestions([Question("label", "Several columns hold lists of judgments. Which is meant?", answers)])
