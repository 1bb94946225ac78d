"""The required sample size: which facets have too few levels for an interval to say anything, and how many would do.

A larger study is imagined in which today's estimates come out again, and each new level is observed as often as the
present ones. Its mean squares vary as independent χ². Where the model's own draws show that a mean square is less
certain than its degrees of freedom imply, the same part of them is lost in the larger study. What comes from
drawing the coders, (6) and (7) of the sampling model, shrinks only with more coders.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np

from gtheory.design.lattice import Array, Effect
from gtheory.models.intervals.draws import DRAWS
from gtheory.models.intervals.sampling import held_effects
from gtheory.models.model import Model
from gtheory.models.sizes import FEW_LEVELS, Sizes, balanced_mix, degrees_of_freedom

# These are conventions. They decide what is said, and no estimate or limit.
_FEW_OBJECTS = 20
_ROUND = sorted({round(m * 10**power) for m in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8) for power in range(11)})
_STEPS = 14  # round numbers that are tried above a facet's size, which reach about 25 times it
_MOST_VALUES = 120_000  # draws times effects, which keeps the search quick in designs of many facets

# From draws, and the factor by which each effect's cells have grown, to whether the intervals are narrow enough.
IsNarrowEnough = Callable[[Array, Array], bool]


@dataclass(frozen=True)
class RequiredSizes:
    """The sizes that a study has and needs. Where a facet is nested, they are for each parent."""

    short: Sequence[str]  # the facets that are most to blame
    has: Mapping[str, float]  # of the facets that must grow
    needs: Mapping[str, int]  # all of them together; empty if no study within the search would do


def few_levels(model: Model, facets: Iterable[str], measured: Effect = frozenset()) -> dict[str, float]:
    """The counts, of these random facets or of the objects, that are too small for an interval to keep its level.

    Where no object is named, it is taken to be the facet with most levels.
    """
    sizes = model.sizes
    if sizes is None or model.confidence is None:
        return {}
    lattice = model.lattice
    few = [facet for facet in lattice.named if facet in facets and sizes.levels(facet) < FEW_LEVELS]
    objects = lattice.closure(measured or [max(lattice.named, key=sizes.levels)])
    if sizes.count(objects) < _FEW_OBJECTS:
        few += lattice.primaries(objects)
    return {facet: sizes.levels(facet) for facet in few}


class LargerStudy:
    """The draws that a study would have with more levels. The model must have sizes and draws."""

    def __init__(self, model: Model, fixed: Effect, given: Effect) -> None:
        draws = model.draws(fixed, given)
        assert model.sizes is not None and draws is not None
        self.sizes = model.sizes
        self.variances = np.maximum(model.raw, 0.0)
        self.efficiency = _efficiency(self.sizes, draws)
        self.coder_shares = model.coder_shares(fixed, given)
        self.is_held = held_effects(model.lattice, fixed, given)
        free = [facet for facet in model.lattice.named if facet not in fixed | given]
        self.random = sorted(free, key=self.sizes.levels)

    def growth(self, factors: Mapping[str, float]) -> Array:
        """The factor by which each effect's cells grow, when the facets grow by theirs."""
        return np.array([prod(factors.get(facet, 1.0) for facet in effect) for effect in self.sizes.lattice.effects])

    def draws(self, factors: Mapping[str, float]) -> Array:
        lattice = self.sizes.lattice
        cells = self.sizes.cells * self.growth(factors)
        mix = balanced_mix(lattice, cells)
        df_now = np.maximum(degrees_of_freedom(lattice, self.sizes.cells), 1.0)
        df_then = np.maximum(degrees_of_freedom(lattice, cells), 1.0)
        variance_left = (1 - sum(self.coder_shares.values())) * df_now / df_then
        for facet, share in self.coder_shares.items():
            variance_left += share / prod(factors.get(own, 1.0) for own in lattice.closure([facet]))
        df = np.maximum(df_now * self.efficiency / variance_left, 1.0)
        mean_squares = df / _chi_squares(tuple(df)) * (mix @ self.variances)
        return np.where(self.is_held, self.variances, mean_squares @ np.linalg.inv(mix).T)


@lru_cache(maxsize=32)
def _chi_squares(df: tuple[float, ...]) -> Array:
    """Seeded draws, with a column for each of `df`. They are slow, and the searches try much the same sizes."""
    shape = (min(DRAWS, _MOST_VALUES // len(df)), len(df))
    return np.random.default_rng(0).chisquare(df, shape)


def required_sizes(
    model: Model,
    suspects: Iterable[Effect],
    is_enough: IsNarrowEnough,
    fixed: Effect = frozenset(),
    given: Effect = frozenset(),
) -> RequiredSizes:
    """The least round sizes at which the intervals are narrow enough. The model must have sizes and draws.

    Of the facets that would do alone, the one that has to grow least is taken. Failing that, the smallest facet of each
    of the `suspects` is enlarged, and then all. The `fixed` and the `given` facets keep their sizes.
    """
    lattice = model.lattice
    larger = LargerStudy(model, fixed, given)
    sizes = larger.sizes
    random = larger.random
    smallest = [next((facet for facet in random if facet in effect), random[0]) for effect in suspects]
    blamed = list(dict.fromkeys(smallest))
    candidates = {facet: _candidate_sizes(sizes, facet) for facet in random}

    def will_do(steps: Mapping[str, int]) -> bool:
        """Whether it is enough to take each facet so many steps up its candidate sizes."""
        if not any(steps.values()):
            return False
        factors = {facet: candidates[facet][step] / sizes.size(facet) for facet, step in steps.items()}
        return is_enough(larger.draws(factors), larger.growth(factors))

    def least_steps(facets: Sequence[str], others: Mapping[str, int], most: int) -> dict[str, int]:
        """The fewest steps that will do, when the `facets` move together and the `others` are held."""
        tried = [{**others, **dict.fromkeys(facets, step)} for step in range(most + 1)]
        return tried[bisect_left(tried, True, hi=most, key=will_do)]

    def alone(facet: str) -> int:
        return int(candidates[facet][least_steps([facet], {}, _STEPS)[facet]])

    if enough := {facet: alone(facet) for facet in random if will_do({facet: _STEPS})}:
        least = min(enough, key=lambda facet: enough[facet] / sizes.size(facet))
        return RequiredSizes([least], {least: sizes.size(least)}, {least: enough[least]})

    for facets in (blamed, list(dict.fromkeys(blamed + random))):
        if not will_do(dict.fromkeys(facets, _STEPS)):
            continue
        steps = least_steps(facets, {}, _STEPS)
        if len(facets) > 1:  # take back what each can spare
            for facet in reversed(facets):
                steps = least_steps([facet], steps, steps[facet])
        needs = {facet: int(candidates[facet][steps[facet]]) for facet in lattice.named if steps.get(facet)}
        short = [facet for facet in needs if facet in blamed] or list(needs)
        return RequiredSizes(short, {facet: sizes.size(facet) for facet in needs}, needs)
    return RequiredSizes(blamed, {facet: sizes.size(facet) for facet in blamed}, {})


def _candidate_sizes(sizes: Sizes, facet: str) -> list[float]:
    """A facet's present size, then the larger round ones that give it at least `FEW_LEVELS` levels in all."""
    size = sizes.size(facet)
    levels = sizes.levels(facet)
    return [size, *(n for n in _ROUND if n > size and n / size * levels >= FEW_LEVELS)]


def _efficiency(sizes: Sizes, draws: Array) -> Array:
    """The part of its degrees of freedom that each mean square is worth, by the upper half of its draws."""
    from scipy.special import chdtri

    df = np.maximum(degrees_of_freedom(sizes.lattice, sizes.cells), 1.0)
    mean_squares = draws @ balanced_mix(sizes.lattice, sizes.cells).T
    middle, upper = np.quantile(mean_squares, [0.5, 0.9], axis=0)
    seen = np.log(np.divide(upper, middle, out=np.ones(len(df)), where=middle > 0))
    nominal = np.log(chdtri(df, 0.5) / chdtri(df, 0.9))
    return (nominal / np.maximum(seen, nominal)) ** 2
