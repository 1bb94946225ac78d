"""Plans: the cheapest design for a target, or the best within a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Annotated

import numpy as np
import pandas as pd

from gtheory import arguments, limits, options
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.result import Result, analysis, warn
from gtheory.analyses.scenario import facts_of
from gtheory.analyses.writing import write_file
from gtheory.decisions.assignment import draw_panels, groups_of, lay_out, level_names
from gtheory.decisions.doubts import mix_notes, projection_notes, stratum_notes
from gtheory.decisions.planning import Planned, make_plan
from gtheory.decisions.problem import Problem, make_problem
from gtheory.decisions.request import facet_map
from gtheory.documents.document import Section
from gtheory.documents.export import free_name, to_csv
from gtheory.documents.methods import Method
from gtheory.documents.sections import projection
from gtheory.errors import DesignError, GTheoryError
from gtheory.notes import Note
from gtheory.options import (
    Coefficient,
    Counts,
    Facets,
    Grid,
    OutputPath,
    Seed,
    Share,
)
from gtheory.wording import count, plural


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The cheapest design for a target, or the best within a budget."""

    _problem: Problem
    _planned: Planned
    _score: str  # the heading of a sheet's empty column

    _KIND = "plan"
    _TABLES = ("best", "frontier", "alternatives", "summary")

    @property
    def best(self) -> pd.Series | None:
        """The chosen design as a row, or None where no design meets the goal."""
        return self._planned.best.astype(object).iloc[0].rename("best") if len(self._planned.best) else None

    @property
    def frontier(self) -> pd.DataFrame:
        """Designs that nothing cheaper matches, by rising cost."""
        return self._planned.frontier.copy()

    @property
    def alternatives(self) -> pd.DataFrame:
        """The best design under each rule of assignment, the one asked for first."""
        return self._planned.alternatives.copy()

    @property
    def ceiling(self) -> float:
        """The highest coefficient that the allowed sizes can approach."""
        return self._planned.ceiling

    @property
    def ceiling_source(self) -> str | None:
        """The component that holds the ceiling below 1."""
        return self._planned.ceiling_source

    def assignments(self, *, levels: Mapping[str, Sequence[str]] | None = None, seed: int = 0) -> pd.DataFrame:
        """Who labels what: a row for each label, with an empty score column. `levels` gives a facet's real names."""
        sheet, notes = self._sheet(levels, seed)
        warn(notes)
        return sheet

    def _sheet(self, levels: Mapping[str, Sequence[str]] | None, seed: int) -> tuple[pd.DataFrame, list[Note]]:
        setting, sizes, notes = self._problem.setting, self._planned.sizes, []
        if sizes is None:
            raise GTheoryError(f"There is no design to assign. {self._planned.notes[0].message}")
        lattice, rng = setting.lattice, np.random.default_rng(arguments.seed(seed))
        if uneven := [facet for facet, size in self._problem.objects.items() if size % 1]:
            raise DesignError(f"The number of {plural(uneven[0])} varies in the data. Plan with a whole number in `n`.")
        n = {facet: int(size) for facet, size in {**self._problem.objects, **sizes}.items()}
        limits.check(
            prod(n.values()), limits.SHEET_ROWS, "rows in the assignment sheet", "Plan it in batches.", DesignError
        )
        objects = prod(n[facet] for facet in setting.measured)
        panels = {facet: draw_panels(objects, n[facet], size, rng) for facet, size in setting.pool.items()}
        for facet, drawn in panels.items():
            if (groups := groups_of(drawn)) > 1:
                message = (
                    f"With {count(n[facet], facet)} for each object, the pool falls into {groups:,} groups "
                    "that never overlap, so they cannot be compared."
                )
                notes.append(Note("disconnected", message, warning=True))
        codes = lay_out(lattice, n, setting.measured, panels)
        sheet = pd.DataFrame({facet: level_names(facet, codes[facet]) for facet in lattice.named})
        for facet, given in facet_map(lattice, "levels", levels).items():
            names, needed = arguments.names(given), int(codes[facet].max()) + 1
            if len(names) not in (needed, setting.pool.get(facet)):
                raise DesignError(
                    f"`levels` gives {count(len(names), 'distinct name')} for {facet}, and the plan has {needed:,}."
                )
            sheet[facet] = np.array(names, dtype=object)[codes[facet]]
        if lattice.replicated:
            sheet[lattice.facets[-1]] = codes[lattice.facets[-1]] % n[lattice.facets[-1]] + 1
        return sheet.assign(**{free_name(self._score, sheet.columns): np.nan}), notes

    def _table(self, name: str) -> pd.DataFrame:
        if name == "summary":
            return pd.DataFrame([{"ceiling": self.ceiling, "ceiling_source": self.ceiling_source}])
        return self._planned.best.copy() if name == "best" else super()._table(name)

    def _section(self) -> Section:
        return projection.plan_section(
            self._problem, self._planned, facts_of(self._problem.case(self._planned.sizes or {}))
        )

    def _method(self) -> Method:
        return Method("The recommended design was found by an exact search over whole-number sizes.")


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
    goal = {"cost": cost, "target": target, "budget": budget, "coefficient": coefficient, "assurance": assurance}
    setting = self._setting(object, design, fixed, None, pool, within)
    problem, notes = make_problem(setting, n=n, **goal)
    planned = make_plan(problem)
    notes += planned.notes + projection_notes(problem.setting, planned.frontier)
    notes += [*stratum_notes(best), *mix_notes(best)] if (best := planned.sizes and problem.case(planned.sizes)) else []
    made = Plan((*self.notes, *notes), problem, planned, self._score)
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
