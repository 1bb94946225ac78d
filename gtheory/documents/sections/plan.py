"""The section of a plan."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from gtheory.documents import caveats, charts
from gtheory.documents.caveats import Caveat
from gtheory.documents.columns import cut_short, decimals, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Column, Exhibit, Paragraph, Section
from gtheory.documents.plan import PlanFacts, at_most, why_none
from gtheory.documents.scenario import describe_sizes, purpose
from gtheory.documents.sections.projection import estimates, joined, size_columns, value_of
from gtheory.wording import count, join, money, plural

_FRONTIER_ROWS = 12
_SAFE = 0.9  # the assurance that is suggested, by convention


def _plan_points(plan: PlanFacts) -> Iterator[tuple[str, str]]:
    row, rules = plan.best.iloc[0], plan.alternatives
    if np.isfinite(chance := row["probability"]):
        shown = "99% or more" if chance > 0.99 else f"{chance:.0%}"
        advice = "" if plan.assurance or chance >= _SAFE else f"For a safer design, give `assurance`, such as {_SAFE}."
        yield f"The probability that it truly reaches the target is {shown}.", advice
    if plan.target and rules["cost"].min() < row["cost"] * (1 - 1e-9):  # by more than rounding
        rule, own = rules.loc[rules["cost"].idxmin()], rules.iloc[0]
        changed = [facet for facet in plan.scenario.n if rule[f"total_{facet}"] != own[f"total_{facet}"]]
        new = join(count(rule[f"total_{facet}"], facet) for facet in changed)
        old = join(f"{own[f'total_{facet}']:,.0f}" for facet in changed)
        takes = f"It takes {new} in all, in place of {old}." if changed else ""
        yield f"Another assignment is cheaper: {rule.name}, at {money(rule['cost'])}.", takes


def _plan_answer(plan: PlanFacts) -> list[Block]:
    if plan.obstacle:
        return [Paragraph(why_none(plan), is_lead=True)]
    facts, name, row, points = plan.scenario, plan.coefficient, plan.best.iloc[0], list(_plan_points(plan))
    if plan.target is None:
        goal = f"The most reliable design within {money(plan.budget or 0)}"
    else:
        sure = f"is {plan.assurance:.0%} sure to reach" if plan.assurance else "reaches"
        goal = f"The cheapest design that {sure} {name} {plan.target:g}"
    objects = join(count(total, facet) for facet, total in plan.objects.items())
    text = (
        f"{goal}, for {purpose(facts, name)}, takes {describe_sizes(facts)}. For {objects} it costs "
        f"{money(row['cost'])}, and gives {name} {value_of(row, name, facts.confidence, plan.caveats['best'][0])}."
    )
    return [
        Paragraph(joined(text, caveats.summary(plan.caveats["best"])), is_lead=True),
        *([Bullets(points)] if points else []),
    ]


def _plan_columns(plan: PlanFacts, table: pd.DataFrame, found: Sequence[Caveat]) -> list[Column]:
    chance = [numbers("P(target)", table["probability"], ".2f")] if table["probability"].notna().any() else []
    costs = table["cost"].dropna()
    spec = ",.0f" if (costs % 1 == 0).all() else ",.2f" if costs.max() >= 1 else decimals(costs)
    coefficient = estimates(table, plan.coefficient, plan.scenario.confidence, found)
    return [*size_columns(table, plan.scenario.n), numbers("Cost", table["cost"], spec), *coefficient, *chance]


def plan_section(plan: PlanFacts) -> Section:
    rules, frontier = plan.alternatives, plan.frontier
    step = -(-max(len(frontier), 1) // _FRONTIER_ROWS)
    is_shown = frontier["cost"].isin(plan.best["cost"]) | (np.arange(len(frontier)) % step == 0)
    shown, marks = frontier[is_shown], list(compress(plan.caveats["frontier"], is_shown))
    first, confidence = plan.caveats["alternatives"], plan.scenario.confidence
    scope = f"With {at_most(plan)}" if plan.caps else "However large the design may grow"
    limit = f"{scope}, {plan.ceiling_source} holds {plan.coefficient} to a ceiling of {plan.ceiling:.3f}."
    spread = [facet for facet in plan.scenario.n if (rules[f"total_{facet}"] > rules[f"n_{facet}"]).any()]
    columns = [words("Assignment", rules.index), *_plan_columns(plan, rules, first)]
    columns += [sizes(f"{plural(facet)} in all", rules[f"total_{facet}"]) for facet in spread]
    columns.append(numbers("Ceiling", rules["ceiling"], ".3f"))
    footnote = "A nested facet's size is for each parent. A dash means that no design meets the goal."
    footnote = joined(footnote, caveats.footnote(first, confidence))
    left_out = joined(caveats.footnote(marks, confidence, first), cut_short(len(shown), len(frontier), "frontier"))
    details: list[Block] = [
        *([Paragraph(limit)] if plan.ceiling_source else []),
        Exhibit("The best design under each way of assigning the work", columns, None, footnote),
        charts.frontier(frontier, plan.best, plan.coefficient, plan.target),
        Exhibit(
            "The frontier: the most reliable design for each cost", _plan_columns(plan, shown, marks), None, left_out
        ),
    ]
    return Section("Plan", _plan_answer(plan), details)
