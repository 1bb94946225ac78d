"""The words for the kernels' refusals.

A kernel holds no English, so it raises `Refusal(code, **facts)`. The function here whose name is that code takes the
facts and returns the error that the user sees. To add a refusal, add a function and mark it `@_words`.
"""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gtheory.analyses.fit_notes import use_reml
from gtheory.core import limits
from gtheory.core.errors import DataError, EstimationError, GTheoryError, Refusal
from gtheory.core.wording import count, join, quote, quoted, suggestion
from gtheory.design.nouns import plural_of, spoken

_MOST_NAMED = 12  # levels that a message lists
_WORDS: dict[str, Callable[..., GTheoryError]] = {}  # by refusal code


def _words(function: Callable[..., GTheoryError]) -> Callable[..., GTheoryError]:
    _WORDS[function.__name__] = function
    return function


def error_for(refusal: Refusal) -> GTheoryError:
    """The error that says a refusal in words."""
    return _WORDS[refusal.code](**refusal.facts)


@contextmanager
def worded() -> Iterator[None]:
    """Turn any refusal raised inside into its worded error."""
    try:
        yield
    except Refusal as refusal:
        raise error_for(refusal) from None


# Why a model cannot be fitted.


@_words
def aliased_effects(effects: list[str]) -> GTheoryError:
    cause = f"The effects {quoted(effects)} are aliased: these data cannot tell their variances apart."
    return EstimationError(f"{cause} Fill more of the design's cells, or leave a facet out.")


@_words
def sequential_unbalanced(
    incomplete: tuple[str, list[str], int] | None = None, categories: int = 0, is_multivariate: bool = False
) -> GTheoryError:
    """`incomplete` is a facet, its levels without which the data are balanced, and the rows that they hold."""
    text = (
        '`negative="sequential"` needs balanced data, and these are not. The nearest thing is REML, which keeps every '
        "row and, like that rule, holds components at 0 while it estimates the others: "
        f"use {use_reml(categories, is_multivariate)}."
    )
    if not incomplete:
        return EstimationError(text)
    facet, levels, rows = incomplete
    text += (
        f" Or keep the rule, and leave out the incomplete {facet if len(levels) == 1 else plural_of(facet)} "
        f"{quoted(levels, most=_MOST_NAMED)} ({count(rows, 'row')}) with `exclude`; "
        "leaving out an unusual level changes the shares."
    )
    if len(levels) <= _MOST_NAMED:
        flags = " ".join(f"--exclude {shlex.quote(f'{facet}={name}')}" for name in levels)
        key = json.dumps(facet, ensure_ascii=False)
        names = json.dumps(levels, ensure_ascii=False)
        text += (
            f" In a command, add {flags}; at the top of a study file, exclude = {{ {key} = {names} }}; "
            f"in Python, exclude={{{key}: {names}}}."
        )
    return EstimationError(text)


@_words
def negative_mean_square(effect: str) -> GTheoryError:
    return GTheoryError(f"The mean square of {effect} is negative, which cannot be.")


@_words
def reml_not_converged() -> GTheoryError:
    advice = 'Use `method="anova"`, or a design with fewer facets.'
    return EstimationError(f"REML did not converge, so there is no estimate to give. {advice}")


@_words
def too_large_for_exact() -> GTheoryError:
    return EstimationError(
        f"These data are too large for an exact fit, which takes {limits.REML_DENSE_LEVELS:,} levels outside its "
        f"largest facet and {limits.REML_BLOCK_ENTRIES:,} entries in that facet's blocks. "
        'Use `method="reml"`.'
    )


@_words
def reml_categories(categories: int) -> GTheoryError:
    advice = 'Use `method="anova"`, or join rare labels with `merge`.'
    what = "categories for REML, which fits each in turn"
    return limits.error(categories, limits.REML_CATEGORIES, what, advice, EstimationError)


@_words
def no_common_rows(names: Sequence[str], facets: Sequence[str], rows: int) -> GTheoryError:
    return DataError(
        f"The variables {quoted(names)} have {'too few rows' if rows else 'no rows'} in common ({rows:,} with the same "
        f"{join(facets)}), so their covariances cannot be estimated. If a facet has other levels for each variable, "
        "name only the shared ones in `linked`."
    )


# Why a projection, plan or diagnosis cannot be made.


@_words
def thin_overlap(facet: str, levels: int, steps: int) -> GTheoryError:
    return EstimationError(
        f"The {levels:,} {plural_of(facet)} overlap too thinly to be compared with each other: "
        f"their biases did not settle in {steps:,} steps. Diagnose a part of the data at a time."
    )


@_words
def too_many_regions(found: float, limit: int, free: list[str], good: dict[str, int] | None) -> GTheoryError:
    advice = "Give one size in `n` for all facets but one or two: the sizes that you could manage, for example."
    if good and free:
        held = sorted(free, key=good.__getitem__, reverse=True)[: max(len(free) - 2, 1)]
        sizes = ", ".join(f"{facet}={good[facet]}" for facet in free if facet in held)
        advice = f"Fix some sizes in `n`. A good design, which may not be the best, has {sizes}."
    return limits.error(found, limit, "regions of designs to search", advice, GTheoryError)


@_words
def unlinked_objects(groups: int, facet: str) -> GTheoryError:
    return EstimationError(
        f"The objects fall into {groups:,} groups that share no {spoken(facet)}, so with that `fixed`, a difference "
        "between "
        f"groups cannot be told from one between {plural_of(facet)}. Leave it random, or choose a group with `where`."
    )


# Why an agreement index or a meta-analysis cannot be computed.


@_words
def unknown_coder_or_context(what: str, name: str, known: Sequence[str]) -> GTheoryError:
    return DataError(f"There is no {what} {quote(name)}.{suggestion(name, known)} There are {quoted(known)}.")


@_words
def coders_unknown() -> GTheoryError:
    return DataError("That compares coders, but the data do not say which labels came from one person.")


@_words
def coders_never_met(a: object, b: object) -> GTheoryError:
    return DataError(f"{quote(a)} and {quote(b)} have no item in common.")


@_words
def all_against_all(known: Sequence[str]) -> GTheoryError:
    return DataError(f"That compares all the data with themselves. Name a context: {quoted(known, 'or')}.")


@_words
def too_few_coder_pairs(pairs: int) -> GTheoryError:
    return DataError(f"A paired test needs two pairs of coders with an alpha in both contexts, and there is {pairs}.")


@_words
def too_many_label_pairs(pairs: float) -> GTheoryError:
    return limits.error(pairs, limits.LABEL_PAIRS, "pairs of labels for a table of pairs", "Use a sample of the items.")


@_words
def too_many_confusions(labels: int) -> GTheoryError:
    what = "distinct labels for a confusion matrix"
    return limits.error(labels, limits.CONFUSION_CATEGORIES, what, "Join some with `merge`.")


@_words
def too_many_vote_labels(labels: int) -> GTheoryError:
    advice = "Join rare labels with `merge`, or ask `reproducibility` only for panels of at most half an item's labels."
    return limits.error(labels, limits.VOTE_CATEGORIES, "labels for the model of larger panels", advice)


@_words
def no_majority_votes(labels: int) -> GTheoryError:
    needs = "Majority votes need a few distinct labels, and items with two coders."
    return DataError(f"{needs} These data have {count(labels, 'distinct label')}.")


@_words
def candidate_without_labels(name: str) -> GTheoryError:
    return DataError(f"The candidate {quote(name)} has rows, but no usable label in any. Check its outputs.")


@_words
def too_few_references(references: Sequence[str]) -> GTheoryError:
    who = f"only {quoted(references)} is" if references else "nobody is"
    advice = "Add a second coder's labels, or use `gtheory agreement` to set a candidate against a single coder."
    return DataError(f"The test needs two reference coders, and besides the `candidates` {who} left. {advice}")


@_words
def too_few_shared_items(name: str, most: int, needed: int) -> GTheoryError:
    return DataError(
        f"Too few shared items to test {quote(name)}: it needs {needed} that one reference coder and at least one "
        f"other labelled too, and has at most {most}. Have more of its items labelled twice, or check `item`."
    )


@_words
def constant_moderator(name: str) -> GTheoryError:
    return DataError(f"The moderator {quote(name)} is constant, so it cannot explain anything. Leave it out.")


@_words
def aliased_moderators(names: Sequence[str]) -> GTheoryError:
    return DataError(f"The moderators {quoted(names)} are aliased: one follows from the others. Leave one out.")


@_words
def too_many_moderator_terms(terms: int) -> GTheoryError:
    return limits.error(terms, limits.MODERATOR_TERMS, "terms in the meta-regression", "Join some groups.")


@_words
def too_few_studies(terms: int, studies: int) -> GTheoryError:
    reason = f"{count(terms, 'term')} need more than {count(studies, 'study')}"
    return DataError(f"Too few studies: {reason}. Use fewer moderators or groups.")


@_words
def too_many_span_pairs(pairs: int) -> GTheoryError:
    return limits.error(pairs, limits.SPAN_PAIRS, "pairs of spans that overlap", "Analyse a sample of the docs.")


@_words
def too_many_unit_rows(rows: int) -> GTheoryError:
    return limits.error(rows, limits.UNIT_ROWS, "places times coders", "Analyse the docs in parts.")
