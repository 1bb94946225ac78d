"""ANOVA estimates for any design, balanced or not: method 1 of Henderson (1953).

With centred scores, T(a) is the sum over the cells of effect a of (cell sum)² / (cell count). An effect's sum of
squares is its T less the sums of squares of the effects it contains. Each has an expectation that is linear in the
variance components, and solving gives the estimates. For labels, every category's 0/1 indicator is treated so, from
cell-by-category counts alone.
"""

from dataclasses import dataclass

import numpy as np

from gtheory.core.errors import Refusal
from gtheory.data.response import Response
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, compact
from gtheory.models.sizes import degrees_of_freedom

SINGULAR = 1e-10  # a convention: equations whose singular values span more would keep under six digits
_ROUNDING = 256 * float(np.finfo(float).eps)  # of a long sum, relative to its terms; the margin is a convention
_INVOLVED = 1e-4  # a convention: an effect's least part in a unit direction that the equations cannot see
_EMPTY = 1e-3  # a convention: an equation with smaller coefficients is rounding error, and is not scaled up to 1


@dataclass(frozen=True)
class Anova:
    """Rows are effects. The columns of `squares` and `estimates` are categories, or one column for scores."""

    df: Array
    squares: Array  # the sums of squares
    expected: Array  # the coefficient of each component in each sum of squares
    inverse: Array  # of `expected`
    estimates: Array


def analyse(layout: Layout, response: Response) -> Anova:
    """The sums of squares and the estimates. Refuses effects that the data cannot tell apart."""
    df = degrees_of_freedom(layout.lattice, layout.sizes)
    expected = expected_squares(layout)
    if not layout.balanced:
        _check_not_aliased(layout, expected)
    inverse = np.linalg.inv(expected)
    if response.is_categorical:
        squares = _label_squares(layout, response)
    else:
        squares = _score_squares(layout, response.column(0))
    return Anova(df, squares, expected, inverse, solve(inverse, squares))


def solve(inverse: Array, squares: Array) -> Array:
    """The estimates, with those that are only rounding error set to exactly 0."""
    estimates = inverse @ squares
    rounding = 2 * _ROUNDING * (np.abs(inverse) @ np.abs(squares))
    return np.where(np.abs(estimates) > rounding, estimates, 0.0)


def centred(values: Array) -> Array:
    """A copy of the values, less their mean."""
    shifted = values - values[0]  # exact for scores that share their leading digits
    shifted -= shifted.mean()
    return shifted


def equilibrated(expected: Array, cells: Array, rows: int) -> Array:
    """Henderson's equations, or a stack of them, scaled so that their singular values can be compared."""
    scaled = expected * cells / rows
    return scaled / np.maximum(np.abs(scaled).max(axis=-1, keepdims=True), _EMPTY)


def _score_squares(layout: Layout, values: Array) -> Array:
    """The sums of squares of scores, as one column."""
    y = centred(values)
    total = float(np.einsum("i,i", y, y))
    squares = _balanced_squares(layout, y) if layout.balanced else _unbalanced_squares(layout, y, total)
    return np.where(np.abs(squares) > _ROUNDING**2 * total, squares, 0.0)[:, None]


def _balanced_squares(layout: Layout, y: Array) -> Array:
    """Sweep each effect out of `y` in turn and in place, so that no large terms cancel."""
    squares = []
    for effect in layout.lattice.effects[:-1]:
        cells = layout[effect]
        means = cells.means(y)
        squares.append(np.einsum("i,i,i", means, means, cells.counts))
        y -= means[cells.codes]
    return np.array([*squares, np.einsum("i,i", y, y)])


def _unbalanced_squares(layout: Layout, y: Array, total: float) -> Array:
    """Interactions come from differences of T. Other effects are summed directly, which loses fewer digits."""
    lattice = layout.lattice
    squares = np.empty(len(lattice.effects))
    means_of: dict[Effect, Array] = {frozenset(): np.zeros(1)}
    for place, effect in enumerate(lattice.effects):
        is_top = effect == lattice.top
        means = y if is_top else layout[effect].means(y)
        means_of[effect] = means
        primaries = lattice.primaries(effect)
        if len(primaries) > 1 or (is_top and lattice.dropped):
            t = total if is_top else np.einsum("i,i,i", means, means, layout[effect].counts)
            rest = t - squares[:place] @ lattice.contains[:place, place]
            squares[place] = rest if abs(rest) > _ROUNDING * total else 0.0
            continue
        parent = effect - set(primaries)
        if parent:  # a purely nested effect: deviations from its parent's means
            means = means - means_of[parent][layout[effect].within(layout[parent])]
        squares[place] = np.einsum("i,i,i", means, means, layout[effect].counts)
    return squares


def _label_squares(layout: Layout, response: Response) -> Array:
    """The sums of squares of each category's indicator: effects by categories."""
    rows, categories = response.entries
    width = len(response.categories)
    use = response.use.astype(float)
    terms = []
    for effect in layout.lattice.effects[:-1]:
        cells = layout[effect]
        codes, keys = compact(cells.codes[rows] * width + categories, cells.size * width)
        terms.append(np.bincount(keys % width, np.bincount(codes) ** 2 / cells.counts[keys // width], width))
    squares = layout.lattice.differences @ (np.array([*terms, use]) - use**2 / layout.rows)
    return np.where(np.abs(squares) > 4 * _ROUNDING * use, squares, 0.0)


def expected_squares(layout: Layout) -> Array:
    """The coefficient of each component (column) in the expectation of each sum of squares (row)."""
    lattice = layout.lattice
    if layout.balanced:
        df = degrees_of_freedom(lattice, layout.sizes)
        return df[:, None] * lattice.contains * (layout.rows / layout.sizes)
    table = []
    for a in (frozenset(), *lattice.effects):
        by_union = {union: _coefficient(layout, a, union) for union in {a | b for b in lattice.effects}}
        table.append([by_union[a | b] for b in lattice.effects])
    return lattice.differences @ (np.array(table[1:]) - table[0])


def _coefficient(layout: Layout, a: Effect, union: Effect) -> float:
    """The coefficient of component b in the expectation of T(a), which depends only on the `union` of a and b."""
    if union == a:
        return layout.rows
    if union == layout.lattice.top:
        return layout.size(a)
    joint = layout[union]
    rows_in_a = layout[a].counts[joint.within(layout[a])] if a else layout.rows
    return float((joint.counts**2 / rows_in_a).sum())


def _check_not_aliased(layout: Layout, expected: Array) -> None:
    _, singular_values, directions = np.linalg.svd(equilibrated(expected, layout.sizes, layout.rows))
    is_weak = singular_values < SINGULAR * singular_values[0]
    if is_weak.any():
        involved = np.flatnonzero(np.abs(directions[is_weak]).max(axis=0) > _INVOLVED)
        raise Refusal("aliased_effects", effects=[layout.lattice.labels[place] for place in involved])
