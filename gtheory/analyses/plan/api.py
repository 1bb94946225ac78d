"""Plans: the cheapest design for a target, or the best within a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.api import dstudy
from gtheory.analyses.dstudy.assumptions import scenario_notes
from gtheory.analyses.dstudy.majority import Ballots, ballots_of, ballots_to_show, with_votes
from gtheory.analyses.dstudy.request import check_seats, make_scenario
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.plan import text
from gtheory.analyses.plan.assignment import Ids, Levels, by_variable, make_sheet, read_levels
from gtheory.analyses.plan.goal import Goal, problem_of
from gtheory.analyses.plan.head_to_head import head_to_head
from gtheory.analyses.plan.solution import Solution, solve
from gtheory.analyses.result import Result, analysis, warn
from gtheory.core import arguments, limits, options
from gtheory.core.descriptions import described_like
from gtheory.core.errors import GTheoryError, Note
from gtheory.core.options import Counts, CutScores, Facets, Grid, OutputPath, Seed, Share, Switch
from gtheory.io.export import free_name
from gtheory.io.writing import write_sheet
from gtheory.models.threads import threads_for
from gtheory.render import caveats
from gtheory.render.document import Block, Section
from gtheory.render.methods import Method

Planned = Literal["dependability", "generalizability", "cut_dependability", "majority", "vote"]
Amount = Annotated[float, options.between(0, np.inf)]
Difference = Annotated[float, options.between(0, limits.SCORE_SIZE)]
Times = Annotated[Mapping[str, float], options.pairs("EFFECT=TIME")]


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The cheapest design for a target, or the best within a budget."""

    _solution: Solution
    _ids: Ids
    _score: str  # the heading of a sheet's empty column
    _ballots: Ballots | None  # of nominal labels, in a plan for their mean
    _variables: Mapping[str, Mapping[str, str]] = field(default_factory=dict, kw_only=True)  # each one's own facets

    _KIND = "plan"
    _TABLES = (text.BEST_TABLE, text.FRONTIER_TABLE, text.ALTERNATIVES_TABLE, text.BATCH_TABLE, text.SUMMARY_TABLE)

    @property
    def best(self) -> pd.Series | None:
        """The chosen design as a row, or None where no design meets the goal.

        `probability` is its chance of reaching the target.
        """
        if self._solution.obstacle:
            return None
        return self._solution.best.astype(object).iloc[0].rename("best")

    @property
    def frontier(self) -> pd.DataFrame:
        """Designs that nothing cheaper matches, by rising cost."""
        return self._solution.frontier.copy()

    @property
    def alternatives(self) -> pd.DataFrame:
        """The best design under each rule of assignment, the one asked for first.

        `total_<facet>` counts the different levels that each takes.
        """
        return text.named_alternatives(self._solution).copy()

    @property
    def first_batch(self) -> pd.DataFrame:
        """With `assurance`, a row for the work to do before planning again, or no row where that would save little.

        `cost_if_enough` is the cost of doing all the objects in its design.
        """
        batch = self._solution.first_batch
        if batch is None:
            return pd.DataFrame(columns=["cost", "cost_if_enough"], dtype=float)
        sizes = pd.DataFrame([batch.sizes]).add_prefix("n_")
        return sizes.assign(cost=batch.cost, cost_if_enough=batch.cost_if_enough)

    @property
    def ceiling(self) -> float:
        """The highest coefficient, or power, that the allowed sizes can approach. For a margin, the smallest."""
        return self._solution.ceiling

    @property
    def ceiling_source(self) -> str | None:
        """The component that holds the ceiling below 1."""
        return self._solution.ceiling_source

    def assignments(self, *, levels: Levels | None = None, seed: int = 0) -> pd.DataFrame:
        """Who labels what in the best design.

        Args:
            levels: Your own ids, as in `plan`, in place of any given there. A facet without them gets placeholders.
            seed: The same seed gives the same sheet.

        Returns:
            A row for each label, with a column for each facet and an empty one for the score.

        Example:
            >>> study = gt.from_components({"item": 1.0, "coder": 0.5, "residual": 0.5}, "item x coder")
            >>> plan = study.plan(object="item", target=0.6, cost={"label": 1}, n={"item": 2})
            >>> sheet = plan.assignments(levels={"item": ["a", "b"], "coder": ["Ann", "Bo"]})
            >>> sheet[["item", "coder"]].to_numpy().tolist()
            [['a', 'Ann'], ['a', 'Bo'], ['b', 'Ann'], ['b', 'Bo']]
        """
        given = read_levels(self._solution.scenario.lattice, levels)
        sheet, notes = self._sheet(Ids({**self._ids.names, **given.names}), seed)
        warn(notes)
        return sheet

    def _sheet(self, ids: Ids, seed: int) -> tuple[pd.DataFrame, list[Note]]:
        """Return the assignment sheet, for as many objects as there are ids, and the notes on it."""
        solution = self._solution
        if solution.sizes is None:
            raise GTheoryError(f"There is no design to assign. {text.why_none(solution)}")
        planned = {**solution.problem.objects, **solution.sizes}
        sizes = planned | ids.object_sizes(solution.scenario, planned)
        sheet = make_sheet(solution.scenario, sizes, ids, np.random.default_rng(arguments.seed(seed)))
        notes = list(text.sheet_notes(solution.scenario, sheet, ids, sizes, planned))
        rows = by_variable(sheet.rows, self._variables) if self._variables else sheet.rows
        return rows.assign(**{free_name(self._score, rows.columns): np.nan}), notes

    def _with_sheet_written(self, to: OutputPath, seed: int, inputs: Sequence[str], overwrite: bool) -> Self:
        """Write the assignment sheet, never over one of the `inputs`, and return the plan with the notes on it."""
        path = arguments.path(to)
        if path.suffix.lower() != ".csv":
            raise GTheoryError(
                f"The assignment sheet is written as CSV, so `assignments` must end in .csv, unlike {path.name}."
            )
        sheet, notes = self._sheet(self._ids, seed)
        notes += write_sheet(path, sheet, (*inputs, *self._paths), overwrite)
        notes.append(text.sheet_written(path.name, len(sheet)))
        return replace(self, notes=(*self.notes, *notes), _paths=(*self._paths, str(path)))

    def _table(self, name: str) -> pd.DataFrame:
        if name == "best":
            return self._solution.best.copy()
        if name == "summary":
            return pd.DataFrame([{"ceiling": self.ceiling, "ceiling_source": self.ceiling_source}])
        return super()._table(name)

    def _kind_of_intervals(self, name: str) -> str:
        return "" if name == "summary" else text.kind_of_intervals(self._solution)

    def _section(self) -> Section:
        solution = self._solution
        section = text.plan_section(solution)
        if self._ballots is None:
            return section
        designs = [] if solution.obstacle else [solution.scenario]
        return with_votes(section, self._ballots.project(designs, solution.target, solution.assurance))

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Self]) -> list[Block]:
        return text.summary_by(by, {value: result._solution for value, result in results.items()})

    def _method(self) -> Method:
        return text.method(self._solution, self._inputs)


@analysis
@described_like(dstudy)
def plan(
    self: Fitted,
    *,
    object: Facets = (),
    cost: Annotated[Mapping[str, float], options.pairs("EFFECT=PRICE")],
    target: Share | None = None,
    budget: Amount | None = None,
    coefficient: Planned = "dependability",
    assurance: Share | None = None,
    n: Grid | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    pool: Counts | None = None,
    within: Facets = (),
    universe: Counts | None = None,
    cut: CutScores | None = None,
    difference: Difference | None = None,
    margin: Difference | None = None,
    power: Share = 0.8,
    time: Times | None = None,
    time_limit: Amount | None = None,
    assignments: OutputPath | None = None,
    overwrite: Switch = False,
    levels: Levels | None = None,
    seed: Seed = 0,
) -> Plan:
    """The cheapest design that reaches `target` or `margin` or detects `difference`, or the best within `budget`.

    Args:
        cost: Your prices, such as label=0.5,coder=100 for 0.5 a label and 100 to take on each coder.
        target: The reliability to reach, such as 0.8.
        budget: The most to spend.
        coefficient: Which figure to plan for: dependability if scores are used as they stand, generalizability if they
            only rank, or cut_dependability for passing and failing at `cut`. For majority labels: vote is the share
            that another panel would repeat, and majority is that agreement beyond chance (kappa).
        assurance: How sure to be of reaching the target, such as 0.9. Without it, the cheapest design reaches it about
            half the time.
        n: Sizes that are settled, such as item=1000, or to choose from, such as coder=1..10. The plan chooses the sizes
            of the other sampled facets.

    Other goals:
        cut: One or several pass marks, for the coefficient cut_dependability. The plan is for the hardest to decide.
        difference: In place of `target`: the smallest gap between two objects' mean scores that the study should show.
            For preferences, it is the share of games won less the share lost.
        margin: In place of `target`: how closely a mean should be known, such as 0.05 for plus or minus 0.05. It is
            each object's mean or, without `object`, the overall mean.
        power: The chance that the study shows a gap of `difference`. It allows for what the pilot leaves uncertain.

    A time limit:
        time: How long one object spends on each thing, in any unit, such as station=8,label=1 for 8 minutes at each
            station and 1 for each score.
        time_limit: The most time that one object, such as a candidate, may take in all.

    A sheet of who labels what:
        assignments: Write who labels what to this CSV file.
        levels: Your own ids for the sheet, such as coder=Ann,Bo or item=items.csv; or one file with a column for each
            facet that it gives. The number of objects follows from their ids.

    Returns:
        A `Plan`. Its `best` is the design to buy, or None if no design meets the goal. Its `frontier` holds the best
        design at other costs, and its `alternatives` the best under other ways of assigning the work.

    Example:
        >>> study = gt.from_components({"item": 1.0, "coder": 0.5, "residual": 0.5}, "item x coder")
        >>> plan = study.plan(object="item", target=0.78, cost={"label": 0.5}, n={"item": 100})
        >>> int(plan.best["n_coder"]), float(plan.best["cost"])
        (4, 200.0)
    """
    rows = self._observations
    duel = None if rows is None else head_to_head(rows, self._score, object, difference, self._fit.confidence)
    study = self
    if duel:
        if assurance is not None:
            raise GTheoryError("A plan for preferences has no intervals, so it takes no `assurance`. Raise `power`.")
        study = replace(duel, _paths=self._paths)
        object = duel._fit.lattice.facets[0]
        n = {object: 1, **(n or {})}
    fit = replace(study._fit, negative="zero") if study._fit.keeps_negatives else study._fit
    scenario = make_scenario(
        fit, study._observations, object, fixed, within, design, pool, universe, may_be_overall=margin is not None
    )
    goal = Goal(
        coefficient=coefficient,
        target=target,
        budget=budget,
        assurance=assurance,
        difference=difference,
        margin=margin,
        power=power,
        cuts=arguments.listed(cut),
        time=time,
        time_limit=time_limit,
        votes=ballots_of(study, scenario).curve if coefficient in ("majority", "vote") else None,
    )
    ids = read_levels(scenario.lattice, levels)
    scenario = ids.with_pools(scenario)
    sizes_given = ids.with_objects(scenario, n)
    with threads_for():
        solution = solve(replace(problem_of(scenario, cost, sizes_given, goal), is_one_pair=bool(duel)), goal)

    notes = caveats.inherited(study.notes)
    notes += text.cost_per_object_notes(scenario, sizes_given)
    if study._fit.keeps_negatives and (scenario.model.raw < 0).any():
        notes.append(text.NEGATIVES_ZEROED)
    notes += text.solution_notes(solution)
    if solution.sizes:
        check_seats(scenario, solution.sizes)
        notes += text.fresh_hire_notes(solution.problem, solution.sizes)
        notes += scenario_notes(scenario.at(solution.sizes), fit)
    ballots = None if goal.votes else ballots_to_show(study, scenario)
    inputs = {"levels": ids.names or None}
    result = Plan(tuple(notes), solution, ids, study._score, ballots, _inputs=inputs, _paths=ids.paths)
    if assignments is None:
        return result
    return result._with_sheet_written(assignments, seed, study._paths, overwrite)
