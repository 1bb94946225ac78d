"""Plans: the cheapest design for a target, or the best within a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from typing import Annotated, Any

import numpy as np
import pandas as pd

from gtheory import arguments, limits, options
from gtheory.analyses.caveats import of_projections
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.request import facet_map, kept_size, make_scenario
from gtheory.analyses.result import Result, analysis, warn
from gtheory.analyses.scenario import facts_of, scenario_notes
from gtheory.analyses.writing import write_file
from gtheory.decisions import planning
from gtheory.decisions.assignment import draw_panels, groups_of, lay_out, level_names
from gtheory.decisions.problem import Problem
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import REPLICATE, Array, Effect, Lattice
from gtheory.documents import caveats
from gtheory.documents.document import Section
from gtheory.documents.export import free_name, to_csv
from gtheory.documents.methods import Method
from gtheory.documents.plan import PlanFacts, rule_name, why_none
from gtheory.documents.refusals import worded
from gtheory.documents.remarks import decisions as remarks
from gtheory.documents.sections.plan import plan_section
from gtheory.errors import DesignError, GTheoryError
from gtheory.notes import Note
from gtheory.options import Coefficient, Counts, Facets, Grid, OutputPath, Seed, Share
from gtheory.wording import count, plural, quote


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The cheapest design for a target, or the best within a budget."""

    _facts: PlanFacts
    _sizes: Mapping[str, float]  # of the objects and the best design
    _score: str  # the heading of a sheet's empty column

    _KIND = "plan"
    _TABLES = ("best", "frontier", "alternatives", "summary")

    @property
    def best(self) -> pd.Series | None:
        """The chosen design as a row, or None where no design meets the goal."""
        return self._facts.best.astype(object).iloc[0].rename("best") if len(self._facts.best) else None

    @property
    def frontier(self) -> pd.DataFrame:
        """Designs that nothing cheaper matches, by rising cost."""
        return self._facts.frontier.copy()

    @property
    def alternatives(self) -> pd.DataFrame:
        """The best design under each rule of assignment, the one asked for first."""
        return self._facts.alternatives.copy()

    @property
    def ceiling(self) -> float:
        """The highest coefficient that the allowed sizes can approach."""
        return self._facts.ceiling

    @property
    def ceiling_source(self) -> str | None:
        """The component that holds the ceiling below 1."""
        return self._facts.ceiling_source

    def assignments(self, *, levels: Mapping[str, Sequence[str]] | None = None, seed: int = 0) -> pd.DataFrame:
        """Who labels what: a row for each label, with an empty score column. `levels` gives a facet's real names."""
        sheet, notes = self._sheet(levels, seed)
        warn(notes)
        return sheet

    def _sheet(self, levels: Mapping[str, Sequence[str]] | None, seed: int) -> tuple[pd.DataFrame, list[Note]]:
        if self._facts.obstacle:
            raise GTheoryError(f"There is no design to assign. {why_none(self._facts)}")
        lattice, measured, pool = self._facts.scenario.lattice, self._facts.scenario.measured, self._facts.scenario.pool
        rng, n = np.random.default_rng(arguments.seed(seed)), {facet: int(size) for facet, size in self._sizes.items()}
        if uneven := [facet for facet, size in self._sizes.items() if size % 1]:
            raise DesignError(f"The number of {plural(uneven[0])} varies in the data. Plan with a whole number in `n`.")
        rows, objects, largest = prod(n.values()), prod(n[facet] for facet in measured), max(pool.values(), default=0)
        limits.check(rows, limits.SHEET_ROWS, "rows in the assignment sheet", "Plan it in batches.", DesignError)
        limits.check(largest, limits.POOL, "levels in a pool to assign", "Split the project.", DesignError)
        panels = {facet: draw_panels(objects, n[facet], size, rng) for facet, size in pool.items()}
        notes = [remarks.disconnected_pool(f, n[f], groups) for f in pool if (groups := groups_of(panels[f])) > 1]
        codes = lay_out(lattice, n, measured, panels)
        sheet = pd.DataFrame({facet: level_names(facet, codes[facet]) for facet in lattice.named})
        for facet, given in facet_map(lattice, "levels", levels).items():
            names, needed = arguments.names(given), int(codes[facet].max()) + 1
            if len(names) not in (needed, pool.get(facet)):
                found = count(len(names), "distinct name")
                raise DesignError(f"`levels` gives {found} for {facet}, and the plan has {needed:,}.")
            sheet[facet] = np.array(names, dtype=object)[codes[facet]]
        if lattice.replicated:
            sheet[REPLICATE] = codes[REPLICATE] % n[REPLICATE] + 1
        return sheet.assign(**{free_name(self._score, sheet.columns): np.nan}), notes

    def _table(self, name: str) -> pd.DataFrame:
        if name == "summary":
            return pd.DataFrame([{"ceiling": self.ceiling, "ceiling_source": self.ceiling_source}])
        return self._facts.best.copy() if name == "best" else super()._table(name)

    def _section(self) -> Section:
        return plan_section(self._facts)

    def _method(self) -> Method:
        return Method("The recommended design was found by an exact search over whole-number sizes.")


def _prices(lattice: Lattice, cost: Mapping[str, float]) -> list[tuple[Effect, float]]:
    """A "label" is a cell of any effect that no other effect holds."""
    finest = [effect for effect, holders in zip(lattice.effects, lattice.contains, strict=True) if holders.sum() == 1]
    prices = []
    for key, price in arguments.mapping("cost", cost, '{"label": 0.5, "coder": 200}').items():
        effects = finest if key == "label" else [frozenset(lattice.mentioned(key, "cost"))]
        prices += [(effect, arguments.number(f"The `cost` of {key}", price, 0, 1e15)) for effect in effects]
    if not any(price > 0 for _, price in prices):
        raise GTheoryError('`cost` must give at least one price above 0, such as {"label": 1}.')
    return prices


def _objects(
    scenario: Scenario, given: Mapping[str, list[int]], priced: Sequence[Effect], budget: float | None
) -> dict[str, float]:
    """The size of each facet of the object: 1 where none is known, and the best design does not depend on it."""
    objects, seen = dict[str, float](), scenario.model.sizes
    for facet in scenario.lattice.ordered(scenario.measured):
        if len(given.get(facet, ())) > 1:
            raise DesignError(f"{quote(facet)} is being measured, so its number is not searched. Give one size in `n`.")
        if facet not in given and not seen and (budget is not None or any(facet not in effect for effect in priced)):
            raise DesignError(f"Give the number of {plural(facet)} in `n`: the cost depends on it.")
        objects[facet] = given[facet][0] if facet in given else seen.size(facet) if seen else 1
    return objects


def _options(scenario: Scenario, given: Mapping[str, list[int]]) -> dict[str, Array]:
    """The sizes to search."""
    found = {}
    for facet in scenario.outside:
        sizes = given.get(facet) or ([kept_size(scenario.model, facet)] if facet in scenario.fixed else None)
        found[facet] = np.sort(sizes) if sizes else np.arange(1, limits.PLAN_SEARCH + 1)
        if found[facet][0] > scenario.pool.get(facet, np.inf):
            raise DesignError(f"`n` asks for more {plural(facet)} than the `pool` of {scenario.pool[facet]:,}.")
    choices = prod(len(found[facet]) for facet in scenario.fixed)
    limits.check(choices, limits.GRID, "combinations of sizes for fixed facets", "Give fewer.", GTheoryError)
    return found


def _problem(
    scenario: Scenario, cost: Mapping[str, float], n: Mapping[str, Any] | None, coefficient: str, *goal: float | None
) -> tuple[Problem, list[Note]]:
    model, (target, budget, assurance) = scenario.model, goal
    if target is None and budget is None:
        raise GTheoryError("Give a `target` to reach, such as 0.8, or a `budget` to spend, or both.")
    if assurance is not None and model.confidence is None:
        remedy = "fit it with a `confidence` level" if model.sizes else "give the pilot's sizes in `n`"
        raise GTheoryError(f"`assurance` needs the G-study's uncertainty, and this one has none: {remedy}.")
    asked = facet_map(scenario.lattice, "n", n)
    given = {facet: arguments.sizes(f"`n` of {facet}", value, limits.PLAN_RANGE) for facet, value in asked.items()}
    prices = _prices(scenario.lattice, cost)
    objects = _objects(scenario, given, [effect for effect, _ in prices], budget)
    notes = [remarks.cost_per_object(facet) for facet in objects if facet not in given and not model.sizes]
    free = frozenset(scenario.outside) - given.keys()
    return Problem(scenario, prices, objects, _options(scenario, given), free, coefficient, *goal), notes


def _caveats(problem: Problem, **tables: pd.DataFrame) -> dict[str, list[caveats.Caveat]]:
    """For each row of the tables. Those of the last are under other rules of assignment than the problem's."""
    rows, scenario, name = pd.concat(tables), problem.scenario, problem.coefficient
    own = rows.iloc[: len(rows) - len([*tables.values()][-1])]
    sizes = own[[f"n_{facet}" for facet in scenario.outside]].to_numpy(float)
    cases = [scenario.at(dict(zip(scenario.outside, n, strict=True))) for n in sizes]
    found = iter(of_projections(cases, rows, [name])[name] if cases else [caveats.Caveat()] * len(rows))
    return {key: list(islice(found, len(table))) for key, table in tables.items()}


def _solved(problem: Problem, sizes: dict[str, int] | None) -> tuple[PlanFacts, list[Note]]:
    """All that is reported around the best design, which has these `sizes`."""
    scenario, notes = problem.scenario, []
    ceiling, source = planning.ceiling(problem)
    try:
        with worded():
            frontier = planning.table(problem, planning.frontier(problem, sizes, ceiling))
    except GTheoryError as error:
        frontier, notes = planning.table(problem, [sizes]), [remarks.no_frontier(error)]
    if pilot := planning.small_pilot(problem, sizes, frontier["probability"]):
        notes.append(remarks.pilot_too_small(*pilot))
    rules, alternatives = planning.alternatives(problem, sizes)
    obstacle, least_cost = (None, np.nan) if sizes else planning.obstacle(problem, ceiling)
    best = planning.table(problem, [sizes])
    facts = PlanFacts(
        scenario=facts_of(scenario.at(sizes or problem.smallest)),
        coefficient=problem.coefficient,
        target=problem.target,
        budget=problem.budget,
        assurance=problem.assurance,
        objects={facet: problem.total({}, facet) for facet in scenario.lattice.primaries(scenario.measured)},
        caps=problem.caps,
        best=best,
        frontier=frontier,
        alternatives=alternatives.set_axis(pd.Index([rule_name(*rule) for rule in rules], name="rule")),
        ceiling=ceiling,
        ceiling_source=source,
        obstacle=obstacle,
        least_cost=least_cost,
        caveats=_caveats(problem, best=best, frontier=frontier, alternatives=alternatives),
    )
    notes += caveats.notes({f"the planned {problem.coefficient}": [*facts.caveats["best"], *facts.caveats["frontier"]]})
    if obstacle:
        notes.insert(0, Note(obstacle, why_none(facts)))
    elif sizes and (bounds := planning.at_bounds(problem, sizes)):
        notes.insert(0, remarks.search_bound(bounds))
    return facts, [*notes, *remarks.of_projections(facts.scenario, frontier, scenario.model.kind.is_one_class)]


@analysis
def plan(
    self: Fitted,
    *,
    object: Facets,
    cost: Annotated[Mapping[str, float], options.pairs("EFFECT=PRICE")],
    target: Share | None = None,
    budget: Annotated[float, options.between(0, np.inf)] | None = None,
    coefficient: Coefficient = "dependability",
    assurance: Share | None = None,
    n: Grid | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    pool: Counts | None = None,
    within: Facets = (),
    assignments: OutputPath | None = None,
    seed: Seed = 0,
) -> Plan:
    """The cheapest design that reaches `target`, or the most reliable within `budget`.

    Args:
        object: The facet, or facets, being measured.
        cost: The price of each label, or of each level of a facet.
        target: The coefficient to reach, such as 0.8.
        budget: The most to spend.
        coefficient: dependability for absolute scores, or generalizability for rankings.
        assurance: How sure to be of reaching the target, such as 0.9.
        n: Fix a facet's size, or give a range such as 1..10. Other facets are free.
        design: A design nested further than the G-study's, such as "coder:item".
        fixed: Facets whose levels are the only ones of interest.
        pool: For a facet, the number of levels from which each object draws its own.
        within: Facets of the object inside whose levels objects are compared.
        assignments: Write who labels what to this CSV file.
        seed: The same seed gives the same sheet and intervals.
    """
    fit = replace(self._fit, negative="zero") if self._fit.keeps_negatives else self._fit
    scenario = make_scenario(fit, self._observations, object, fixed, within, design, pool)
    problem, notes = _problem(scenario, cost, n, coefficient, target, budget, assurance)
    if self._fit.keeps_negatives and (scenario.model.raw < 0).any():
        notes.append(remarks.NEGATIVES_ZEROED)
    facts, found = _solved(problem, sizes := problem.best())
    notes += found + (scenario_notes(scenario.at(sizes), fit) if sizes else [])
    made = Plan((*caveats.inherited(self.notes), *notes), facts, {**problem.objects, **(sizes or {})}, self._score)
    if assignments is None:
        return made
    if (path := arguments.path(assignments)).suffix.lower() != ".csv":
        raise GTheoryError(
            f"The assignment sheet is written as CSV, so `assignments` must end in .csv, unlike {path.name}."
        )
    sheet, notes = made._sheet(None, seed)
    write_file(path, to_csv(sheet).encode(), self._paths, is_sheet=True)
    notes.append(Note("assignments", f"The assignment sheet, with {len(sheet):,} rows, is {path.name}."))
    return replace(made, notes=(*made.notes, *notes), _paths=(str(path),))
