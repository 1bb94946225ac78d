"""A weighted sum of variables, as one more model.

An effect of linked facets has the variance w'Σw. A facet that each variable has for itself becomes a facet for each
variable, and each of its effects has the variance w²σ². Projection and planning then serve the composite as they stand,
and can give each variable a size of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.models.draws import Sampling
from gtheory.models.fit import Fit, common_step
from gtheory.models.multivariate import Multivariate
from gtheory.models.sizes import Sizes

Naming = Callable[[str, str], str]  # from a variable and a facet that is not linked to that variable's own facet


@dataclass(frozen=True)
class Composite(Fit):
    """Its mean squares are as uncertain, relatively, as those of the variables that make them up."""

    parts: Sequence[tuple[Fit, Array, float]] = ()  # a variable's fit, the places of its effects here, its weight
    unshared: Array | float = 0.0  # the variance that each mean square gains where the variables' rows differ
    made: dict[Effect, Sampling] = field(default_factory=dict)

    def step_at(self, n: Mapping[str, float]) -> float:
        steps = [0.0]
        for fit, places, weight in self.parts:
            facets = frozenset[str]().union(*(self.lattice.effects[place] for place in places))
            steps.append(weight * fit.step_at({facet: size for facet, size in n.items() if facet in facets}))
        return common_step(np.unique(steps)) if all(steps[1:]) else 0.0

    def sampling_for(self, fixed: Effect) -> Sampling | None:
        if self.confidence is None:
            return None
        if fixed not in self.made:
            self.made[fixed] = self._pooled(fixed)
        return self.made[fixed]

    def _pooled(self, fixed: Effect) -> Sampling:
        size, own = len(self.estimates), [fit.sampling_for(fixed & fit.lattice.top) for fit, _, _ in self.parts]
        samplings = [sampling for sampling in own if sampling]
        shares = np.zeros((len(own), size))
        for share, sampling, (_, places, weight) in zip(shares, samplings, self.parts, strict=True):
            share[places] = weight**2 * (sampling.scale + sampling.leak) + 1e-300
        shares /= shares.sum(axis=0)
        (mix, uses, correlation), (df, stretch, leak) = np.zeros((3, size, size)), np.zeros((3, size))
        for share, sampling, (_, places, weight) in zip(shares, samplings, self.parts, strict=True):
            block, part = np.ix_(places, places), share[places]
            mix[block] += sampling.mix
            uses[block] += 1
            correlation[block] += sampling.correlation * np.sqrt(np.outer(part, part))
            df[places] += part / sampling.df
            stretch[places] += part * sampling.stretch
            leak[places] += weight**2 * sampling.leak
        mix /= np.maximum(uses, 1)
        order = np.argsort([bool(effect & fixed) for effect in self.lattice.effects], kind="stable")
        first, is_exact = samplings[0], all(sampling.exact for sampling in samplings)
        scale = np.maximum(mix @ self.estimates, 0.0)
        spread = scale * (np.sqrt(2 * df) + stretch) + leak
        leak += np.sqrt(spread**2 + self.unshared) - spread
        return Sampling(mix, scale, 1 / df, leak, correlation, first.seed, is_exact, stretch, 0.0, order)


def _sizes(lattice: Lattice, parts: Sequence[tuple[Sizes, dict[str, str]]]) -> Sizes:
    """Of each variable's effects under their names here. An effect that several have takes their mean."""
    cells: dict[Effect, list[float]] = {}
    pattern: dict[tuple[Effect, Effect], list[tuple[float, float]]] = {}
    strata: dict[tuple[Effect, Effect, Effect], list[float]] = {}
    for sizes, names in parts:
        source = sizes.lattice
        renamed = {effect: frozenset(map(names.__getitem__, effect)) for effect in source.effects}
        for effect, here in renamed.items():
            cells.setdefault(here, []).append(sizes.count(effect))
            for measured in (frozenset(), *(e for e in source.effects[:-1] if renamed[e] == e)):
                pattern.setdefault((measured, here), []).append(sizes.pattern(measured, effect))
                for stratum in {source.closure([facet]) for facet in measured} - {measured}:
                    strata.setdefault((measured, here, stratum), []).append(
                        sizes.uncancelled(measured, effect, stratum)
                    )
    is_even = {effect: len(set(counts)) == 1 for effect, counts in cells.items()}
    gaps = {names[f] for sizes, names in parts for f in sizes.lattice.facets if not sizes.is_complete(f)}
    return Sizes(
        lattice,
        np.array([np.mean(cells[effect]) for effect in lattice.effects]),
        all(is_even.values()) and all(sizes.balanced for sizes, _ in parts),
        None,
        frozenset(facet for facet in lattice.facets if facet not in gaps and is_even[lattice.closure([facet])]),
        {key: tuple(np.mean(values, axis=0)) for key, values in pattern.items()},
        {key: float(np.mean(values)) for key, values in strata.items()},
    )


def composite(model: Multivariate, weights: Array, naming: Naming, observed: Effect | None = None) -> Composite:
    """For the pattern in which an object was `observed`, covariances count as far as the variables' cells overlap."""
    source, used = model.lattice, np.flatnonzero(weights).tolist()
    fits, weights = [model.fits[k] for k in used], weights[used]
    own_sizes = [fit.sizes for fit in fits if fit.sizes]
    names = [{f: f if f in model.linked else naming(model.names[k], f) for f in source.facets} for k in used]
    effects = [[frozenset(own[facet] for facet in effect) for effect in source.effects] for own in names]
    parents = {own[f]: frozenset(own[g] for g in source.parents[f]) for f in source.facets for own in names}
    every = dict.fromkeys(effect for alike in zip(*effects, strict=True) for effect in alike)
    lattice = source if model.is_shared.all() else Lattice(parents, only=every)
    sizes = _sizes(lattice, list(zip(own_sizes, names, strict=True)))

    terms = model.covariances[:, used][:, :, used] * np.outer(weights, weights)
    places = [np.array([lattice.effects.index(effect) for effect in own]) for own in effects]
    if observed is not None and not sizes.balanced:
        shares = np.array([[own.pattern(observed, effect)[0] for own in own_sizes] for effect in source.effects])
        roots = np.sqrt(shares / np.where(model.is_shared[:, None], shares.mean(axis=1, keepdims=True), shares))
        terms = terms * model.overlap(observed)[:, used][:, :, used] * roots[:, :, None] * roots[:, None, :]
    estimates = np.zeros(len(lattice.effects))
    for number, own_places in enumerate(places):
        estimates[own_places] += terms[:, number].sum(axis=1)
    unshared = np.zeros(len(lattice.effects))
    unshared[places[0]] = 2 * model.unshared_noise[:, used][:, :, used] @ weights**2 @ weights**2
    ends = np.sort(np.array([fit.span for fit in fits]) * weights[:, None]).sum(axis=0)
    steps = np.array([0.0, *(fit.step * weight for fit, weight in zip(fits, weights, strict=True))])
    made = Composite(
        lattice,
        estimates,
        fits[0].negative,
        sizes=sizes,
        mean=float(weights @ np.array([fit.mean for fit in fits])),
        span=(float(ends[0]), float(ends[1])),
        step=common_step(np.unique(steps)) if lattice is source and steps[1:].all() else 0.0,
        confidence=fits[0].confidence,
        is_doubtful=any(fit.is_doubtful for fit in fits),
        parts=list(zip(fits, places, weights, strict=True)),
        unshared=unshared,
    )
    return replace(made, sampling=made.sampling_for(frozenset()))
