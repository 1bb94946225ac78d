"""The doubts that stop an analysis until the user has looked at them. `accept` takes their codes."""

from collections.abc import Collection, Iterable

from gtheory.core.errors import Note
from gtheory.core.questions import Answer, OpenQuestions, Question

CODES = (
    # Values
    "far_code",
    "edge_code",
    "counter_score",
    "placeholder_label",
    "similar_values",
    "looks_multilabel",
    "label_separator",
    "numbers_as_labels",
    "file_scale",
    "one_sided_blanks",
    "unlike_questions",
    # Coders, and other levels
    "summary_level",
    "copied_level",
    "derived_coder",
    "reversed_levels",
    "unlike_values",
    "totals_row",
    "unused_reverse",
    # The shape of the table
    "count_table",
    "cross_table",
    "frequency_column",
    "unused_counts",
    "header_like_data",
    "doubtful_counts",
    "tool_matched",
    "rejected_work",
    "bad_spans",
    "counts_like_percentages",
    "unfinished_documents",
    "readings_assumed",
    "assumed_seen",
    "repeated_studies",
    "repeated_sentence_ids",  # which only warns
)

# Warnings of the readers that stop an analysis, with the question and what `accept` takes to be true.
_ASKED = {
    "counts_like_percentages": ("Are they counts?", "each item had 100 labels"),
    "doubtful_counts": ("Is it a label?", "it is a label"),
    "label_separator": ("Is it one label?", "it is one label"),
    "rejected_work": ("Should they count?", "rejected work counts"),
    "tool_matched": ("Are they the same items?", "they are the same items"),
    "unfinished_documents": ("Are they all finished?", "they are finished, though not marked so"),
    "unlike_questions": ("Are they to be analysed together?", "they belong together"),
    "unused_reverse": ("Is that as meant?", "only other rows hold it"),
}


def accepted(code: str, finding: str) -> Note:
    """The note on a doubt that the user has looked at."""
    return Note(code, f"{finding} This was accepted, and the data were used as they are.")


def settled(notes: Iterable[Note], accept: Collection[str]) -> tuple[Note, ...]:
    """The notes, with a plain one in place of each warning that was accepted."""
    return tuple(accepted(note.code, note.message) if note.warning and note.code in accept else note for note in notes)


def is_asked(note: Note) -> bool:
    """Whether a reader's note stops an analysis until it is accepted."""
    return note.warning and note.code in _ASKED


def question_on(note: Note, figure: float | None = None) -> Question:
    """The question that goes with such a note. `figure` is the agreement in the data as they are."""
    question, as_given = _ASKED[note.code]
    return Question(note.code, f"{note.message} {question}", [Answer(as_given, {"accept": [note.code]}, figure)])


def answered(notes: Iterable[Note], accept: Collection[str]) -> tuple[Note, ...]:
    """The settled notes. Stop if any is still to be asked about."""
    notes = settled(notes, accept)
    if questions := [question_on(note) for note in notes if is_asked(note)]:
        raise OpenQuestions(questions)
    return notes
