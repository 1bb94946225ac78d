"""Henderson's mixed-model equations for data too large to factor, solved by conjugate gradients.

In units of the error variance, a vector f of scores has the form f'Pf: the least value of |f - Zu|² + u'Λu, where Λ
holds 1 / ratio for each cell, and 0 for the mean. REML needs nothing else. The effect with most cells is absorbed
exactly, which leaves the matrix S for the cells of the others. Many vectors are solved for at once, as columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.errors import Refusal
from gtheory.models.effects import MEAN, indicators

TOLERANCE = 3e-6  # of a form; what is left after such a step is smaller still
_LEAST_RATIO = 1e-12  # stands for 0, where Λ would be infinite
_MOST_STEPS = 3_000
_FEW_EFFECTS = 4  # with more, Z'Z has more entries than Z and Z' together
_LANCZOS_PROBES, _LANCZOS_STEPS, _LANCZOS_SETTLED = 6, 100, 0.5


def dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def signs(rng: np.random.Generator, size: int, columns: int) -> Array:
    return rng.integers(2, size=(size, columns), dtype=np.int8) * 2.0 - 1.0


class Structure:
    """All that depends on the layout alone. Effects go by their place in the lattice, and the mean comes last."""

    def __init__(self, layout: Layout) -> None:
        self.layout, effects = layout, layout.lattice.effects[:-1]
        self.absorbed = int(np.argmax(layout.sizes[:-1]))
        self.cells = layout[effects[self.absorbed]]
        self.rest = [place for place in range(len(effects)) if place != self.absorbed]
        parts = [*(layout[effects[place]] for place in self.rest), layout[MEAN]]
        self.z, self.owner = indicators(parts)
        self.starts = np.cumsum([0, *(part.size for part in parts)])
        self.counts = np.concatenate([part.counts for part in parts])
        self.cross = sparse.csr_array(indicators([self.cells])[0].T.tocsr() @ self.z)
        self.squared_cross = self.cross.power(2) if self.cross.data.max() > 1 else self.cross
        self._gram = sparse.csr_array(self.z.T.tocsr() @ self.z) if len(parts) <= _FEW_EFFECTS else None
        if self._gram is None:  # rows in the order of the absorbed cells, so that neighbours are near in memory
            order = np.argsort(self.cells.codes, kind="stable")
            self._rows, self._by_cell = self.z[order], indicators([self.cells.take(order)])[0]

    def reduced_times(self, x: Array, weights: Array) -> Array:
        """Z'Z times x, less what the absorbed cells take with these weights."""
        if self._gram is not None:
            return self._gram @ x - self.cross.T @ (weights[:, None] * (self.cross @ x))
        rows = self._rows @ x
        rows -= self._by_cell @ (weights[:, None] * (self._by_cell.T @ rows))
        return self._rows.T @ rows

    def block(self, place: int) -> slice:
        """An effect's cells among those that are not absorbed."""
        number = self.rest.index(place)
        return slice(self.starts[number], self.starts[number + 1])


@dataclass(frozen=True)
class Columns:
    """Vectors f after absorption: what they ask of S, a first guess at the answer, and their forms at 0."""

    right: Array
    guess: Array
    forms: Array


@dataclass(frozen=True)
class System:
    """The equations at some ratios, one for each effect but the error."""

    structure: Structure
    ratios: Array

    @cached_property
    def prior(self) -> Array:
        return np.append(1 / np.maximum(self.ratios[self.structure.rest], _LEAST_RATIO), 0.0)[self.structure.owner]

    @cached_property
    def left(self) -> Array:
        """The part of each absorbed cell's mean that its own effect does not take."""
        return 1 / (1 + self.ratios[self.structure.absorbed] * self.structure.cells.counts)

    @cached_property
    def weights(self) -> Array:
        return self.ratios[self.structure.absorbed] * self.left

    @cached_property
    def diagonal(self) -> Array:
        own = self.structure
        return np.maximum(own.counts - own.squared_cross.T @ self.weights, 1e-12 * own.counts) + self.prior

    def _unshrunk(self, x: Array) -> Array:
        return self.structure.reduced_times(x, self.weights)

    def times(self, x: Array) -> Array:
        found = self._unshrunk(x)
        found += self.prior[:, None] * x
        return found

    @cached_property
    def _coarse(self) -> Array:
        """The inverse of S on constants for each effect. Effects trade those almost freely, which slows the steps."""
        own = self.structure
        matrix = np.add.reduceat(self.times(np.eye(len(own.starts) - 1)[own.owner]), own.starts[:-1])
        scale = np.outer(*[np.abs(matrix.diagonal()) ** -0.5] * 2)
        return np.linalg.pinv(matrix * scale, 1e-13, hermitian=True) * scale

    def _improved(self, residuals: Array) -> Array:
        own, found = self.structure, residuals / self.diagonal[:, None]
        blocks = [slice(start, stop) for start, stop in zip(own.starts[:-1], own.starts[1:], strict=True)]
        shifts = self._coarse @ [np.ones(block.stop - block.start) @ residuals[block] for block in blocks]
        for block, shift in zip(blocks, shifts, strict=True):
            found[block] += shift
        return found

    def solve(self, columns: Columns, tolerance: float) -> tuple[Array, Array, Array]:
        """The answers, the residuals of their equations, and the forms, each to about this part of its size."""
        x = columns.guess.copy()
        residuals = columns.right - self.times(x)
        forms = columns.forms - dots(x, columns.right + residuals)
        direction, size, gains = np.zeros_like(x), np.ones(len(forms)), np.full((2, len(forms)), np.inf)
        for step in range(_MOST_STEPS):
            if (gains <= tolerance * np.abs(forms) + 1e-14 * columns.forms).all():
                return x, residuals, forms
            improved = self._improved(residuals)
            size, before = dots(residuals, improved), size
            direction *= size / np.maximum(before, 1e-300)
            direction += improved
            pushed = self.times(direction)
            length = size / np.maximum(dots(direction, pushed), 1e-300)
            x += np.multiply(direction, length, out=improved)
            residuals -= np.multiply(pushed, length, out=pushed)
            gains[step % 2] = length * size
            forms = forms - gains[step % 2]
        raise Refusal("reml_not_converged")

    def of_cells(self, place: int, values: Array) -> Columns:
        """The vectors that give each row its cell's value, in one effect."""
        own, guess = self.structure, np.zeros((len(self.prior), values.shape[1]))
        if place == own.absorbed:
            kept = self.left[:, None] * values
            return Columns(own.cross.T @ kept, guess, dots(kept * own.cells.counts[:, None], values))
        block = own.block(place)
        guess[block] = values
        right = self._unshrunk(guess)
        forms = dots(right[block], values)
        guess[block] *= (1 - self.prior[block] / self.diagonal[block])[:, None]
        return Columns(right, guess, forms)

    def images(self, place: int, values: Array, columns: Columns, answers: Array) -> Array:
        """Z'Pf in the same effect's cells, for the vectors of `of_cells`."""
        own = self.structure
        if place == own.absorbed:
            return self.left[:, None] * (own.cells.counts[:, None] * values - own.cross @ answers)
        return (columns.right - self._unshrunk(answers))[own.block(place)]

    def absorbing(self, rows: Array) -> Array:
        """A vector of scores less what the absorbed effect takes."""
        cells = self.structure.cells
        return rows - (self.weights * cells.sums(rows))[cells.codes]

    def log_determinant(self, rng: np.random.Generator) -> tuple[float, float]:
        """Of the scores' covariance and the mean's information, with its standard error.

        That of S, scaled to a unit diagonal, is by stochastic Lanczos quadrature (Ubaru, Chen & Saad 2017).
        """
        scale, size = self.diagonal[:, None] ** -0.5, len(self.diagonal)
        known = np.log(self.diagonal / np.where(self.prior > 0, self.prior, 1.0)).sum() - np.log(self.left).sum()
        now, before, link = signs(rng, size, _LANCZOS_PROBES) / np.sqrt(size), np.zeros(1), np.zeros(_LANCZOS_PROBES)
        bands, found = np.zeros((_LANCZOS_PROBES, _LANCZOS_STEPS + 1, _LANCZOS_STEPS + 1)), np.full(1, np.inf)
        for step in range(min(_LANCZOS_STEPS, size)):
            pushed = scale * self.times(scale * now) - link * before
            bands[:, step, step] = dots(now, pushed)
            pushed -= bands[:, step, step] * now
            bands[:, step + 1, step] = link = np.sqrt(dots(pushed, pushed))
            now, before = pushed / np.maximum(link, 1e-300), now
            if (is_whole := link.min() < 1e-9) or step % 4 == 3 or step == size - 1:
                values, vectors = np.linalg.eigh(bands[:, : step + 1, : step + 1])
                found, last = size * (vectors[:, 0] ** 2 * np.log(np.maximum(values, 1e-300))).sum(axis=1), found
                if is_whole or abs(found.mean() - last.mean()) < max(_LANCZOS_SETTLED, found.std() / 20):
                    break
        return float(known + found.mean()), float(found.std(ddof=1) / np.sqrt(len(found)))
