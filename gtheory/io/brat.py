"""Reading brat's standoff files: a folder for each coder, with NAME.txt and NAME.ann for each document."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count
from gtheory.io.coders import Coders, coders_in
from gtheory.io.paths import full_names, read_exact_text, read_text, reading, short_names
from gtheory.io.spans import POINTS, Annotation, Mark, assumed_seen, locate, skipped_note, span_table
from gtheory.io.table import Table, as_text

_SPAN_LINE = re.compile(r"T\S*\t(\S+) (\d{1,15} \d{1,15}(?:;\d{1,15} \d{1,15})*)(?:\t(.*))?")
_OTHER_LINE = re.compile(r"[REAMN#*]\S*\t")


@dataclass
class _Tally:
    """What the notes count over all documents."""

    other_lines: int = 0
    discontinuous: int = 0
    with_gaps: int = 0  # discontinuous spans that have words between their pieces


def _pieces(line: re.Match[str]) -> list[Mark]:
    """Return a span's pieces. The copy of its text is that of the pieces, with one space between them.

    The format allows a tail of any text after the copy, which starts at the first tab past the copy's length.
    """
    label, offsets, copy = line.groups()
    ranges = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    if copy is not None:
        length = sum(end - start + 1 for start, end in ranges) - 1
        copy = copy[:length] + copy[length:].partition("\t")[0]
    if len(ranges) == 1 or copy is None:
        return [Mark(start, end, [label], copy) for start, end in ranges]
    marks = []
    place = 0
    for start, end in ranges:
        marks.append(Mark(start, end, [label], copy[place : place + end - start]))
        place += end - start + 1
    return marks


def _read_document(doc: str, coder: str, path: Path, encoding: str, tally: _Tally) -> tuple[Annotation, list[Note]]:
    """Read the text and the spans of one .ann file."""
    text_path = path.with_suffix(".txt")
    with reading(text_path):
        text = read_exact_text(text_path, encoding)
    pieces_by_span = []
    with reading(path):
        for number, line in enumerate(re.split(r"\r?\n", read_text(path, encoding)), start=1):
            if span := _SPAN_LINE.fullmatch(line):
                pieces_by_span.append(_pieces(span))
            elif _OTHER_LINE.match(line):
                tally.other_lines += 1
            elif line.strip():
                raise DataError(f'Line {number} is not like "T1<tab>PER 0 3<tab>Ann". Correct it or remove it.')
    places, notes = locate(text, [piece for pieces in pieces_by_span for piece in pieces], POINTS)
    remaining = iter(places)
    spans = []
    faults = []
    for pieces in pieces_by_span:
        found = list(islice(remaining, len(pieces)))
        own = sorted(place for place in found if not isinstance(place, str))
        if len(own) < len(found):
            faults.append(next(place for place in found if isinstance(place, str)))
            continue
        tally.discontinuous += len(own) > 1
        tally.with_gaps += any(text[before[1] : after[0]].strip() for before, after in pairwise(own))
        spans.append((own[0][0], max(end for _, end in own), as_text(pieces[0].labels[0])))
    return Annotation(doc, coder, text, spans, faults=faults), notes


def _coders(given: Sequence[tuple[str, Path]]) -> tuple[Coders, list[Note], int]:
    """Return each coder's .ann files by document, notes, and the number of texts that have none."""
    if all(path.is_dir() for _, path in given):
        texts = (text for _, folder in given for text in folder.rglob("*.txt"))
        return *coders_in(given, [".ann"]), sum(not text.with_suffix(".ann").exists() for text in texts)
    folders: dict[Path, dict[str, Path]] = {}
    for _, path in given:
        with reading(path):
            if path.suffix not in (".ann", ".txt"):
                raise DataError("For brat, give a folder for each coder, with its .txt and .ann files.")
        folders.setdefault(path.absolute().parent, {})[as_text(path.stem)] = path.with_suffix(".ann")
    return dict(zip(short_names(list(folders)), folders.values(), strict=True)), [], 0


def read_brat(given: Sequence[tuple[str, Path]], encoding: str) -> Table:
    """Return the table of spans in these folders or files, each given with its short name."""
    coders, notes, unseen = _coders(given)
    tally = _Tally()
    annotations = []
    paths = []
    for coder, docs in coders.items():
        for doc, path in docs.items():
            annotation, offset_notes = _read_document(doc, coder, path, encoding, tally)
            annotations.append(annotation)
            notes += offset_notes
            paths += [path.with_suffix(".ann"), path.with_suffix(".txt")]
    if tally.discontinuous:
        message = (
            "Each discontinuous span was read as one, from its first piece to its last: "
            f"{count(tally.discontinuous, 'span')}, of which {tally.with_gaps:,} now take in words that the coder "
            "left out."
        )
        notes.append(Note("discontinuous_spans", message, warning=tally.with_gaps > 0))
    skipped = {
        "relations, events, attributes or comments": tally.other_lines,
        "texts with no .ann file, taken as unseen": unseen,
    }
    notes += skipped_note("brat", Counter(skipped))
    notes += assumed_seen("brat", annotations)
    return replace(span_table(annotations, notes), paths=full_names(paths))
