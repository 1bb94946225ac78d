"""How much the mean squares move when one level of a facet is left out: a delete-one jackknife over each facet.

The jackknife over the largest facet (the items) holds all the noise of single scores. That over another facet (the
coders) holds the same noise again, so the jackknife over the cells of the two is taken from it, as in the multiway
variance of Cameron, Gelbach & Miller (2011). What is left is due to coders who really differ.

Nothing is refitted. Henderson's method needs, for each effect, T = Σ |cell sum|² / cell count, and the coefficient of
each component in T's expectation, which is the same sum with the indicators of that component's cells as the values.
Leaving a level out changes only the cells that it touches, so one pass gives a sum for every level.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from gtheory.data.canonical import level_ranks
from gtheory.data.response import Response, Scores
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.anova import SINGULAR, centred, equilibrated
from gtheory.models.effects import Predictor

MANY_LEVELS = 30  # so many coders can show that a few lie further out than normal theory allows; a convention
_WORK = 400_000  # rows times effects squared; beyond it, a sample of the items serves
_FEWEST_ITEMS = 400  # in such a sample: their jackknife variance is then good to about a fifth
_FEWEST_ROWS = 10  # of another facet's level in that sample: with fewer, ANOVA's estimates are far noisier than in all
_MOST_EFFECTS = 31  # five crossed facets; beyond them only the largest is jackknifed
_COLUMNS = 12  # under REML, further categories share these columns
_MANY_CELLS = 100  # then one cell moves the equations by about 1%
_BATCH = 4_000_000  # entries of the equations held at once

_Columns = Callable[[Sequence[Effect]], Iterable[Response]]  # from the effects to estimate to the responses to use


@dataclass(frozen=True)
class Jackknife:
    """The jackknife over one facet."""

    facet: str
    levels: float  # that could be left out
    even_levels: float  # as many levels with equal workloads would average out as well (Kish's number)
    covariance: Array  # of the mean squares
    part: float  # of the items, on which it was measured
    shared: Array | float = 0.0  # what the items' jackknife holds too, and was taken from `covariance`


def jackknives(
    layout: Layout, response: Response, mix: Array, reml: Array | None, facets: Sequence[str], seed: int
) -> list[Jackknife]:
    """One for each of `facets`, the largest first. `mix` turns components into mean squares.

    `reml` holds REML's components. REML allows for the effects that do not hold the items, and ANOVA does not, so
    their predictions are first taken out of the scores.
    """
    lattice = layout.lattice
    items = facets[0]
    has_items = np.array([items in effect for effect in lattice.effects])
    both_have_items = np.outer(has_items, has_items)
    outside = [effect for effect in lattice.effects if items not in effect]
    kept = [effect for effect in lattice.effects if reml is None or items in effect]
    columns: _Columns = _adjuster(layout, response, reml) if reml is not None and outside else lambda _: [response]

    part = _part_to_sample(layout, facets, is_reml=reml is not None)
    if part < 1:
        rows = _sampled_rows(layout, response, items, part, seed)
        sample = layout.take(rows)
        responses = [column.take(rows) for column in columns(kept)]
    else:
        sample = layout
        responses = list(columns(kept))

    results = []
    for facet in facets:
        main = lattice.closure([facet])
        shared = np.zeros_like(mix)
        if facet == items:
            levels, covariance = _covariance(sample, responses, main, kept, mix)
            levels = round(levels / part)
            covariance = covariance * part
        elif len(mix) > _MOST_EFFECTS or sample.of(facet).size <= 2:
            levels = 1
            covariance = np.zeros_like(mix)
        else:
            levels, covariance = _covariance(sample, responses, main, kept, mix)
            if levels > 1:
                _, counted_twice = _covariance(sample, responses, lattice.closure([items]) | main, kept, mix)
                shared = counted_twice * both_have_items
                covariance -= shared
            # Effects outside the items are taken on all rows, or a sample's noise would pass for their own spread.
            needs_all_rows = part < 1 if reml is None else layout.of(facet).size >= MANY_LEVELS
            if main in outside and needs_all_rows:
                _, of_outside = _covariance(layout, columns(outside), main, outside, mix)
                covariance = covariance * both_have_items + of_outside
        even_levels = layout.rows**2 / float((layout.of(facet).counts ** 2).sum())
        results.append(Jackknife(facet, levels, even_levels, covariance, part, shared))
    return results


def _part_to_sample(layout: Layout, facets: Sequence[str], is_reml: bool) -> float:
    """The part of the items on which to measure.

    Only items that met two levels of a facet show its interactions, so the sample must hold enough of those.
    """
    lattice = layout.lattice
    items = layout.of(facets[0])
    part = max(_WORK / len(lattice.effects) ** 2 / layout.rows, _FEWEST_ITEMS / items.size)
    for facet in lattice.facets:
        if part >= 1:
            break
        levels_met = np.bincount(layout[lattice.closure([facets[0], facet])].within(items))
        if repeated := int((levels_met > 1).sum()):
            part = max(part, _FEWEST_ITEMS / repeated)
        if not is_reml and facet in facets and facets[0] not in lattice.closure([facet]):
            part = max(part, _FEWEST_ROWS * layout.of(facet).size / layout.rows)
    return min(part, 1.0)


def _sampled_rows(layout: Layout, response: Response, items: str, part: float, seed: int) -> Array:
    """The rows of a random part of the items."""
    places = level_ranks(layout, response)[0][items]
    is_sampled = np.random.default_rng([seed, 1]).permutation(len(places))[places] < part * len(places)
    return np.flatnonzero(is_sampled[layout.of(items).codes])


def _adjuster(layout: Layout, response: Response, variances: Array) -> _Columns:
    """A function that gives the response's columns, less the predictions of all effects but those that it is given."""
    effects = layout.lattice.effects[:-1]
    error = max(variances[-1], 1e-6 * variances.sum())
    predictor = Predictor(layout, dict(zip(effects, variances[:-1] / error, strict=True)))
    if response.is_categorical:
        rows, categories = response.entries
        keys = [level_ranks(layout, response)[1]] if len(response.use) > _COLUMNS else []
        rank = np.argsort(np.lexsort([*keys, -response.use]))  # the most used category has 0
        column_of = rank[categories] % _COLUMNS
        columns = [np.bincount(rows[column_of == k], minlength=layout.rows).astype(float) for k in np.unique(column_of)]
    else:
        columns = [response.column(0)]
    predictions = [predictor.predict(column).effects for column in columns]

    def adjusted(kept: Sequence[Effect]) -> Iterator[Response]:
        for column, predicted in zip(columns, predictions, strict=True):
            removed = sum(predicted[effect][layout[effect].codes] for effect in effects if effect not in kept)
            yield Scores(column - removed)

    return adjusted


def _covariance(
    layout: Layout, responses: Iterable[Response], left_out: Effect, effects: Sequence[Effect], mix: Array
) -> tuple[int, Array]:
    """How many cells of `left_out` could be left out, and the jackknife covariance of the mean squares of `effects`."""
    is_used = np.array([effect in effects for effect in layout.lattice.effects])
    estimates = estimates_without(layout, responses, left_out, effects, is_rough=True)
    squares = estimates @ mix[:, is_used].T * is_used
    squares = squares[np.isfinite(squares).all(axis=1)]
    if len(squares) < 2:
        return 1, np.zeros_like(mix)
    squares -= squares.mean(axis=0)
    return len(squares), squares.T @ squares * (1 - 1 / len(squares))


def estimates_without(
    layout: Layout, responses: Iterable[Response], left_out: Effect, effects: Sequence[Effect], is_rough: bool = False
) -> Array:
    """The ANOVA estimates without each cell of `left_out` in turn: cells by `effects`, summed over the responses.

    Other effects are taken to have no variance. A row is NaN where the data that are left cannot tell the effects
    apart. If `is_rough`, and there are many cells, one Newton step from the mean of their equations takes the place
    of solving each.
    """
    places = [layout.lattice.effects.index(effect) for effect in effects]
    differences = layout.lattice.differences[np.ix_(places, places)]
    with_mean = (frozenset(), *effects)

    @cache
    def coefficient(a: Effect, union: Effect) -> Array:
        """Without each cell: that of component b in the expectation of T(a), given the `union` of a and b."""
        if union == a:
            return layout.rows - layout[left_out].counts
        return _t_without(layout, a, left_out, layout[union], layout[union | left_out])

    terms = np.sum([_t_terms(layout, response, left_out, with_mean) for response in responses], axis=0)
    squares = differences @ (terms[1:] - terms[0])
    squares = np.where(np.abs(squares) > 1e-11 * terms.max(), squares, 0.0).T  # smaller ones are rounding error

    if is_rough and len(squares) > _MANY_CELLS:
        table = np.array([[coefficient(a, a | b).mean() for b in effects] for a in with_mean])
        inverse = np.linalg.pinv(differences @ (table[1:] - table[0]))
        usual = inverse @ squares.mean(axis=0)
        usual_terms = np.array(
            [sum(coefficient(a, a | b) * value for b, value in zip(effects, usual, strict=True)) for a in with_mean]
        )
        usual_squares = (differences @ (usual_terms[1:] - usual_terms[0])).T
        return usual + (squares - usual_squares) @ inverse.T

    estimates = np.full(squares.shape, np.nan)
    step = max(1, _BATCH // len(effects) ** 2)
    for start in range(0, len(squares), step):
        batch = slice(start, start + step)
        table = np.array([[coefficient(a, a | b)[batch] for b in effects] for a in with_mean])
        expected = differences @ (table[1:] - table[0]).transpose(2, 0, 1)
        singular_values = np.linalg.svd(equilibrated(expected, layout.sizes[places], layout.rows), compute_uv=False)
        solvable = singular_values[:, -1] > SINGULAR * np.maximum(singular_values[:, 0], 1)
        estimates[batch][solvable] = np.linalg.solve(expected[solvable], squares[batch][solvable, :, None])[..., 0]
    is_rounding = np.abs(estimates) < 1e-12 * np.abs(estimates).max(axis=1, keepdims=True)
    return np.where(is_rounding, 0.0, estimates)


def _t_terms(layout: Layout, response: Response, left_out: Effect, effects: Sequence[Effect]) -> Array:
    """The response's T for each effect (row), without each cell of `left_out` (column)."""
    if not response.is_categorical:
        values = centred(response.column(0))
        return np.array([_t_without(layout, e, left_out, layout[e], layout[e | left_out], values) for e in effects])
    rows = slice(None) if response.is_one_class else response.entries[0]
    categories = response.entries[1]
    width = len(response.categories)

    @lru_cache(maxsize=1)  # an effect that holds `left_out` asks twice
    def by_category(effect: Effect) -> Partition:
        cells = layout[effect]
        return Partition.of(cells.codes[rows] * width + categories, cells.size * width)

    return np.array(
        [_t_without(layout, e, left_out, by_category(e), by_category(e | left_out), rows=rows) for e in effects]
    )


def _t_without(
    layout: Layout,
    effect: Effect,
    left_out: Effect,
    groups: Partition,
    subgroups: Partition,
    values: Array | None = None,
    rows: Array | slice = slice(None),
) -> Array:
    """An effect's T without each cell of `left_out`.

    A cell's sum is a vector, with a coordinate for each category or indicator. Its entries lie in `rows`, and have
    `values` (or 1). `groups` sorts them by cell and coordinate, and `subgroups` by the cells of `left_out` as well.
    For plain scores these are the layout's own partitions, and the regrouping is skipped.
    """
    cells = layout[effect]
    joint = layout[effect | left_out]
    levels = layout[left_out]
    totals = groups.counts if values is None else groups.sums(values)
    norms = totals**2
    if groups is not cells:
        norms = np.bincount(cells.codes[rows][groups.member], norms, cells.size)
    before = norms / cells.counts

    if joint is cells:  # cells are left out whole
        change = -before
    else:
        cell_of = joint.within(cells)
        group_of = cell_of if groups is cells and subgroups is joint else subgroups.within(groups)
        taken = subgroups.counts if values is None else subgroups.sums(values)
        lost = taken * (2 * totals[group_of] - taken)
        if subgroups is not joint:
            lost = np.bincount(joint.codes[rows][subgroups.member], lost, joint.size)
        rows_left = cells.counts[cell_of] - joint.counts
        change = (norms[cell_of] - lost) / np.maximum(rows_left, 1) * (rows_left > 0)
        change -= before[cell_of]
    if joint is not levels:
        change = np.bincount(joint.within(levels), change, levels.size)
    return before.sum() + change
