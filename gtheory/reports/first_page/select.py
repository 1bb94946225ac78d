"""From the results of a study to its first page, where they make one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from gtheory.analyses.agreement import coder_groups_text
from gtheory.analyses.agreement.api import Agreement
from gtheory.analyses.compare.api import Comparison
from gtheory.analyses.diagnose.api import Diagnosis
from gtheory.analyses.diagnose.review import coder_of
from gtheory.analyses.dstudy.api import DStudy
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.groups import Groups
from gtheory.analyses.gstudy.api import GStudy
from gtheory.analyses.means.api import Means
from gtheory.analyses.plan.api import Plan
from gtheory.analyses.result import Result
from gtheory.analyses.spans.api import Spans
from gtheory.analyses.transcripts.api import Transcripts
from gtheory.core import arguments
from gtheory.data.background import is_flattered
from gtheory.design.roles import part_of, says
from gtheory.render.document import Block, Paragraph
from gtheory.reports.first_page import labels, ranges, retest, scores, spans, transcripts
from gtheory.reports.first_page.answer import Answer, Estimate, Nouns, Purchase, overall
from gtheory.reports.first_page.causes import is_exam
from gtheory.reports.first_page.evaluation import Evaluation, leader
from gtheory.reports.first_page.page import Page, stand_in
from gtheory.reports.first_page.purchase import Plans
from gtheory.reports.study import sections_of

# The kinds of result that a first page speaks for.
COVERED = ("gstudy", "diagnosis", "dstudy", "agreement", "reproducibility", "plan", "spans", "transcripts", "judges")


_AFTER_REVIEW = Purchase(
    "These data cannot say. Rejected answers are left out, so the figures hold only for work that is reviewed in the "
    "same way."
)

_Kind = TypeVar("_Kind", bound=Result)


def _first(results: Sequence[Result], kind: type[_Kind]) -> _Kind | None:
    return next((result for result in results if isinstance(result, kind)), None)


def _coder(results: Sequence[Result], study: Mapping[str, Any]) -> str | None:
    """Return the facet that gives the labels: the one that the study names, or else the diagnosis's."""
    diagnosis = _first(results, Diagnosis)
    case = diagnosis._review.scenario if diagnosis else None
    if case is None:
        return None
    agreement = _first(results, Agreement)
    called_coders = (facet for facet, word in study.get("nouns", {}).items() if part_of(str(word)) == "coder")
    announced = agreement._coder if agreement else next(called_coders, None)
    return coder_of(case, announced)


def _alpha_of_object(agreement: Agreement | None, case: Scenario) -> Estimate | None:
    """Return alpha, unless it is about something finer than the object, such as a student's script."""
    if agreement is None or agreement._coder not in case.lattice.named:
        return None
    if set(case.lattice.named) - case.measured != case.lattice.closure([agreement._coder]) - case.measured:
        return None
    return Estimate.of(*agreement.coefficients.loc["alpha", ["estimate", "low", "high"]])


def _of_diagnosis(diagnosis: Diagnosis, results: Sequence[Result], study: Mapping[str, Any]) -> Answer | None:
    review = diagnosis._review
    case = review.scenario
    gstudy = _first(results, GStudy)
    if case is None or gstudy is None or gstudy._observations is None or overall(review) is None:
        return None
    agreement = _first(results, Agreement)
    coder = _coder(results, study)
    case = replace(case, given=case.given - {coder})  # what is bought is for new coders, and verdicts hold them anew
    noun = Nouns(study.get("nouns", {}), coder, agreement._coder_group if agreement else None)
    plans = Plans.of(results, study)

    (asked,) = sections_of(study, "diagnose")
    is_test = coder is None and is_exam(case)  # whose parts are no voters
    if review.is_label and not is_test:
        seed = study.get("seed", 0)
        if answer := labels.of_study(review, case, gstudy._observations, agreement, noun, seed, plans, "n" in asked):
            return answer

    single = scores.one_label(gstudy, case, coder) if review.is_label or (agreement and coder) else None
    is_retest = noun.trainable is None  # whose single score goes by its intraclass correlation
    alpha = None if review.is_label or is_retest else _alpha_of_object(agreement, case)
    if alpha and single:
        single = ranges.with_new(replace(alpha, is_scant=single.is_scant), single.for_new)
    dstudies = [result for result in results if isinstance(result, DStudy)]
    cuts = [cut for dstudy in dstudies if dstudy._cases[0].measured == case.measured for cut in dstudy._cuts]
    pairs = None
    if comparison := _first(results, Comparison):
        is_of_same_objects = sections_of(study, "compare")[0].get("object") == asked["object"]
        pairs = comparison.pairs if is_of_same_objects else None
    answer = scores.answer(
        review,
        case,
        noun,
        single=single,
        is_alpha=alpha is not None,
        cuts=list(dict.fromkeys(cuts)),
        pairs=pairs,
        plans=plans,
    )
    if answer is None or pairs is None or comparison is None:
        return answer
    thing = scores.object_noun(case, noun)
    ranks = comparison.objects.sort_values("estimate", ascending=False, kind="stable").rename_axis(thing)
    return replace(answer, lead=f"{leader(ranks, thing, 'mean score', case.confidence)} {answer.lead}", ranks=ranks)


def _answer(results: Sequence[Result], study: Mapping[str, Any]) -> Answer | None:
    """Answer for one study, or one group of it, from the result that can say most."""
    if of_spans := _first(results, Spans):
        return spans.answer(of_spans) if len(results) == 1 else None
    agreement = _first(results, Agreement)
    if agreement and agreement._inputs["by"]:
        return None
    if diagnosis := _first(results, Diagnosis):
        return _of_diagnosis(diagnosis, results, study)
    if agreement and _first(results, GStudy) is None:
        return labels.of_agreement(agreement, Nouns(study.get("nouns", {}), agreement._coder))
    return None


def _remarks(results: Sequence[Result], study: Mapping[str, Any]) -> list[Block]:
    """Say which groups of coders differ and, of a test and retest, what change is more than noise."""
    remarks: list[Block] = []
    agreement = _first(results, Agreement)
    if agreement and agreement._coder_group:
        remarks += coder_groups_text.differences(agreement.coder_groups, agreement._coder_group)
    diagnosis = _first(results, Diagnosis)
    case = diagnosis._review.scenario if diagnosis else None
    if case and (change := retest.change(case, agreement, Nouns(study.get("nouns", {})))):
        remarks.append(Paragraph(change))
    return remarks


def _by_group(results: Sequence[Result]) -> dict[str, Sequence[Result]]:
    """Return the results of each group or, where there are none, all the results under an empty name."""
    parts = [result._each() for result in results if isinstance(result, Groups)]
    if not parts:
        return {"": results}
    return {group: [part[group] for part in parts if group in part] for group in max(parts, key=len)}


def evaluation_pages(results: Sequence[Result], study: Mapping[str, Any]) -> dict[str, Evaluation]:
    """Make the evaluation of each group, or of the whole. Empty unless the study makes one for all."""
    if "by" in study and not all(isinstance(result, Groups) and result._kind != "plan" for result in results):
        return {}
    pages = {}
    for group, own in _by_group(results).items():
        if (page := _evaluation(own, study)) is None:
            return {}
        pages[group] = page
    return pages


def _evaluation(results: Sequence[Result], study: Mapping[str, Any]) -> Evaluation | None:
    """Make the page of a study that asks only for systems' scores or wins, and perhaps for a plan to sharpen them."""
    kinds = [result._kind for result in results]
    if len({*kinds}) < len(kinds) or {*kinds} - {"gstudy", "means", "comparison", "plan"}:
        return None
    plans = sections_of(study, "plan")
    if "groups" in study or any(plan.keys().isdisjoint({"margin", "difference"}) for plan in plans):
        return None
    page = Evaluation(
        study, _first(results, GStudy), _first(results, Means), _first(results, Comparison), _first(results, Plan)
    )
    if page.means is None:
        return page if page.comparison and page.comparison._tests.measure not in ("score", "share") else None
    if page.means._means["mean"].isna().any() or len(page.systems) > 1:
        return None
    if page.comparison is None:
        return page if all(says(page.noun(facet), "machine") for facet in page.systems) else None
    return page if list(arguments.names(sections_of(study, "compare")[0]["object"])) == page.systems else None


def first_page(results: Sequence[Result], study: Mapping[str, Any], total: DStudy | None) -> Page | None:
    """Make the first page. None where the study asks no question of reliability, or the usual marks do not apply.

    `total` is the D-study of the groups' composite, if the study asks for one.
    """
    kinds = [result._kind for result in results]
    if typed := _first(results, Transcripts):
        is_of_rates = study.get("groups") and "agreement" not in kinds
        if {*kinds} & {*COVERED} - {"transcripts", *(("gstudy", "diagnosis") if is_of_rates else ())}:
            return None
        return transcripts.page(typed, _first(results, GStudy), _first(results, Diagnosis))
    if "mgstudy" in kinds or kinds.count("diagnosis") > 1 or any(is_flattered(result.notes) for result in results):
        return None
    grouped = [result for result in results if isinstance(result, Groups)]
    by_group = _by_group(results)
    is_reviewed = any(note.code == "tool_reviewed" for result in results for note in result.notes)
    answers = {}
    for group, own in by_group.items():
        answer = _answer(own, study)
        if answer is None:
            return None
        answer = replace(answer, remarks=_remarks(own, study))
        answers[group] = replace(answer, buy=_AFTER_REVIEW) if is_reviewed else answer
    noun = Nouns(study.get("nouns", {}))
    extra = []
    for result in results:
        if result._kind == "judges":
            coder = result._inputs["coder"]
            extra.append(stand_in(result._main_table(), replace(noun, coder=coder)(coder)))
    by = noun(grouped[0]._by) if grouped else None
    if total is None:
        return Page(answers, by, extra)
    noun = replace(noun, coder=_coder(next(iter(by_group.values())), study))
    return Page(answers, by, extra, *scores.of_total(total._cases[0], noun))
