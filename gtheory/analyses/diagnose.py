"""Diagnoses: what drives the error, who or what within it, and what to do."""

from dataclasses import asdict, dataclass
from typing import Annotated

import pandas as pd

from gtheory import arguments, options
from gtheory.analyses.dstudy import coefficient_method
from gtheory.analyses.fitted import Fitted
from gtheory.analyses.request import cases, make_scenario
from gtheory.analyses.result import Result, analysis
from gtheory.analyses.scenario import facts_of, scenario_notes
from gtheory.decisions.diagnosis.review import Review, review
from gtheory.documents.document import Section
from gtheory.documents.findings import Finding, write_findings
from gtheory.documents.methods import Method
from gtheory.documents.sections import diagnosis
from gtheory.errors import GTheoryError
from gtheory.options import (
    Coefficient,
    Facets,
    Grid,
)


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
        return coefficient_method(case)


@analysis
def diagnose(
    self: Fitted,
    *,
    object: Facets | None,
    coefficient: Coefficient = "dependability",
    n: Grid | None = None,
    fixed: Facets = (),
    threshold: Annotated[float, options.between(0, 100)] = 8,
    within: Facets = (),
) -> Diagnosis:
    """Rank the sources of error and find the levels behind them.

    Args:
        object: The facet, or facets, being measured. None says that the scores are agreement rates.
        coefficient: dependability for absolute scores, or generalizability for rankings.
        n: The sizes of the design whose error is diagnosed. By default, as observed.
        fixed: Facets whose levels are the only ones of interest.
        threshold: The percentage under which a source is small.
        within: Facets of the object inside whose levels objects are compared.
    """
    case = None
    if object is not None:
        case, *others = cases(make_scenario(self._fit, self._observations, object, fixed, within), n)
        if others:
            raise GTheoryError("A diagnosis is of one design: give one size for each facet in `n`.")
    elif n is not None or arguments.names(fixed) or arguments.names(within):
        raise GTheoryError("`n`, `fixed` and `within` describe the error of an `object`, and rates have none.")
    elif self._fit.by_category:
        raise GTheoryError(
            f"The scores are {self._fit.kind.scale} labels, not agreement rates. Name the `object` of measurement."
        )
    found = review(case.model if case else self._fit, self._observations, case, coefficient, threshold)
    notes = found.notes + (scenario_notes(case, self._fit) if case else [])
    return Diagnosis(
        (*self.notes, *notes),
        write_findings(found, facts_of(case) if case else None),
        found,
    )
