"""The exact best whole-number design, by branch and bound.

Cost rises with every size, so a box of designs costs at least what its lowest corner costs. Boxes that cannot beat the
best design so far are dropped and the rest are halved. The boxes of all goals are handled together, as arrays.

A search that grows wide first looks around its best designs for better ones. Then it follows a random sample of its
boxes to the end, which forecasts the work left (Knuth 1975). Chance affects the time taken, and never the optimum.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from gtheory import progress
from gtheory.design.lattice import Array
from gtheory.errors import Refusal

Sizes = Mapping[str, Array]
Measure = Callable[[Sizes], Array]
# From boxes' highest and lowest corners, a cost and a value: False only where no design within that cost has the value.
Screen = Callable[[Sizes, Sizes, Array, Array], Array]
_TIE = 1e-12  # costs or coefficients this close differ only by rounding
_DEAREST = 1e300  # stands for a budget without limit
# These decide only how long a search takes.
_NARROW, _BATCH = 200, 4_096  # boxes
_STRIDES = np.geomspace(0.7, 0.02, 30)  # of the looks around a design, in logarithms of sizes
_NEIGHBOURS = 1_500  # in one look, for all goals together
_OVERRUN = 2  # times the limit, at which a search that was forecast to keep within it is stopped


class Boxes(NamedTuple):
    """Corners are places among each facet's options."""

    low: Array
    high: Array
    goal: Array
    is_new: Array  # False where the highest corner was that of the parent box

    def take(self, rows: Array) -> "Boxes":
        return Boxes(*(part.take(rows, axis=0) for part in self))


@dataclass
class Search:
    """For each budget, the cheapest design that reaches the target or, with no target, the most reliable one.

    `options` holds each facet's allowed sizes, ascending. An infinite cost rules a design out.
    """

    options: Sizes
    cost: Measure
    value: Measure
    could_reach: Screen
    target: float | None
    budgets: Sequence[float]
    by_corner: bool  # whether `could_reach` goes by the highest corner alone

    def __post_init__(self) -> None:
        goals = len(self.budgets)
        self._limit = np.minimum(self.budgets, _DEAREST) * (1 + _TIE)
        self._best = np.full((goals, len(self.options)), -1)
        self._costs, self._values = np.full(goals, np.inf), np.full(goals, -np.inf)
        self._last = np.array([len(sizes) - 1 for sizes in self.options.values()])
        self._rng = np.random.default_rng(0)
        self._all = np.concatenate(list(self.options.values())).astype(float)
        self._starts = np.cumsum(self._last + 1) - self._last - 1  # of each facet's options among them all

    def _sizes(self, places: Array) -> dict[str, Array]:
        return dict(zip(self.options, self._all.take(places.T + self._starts[:, None]), strict=True))

    def _designs(self) -> list[dict[str, int] | None]:
        sizes = self._sizes(self._best)
        return [None if row[0] < 0 else {f: int(sizes[f][k]) for f in sizes} for k, row in enumerate(self._best)]

    def _to_win(self, costs: Array, goal: Array) -> tuple[Array, Array]:
        """The most that a design may cost, and the value that it needs at these `costs`, to be its goal's best."""
        held, is_cheaper = self._values[goal], costs * (1 + _TIE) < self._costs[goal]
        higher = np.maximum(held * (1 + _TIE), held + 1 / _DEAREST)
        if self.target is None:
            return self._limit[goal], np.where(is_cheaper, held * (1 - _TIE), higher)
        most = np.minimum(self._limit, self._costs * (1 + _TIE))[goal]
        return most, np.where(is_cheaper, self.target - _TIE, higher)

    def _hopeful(self, boxes: Boxes) -> Boxes:
        costs = self.cost(self._sizes(boxes.low))
        most, needed = self._to_win(costs, boxes.goal)
        is_kept, is_known = costs <= most, np.zeros(len(costs), dtype=bool)
        if self.by_corner and self.target is not None:
            is_known = ~boxes.is_new & (needed < self.target)
        if len(rows := np.flatnonzero(is_kept & ~is_known)):
            corners = self._sizes(boxes.high.take(rows, axis=0)), self._sizes(boxes.low.take(rows, axis=0))
            is_kept[rows] = self.could_reach(*corners, most[rows], needed[rows])
        return boxes.take(np.flatnonzero(is_kept))

    def _offer(self, places: Array, goal: Array) -> None:
        """Each goal keeps the best of these designs, if that beats the one it has."""
        if len(goal):
            places, _, goal, _ = self._hopeful(Boxes(places, places, goal, goal >= 0))
        if not len(goal):
            return
        costs, values = self.cost(sizes := self._sizes(places)), np.nan_to_num(self.value(sizes))
        wins = np.flatnonzero(values >= self._to_win(costs, goal)[1])
        keys = (costs[wins], -values[wins]) if self.target is None else (-values[wins], costs[wins])
        wins = wins[np.lexsort((*keys, goal[wins]))]
        won, first = np.unique(goal[wins], return_index=True)
        self._best[won], self._costs[won], self._values[won] = (part[wins[first]] for part in (places, costs, values))

    def _step(self, boxes: Boxes) -> Boxes:
        """The halves of the boxes that may hold a better design."""
        boxes = self._hopeful(boxes)
        self._offer(boxes.high.compress(boxes.is_new, axis=0), boxes.goal[boxes.is_new])
        axis = (self._all.take(boxes.high + self._starts) / self._all.take(boxes.low + self._starts)).argmax(axis=1)
        first, last = (corner[np.arange(len(axis)), axis] for corner in (boxes.low, boxes.high))
        wide = np.flatnonzero(first < last)
        rows, axis, first, last = np.arange(len(wide)), axis[wide], first[wide], last[wide]
        middle = np.clip(np.sqrt((first + 1.0) * (last + 1.0)).astype(int) - 1, first, last - 1)
        halves = boxes.take(wide.repeat(2))
        halves.is_new[::2], halves.is_new[1::2] = True, False
        halves.high[2 * rows, axis], halves.low[2 * rows + 1, axis] = middle, middle + 1
        return halves

    def _look_around(self, most: int) -> None:
        """Random steps from each best design, which mostly trade one size against the others."""
        known = np.flatnonzero(self._best[:, 0] >= 0)
        goal = known.repeat(max(20, min(most, _NEIGHBOURS if len(known) > 1 else _NARROW) // max(len(known), 1)))
        for stride in _STRIDES:
            steps = self._rng.normal(0, stride, (len(goal), len(self._last))) * (self._last > 0)
            steps -= 0.8 * steps.sum(axis=1, keepdims=True) / max((self._last > 0).sum(), 1)
            places = (self._best[goal] + 1) * np.exp(steps) - 1 + self._rng.uniform(-0.6, 0.6, steps.shape)
            self._offer(np.rint(places).astype(int).clip(0, self._last), goal)

    def _forecast(self, boxes: Boxes, sample: int) -> float:
        """How many boxes the search of these will examine."""
        total, weight = 0.0, 1.0
        while count := len(boxes.goal):
            total += weight * count
            if count > sample:  # one from each run of neighbours
                weight *= count / sample
                boxes = boxes.take(((np.arange(sample) + self._rng.random(sample)) * count / sample).astype(int))
            boxes = self._step(boxes)
        return total

    def _expected(self, boxes: Boxes, sample: int, most: int) -> float:
        """A forecast near the limit is made again, from better designs and a larger sample."""
        for size, low, high in ((sample, most / 10, np.inf), (2 * sample, most / 2, 300 * most), (8 * sample, 0, 0)):
            self._look_around(most // 1_000)
            if not low < (expected := self._forecast(boxes, size)) < high:
                break
        return expected

    def _whole(self, unordered: Container[str]) -> Boxes:
        is_split = [facet in unordered for facet in self.options]
        starts = list(product(*(range(last * split + 1) for last, split in zip(self._last, is_split, strict=True))))
        low = np.tile(starts, (len(self.budgets), 1))
        goal = np.arange(len(self.budgets)).repeat(len(starts))
        return Boxes(low, np.where(is_split, low, self._last), goal, goal >= 0)

    def run(self, unordered: Container[str], most: int) -> list[dict[str, int] | None]:
        """Each size of an `unordered` facet gets boxes of its own. Past the `most` boxes, the search is refused."""
        boxes, done, sample = self._whole(unordered), 0, int(np.clip(most // 3_000, 30, _NARROW))
        while 0 < len(boxes.goal) <= sample + 10 * len(self.budgets) and done <= most:
            if self.target is None:
                self._offer(boxes.low, boxes.goal)
            done, boxes = done + len(boxes.goal), self._step(boxes)
        expected = done + (self._expected(boxes, sample, most) if len(boxes.goal) and done <= most else 0.0)
        waiting, batch = [boxes], int(np.clip(most // 150, 1, _BATCH))
        while waiting and expected <= most and done <= _OVERRUN * most:
            if len((boxes := waiting.pop()).goal) > batch:
                waiting += map(boxes.take, np.array_split(np.arange(len(boxes.goal)), 2)[::-1])
            elif len(boxes.goal):
                progress.searched(done / expected)
                done += len(boxes.goal)
                waiting.append(self._step(boxes))
        if waiting:
            free = [facet for facet, sizes in self.options.items() if len(sizes) > 1]
            raise Refusal("too_many_regions", found=max(expected, done), limit=most, free=free, good=self._designs()[0])
        return self._designs()
