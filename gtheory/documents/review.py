"""The tables and facts from which a diagnosis's findings, notes and section are written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from gtheory.design.lattice import Effect, Lattice
from gtheory.documents.caveats import Caveat
from gtheory.documents.scenario import ScenarioFacts


@dataclass(frozen=True)
class CampFacts:
    names: list[str]  # of the minority
    gap: float | None  # its bias less the majority's, or None for a camp by reading
    label: str | None  # whose share that is a bias in


@dataclass(frozen=True)
class FacetFacts:
    """Of a facet whose levels were compared."""

    typical_noise: float
    camps: CampFacts | None
    examined: int  # categories
    if_turned: float  # the coefficient with the reversed levels turned round


@dataclass(frozen=True)
class ReviewFacts:
    lattice: Lattice
    scenario: ScenarioFacts | None  # None where the scores are agreement rates
    coefficient: str
    threshold: float
    confidence: float | None
    mean: float | None
    is_label: bool
    is_one_class: bool
    is_constant: bool
    is_doubtful: bool  # the data are too sparse for ANOVA
    sources: pd.DataFrame  # largest first
    levels: pd.DataFrame
    cells: pd.DataFrame
    categories: pd.DataFrame
    items: pd.DataFrame
    shares: Callable[[], pd.DataFrame]  # of all variance
    effects: list[Effect]  # of the sources
    is_close: bool  # the top two sources cannot be told apart
    signal: list[str]  # the effects that are wholly universe variance
    repeats: list[str]  # the facets over which a unit is scored again, the coders first
    facets: Mapping[str, FacetFacts]
    overall: tuple[float, float, float]  # the coefficient and its limits
    overall_caveat: Caveat
    share_caveats: Mapping[str, Caveat]  # for each source, in their order
    residual_percent: float
    without_source: Mapping[Effect, tuple[float, Mapping[str, float]]]  # and with twice the levels of each facet
    if_fixed: Mapping[str, float]
    is_flattered: bool = False  # most labels are the background between spans
    absences: frozenset[str] = frozenset()  # the labels that say that nothing was marked
