"""How far a G-study's estimates can be trusted: a code for each doubt, with the facts behind it."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.reml import Reml
from gtheory.models.sizes import Sizes

Doubt = tuple[str, dict[str, object]]

# These three are conventions. They decide what is said, and no estimate.
_FEW_LEVELS = 5
_SPARSE = 0.1  # the share of the design's cells that hold a score
_LARGE_NEGATIVE = 0.1  # of the sum of the positive estimates


def of_anova(layout: Layout, anova: Anova) -> list[Doubt]:
    estimates = anova.estimates.sum(axis=1)
    carried = np.abs(anova.expected[-1]) * np.maximum(estimates, 0.0)
    is_sparse, is_swamped = layout.fill < _SPARSE, anova.df.min() < 1 or carried[:-1].sum() > carried[-1] > 0
    if layout.balanced or not (estimates[-1] < 0 or is_sparse or is_swamped):
        return []
    return [("reml_recommended", {"error": estimates[-1], "fill": layout.fill, "is_sparse": is_sparse})]


def of_reml(lattice: Lattice, reml: Reml) -> Iterator[Doubt]:
    what: dict[str, object] = {"is_single": reml.estimates.shape[1] == 1}
    if reml.is_arbitrary:
        yield "perfect_fit", what
    elif reml.contested.any():
        yield "reml_not_unique", what | {"effects": list(compress(lattice.labels, reml.contested))}
    if reml.approximation:
        noise, error = reml.approximation
        yield "reml_approximate", {"noise": noise, "error": error if reml.criterion is not None else None}
    if reml.unresolved:
        yield "error_below_precision", what | {"share": reml.unresolved}


def of_estimates(lattice: Lattice, raw: Array, method: str, are_kept: bool, has_labels: bool) -> Iterator[Doubt]:
    if not raw.any():
        yield "constant_scores", {"has_labels": has_labels}
        return
    if method == "reml" and (raw == 0).any():
        yield "boundary", {"effects": list(compress(lattice.labels, raw == 0))}
    if effects := list(compress(lattice.labels, raw < 0)):
        is_large = bool(-raw.min() > _LARGE_NEGATIVE * raw[raw > 0].sum())
        yield "negative_estimates", {"effects": effects, "are_kept": are_kept, "is_large": is_large}
    if raw[-1] == 0:
        yield "no_error_observed", {}


def of_sizes(sizes: Sizes) -> Iterator[Doubt]:
    if few := {facet: levels for facet in sizes.lattice.named if (levels := sizes.levels(facet)) < _FEW_LEVELS}:
        yield "few_levels", {"levels": few}
