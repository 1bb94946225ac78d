"""Henderson's mixed-model equations for data that are costly to factor, solved by preconditioned conjugate gradients.

In units of the error variance, a vector f of scores has the quadratic form f'Pf: the least value of |f - Zu|² + u'Λu,
where Λ holds 1 / ratio for each cell, and 0 for the mean. REML needs nothing else. The effect with most cells is
absorbed exactly, which leaves the matrix S for the cells of the others. Vectors are solved for together, as columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from gtheory.core.errors import Refusal
from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.effects import MEAN, indicators

TOLERANCE = 3e-6  # of a form; what is left after such a step is smaller still
_LEAST_RATIO = 1e-12  # stands for 0, where Λ would be infinite
_MOST_STEPS = 3_000
_FEW_EFFECTS = 4  # with more, Z'Z has more entries than Z and Z' together
_LANCZOS_STEPS = 100
_LANCZOS_SETTLED = 0.5  # a change in the log determinant that is small enough to stop at
_SECONDS_FOR_ENTRY = 2e-9  # of Z, in a product with one column
_TINY = 1e-300  # keeps a divisor above 0


def dots(a: Array, b: Array) -> Array:
    """The dot product of each column of `a` with the same column of `b`."""
    return np.einsum("ij,ij->j", a, b)


def random_signs(rng: np.random.Generator, size: int, columns: int) -> Array:
    return rng.integers(2, size=(size, columns), dtype=np.int8) * 2.0 - 1.0


class Structure:
    """All that depends on the layout alone. Effects go by their place in the lattice, and the mean comes last.

    Its products may cost `budget` in all, in the seconds that `Split.cost` counts. Past that the fit is refused.
    """

    def __init__(self, layout: Layout, budget: float) -> None:
        effects = layout.lattice.effects[:-1]
        self.layout = layout
        self._budget = budget
        self.absorbed = int(np.argmax(layout.sizes[:-1]))
        self.cells = layout[effects[self.absorbed]]
        self.rest = [place for place in range(len(effects)) if place != self.absorbed]
        parts = [*(layout[effects[place]] for place in self.rest), layout[MEAN]]
        self.z, self.owner = indicators(parts)
        self.starts = np.cumsum([0, *(part.size for part in parts)])
        self.blocks = [slice(start, stop) for start, stop in pairwise(self.starts)]
        self.counts = np.concatenate([part.counts for part in parts])
        self.cross = sparse.csr_array(indicators([self.cells])[0].T.tocsr() @ self.z)
        self.squared_cross = self.cross.power(2) if self.cross.data.max() > 1 else self.cross
        self._gram = sparse.csr_array(self.z.T.tocsr() @ self.z) if len(parts) <= _FEW_EFFECTS else None
        if self._gram is None:  # rows in the order of the absorbed cells, so that neighbours are near in memory
            order = np.argsort(self.cells.codes, kind="stable")
            self._sorted_z = self.z[order]
            self._sorted_cells = indicators([self.cells.take(order)])[0]

    def reduced_times(self, x: Array, weights: Array) -> Array:
        """Z'Z times x, less what the absorbed cells take with these weights."""
        self._budget -= _SECONDS_FOR_ENTRY * self.z.nnz * x.shape[1]
        if self._budget < 0:
            raise Refusal("reml_not_converged")
        if self._gram is not None:
            return self._gram @ x - self.cross.T @ (weights[:, None] * (self.cross @ x))
        rows = self._sorted_z @ x
        rows -= self._sorted_cells @ (weights[:, None] * (self._sorted_cells.T @ rows))
        return self._sorted_z.T @ rows

    def block(self, place: int) -> slice:
        """An effect's cells among those that are not absorbed."""
        return self.blocks[self.rest.index(place)]


@dataclass(frozen=True)
class Columns:
    """Vectors f after absorption."""

    right: Array  # their right-hand sides in S
    guess: Array  # at the solutions
    forms: Array  # where the solutions are 0

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        return cls(
            np.hstack([part.right for part in parts]),
            np.hstack([part.guess for part in parts]),
            np.hstack([part.forms for part in parts]),
        )


@dataclass(frozen=True)
class System:
    """The equations at some ratios, one for each effect but the error."""

    structure: Structure
    ratios: Array

    @cached_property
    def prior(self) -> Array:
        """Λ for the cells in S."""
        return np.append(1 / np.maximum(self.ratios[self.structure.rest], _LEAST_RATIO), 0.0)[self.structure.owner]

    @cached_property
    def shrinkage(self) -> Array:
        """The part of each absorbed cell's mean that its own effect does not take."""
        return 1 / (1 + self.ratios[self.structure.absorbed] * self.structure.cells.counts)

    @cached_property
    def weights(self) -> Array:
        """From each absorbed cell's sum to its predicted effect."""
        return self.ratios[self.structure.absorbed] * self.shrinkage

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of S."""
        counts = self.structure.counts
        return np.maximum(counts - self.structure.squared_cross.T @ self.weights, 1e-12 * counts) + self.prior

    def times(self, x: Array) -> Array:
        """S times x."""
        product = self.structure.reduced_times(x, self.weights)
        product += self.prior[:, None] * x
        return product

    @cached_property
    def _coarse_inverse(self) -> Array:
        """The inverse of S on constants for each effect. Effects trade those almost freely, which slows the steps."""
        constants = np.eye(len(self.structure.blocks))[self.structure.owner]
        matrix = np.add.reduceat(self.times(constants), self.structure.starts[:-1])
        unit = np.abs(matrix.diagonal()) ** -0.5
        scale = np.outer(unit, unit)
        return np.linalg.pinv(matrix * scale, 1e-13, hermitian=True) * scale

    def _preconditioned(self, residuals: Array) -> Array:
        """A rough solution: by the diagonal of S, plus a constant for each effect."""
        blocks = self.structure.blocks
        solution = residuals / self.diagonal[:, None]
        shifts = self._coarse_inverse @ [np.ones(block.stop - block.start) @ residuals[block] for block in blocks]
        for block, shift in zip(blocks, shifts, strict=True):
            solution[block] += shift
        return solution

    def solve(self, columns: Columns, tolerance: float) -> tuple[Array, Array, Array]:
        """The solutions, the residuals of their equations, and the forms, each to about this part of its size."""
        x = columns.guess.copy()
        residuals = columns.right - self.times(x)
        forms = columns.forms - dots(x, columns.right + residuals)
        direction = np.zeros_like(x)
        previous_norm = np.ones(len(forms))
        gains = np.full((2, len(forms)), np.inf)  # of the last two steps
        for step in range(_MOST_STEPS):
            if (gains <= tolerance * np.abs(forms) + 1e-14 * columns.forms).all():
                return x, residuals, forms
            preconditioned = self._preconditioned(residuals)
            norm = dots(residuals, preconditioned)
            direction *= norm / np.maximum(previous_norm, _TINY)
            direction += preconditioned
            product = self.times(direction)
            length = norm / np.maximum(dots(direction, product), _TINY)
            x += np.multiply(direction, length, out=preconditioned)  # the arrays are large, so spent ones are reused
            residuals -= np.multiply(product, length, out=product)
            gains[step % 2] = length * norm
            forms = forms - gains[step % 2]
            previous_norm = norm
        raise Refusal("reml_not_converged")

    def absorb(self, rows: Array) -> Array:
        """A vector of scores less what the absorbed effect takes."""
        cells = self.structure.cells
        return rows - (self.weights * cells.sums(rows))[cells.codes]

    def of_rows(self, rows: Array, guess: Array | None = None) -> Columns:
        """One vector, with a value for each row."""
        kept = self.absorb(rows)
        right = (self.structure.z.T @ kept)[:, None]
        return Columns(right, np.zeros_like(right) if guess is None else guess, np.array([kept @ rows]))

    def of_cells(self, place: int, values: Array) -> Columns:
        """The vectors that give each row its cell's value, in one effect."""
        structure = self.structure
        guess = np.zeros((len(self.prior), values.shape[1]))
        if place == structure.absorbed:
            kept = self.shrinkage[:, None] * values
            return Columns(structure.cross.T @ kept, guess, dots(kept * structure.cells.counts[:, None], values))
        block = structure.block(place)
        guess[block] = values
        right = structure.reduced_times(guess, self.weights)
        forms = dots(right[block], values)
        guess[block] *= (1 - self.prior[block] / self.diagonal[block])[:, None]
        return Columns(right, guess, forms)

    def images(self, place: int, values: Array, columns: Columns, solutions: Array) -> Array:
        """Z'Pf in the same effect's cells, for the vectors of `of_cells`."""
        structure = self.structure
        if place == structure.absorbed:
            return self.shrinkage[:, None] * (structure.cells.counts[:, None] * values - structure.cross @ solutions)
        return (columns.right - structure.reduced_times(solutions, self.weights))[structure.block(place)]

    def log_determinant(self, rng: np.random.Generator, probes: int) -> tuple[float, float]:
        """The log determinant of the scores' covariance and the mean's information, and its standard error.

        That of S, scaled to a unit diagonal, is by stochastic Lanczos quadrature (Ubaru, Chen & Saad 2017).
        """
        size = len(self.diagonal)
        scale = self.diagonal[:, None] ** -0.5
        known = np.log(self.diagonal / np.where(self.prior > 0, self.prior, 1.0)).sum() - np.log(self.shrinkage).sum()

        vectors = random_signs(rng, size, probes) / np.sqrt(size)
        previous = np.zeros(1)
        beta = np.zeros(probes)
        tridiagonal = np.zeros((probes, _LANCZOS_STEPS + 1, _LANCZOS_STEPS + 1))
        estimates = np.full(1, np.inf)  # will hold one from each probe
        for step in range(min(_LANCZOS_STEPS, size)):
            product = scale * self.times(scale * vectors) - beta * previous
            alpha = dots(vectors, product)
            product -= alpha * vectors
            beta = np.sqrt(dots(product, product))
            tridiagonal[:, step, step] = alpha
            tridiagonal[:, step + 1, step] = beta
            previous = vectors
            vectors = product / np.maximum(beta, _TINY)

            is_exhausted = beta.min() < 1e-9
            if is_exhausted or step % 4 == 3 or step == size - 1:
                nodes, eigenvectors = np.linalg.eigh(tridiagonal[:, : step + 1, : step + 1])
                last = estimates.mean()
                estimates = size * (eigenvectors[:, 0] ** 2 * np.log(np.maximum(nodes, _TINY))).sum(axis=1)
                if is_exhausted or abs(estimates.mean() - last) < max(_LANCZOS_SETTLED, estimates.std() / 20):
                    break
        return float(known + estimates.mean()), float(estimates.std(ddof=1) / np.sqrt(len(estimates)))
