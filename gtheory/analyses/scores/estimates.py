"""Each object's mean, own error, best estimate, band and rank.

The estimate is the best linear prediction of the universe score: the grand mean, the object's own effect, its parents'
and, weighted as in its mean, its interactions with fixed facets. Fixed levels have free means, which count alike for
every object. What `within` takes out of the universe variance is left out of the score too.

The band starts from the adjusted mean: the same prediction, with a free effect for each object, which is not shrunk.

The own error comes from a G-study of the object's rows alone (Brennan 1998), done for all objects at once. Inside one
object the effects are those of the design with the object's facets held constant. Their components come from
Henderson's method 1, as in `models/anova.py`, with every sum taken by object.
"""

from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.scores import bands
from gtheory.data.canonical import level_ranks
from gtheory.data.observations import Observations
from gtheory.data.structure import linked_groups
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout
from gtheory.models.effects import Predictor, SumPredictor

PASS = "pass"
FAIL = "fail"
CLOSE = "too close"

_SINGULAR = 1e-10  # a convention: equations whose singular values span more would keep under six digits
_ESTIMABLE = 1e-7  # a convention: the rounding that is allowed in a weight, which is at most 1
_LEAST_RESIDUAL = 1e-7  # of the total variance; a convention that keeps the equations solvable without error
_MOST_LEVERAGE = 0.99  # a convention that keeps the band of an object alone in its stratum finite
_TIE = 1e-8  # of the scores' range; a convention for estimates that differ only by rounding


def _equations(layout: Layout, measured: Effect, effects: list[Effect], values: Array) -> tuple[Array, Array, Array]:
    """Return, by object, each effect's sum of squares about the mean, its expectation, and its weight in the mean."""
    objects = layout[measured]

    def coefficient(a: Effect, b: Effect) -> Array:
        """The coefficient of b's variance in a's uncorrected sum of squares."""
        outer = layout[a]
        cells = layout[a | b]
        return np.bincount(cells.within(objects), cells.counts**2 / outer.counts[cells.within(outer)])

    y = values - values[objects.member][objects.codes]  # so that equal scores give exactly 0
    y -= objects.means(y)[objects.codes]
    squares = [np.bincount(layout[a].within(objects), layout[a].sums(y) ** 2 / layout[a].counts) for a in effects]
    of_mean = np.array([coefficient(measured, b) for b in effects])
    expected = np.array([[coefficient(a, b) for b in effects] for a in effects]) - of_mean
    return np.transpose(squares), expected.transpose(2, 0, 1), (of_mean / objects.counts).T


def _distinct(matrices: Array) -> tuple[Array, Array]:
    """Return the distinct matrices of a stack, and each one's place among them.

    They are told apart by a random weighted sum of their entries, which is much quicker than sorting them.
    """
    mixer = np.random.default_rng(0).random(matrices.shape[1:])
    places, sums = pd.factorize(np.einsum("oab,ab->o", matrices, mixer))
    example = np.empty(len(sums), dtype=np.intp)
    example[places] = np.arange(len(places))
    return matrices[example], places


def own_errors(scenario: Scenario, layout: Layout, values: Array) -> Array:
    """Return the standard errors of the objects' means. NaN where an object's rows show none, as with one coder."""
    measured = scenario.measured
    inside = dict.fromkeys(effect | measured for effect in layout.lattice.effects)
    effects = [effect for effect in inside if effect != measured]
    squares, expected, weights = _equations(layout, measured, effects, values)
    weights *= [not effect <= measured | scenario.fixed for effect in effects]

    # Objects with the same pattern of rows share one inverse.
    equations, pattern = _distinct(expected)
    inverse = np.linalg.pinv(equations, _SINGULAR)
    projector = inverse @ equations  # the identity, where every component can be estimated
    has_every_component = np.abs(projector - np.eye(len(effects))).max(axis=(1, 2)) < _ESTIMABLE
    is_estimable = np.abs(np.einsum("oa,oab->ob", weights, projector[pattern]) - weights).max(axis=1) < _ESTIMABLE

    # Effects that differ only in fixed facets form one component, to which the rule for negatives applies.
    terms = weights * np.einsum("oab,ob->oa", inverse[pattern], squares)
    random = [effect - scenario.fixed for effect in effects]
    membership = np.array([[own == part for part in dict.fromkeys(random)] for own in random], dtype=float)
    parts = terms @ membership
    variances = np.where(has_every_component[pattern], scenario.model.truncated(parts).sum(axis=1), parts.sum(axis=1))
    return np.where(is_estimable, np.sqrt(np.maximum(variances, 0.0)), np.nan)


def _cell_shares(layout: Layout, measured: Effect, effect: Effect) -> sparse.csr_array:
    """Return, as objects by the effect's cells, the share of the object's rows that lie in the cell."""
    objects = layout[measured]
    cells = layout[effect]
    joint = layout[measured | effect]
    rows = joint.within(objects)
    shares = joint.counts / objects.counts[rows]
    return sparse.csr_array((shares, (rows, joint.within(cells))), shape=(objects.size, cells.size))


def _ratios(scenario: Scenario) -> tuple[dict[Effect, float], float]:
    """Return each random effect's variance over the residual's, where it is above 0, and the residual variance."""
    variances = np.maximum(scenario.model.raw, 0.0)
    residual = max(variances[-1], _LEAST_RESIDUAL * variances.sum())
    ratios = {
        effect: variance / residual
        for effect, variance in zip(scenario.model.lattice.effects[:-1], variances[:-1], strict=True)
        if variance and not effect <= scenario.fixed
    }
    return ratios, residual


def _predict(scenario: Scenario, layout: Layout, values: Array) -> tuple[Array, Array]:
    """Return each object's estimate, and the part of its mean that is left out: that of fixed levels and strata."""
    measured = scenario.measured
    fixed = scenario.fixed
    ratios = _ratios(scenario)[0] | {fixed: np.inf}
    effects = Predictor(layout, ratios).predict(values).effects
    grand_mean = np.average(effects[fixed], weights=layout[fixed].counts)
    estimates = np.full(layout.size(measured), grand_mean)
    left_out = -estimates
    for effect in ratios:
        if effect <= measured | fixed:
            part = _cell_shares(layout, measured, effect) @ effects[effect]
            if scenario.tells_objects_apart(effect):
                estimates += part
            else:
                left_out += part
    return estimates, left_out


def _row_places(observations: Observations) -> Array:
    """Return each row's place in an order that follows from the data, and not from names or from the table's order."""
    layout = observations.layout
    levels, _ = level_ranks(layout, observations.response)
    return np.argsort(np.lexsort([places[layout.of(facet).codes] for facet, places in levels.items()]))


def _adjusted_means(scenario: Scenario, observations: Observations) -> tuple[Array, Array]:
    """Return each object's mean, adjusted for the levels that it met but not shrunk, and its error variance."""
    layout = observations.layout
    own = scenario.measured | scenario.fixed
    ratios, residual = _ratios(scenario)
    errors = {effect: ratio for effect, ratio in ratios.items() if not effect <= own}
    predictor = SumPredictor(layout, errors | {own: np.inf})
    shares = _cell_shares(layout, scenario.measured, own)
    means = shares @ predictor.predict(observations.response.column(0)).effects[own]
    places = None if predictor.is_direct else _row_places(observations)
    variances = predictor.sum_variances({own: shares}, scenario.measured, places)

    # The mean of a shared effect is an error of its own, which no score bears on, so `given` takes it out exactly.
    held = compress(layout.lattice.effects, bands.is_held(scenario))
    variances -= sum(errors.get(effect, 0.0) / layout.size(effect) for effect in held)
    return means, residual * np.maximum(variances, 0.0)


def _against_others(scenario: Scenario, layout: Layout, means: Array, variances: Array) -> tuple[Array, Array]:
    """Undo each object's pull on the predicted effect of its stratum, and add the error of that prediction."""
    objects = layout[scenario.measured]
    spread = means.var()
    leverage = np.zeros(objects.size)
    of_mean = 0.0
    for effect, variance in zip(layout.lattice.effects, scenario.model.raw, strict=True):
        if variance > 0 and effect <= scenario.measured and not scenario.tells_objects_apart(effect):
            strata = objects.within(layout[effect])
            leverage += variance / (np.bincount(strata)[strata] * variance + spread)
            of_mean += variance / layout.size(effect)
    pull = np.minimum(leverage, _MOST_LEVERAGE)
    gain = pull / (1 - pull)
    return means + gain * (means - means.mean()), variances + gain * spread + of_mean


def has_signal(scenario: Scenario) -> bool:
    """Whether the universe variance is estimated as above 0."""
    return bool(scenario.total(scenario.model.estimates, scenario.weights.universe)[0] > 0)


def ranked_within(scenario: Scenario) -> Effect:
    """Return the effect inside whose cells ranks are given. Strata that together single out each object give none."""
    strata = frozenset[str]().union(*scenario.strata)
    return frozenset() if strata == scenario.measured else strata


def _ranks(scenario: Scenario, layout: Layout, estimates: Array, tolerance: float) -> Array:
    """Rank the estimates, with 1 for the highest. Those within `tolerance` share the best of their places."""
    strata = layout[scenario.measured].within(layout[ranked_within(scenario)])
    order = np.lexsort((-estimates, strata))
    places = np.arange(len(order))
    starts_stratum = np.diff(strata[order], prepend=-1) > 0
    starts_rank = starts_stratum | (np.diff(estimates[order], prepend=np.inf) < -tolerance)
    ranks = np.empty_like(places)
    ranks[order] = np.maximum.accumulate(places * starts_rank) - np.maximum.accumulate(places * starts_stratum) + 1
    return ranks


def score_table(scenario: Scenario, observations: Observations) -> pd.DataFrame:
    """Return a row for each cell of the object. A band holds its estimate, and both stay on the scale."""
    layout = observations.layout
    objects = layout[scenario.measured]
    values = observations.response.column(0)
    levelled = observations.levelled(scenario.fixed).response.column(0)
    estimates, left_out = _predict(scenario, layout, values)
    errors = own_errors(scenario, layout, levelled)
    low = high = np.full(objects.size, np.nan)
    if scenario.confidence is not None:
        means, variances = _adjusted_means(scenario, observations)
        means, variances = _against_others(scenario, layout, means - left_out, variances)
        low, high = bands.limits(scenario, observations, means, variances, errors)
    ends = bands.scale_ends(scenario, observations)
    estimates = np.clip(estimates, *ends)
    columns = {
        "n": objects.counts.astype(int),
        "mean": objects.means(values),
        "sem": errors,
        "estimate": estimates,
        "low": np.clip(low, ends[0], estimates),
        "high": np.clip(high, estimates, ends[1]),
        "rank": _ranks(scenario, layout, estimates, _TIE * float(np.ptp(values))),
    }
    return pd.DataFrame(columns)


def verdicts(table: pd.DataFrame, cut: float) -> Array:
    """Say on which side of the cut each whole band lies or, without bands, each estimate. The cut itself passes."""
    low = table["low"].fillna(table["estimate"]).to_numpy()
    high = table["high"].fillna(table["estimate"]).to_numpy()
    ends_passing = (low >= cut).astype(int) + (high >= cut)
    return np.array([FAIL, CLOSE, PASS], dtype=object)[ends_passing]


def overturned(table: pd.DataFrame, cut: float) -> int:
    """Count the objects with a clear verdict that is the opposite of their plain mean's."""
    verdict = verdicts(table, cut)
    mean_passes = (table["mean"] >= cut) | np.isclose(table["mean"], cut, rtol=1e-12, atol=0)
    return int(((verdict != CLOSE) & ((verdict == PASS) != mean_passes)).sum())


def unlinked_groups(scenario: Scenario, layout: Layout) -> dict[str, int]:
    """Count the groups of objects that share no level of a facet that they cross, for each facet with several."""
    if layout.balanced:
        return {}
    objects = layout[scenario.measured]
    groups = {}
    for facet in scenario.outside:
        if layout.lattice.parents[facet]:
            continue
        number = int(linked_groups(layout.of(facet), objects).max()) + 1
        if number > 1:
            groups[facet] = number
    return groups
