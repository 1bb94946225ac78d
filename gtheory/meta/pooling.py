"""The tables of a meta-analysis: the pooled rate, subgroups, meta-regression and sensitivity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, ndtri

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import Refusal
from gtheory.meta.model import Regression, regress
from gtheory.responses.studies import Studies

_POOLED = ["k", "rate", "low", "high", "logit", "std_error", "tau2", "q", "q_df", "q_p", "i2"]


@dataclass(frozen=True)
class Pooling:
    """Studies, and how they are to be pooled."""

    studies: Studies
    method: str
    confidence: float | None

    @property
    def z(self) -> float:
        return np.nan if self.confidence is None else float(ndtri((1 + self.confidence) / 2))

    def _fit(self, rows: Array, x: Array | None = None) -> Regression:
        y, variances = self.studies.logit[rows], self.studies.variance[rows]
        return regress(np.ones((len(y), 1)) if x is None else x, y, variances, self.method)

    def pool(self, rows: Array) -> dict[str, float]:
        model = self._fit(rows)
        logit, error = float(model.wls.params[0]), float(np.sqrt(model.wls.normalized_cov_params[0, 0]))
        new = np.nan if self.method == "fixed" else np.sqrt(error**2 + model.tau2)
        return {
            "k": len(rows),
            "rate": expit(logit),
            "low": expit(logit - self.z * error),
            "high": expit(logit + self.z * error),
            "logit": logit,
            "std_error": error,
            "tau2": model.tau2,
            "q": model.q,
            "q_df": model.df,
            "q_p": chdtrc(model.df, model.q) if model.df else np.nan,
            "i2": model.i2,
            "prediction_low": expit(logit - self.z * new),
            "prediction_high": expit(logit + self.z * new),
        }

    @property
    def everything(self) -> Array:
        return np.arange(len(self.studies.names))

    def study_table(self) -> pd.DataFrame:
        studies, weights = self.studies, self._fit(self.everything).weights
        reach = self.z * np.sqrt(studies.variance)
        columns = {
            "n": studies.n,
            "rate": studies.rate,
            "low": np.minimum(expit(studies.logit - reach), studies.rate),
            "high": np.maximum(expit(studies.logit + reach), studies.rate),
            "logit": studies.logit,
            "variance": studies.variance,
            "weight": 100 * weights / weights.sum(),
        }
        return pd.DataFrame(columns, index=pd.Index(studies.names, name="study"))

    def leave_one_out(self) -> pd.DataFrame:
        rows = [self.pool(np.delete(self.everything, place)) for place in self.everything]
        table = pd.DataFrame(rows, index=pd.Index(self.studies.names, name="study"))
        return table[["rate", "low", "high", "tau2", "q", "i2"]]

    def subgroups(self) -> pd.DataFrame:
        """Each group of each categorical moderator, pooled with its own tau², and Q between the groups."""
        tables = []
        for name, column in self.studies.moderators.items():
            if column.dtype.kind != "f":
                groups = sorted(column.dropna().unique())
                table = pd.DataFrame([self.pool(np.flatnonzero(column == group)) for group in groups], index=groups)
                logits, errors = table[["logit", "std_error"]].to_numpy().T
                between = regress(np.ones((len(groups), 1)), logits, errors**2, "fixed")
                test = {
                    "q_between": between.q,
                    "q_between_df": between.df,
                    "q_between_p": chdtrc(between.df, between.q),
                }
                tables.append(table.assign(moderator=name)[["moderator", *_POOLED]].assign(**test))
        empty = pd.DataFrame(columns=["moderator", *_POOLED, "q_between", "q_between_df", "q_between_p"])
        return (pd.concat(tables) if tables else empty).rename_axis("group")

    def _design_matrix(self, rows: Array) -> tuple[Array, list[str]]:
        import patsy

        moderators = self.studies.moderators.iloc[rows]
        terms, data, names = [patsy.INTERCEPT], {}, ["intercept"]
        for name, column in moderators.items():
            if len(levels := sorted(column.unique())) < 2:
                raise Refusal("constant_moderator", name=name)
            is_number, key = column.dtype.kind == "f", f"m{len(terms)}"
            data[key] = column.to_numpy(dtype=float if is_number else object)
            terms.append(patsy.Term([patsy.LookupFactor(key, force_categorical=not is_number)]))
            names += [str(name)] if is_number else [f"{name}[{level}]" for level in levels[1:]]
        if len(names) > limits.MODERATOR_TERMS:
            raise Refusal("too_many_moderator_terms", terms=len(names))
        if len(rows) <= len(names):
            raise Refusal("too_few_studies", terms=len(names), studies=len(rows))
        if len(terms) == 1:
            return np.ones((len(rows), 1)), names
        matrix = patsy.dmatrix(patsy.ModelDesc([], terms), data)  # which puts the categories before the numbers
        x = np.hstack([np.asarray(matrix)[:, matrix.design_info.term_slices[term]] for term in terms])
        if np.linalg.matrix_rank((x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)) < len(names) - 1:
            raise Refusal("aliased_moderators", names=list(moderators.columns))
        return x, names

    def regression(self) -> tuple[pd.DataFrame, dict[str, float]]:
        """The coefficients and the model's tests, from the studies that have every moderator.

        The moderators are standardised for the fit, and `back` returns the coefficients to their own units.
        """
        rows = np.flatnonzero(self.studies.moderators.notna().all(axis=1))
        x, names = self._design_matrix(rows)
        centre, scale = np.append(0.0, x[:, 1:].mean(axis=0)), np.append(1.0, x[:, 1:].std(axis=0))
        model, plain = self._fit(rows, (x - centre) / scale), self._fit(rows)
        back = np.diag(1 / scale)
        back[0] -= centre / scale
        wls, covariance = model.wls, model.wls.normalized_cov_params
        found = wls.t_test(back, covariance)
        estimates, errors = np.ravel(found.effect), np.ravel(found.sd)
        spreads = np.sqrt(np.cov(np.column_stack([x, self.studies.logit[rows]]).T, aweights=model.weights).diagonal())
        betas = estimates * spreads[:-1] / spreads[-1] if spreads[-1] > 1e-12 else np.full(len(names), np.nan)
        betas[0] = np.nan
        columns = {
            "estimate": estimates,
            "std_error": errors,
            "low": estimates - self.z * errors,
            "high": estimates + self.z * errors,
            "p_value": np.ravel(found.pvalue),
            "beta": betas,
        }
        terms, slopes = len(names) - 1, np.eye(len(names))[1:]
        explained = float(wls.wald_test(slopes, covariance, scalar=True).statistic) if terms else np.nan
        tests = {
            "k": len(rows),
            "q_model": explained,
            "q_model_df": terms,
            "q_model_p": chdtrc(terms, explained),
            "q_residual": model.q,
            "q_residual_df": model.df,
            "q_residual_p": chdtrc(model.df, model.q),
            "tau2": model.tau2,
            "i2": model.i2,
            "r2": max(0.0, 100 * (1 - model.tau2 / plain.tau2)) if terms and plain.tau2 else np.nan,
        }
        return pd.DataFrame(columns, index=pd.Index(names, name="term")), tests
