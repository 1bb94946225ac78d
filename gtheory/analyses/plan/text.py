"""What a plan shows: its tables, its section, its summary by group, its method and its notes."""

from collections.abc import Collection, Iterator, Mapping
from itertools import compress
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy import assumptions
from gtheory.analyses.dstudy.assumptions import describe_panel, describe_sizes, purpose, sampling, who_meets_whom
from gtheory.analyses.dstudy.majority import chance_apart, from_model, repeated, size_range
from gtheory.analyses.dstudy.ranges import kind_sentence
from gtheory.analyses.dstudy.text import (
    PROJECTED_COLUMNS,
    group_footnote,
    joined,
    purposes,
    size_columns,
    value_of,
    with_own_limits,
)
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.plan.assignment import Ids, Sheet
from gtheory.analyses.plan.power import confidence_of, outermost
from gtheory.analyses.plan.problem import Problem
from gtheory.analyses.plan.solution import SURE, Rule, SmallPilot, Solution
from gtheory.analyses.plan.stages import Batch
from gtheory.analyses.refusals import error_for
from gtheory.core import limits, tables
from gtheory.core.arguments import COEFFICIENTS, listed
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import capital, count, figure, join, level, money, plural, quoted, with_interval
from gtheory.design.nouns import count_of, plural_of, spoken
from gtheory.render import caveats, charts
from gtheory.render.caveats import Caveat
from gtheory.render.columns import decimals, sizes, words
from gtheory.render.document import Block, Bullets, Column, Exhibit, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import TableView, part_of, restyled

Point = tuple[str, str]  # a bullet's statement and its advice

_FRONTIER_ROWS = 12
_ROUNDING = 1e-9  # two costs this close, relatively, are one

_DESIGN_COLUMNS = [
    *PROJECTED_COLUMNS,
    with_own_limits("power", format=".3f"),
    tables.number("power_at_estimates", "Power if the estimates are exact", ".3f"),
    with_own_limits("margin"),
    with_own_limits("majority", "Kappa between panels", ".3f"),
    with_own_limits("vote", "Majority labels repeated", ".3f"),
    tables.number("vote_kappa", "The same, beyond chance"),
    tables.money("cost"),
    tables.number("probability", "Probability of reaching the target"),
    tables.number("time", format=",.6g"),
    tables.number("detectable_difference"),
]
_SEM = "SEM is the standard error of measurement."
BEST_TABLE = TableSpec("best", "The recommended design", _DESIGN_COLUMNS, note=_SEM)
FRONTIER_TABLE = TableSpec("frontier", "The best design at each cost", _DESIGN_COLUMNS, note=_SEM)
ALTERNATIVES_TABLE = TableSpec(
    "alternatives",
    "Other ways to assign the work",
    [
        tables.text("rule"),
        *_DESIGN_COLUMNS,
        tables.text("design"),
        tables.number("ceiling", format=".3f"),
        tables.count("total_*", "Different {plural} in all"),
    ],
    note=_SEM,
)
BATCH_TABLE = TableSpec(
    "first_batch",
    "The work to do before planning again",
    [
        tables.count("n_*", "{plural}"),
        tables.money("cost"),
        tables.money("cost_if_enough", "Cost of the whole, if this design is enough"),
    ],
)
SUMMARY_TABLE = TableSpec(
    "summary",
    "The most that the allowed sizes can approach",
    [tables.number("ceiling", format=".3f"), tables.text("ceiling_source", "Set by")],
)

NEGATIVES_ZEROED = Note(
    "negatives_zeroed", "Negative components were set to 0 for planning, or a smaller design could seem better."
)


# Phrases.


def _rule_name(rule: Rule) -> str:
    coders = join(map(plural_of, rule.facets)) or "design"
    match rule.kind:
        case "same":
            return f"same {coders} throughout"
        case "fresh":
            return f"fresh {coders} for each {rule.scope}"
        case "pool":
            return f"pool of {count(rule.pool, rule.facets[0])}"
        case "kept":
            return f"{coders} drawn as in the data"
        case "studied":
            return "as in the G-study"
        case "asked":
            return "as asked"


def named_alternatives(plan: Solution) -> pd.DataFrame:
    """Return the best design under each rule, indexed by the rule's name."""
    return plan.alternatives.set_axis(pd.Index(map(_rule_name, plan.rules), name="rule"))


def _counts(by_facet: Mapping[str, float]) -> str:
    """List sizes: '3 coders and 20 docs'."""
    return join(count_of(size, facet) for facet, size in by_facet.items())


def _figure_name(plan: Solution) -> str:
    """Name what the plan makes as high as it can."""
    if plan.resampled:
        return "share repeated" if plan.coefficient == "vote" else "majority kappa"
    return plan.coefficient if plan.cut is None else "Phi(lambda)"


def _quality(plan: Solution) -> str:
    if plan.margin:
        return "precise"
    return "powerful" if plan.difference else "reliable"


def _aim(plan: Solution, is_infinitive: bool = False) -> str:
    """Say what a design must do: 'reaches dependability 0.8' or, as an infinitive, 'reach dependability 0.8'."""
    if plan.margin:
        scenario = plan.scenario
        whose = f"each {scenario.lattice.label(scenario.measured)}'s" if scenario.measured else "the overall"
        return f"{'give' if is_infinitive else 'gives'} {whose} mean to within {plan.margin:g}"
    if plan.difference:
        verb = "detect" if is_infinitive else "detects"
        return f"{verb} a difference of {plan.difference:g} with {level(plan.goal.power)} power"
    if plan.coefficient == "vote":
        verb = "have" if is_infinitive else "has"
        return f"{verb} {level(plan.target or 0)} of its majority labels repeated"
    verb = "reach" if is_infinitive else "reaches"
    at_cut = "" if plan.cut is None else f" at the cut of {plan.cut:g}"
    return f"{verb} {_figure_name(plan)} {plan.target:g}{at_cut}"


def _cheapest(plan: Solution) -> str:
    """Name the design sought where there is a target: 'the cheapest design that is 90% sure to reach ...'."""
    if plan.assurance:
        return f"the cheapest design that is {level(plan.assurance)} sure to {_aim(plan, is_infinitive=True)}"
    return f"the cheapest design that {_aim(plan)}"


def _design_sought(plan: Solution) -> str:
    """Name the design sought, to open a sentence: 'The most reliable design within 200'."""
    if plan.target is not None:
        return capital(_cheapest(plan))
    bounds = []
    if plan.budget is not None:
        bounds.append(money(plan.budget))
    if plan.time_limit is not None:
        bounds.append("the time limit")
    return f"The most {_quality(plan)} design within {join(bounds)}"


def _fewest_for_power(plan: Solution) -> str:
    """Say how many levels of the scarcest facet a comparison takes, since more of the others cannot make up for it."""
    if plan.fewest_levels is None:
        return ""
    facet, fewest = plan.fewest_levels
    scenario = plan.scenario
    growing = [plural_of(other) for other in scenario.sizes if other not in {facet, *scenario.fixed, *plan.caps}]
    if not growing:
        return f"It takes at least {count_of(fewest, facet)}."
    enough = f"{level(plan.goal.power)} power for a difference of {plan.difference:g}"
    return f"With fewer than {count_of(fewest, facet)}, no number of {' or '.join(growing)} gives {enough}."


def _limit(plan: Solution) -> str:
    """Say which component keeps the planned figure from getting better."""
    if plan.margin:
        return f"{plan.ceiling_source} keeps the margin at {figure(plan.ceiling, 3)} or more"
    return f"{plan.ceiling_source} holds {_figure_name(plan)} to a ceiling of {plan.ceiling:.3f}"


def _out_of_reach(plan: Solution) -> str:
    """Say what keeps every allowed design below the target."""
    capped = f"No design with at most {_counts(plan.caps)}" if plan.caps else "No design"
    if plan.panel:
        most = "" if np.isinf(plan.panel.low) else " by the estimate"
        return joined(f"{capped} {_aim(plan)}{most}: the most is {plan.ceiling:.3f}.", _panel_range(plan))
    if plan.resampled:
        return f"{capped} {_aim(plan)}: the most is {plan.ceiling:.1%}."
    if plan.difference:
        cause = f"power is at most {plan.ceiling:.3f}" if plan.ceiling else "a single level gives no test"
        return joined(f"{capped} {_aim(plan)}: {cause}.", _fewest_for_power(plan))
    if plan.margin:
        return f"{capped} {_aim(plan)}: {_limit(plan)}."
    if plan.ceiling_source:
        return f"{capped} {_aim(plan)}: the {plan.ceiling_source} component sets a ceiling of {plan.ceiling:.3f}."
    return f"No design {_aim(plan)}: the objects do not differ."


def why_none(plan: Solution) -> str:
    """Say why no design meets the goal."""
    which = "that reaches the target" if plan.target else "design"
    match plan.obstacle:
        case "target_out_of_reach":
            return _out_of_reach(plan)
        case "over_time":
            return f"No design fits the time limit of {plan.time_limit:g}: the quickest {which} takes {plan.least:g}."
        case "over_budget":
            in_time = "" if plan.time_limit is None else " within the time limit"
            cheapest = f"the cheapest {which}{in_time} costs {money(plan.least)}"
            return f"No design fits the budget of {money(plan.budget or 0)}: {cheapest}."
        case "not_assured":
            return f"No design within the search is {level(plan.assurance or 0)} sure to reach the target."
        case _:
            bound = f"{limits.PLAN_SEARCH:,} levels of a facet"
            return f"The target needs more than the search's bound of {bound}. Give a wider range in `n`."


# The section.


def plan_section(plan: Solution) -> Section:
    """Write a plan's section: the best design, then its ceiling, the other assignments and the frontier."""
    details: list[Block] = []
    if plan.ceiling_source:
        scope = f"With at most {_counts(plan.caps)}" if plan.caps else "However large the design may grow"
        details.append(Paragraph(f"{scope}, {_limit(plan)}."))
    target = plan.goal.power if plan.difference else plan.margin or plan.target
    if plan.objects:
        details.append(_alternatives_exhibit(plan))
    details.append(charts.frontier(plan.frontier, plan.best, plan.coefficient, target))
    details.append(_frontier_exhibit(plan))
    return Section("Plan", _answer(plan), details)


def _answer(plan: Solution) -> list[Block]:
    if plan.obstacle:
        why = Paragraph(why_none(plan), is_lead=True)
        return [why, Bullets([_batch_point(plan, plan.first_batch)])] if plan.first_batch else [why]
    scenario = plan.scenario
    row = plan.best.iloc[0]
    takes = describe_panel(scenario) if plan.resampled or plan.margin else describe_sizes(scenario)
    if plan.coefficient == "vote":
        gives = f"another panel would repeat {repeated(row, scenario.confidence)}"
    elif plan.margin:
        margin = with_interval(row["margin"], row["margin_low"], row["margin_high"], scenario.confidence, figure)
        gives = f"gives a margin of {margin}"
    else:
        value = value_of(row, plan.coefficient, scenario.confidence, plan.caveats["best"][0])
        expected = "expected " if plan.problem.is_averaged else ""
        gives = f"gives {expected}{_figure_name(plan)} {value}"
    meetings = who_meets_whom(scenario) if plan.objects else ""
    whole = f"For {_counts(plan.objects)} it" if plan.objects else "It"
    lead = joined(
        f"{_design_sought(plan)}{_use(plan)} takes {takes}{meetings}.",
        f"{whole} costs {money(row['cost'])}, and {gives}.",
        caveats.summary(plan.caveats["best"]),
    )
    blocks: list[Block] = [Paragraph(lead, is_lead=True)]
    if points := list(_points(plan, row)):
        blocks.append(Bullets(points))
    return blocks


def _margin_points(plan: Solution) -> Iterator[Point]:
    scenario = plan.scenario
    yield f"The margin is half the width of the mean's {level(confidence_of(scenario))} interval.", ""
    for facet in outermost(scenario):
        if scenario.n[facet] == 1:
            statement = f"With {count_of(1, facet)}, the new data cannot show how much {plural_of(facet)} differ."
            yield statement, "To measure that, give a range from 2 up in `n`."


def _use(plan: Solution) -> str:
    """Say what the design is for, between commas, unless its target has said so."""
    if plan.coefficient in COEFFICIENTS:
        return f", for {purpose(plan.scenario, plan.coefficient)},"
    if plan.target:
        return ""
    if plan.difference:
        return f", for a difference of {plan.difference:g},"
    return ", for majority labels," if plan.resampled else f", for the cut of {plan.cut:g},"


def _points(plan: Solution, row: pd.Series) -> Iterator[Point]:
    """Yield what else there is to know of the best design, whose `row` this is."""
    if plan.resampled:
        yield from _vote_points(plan, row, plan.resampled)
    if plan.margin:
        yield from _margin_points(plan)
    if plan.first_batch:
        yield _batch_point(plan, plan.first_batch)
    if plan.problem.is_averaged:
        exact = f"If its estimates were exact, the power would be {row['power_at_estimates']:.3f}."
        yield "The expected power allows for what the pilot leaves uncertain.", exact
    if "detectable_difference" in row:
        yield _detection_point(plan, row["detectable_difference"])
    if len(plan.goal.cuts) > 1:
        yield f"The cut of {plan.cut:g} governs.", "It is the nearest to the mean, so the others are more dependable."
    if "time" in row:
        limit = "" if plan.time_limit is None else f", within the limit of {plan.time_limit:g}"
        yield f"Each takes a time of {row['time']:,g}{limit}.", ""
    if np.isfinite(row["probability"]):
        yield _chance_point(plan, row["probability"])
    if plan.target and plan.alternatives["cost"].min() < row["cost"] * (1 - _ROUNDING):
        yield _cheaper_point(plan)


def _batch_point(plan: Solution, batch: Batch) -> Point:
    objects = _counts({facet: batch.sizes[facet] for facet in plan.problem.objects})
    each = describe_sizes(plan.problem.as_used({facet: int(batch.sizes[facet]) for facet in plan.problem.options}))
    statement = f"Work in stages: start with {objects} and {each}, at a cost of {money(batch.cost)}."
    advice = (
        "Then run this plan again on that batch, and add what it asks for. "
        f"The whole would cost {money(batch.cost_if_enough)} in the batch's design, but expect to add to that."
    )
    return statement, advice


def _panel_range(plan: Solution) -> str:
    """Say which panels the data leave possible, if any."""
    if plan.panel is None or not np.isfinite(plan.panel.low):
        return ""
    [voter] = plan.scenario.sizes
    return f"The panel that the target takes is {size_range(plan.panel, voter)}."


def _vote_points(plan: Solution, row: pd.Series, resampled: int) -> Iterator[Point]:
    [(voter, size)] = plan.scenario.sizes.items()
    kappa = row["vote_kappa"]
    if plan.coefficient == "majority":
        yield f"Another panel would repeat {repeated(row, plan.scenario.confidence)}.", ""
        if sizes := _panel_range(plan):
            yield sizes, ""
    elif np.isfinite(kappa):
        advice = chance_apart(plan.target, plan.beyond_chance, voter) if plan.target and kappa < plan.target else ""
        yield f"Kappa between the two panels' majorities is {kappa:z.3f}.", advice
    if size > resampled:
        check = f"To check this one, collect {2 * size:,.0f} labels each for a sample, and plan again."
        yield from_model(voter, resampled), check
    if size % 2 == 0:
        yield "An even panel ties more often.", "The figure is for ties broken at random."


def _detection_point(plan: Solution, gap: float) -> Point:
    if np.isnan(gap):
        statement = "It cannot test a difference between two of them, since a random facet has a single level."
        advice = "To plan a comparison, give `difference` in place of `target`."
    else:
        test = f"{level(plan.goal.power)} power, two-sided at {level(confidence_of(plan.scenario))} confidence"
        statement = f"The smallest difference between two of them that it detects is {figure(gap, 3)} ({test})."
        advice = "To plan for a smaller one, give `difference` in place of `target`."
    return statement, _fewest_for_power(plan) if plan.difference else advice


def _chance_point(plan: Solution, chance: float) -> Point:
    shown = "99% or more" if chance > 0.99 else f"{chance:.0%}"
    statement = f"The probability that it truly reaches the target is {shown}."
    if plan.assurance or chance >= SURE:
        return statement, ""
    most_open = plan.problem.most_to_assure
    fewer = f", and fix all but {most_open} of the sizes in `n`" if most_open else ""
    return statement, f"For a safer design, give `assurance`, such as {SURE}{fewer}."


def _cheaper_point(plan: Solution) -> Point:
    rules = named_alternatives(plan)
    asked = rules.iloc[0]
    cheapest = rules.loc[rules["cost"].idxmin()]
    statement = f"Another assignment is cheaper: {cheapest.name}, at {money(cheapest['cost'])}."
    changed = [facet for facet in plan.scenario.sizes if cheapest[f"total_{facet}"] != asked[f"total_{facet}"]]
    if not changed:
        return statement, ""
    new = _counts({facet: cheapest[f"total_{facet}"] for facet in changed})
    old = join(f"{asked[f'total_{facet}']:,.0f}" for facet in changed)
    return statement, f"It takes {new} in all, in place of {old}."


def kind_of_intervals(plan: Solution) -> str:
    """Say which intervals the designs have. Those of a majority come from the votes, and not from the components."""
    return "" if plan.resampled else kind_sentence(plan.scenario)


def _chance_column(view: TableView) -> list[Column]:
    """Show the probability of reaching the target, if any design has one."""
    return restyled(view, "probability", "P(target)", ".2f") if view.frame["probability"].notna().any() else []


def _design_columns(plan: Solution, view: TableView) -> list[Column]:
    """Show each design's sizes, what it takes and what it gives."""
    rows = view.frame
    columns = size_columns(pd.DataFrame({facet: rows[f"n_{facet}"] for facet in plan.scenario.sizes}))
    columns += view.columns(["cost", "time"] if "time" in rows else ["cost"])
    columns += restyled(view, plan.coefficient, capital(_figure_name(plan)))
    columns += _chance_column(view)
    if "detectable_difference" in rows:
        columns += restyled(view, "detectable_difference", "Detects", decimals(rows["detectable_difference"]))
    return columns


def _alternatives_exhibit(plan: Solution) -> Exhibit:
    rules = named_alternatives(plan)
    marks = plan.caveats["alternatives"]
    view = TableView(ALTERNATIVES_TABLE, rules, confidence=plan.scenario.confidence, caveats={plan.coefficient: marks})
    columns = [words("Assignment", rules.index), *_design_columns(plan, view)]
    for facet in plan.scenario.sizes:
        totals = rules[f"total_{facet}"]
        if (totals > rules[f"n_{facet}"]).any():
            columns.append(sizes(f"{plural(facet)} in all", totals))
    columns += restyled(view, "ceiling", "Smallest margin") if plan.margin else view.columns(["ceiling"])
    sentences = ["A nested facet's size is for each parent. A dash means that no design meets the goal."]
    if "detectable_difference" in rules:
        sentences.append(f'"Detects" is the smallest difference that is found with {level(plan.goal.power)} power.')
    sentences.append(kind_of_intervals(plan))
    sentences.append(caveats.footnote(marks, view.confidence))
    return Exhibit("The best design under each way of assigning the work", columns, footnote=joined(*sentences))


def _frontier_exhibit(plan: Solution) -> Exhibit:
    """Show evenly spaced designs of the frontier, and the best one."""
    frontier = plan.frontier
    step = ceil(max(len(frontier), 1) / _FRONTIER_ROWS)
    is_shown = frontier["cost"].isin(plan.best["cost"]) | (np.arange(len(frontier)) % step == 0)
    marks = list(compress(plan.caveats["frontier"], is_shown))
    confidence = plan.scenario.confidence
    view = TableView(FRONTIER_TABLE, frontier[is_shown], confidence=confidence, caveats={plan.coefficient: marks})
    caption = f"The frontier: the most {_quality(plan)} design for each cost"
    footnote = joined(kind_of_intervals(plan), caveats.footnote(marks, confidence, plan.caveats["alternatives"]))
    return part_of(FRONTIER_TABLE, Exhibit(caption, _design_columns(plan, view), footnote=footnote), frontier)


def summary_by(by: str, plans: Mapping[str, Solution]) -> list[Block]:
    """Put the best design of each group in one table, and say why any group has none."""
    first = next(iter(plans.values()))
    scenario = first.scenario
    rows = []
    designs: list[Mapping[str, float]] = []
    marks = []
    for plan in plans.values():
        rows.append(plan.best.reindex([0]))
        design = {**plan.objects, **plan.scenario.sizes}
        designs.append(dict.fromkeys(design, np.nan) if plan.obstacle else design)
        marks.append(Caveat() if plan.obstacle else plan.caveats["best"][0])
    view = TableView(BEST_TABLE, pd.concat(rows), confidence=scenario.confidence, caveats={first.coefficient: marks})

    chance = _chance_column(view)
    columns = [
        words(by, plans),
        *size_columns(pd.DataFrame(designs)),
        *view.columns(["cost", first.coefficient]),
        *chance,
    ]
    sentences = [purposes(scenario, [first.coefficient] if first.coefficient in COEFFICIENTS else [])]
    if chance:
        sentences.append("P(target) is the probability that the design truly reaches the target.")
    if any(scenario.lattice.parents[facet] for facet in scenario.sizes):
        sentences.append("A nested facet's size is for each parent.")
    sentences.append("Each row is planned and priced on its own.")
    sentences.append(kind_of_intervals(first))
    sentences.append(group_footnote(marks, scenario.confidence))

    blocks: list[Block] = [Exhibit(f"{_design_sought(first)}, for each {by}", columns, footnote=joined(*sentences))]
    unmet = [(f"{by} {value}: {why_none(plan)}", "") for value, plan in plans.items() if plan.obstacle]
    if unmet:
        blocks.append(Bullets(unmet))
    return blocks


# The method.


def method(plan: Solution, inputs: Mapping[str, Any]) -> Method:
    """Describe the plan for a paper's methods section. `inputs` holds its options, as its JSON records them."""
    objects = f", for {_counts(plan.objects)}" if plan.objects else ""
    search = "an exact search" if plan.problem.is_proven else "a local search, which may miss the optimum,"
    sentences = [
        f"The analysis had {sampling(plan.scenario)}.",
        f"We made {search} over whole-number sizes for {_searched_for(plan)}.",
        f"The cost was {_rates(inputs['cost'])}{objects}.",
    ]
    if plan.goal.time:
        sentences.append(f"One object's time was {_rates(inputs['time'])}.")
    if design := inputs.get("dstudy_design"):
        sentences.append(f"The design planned was {design}.")
    asked = inputs.get("dstudy_n") or {}
    allowed = [_allowed(facet, given) for facet, given in asked.items() if facet not in plan.objects]
    if allowed:
        sentences.append(f"The search was limited to {join(allowed, most=MOST_NAMED)}.")
    if len(plan.goal.cuts) > 1:
        cuts = join((f"{cut:g}" for cut in plan.goal.cuts), most=MOST_NAMED)
        sentences.append(f"Of the cuts {cuts}, the least dependable governed.")
    if plan.difference or "detectable_difference" in plan.best:
        sentences.append(
            f"Power is that of a two-sided t test at {level(confidence_of(plan.scenario))} confidence with "
            "Satterthwaite's degrees of freedom (Satterthwaite, 1946), by the noncentral t."
        )
        if plan.scenario.confidence is not None:
            sentences.append("The power given is its mean over the uncertainty of the variance components.")
    if plan.margin:
        half = f"half the width of the {level(confidence_of(plan.scenario))} interval"
        sentences.append(f"The margin is {half}, in which each facet has its own Student's t.")
    if "detectable_difference" in plan.best:
        sentences.append(f"A difference counted as detectable at {level(plan.goal.power)} power.")
    if plan.resampled:
        sentences.append(
            "The share of majority labels that a second panel would repeat, with ties broken at random, was found by "
            f"resampling disjoint panels of up to {plan.resampled:,} and, for larger panels, from a mixture of "
            "multinomial distributions."
        )
    return Method(joined(*sentences, kind_of_intervals(plan)))


def _searched_for(plan: Solution) -> str:
    """State the goal in full, with its budget and time limit unrounded."""
    if plan.target is not None:
        goal = _cheapest(plan)
    else:
        goal = f"the design with the highest {_figure_name(plan)}"
        if plan.difference:
            goal += f" for a difference of {plan.difference:g}"
        if plan.cut is not None:
            goal += f" at the cut of {plan.cut:g}"
        if plan.assurance:
            goal += f" that it is {level(plan.assurance)} sure to reach"
    bounds = []
    if plan.budget is not None:
        bounds.append(f"a budget of {plan.budget:,.12g}")
    if plan.time_limit is not None:
        bounds.append(f"a time limit of {plan.time_limit:g}")
    return f"{goal}, within {join(bounds)}" if bounds else goal


def _rates(given: Mapping[str, float]) -> str:
    return join((f"{rate:,.12g} for each {effect}" for effect, rate in given.items()), most=MOST_NAMED)


def _allowed(facet: str, given: object) -> str:
    """Word a facet's sizes in `n`: one size, a list, or a range that the JSON records as 1..10."""
    values = [f"{size:,g}" if isinstance(size, float) else str(size).replace("..", " to ") for size in listed(given)]
    noun = facet if values == ["1"] else plural_of(facet)
    return f"{join(values, 'or', MOST_NAMED)} {noun}"


# Notes.


def cost_per_object_notes(scenario: Scenario, sized: Collection[str]) -> Iterator[Note]:
    """Note each facet of the object whose number is known neither from the G-study nor from those `sized`."""
    if scenario.model.sizes:
        return
    for facet in scenario.lattice.ordered(scenario.measured):
        if facet not in sized:
            message = f"Costs are for one {spoken(facet)}; give the number of {plural_of(facet)} in `n` for a total."
            yield Note("cost_per_object", message)


def solution_notes(plan: Solution) -> Iterator[Note]:
    """Note what limited the search, and what the figures assume."""
    yield from _search_notes(plan)
    marks = [*plan.caveats["best"], *plan.caveats["frontier"]]
    yield from caveats.notes({f"the planned {_figure_name(plan)}": marks})
    if plan.sizes and plan.difference:
        yield from _two_levels_notes(plan.scenario)
    yield from assumptions.cut_range_notes(plan.scenario, plan.goal.cuts)
    if plan.sizes:
        yield from _whole_universe_notes(plan.scenario)
    if not plan.margin:
        yield from assumptions.undefined_notes(plan.scenario, plan.frontier)
    if not plan.goal.votes:
        yield from assumptions.vote_share_notes(plan.scenario)


def _search_notes(plan: Solution) -> Iterator[Note]:
    if plan.obstacle:
        yield Note(plan.obstacle, why_none(plan))
    if not plan.problem.is_proven:
        message = (
            "With so many sizes to choose, the search for expected power does not rule out every other design, so a "
            "cheaper or more powerful one may exist. For a proven best, fix all sizes but two in `n`."
        )
        yield Note("not_proven_best", message)
    if plan.at_bounds:
        message = (
            f"The best design is at a bound of the search, with {_counts(plan.at_bounds)}. "
            "A wider range in `n` may do better, and a facet with no price always runs to its bound."
        )
        yield Note("search_bound", message)
    if plan.frontier_refusal:
        yield Note("no_frontier", f"The frontier was not searched. {error_for(plan.frontier_refusal)}")
    if plan.small_pilot:
        yield _small_pilot_note(plan.small_pilot)
    if plan.rules_not_searched:
        rules = join(map(_rule_name, plan.rules_not_searched))
        message = (
            f"These ways to assign the work would take too long to search: {rules}. "
            "One may be cheaper. To compare them, fix some sizes in `n`."
        )
        yield Note("rules_not_searched", message)


def _small_pilot_note(pilot: SmallPilot) -> Note:
    if pilot.chance is None:
        doubt = (
            f"a design that is {level(pilot.sure)} sure to reach the target costs far more than the cheapest, "
            "if there is one"
        )
    else:
        doubt = f"the target may yet be within reach (probability {pilot.chance:.0%})"
    need = f"It most needs more {plural_of(pilot.facet)} (it has {pilot.levels:,.0f})."
    return Note("pilot_too_small", f"The pilot is too small to decide: {doubt}. {need}", warning=True)


def _two_levels_notes(design: Scenario) -> Iterator[Note]:
    """Warn of a comparison that rests on several facets, and on only two levels of one."""
    facets = outermost(design)
    for facet in facets:
        if len(facets) > 1 and design.n[facet] == 2:
            message = (
                f"With only 2 {plural_of(facet)}, the power is approximate and may be up to about 12 points lower. "
                "A third makes it much safer."
            )
            yield Note("two_levels", message, warning=True)


def _whole_universe_notes(design: Scenario) -> Iterator[Note]:
    random = [facet for facet in design.outside if facet not in design.fixed]
    if all(design.n[facet] == design.universe.get(facet) for facet in random):
        message = (
            "The design takes the whole `universe`, so no error is left and its reliability is 1 whatever the data."
        )
        yield Note("whole_universe", message, warning=True)


def fresh_hire_notes(problem: Problem, sizes: Mapping[str, int]) -> Iterator[Note]:
    """Say that a facet nested in the object, with a price and no pool, is paid for anew for every object."""
    scenario = problem.scenario
    for facet in scenario.outside:
        is_priced = any(effect == {facet} and price for effect, price in problem.prices)
        if is_priced and scenario.lattice.parents[facet] & scenario.measured and facet not in scenario.pool:
            message = (
                f"The plan pays for {count_of(problem.total(dict(sizes), facet), facet)}, since each is used once. "
                f"If the same {plural_of(facet)} share the work, give their number in `pool`."
            )
            yield Note("fresh_levels_paid", message)


def sheet_notes(
    scenario: Scenario, sheet: Sheet, ids: Ids, n: Mapping[str, float], planned: Mapping[str, float]
) -> Iterator[Note]:
    """Note a pool that falls apart, spare ids, placeholders, and sizes `n` that are not those `planned`."""
    for facet, groups in sheet.groups.items():
        if groups > 1:
            message = (
                f"With {count_of(n[facet], facet)} for each object, the pool falls into {groups:,} groups "
                "that never overlap, so they cannot be compared."
            )
            yield Note("disconnected", message, warning=True)
    for facet, needed in sheet.ids_needed.items():
        given = len(set(ids.names[facet]) if facet in scenario.nested_pools else ids.names[facet])
        if given > needed:
            message = (
                f"`levels` gives {count_of(given, facet)} and the plan needs {needed:,}, so the sheet takes the first "
                f"{needed:,}. To share the work among them all, give their number in `pool`."
            )
            yield Note("spare_ids", message, warning=True)
    for facet, size in n.items():
        if size != planned[facet]:
            message = (
                f"The sheet has the {count_of(size, facet)} in `levels`, and the plan was costed for "
                f"{planned[facet]:,g}. Give `levels` to `plan` itself for the best design and the cost at this number."
            )
            yield Note("other_number_of_objects", message, warning=True)
    invented = [facet for facet in scenario.lattice.named if facet not in ids.names]
    if invented:
        examples = quoted(sheet.rows[facet].dropna().iloc[0] for facet in invented)
        message = (
            f"The sheet's {join(map(plural_of, invented))} are placeholders, such as {examples}, and not those of the "
            "data. Give your own ids in `levels`, or the data's file there to use the same ones again."
        )
        yield Note("placeholder_ids", message)


def sheet_written(file_name: str, rows: int) -> Note:
    return Note("assignments", f"The assignment sheet, with {rows:,} rows, is {file_name}.")
