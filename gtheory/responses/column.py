"""Reading the score column as one of the kinds of response."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.io import numbers
from gtheory.io.table import Table, as_text, encode, similar_values
from gtheory.notes import Note
from gtheory.responses.coding import Coding, as_label
from gtheory.responses.response import Labels, Ordered, Ratios, Response, Scores, Sets
from gtheory.wording import count, join, quote, quoted, suggestion


def _plain_numbers(table: Table, column: pd.Series) -> Array | None:
    """The column's values where no cell needs a closer look."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if column.dtype != object or table.decimal_comma:
        return None
    cells = column.to_numpy()
    try:
        sample = set(cells[:2000])
        has_few = len(sample) < 1000 and isinstance(cells[0], str)
        codes, texts = pd.factorize(cells) if has_few else (np.arange(len(cells)), cells)
        if codes.min() < 0 or "_" in "".join(texts.tolist()):  # Python would read 1_2 as 12
            return None
        return (np.where(texts == "", "nan", texts) if "" in sample else texts).astype(float)[codes]
    except (TypeError, ValueError):
        return None


class _Reader:
    """Reads each distinct value once. `texts` holds them, ending with the blank that code -1 points to."""

    def __init__(self, table: Table, name: str, coding: Coding) -> None:
        self.table, self.name, self.coding = table, name, coding
        self.codes, levels = encode(table.column(name))
        self.texts = [*map(as_label, levels), ""]
        self.notes: list[Note] = []

    def rows_of(self, places: Sequence[int]) -> Array:
        return np.flatnonzero(np.isin(self.codes % len(self.texts), places))

    def recode(self, labels: Sequence[str]) -> list[str]:
        merge, missing, known = self.coding.merge, self.coding.missing, set(labels)
        if unused := [label for label in merge if label not in known]:
            message = f"`merge` names {quoted(unused)}, which no row holds.{suggestion(unused[0], known)}"
            self.notes.append(Note("unused_merge", message, warning=True))
        return ["" if label in missing else merge.get(label, label) for label in labels]

    def read(self) -> tuple[Response, Array]:
        if self.coding.scale == "multilabel":
            return self.sets()
        self.texts = self.recode(self.texts)
        scale = self.coding.scale
        if self.coding.order:
            return self.ordered()
        if scale == "nominal":
            return self.classes()
        numeric = [place for place, text in enumerate(self.texts) if numbers.looks_numeric(text)]
        others = set(range(len(self.texts))).difference(numeric)
        words = sorted(p for p in others if self.texts[p] and not numbers.NO_VALUE.fullmatch(self.texts[p]))
        if words:
            rows = self.rows_of(words)
            if scale is None and len(rows) > len(self.rows_of(numeric)):
                return self.classes()
            found = f"{quoted((self.texts[place] for place in words), most=5)} ({self.table.rows(rows)})"
            if scale == "ordinal":
                raise DataError(
                    f"{quote(self.name)} holds words: {found}. List its labels from low to high in `order`."
                )
            raise DataError(
                f"{quote(self.name)} should hold numbers, but it also holds {found}. Correct these, or name those "
                'that mean no score in `missing`. If the values are class labels, give `scale="nominal"`.'
            )
        values = np.full(len(self.texts), np.nan)
        values[numeric] = numbers.parse([self.texts[place] for place in numeric], self.name, self.table.decimal_comma)
        if any("," in self.texts[place] for place in numeric) and not self.table.decimal_comma:
            place = next(place for place in numeric if "," in self.texts[place])
            self.notes.append(Note("decimal_comma", f"{quote(self.texts[place])} was read as {values[place]:g}."))
        declared = [float(text) for text in self.coding.missing if re.fullmatch(r"-?\d+(\.\d+)?", text)]
        values[np.isin(values, declared)] = np.nan
        return _from_numbers(self.table, self.name, values[self.codes], scale, self.notes)

    def categories(self, labels: Sequence[str]) -> dict[str, int]:
        names = sorted(set(labels) - {""})
        if all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
            names.sort(key=float)
        advice = f"Is {quote(self.name)} the column of labels? If so, join rare labels with `merge`."
        limits.check(len(names), limits.CATEGORIES, "categories", advice)
        self.notes += similar_values(self.name, names)
        if marks := [name for name in names if numbers.NO_VALUE.fullmatch(name) or name == "?"]:
            message = (
                f"{quoted(marks)} in {quote(self.name)} counts as a label. If it means no label, name it in `missing`."
            )
            self.notes.append(Note("placeholder_label", message, warning=True))
        return {name: place for place, name in enumerate(names)}

    def classes(self) -> tuple[Response, Array]:
        if all(numbers.looks_numeric(text) or numbers.NO_VALUE.fullmatch(text) for text in self.texts if text):
            self.texts = ["" if numbers.NO_VALUE.fullmatch(text) else text for text in self.texts]
        places = self.categories(self.texts)
        if self.coding.scale is None and (joined := [name for name in places if "|" in name]):
            message = f'{quote(joined[0])} counts as one class. If it is a set of labels, give `scale="multilabel"`.'
            self.notes.append(Note("looks_multilabel", message, warning=True))
        numbered = [name for name in places if re.match(r"[(<>~+-]?\d", name)]
        if self.coding.scale is None and 2 * len(numbered) > len(places):
            message = (
                f"Values such as {quoted(numbered, most=3)} were taken as unordered classes. If they are scores, leave "
                "only the numbers; if they are ordered, list them in `order`."
            )
            self.notes.append(Note("numbers_as_labels", message, warning=True))
        codes = np.array([places.get(text, -1) for text in self.texts])[self.codes]
        return Labels(codes, tuple(places)), codes >= 0

    def ordered(self) -> tuple[Response, Array]:
        order = self.coding.order
        places = {label: place for place, label in enumerate(order)}
        unknown = [p for p, text in enumerate(self.texts) if text and text not in places]
        if all(map(numbers.looks_numeric, order)):
            unknown = [place for place in unknown if not numbers.NO_VALUE.fullmatch(self.texts[place])]
        if unknown:
            labels = [self.texts[place] for place in unknown]
            raise DataError(
                f"{quote(self.name)} holds {quoted(labels)} ({self.table.rows(self.rows_of(unknown))}), which `order` "
                f"does not list.{suggestion(labels[0], order)} Add it to `order`, `merge` or `missing`."
            )
        codes = np.array([places.get(text, -1) for text in self.texts])[self.codes]
        return _ordered(codes, order), codes >= 0

    def sets(self) -> tuple[Response, Array]:
        split = [[label for part in text.split("|") if (label := as_label(part))] for text in self.texts]
        given = sorted({label for labels in split for label in labels})
        recoded = dict(zip(given, self.recode(given), strict=True))
        places = self.categories(list(recoded.values()))
        if joined := [label for label in places if re.search("[,;]", label) and re.split("[,;]", label)[0] in places]:
            message = f'{quote(joined[0])} counts as one label. Separate the labels of a set with "|".'
            self.notes.append(Note("label_separator", message, warning=True))
        blank = [place for place, labels in enumerate(split) if not labels]
        if self.coding.empty is None and len(rows := self.rows_of(blank)):
            raise DataError(
                f"{quote(self.name)} is blank in {self.table.rows(rows)}. Say what that means: "
                '`empty="none"` if no label applies, or `empty="missing"` if the question was not asked.'
            )
        members = [tuple(sorted({places[recoded[label]] for label in labels if recoded[label]})) for labels in split]
        known = [
            bool(m) or (not labels and self.coding.empty == "none") for m, labels in zip(members, split, strict=True)
        ]
        distinct = {group: code for code, group in enumerate(sorted(set(members)))}
        codes = np.array([distinct[group] for group in members])[self.codes]
        if not places:
            raise DataError(f"No row has a label in {quote(self.name)}.")
        return Sets(codes, tuple(places), tuple(distinct)), np.array(known)[self.codes]


def _ordered(codes: Array, labels: tuple[str, ...]) -> Ordered:
    """Ordered labels are scored 1, 2, 3, ..., but whole numbers that already count up in ones keep their values."""
    counts_up = re.fullmatch(r"-?\d+", labels[0]) and all(s == str(int(labels[0]) + k) for k, s in enumerate(labels))
    first = float(labels[0]) if counts_up else 1.0
    return Ordered(codes + first, labels, first)


def _from_numbers(
    table: Table, name: str, values: Array, scale: str | None, notes: list[Note]
) -> tuple[Response, Array]:
    known = ~np.isnan(values)
    if not known.any():
        return Scores(values), known
    low, high = np.nanmin(values), np.nanmax(values)
    if max(-low, high) > limits.SCORE_SIZE:
        rows = table.rows(np.flatnonzero(np.abs(values) > limits.SCORE_SIZE))
        raise DataError(
            f"{quote(name)} is infinite, or beyond the limit of {limits.SCORE_SIZE:g}, in {rows}. Correct the value, "
            "or leave the cell blank."
        )
    if 0 < high - low < 1 / limits.SCORE_SIZE:
        raise DataError(f"The scores in {quote(name)} differ by less than {1 / limits.SCORE_SIZE:g}. Rescale them.")
    if scale == "ratio" and low < 0:
        raise DataError(
            f"A ratio scale starts at 0, but {quote(name)} is negative in {table.rows(np.flatnonzero(values < 0))}."
        )
    if scale == "ordinal":
        points = np.unique(values[known])
        labels = tuple(map(as_text, points))
        if len(points) > 1 and not np.all(np.diff(points) == 1):
            message = (
                f"The ordered values {join(labels)} were scored 1, 2, 3, ... To count points of the scale that "
                "nobody used, list them all in `order`."
            )
            notes.append(Note("ordinal_ranks", message))
        codes = np.searchsorted(points, values)
        return _ordered(codes, labels), known
    if scale is None and 1 < high - low <= 30 and np.all((values == np.rint(values)) | ~known):
        message = (
            f"{quote(name)} holds whole numbers from {low:g} to {high:g}, which were taken as an interval scale. "
            'If they are codes for classes, give `scale="nominal"`.'
        )
        notes.append(Note("integers_as_interval", message))
    return (Ratios if scale == "ratio" else Scores)(values), known


def read_response(table: Table, name: str, coding: Coding) -> tuple[Response, Array, list[Note]]:
    """The response of every row, which rows have one, and notes."""
    kind = table.column(name).dtype
    if coding.scale == "ordinal" and not (coding.order or coding.merge) and getattr(kind, "ordered", False):
        coding = replace(
            coding, order=tuple(label for label in map(as_label, kind.categories) if label not in coding.missing)
        )
    values = _plain_numbers(table, table.column(name)) if coding.is_plain else None
    notes: list[Note] = []
    if values is not None:
        response, known = _from_numbers(table, name, values, coding.scale, notes)
    else:
        reader = _Reader(table, name, coding)
        (response, known), notes = reader.read(), reader.notes
    if not known.any():
        raise DataError(f"No row has a value in {quote(name)}.")
    if not known.all():
        rows = np.flatnonzero(~known)
        message = (
            f"Dropped {count(len(rows), 'row')} of {len(known):,} with no value in {quote(name)}: {table.rows(rows)}."
        )
        notes.append(Note("rows_dropped", message))
    return response, known, notes


def read_numbers(table: Table, name: str) -> Array:
    """A column of numbers, with NaN where a row has none."""
    response, known, _ = read_response(table, name, Coding("interval", (), frozenset(), {}, None))
    return np.where(known, response.column(0), np.nan)
