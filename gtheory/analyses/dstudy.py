"""D-studies: reliability under other designs."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.result import Result, analysis, kept
from gtheory.analyses.scenario import facts_of
from gtheory.decisions.doubts import cut_notes, mix_notes, projection_notes, stratum_notes
from gtheory.decisions.projection import cases, contributions, project
from gtheory.decisions.weights import Scenario
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.scenario import purpose
from gtheory.documents.sections import projection
from gtheory.options import (
    Counts,
    Facets,
    Grid,
    Number,
)
from gtheory.wording import join


def coefficient_method(case: Scenario) -> Method:
    setting = facts_of(case)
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

    _cases: Sequence[Scenario]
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
        return projection.dstudy_section(self._cases, [*map(facts_of, self._cases)], self._projections, self._cut)

    def _method(self) -> Method:
        return coefficient_method(self._cases[0])


@analysis
def dstudy(
    self: Fitted,
    *,
    object: Facets,
    n: Grid | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    universe: Counts | None = None,
    pool: Counts | None = None,
    cut: Number | None = None,
    within: Facets = (),
) -> DStudy:
    """Reliability of the `object` under other sizes or another design; by default, as observed.

    Args:
        object: The facet, or facets, being measured.
        n: For a facet, the sizes to project to, such as 3, 1,2,3 or 1..10; per parent if it is nested.
        design: A design nested further than the G-study's, such as "coder:item".
        fixed: Facets whose levels are the only ones of interest.
        universe: For a facet, the size of its finite universe.
        pool: For a facet, the number of levels from which each object draws its own.
        cut: A cut score, on the scale of the mean score, for Phi(lambda).
        within: Facets of the object inside whose levels objects are compared.
    """
    setting = self._setting(object, design, fixed, universe, pool, within)
    designs = cases(setting, n)
    table = project(designs, cut)
    notes = [*projection_notes(setting, table), *stratum_notes(designs[-1]), *mix_notes(designs[-1])]
    return DStudy((*self.notes, *notes, *cut_notes(designs[-1], cut)), designs, table, cut)
