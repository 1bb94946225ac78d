"""Reasons to distrust a G-study's estimates, each as a code and the facts behind it.

analyses/fit_notes.py puts them into words.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.sizes import FEW_LEVELS, Sizes

if TYPE_CHECKING:
    from gtheory.models.reml.estimate import Reml

# These are conventions. They decide what is said, and no estimate.
_SPARSE = 0.1  # the share of the design's cells that hold a score
_LARGE_NEGATIVE = 0.1  # of the sum of the positive estimates


@dataclass(frozen=True)
class FitWarning:
    code: str
    facts: Mapping[str, object] = field(default_factory=dict)
    is_serious: bool = False  # the numbers should not be reported as they stand


def of_anova(layout: Layout, anova: Anova) -> Iterator[FitWarning]:
    """Warn where unbalanced data are too sparse for the ANOVA estimates."""
    if layout.balanced:
        return
    estimates = anova.estimates.sum(axis=1)
    in_error_term = np.abs(anova.expected[-1]) * np.maximum(estimates, 0.0)
    is_swamped = anova.df.min() < 1 or in_error_term[:-1].sum() > in_error_term[-1] > 0
    is_sparse = layout.fill < _SPARSE
    if estimates[-1] < 0 or is_sparse or is_swamped:
        facts = {"error": estimates[-1], "fill": layout.fill, "is_sparse": is_sparse}
        yield FitWarning("reml_recommended", facts, is_serious=True)


def of_reml(lattice: Lattice, reml: "Reml") -> Iterator[FitWarning]:
    """Warn where the REML estimates are not unique, or not exact."""
    is_single = reml.estimates.shape[1] == 1
    if reml.is_arbitrary:
        yield FitWarning("perfect_fit", {"is_single": is_single}, is_serious=True)
    elif reml.not_unique.any():
        effects = list(compress(lattice.labels, reml.not_unique))
        yield FitWarning("reml_not_unique", {"is_single": is_single, "effects": effects}, is_serious=True)
    if reml.approximation:
        noise, error = reml.approximation
        yield FitWarning("reml_approximate", {"noise": noise, "error": None if reml.criterion is None else error})
    if reml.unresolved:
        yield FitWarning("error_below_precision", {"is_single": is_single, "share": reml.unresolved})


def of_estimates(lattice: Lattice, raw: Array, method: str, are_kept: bool, has_labels: bool) -> Iterator[FitWarning]:
    """Remark on components that are zero or negative. `are_kept` says whether negative ones stay as they are."""
    if not raw.any():
        yield FitWarning("constant_scores", {"has_labels": has_labels}, is_serious=True)
        return
    if method == "reml" and (raw == 0).any():
        yield FitWarning("boundary", {"effects": list(compress(lattice.labels, raw == 0))})
    if (raw < 0).any():
        is_large = bool(-raw.min() > _LARGE_NEGATIVE * raw[raw > 0].sum())
        facts = {"effects": list(compress(lattice.labels, raw < 0)), "are_kept": are_kept, "is_large": is_large}
        yield FitWarning("negative_estimates", facts, is_serious=is_large)
    if raw[-1] == 0:
        yield FitWarning("no_error_observed")


def of_sizes(sizes: Sizes) -> Iterator[FitWarning]:
    """Remark on facets with very few levels."""
    few = {facet: sizes.levels(facet) for facet in sizes.lattice.named if sizes.levels(facet) < FEW_LEVELS}
    if few:
        yield FitWarning("few_levels", {"levels": few})
