"""Meta-analysis of agreement rates."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gtheory import arguments
from gtheory.analyses.result import Result, kept, warn
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.sections import meta
from gtheory.io.files import Source, load_table
from gtheory.io.selection import Conditions
from gtheory.meta.analysis import Analysis
from gtheory.meta.studies import read_studies
from gtheory.notes import Note
from gtheory.responses.response import Coding
from gtheory.wording import count, join


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Result):
    """Agreement pooled over studies, and what moves it."""

    _analysis: Analysis
    _coefficients: pd.DataFrame
    _model: dict[str, float]

    _KIND = "meta_analysis"
    _TABLES = ("pooled", "coefficients", "model", "subgroups", "studies", "leave_one_out")

    @property
    def pooled(self) -> pd.Series:
        """The pooled rate as a fraction, its heterogeneity and its prediction interval, regardless of moderators."""
        return pd.Series(self._analysis.pool(self._analysis.everything), name="pooled")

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
        return self._analysis.subgroups()

    @property
    @kept
    def studies(self) -> pd.DataFrame:
        """Each study's rate, logit, variance and weight."""
        return self._analysis.study_table()

    @property
    @kept
    def leave_one_out(self) -> pd.DataFrame:
        """The pooled rate without each study."""
        return self._analysis.leave_one_out()

    def _table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame([getattr(self, name).to_dict()]) if name in ("pooled", "model") else super()._table(name)

    def _section(self) -> Section:
        return meta.section(self._results(), self._analysis.method, self._analysis.confidence)

    def _method(self) -> Method:
        method, studies = self._analysis.method, count(len(self._analysis.everything), "study")
        model = "random effects (DerSimonian & Laird, 1986)" if method == "dl" else meta.METHODS[method]
        text = (
            f"Agreement rates from {studies} were pooled as logits (Bayerl & Paul, 2011) with "
            f"{model}, adding 0.5 to both counts at 0% and 100%."
        )
        if moderators := self._inputs["moderators"]:
            text += f" Moderators ({join(moderators)}) were tested by weighted meta-regression with z tests."
        return Method(text, {"index": "pooled agreement rate"})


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
    analysis = Analysis(read_studies(table, n, rate, events, percent, moderators, coding), method, confidence)
    coefficients, model, lacking = analysis.regression()
    notes = [*analysis.studies.notes, *lacking]
    if len(analysis.everything) < 5 and method != "fixed":
        notes.append(
            Note(
                "few_studies",
                f"With only {count(len(analysis.everything), 'study')}, the variance between them is "
                "poorly known, and the intervals may be too narrow.",
            )
        )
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
    return MetaAnalysis(tuple(notes), inputs, table.paths, analysis, coefficients, model)
