"""The notes of a meta-analysis."""

from collections.abc import Iterator, Mapping

import pandas as pd

from gtheory.notes import Note
from gtheory.wording import count, join, quote

_FEW_STUDIES = 5  # with fewer, tau² is too rough for z intervals to keep their level; a convention
_FEW_DF = 4  # below this, cluster-robust tests can miss their level (Tipton, 2015)


def meta_notes(lacking: Mapping[str, int], is_clustered: bool, separately: bool) -> Iterator[Note]:
    """`lacking` counts the rates without each moderator."""
    effect = "left out of the comparison by moderators but not of the pooled rate"
    if separately:
        effect = "left out of that moderator's test only"
    elif len(lacking) > 1:
        effect += ". To test each moderator on all the rows that have it, use `separately`"
    for name, number in lacking.items():
        if number:
            rows = count(number, "rate" if is_clustered else "study")
            yield Note("missing_moderator", f"{quote(name)} is missing for {rows}, {effect}.")


def error_notes(
    pooled: Mapping[str, float],
    coefficients: pd.DataFrame,
    tests: pd.DataFrame,
    method: str,
    errors: str,
    is_narrow: bool,
) -> Iterator[Note]:
    """How far the intervals and tests can be trusted. `errors` is z, knha or clustered."""
    if pooled["n_studies"] < _FEW_STUDIES and method != "fixed":
        effect = "the variance between them is poorly known"
        effect += ", and the intervals may be too narrow" if errors == "z" else ""
        yield Note("few_studies", f"With only {count(pooled['n_studies'], 'study')}, {effect}.")
    if is_narrow:
        message = "The rates are so alike that the pooled interval is too narrow: sampling error alone is wider."
        yield Note("narrow_interval", message, warning=True)
    if errors != "clustered":
        return
    terms = coefficients[coefficients.index != "intercept"]
    if lone := [quote(term) for term in terms.index[terms["std_error"].isna()]]:
        message = (
            f"There is no interval or test for {join(lone, most=5)}: one side of the comparison rests on one study."
        )
        yield Note("single_study", f"{message} Join small groups, or leave them out.")
    elif (tests["q_model"].isna() & (tests["q_model_df"] > 0)).any():
        yield Note("no_joint_test", "There are too few studies to test so many terms at once. Use fewer.")
    if rough := [quote(term) for term in terms.index[terms["df"] < _FEW_DF]]:
        message = f"Few studies bear on {join(rough, most=5)} (under {_FEW_DF} degrees of freedom), so p is rough."
        yield Note("few_degrees_of_freedom", f"{message} Rely on it only below 0.01.")
