"""The best design, the frontier around it, the other ways to assign the work, and what limits them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.decisions.problem import Problem
from gtheory.decisions.projection import project
from gtheory.errors import GTheoryError
from gtheory.notes import Note
from gtheory.wording import count, join, money, plural

_FRONTIER_POINTS = 30
_SURE = 0.9
_ENDLESS = 1e30


@dataclass(frozen=True)
class Planned:
    sizes: dict[str, int] | None
    best: pd.DataFrame  # one row, or none
    frontier: pd.DataFrame
    alternatives: pd.DataFrame
    ceiling: float
    ceiling_source: str | None
    notes: list[Note]


def _smallest(problem: Problem) -> dict[str, int]:
    return {facet: int(sizes[0]) for facet, sizes in problem.options.items()}


def _table(problem: Problem, designs: Sequence[Mapping[str, int]]) -> pd.DataFrame:
    if not designs:
        return _table(problem, [_smallest(problem)]).iloc[:0]
    table = project([problem.case({**problem.objects, **n}) for n in designs])
    table["cost"] = [float(problem.cost(n)[0]) for n in designs]
    is_known = problem.target is not None and problem.setting.model.confidence is not None
    table["probability"] = [np.mean(problem.drawn(n) >= problem.target) if is_known else np.nan for n in designs]
    return table


def _ceiling(problem: Problem) -> tuple[float, str | None]:
    """The limit as the free facets grow without end, and the largest error left there."""
    setting = problem.setting
    tops = {
        facet: sizes
        if facet in setting.fixed
        else [_ENDLESS if facet in problem.free - setting.pool.keys() else sizes[-1]]
        for facet, sizes in problem.allowed().items()
    }
    n = dict(zip(tops, np.array(list(product(*tops.values())), dtype=float).T, strict=True))
    values = problem.estimate(n)
    place = int(np.nan_to_num(values).argmax())
    errors = setting.by_group(setting.model.estimates, setting.weights_at(n).error(problem.coefficient)[place])
    if not 0 < values[place] < 1:
        return float(values[place]), None
    return float(values[place]), setting.lattice.label(setting.moved[setting.groups[int(errors.argmax())][0]])


def caps(problem: Problem) -> str:
    """'at most 2 annotators', for the random facets that `n` or `pool` keeps from growing."""
    free = problem.free - problem.setting.pool.keys() | problem.setting.fixed
    tops = [count(sizes[-1], facet) for facet, sizes in problem.allowed().items() if facet not in free]
    return f"at most {join(tops)}" if tops else ""


def _frontier(problem: Problem, sizes: Mapping[str, int] | None, ceiling: float) -> list[dict[str, int]]:
    """The most reliable design at each of a ladder of budgets."""
    plain = replace(problem, target=None, assurance=None)
    anchor = sizes
    if anchor is None and ceiling > 0:
        anchor = replace(plain, target=min(problem.target or 1, 0.95 * ceiling), budget=None).best()
    cheapest = float(problem.cost(_smallest(problem))[0])
    own = float(problem.cost(anchor)[0]) if anchor else cheapest
    budgets = [*np.geomspace(cheapest, 3 * own, _FRONTIER_POINTS), own]
    found = {tuple(n.values()): n for n in plain.solve(budgets) if n}
    return sorted(found.values(), key=lambda n: float(problem.cost(n)[0]))


def _rules(problem: Problem, sizes: Mapping[str, int] | None) -> Iterator[tuple[str, Problem]]:
    """The assignment asked for, then the others that the G-study can inform."""
    setting, source = problem.setting, problem.setting.model.lattice
    random = [facet for facet in source.named if facet not in setting.measured | setting.fixed]
    # A facet with more levels than there are objects is their material, such as the documents that systems work on.
    shape = setting.model.sizes
    few = [facet for facet in random if shape and shape.levels(facet) <= shape.count(source.closure(setting.measured))]
    coders = list(setting.pool) or few or random
    asked = (setting.lattice.parents, setting.pool)
    rules = [(f"same {join(map(plural, coders)) or 'design'} throughout", problem.under(lattice=source, pool={}))]
    for coder in coders:
        others = [f for f in source.named if f not in source.inside(coder) | source.parents[coder]]
        if source.parents[coder]:
            rules[0] = ("as in the G-study", rules[0][1])
        scopes = [source.closure([f]) for f in others] + [setting.measured, source.closure(others)]
        for scope in dict.fromkeys(scopes) if others else ():
            lattice = source.nested(coder, scope)
            if not scope <= source.parents[coder] and not lattice.inside(coder) & (setting.measured | setting.fixed):
                rules.append(
                    (f"fresh {plural(coder)} for each {source.label(scope)}", problem.under(lattice=lattice, pool={}))
                )
        if not source.parents[coder] & setting.measured:
            needed = (sizes or _smallest(problem))[coder]
            seen = int(setting.model.sizes.size(coder)) if setting.model.sizes else 0
            size = setting.pool.get(coder, seen if seen > needed else 2 * needed)
            rules.append((f"pool of {count(size, coder)}", problem.under(lattice=source, pool={coder: size})))
    own = next((name for name, rule in rules if (rule.setting.lattice.parents, rule.setting.pool) == asked), "as asked")
    yield own, problem
    yield from ((name, rule) for name, rule in rules if name != own)


def _total(problem: Problem, sizes: Mapping[str, int], facet: str) -> float:
    """How many different levels of a facet a design takes."""
    n = {**problem.objects, **sizes, **problem.setting.pool}
    return round(prod(n[other] for other in problem.setting.lattice.closure([facet])))


def _alternatives(problem: Problem, sizes: dict[str, int] | None) -> pd.DataFrame:
    rows = {}
    for name, rule in _rules(problem, sizes):
        found = sizes if rule is problem else rule.best()
        table = _table(rule, [found] if found else []).reset_index(drop=True).reindex([0])
        totals = {f"total_{facet}": _total(rule, found, facet) if found else np.nan for facet in rule.setting.outside}
        rows[name] = table.assign(design=rule.setting.lattice.text(), ceiling=_ceiling(rule)[0], **totals).iloc[0]
    return pd.DataFrame.from_dict(rows, orient="index").infer_objects().rename_axis("rule")


def _weakest_facet(problem: Problem, n: Mapping[str, int]) -> str:
    """The facet with the fewest levels in the effect whose uncertainty moves the coefficient most."""
    setting, fit = problem.setting, problem.setting.model
    assert fit.sizes is not None
    shape, weights = fit.sizes, setting.weights_at(n)
    effect = fit.most_uncertain(
        lambda rows: setting.coefficient(rows, weights, problem.coefficient), _SURE, setting.fixed
    )
    facet = min(fit.lattice.ordered(effect - setting.fixed or effect), key=shape.levels)
    return f"more {plural(facet)} (it has {shape.levels(facet):,.0f})"


def _pilot_notes(problem: Problem, sizes: Mapping[str, int] | None, frontier: pd.DataFrame) -> list[Note]:
    if problem.target is None or problem.setting.model.confidence is None:
        return []
    sure = problem.assurance or _SURE
    hopeful = sizes if problem.assurance is None else replace(problem, assurance=None).best()
    if hopeful is None:
        largest = {facet: int(options[-1]) for facet, options in problem.allowed().items()}
        chance = float(np.mean(problem.drawn(largest) >= problem.target))
        if sizes or chance < 1 - _SURE or problem.estimate(largest)[0] >= problem.target:
            return []
        found, hopeful = f"the target may yet be within reach (probability {chance:.0%})", largest
    else:
        limit = 3 * float(problem.cost(hopeful)[0])
        if (sizes and problem.assurance and problem.cost(sizes)[0] <= limit) or (
            not problem.assurance and (frontier["probability"] >= sure).any()
        ):
            return []
        if problem.assurance and problem.budget is not None and problem.budget < limit:
            return []
        found = (
            f"a design that is {sure:.0%} sure to reach the target costs far more than the cheapest, if there is one"
        )
    message = f"The pilot is too small to decide: {found}. It most needs {_weakest_facet(problem, hopeful)}."
    return [Note("pilot_too_small", message, warning=True)]


def _limit_notes(problem: Problem, sizes: Mapping[str, int] | None, ceiling: float, source: str | None) -> list[Note]:
    if sizes is not None:
        at_bound = [
            count(sizes[facet], facet)
            for facet, options in problem.allowed().items()
            if len(options) > 1 and (sizes[facet] == options[-1] or sizes[facet] == options[0] > 1)
        ]
        message = (
            f"The best design is at a bound of the search, with {join(at_bound)}. A wider range in `n` may do better, "
            "and a facet with no price always runs to its bound."
        )
        return [Note("search_bound", message)] if at_bound else []
    if problem.target is not None and not ceiling >= problem.target:
        cause = f"the {source} component sets a ceiling of {ceiling:.3f}" if source else "the objects do not differ"
        designs = f"No design with {caps(problem)}" if source and caps(problem) else "No design"
        return [Note("target_out_of_reach", f"{designs} reaches {problem.coefficient} {problem.target:g}: {cause}.")]
    if problem.budget is not None and (
        unlimited := replace(problem, budget=None).best() if problem.target else _smallest(problem)
    ):
        needed = (
            f"the cheapest {'that reaches the target' if problem.target else 'design'} "
            f"costs {money(problem.cost(unlimited)[0])}"
        )
        return [Note("over_budget", f"No design fits the budget of {money(problem.budget)}: {needed}.")]
    if problem.assurance is not None and replace(problem, assurance=None, budget=None).best():
        return [
            Note("not_assured", f"No design within the search is {problem.assurance:.0%} sure to reach the target.")
        ]
    message = (
        f"The target needs more than the search's bound of {limits.PLAN_SEARCH:,} levels "
        "of a facet. Give a wider range in `n`."
    )
    return [Note("search_bound", message)]


def make_plan(problem: Problem) -> Planned:
    sizes = problem.best()
    ceiling, source = _ceiling(problem)
    notes = _limit_notes(problem, sizes, ceiling, source)
    try:
        designs = _frontier(problem, sizes, ceiling)
    except GTheoryError as error:
        designs = [sizes] if sizes else []
        notes.append(Note("no_frontier", f"The frontier was not searched. {error}"))
    frontier = _table(problem, designs)
    notes += _pilot_notes(problem, sizes, frontier)
    return Planned(
        sizes,
        _table(problem, [sizes] if sizes else []),
        frontier,
        _alternatives(problem, sizes),
        ceiling,
        source,
        notes,
    )
