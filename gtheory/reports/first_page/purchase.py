"""What to buy: a plan in a sentence or two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from gtheory.analyses.dstudy.majority import size_range
from gtheory.analyses.dstudy.panel_size import PanelSize, levels_needed
from gtheory.analyses.dstudy.projection import project
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.plan.api import Plan
from gtheory.analyses.plan.solution import Solution
from gtheory.analyses.result import Result
from gtheory.core.arguments import COEFFICIENTS
from gtheory.core.figures import GOOD, defined, mark, percent
from gtheory.core.wording import count, join, level, money, plural, uncapital
from gtheory.design.lattice import REPLICATE
from gtheory.models.votes import Curve
from gtheory.reports.first_page.advice import Advice
from gtheory.reports.first_page.answer import Estimate, Kind, Nouns, Order, Purchase, about, several
from gtheory.reports.study import NO_PRICES, sections_of

_CHANGES = {"drop": "drop those named above", "merge": "merge those labels"}


def object_noun(case: Scenario, noun: Nouns) -> str:
    facets = case.lattice.primaries(case.measured)
    return noun(facets[0]) if len(facets) == 1 else "item"


def sizes(case: Scenario, noun: Nouns, now: Scenario | None = None) -> str:
    """Word a design: '4 coders (now 3) and 2 items per station'. Against `now`, only the sizes that differ, if any."""
    parts = {}
    for facet, size in case.sizes.items():
        if facet == REPLICATE and size < 1.5 and len(case.sizes) > 1:
            continue
        parts[facet] = several(size, noun(facet))
        if above := case.lattice.primaries(case.lattice.parents[facet] - case.measured):
            parts[facet] += f" per {join(map(noun, above))}"
        if facet in case.pool_sizes:
            parts[facet] += f" from a pool of {case.pool_sizes[facet]:,}"
    before = now.sizes if now else {}
    changed = [facet for facet in before if facet in parts and abs(before[facet] - case.n[facet]) >= 0.5]
    return join([f"{parts[facet]} (now {about(before[facet])})" for facet in changed] or parts.values())


def both_ways(helps: Sequence[Advice], after: str, without: str) -> str:
    """Join what to buy after the page's advice with what to buy without it. Each starts with a word of our own."""
    changes = join(words for code, words in _CHANGES.items() if any(one.code == code for one in helps))
    return f"If you {changes}, {uncapital(after)} If not, {uncapital(without)}"


def _purpose(plan: Solution, is_label: bool) -> str:
    if plan.cut is not None:
        return f"for decisions at the mark of {plan.cut:g}"
    if is_label:
        return "for the pooled labels"
    return "for ranking" if plan.coefficient == "generalizability" else "at face value"


def _gives(plan: Solution, is_label: bool) -> str:
    row = plan.best.iloc[0]
    gives = None
    if plan.difference:
        if (power := defined(row[plan.coefficient])) is not None:
            gives = f"would find a true difference of {plan.difference:g} in {percent(power)} of studies"
    elif plan.resampled:
        kappa = Estimate.of(row["vote_kappa"])
        beyond = f" (agreement {kappa})" if kappa else ""
        if (repeated := defined(row["vote"])) is not None:
            gives = f"should give labels that a new panel repeats {percent(repeated)} of the time{beyond}"
    elif reliability := Estimate.in_row(row, plan.coefficient, plan.caveats["best"][0]):
        gives = f"should give a reliability of {reliability} {_purpose(plan, is_label)}"
    return gives or "is the plan, though these data give no figure for it"


def _no_design(plan: Solution, noun: Nouns, is_label: bool) -> str:
    if plan.obstacle == "over_budget":
        return f"The budget of {money(plan.budget or 0)} is too small: it would take {money(plan.least)}."
    if plan.obstacle == "over_time":
        return f"The time limit of {plan.time_limit:g} is too short: it would take {plan.least:g}."
    if plan.ceiling == 0 and not (plan.difference or _may_reach(plan)):
        return "Nothing: what is measured does not differ beyond noise in these data, so no design would help."
    goal = "your goal" if plan.difference or plan.resampled else f"{plan.target:g} {_purpose(plan, is_label)}"
    capped = join(count(size, noun(facet)) for facet, size in plan.caps.items())
    caps = f" with up to {capped}" if capped else ""
    reaches = f"is {level(plan.assurance)} sure to reach" if plan.assurance else "reaches"
    ceiling = defined(plan.ceiling) if plan.obstacle == "target_out_of_reach" else None
    most = "" if ceiling is None else f" The most is {mark(ceiling)}."
    if plan.obstacle == "target_out_of_reach" and _may_reach(plan):
        return f"By the estimate, no design{caps} {reaches} {goal}, but these data do not rule it out.{most}"
    return f"More of the same will not do: no design{caps} {reaches} {goal}.{most}"


def most_changed(planned: Mapping[str, float], now: Scenario) -> str | None:
    """Return the facet whose size a plan changes by the largest factor, if it changes any."""
    changed = [facet for facet in now.sizes if facet in planned and abs(planned[facet] - now.n[facet]) >= 0.5]
    return max(changed, key=lambda facet: abs(math.log(planned[facet] / now.n[facet])), default=None)


def _needed(plan: Solution, now: Scenario) -> tuple[str, PanelSize] | None:
    """Return the facet that a plan changes most, and how many of it the target takes with the others as planned."""
    if plan.panel:
        return plan.scenario.outside[0], plan.panel
    facet = most_changed(plan.scenario.sizes, now)
    if facet is None or plan.obstacle or not plan.target or plan.coefficient not in COEFFICIENTS:
        return None
    return facet, levels_needed(plan.scenario, facet, plan.coefficient, plan.target)


def _orders(plan: Solution, now: Scenario, noun: Nouns) -> list[Order]:
    facet, needed = _needed(plan, now) or (None, None)
    planned = {} if plan.obstacle else plan.scenario.sizes
    orders = []
    for own, size in now.sizes.items():
        kind: Kind = "staffing" if planned else "pilot" if _may_reach(plan) else "out_of_reach"
        limits = needed[1:] if needed and own == facet else (math.nan, math.nan)
        orders.append(Order(kind, noun(own), size, planned.get(own, math.nan), *limits))
    return orders


def _may_reach(plan: Solution) -> bool:
    """Say whether the upper limit of the largest design allowed reaches the target."""
    if plan.panel:
        return math.isfinite(plan.panel.low)
    if not plan.target or plan.coefficient not in (*COEFFICIENTS, "cut_dependability"):
        return False
    largest = plan.problem.as_used({facet: int(sizes[-1]) for facet, sizes in plan.problem.allowed.items()})
    return bool(project([largest], plan.cut).at[0, f"{plan.coefficient}_high"] >= plan.target)


def number_needed(needed: PanelSize, thing: str) -> str:
    """Give the range of a size to buy, to follow another sentence. Nothing if it has no range."""
    if not math.isfinite(needed.low) or needed.low == needed.high:
        return ""
    return f" The number needed is {size_range(needed, thing)}."


def _range_text(plan: Solution, now: Scenario, noun: Nouns) -> str:
    facet, needed = _needed(plan, now) or ("", None)
    return number_needed(needed, noun(facet)) if needed else ""


def _plan_text(plan: Solution, now: Scenario, noun: Nouns, is_priced: bool) -> str:
    """Word a plan. `is_priced` is false where the cost only counts the labels."""
    is_label = now.is_label
    if plan.obstacle:
        return _no_design(plan, noun, is_label) + _range_text(plan, now, noun)
    is_alike = now.measured == plan.scenario.measured
    needed = _range_text(plan, now, noun) if is_alike and not plan.assurance else ""
    cost = plan.best.iloc[0]["cost"]
    objects = join(count(n, noun(facet)) for facet, n in plan.objects.items())
    price = f"costs {money(cost)}" if is_priced else f"is {cost:,.0f} {plural('label' if is_label else 'score')} in all"
    text = (
        f"{sizes(plan.scenario, noun, now if is_alike else None)} {_gives(plan, is_label)}. For {objects} that {price}"
    )
    if not is_priced:
        if plan.target not in (None, GOOD) and not plan.difference:
            text += f", the fewest for your goal of {plan.target:g}"
        if len(plan.scenario.sizes) > 1:
            return f"{text}.{needed} Give `cost` to plan at your own prices."
        return f"{text}.{needed}"
    aim = "the cheapest way to your goal" if plan.target else "the best within your limit"
    if plan.target and not plan.difference:
        aim += f" of {plan.target:g}"
    return f"{text}, and is {aim}.{needed}"


def _is_priced(section: Mapping[str, Any]) -> bool:
    """Say whether a plan has the user's prices or budget, and does not just count labels."""
    return section["cost"] != NO_PRICES or section.get("budget") is not None


def _is_asked(section: Mapping[str, Any]) -> bool:
    """Say whether a plan is the user's own. One that a report chooses aims at the usual mark, within given sizes."""
    return _is_priced(section) or section.get("target") != GOOD or not section.get("n")


@dataclass(frozen=True)
class Plans:
    """A study's plans."""

    solutions: Sequence[Solution] = ()
    is_priced: bool = False  # false where the cost only counts the labels
    is_asked: bool = False  # by the user, and not chosen by the report

    @classmethod
    def of(cls, results: Sequence[Result], study: Mapping[str, Any]) -> Self:
        sections = sections_of(study, "plan")
        solutions = [plan._solution for plan in results if isinstance(plan, Plan)]
        return cls(solutions, any(map(_is_priced, sections)), any(map(_is_asked, sections)))

    @property
    def sizes(self) -> Mapping[str, float]:
        """Of the first plan, if it found a design."""
        return self.solutions[0].scenario.sizes if self.solutions and not self.solutions[0].obstacle else {}

    def curve(self, case: Scenario) -> Curve | None:
        """The vote curve of the case's objects, if a plan has estimated it already."""
        own = (plan for plan in self.solutions if plan.scenario.measured == case.measured)
        return next((plan.goal.votes for plan in own if plan.goal.votes), None)

    def purchase(self, now: Scenario, noun: Nouns) -> Purchase:
        """Word the plans, and give the sizes of the first."""
        texts = [_plan_text(plan, now, noun, self.is_priced) for plan in self.solutions]
        return Purchase(" ".join(texts), orders=_orders(self.solutions[0], now, noun) if self.solutions else ())
