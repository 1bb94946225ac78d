"""Why an agreement index or a meta-analysis cannot be computed."""

from collections.abc import Sequence

from gtheory import limits
from gtheory.errors import DataError, GTheoryError
from gtheory.wording import count, quote, quoted, suggestion


def unknown_coder_or_context(what: str, name: str, known: Sequence[str]) -> GTheoryError:
    return DataError(f"There is no {what} {quote(name)}.{suggestion(name, known)} There are {quoted(known)}.")


def coders_unknown() -> GTheoryError:
    return DataError("That compares coders, but the data do not say which labels came from one person.")


def coders_never_met(a: object, b: object) -> GTheoryError:
    return DataError(f"{quote(a)} and {quote(b)} have no item in common.")


def all_against_all(known: Sequence[str]) -> GTheoryError:
    return DataError(f"That compares all the data with themselves. Name a context: {quoted(known, 'or')}.")


def too_few_coder_pairs(pairs: int) -> GTheoryError:
    return DataError(f"A paired test needs two pairs of coders with an alpha in both contexts, and there is {pairs}.")


def too_many_label_pairs(pairs: float) -> GTheoryError:
    return limits.error(pairs, limits.LABEL_PAIRS, "pairs of labels for a table of pairs", "Use a sample of the items.")


def too_many_confusions(labels: int) -> GTheoryError:
    what = "distinct labels for a confusion matrix"
    return limits.error(labels, limits.CONFUSION_CATEGORIES, what, "Join some with `merge`.")


def too_many_vote_labels(labels: int) -> GTheoryError:
    advice = "Join rare labels with `merge`, or ask `reproducibility` only for panels of at most half an item's labels."
    return limits.error(labels, limits.VOTE_CATEGORIES, "labels for the model of larger panels", advice)


def no_majority_votes(labels: int) -> GTheoryError:
    needs = "Majority votes need a few distinct labels, and items with two coders."
    return DataError(f"{needs} These data have {count(labels, 'distinct label')}.")


def candidate_without_labels(name: str) -> GTheoryError:
    return DataError(f"The candidate {quote(name)} has rows, but no usable label in any. Check its outputs.")


def too_few_references(references: Sequence[str]) -> GTheoryError:
    found = f"only {quoted(references)} is" if references else "nobody is"
    advice = "Add a second coder's labels, or use `gtheory agreement` to set a candidate against a single coder."
    return DataError(f"The test needs two reference coders, and besides the `candidates` {found} left. {advice}")


def too_few_shared_items(name: str, most: int, needed: int) -> GTheoryError:
    return DataError(
        f"Too few shared items to test {quote(name)}: it needs {needed} that one reference coder and at least one "
        f"other labelled too, and has at most {most}. Have more of its items labelled twice, or check `item`."
    )


def constant_moderator(name: str) -> GTheoryError:
    return DataError(f"The moderator {quote(name)} is constant, so it cannot explain anything. Leave it out.")


def aliased_moderators(names: Sequence[str]) -> GTheoryError:
    return DataError(f"The moderators {quoted(names)} are aliased: one follows from the others. Leave one out.")


def too_many_moderator_terms(terms: int) -> GTheoryError:
    return limits.error(terms, limits.MODERATOR_TERMS, "terms in the meta-regression", "Join some groups.")


def too_few_studies(terms: int, studies: int) -> GTheoryError:
    found = f"{count(terms, 'term')} need more than {count(studies, 'study')}"
    return DataError(f"Too few studies: {found}. Use fewer moderators or groups.")


def too_many_span_pairs(pairs: int) -> GTheoryError:
    return limits.error(pairs, limits.SPAN_PAIRS, "pairs of spans that overlap", "Analyse a sample of the docs.")


def too_many_unit_rows(rows: int) -> GTheoryError:
    return limits.error(rows, limits.UNIT_ROWS, "places times coders", "Analyse the docs in parts.")
