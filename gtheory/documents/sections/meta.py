"""The meta-analysis's section."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gtheory.documents import charts
from gtheory.documents.columns import behind, cut_short, interval, numbers, p_values, sizes, words
from gtheory.documents.document import Block, Column, Exhibit, Paragraph, Section
from gtheory.documents.methods import MOST_NAMED, Method
from gtheory.wording import count, join, level

_METHODS = {"dl": "random effects (DerSimonian-Laird)", "reml": "random effects (REML)", "fixed": "a fixed effect"}
_ERRORS = {
    "z": "Tests and intervals use z, and take the rates to be independent.",
    "knha": "Tests and intervals use an adjusted t (Knapp & Hartung, 2003), and take the rates to be independent.",
    "clustered": (
        "The rates of a study share its weight, and tests and intervals allow for their dependence, by cluster-robust "
        "errors with small-sample corrections (Tipton & Pustejovsky, 2015)."
    ),
}
_MOST_STUDIES = 30


def _test(label: str, row: pd.Series, key: str) -> str:
    """A test as Q or, where it has a second number of degrees of freedom, as F."""
    q, df, df2, p = row[key], row[f"{key}_df"], row.get(f"{key}_df2", np.nan), row[f"{key}_p"]
    if np.isnan(p):
        return f"{label}: no test, as too few studies differ"
    found = f"Q = {q:.2f} on {df:.0f}" if np.isnan(df2) else f"F = {q:.2f} on {df:.0f} and {round(df2, 1):g}"
    return f"{label}: {found} df, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"


def _extent(row: pd.Series, errors: str) -> str:
    studies = count(row["n_studies"], "study")
    return f"{count(row['k'], 'rate')} from {studies}" if errors == "clustered" else studies


def _counts(table: pd.DataFrame, errors: str) -> list[Column]:
    return [sizes("Rates", table["k"])] * (errors == "clustered") + [sizes("Studies", table["n_studies"])]


def _regression(title: str, terms: pd.DataFrame, model: pd.Series, confidence: float | None, errors: str) -> Exhibit:
    columns = [
        words("Term", terms.index),
        numbers("Estimate", terms["estimate"], ".4f"),
        *interval(terms["low"], terms["high"], confidence, ".4f"),
        p_values("p", terms["p_value"]),
        numbers("Standardised", terms["beta"], ".3f"),
    ]
    footnote = (
        f"On {_extent(model, errors)}. {_test('Model', model, 'q_model')}. {_test('Residual', model, 'q_residual')}. "
        f"Residual tau² = {model['tau2']:.4f}. A group is compared with the alphabetically first."
    )
    return Exhibit(f"{title}, in logits", columns, None, footnote)


def section(tables: Mapping[str, pd.DataFrame], method: str, confidence: float | None, errors: str) -> Section:
    pooled, model, coefficients = tables["pooled"].iloc[0], tables["model"].iloc[0], tables["coefficients"]
    is_clustered = errors == "clustered"

    def rates(table: pd.DataFrame) -> list[Column]:
        rate, low, high = (100 * table[key] for key in ("rate", "low", "high"))
        return [numbers("Rate (%)", rate, ".1f"), *interval(low, high, confidence, ".1f")]

    lead = f"Pooled agreement over {_extent(pooled, errors)} is {pooled['rate']:.1%}"
    lead += f" ({level(confidence)} interval {pooled['low']:.1%} to {pooled['high']:.1%})." if confidence else "."
    if np.isfinite(pooled["prediction_low"]):
        lead += (
            f" A new study can be expected between {pooled['prediction_low']:.1%} and {pooled['prediction_high']:.1%}."
        )
    spread = (
        f"{_test('Heterogeneity', pooled, 'q')}; tau² = {pooled['tau2']:.4f}; I² = {pooled['i2']:.1f}%, the part of "
        f"the variation between {'rates' if is_clustered else 'studies'} that is beyond sampling error."
    )
    forest = charts.forest(tables["studies"], pooled, "rates" if is_clustered else "studies")
    details: list[Block] = [Paragraph(spread), forest]
    for name, groups in tables["subgroups"].groupby("moderator", sort=False):
        test = _test("Between groups", groups.iloc[0], "q_between")
        tau2 = numbers("tau²", groups["tau2"], ".4f")
        columns = [words(str(name), groups.index), *_counts(groups, errors), *rates(groups), tau2]
        footnote = f"{test}. Each group is pooled on its own."
        if groups["std_error"].isna().any():
            footnote += " A group from one study has no interval."
        details.append(Exhibit(f"Subgroups by {name}", columns, None, footnote))
    if "moderators" in tables:
        for name, tests in tables["moderators"].iterrows():
            terms = coefficients[coefficients["moderator"] == name]
            details.append(_regression(f"Meta-regression on {name} alone", terms, tests, confidence, errors))
    elif len(coefficients) > 1:
        details.append(_regression("Meta-regression", coefficients, model, confidence, errors))
    shown, without = tables["studies"].head(_MOST_STUDIES), tables["leave_one_out"]["rate"]
    others = without.loc[shown.index] if is_clustered else without.head(_MOST_STUDIES)
    columns = [
        words("Study", shown.index),
        sizes("n", shown["n"]),
        *rates(shown),
        numbers("Weight (%)", shown["weight"], ".1f"),
        numbers("Pooled without the study", 100 * others, ".1f"),
    ]
    footnote = f"Leaving out any one study moves the pooled rate between {without.min():.1%} and {without.max():.1%}."
    footnote = f"{footnote} {cut_short(len(shown), len(tables['studies']), 'studies')}".strip()
    details.append(Exhibit("Studies", columns, None, footnote, whole=behind(shown, tables["studies"])))
    context = Paragraph(f"Rates were pooled as logits, with {_METHODS[method]}. {_ERRORS[errors]}")
    return Section("Meta-analysis", [Paragraph(lead, is_lead=True)], details, [context])


def meta_method(
    pooled: pd.Series, method: str, errors: str, moderators: Sequence[str], separately: bool, confidence: float | None
) -> Method:
    model = "random effects (DerSimonian & Laird, 1986)" if method == "dl" else _METHODS[method]
    rates = f"The {count(pooled['k'], 'agreement rate')}" if errors == "clustered" else "Agreement rates"
    text = (
        f"{rates} from {count(pooled['n_studies'], 'study')} were pooled as logits (Bayerl & Paul, 2011) with "
        f"{model}, adding 0.5 to both counts at 0% and 100%."
    )
    if moderators:
        how = "one at a time, each on the rates that report it," if separately else "together"
        text += f" Moderators ({join(moderators, most=MOST_NAMED)}) were tested {how} by weighted meta-regression."
    text += f" {_ERRORS[errors]}" + (f" The intervals are {level(confidence)} ones." if confidence else "")
    return Method(text, {"index": "pooled agreement rate"})
