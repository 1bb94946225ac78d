"""Elimination of the effects that hold one facet, which form a small block for each of its levels.

Z is the indicator matrix of those effects, W that of the other effects and the intercept, and Λ holds each level's
standard deviation relative to the error's. With A = I + ΛZ'ZΛ, H = ΛA⁻¹Λ and C = Z'W, eliminating Z leaves the dense
matrix W'W - C'HC. Both classes here compute C'HC, apply H, and sum the diagonal of the whole system's inverse over
each effect. Dense matrices are read and written in their upper triangle.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition


@dataclass(frozen=True)
class Eliminated:
    log_determinant: float
    removed: Array  # C'HC
    apply: Callable[[Array], Array]  # multiplies by H
    explained: Callable[[Array], Array]  # from the dense inverse to each effect's levels less its trace


class SingleBlocks:
    """One effect, so each block is a number. C'HC is a fixed sparse matrix times the diagonal of H."""

    def __init__(self, counts: Array, cross: sparse.csr_array) -> None:
        self.counts, self.width = counts, cross.shape[1]
        cross.sort_indices()
        lengths = np.diff(cross.indptr)
        self.order = np.argsort(lengths, kind="stable")
        ends = np.concatenate([[0], np.cumsum(lengths[self.order] * (lengths[self.order] + 1) // 2)])
        places, products = np.empty(ends[-1], dtype=np.int32), np.empty(ends[-1])
        sizes, firsts, numbers = np.unique(lengths[self.order], return_index=True, return_counts=True)
        for size, first, number in zip(sizes, firsts, numbers, strict=True):
            entries = cross.indptr[self.order[first : first + number], None] + np.arange(size)
            columns, values = cross.indices[entries].astype(np.int32), cross.data[entries]
            left, right = np.triu_indices(size)
            span = slice(ends[first], ends[first + number])
            np.add((columns * self.width).take(left, 1), columns.take(right, 1), out=places[span].reshape(number, -1))
            np.multiply(values.take(left, 1), values.take(right, 1), out=products[span].reshape(number, -1))
        self.pairs = sparse.csc_array((products, places, ends.astype(np.int32)), shape=(self.width**2, len(counts)))

    def eliminate(self, ratios: Array) -> Eliminated:
        inverse = 1 / (1 + ratios[0] * self.counts)
        weights = ratios[0] * inverse

        def explained(dense: Array) -> Array:
            diagonal = dense.diagonal().copy()
            np.fill_diagonal(dense, diagonal / 2)
            forms = 2 * (self.pairs.T @ dense.ravel())
            np.fill_diagonal(dense, diagonal)
            return np.array([(weights * self.counts).sum() - ((weights * inverse)[self.order] * forms).sum()])

        removed = (self.pairs @ weights[self.order]).reshape(self.width, self.width)
        return Eliminated(-float(np.log(inverse).sum()), removed, lambda values: weights[:, None] * values, explained)


@dataclass(frozen=True)
class _Batch:
    """Blocks padded to one size. Padding points one past the last level and effect."""

    levels: Array
    effects: Array
    gram: Array
    cross: Array
    places: Array | None  # where each block's columns meet in the dense matrix; None where all columns are kept


def _padded(sizes: Array) -> Array:
    step = 2 ** np.maximum(np.log2(sizes).astype(int) - 2, 0)
    return -(-sizes // step) * step


class BatchedBlocks:
    """Several effects. Blocks of about one size are inverted together."""

    def __init__(
        self, blocks: Partition, effects: Array, gram: sparse.coo_array, cross: sparse.coo_array, all_columns: bool
    ) -> None:
        self.width, self.count = cross.shape[1], int(effects.max()) + 1
        local = blocks.places()
        touched = Partition.of(blocks.codes[cross.row] * self.width + cross.col, blocks.size * self.width)
        owners = Partition(blocks.codes[cross.row[touched.member]], blocks.size)
        own_place = owners.places()
        heights = _padded(blocks.counts.astype(int))
        widths = np.full(blocks.size, self.width) if all_columns else _padded(owners.counts.astype(int))
        column = cross.col if all_columns else own_place[touched.codes]
        kinds = Partition.of(heights * (widths.max() + 1) + widths, (heights.max() + 1) * (widths.max() + 1))
        slot = kinds.places()

        def gather(
            kind: int, shape: tuple[int, ...], block: Array, where: tuple[Array, ...], values: Array, pad: float
        ) -> Array:
            chosen = kinds.codes[block] == kind
            result = np.full((int(kinds.counts[kind]), *shape), pad, dtype=values.dtype)
            result[(slot[block[chosen]], *(index[chosen] for index in where))] = values[chosen]
            return result

        self.batches = []
        for kind, example in enumerate(kinds.member):
            height, width = heights[example], widths[example]
            places = None
            if not all_columns:
                columns = gather(
                    kind, (width,), owners.codes, (own_place,), cross.col[touched.member].astype(np.intp), 0
                )
                low, high = columns[:, :, None], columns[:, None, :]
                places = low * self.width + high
            batch = _Batch(
                gather(kind, (height,), blocks.codes, (local,), np.arange(len(local)), len(local)),
                gather(kind, (height,), blocks.codes, (local,), effects, self.count),
                gather(
                    kind, (height, height), blocks.codes[gram.row], (local[gram.row], local[gram.col]), gram.data, 0
                ),
                gather(kind, (height, width), blocks.codes[cross.row], (local[cross.row], column), cross.data, 0),
                places,
            )
            self.batches.append(batch)

    def eliminate(self, ratios: Array) -> Eliminated:
        roots = np.append(np.sqrt(ratios), 0.0)
        log_determinant, removed, kept = 0.0, np.zeros((self.width, self.width)), []
        for batch in self.batches:
            scale = roots[batch.effects][:, :, None]
            both = scale * scale.transpose(0, 2, 1)
            system = batch.gram * both + np.eye(both.shape[1])
            factor = np.linalg.cholesky(system)
            log_determinant += 2 * float(np.log(factor.diagonal(axis1=1, axis2=2)).sum())
            # H is kept as R'R. Multiplied out, its rounding error would swamp the dense matrix near a perfect fit.
            inverse = np.linalg.inv(factor)
            root = inverse * scale.transpose(0, 2, 1)
            half = root @ batch.cross
            if batch.places is None:
                removed += half.reshape(-1, self.width).T @ half.reshape(-1, self.width)
            else:
                np.add.at(removed.ravel(), batch.places.ravel(), (half.transpose(0, 2, 1) @ half).ravel())
            own = 1 - np.einsum("bqr,bqr->br", inverse, inverse)
            kept.append((batch, root, own, inverse.transpose(0, 2, 1) @ half))

        def apply(values: Array) -> Array:
            padded = np.vstack([values, np.zeros(values.shape[1])])
            for batch, root, _, _ in kept:
                padded[batch.levels] = root.transpose(0, 2, 1) @ (root @ padded[batch.levels])
            return padded[:-1]

        def explained(dense: Array) -> Array:
            full, totals = np.triu(dense) + np.triu(dense, 1).T, np.zeros(self.count + 1)
            for batch, _, own, solved in kept:
                spread = solved @ (full if batch.places is None else full.ravel()[batch.places])
                parts = own - np.einsum("brq,brq->br", spread, solved)
                totals += np.bincount(batch.effects.ravel(), parts.ravel(), self.count + 1)
            return totals[:-1]

        return Eliminated(log_determinant, removed, apply, explained)
