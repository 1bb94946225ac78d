"""Why an agreement index or a meta-analysis cannot be computed."""

from collections.abc import Sequence

from gtheory import limits
from gtheory.errors import DataError, GTheoryError
from gtheory.wording import count, quote, quoted


def constant_moderator(name: str) -> GTheoryError:
    return DataError(f"The moderator {quote(name)} is constant, so it cannot explain anything. Leave it out.")


def aliased_moderators(names: Sequence[str]) -> GTheoryError:
    return DataError(f"The moderators {quoted(names)} are aliased: one follows from the others. Leave one out.")


def too_many_moderator_terms(terms: int) -> GTheoryError:
    return limits.error(terms, limits.MODERATOR_TERMS, "terms in the meta-regression", "Join some groups.")


def too_few_studies(terms: int, studies: int) -> GTheoryError:
    found = f"{count(terms, 'term')} need more than {count(studies, 'study')}"
    return DataError(f"Too few studies: {found}. Use fewer moderators or groups.")
