"""Reading the spans of WebAnno TSV 3, which WebAnno and INCEpTION write. A file is one coder's copy of one document.

The format is described in an appendix of INCEpTION's user guide.
"""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote
from gtheory.io.coders import coders_in
from gtheory.io.paths import full_names, read_text, reading
from gtheory.io.spans import UTF16, Annotation, Mark, Span, assumed_seen, skipped_note, span_table, spans_of
from gtheory.io.table import Table, as_text

_FORMAT = "#FORMAT=WebAnno TSV 3"
_TOKEN = re.compile(r"\d+-(\d+)(\.\d+)?\t(\d{1,15})-(\d{1,15})\t([^\t]*)\t?(.*)")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_VALUE = re.compile(r"((?:\\.|[^\\])*?)(?:\[(\d+)\])?")
_ESCAPE = re.compile(r"\\(->|[][\\|_;*tnr])")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}

_Feature = tuple[str, str]  # a layer, and one of its features


@dataclass(frozen=True)
class _Copy:
    """One coder's copy of one document."""

    text: str
    marks: dict[_Feature, list[Mark]]
    other_layers: list[str]


def is_webanno(path: Path) -> bool:
    """Know a file by its ending and its first line."""
    if path.suffix.lower() != ".tsv" or not path.is_file():
        return False
    with reading(path):
        return _FORMAT.encode() in path.read_bytes()[: len(_FORMAT) + len(BOM_UTF8)]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), text)


def _columns(lines: Sequence[str]) -> Iterator[_Feature | None]:
    """Yield what each column of the span layers holds. They come first. A link to other spans takes two, with None."""
    for line in lines:
        if line.startswith("#T_SP="):
            layer, *features = line.rstrip().removeprefix("#T_SP=").split("|")
            features = features or [""]
            for before, feature in zip(["", *features], features, strict=False):
                is_link = feature.startswith("ROLE_") or before.startswith("ROLE_")
                yield None if is_link else (layer.rpartition(".")[2], feature)


def _values(cell: str) -> Iterator[tuple[str, str | None]]:
    """Yield the label of each span on a token, and the number that ties it to other tokens, if it has one."""
    for stacked in _STACKED.findall(cell):
        if stacked != "_" and (value := _VALUE.fullmatch(stacked)):
            yield "" if value[1] == "*" else as_text(_unescaped(value[1])), value[2]


def _text(tokens: Sequence[re.Match[str]]) -> str:
    """Put each token at its offsets, which count UTF-16 units. Gaps are spaces, or line breaks between sentences."""
    pieces = []
    place = 0
    for token in tokens:
        if token[2]:  # a part of the token above
            continue
        start, end = int(token[3]), int(token[4])
        limits.check(end, limits.FILE_BYTES, "characters", "Check the offsets.")
        forms = (_unescaped(token[5]), token[5])
        word = next((form for form in forms if len(form.encode("utf-16-le")) == 2 * (end - start)), None)
        if word is None or start < place:
            raise DataError(f"The token {quote(token[5])} does not fit its offsets, {start}-{end}. Export it again.")
        pieces += [("\n" if token[1] == "1" else " ") * (start - place), word]
        place = end
    return "".join(pieces)


def _parse(text: str) -> _Copy:
    if not text.startswith(_FORMAT):
        raise DataError(f"It does not start with {_FORMAT}. Export it as WebAnno TSV v3.")
    lines = re.split(r"\r?\n", text)
    columns = list(_columns(lines))
    tokens = []
    marks: dict[_Feature, dict[object, Mark]] = {feature: {} for feature in columns if feature}
    for number, line in enumerate(lines, start=1):
        if line.startswith("#") or not line.strip():
            continue
        token = _TOKEN.fullmatch(line)
        if not token or len(cells := token[6].split("\t")) < len(columns):
            raise DataError(f"Line {number} is not a token with its offsets and a cell for each feature. Correct it.")
        tokens.append(token)
        start, end = int(token[3]), int(token[4])
        for feature, cell in zip(columns, cells, strict=False):
            if feature is None:
                continue
            for place, (label, tie) in enumerate(_values(cell)):
                key = tie or (number, place)
                so_far = marks[feature].get(key, Mark(start, end, [label]))
                marks[feature][key] = Mark(min(start, so_far.start), max(end, so_far.end), [label])
    other_layers = [line for line in lines if line.startswith(("#T_RL=", "#T_CH="))]
    return _Copy(_text(tokens), {feature: list(own.values()) for feature, own in marks.items()}, other_layers)


def _layers(copies: Sequence[_Copy]) -> list[_Feature]:
    """Return the features that anyone filled in. A layer whose spans have none is read by its first."""
    is_filled: dict[_Feature, bool] = defaultdict(bool)
    for copy in copies:
        for feature, marks in copy.marks.items():
            if marks:
                is_filled[feature] |= any(mark.labels[0] for mark in marks)
    chosen = [feature for feature, filled in is_filled.items() if filled]
    for feature in is_filled:
        if all(layer != feature[0] for layer, _ in chosen):
            chosen.append(feature)
    return chosen


def _by_sentence(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Cut one text into documents, at the ends of sentences that no span crosses."""
    text = str(annotations[0].text)
    crossed = {place for one in annotations for start, end, _ in one.spans for place in range(start + 1, end)}
    starts = [0, *(gap.end() for gap in re.finditer(r"(?<=[^\n])\n+(?=.)", text) if gap.end() not in crossed)]
    parts = []
    for one in annotations:
        spans: dict[int, list[Span]] = defaultdict(list)
        for start, end, label in one.spans:
            place = bisect_right(starts, start) - 1
            spans[place].append((start - starts[place], end - starts[place], label))
        for place, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True)):
            faults = () if place else one.faults
            parts.append(replace(one, doc=str(place + 1), text=text[start:end], spans=spans[place], faults=faults))
    return parts


def read_webanno(given: Sequence[tuple[str, Path]], encoding: str) -> Table:
    """Return the table of spans in these folders or files, each given with its short name."""
    coders, notes = coders_in(given, [".tsv"])
    paths = {(coder, doc): path for coder, files in coders.items() for doc, path in files.items()}
    copies = {}
    for (coder, doc), path in paths.items():
        with reading(path):
            copies[coder, doc] = _parse(read_text(path, encoding))
    if len(coders) == 1 and len(copies) > 1 and len({copy.text for copy in copies.values()}) == 1:
        notes.append(Note("webanno_folder", "The folder's files have the same text, so each was taken as a coder."))
        copies = {(name, ""): copy for (_, name), copy in copies.items()}
    layers = _layers(list(copies.values()))
    if not layers:
        raise DataError("The WebAnno files hold no spans. Relations and chains are not read.")
    annotations = []
    for (coder, doc), copy in copies.items():
        for layer in layers:
            spans, faults, _ = spans_of(copy.text, copy.marks.get(layer, []), UTF16)
            annotations.append(Annotation(doc or "1", coder, copy.text, spans, ".".join(layer).rstrip("."), faults))
    other_layers = {layer for copy in copies.values() for layer in copy.other_layers}
    notes += skipped_note("WebAnno", Counter({"layers of relations or chains": len(other_layers)}))
    marked = {(one.doc, one.coder) for one in annotations if one.spans}
    blank = {(one.doc, one.coder): one for one in annotations if (one.doc, one.coder) not in marked}
    notes += assumed_seen("WebAnno TSV", list(blank.values()))
    if len({(one.doc, one.text) for one in annotations}) == 1:
        message = "There is one text, so each sentence was taken as a document. Offsets count from its start."
        notes.append(Note("webanno_documents", message))
        annotations = _by_sentence(annotations)
    return replace(span_table(annotations, notes), paths=full_names(paths.values()))
