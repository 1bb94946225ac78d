"""The notes of a comparison."""

from collections.abc import Sequence

import pandas as pd

from gtheory.notes import Note
from gtheory.wording import count, join, plural, quoted


def of_means(pooled: int, fewest: int, is_paired: bool, levelled: Sequence[str]) -> list[Note]:
    notes = []
    if pooled:
        message = (
            f"Where an object has under {fewest} scores, only one level of a facet, or no scatter against the other, "
            "the standard error comes from the whole G-study. That takes all objects to be equally hard to score."
        )
        notes.append(Note("pooled_difference", message))
    if not is_paired:
        message = (
            "The objects did not all meet the same levels. The differences are of plain means, so they hold some luck "
            "of the draw, which their intervals allow for. The estimates in scores take that luck out."
        )
        notes.append(Note("unpaired_difference", message))
    if levelled:
        message = (
            f"The means are adjusted as if every object had met these {join(map(plural, levelled))} equally often."
        )
        notes.append(Note("levelled_means", message))
    return notes


def of_wins(ties: Sequence[str], mirrored: int, unmet: int) -> list[Note]:
    notes = [Note("preferences", "The labels were read as preferences between the two facets of `object`.")]
    if ties:
        notes.append(Note("ties", f"Rows with {quoted(ties, 'or')} were counted as ties.", warning=len(ties) > 2))
    if mirrored:
        notes.append(Note("same_sides", f"Left out: {count(mirrored, 'row')} with the same object on both sides."))
    if unmet:
        notes.append(Note("unmet_pairs", f"Not compared: {count(unmet, 'pair')} that never met."))
    return notes


def of_pairs(pairs: pd.DataFrame) -> list[Note]:
    notes = []
    if lacking := int(pairs["std_error"].isna().sum()):
        message = (
            f"There is no interval for {count(lacking, 'pair')} that met under a single level of a random facet, such "
            "as one coder. To speak of those levels alone, name the facet in `fixed`."
        )
        notes.append(Note("one_level", message, warning=True))
    if (pairs["std_error"] == 0).any():
        notes.append(
            Note("no_scatter", "The scores show no error at all, so the intervals have no width.", warning=True)
        )
    return notes
