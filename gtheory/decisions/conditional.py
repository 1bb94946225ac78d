"""Each object's own absolute error: a G-study of its rows alone (Brennan 1998), for all objects at once.

Inside one object the effects are those of the design with the object's facets held constant. Their components come
from Henderson's method 1, as in `models/anova.py`, with every sum taken by object. Objects with the same pattern of
rows share one inverse.
"""

import numpy as np
import pandas as pd

from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout

_SINGULAR = 1e-10  # a convention: equations whose singular values span more would keep under six digits
_ESTIMABLE = 1e-7  # a convention: the rounding that is allowed in a weight, which is at most 1


def _equations(layout: Layout, measured: Effect, effects: list[Effect], values: Array) -> tuple[Array, Array, Array]:
    """By object: each effect's sum of squares about the mean, its expectation, and its weight in the mean."""
    objects = layout[measured]

    def weight(a: Effect, b: Effect) -> Array:
        cells, outer = layout[a | b], layout[a]
        return np.bincount(cells.within(objects), cells.counts**2 / outer.counts[cells.within(outer)])

    y = values - values[objects.member][objects.codes]  # so that equal scores give exactly 0
    y -= objects.means(y)[objects.codes]
    squares = [np.bincount(layout[a].within(objects), layout[a].sums(y) ** 2 / layout[a].counts) for a in effects]
    of_mean = np.array([weight(measured, b) for b in effects])
    expected = np.array([[weight(a, b) for b in effects] for a in effects]) - of_mean
    return np.transpose(squares), expected.transpose(2, 0, 1), (of_mean / objects.counts).T


def own_errors(case: Scenario, layout: Layout, values: Array) -> Array:
    """Standard errors of the objects' means. NaN where an object's rows cannot show one, as with a single coder."""
    measured = case.measured
    effects = [e for e in dict.fromkeys(effect | measured for effect in layout.lattice.effects) if e != measured]
    squares, expected, weights = _equations(layout, measured, effects, values)
    weights *= [not effect <= measured | case.fixed for effect in effects]
    mixer = np.random.default_rng(0).random(expected.shape[1:])
    pattern, distinct = pd.factorize(np.einsum("oab,ab->o", expected, mixer))
    example = np.empty(len(distinct), dtype=np.intp)
    example[pattern] = np.arange(len(pattern))
    inverse = np.linalg.pinv(expected[example], _SINGULAR)
    seen = inverse @ expected[example]  # the identity, where every component can be estimated
    is_whole = np.abs(seen - np.eye(len(effects))).max(axis=(1, 2)) < _ESTIMABLE
    is_known = np.abs(np.einsum("oa,oab->ob", weights, seen[pattern]) - weights).max(axis=1) < _ESTIMABLE
    terms = weights * np.einsum("oab,ob->oa", inverse[pattern], squares)
    random = [effect - case.fixed for effect in effects]
    parts = terms @ np.array([[own == part for part in dict.fromkeys(random)] for own in random], dtype=float)
    variances = np.where(is_whole[pattern], case.model.truncated(parts).sum(axis=1), parts.sum(axis=1))
    return np.where(is_known, np.sqrt(np.maximum(variances, 0.0)), np.nan)
