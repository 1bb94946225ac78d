"""The notes of a meta-analysis."""

from collections.abc import Iterator, Mapping

from gtheory.notes import Note
from gtheory.wording import count, quote

_FEW_STUDIES = 5  # with fewer, tau² is too rough for z intervals to keep their level; a convention


def meta_notes(studies: int, lacking: Mapping[str, int], method: str) -> Iterator[Note]:
    """`lacking` counts the studies without each moderator."""
    for name, number in lacking.items():
        if number:
            effect = "left out of the comparison by moderators but not of the pooled rate"
            yield Note("missing_moderator", f"{quote(name)} is missing for {count(number, 'study')}, {effect}.")
    if studies < _FEW_STUDIES and method != "fixed":
        effect = "the variance between them is poorly known, and the intervals may be too narrow"
        yield Note("few_studies", f"With only {count(studies, 'study')}, {effect}.")
