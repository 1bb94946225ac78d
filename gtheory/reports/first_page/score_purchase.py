"""What to buy where scores, or pooled labels, are averaged."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.caveats import of_projections, scarcest_facet
from gtheory.analyses.dstudy.panel_size import levels_needed
from gtheory.analyses.dstudy.projection import as_nested, project
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core.figures import GOOD, Figure, mark
from gtheory.core.findings import LIKELY, OPEN, YES
from gtheory.core.wording import capital, count, join, plural, uncapital
from gtheory.design.lattice import REPLICATE
from gtheory.design.roles import role, says
from gtheory.render.document import Chart, Exhibit
from gtheory.reports.first_page import designs, ranges
from gtheory.reports.first_page.advice import Advice
from gtheory.reports.first_page.answer import Estimate, Nouns, Order, Purchase, about
from gtheory.reports.first_page.chart import Named, growth
from gtheory.reports.first_page.purchase import Plans, both_ways, most_changed, object_noun

_NAMES = {"generalizability": "ranking", "dependability": "face value", "cut_dependability": "the pass mark"}
_USES = {"generalizability": "for ranking", "dependability": "at face value", "cut_dependability": "at the pass mark"}
_POINTS = 20  # on a curve
_REACH = 6  # the least size that a curve runs to


def _of_same_error(coefficient: str) -> str:
    """Return the coefficient that shows which facet holds this one back. A pass mark has the error of face value."""
    return "dependability" if coefficient == "cut_dependability" else coefficient


def _pilot(case: Scenario, coefficient: str, noun: Nouns, estimate: Estimate) -> tuple[str, list[Order]]:
    """Say what a pilot needs for a useful interval. Its sizes are those of the study, and not of one score."""
    lack = estimate.caveat.lack
    if lack and lack.needs:
        orders = [Order("pilot", noun(facet), lack.has[facet], size) for facet, size in lack.needs.items()]
        return f"about {lack.sizes(lack.needs)} (now {join(map(about, lack.has.values()))})", orders
    if case.model.sizes is None or case.confidence is None:
        return "more data", []
    facet = scarcest_facet(case, _of_same_error(coefficient))
    return f"more {plural(noun(facet))}", [Order("pilot", noun(facet), case.model.sizes.size(facet))]


def _if_not_for_sale(case: Scenario, coefficient: str, noun: Nouns, estimate: Estimate) -> str:
    """Say what to do where a pilot lacks what nobody can order more of: the systems under test, or schemes."""
    lack = estimate.caveat.lack
    if lack is None and (case.model.sizes is None or case.confidence is None):
        return ""
    for facet in (lack.needs or lack.short) if lack else [scarcest_facet(case, _of_same_error(coefficient))]:
        things = plural(noun(facet))
        if facet in case.measured and says(facet, "machine"):
            return f"The {things} are too few to plan on reliability. `gtheory plan --difference` sizes a comparison."
        if role(facet) == "scheme" or facet == noun.coder_group:
            return f"The range is wide because other {things} could differ. If only these matter, make them `fixed`."
    return ""


def _bottleneck(pairs: pd.DataFrame | None) -> str | None:
    """Return the facet that most often keeps a pair from being told apart."""
    if pairs is None:
        return None
    limiting = pairs.loc[~pairs["shown"] & (pairs["limit_share"] > 0), "limited_by"]
    return next(iter(limiting.mode()), None)


def _for_main(
    case: Scenario, coefficient: str, main: Estimate, noun: Nouns, bottleneck: str | None, plans: Plans
) -> Purchase:
    """Say what to buy for the use that the advice is about."""
    for_use = "" if coefficient == "dependability" else f" {_USES[coefficient]}"
    planned = plans.purchase(case, noun)
    if main.verdict == OPEN or (main.caveat.lack and not main.is_good):
        pilot, orders = _pilot(case, coefficient, noun, main)
        text = f"A larger pilot first, with {pilot}. That narrows the range, and is not the final design."
        if instead := _if_not_for_sale(case, coefficient, noun, main):
            text = instead
            orders = []
        elif planned.text:
            text = f"To narrow that range, first run a pilot with {pilot}."
        return Purchase(f"{planned.text} {text}".lstrip(), orders=[*planned.orders, *orders])
    if plans.is_asked or not main.is_good:
        return planned if planned.text else Purchase("`gtheory plan` weighs other designs at your prices.")
    nothing = [Order("nothing", noun(facet), size) for facet, size in case.sizes.items()]
    if main.verdict == LIKELY:
        if instead := _if_not_for_sale(case, coefficient, noun, main) if noun.coder_group else "":
            return Purchase(f"Probably nothing more{for_use}. {instead}", orders=nothing)
        pilot, _ = _pilot(case, coefficient, noun, main)
        return Purchase(f"Probably nothing more{for_use}. A pilot with {pilot} would show.", orders=nothing)
    if bottleneck:
        text = f"To tell close ones apart, add {plural(noun(bottleneck))} first."
        return Purchase(f"Nothing more for the order as a whole. {text}", orders=nothing)
    text = f"Nothing more{for_use}. Next time, {planned.text or 'keep to this design.'}"
    return Purchase(text, orders=[*nothing, *planned.orders])


def _after_advice(
    case: Scenario, coefficient: str, noun: Nouns, helps: Sequence[Advice], planned: Mapping[str, float]
) -> Purchase | None:
    """Say what is left to buy once the advised levels are replaced, if that is less than without.

    The gain is carried to other sizes as a factor on the odds, as in the Spearman-Brown formula.
    """
    advice = next((one for one in helps if one.code == "drop"), None)
    if advice is None or advice.before is None or advice.after is None or not 0 < advice.before < GOOD:
        return None
    if advice.after >= GOOD:
        orders = [Order("nothing", noun(facet), size, after_changes=True) for facet, size in case.sizes.items()]
        return Purchase(f"Nothing more, since that should give {mark(Figure(advice.after))}.", orders=orders)
    facet = most_changed(planned, case)
    if facet is None:
        return None
    gain = advice.after / (1 - advice.after) * (1 - advice.before) / advice.before
    target = GOOD / (GOOD + gain * (1 - GOOD))
    needed = levels_needed(as_nested(case)[0].at({**case.n, **planned}), facet, coefficient, target)
    if not case.n[facet] < needed.size < planned[facet]:
        return None
    order = Order("staffing", noun(facet), case.n[facet], *needed, after_changes=True)
    return Purchase(f"About {count(needed.size, noun(facet))} in the plan below should do.", orders=[order])


def _free_facets(case: Scenario) -> list[str]:
    """Return the facets of which one could have more or fewer."""
    nested, tied = as_nested(case)
    return [facet for facet in nested.outside if facet not in {*nested.fixed, *tied} and role(facet) != "scheme"]


def _designs(
    case: Scenario, coefficient: str, noun: Nouns, planned: Mapping[str, float], cut: float | None
) -> Exhibit | None:
    """Lay out the coefficient for other sizes of the coders and one more facet, or of the only facet."""
    nested, _ = as_nested(case)
    free = [facet for facet in _free_facets(case) if facet != noun.coder_group]
    facets = sorted(free, key=lambda facet: (facet != noun.coder, facet == REPLICATE, -nested.n[facet]))[:2]
    if not facets or case.model.sizes is None:
        return None
    pools = {facet: nested.pool_sizes.get(facet, np.inf) for facet in facets}
    steps = [[n for n in designs.steps(nested.n[own], planned.get(own)) if n <= pools[own]] for own in facets]
    points = list(product(*steps))
    cases = [nested.at({**nested.n, **dict(zip(facets, point, strict=True))}) for point in points]
    table = project(cases, cut)
    caveats = of_projections(cases, table, [coefficient], cut)[coefficient]
    estimates = [Estimate.in_row(table.iloc[row], coefficient, caveat) for row, caveat in enumerate(caveats)]
    name = "Reliability when pooled" if case.is_label else f"Reliability {_USES[coefficient]}"
    first = facets[0]
    if len(facets) == 2:
        second = facets[1]
        cells = {(row, column): estimate for (row, column), estimate in zip(points, estimates, strict=True)}
        return designs.two_way(name, (noun(first), noun(second)), (nested.n[first], nested.n[second]), cells)
    things = round(math.prod(case.model.sizes.size(facet) for facet in case.measured))
    by_size = dict(zip(steps[0], estimates, strict=True))
    return designs.one_way(name, noun(first), object_noun(case, noun), nested.n[first], things, by_size)


def _chart_facet(case: Scenario, coefficient: str, planned: Mapping[str, float]) -> str | None:
    """Return the facet that the plan changes most or, failing that, the one of which more would gain most."""
    nested, _ = as_nested(case)
    free = _free_facets(case)
    if (changed := most_changed(planned, nested)) in free:
        return changed
    return max(
        free, key=lambda facet: nested.at({**nested.n, facet: 2 * nested.n[facet]}).value(coefficient), default=None
    )


def _chart(
    case: Scenario, coefficient: str, noun: Nouns, planned: Mapping[str, float], cut: float | None
) -> Chart | None:
    facet = _chart_facet(case, _of_same_error(coefficient), planned)
    if facet is None or facet == noun.coder_group:
        return None
    if case.is_label:
        legend = {coefficient: "pooled labels"}
    else:
        legend = {name: _NAMES[name] for name in (coefficient, "generalizability", "dependability")}
    legend[coefficient] += ", with its likely range"

    others = {own: size for own, size in planned.items() if own != facet and abs(size - case.n.get(own, size)) >= 0.5}

    def lines() -> dict[str, pd.DataFrame]:
        nested, _ = as_nested(case)
        largest = max(_REACH, 2 * nested.n[facet], 1.2 * planned.get(facet, 0))
        points = np.unique([*np.linspace(1, largest, _POINTS).astype(int), int(planned.get(facet, 1))])
        table = project([nested.at({**nested.n, **others, facet: size}) for size in points], cut).set_axis(points)
        return {
            entry: table[[name, f"{name}_low", f"{name}_high"]].set_axis(["value", "low", "high"], axis=1)
            for name, entry in legend.items()
        }

    unit = noun(facet)
    above = case.lattice.primaries(case.lattice.parents[facet] - case.measured)
    axes = (f"{capital(plural(unit))} per {join(map(noun, above)) or object_noun(case, noun)}", "Reliability")
    title = f"Reliability with more or fewer {plural(unit)}"
    if others:
        title += f", and {join(count(size, noun(own)) for own, size in others.items())}"
    named = Named(planned[facet], f"planned: {count(planned[facet], unit)}") if facet in planned else None
    return growth(title, unit, axes, case.sizes[facet], named, lines)


def to_buy(
    case: Scenario,
    coefficient: str,
    noun: Nouns,
    helps: Sequence[Advice],
    plans: Plans,
    pairs: pd.DataFrame | None,
    cut: float | None,
) -> Purchase:
    """Say what to buy for `coefficient` or, with a `cut`, for decisions at that mark.

    `pairs` is a comparison's table, if the same objects were compared.
    """
    if cut is not None:
        coefficient = "cut_dependability"
        pairs = None
    estimates = {name: own and own.for_new for name, own in ranges.coefficients(case, noun.coder, cut).items()}
    rank = estimates["generalizability"]
    face = estimates["dependability"]
    main = estimates[coefficient]
    if face is None or main is None:
        return Purchase()
    buy = _for_main(case, coefficient, main, noun, _bottleneck(pairs), plans)
    is_staffed = any(order.kind == "staffing" for order in buy.orders)
    planned = plans.sizes if is_staffed else {}
    text = buy.text
    orders = list(buy.orders)
    is_own_aim = not plans.is_asked and cut is None  # and so the one for which the advice has figures
    if is_own_aim and not main.is_good and (after := _after_advice(case, coefficient, noun, helps, planned)):
        text = both_ways(helps, after.text, text)
        orders += after.orders
    if is_own_aim and not case.is_label:
        if rank and rank.verdict == YES and not main.is_good:
            text = f"Nothing more for ranking. For face value: {uncapital(text)}"
        if face.verdict == OPEN and main.is_good:
            instead = _if_not_for_sale(case, "dependability", noun, face) if noun.coder_group else ""
            pilot, _ = _pilot(case, "dependability", noun, face)
            text += f" {instead}" if instead else f" To judge scores at face value, a pilot needs {pilot}."
    grid = partial(_designs, case, coefficient, noun, planned, cut)
    return Purchase(text, _chart(case, coefficient, noun, planned, cut), orders, grid)
