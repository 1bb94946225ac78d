"""Which intervals are too wide to say anything or rest on few levels, and what data would mend them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.projection import SEMS, interval_limits
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.models.intervals.draws import limits_of
from gtheory.models.intervals.sample_size import IsNarrowEnough, LargerStudy, few_levels, required_sizes
from gtheory.models.model import Model
from gtheory.render.caveats import Caveat, Lack


class _Widths(NamedTuple):
    """Conventions for the width of an interval."""

    too_wide: float  # past this it says nothing
    useful: float  # a larger study should bring it to this


_COEFFICIENT = _Widths(2 / 3, 0.4)
_PERCENTAGE = _Widths(200 / 3, 40.0)
_VARIANCE = _Widths(3.0, 1.0)  # in multiples of the total variance


def _total_variance(model: Model) -> float:
    return float(np.maximum(model.raw, 0.0).sum()) or np.nan


def _lack(
    model: Model, suspects: Iterable[Effect], is_enough: IsNarrowEnough, fixed: Effect, given: Effect, measured: Effect
) -> Lack:
    """Find a larger study that passes `is_enough`, and the facets that could be fixed in place of growing."""
    lattice = model.lattice
    larger = required_sizes(model, suspects, is_enough, fixed, given)
    parents = {facet: lattice.label(lattice.parents[facet]) for facet in larger.has if lattice.parents[facet]}
    random = lattice.top - fixed - measured
    fewest_random = 1 if measured else 2  # one for the error and, if none is named, one to be the object
    fixable = []
    if len(random) > fewest_random:
        fixable = [facet for facet in larger.needs if facet in random and lattice.parents[facet] <= fixed]
    return Lack(larger.short, larger.has, larger.needs, parents, fixable)


def _weakest_effect(model: Model, value: Callable[[Array], Array], fixed: Effect, given: Effect) -> Effect:
    """Return the effect whose uncertainty moves `value` most."""
    assert model.confidence is not None
    return model.most_uncertain(value, (1 + model.confidence) / 2, fixed, given)


def _of_effects(
    model: Model,
    convention: _Widths,
    effects: Sequence[Effect],
    widths: Array,
    values: Callable[[Array], Array],
    case: Scenario | None = None,
    given: Effect = frozenset(),
) -> list[Caveat]:
    """Return a caveat for each effect. `values` gives a column for each, in the unit of their intervals' `widths`."""
    fixed = case.fixed if case else frozenset()
    given = case.given if case else given
    measured = case.measured if case else frozenset()
    is_too_wide = widths > convention.too_wide

    def is_enough(draws: Array, _: Array) -> bool:
        estimates = values(model.estimates)[is_too_wide]
        low, high = limits_of(values(draws)[:, is_too_wide], estimates, model.confidence or 0)
        return bool((high - low <= convention.useful).all())

    lack = None
    if is_too_wide.any():
        widest = int(np.nanargmax(widths))
        weakest = _weakest_effect(model, lambda estimates: values(estimates)[..., widest], fixed, given)
        lack = _lack(model, [weakest, *compress(effects, is_too_wide)], is_enough, fixed, given, measured)

    marks = []
    for effect, width in zip(effects, widths, strict=True):
        if lack and width > convention.too_wide:
            own_facets = [facet for facet in lack.short if facet in effect]
            marks.append(Caveat({}, lack, own_facets or lack.short))
        elif np.isfinite(width):
            marks.append(Caveat(few_levels(model, effect - fixed - given, measured)))
        else:
            marks.append(Caveat())
    return marks


def of_components(model: Model, low: Array, high: Array) -> list[Caveat]:
    """Return a caveat for the interval of each variance component."""
    total = _total_variance(model)
    widths = (high - low) / total
    return _of_effects(model, _VARIANCE, model.lattice.effects, widths, lambda values: model.truncated(values) / total)


def of_sources(
    model: Model,
    case: Scenario | None,
    effects: Sequence[Effect],
    table: pd.DataFrame,
    shares: Callable[[Array], Array],
    given: Effect,
) -> list[Caveat]:
    """Return a caveat for each effect's share in `table`, which `shares` works out from the estimates."""
    widths = (table["high"] - table["low"]).to_numpy(float)
    return _of_effects(model, _PERCENTAGE, effects, widths, shares, case, given)


def few_levels_of(case: Scenario) -> Caveat:
    """Return the caveat on a projection's interval that rests on few levels of a facet that it draws, if any."""
    random = set(case.model.lattice.named) - case.fixed - case.given
    return Caveat(few_levels(case.model, random, case.measured))


def scarcest_facet(case: Scenario, coefficient: str) -> str:
    """Return the facet of which twice the levels in the pilot would narrow the coefficient's interval most."""
    larger = LargerStudy(case.model, case.fixed, case.given)

    def width(facet: str) -> float:
        low, high = interval_limits(case, larger.draws({facet: 2.0}))[coefficient]
        return high - low

    return min(larger.random, key=width)


def _figure(case: Scenario, name: str, estimates: Array) -> Array:
    """Return what is moved to find a column's weakest effect. For Phi(lambda) it is dependability, with its error."""
    if name in SEMS:
        weights = case.weights.relative if name == "relative_sem" else case.weights.absolute
        return case.total(estimates, weights)[..., 0]
    return case.coefficient(estimates, case.weights, name.removeprefix("cut_"))[..., 0]


def of_projections(
    cases: Sequence[Scenario], table: pd.DataFrame, names: Iterable[str], cut: float | None = None
) -> dict[str, list[Caveat]]:
    """Return a caveat for each row of the columns in `names`, which are all coefficients or all SEMs.

    `cases` are the designs of the first rows. One larger study is sought for them all, which will do for the first, the
    last and the widest of each column's intervals that say nothing.
    """
    names = list(names)
    scenario = cases[0]
    model = scenario.model
    is_sem = names[0] in SEMS
    convention = _VARIANCE if is_sem else _COEFFICIENT

    def width(low: Array | float, high: Array | float) -> Array:
        if is_sem:
            return (np.square(high) - np.square(low)) / _total_variance(model)
        return np.subtract(high, low)

    widths = {}
    to_mend: list[tuple[Scenario, str]] = []
    for name in names:
        values, low, high = table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float).T
        widths[name] = np.where(np.isfinite(values), width(low, high), np.nan)
        rows = np.flatnonzero(widths[name][: len(cases)] > convention.too_wide)
        if len(rows):
            widest = rows[widths[name][rows].argmax()]
            to_mend += [(cases[row], name) for row in sorted({rows[0], rows[-1], widest})]

    rough = few_levels_of(scenario)
    uninformative = rough
    if to_mend:
        of_mean = None if cut is None else scenario.mean_weights

        def is_enough(draws: Array, growth: Array) -> bool:
            grown = None if of_mean is None else of_mean / growth
            intervals = (interval_limits(case, draws, cut, grown)[name] for case, name in to_mend)
            return all(width(low, high) <= convention.useful for low, high in intervals)

        figures = [partial(_figure, case, name) for case, name in to_mend]
        suspects = [_weakest_effect(model, figure, scenario.fixed, scenario.given) for figure in figures]
        lack = _lack(model, suspects, is_enough, scenario.fixed, scenario.given, scenario.measured)
        uninformative = Caveat({}, lack, lack.short)

    def caveat(of_width: float) -> Caveat:
        if of_width > convention.too_wide:
            return uninformative
        return rough if np.isfinite(of_width) else Caveat()

    return {name: list(map(caveat, widths[name])) for name in names}
