"""The tables, section and notes of a meta-analysis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.analyses.meta.grouping import Grouping
from gtheory.analyses.meta.pooling import Pooling
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.questions import Answer, Question
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level, quote, quoted, with_interval
from gtheory.render import charts
from gtheory.render.columns import numbers
from gtheory.render.document import Block, Exhibit, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import exhibit

_PERCENT = ".1%"
_RATE = tables.estimate("rate", format=_PERCENT)
_N_RATES = tables.count("k", "Rates")
_N_STUDIES = tables.count("n_studies", "Studies")
_DF = tables.count("df", "df")
_TAU2 = tables.number("tau2", "tau²", ".4f")
_I2 = tables.number("i2", "I² (%)", ".1f")
_LOGIT_AND_HETEROGENEITY = [
    tables.number("logit"),
    tables.number("std_error", "Standard error of the logit"),
    _TAU2,
    tables.number("q"),
    tables.count("q_df", "df of Q"),
    tables.p_value("q_p", "p of Q"),
    _I2,
]

POOLED_TABLE = TableSpec(
    "pooled",
    "Pooled agreement",
    [
        _N_RATES,
        tables.estimate("rate", format=_PERCENT, also={"prediction interval": ("prediction_low", "prediction_high")}),
        *_LOGIT_AND_HETEROGENEITY,
        _N_STUDIES,
        _DF,
    ],
)
COEFFICIENTS_TABLE = TableSpec(
    "coefficients",
    "Meta-regression, in logits",
    [
        tables.text("term"),
        tables.estimate("estimate", format=".4f"),
        tables.number("std_error", "Standard error", ".4f"),
        tables.p_value(),
        tables.number("beta", "Standardised", ".3f"),
        _DF,
        tables.text("moderator"),
    ],
)
MODEL_TABLE = TableSpec(
    "model",
    "Tests of the meta-regression",
    [
        _N_RATES,
        tables.number("q_model", "Test statistic (model)"),
        tables.count("q_model_df", "df (model)"),
        tables.p_value("q_model_p", "p (model)"),
        tables.number("q_residual", "Test statistic (residual)"),
        tables.count("q_residual_df", "df (residual)"),
        tables.p_value("q_residual_p", "p (residual)"),
        _TAU2,
        _I2,
        tables.number("r2", "R² (%)", ".1f"),
        _N_STUDIES,
        tables.count("q_model_df2", "Second df (model)"),
    ],
)
MODERATORS_TABLE = TableSpec(
    "moderators", "Tests of each moderator alone", [tables.text("moderator"), *MODEL_TABLE.columns]
)
SUBGROUPS_TABLE = TableSpec(
    "subgroups",
    "Pooled agreement in each group",
    [
        tables.text("group"),
        tables.text("moderator"),
        _N_RATES,
        _RATE,
        *_LOGIT_AND_HETEROGENEITY,
        tables.number("q_between", "Test statistic (between)"),
        tables.count("q_between_df", "df (between)"),
        tables.p_value("q_between_p", "p (between)"),
        _N_STUDIES,
        _DF,
        tables.count("q_between_df2", "Second df (between)"),
    ],
)
STUDIES_TABLE = TableSpec(
    "studies",
    "Agreement in each study",
    [
        tables.text("study"),
        tables.count("n", "n"),
        _RATE,
        tables.number("logit"),
        tables.number("variance", "Variance of the logit"),
        tables.number("weight", "Weight (%)", ".1f"),
    ],
)
LEAVE_ONE_OUT_TABLE = TableSpec(
    "leave_one_out",
    "Pooled agreement without each study",
    [tables.text("study"), _RATE, _TAU2, tables.number("q"), _I2],
)

_METHODS = {
    "dl": "random effects (DerSimonian & Laird, 1986)",
    "reml": "random effects (REML)",
    "fixed": "a fixed effect",
}
_CLUSTERED_METHODS = _METHODS | {
    "dl": "random effects (Hedges, Tipton & Johnson, 2010)",
    "reml": "random effects between and within studies (REML)",
}
_ERRORS = {
    "z": "Tests and intervals use z, and take the rates to be independent.",
    "knha": "Tests and intervals use an adjusted t (Knapp & Hartung, 2003), and take the rates to be independent.",
    "clustered": (
        "The rates of a study share its weight, and tests and intervals allow for their dependence, by cluster-robust "
        "errors with small-sample corrections (Tipton & Pustejovsky, 2015)."
    ),
}
_MOST_STUDIES = 30  # shown in the section
_FEW_STUDIES = 5  # with fewer, tau² is too rough for z intervals to keep their level; a convention
_FEW_DF = 4  # below this, cluster-robust tests can miss their level (Tipton, 2015)


def _test(label: str, row: pd.Series, key: str) -> str:
    """Word the test in the columns that begin with `key`: as Q or, if it has a second df, as F."""
    p = row[f"{key}_p"]
    if np.isnan(p):
        return f"{label}: no test, as too few studies differ"
    df = f"{row[f'{key}_df']:.0f}"
    df2 = row.get(f"{key}_df2", np.nan)
    statistic = f"Q = {row[key]:.2f} on {df}" if np.isnan(df2) else f"F = {row[key]:.2f} on {df} and {round(df2, 1):g}"
    significance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"{label}: {statistic} df, {significance}"


def _model(pooling: Pooling) -> str:
    return (_CLUSTERED_METHODS if pooling.is_clustered else _METHODS)[pooling.method]


def _extent(row: pd.Series, pooling: Pooling) -> str:
    studies = count(row["n_studies"], "study")
    return f"{count(row['k'], 'rate')} from {studies}" if pooling.is_clustered else studies


def _rate(pooled: Mapping[str, float], confidence: float | None) -> str:
    return with_interval(pooled["rate"], pooled["low"], pooled["high"], confidence, _PERCENT)


def _lead(pooled: pd.Series, pooling: Pooling) -> str:
    lead = f"Pooled agreement over {_extent(pooled, pooling)} is {_rate(pooled, pooling.confidence)}"
    if np.isnan(pooled["prediction_low"]):
        return f"{lead}."
    return (
        f"{lead}. A new study can be expected between {pooled['prediction_low']:.1%} and "
        f"{pooled['prediction_high']:.1%}."
    )


def _subgroups_exhibit(moderator: str, groups: pd.DataFrame, pooling: Pooling) -> Exhibit:
    footnote = f"{_test('Between groups', groups.iloc[0], 'q_between')}. Each group is pooled on its own."
    if groups["std_error"].isna().any():
        footnote += " A group from one study has no interval."
    counts = ["k", "n_studies"] if pooling.is_clustered else ["n_studies"]
    table = exhibit(
        SUBGROUPS_TABLE,
        groups,
        ["group", *counts, "rate", "tau2"],
        caption=f"Subgroups by {moderator}",
        footnote=footnote,
        confidence=pooling.confidence,
    )
    names, *figures = table.columns
    return replace(table, columns=[replace(names, header=moderator), *figures])


def _regression_exhibit(terms: pd.DataFrame, tests: pd.Series, pooling: Pooling, caption: str = "") -> Exhibit:
    footnote = (
        f"On {_extent(tests, pooling)}. {_test('Model', tests, 'q_model')}. {_test('Residual', tests, 'q_residual')}. "
        f"Residual tau² = {tests['tau2']:.4f}. A group is compared with the alphabetically first."
    )
    columns = ["term", "estimate", "p_value", "beta"]
    return exhibit(
        COEFFICIENTS_TABLE, terms, columns, caption=caption, footnote=footnote, confidence=pooling.confidence
    )


def _studies_exhibit(studies: pd.DataFrame, without: pd.Series, pooling: Pooling) -> Exhibit:
    """Show the first studies. `without` is the pooled rate with each study left out."""
    footnote = f"Leaving out any one study moves the pooled rate between {without.min():.1%} and {without.max():.1%}."
    table = exhibit(
        STUDIES_TABLE,
        studies,
        ["study", "n", "rate", "weight"],
        most=_MOST_STUDIES,
        caption="Studies",
        footnote=footnote,
        confidence=pooling.confidence,
    )
    for_each_rate = without.loc[studies.index] if pooling.is_clustered else without
    column = numbers("Pooled without the study", for_each_rate.head(_MOST_STUDIES), _PERCENT)
    return replace(table, columns=[*table.columns, column])


def section(results: Mapping[str, pd.DataFrame], pooling: Pooling) -> Section:
    """Give the pooled rate, and then its heterogeneity, the moderators and the studies."""
    pooled = results["pooled"].iloc[0]
    units = "rates" if pooling.is_clustered else "studies"
    heterogeneity = (
        f"{_test('Heterogeneity', pooled, 'q')}; tau² = {pooled['tau2']:.4f}; I² = {pooled['i2']:.1f}%, the part of "
        f"the variation between {units} that is beyond sampling error."
    )
    details: list[Block] = [Paragraph(heterogeneity), charts.forest(results["studies"], pooled, units)]
    for name, groups in results["subgroups"].groupby("moderator", sort=False):
        details.append(_subgroups_exhibit(str(name), groups, pooling))
    coefficients = results["coefficients"]
    if "moderators" in results:
        for name, tests in results["moderators"].iterrows():
            terms = coefficients[coefficients["moderator"] == name]
            details.append(_regression_exhibit(terms, tests, pooling, f"Meta-regression on {name} alone, in logits"))
    elif len(coefficients) > 1:
        details.append(_regression_exhibit(coefficients, results["model"].iloc[0], pooling))
    details.append(_studies_exhibit(results["studies"], results["leave_one_out"]["rate"], pooling))
    context = Paragraph(f"Rates were pooled as logits, with {_model(pooling)}. {_ERRORS[pooling.errors]}")
    return Section("Meta-analysis", [Paragraph(_lead(pooled, pooling), is_lead=True)], details, [context])


def method(pooled: pd.Series, pooling: Pooling, separately: bool) -> Method:
    """Describe the analysis for a paper's methods section."""
    model = _model(pooling)
    rates = f"The {count(pooled['k'], 'agreement rate')}" if pooling.is_clustered else "Agreement rates"
    sentences = [
        f"{rates} from {count(pooled['n_studies'], 'study')} were pooled as logits (Bayerl & Paul, 2011) with "
        f"{model}, adding 0.5 to both counts at 0% and 100%."
    ]
    if moderators := join(pooling.studies.moderators, most=MOST_NAMED):
        how = "one at a time, each on the rates that report it," if separately else "together"
        sentences.append(f"Moderators ({moderators}) were tested {how} by weighted meta-regression.")
    sentences.append(_ERRORS[pooling.errors])
    if pooling.confidence:
        sentences.append(f"The intervals are {level(pooling.confidence)} ones.")
    return Method(" ".join(sentences), {"index": "pooled agreement rate"})


def missing_moderator_notes(pooling: Pooling, separately: bool) -> Iterator[Note]:
    """Say how many rates lack each moderator, and what they were left out of."""
    lacking = pooling.studies.moderators.isna().sum()
    effect = "left out of the comparison by moderators but not of the pooled rate"
    if separately:
        effect = "left out of that moderator's test only"
    elif len(lacking) > 1:
        effect += ". To test each moderator on all the rows that have it, use `separately`"
    for name, number in lacking[lacking > 0].items():
        rows = count(number, "rate" if pooling.is_clustered else "study")
        yield Note("missing_moderator", f"{quote(name)} is missing for {rows}, {effect}.")


def pooled_rate_notes(pooling: Pooling, n_studies: int, is_narrow: bool) -> Iterator[Note]:
    """Say how far the pooled rate's interval can be trusted."""
    if n_studies < _FEW_STUDIES and pooling.method != "fixed":
        effect = "the variance between them is poorly known"
        if pooling.errors == "z":
            effect += ", and the intervals may be too narrow"
        yield Note("few_studies", f"With only {count(n_studies, 'study')}, {effect}.")
    if is_narrow:
        message = "The rates are so alike that the pooled interval is too narrow: sampling error alone is wider."
        yield Note("narrow_interval", message, warning=True)


def cluster_notes(coefficients: pd.DataFrame, tests: pd.DataFrame) -> Iterator[Note]:
    """Say which cluster-robust tests rest on too few studies."""
    terms = coefficients[coefficients.index != "intercept"]
    if lone := list(terms.index[terms["std_error"].isna()]):
        message = (
            f"There is no interval or test for {quoted(lone, most=5)}: one side of the comparison rests on one study. "
            "Join small groups, or leave them out."
        )
        yield Note("single_study", message)
    elif (tests["q_model"].isna() & (tests["q_model_df"] > 0)).any():
        yield Note("no_joint_test", "There are too few studies to test so many terms at once. Use fewer.")
    if rough := list(terms.index[terms["df"] < _FEW_DF]):
        message = (
            f"Few studies bear on {quoted(rough, most=5)} (under {_FEW_DF} degrees of freedom), so p is rough. "
            "Rely on it only below 0.01."
        )
        yield Note("few_degrees_of_freedom", message)


def grouped_rates(rivals: Sequence[Grouping]) -> str:
    columns = quoted((rival.column for rival in rivals), "or")
    return f"Rates with the same {columns} are alike, and if they come from one study, the interval is wider."


def studies_question(rivals: Sequence[Grouping]) -> Question:
    """Ask whether a column names the studies, with the pooled rate and its interval under each answer."""
    answers = []
    for rival in rivals:
        grouped = f"{quote(rival.column)} names {count(rival.grouped['n_studies'], 'study')}"
        answers.append(
            Answer(f"{grouped}, which gives {_rate(rival.grouped, rival.confidence)}", {"study": rival.column})
        )
    apart = f"each rate is a study of its own, which gives {_rate(rivals[0].independent, rivals[0].confidence)}"
    answers.append(Answer(apart, {"accept": ["repeated_studies"]}))
    question = "Do they? A column of studies is named with `study`, and one that only describes them with `moderators`."
    return Question("repeated_studies", f"{grouped_rates(rivals)} {question}", answers)
