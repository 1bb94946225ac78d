"""The findings of a diagnosis, written from its review."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose import changes, remedies
from gtheory.analyses.diagnose.counted import FEWEST_ITEMS
from gtheory.analyses.diagnose.outliers import FEWEST_TO_BLAME, NO_GAIN, is_out_of_step
from gtheory.analyses.diagnose.review import Review, coder_of, too_few_scored
from gtheory.analyses.dstudy.assumptions import describe, purpose
from gtheory.analyses.dstudy.ranges import held, kind_sentence
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fit_notes import use_reml
from gtheory.core.errors import Note
from gtheory.core.figures import GOOD, TENTATIVE
from gtheory.core.findings import LIKELY, NO, OPEN, TENTATIVELY, UNLIKELY, YES, Finding, Verdict, verdict_of
from gtheory.core.wording import count, figure, join, level, quote
from gtheory.data import background
from gtheory.design.lattice import Effect
from gtheory.design.nouns import count_of, named, plural_of, spoken
from gtheory.design.roles import is_order, role
from gtheory.render import caveats

LARGE_RESIDUAL = 30  # percent of all variance, a convention
HEAVY_CATEGORY = 1.5  # its share of the error over its share of use, a convention
_MOST_LEVELS = 5  # of each facet
_MOST_CATEGORIES = 3
_MOST_CELLS = 3
NOTHING_BEYOND_NOISE = "No facet is shown to move the rates by more than counting noise."

_VERDICT_WORDS = {
    YES: "good",
    LIKELY: "probably good",
    TENTATIVELY: "enough only for tentative conclusions",
    UNLIKELY: "probably low",
    NO: "low",
    OPEN: "too uncertain to judge",
}


def verdict(value: float, low: float = math.nan, high: float = math.nan) -> str:
    """Word the verdict on a coefficient, to follow 'it is'."""
    return _VERDICT_WORDS[verdict_of(value, low, high)]


def _outcome(review: Review) -> Verdict:
    """Return the verdict on the coefficient that is diagnosed."""
    case = review.scenario
    if case and too_few_scored(case, coder_of(case)):
        return OPEN
    value, low, high, caveat = review.overall
    return verdict_of(value, low, high, bool(caveat.lack))


def pattern_claim(pattern: str, facet: str, is_label: bool) -> str:
    """Say what a level does that is constant, reversed or guessing."""
    if pattern == "constant":
        return f"is constant: always, or nearly always, the same {'label' if is_label else 'score'}"
    if pattern == "reversed":
        return "has labels reversed or swapped" if is_label else "uses the scale backwards (reversed)"
    if role(facet) in ("coder", None):
        return "seems to be guessing: the answers do not follow the others'"
    return f"does not follow the other {plural_of(facet)}, any more than guessing would"


def _overall(review: Review, case: Scenario, is_flattered: bool, is_composite: bool) -> Finding:
    name = review.coefficient
    value, low, high, caveat = review.overall
    estimate = caveats.estimate(value, low, high, review.confidence, caveat)
    message = f"{name.capitalize()} is {estimate} with {describe(case)}, for {purpose(case, name)}."
    if not np.isfinite(value):
        return Finding("overall", name, message)
    if is_flattered:
        evidence = [
            f"That flatters, and the usual marks of {TENTATIVE} and {GOOD} do not apply: most labels look like the "
            "background between spans, on which it is easy to agree. Judge the spans with `gtheory spans`."
        ]
    else:
        evidence = [f"By the usual marks of {TENTATIVE} and {GOOD}, that is {_VERDICT_WORDS[_outcome(review)]}."]
        if review.is_label and set(case.sizes.values()) != {1}:
            evidence.append("One label alone, which is what kappa and alpha describe, is less reliable.")
    if held(case):
        evidence.append(kind_sentence(case))
    if on_interval := caveats.summary([caveat]):
        evidence.append(on_interval)
    if review.fit.is_too_sparse:
        reml = use_reml(len(review.categories), is_multivariate=is_composite)
        evidence.append(f"These ANOVA figures, and the sources below, are doubtful: use {reml}.")
    return Finding("overall", name, message, " ".join(evidence))


def _mean_rate(review: Review) -> Finding:
    mean = review.fit.mean
    over = " over all items" if review.is_counted else ""
    message = "The mean is not known; give it as `mean`."
    if mean is not None:
        message = f"Mean agreement is {figure(mean, 4)}{over}."
    evidence = (
        "The components show where agreement varies, not whether it is good enough, and a D-study of rates gives "
        "the precision of a rate, not the reliability of the labels."
    )
    if review.fixed:
        evidence += f" Only these {join(map(plural_of, review.lattice.ordered(review.fixed)))} are of interest (fixed)."
    return Finding("mean", "mean", message, evidence)


def _counting_noise(review: Review) -> Finding:
    """Say how far counting alone moves a rate, and that the shares leave it out."""
    sizes = review.fit.sizes
    assert sizes is not None
    items = round(sizes.rows / sizes.count(frozenset(review.lattice.named)))
    error = math.sqrt(max(review.fit.raw[-1], 0.0) / items)
    message = f"Counting noise gives a rate from {count(items, 'item')} a standard error of {figure(error, 2)}."
    evidence = (
        "That is the mean number behind a rate. Shares are of the variance apart from this noise, and a source that "
        f"it could explain counts as small. Nothing is named on fewer than {FEWEST_ITEMS} items."
    )
    return Finding("counting_noise", review.lattice.labels[-1], message, evidence)


def _share(review: Review, place: int) -> str:
    """Word the share of the source at this place, with its interval."""
    row = review.sources.table.iloc[place]
    share = f"{row['percent']:.0f}% of the {'error' if review.scenario else 'variance'}"
    if not (review.confidence and np.isfinite(row["low"])):
        return share
    limits = f"{level(review.confidence)} interval {row['low']:.0f}% to {row['high']:.0f}%"
    return f"{share} {caveats.bracket(limits, review.sources.caveats[place])}"


def _residual_meaning(review: Review) -> str:
    lattice = review.lattice
    facets = lattice.primaries(lattice.top)
    coders = [facet for facet in facets if role(facet) == "coder"]
    others = [facet for facet in facets if facet not in coders]
    if lattice.dropped:
        return "scatter in single scores, with the effects that were left out of the model"
    if lattice.replicated:
        return "repeats of one cell differ"
    if review.scenario and len(coders) == len(others) == 1:
        return f"{plural_of(coders[0])} disagree on particular {plural_of(others[0])}"
    return f"scatter in single {'labels' if review.is_label else 'scores'} that no facet explains"


def _meaning(review: Review, source: Effect) -> str:
    """Say in plain words what a source of variance is."""
    if source == review.lattice.top:
        return _residual_meaning(review)
    first, *rest = sorted(review.lattice.primaries(source), key=lambda facet: role(facet) != "coder")
    if rest:
        return f"the differences between {plural_of(first)} change with the {join(rest)}"
    if review.scenario is None:
        return f"agreement differs between {plural_of(first)}"
    if review.is_label:
        return f"{plural_of(first)} differ in the labels that they favour"
    return f"some {plural_of(first)} score higher than others throughout"


def _extreme_rates(levels: pd.DataFrame) -> str:
    rows = list(levels.sort_values("mean").itertuples())
    ends = " against ".join(f"{figure(row.mean, 4)} for {row.level}" for row in (rows[0], rows[-1]))
    if len(rows) <= _MOST_LEVELS:
        return f"The mean is {ends}."
    next_lowest = join(f"{row.level} ({figure(row.mean, 4)})" for row in rows[1:3])
    return f"The mean is {ends}. Next lowest: {next_lowest}."


def _clearly_low(review: Review, facet: str) -> str:
    """Name the lowest of the levels that have enough items to show it."""
    levels = review.facets[facet]
    lowest = levels.table.loc[list(levels.clearly_low)].sort_values("mean", kind="stable")
    if lowest.empty:
        return f"No single {spoken(facet)} is shown to be lower than the rest."
    names = [f"{row.level} ({figure(row.mean, 4)})" for row in lowest.itertuples()]
    return f"Clearly under the median {spoken(facet)}: {join(names, most=_MOST_LEVELS)}."


def _shown_hard(facet: str, names: Sequence[str]) -> str:
    if not names:
        return f"No single {spoken(facet)} is shown to be hard in narrow transcription."
    return f"Shown to be hard in narrow transcription: {join(names)}."


def _extremes(review: Review, source: Effect) -> str:
    """Name the cells or levels at the two ends of a source."""
    lattice = review.lattice
    cells = review.cells[review.cells["effect"] == lattice.label(source)].head(_MOST_CELLS)
    if review.is_counted:
        cells = cells[cells["flagged"]]
    if len(cells):
        furthest = join(f"{row.cell} ({row.deviation:+.3g})" for row in cells.itertuples())
        return f"Furthest from what the margins predict: {furthest}."
    facet, *others = lattice.primaries(source)
    if source == lattice.top or review.minority(facet):
        return ""  # single levels have findings of their own, and camps are not blamed
    if facet in review.hard_levels and not others:
        return _shown_hard(facet, review.hard_levels[facet])
    levels = review.levels[review.levels["facet"] == facet].dropna(subset="bias").sort_values("bias")
    if others or len(levels) < 2 or review.is_label:
        return ""
    if review.is_counted and len(levels) > 2:
        return _clearly_low(review, facet)
    if review.scenario is None:
        return _extreme_rates(levels)
    parent = lattice.parents[facet]
    within = f" of their {lattice.label(parent)}" if parent else ""
    ends = " to ".join(f"{row.bias:+.3g} ({row.level})" for row in levels.iloc[[0, -1]].itertuples())
    return f"Against the median {spoken(facet)}{within}, they run from {ends}."


def _source_remedy(review: Review, source: Effect, may_merge: bool) -> str:
    facet, *others = review.lattice.primaries(source)
    if review.is_counted and not others and facet in review.facets and not review.facets[facet].clearly_low:
        return ""
    if not others and facet in review.hard_levels and not review.hard_levels[facet]:
        return ""
    if review.scenario is None:
        return remedies.for_source_of_rates(review.lattice, source)
    if any(map(review.minority, source)):
        return "See the two camps first."
    if source == review.lattice.top:
        return remedies.for_residual(review.lattice, review.scenario.measured, review.is_label, may_merge)
    return remedies.for_source(review.lattice, source, review.scenario.measured, review.levels)


def _with_source_gain(finding: Finding, review: Review, case: Scenario, source: Effect) -> Finding:
    """Add what the coefficient would be without the source, and with twice the levels of each of its facets."""
    before = review.overall.value
    after = changes.without_source(case, review.coefficient, source)
    doubled = changes.if_doubled(case, review.coefficient, source)
    if not np.isfinite([before, after, *doubled.values()]).all() or after - before < NO_GAIN:
        return finding
    without = f"Without this source, {review.coefficient} would go from {before:.3f} to {after:.3f}"
    twice = [
        f"twice the {plural_of(facet)} would give {doubled[facet]:.3f}" for facet in doubled if not is_order(facet)
    ]
    gain = f"{without}; {join(twice)}." if twice else f"{without}."
    return replace(finding, gain=gain, before=before, after=after)


def _sources(review: Review, may_merge: bool) -> Iterator[Finding]:
    """Yield each large source or, if there is none, the largest."""
    sources = review.sources
    for source in sources.large or ([] if review.is_counted else sources.effects[:1]):
        place = sources.effects.index(source)
        label = review.lattice.label(source)
        if not sources.table.at[label, "percent"] > 0:
            continue
        rank = "the largest source" if place == 0 else "a major source"
        message = f"{label} is {rank}, with {_share(review, place)}: {_meaning(review, source)}."
        remedy = _source_remedy(review, source, may_merge)
        finding = Finding("source", label, message, _extremes(review, source), remedy)
        yield _with_source_gain(finding, review, review.scenario, source) if review.scenario else finding
    if sources.is_close:
        first, second = sources.table.index[:2]
        yield Finding(
            "close_sources", first, f"The top two, {first} and {second}, cannot be told apart with these data."
        )


def _cleared(review: Review) -> Iterator[Finding]:
    """Yield each facet of rates whose components are all small, unless one hides a level that stands out."""
    sources = review.sources
    if review.scenario or not sources.large:
        return
    with_flags = set(review.levels.loc[review.levels["flagged"], "facet"])
    with_flags |= {facet for facet, names in review.hard_levels.items() if names}
    for facet in review.lattice.named:
        shares = sources.table["percent"][[facet in one and one != review.lattice.top for one in sources.effects]]
        if len(shares) and shares.max() < review.threshold and facet not in with_flags:
            message = f"{spoken(facet)} is cleared: it is small alone and in every interaction."
            evidence = (
                f"Its largest component, {shares.idxmax()}, has {shares.max():.1f}%, under the {review.threshold:g}% "
                "rule."
            )
            yield Finding("cleared", facet, message, evidence)


def _bias_claim(review: Review, row: pd.Series) -> str:
    parent = review.lattice.parents[row["facet"]]
    others = f"the others in its {review.lattice.label(parent)}" if parent else "the others"
    if review.is_label:
        return f"uses {quote(row['category'])} {'more' if row['bias'] > 0 else 'less'} than {others}"
    side = "higher" if row["bias"] > 0 else "lower"
    return f"scores {side} than {others}" if review.scenario else f"has {side} agreement than {others}"


def _with_level_gain(finding: Finding, review: Review, row: pd.Series) -> Finding:
    """Add what the coefficient would be with a reversed level turned round, and without the level."""
    name = review.coefficient
    gains = []
    values = []
    if row["pattern"] == "reversed" and np.isfinite(review.if_turned[row["facet"]]):
        values.append(review.if_turned[row["facet"]])
        gains.append(f"With the reversed answers turned round, {name} would be {values[-1]:.3f}.")
    if np.isfinite(row["gain"]):
        values.append(float(row["coefficient_without"]))
        if row["gain"] > NO_GAIN:
            gains.append(f"Without {row['level']}, {name} would be {values[-1]:.3f} (optimistic).")
        else:
            gains.append(f"Leaving {row['level']} out would not raise {name}.")
    if not values:
        return finding
    return replace(finding, gain=" ".join(gains), before=review.overall.value, after=values[0])


def _level(review: Review, code: str, row: pd.Series) -> Finding:
    facet = row["facet"]
    claims = []
    figures = []
    if row["pattern"]:
        claims.append(pattern_claim(row["pattern"], facet, review.is_label))
        if np.isfinite(row["slope"]):
            figures.append(f"slope {row['slope']:z.2f} (1 is ordinary)")
        if row["pattern"] == "constant" and not review.is_label:
            figures.append(f"mean {figure(row['mean'])}")
    if row["biased"]:
        interval = f" ({row['low']:+.3g} to {row['high']:+.3g})" if np.isfinite(row["low"]) else ""
        claims.append(_bias_claim(review, row))
        figures.append(f"{'share of labels' if review.is_label else 'bias'} {row['bias']:+.3g}{interval}")
    if row["noisy"]:
        claims.append("is less consistent than the rest")
        figures.append(f"noise {row['noise']:.3g} against a typical {review.facets[facet].typical_noise:.3g}")

    subject = named(facet, row["level"])
    message = f"{subject} {join(claims)}."
    basis = f"From {count(row['n'], 'label' if review.is_label else 'comparison' if review.is_counted else 'score')}"
    evidence = f"{basis}: {join(figures)}." if figures else f"{basis}."
    if review.scenario is None:
        remedy = remedies.for_low_rates(facet, f"this {spoken(facet)}") if row["bias"] < 0 else ""
        return Finding(code, subject, message, evidence, remedy)
    remedy = remedies.for_level(row, review.is_label, is_small_team=len(review.facets[facet].table) < FEWEST_TO_BLAME)
    return _with_level_gain(Finding(code, subject, message, evidence, remedy), review, row)


def _levels(review: Review) -> Iterator[Finding]:
    """Yield the flagged levels by their gain. Those that do no harm are minor, and stay out of the headline."""
    sizes = review.levels["facet"].value_counts()
    flagged = review.levels[review.levels["flagged"]]
    if review.scenario is None:  # a source's own finding names both of two levels
        flagged = flagged[flagged["facet"].map(sizes) > 2]
    flagged = flagged.sort_values("bias", key=abs, ascending=False, kind="stable")
    # An unknown gain ranks just above no gain.
    flagged = flagged.sort_values("gain", key=lambda gain: gain.fillna(2 * NO_GAIN), ascending=False, kind="stable")
    flagged = flagged.assign(is_named=is_out_of_step(flagged, review.coefficient) if review.scenario else True)
    flagged = flagged.sort_values("is_named", ascending=False, kind="stable")
    for _, row in flagged.groupby("facet").head(_MOST_LEVELS).iterrows():
        yield _level(review, "level" if row["is_named"] else "minor_level", row)
    for facet, rows in flagged.groupby("facet", sort=False):
        more = len(rows) - _MOST_LEVELS
        if more > 0:
            message = f"The table of levels flags {more:,} more of the {count_of(sizes[facet], str(facet))}."
            yield Finding("more_levels", str(facet), message)


def _camps(review: Review) -> Iterator[Finding]:
    for facet, levels in review.facets.items():
        if levels.camps is None:
            continue
        gap = levels.camps.gap
        side = "higher" if gap and gap > 0 else "lower"
        if gap is None:
            evidence = "They agree with each other on which cases are which, in a way that the rest do not."
        elif review.is_label:
            label = list(review.fit.by_category)[levels.camps.column]
            evidence = f"Their share of {label} is {100 * abs(gap):.0f} points {side}."
        else:
            evidence = f"They score {figure(abs(gap))} {side}."
        names = join(levels.minority)
        rest = len(levels.table) - len(levels.minority)
        message = f"The {plural_of(facet)} fall into two camps: {names} differ as a group from the other {rest:,}."
        yield Finding("camps", facet, message, evidence, remedies.full("camps"))


def _category(name: str, row: pd.Series, absences: frozenset[str]) -> Finding:
    message = f"{name} is {row['use_percent']:.0f}% of the labels and {row['error_percent']:.1f}% of the error."
    other = row["confused_with"]
    if pd.isna(other):
        return Finding("category", name, message, remedy=remedies.full("unclear_label"))
    evidence = f"It is most often confused with {other} ({row['confusion_percent']:.0f}% of its disagreements)."
    if absences & {name, other}:
        marked = other if name in absences else name
        return Finding("category", name, message, evidence, remedies.full("passed_over", which=marked))
    gain = "The agreement analysis gives alpha after each merge."
    return Finding("category", name, message, evidence, remedies.full("confusion"), gain)


def _categories(review: Review, absences: frozenset[str]) -> list[Finding]:
    """List the categories that have far more of the error than of the labels, the most lopsided first."""
    table = review.categories
    if len(table) <= 2:
        return []
    error = table["error_percent"]
    heavy = table[(error >= review.threshold) & (error > HEAVY_CATEGORY * table["use_percent"])]
    heavy = heavy.iloc[np.argsort(heavy["use_percent"].to_numpy() / heavy["error_percent"].to_numpy())]
    return [_category(str(name), row, absences) for name, row in heavy.head(_MOST_CATEGORIES).iterrows()]


def _fixed_facets(review: Review, case: Scenario) -> Iterator[Finding]:
    """Yield each small facet whose fixing would carry the coefficient across a mark."""
    before = review.overall.value
    for facet, after in changes.if_fixed(case, review.coefficient).items():
        if np.isfinite(before + after) and verdict_of(before) != verdict_of(after):
            message = (
                f"Whether {spoken(facet)} is fixed changes the verdict: {review.coefficient} is {before:.3f} if the "
                f"{count_of(case.sizes[facet], facet)} stand for others like them, and {after:.3f} if only these "
                "matter."
            )
            remedy = f'In the second case, give `fixed="{facet}"`.'
            yield Finding("fixed_facet", facet, message, remedy=remedy, before=before, after=after)


def _nothing_wrong(review: Review) -> Finding | None:
    """Return the all-clear, if the verdict allows one."""
    examined = " and no level stands out" if len(review.levels) else ""
    outcome = _outcome(review)
    if outcome == YES:
        return Finding("nothing_wrong", "", f"Nothing is wrong: {review.coefficient} is at least {GOOD}{examined}.")
    if outcome == LIKELY:
        message = f"Nothing seems wrong: {review.coefficient} is probably at least {GOOD}{examined}."
        return Finding("nothing_wrong", "", message)
    return None


def _no_level(review: Review) -> Iterator[Finding]:
    if review.facets and not (review.levels["flagged"].any() or any(map(review.minority, review.facets))):
        yield Finding("no_level", "", f"No single {join(review.facets, 'or')} stands out from the rest.")


def _large_residual(review: Review) -> Iterator[Finding]:
    """With two random facets the residual is the disagreement itself and is usually large, so it takes three."""
    if len(set(review.lattice.named) - review.fixed) > 2 and review.residual_percent >= LARGE_RESIDUAL:
        message = f"The residual is large, at {review.residual_percent:.0f}% of all variance."
        evidence = (
            "That can mean that the design is missing a facet, such as a change of tool or time pressure "
            "(Bayerl & Paul 2007)."
        )
        yield Finding("large_residual", review.lattice.labels[-1], message, evidence, remedies.full("missing_facet"))


def write_findings(review: Review, study_notes: Sequence[Note], is_composite: bool) -> tuple[Finding, ...]:
    """Write the findings, the overall one first. The G-study's notes say whether most labels are background."""
    if review.is_constant:
        return (Finding("constant", "", "All scores are the same, so there is no variance to diagnose."),)
    case = review.scenario
    is_flattered = background.is_flattered(study_notes)
    absences = background.absences(list(review.categories.index), list(review.categories["use_percent"]), study_notes)

    findings = [_overall(review, case, is_flattered, is_composite) if case else _mean_rate(review)]
    sources = list(_sources(review, may_merge=not absences))
    specific = [*_levels(review), *_camps(review), *_categories(review, absences)]
    all_clear = None if specific or is_flattered or review.fit.is_too_sparse else _nothing_wrong(review)
    if all_clear:
        findings += [all_clear, *(replace(source, remedy="") for source in sources)]
    else:
        findings += [*sources, *_cleared(review), *specific, *_no_level(review)]
    if case and not is_flattered:
        findings += _fixed_facets(review, case)
    if review.is_counted:
        return (*findings, _counting_noise(review))
    return (*findings, *_large_residual(review))
