"""The sections of a D-study and of a plan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.arguments import COEFFICIENTS
from gtheory.documents import charts
from gtheory.documents.columns import cut_short, decimals, interval, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Column, Exhibit, Paragraph, Section
from gtheory.documents.findings import GOOD
from gtheory.documents.plan import PlanFacts, at_most, why_none
from gtheory.documents.scenario import ScenarioFacts, describe, describe_sizes, purpose
from gtheory.wording import count, join, money, plural, with_interval

_MOST_ROWS, _FRONTIER_ROWS = 60, 12
_SAFE = 0.9  # the assurance that is suggested, by convention
_ERRORS = {
    "Universe variance": "universe_variance",
    "Relative error": "relative_error_variance",
    "Absolute error": "absolute_error_variance",
    "Relative SEM": "relative_sem",
    "Absolute SEM": "absolute_sem",
}


def _size_columns(table: pd.DataFrame, facets: Iterable[str]) -> list[Column]:
    return [sizes(plural(facet), table[f"n_{facet}"]) for facet in facets]


def _coefficient(table: pd.DataFrame, name: str, confidence: float | None) -> list[Column]:
    limits = interval(table[f"{name}_low"], table[f"{name}_high"], confidence)
    return [numbers(name.capitalize(), table[name], ".3f"), *limits]


def _value(row: pd.Series, name: str, confidence: float | None) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], confidence)


def _reliability(facts: ScenarioFacts, row: pd.Series) -> Paragraph:
    both = (
        f"{name} is {_value(row, name, facts.confidence)} for {purpose(facts, name)}" for name in COEFFICIENTS[::-1]
    )
    return Paragraph(f"With {describe(facts)}, {' and '.join(both)}.", is_lead=True)


def dstudy_section(
    designs: Sequence[ScenarioFacts], table: pd.DataFrame, curve: pd.DataFrame, cut: float | None
) -> Section:
    """`table` has a row for each design, and `curve` holds the projections to chart."""
    facts, shown = designs[0], table.head(_MOST_ROWS)
    ends = dict.fromkeys(int(end(table["dependability"].fillna(0))) for end in (np.argmin, np.argmax))
    counts = _size_columns(shown, (column[2:] for column in table.columns if column.startswith("n_")))
    columns = [column for name in COEFFICIENTS[::-1] for column in _coefficient(shown, name, facts.confidence)]
    footnote = (
        f"Generalizability is for {purpose(facts, 'generalizability')}; dependability is "
        f"for {purpose(facts, 'dependability')}."
    )
    if cut is not None:
        columns.append(numbers(f"At cut {cut:g}", shown["cut_dependability"], ".3f"))
        footnote += f" The last column, Phi(lambda), is for deciding whether a score lies above or below {cut:g}."
    if facts.fixed:
        footnote += f" Fixed: {join(facts.lattice.ordered(facts.fixed))}."
    if facts.universe:
        footnote += f" Finite universe: {join(count(size, facet) for facet, size in facts.universe.items())}."
    footnote = f"{footnote} {cut_short(len(shown), len(table), 'projections')}".strip()
    chart = charts.curves(curve, COEFFICIENTS, GOOD, "usual target")
    errors = [numbers(header, shown[name]) for header, name in _ERRORS.items()]
    details: list[Block] = [
        Exhibit(f"Reliability under {facts.lattice.text()}", counts + columns, None, footnote),
        chart if facts.observed is None else replace(chart, title=chart.title + " (complete designs)"),
        Exhibit("Variances and standard errors of measurement (SEM)", counts + errors),
    ]
    return Section("D-study", [_reliability(designs[place], table.iloc[place]) for place in ends], details)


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
        f"{money(row['cost'])}, and gives {name} {_value(row, name, facts.confidence)}."
    )
    return [Paragraph(text, is_lead=True), *([Bullets(points)] if points else [])]


def _plan_columns(plan: PlanFacts, table: pd.DataFrame) -> list[Column]:
    chance = [numbers("P(target)", table["probability"], ".2f")] if table["probability"].notna().any() else []
    costs = table["cost"].dropna()
    spec = ",.0f" if (costs % 1 == 0).all() else ",.2f" if costs.max() >= 1 else decimals(costs)
    coefficient = _coefficient(table, plan.coefficient, plan.scenario.confidence)
    return [*_size_columns(table, plan.scenario.n), numbers("Cost", table["cost"], spec), *coefficient, *chance]


def plan_section(plan: PlanFacts) -> Section:
    rules, frontier = plan.alternatives, plan.frontier
    step = -(-max(len(frontier), 1) // _FRONTIER_ROWS)
    shown = frontier[frontier["cost"].isin(plan.best["cost"]) | (np.arange(len(frontier)) % step == 0)]
    scope = f"With {at_most(plan)}" if plan.caps else "However large the design may grow"
    limit = f"{scope}, {plan.ceiling_source} holds {plan.coefficient} to a ceiling of {plan.ceiling:.3f}."
    spread = [facet for facet in plan.scenario.n if (rules[f"total_{facet}"] > rules[f"n_{facet}"]).any()]
    columns = [words("Assignment", rules.index), *_plan_columns(plan, rules)]
    columns += [sizes(f"{plural(facet)} in all", rules[f"total_{facet}"]) for facet in spread]
    columns.append(numbers("Ceiling", rules["ceiling"], ".3f"))
    footnote = "A nested facet's size is for each parent. A dash means that no design meets the goal."
    left_out = cut_short(len(shown), len(frontier), "frontier")
    details: list[Block] = [
        *([Paragraph(limit)] if plan.ceiling_source else []),
        Exhibit("The best design under each way of assigning the work", columns, None, footnote),
        charts.frontier(frontier, plan.best, plan.coefficient, plan.target),
        Exhibit("The frontier: the most reliable design for each cost", _plan_columns(plan, shown), None, left_out),
    ]
    return Section("Plan", _plan_answer(plan), details)
