"""The kinds of response: scores, ordered labels, classes and sets of labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array
from gtheory.design.partitions import compact

_MANY_POINTS = 50_000  # among twice as many rows; such scores are coded faster by sorting than by a hash table


class Response(ABC):
    """One answer for each row. The models see it as columns: the scores, or a 0/1 indicator for each category."""

    scale: ClassVar[str]  # the public word, for display and JSON only
    is_categorical: ClassVar[bool] = False  # the answers have no order, and so no mean
    is_one_class: ClassVar[bool] = False  # each row is in exactly one of some unordered classes
    has_labels: ClassVar[bool] = True  # the answers were given as labels, ordered or not, and not measured
    categories: tuple[str, ...]

    @abstractmethod
    def take(self, rows: Array) -> "Response":
        """Return the answers in these rows."""

    @abstractmethod
    def coded(self) -> tuple[Array, Array]:
        """Return a code for each row's whole answer, and each code's name or number."""

    @abstractmethod
    def column(self, number: int) -> Array:
        """Return the scores, or the 0/1 indicator of one category."""

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """The row and the category of every label given."""
        codes = self.coded()[0]
        return np.arange(len(codes)), codes

    @cached_property
    def use(self) -> Array:
        """How often each category was given."""
        return np.bincount(self.entries[1], minlength=len(self.categories))

    def commonest(self, most: int | None = None) -> Array:
        """Return the numbers of the columns: those of the `most` commonest categories, or the single one of scores."""
        if not self.is_categorical:
            return np.zeros(1, dtype=int)
        by_use = np.argsort(-self.use, kind="stable")
        return np.sort(by_use[:most])

    def columns(self, most: int | None = None) -> Iterator[tuple[int, Array]]:
        """Yield the number and the values of each column that `commonest` chooses."""
        return ((int(number), self.column(number)) for number in self.commonest(most))


@dataclass(frozen=True)
class Scores(Response):
    """Numbers whose differences mean something."""

    scale = "interval"
    has_labels = False

    values: Array
    categories: tuple[str, ...] = ()

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """The distinct scores from low to high, and how often each was given."""
        return np.unique(self.values, return_counts=True)

    def with_values(self, values: Array) -> "Scores":
        """Put other numbers on the same scale, such as means, which need not fall on its labels."""
        return type(self)(values)

    def take(self, rows: Array) -> "Scores":
        return replace(self, values=self.values[rows])

    def coded(self) -> tuple[Array, Array]:
        if len(pd.unique(self.values[: 2 * _MANY_POINTS])) < _MANY_POINTS:
            return pd.factorize(self.values, sort=True)
        points, codes = np.unique(self.values, return_inverse=True)
        return codes, points

    def column(self, number: int) -> Array:
        return self.values


class Ratios(Scores):
    """Scores that count from a true zero."""

    scale = "ratio"


@dataclass(frozen=True)
class Ordered(Scores):
    """The `categories` from low to high, scored in steps of one from `first`. Means of them have no categories."""

    scale = "ordinal"
    has_labels = True

    first: float = 1.0

    def coded(self) -> tuple[Array, Array]:
        if not self.categories:
            return super().coded()
        return (self.values - self.first).astype(np.intp), np.array(self.categories, dtype=object)


@dataclass(frozen=True)
class Labels(Response):
    """Unordered classes, as places in `categories`."""

    scale = "nominal"
    is_categorical = True
    is_one_class = True

    codes: Array
    categories: tuple[str, ...]

    def take(self, rows: Array) -> "Labels":
        return replace(self, codes=self.codes[rows])

    def coded(self) -> tuple[Array, Array]:
        return self.codes, np.array(self.categories, dtype=object)

    def column(self, number: int) -> Array:
        rows, categories = self.entries
        return np.bincount(rows[categories == number], minlength=len(self.codes)).astype(float)


@dataclass(frozen=True)
class Sets(Labels):
    """Any number of labels in a row. A code stands for a set, and `sets` lists each set's categories."""

    scale = "multilabel"
    is_one_class = False

    sets: tuple[tuple[int, ...], ...]

    def coded(self) -> tuple[Array, Array]:
        codes, used = compact(self.codes, len(self.sets))
        names = ["|".join(self.categories[category] for category in self.sets[code]) for code in used]
        return codes, np.array(names, dtype=object)

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        sizes = np.array([len(members) for members in self.sets])
        flat = np.array([category for members in self.sets for category in members], dtype=np.intp)
        row_sizes = sizes[self.codes]
        rows = np.repeat(np.arange(len(self.codes)), row_sizes)
        # From where a row's labels end among the entries to where its set ends in `flat`.
        shift = np.cumsum(sizes)[self.codes] - np.cumsum(row_sizes)
        return rows, flat[np.arange(len(rows)) + shift[rows]]


KINDS: dict[str, type[Response]] = {kind.scale: kind for kind in (Scores, Ordered, Labels, Sets, Ratios)}
