"""The ANOVA estimates without each level of a facet in turn, by updating the sums and not refitting.

Henderson's method needs, for each effect, T = Σ |cell sum|² / cell count, and the coefficient of each component in T's
expectation, which is the same sum with the indicators of that component's cells as the values. Leaving a level out
changes only the cells that it touches, so one pass gives a sum for every level.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.anova import SINGULAR, centred
from gtheory.responses.response import Response

_MANY_CELLS = 100  # then one cell moves the equations by about 1%
_BATCH = 4_000_000  # entries of the equations held at once


def _sums_without(
    layout: Layout, effect: Effect, own: Effect, split: Sequence[Partition], values: Array | None, rows: Array | slice
) -> Array:
    """T without each level. `split` divides the effect's cells by coordinate, and then those by level.

    Both group the entries, which lie in `rows` and have `values` (or 1).
    """
    cells, joint, levels = layout[effect], layout[effect | own], layout[own]
    (whole, part), (total, taken) = split, (p.counts if values is None else p.sums(values) for p in split)
    cell = joint.within(cells)
    norms = total**2 if whole is cells else np.bincount(cells.codes[rows][whole.member], total**2, cells.size)
    lost = taken * (2 * total[cell if whole is cells and part is joint else part.within(whole)] - taken)
    lost = lost if part is joint else np.bincount(joint.codes[rows][part.member], lost, joint.size)
    before, left = norms / cells.counts, cells.counts[cell] - joint.counts
    after = (norms[cell] - lost) / np.maximum(left, 1) * (left > 0)
    after -= before[cell]
    return before.sum() + (after if joint is levels else np.bincount(joint.within(levels), after, levels.size))


def _terms(layout: Layout, response: Response, own: Effect, effects: Sequence[Effect]) -> Array:
    """Effects by levels: the T terms."""
    terms, values = [], None if response.is_categorical else centred(response.column(0))
    for effect in effects:
        pair = layout[effect], layout[effect | own]
        if values is None:
            (rows, categories), width = response.entries, len(response.categories)
            split = [Partition.of(p.codes[rows] * width + categories, p.size * width) for p in pair]
            terms.append(_sums_without(layout, effect, own, split, None, rows))
        else:
            terms.append(_sums_without(layout, effect, own, pair, values, slice(None)))
    return np.array(terms)


def estimates_without(
    layout: Layout, responses: Iterable[Response], own: Effect, effects: Sequence[Effect], is_rough: bool = False
) -> Array:
    """Cells of `own` by `effects`, summed over the responses. Other effects are taken to have no variance.

    A row is NaN where the data that are left cannot tell the effects apart. If `is_rough`, and there are many cells,
    one Newton step from the mean of their equations takes the place of solving each.
    """
    places = [layout.lattice.effects.index(effect) for effect in effects]
    differences, every = layout.lattice.differences[np.ix_(places, places)], (frozenset(), *effects)

    @cache
    def coefficient(effect: Effect, union: Effect) -> Array:
        if union == effect:
            return layout.rows - layout[own].counts
        return _sums_without(layout, effect, own, (layout[union], layout[union | own]), None, slice(None))

    terms = np.sum([_terms(layout, response, own, every) for response in responses], axis=0)
    squares = differences @ (terms[1:] - terms[0])
    squares = np.where(np.abs(squares) > 1e-11 * terms.max(), squares, 0.0).T
    if is_rough and len(squares) > _MANY_CELLS:
        table = np.array([[coefficient(a, a | b).mean() for b in effects] for a in every])
        inverse = np.linalg.pinv(differences @ (table[1:] - table[0]))
        usual = inverse @ squares.mean(axis=0)
        table = np.array(
            [sum(coefficient(a, a | b) * part for b, part in zip(effects, usual, strict=True)) for a in every]
        )
        return usual + (squares - (differences @ (table[1:] - table[0])).T) @ inverse.T
    estimates, step = np.full(squares.shape, np.nan), max(1, _BATCH // len(effects) ** 2)
    for start in range(0, len(squares), step):
        batch = slice(start, start + step)
        table = np.array([[coefficient(a, a | b)[batch] for b in effects] for a in every])
        expected = differences @ (table[1:] - table[0]).transpose(2, 0, 1)
        scaled = expected * layout.sizes[places] / layout.rows
        scaled /= np.maximum(np.abs(scaled).max(axis=2, keepdims=True), 1e-3)
        strengths = np.linalg.svd(scaled, compute_uv=False)
        solvable = strengths[:, -1] > SINGULAR * np.maximum(strengths[:, 0], 1)
        estimates[batch][solvable] = np.linalg.solve(expected[solvable], squares[batch][solvable, :, None])[..., 0]
    return np.where(np.abs(estimates) < 1e-12 * np.abs(estimates).max(axis=1, keepdims=True), 0.0, estimates)
