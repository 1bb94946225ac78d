"""The first page for scores: ranking, and reading a score at face value.

It also serves classes that were given under several conditions, which are pooled since no simple vote can be taken.
"""

from collections.abc import Sequence

import pandas as pd

from gtheory.analyses.diagnose.review import Review
from gtheory.analyses.dstudy.cuts import decisions
from gtheory.analyses.dstudy.request import make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.gstudy.api import GStudy
from gtheory.core.figures import defined, percent
from gtheory.core.findings import LIKELY, NO, OPEN, TENTATIVELY, UNLIKELY
from gtheory.core.wording import join, plural, uncapital
from gtheory.reports.first_page import causes, ranges, score_purchase
from gtheory.reports.first_page.answer import (
    MOST_NAMES,
    Answer,
    Estimate,
    Nouns,
    Use,
    but_alone,
    can,
    marks_key,
    rounded,
    state,
)
from gtheory.reports.first_page.purchase import Plans, object_noun, sizes

_AT_FACE_VALUE = {
    LIKELY: "and probably at face value",
    TENTATIVELY: "but at face value only tentatively",
    OPEN: "but the data are too few to say if they hold at face value",
}
_NOTICEABLE = 0.02  # a gap between two figures that the page explains


def _others(case: Scenario, estimate: Estimate | None, what: str, noun: Nouns) -> str:
    """Give the range for other coders, where the verdicts take the data's own as given."""
    if estimate and noun.coder and ranges.can_hold(case, noun.coder):
        return ranges.sentence(estimate, what, noun(noun.coder))
    return ""


def of_total(case: Scenario, noun: Nouns) -> tuple[list[Use], str]:
    """Return the uses of a rubric's total, from the design of its composite, and what other coders would give."""
    estimates = ranges.coefficients(case, noun.coder)
    uses = [
        Use("ranking", f"for ranking {_ranked(case, noun)}", estimates["generalizability"], ""),
        Use("face_value", "at face value", estimates["dependability"], ""),
    ]
    return uses, _others(case, estimates["dependability"], "the total's reliability at face value", noun)


def one_label(study: GStudy, case: Scenario, coder: str | None) -> Estimate | None:
    """Return the dependability of an object's single label or score, with no facet fixed."""
    lattice = case.lattice
    measured = lattice.primaries(case.measured)
    loose = make_scenario(study._fit, study._observations, measured, (), lattice.ordered(case.within))
    return ranges.coefficients(loose.at(dict.fromkeys(loose.outside, 1)), coder)["dependability"]


def _strata(case: Scenario) -> list[str]:
    return case.lattice.primaries(case.lattice.closure(case.within))


def _ranked(case: Scenario, noun: Nouns) -> str:
    """Say what is ranked: 'candidates within a circuit'."""
    objects = plural(object_noun(case, noun))
    return f"{objects} within a {join(map(noun, _strata(case)))}" if case.within else objects


def _pooled_uses(case: Scenario, noun: Nouns, pooled: Estimate, single: Estimate | None) -> list[Use]:
    uses = [Use("single", "One label alone", single, f"Reliability is {single}.")] if single else []
    name = f"All of each {object_noun(case, noun)}'s labels, pooled as shares"
    return [*uses, Use("shares", name, pooled, f"Reliability is {pooled}.")]


def _pooled_lead(pooled: Estimate, single: Estimate | None) -> str:
    if single and single.is_good and pooled.is_good:
        return f"These labels {state(single)} as they are, even one alone."
    if pooled.is_good:
        alone = f", {but_alone(single, 'one')}" if single else ""
        return f"These labels {state(pooled)} when pooled{alone}."
    return f"Even when pooled, these labels {state(pooled)}."


def _ranking_use(case: Scenario, noun: Nouns, rank: Estimate | None, pairs: pd.DataFrame | None) -> Use:
    name = f"Ranking {_ranked(case, noun)}"
    if rank is None:
        return Use(
            "ranking", name, None, f"Reliability is undefined: the {plural(object_noun(case, noun))} do not differ."
        )
    evidence = f"Reliability is {rank}."
    if pairs is not None and not pairs["shown"].all():
        shown = f"{pairs['shown'].sum():,}" if pairs["shown"].any() else "none"
        evidence += (
            f" That is for the order as a whole. Of single pairs, {shown} of the {len(pairs):,} are proven to differ."
        )
        if noun.coder:
            evidence += f" That test, unlike the verdict, allows for other {plural(noun(noun.coder))}."
    return Use("ranking", name, rank, evidence)


def _face_value_use(case: Scenario, face: Estimate, rank: Estimate | None, noun: Nouns) -> Use:
    evidence = f"Reliability is {face}"
    if rank and face.value < rank.value - _NOTICEABLE:
        random = [facet for facet in (*_strata(case), *case.sizes) if facet not in case.fixed]
        others = join((plural(noun(facet)) for facet in random), "or", MOST_NAMES)
        evidence += f", lower because scores run higher with some {others} than with others"
    against = "a pass mark" if causes.is_exam(case) else "a fixed mark"
    name = f"Each {object_noun(case, noun)}'s score at face value, as against {against}"
    return Use("face_value", name, face, f"{evidence}.")


def _single_use(case: Scenario, single: Estimate, face: Estimate, noun: Nouns, is_alpha: bool) -> Use:
    name = "Reliability (Krippendorff's alpha)" if is_alpha else "Reliability"
    evidence = f"{name} is {single}"
    if single.value < face.value - _NOTICEABLE:
        evidence += ", lower because no other score evens out its errors"
    sources = [f"one {noun(facet)}" for facet in case.lattice.named if facet not in case.measured]
    whose = f" for each {object_noun(case, noun)}," if len(sources) > 1 else ""
    return Use("single", f"A single score{whose} from {join(sources)}", single, f"{evidence}.")


def _cut_use(case: Scenario, noun: Nouns, cut: float, estimate: Estimate | None, n_cuts: int) -> Use:
    """Judge the decisions at a cut, which is the least dependable of `n_cuts`."""
    objects = plural(object_noun(case, noun))
    evidence = f"Reliability at that mark is {estimate or 'undefined'}."
    if (repeated := defined(decisions(case, cut)["consistency"].iloc[0])) is not None:
        evidence += f" Scored again, about {percent(repeated)} of {objects} would get the same decision."
    if n_cuts > 1:
        evidence += f" It is the weakest of your {n_cuts} marks."
    return Use("cut", f"Passing or failing {objects} at {cut:g}", estimate, evidence)


def _lead(case: Scenario, noun: Nouns, rank: Estimate | None, face: Estimate) -> str:
    to_rank = f"to rank {_ranked(case, noun)}"
    if rank is None:
        return f"These scores cannot be used {to_rank}, since they do not tell one from another."
    if face.is_good and rank.verdict == face.verdict:
        return f"These scores {can(face)} be used {to_rank}, and at face value."
    if rank.is_good:
        at_face_value = _AT_FACE_VALUE.get(face.verdict, "but not at face value")
        return f"These scores {can(rank)} be used {to_rank}, {at_face_value}."
    if rank.verdict == OPEN:
        if face.verdict == OPEN:
            return "The data are too few to say how reliable these scores are."
        if face.verdict not in (UNLIKELY, NO):
            return f"At face value these scores {state(face)}. The data are too few to say if they serve {to_rank}."
        return f"These scores cannot be taken at face value, and the data are too few to say if they serve {to_rank}."
    if rank.verdict == TENTATIVELY:
        use = "" if face.verdict == TENTATIVELY else f" about the order of {_ranked(case, noun)}"
        return f"These scores are good enough only for tentative conclusions{use}."
    probably = "probably " if rank.verdict == UNLIKELY else ""
    return f"These scores are {probably}not reliable yet, even {to_rank}."


def _key(case: Scenario, noun: Nouns) -> str:
    """Say what the figures mean, and of which object and design they are."""
    thing = "label" if case.is_label else "score"
    mean = f"mean over {sizes(case, noun)}"
    if all(size == 1 for size in case.sizes.values()):
        mean = f"{thing} from {sizes(case, noun)}"
    if case.observed is not None and len(case.sizes) > 1:
        things = thing if case.observed == 1 else plural(thing)
        mean = f"mean of {rounded(case.observed)} {things}"
    if case.fixed:
        mean += f", for these {join(plural(noun(facet)) for facet in case.lattice.ordered(case.fixed))} only"
    whose = f"each {object_noun(case, noun)}'s"
    return f"Reliability runs from 0 (all noise) to 1 (none), and is for {whose} {mean}. {marks_key(case.confidence)}"


def answer(
    review: Review,
    case: Scenario,
    noun: Nouns,
    *,
    single: Estimate | None,
    is_alpha: bool,
    cuts: Sequence[float],
    pairs: pd.DataFrame | None,
    plans: Plans,
) -> Answer | None:
    """Answer from a diagnosis, or None where the data leave the coefficient undefined.

    Args:
        review: The diagnosis's figures.
        case: The design that it is of.
        noun: The words for the facets, and which of them gives the scores.
        single: The reliability of one label or score for an object.
        is_alpha: Whether that is Krippendorff's alpha.
        cuts: The pass marks that the user gave.
        pairs: A comparison's table of pairs, if the same objects were compared.
        plans: The study's plans.
    """
    estimates = ranges.coefficients(case, noun.coder)
    rank = estimates["generalizability"]  # None where nothing but the conditions moves the scores
    face = estimates["dependability"]
    main = estimates[review.coefficient]
    if face is None or main is None:
        return None
    is_ranking = review.coefficient == "generalizability"
    helps = causes.helps(review, case, noun)

    if case.is_label:
        lead = _pooled_lead(face, single)
        uses = _pooled_uses(case, noun, face, single)
        question = "Can these labels be used when pooled?"
        aim = "the pool's reliability"
    else:
        lead = _lead(case, noun, rank, face)
        uses = [_ranking_use(case, noun, rank, pairs), _face_value_use(case, face, rank, noun)]
        is_of_systems = is_ranking and len(case.sizes) > 1  # nobody judges a system by one answer
        if single and not is_of_systems and any(size != 1 for size in case.sizes.values()):
            uses.append(_single_use(case, single, face, noun, is_alpha))
        question = (
            f"Can these scores rank {_ranked(case, noun)}?"
            if is_ranking
            else "Can these scores be taken at face value?"
        )
        aim = "reliability for ranking" if is_ranking else "reliability at face value"

    what = aim
    bought_for = None
    if cuts:
        cut, at_mark = ranges.at_weakest_cut(case, noun.coder, cuts)
        at_cut = _cut_use(case, noun, cut, at_mark, len(cuts))
        uses.insert(0, at_cut)
        if at_cut.estimate:
            main = at_cut.estimate
            lead = f"For {uncapital(at_cut.name)}, these scores {state(main)}."
            question = "Can these scores be used to pass or fail?"
            what = "reliability at that mark"
            bought_for = cut

    return Answer(
        lead=lead,
        uses=uses,
        main=main,
        key=_key(case, noun),
        helps=helps,
        buy=score_purchase.to_buy(case, review.coefficient, noun, helps, plans, pairs, bought_for),
        others=_others(case, main, what, noun),
        question=question,
        aim=aim,
    )
