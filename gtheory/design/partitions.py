"""Rows grouped into the cells of each effect, by integer codes alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array, Effect, Lattice


def compact(keys: Array, span: int) -> tuple[Array, Array]:
    """Codes 0, 1, ... for whole numbers in [0, span), and the number that each code stands for."""
    if span > 4 * len(keys) + 1000:
        values, codes = np.unique(keys, return_inverse=True)
        return codes, values
    present = np.zeros(span, dtype=bool)
    present[keys] = True
    values = np.flatnonzero(present)
    return (keys if len(values) == span else (np.cumsum(present) - 1)[keys]), values


@dataclass(frozen=True)
class Partition:
    """Each row's cell, numbered 0 to size - 1 with none empty."""

    codes: Array
    size: int

    @classmethod
    def of(cls, keys: Array, span: int) -> "Partition":
        codes, values = compact(keys, span)
        return cls(codes, len(values))

    @classmethod
    def whole(cls, rows: int) -> "Partition":
        return cls(np.zeros(rows, dtype=np.intp), 1)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=self.size).astype(float)

    @cached_property
    def member(self) -> Array:
        """One row of each cell."""
        rows = np.empty(self.size, dtype=np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def cross(self, other: "Partition") -> "Partition":
        return other if self.size == 1 else self.split(other.codes, other.size)

    def split(self, codes: Array, span: int) -> "Partition":
        """The cells, split further by codes in [0, span) that need not all occur."""
        return Partition.of(self.codes * span + codes, self.size * span)

    def take(self, rows: Array) -> "Partition":
        return Partition.of(self.codes[rows], self.size)

    def within(self, coarser: "Partition") -> Array:
        """The cell of `coarser` that holds each cell."""
        return coarser.codes[self.member]

    def effective_within(self, coarser: "Partition") -> Array:
        """How many of these cells each cell of `coarser` holds, as equal ones that would give as precise a mean."""
        return coarser.counts**2 / np.bincount(self.within(coarser), self.counts**2)

    def sums(self, values: Array) -> Array:
        return np.bincount(self.codes, values, self.size)

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.counts

    def places(self) -> Array:
        """Each row's place within its cell, in row order."""
        order = np.argsort(self.codes, kind="stable")
        places = np.empty_like(order)
        starts = (np.cumsum(self.counts) - self.counts).astype(np.intp)
        places[order] = np.arange(len(order)) - starts[self.codes[order]]
        return places


def row_keys(parts: Iterable[Partition]) -> Array:
    """A number for each row that is equal only where every partition is, and sorts as they do."""
    first, *others = parts
    keys = first.codes.astype(np.int64)
    span = first.size
    for part in others:
        if span * part.size >= 2**62:
            keys, values = compact(keys, span)
            span = len(values)
        keys *= part.size
        keys += part.codes
        span = span * part.size
    return keys


def are_distinct(parts: Iterable[Partition]) -> bool:
    """Whether no two rows share a cell of every partition."""
    keys = row_keys(parts)
    if np.all(keys[1:] > keys[:-1]):
        return True
    if keys.max() < 2**32:
        keys = keys.astype(np.uint32)  # narrow numbers sort faster
    keys.sort()
    return bool(np.all(keys[1:] != keys[:-1]))


class Layout:
    """Which rows share a cell, for every effect of a design. The highest effect has one row a cell."""

    def __init__(self, lattice: Lattice, facets: Mapping[str, Partition]) -> None:
        self.lattice = lattice
        self.facets = dict(facets)
        self.rows = len(next(iter(facets.values())).codes)
        self._cells: dict[Effect, Partition] = {}

    def __getitem__(self, effect: Effect) -> Partition:
        if effect not in self._cells:
            if not effect:
                cells = Partition.whole(self.rows)
            elif effect == self.lattice.top:
                cells = Partition(np.arange(self.rows), self.rows)
            else:
                last = self.lattice.primaries(effect)[-1]
                cells = self.facets[last] if len(effect) == 1 else self[effect - {last}].cross(self.facets[last])
            self._cells[effect] = cells
        return self._cells[effect]

    def of(self, facet: str) -> Partition:
        """The levels of a facet, told apart across its parents."""
        return self[self.lattice.closure([facet])]

    def size(self, effect: Effect) -> int:
        return self.rows if effect == self.lattice.top else self[effect].size if effect else 1

    @cached_property
    def sizes(self) -> Array:
        return np.array([self.size(effect) for effect in self.lattice.effects], dtype=float)

    def per_parent(self, facet: str) -> Array:
        """How many levels of the facet each cell of its parents holds."""
        above = self.lattice.parents[facet]
        return np.bincount(self.of(facet).within(self[above])) if above else np.array([self.of(facet).size])

    @cached_property
    def fill(self) -> float:
        """The part of the design's possible cells that hold a score, replicates apart."""
        lattice = self.lattice
        possible = np.prod([self.of(facet).size / self.size(lattice.parents[facet]) for facet in lattice.named])
        return min(1.0, self.size(frozenset(lattice.named)) / float(possible))

    @cached_property
    def balanced(self) -> bool:
        counts = [self.per_parent(facet) for facet in self.lattice.facets]
        return all(c.min() == c.max() for c in counts) and np.prod([float(c[0]) for c in counts]) == self.rows

    def is_complete(self, facet: str) -> bool:
        """Whether the facet has one size throughout, and all of its levels meet every cell of the others."""
        if self.balanced:
            return True
        counts = self.per_parent(facet)
        others = self.lattice.top - self.lattice.inside(facet)
        return counts.min() == counts.max() and self.size(others | {facet}) == counts[0] * self.size(others)

    def take(self, rows: Array) -> "Layout":
        return Layout(self.lattice, {name: part.take(rows) for name, part in self.facets.items()})
