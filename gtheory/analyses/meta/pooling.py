"""The tables of a meta-analysis: the pooled rate, subgroups, meta-regression and sensitivity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, ndtr, ndtri, stdtr, stdtrit

from gtheory.analyses.meta.regression import Estimator, Heterogeneity, Test, WeightedRegression, heterogeneity
from gtheory.analyses.meta.studies import Studies
from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array

_SUBGROUP_COLUMNS = [
    *("moderator", "k", "rate", "low", "high", "logit", "std_error", "tau2", "q", "q_df", "q_p", "i2"),
    *("q_between", "q_between_df", "q_between_p", "n_studies", "df", "q_between_df2"),
]
_NEGLIGIBLE = 1e-12  # a spread of logits below this is rounding error


def _intercept(rows: Array) -> Array:
    return np.ones((len(rows), 1))


def _design_matrix(moderators: pd.DataFrame) -> tuple[Array, list[str]]:
    """Return the terms and their names: an intercept, a slope for each number, and each group against the first."""
    terms = [np.ones(len(moderators))]
    names = ["intercept"]
    for name, column in moderators.items():
        levels = sorted(column.unique())
        if len(levels) < 2:
            raise Refusal("constant_moderator", name=name)
        if column.dtype.kind == "f":
            terms.append(column.to_numpy())
            names.append(str(name))
        else:
            terms += [(column == level).to_numpy(dtype=float) for level in levels[1:]]
            names += [f"{name}[{level}]" for level in levels[1:]]
    if len(names) > limits.MODERATOR_TERMS:
        raise Refusal("too_many_moderator_terms", terms=len(names))
    if len(moderators) <= len(names):
        raise Refusal("too_few_studies", terms=len(names), studies=len(moderators))
    x = np.column_stack(terms)
    if len(names) > 1 and np.linalg.matrix_rank(_standardise(x)[0][:, 1:]) < len(names) - 1:
        raise Refusal("aliased_moderators", names=list(moderators.columns))
    return x, names


def _standardise(x: Array) -> tuple[Array, Array]:
    """Standardise all terms but the intercept. Also return the matrix that takes coefficients back to their units."""
    centres = np.append(0.0, x[:, 1:].mean(axis=0))
    scales = np.append(1.0, x[:, 1:].std(axis=0))
    to_units = np.diag(1 / scales)
    to_units[0] -= centres / scales
    return (x - centres) / scales, to_units


def _betas(estimates: Array, x: Array, y: Array, weights: Array) -> Array:
    """Express the slopes in weighted standard deviations of their terms and of the logits."""
    deviations = np.sqrt(np.cov(np.column_stack([x, y]).T, aweights=weights).diagonal())
    betas = np.full(len(estimates), np.nan)
    if deviations[-1] > _NEGLIGIBLE:
        betas[1:] = estimates[1:] * deviations[1:-1] / deviations[-1]
    return betas


@dataclass(frozen=True)
class Pooling:
    """Studies, and how they are to be pooled. A method's `rows` are places among the rates."""

    studies: Studies
    method: Estimator
    confidence: float | None
    test: Test

    @property
    def is_clustered(self) -> bool:
        """Whether the rates are grouped by study."""
        return self.studies.clusters is not None

    @property
    def errors(self) -> Test | Literal["clustered"]:
        """The kind of standard errors."""
        return "clustered" if self.is_clustered else self.test

    @property
    def all_rows(self) -> Array:
        return np.arange(len(self.studies.names))

    def _critical_value(self, df: float = np.nan) -> float:
        """Return how many standard errors an interval extends: by t, or by z where there are no degrees of freedom."""
        if self.confidence is None:
            return np.nan
        quantile = (1 + self.confidence) / 2
        return float(ndtri(quantile) if np.isnan(df) else stdtrit(df, quantile))

    def _clusters(self, rows: Array) -> Array:
        """Return a code for each rate's study."""
        return rows if self.studies.clusters is None else self.studies.clusters[rows]

    def n_studies(self, rows: Array) -> int:
        return len(np.unique(self._clusters(rows)))

    def _heterogeneity(self, rows: Array, x: Array) -> Heterogeneity:
        return heterogeneity(
            x, self.studies.logit[rows], self.studies.variance[rows], self.method, self._clusters(rows)
        )

    def _weights(self, rows: Array, tau2: float) -> Array:
        """Weigh by precision. The rates of one study share its weight, so that reporting more counts for no more."""
        clusters = self._clusters(rows)
        return 1 / (self.studies.variance[rows] + tau2) / np.bincount(clusters)[clusters]

    def _regress(self, rows: Array, x: Array, weights: Array) -> WeightedRegression:
        clusters = self._clusters(rows) if self.is_clustered else None
        alike = np.array_equal(weights, 1 / self.studies.variance[rows])  # tau² is 0
        return WeightedRegression(x, self.studies.logit[rows], weights, self.test, clusters, alike)

    def pool(self, rows: Array) -> dict[str, float]:
        """Pool these rates, with no moderators."""
        x = _intercept(rows)
        spread = self._heterogeneity(rows, x)
        fit = self._regress(rows, x, self._weights(rows, spread.tau2))
        logit = float(fit.estimates[0])
        error, df = fit.standard_error(np.ones(1))
        prediction_error = np.nan if self.method == "fixed" else np.sqrt(error**2 + spread.tau2)
        critical = self._critical_value(df)
        return {
            "k": len(rows),
            "rate": expit(logit),
            "low": expit(logit - critical * error),
            "high": expit(logit + critical * error),
            "logit": logit,
            "std_error": error,
            "tau2": spread.tau2,
            "q": spread.q,
            "q_df": spread.df,
            "q_p": chdtrc(spread.df, spread.q) if spread.df else np.nan,
            "i2": spread.i2,
            "prediction_low": expit(logit - critical * prediction_error),
            "prediction_high": expit(logit + critical * prediction_error),
            "n_studies": self.n_studies(rows),
            "df": df,
        }

    def is_narrower_than_z(self) -> bool:
        """Whether the pooled rate's 95% interval is narrower than sampling error alone would make it."""
        pooled = self.pool(self.all_rows)
        if not np.isfinite(pooled["df"]):
            return False
        margin = stdtrit(pooled["df"], 0.975) * pooled["std_error"]
        sampling_margin = ndtri(0.975) / np.sqrt((1 / self.studies.variance).sum())
        return bool(margin < sampling_margin * (1 - 1e-9))  # by more than rounding error

    def study_table(self) -> pd.DataFrame:
        """Give each rate its own interval, and its percentage of the weight."""
        studies = self.studies
        rows = self.all_rows
        weights = self._weights(rows, self._heterogeneity(rows, _intercept(rows)).tau2)
        margins = self._critical_value() * np.sqrt(studies.variance)
        columns = {
            "n": studies.n,
            "rate": studies.rate,
            "low": np.minimum(expit(studies.logit - margins), studies.rate),
            "high": np.maximum(expit(studies.logit + margins), studies.rate),
            "logit": studies.logit,
            "variance": studies.variance,
            "weight": 100 * weights / weights.sum(),
        }
        return pd.DataFrame(columns, index=pd.Index(studies.names, name="study"))

    def leave_one_out(self) -> pd.DataFrame:
        """Pool the rates without each study in turn."""
        clusters = self._clusters(self.all_rows)
        firsts = np.sort(np.unique(clusters, return_index=True)[1])
        pooled = [self.pool(np.flatnonzero(clusters != clusters[first])) for first in firsts]
        names = pd.Index([self.studies.names[first] for first in firsts], name="study")
        return pd.DataFrame(pooled, index=names)[["rate", "low", "high", "tau2", "q", "i2"]]

    def _subgroups_of(self, moderator: pd.Series) -> pd.DataFrame:
        groups = sorted(moderator.dropna().unique())
        members = [np.flatnonzero(moderator == group) for group in groups]
        table = pd.DataFrame([self.pool(rows) for rows in members], index=groups)

        identity = np.eye(len(groups))
        indicators = np.repeat(identity, table["k"], axis=0)
        weights = [self._weights(rows, tau2) for rows, tau2 in zip(members, table["tau2"], strict=True)]
        fit = self._regress(np.concatenate(members), indicators, np.concatenate(weights))
        between = fit.test(np.diff(identity, axis=0))
        table = table.assign(
            moderator=moderator.name,
            q_between=between.statistic,
            q_between_df=between.df,
            q_between_p=between.p,
            q_between_df2=between.df2,
        )
        return table[_SUBGROUP_COLUMNS]

    def subgroups(self) -> pd.DataFrame:
        """Pool each group of each categorical moderator with its own tau², and test whether the groups differ."""
        categorical = [column for _, column in self.studies.moderators.items() if column.dtype.kind != "f"]
        if not categorical:
            return pd.DataFrame(columns=_SUBGROUP_COLUMNS).rename_axis("group")
        return pd.concat(map(self._subgroups_of, categorical)).rename_axis("group")

    def _coefficients(self, fit: WeightedRegression, to_units: Array) -> pd.DataFrame:
        """Return the estimates in their moderators' own units, with intervals and p-values."""
        estimates = to_units @ fit.estimates
        errors, df = np.array([fit.standard_error(contrast) for contrast in to_units]).T
        margins = np.array([self._critical_value(each) for each in df]) * errors
        has_error = errors > _NEGLIGIBLE * np.abs(to_units).max(axis=1)
        statistics = np.abs(estimates) / np.where(has_error, errors, np.nan)
        columns = {
            "estimate": estimates,
            "std_error": errors,
            "low": estimates - margins,
            "high": estimates + margins,
            "p_value": 2 * np.where(np.isnan(df), ndtr(-statistics), stdtr(df, -statistics)),
            "df": df,
        }
        return pd.DataFrame(columns)

    def regression(self, chosen: Sequence[str]) -> tuple[pd.DataFrame, dict[str, float]]:
        """Return the coefficients and the model's tests, from the rows that have every chosen moderator."""
        moderators = self.studies.moderators[list(chosen)]
        rows = np.flatnonzero(moderators.notna().all(axis=1))
        x, names = _design_matrix(moderators.iloc[rows])
        standardised, to_units = _standardise(x)
        residual = self._heterogeneity(rows, standardised)
        weights = self._weights(rows, residual.tau2)
        fit = self._regress(rows, standardised, weights)

        coefficients = self._coefficients(fit, to_units).set_axis(pd.Index(names, name="term"))
        betas = _betas(coefficients["estimate"].to_numpy(), x, self.studies.logit[rows], weights)
        coefficients.insert(coefficients.columns.get_loc("df"), "beta", betas)

        explained = fit.test(np.eye(len(names))[1:])
        total_tau2 = self._heterogeneity(rows, _intercept(rows)).tau2
        tests = {
            "k": len(rows),
            "q_model": explained.statistic,
            "q_model_df": explained.df,
            "q_model_p": explained.p,
            "q_residual": residual.q,
            "q_residual_df": residual.df,
            "q_residual_p": chdtrc(residual.df, residual.q),
            "tau2": residual.tau2,
            "i2": residual.i2,
            "r2": max(0.0, 100 * (1 - residual.tau2 / total_tau2)) if chosen and total_tau2 else np.nan,
            "n_studies": self.n_studies(rows),
            "q_model_df2": explained.df2,
        }
        return coefficients, tests

    def one_at_a_time(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Regress on each moderator alone, and return all the coefficients and a row of tests for each moderator."""
        names = list(self.studies.moderators)
        coefficients = []
        tests = []
        for name in names:
            terms, row = self.regression([name])
            coefficients.append(terms.assign(moderator=name))
            tests.append(row)
        return pd.concat(coefficients), pd.DataFrame(tests, index=pd.Index(names, name="moderator"))
