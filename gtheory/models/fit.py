"""A fitted G-study: from observations (`estimate`) or from a published table (`published`).

A negative estimate is set to zero, kept, or treated by the sequential rule of Cronbach et al. (1972), which GENOVA
follows. Estimates run along the last axis of an array, so draws go through the same rules.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np

from gtheory.core.errors import Refusal
from gtheory.data.observations import Observations
from gtheory.data.response import Response, Scores
from gtheory.data.structure import check_design, incomplete_levels
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.models import fit_warnings
from gtheory.models.anova import analyse, solve
from gtheory.models.fit_warnings import FitWarning
from gtheory.models.intervals import bounds
from gtheory.models.intervals.draws import Sampling, icc_limits, limits_of, ting_limits
from gtheory.models.intervals.sampling import Uncertainty, measure_uncertainty, with_given
from gtheory.models.sizes import Sizes, degrees_of_freedom

_PRINTED = 1e-4  # a convention: the part of the largest mean square that a table's rounding can take from another
_MOST_POINTS = 1000  # a scale with more is as good as continuous
_OFF_POINT = 1e-5  # of a step: the rounding of a score stored in single precision


@dataclass(frozen=True)
class Fit:
    """The `Model` of one response; model.py describes the methods. Arrays have one entry for each effect."""

    lattice: Lattice
    estimates: Array  # before any rule for negatives
    negative: str  # the rule
    method: str = "anova"
    kind: type[Response] = Scores
    sizes: Sizes | None = None  # None for components given without sizes
    squares: Array | None = None  # the sums of squares
    mean: float | None = None
    criterion: float | None = None  # REML's
    is_exact_reml: bool = False  # the user has ruled out the approximation for large data
    by_category: dict[str, Array] = field(default_factory=dict)
    sampling: Sampling | None = None  # with every facet random
    uncertainty: Uncertainty | None = None  # None for a study that was saved with its `sampling` alone
    confidence: float | None = None
    warnings: tuple[FitWarning, ...] = ()
    is_given: bool = False  # the components were given, not estimated
    is_too_sparse: bool = False  # the data are too sparse for ANOVA
    span: tuple[float, float] | None = None  # the lowest and the highest score
    step: float = 0.0  # between the points of the scale
    beyond_noise: tuple[bool, ...] = ()  # for the items behind rates: the effects that counting noise cannot explain

    @property
    def is_counted(self) -> bool:
        """Whether the rows are the items behind rates, so that the residual is counting noise."""
        return bool(self.beyond_noise)

    @property
    def df(self) -> Array:
        """Each effect's degrees of freedom.

        They are NaN without sizes, and for an interaction in data so sparse that the count falls below zero.
        """
        if self.sizes is None:
            return np.full(len(self.estimates), np.nan)
        counts = np.rint(degrees_of_freedom(self.lattice, self.sizes.cells)).astype(np.int64)
        return counts if counts.min() >= 0 else np.where(counts < 0, np.nan, counts)

    def step_at(self, n: Mapping[str, float]) -> float:
        return self.step / prod(n.values())

    def carried(self, estimates: Array, groups: Sequence[Sequence[int]] | None = None) -> Array:
        if self.negative == "sequential" and self.sizes is not None:
            return _carry_zeros(estimates, self.sizes, groups)
        return estimates

    @property
    def keeps_negatives(self) -> bool:
        return self.negative == "keep" and self.method != "reml"

    def truncated(self, values: Array) -> Array:
        return values if self.keeps_negatives else np.maximum(values, 0.0)

    @cached_property
    def raw(self) -> Array:
        return self.carried(self.estimates)

    @property
    def variances(self) -> Array:
        """The components after the rule for negatives."""
        return self.truncated(self.raw)

    @cached_property
    def _samplings(self) -> dict[tuple[Effect, Effect], Sampling]:
        """Those made so far, by their fixed and their given facets."""
        return {}

    def sampling_for(self, fixed: Effect, given: Effect = frozenset()) -> Sampling | None:
        """The sampling model for a decision in which the `fixed` facets are not sampled, and the `given` are held."""
        if not (fixed or given) or self.sampling is None or self.sizes is None:
            return self.sampling
        if self.uncertainty is None:
            return with_given(self.sampling, self.sizes, self.estimates, fixed, given) if given else self.sampling
        if (fixed, given) not in self._samplings:
            self._samplings[fixed, given] = self.uncertainty.sampling(fixed, given)
        return self._samplings[fixed, given]

    def draws(self, fixed: Effect = frozenset(), given: Effect = frozenset()) -> Array | None:
        sampling = self.sampling_for(fixed, given)
        if sampling is None:
            return None
        draws = self.estimates + sampling.offsets
        if self.uncertainty:
            draws = self.uncertainty.bounded(draws)
        return bounds.within(draws, self.largest_variance, self.estimates)

    @property
    def largest_variance(self) -> float:
        typical_step = self.uncertainty.step**0.5 if self.uncertainty else 0.0  # which jitter leaves alone
        step = max(self.step, typical_step)
        return bounds.largest_variance(self.kind, self.span, step, len(self.by_category))

    def coder_shares(self, fixed: Effect, given: Effect) -> dict[str, Array]:
        return self.uncertainty.coder_shares(fixed, given) if self.uncertainty else {}

    def most_uncertain(
        self, value: Callable[[Array], Array], probability: float, fixed: Effect, given: Effect = frozenset()
    ) -> Effect:
        """Each effect's mean square is moved in turn, with the others held."""
        sampling = self.sampling_for(fixed, given)
        assert sampling is not None
        down, up = np.quantile(sampling.offsets @ sampling.mix.T, [1 - probability, probability], axis=0)
        low = value(self.estimates + (sampling.unmix * down).T)
        high = value(self.estimates + (sampling.unmix * up).T)
        return self.lattice.effects[int(np.nan_to_num(np.abs(high - low)).argmax())]

    def intervals(self) -> tuple[Array, Array, Array]:
        """Each component's standard error, lower limit and upper limit. NaN where there are no draws."""
        draws = self.draws()
        if self.sampling is None or self.confidence is None or draws is None:
            unknown = np.full(len(self.estimates), np.nan)
            return unknown, unknown, unknown
        if self.sampling.exact:
            low, high = ting_limits(self.sampling, self.lattice.differences.T, self.confidence)
            high = bounds.within(high, self.largest_variance, self.estimates)
        else:
            low, high = limits_of(draws, self.estimates, self.confidence)
        errors = self.sampling.standard_errors(np.eye(len(low)))
        return errors, np.minimum(self.truncated(low), self.variances), np.maximum(self.truncated(high), self.variances)

    @property
    def interval_kind(self) -> str | None:
        """Which intervals and standard errors the fit gives: "robust", "normal", or None if it has none."""
        if self.sampling is None:
            return None
        if self.uncertainty:
            return self.uncertainty.kind
        return "normal" if self.sampling.exact else "robust"

    @property
    def is_exact(self) -> bool:
        """Whether the intervals are those of normal theory on balanced data, which have closed forms."""
        return self.sampling is not None and self.sampling.exact

    def icc_limits(self, single: float, k: float, counts_coders: bool, confidence: float) -> Array:
        """The limits of an intraclass correlation, for a balanced study of items by coders."""
        assert self.squares is not None
        return icc_limits(self.squares, self.df, single, k, counts_coders, confidence)


def estimate(
    observations: Observations,
    method: str,
    negative: str,
    confidence: float | None,
    seed: int,
    fixed: Effect = frozenset(),
    intervals: str = "robust",
) -> Fit:
    """Estimate the components by ANOVA or REML and, if there is a `confidence`, how uncertain they are."""
    layout = observations.layout
    response = observations.response
    check_design(layout)
    if negative == "sequential" and method == "anova" and not layout.balanced:
        categories = len(response.categories) if response.is_categorical else 0
        raise Refusal("sequential_unbalanced", incomplete=incomplete_levels(observations), categories=categories)

    anova = analyse(layout, response)
    squares = anova.squares.sum(axis=1)
    if method != "anova":
        from gtheory.models.reml.estimate import fit_reml

        is_exact = method == "exact_reml"
        reml = fit_reml(layout, response, anova, fixed, exact=is_exact)
        columns = reml.estimates
        fit = Fit(layout.lattice, columns.sum(axis=1), "zero", "reml", criterion=reml.criterion, is_exact_reml=is_exact)
        of_method = list(fit_warnings.of_reml(layout.lattice, reml))
    else:
        columns = anova.estimates
        of_method = list(fit_warnings.of_anova(layout, anova))
        fit = Fit(layout.lattice, solve(anova.inverse, squares), negative, method, is_too_sparse=bool(of_method))
    fit = replace(fit, kind=type(response), sizes=Sizes.of(layout), squares=squares, confidence=confidence)

    if isinstance(response, Scores):
        span = float(response.values.min()), float(response.values.max())
        fit = replace(fit, mean=float(response.values.mean()), span=span, step=_step_of(response))
    if response.is_categorical:
        fit = replace(fit, by_category=dict(zip(response.categories, columns.T, strict=True)))
    if confidence:
        uncertainty = measure_uncertainty(
            layout, response, anova, fit.estimates, is_reml=method != "anova", kind=intervals, fixed=fixed, seed=seed
        )
        fit = replace(fit, uncertainty=uncertainty, sampling=uncertainty.sampling())
    return _with_warnings(fit, of_method)


def refitted(fit: Fit, observations: Observations, fixed: Effect = frozenset()) -> Fit:
    """Estimate the components of other observations, with all the options that made `fit`."""
    method = "exact_reml" if fit.is_exact_reml else fit.method
    seed = fit.sampling.seed if fit.sampling else 0
    return estimate(observations, method, fit.negative, fit.confidence, seed, fixed, fit.interval_kind or "robust")


def with_fixed(fit: Fit, observations: Observations | None, fixed: Effect) -> Fit:
    """The fit without the means of the fixed levels, which leak into other components unless ANOVA is balanced.

    Where the largest facet is fixed, the fit is also made again, for a jackknife over the next largest.
    """
    if observations is None or not fixed:
        return fit
    means_leak = not fit.by_category and not (observations.layout.balanced and fit.method == "anova")
    is_largest_fixed = fit.uncertainty is not None and any(f.facet in fixed for f in fit.uncertainty.facets[:1])
    if not means_leak and not is_largest_fixed:
        return fit
    refit = refitted(fit, observations.levelled(fixed) if means_leak else observations, fixed)
    refit = replace(refit, mean=fit.mean, span=fit.span, step=fit.step, beyond_noise=fit.beyond_noise)
    return replace(refit, warnings=fit.warnings, is_too_sparse=fit.is_too_sparse)


def published(
    lattice: Lattice,
    values: Array,
    sizes: Sizes | None,
    *,
    are_mean_squares: bool,
    mean: float | None,
    negative: str,
    confidence: float | None,
    seed: int,
) -> Fit:
    """The fit behind a table of components or mean squares. With `sizes`, the study is taken to be balanced."""
    if sizes is None:
        fit = Fit(lattice, values, negative, mean=mean, is_given=True)
        return _with_warnings(fit, [FitWarning("assumed_components")])

    weights = lattice.contains * (sizes.rows / sizes.cells)
    if are_mean_squares:
        if (values < 0).any():
            raise Refusal("negative_mean_square", effect=lattice.labels[int(values.argmin())])
        mean_squares = values
        estimates = solve(np.linalg.inv(weights), values)
    else:
        estimates = _undo_carry(values, sizes) if negative == "sequential" else values
        mean_squares = weights @ estimates
    fit = Fit(lattice, estimates, negative, sizes=sizes, mean=mean, is_given=not are_mean_squares)

    lowest = int(mean_squares.argmin())
    if mean_squares[lowest] < -_PRINTED * np.abs(mean_squares).max():
        facts = {"effects": [lattice.labels[lowest]], "value": mean_squares[lowest], "negative": negative}
        return _with_warnings(fit, [FitWarning("impossible_mean_square", facts, is_serious=True)])
    if confidence is not None:
        uncertainty = Uncertainty.of_balanced_normal(sizes, estimates, seed)
        fit = replace(fit, uncertainty=uncertainty, sampling=uncertainty.sampling(), confidence=confidence)
    return _with_warnings(replace(fit, squares=mean_squares * fit.df))


def common_step(points: Array) -> float:
    """The largest step that leads from any of these distinct, rising values to any other, or 0 if it is too fine."""
    if not 1 < len(points) <= _MOST_POINTS:
        return 0.0
    width = float(points[-1] - points[0])
    counts = np.arange(1, _MOST_POINTS + 1)  # the numbers of steps that could span the width
    for place in (points - points[0]) / width:
        counts = counts[np.abs(place * counts - np.rint(place * counts)) < _OFF_POINT]
    return width / int(counts[0]) if len(counts) else 0.0


def _step_of(scores: Scores) -> float:
    """The step of a scale. The first rows nearly always show that scores are continuous, which spares sorting all."""
    first_points = np.unique(scores.values[: 2 * _MOST_POINTS])
    return 0.0 if len(first_points) > _MOST_POINTS else common_step(scores.points[0])


def _with_warnings(fit: Fit, given: Iterable[FitWarning] = ()) -> Fit:
    """The fit with the given warnings, and those that its own numbers call for."""
    of_estimates = fit_warnings.of_estimates(fit.lattice, fit.raw, fit.method, fit.keeps_negatives, fit.kind.has_labels)
    of_sizes = fit_warnings.of_sizes(fit.sizes) if fit.sizes else ()
    return replace(fit, warnings=(*given, *of_estimates, *of_sizes))


def _carry_zeros(estimates: Array, sizes: Sizes, groups: Sequence[Sequence[int]] | None) -> Array:
    """The sequential rule: work down from the highest effect, carrying each zero into the later equations.

    Returns each estimate as it stands before it is itself set to zero. With fixed facets, the effects of a group
    form one component, and the group's lowest effect takes the adjustment.
    """
    groups = groups or [[place] for place in range(len(sizes.cells))]
    rows_per_cell = sizes.rows / sizes.cells
    terms = estimates * rows_per_cell
    added = np.zeros_like(terms)
    for group in sorted(groups, key=lambda group: -group[0]):
        lowest = group[0]
        terms[..., lowest] -= added @ sizes.lattice.contains[lowest]
        added[..., lowest] = np.maximum(-terms[..., list(group)].sum(axis=-1), 0.0)
    return terms / rows_per_cell


def _undo_carry(printed: Array, sizes: Sizes) -> Array:
    """The plain ANOVA estimates behind a table that was made by the sequential rule."""
    rows_per_cell = sizes.rows / sizes.cells
    terms = printed * rows_per_cell
    mean_squares = sizes.lattice.contains @ np.maximum(terms, 0.0) + np.minimum(terms, 0.0)
    return sizes.lattice.differences.T @ mean_squares / rows_per_cell
