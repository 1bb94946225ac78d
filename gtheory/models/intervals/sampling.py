"""The sampling model of a G-study: how uncertain each mean square is, and how they move together.

The code follows "Intervals" in docs/methods.md, and the numbers in brackets are those of its formulas. `Uncertainty`
holds what was measured, and `Uncertainty.sampling` takes the steps in order. "The items" are the largest facet that is
sampled, and "the coders" any other.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from gtheory.data.canonical import facet_order
from gtheory.data.response import Response, Scores
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.intervals.draws import Sampling
from gtheory.models.intervals.jackknife import Jackknife, jackknives
from gtheory.models.sizes import Sizes, balanced_mix, degrees_of_freedom

# These were chosen on the groups "tuning" and "duck" of benchmarks/coverage_real.py.
PRIOR_DF = 8  # the prior's weight, in levels
SCORE_SPREAD = 0.3  # the squared coefficient of variation of coders' error variances
LABEL_SPREAD = 0.12  # the same for labels
SLOPE_SPREAD = 0.3  # the same for what coders share with the others, for scores and labels alike

_MOST_RELATIVE = 1.5  # a sum of squares that is all one item's has a relative variance of 1; more leaks in
_UNEVEN = 0.1  # closer to balance than this, what imbalance adds to normal theory fades out; a convention
_FEW_LEVELS = 4  # up to here, dividing by a χ² makes a variance over ten times as large in one draw of 40
_CLEAN_STEPS = (0.85, 0.95)  # how alike gaps must be to count as steps at all, and in full; a convention
_LEAST_EIGENVALUE = 1e-3  # keeps a correlation matrix safely positive definite
_CERTAIN = 1e9  # degrees of freedom at which a χ²/df is as good as 1


@dataclass(frozen=True)
class Uncertainty:
    """What was measured, from which a `Sampling` follows for any choice of fixed and given facets."""

    sizes: Sizes
    mix: Array  # from components to mean squares
    estimates: Array
    seed: int
    kind: str = "normal"  # or "robust"
    facets: tuple[Jackknife, ...] = ()  # the largest first; balanced normal theory needs none
    is_categorical: bool = False
    step: float = 0.0  # the squared size of a typical miss (12)
    is_plain: bool = True  # (5) has no allowance for few items or rare answers, as under normal theory (15)

    @classmethod
    def of_balanced_normal(cls, sizes: Sizes, estimates: Array, seed: int) -> "Uncertainty":
        """That of balanced, normal scores, whose mean squares are independent χ²."""
        return cls(sizes, balanced_mix(sizes.lattice, sizes.cells), estimates, seed)

    def coder_shares(self, fixed: Effect, given: Effect) -> dict[str, Array]:
        """For each sampled facet but the items, its part (6) of each mean square's variance."""
        if not self.facets or self.kind == "normal":
            return {}
        lattice = self.sizes.lattice
        items, coders = self._sampled(fixed | _held(lattice, fixed, given))
        unit = self._unit(items, np.zeros(len(lattice.effects)))
        variance = self.sampling(fixed, given).relative_variance
        parts = {facet.facet: self._coders_part(facet, items, unit, np.ones(1)).diagonal() for facet in coders}
        total = np.maximum(variance, sum(parts.values()))
        return {facet: part / total for facet, part in parts.items()}

    def sampling(self, fixed: Effect = frozenset(), given: Effect = frozenset()) -> Sampling:
        """The distribution of the mean squares when the levels of the `fixed` and the `given` facets are not drawn."""
        lattice = self.sizes.lattice
        if not self.facets:
            size = len(lattice.effects)
            scale = np.maximum(self._squares, 0.0)
            normal = Sampling(self.mix, scale, self._df, np.zeros(size), np.eye(size), self.seed, exact=True)
            return with_given(normal.in_order(self.sizes, fixed), self.sizes, self.estimates, fixed, given)

        items, coders = self._sampled(fixed | _held(lattice, fixed, given))
        is_held = held_effects(lattice, fixed, given)
        noise = _noise(self.mix, self.estimates, is_held)
        unit = self._unit(items, np.where(is_held, noise, 0.0))
        normal_variance = 2 / self._df * np.where(is_held, _noise_part(noise, unit), 1.0)  # (2), (11)
        has_fixed = np.array([bool(effect & fixed) for effect in lattice.effects])
        together = has_fixed[:, None] == has_fixed  # so the other effects are drawn just as from averaged scores

        covariance = self._items_part(items, unit, normal_variance, is_held) * together
        if self.kind == "normal":
            covariance = self._cost_of_imbalance(covariance, normal_variance)
        else:
            covariance += sum(self._coders_part(facet, items, unit, together) for facet in coders)  # (8)

        variance = np.maximum(covariance.diagonal(), 2 / _CERTAIN)  # (9)
        df = np.maximum(self._df, 2 / variance)
        stretch = np.sqrt(np.log1p(variance)) - np.sqrt(np.log1p(2 / df))
        scale = np.maximum(self._squares, self._carried(items.facet)).clip(min=0.0)
        leak = np.maximum(unit - scale, 0.0) * np.sqrt(variance)
        unseen = max(self.step / self.sizes.rows - abs(self._squares[-1]), 0.0)  # (13)
        drawn = Sampling(self.mix, scale, df, leak, _correlation(covariance), self.seed, False, stretch, unseen)
        return _with_normal_errors(drawn.in_order(self.sizes, fixed), is_held, unit * np.sqrt(variance))

    @cached_property
    def _squares(self) -> Array:
        """(1) The mean squares."""
        return self.mix @ self.estimates

    @cached_property
    def _df(self) -> Array:
        """(2) The degrees of freedom of normal theory. Unequal workloads leave fewer to effects without the items."""
        df = np.maximum(degrees_of_freedom(self.sizes.lattice, self.sizes.cells), 1.0)
        if not self.facets:
            return df
        evenness = np.min([np.where(self._holds(f.facet), self._evenness(f), 1.0) for f in self.facets], axis=0)
        return np.where(self._holds(self.facets[0].facet), df, np.maximum(df * evenness, 1.0))

    def _sampled(self, held: Effect) -> tuple[Jackknife, list[Jackknife]]:
        """The jackknife of the items, and those of the other facets that are sampled."""
        largest = self.facets[0]
        sampled = [jackknife for jackknife in self.facets if jackknife.facet not in held]
        if not sampled:  # only replicates are left, and they have the prior alone
            return replace(largest, levels=1, covariance=np.zeros_like(self.mix)), []
        items, *coders = sampled
        if items is not largest:  # the noise of single scores was taken out of this one, and now belongs to it
            items = replace(items, covariance=items.covariance + items.shared)
        return items, coders

    def _unit(self, items: Jackknife, least: Array) -> Array:
        """(3) The size against which each mean square's variance is measured."""
        leaked = 0.0 if self.sizes.balanced else np.sqrt(items.covariance.diagonal().clip(min=0.0) / _MOST_RELATIVE)
        return np.maximum(np.maximum(self._squares, leaked), least)

    def _items_part(self, items: Jackknife, unit: Array, normal: Array, is_held: Array) -> Array:
        """(5) The relative covariance from drawing the items: their jackknife, and normal theory if they are few."""
        weight = _weight(items.levels)
        measured = _relative(items.covariance + self._unseen_hit(items), unit)
        own = measured.diagonal()
        is_shown = self._holds(items.facet) | is_held

        # Of other effects the items show only how they move with the rest, and in balanced data not even that.
        damping = 0.0 if self.sizes.balanced else np.sqrt(normal / np.maximum(own, normal).clip(min=1e-300))
        damping = np.where(is_shown, 1.0, damping)
        kept = weight if self.is_plain else 1 - (1 - weight) * np.clip(own, 0.0, 1.0)
        factor = damping * np.sqrt(kept)
        part = measured * np.outer(factor, factor)

        variance = np.where(is_shown, kept * own + (1 - weight) * normal, normal)
        may_be_unmeasured = is_held | (items.facet != self.facets[0].facet)
        np.fill_diagonal(part, np.where(may_be_unmeasured, np.maximum(variance, normal), variance))
        return part

    def _unseen_hit(self, items: Jackknife) -> Array:
        """(5) What the jackknife would gain from one more item, on which coders agree on a rare answer."""
        lattice = self.sizes.lattice
        main = lattice.holder(lattice.closure([items.facet]))
        levels = self.sizes.levels(items.facet)
        others = max(self.sizes.rows / levels - 1, 1.0)  # the answers on an item that one can agree with
        hit = 0.0 if self.is_plain else max(self.step - 4 * np.maximum(self.estimates, 0.0).sum(), 0.0)  # (12)
        influence = self.mix[:, main] * hit / (levels * others)
        return np.outer(influence, influence)

    def _coders_part(self, coders: Jackknife, items: Jackknife, unit: Array, together: Array) -> Array:
        """(6) The relative covariance from drawing another facet: its jackknife, shrunk toward its prior."""
        weight = _weight(coders.levels)
        measured = _relative(coders.covariance, unit)
        has_items = self._holds(items.facet)
        with_items = _positive(measured * np.outer(has_items, has_items) * together)
        beyond_normal = np.clip(measured.diagonal() - 2 / self._df, 0.0, _MOST_RELATIVE)
        without_items = np.diag(beyond_normal * (self._holds(coders.facet) & ~has_items))
        return weight * (with_items + without_items) + (1 - weight) * np.diag(self._prior(coders))

    def _prior(self, coders: Jackknife) -> Array:
        """(7) The relative variance that drawing a facet adds to each mean square, if its levels differ as usual.

        One that holds the facet averages the levels' own variances. One that does not gains from their slopes.
        """
        lattice = self.sizes.lattice
        spread = LABEL_SPREAD if self.is_categorical else SCORE_SPREAD
        of_variances = spread / max(coders.even_levels - 1, 1)
        averaged = self.sizes.cells[self._finer(coders.facet)] / self.sizes.cells
        of_slopes = SLOPE_SPREAD * _noise_part(self._carried(coders.facet), self._squares) * averaged
        prior = np.where(averaged > 1, of_slopes / coders.even_levels, of_variances)
        own = lattice.closure([coders.facet])
        return prior * np.array([not effect <= own for effect in lattice.effects])

    def _cost_of_imbalance(self, of_items: Array, normal: Array) -> Array:
        """(15) Normal theory, or more where the items' part shows that unbalanced data are worth less."""
        filled = self.sizes.rows / prod(map(self.sizes.size, self.sizes.lattice.facets))
        balance = filled * min(map(self._evenness, self.facets))
        covariance = of_items * np.clip((1 - balance) / _UNEVEN, 0.0, 1.0)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), normal))
        return covariance

    def bounded(self, draws: Array) -> Array:
        """(14) Hold down the draws, in place, for a facet with very few levels where most answers are the same.

        Two coders who seldom disagree cannot differ much in their means: by a step, at most, for each miss.
        """
        lattice = self.sizes.lattice
        for facet in (jackknife.facet for jackknife in self.facets[1:]):
            main = lattice.closure([facet])
            holds = self._holds(facet)
            room = min(self.step, 4 * (self.step - 4 * self.estimates[holds].sum()))
            if main in lattice.dropped or self.sizes.levels(facet) > _FEW_LEVELS or room <= 0:
                continue
            place = lattice.effects.index(main)
            own = max(self.estimates[place], 0.0)
            holds[place] = False
            distance = own + np.maximum(draws[:, holds], 0.0).sum(axis=1)
            draws[:, place] = np.minimum(draws[:, place], own + 2 * distance**2 / room)
        return draws

    def _holds(self, facet: str) -> Array:
        """For each effect, whether it holds the facet."""
        return np.array([facet in effect for effect in self.sizes.lattice.effects])

    def _evenness(self, jackknife: Jackknife) -> float:
        """1 where a facet's levels have equal workloads, and less otherwise."""
        return jackknife.even_levels / self.sizes.levels(jackknife.facet)

    def _finer(self, facet: str) -> Array:
        """For each effect, the place of the one that also holds the facet."""
        lattice = self.sizes.lattice
        return np.array([lattice.holder(effect | lattice.closure([facet])) for effect in lattice.effects])

    def _carried(self, facet: str) -> Array:
        """(1) The noise that each mean square carries from averaging over a facet."""
        finer = self._finer(facet)
        return self._squares[finer] * self.sizes.cells / self.sizes.cells[finer]


def _relative(covariance: Array, unit: Array) -> Array:
    """(3) A jackknife's covariance in the units of the mean squares."""
    inverse = np.divide(1, unit, out=np.zeros(len(unit)), where=unit > 0)
    return covariance * np.outer(inverse, inverse)


def _weight(levels: float) -> float:
    """(4) The weight of a jackknife over so many levels against its prior."""
    return (levels - 1) / (levels - 1 + PRIOR_DF)


def _noise_part(noise: Array, squares: Array) -> Array:
    """(7), (11) The part of a χ²'s variance that is left in a mean square of which only the `noise` is drawn anew."""
    share = np.minimum(np.maximum(noise, 1e-150) / np.maximum(squares, 1e-150), 1.0)
    return share * (2 - share)


def _positive(matrix: Array, least: float = 0.0) -> Array:
    """The symmetric matrix with its eigenvalues raised to at least `least`."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, least)) @ vectors.T


def _correlation(covariance: Array) -> Array:
    """(10) The correlation matrix of a covariance matrix, made positive definite."""

    def scaled(matrix: Array) -> Array:
        sd = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
        return matrix / np.outer(sd, sd) * (1 - np.eye(len(sd))) + np.eye(len(sd))

    return scaled(_positive(scaled(covariance), _LEAST_EIGENVALUE))


# Facets that are given.


def _held(lattice: Lattice, fixed: Effect, given: Effect) -> Effect:
    """The given facets that can be held. One that is nested in a sampled facet gets new levels along with it."""
    return frozenset(facet for facet in given if lattice.closure([facet]) <= fixed | given)


def held_effects(lattice: Lattice, fixed: Effect, given: Effect) -> Array:
    """(11) For each effect, whether it has a given facet and none that is sampled."""
    return np.array([bool(effect & given) and effect <= fixed | given for effect in lattice.effects])


def _noise(mix: Array, estimates: Array, is_held: Array) -> Array:
    """(11) What each mean square owes to the effects that are not held."""
    return mix @ np.where(is_held, 0.0, np.maximum(estimates, 0.0))


def _with_normal_errors(sampling: Sampling, is_held: Array, errors: Array) -> Sampling:
    """(11) The held effects lose their χ², and vary normally with these standard `errors`."""
    if not is_held.any():
        return sampling
    return replace(
        sampling,
        df=np.where(is_held, _CERTAIN, sampling.df),
        stretch=np.where(is_held, 0.0, sampling.stretch),
        leak=np.where(is_held, errors, sampling.leak),
        exact=False,
    )


def with_given(sampling: Sampling, sizes: Sizes, estimates: Array, fixed: Effect, given: Effect) -> Sampling:
    """(11) by normal theory alone, for a sampling model that has no jackknives."""
    is_held = held_effects(sizes.lattice, fixed, given)
    noise = _noise(sampling.mix, estimates, is_held)
    unit = np.maximum(sampling.scale, noise)
    return _with_normal_errors(sampling, is_held, unit * np.sqrt(2 / sampling.df * _noise_part(noise, unit)))


# What is measured.


def measure_uncertainty(
    layout: Layout,
    response: Response,
    anova: Anova,
    estimates: Array,
    *,
    is_reml: bool,
    kind: str,
    fixed: Effect,
    seed: int,
) -> Uncertainty:
    """Jackknife each facet, unless balanced normal theory is all that is asked for."""
    sizes = Sizes.of(layout)
    if kind == "normal" and layout.balanced:
        return Uncertainty.of_balanced_normal(sizes, estimates, seed)
    mix = balanced_mix(layout.lattice, sizes.cells) if is_reml or layout.balanced else _anova_mix(sizes, anova)
    reml = np.maximum(estimates, 0.0) if is_reml and not layout.balanced and estimates.any() else None
    measured = jackknives(layout, response, mix, reml, largest_first(layout, response, fixed), seed)
    step = _step(response) if kind == "robust" and estimates.any() else 0.0
    is_plain = kind == "normal"
    return Uncertainty(sizes, mix, estimates, seed, kind, tuple(measured), response.is_categorical, step, is_plain)


def _anova_mix(sizes: Sizes, anova: Anova) -> Array:
    """(1) In sparse data a mean square also carries the variance of finer effects that it does not belong to."""
    ratios = sizes.cells[:, None] / sizes.cells
    own = anova.expected.diagonal()[:, None]
    carried = np.divide(anova.expected, own, out=np.zeros_like(ratios), where=(own > 0) & (ratios < 1))
    return np.maximum(balanced_mix(sizes.lattice, sizes.cells), np.clip(carried, 0.0, ratios))


def largest_first(layout: Layout, response: Response, fixed: Effect) -> list[str]:
    """The facets to jackknife, with ties in size settled by the data. Those that cannot be the items come last."""
    lattice = layout.lattice
    facets = [facet for facet in facet_order(layout, response) if lattice.closure([facet]) != lattice.top]
    return sorted(facets, key=lambda facet: (facet in fixed, lattice.closure([facet]) in lattice.dropped))


def _step(response: Response) -> float:
    """(12) The squared size of a typical miss. Tiny gaps between scores weigh next to nothing, so jitter leaves it."""
    if not isinstance(response, Scores):
        return 2.0 if response.is_one_class else 1.0  # another class changes two indicators
    points, counts = response.points
    gaps = np.diff(points)
    below = np.cumsum(counts[:-1]) / counts.sum()
    weights = below * (1 - below) * gaps
    weights /= weights.sum()
    square = weights @ gaps**2
    alike = (weights @ gaps) ** 2 / square  # low for fine measurements, and where one wide gap sets outliers apart
    return float(square * np.interp(alike, _CLEAN_STEPS, (0.0, 1.0)))
