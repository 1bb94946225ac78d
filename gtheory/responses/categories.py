"""The full list of a scale's categories, used or not, laid over the labels that were given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.design.lattice import Array
from gtheory.errors import DataError, GTheoryError
from gtheory.io import numbers
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.responses.coding import Coding, as_label
from gtheory.responses.response import Labels, Ordered, Response, Sets
from gtheory.wording import join, quote, quoted, suggestion


def listed(categories: object) -> tuple[str, ...]:
    """Numbers rise, whatever order they were given in."""
    given = arguments.listed(categories)
    limits.check(len(given), limits.CATEGORIES, "categories", "List only the labels of the scale.", GTheoryError)
    names = tuple(map(as_label, given))
    if len(names) == 1 or "" in names:
        raise GTheoryError(f"`categories` lists every label of the scale, two or more, but it is {quoted(names)}.")
    if len(set(names)) < len(names):
        raise GTheoryError(f"`categories` lists {quote(max(names, key=names.count))} twice.")
    values = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
    return tuple(names[place] for place in np.argsort(values.to_numpy())) if values.notna().all() else names


def ordered_by(coding: Coding, names: Sequence[str], table: Table, column: str) -> Coding:
    """An ordinal scale that has no order of its own takes that of the categories."""
    has_order = (
        coding.order or table.find(column) in table.codebooks or getattr(table.column(column).dtype, "ordered", False)
    )
    return replace(coding, order=tuple(names)) if names and coding.kind is Ordered and not has_order else coding


def _places(used: Sequence[object], known: Sequence[object], column: str) -> Array:
    places = {name: place for place, name in enumerate(known)}
    if lacking := [as_text(name) for name in used if name not in places]:
        found = f"{quote(column)} holds {quoted(lacking)}, which `categories` does not list."
        hint = suggestion(lacking[0], list(map(as_text, known)))
        raise DataError(f"{found}{hint} Add it to `categories`, `merge` or `missing`.")
    return np.array([places[name] for name in used])


def _steps(own: Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    """The categories from low to high, where the labels already have an order."""
    shared = [name for name in own if name in names]
    if len(shared) == len(names):
        return tuple(shared)
    for steps in (names, names[::-1]):
        if [name for name in steps if name in own] == shared:
            return steps
    raise GTheoryError(f"The labels run {join(own)} from low to high. List `categories` in that order too.")


def with_categories(
    response: Response, names: tuple[str, ...], column: str, coding: Coding, weights: str | None
) -> tuple[Response, Array, Array, list[Note]]:
    """The response on the full scale, a code for each row's answer, each code's name or number, and notes."""
    answers, points = response.coded()
    needs_order = weights not in (None, "identity") and response.is_categorical
    if needs_order and (coding.scale or not names):
        advice = "List them from low to high in `order`" + ", and leave out `scale`" * bool(coding.scale)
        raise GTheoryError(
            f"{str(weights).capitalize()} `weights` need ordered labels, and these have no order. {advice}."
        )
    if not names:
        return response, answers, points, []
    if isinstance(response, Sets):
        raise GTheoryError("`categories` is for one label an item, and cannot be used with sets of labels.")
    used, answers = np.unique(answers, return_inverse=True)
    if not response.categories:
        if words := [name for name in names if not numbers.looks_numeric(name)]:
            advice = 'If the labels are classes, give `scale="nominal"`.'
            raise DataError(f"{quote(column)} was read as numbers, but `categories` lists {quoted(words)}. {advice}")
        values = np.unique(numbers.parse(list(names), "categories", False))
        return response, _places(points[used].tolist(), values.tolist(), column)[answers], values, []
    if isinstance(response, Ordered):
        names = _steps(response.categories, names)
    answers, notes = _places(points[used].tolist(), names, column)[answers], []
    if needs_order:
        notes.append(Note("order_from_categories", f"For the weights, the labels were ordered {join(names)}."))
    response = Ordered(answers + 1.0, names) if needs_order or not response.is_categorical else Labels(answers, names)
    return response, *response.coded(), notes
