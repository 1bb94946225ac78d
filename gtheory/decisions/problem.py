"""A planning problem: the sizes allowed, what a design costs, and how reliable it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from gtheory import arguments, limits
from gtheory.decisions.request import facet_map, kept_size
from gtheory.decisions.search import search
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.errors import DesignError, GTheoryError
from gtheory.notes import Note
from gtheory.wording import plural, quote

_CHUNK = 500


@dataclass(frozen=True)
class Problem:
    setting: Scenario
    prices: Sequence[tuple[Effect, float]]
    objects: Mapping[str, float]
    options: Mapping[str, Array]
    free: frozenset[str]  # facets for which the user gave no sizes
    coefficient: str
    target: float | None
    budget: float | None
    assurance: float | None

    def cost(self, n: Mapping[str, Any]) -> Array:
        setting, sizes = self.setting, {**self.objects, **n}
        total = np.zeros(max(np.size(size) for size in n.values()))
        for priced, price in self.prices:
            effect = setting.lattice.closure(priced)
            cells = prod(setting.pool.get(facet, sizes[facet]) for facet in effect)
            if effect & setting.measured and effect & setting.pool.keys():  # an object meets only its own draw
                cells = np.minimum(cells, prod(sizes[facet] for facet in effect | setting.measured))
            total += price * cells
        return total

    def estimate(self, n: Mapping[str, Any]) -> Array:
        return self.setting.coefficient(self.setting.model.estimates, self.setting.weights_at(n), self.coefficient)

    def drawn(self, n: Mapping[str, Any]) -> Array:
        """Designs by draws."""
        draws = self.setting.model.draws(self.setting.fixed)
        assert draws is not None
        return np.nan_to_num(
            self.setting.coefficient(draws, self.setting.weights_at(n), self.coefficient).T, copy=False
        )

    def assured(self, n: Mapping[str, Array]) -> Array:
        """The coefficient that each design reaches with probability `assurance`."""
        assert self.assurance is not None
        found = []
        for start in range(0, len(next(iter(n.values()))), _CHUNK):
            values = np.ascontiguousarray(self.drawn({f: sizes[start : start + _CHUNK] for f, sizes in n.items()}))
            place = int((1 - self.assurance) * values.shape[1] + 1e-9)
            values.partition(place, axis=1)
            found.append(values[:, place].copy())
        return np.concatenate(found)

    def allowed(self) -> dict[str, Array]:
        pool = self.setting.pool
        return {facet: sizes[sizes <= pool.get(facet, np.inf)] for facet, sizes in self.options.items()}

    def solve(self, budgets: Sequence[float]) -> list[dict[str, int] | None]:
        value = self.estimate if self.assurance is None else self.assured
        unordered = list(self.setting.fixed)
        return search(self.allowed(), self.cost, value, target=self.target, budgets=budgets, unordered=unordered)

    def best(self) -> dict[str, int] | None:
        if any(len(sizes) == 0 for sizes in self.allowed().values()):
            return None
        return self.solve([np.inf if self.budget is None else self.budget])[0]

    def case(self, n: Mapping[str, float]) -> Scenario:
        return self.setting.at(n)

    def under(self, **changes: Any) -> "Problem":
        return replace(self, setting=replace(self.setting, **changes))


def _prices(setting: Scenario, cost: Any) -> list[tuple[Effect, float]]:
    lattice, prices = setting.lattice, []
    for key, price in arguments.mapping("cost", cost, '{"label": 0.5, "coder": 200}').items():
        effect = lattice.top if key == "label" else frozenset(lattice.mentioned(key, "cost"))
        prices.append((effect, arguments.number(f"The `cost` of {key}", price, 0, 1e15)))
    if not any(price > 0 for _, price in prices):
        raise GTheoryError('`cost` must give at least one price above 0, such as {"label": 1}.')
    return prices


def _objects(
    setting: Scenario, given: Mapping[str, list[int]], prices: Sequence[tuple[Effect, float]], budget: float | None
) -> tuple[dict[str, float], list[Note]]:
    objects: dict[str, float] = {}
    notes, shape = [], setting.model.sizes
    for facet in setting.lattice.ordered(setting.measured):
        if len(given.get(facet, ())) > 1:
            raise DesignError(f"{quote(facet)} is being measured, so its number is not searched. Give one size in `n`.")
        if facet in given or shape is not None:
            objects[facet] = given[facet][0] if facet in given or shape is None else shape.size(facet)
        elif budget is None and all(facet in effect for effect, _ in prices):
            objects[facet] = 1
            notes.append(
                Note(
                    "cost_per_object",
                    f"Costs are for one {facet}; give the number of {plural(facet)} in `n` for a total.",
                )
            )
        else:
            raise DesignError(f"Give the number of {plural(facet)} in `n`: the cost depends on it.")
    return objects, notes


def make_problem(
    setting: Scenario, *, cost: Any, target: Any, budget: Any, coefficient: Any, assurance: Any, n: Any
) -> tuple[Problem, list[Note]]:
    fit = setting.model
    if target is None and budget is None:
        raise GTheoryError("Give a `target` to reach, such as 0.8, or a `budget` to spend, or both.")
    target = None if target is None else arguments.fraction("target", target)
    budget = None if budget is None else arguments.number("`budget`", budget, 0)
    assurance = None if assurance is None else arguments.fraction("assurance", assurance)
    if assurance is not None and fit.confidence is None:
        remedy = "give the pilot's sizes in `n`" if fit.sizes is None else "fit it with a `confidence` level"
        raise GTheoryError(f"`assurance` needs the G-study's uncertainty, and this one has none: {remedy}.")
    given = {
        facet: arguments.sizes(f"`n` of {facet}", value, limits.PLAN_RANGE)
        for facet, value in facet_map(setting.lattice, "n", n).items()
    }
    prices = _prices(setting, cost)
    objects, notes = _objects(setting, given, prices, budget)
    options = {}
    for facet in setting.outside:
        if facet in setting.fixed and facet not in given:
            given[facet] = [kept_size(fit, facet)]
        options[facet] = np.sort(given[facet]) if facet in given else np.arange(1, limits.PLAN_SEARCH + 1)
        if options[facet][0] > setting.pool.get(facet, np.inf):
            raise DesignError(f"`n` asks for more {plural(facet)} than the `pool` of {setting.pool[facet]:,}.")
    choices = prod(len(options[facet]) for facet in setting.fixed)
    limits.check(choices, limits.GRID, "combinations of sizes for fixed facets", "Give fewer.", GTheoryError)
    if fit.keeps_negatives:
        setting = replace(setting, model=replace(fit, negative="zero"))
        if (fit.raw < 0).any():
            notes.append(
                Note(
                    "negatives_zeroed",
                    "Negative components were set to 0 for planning, or a smaller design could seem better.",
                )
            )
    coefficient = arguments.choice("coefficient", coefficient, arguments.COEFFICIENTS)
    free = frozenset(setting.outside) - given.keys()
    return Problem(setting, prices, objects, options, free, coefficient, target, budget, assurance), notes
