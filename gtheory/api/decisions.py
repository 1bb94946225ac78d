"""The results that follow from a G-study: projections, plans and diagnoses."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import prod

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.api.result import Result, kept, warn
from gtheory.diagnosis.findings import Finding
from gtheory.diagnosis.review import Review
from gtheory.dstudy.assignment import draw_panels, groups_of, lay_out, level_names
from gtheory.dstudy.planning import Planned
from gtheory.dstudy.problem import Problem
from gtheory.dstudy.projection import Case, contributions, purpose
from gtheory.dstudy.request import facet_map
from gtheory.errors import DesignError, GTheoryError
from gtheory.notes import Note
from gtheory.report.document import Section
from gtheory.report.export import free_name
from gtheory.report.methods import Method
from gtheory.report.sections import diagnosis, projection
from gtheory.wording import count, join, plural


def _coefficient_method(case: Case) -> Method:
    setting = case.setting
    fixed = join(setting.lattice.ordered(setting.fixed))
    text = (
        f"With {setting.lattice.label(setting.measured)} as the object of measurement and "
        f"{f'{fixed} fixed' if fixed else 'all facets random'}, we computed generalizability (for "
        f"{purpose(setting, 'generalizability')}) and dependability (for {purpose(setting, 'dependability')})."
    )
    return Method(text, {"index": "generalizability and dependability coefficients"})


@dataclass(frozen=True, eq=False, repr=False)
class DStudy(Result):
    """Reliability under other designs."""

    _cases: Sequence[Case]
    _projections: pd.DataFrame
    _cut: float | None

    _KIND = "dstudy"
    _TABLES = ("projections", "components")

    @property
    def projections(self) -> pd.DataFrame:
        """A row for each design: variances, standard errors of measurement and coefficients."""
        return self._projections.copy()

    @property
    @kept
    def components(self) -> pd.DataFrame:
        """Each effect's part in the universe and error variances of each design."""
        return contributions(self._cases)

    def _section(self) -> Section:
        return projection.dstudy_section(self._cases, self._projections, self._cut)

    def _method(self) -> Method:
        return _coefficient_method(self._cases[0])


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The cheapest design for a target, or the best within a budget."""

    _problem: Problem
    _planned: Planned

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
        return sheet.assign(**{free_name(str(self._inputs.get("score") or "score"), sheet.columns): np.nan}), notes

    def _table(self, name: str) -> pd.DataFrame:
        if name == "summary":
            return pd.DataFrame([{"ceiling": self.ceiling, "ceiling_source": self.ceiling_source}])
        return self._planned.best.copy() if name == "best" else super()._table(name)

    def _section(self) -> Section:
        return projection.plan_section(self._problem, self._planned)

    def _method(self) -> Method:
        return Method("The recommended design was found by an exact search over whole-number sizes.")


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """What drives the error, who or what within it, and what to do."""

    findings: tuple[Finding, ...]
    _review: Review

    _KIND = "diagnosis"
    _TABLES = ("sources", "levels", "cells", "categories", "items", "findings")

    @property
    def sources(self) -> pd.DataFrame:
        """Effects by their share of the error (or, for rates, of all variance), largest first."""
        return self._review.sources.table.copy()

    @property
    def levels(self) -> pd.DataFrame:
        """Each level's bias, noise and slope, whether it stands out, and the gain from leaving it out."""
        return self._review.levels.copy()

    @property
    def cells(self) -> pd.DataFrame:
        """The cells behind each large interaction, and levels' overuse of labels."""
        return self._review.cells.copy()

    @property
    def categories(self) -> pd.DataFrame:
        """Each category's share of the error against its share of use, and its main confusion."""
        return self._review.categories.copy()

    @property
    def items(self) -> pd.DataFrame:
        """The items with most disagreement."""
        return self._review.items.copy()

    def _table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.findings)) if name == "findings" else super()._table(name)

    def _section(self) -> Section:
        return diagnosis.section(self._review, self.findings)

    def _method(self) -> Method:
        case = self._review.case
        if case is None:
            return Method(
                "The scores are agreement rates, and components under "
                f"{self._review.threshold:g}% of the total were considered small."
            )
        return _coefficient_method(case)
