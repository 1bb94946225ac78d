"""Sources of error and the levels behind them, in the words of the people who ran the study."""

from collections.abc import Iterator

import pandas as pd

from gtheory.analyses.diagnose import changes, remedies
from gtheory.analyses.diagnose.findings import pattern_claim
from gtheory.analyses.diagnose.levels import STRAY_PATTERNS
from gtheory.analyses.diagnose.outliers import out_of_step
from gtheory.analyses.diagnose.remedies import Cause
from gtheory.analyses.diagnose.review import Review
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core.figures import GOOD, Figure, rise
from gtheory.core.wording import capital, join, plural
from gtheory.design.lattice import Effect
from gtheory.design.nouns import named
from gtheory.design.roles import is_examinee, role, says
from gtheory.reports.first_page import coder_advice
from gtheory.reports.first_page.advice import Advice, best, promise
from gtheory.reports.first_page.answer import Nouns

_LEAST_AT_STAKE = 0.05  # the gain without a source, for it to be named; a convention
_SAMPLED = ("prompt", "scheme", "occasion", "sampling")  # the causes that lie in which levels were used


def is_exam(case: Scenario) -> bool:
    """Say whether what is measured is people who are assessed."""
    return any(map(is_examinee, case.measured))


def _particular(facets: list[str], noun: Nouns) -> str:
    return plural(noun(facets[0])) if len(facets) == 1 else f"combinations of {join(map(noun, facets))}"


def _sampling_problem(case: Scenario, source: Effect, noun: Nouns) -> str:
    """Say how the scores depend on which levels happened to be sampled."""
    facets = case.lattice.primaries(source)
    others = [facet for facet in facets if facet not in case.measured]
    objects = [facet for facet in facets if facet in case.measured]
    if role(noun(others[0])) == "occasion" or case.is_label:
        return f"{'Labels' if case.is_label else 'Scores'} change from one {noun(others[0])} to the next."
    if not objects:
        return f"Some {_particular(others, noun)} {'are harder' if is_exam(case) else 'get higher scores'} than others."
    if is_exam(case) or says(noun(objects[-1]), "machine"):
        return f"{capital(plural(noun(objects[-1])))} do better on some {_particular(others, noun)} than on others."
    return f"Each {noun(objects[-1])}'s score changes with the {join(map(noun, others))}."


def _coder_problem(review: Review, case: Scenario, source: Effect, cause: Cause, noun: Nouns) -> str:
    coder = cause.facet
    coders = capital(plural(noun(coder)))
    if cause.code == "coder_bias":
        return f"{coders} {'favour different labels' if review.is_label else 'differ in how high they score'}."
    is_nested_in_object = case.lattice.parents[coder] & case.measured
    rest = case.lattice.primaries(source - {coder} if is_nested_in_object else source)
    rest = [facet for facet in rest if facet != coder and facet not in case.fixed]
    return f"{coders} disagree on particular {_particular(rest, noun)}."


def _problem(review: Review, case: Scenario, source: Effect, cause: Cause, noun: Nouns) -> str:
    """Say what a source of error stands for."""
    facet = noun(cause.facet)
    problems = {
        "repeats": "Repeats of the same scoring differ.",
        "conditions": f"Scores differ between {plural(facet)}, perhaps because of the conditions.",
        "order": f"Answers change with the {facet} of presentation.",
        "template": f"Answers change with the {facet}.",
    }
    if cause.code in problems:
        return problems[cause.code]
    if cause.code in _SAMPLED:
        return _sampling_problem(case, source, noun)
    return _coder_problem(review, case, source, cause, noun)


def _cause(case: Scenario, source: Effect, noun: Nouns) -> Cause:
    by_name = [facet for facet in case.lattice.primaries(source) if role(facet) == "coder"]
    coder = noun.trainable
    return remedies.cause_of(case.lattice, source, case.measured, [coder, *by_name] if coder else by_name)


def _of_sources(review: Review, case: Scenario, now: Figure, noun: Nouns, advised: list[Advice]) -> Iterator[Advice]:
    """Yield the largest source of each cause, where enough is at stake. Plain scatter, as in all data, is none."""
    given = {Cause("coder_bias", advice.facet) for advice in advised}
    for source in review.sources.large:
        cause = _cause(case, source, noun)
        is_scatter = source == case.lattice.top and cause.code in ("coder_interaction", "sampling")
        at_stake = changes.without_source(case, review.coefficient, source) - now
        if is_scatter or cause in given or review.minority(cause.facet) or not at_stake >= _LEAST_AT_STAKE:
            continue
        given.add(cause)
        subject = case.lattice.label(source)
        facet = noun(cause.facet)
        things = plural(facet)
        names = list(review.levels.loc[review.levels["facet"] == cause.facet, "level"])
        remedy = remedies.brief(cause.code, facet, things if cause.code in _SAMPLED else "", names)
        if is_exam(case) and source == {cause.facet} and cause.code == "sampling":
            remedy += f' If the pass mark is set for these very {things}, give `fixed="{cause.facet}"`.'
        share = f"That is {review.sources.table.at[subject, 'percent']:.0f}% of the error."
        yield Advice("source", subject, _problem(review, case, source, cause, noun), share, remedy, facet=cause.facet)


def _level_claim(case: Scenario, row: pd.Series, noun: Nouns) -> str:
    facet = row["facet"]
    others = plural(noun(facet))
    if row["pattern"] in STRAY_PATTERNS:
        return pattern_claim(row["pattern"], noun(facet), case.is_label)
    if row["noisy"] or case.is_label:
        return f"is out of step with the other {others}"
    if facet != noun.coder and is_exam(case) and role(noun(facet)) != "occasion":
        return f"is {'easier' if row['bias'] > 0 else 'harder'} than the other {others}"
    return f"scores {'higher' if row['bias'] > 0 else 'lower'} than the other {others}"


def _of_facet(review: Review, case: Scenario, facet: str, now: Figure, noun: Nouns) -> Advice | None:
    """Advise on a facet's levels that are out of step: on all such coders, or else on the worst one."""
    levels = review.facets[facet].table
    table = out_of_step(levels, review.coefficient)
    if table.empty or review.observations is None:
        return None
    row = table.iloc[0]
    subject = named(noun(facet), row["level"])
    opening = subject if subject == row["level"] else capital(subject)  # the user's own name keeps its case
    problem = f"{opening} {_level_claim(case, row, noun)}."
    if row["pattern"] == "reversed":  # which is a slip, and not a choice among levels
        turned = review.if_turned[facet] - now
        if (after := promise(now, turned, turned)) is not None:
            gain = f"That takes it {rise(now, after)}."
            names = tuple(levels.loc[levels["pattern"] == "reversed", "level"])
            return Advice("turn", subject, problem, "", remedies.brief("reversed"), gain, now, after, facet, names)

    are_coders = facet == noun.trainable
    table = table if are_coders else table.head(1)
    names = tuple(table["level"])
    seen, fresh = changes.gains_without(review.observations, case, review.coefficient, facet, table.index.to_numpy())
    after = promise(now, min(seen, 1 - now), fresh)
    if after is None:
        return None
    gain = f"With {'others' if len(names) > 1 else 'one'} like the rest instead, it goes {rise(now, after)}."
    if are_coders:
        how = _level_claim(case, row, noun) if len(names) == 1 and (row["pattern"] or not row["noisy"]) else ""
        return coder_advice.outlying(facet, noun(facet), names, len(levels), gain, now, after, how)
    return Advice("drop", subject, problem, "", remedies.brief("outlying_level"), gain, now, after, facet, names)


def helps(review: Review, case: Scenario, noun: Nouns) -> list[Advice]:
    """Return the changes that would gain most and, below the usual mark, the causes of error that stand out."""
    now = Figure(review.overall.value)
    of_levels = [advice for facet in review.facets if (advice := _of_facet(review, case, facet, now, noun))]
    camps = [coder_advice.camps(one, noun(one), review.minority(one)) for one in review.facets if review.minority(one)]
    of_sources = _of_sources(review, case, now, noun, of_levels) if now < GOOD else ()
    return best([*of_levels, *camps, *of_sources])
