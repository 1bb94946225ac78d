"""Short sentences derived from the tables of a review."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.design.lattice import Effect
from gtheory.design.roles import role
from gtheory.diagnosis.levels import harm_of_flagged
from gtheory.diagnosis.remedies import meaning, remedy
from gtheory.diagnosis.review import Review
from gtheory.diagnosis.sources import percentages
from gtheory.dstudy.projection import Case, cases, project, purpose
from gtheory.dstudy.request import make_setting
from gtheory.dstudy.weights import reliability
from gtheory.errors import DesignError
from gtheory.wording import count, figure, join, level, plural, with_interval

GOOD, TENTATIVE = 0.8, 0.667  # Krippendorff's conventions
LARGE_RESIDUAL = 30
_MOST_LEVELS = 5


@dataclass(frozen=True)
class Finding:
    """One thing found, with the figures behind it, what to do, and what that would gain."""

    code: str
    subject: str
    message: str
    evidence: str = ""
    remedy: str = ""
    gain: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.message, self.evidence, self.remedy, self.gain)))


def verdict(value: float) -> str:
    return "good" if value >= GOOD else "enough only for tentative conclusions" if value >= TENTATIVE else "low"


def _named(facet: str, name: str) -> str:
    """'coder w001', but 'coder7' alone."""
    return name if name.casefold().startswith(facet.casefold()) else f"{facet} {name}"


def _share(review: Review, label: str) -> str:
    row, confidence = review.sources.table.loc[label], review.fit.confidence
    interval = (
        f" ({level(confidence)} interval {row['low']:.0f}% to {row['high']:.0f}%)"
        if confidence and np.isfinite(row["low"])
        else ""
    )
    return f"{row['percent']:.0f}% of the {'error' if review.case else 'variance'}{interval}"


def _is_doubtful(review: Review) -> bool:
    return any(note.code == "reml_recommended" for note in review.fit.notes)


def _overall(review: Review, case: Case) -> Finding:
    name, row = review.coefficient, project([case]).iloc[0]
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    message = (
        f"{name.capitalize()} is {with_interval(row[name], low, high, review.fit.confidence)} with {case.describe()}, "
        f"for {purpose(case.setting, name)}."
    )
    evidence = f"By the usual marks of {TENTATIVE} and {GOOD}, that is {verdict(row[name])}"
    evidence += ", but the interval leaves it open." if np.isfinite(low) and verdict(low) != verdict(high) else "."
    if _is_doubtful(review):
        evidence += ' These ANOVA figures, and the sources below, are doubtful: use `method="reml"`.'
    return Finding("overall", name, message, evidence if np.isfinite(row[name]) else "")


def _gain(review: Review, case: Case, effect: Effect) -> str:
    setting, fit, weights = case.setting, review.fit, case.weights.error(review.coefficient)
    signal = setting.total(fit.estimates, case.weights.universe)

    def with_weights(factors: list[float]) -> str:
        return f"{reliability(signal, setting.total(fit.estimates, weights * factors))[0]:.3f}"

    removed = with_weights([float(other - setting.fixed != effect - setting.fixed) for other in fit.lattice.effects])
    text = f"Without this source, {review.coefficient} would go from {case.value(review.coefficient):.3f} to {removed}"
    random = [facet for facet in fit.lattice.ordered(effect) if facet not in setting.measured | setting.fixed]
    doubled = [
        f"twice the {plural(f)} would give {with_weights([0.5 if f in e else 1.0 for e in fit.lattice.effects])}"
        for f in random
    ]
    return f"{text}; {join(doubled)}." if doubled else f"{text}."


def _extremes(review: Review, effect: Effect) -> str:
    """The levels or cells at the two ends of a source."""
    label, lattice = review.fit.lattice.label(effect), review.fit.lattice
    cells = review.cells[review.cells["effect"] == label].head(3)
    if len(cells):
        return (
            "Furthest from what the margins predict: "
            f"{join(f'{row.cell} ({row.deviation:+.3g})' for row in cells.itertuples())}."
        )
    facets = lattice.primaries(effect)
    coders = review.levels[review.levels["facet"].map(role) == "coder"].dropna(subset="noise")
    if effect == lattice.top and len(coders) > 3:
        row = coders.loc[coders["noise_low"].fillna(coders["noise"]).idxmax()]
        return (
            f"The clearest case of noise is {_named(row['facet'], row['level'])}, at {row['noise']:.3g} "
            f"against a median of {coders['noise'].median():.3g}."
        )
    levels = review.levels[review.levels["facet"] == facets[0]].dropna(subset="bias").sort_values("bias")
    if len(facets) > 1 or len(levels) < 2 or review.fit.by_category:
        return ""
    if review.case is None:
        levels = levels.sort_values("mean")
        low, high = levels.iloc[0], levels.iloc[-1]
        return (
            f"The mean is {figure(low['mean'], 4)} for {low['level']} against "
            f"{figure(high['mean'], 4)} for {high['level']}."
        )
    low, high = levels.iloc[0], levels.iloc[-1]
    within = f" of their {lattice.label(above)}" if (above := lattice.parents[facets[0]]) else ""
    return (
        f"Against the median {facets[0]}{within}, they run from {low['bias']:+.3g} ({low['level']}) "
        f"to {high['bias']:+.3g} ({high['level']})."
    )


def _sources(review: Review) -> Iterator[Finding]:
    lattice, case, table = review.fit.lattice, review.case, review.sources.table
    large = [effect for effect, small in zip(review.sources.effects, table["small"], strict=True) if not small]
    for place, effect in enumerate(large or review.sources.effects[:1]):
        label = lattice.label(effect)
        if not table.at[label, "percent"] > 0:
            continue
        rank = "the largest source" if place == 0 else "a major source"
        message = (
            f"{label} is {rank}, with {_share(review, label)}: "
            f"{meaning(lattice, effect, review.fit.scale, case is None)}."
        )
        advice = remedy(lattice, effect, case.setting.measured if case else frozenset(), review.fit.scale)
        yield Finding(
            "source", label, message, _extremes(review, effect), advice, _gain(review, case, effect) if case else ""
        )
    if review.sources.is_close:
        message = f"The top two, {table.index[0]} and {table.index[1]}, cannot be told apart with these data."
        yield Finding("close_sources", table.index[0], message)
    for facet in lattice.named if case is None and large else ():
        own = table["percent"][[facet in effect and effect != lattice.top for effect in review.sources.effects]]
        if len(own) and own.max() < review.threshold:
            message = f"{facet} is cleared: it is small alone and in every interaction."
            evidence = (
                f"Its largest component, {own.idxmax()}, has {own.max():.1f}%, under the {review.threshold:g}% rule."
            )
            yield Finding("cleared", facet, message, evidence)


def _level_finding(review: Review, row: pd.Series, typical: float) -> Finding:
    facet, name, claims, evidence = row["facet"], row["level"], [], []
    lattice = review.fit.lattice
    others = f"the others in its {lattice.label(above)}" if (above := lattice.parents[facet]) else "the others"
    if row["biased"]:
        interval = f" ({row['low']:+.3g} to {row['high']:+.3g})" if np.isfinite(row["low"]) else ""
        if review.fit.by_category:
            claims.append(f"uses {row['category']} {'more' if row['bias'] > 0 else 'less'} than {others}")
            evidence.append(f"share of labels {row['bias']:+.3g}{interval}")
        else:
            claims.append(f"scores {'higher' if row['bias'] > 0 else 'lower'} than {others}")
            evidence.append(f"bias {row['bias']:+.3g}{interval}")
    if row["noisy"]:
        claims.append("is less consistent than the rest")
        evidence.append(f"noise {row['noise']:.3g} against a typical {typical:.3g}")
    advice = (
        f"{'Retrain' if row['noisy'] else 'Recalibrate'} this {facet}."
        if role(facet) == "coder"
        else f"Revisit this {facet}."
    )
    without = row.get("coefficient_without", np.nan)
    gain = f"Without {name}, {review.coefficient} would be {without:.3f} (optimistic)." if np.isfinite(without) else ""
    return Finding(
        "level",
        _named(facet, name),
        f"{_named(facet, name)} {join(claims)}.",
        f"From {count(row['n'], 'score')}: {join(evidence)}.",
        advice,
        gain,
    )


def _levels(review: Review) -> Iterator[Finding]:
    for facet, table in review.levels.groupby("facet", sort=False):
        flagged = table.loc[harm_of_flagged(table).index]
        if review.case is None:  # the scatter of rates is not error: it is the interactions, already named
            flagged = flagged[flagged["biased"]]
        if review.case is None and len(table) == 2:  # the source's own finding names both
            continue
        for _, row in flagged.head(_MOST_LEVELS).iterrows():
            yield _level_finding(
                review, row, table["noise"].dropna().median() if table["noise"].notna().any() else np.nan
            )
        if len(flagged) > _MOST_LEVELS:
            yield Finding(
                "more_levels",
                str(facet),
                f"The table of levels flags {len(flagged) - _MOST_LEVELS:,} more of the "
                f"{count(len(table), str(facet))}.",
            )


def _categories(review: Review) -> Iterator[Finding]:
    table = review.categories
    heavy = table[(table["error_percent"] >= review.threshold) & (table["error_percent"] > 1.5 * table["use_percent"])]
    heavy = heavy.iloc[np.argsort(heavy["use_percent"].to_numpy() / heavy["error_percent"].to_numpy())]
    for name, row in heavy.head(3).iterrows() if len(table) > 2 else ():
        message = f"{name} is {row['use_percent']:.0f}% of the labels and {row['error_percent']:.1f}% of the error."
        if pd.isna(row["confused_with"]):
            yield Finding("category", str(name), message, remedy="Clarify its definition.")
        else:
            evidence = (
                f"It is most often confused with {row['confused_with']} "
                f"({row['confusion_percent']:.0f}% of its disagreements)."
            )
            yield Finding(
                "category",
                str(name),
                message,
                evidence,
                "Clarify the line between them, or merge them.",
                "The agreement analysis gives alpha after each merge.",
            )


def _fixing(review: Review, case: Case) -> Iterator[Finding]:
    setting, fit, name = case.setting, review.fit, review.coefficient
    for facet in setting.outside if fit.shape else ():
        if fit.shape is None or facet in setting.fixed or not fit.shape.size(facet) == case.n[facet] <= 3:
            continue
        try:
            fixed = make_setting(fit, sorted(setting.measured), fixed=[*setting.fixed, facet])
        except DesignError:
            continue
        random, value = case.value(name), cases(fixed, None if case.is_observed else case.n)[0].value(name)
        if verdict(random) != verdict(value):
            message = (
                f"Whether {facet} is fixed changes the verdict: {name} is {random:.3f} "
                f"if the {count(case.n[facet], facet)} "
                f"stand for others like them, and {value:.3f} if only these matter."
            )
            yield Finding("fixed_facet", facet, message, remedy=f'In the second case, give `fixed="{facet}"`.')


def write_findings(review: Review) -> tuple[Finding, ...]:
    fit, case = review.fit, review.case
    if not fit.raw.any():
        return (Finding("constant", "", "All scores are the same, so there is no variance to diagnose."),)
    if case is not None:
        findings = [_overall(review, case)]
    else:
        message = (
            "The mean is not known; give it as `mean`."
            if fit.mean is None
            else f"Mean agreement is {figure(fit.mean, 4)}."
        )
        evidence = (
            "The components show where agreement varies, not whether it is good enough, and a D-study of rates gives "
            "the precision of a rate, not the reliability of the labels."
        )
        findings = [Finding("mean", "mean", message, evidence)]
    specific = [*_levels(review), *_categories(review)]
    sources = list(_sources(review))
    if case is not None and case.value(review.coefficient) >= GOOD and not specific and not _is_doubtful(review):
        examined = " and no level stands out" if len(review.levels) else ""
        findings.append(
            Finding("nothing_wrong", "", f"Nothing is wrong: {review.coefficient} is at least {GOOD}{examined}.")
        )
        sources = [replace(finding, remedy="") for finding in sources]
    elif len(review.levels) and not review.levels["flagged"].any():
        specific.append(
            Finding(
                "no_level", "", f"No single {join(review.levels['facet'].unique(), 'or')} stands out from the rest."
            )
        )
    findings += [*sources, *specific, *(_fixing(review, case) if case else ())]
    if (residual := percentages(np.maximum(fit.raw, 0.0))[-1]) >= LARGE_RESIDUAL:
        findings.append(
            Finding(
                "large_residual",
                fit.lattice.labels[-1],
                f"The residual is large, at {residual:.0f}% of all variance.",
                "That can mean that the design is missing a facet, such as a change of tool "
                "or time pressure (Bayerl & Paul 2007).",
                "Record what else varied, and add it to the design.",
            )
        )
    return tuple(findings)
