"""The labels seen by item and coder, and the metrics that suit their kind."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtheory.data.distances import Absolute, Metric, Nominal, Ratio, SetDifference, Squared, mid_ranks
from gtheory.data.response import Ordered, Ratios, Response, Sets
from gtheory.data.tally import Votes
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.table import as_text

MOST_ORDERED_POINTS = 30  # scores with more distinct values are not also read as categories; a convention
POWERS = {"identity": 0, "linear": 1, "quadratic": 2}  # of the distance that each kind of weight takes from 1


@dataclass(frozen=True)
class ItemCoderLabels:
    """At most one row for an item and a coder. `answers` are codes for whole answers, and `points` names them."""

    items: Partition
    coders: Partition
    answers: Array
    points: Array
    response: Response
    weights: str | None = None  # of the kappas; by default quadratic on an ordered scale
    has_coders: bool = True  # False where nobody knows which labels came from one person

    @property
    def power(self) -> int:
        """The power of the distance in the kappas' weights: 0 where labels only match or differ."""
        return POWERS[self.weights or "quadratic"] if self.is_ordered else 0

    @property
    def is_ordered(self) -> bool:
        return not self.response.is_categorical

    @property
    def is_sets(self) -> bool:
        return isinstance(self.response, Sets)

    @property
    def has_categories(self) -> bool:
        """Whether the answers are labels, or scores with so few values that each can be read as one."""
        return bool(self.response.categories) or len(self.points) <= MOST_ORDERED_POINTS

    @property
    def n_categories(self) -> int:
        return len(self.response.categories or self.points)

    @property
    def answer_names(self) -> Array:
        """Each whole answer as text."""
        return np.array([as_text(point) for point in self.points], dtype=object)

    @property
    def category_names(self) -> Array:
        """Each category as text. Only for sets do they differ from the whole answers."""
        return np.array(self.response.categories, dtype=object) if self.is_sets else self.answer_names

    @property
    def weighting(self) -> str:
        """The name of the kappas' weights."""
        return list(POWERS)[self.power]

    @property
    def n_single(self) -> int:
        """The number of items with only one label."""
        return int((self.items.counts == 1).sum())

    @property
    def commonest_share(self) -> float:
        return np.bincount(self.answers).max() / len(self.answers)

    @property
    def entries(self) -> tuple[Array, Array]:
        """The row and the category of every label given. A set has an entry for each of its labels."""
        if self.is_sets:
            return self.response.entries
        return np.arange(len(self.answers)), self.answers

    @cached_property
    def panel(self) -> Array:
        """For each row, the number of labels that its item has."""
        return self.items.counts[self.items.codes]

    @cached_property
    def votes(self) -> Votes:
        """The tally of whole answers."""
        return Votes(self.items, self.coders, self.answers, len(self.points))

    def select(self, rows: Array, items: Partition | None = None, coders: Partition | None = None) -> "ItemCoderLabels":
        """Return these rows alone. Items and coders are numbered afresh, unless they are given."""
        return replace(
            self,
            items=items or self.items.take(rows),
            coders=coders or self.coders.take(rows),
            answers=self.answers[rows],
            response=self.response.take(rows),
        )

    def pairable(self) -> "ItemCoderLabels":
        """Return the labels of the items that have two or more."""
        return self.select(np.flatnonzero(self.panel > 1))

    def positions(self) -> Array:
        """Return where each answer of an ordered scale lies, from 0 to 1."""
        points = np.arange(len(self.points), dtype=float) if self.response.categories else self.points
        return (points - points[0]) / ((points[-1] - points[0]) or 1.0)

    def exact_metric(self) -> Metric:
        return Nominal(self.answers, len(self.points))

    def squared_metric(self) -> Metric:
        return Squared(self.positions()[self.answers])

    def kappa_metric(self) -> Metric:
        """Return the metric of the kappas, which is one minus their weight."""
        if self.power == 1:
            return Absolute(self.answers, self.positions())
        return self.squared_metric() if self.power else self.exact_metric()

    def alpha_metric(self) -> Metric:
        """Return the metric of alpha over all the labels."""
        return self.own_metric(Partition.whole(len(self.answers))) or self.kappa_metric()

    def own_metric(self, strata: Partition) -> Metric | None:
        """Return alpha's metric, where it is not the kappas'. It follows the scale, whatever the weights."""
        match self.response:
            case Ordered():
                return mid_ranks(self.answers, len(self.points), strata, (self.panel > 1).astype(float))
            case Ratios():
                return Ratio(self.answers, self.points)
        if self.is_ordered and self.power != 2:
            return self.squared_metric()
        return SetDifference(self.response) if self.is_sets else None
