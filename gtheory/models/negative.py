"""The rules for negative estimates. Estimates run along the last axis, so draws go through unchanged."""

from collections.abc import Sequence

import numpy as np

from gtheory.design.lattice import Array
from gtheory.models.sizes import Sizes


def carry_zeros(estimates: Array, sizes: Sizes, groups: Sequence[Sequence[int]] | None = None) -> Array:
    """Cronbach's rule: work down from the highest effect, carrying each zero into the later equations.

    Returns each estimate as it stands before it is itself set to zero. With fixed facets, the effects of a group
    form one component, and the group's lowest effect takes the adjustment.
    """
    rows_per_cell = sizes.rows / sizes.cells
    terms = estimates * rows_per_cell
    added = np.zeros_like(terms)
    for group in sorted(groups or [[place] for place in range(len(sizes.cells))], key=lambda group: -group[0]):
        lowest = group[0]
        terms[..., lowest] -= added @ sizes.lattice.contains[lowest]
        added[..., lowest] = np.maximum(-terms[..., list(group)].sum(axis=-1), 0.0)
    return terms / rows_per_cell


def undo_carry(printed: Array, sizes: Sizes) -> Array:
    """The plain ANOVA estimates behind a table that was made by Cronbach's rule."""
    rows_per_cell, contains = sizes.rows / sizes.cells, sizes.lattice.contains
    terms = printed * rows_per_cell
    mean_squares = contains @ np.maximum(terms, 0.0) + np.minimum(terms, 0.0)
    return sizes.lattice.differences.T @ mean_squares / rows_per_cell
