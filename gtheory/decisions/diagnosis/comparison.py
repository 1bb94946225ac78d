"""A facet's levels compared on what they have in common.

A unit is a cell of all the other facets: for coders, an item. Scores are fitted as unit + level by least squares, so a
level's bias does not depend on which units it happened to get. Noise comes from the residuals. A noisy coder inflates
the residuals of those who share an item, and Grubbs's moment equations take that back out.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout, Partition
from gtheory.errors import EstimationError
from gtheory.responses.response import Response
from gtheory.responses.structure import linked_groups
from gtheory.wording import plural

DENSE_LEVELS = 2_500
MOST_STEPS = 10_000  # levels linked only in a chain need about one step each


class Comparison:
    def __init__(self, layout: Layout, facet: str) -> None:
        lattice = layout.lattice
        self.facet, self.own = facet, lattice.closure([facet])
        self.unit_effect = lattice.top - lattice.inside(facet)
        self.cells = layout[self.unit_effect | self.own]
        self.levels = Partition(self.cells.within(layout[self.own]), layout.size(self.own))
        self.units = Partition(self.cells.within(layout[self.unit_effect]), layout.size(self.unit_effect))
        self.panel = self.units.counts[self.units.codes]
        self.groups = Partition.of(linked_groups(self.levels, self.units), self.levels.size)
        self.compared = self.levels.sums(self.panel > 1)  # the units that each level shares with another
        self.exposure = self.levels.sums(1 - 1 / self.panel)
        self.residual_df = self.cells.size - self.units.size - self.levels.size + self.groups.size
        shape = (self.units.size, self.levels.size)
        self.incidence = sparse.csr_array(
            (np.ones(self.cells.size), (self.units.codes, self.levels.codes)), shape=shape
        )

    @property
    def is_dense(self) -> bool:
        return self.levels.size <= DENSE_LEVELS

    def _system(self, diagonal: Array, unit_weights: Array) -> Array:
        if self.cells.size > 0.05 * self.units.size * self.levels.size:
            incidence = self.incidence.toarray()
            return np.diag(diagonal) + incidence.T @ (unit_weights[:, None] * incidence)
        return np.diag(diagonal) + (self.incidence.T @ sparse.diags(unit_weights) @ self.incidence).toarray()

    def _iterative(self, diagonal: Array, unit_weights: Array) -> Callable[[Array], Array]:
        """Conjugate gradients, scaled by the diagonal, for systems too large to hold."""
        scale = np.maximum(diagonal + self.incidence.T @ unit_weights, 1e-9)

        def solve(right: Array) -> Array:
            solution, left = np.zeros(len(right)), right.copy()
            direction = left / scale
            size = first = (left * direction).sum()
            for _ in range(MOST_STEPS):
                if size <= 1e-12 * first:
                    return solution
                pushed = diagonal * direction + self.incidence.T @ (unit_weights * (self.incidence @ direction))
                step = size / (direction * pushed).sum()
                solution += step * direction
                left -= step * pushed
                size, before = (left**2 / scale).sum(), size
                direction = left / scale + size / before * direction
            raise EstimationError(
                f"The {len(right):,} {plural(self.facet)} overlap too thinly to be compared with each other: "
                f"their biases did not settle in {MOST_STEPS:,} steps. Diagnose a part of the data at a time."
            )

        return solve

    @cached_property
    def _bias_solver(self) -> tuple[Callable[[Array], Array], Array]:
        """The solver, and each bias's variance as a multiple of one cell's."""
        groups, weights = self.groups, -1 / self.units.counts
        if not self.is_dense:
            solve, factor = self._iterative(self.levels.counts, weights), 1 / np.maximum(self.exposure, 1e-9)
            # Each group's totals sum to 0 but for rounding, which would leave the system with no solution.
            return lambda right: solve(right - groups.means(right)[groups.codes]), factor
        peers = groups.counts[groups.codes]
        together = (groups.codes[:, None] == groups.codes) / peers  # fixes each group's mean at 0
        inverse = np.linalg.inv(self._system(self.levels.counts, weights) + together) - together
        return inverse.__matmul__, np.maximum(inverse.diagonal(), 0.0) * peers / np.maximum(peers - 1, 1)

    @property
    def variance_factor(self) -> Array:
        return self._bias_solver[1]

    def fit(self, values: Array) -> tuple[Array, Array]:
        """Each level's bias, and each cell's residual."""
        y = self.cells.means(values)
        y -= self.units.means(y)[self.units.codes]
        bias = self._bias_solver[0](self.levels.sums(y))
        y -= bias[self.levels.codes]
        return bias, y - self.units.means(y)[self.units.codes]

    def label_squares(self, response: Response) -> Array:
        """Each cell's squared distance from its unit's label shares, from sparse counts."""
        rows, categories = response.entries
        span = len(response.categories)
        given = Partition.of(self.cells.codes[rows] * span + categories, self.cells.size * span)
        cell, category = self.cells.codes[rows[given.member]], categories[given.member]
        own, unit = given.counts / self.cells.counts[cell], self.units.codes[cell]
        pooled = Partition.of(unit * span + category, self.units.size * span)
        shares = pooled.sums(own / self.panel[cell])
        norms = np.bincount(unit[pooled.member], shares**2, self.units.size)
        return np.maximum(
            np.bincount(cell, own * (own - 2 * shares[pooled.codes]), self.cells.size) + norms[self.units.codes], 0.0
        )

    def own_noise(self, shared: Array, pooled: float) -> tuple[Array, Array]:
        """Each level's own error variance from its mean squared residual, and how much that magnifies errors.

        Between two coders, disagreement cannot be laid at either's door, so there it stays shared.
        """
        if np.mean(self.panel[self.panel > 1] > 2) < 0.5:
            return shared, np.ones(len(shared))
        weights = np.where(self.units.counts > 1, 1 / self.units.counts**2, 0.0)
        diagonal = self.levels.sums(np.maximum(1 - 2 / self.panel, 0.0)) + 1e-3 * (self.exposure + 1)
        right = np.nan_to_num(shared - pooled) * self.exposure
        solved = (
            np.linalg.solve(self._system(diagonal, weights), right)
            if self.is_dense
            else self._iterative(diagonal, weights)(right)
        )
        return np.where(np.isnan(shared), np.nan, np.maximum(pooled + solved, 0.0)), self.exposure / (
            diagonal + self.incidence.T @ weights
        )
