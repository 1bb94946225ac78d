"""The exact best whole-number design, by branch and bound.

Cost and reliability both rise with every size, so a box of designs costs at least what its lowest corner costs, and is
at most as reliable as its highest. A value that can fall, as power can, brings its own bound for a box. Boxes that
cannot beat the best design so far are dropped and the rest are halved.
All boxes of all goals are handled together, as arrays.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import product

import numpy as np

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import Refusal

Measure = Callable[[Mapping[str, Array]], Array]
_TIE = 1e-12  # costs or coefficients this close differ only by rounding
_DEAREST = 1e300  # stands for a budget without limit


def search(
    options: Mapping[str, Array],
    cost: Measure,
    value: Measure,
    *,
    target: float | None,
    budgets: Sequence[float],
    unordered: Container[str] = (),
    bound: Callable[[Mapping[str, Array], Mapping[str, Array]], Array] | None = None,
) -> list[dict[str, int] | None]:
    """For each budget, the cheapest design that reaches the target or, with no target, the most reliable one.

    `options` holds each facet's allowed sizes, ascending. Reliability need not rise with the `unordered` facets.
    `bound` gives the most that the value can be in a box, from its highest and lowest corners.
    An infinite cost rules a design out.
    """
    facets = list(options)
    starts = list(product(*(range(len(options[f])) if f in unordered else [0] for f in facets)))
    low = np.tile(np.array(starts), (len(budgets), 1))
    high = np.where([f in unordered for f in facets], low, [len(options[f]) - 1 for f in facets])
    goal, limit = np.repeat(np.arange(len(budgets)), len(starts)), np.minimum(budgets, _DEAREST) * (1 + _TIE)
    best = np.full((len(budgets), len(facets)), -1)
    best_keys = np.full((2, len(budgets)), np.inf)

    def sizes(places: Array) -> dict[str, Array]:
        return {facet: options[facet][places[:, column]].astype(float) for column, facet in enumerate(facets)}

    def could_win(costs: Array, values: Array) -> tuple[Array, Array]:
        """Which are allowed and better than their goal's best, and the keys by which they are ranked."""
        values, costs = np.nan_to_num(values), np.minimum(costs, 2 * _DEAREST)
        keys = np.array([-values, costs] if target is None else [costs, -values])
        allowed = (costs <= limit[goal]) & (values >= (-np.inf if target is None else target - _TIE))
        slack, held = _TIE * np.abs(keys), best_keys[:, goal]
        is_better = (keys[0] + slack[0] < held[0]) | ((keys[0] - slack[0] <= held[0]) & (keys[1] + slack[1] < held[1]))
        return allowed & is_better, keys

    def offer(places: Array, costs: Array, values: Array) -> None:
        wins, keys = could_win(costs, values)
        winners = np.flatnonzero(wins)
        winners = winners[np.lexsort((keys[1, winners], keys[0, winners], goal[winners]))]
        winners = winners[np.unique(goal[winners], return_index=True)[1]]
        best[goal[winners]], best_keys[:, goal[winners]] = places[winners], keys[:, winners]

    while len(goal):
        if len(goal) > limits.PLAN_REGIONS:
            raise Refusal("too_many_regions", found=len(goal))
        least, most = sizes(low), sizes(high)
        floor, ceiling = cost(least), value(most)
        offer(high, cost(most), ceiling)
        if bound:
            ceiling = bound(most, least)
        if target is None:
            offer(low, floor, value(least))
        widths = np.column_stack([most[facet] / least[facet] for facet in facets])
        alive = np.flatnonzero(could_win(floor, ceiling)[0] & (widths.max(axis=1) > 1))
        low, high, goal, axis = low[alive], high[alive], goal[alive], widths[alive].argmax(axis=1)
        boxes = np.arange(len(alive))
        first, last = low[boxes, axis], high[boxes, axis]
        middle = np.clip(np.sqrt((first + 1.0) * (last + 1.0)).astype(int) - 1, first, last - 1)
        upper_low, lower_high = low.copy(), high.copy()
        upper_low[boxes, axis], lower_high[boxes, axis] = middle + 1, middle
        low, high, goal = np.vstack([low, upper_low]), np.vstack([lower_high, high]), np.tile(goal, 2)
    return [None if row[0] < 0 else {f: int(options[f][row[c]]) for c, f in enumerate(facets)} for row in best]
