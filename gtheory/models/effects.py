"""The predicted effect of every cell, and the variance of its error, from the mixed-model equations (Henderson 1975).

With Z the rows-by-cells indicators of the effects, the predictions u solve (Z'Z + Λ) u = Z'y. Λ is diagonal, and holds
1 / ratio, where an effect's ratio is its variance over the residual's. A finite ratio gives the best linear unbiased
prediction, and an infinite one gives least squares. The inverse of Z'Z + Λ, times the residual variance, is the
covariance of the predictions' errors.

The effect with most cells has a diagonal block, so it is absorbed at no cost however large it is. That leaves the
reduced equations S, for the cells of the other effects. They are factored if they are few, and solved by conjugate
gradients if not.

The mean is always fitted freely: as the empty effect, or as part of another free effect. Two free effects can trade a
constant, so only their residuals, and the differences between cells that the data link, mean anything.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import signature

import numpy as np
import scipy  # which loads linalg when that is first used
from scipy import sparse

from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.anova import centred
from gtheory.models.threads import threads_for

MEAN: Effect = frozenset()
DIRECT_CELLS = 2_500  # their matrix takes 50 MB, and about a second to invert
_MOST_DIRECT = 300  # cells, for `deviations`, which would use a large factor only once
_LEAST_NOISE = 1e-12  # of all variance: rounding
MOST_STEPS = 10_000  # levels linked only in a chain need about one step each
_ROUNDING = 1e-12  # of a sum's terms: thousands of times machine precision, since long sums gather error

# Conventions for the simulated part of a sum's variance.
_MOST_SOLVES = 40  # the equations are solved for each object up to this many, and for as many draws beyond
_FEWEST_DRAWS = 6
_PRECISION = 0.02  # draws stop early once nearly all variances have this relative error

# These affect only speed and memory.
_DENSE = 0.05  # the share of a row's entries filled above which a dense product is the quicker
_LOOKUP_COST = 8  # the multiplications that looking up one entry is worth
_PRODUCT_ENTRIES = 4_000_000  # held at once in a matrix product
_LOOKUP_ENTRIES = 100_000  # held at once where entries are looked up

Sums = Mapping[Effect, sparse.csr_array]  # for some effects, the weight of each cell in each object's sum


@dataclass(frozen=True)
class Prediction:
    effects: dict[Effect, Array]  # a value for each cell
    residuals: Array


def indicators(parts: Sequence[Partition]) -> tuple[sparse.csr_array, Array]:
    """The rows-by-cells matrix of several partitions side by side, and the partition of each cell."""
    sizes = [part.size for part in parts]
    columns = (np.column_stack([part.codes for part in parts]) + np.cumsum([0, *sizes[:-1]])).astype(np.int32)
    starts = np.arange(0, columns.size + 1, len(parts), dtype=np.int32)
    matrix = sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), shape=(len(columns), sum(sizes)))
    return matrix, np.repeat(np.arange(len(parts)), sizes)


@threads_for()
def solve_iteratively(times: Callable[[Array], Array], diagonal: Array, right: Array, terms: Array, of: str) -> Array:
    """Solve times(x) = right by conjugate gradients, to within the rounding of the `terms` summed into `right`.

    `of` names the facet that x stands for, in case of a refusal.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    scale = np.linalg.norm(terms)
    if not scale:
        return np.zeros(len(right))
    matrix = LinearOperator((len(right), len(right)), times, dtype=float)
    preconditioner = sparse.diags(1 / diagonal)
    relative = {"rtol" if "rtol" in signature(cg).parameters else "tol": 0.0}  # renamed in SciPy 1.12
    solution, failed = cg(matrix, right / scale, M=preconditioner, atol=_ROUNDING, maxiter=MOST_STEPS, **relative)
    if failed:
        raise Refusal("thin_overlap", facet=of, levels=len(right), steps=MOST_STEPS)
    return solution * scale


class Predictor:
    """The equations of a layout, which many columns of values can share. An effect with a ratio of 0 predicts 0."""

    def __init__(self, layout: Layout, ratios: Mapping[Effect, float], most_direct: int = DIRECT_CELLS) -> None:
        self._layout = layout
        self._wanted = list(ratios)
        self._free = next((effect for effect, ratio in ratios.items() if ratio == np.inf), MEAN)
        prior = {effect: 1 / ratio for effect, ratio in ratios.items() if ratio > 0}  # Λ
        prior[self._free] = 0.0

        self._absorbed, *rest = sorted(prior, key=layout.size, reverse=True)
        self._cells = layout[self._absorbed]
        self._weights = 1 / (self._cells.counts + prior[self._absorbed])  # the inverse of its diagonal block

        self._rest = rest or [MEAN]
        self._z, self._owner = indicators([layout[effect] for effect in self._rest])
        self._cross = indicators([self._cells])[0].T.tocsr() @ self._z  # rows in each absorbed and each other cell
        self._gram = self._z.T.tocsr() @ self._z
        self._gram += sparse.diags(np.array([prior.get(effect, 0.0) for effect in self._rest])[self._owner])
        self.is_direct = len(self._owner) <= most_direct

    def predict(self, values: Array) -> Prediction:
        """The predicted effects of these values, and what they leave."""
        y = centred(values)
        totals = self._z.T @ y
        terms = totals if self.is_direct else self._z.T @ np.abs(y)
        effects = self._solve(self._cells.sums(y), totals, terms)
        for effect, predicted in effects.items():
            y -= predicted[self._layout[effect].codes]
        effects[self._free] += values.mean()
        return Prediction(effects, y)

    def covariances_with(self, weights: Mapping[Effect, Array]) -> dict[Effect, Array]:
        """The covariance of each cell's error with a weighted sum of cells' errors, over the residual variance."""
        absorbed, others = zip(*(self._right_side(effect, own) for effect, own in weights.items()), strict=True)
        return self._solve(np.sum(absorbed, axis=0), np.sum(others, axis=0), np.concatenate(list(weights.values())))

    @threads_for()
    def error_variances(self, effect: Effect) -> Array:
        """The variance of each prediction's error, over the residual variance.

        Exact where `is_direct`. Otherwise the errors of the cells that are not absorbed are taken as independent. That
        is close for a shrunk effect with many cells, and too small for one with few, which shares the mean's error.
        """
        if effect != self._absorbed and effect not in self._rest:
            return np.zeros(self._layout.size(effect))
        root = None
        if self.is_direct:
            factor, kept = self._cholesky
            variances = np.zeros(len(self._owner))
            if len(kept):
                root = scipy.linalg.lapack.dtrtri(factor, lower=1)[0]
                root[~np.tri(len(kept), dtype=bool)] = 0.0  # the inverse of S is root' root
                variances[kept] = np.einsum("ij,ij->j", root, root)
        else:
            variances = 1 / self._diagonal
        if effect != self._absorbed:
            return variances[self._owner == self._rest.index(effect)]

        if root is None:
            from_others = self._cross.power(2) @ variances
        else:
            cross = self._cross[:, kept]
            step = max(1, _PRODUCT_ENTRIES // len(kept))
            batches = (cross[start : start + step] @ root.T for start in range(0, self._cells.size, step))
            from_others = np.concatenate([np.einsum("ij,ij->i", batch, batch) for batch in batches])
        return self._weights + self._weights**2 * from_others

    @cached_property
    @threads_for()
    def _cholesky(self) -> tuple[Array, Array]:
        """The pivoted Cholesky factor of S, and the cells in it. The others are redundant, and predicted as 0."""
        cross = sparse.diags(np.sqrt(self._weights)) @ self._cross
        is_wide = np.diff(cross.indptr) > _DENSE * cross.shape[1]  # such as an item that every coder labels
        narrow = cross[np.flatnonzero(~is_wide)]
        wide = cross[np.flatnonzero(is_wide)].toarray()
        removed = (narrow.T.tocsr() @ narrow).toarray()
        removed += wide.T @ wide
        least = _ROUNDING * self._layout.rows
        reduced = self._gram.toarray() - removed
        factor, order, rank, _ = scipy.linalg.lapack.dpstrf(reduced.T, tol=least, lower=1, overwrite_a=1)
        rank = int((factor.diagonal()[:rank] ** 2 > least).sum())  # LAPACK does not test the first pivot
        return np.asfortranarray(factor[:rank, :rank]), order[:rank] - 1

    @cached_property
    def _diagonal(self) -> Array:
        """The diagonal of S. A cell that the absorbed effect makes redundant has 0 there, and keeps its count."""
        whole = self._gram.diagonal()
        reduced = whole - self._cross.power(2).T @ self._weights
        return np.where(reduced > _ROUNDING * self._layout.rows, reduced, whole)

    def _times(self, x: Array) -> Array:
        """S times x."""
        return self._gram @ x - self._cross.T @ (self._weights * (self._cross @ x))

    def _right_side(self, effect: Effect, weights: Array) -> tuple[Array, Array]:
        """A right-hand side that is `weights` in one effect's cells and 0 elsewhere: its absorbed part and the rest."""
        others = np.zeros(len(self._owner))
        if effect == self._absorbed:
            return weights, others
        if effect in self._rest:
            others[self._owner == self._rest.index(effect)] = weights
        return np.zeros(self._cells.size), others

    def _reduced(self, absorbed: Array, others: Array) -> Array:
        """The right-hand side of S, from the two parts of that of the full equations."""
        return others - self._cross.T @ (self._weights * absorbed)

    def _solve(self, absorbed: Array, others: Array, terms: Array) -> dict[Effect, Array]:
        """Solve the full equations, given the two parts of their right-hand side. `others` was summed from `terms`."""
        right = self._reduced(absorbed, others)
        if self.is_direct:
            factor, kept = self._cholesky
            solution = np.zeros(len(others))
            if len(kept):
                solution[kept] = scipy.linalg.lapack.dpotrs(factor, right[kept], lower=1)[0]
        else:
            facet = self._layout.lattice.label(self._rest[0])
            solution = solve_iteratively(self._times, self._diagonal, right, terms, facet)
        effects = {effect: np.zeros(self._layout.size(effect)) for effect in self._wanted}
        for place, effect in enumerate(self._rest):
            effects[effect] = solution[self._owner == place]
        effects[self._absorbed] = self._weights * (absorbed - self._cross @ solution)
        return effects


class SumPredictor(Predictor):
    """Adds the error variance of weighted sums of predicted effects: one sum for each object, for all objects at once.

    With the absorbed effect taken out, a sum's variance is a part of its own plus l' S⁻¹ l, where l is its row of
    reduced weights. That is exact where S is factored, or the objects are few. Otherwise the cells that belong to one
    object are eliminated exactly, as is the mean, and only the small remainder from the shared cells is simulated.
    """

    def sum_variances(self, sums: Sums, measured: Effect, places: Array | None = None) -> Array:
        """The error variance of each object's sum, over the residual variance.

        Where a part is simulated, the rows take their random numbers in the order of their `places`.
        """
        objects = self._layout.size(measured)
        absorbed, *rest = (
            sums.get(effect, sparse.csr_array((objects, self._layout.size(effect))))
            for effect in (self._absorbed, *self._rest)
        )
        rows = sparse.csr_array(sparse.hstack(rest) - absorbed @ sparse.diags(self._weights) @ self._cross)
        own = absorbed.power(2) @ self._weights
        if self.is_direct:
            factor, kept = self._cholesky
            if not len(kept):
                return own
            lower = np.tril(scipy.linalg.lapack.dpotri(factor, lower=1)[0])
            inverse = np.ascontiguousarray(lower + np.tril(lower, -1).T)
            return own + _quadratic_forms(rows[:, kept], inverse)
        if objects <= _MOST_SOLVES:
            dense_rows = (rows[[place]].toarray()[0] for place in range(objects))
            return own + np.array([row @ self._solve_reduced(row) for row in dense_rows])
        return self._partly_simulated(own, rows, measured, np.arange(self._layout.rows) if places is None else places)

    def _solve_reduced(self, right: Array, only: Array | float = 1.0) -> Array:
        """The solution of S, or of those of its equations that `only` marks with 1."""
        facet = self._layout.lattice.label(self._rest[0])
        return solve_iteratively(lambda x: only * self._times(only * x), self._diagonal, only * right, right, facet)

    @cached_property
    def _priors(self) -> Array:
        """Λ for the cells that are not absorbed."""
        return np.maximum(self._gram.diagonal() - self._z.sum(axis=0), 0.0)

    def _drawn_errors(self, rng: np.random.Generator, places: Sequence[Array]) -> Array:
        """One draw of the errors of the cells in S: the solution for a right-hand side whose covariance is S.

        `places` are those of the rows, of the absorbed cells, and of each other effect's cells.
        """
        noise, of_absorbed, *of_rest = (rng.standard_normal(len(own))[own] for own in places)
        prior = np.maximum(1 / self._weights - self._cells.counts, 0.0)
        absorbed = self._cells.sums(noise) + np.sqrt(prior) * of_absorbed
        others = self._z.T @ noise + np.sqrt(self._priors) * np.concatenate(of_rest)
        return self._solve_reduced(self._reduced(absorbed, others))

    def _partly_simulated(self, own: Array, rows: sparse.csr_array, measured: Effect, places: Array) -> Array:
        """`own` plus l' S⁻¹ l for each l in `rows`."""
        private = self._own_cell_solutions(rows, measured)
        from_own_cells = np.asarray(private.multiply(rows).sum(axis=1)).ravel()

        def shared(errors: Array) -> Array:
            """The error of each sum that its own cells do not account for."""
            return rows @ errors - private @ self._times(errors)

        mean = self._layout[self._free].counts / self._layout.rows  # the grand mean's weights
        mean_row = self._reduced(*self._right_side(self._free, mean))
        with_mean = self._solve_reduced(mean_row)
        precision = 1 / (mean_row @ with_mean)
        exact = own + from_own_cells + precision * shared(with_mean) ** 2

        rng = np.random.default_rng(0)
        of_absorbed = _cell_places(self._cells, places)
        of_rest = [_cell_places(self._layout[effect], places) for effect in self._rest]
        squares = np.zeros(len(own))
        for draws in range(1, _MOST_SOLVES + 1):
            errors = self._drawn_errors(rng, [places, of_absorbed, *of_rest])
            squares += shared(errors - with_mean * precision * (mean_row @ errors)) ** 2
            is_precise = squares / draws * (2 / draws) ** 0.5 <= _PRECISION * exact
            if draws >= _FEWEST_DRAWS and is_precise.mean() > 0.99:
                break
        return exact + squares / draws

    def _own_cell_solutions(self, rows: sparse.csr_array, measured: Effect) -> sparse.csr_array:
        """For each object, the solution for its row in the equations of its own cells alone."""
        objects = self._layout[measured]
        is_apart = measured <= self._absorbed
        is_own_effect = np.array([measured <= effect if is_apart else measured == effect for effect in self._rest])
        is_own_cell = is_own_effect[self._owner]
        cells = np.flatnonzero(is_own_cell)
        object_of = np.concatenate([self._layout[effect].within(objects) for effect in self._rest])
        own = sparse.csr_array((np.ones(len(cells)), (object_of[cells], cells)), shape=rows.shape)
        right = np.asarray(rows.multiply(own).sum(axis=0)).ravel()
        # Unless the absorbed cells link them, objects share none of these equations, and one solution serves all.
        solution = self._solve_reduced(right, is_own_cell.astype(float)) if is_apart else right / self._diagonal
        return sparse.csr_array(own @ sparse.diags(solution))


def _cell_places(cells: Partition, places: Array) -> Array:
    """Each cell's place, when the cells are ordered by the first of their rows' `places`."""
    first = np.full(cells.size, len(places))
    np.minimum.at(first, cells.codes, places)
    return np.argsort(np.argsort(first))


def _quadratic_forms(rows: sparse.csr_array, matrix: Array) -> Array:
    """l' M l for each row l. Rows with equally many entries go together."""
    lengths = np.diff(rows.indptr)
    forms = np.zeros(rows.shape[0])
    for length in np.unique(lengths[lengths > 0]):
        chosen = np.flatnonzero(lengths == length)
        is_short = _LOOKUP_COST * length < len(matrix)
        step = max(1, _LOOKUP_ENTRIES // (int(length) ** 2 if is_short else len(matrix)))
        for start in range(0, len(chosen), step):
            batch = chosen[start : start + step]
            places = rows.indptr[batch, None] + np.arange(length)
            cells = rows.indices[places]
            weights = rows.data[places]
            if is_short:
                blocks = matrix.take(cells[:, :, None] * len(matrix) + cells[:, None, :])
                products = np.einsum("oij,oj->oi", blocks, weights)
            else:
                products = np.take_along_axis(rows[batch] @ matrix, cells, axis=1)
            forms[batch] = np.einsum("oi,oi->o", products, weights)
    return forms


def deviations(layout: Layout, effect: Effect, values: Array, variances: Array) -> Array:
    """Return each cell's mean residual, with its margins fitted freely and other effects that do not hold it shrunk."""
    lattice = layout.lattice
    others = {other: value for other, value in zip(lattice.effects, variances, strict=True) if not other >= effect}
    noise = max(variances.sum() - sum(others.values()), _LEAST_NOISE * variances.sum(), 1e-300)
    if layout.balanced:  # the effects are orthogonal, so each is swept out once and there are no equations to solve
        residuals = values - values.mean()
        for other, variance in others.items():
            cells = layout[other]
            signal = cells.counts * variance
            shrinkage = 1.0 if other < effect else signal / (signal + noise)
            residuals -= (cells.means(residuals) * shrinkage)[cells.codes]
    else:
        ratios = {other: variance / noise for other, variance in others.items() if not other < effect}
        ratios |= {effect - {facet}: np.inf for facet in lattice.primaries(effect)}
        residuals = Predictor(layout, ratios, _MOST_DIRECT).predict(values).residuals
    return layout[effect].means(residuals)
