"""From what a reader yields to one table, with notes on what was skipped or matched."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gtheory.errors import DataError
from gtheory.io.records import from_records
from gtheory.io.table import Table
from gtheory.io.tools.entries import REGIONS, Answer, Entry, Export
from gtheory.io.tools.free_text import typed_questions
from gtheory.notes import Note
from gtheory.wording import join, quote, quoted

TO_SPANS = "To compare its spans, run `gtheory spans` on it, or read it with `spans`."


def collect(
    tool: str, read: Callable[[Export], Iterator[Entry]], exports: Sequence[Export]
) -> tuple[list[Answer], list[Note], Counter[str]]:
    answers: list[Answer] = []
    notes = [note for export in exports for note in export.notes]
    skipped: Counter[str] = Counter()
    for export in exports:
        try:
            entries = list(read(export))
        except DataError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            problem = f"has no {error}" if isinstance(error, KeyError) else "is not laid out as expected"
            found = f"Record {export.place} of {quote(export.stem)} {problem}, so this is not a full {tool} export."
            raise DataError(f"{found} docs/files.md says which export to choose.") from error
        for entry in entries:
            if isinstance(entry, Answer):
                entry.file, entry.project = export.stem, f"{export.stem} {entry.project}".strip()
                answers.append(entry)
            elif isinstance(entry, Note):
                notes.append(entry)
            else:
                skipped[entry] += 1
    return answers, notes, skipped


def gather(
    tool: str, read: Callable[[Export], Iterator[Entry]], exports: Sequence[Export], has_spans: Callable[[], bool]
) -> tuple[list[Answer], list[Note]]:
    answers, notes, skipped = collect(tool, read, exports)
    if typed := typed_questions(answers):
        named = f" (to {quoted(typed)})" if any(typed) else ""
        skipped[f"free-text answers{named}"] = sum(one.question in typed and one.label != "" for one in answers)
        answers = [one for one in answers if one.question not in typed]
    tally = join(f"{number:,} {reason}" for reason, number in skipped.items())
    advice = f" {TO_SPANS}" if REGIONS in skipped and has_spans() else ""
    if not answers:
        raise DataError(
            f"The {tool} export holds no labels of whole items.{f' Skipped: {tally}.' if tally else ''}{advice}"
        )
    if tally:
        notes.append(Note("tool_skipped", f"Skipped in the {tool} export: {tally}.{advice}", warning=True))
    return answers, list(dict.fromkeys(notes))


def tabulate(answers: Sequence[Answer], notes: Sequence[Note], decimal_comma: bool) -> Table:
    rows = [{"item": a.item, "coder": a.coder, "question": a.question, "label": a.label, **a.kept} for a in answers]
    frame = from_records(rows).frame
    if frame["question"].nunique() == 1:
        frame = frame.drop(columns="question")
    return replace(Table(frame).noted(*notes), ids=("item", "coder", "question"), decimal_comma=decimal_comma)
