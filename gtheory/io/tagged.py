"""The text of one CoNLL or CoNLL-U file, as documents of tagged sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from gtheory.errors import DataError
from gtheory.io.spans import Span
from gtheory.io.table import as_text
from gtheory.wording import count, quote

TAG = re.compile(r"O|([BIESLUM])(?:-(.+))?")
UNLABELLED = "span"  # the label of a bare B or I
_START = re.compile(r"-DOCSTART-(?:\s+\((.*)\))?|#\s*newdoc\b(?:\s+id\s*=(.*))?")
_COMMENT = re.compile(r"#(?: [^\t]*|[\w.]+ = .*)?|# [\w.]+ = .*")
_ENTITY = re.compile(r"(?:^|\|)(?:NER?|name)=([^|]+)", re.IGNORECASE)
_NO_WORD = re.compile(r"\d+[-.]\d+")  # in CoNLL-U, a range of words or an empty node
_CONLLU = 10  # columns


@dataclass(slots=True)
class Sentence:
    lines: tuple[int, ...]
    tokens: tuple[str, ...]
    tags: tuple[str, ...]


@dataclass
class Tagged:
    """`name` is blank for a document with no id, and None where no line marks its start."""

    name: str | None
    sentences: list[Sentence] = field(default_factory=list)


def cells(line: str) -> list[str]:
    """Quotation marks are tokens like any other, and so is a no-break space."""
    return line.rstrip("\t ").split("\t") if "\t" in line else [cell for cell in line.split(" ") if cell]


def _width(lines: list[str]) -> int:
    widths = Counter(len(cells(line)) for line in lines[:5000] if line.strip() and not line.startswith(("#", "-DOC")))
    return max(widths, key=widths.__getitem__, default=2)


def _is_comment(line: str, row: list[str], width: int) -> bool:
    """A sentence may also open with the token #."""
    if not _COMMENT.fullmatch(line):
        return False
    is_token = len(row) == width and ("\t" in line or width == 2 or TAG.fullmatch(row[-1]) or line.startswith("# # "))
    return not is_token


def _blocks(lines: list[str], width: int) -> Iterator[str | list[tuple[int, list[str]]]]:
    """The name of each document that starts, and the numbered rows of each sentence."""
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate([*lines, ""], start=1):
        start = _START.match(line)
        if start or not line.strip():
            yield from [rows] if rows else []
            yield from [as_text(start[1] or start[2])] if start else []
            rows = []
            continue
        row = cells(line)
        if not rows and _is_comment(line, row, width):
            continue
        if len(row) != width or width < 2:
            found = f"Line {number} has {count(len(row), 'column')} where {max(width, 2)} are expected: {quote(line)}."
            raise DataError(
                f"{found} Each line needs a token and its tag, and tabs between them if a token has spaces."
            )
        rows.append((number, row))


def _sentence(rows: list[tuple[int, list[str]]], is_numbered: bool, spans: bool) -> Sentence:
    if is_numbered:
        rows = [(number, row) for number, row in rows if not _NO_WORD.fullmatch(row[0])]
    if not is_numbered or not rows or len(rows[0][1]) != _CONLLU:
        tags = [row[-1].strip() for _, row in rows]
    elif spans:
        tags = [found[1] if (found := _ENTITY.search(row[-1])) else "O" for _, row in rows]
    else:
        tags = ["" if row[3] == "_" else row[3] for _, row in rows]
    return Sentence(tuple(n for n, _ in rows), tuple(row[is_numbered] for _, row in rows), tuple(tags))


def parse(text: str, spans: bool) -> tuple[list[Tagged], bool]:
    """The documents, and whether a column before the last also holds the tags of spans."""
    lines = re.split(r"\r\n?|\n", text)
    width = _width(lines)
    sample = [row for block in _blocks(lines[:1000], width) if isinstance(block, list) for _, row in block]
    is_numbered = width > 2 and all(row[0].isdecimal() or _NO_WORD.fullmatch(row[0]) for row in sample)
    documents = [Tagged(None)]
    for block in _blocks(lines, width):
        if not isinstance(block, str):
            documents[-1].sentences.append(_sentence(block, is_numbered, spans))
        elif documents[-1].sentences:
            documents.append(Tagged(block))
        else:
            documents[-1].name = block or documents[-1].name or ""
    if not documents[0].sentences:
        raise DataError("It holds no tokens.")
    has_layers = any(cell.startswith(("B-", "I-")) for row in sample for cell in row[1 + is_numbered : -1])
    return [document for document in documents if document.sentences], has_layers


def decode(sentences: list[Sentence]) -> tuple[list[Span], int]:
    """The spans of IOB1, IOB2, BIOES or BILOU tags, and how many of them open with an inside or end tag."""
    spans: list[Span] = []
    place = unopened = 0
    for sentence in sentences:
        current = None
        for line, tag in zip(sentence.lines, sentence.tags, strict=True):
            place += 1
            if tag == "O":
                current = None
                continue
            if not (found := TAG.fullmatch(tag)):
                problem = f"Line {line} has the tag {quote(tag)}, which is not O or like B-PER and I-PER."
                raise DataError(f"{problem} Correct it. Tags such as parts of speech are read without `spans`.")
            kind, label = found[1], as_text(found[2] or UNLABELLED)
            if kind in "IMEL" and label == current:
                spans[-1] = (spans[-1][0], place, label)
            else:
                spans.append((place - 1, place, label))
                unopened += kind in "IMEL"
            current = label if kind in "BIM" else None
    return spans, unopened
