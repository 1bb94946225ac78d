"""Elimination of the effects that hold one facet, which form a small block for each of its levels.

Z is the indicator matrix of those effects, W that of the other effects and the intercept, and Λ holds each level's
standard deviation relative to the error's. With A = I + ΛZ'ZΛ, H = ΛA⁻¹Λ and C = Z'W, eliminating Z leaves the dense
matrix W'W - C'HC, the Schur complement. Both classes here compute C'HC, apply H, and sum the diagonal of the whole
system's inverse over each effect. Dense matrices are read and written in their upper triangle.

A block usually meets few columns of W, and its part of C'HC is added pair by pair. A wide one, such as an item that
every coder labels, has too many pairs to list. Such blocks' rows of C are kept whole, and make one product of low rank.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.reml.cholesky import inverse_factors

_CACHED = 100_000  # entries worked on at once, so that they stay in the processor's cache
_PIECE = 1_000_000  # the same for products of stacks, each of which costs more to start


@dataclass(frozen=True)
class Eliminated:
    """What is left of the blocks at some variance ratios."""

    log_determinant: float  # of A
    removed: Array  # C'HC
    apply: Callable[[Array], Array]  # multiplies by H
    effective_df: Callable[[Array], Array]  # from the dense matrix's inverse to each effect's levels less its trace


def single_work(widths: Array, width: int) -> tuple[Array, float]:
    """The work of a block of one level that meets `widths` of the `width` columns: by pairs, and as a whole row."""
    return 50.0 * widths**2, width * (100 + width / 2)


def batched_work(heights: Array, widths: Array, width: int) -> tuple[Array, Array]:
    """The same for blocks of `heights` levels."""
    return 200.0 * widths**2 + heights * widths * (100.0 + 4 * widths), heights * width * (100.0 + 2 * width)


class SingleBlocks:
    """One effect, so each block is a number. The narrow blocks' C'HC is a fixed sparse matrix times H's diagonal."""

    def __init__(self, counts: Array, cross: sparse.csr_array) -> None:
        self.counts = counts
        self.width = cross.shape[1]
        cross.sort_indices()
        lengths = np.diff(cross.indptr).astype(np.intp)
        by_pairs, as_row = single_work(lengths, self.width)
        is_wide = by_pairs > as_row
        shortest_first = np.argsort(lengths, kind="stable")
        self.narrow = shortest_first[~is_wide[shortest_first]]
        self.pairs = _outer_products(cross, self.narrow)
        self.wide = np.flatnonzero(is_wide)
        self.wide_rows = cross[self.wide].toarray()

    def eliminate(self, ratios: Array) -> Eliminated:
        """Eliminate the effect, whose variance over the error's is the one entry of `ratios`."""
        inverse = 1 / (1 + ratios[0] * self.counts)  # the diagonal of A⁻¹
        weights = ratios[0] * inverse  # the diagonal of H
        removed = (self.pairs @ weights[self.narrow]).reshape(self.width, self.width)
        if len(self.wide):
            half = self.wide_rows * np.sqrt(weights[self.wide, None])
            removed = blas.dsyrk(1.0, half.T, beta=1.0, c=removed.T, lower=1, overwrite_c=1).T

        def apply(values: Array) -> Array:
            return weights[:, None] * values

        def effective_df(dense: Array) -> Array:
            forms = self._quadratic_forms(dense)
            return np.array([(weights * self.counts).sum() - (weights * inverse * forms).sum()])

        return Eliminated(-float(np.log(inverse).sum()), removed, apply, effective_df)

    def _quadratic_forms(self, dense: Array) -> Array:
        """c' M c for each row c of C, where `dense` holds the upper triangle of M."""
        forms = np.empty(len(self.counts))
        if len(self.wide):
            products = blas.dsymm(1.0, dense.T, self.wide_rows.T, lower=1)
            forms[self.wide] = np.einsum("qb,bq->b", products, self.wide_rows)
        diagonal = dense.diagonal().copy()
        np.fill_diagonal(dense, diagonal / 2)  # for the moment, so that twice the triangle is the whole
        forms[self.narrow] = 2 * (self.pairs.T @ dense.ravel())
        np.fill_diagonal(dense, diagonal)
        return forms


def _outer_products(cross: sparse.csr_array, rows: Array) -> sparse.csc_array:
    """A column for each of the rows, which come shortest first: the upper triangle of its outer product, flattened."""
    width = cross.shape[1]
    lengths = np.diff(cross.indptr)[rows].astype(np.intp)
    ends = np.concatenate([[0], np.cumsum(lengths * (lengths + 1) // 2)])
    places = np.empty(ends[-1], dtype=np.int32)
    products = np.ones(ends[-1])
    all_right, all_left = np.tril_indices(lengths.max(initial=0))  # a shorter row's pairs are the first of these
    for length, first, number in zip(*np.unique(lengths, return_index=True, return_counts=True), strict=True):
        pairs = length * (length + 1) // 2
        left = all_left[:pairs]
        right = all_right[:pairs]
        step = max(1, _CACHED // pairs)
        for start in range(first, first + number, step):
            stop = min(start + step, first + number)
            entries = cross.indptr[rows[start:stop], None] + np.arange(length)
            columns = cross.indices[entries].astype(np.int32)
            values = cross.data[entries]
            own_places = places[ends[start] : ends[stop]].reshape(stop - start, pairs)
            own_products = products[ends[start] : ends[stop]].reshape(stop - start, pairs)
            np.add((columns * width).take(left, 1), columns.take(right, 1), out=own_places)
            if values[:, :-1].max(initial=0) > 1:
                np.multiply(values.take(left, 1), values.take(right, 1), out=own_products)
            else:  # only the last column holds a count other than 1
                own_products[:, -length:] = values * values[:, -1:]
    return sparse.csc_array((products, places, ends.astype(np.int32)), shape=(width**2, len(rows)))


@dataclass(frozen=True)
class _Batch:
    """Blocks padded to one size, along the first axis. Padding points one past the last level and effect."""

    levels: Array
    effects: Array  # of those levels
    gram: Array  # each block's part of Z'Z
    cross: Array  # and of C
    columns: Array  # those of the dense matrix that each block meets; none are listed where all are kept

    def pieces(self) -> Iterator["_Batch"]:
        """The same blocks, a few at a time, so that the products of a piece take little memory."""
        step = max(_PIECE // (self.cross[0].size + self.columns.shape[1] ** 2), 1)
        for start in range(0, len(self.levels), step):
            yield _Batch(*(stack[start : start + step] for stack in vars(self).values()))

    def places(self, width: int) -> Array:
        """Where each block's columns meet in the flattened dense matrix."""
        return self.columns[:, :, None] * width + self.columns[:, None, :]


class _Stacks:
    """Room in one array for a matrix of each block. Blocks of one batch have one shape, and lie side by side."""

    def __init__(self, batches: Partition, heights: Array, widths: Array) -> None:
        counts = batches.counts.astype(np.intp)
        self.shapes = np.column_stack([counts, heights[batches.member], widths[batches.member]])
        self.ends = np.cumsum([0, *self.shapes.prod(axis=1)])
        self.firsts = self.ends[batches.codes] + batches.places() * (heights * widths)
        self.widths = widths

    def start(self, block: Array, row: Array | int = 0) -> Array:
        """Where a row of a block's matrix starts in the array."""
        return self.firsts[block] + row * self.widths[block]

    def filled(self, places: Array, values: Array, pad: int = 0) -> list[Array]:
        """A stack of matrices for each batch, with `values` at `places` and `pad` elsewhere."""
        room = np.full(self.ends[-1], pad, dtype=values.dtype)
        room[places] = values
        return [part.reshape(shape) for part, shape in zip(np.split(room, self.ends[1:-1]), self.shapes, strict=True)]


def _padded(sizes: Array) -> Array:
    """Sizes rounded up to three binary digits, so that few different ones are left."""
    step = 2 ** np.maximum(np.log2(sizes).astype(int) - 2, 0)
    return -(-sizes // step) * step


def _compact(counts: Array) -> Array:
    """The counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max())))


def _own_columns(blocks: Partition, cross: sparse.csr_array) -> tuple[Array, Array]:
    """Each block's padded width, or 0 if it keeps all columns; and the column within its block of each entry of C."""
    width = cross.shape[1]
    block_of_entry = np.repeat(blocks.codes, np.diff(cross.indptr))
    met = Partition.of(block_of_entry * width + cross.indices, blocks.size * width)  # a block and a column of it
    met_by_block = Partition(block_of_entry[met.member], blocks.size)
    by_pairs, as_rows = batched_work(blocks.counts, met_by_block.counts, width)
    is_wide = by_pairs > as_rows
    widths = np.where(is_wide, 0, _padded(met_by_block.counts.astype(int)))
    return widths, np.where(is_wide[block_of_entry], cross.indices, met_by_block.places()[met.codes])


def _batches(
    blocks: Partition, effects: Array, gram: sparse.csr_array, cross: sparse.csr_array, all_columns: bool
) -> list[_Batch]:
    """Lay the blocks out as dense matrices, in batches of one shape."""
    width = cross.shape[1]
    row_lengths = np.diff(cross.indptr)
    heights = _padded(blocks.counts.astype(int))
    widths, column_in_block = (np.zeros_like(heights), cross.indices) if all_columns else _own_columns(blocks, cross)
    batches = Partition.of(heights * (widths.max() + 1) + widths, (heights.max() + 1) * (widths.max() + 1))

    row_in_block = blocks.places()
    levels = len(row_in_block)
    vectors = _Stacks(batches, np.ones_like(heights), heights)
    at = vectors.start(blocks.codes) + row_in_block
    level_stacks = [stack[:, 0] for stack in vectors.filled(at, np.arange(levels), pad=levels)]
    effect_stacks = [stack[:, 0] for stack in vectors.filled(at, effects, pad=int(effects.max()) + 1)]

    squares = _Stacks(batches, heights, heights)
    at = np.repeat(squares.start(blocks.codes, row_in_block), np.diff(gram.indptr)) + row_in_block.take(gram.indices)
    gram_stacks = squares.filled(at, _compact(gram.data))

    rectangles = _Stacks(batches, heights, np.where(widths, widths, width))
    at = np.repeat(rectangles.start(blocks.codes, row_in_block), row_lengths) + column_in_block
    cross_stacks = rectangles.filled(at, _compact(cross.data))

    lists = _Stacks(batches, np.ones_like(heights), widths)
    narrow = np.flatnonzero(np.repeat(widths[blocks.codes] > 0, row_lengths))  # entries of C
    at = np.repeat(lists.start(blocks.codes), row_lengths)[narrow] + column_in_block[narrow]
    column_stacks = [stack[:, 0] for stack in lists.filled(at, cross.indices[narrow].astype(np.intp))]
    whole = map(_Batch, level_stacks, effect_stacks, gram_stacks, cross_stacks, column_stacks)
    return [piece for batch in whole for piece in batch.pieces()]


class BatchedBlocks:
    """Several effects. Blocks of about one size are inverted together.

    `blocks` and `effects` say which block and effect each column of Z belongs to. With `all_columns`, every block is
    treated as wide.
    """

    def __init__(
        self, blocks: Partition, effects: Array, gram: sparse.csr_array, cross: sparse.csr_array, all_columns: bool
    ) -> None:
        self.width = cross.shape[1]
        self.batches = _batches(blocks, effects, gram, cross, all_columns)

    def eliminate(self, ratios: Array) -> Eliminated:
        """Eliminate the effects, given each one's variance over the error's."""
        deviations = np.append(np.sqrt(ratios), 0.0)  # the last is for padding
        log_determinant = 0.0
        removed = np.zeros((self.width, self.width))
        factored = []
        for batch in self.batches:
            scale = deviations[batch.effects][:, :, None]
            system = scale * scale.transpose(0, 2, 1)
            system *= batch.gram
            system += np.eye(system.shape[1])
            inverse = inverse_factors(system)
            log_determinant -= 2 * float(np.log(inverse.diagonal(axis1=1, axis2=2)).sum())
            # H is kept as R'R. Multiplied out, its rounding error would swamp the dense matrix near a perfect fit.
            root = inverse * scale.transpose(0, 2, 1)
            half = root @ batch.cross
            if batch.columns.size:
                np.add.at(removed.ravel(), batch.places(self.width).ravel(), (half.transpose(0, 2, 1) @ half).ravel())
            else:
                removed += half.reshape(-1, self.width).T @ half.reshape(-1, self.width)
            own_df = 1 - np.einsum("bqr,bqr->br", inverse, inverse)
            solved = inverse.transpose(0, 2, 1) @ half  # A⁻¹ΛC
            factored.append((batch, root, own_df, solved))

        def apply(values: Array) -> Array:
            padded = np.vstack([values, np.zeros(values.shape[1])])
            for batch, root, _, _ in factored:
                padded[batch.levels] = root.transpose(0, 2, 1) @ (root @ padded.take(batch.levels, 0))
            return padded[:-1]

        def effective_df(dense: Array) -> Array:
            symmetric = np.triu(dense) + np.triu(dense, 1).T
            totals = np.zeros(len(deviations))
            for batch, _, own_df, solved in factored:
                if batch.columns.size:
                    products = solved @ symmetric.take(batch.places(self.width))
                else:
                    products = (solved.reshape(-1, self.width) @ symmetric).reshape(solved.shape)
                by_level = own_df - np.einsum("brq,brq->br", products, solved)
                totals += np.bincount(batch.effects.ravel(), by_level.ravel(), len(totals))
            return totals[:-1]

        return Eliminated(log_determinant, removed, apply, effective_df)
