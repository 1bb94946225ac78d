"""Several variables at once: their covariance components, the correlations between them, and their weighted sum.

This is the multivariate generalizability theory of Brennan (2001). Each variable's variances are those of its own
G-study. Two variables covary only in the effects whose facets are all linked, meaning that they share those facets'
levels. Their scores are averaged over the other facets, and Henderson's equations are solved on the cells that both
have, with products of the two variables in the place of squares. Where the variables were fitted by REML, so is the
sum of each two, whose variance holds twice their covariance.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement, product

import numpy as np

from gtheory.core.errors import GTheoryError, Refusal
from gtheory.data.response import Scores
from gtheory.data.variables import Variables
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.partitions import Layout, Partition
from gtheory.models.anova import analyse
from gtheory.models.fit import Fit, common_step
from gtheory.models.intervals.draws import DRAWS, Sampling, limits_of
from gtheory.models.sizes import Sizes, balanced_mix

_TIGHTEST = 0.999999  # a correlation that keeps a matrix of mean products positive definite
_ROUNDING = 1e-9  # a correlation this far past 1 is 1
_TINY = 1e-300  # keeps a divisor above 0

Naming = Callable[[str, str], str]  # from a variable and a facet that is not linked to that variable's own facet


@dataclass(frozen=True)
class Multivariate:
    """Each variable's own fit, and the covariance components between the variables."""

    names: Sequence[str]
    fits: Sequence[Fit]
    linked: Effect
    covariances: Array  # effects by variables by variables, before any rule for negatives
    # For an object and an effect, the cosine between two variables' weights on its cells. Absent where all are 1.
    # With the empty effect, it is the part of the objects that both variables have.
    overlaps: Mapping[tuple[Effect, Effect], Array]

    @property
    def lattice(self) -> Lattice:
        return self.fits[0].lattice

    @property
    def interval_kind(self) -> str | None:
        """As for one `Fit`."""
        return self.fits[0].interval_kind

    @cached_property
    def is_shared(self) -> Array:
        """For each effect, whether it has covariances."""
        return np.array([effect <= self.linked for effect in self.lattice.effects])

    def overlap(self, measured: Effect) -> Array:
        """The `overlaps` for one object: effects by variables by variables."""
        whole = np.ones_like(self.covariances[0])
        return np.array([self.overlaps.get((measured, effect), whole) for effect in self.lattice.effects])

    @cached_property
    def unshared_noise(self) -> Array:
        """The variance that a mean product gains by resting on common cells alone: effects by variables by variables.

        Under normal theory a mean product has the variance (MSa MSb + MP²) / df. With a part c of an effect's cells in
        common, the df fall by the cells lost, and each finer effect is averaged over fewer of its own.
        """
        sizes = self.fits[0].sizes
        if not self.overlaps or sizes is None:
            return np.zeros_like(self.covariances)
        mix = balanced_mix(self.lattice, sizes.cells)
        variances = np.maximum(self.covariances.diagonal(axis1=1, axis2=2), 0.0)[:, :, None]

        def product_variance(part: Array, df: Array) -> Array:
            squares = part * np.tensordot(mix, variances / part, 1)
            products = part * np.tensordot(mix, self.covariances / part, 1)
            return (squares * squares.transpose(0, 2, 1) + products**2) / df

        whole = np.ones_like(self.covariances[0])
        keys = [(effect & self.linked, frozenset[str]()) for effect in self.lattice.effects]
        common = np.array([self.overlaps.get(key, whole) for key in keys])
        all_df = np.fmax(self.fits[0].df, 1)[:, None, None]
        common_df = np.maximum(all_df - (1 - common) * sizes.cells[:, None, None], 1.0)
        gained = product_variance(common, common_df) - product_variance(np.ones_like(common), all_df)
        return np.maximum(gained, 0.0) * self.is_shared[:, None, None]


def covary(
    variables: Variables, fits: Sequence[Fit], columns: Sequence[Array], fixed: Effect = frozenset()
) -> Multivariate:
    """Estimate the covariance components. `columns` holds each variable's scores, in the order of its rows."""
    lattice = fits[0].lattice
    linked = frozenset(variables.shared)
    shared = Lattice({facet: lattice.parents[facet] for facet in lattice.ordered(linked)})
    layout, cell_codes = _linked_cells(shared, variables.shared, [len(column) for column in columns])
    counts = np.array([np.bincount(codes, minlength=layout.rows) for codes in cell_codes])
    sums = np.array([np.bincount(codes, y - y[0], layout.rows) for codes, y in zip(cell_codes, columns, strict=True)])
    means = sums / np.maximum(counts, 1)

    groups: dict[bytes, list[int]] = {}  # variables with the same cells are taken together
    for variable, row in enumerate(counts):
        groups.setdefault(np.packbits(row > 0).tobytes(), []).append(variable)
    size = len(fits)
    covariances = np.zeros((len(lattice.effects), size, size))
    places = [lattice.effects.index(effect) for effect in shared.effects]
    for first, second in combinations_with_replacement(groups.values(), 2):
        if len({*first, *second}) == 1:
            continue
        rows = np.flatnonzero((counts[first[0]] > 0) & (counts[second[0]] > 0))
        block = _covariance_components(layout, rows, means[first], means[second])
        if block is None:
            names = [variables.names[first[0]], variables.names[second[-1]]]
            raise Refusal("no_common_rows", names=names, facets=shared.facets, rows=len(rows))
        if fits[0].method == "reml" and len(places) > 1:
            block = _reml_covariances(layout.take(rows), means[:, rows], first, second, fixed)
        covariances[np.ix_(places, first, second)] = block
        covariances[np.ix_(places, second, first)] = block.transpose(0, 2, 1)
    covariances[:, range(size), range(size)] = np.transpose([fit.estimates for fit in fits])

    is_proportional = (counts * counts[0].sum() == counts[0] * counts.sum(axis=1, keepdims=True)).all()
    overlaps = {} if is_proportional else _overlaps(layout, counts)
    return Multivariate(variables.names, fits, linked, covariances, overlaps)


def _linked_cells(
    lattice: Lattice, facets: Mapping[str, Partition], lengths: Sequence[int]
) -> tuple[Layout, list[Array]]:
    """A layout with a row for each cell of the linked facets, and the cells of each variable's rows.

    `facets` covers the rows of one variable after another, and `lengths` says how many each has.
    """
    first = np.arange(lengths[0])
    is_repeated = len(set(lengths)) == 1 and all(
        (part.codes.reshape(len(lengths), -1) == part.codes[first]).all() for part in facets.values()
    )
    if is_repeated:  # the first variable's rows serve for all
        facets = {facet: part.take(first) for facet, part in facets.items()}
    cells = reduce(Partition.cross, facets.values())
    layout = Layout(lattice, {facet: part.take(cells.member) for facet, part in facets.items()})
    if is_repeated:
        return layout, [cells.codes] * len(lengths)
    return layout, np.split(cells.codes, np.cumsum(lengths[:-1]))


def _covariance_components(layout: Layout, rows: Array, first: Array, second: Array) -> Array | None:
    """Effects by the variables of `first` by those of `second`, on their common `rows`. None if these are too few."""
    if len(rows) < 2:
        return None
    first = first[:, rows].T
    second = second[:, rows].T
    try:
        common = layout if len(rows) == layout.rows else layout.take(rows)
        inverse = analyse(common, Scores(first[:, 0])).inverse
    except (GTheoryError, np.linalg.LinAlgError):
        return None
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    terms = []
    for effect in common.lattice.effects[:-1]:
        cells = common[effect]
        first_sums = np.array([cells.sums(column) for column in first.T])
        second_sums = np.array([cells.sums(column) for column in second.T])
        terms.append((first_sums / cells.counts) @ second_sums.T)
    return np.tensordot(inverse @ common.lattice.differences, [*terms, first.T @ second], 1)


def _reml_covariances(
    layout: Layout, scores: Array, first: Sequence[int], second: Sequence[int], fixed: Effect
) -> Array:
    """As `_covariance_components`, from var(a + b) = var(a) + var(b) + 2 cov(a, b), with each variance by REML.

    Two variables are standardised and made to point the same way, so that neither's scale or direction matters.
    """
    deviations = scores - scores.mean(axis=1, keepdims=True)
    spreads = deviations.std(axis=1)
    standard = deviations / np.maximum(spreads, _TINY)[:, None]
    from gtheory.models.reml.estimate import fit_reml

    def components(values: Array) -> Array:
        response = Scores(values)
        return fit_reml(layout, response, analyse(layout, response), fixed).estimates[:, 0]

    @cache
    def own(a: int) -> Array:
        return components(standard[a])

    @cache
    def covariance(a: int, b: int) -> Array:
        if not (spreads[a] and spreads[b]):
            return np.zeros(len(layout.lattice.effects))
        if a == b:
            return own(a) * spreads[a] ** 2
        sign = np.copysign(1.0, standard[a] @ standard[b])
        of_sum = components(standard[a] + sign * standard[b])
        return sign * (of_sum - own(a) - own(b)) / 2 * spreads[a] * spreads[b]

    pairs = [covariance(*sorted(pair)) for pair in product(first, second)]
    return np.transpose(pairs).reshape(-1, len(first), len(second))


def _overlaps(layout: Layout, counts: Array) -> dict[tuple[Effect, Effect], Array]:
    """`Multivariate.overlaps`, from each variable's number of rows in each cell of the linked facets."""

    def cosines(products: Array) -> Array:
        return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))

    effects = layout.lattice.effects
    totals = {effect: np.array([layout[effect].sums(row) for row in counts]) for effect in (frozenset(), *effects)}
    overlaps: dict[tuple[Effect, Effect], Array] = {}
    for measured, object_totals in totals.items():
        has_object = object_totals > 0
        common_objects = np.maximum(has_object @ has_object.T.astype(float), 1)
        overlaps[measured, frozenset()] = cosines(common_objects)
        for effect in effects:
            object_of = layout[measured | effect].within(layout[measured])
            parts = totals[measured | effect] / np.maximum(object_totals, 1)[:, object_of]
            overlaps[measured, effect] = cosines(parts @ parts.T / common_objects)
    return overlaps


# Correlations between two variables' components.


def pair_components(model: Multivariate, a: int, b: int) -> Array:
    """Three rows, with a column for each effect: the variance of variable a, that of b, and their covariance."""
    return model.covariances[:, [a, b, a], [a, b, b]].T


def pair_draws(
    model: Multivariate, a: int, b: int, fixed: Effect = frozenset(), given: Effect = frozenset()
) -> Array | None:
    """Draws of `pair_components`: three by draws by effects. None if the fits have no draws.

    For each effect with covariances, the two variables' mean squares and their mean product are drawn together, as an
    inverse Wishart matrix. Each mean square is then divided by a χ²/df, just as for one variable, with the degrees of
    freedom that its own jackknife found it to be worth.
    """
    first = model.fits[a].sampling_for(fixed, given)
    second = model.fits[b].sampling_for(fixed, given)
    if first is None or second is None:
        return None
    if _profile(second) < _profile(first):  # so that the variables' names do not decide which is drawn first
        swapped = pair_draws(model, b, a, fixed, given)
        return None if swapped is None else swapped[[1, 0, 2]]
    order = first.drawing_order
    shared = order[model.is_shared[order]]
    estimates = pair_components(model, a, b)
    mix = ((first.mix + second.mix) / 2)[np.ix_(shared, shared)]
    df = (2 / (1 / _effective_df(first) + 1 / _effective_df(second)))[shared]
    square_a = first.scale[shared]
    square_b = second.scale[shared]
    r = mix @ estimates[2, shared] / np.sqrt(square_a * square_b + _TINY)
    # In unbalanced data r can pass 1. Its error is then at least the excess, so it varies as one as far inside would.
    r = np.clip(r / np.maximum(r**2, 1), -_TIGHTEST, _TIGHTEST)

    # Bartlett's decomposition: the first variable, and the second's regression on it.
    rng = np.random.default_rng([first.seed, 2])
    shape = (DRAWS, len(df))
    residual = (1 - r**2) * df / rng.chisquare(df + 1, shape)
    slope = r + rng.standard_normal(shape) * np.sqrt(residual / df)
    ratio = df / rng.chisquare(df, shape)
    square_moves = [square_a * (ratio - 1), square_b * (residual + slope**2 * ratio - 1)]
    product_moves = np.sqrt(square_a * square_b) * (slope * ratio - r)
    noise = model.unshared_noise[shared, a, b] + square_a * square_b * _leaked_variance(model, a, b, shared, df, r)
    product_moves += rng.standard_normal(shape) * np.sqrt(noise)

    moves = np.zeros((3, DRAWS, len(order)))
    for place, sampling in enumerate((first, second)):
        # The second variable's draws are rolled by one, so that the effects that are not shared move apart.
        moves[place] = np.roll(sampling.offsets @ sampling.mix.T, place, axis=0)
        moves[place][:, shared] = square_moves[place]
        moves[place] = moves[place] @ sampling.unmix.T
    moves[2][:, shared] = product_moves @ np.linalg.inv(mix).T
    return estimates[:, None] + moves


def _profile(sampling: Sampling) -> list[float]:
    """Figures that tell one variable from another, whatever their names and the order of the effects."""
    shares = sampling.scale / (sampling.scale.sum() + _TINY)
    return [*np.sort(shares).round(9), *np.sort(sampling.df).round(6), sampling.scale.sum()]


def _effective_df(sampling: Sampling) -> Array:
    """The degrees of freedom of a χ² that varies as much as each mean square does."""
    leaked = (sampling.leak / (sampling.scale + sampling.leak + _TINY)) ** 2
    return np.maximum(2 / (sampling.relative_variance + leaked), 1.0)


def _leaked_variance(model: Multivariate, a: int, b: int, shared: Array, effective_df: Array, r: Array) -> Array:
    """For the shared effects: the variance that other effects add to the mean products' correlation r, if unbalanced.

    What a mean square varies by beyond normal theory is taken to leak in from the other effects. That part follows
    the correlation of the scores as a whole, and so does not cancel from r, however close r is to 1.
    """
    fit = model.fits[a]
    if fit.sizes is None or fit.sizes.balanced:
        return np.zeros_like(r)
    excess = np.maximum(2 / effective_df - 2 / np.fmax(fit.df, 1)[shared], 0.0)
    overall = np.nan_to_num(correlation(*pair_components(model, a, b).sum(axis=1)))
    return excess * (r * (1 - np.sign(r) * overall)) ** 2


def _unbounded_correlation(one: Array, other: Array, covariance: Array) -> Array:
    is_defined = (one > 0) & (other > 0)
    return np.where(is_defined, covariance / np.sqrt(np.where(is_defined, one * other, 1.0)), np.nan)


def correlation(one: Array, other: Array, covariance: Array) -> Array:
    """The correlation from two variances and a covariance, held between -1 and 1. NaN if a variance is not positive."""
    return np.clip(_unbounded_correlation(one, other, covariance), -1, 1)


def is_at_boundary(one: Array, other: Array, covariance: Array) -> Array:
    """Whether the correlation had to be held at -1 or 1."""
    return np.abs(_unbounded_correlation(one, other, covariance)) > 1 + _ROUNDING


def correlation_limits(drawn: Array, estimates: Array, confidence: float) -> Array:
    """The correlation's lower and upper limits, from draws and estimates of two variances and a covariance.

    Where the estimate is held at -1 or 1, the draws of the covariance move with it. Left around an impossible value,
    they could all be held too, and the interval would claim certainty just where the estimate is furthest off. A draw
    with no variance left counts as the extreme correlation of its sign.
    """
    estimate = correlation(*estimates)
    excess = np.nan_to_num(estimates[2] - estimate * np.sqrt(np.abs(estimates[0] * estimates[1])))
    covariances = drawn[2] - excess
    values = correlation(drawn[0], drawn[1], covariances)
    values = np.where(np.isnan(values), np.sign(covariances), values)
    return np.array(limits_of(values, estimate, confidence))


# A weighted sum of the variables.


@dataclass(frozen=True)
class _Part:
    """One variable of a composite."""

    fit: Fit
    places: Array  # of its effects among the composite's
    weight: float
    names: Mapping[str, str]  # of its facets in the composite

    def own(self, facets: Effect) -> Effect:
        """Those of the composite's facets that this variable has, under its own names for them."""
        return frozenset(facet for facet, name in self.names.items() if name in facets)


@dataclass(frozen=True)
class Composite(Fit):
    """A weighted sum of variables, as one more model.

    An effect of linked facets has the variance w'Σw. A facet that each variable has for itself becomes a facet for each
    variable, and each of its effects has the variance w²σ². Projection and planning then serve the composite as they
    stand, and can give each variable a size of its own.
    """

    parts: Sequence[_Part] = ()
    unshared: Array | float = 0.0  # the variance that each mean square gains where the variables' rows differ

    @property
    def interval_kind(self) -> str | None:
        return self.parts[0].fit.interval_kind

    def step_at(self, n: Mapping[str, float]) -> float:
        steps = []
        for part in self.parts:
            facets = {facet for place in part.places for facet in self.lattice.effects[place]}
            own_sizes = {facet: size for facet, size in n.items() if facet in facets}
            steps.append(part.weight * part.fit.step_at(own_sizes))
        return _step_of_sum(steps)

    def sampling_for(self, fixed: Effect, given: Effect = frozenset()) -> Sampling | None:
        if self.confidence is None:
            return None
        if (fixed, given) not in self._samplings:
            self._samplings[fixed, given] = self._pooled_sampling(fixed, given)
        return self._samplings[fixed, given]

    def _pooled_sampling(self, fixed: Effect, given: Effect) -> Sampling:
        """Its mean squares are as uncertain, relatively, as those of the variables that make them up."""
        assert self.sizes is not None
        size = len(self.estimates)
        own = [part.fit.sampling_for(part.own(fixed), part.own(given)) for part in self.parts]
        samplings = [sampling for sampling in own if sampling]
        shares = np.zeros((len(self.parts), size))  # of each variable in each mean square
        for share, sampling, part in zip(shares, samplings, self.parts, strict=True):
            share[part.places] = part.weight**2 * (sampling.scale + sampling.leak) + _TINY
        shares /= shares.sum(axis=0)

        mix, uses, correlations = np.zeros((3, size, size))
        inverse_df, stretch, leak = np.zeros((3, size))
        for share, sampling, part in zip(shares, samplings, self.parts, strict=True):
            block = np.ix_(part.places, part.places)
            own_share = share[part.places]
            mix[block] += sampling.mix
            uses[block] += 1
            correlations[block] += sampling.correlation * np.sqrt(np.outer(own_share, own_share))
            inverse_df[part.places] += own_share / sampling.df
            stretch[part.places] += own_share * sampling.stretch
            leak[part.places] += part.weight**2 * sampling.leak
        mix /= np.maximum(uses, 1)
        scale = np.maximum(mix @ self.estimates, 0.0)
        spread = scale * (np.sqrt(2 * inverse_df) + stretch) + leak
        leak += np.sqrt(spread**2 + self.unshared) - spread
        return Sampling(
            mix=mix,
            scale=scale,
            df=1 / inverse_df,
            leak=leak,
            correlation=correlations,
            seed=samplings[0].seed,
            exact=all(sampling.exact for sampling in samplings),
            stretch=stretch,
        ).in_order(self.sizes, fixed)


def composite(model: Multivariate, weights: Array, naming: Naming, observed: Effect | None = None) -> Composite:
    """The model of the variables' weighted sum.

    For the pattern in which an object was `observed`, covariances count as far as the variables' cells overlap.
    """
    source = model.lattice
    used = np.flatnonzero(weights).tolist()
    weights = weights[used]
    fits = [model.fits[variable] for variable in used]
    own_sizes = [fit.sizes for fit in fits if fit.sizes]

    # Each variable's facets and effects, under their names in the composite.
    renamings = [{f: f if f in model.linked else naming(model.names[v], f) for f in source.facets} for v in used]
    effects = [[_renamed(effect, names) for effect in source.effects] for names in renamings]
    lattice = source
    if not model.is_shared.all():
        parents = {names[f]: _renamed(source.parents[f], names) for f in source.facets for names in renamings}
        in_order = dict.fromkeys(effect for alike in zip(*effects, strict=True) for effect in alike)
        lattice = Lattice(parents, only=in_order)
    places = [np.array([lattice.effects.index(effect) for effect in own]) for own in effects]
    sizes = _composite_sizes(lattice, list(zip(own_sizes, renamings, strict=True)))

    terms = model.covariances[:, used][:, :, used] * np.outer(weights, weights)
    if observed is not None and not sizes.balanced:
        pattern = np.array([[own.pattern(observed, effect)[0] for own in own_sizes] for effect in source.effects])
        roots = np.sqrt(pattern / np.where(model.is_shared[:, None], pattern.mean(axis=1, keepdims=True), pattern))
        terms = terms * model.overlap(observed)[:, used][:, :, used] * roots[:, :, None] * roots[:, None, :]
    estimates = np.zeros(len(lattice.effects))
    for number, own_places in enumerate(places):
        estimates[own_places] += terms[:, number].sum(axis=1)
    unshared = np.zeros(len(lattice.effects))
    unshared[places[0]] = 2 * model.unshared_noise[:, used][:, :, used] @ weights**2 @ weights**2

    parts = [_Part(*part) for part in zip(fits, places, weights, renamings, strict=True)]
    lowest, highest = np.sort(np.array([fit.span for fit in fits]) * weights[:, None]).sum(axis=0)
    whole = Composite(
        lattice,
        estimates,
        fits[0].negative,
        fits[0].method,
        sizes=sizes,
        mean=float(weights @ np.array([fit.mean for fit in fits])),
        span=(float(lowest), float(highest)),
        step=_step_of_sum([part.fit.step * part.weight for part in parts]) if lattice is source else 0.0,
        confidence=fits[0].confidence,
        is_too_sparse=any(fit.is_too_sparse for fit in fits),
        parts=parts,
        unshared=unshared,
    )
    return replace(whole, sampling=whole.sampling_for(frozenset()))


def _renamed(effect: Effect, names: Mapping[str, str]) -> Effect:
    return frozenset(names[facet] for facet in effect)


def _step_of_sum(steps: Sequence[float]) -> float:
    """The step of a sum of terms that have these steps. 0 if any has none."""
    return common_step(np.unique([0.0, *steps])) if all(steps) else 0.0


def _composite_sizes(lattice: Lattice, parts: Sequence[tuple[Sizes, dict[str, str]]]) -> Sizes:
    """Join the variables' sizes, each with its facets' new names. An effect that several have takes their mean."""
    cells: dict[Effect, list[float]] = {}
    pattern: dict[tuple[Effect, Effect], list[tuple[float, float]]] = {}
    strata: dict[tuple[Effect, Effect, Effect], list[float]] = {}
    incomplete: set[str] = set()
    for sizes, names in parts:
        source = sizes.lattice
        incomplete.update(names[facet] for facet in source.facets if not sizes.is_complete(facet))
        objects = [frozenset(), *(effect for effect in source.effects[:-1] if _renamed(effect, names) == effect)]
        for effect in source.effects:
            renamed = _renamed(effect, names)
            cells.setdefault(renamed, []).append(sizes.count(effect))
            for measured in objects:
                pattern.setdefault((measured, renamed), []).append(sizes.pattern(measured, effect))
                for stratum in {source.closure([facet]) for facet in measured} - {measured}:
                    weight = sizes.uncancelled(measured, effect, stratum)
                    strata.setdefault((measured, renamed, stratum), []).append(weight)
    is_even = {effect: len(set(counts)) == 1 for effect, counts in cells.items()}
    return Sizes(
        lattice,
        cells=np.array([np.mean(cells[effect]) for effect in lattice.effects]),
        balanced=all(is_even.values()) and all(sizes.balanced for sizes, _ in parts),
        saved_complete=frozenset(f for f in lattice.facets if f not in incomplete and is_even[lattice.closure([f])]),
        saved_pattern={key: tuple(np.mean(values, axis=0)) for key, values in pattern.items()},
        saved_strata={key: float(np.mean(values)) for key, values in strata.items()},
    )
