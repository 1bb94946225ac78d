"""A facet's levels compared on what they have in common.

A unit is a cell of all the other facets: for coders, an item. Scores are fitted as unit + level by least squares, so a
level's bias does not depend on which units it happened to get. Noise comes from the residuals. A noisy coder inflates
the residuals of those who share an item, and Grubbs's moment equations take that back out.
"""

from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.effects import DIRECT_CELLS, Predictor, solve_iteratively
from gtheory.responses.response import Response
from gtheory.responses.structure import linked_groups

_RIDGE = 1e-3  # a convention: it keeps Grubbs's equations solvable for levels that only meet in pairs


class Comparison:
    """A cell is one level on one unit. `levels` and `units` group the cells, and `groups` the linked levels."""

    def __init__(self, layout: Layout, facet: str, unit: Effect | None = None) -> None:
        lattice = layout.lattice
        self.facet, self.own = facet, lattice.closure([facet])
        self.unit_effect = unit or lattice.top - lattice.inside(facet)
        self.cells = layout[self.unit_effect | self.own]
        self._layout = layout if self.unit_effect | self.own == lattice.top else layout.take(self.cells.member)
        self.levels, self.units = self._layout[self.own], self._layout[self.unit_effect]
        self.panel = self.units.counts[self.units.codes]  # the number of levels on each cell's unit
        self.groups = Partition.of(linked_groups(self.levels, self.units), self.levels.size)
        self.compared = self.levels.sums(self.panel > 1)  # the units that each level shares with another
        self.exposure = self.levels.sums(1 - 1 / self.panel)  # each level's degrees of freedom once units are fitted
        self.residual_df = self.cells.size - self.units.size - self.levels.size + self.groups.size
        self.is_direct = self.levels.size <= DIRECT_CELLS

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._layout, {self.unit_effect: np.inf, self.own: np.inf}, DIRECT_CELLS * self.is_direct)

    @cached_property
    def variance_factor(self) -> Array:
        """Each bias's variance as a multiple of one cell's. Among very many levels, the others are taken as known.

        For k linked levels, it is the variance of the distance from their mean, times k / (k - 1).
        """
        if not self.is_direct:
            return 1 / np.maximum(self.exposure, 1e-9)
        groups, peers = self.groups, self.groups.counts[self.groups.codes]
        with_mean = self._predictor.error_covariances(self.own, 1 / peers)
        variances = self._predictor.error_variances(self.own) - 2 * with_mean + groups.means(with_mean)[groups.codes]
        return np.maximum(variances, 0.0) * peers / np.maximum(peers - 1, 1)

    def fit(self, means: Array) -> tuple[Array, Array]:
        """From the cells' means: each level's distance from the mean of its group, and each cell's residual."""
        found = self._predictor.predict(means - self.units.means(means)[self.units.codes])  # so a tie gives exactly 0
        effects = found.effects[self.own]
        return effects - self.groups.means(effects)[self.groups.codes], found.residuals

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

        On a unit of n levels, a level's expected squared residual is (1 - 2/n) times its own variance, plus the sum of
        all n variances over n². Summed over its units, that gives one equation for each level.
        Between two coders, disagreement cannot be laid at either's door, so there it stays shared.
        """
        levels, units = self.levels, self.units
        if np.mean(self.panel[self.panel > 1] > 2) < 0.5:
            return shared, np.ones(len(shared))
        weights = np.where(units.counts > 1, 1 / units.counts**2, 0.0)
        own = levels.sums(np.maximum(1 - 2 / self.panel, 0.0)) + _RIDGE * (self.exposure + 1)
        diagonal, right = own + levels.sums(weights[units.codes]), np.nan_to_num(shared - pooled) * self.exposure

        def expected(variances: Array) -> Array:
            return own * variances + levels.sums((weights * units.sums(variances[levels.codes]))[units.codes])

        excess = solve_iteratively(expected, diagonal, right, right, self.facet)
        return np.where(np.isnan(shared), np.nan, np.maximum(pooled + excess, 0.0)), self.exposure / diagonal
