"""The meta-analysis's section."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gtheory.documents import charts
from gtheory.documents.columns import cut_short, interval, numbers, p_values, sizes, words
from gtheory.documents.document import Block, Column, Exhibit, Paragraph, Section
from gtheory.documents.methods import Method
from gtheory.wording import count, join, level

_METHODS = {"dl": "random effects (DerSimonian-Laird)", "reml": "random effects (REML)", "fixed": "a fixed effect"}
_MOST_STUDIES = 30


def _test(name: str, q: float, df: float, p: float) -> str:
    return f"{name} = {q:.2f} on {df:.0f} df, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"


def section(tables: Mapping[str, pd.DataFrame], method: str, confidence: float | None) -> Section:
    pooled, model, coefficients = tables["pooled"].iloc[0], tables["model"].iloc[0], tables["coefficients"]

    def rates(table: pd.DataFrame) -> list[Column]:
        rate, low, high = (100 * table[key] for key in ("rate", "low", "high"))
        return [numbers("Rate (%)", rate, ".1f"), *interval(low, high, confidence, ".1f")]

    lead = f"Pooled agreement over {count(pooled['k'], 'study')} is {pooled['rate']:.1%}"
    lead += f" ({level(confidence)} interval {pooled['low']:.1%} to {pooled['high']:.1%})." if confidence else "."
    if np.isfinite(pooled["prediction_low"]):
        lead += (
            f" A new study can be expected between {pooled['prediction_low']:.1%} and {pooled['prediction_high']:.1%}."
        )
    spread = (
        f"Heterogeneity: {_test('Q', pooled['q'], pooled['q_df'], pooled['q_p'])}; tau² = {pooled['tau2']:.4f}; I² = "
        f"{pooled['i2']:.1f}%, the part of the variation between studies that is beyond sampling error."
    )
    details: list[Block] = [Paragraph(spread), charts.forest(tables["studies"], pooled)]
    for name, groups in tables["subgroups"].groupby("moderator", sort=False):
        test = _test("Q between", *groups.iloc[0][["q_between", "q_between_df", "q_between_p"]])
        tau2 = numbers("tau²", groups["tau2"], ".4f")
        columns = [words(str(name), groups.index), sizes("Studies", groups["k"]), *rates(groups), tau2]
        details.append(Exhibit(f"Subgroups by {name}", columns, None, f"{test}. Each group is pooled on its own."))
    if len(coefficients) > 1:
        columns = [
            words("Term", coefficients.index),
            numbers("Estimate", coefficients["estimate"], ".4f"),
            *interval(coefficients["low"], coefficients["high"], confidence, ".4f"),
            p_values("p", coefficients["p_value"]),
            numbers("Standardised", coefficients["beta"], ".3f"),
        ]
        footnote = (
            f"{_test('Model Q', *model[['q_model', 'q_model_df', 'q_model_p']])}. "
            f"{_test('Residual Q', *model[['q_residual', 'q_residual_df', 'q_residual_p']])}. "
            f"Residual tau² = {model['tau2']:.4f}. A group is compared with the alphabetically first."
        )
        details.append(Exhibit("Meta-regression, in logits", columns, None, footnote))
    shown, without = tables["studies"].head(_MOST_STUDIES), tables["leave_one_out"]["rate"]
    columns = [
        words("Study", shown.index),
        sizes("n", shown["n"]),
        *rates(shown),
        numbers("Weight (%)", shown["weight"], ".1f"),
        numbers("Pooled without it", 100 * without.head(_MOST_STUDIES), ".1f"),
    ]
    footnote = f"Leaving out any one study moves the pooled rate between {without.min():.1%} and {without.max():.1%}."
    footnote = f"{footnote} {cut_short(len(shown), len(without), 'studies')}".strip()
    details.append(Exhibit("Studies", columns, None, footnote))
    context = Paragraph(f"Rates were pooled as logits, with {_METHODS[method]}.")
    return Section("Meta-analysis", [Paragraph(lead, is_lead=True)], details, [context])


def meta_method(studies: int, method: str, moderators: Sequence[str]) -> Method:
    model = "random effects (DerSimonian & Laird, 1986)" if method == "dl" else _METHODS[method]
    text = (
        f"Agreement rates from {count(studies, 'study')} were pooled as logits (Bayerl & Paul, 2011) with "
        f"{model}, adding 0.5 to both counts at 0% and 100%."
    )
    if moderators:
        text += f" Moderators ({join(moderators)}) were tested by weighted meta-regression with z tests."
    return Method(text, {"index": "pooled agreement rate"})
