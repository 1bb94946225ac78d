"""Diagnoses: what drives the error, who or what within it, and what to do."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Self, cast

import pandas as pd

from gtheory.analyses.diagnose import text
from gtheory.analyses.diagnose.findings import write_findings
from gtheory.analyses.diagnose.review import Review, make_review
from gtheory.analyses.dstudy.assumptions import scenario_notes
from gtheory.analyses.dstudy.ranges import notes_that_apply
from gtheory.analyses.dstudy.request import cases, make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted, named_facets
from gtheory.analyses.means.api import largest_interaction
from gtheory.analyses.result import Result, analysis
from gtheory.core import arguments, options
from gtheory.core.errors import GTheoryError
from gtheory.core.findings import Finding
from gtheory.core.options import Coefficient, Facets, Grid
from gtheory.core.wording import quote, quoted
from gtheory.design.lattice import Effect
from gtheory.models.fit import Fit
from gtheory.models.shares import shares
from gtheory.render import caveats
from gtheory.render.document import Block, Section
from gtheory.render.methods import Method


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """What drives the error, who or what within it, and what to do.

    Attributes:
        findings: What was found and what to do about it, each as a `Finding`.
    """

    findings: tuple[Finding, ...]
    _review: Review
    _interaction: pd.DataFrame | None = None  # for rates, the means behind the largest one of two facets

    _KIND = "diagnosis"
    _TABLES = (
        text.SOURCES_TABLE,
        text.LEVELS_TABLE,
        text.CELLS_TABLE,
        text.CATEGORIES_TABLE,
        text.ITEMS_TABLE,
        text.FINDINGS_TABLE,
    )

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
        """The items with most disagreement or, for rates, the lowest mean."""
        return self._review.items.copy()

    def _table(self, name: str) -> pd.DataFrame:
        if name == "findings":
            return pd.DataFrame(map(asdict, self.findings)).astype({"before": float, "after": float})
        return super()._table(name)

    def _kind_of_intervals(self, name: str) -> str:
        if name in ("levels", "cells"):
            return text.kind_of_row_intervals(self._review)
        return text.kind_of_intervals(self._review) if name == "sources" else ""

    def _section(self) -> Section:
        return text.section(self._review, self.findings, shares(self._review.fit), self._interaction)

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Self]) -> list[Block]:
        return text.summary_by(by, {value: result._review for value, result in results.items()})

    def _method(self) -> Method:
        return text.method(self._review)

    def _replaces(self, coder: str) -> set[str]:
        """Return the names of the agreement's tables that this diagnosis ranks too."""
        if self._review.scenario is None:
            return set()
        is_ranked = {"coders": coder in self._review.facets, "items": len(self._review.items) > 0}
        return {name for name in is_ranked if is_ranked[name]}


def _scenario(
    study: Fitted, measured: Facets | None, n: Grid | None, fixed: Facets, within: Facets, given: Facets
) -> Scenario | None:
    """Return the one design to diagnose, or None for agreement rates."""
    if measured is not None:
        scenario = make_scenario(study._fit, study._observations, measured, fixed, within, given=given)
        case, *others = cases(scenario, n)
        if others:
            raise GTheoryError("A diagnosis is of one design: give one size for each facet in `n`.")
        return case
    if n is not None or arguments.names(within):
        raise GTheoryError("`n` and `within` describe the error of an `object`, and rates have none.")
    if arguments.names(given):
        raise GTheoryError("`given` is for the intervals of an `object`'s error, and rates have none. Leave it out.")
    if study._fit.by_category:
        raise GTheoryError(
            f"The scores are {study._fit.kind.scale} labels, not agreement rates. Name the `object` of measurement."
        )
    return None


def _fixed_of_rates(fit: Fit, fixed: Facets) -> Effect:
    """Return the facets of rates whose levels are the only ones of interest."""
    lattice = fit.lattice
    facets = frozenset(named_facets(lattice, "fixed", fixed))
    if facets and fit.sizes is None:
        raise GTheoryError("`fixed` needs each facet's number of levels. Give them with the components, in `n`.")
    for facet in lattice.ordered(facets):
        if facet not in lattice.named:
            raise GTheoryError("Replicates are always random, so they cannot be in `fixed`.")
        if random := lattice.ordered(lattice.parents[facet] - facets):
            raise GTheoryError(f"{quote(facet)} is nested in {quoted(random)}. Leave it random, or fix those too.")
    return facets


def diagnosis_of(
    study: Fitted,
    *,
    object: Facets | None,
    coefficient: Coefficient,
    n: Grid | None,
    fixed: Facets,
    threshold: float,
    within: Facets,
    given: Facets,
) -> Diagnosis:
    """Diagnose a study, with options that have been checked."""
    observations = study._observations
    case = _scenario(study, object, n, fixed, within, given)
    fit = cast(Fit, case.model) if case else study._fit  # a diagnosis refits, so it needs more than a Model
    held = case.fixed if case else _fixed_of_rates(fit, fixed)
    review = make_review(fit, observations, case, coefficient, threshold, held, study._hard_levels)

    notes = caveats.inherited(notes_that_apply(study.notes, case))
    notes += text.level_notes(review) if observations else [text.NO_RAW_DATA]
    notes += text.interval_notes(review)
    interaction = None
    if case:
        notes += scenario_notes(case, study._fit)
    elif observations and not review.is_constant:
        effects = review.sources.large if fit.is_counted else review.sources.effects
        interaction = largest_interaction(observations, effects)
    return Diagnosis(tuple(notes), write_findings(review, study.notes, study._is_composite), review, interaction)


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
    given: Facets = (),
) -> Diagnosis:
    """Rank the sources of error, and find the coders, items or labels behind them.

    Give `object=None` where the scores are agreement rates.

    Args:
        coefficient: Whose error to explain: dependability if scores are used as they stand, or generalizability if they
            only rank.
        n: The sizes that you will use, such as coder=1. By default, those in the data.
        threshold: A source of variation is called small if its share is under this percentage.

    Returns:
        A `Diagnosis`, with its `findings` and the tables `sources`, `levels`, `cells`, `categories` and `items`.

    Example:
        >>> parts = {"item": 4, "coder": 1, "residual": 3}
        >>> study = gt.from_components(parts, "item x coder", n={"item": 50, "coder": 4})
        >>> study.diagnose(object="item").sources["percent"].to_dict()
        {'item x coder': 75.0, 'coder': 25.0}
    """
    return diagnosis_of(
        self, object=object, coefficient=coefficient, n=n, fixed=fixed, threshold=threshold, within=within, given=given
    )
