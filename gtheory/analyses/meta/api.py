"""Meta-analysis of agreement rates."""

from dataclasses import dataclass

import pandas as pd

from gtheory.analyses.meta import text
from gtheory.analyses.meta.grouping import groupings
from gtheory.analyses.meta.pooling import Pooling
from gtheory.analyses.meta.regression import Estimator, Test
from gtheory.analyses.meta.studies import read_studies
from gtheory.analyses.result import Result, analysis, kept, origin
from gtheory.core.doubts import accepted, settled
from gtheory.core.errors import GTheoryError
from gtheory.core.options import Accept, Column, Columns, Conditions, Confidence, Switch, Values
from gtheory.core.questions import OpenQuestions
from gtheory.core.tables import TableSpec
from gtheory.data.coding import Coding
from gtheory.io.files import Data, load_table
from gtheory.render.document import Section
from gtheory.render.methods import Method


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Result):
    """Agreement pooled over studies, and what moves it.

    Rates are fractions, and `i2` is a percentage. `k` counts rates, and `n_studies` counts studies. `df` is that of t,
    and is undefined for z. With `study` or knha, `q_model` and `q_between` are F ratios, whose second degrees of
    freedom end in `_df2`. With `separately`, `coefficients` holds a regression for each `moderator`, and `model` has no
    moderators.
    """

    _pooling: Pooling
    _coefficients: pd.DataFrame
    _model: dict[str, float]
    _separately: bool

    _KIND = "meta_analysis"
    _TITLE = "Meta-analysis"
    _TABLES = (
        text.POOLED_TABLE,
        text.COEFFICIENTS_TABLE,
        text.MODEL_TABLE,
        text.SUBGROUPS_TABLE,
        text.STUDIES_TABLE,
        text.LEAVE_ONE_OUT_TABLE,
    )

    @property
    def pooled(self) -> pd.Series:
        """The pooled rate as a fraction, its heterogeneity and its prediction interval, regardless of moderators."""
        return pd.Series(self._pooling.pool(self._pooling.all_rows), name="pooled")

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
    def moderators(self) -> pd.DataFrame:
        """Each moderator tested alone, on the rows that have it, with the columns of `model`."""
        if self._pooling.studies.moderators.columns.empty:
            return pd.DataFrame(columns=list(self._model)).rename_axis("moderator")
        return self._pooling.one_at_a_time()[1]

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

    def _specs(self) -> tuple[TableSpec, ...]:
        return (*self._TABLES, text.MODERATORS_TABLE) if self._separately else self._TABLES

    def _table(self, name: str) -> pd.DataFrame:
        table = getattr(self, name)
        return pd.DataFrame([table.to_dict()]) if isinstance(table, pd.Series) else table

    def _section(self) -> Section:
        return text.section(self._results(), self._pooling)

    def _method(self) -> Method:
        return text.method(self.pooled, self._pooling, self._separately)


@analysis
def meta_analysis(
    data: Data,
    *,
    n: Column,
    rate: Column | None = None,
    events: Column | None = None,
    percent: Switch | None = None,
    study: Column | None = None,
    moderators: Columns = (),
    separately: Switch = False,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    accept: Accept = (),
    missing: Values = (),
    method: Estimator = "dl",
    test: Test | None = None,
    confidence: Confidence | None = 0.95,
) -> MetaAnalysis:
    """Pool agreement over a table of studies, given as a `rate` or as `events`, each out of `n`.

    Args:
        data: A DataFrame, a path, several paths or a `Source`, with a row for each rate.
        n: The column that says how many items each rate rests on.
        rate: The column of agreement rates. Each is a share of `n`, and not a kappa or a correlation.
        events: In place of `rate`, the column that counts the agreements.
        percent: Whether the rates are percentages, where that is unclear.
        study: The column that names each rate's study, where a study gives several. By default, a column with a heading
            such as study or paper.
        moderators: Columns that may explain why rates differ, such as training.
        separately: Test the `moderators` one at a time, each on the rows that have it.

    Estimation:
        method: How to estimate how much the studies truly differ: dl (DerSimonian-Laird), reml, or fixed to assume that
            they do not.
        test: Take the rates as independent, and test with knha (Knapp-Hartung) or z, which is too sure with few
            studies. Without `study`, the default is knha, or z if `method` is fixed.

    Returns:
        A `MetaAnalysis`, with the `pooled` rate, its `subgroups`, and the `coefficients` of the moderators.

    Example:
        >>> meta = gt.meta_analysis(gt.load_example("batches"), rate="agreement", n="items", moderators="training")
        >>> print(f"{meta.pooled['rate']:.1%}")
        78.2%
    """
    if study is not None and test is not None:
        raise GTheoryError("`test` is for independent rates, and `study` brings its own tests. Leave out `test`.")
    if separately and not moderators:
        raise GTheoryError("`separately` tests one moderator at a time. Name them with `moderators`.")
    coding = Coding.checked("interval", None, missing, None, None)
    table = load_table(data, where=where, exclude=exclude)
    studies = read_studies(table, n, rate, events, percent, moderators, coding, study, independent=test is not None)
    may_be_grouped = test is None and studies.clusters is None
    if test is None:
        test = "z" if method == "fixed" else "knha"
    pooling = Pooling(studies, method, confidence, test)
    remarks = list(studies.notes)
    if may_be_grouped and (rivals := groupings(pooling)):
        if "repeated_studies" not in accept:
            raise OpenQuestions([text.studies_question(rivals)])
        remarks = [note for note in remarks if note.code != "repeated_studies"]
        remarks.append(accepted("repeated_studies", text.grouped_rates(rivals)))
    if separately:
        _, model = pooling.regression([])
        coefficients, tests = pooling.one_at_a_time()
    else:
        coefficients, model = pooling.regression(list(studies.moderators))
        tests = pd.DataFrame([model])

    notes = [*settled(remarks, accept), *text.missing_moderator_notes(pooling, separately)]
    notes += text.pooled_rate_notes(pooling, pooling.n_studies(pooling.all_rows), pooling.is_narrower_than_z())
    if pooling.is_clustered:
        notes += text.cluster_notes(coefficients, tests)
    provenance = origin(table, missing=sorted(coding.missing))
    return MetaAnalysis(tuple(notes), pooling, coefficients, model, separately, **provenance)
