"""Why a model cannot be fitted."""

from gtheory import limits
from gtheory.errors import EstimationError, GTheoryError
from gtheory.wording import quoted


def aliased_effects(effects: list[str]) -> GTheoryError:
    cause = f"The effects {quoted(effects)} are aliased: these data cannot tell their variances apart."
    return EstimationError(f"{cause} Fill more of the design's cells, or leave a facet out.")


def sequential_unbalanced() -> GTheoryError:
    advice = 'Use `method="reml"`, which never gives a negative estimate, or `negative="zero"`.'
    return EstimationError(f'`negative="sequential"` needs balanced data, and these are not. {advice}')


def negative_mean_square(effect: str) -> GTheoryError:
    return GTheoryError(f"The mean square of {effect} is negative, which cannot be.")


def reml_not_converged() -> GTheoryError:
    advice = 'Use `method="anova"`, or a design with fewer facets.'
    return EstimationError(f"REML did not converge, so there is no estimate to give. {advice}")


def reml_categories(found: int, limit: int) -> GTheoryError:
    advice = 'Use `method="anova"`, or join rare labels with `merge`.'
    return limits.error(found, limit, "categories for REML, which fits each in turn", advice, EstimationError)


def reml_too_large(found: float, limit: float, is_dense: bool) -> GTheoryError:
    what = "levels in the dense part" if is_dense else "entries in the blocks"
    advice = 'Use `method="anova"`, which takes time in proportion to the rows.'
    return limits.error(found, limit, f"{what} of this REML fit", advice, EstimationError)
