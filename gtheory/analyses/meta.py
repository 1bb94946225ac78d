"""Meta-analysis of agreement rates."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gtheory import arguments
from gtheory.analyses.result import Result, kept, warn
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.remarks.meta import meta_notes
from gtheory.documents.sections import meta
from gtheory.io.files import Source, load_table
from gtheory.io.selection import Conditions
from gtheory.meta.pooling import Pooling
from gtheory.responses.coding import Coding
from gtheory.responses.studies import read_studies


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Result):
    """Agreement pooled over studies, and what moves it."""

    _pooling: Pooling
    _coefficients: pd.DataFrame
    _model: dict[str, float]

    _KIND = "meta_analysis"
    _TABLES = ("pooled", "coefficients", "model", "subgroups", "studies", "leave_one_out")

    @property
    def pooled(self) -> pd.Series:
        """The pooled rate as a fraction, its heterogeneity and its prediction interval, regardless of moderators."""
        return pd.Series(self._pooling.pool(self._pooling.everything), name="pooled")

    @property
    def coefficients(self) -> pd.DataFrame:
        """The meta-regression in logits, intercept first, with standardised betas."""
        return self._coefficients.copy()

    @property
    def model(self) -> pd.Series:
        """The meta-regression's model and residual Q, and the heterogeneity that it leaves."""
        return pd.Series(self._model, name="model")

    @property
    @kept
    def subgroups(self) -> pd.DataFrame:
        """Each group of each categorical moderator, and Q between them."""
        return self._pooling.subgroups()

    @property
    @kept
    def studies(self) -> pd.DataFrame:
        """Each study's rate, logit, variance and weight."""
        return self._pooling.study_table()

    @property
    @kept
    def leave_one_out(self) -> pd.DataFrame:
        """The pooled rate without each study."""
        return self._pooling.leave_one_out()

    def _table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame([getattr(self, name).to_dict()]) if name in ("pooled", "model") else super()._table(name)

    def _section(self) -> Section:
        return meta.section(self._results(), self._pooling.method, self._pooling.confidence)

    def _method(self) -> Method:
        studies = self._pooling.studies
        return meta.meta_method(len(studies.names), self._pooling.method, list(studies.moderators))


def meta_analysis(
    data: Source,
    *,
    n: str,
    rate: str | None = None,
    events: str | None = None,
    percent: bool | None = None,
    moderators: arguments.Names = (),
    where: Conditions = None,
    exclude: Conditions = None,
    missing: Any = (),
    method: str = "dl",
    confidence: float | None = 0.95,
) -> MetaAnalysis:
    """Pool agreement over a table of studies, given as a `rate` or as `events`, each out of `n`."""
    arguments.choice("method", method, arguments.META_METHODS)
    confidence, moderators = arguments.confidence(confidence), arguments.names(moderators)
    coding = Coding.checked(arguments.SCALES, "interval", None, missing, None, None)
    table = load_table(data, where=where, exclude=exclude)
    studies = read_studies(table, n, rate, events, percent, moderators, coding)
    pooling = Pooling(studies, method, confidence)
    coefficients, model = pooling.regression()
    notes = [*studies.notes, *meta_notes(len(studies.names), studies.moderators.isna().sum().to_dict(), method)]
    inputs = {
        **table.as_inputs(),
        "n": n,
        "rate": rate,
        "events": events,
        "percent": percent,
        "moderators": moderators,
        "missing": sorted(coding.missing),
        "method": method,
        "confidence": confidence,
    }
    warn(notes)
    return MetaAnalysis(tuple(notes), inputs, table.paths, pooling, coefficients, model)
