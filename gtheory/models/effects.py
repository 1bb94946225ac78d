"""The predicted effect of every cell, for any effects of a layout: Henderson's mixed-model equations.

With Z the rows-by-cells indicators of the effects, the predictions u solve (Z'Z + Λ) u = Z'y. Λ is diagonal, and holds
1 / ratio, where an effect's ratio is its variance over the residual's. A finite ratio gives the best linear unbiased
prediction, and an infinite one gives least squares. The inverse of Z'Z + Λ, times the residual variance, is the
covariance of the predictions' errors (Henderson 1975).

The effect with most cells has a diagonal block, so it is absorbed at no cost however large it is. The equations left
are factored if they are few, and solved by conjugate gradients if not.

The mean is always fitted freely: as the empty effect, or as part of another free effect. Two free effects can trade
a constant, so only their residuals, and the differences between cells that the data link, mean anything.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import signature

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.errors import Refusal
from gtheory.models.anova import centred
from gtheory.models.threads import threads_for

MEAN: Effect = frozenset()
DIRECT_CELLS = 2_500  # their matrix takes 50 MB, and about a second to invert
MOST_STEPS = 10_000  # levels linked only in a chain need about one step each
_ROUNDING = 1e-12  # of a sum's terms: thousands of times machine precision, since long sums gather error
_DENSE = 0.05  # a convention for the share of a row's entries filled above which a dense product is the quicker
_BATCH = 4_000_000  # entries held at once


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
    """Solve times(x) = right, to within the rounding of the `terms` that `right` was summed from. `of` names x."""
    from scipy.sparse.linalg import LinearOperator, cg

    if not (scale := np.linalg.norm(terms)):
        return np.zeros(len(right))
    matrix, scaling = LinearOperator((len(right),) * 2, times, dtype=float), sparse.diags(1 / diagonal)
    relative = {"rtol" if "rtol" in signature(cg).parameters else "tol": 0.0}  # renamed in SciPy 1.12
    solution, failed = cg(matrix, right / scale, M=scaling, atol=_ROUNDING, maxiter=MOST_STEPS, **relative)
    if failed:
        raise Refusal("thin_overlap", facet=of, levels=len(right), steps=MOST_STEPS)
    return solution * scale


class Predictor:
    """The equations of a layout, which many columns of values can share. An effect with a ratio of 0 predicts 0."""

    def __init__(self, layout: Layout, ratios: Mapping[Effect, float], most_direct: int = DIRECT_CELLS) -> None:
        self._layout, self._wanted = layout, list(ratios)
        self._free = next((effect for effect, ratio in ratios.items() if ratio == np.inf), MEAN)
        prior = {effect: 1 / ratio for effect, ratio in ratios.items() if ratio > 0} | {self._free: 0.0}
        self._absorbed, *rest = sorted(prior, key=layout.size, reverse=True)
        self._rest = rest or [MEAN]
        self._cells = layout[self._absorbed]
        self._weights = 1 / (self._cells.counts + prior[self._absorbed])
        self._z, self._owner = indicators([layout[effect] for effect in self._rest])
        self._cross = indicators([self._cells])[0].T.tocsr() @ self._z
        self._gram = self._z.T.tocsr() @ self._z
        self._gram += sparse.diags(np.array([prior.get(effect, 0.0) for effect in self._rest])[self._owner])
        self.is_direct = len(self._owner) <= most_direct

    @cached_property
    @threads_for()
    def _factor(self) -> tuple[Array, Array]:
        """The pivoted Cholesky factor of the equations left, and the cells in it. The others are redundant, and 0."""
        cross, least = sparse.diags(np.sqrt(self._weights)) @ self._cross, _ROUNDING * self._layout.rows
        is_wide = np.diff(cross.indptr) > _DENSE * cross.shape[1]  # such as an item that every coder labels
        narrow, wide = cross[np.flatnonzero(~is_wide)], cross[np.flatnonzero(is_wide)].toarray()
        removed = (narrow.T.tocsr() @ narrow).toarray()
        removed += wide.T @ wide
        factor, order, rank, _ = lapack.dpstrf((self._gram.toarray() - removed).T, tol=least, lower=1, overwrite_a=1)
        rank = int((factor.diagonal()[:rank] ** 2 > least).sum())  # LAPACK does not test the first pivot
        return np.asfortranarray(factor[:rank, :rank]), order[:rank] - 1

    @cached_property
    def _diagonal(self) -> Array:
        """Of the equations left. A cell that the absorbed effect makes redundant has none, and keeps its count."""
        whole = self._gram.diagonal()
        left = whole - self._cross.power(2).T @ self._weights
        return np.where(left > _ROUNDING * self._layout.rows, left, whole)

    def _times(self, x: Array) -> Array:
        return self._gram @ x - self._cross.T @ (self._weights * (self._cross @ x))

    def _solve(self, totals: Array, others: Array, terms: Array) -> dict[Effect, Array]:
        """The right-hand side is `totals` for the absorbed effect, and `others`, summed from `terms`, for the rest."""
        right, rest = others - self._cross.T @ (self._weights * totals), np.zeros(len(others))
        if not self.is_direct:
            rest = solve_iteratively(
                self._times, self._diagonal, right, terms, self._layout.lattice.label(self._rest[0])
            )
        elif len(kept := self._factor[1]):
            rest[kept] = lapack.dpotrs(self._factor[0], right[kept], lower=1)[0]
        effects = {effect: np.zeros(self._layout.size(effect)) for effect in self._wanted}
        effects |= {effect: rest[self._owner == place] for place, effect in enumerate(self._rest)}
        return effects | {self._absorbed: self._weights * (totals - self._cross @ rest)}

    def predict(self, values: Array) -> Prediction:
        y = centred(values)
        totals = self._z.T @ y
        effects = self._solve(self._cells.sums(y), totals, totals if self.is_direct else self._z.T @ np.abs(y))
        for effect, predicted in effects.items():
            y -= predicted[self._layout[effect].codes]
        effects[self._free] += values.mean()
        return Prediction(effects, y)

    def error_covariances(self, effect: Effect, weights: Array) -> Array:
        """Of each of an effect's errors with a weighted sum of them, as a multiple of the residual variance."""
        totals, others = np.zeros(self._cells.size), np.zeros(len(self._owner))
        if effect == self._absorbed:
            totals = weights
        elif effect in self._rest:
            others[self._owner == self._rest.index(effect)] = weights
        return self._solve(totals, others, weights)[effect]

    @threads_for()
    def error_variances(self, effect: Effect) -> Array:
        """The variance of each prediction's error, as a multiple of the residual variance.

        Exact where `is_direct`. Otherwise the errors of the cells that are not absorbed are taken as independent. That
        is close for a shrunk effect with many cells, and too small for one with few, which shares the mean's error.
        """
        if effect != self._absorbed and effect not in self._rest:
            return np.zeros(self._layout.size(effect))
        variances = np.zeros(len(self._owner)) if self.is_direct else 1 / self._diagonal
        if self.is_direct and len(kept := self._factor[1]):
            root = lapack.dtrtri(self._factor[0], lower=1)[0]
            root[~np.tri(len(kept), dtype=bool)] = 0.0  # the inverse of the equations left is root' root
            variances[kept] = np.einsum("ij,ij->j", root, root)
        if effect != self._absorbed:
            return variances[self._owner == self._rest.index(effect)]
        if not (self.is_direct and len(kept)):
            return self._weights + self._weights**2 * (self._cross.power(2) @ variances)
        cross, step = self._cross[:, kept], max(1, _BATCH // len(kept))
        batches = (cross[start : start + step] @ root.T for start in range(0, self._cells.size, step))
        return self._weights + self._weights**2 * np.concatenate([np.einsum("ij,ij->i", b, b) for b in batches])
