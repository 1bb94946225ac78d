"""The objects' means, adjusted for the levels that each met, and the differences between them.

The means are those of generalized least squares, with the objects fixed and the variance components as known. On
balanced data they are the plain means.

The model's own variance takes all pairs to be alike, and trusts components that few coders give poorly. So a pair's
variance still comes from its own scores, once the predicted effects that the objects share are taken out. The model
supplies only what those scores cannot show: the gap between its variance and what it expects them to give. It also
takes over in part where one or two coders did most of an object's work, as its own scatter then says little.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.analyses.compare.differences import (
    FEWEST_SCORES,
    NOTHING,
    Component,
    Contrasts,
    Differences,
    Facets,
    random_components,
    sampled_facets,
)
from gtheory.analyses.compare.intervals import full_marks, levels_met, mean_interval
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core.errors import Refusal
from gtheory.data.observations import Observations
from gtheory.data.structure import linked_groups
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout
from gtheory.models.effects import Prediction, Predictor
from gtheory.models.fit import estimate
from gtheory.models.model import Model

_LEAST_NOISE = 1e-6  # of the random variance, so that the equations can be solved where the residual is 0


def model_for(scenario: Scenario, rows: Observations) -> Model | None:
    """Return the components to weigh by, or None if they cannot be had.

    Unbalanced data are fitted again by REML with the objects fixed, as ANOVA mixes up effects that met unevenly.
    """
    if rows.layout.balanced:
        return scenario.model
    known = scenario.measured | scenario.fixed
    try:
        return estimate(rows.levelled(known), "reml", "zero", None, 0, known)
    except Refusal:
        return None


def _check_linked(layout: Layout, measured: Effect, fixed: Effect) -> None:
    """Refuse objects that no chain of shared fixed levels joins, since nothing tells them from those levels."""
    groups = int(linked_groups(layout[measured], layout[fixed]).max()) + 1
    if groups > 1:
        raise Refusal("unlinked_objects", groups=groups, facet=layout.lattice.label(fixed))


@dataclass(frozen=True)
class AdjustedMeans:
    """The objects' means in one column of `values`, whose variance components are `components`."""

    scenario: Scenario
    layout: Layout
    values: Array
    components: Array

    @cached_property
    def facets(self) -> Facets:
        measured = self.scenario.measured
        return sampled_facets(self.layout, self.layout[measured], measured | self.scenario.fixed, self.values)

    @cached_property
    def _random(self) -> list[Component]:
        known = self.scenario.measured | self.scenario.fixed
        return random_components(self.scenario.model.lattice, self.layout, self.components, known)

    @cached_property
    def _variances(self) -> dict[Effect, float]:
        """The random effects that vary."""
        return {effect: variance for effect, variance, _ in self._random if variance > 0}

    @cached_property
    def _noise(self) -> float:
        residual = self._variances.get(self.layout.lattice.top, 0.0)
        return max(residual, _LEAST_NOISE * sum(self._variances.values()))

    def _is_shared(self, effect: Effect) -> bool:
        """Whether several objects can meet one cell of the effect, as they can a coder."""
        return not effect >= self.scenario.measured

    @cached_property
    def _predictor(self) -> Predictor:
        measured = self.scenario.measured
        fixed = self.scenario.fixed
        ratios = {measured: np.inf}
        if fixed:
            _check_linked(self.layout, measured, fixed)
            ratios[fixed] = np.inf
        top = self.layout.lattice.top
        ratios |= {effect: variance / self._noise for effect, variance in self._variances.items() if effect != top}
        return Predictor(self.layout, ratios)

    @cached_property
    def _prediction(self) -> Prediction:
        return self._predictor.predict(self.values)

    @cached_property
    def _fixed_mix(self) -> dict[Effect, Array]:
        """The share of all the rows that each fixed level has. Every object is given this same mix."""
        fixed = self.scenario.fixed
        return {fixed: self.layout[fixed].counts / self.layout.rows} if fixed else {}

    @cached_property
    def plain(self) -> Array:
        return self.layout[self.scenario.measured].means(self.values)

    @cached_property
    def estimates(self) -> Array:
        if self.layout.balanced:
            return self.plain
        effects = self._prediction.effects
        means = effects[self.scenario.measured] + sum(effects[fixed] @ mix for fixed, mix in self._fixed_mix.items())
        if top := full_marks(self.values):
            means = np.clip(means, 0.0, top)
        is_rounding = np.abs(means - self.plain) <= 1e-9 * self.values.std()
        return np.where(is_rounding, self.plain, means)

    @cached_property
    def _own_values(self) -> Array:
        """The values less the predicted effects that the objects share."""
        if self.layout.balanced:
            return self.values
        effects = self._prediction.effects
        shared = [effects[effect][self.layout[effect].codes] for effect in effects if self._is_shared(effect)]
        return self.values - sum(shared, 0.0)

    def _covariances(self, place: int) -> Array:
        """The model's covariance of one object's adjusted mean with that of each object."""
        measured = self.scenario.measured
        chosen = 1.0 * (np.arange(self.layout.size(measured)) == place)
        errors = self._predictor.covariances_with({measured: chosen, **self._fixed_mix})
        return self._noise * (errors[measured] + sum(errors[fixed] @ mix for fixed, mix in self._fixed_mix.items()))

    def _model_variances(self, first: Array, second: Array) -> Array:
        """The variance of each difference if the model is true. It is what lme4 gives."""
        variances = np.zeros(len(first))
        for place in np.setdiff1d([first, second], NOTHING):
            covariances = np.append(self._covariances(place), 0.0)
            is_first = first == place
            variances[is_first] += covariances[place] - 2 * covariances[second[is_first]]
            variances[second == place] += covariances[place]
        return np.maximum(variances, 0.0)

    def _prediction_error(self, effect: Effect) -> float:
        """About how much variance a cell's predicted effect takes from its own scores' noise."""
        inner = [variance / self.layout.size(other) for other, variance in self._variances.items() if other > effect]
        noise = self.layout.size(effect) * sum(inner)
        return self._variances[effect] * noise / (self._variances[effect] + noise)

    def _evenness(self) -> Array:
        """Each object's degrees of freedom for the scarcest facet, as a share of what equal workloads would give."""
        objects = self.layout[self.scenario.measured]
        cells = objects.cross(self.layout.of(self.facets[0]))
        met = np.bincount(cells.within(objects))
        return (cells.effective_within(objects) - 1) / np.maximum(met - 1, 1)

    def differences(self, first: Array, second: Array, is_largest_first: bool = False) -> Differences:
        """Return the means of the objects numbered `first` less those numbered `second`, which may be `NOTHING`."""
        measured = self.scenario.measured
        objects = self.layout[measured]
        used = np.setdiff1d([first, second], NOTHING)
        rows = np.flatnonzero(np.isin(objects.codes, used))
        left, right = (pd.Index(used).get_indexer(places) for places in (first, second))
        facets = self.facets[::-1] if is_largest_first else self.facets
        contrasts = Contrasts(self.layout.take(rows), objects.take(rows), left, right, facets, self.scenario.fixed)

        spread = contrasts.own_spread(self._own_values[rows])
        counts = np.append(objects.counts, np.inf)
        is_own = (np.minimum(counts[first], counts[second]) >= FEWEST_SCORES) & (spread.variance > 0)
        shared = [term for term in self._random if self._is_shared(term.effect)]
        remaining = self._random if self.layout.balanced else [term for term in self._random if term not in shared]
        if not is_own.all() or not self.layout.balanced:
            pooled = contrasts.pooled_spread(remaining, measured)
            spread = spread.where(is_own, pooled)
        if not self.layout.balanced:
            predicted = filter(self._is_shared, self._variances)
            absorbed = sum(self._prediction_error(effect) * contrasts.exposure(effect) for effect in predicted)
            expected = np.maximum(pooled.variance - is_own * absorbed, 0.0)
            source = contrasts.pooled_spread(shared, measured) if shared else pooled
            source = source.where(source.variance > 0, pooled)
            evenness = self._evenness()
            trust = (evenness[first] + evenness[np.where(second == NOTHING, first, second)]) / 2
            spread = spread.corrected(expected, self._model_variances(first, second), source, trust)
        spread = contrasts.allowing_for_steps(spread, self.values)
        means = np.append(self.estimates, 0.0)
        return Differences(means[first] - means[second], spread, facets, ~is_own)

    def table(self, places: Array, confidence: float) -> pd.DataFrame:
        """Return a row for every object, with an interval for those in `places`."""
        objects = self.layout[self.scenario.measured]
        table = pd.DataFrame({"n": objects.counts.astype(int), "mean": self.plain, "estimate": self.estimates})
        own = self.differences(places, np.full(len(places), NOTHING), is_largest_first=True)
        items = levels_met(objects, self.layout.of(self.facets[-1]))[places]
        interval = mean_interval(own.values, own.spread, own.is_pooled, items, full_marks(self.values), confidence)
        limits = pd.DataFrame({"low": interval.low, "high": interval.high}, places)
        return table.join(limits)
