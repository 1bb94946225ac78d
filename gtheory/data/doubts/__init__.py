"""Test a reading of a table for evidence against it, and stop where the answer depends on it.

Each test looks at the ratings and may return a `Doubt`. The other tests then see the ratings as that doubt's rival
reading would leave them, so that one fault gives one question and hides no other. The tests' thresholds are
conventions, listed in docs/methods.md. They choose questions and notes, and never a figure.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gtheory.core.doubts import accepted, is_asked, question_on
from gtheory.core.errors import Note
from gtheory.core.findings import verdict_of
from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.data.alpha import quick_alpha
from gtheory.data.doubts import derived, labels, levels, shapes, values
from gtheory.data.doubts.ratings import Doubt, Ratings
from gtheory.data.sampling import is_sampled, share_to_keep

Test = Callable[[Ratings], Doubt | None]

_SHAPES: tuple[Test, ...] = (shapes.cross_table, shapes.frequencies)
_CONTENTS: tuple[Test, ...] = (
    derived.summaries,
    levels.totals,
    derived.rescalings,
    levels.unlike,
    shapes.counts,
    values.far_code,
    values.far_label,
    values.counter,
    labels.placeholders,
    labels.spellings,
    labels.joined,
    labels.numbered,
    labels.coded_classes,
    values.edge_code,
    derived.copies,
    levels.reversed_levels,
    labels.one_sided_blanks,
    shapes.header,
)
_OF_THE_WHOLE = {"cross_table", "frequency_column", "count_table"}  # after these, nothing else means anything
_NEARLY = 0.02  # the most that alpha may differ between two readings that need no question
_RARE = 0.01  # of the rows; a sample may miss so few
_SPREAD = 1.05  # and the most that the scores' standard deviations may, as a ratio


def _doubts(ratings: Ratings) -> Iterator[tuple[Ratings, Doubt]]:
    """Each doubt, with the ratings that raised it. Tests that passed are tried again once the ratings are mended."""
    tests = [*_SHAPES, *_CONTENTS]
    waiting = list(tests)
    while waiting and len(ratings.rows):
        test = waiting.pop(0)
        doubt = test(ratings)
        if doubt is None:
            continue
        yield ratings, doubt
        if doubt.code in _OF_THE_WHOLE:
            return
        tests.remove(test)
        if doubt.mended is not None:
            ratings = doubt.mended
            waiting = list(tests)


def _alpha(ratings: Ratings, coder: str) -> float | None:
    return quick_alpha(ratings.units(coder), ratings.values, ratings.scale) if len(ratings.rows) else None


def _samples(ratings: Ratings, mended: Ratings) -> tuple[Ratings, Ratings]:
    """Both readings of the same sample of items. They stay whole if they are small, or differ in only a few rows."""
    facet = max(ratings.ids, key=lambda name: (name != ratings.coder, ratings.ids[name].size))
    share = share_to_keep(len(ratings.rows), ratings.ids[facet].size)
    if share == 1 or 0 < abs(len(ratings.rows) - len(mended.rows)) < _RARE * len(ratings.rows):
        return ratings, mended

    def sample(whole: Ratings) -> Ratings:
        return whole.without(~is_sampled(whole.levels[facet], share)[whole.ids[facet].codes])

    return sample(ratings), sample(mended)


def _figures(ratings: Ratings, mended: Ratings | None) -> tuple[float | None, float | None]:
    """Alpha as the ratings are, and as mended. Where no coders are named, it is across the facet that agrees best."""
    if mended:
        ratings, mended = _samples(ratings, mended)
    alphas = {coder: _alpha(mended or ratings, coder) for coder in ratings.coders}
    best = max(alphas, key=lambda coder: alphas[coder] or -2)
    return _alpha(ratings, best), alphas[best] if mended else None


def _matters(ratings: Ratings, mended: Ratings | None, given: float | None, rival: float | None) -> bool:
    """Whether the other reading changes the verdict, the agreement or the spread of the scores, or cannot be tried."""
    if mended is None or given is None or rival is None:
        return True
    if abs(given - rival) > _NEARLY or verdict_of(given) != verdict_of(rival):
        return True
    spreads = (ratings.values.std(), mended.values.std())
    return ratings.has_amounts and max(spreads) > _SPREAD * min(spreads)


def screen(ratings: Ratings, notes: Sequence[Note]) -> list[Note]:
    """Stop with every doubt that matters and was not accepted. Otherwise return the notes, with one for each doubt."""
    accept = ratings.coding.accept
    questions = []
    remarks = []
    for seen, doubt in _doubts(ratings):
        notes = [note for note in notes if note.code != doubt.code]  # a reader's warning of the same thing
        if doubt.code in accept:
            remarks.append(accepted(doubt.code, doubt.finding))
            continue
        given, rival = _figures(seen, doubt.mended)
        if _matters(seen, doubt.mended, given, rival):
            answers = [replace(doubt.rival, figure=rival)] if doubt.rival else []
            answers.append(Answer(doubt.as_given, {"accept": [doubt.code]}, given))
            questions.append(Question(doubt.code, f"{doubt.finding} {doubt.question}", answers))
        else:
            either_way = f"alpha is {given:z.3f}, and would otherwise be {rival:z.3f}"
            remarks.append(Note(doubt.code, f"{doubt.finding} The data were used as they are: {either_way}."))
    for note in notes:
        is_kept_apart = note.code == "unlike_questions" and "question" in ratings.contexts
        if not is_asked(note) or is_kept_apart:
            remarks.append(note)
        elif note.code in accept:
            remarks.append(accepted(note.code, note.message))
        else:
            questions.append(question_on(note, _figures(ratings, None)[0]))
    if questions:
        raise OpenQuestions(questions)
    return remarks


def unreadable(ratings: Ratings) -> tuple[Ratings, Note] | None:
    """Explain scores that cannot be read, if whole levels hold something else. Accepted, those levels are left out."""
    doubts = (test(ratings) for test in _SHAPES)
    doubt = next(filter(None, doubts), None) or levels.unlike(ratings, is_unreadable=True)
    if doubt is None or doubt.rival is None:
        return None
    if doubt.code in ratings.coding.accept and doubt.mended:
        return doubt.mended, Note(doubt.code, f"{doubt.finding} Those rows cannot be used, and were left out.")
    raise OpenQuestions([Question(doubt.code, f"{doubt.finding} {doubt.question}", [doubt.rival])])


def gathered(stops: Iterable[tuple[str, OpenQuestions]]) -> OpenQuestions:
    """One stop for several parts of the data, each with the words that name it. The same question is asked once."""
    questions: dict[tuple[str, str], Question] = {}
    for part, stop in stops:
        for question in stop.questions:
            options = [answer.options for answer in question.answers]
            questions.setdefault((question.code, repr(options)), replace(question, text=f"{part}: {question.text}"))
    return OpenQuestions(list(questions.values()))
