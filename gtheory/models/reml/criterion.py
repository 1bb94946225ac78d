"""The REML criterion of unbalanced data, with its gradient and average information (Gilmour, Thompson & Cullis 1995).

The inner effects, those that hold one chosen facet, are eliminated block by block. What remains, the outer effects'
levels and the intercept, is factored as one dense matrix. Z, W, C and H are as in blocks.py.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import lapack

from gtheory.core import limits
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.effects import MEAN, indicators
from gtheory.models.reml import cholesky, starts
from gtheory.models.reml.blocks import BatchedBlocks, Eliminated, SingleBlocks, batched_work, single_work
from gtheory.models.reml.optimise import TINY, Point, expected_information
from gtheory.models.threads import threads_for

_LIFT = 1e-8  # the root of machine precision, which balances a one-sided derivative's bias and rounding error
_LEAST_DF = 1e-11  # for each level; degrees of freedom come from a difference of numbers near 1, so fewer are noise
_LIFT_AGAIN = 1e3  # _LIFT / _LEAST_DF, so that a second lift does not overshoot
_KEPT = 1e-6  # of a sum of squares; a difference this large a part of it still has ten digits

# Timed on one core. They only choose between two fits that agree.
_SECONDS_FOR_WORK = 9e-11  # over the two or three evaluations of a fit
_SECONDS_FOR_ENTRY = 2e-8  # to lay the blocks out

_Kind = Literal["single", "all columns", "own columns"]  # SingleBlocks, or BatchedBlocks in either of its two ways


@dataclass(frozen=True)
class Split:
    """One choice of the facet to eliminate, and what it would take."""

    facet: str
    inner: list[Effect]
    outer: list[Effect]
    width: int  # of the dense matrix
    kind: _Kind
    entries: float  # that the blocks hold in memory
    work: float  # of one evaluation

    @property
    def cost(self) -> float:
        """About how many seconds the fit of one column takes. It follows from the layout alone, not from a clock."""
        return _SECONDS_FOR_WORK * self.work + _SECONDS_FOR_ENTRY * self.entries


class _Cost(NamedTuple):
    kind: _Kind
    work: float
    entries: float


def best_split(layout: Layout) -> Split | None:
    """The choice that takes least work. None where every choice is too large to factor."""
    lattice = layout.lattice
    facets = [facet for facet in lattice.named if lattice.closure([facet]) not in (lattice.top, *lattice.dropped)]
    splits = [_split(layout, facet) for facet in facets]
    small = [s for s in splits if s.width - 1 <= limits.REML_DENSE_LEVELS and s.entries <= limits.REML_BLOCK_ENTRIES]
    return min(small, key=lambda split: split.work, default=None)


def _split(layout: Layout, facet: str) -> Split:
    """The quickest way to eliminate a facet, of those that fit in memory if there are any."""
    lattice = layout.lattice
    inner = [effect for effect in lattice.effects[:-1] if facet in effect]
    outer = [effect for effect in lattice.effects[:-1] if facet not in effect]
    width = 1 + sum(layout.size(effect) for effect in outer)
    blocks = layout.of(facet)

    def cells_per_block(effect: Effect) -> Array:
        joint = effect | lattice.closure([facet])
        return blocks.counts if joint == lattice.top else np.bincount(layout[joint].within(blocks)).astype(float)

    heights = np.sum([cells_per_block(effect) for effect in inner], axis=0)
    widths = np.sum([np.ones(blocks.size), *map(cells_per_block, outer)], axis=0)
    by_pairs, as_rows = batched_work(heights, widths, width)
    gram_entries = (heights**2).sum()
    cross_entries = np.where(by_pairs > as_rows, heights * width, widths**2 + heights * widths).sum()
    costs = [
        _Cost("all columns", as_rows.sum(), gram_entries + heights.sum() * width),
        _Cost("own columns", np.minimum(by_pairs, as_rows).sum(), gram_entries + cross_entries),
    ]
    if len(inner) == 1:
        by_pairs, as_row = single_work(widths, width)
        entries = np.where(by_pairs > as_row, width, widths**2 / 2).sum()
        costs.append(_Cost("single", np.minimum(by_pairs, as_row).sum(), entries))
    best = min(costs, key=lambda cost: (cost.entries > limits.REML_BLOCK_ENTRIES, cost.work))
    work = best.work + float(width) ** 3 + 4 * (heights**3).sum()
    return Split(facet, inner, outer, width, best.kind, best.entries, work)


def _upper_gram(layout: Layout, effects: list[Effect]) -> tuple[Array, Array, Array]:
    """The row, column and count of each entry in the upper triangle of W'W, for the indicators W of these effects."""
    firsts = np.cumsum([0, *map(layout.size, effects)])
    rows = []
    columns = []
    counts = []
    for i, j in combinations_with_replacement(range(len(effects)), 2):
        joint = layout[effects[i] | effects[j]]
        rows.append(firsts[i] + joint.within(layout[effects[i]]))
        columns.append(firsts[j] + joint.within(layout[effects[j]]))
        counts.append(joint.counts)
    return np.concatenate(rows), np.concatenate(columns), np.concatenate(counts)


class MixedModel:
    """All that depends on the layout alone, so that many responses can share it."""

    def __init__(self, layout: Layout, split: Split) -> None:
        effects = layout.lattice.effects
        self.layout = layout
        self.work = split.work
        self.inner = [effects.index(effect) for effect in split.inner]
        self.outer = [effects.index(effect) for effect in split.outer]
        self.z, self.z_effect = indicators([layout[effect] for effect in split.inner])
        self.w, self.w_effect = indicators([layout[effect] for effect in [*split.outer, MEAN]])
        z_by_level = self.z.T.tocsr()
        self.cross = z_by_level @ self.w
        self.outer_gram = _upper_gram(layout, [*split.outer, MEAN])
        self.blocks: SingleBlocks | BatchedBlocks
        if split.kind == "single":
            self.blocks = SingleBlocks(layout[split.inner[0]].counts, self.cross)
        else:
            levels = layout.of(split.facet)
            owner = Partition(np.concatenate([layout[effect].within(levels) for effect in split.inner]), levels.size)
            gram = z_by_level @ self.z
            self.blocks = BatchedBlocks(owner, self.z_effect, gram, self.cross, split.kind == "all columns")

    def improved_start(self, y: Array, start: Array) -> Array:
        """A start nearer the optimum, where one can be had for much less than a step."""
        if len(self.inner) != 1 or len(self.outer) != 1 or not starts.is_worthwhile(len(y), len(self.w_effect)):
            return start
        order = [*self.inner, *self.outer, 2]
        first = self._cells(self.inner[0])
        second = self._cells(self.outer[0])
        improved = start.copy()
        improved[order] = starts.swept(first, second, self.cross[:, :-1], y, start[order])
        return improved

    def evaluate(self, y: Array, variances: Array) -> Point | None:
        """The criterion and its derivatives at these variances. None where rounding makes the system indefinite.

        A component at zero is evaluated just above it, where its gradient can be read off, and the criterion is
        carried back along that gradient. "Just above" is measured against the variance of the effect's cell means.
        """
        sizes = self.layout.sizes
        least = _LIFT * sizes * (self.layout.lattice.contains @ (variances / sizes))
        while True:
            with threads_for(len(self.w_effect)):
                evaluated = self._evaluate(y, variances, np.maximum(variances, least))
            if evaluated is None:
                return None
            point, df = evaluated
            # In sparse data an effect can also be hidden by effects that do not contain it.
            is_hidden = (df < _LEAST_DF * sizes) & (least < _LIFT * variances.sum())
            if not is_hidden[:-1].any():
                return point
            least[:-1][is_hidden[:-1]] *= _LIFT_AGAIN

    def _cells(self, place: int) -> Partition:
        return self.layout[self.layout.lattice.effects[place]]

    def _evaluate(self, y: Array, variances: Array, lifted: Array) -> tuple[Point, Array] | None:
        """The point, from the equations at the `lifted` variances; and each effect's effective degrees of freedom."""
        rows = self.layout.rows
        error = variances[-1]
        ratios = lifted[:-1] / error

        # Eliminate the inner effects, and factor what is left.
        try:
            blocks = self.blocks.eliminate(ratios[self.inner])
        except np.linalg.LinAlgError:
            return None
        scale = np.append(np.sqrt(ratios[self.outer]), 1.0)[self.w_effect]
        prior = np.append(scale[:-1] ** -2, 0.0)
        dense = np.negative(blocks.removed, out=blocks.removed)
        dense[self.outer_gram[:2]] += self.outer_gram[2]
        dense[np.diag_indices(len(scale))] += prior
        factor, failed = lapack.dpotrf(dense.T, lower=1, overwrite_a=1, clean=0)
        if failed:
            return None
        log_determinant = blocks.log_determinant + 2 * float(np.log(factor.diagonal() * scale).sum())

        # An effect's working variate gives each row the sum of the residuals in its cell.
        inner, outer, residuals = (part[:, 0] for part in self._fit(blocks, factor, y[:, None]))
        working = np.empty((rows, len(variances)))
        squares = np.empty(len(variances))
        for places, owner, predicted in ((self.inner, self.z_effect, inner), (self.outer, self.w_effect, outer)):
            for number, place in enumerate(places):
                sums = predicted[owner == number] / ratios[place]
                working[:, place] = sums[self._cells(place).codes]
                squares[place] = (sums**2).sum()
        working[:, -1] = residuals
        squares[-1] = (residuals**2).sum()
        average = self._residual_products(blocks, factor, working) / error**3

        # Inverting writes over the factor, so it comes last.
        inverse = cholesky.invert(factor).T
        df = np.zeros(len(variances))
        df[self.outer] = np.bincount(self.w_effect, 1 - inverse.diagonal() * prior)[:-1]
        df[self.inner] = blocks.effective_df(inverse)
        df[-1] = rows - 1 - df[:-1].sum()

        traces = df / lifted
        forms = squares / error**2
        gradient = traces - forms
        criterion = log_determinant + (rows - 1) * np.log(2 * np.pi * error) + forms @ lifted
        criterion -= gradient @ (lifted - variances)
        information, curvature = expected_information(
            (average + average.T) / 2, np.maximum(traces, TINY / lifted), forms, self.layout.sizes
        )
        return Point(variances, float(criterion), gradient, information, curvature), df

    def _absorb(self, blocks: Eliminated, factor: Array, values: Array) -> tuple[Array, Array, Array, Array]:
        """For columns v: Z'v, H times it, what that leaves of W'v, and the outer effects that solve for it."""
        by_z = self.z.T @ values
        applied = blocks.apply(by_z)
        rest = self.w.T @ values - self.cross.T @ applied
        return by_z, applied, rest, cholesky.solve(factor, rest)

    def _fit(self, blocks: Eliminated, factor: Array, values: Array) -> tuple[Array, Array, Array]:
        """The predicted inner and outer effects of each column, and its residuals."""
        by_z, _, _, outer = self._absorb(blocks, factor, values)
        inner = blocks.apply(by_z - self.cross @ outer)
        residuals = self.z @ inner
        np.subtract(values, residuals, out=residuals)
        residuals -= self.w @ outer
        return inner, outer, residuals

    def _residual_products(self, blocks: Eliminated, factor: Array, values: Array) -> Array:
        """The columns' products with their residuals: as a difference, unless it cancels too many digits."""
        by_z, applied, rest, outer = self._absorb(blocks, factor, values)
        whole = values.T @ values
        difference = whole - by_z.T @ applied - rest.T @ outer
        if np.all(difference.diagonal() > _KEPT * whole.diagonal()):
            return difference
        _, _, residuals = self._fit(blocks, factor, values)
        return values.T @ residuals
