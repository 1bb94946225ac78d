"""Telling typed text from labels, where an export does not say which a question asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from gtheory.io.numbers import looks_numeric
from gtheory.io.tools.entries import Answer

_NAME = re.compile(r"comment|feedback|reason|expla|justif|rationale|remark|suggestion|notes?\b|\bwhy\b", re.IGNORECASE)
# Conventions. Labels recur; text is mostly said once, and is long or has more forms than a list of options would.
_FEWEST, _WORDS, _MANY = 4, 3, 20


def is_text(question: str, labels: Sequence[str]) -> bool:
    counts = Counter(part for label in labels for part in label.split("|") if part)
    once = [text for text, number in counts.items() if number == 1 and not looks_numeric(text)]
    long = sum(len(text.split()) >= _WORDS for text in once)
    if _NAME.search(question) and 2 * len(once) + long > len(counts):
        return True
    is_mostly_once = len(once) >= _FEWEST and 2 * len(once) > counts.total()
    return is_mostly_once and (2 * long > len(once) or len(once) >= _MANY)


def typed_questions(answers: Sequence[Answer]) -> list[str]:
    labels = defaultdict(list)
    for one in answers:
        if one.may_be_text:
            labels[one.question].append(one.label)
    return [question for question, given in labels.items() if is_text(question, given)]
