"""D-studies: reliability under other designs."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gtheory.analyses.result import Result, kept
from gtheory.analyses.scenario import facts_of
from gtheory.decisions.projection import contributions
from gtheory.decisions.weights import Scenario
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.scenario import purpose
from gtheory.documents.sections import projection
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
