"""Each object's mean, own error, best estimate, band and rank.

The estimate is the best linear prediction of the universe score: the grand mean, the object's own effect, its parents'
and, weighted as in its mean, its interactions with fixed facets. Fixed levels have free means, which count alike for
every object. What `within` takes out of the universe variance is left out of the score too.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from gtheory.decisions.bands import reaches
from gtheory.decisions.conditional import own_errors
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout
from gtheory.models.combinations import SumPredictor
from gtheory.responses.observations import Observations

PASS, FAIL, CLOSE = "pass", "fail", "too close"
_LEAST_RESIDUAL = 1e-7  # of the total variance; a convention that keeps the equations solvable without error
_TIE = 1e-8  # of the scores' range; a convention for estimates that differ only by rounding


def _mix(layout: Layout, measured: Effect, effect: Effect) -> sparse.csr_array:
    """Objects by the effect's cells: the part of the object's rows that lie in the cell."""
    objects, cells, joint = layout[measured], layout[effect], layout[measured | effect]
    rows = joint.within(objects)
    parts = joint.counts / objects.counts[rows]
    return sparse.csr_array((parts, (rows, joint.within(cells))), shape=(objects.size, cells.size))


def _predicted(case: Scenario, layout: Layout, values: Array) -> tuple[Array, Array, Array]:
    """Each estimate, its error variance, and the object's unshrunk deviation from what it has in common with others."""
    measured, fixed, objects = case.measured, case.fixed, layout[case.measured]
    variances = np.maximum(case.model.raw, 0.0)
    residual = max(variances[-1], _LEAST_RESIDUAL * variances.sum())
    random = zip(layout.lattice.effects[:-1], variances, strict=False)
    ratios = {effect: variance / residual for effect, variance in random if variance and not effect <= fixed}
    predictor = SumPredictor(layout, ratios | {fixed: np.inf})
    found, own = predictor.predict(values), [effect for effect in ratios if case.tells_objects_apart(effect)]
    sums = {effect: _mix(layout, measured, effect) for effect in own if effect <= measured | fixed}
    level = np.full(objects.size, np.average(found.effects[fixed], weights=layout[fixed].counts))
    estimates = sum((weights @ found.effects[effect] for effect, weights in sums.items()), level)
    deviations = objects.means(sum((found.effects[e][layout[e].codes] for e in own), found.residuals))
    return estimates, residual * np.maximum(predictor.sum_variances(sums, measured), 0.0), deviations


def ranked_within(case: Scenario) -> Effect:
    """The effect inside whose cells ranks are given. Strata that together single out each object give none."""
    strata = frozenset[str]().union(*case.strata)
    return frozenset() if strata == case.measured else strata


def _ranks(case: Scenario, layout: Layout, estimates: Array, tolerance: float) -> Array:
    """1 for the highest. Ties share the best of their places."""
    strata = layout[case.measured].within(layout[ranked_within(case)])
    order = np.lexsort((-estimates, strata))
    places, is_first = np.arange(len(order)), np.diff(strata[order], prepend=-1) > 0
    is_lower = is_first | (np.diff(estimates[order], prepend=np.inf) < -tolerance)
    ranks = np.empty_like(places)
    ranks[order] = np.maximum.accumulate(places * is_lower) - np.maximum.accumulate(places * is_first) + 1
    return ranks


def score_table(case: Scenario, observations: Observations) -> pd.DataFrame:
    """A row for each cell of the object. Bands stay on the scale, where its ends are known."""
    layout, response = observations.layout, observations.response
    objects, values = layout[case.measured], response.column(0)
    estimates, variances, deviations = _predicted(case, layout, values)
    reach = reaches(case, variances, deviations, objects.counts)
    is_bounded = response.has_labels or ((values == 0) | (values == 1)).all()
    least, most = (values.min(), values.max()) if is_bounded else (-np.inf, np.inf)
    columns = {
        "n": objects.counts.astype(int),
        "mean": objects.means(values),
        "sem": own_errors(case, layout, observations.levelled(case.fixed).response.column(0)),
        "estimate": estimates,
        "low": np.minimum(np.maximum(estimates - reach, least), estimates),
        "high": np.maximum(np.minimum(estimates + reach, most), estimates),
        "rank": _ranks(case, layout, estimates, _TIE * float(np.ptp(values))),
    }
    return pd.DataFrame(columns)


def verdicts(table: pd.DataFrame, cut: float) -> Array:
    """On which side of the cut the whole band lies or, without bands, the estimate. The cut itself passes."""
    low, high = (table[end].fillna(table["estimate"]).to_numpy() for end in ("low", "high"))
    return np.array([FAIL, CLOSE, PASS], dtype=object)[(low >= cut).astype(int) + (high >= cut)]


def groups_apart(case: Scenario, layout: Layout) -> dict[str, int]:
    """For each facet that the objects cross but do not all link up through: the number of separate groups."""
    from scipy.sparse.csgraph import connected_components

    lattice, found = layout.lattice, dict[str, int]()
    for facet in (facet for facet in case.outside if not lattice.parents[facet] and not layout.balanced):
        levels, objects = layout.of(facet), layout[case.measured]
        links = np.ones(layout.rows, dtype=bool), (levels.codes, levels.codes[objects.member][objects.codes])
        groups = connected_components(sparse.csr_matrix(links, shape=(levels.size,) * 2), directed=False)[0]
        found |= {facet: int(groups)} if groups > 1 else {}
    return found
