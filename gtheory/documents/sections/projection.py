"""The sections of a D-study and of a plan."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from gtheory.arguments import COEFFICIENTS
from gtheory.decisions.planning import Planned, caps
from gtheory.decisions.problem import Problem
from gtheory.decisions.projection import project
from gtheory.decisions.weights import Scenario
from gtheory.documents import charts
from gtheory.documents.columns import cut_short, decimals, interval, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Chart, Column, Exhibit, Paragraph, Section
from gtheory.documents.findings import GOOD
from gtheory.documents.scenario import ScenarioFacts, describe, describe_sizes, purpose
from gtheory.wording import count, join, money, plural, with_interval

_MOST_ROWS = 60


def _size_columns(table: pd.DataFrame, facets: Sequence[str]) -> list[Column]:
    return [sizes(plural(facet), table[f"n_{facet}"]) for facet in facets]


def _coefficient(table: pd.DataFrame, name: str, confidence: float | None) -> list[Column]:
    return [
        numbers(name.capitalize(), table[name], ".3f"),
        *interval(table[f"{name}_low"], table[f"{name}_high"], confidence),
    ]


def _value(row: pd.Series, name: str, confidence: float | None) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], confidence)


def _curves(designs: Sequence[Scenario], table: pd.DataFrame) -> Chart:
    """A single design is shown on the curve along its smallest random facet."""
    setting, n = designs[0], designs[0].n
    random = [facet for facet in setting.outside if facet not in setting.fixed]
    if len(designs) == 1:
        facet = min(random, key=n.__getitem__)
        top = min(max(10, 2 * n[facet]), setting.pool.get(facet, np.inf), setting.universe.get(facet, np.inf))
        grid = [{**n, facet: size} for size in np.unique(np.linspace(1, top, 20).astype(int))]
        table = project([setting.at(sizes) for sizes in grid])
    chart = charts.curves(table, COEFFICIENTS, GOOD, "usual target")
    return replace(chart, title=chart.title + " (complete designs)") if designs[0].is_observed else chart


def dstudy_section(
    designs: Sequence[Scenario], facts: Sequence[ScenarioFacts], table: pd.DataFrame, cut: float | None
) -> Section:
    setting, confidence = designs[0], designs[0].model.confidence
    ends = (
        [0]
        if len(designs) == 1
        else list(dict.fromkeys(int(f(table["dependability"].fillna(0))) for f in (np.argmin, np.argmax)))
    )
    answer: list[Block] = [
        Paragraph(
            f"With {describe(facts[place])}, "
            + " and ".join(
                f"{name} is {_value(table.iloc[place], name, confidence)} for {purpose(facts[0], name)}"
                for name in COEFFICIENTS[::-1]
            )
            + ".",
            is_lead=True,
        )
        for place in ends
    ]
    shown = table.head(_MOST_ROWS)
    facets = [column[2:] for column in table.columns if column.startswith("n_")]
    columns = [column for name in COEFFICIENTS[::-1] for column in _coefficient(shown, name, confidence)]
    footnote = (
        f"Generalizability is for {purpose(facts[0], 'generalizability')}; dependability is "
        f"for {purpose(facts[0], 'dependability')}."
    )
    if cut is not None:
        columns.append(numbers(f"At cut {cut:g}", shown["cut_dependability"], ".3f"))
        footnote += f" The last column, Phi(lambda), is for deciding whether a score lies above or below {cut:g}."
    if setting.fixed:
        footnote += f" Fixed: {join(setting.lattice.ordered(setting.fixed))}."
    if setting.universe:
        footnote += f" Finite universe: {join(count(size, facet) for facet, size in setting.universe.items())}."
    errors = {
        "Universe variance": "universe_variance",
        "Relative error": "relative_error_variance",
        "Absolute error": "absolute_error_variance",
        "Relative SEM": "relative_sem",
        "Absolute SEM": "absolute_sem",
    }
    details: list[Block] = [
        Exhibit(
            f"Reliability under {setting.lattice.text()}",
            [*_size_columns(shown, facets), *columns],
            None,
            f"{footnote} {cut_short(len(shown), len(table), 'projections')}".strip(),
        ),
        _curves(designs, table),
        Exhibit(
            "Variances and standard errors of measurement (SEM)",
            [*_size_columns(shown, facets), *(numbers(header, shown[name]) for header, name in errors.items())],
        ),
    ]
    return Section("D-study", answer, details)


def _plan_answer(problem: Problem, planned: Planned, facts: ScenarioFacts) -> list[Block]:
    setting, name = problem.setting, problem.coefficient
    if problem.target is None:
        goal = f"The most reliable design within {money(problem.budget or 0)}"
    else:
        sure = f"is {problem.assurance:.0%} sure to reach" if problem.assurance else "reaches"
        goal = f"The cheapest design that {sure} {name} {problem.target:g}"
    if planned.sizes is None:
        return [Paragraph(planned.notes[0].message, is_lead=True)]
    row = planned.best.iloc[0]
    totals = {
        f: prod(problem.objects[g] for g in setting.lattice.closure([f]))
        for f in setting.lattice.primaries(setting.measured)
    }
    objects = join(count(round(total), facet) for facet, total in totals.items())
    text = (
        f"{goal}, for {purpose(facts, name)}, takes {describe_sizes(facts)}. For {objects} it costs "
        f"{money(row['cost'])}, and gives {name} {_value(row, name, setting.model.confidence)}."
    )
    points = []
    if np.isfinite(row["probability"]):
        advice = (
            ""
            if problem.assurance or row["probability"] >= 0.9
            else "For a safer design, give `assurance`, such as 0.9."
        )
        points.append(
            (
                "The probability that it truly reaches the target is "
                f"{min(row['probability'], 0.99):.0%}{' or more' if row['probability'] > 0.99 else ''}.",
                advice,
            )
        )
    cheaper = (
        planned.alternatives[planned.alternatives["cost"] < row["cost"] * (1 - 1e-9)]
        if problem.target
        else planned.alternatives[:0]
    )
    if len(cheaper):
        rule, own = cheaper.loc[cheaper["cost"].idxmin()], planned.alternatives.iloc[0]
        changed = [facet for facet in setting.outside if rule[f"total_{facet}"] != own[f"total_{facet}"]]
        new = join(count(rule[f"total_{facet}"], facet) for facet in changed)
        old = join(f"{own[f'total_{facet}']:,.0f}" for facet in changed)
        takes = f"It takes {new} in all, in place of {old}." if changed else ""
        points.append((f"Another assignment is cheaper: {rule.name}, at {money(rule['cost'])}.", takes))
    return [Paragraph(text, is_lead=True), *([Bullets(points)] if points else [])]


def plan_section(problem: Problem, planned: Planned, facts: ScenarioFacts) -> Section:
    name, facets, confidence = problem.coefficient, problem.setting.outside, problem.setting.model.confidence

    def columns(table: pd.DataFrame) -> list[Column]:
        chance = [numbers("P(target)", table["probability"], ".2f")] if table["probability"].notna().any() else []
        costs = table["cost"].dropna()
        spec = ",.0f" if (costs % 1 == 0).all() else ",.2f" if costs.max() >= 1 else decimals(costs)
        return [
            *_size_columns(table, facets),
            numbers("Cost", table["cost"], spec),
            *_coefficient(table, name, confidence),
            *chance,
        ]

    rules, frontier = planned.alternatives, planned.frontier
    is_shown = frontier["cost"].isin(planned.best["cost"]) | (
        np.arange(len(frontier)) % -(-max(len(frontier), 1) // 12) == 0
    )
    shown = frontier[is_shown]
    scope = f"With {caps(problem)}" if caps(problem) else "However large the design may grow"
    limit = f"{scope}, {planned.ceiling_source} holds {name} to a ceiling of {planned.ceiling:.3f}."
    totals = [
        sizes(f"{plural(facet)} in all", rules[f"total_{facet}"])
        for facet in facets
        if (rules[f"total_{facet}"] > rules[f"n_{facet}"]).any()
    ]
    details: list[Block] = [
        *([Paragraph(limit)] if planned.ceiling_source else []),
        Exhibit(
            "The best design under each way of assigning the work",
            [words("Assignment", rules.index), *columns(rules), *totals, numbers("Ceiling", rules["ceiling"], ".3f")],
            None,
            "A nested facet's size is for each parent. A dash means that no design meets the goal.",
        ),
        charts.frontier(frontier, planned.best, name, problem.target),
        Exhibit(
            "The frontier: the most reliable design for each cost",
            columns(shown),
            None,
            cut_short(len(shown), len(frontier), "frontier"),
        ),
    ]
    return Section("Plan", _plan_answer(problem, planned, facts), details)
