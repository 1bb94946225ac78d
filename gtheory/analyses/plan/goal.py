"""Turn what a plan is asked for into a planning problem, or say what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from gtheory.analyses.dstudy.panel_size import coder_luck, for_new_coders
from gtheory.analyses.dstudy.request import check_takes_cut, facet_map, kept_size
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.plan.objectives import AtCut, Majority, Margin, Objective, Power, Reliability, Vote
from gtheory.analyses.plan.power import confidence_of, plausible_components
from gtheory.analyses.plan.problem import Problem
from gtheory.core import arguments, limits
from gtheory.core.errors import DesignError, GTheoryError
from gtheory.core.wording import plural, quote
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.models.votes import Curve


@dataclass(frozen=True)
class Goal:
    """The options of `plan` that say what it is for."""

    coefficient: str
    target: float | None
    budget: float | None
    assurance: float | None
    difference: float | None
    margin: float | None
    power: float
    cuts: Sequence[float]
    time: Mapping[str, float] | None
    time_limit: float | None
    votes: Curve | None  # where the plan is for the majority of labels


def problem_of(scenario: Scenario, cost: Mapping[str, float], n: Mapping[str, Any], goal: Goal) -> Problem:
    """Check a goal, its prices and the sizes in `n`, and pose the problem that the search solves."""
    _check(goal, scenario)
    given = {
        facet: arguments.sizes(f"`n` of {facet}", value, limits.PLAN_RANGE)
        for facet, value in facet_map(scenario.lattice, "n", n).items()
    }
    if goal.votes:
        [voter] = scenario.outside
        panels = given.setdefault(voter, list(range(1, limits.VOTE_PANEL + 1)))
        limits.check(max(panels), limits.VOTE_PANEL, "coders on a panel", "Give fewer in `n`.", GTheoryError)
    prices = _rates(scenario.lattice, "cost", cost)
    objects = _objects(scenario, given, [effect for effect, _ in prices], goal.budget)
    objective = _objective(goal, scenario, prod(objects.values()))
    target = goal.target if goal.margin is None else Margin.TARGET
    must_reach_power = goal.difference is not None and goal.budget is None
    is_testable = not scenario.model.by_category and not scenario.universe
    return Problem(
        scenario=scenario,
        prices=prices,
        objects=objects,
        options=_options(scenario, given),
        free=frozenset(scenario.outside) - given.keys(),
        objective=objective,
        target=goal.power if must_reach_power else target,
        budget=goal.budget,
        assurance=goal.assurance,
        times=() if goal.time is None else _rates(scenario.lattice, "time", goal.time),
        time_limit=goal.time_limit,
        power=goal.power if objective.coefficient == "generalizability" and is_testable else None,
    )


def _check(goal: Goal, scenario: Scenario) -> None:
    """Check that there is a goal, and that its options fit each other and the G-study."""
    model = scenario.model
    if all(value is None for value in (goal.target, goal.difference, goal.margin, goal.budget, goal.time_limit)):
        raise GTheoryError(
            "Give a `target` to reach, such as 0.8, or a `budget` to spend, or both. "
            "To plan a comparison, give the `difference` to detect in place of a target, or for a mean its `margin`."
        )
    if goal.assurance is not None and model.confidence is None:
        remedy = "fit it with a `confidence` level" if model.sizes else "give the pilot's sizes in `n`"
        raise GTheoryError(f"`assurance` needs the G-study's uncertainty, and this one has none: {remedy}.")
    if goal.time_limit is not None and goal.time is None:
        raise GTheoryError('`time_limit` needs `time`: how long each part takes, such as {"label": 2}.')
    if bool(goal.cuts) != (goal.coefficient == "cut_dependability"):
        raise GTheoryError('To plan for a cut score, give both `cut` and `coefficient="cut_dependability"`.')
    if goal.votes and goal.difference is not None:
        raise GTheoryError(
            f'A `difference` is between mean scores, so it cannot go with `coefficient="{goal.coefficient}"`.'
        )
    alpha = 1 - confidence_of(scenario)
    if goal.power <= alpha:
        raise GTheoryError(f"`power` must be above {alpha:.3g}, which the test has when there is no difference.")


def _check_has_scores(scenario: Scenario, option: str) -> None:
    if scenario.model.by_category:
        raise DesignError(
            f"A `{option}` needs scores, and the scale is {scenario.model.kind.scale}. "
            "For one label's share, score that label 1 and the others 0."
        )


def _check_comparison(goal: Goal, scenario: Scenario) -> None:
    if goal.target is not None or goal.cuts:
        raise GTheoryError("`difference` takes the place of `target` and `cut`. Make one plan for each goal.")
    if not goal.difference:
        raise GTheoryError("`difference` must be above 0: give the smallest gap between two objects that matters.")
    _check_has_scores(scenario, "difference")
    if scenario.universe:
        raise DesignError("A comparison takes each facet as random or `fixed`, so `difference` takes no `universe`.")


def _check_margin(goal: Goal, scenario: Scenario) -> None:
    if goal.target is not None or goal.difference is not None or goal.coefficient != "dependability":
        raise GTheoryError(
            "`margin` takes the place of `target`, `difference` and `coefficient`. Make one plan for each goal."
        )
    if not goal.margin:
        raise GTheoryError("`margin` must be above 0: give half the width wanted of the interval, such as 0.05.")
    _check_has_scores(scenario, "margin")
    if scenario.within or scenario.universe:
        raise DesignError("The interval of a mean has no `within` and no `universe`, so `margin` takes neither.")
    if scenario.pool and not scenario.measured:
        raise DesignError("A `pool` is what each object draws from, so it needs an `object`.")
    lowest, highest = scenario.model.span or (-np.inf, np.inf)
    if goal.margin >= highest - lowest:
        raise GTheoryError(
            f"A `margin` of {goal.margin:g} covers all the scores, which run from {lowest:g} to {highest:g}. "
            "Give it on their scale: 5 points of a rate from 0 to 1 are 0.05."
        )


def _objective(goal: Goal, scenario: Scenario, objects: float) -> Objective:
    if goal.margin is not None:
        _check_margin(goal, scenario)
        return Margin(goal.margin)
    if goal.difference is not None:
        _check_comparison(goal, scenario)
        return Power(goal.difference, objects, plausible_components(scenario))
    if goal.votes and goal.coefficient == "majority":
        return Majority(goal.votes, for_new_coders(goal.votes, coder_luck(scenario)))
    if goal.votes:
        return Vote(goal.votes)
    if goal.cuts:
        check_takes_cut(scenario.model)
        mean = scenario.model.mean
        assert mean is not None
        return AtCut(min(goal.cuts, key=lambda cut: abs(cut - mean)))  # Phi(lambda) is lowest at the mean
    return Reliability(goal.coefficient)


def _rates(lattice: Lattice, name: str, given: Mapping[str, float]) -> list[tuple[Effect, float]]:
    """Read the prices or the times of effects. A "label" is a cell of any effect that no other effect holds."""
    finest = [effect for effect, holders in zip(lattice.effects, lattice.contains, strict=True) if holders.sum() == 1]
    rates = []
    for key, rate in arguments.mapping(name, given, '{"label": 0.5, "coder": 200}').items():
        effects = finest if key == "label" else [frozenset(lattice.mentioned(key, name))]
        rates += [(effect, arguments.number(f"The `{name}` of {key}", rate, 0, 1e15)) for effect in effects]
    if not any(rate > 0 for _, rate in rates):
        what = "price" if name == "cost" else name
        raise GTheoryError(f'`{name}` must give at least one {what} above 0, such as {{"label": 1}}.')
    return rates


def _objects(
    scenario: Scenario, given: Mapping[str, list[int]], priced: Sequence[Effect], budget: float | None
) -> dict[str, float]:
    """Size each facet of the object: as given, or as in the G-study, or 1 if the best design does not depend on it."""
    seen = scenario.model.sizes
    objects: dict[str, float] = {}
    for facet in scenario.lattice.ordered(scenario.measured):
        if len(given.get(facet, ())) > 1:
            raise DesignError(f"{quote(facet)} is being measured, so its number is not searched. Give one size in `n`.")
        if facet in given:
            objects[facet] = given[facet][0]
        elif seen:
            objects[facet] = seen.size(facet)
        elif budget is None and all(facet in effect for effect in priced):
            objects[facet] = 1
        else:
            raise DesignError(f"Give the number of {plural(facet)} in `n`: the cost depends on it.")
    return objects


def _options(scenario: Scenario, given: Mapping[str, list[int]]) -> dict[str, Array]:
    """Return the sizes to search for each facet outside the object, ascending."""
    options = {}
    for facet in scenario.outside:
        if facet in given:
            options[facet] = np.sort(given[facet])
        elif facet in scenario.fixed:
            options[facet] = np.array([kept_size(scenario.model, facet)])
        else:
            options[facet] = np.arange(1, limits.PLAN_SEARCH + 1)
        for name, bounds in (("pool", scenario.pool), ("universe", scenario.universe)):
            if options[facet][0] > bounds.get(facet, np.inf):
                raise DesignError(f"`n` asks for more {plural(facet)} than the `{name}` of {bounds[facet]:,}.")
    choices = prod(len(options[facet]) for facet in scenario.fixed)
    limits.check(choices, limits.GRID, "combinations of sizes for fixed facets", "Give fewer.", GTheoryError)
    return options
