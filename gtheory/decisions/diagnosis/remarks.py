"""The notes on what a review could not do, and on how to take its figures."""

from collections.abc import Iterator, Mapping

from gtheory.decisions.diagnosis.levels import Levels
from gtheory.decisions.weights import Scenario
from gtheory.models.fit import Fit
from gtheory.notes import Note
from gtheory.responses.structure import describe_groups
from gtheory.wording import count, join, plural


def review_notes(fit: Fit, case: Scenario | None, found: Mapping[str, Levels], has_data: bool) -> Iterator[Note]:
    if not has_data:
        message = (
            "Levels, cells, confusions and hard items are unavailable: they need the raw "
            "data, and this study has only its components."
        )
        yield Note("no_raw_data", message)
        return
    measured = case.measured if case else frozenset()
    if fit.raw.any() and (skipped := [plural(f) for f in fit.lattice.named if f not in measured and f not in found]):
        message = f"Single {join(skipped)} cannot be examined: each has one score, or none to be compared with."
        yield Note("levels_unavailable", message)
    for facet, levels in found.items():
        if not fit.lattice.parents[facet]:
            yield from describe_groups(facet, levels.groups)
        if levels.examined < len(fit.by_category):
            examined = count(levels.examined, "commonest category")
            yield Note("categories_examined", f"The bias and slope of {plural(facet)} were examined in the {examined}.")
    if case and any(levels.table["flagged"].any() for levels in found.values()):
        message = (
            "The coefficient without a flagged level is for a design of the same size. It is optimistic, since the "
            "level was picked from these same data."
        )
        approximate = " Under REML, gains are approximate: most are the change in the ANOVA estimate."
        yield Note("in_sample", message + approximate * (fit.method == "reml"))
