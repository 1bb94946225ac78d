"""The words for a fit's warnings (models/fit_warnings.py), and for the advice to use REML."""

from collections.abc import Iterable, Mapping
from typing import Any

from gtheory.core import limits
from gtheory.core.errors import Note
from gtheory.core.wording import figure, join
from gtheory.design.nouns import count_of
from gtheory.models.fit_warnings import FitWarning

_DO_NOT_REPORT = (
    "Do not report these components or their coefficients. Fill more of the design's cells, or drop a facet."
)


def use_reml(categories: int, is_multivariate: bool = False) -> str:
    """How to ask for REML, for data with so many categories. A multivariate study has no `method` to set."""
    if is_multivariate:
        return "a G-study of each variable by REML"
    if categories > limits.REML_CATEGORIES:
        most = limits.REML_CATEGORIES
        return f'`method="reml"`, after joining rare labels with `merge` until at most {most} are left'
    return '`method="reml"`'


def fit_notes(
    warnings: Iterable[FitWarning], categories: int | None = 0, is_multivariate: bool = False
) -> tuple[Note, ...]:
    """A note for each warning. `categories` is None where there are no rows to fit again by REML."""
    reml = None if categories is None else use_reml(categories, is_multivariate)
    return tuple(Note(one.code, _message(one.code, one.facts, reml), one.is_serious) for one in warnings)


def _message(code: str, facts: Mapping[str, Any], reml: str | None) -> str:
    fitted = "the scores" if facts.get("is_single") else "at least one category"
    effects = join(facts.get("effects", ()))
    match code:
        case "reml_recommended":
            reason = "the data are so sparse that other effects swamp the error term"
            if facts["error"] < 0:
                reason = f"the error variance came out negative ({figure(facts['error'])})"
            elif facts["is_sparse"]:
                reason = f"only {figure(100 * facts['fill'], 2)}% of the design's cells hold a score"
            return f"The ANOVA estimates are doubtful: {reason}. REML suits such data better; use {reml}."
        case "reml_used":
            return (
                "REML was used in place of ANOVA, which cannot tell the error of such sparse data from 0 (it gave "
                f"{figure(facts['error'])}), though the repeated scores show it."
            )
        case "perfect_fit":
            return (
                f"The fit is perfect: the design's effects reproduce {fitted} with no error left, and with so few "
                f"scores the split of the variance between the components is arbitrary. {_DO_NOT_REPORT}"
            )
        case "reml_not_unique":
            return (
                f"The REML estimates are not unique: other values for {effects} fit {fitted} equally well, so the "
                f"split between them is arbitrary. {_DO_NOT_REPORT}"
            )
        case "reml_approximate":
            text = (
                "Exact REML would be slow on these data, so it was fitted from seeded random probes. That moves a "
                f"component by about {max(facts['noise'], 0.01):.2f} of its standard error."
            )
            if facts["error"] is None:
                return text
            margin = figure(3 * facts["error"] + 1, 2)
            advice = 'To compare models by it, use `method="exact_reml"`.'
            return f"{text} The criterion is approximate (give or take {margin}). {advice}"
        case "error_below_precision":
            return (
                f"The error variance of {fitted} is under one part in {round(1 / facts['share']):,} of the total, too "
                "little for REML to measure here. It is given as 0, as is any component about as small."
            )
        case "constant_scores":
            same = "row has the same label (raw agreement is 100%)" if facts["has_labels"] else "score is the same"
            return f"Every {same}, so all components are 0, and percentages and coefficients are undefined."
        case "boundary":
            return f"Estimated as 0, the least that REML allows: {effects}. The true variance may be more."
        case "negative_estimates":
            rule = "kept as they are" if facts["are_kept"] else "set to 0"
            text = f"Variances that came out below 0, which no true one can be, were {rule}: {effects}."
            if not facts["is_large"]:
                return f"{text} That happens by chance where a variance is near 0."
            advice = f"; compare {reml}" if reml else ""
            return (
                f"{text} One is over a tenth of the total in size, so the study is small or the design does not "
                f"fit{advice}."
            )
        case "no_error_observed":
            return (
                "These data show no error at all. The intervals allow for a few small slips in other data, and no more."
            )
        case "few_levels":
            few = [count_of(size, facet) for facet, size in facts["levels"].items()]
            facets = "that facet" if len(few) == 1 else "those facets"
            return (
                f"With only {join(few)}, the components of {facets} rest on very few levels, and are uncertain however "
                "many rows there are."
            )
        case "assumed_components":
            return "The components are assumptions: with no sizes in `n`, there are no intervals or probabilities."
        case "impossible_mean_square":
            return (
                f'Under `negative="{facts["negative"]}"` these components imply a mean square of '
                f"{figure(facts['value'])} for {effects}, which cannot be, so there are no intervals. Check the "
                'figures and sizes; a table from GENOVA may follow `negative="sequential"`.'
            )
    raise KeyError(code)
