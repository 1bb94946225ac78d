"""The notes on what a diagnosis could not do, and on how to take its figures."""

from collections.abc import Iterator, Mapping, Sequence

from gtheory.documents.review import ReviewFacts
from gtheory.notes import Note
from gtheory.wording import count, join, plural

NO_RAW_DATA = Note(
    "no_raw_data",
    "Levels, cells, confusions and hard items are unavailable: they need the raw data, and this study has only its "
    "components.",
)


def review_notes(review: ReviewFacts, unlinked: Mapping[str, Sequence[Note]], is_reml: bool) -> Iterator[Note]:
    """`unlinked` has the notes on facets whose levels fall into groups that never overlap."""
    known = {*review.facets, *(review.scenario.measured if review.scenario else ())}
    if not review.is_constant and (skipped := [plural(f) for f in review.lattice.named if f not in known]):
        message = f"Single {join(skipped)} cannot be examined: each has one score, or none to be compared with."
        yield Note("levels_unavailable", message)
    for facet, found in review.facets.items():
        yield from unlinked.get(facet, ())
        if found.examined < len(review.categories):
            examined = count(found.examined, "commonest category")
            yield Note("categories_examined", f"The bias and slope of {plural(facet)} were examined in the {examined}.")
    if review.scenario and review.levels["flagged"].any():
        message = (
            "The coefficient without a flagged level is for a design of the same size. It is optimistic, since the "
            "level was picked from these same data."
        )
        approximate = " Under REML, gains are approximate: most are the change in the ANOVA estimate."
        yield Note("in_sample", message + approximate * is_reml)
