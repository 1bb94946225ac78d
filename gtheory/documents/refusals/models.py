"""Why a model cannot be fitted."""

import json
import shlex
from collections.abc import Sequence

from gtheory import limits
from gtheory.documents.remarks.models import use_reml
from gtheory.errors import DataError, EstimationError, GTheoryError
from gtheory.wording import count, join, plural, quoted

_MOST_NAMED = 12


def aliased_effects(effects: list[str]) -> GTheoryError:
    cause = f"The effects {quoted(effects)} are aliased: these data cannot tell their variances apart."
    return EstimationError(f"{cause} Fill more of the design's cells, or leave a facet out.")


def sequential_unbalanced(incomplete: tuple[str, list[str], int] | None = None, categories: int = 0) -> GTheoryError:
    """`incomplete` is a facet, its levels without which the data are balanced, and the rows that they hold."""
    text = (
        '`negative="sequential"` needs balanced data, and these are not. The nearest thing is REML, which keeps every '
        f"row and, like that rule, holds components at 0 while it estimates the others: use {use_reml(categories)}."
    )
    if incomplete:
        facet, levels, rows = incomplete
        text += (
            f" Or keep the rule, and leave out the incomplete {facet if len(levels) == 1 else plural(facet)} "
            f"{quoted(levels, most=_MOST_NAMED)} ({count(rows, 'row')}) with `exclude`; "
            "leaving out an unusual level changes the shares."
        )
        if len(levels) <= _MOST_NAMED:
            flags = " ".join(f"--exclude {shlex.quote(f'{facet}={name}')}" for name in levels)
            key, names = (json.dumps(part, ensure_ascii=False) for part in (facet, levels))
            text += (
                f" In a command, add {flags}; at the top of a study file, exclude = {{ {key} = {names} }}; "
                f"in Python, exclude={{{key}: {names}}}."
            )
    return EstimationError(text)


def negative_mean_square(effect: str) -> GTheoryError:
    return GTheoryError(f"The mean square of {effect} is negative, which cannot be.")


def reml_not_converged() -> GTheoryError:
    advice = 'Use `method="anova"`, or a design with fewer facets.'
    return EstimationError(f"REML did not converge, so there is no estimate to give. {advice}")


def reml_categories(found: int, limit: int) -> GTheoryError:
    advice = 'Use `method="anova"`, or join rare labels with `merge`.'
    return limits.error(found, limit, "categories for REML, which fits each in turn", advice, EstimationError)


def no_common_rows(names: Sequence[str], facets: Sequence[str], rows: int) -> GTheoryError:
    return DataError(
        f"The variables {quoted(names)} have {'too few rows' if rows else 'no rows'} in common ({rows:,} with the same "
        f"{join(facets)}), so their covariances cannot be estimated. If a facet has other levels for each variable, "
        "name only the shared ones in `linked`."
    )
