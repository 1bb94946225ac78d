"""Why a projection, plan or diagnosis cannot be made."""

from gtheory import limits
from gtheory.errors import EstimationError, GTheoryError
from gtheory.wording import plural


def thin_overlap(facet: str, levels: int, steps: int) -> EstimationError:
    return EstimationError(
        f"The {levels:,} {plural(facet)} overlap too thinly to be compared with each other: "
        f"their biases did not settle in {steps:,} steps. Diagnose a part of the data at a time."
    )


def too_many_regions(found: float, limit: int, free: list[str], good: dict[str, int] | None) -> GTheoryError:
    advice = "Give one size in `n` for all facets but one or two: the sizes that you could manage, for example."
    if good and free:
        held = sorted(free, key=good.__getitem__, reverse=True)[: max(len(free) - 2, 1)]
        sizes = ", ".join(f"{facet}={good[facet]}" for facet in free if facet in held)
        advice = f"Fix some sizes in `n`. A good design, which may not be the best, has {sizes}."
    return limits.error(found, limit, "regions of designs to search", advice, GTheoryError)


def unlinked_objects(groups: int, facet: str) -> EstimationError:
    return EstimationError(
        f"The objects fall into {groups:,} groups that share no {facet}, so with that `fixed`, a difference between "
        f"groups cannot be told from one between {plural(facet)}. Leave it random, or choose a group with `where`."
    )
