"""The error variance of weighted sums of predicted effects: one sum for each object, for all objects at once.

With the absorbed effect taken out, a sum's variance is a part of its own plus l' S⁻¹ l, where S holds the equations
left. That is exact where S is factored, or the objects are few. Otherwise the cells that belong to one object are
eliminated exactly, as is the mean, and only the small remainder, which the shared cells add, is simulated.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from gtheory.design.lattice import Array, Effect
from gtheory.models.effects import Predictor, solve_iteratively

Sums = Mapping[Effect, sparse.csr_array]  # for some effects, the weight of each cell in each object's sum
SOLVES = 40  # a convention: the equations are solved for each object up to this many, and for as many draws beyond
_FEWEST, _PRECISION = 6, 0.02  # conventions: draws stop early once nearly all variances have this relative error
_BATCH = 100_000  # entries held at once
_GATHER = 8  # a convention: the multiplications that looking up one entry is worth


def _quadratic(rows: sparse.csr_array, matrix: Array) -> Array:
    """l' M l for each row l. Rows with equally many entries go together."""
    lengths, found = np.diff(rows.indptr), np.zeros(rows.shape[0])
    for length in np.unique(lengths[lengths > 0]):
        chosen, is_short = np.flatnonzero(lengths == length), _GATHER * length < len(matrix)
        step = max(1, _BATCH // (int(length) ** 2 if is_short else len(matrix)))
        for batch in (chosen[start : start + step] for start in range(0, len(chosen), step)):
            places = rows.indptr[batch, None] + np.arange(length)
            cells, weights = rows.indices[places], rows.data[places]
            if is_short:
                products = np.einsum(
                    "oij,oj->oi", matrix.take(cells[:, :, None] * len(matrix) + cells[:, None, :]), weights
                )
            else:
                products = np.take_along_axis(rows[batch] @ matrix, cells, axis=1)
            found[batch] = np.einsum("oi,oi->o", products, weights)
    return found


class SumPredictor(Predictor):
    def sum_variances(self, sums: Sums, measured: Effect, seed: int = 0) -> Array:
        """Of each object's sum plus the grand mean, as a multiple of the residual variance."""
        mean = self._layout[self._free].counts / self._layout.rows
        totals, others = np.zeros(self._cells.size), np.zeros(len(self._owner))
        if self._free == self._absorbed:
            totals = mean
        else:
            others[self._owner == self._rest.index(self._free)] = mean
        with_mean, level = self._solve(totals, others, mean), others - self._cross.T @ (self._weights * totals)
        shared = sum(weights @ with_mean[effect] for effect, weights in sums.items())
        return self._without_mean(sums, measured, level, seed) + 2 * shared + mean @ with_mean[self._free]

    def _without_mean(self, sums: Sums, measured: Effect, level: Array, seed: int) -> Array:
        """`level` is the grand mean's own l."""
        objects = self._layout.size(measured)
        absorbed, *rest = (
            sums.get(effect, sparse.csr_array((objects, self._layout.size(effect))))
            for effect in (self._absorbed, *self._rest)
        )
        left = sparse.csr_array(sparse.hstack(rest) - absorbed @ sparse.diags(self._weights) @ self._cross)
        own = absorbed.power(2) @ self._weights
        if self.is_direct:
            factor, kept = self._factor
            if not len(kept):
                return own
            lower = np.tril(lapack.dpotri(factor, lower=1)[0])
            return own + _quadratic(left[:, kept], np.ascontiguousarray(lower + np.tril(lower, -1).T))
        if objects <= SOLVES:
            rows = (left[[place]].toarray()[0] for place in range(objects))
            return own + np.array([row @ self._solved(row) for row in rows])
        return self._by_parts(own, left, measured, level, seed)

    def _solved(self, right: Array, only: Array | float = 1.0) -> Array:
        """The solution of the equations left, or of those that `only` marks."""
        name = self._layout.lattice.label(self._rest[0])
        return solve_iteratively(lambda x: only * self._times(only * x), self._diagonal, only * right, right, name)

    @cached_property
    def _priors(self) -> Array:
        return np.maximum(self._gram.diagonal() - self._z.sum(axis=0), 0.0)

    def _drawn_errors(self, rng: np.random.Generator) -> Array:
        """One draw of the errors of the cells left: the solution for a right-hand side whose covariance is S."""
        noise, prior = rng.standard_normal(self._layout.rows), np.maximum(1 / self._weights - self._cells.counts, 0.0)
        totals = self._cells.sums(noise) + np.sqrt(prior) * rng.standard_normal(len(prior))
        others = self._z.T @ noise + np.sqrt(self._priors) * rng.standard_normal(len(self._owner))
        return self._solved(others - self._cross.T @ (self._weights * totals))

    def _by_parts(self, own: Array, left: sparse.csr_array, measured: Effect, level: Array, seed: int) -> Array:
        """`own` plus l' S⁻¹ l for each row of `left`."""
        private = self._private(left, measured)
        exact = np.asarray(private.multiply(left).sum(axis=1)).ravel()

        def shared(errors: Array) -> Array:
            return left @ errors - private @ self._times(errors)

        along = self._solved(level)
        scale, rng = 1 / (level @ along), np.random.default_rng(seed)
        exact, squares = own + exact + scale * shared(along) ** 2, np.zeros(len(own))
        for draws in range(1, SOLVES + 1):
            errors = self._drawn_errors(rng)
            squares += shared(errors - along * scale * (level @ errors)) ** 2
            if draws >= _FEWEST and (squares / draws * (2 / draws) ** 0.5 <= _PRECISION * exact).mean() > 0.99:
                break
        return exact + squares / draws

    def _private(self, left: sparse.csr_array, measured: Effect) -> sparse.csr_array:
        """For each object, the solution for its row of `left` in the equations of its own cells alone."""
        objects, is_apart = self._layout[measured], measured <= self._absorbed
        is_own = np.array([measured <= effect if is_apart else measured == effect for effect in self._rest])
        holder = np.concatenate([self._layout[effect].within(objects) for effect in self._rest])
        cells = np.flatnonzero(only := is_own[self._owner])
        own = sparse.csr_array((np.ones(len(cells)), (holder[cells], cells)), shape=left.shape)
        right = np.asarray(left.multiply(own).sum(axis=0)).ravel()
        # Unless the absorbed cells link them, objects share none of these equations, and one solution serves all.
        solution = self._solved(right, only.astype(float)) if is_apart else right / self._diagonal
        return sparse.csr_array(own @ sparse.diags(solution))
