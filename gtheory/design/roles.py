"""What a facet's name suggests that it is. This chooses words, and guesses that are stated, never a number."""

import re

_WORDS = {
    "coder": "coder annotator rater judge worker labeller labeler grader marker observer reviewer examiner assessor "
    "transcriber evaluator abstractor scorer reader team expert",
    "occasion": "occasion session day time round repeat replicate run trial wave",
    "scheme": "scheme schema granularity category criterion template guideline rubric scale consonant",
    "material": "item doc document material text task segment sentence passage input question prompt utterance unit",
}


def stems(facet: str) -> set[str]:
    """The words of a name, in the singular."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", facet).lower())
    return {word.removesuffix("s") for word in words}


def is_order(facet: str) -> bool:
    """An order of presentation, of which there are seldom more to be had."""
    return bool(stems(facet) & {"order", "ordering"})


def role(facet: str) -> str | None:
    """'coder', 'occasion', 'scheme', 'material', or None for a name that says nothing."""
    return next((name for name, known in _WORDS.items() if stems(facet).intersection(known.split())), None)


def is_examinee(facet: str) -> bool:
    """Someone who is assessed."""
    return bool(stems(facet) & {"candidate", "student", "examinee", "pupil", "learner", "person", "trainee", "patient"})
