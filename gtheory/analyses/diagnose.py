"""Diagnoses: what drives the error, who or what within it, and what to do."""

from dataclasses import asdict, dataclass

import pandas as pd

from gtheory.analyses.dstudy import coefficient_method
from gtheory.analyses.result import Result
from gtheory.decisions.diagnosis.review import Review
from gtheory.documents.document import Section
from gtheory.documents.findings import Finding
from gtheory.documents.methods import Method
from gtheory.documents.sections import diagnosis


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
