"""Multivariate G-studies: variance and covariance components of several variables. Also opens saved studies."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.ranges import model_sentence
from gtheory.analyses.fit_notes import fit_notes
from gtheory.analyses.fitted import named_facets
from gtheory.analyses.gstudy.api import DesignText, GStudy, open_gstudy
from gtheory.analyses.mgstudy import composites, correlations, text
from gtheory.analyses.mgstudy.composites import Covaried
from gtheory.analyses.mgstudy.text import ANOVA_TABLE, COMPONENTS_TABLE, COVARIANCES_TABLE, SUMMARY_TABLE
from gtheory.analyses.refusals import worded
from gtheory.analyses.result import analysis, kept, origin
from gtheory.core import arguments
from gtheory.core.arguments import Negative
from gtheory.core.errors import DesignError, GTheoryError, Refusal
from gtheory.core.options import (
    Accept,
    Column,
    Columns,
    Conditions,
    Confidence,
    Duplicates,
    Facets,
    Intervals,
    Merges,
    Reverse,
    Scale,
    Seed,
    Values,
)
from gtheory.core.wording import quote, quoted
from gtheory.data.coding import Coding
from gtheory.data.observations import Observations
from gtheory.data.structure import check_design
from gtheory.data.variables import Variables, observe_variables
from gtheory.design.design import Design
from gtheory.design.lattice import Effect
from gtheory.io.export import flat
from gtheory.io.files import Data, load_table
from gtheory.models import saved
from gtheory.models.fit import estimate
from gtheory.models.multivariate import Multivariate, covary
from gtheory.render.document import Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView, stack

_SPARSE = 0.5  # a convention: with a smaller share of the design's cells filled, REML is used
_MOST_REML_ROWS = 2_000_000  # a convention: the rows of all the fits that REML needs, one for each two variables


@dataclass(frozen=True, eq=False, repr=False)
class MGStudy(Covaried):
    """Variance and covariance components of several variables, and the way to their weighted total, the composite.

    Attributes:
        design: Its `Design`.
    """

    design: Design
    _studies: Sequence[GStudy]

    dstudy = composites.dstudy
    plan = composites.plan
    diagnose = composites.diagnose
    scores = composites.scores

    _KIND = "mgstudy"
    _TITLE = "Multivariate G-study"
    _TABLES = (COVARIANCES_TABLE, COMPONENTS_TABLE, ANOVA_TABLE, SUMMARY_TABLE)

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names."""
        return tuple(self._model.names)

    @property
    def linked(self) -> tuple[str, ...]:
        """The facets whose levels all variables share."""
        return tuple(facet for facet in self.design.facets if facet in self._model.linked)

    @property
    @kept
    def covariances(self) -> pd.DataFrame:
        """By effect: each variable's raw variance, and each two's covariance and correlation with its interval.

        A row holds a variance where `a` is `b`.
        """
        return correlations.by_effect(self._model)

    def _stacked(self, name: str) -> pd.DataFrame:
        """Stack one table of each variable's own G-study, with the variable as the first column."""
        tables = [flat(study._table(name)) for study in self._studies]
        stacked = pd.concat(tables, keys=self.variables, names=["variable", None])
        return stacked.reset_index("variable").reset_index(drop=True)

    @property
    def components(self) -> pd.DataFrame:
        """Each variable's own table of components."""
        return self._stacked("components")

    @property
    def anova(self) -> pd.DataFrame:
        """Each variable's own degrees of freedom, sums of squares and mean squares."""
        return self._stacked("anova")

    def _table(self, name: str) -> pd.DataFrame:
        return self._stacked(name) if name == "summary" else super()._table(name)

    def _kind_of_intervals(self, name: str) -> str:
        if name == "covariances":
            return model_sentence(self._model.fits[0])
        return self._studies[0]._kind_of_intervals(name)

    def _view(self, name: str) -> TableView:
        view = super()._view(name)
        if name not in ("components", "anova"):
            return view
        parts = [
            ({"variable": variable}, study._view(name))
            for variable, study in zip(self.variables, self._studies, strict=True)
        ]
        return replace(stack(parts), spec=COMPONENTS_TABLE, subject=view.subject)

    def _results(self) -> dict[str, pd.DataFrame]:
        """The tables, and all that `_open_mgstudy` needs."""
        model = self._model
        ordered = model.lattice.ordered
        studies = [
            {"variable": name, **study.to_dict()} for name, study in zip(model.names, self._studies, strict=True)
        ]
        matrices = [{"linked": ordered(model.linked), "covariances": model.covariances}]
        overlaps = [
            {"object": ordered(measured), "effect": ordered(effect), "cosines": cosines}
            for (measured, effect), cosines in model.overlaps.items()
        ]
        return super()._results() | {
            "studies": pd.DataFrame(studies),
            "matrices": pd.DataFrame(matrices),
            "overlaps": pd.DataFrame(overlaps),
        }

    def _section(self) -> Section:
        return text.section(self.design, self._model, self.covariances, self.components)

    def _method(self) -> Method:
        return text.method(self.design, self._model)


def _linked(design: Design, given: Facets | None) -> Effect:
    """Read `linked` as a set of facets, which must hold the parents of each."""
    lattice = design._lattice
    if given is None:
        return lattice.top
    linked = frozenset(named_facets(lattice, "linked", given))
    if not linked:
        raise DesignError("`linked` must name at least the facet that is being measured.")
    for facet in lattice.ordered(linked):
        if apart := lattice.ordered(lattice.parents[facet] - linked):
            raise DesignError(
                f"{quote(facet)} is nested in {quoted(apart)}, so it can be `linked` only if that is too."
            )
    return linked


def _own_study(
    variable: str,
    rows: Observations,
    design: Design,
    method: str,
    negative: str,
    intervals: str,
    confidence: float | None,
    seed: int,
) -> GStudy:
    """Fit one variable's own G-study. An error says which variable it is about."""
    try:
        with worded():
            if negative == "sequential" and not rows.layout.balanced:
                check_design(rows.layout)
                raise Refusal("sequential_unbalanced", is_multivariate=True)
            fit = estimate(rows, method, negative, confidence, seed, intervals=intervals)
    except GTheoryError as error:
        raise type(error)(f"For the variable {quote(variable)}: {error}") from error
    notes = (*rows.notes, *fit_notes(fit.warnings, is_multivariate=True))
    inputs = {
        "design": str(design),
        "negative": negative,
        "intervals": intervals,
        "confidence": confidence,
        "seed": seed,
    }
    return GStudy(notes, fit, rows, design=design, _inputs=inputs)


def _suits_reml(variables: Variables, by_anova: Multivariate) -> bool:
    """Tell whether the data are sparse, and few enough to fit each variable, and each two, by REML."""
    is_sparse = any(part.layout.fill < _SPARSE for part in variables.parts)
    is_doubtful = any(fit.is_too_sparse for fit in by_anova.fits)
    rows = sum(part.layout.rows for part in variables.parts)
    return (is_sparse or is_doubtful) and rows * (len(variables.parts) + 1) / 2 <= _MOST_REML_ROWS


@analysis
def mgstudy(
    data: Data,
    design: DesignText,
    *,
    score: Columns,
    variable: Column | None = None,
    linked: Facets | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    duplicates: Duplicates = "error",
    reverse: Reverse | None = None,
    accept: Accept = (),
    negative: Negative = "zero",
    intervals: Intervals = "robust",
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> MGStudy:
    """Estimate the variance and covariance components of several variables, such as the criteria of a rubric.

    Columns:
        score: A column of scores for each criterion, or the one column of scores if you give `variable`.

    Values:
        scale: What the values are: amounts (interval) or ordered steps (ordinal). Classes and sets cannot be combined.

    Several criteria:
        variable: To analyse criteria together that are in rows: the column that names each row's criterion.
        linked: The facets that are the same for all criteria, by default all. Give only item if each criterion has its
            own coders.

    Returns:
        The study. Its `covariances` hold the components, and its methods are about a weighted composite.

    Example:
        >>> data = gt.load_example("pilot").assign(rounded=lambda rows: rows["score"].round())
        >>> gt.mgstudy(data, "item x coder", score=["score", "rounded"]).variables
        ('score', 'rounded')
    """
    design = Design(design)
    coding = Coding.checked(scale, order, missing, merge, None, reverse, accept)
    shared = _linked(design, linked)
    table = load_table(data, where, exclude)
    variables = observe_variables(table, design, list(score), variable, shared, coding, duplicates)

    def fitted(method: str) -> tuple[dict[str, GStudy], Multivariate]:
        studies = {
            name: _own_study(name, rows, design, method, negative, intervals, confidence, seed)
            for name, rows in zip(variables.names, variables.parts, strict=True)
        }
        fits = [study._fit for study in studies.values()]
        return studies, covary(variables, fits, [rows.response.column(0) for rows in variables.parts])

    studies, model = fitted("anova")
    if negative == "zero" and _suits_reml(variables, model):
        with suppress(GTheoryError):  # ANOVA's estimates then stand, with any warning
            studies, model = fitted("reml")
    own_notes = {name: study.notes for name, study in studies.items()}
    notes = text.study_notes(own_notes, correlations.improper_effects(model))
    if model.fits[0].method == "reml":
        notes = (text.REML_USED, *notes)
    return MGStudy(notes, model, variables, design, list(studies.values()), **origin(table, **coding.as_inputs()))


def _open_mgstudy(record: saved.Record) -> MGStudy:
    """Rebuild a study from its saved JSON. Damage raises one of the errors that `saved.restore` puts into words."""
    results = record["results"]
    notes = saved.notes_of(record["notes"])
    studies = []
    for own in results["studies"]:
        inputs = {key: value for key, value in own["inputs"].items() if key != "checksum"}
        studies.append(open_gstudy(own | {"inputs": inputs}))
    names = [str(own["variable"]) for own in results["studies"]]
    fits = [study._fit for study in studies]

    (matrices,) = results["matrices"]
    covariances = np.array(matrices["covariances"], dtype=float)
    variances = covariances.diagonal(axis1=1, axis2=2).T
    if not np.allclose(variances, [fit.estimates for fit in fits], rtol=1e-6, atol=0):
        raise ValueError("its covariances are not those of its variables")
    overlaps = {
        (frozenset(row["object"]), frozenset(row["effect"])): np.array(row["cosines"]) for row in results["overlaps"]
    }
    model = Multivariate(names, fits, frozenset(matrices["linked"]), covariances, overlaps)
    return MGStudy(notes, model, None, studies[0].design, studies, _inputs=record["inputs"])


def load(path: str | os.PathLike[str]) -> GStudy | MGStudy:
    """Open a G-study that was saved as JSON. It has no raw data, so a diagnosis stops at the sources.

    Args:
        path: A file written by `save`, or by `gtheory gstudy` or `gtheory mgstudy` as JSON.

    Returns:
        A `GStudy` or an `MGStudy`, whichever was saved.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "study.json")
        ...     gt.gstudy(gt.load_example("pilot"), "item x coder", score="score").save(path)
        ...     gt.load(path).n_observations
        360
    """
    source = arguments.path(path)
    openers: dict[str, Callable[[saved.Record], GStudy | MGStudy]] = {"gstudy": open_gstudy, "mgstudy": _open_mgstudy}
    study = saved.restore(source, openers)
    kind = study._model.interval_kind if isinstance(study, MGStudy) else study._fit.interval_kind
    inputs = {"intervals": kind, **study._inputs}  # a file from version 0.1 does not say
    return replace(study, _inputs=inputs, _paths=(str(source.absolute()),))
