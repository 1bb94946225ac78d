"""The facts of a plan, and the phrases for its rules of assignment and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gtheory import limits
from gtheory.documents.caveats import Caveat
from gtheory.documents.scenario import ScenarioFacts
from gtheory.wording import count, join, money, plural


@dataclass(frozen=True)
class PlanFacts:
    scenario: ScenarioFacts  # at the best design's sizes or, where there is none, the smallest allowed
    coefficient: str
    target: float | None
    budget: float | None
    assurance: float | None
    objects: Mapping[str, float]  # how many there are in all
    caps: Mapping[str, int]  # the largest size of each random facet that `n` or `pool` keeps from growing
    best: pd.DataFrame  # one row, or none
    frontier: pd.DataFrame
    alternatives: pd.DataFrame
    ceiling: float
    ceiling_source: str | None
    obstacle: str | None  # why no design meets the goal, as the code of its note
    least_cost: float  # of a design that only the budget rules out
    caveats: Mapping[str, Sequence[Caveat]]  # on the coefficient in each row of best, frontier and alternatives


def rule_name(kind: str, facets: Sequence[str], scope: str, pool: int) -> str:
    coders = join(map(plural, facets)) or "design"
    if kind == "pool":
        return f"pool of {count(pool, facets[0])}"
    names = {"same": f"same {coders} throughout", "fresh": f"fresh {coders} for each {scope}"}
    return {**names, "studied": "as in the G-study", "asked": "as asked"}[kind]


def at_most(plan: PlanFacts) -> str:
    return f"at most {join(count(size, facet) for facet, size in plan.caps.items())}"


def why_none(plan: PlanFacts) -> str:
    if plan.obstacle == "target_out_of_reach":
        source = plan.ceiling_source
        limit = f"the {source} component sets a ceiling of {plan.ceiling:.3f}"
        cause = limit if source else "the objects do not differ"
        designs = f"No design with {at_most(plan)}" if source and plan.caps else "No design"
        return f"{designs} reaches {plan.coefficient} {plan.target:g}: {cause}."
    if plan.obstacle == "over_budget":
        cheapest = f"the cheapest {'that reaches the target' if plan.target else 'design'}"
        return f"No design fits the budget of {money(plan.budget or 0)}: {cheapest} costs {money(plan.least_cost)}."
    if plan.obstacle == "not_assured":
        return f"No design within the search is {plan.assurance:.0%} sure to reach the target."
    bound = f"{limits.PLAN_SEARCH:,} levels of a facet"
    return f"The target needs more than the search's bound of {bound}. Give a wider range in `n`."
