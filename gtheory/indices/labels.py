"""The labels seen by item and coder, and the metrics that suit their kind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.indices.distances import Metric, Nominal, Ratio, SetDifference, Squared, mid_ranks
from gtheory.responses.response import Ordered, Ratios, Response, Sets

MOST_ORDERED_POINTS = 30  # scores with more distinct values are not also read as categories; a convention


@dataclass(frozen=True)
class ItemCoderLabels:
    """At most one row for an item and a coder. `answers` are codes for whole answers, and `points` names them."""

    items: Partition
    coders: Partition
    answers: Array
    points: Array
    response: Response

    @property
    def is_ordered(self) -> bool:
        return not self.response.is_categorical

    @property
    def is_sets(self) -> bool:
        return isinstance(self.response, Sets)

    @property
    def has_categories(self) -> bool:
        return bool(self.response.categories) or len(self.points) <= MOST_ORDERED_POINTS

    @property
    def n_categories(self) -> int:
        return len(self.response.categories or self.points)

    @property
    def entries(self) -> tuple[Array, Array]:
        """The row and the category of every label given. A set has an entry for each of its labels."""
        return self.response.entries if self.is_sets else (np.arange(len(self.answers)), self.answers)

    @cached_property
    def panel(self) -> Array:
        """For each row, the number of labels that its item has."""
        return self.items.counts[self.items.codes]

    @cached_property
    def tallies(self) -> Partition:
        """The rows of each item that give one answer. Tallies are in item order."""
        return self.items.split(self.answers, len(self.points))

    @cached_property
    def first_tally(self) -> Array:
        return np.searchsorted(self.tallies.within(self.items), np.arange(self.items.size))

    def select(self, rows: Array, items: Partition | None = None, coders: Partition | None = None) -> "ItemCoderLabels":
        items, coders = items or self.items.take(rows), coders or self.coders.take(rows)
        return ItemCoderLabels(items, coders, self.answers[rows], self.points, self.response.take(rows))

    def positions(self) -> Array:
        """Where each answer of an ordered scale lies, from 0 to 1."""
        points = np.arange(len(self.points), dtype=float) if self.response.categories else self.points
        return (points - points[0]) / ((points[-1] - points[0]) or 1.0)

    def exact_metric(self) -> Metric:
        return Nominal(self.answers, len(self.points))

    def kappa_metric(self) -> Metric:
        """One minus the quadratic weight on an ordered scale."""
        return Squared(self.positions()[self.answers]) if self.is_ordered else self.exact_metric()

    def own_metric(self, strata: Partition) -> Metric | None:
        """Alpha's metric, for the kinds of response where it is not the kappas'."""
        match self.response:
            case Ordered():
                return mid_ranks(self.answers, len(self.points), strata, (self.panel > 1).astype(float))
            case Ratios():
                return Ratio(self.answers, self.points)
        return SetDifference(self.response) if self.is_sets else None
