"""The one vocabulary of headings: the words of a name, and what they suggest. Every list is a convention."""

import re
from functools import lru_cache

_LISTS = {
    # What a facet is. The first of these four that a name says is its `role`.
    "coder": "coder annotator rater judge worker labeller labeler grader marker observer reviewer examiner assessor "
    "transcriber evaluator abstractor scorer reader team expert",
    "occasion": "occasion session day time round repeat replicate run trial wave visit week timepoint "
    "timing measurement",
    "scheme": "scheme schema granularity category criterion template guideline rubric scale consonant",
    "material": "item doc document material text task segment sentence passage input question prompt utterance unit "
    "station",
    # What a column holds, by any word of its heading.
    "summary": "mean average avg median sd std stdev variance total sum majority consensus adjudicated min max diff",
    "aside": "confidence conf certainty trust gold golden truth tainted timestamp duration elapsed second sec ms "
    "spent latency rationale reason explanation justification redcap ip",
    "remark": "comment note remark feedback",
    # What a column holds, by the last word of its heading.
    "label": "score label rating value response answer grade result class tag agreement annotation judgment judgement "
    "star mark vote choice decision verdict",
    "attribute": "at status complete country region city channel age gender sex split probability prob assignment",
    "user": "user username turker contributor respondent listener panelist panellist operator appraiser inspector "
    "voter",
    "item": "record subject patient case image img tweet post sample example instance stimulus stimuli clip video file "
    "url essay candidate student person participant token hit object target specimen system "
    "examinee pupil learner trainee",
    "criterion": "criterion criteria aspect dimension attribute metric",
    "repeat": "rep repeat replicate repetition",
    "slot": "slot position",
    "group": "batch site school centre center circuit group classroom",
    "count": "count freq frequency n",
    "id": "id name no nr number num key subkey idx index uid uuid email initial",
    # What the columns of a wide table stand for.
    "retest": "retest",
    "again": "set t rep take attempt read reading measure scan first second third retest test",
    "quality": "content style grammar fluency coherence cohesion organisation organization vocabulary mechanic "
    "relevance adequacy clarity accuracy consistency pronunciation spelling structure",
    "measure": "quality overall tone voice idea focus flow depth detail logic syntax lexis lexical discourse language "
    "evidence argument analysis support design method novelty impact effort skill knowledge safety harm bias humor "
    "humour empathy interest appeal valence arousal anger fear joy surprise disgust taste aroma flavor flavour colour "
    "color sweet bitter sour body odor odour pain mood sleep stress anxiety fatigue strength speed power balance "
    "height weight length width size volume range math science history english correct fluent coherent relevant "
    "natural clear toxic factual concise coverage recall simple difficulty delivery rhythm pitch technique",
    "profession": "nurse doctor physician clinician pathologist radiologist surgeon therapist teacher tutor ta "
    "resident specialist consultant dentist psychiatrist linguist",
    "short for coder": "r a c j o w ann annot anno ob rev rad",
    "given name": "adam ahmed alex ali alice amy ana andrea andrew ann anna anne ben bo bob carlo carol chen chris "
    "claire cy dan daniel dave david dee elena emily emma eric eva eve fatima hannah ivan jack jame jan jane jean "
    "jennifer jim joe john jose juan julia kate kim laura lee li lisa luca lucy marco maria martin mary matt michael "
    "mike mohammed nina olga omar paul pedro peter priya rachel raj robert sam sara sarah sofia sophie steve susan "
    "thoma tim tom wang wei yuki zhang",
    "derived": "final maj recalc recalculated aggregate aggregated weighted rescaled full possible comb combined "
    "resolved merged agreed reconciled",
    # The name of answers that were settled from the coders' work, and so are no coder's own.
    "settled": "gold truth groundtruth consensus majority merged resolved reconciled adjudicated adjudication "
    "adjudicator curated curation curator",
    # Whose the rows of a wide table are.
    "respondent": "respondent participant record response",
    # The values of a column of labels.
    "amount": "score rating star grade mark severity point count likert",
    "class": "label class tag category code type choice diagnosis annotation",
    "rate": "agreement kappa alpha pairwise",
    "start": "start begin from",
    "end": "end stop to",
    # The part that a facet plays.
    "examinee": "candidate student examinee pupil learner person trainee patient",
    "someone": "speaker author writer participant respondent child client teacher resident applicant email",
    "condition": "condition treatment method language version genre domain topic",
    "product": "system part product",
    "scored or scorer": "model llm participant subject respondent",
    "panel": "team pair group panel lab site centre center",
    "sitting": "circuit track sitting",
    "order": "order ordering",
    "numbered repeat": "trial run",
    "closed": "scheme schema granularity criterion guideline rubric",  # its levels stand for no others
    "person": "human person people expert crowd manual",
    "machine": "llm model ai machine auto automatic automated gpt lm system engine predicted prediction pred",
}
_WORDS = {kind: frozenset(words.split()) for kind, words in _LISTS.items()}
_ROLES = ("coder", "occasion", "scheme", "material")
_BY_LAST_WORD = ("label", "attribute", "user", "item", "criterion", "repeat", "slot", "group", "count", *_ROLES)
_PARTS = {"attribute": "aside", "user": "coder", "material": "item"}
_SENTENCE = 4  # spaces, from which a heading is what was asked, and its last word says nothing
_PARAGRAPH = 25  # words, from which none of them says anything
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id\b)")


def _singular(word: str) -> str:
    if len(word) < 3 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "tches")) else word.removesuffix("s")


@lru_cache(maxsize=4096)
def words_of(heading: str) -> tuple[str, ...]:
    """The words and numbers of a heading, in lower case and in the singular."""
    return tuple(map(_singular, _WORD.findall(_CAMEL.sub(" ", heading).lower())))


def stems(heading: str) -> set[str]:
    return set(words_of(heading))


def says(heading: str, *kinds: str) -> bool:
    """Whether a word of the heading is in one of these lists."""
    return any(not _WORDS[kind].isdisjoint(words_of(heading)) for kind in kinds)


def role(facet: str) -> str | None:
    """'coder', 'occasion', 'scheme', 'material', or None for a name that says nothing."""
    return next((kind for kind in _ROLES if says(facet, kind)), None)


def is_order(facet: str) -> bool:
    """An order of presentation, of which there are seldom more to be had."""
    return says(facet, "order")


def is_examinee(facet: str) -> bool:
    """Someone who is assessed."""
    return says(facet, "examinee")


@lru_cache(maxsize=4096)
def part_of(heading: str) -> str | None:
    """What a column's heading suggests that it holds. The last word decides: rater_age names no rater.

    It is label, coder, item, occasion, scheme, criterion, repeat, slot, group, count, summary, aside, or None.
    """
    words = words_of(heading)
    if words[:2] in (("how", "confident"), ("how", "sure"), ("how", "certain")):
        return "aside"
    if "?" in heading or len(words) > _PARAGRAPH or words in ((), ("no",)):
        return None
    has_id = words[-1] == "id"
    if not (has_id and says(words[0], "remark")) and words != ("second",):  # comments with ids are what is labelled
        if says(heading, "summary") and "vo" not in words:  # VO2max is a measurement
            return "summary"
        if says(heading, "aside", "remark"):
            return "aside"
    if marked := re.match(r"(?i)(input|output|answer)[:.]", heading):
        return "item" if marked[1].lower() == "input" else "label"
    if heading.count(" ") >= _SENTENCE:
        return None
    named = [word for word in words if word not in _WORDS["id"]]
    if not named:
        return "coder" if "email" in words else "item"
    if named[-1] == "by":
        return "coder"
    if named[-1] == "time" and len(named) > 1:
        return "aside"
    kind = next((kind for kind in _BY_LAST_WORD if named[-1] in _WORDS[kind]), None)
    if has_id and (kind is None or (kind == "label" and not says(named[-1], "class"))):
        return "item"
    return _PARTS.get(kind, kind) if kind else None


def noun_of(heading: str) -> str:
    """What to call a facet in a sentence: "worker" for !amt_worker_ids, and "essay" for EssayID."""
    words = [word for word in words_of(heading) if word not in _WORDS["id"] and not word.isdigit()]
    is_initial = len(words) == 1 and len(words[0]) == 1 and says(heading, "id")  # as in uID
    if not words or is_initial:
        return "coder" if part_of(heading) == "coder" else "item"
    if words[-1] == "by":
        return "coder"
    is_known = says(words[-1], *_ROLES, "user", "item", "examinee", "criterion", "scored or scorer")
    return words[-1] if is_known else " ".join(words)


def says_size(name: str) -> bool:
    """Whether a heading says that its column counts the items behind a rate."""
    is_headed = bool(stems(name) & {"n", "size", "total", "count"}) or name.casefold() in ("items", "tokens")
    return is_headed and not says(name, "coder", "rate")
