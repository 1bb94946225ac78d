"""What takes the place of the sequential rule for negative estimates, where it cannot be used."""

import numpy as np

from gtheory.errors import Refusal
from gtheory.notes import Note
from gtheory.responses.observations import Observations
from gtheory.responses.structure import check_design

_REPLACED = Note(
    "sequential_by_reml",
    "REML took the place of the sequential rule for negative estimates. Both hold a component at 0 and estimate the "
    "others with that in mind, but REML does so for all at once, so its figures differ somewhat from the rule's.",
)


def _incomplete(observations: Observations) -> tuple[str, list[str], int] | None:
    """The facet and levels without which the data are balanced, and their rows: the fewest, and at most half."""
    found = []
    for facet, part in observations.ids.items():
        is_short = part.counts < part.counts.max()
        lost = int(part.counts[is_short].sum())
        if 0 < lost <= observations.layout.rows / 2:
            rest = observations.take(np.flatnonzero(~is_short[part.codes])).layout
            if rest.balanced and all(rest.per_parent(name)[0] > 1 for name in rest.lattice.facets):
                found.append((facet, list(observations.names(facet, part.member[is_short])), lost))
    return min(found, key=lambda way: way[2], default=None)


def sequential_notes(observations: Observations, method: str, negative: str) -> tuple[Note, ...]:
    """Say that REML replaces the rule, or refuse unbalanced data with the ways forward."""
    if negative != "sequential":
        return ()
    if method == "reml":
        return (_REPLACED,)
    if not observations.layout.balanced:
        check_design(observations.layout)
        categories = len(observations.response.categories) if observations.response.is_categorical else 0
        raise Refusal("sequential_unbalanced", incomplete=_incomplete(observations), categories=categories)
    return ()
