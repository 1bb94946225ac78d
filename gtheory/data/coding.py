"""What the values of the score column mean: the user's options, a file's own codes, and the list of categories."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import join, quote, quoted, suggestion
from gtheory.data.response import KINDS, Labels, Ordered, Response, Sets
from gtheory.design.lattice import Array
from gtheory.io import numbers
from gtheory.io.table import Codebook, Table, as_text

DECIMAL = re.compile(r"-?\d+(\.\d+)?")
LEADING_NUMBER = re.compile(r"[(<>~]?([+-]?\d+(?:\.\d+)?)")  # as in "1 - poor" and "<5"
_WHOLE_WITH_ZEROS = re.compile(r"-?\d+\.0+")


@dataclass(frozen=True)
class Coding:
    """The options that say how to read the values, with every label as text."""

    scale: str | None
    order: tuple[str, ...] = ()
    missing: frozenset[str] = frozenset()
    merge: Mapping[str, str] = field(default_factory=dict)
    empty: str | None = None
    reverse: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by column, the levels whose scale is turned
    accept: frozenset[str] = frozenset()  # the codes of doubts that the user has looked at

    @classmethod
    def checked(
        cls,
        scale: str | None,
        order: object,
        missing: object,
        merge: object,
        empty: str | None,
        reverse: object = None,
        accept: object = (),
    ) -> "Coding":
        """Make one from the user's arguments. An `order` implies an ordinal scale."""
        ranks = _labels(order)
        if ranks and scale not in (None, "ordinal"):
            raise GTheoryError(f'`order` is for `scale="ordinal"`, and the scale is {quote(scale)}.')
        _require_distinct("order", ranks)
        if empty == "none" and (ranks or scale not in (None, "nominal", "multilabel")):
            raise GTheoryError('`empty="none"` says that no label applies, so it needs classes or sets of labels.')
        pairs = arguments.mapping("merge", merge, '{"A": "single"}')
        renamed = {as_label(old): as_label(new) for old, new in pairs.items()}
        by_column = arguments.mapping("reverse", reverse, '{"item": ["q2", "q5"]}')
        turned = {str(column): _labels(levels) for column, levels in by_column.items()}
        accepted = frozenset(arguments.names(accept))
        return cls("ordinal" if ranks else scale, ranks, frozenset(_labels(missing)), renamed, empty, turned, accepted)

    @property
    def kind(self) -> type[Response] | None:
        """The class of response that `scale` names, or None where the values are left to show it."""
        return KINDS[self.scale] if self.scale else None

    @property
    def is_plain(self) -> bool:
        """Whether a number means just that number."""
        is_categorical = self.kind is not None and self.kind.is_categorical
        return not (is_categorical or self.order or self.missing or self.merge)

    def is_missing(self, cell: object) -> bool:
        return as_label(cell) in self.missing

    def recoded(self, label: str) -> str:
        """Apply `missing` and then `merge`. A label that is missing becomes a blank."""
        return "" if label in self.missing else self.merge.get(label, label)

    def merged_into(self, labels: Container[str]) -> list[str]:
        """The answers that `merge` turns into one of these labels."""
        return [old for old in self.merge if self.recoded(old) in labels and old not in self.missing]

    def as_inputs(self) -> dict[str, object]:
        """Return the options as a result's JSON records them."""
        return {**vars(self), "missing": sorted(self.missing), "accept": sorted(self.accept)}


def as_label(value: object) -> str:
    """Return a value as text, such that 2, 2.0 and "2.00" are one label."""
    text = as_text(value)
    if text.endswith("0") and _WHOLE_WITH_ZEROS.fullmatch(text):
        return text.partition(".")[0]
    return text


def _labels(argument: object) -> tuple[str, ...]:
    return tuple(map(as_label, arguments.listed(argument)))


def _require_distinct(option: str, labels: Sequence[str]) -> None:
    if len(set(labels)) < len(labels):
        raise GTheoryError(f"`{option}` lists {quote(max(labels, key=labels.count))} twice.")


def is_word(text: str) -> bool:
    """Whether a text is something other than a number, a blank or a mark for no value."""
    return bool(text) and not numbers.looks_numeric(text) and not numbers.NO_VALUE.fullmatch(text)


def has_words(texts: Sequence[str]) -> bool:
    return any(map(is_word, texts))


def is_placeholder(label: str) -> bool:
    """Whether a label looks like a mark for no answer, as NA and ? do."""
    return label == "?" or bool(numbers.NO_VALUE.fullmatch(label))


def in_numbered_order(labels: Iterable[str]) -> list[str]:
    """Those of the labels that start with a number, from low to high. None of them, if two share a number."""
    numbered = {label: float(match[1]) for label in labels if (match := LEADING_NUMBER.match(label))}
    return sorted(numbered, key=numbered.__getitem__) if len(set(numbered.values())) == len(numbered) else []


def as_typed(cells: Iterable[object], labels: Iterable[str]) -> list[str]:
    """Undo `as_label` where nothing else has changed a cell's label, since 1.000 may be a thousand."""
    return [as_text(cell) if as_label(cell) == label else label for cell, label in zip(cells, labels, strict=True)]


def numbers_among(texts: Sequence[str], name: str, table: Table) -> Array:
    """Read texts from the table's column `name` as people type numbers, with NaN for any that is no number."""
    numeric = [place for place, text in enumerate(texts) if numbers.looks_numeric(text)]
    values = np.full(len(texts), np.nan)
    values[numeric] = numbers.parse([texts[place] for place in numeric], name, table.decimal_comma)
    return values


def set_separator(texts: Sequence[str]) -> str | None:
    """Return the mark between the labels of a set, if there seems to be one.

    It is a bar if any cell has one. Failing that, it is a semicolon, comma or hash that joins labels which also stand
    alone, or any other mark that joins such labels in more than one order. So C# and FOOD#PRICE are single labels.
    """
    if any("|" in text for text in texts):
        return "|"
    alone = set(texts) - {""}
    for mark in ";,#+/&":
        split = [[part.strip() for part in text.split(mark)] for text in alone if mark in text]
        joined = [frozenset(parts) for parts in split if alone.issuperset(parts)]
        if joined and (mark in ";,#" or len(set(joined)) < len(joined)):
            return mark
    return None


def labels_by_code(book: Codebook) -> dict[str, str]:
    """Map each of a file's codes, as one would type it, to its label. A code that is itself a label is left out."""
    if not book.has_own_codes:
        return {}
    typed = {as_text(code): as_label(label) for label, code in book.codes.items()}
    return {code: label for code, label in typed.items() if code not in book.codes}


def in_labels(coding: Coding, names: Mapping[str, str], texts: Sequence[str]) -> Coding:
    """Put labels wherever the options name codes. A `merge` that leaves only numbers gives scores, not codes."""
    missing = coding.missing | {names[text] for text in coding.missing if text in names}
    merge = {names.get(old, old): new for old, new in coding.merge.items()}
    merged_texts = [merge.get(text, text) for text in texts if text not in missing]
    if merge and not has_words(merged_texts):
        return replace(coding, missing=missing, merge=merge)
    merge = {old: names.get(new, new) for old, new in merge.items()}
    order = tuple(names.get(text, text) for text in coding.order)
    return replace(coding, order=order, missing=missing, merge=merge)


def merged_codes(book: Codebook, coding: Coding, texts: Sequence[str]) -> dict[str, float] | None:
    """Return each label's code after `missing` and `merge`, from low to high, or None unless all `texts` have a place.

    A new name for neighbouring labels takes their place in the order, and all are then numbered from 1.
    """
    if not book.codes:
        return None
    own = {as_label(label): code for label, code in book.codes.items()}
    if book.has_own_codes:
        unlabelled = {text: float(text) for text in texts if DECIMAL.fullmatch(text)}
        own = unlabelled | own
    groups: dict[str, list[float]] = {}
    for label, code in own.items():
        if name := coding.recoded(label):
            groups.setdefault(name, []).append(code)
    if any(text and text not in groups for text in texts):
        return None

    spans = {name: [own[name]] if name in own else sorted(codes) for name, codes in groups.items()}
    names = sorted(spans, key=spans.__getitem__)
    if not all(spans[lower][-1] < spans[higher][0] for lower, higher in pairwise(names)):
        return None
    if book.has_own_codes and all(len(span) == 1 for span in spans.values()):
        return {name: spans[name][0] for name in names}
    return {name: float(place) for place, name in enumerate(names, start=1)}


def listed(categories: object) -> tuple[str, ...]:
    """Check the `categories` argument and return its labels. Numbers rise, whatever order they were given in."""
    given = arguments.listed(categories)
    limits.check(len(given), limits.CATEGORIES, "categories", "List only the labels of the scale.", GTheoryError)
    names = _labels(given)
    if len(names) == 1 or "" in names:
        raise GTheoryError(f"`categories` lists every label of the scale, two or more, but it is {quoted(names)}.")
    _require_distinct("categories", names)
    values = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
    if values.isna().any():
        return names
    return tuple(names[place] for place in np.argsort(values.to_numpy()))


def ordered_by(coding: Coding, names: Sequence[str], table: Table, column: str) -> Coding:
    """Give an ordinal scale the order of the categories, if it has none of its own."""
    if coding.order or table.find(column) in table.codebooks or getattr(table.column(column).dtype, "ordered", False):
        return coding
    return replace(coding, order=tuple(names)) if names and coding.kind is Ordered else coding


def _places(used: Sequence[object], known: Sequence[object], column: str) -> Array:
    """Return the place of each label or number among the categories."""
    places = {name: place for place, name in enumerate(known)}
    if lacking := [as_text(name) for name in used if name not in places]:
        hint = suggestion(lacking[0], list(map(as_text, known)))
        raise DataError(
            f"{quote(column)} holds {quoted(lacking)}, which `categories` does not list.{hint} "
            "Add it to `categories`, `merge` or `missing`."
        )
    return np.array([places[name] for name in used])


def _low_to_high(own: Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    """Put the categories in the order that the labels already have."""
    shared = [name for name in own if name in names]
    if len(shared) == len(names):
        return tuple(shared)
    for steps in (names, names[::-1]):
        if [name for name in steps if name in own] == shared:
            return steps
    raise GTheoryError(f"The labels run {join(own)} from low to high. List `categories` in that order too.")


def _numeric_categories(names: Sequence[str], column: str) -> Array:
    if words := [name for name in names if not numbers.looks_numeric(name)]:
        raise DataError(
            f"{quote(column)} was read as numbers, but `categories` lists {quoted(words)}. "
            'If the labels are classes, give `scale="nominal"`.'
        )
    return np.unique(numbers.parse(list(names), "categories", False))


def with_categories(
    response: Response, names: tuple[str, ...], column: str, coding: Coding, weights: str | None
) -> tuple[Response, Array, Array, list[Note]]:
    """Lay the full list of a scale's categories, used or not, over the labels that were given.

    Returns the response on the full scale, a code for each row's answer, each code's name or number, and notes.
    """
    answers, points = response.coded()
    needs_order = weights not in (None, "identity") and response.is_categorical
    if needs_order and (coding.scale or not names):
        also = ", and leave out `scale`" if coding.scale else ""
        raise GTheoryError(
            f"{str(weights).capitalize()} `weights` need ordered labels, and these have no order. "
            f"List them from low to high in `order`{also}."
        )
    if not names:
        return response, answers, points, []
    if isinstance(response, Sets):
        raise GTheoryError("`categories` is for one label an item, and cannot be used with sets of labels.")

    used_codes, answers = np.unique(answers, return_inverse=True)
    used = points[used_codes].tolist()
    if not response.categories:
        values = _numeric_categories(names, column)
        return response, _places(used, values.tolist(), column)[answers], values, []

    if isinstance(response, Ordered):
        names = _low_to_high(response.categories, names)
    answers = _places(used, names, column)[answers]
    notes = []
    if needs_order:
        notes.append(Note("order_from_categories", f"For the weights, the labels were ordered {join(names)}."))
    is_ordered = needs_order or not response.is_categorical
    response = Ordered(answers + 1.0, names) if is_ordered else Labels(answers, names)
    return response, *response.coded(), notes
