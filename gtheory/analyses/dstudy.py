"""D-studies: reliability under other designs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from gtheory.analyses.caveats import of_projections
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.request import cases, make_scenario
from gtheory.analyses.result import Result, analysis, kept
from gtheory.analyses.scenario import facts_of, scenario_notes
from gtheory.arguments import COEFFICIENTS
from gtheory.decisions.projection import contributions, curve, project, score_range
from gtheory.decisions.weights import Scenario
from gtheory.documents import caveats
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.remarks import decisions as remarks
from gtheory.documents.scenario import ScenarioFacts, purpose
from gtheory.documents.sections import projection
from gtheory.errors import DesignError
from gtheory.options import Counts, Facets, Grid, Number
from gtheory.wording import join


def coefficient_method(facts: ScenarioFacts) -> Method:
    fixed = join(facts.lattice.ordered(facts.fixed))
    text = (
        f"With {facts.lattice.label(facts.measured)} as the object of measurement and "
        f"{f'{fixed} fixed' if fixed else 'all facets random'}, we computed generalizability (for "
        f"{purpose(facts, 'generalizability')}) and dependability (for {purpose(facts, 'dependability')})."
    )
    return Method(text, {"index": "generalizability and dependability coefficients"})


@dataclass(frozen=True, eq=False, repr=False)
class DStudy(Result):
    """Reliability under other designs."""

    _cases: Sequence[Scenario]
    _projections: pd.DataFrame
    _cut: float | None
    _caveats: Mapping[str, Sequence[caveats.Caveat]]  # for each column that has intervals

    _KIND = "dstudy"
    _TABLES: ClassVar[tuple[str, ...]] = ("projections", "components")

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
        charted = curve(self._cases[0]) if len(self._cases) == 1 else self._projections
        designs = [*map(facts_of, self._cases)]
        return projection.dstudy_section(designs, self._projections, charted, self._cut, self._caveats)

    def _method(self) -> Method:
        return coefficient_method(facts_of(self._cases[0]))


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
    designs = cases(make_scenario(self._fit, self._observations, object, fixed, within, design, pool, universe), n)
    model, facts = designs[-1].model, facts_of(designs[-1])
    if cut is not None and model.by_category:
        raise DesignError(f"A `cut` score needs ordered scores, and the scale is {model.kind.scale}.")
    if cut is not None and (model.mean is None or model.sizes is None):
        raise DesignError(
            "A `cut` score needs the G-study's `mean` and its sizes in `n`. Give them with the components."
        )
    table = project(designs, cut)
    notes = [
        *remarks.of_projections(facts, table, model.kind.is_one_class),
        *scenario_notes(designs[-1], self._fit, designs[:-1]),
    ]
    if cut is not None:
        notes += remarks.of_cut(facts, cut, *score_range(model), model.span is not None)
    found = of_projections(designs, table, COEFFICIENTS)
    found |= {} if cut is None else of_projections(designs, table, ["cut_dependability"], cut)
    found |= of_projections(designs, table, projection.SEM_NAMES)
    names = projection.COEFFICIENT_NAMES | projection.SEM_NAMES
    notes += caveats.notes({names[name]: some for name, some in found.items()})
    return DStudy((*caveats.inherited(self.notes), *notes), designs, table, cut, found)
