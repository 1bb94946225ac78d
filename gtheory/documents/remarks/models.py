"""The words for a model's doubts, and for what an intraclass correlation lacks."""

from collections.abc import Iterable, Mapping
from typing import Any

from gtheory import limits
from gtheory.notes import Note
from gtheory.wording import count, figure, join

ICC_REASONS = {
    "": "",
    "one_item": "there is only one item",
    "not_crossed": "the coders do not cross the items",
    "doubtful": "doubtful on such sparse data; a G-study by REML is safer",
    "constant_scores": "the scores do not vary",
    "constant_means": "undefined, since the items' mean scores do not vary",
    "no_interval": "no interval, since the items' mean scores do not vary",
    "close_means": "undefined, since the items' mean scores vary too little",
}
_DO_NOT_REPORT = (
    "Do not report these components or their coefficients. Fill more of the design's cells, or drop a facet."
)
_WARNINGS = {"reml_recommended", "perfect_fit", "reml_not_unique", "constant_scores", "impossible_mean_square"}


def use_reml(categories: int) -> str:
    """How to ask for REML, for data with so many categories."""
    merge = f", after joining rare labels with `merge` until at most {limits.REML_CATEGORIES} are left"
    return '`method="reml"`' + merge * (categories > limits.REML_CATEGORIES)


def _message(code: str, facts: Mapping[str, Any], reml: str | None) -> str:
    what, effects = "the scores" if facts.get("is_single") else "at least one category", join(facts.get("effects", ()))
    match code:
        case "reml_recommended":
            reason = "the data are so sparse that other effects swamp the error term"
            if facts["error"] < 0:
                reason = f"the error variance came out negative ({figure(facts['error'])})"
            elif facts["is_sparse"]:
                reason = f"only {figure(100 * facts['fill'], 2)}% of the design's cells hold a score"
            return f"The ANOVA estimates are doubtful: {reason}. REML suits such data better; use {reml}."
        case "perfect_fit":
            return (
                f"The fit is perfect: the design's effects reproduce {what} with no error left, and with so few scores "
                f"the split of the variance between the components is arbitrary. {_DO_NOT_REPORT}"
            )
        case "reml_not_unique":
            return (
                f"The REML estimates are not unique: other values for {effects} fit {what} equally well, so the split "
                f"between them is arbitrary. {_DO_NOT_REPORT}"
            )
        case "reml_approximate":
            text = (
                "These data are too large for exact REML, so it was fitted from seeded random probes. That adds an "
                f"error of about {max(facts['noise'], 0.01):.2f} standard errors to a component."
            )
            if facts["error"] is None:
                return text
            reach = figure(3 * facts["error"] + 1, 2)
            return f"{text} The criterion is approximate (give or take {reach}), so test nothing by it."
        case "error_below_precision":
            return (
                f"The error variance of {what} is under one part in {round(1 / facts['share']):,} of the total, too "
                "little for REML to measure here. It is given as 0, as is any component about as small."
            )
        case "constant_scores":
            same = "row has the same label (raw agreement is 100%)" if facts["has_labels"] else "score is the same"
            return f"Every {same}, so all components are 0, and percentages and coefficients are undefined."
        case "boundary":
            return f"On the boundary, with a REML estimate of 0: {effects}."
        case "negative_estimates":
            text = f"Negative estimates, {'kept as they are' if facts['are_kept'] else 'set to 0'}: {effects}."
            if not facts["is_large"]:
                return f"{text} Small ones are sampling error around a component near 0."
            cause = "the study is small or the design does not fit"
            return f"{text} One is over a tenth of the total in size, so {cause}" + (
                f"; compare {reml}." if reml else "."
            )
        case "no_error_observed":
            return "No error variance was observed. Intervals allow at most for a few misses of the smallest size."
        case "few_levels":
            few = [count(size, facet) for facet, size in facts["levels"].items()]
            return (
                f"With only {join(few)}, the components of {'that facet' if len(few) == 1 else 'those facets'} rest on "
                "very few levels, and are uncertain however many rows there are."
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


def fit_notes(doubts: Iterable[tuple[str, Mapping[str, Any]]], categories: int | None = 0) -> tuple[Note, ...]:
    """`categories` is None where there are no rows to fit again."""
    reml = None if categories is None else use_reml(categories)
    return tuple(
        Note(code, _message(code, facts, reml), facts.get("is_large", code in _WARNINGS)) for code, facts in doubts
    )
