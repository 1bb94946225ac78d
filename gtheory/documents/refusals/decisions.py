"""Why a projection, plan or diagnosis cannot be made."""

from gtheory import limits
from gtheory.errors import EstimationError, GTheoryError
from gtheory.wording import plural


def thin_overlap(facet: str, levels: int, steps: int) -> EstimationError:
    return EstimationError(
        f"The {levels:,} {plural(facet)} overlap too thinly to be compared with each other: "
        f"their biases did not settle in {steps:,} steps. Diagnose a part of the data at a time."
    )


def too_many_regions(found: int) -> GTheoryError:
    advice = "Fix some sizes in `n`, or give them ranges."
    return limits.error(found, limits.PLAN_REGIONS, "regions of designs left to search", advice, GTheoryError)


def unlinked_objects(groups: int, facet: str) -> EstimationError:
    return EstimationError(
        f"The objects fall into {groups:,} groups that share no {facet}, so with that `fixed`, a difference between "
        f"groups cannot be told from one between {plural(facet)}. Leave it random, or choose a group with `where`."
    )
