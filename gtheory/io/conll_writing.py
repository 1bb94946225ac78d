"""Spans as a CoNLL file, with a token and its IOB2 tag on each line."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import pandas as pd

from gtheory.core.errors import DataError
from gtheory.core.wording import quote
from gtheory.io.spans import UNLABELLED, Span
from gtheory.io.table import Document, as_text


class _Token(NamedTuple):
    start: int
    text: str
    may_start_sentence: bool


def _tokenize(text: str, edges: set[int]) -> Iterator[_Token]:
    """Split a text at spaces, around punctuation and at the edges of spans. A new line may start a sentence."""
    last_end = 0
    for word in re.finditer(r"\S+", text):
        places = range(*word.span())
        cuts = {*word.span(), *edges.intersection(places)}
        for place in places:
            if unicodedata.category(text[place]).startswith("P"):
                cuts |= {place, place + 1}
        for start, end in pairwise(sorted(cuts)):
            yield _Token(start, text[start:end], "\n" in text[last_end:start])
            last_end = end


def _tokens(document: Document, spans: Sequence[Span]) -> Iterable[_Token]:
    if isinstance(document, str):
        return _tokenize(document, {edge for span in spans for edge in span[:2]})
    sentence_starts = set(accumulate(map(len, document)))
    return [_Token(place, text, place in sentence_starts) for place, text in enumerate(chain.from_iterable(document))]


def _check_writable(doc: str, document: Document, spans: Sequence[Span]) -> None:
    for before, after in pairwise(spans):
        if after[0] < before[1]:
            raise DataError(
                f"Spans overlap at {after[0]} in document {quote(doc)}. CoNLL cannot hold that: use a table."
            )
    size = len(document) if isinstance(document, str) else sum(map(len, document))
    for start, end, _ in spans:
        if not 0 <= start < end <= size or (isinstance(document, str) and document[start:end].isspace()):
            raise DataError(f"The span from {start} to {end} does not fit the tokens of document {quote(doc)}.")


def _tagged_lines(document: Document, spans: Sequence[Span]) -> Iterator[str]:
    """Yield a line for each token, and an empty one between sentences, unless that would cut a span in two."""
    place = 0
    opened = None
    for number, token in enumerate(_tokens(document, spans)):
        while place < len(spans) and spans[place][1] <= token.start:
            place += 1
        is_in_span = place < len(spans) and spans[place][0] <= token.start
        continues = is_in_span and opened == place
        if token.may_start_sentence and number and not continues:
            yield ""
        if is_in_span:
            opened = place
            yield f"{token.text}\t{'I' if continues else 'B'}-{spans[place][2]}"
        else:
            yield f"{token.text}\tO"


def write_conll(documents: Mapping[str, Document], spans: pd.DataFrame) -> str:
    """Return IOB2 text, with each document's id on its -DOCSTART- line. `spans` has doc, start, end and label."""
    rows = spans.loc[spans["start"].notna(), ["doc", "start", "end", "label"]]
    by_doc: dict[str, list[Span]] = defaultdict(list)
    for doc, start, end, label in rows.itertuples(index=False):
        by_doc[as_text(doc)].append((int(start), int(end), as_text(label) or UNLABELLED))
    absent = by_doc.keys() - documents.keys()
    if absent:
        raise DataError(f"CoNLL needs the text of document {quote(min(absent))}, which the data lack. Use a table.")
    labels = {label for own in by_doc.values() for _, _, label in own}
    for name in (*documents, *labels):
        if re.search(r"[\t\r\n]", name):
            raise DataError(f"{name!r} holds a tab or a line break, which CoNLL cannot. Rename it.")
    lines = []
    for doc, document in documents.items():
        own = sorted(by_doc[doc])
        _check_writable(doc, document, own)
        lines += [f"-DOCSTART- ({doc})\tO", "", *_tagged_lines(document, own), ""]
    return "\n".join(lines)
