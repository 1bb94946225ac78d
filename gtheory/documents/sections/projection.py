"""The sections of a D-study and of a plan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from gtheory.arguments import COEFFICIENTS
from gtheory.documents import caveats, charts
from gtheory.documents.caveats import Caveat
from gtheory.documents.columns import cut_short, decimals, interval, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Column, Exhibit, Paragraph, Section
from gtheory.documents.findings import GOOD
from gtheory.documents.plan import PlanFacts, at_most, why_none
from gtheory.documents.scenario import ScenarioFacts, describe, describe_sizes, purpose
from gtheory.wording import count, join, money, plural

_MOST_ROWS, _FRONTIER_ROWS = 60, 12
_SAFE = 0.9  # the assurance that is suggested, by convention
_ERRORS = {
    "Universe variance": "universe_variance",
    "Relative error": "relative_error_variance",
    "Absolute error": "absolute_error_variance",
}
COEFFICIENT_NAMES = {
    "generalizability": "generalizability",
    "dependability": "dependability",
    "cut_dependability": "Phi(lambda)",
}
SEM_NAMES = {"relative_sem": "the relative SEM", "absolute_sem": "the absolute SEM"}


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _size_columns(table: pd.DataFrame, facets: Iterable[str]) -> list[Column]:
    return [sizes(plural(facet), table[f"n_{facet}"]) for facet in facets]


def _estimates(
    table: pd.DataFrame,
    name: str,
    confidence: float | None,
    found: Sequence[Caveat],
    header: str = "",
    spec: str = ".3f",
) -> list[Column]:
    limits = interval(table[f"{name}_low"], table[f"{name}_high"], confidence, spec)
    return [numbers(header or name.capitalize(), table[name], spec), *caveats.marked(limits, found)]


def _value(row: pd.Series, name: str, confidence: float | None, caveat: Caveat) -> str:
    return caveats.estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], confidence, caveat)


def _reliability(facts: ScenarioFacts, row: pd.Series, found: Mapping[str, Caveat]) -> Paragraph:
    both = (
        f"{name} is {_value(row, name, facts.confidence, found[name])} for {purpose(facts, name)}" for name in found
    )
    return Paragraph(f"With {describe(facts)}, {' and '.join(both)}.", is_lead=True)


def dstudy_section(
    designs: Sequence[ScenarioFacts],
    table: pd.DataFrame,
    curve: pd.DataFrame,
    cut: float | None,
    found: Mapping[str, Sequence[Caveat]],
) -> Section:
    """`table` has a row for each design, and `curve` holds the projections to chart."""
    facts, shown = designs[0], table.head(_MOST_ROWS)
    ends = dict.fromkeys(int(end(table["dependability"].fillna(0))) for end in (np.argmin, np.argmax))
    counts = _size_columns(shown, (column[2:] for column in table.columns if column.startswith("n_")))
    marks, confidence = {name: some[:_MOST_ROWS] for name, some in found.items()}, facts.confidence
    columns = [column for name in COEFFICIENTS[::-1] for column in _estimates(shown, name, confidence, marks[name])]
    footnote = (
        f"Generalizability is for {purpose(facts, 'generalizability')}; dependability is "
        f"for {purpose(facts, 'dependability')}."
    )
    if cut is not None:
        columns += _estimates(shown, "cut_dependability", confidence, marks["cut_dependability"], f"At cut {cut:g}")
        footnote += f' "At cut" is Phi(lambda), for deciding whether a score lies above or below {cut:g}.'
    if facts.fixed:
        footnote += f" Fixed: {join(facts.lattice.ordered(facts.fixed))}."
    if facts.universe:
        footnote += f" Finite universe: {join(count(size, facet) for facet, size in facts.universe.items())}."
    first, at_cut = [caveat for name in COEFFICIENTS for caveat in marks[name]], marks.get("cut_dependability", ())
    own = caveats.footnote([caveat for caveat in at_cut if caveat.lack], confidence, first)
    footnote = _joined(
        footnote,
        caveats.footnote(first, confidence),
        own and f"At the cut: {own}",
        cut_short(len(shown), len(table), "projections"),
    )
    chart = charts.curves(curve, COEFFICIENTS, GOOD, "usual target")
    errors = [numbers(header, shown[name]) for header, name in _ERRORS.items()]
    for name, header in (("relative_sem", "Relative SEM"), ("absolute_sem", "Absolute SEM")):
        errors += _estimates(shown, name, confidence, marks[name], header, decimals(shown[name]))
    of_sems = caveats.footnote([caveat for name in SEM_NAMES for caveat in marks[name]], confidence, first)
    details: list[Block] = [
        Exhibit(f"Reliability under {facts.lattice.text()}", counts + columns, None, footnote),
        chart if facts.observed is None else replace(chart, title=chart.title + " (complete designs)"),
        Exhibit("Variances and standard errors of measurement (SEM)", counts + errors, None, of_sems),
    ]
    leads = [{name: found[name][place] for name in COEFFICIENTS[::-1]} for place in ends]
    answer = [_reliability(designs[place], table.iloc[place], lead) for place, lead in zip(ends, leads, strict=True)]
    said = caveats.summary([caveat for lead in leads for caveat in lead.values()])
    return Section("D-study", [*answer[:-1], replace(answer[-1], text=_joined(answer[-1].text, said))], details)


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
        f"{money(row['cost'])}, and gives {name} {_value(row, name, facts.confidence, plan.caveats['best'][0])}."
    )
    return [
        Paragraph(_joined(text, caveats.summary(plan.caveats["best"])), is_lead=True),
        *([Bullets(points)] if points else []),
    ]


def _plan_columns(plan: PlanFacts, table: pd.DataFrame, found: Sequence[Caveat]) -> list[Column]:
    chance = [numbers("P(target)", table["probability"], ".2f")] if table["probability"].notna().any() else []
    costs = table["cost"].dropna()
    spec = ",.0f" if (costs % 1 == 0).all() else ",.2f" if costs.max() >= 1 else decimals(costs)
    coefficient = _estimates(table, plan.coefficient, plan.scenario.confidence, found)
    return [*_size_columns(table, plan.scenario.n), numbers("Cost", table["cost"], spec), *coefficient, *chance]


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
    footnote = _joined(footnote, caveats.footnote(first, confidence))
    left_out = _joined(caveats.footnote(marks, confidence, first), cut_short(len(shown), len(frontier), "frontier"))
    details: list[Block] = [
        *([Paragraph(limit)] if plan.ceiling_source else []),
        Exhibit("The best design under each way of assigning the work", columns, None, footnote),
        charts.frontier(frontier, plan.best, plan.coefficient, plan.target),
        Exhibit(
            "The frontier: the most reliable design for each cost", _plan_columns(plan, shown, marks), None, left_out
        ),
    ]
    return Section("Plan", _plan_answer(plan), details)
