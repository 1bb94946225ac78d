"""CoNLL and CoNLL-U files: read as spans or as tokens, for one coder or several."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote
from gtheory.io.coders import Coders, coders_in
from gtheory.io.paths import NAME_ENCODING, full_names, read_text, reading
from gtheory.io.spans import Annotation, Span, span_table
from gtheory.io.table import Table, as_text

SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")
_CONLLU_COLUMNS = 10
_UPOS = 3  # the column of CoNLL-U that holds the part of speech
_TAG = re.compile(r"O|([BIESLUM])(?:-(.+))?")
_DOCUMENT_START = re.compile(r"-DOCSTART-(?:\s+\((.*)\))?|#\s*newdoc\b(?:\s+id\s*=(.*))?")
_COMMENT = re.compile(r"#(?: [^\t]*|[\w.]+ = .*|[\w.]+=[^\t]*)?|# [\w.]+ = .*")
_ENTITY = re.compile(r"(?:^|\|)(?:NER?|name)=([^|]+)", re.IGNORECASE)
_NO_WORD = re.compile(r"\d+[-.]\d+")  # in CoNLL-U, a range of words or an empty node

_Rows = list[tuple[int, list[str]]]  # the lines of a sentence: each one's number and cells


@dataclass(slots=True)
class _Sentence:
    lines: tuple[int, ...]
    tokens: tuple[str, ...]
    tags: tuple[str, ...]


@dataclass
class _TaggedDocument:
    name: str | None  # blank for a document with no id, and None where no line marks its start
    sentences: list[_Sentence] = field(default_factory=list)


@dataclass(frozen=True)
class _Copy:
    """One coder's copy of one document."""

    doc: str
    coder: str
    path: Path
    sentences: list[_Sentence]
    is_named: bool = True

    @property
    def tokens(self) -> tuple[tuple[str, ...], ...]:
        return tuple(sentence.tokens for sentence in self.sentences)


# Parsing one file


def _cells(line: str) -> list[str]:
    """Split a line at tabs, or else at spaces. Quotation marks and no-break spaces are tokens like any other."""
    return line.rstrip("\t ").split("\t") if "\t" in line else [cell for cell in line.split(" ") if cell]


def looks_tagged(text: str) -> bool:
    """Say whether the first lines are sentences of tokens with the tags of spans, and no header."""
    lines = text[:20_000].splitlines()[:-1]
    rows = [_cells(line) for line in lines if line.strip() and not line.startswith(("#", "-DOCSTART-"))]
    if not all(len(row) > 1 for row in rows):
        return False
    if "" not in lines:  # nothing else tells it from a table, so the tags must stand where they usually do
        rows = [[row[0], row[-1]] for row in rows]
    return any("" in lines or any(row[column] == "O" for row in rows) for column in _tag_columns(rows))


def _tag_columns(rows: Sequence[list[str]]) -> list[int]:
    """Return the columns, counted from the end, that hold only the tags of spans, some of them with a type."""
    width = min(map(len, rows), default=0)
    values = {column: {row[column].strip() for row in rows} for column in range(1 - width, 0)}
    return [column for column, tags in values.items() if all(map(_TAG.fullmatch, tags)) and "-" in "".join(tags)]


def _usual_width(lines: list[str]) -> int:
    widths = Counter(len(_cells(line)) for line in lines[:5000] if line.strip() and not line.startswith(("#", "-DOC")))
    return max(widths, key=widths.__getitem__, default=2)


def _is_comment(line: str, row: list[str], width: int) -> bool:
    """Tell a comment from a sentence that opens with the token #."""
    if not _COMMENT.fullmatch(line):
        return False
    is_token = len(row) == width and ("\t" in line or width == 2 or _TAG.fullmatch(row[-1]) or line.startswith("# # "))
    return not is_token


def _blocks(lines: list[str], width: int) -> Iterator[str | _Rows]:
    """Yield the name of each document that starts, and the rows of each sentence."""
    rows: _Rows = []
    for number, line in enumerate([*lines, ""], start=1):
        start = _DOCUMENT_START.match(line)
        if start or not line.strip():
            if rows:
                yield rows
            if start:
                yield as_text(start[1] or start[2])
            rows = []
            continue
        row = _cells(line)
        if not rows and _is_comment(line, row, width):
            continue
        if len(row) != width or width < 2:
            raise DataError(
                f"Line {number} has {count(len(row), 'column')} where {max(width, 2)} are expected: {quote(line)}. "
                "Each line needs a token and its tag, and tabs between them if a token has spaces."
            )
        rows.append((number, row))


def _tag_column(sentences: Sequence[_Rows], is_numbered: bool, spans: bool) -> tuple[int, bool]:
    """Choose the column of tags, and say whether another holds the tags of spans too.

    It is the last, unless that has no tags of spans. Without `spans` any tags will do, if they vary within a sentence.
    """
    rows = [row for sentence in sentences for _, row in sentence]
    columns = range(1 + is_numbered - len(rows[0]), 0)
    tagged = [column for column in columns if any(row[column].startswith(("B-", "I-")) for row in rows)]
    blank = [column for column in columns if all(row[column].strip() == "O" for row in rows)]
    varies = any(len({row[-1] for _, row in sentence}) > 1 for sentence in sentences)
    is_last = -1 in tagged + blank or (varies and (not spans or all(_TAG.fullmatch(row[-1]) for row in rows)))
    after_token = [row[is_numbered:] for row in rows]
    chosen = -1 if is_last else (_tag_columns(after_token) or tagged or blank or [-1])[-1]
    return chosen, any(column != chosen for column in tagged)


def _tag(row: list[str], column: int, is_numbered: bool, spans: bool) -> str:
    """Return a token's tag. In CoNLL-U that is its entity for spans, and otherwise its part of speech."""
    if not is_numbered or len(row) != _CONLLU_COLUMNS:
        return row[column].strip()
    if spans:
        entity = _ENTITY.search(row[-1])
        return entity[1] if entity else "O"
    return "" if row[_UPOS] == "_" else row[_UPOS]


def _sentence(rows: _Rows, column: int, is_numbered: bool, spans: bool) -> _Sentence:
    if is_numbered:
        rows = [(number, row) for number, row in rows if not _NO_WORD.fullmatch(row[0])]
    token_column = 1 if is_numbered else 0
    return _Sentence(
        lines=tuple(number for number, _ in rows),
        tokens=tuple(row[token_column] for _, row in rows),
        tags=tuple(_tag(row, column, is_numbered, spans) for _, row in rows),
    )


def _parse(path: Path, encoding: str, spans: bool) -> tuple[list[_TaggedDocument], bool]:
    """Return a file's documents, and whether a column that was not read also holds the tags of spans."""
    with reading(path):
        lines = re.split(r"\r\n?|\n", read_text(path, encoding, NAME_ENCODING))
        width = _usual_width(lines)
        blocks = list(_blocks(lines, width))
        sentences = [block for block in blocks if isinstance(block, list)]
        rows = [row for sentence in sentences for _, row in sentence]
        if not rows:
            raise DataError("It holds no tokens.")
        is_numbered = width > 2 and all(row[0].isdecimal() or _NO_WORD.fullmatch(row[0]) for row in rows[:1000])
        column, has_layers = _tag_column(sentences, is_numbered, spans) if width > 2 else (-1, False)
        documents = [_TaggedDocument(None)]
        for block in blocks:
            if not isinstance(block, str):
                documents[-1].sentences.append(_sentence(block, column, is_numbered, spans))
            elif documents[-1].sentences:
                documents.append(_TaggedDocument(block))
            else:
                documents[-1].name = block or documents[-1].name or ""
    return [document for document in documents if document.sentences], has_layers


def _decode_tags(copy: _Copy) -> tuple[list[Span], int]:
    """Return the spans of IOB1, IOB2, BIOES or BILOU tags, and how many of them open with an inside or end tag."""
    spans: list[Span] = []
    end = 0
    unopened = 0
    for sentence in copy.sentences:
        open_label = None
        for line, tag in zip(sentence.lines, sentence.tags, strict=True):
            end += 1
            if tag == "O":
                open_label = None
                continue
            parts = _TAG.fullmatch(tag)
            if not parts:
                raise DataError(
                    f"{copy.path}: Line {line} has the tag {quote(tag)}, which is not O or like B-PER and I-PER. "
                    "Correct it. Tags such as parts of speech are read without `spans`."
                )
            label = as_text(parts[2])
            continues = parts[1] in "IMEL"
            if continues and label == open_label:
                spans[-1] = (spans[-1][0], end, label)
            else:
                spans.append((end - 1, end, label))
                unopened += continues
            open_label = label if parts[1] in "BIM" else None
    return spans, unopened


# From the coders' files to a table


def _read_copies(path: Path, coder: str, name: str, encoding: str, spans: bool, notes: list[Note]) -> list[_Copy]:
    """Return the documents in one file, and add to `notes`.

    `name` is that of a file in a coder's folder, and blank for a file that holds all of a coder's work.
    """
    documents, has_layers = _parse(path, encoding, spans)
    if has_layers:
        message = "Several columns hold tags of spans. Only one was read: the last that has plain tags."
        notes.append(Note("conll_columns", message, warning=True))
    copies: dict[str, _Copy] = {}
    for number, document in enumerate(documents, start=1):
        doc = document.name or str(number)
        if name:
            doc = name if len(documents) == 1 else f"{name}/{doc}"
        if doc in copies:
            line = document.sentences[0].lines[0]
            raise DataError(f"{path}: Line {line} starts a second document {quote(doc)}. Rename it.")
        copies[doc] = _Copy(doc, coder, path, document.sentences, is_named=bool(name or document.name))
    return list(copies.values())


def _by_sentence(copies: Sequence[_Copy]) -> list[_Copy]:
    return [
        replace(copy, doc=str(number), sentences=[sentence])
        for copy in copies
        for number, sentence in enumerate(copy.sentences, start=1)
    ]


def _share_sentences(paths: Iterable[Path], encoding: str) -> bool:
    """Say whether most of the files' sentences are in another of them too."""
    holders: Counter[tuple[str, ...]] = Counter()
    for path in paths:
        documents, _ = _parse(path, encoding, spans=False)
        holders.update({sentence.tokens for document in documents for sentence in document.sentences})
    return 2 * sum(number for number in holders.values() if number > 1) > holders.total()


def _coders(given: Sequence[tuple[str, Path]], encoding: str) -> tuple[Coders, list[Note]]:
    """Return each coder's files by name. A file that holds all of a coder's work has a blank name."""
    inner = (path for _, folder in given if folder.is_dir() for path in folder.rglob("*"))
    has_conll = any(path.suffix.lower() in SUFFIXES for path in inner)
    coders, notes = coders_in(given, SUFFIXES if has_conll else (*SUFFIXES, ".txt", ".tsv"))
    files, *others = coders.values()
    if others or len(files) == 1:
        return coders, notes
    if _share_sentences(files.values(), encoding):
        message = "The folder's files share most sentences, so each was taken as a coder."
        coders = {name: {"": path} for name, path in files.items()}
    else:
        message = "The folder's files were taken as parts of one corpus. If they are coders, name each file."
    return coders, [*notes, Note("conll_folder", message)]


def _places(copy: _Copy) -> Iterator[tuple[str | None, str]]:
    """Yield each token, or None for a sentence's end, with words that say where it stands."""
    for sentence in copy.sentences:
        for line, token in zip(sentence.lines, sentence.tokens, strict=True):
            yield token, f"line {line} of {copy.path} has {quote(token)}"
        yield None, f"line {sentence.lines[-1] + 1} of {copy.path} ends the sentence"


def _check_same_tokens(first: _Copy, other: _Copy) -> None:
    if first.tokens == other.tokens:
        return
    for in_first, in_other in zip_longest(_places(first), _places(other)):
        if in_first and in_other and in_first[0] == in_other[0]:
            continue
        first_has = in_first[1] if in_first else f"the document has ended in {first.path}"
        other_has = in_other[1] if in_other else f"the document has ended in {other.path}"
        raise DataError(
            f"The coders' tokens differ in document {quote(other.doc)}: {first_has}, but {other_has}. Give each coder "
            "the same tokens and sentences. If the files are parts of one corpus, put them in a folder and give that."
        )


def _as_spans(copies: Sequence[_Copy], notes: Sequence[Note]) -> Table:
    annotations = []
    unopened = 0
    for copy in copies:
        spans, unopened_here = _decode_tags(copy)
        annotations.append(Annotation(copy.doc, copy.coder, copy.tokens, spans))
        unopened += unopened_here
    if not any(annotation.spans for annotation in annotations):
        raise DataError("No token is in a span. Tags such as B-PER go in a column, or in CoNLL-U as NER=B-PER.")
    if unopened:
        message = f"As in IOB1, an I- tag after O or another type opens a span. That gave {count(unopened, 'span')}."
        notes = [*notes, Note("conll_scheme", message)]
    return span_table(annotations, notes)


def _as_tokens(copies: Sequence[_Copy], notes: Sequence[Note]) -> Table:
    sentence_numbers: dict[tuple[str, int], int] = {}
    columns: dict[str, list[object]] = defaultdict(list)
    for copy in copies:
        for place, sentence in enumerate(copy.sentences):
            size = len(sentence.tokens)
            number = sentence_numbers.setdefault((copy.doc, place), len(sentence_numbers) + 1)
            columns["doc"] += [copy.doc] * size
            columns["sentence"] += [number] * size
            columns["position"] += range(1, size + 1)
            columns["token"] += sentence.tokens
            columns["label"] += sentence.tags
            columns["coder"] += [copy.coder] * size
            columns["file"] += [str(copy.path)] * size
            columns["row"] += sentence.lines
    frame = pd.DataFrame(columns).astype(dict.fromkeys(("doc", "token", "label", "coder"), object))
    frame = frame.set_index(["file", "row"])
    if len({copy.coder for copy in copies}) == 1:
        frame = frame.drop(columns="coder")
    if len({copy.path for copy in copies}) == 1:
        frame = frame.droplevel("file").rename_axis(None)
    return Table(frame, tuple(dict.fromkeys(notes)), ids=("doc", "coder", "token"))


def read_conll(given: Sequence[tuple[str, Path]], encoding: str, spans: bool) -> Table:
    """Return a row for each span or each token in these files or folders, each given with its short name."""
    coders, notes = _coders(given, encoding)
    copies = []
    for coder, files in coders.items():
        for name, path in files.items():
            copies += _read_copies(path, coder, name, encoding, spans, notes)
    if spans and all(copy.doc == "1" and not copy.is_named for copy in copies):
        notes.append(Note("conll_documents", "No line parts the documents, so each sentence was taken as one."))
        copies = _by_sentence(copies)
    firsts: dict[str, _Copy] = {}
    for copy in copies:
        _check_same_tokens(firsts.setdefault(copy.doc, copy), copy)
    absent = len(firsts) * len(coders) - len(copies)
    if absent:
        message = f"A document that a coder's files lack was taken as unseen by that coder ({count(absent, 'time')})."
        notes.append(Note("conll_unseen", message))
    table = _as_spans(copies, notes) if spans else _as_tokens(copies, notes)
    return replace(table, paths=full_names(path for files in coders.values() for path in files.values()))
