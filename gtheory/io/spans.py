"""Each coder's spans in each document, as one table. The texts that offsets point into are never changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix

import pandas as pd

from gtheory.errors import DataError
from gtheory.io.table import Document, Table, as_text
from gtheory.notes import Note
from gtheory.wording import count, join, quote, quoted

COLUMNS = ("doc", "coder", "start", "end", "label")
LAYER = "question"
Span = tuple[int, int, str]
_NOTHING: list[tuple[object, ...]] = [(None, None, "")]


@dataclass(frozen=True)
class Marked:
    """What one coder marked in one layer of one document, which may be nothing."""

    doc: str
    coder: str
    text: Document
    spans: Sequence[Span]
    layer: str = ""


def shared_documents(copies: Sequence[Marked]) -> dict[str, Document]:
    """Each document, once it is known to be the same for all its coders."""
    first: dict[str, Marked] = {}
    for copy in copies:
        other = first.setdefault(copy.doc, copy)
        if copy.text != other.text:
            place = len(commonprefix([str(other.text), str(copy.text)]))
            a, b = (repr(one.text[place : place + 20]) for one in (other, copy))
            raise DataError(
                f"The text of document {quote(copy.doc)} differs from offset {place}: {quote(other.coder)} has {a} "
                f"and {quote(copy.coder)} has {b}. Offsets can be compared only in the same text, so correct one copy."
            )
    return {doc: copy.text for doc, copy in first.items()}


def _latest(copies: Sequence[Marked]) -> tuple[list[Marked], list[Note]]:
    kept = {(one.doc, one.coder, one.layer): one for one in copies}
    earlier = [(one, last) for one in copies if (last := kept[one.doc, one.coder, one.layer]) is not one]
    if not earlier:
        return list(kept.values()), []
    unlike = [one for one, last in earlier if sorted(one.spans) != sorted(last.spans)]
    shown = (unlike or [earlier[0][0]])[0]
    message = (
        f"A coder went over a document again {count(len(earlier), 'time')}, as {quote(shown.coder)} did over "
        f"{quote(shown.doc)}, with other spans in {len(unlike):,}. Only the last in the export was kept."
    )
    return list(kept.values()), [Note("span_repeats", message, warning=bool(unlike))]


def span_table(copies: Sequence[Marked], notes: Sequence[Note]) -> Table:
    """With several layers there is one more column, which `one_layer` takes away."""
    documents = shared_documents(copies)
    kept, repeats = _latest(copies)
    rows = [(one.doc, one.coder, *span, one.layer) for one in kept for span in sorted(one.spans) or _NOTHING]
    frame = pd.DataFrame(rows, columns=[*COLUMNS, LAYER], index=range(1, len(rows) + 1), dtype=object)
    frame = frame.astype({"start": "Int64", "end": "Int64"})
    frame = frame if len({one.layer for one in kept}) > 1 else frame.drop(columns=LAYER)
    return Table(
        frame, tuple(dict.fromkeys([*notes, *repeats])), ids=("doc", "coder", "label", LAYER), documents=documents
    )


def layers(table: Table) -> list[str]:
    return sorted(set(table.frame[LAYER])) if table.documents and LAYER in table.frame else []


def one_layer(table: Table) -> Table:
    """Layers are pooled only where `where` names each of them."""
    if not (found := layers(table)):
        return table
    if len(found) > 1 and not any(table.find(name) == LAYER for name in table.where):
        raise DataError(
            f"The export has spans in {count(len(found), 'layer')}: {quoted(found)}. Choose one with `where`, as in "
            f"--where {LAYER}={found[0]}, or name several there to analyse them as one."
        )
    frame = table.frame.drop(columns=LAYER)
    is_blank = frame["start"].isna()
    has_spans = (~is_blank).groupby([frame["doc"], frame["coder"]]).transform("any")
    return replace(table, frame=frame[~(is_blank & (has_spans | frame.duplicated()))])


def skipped_note(tool: str, skipped: Counter[str]) -> list[Note]:
    tally = join(f"{number:,} {reason}" for reason, number in skipped.items() if number)
    return [Note("tool_skipped", f"Skipped in the {tool} export: {tally}.", warning=True)] if tally else []


def assumed_seen(tool: str, copies: Sequence[Marked]) -> list[Note]:
    """For tools that write the same for a document with nothing to mark as for one that was never opened."""
    empty = Counter(as_text(one.coder) for one in copies if not one.spans)
    each = join(f"{number:,} for {quote(coder)}" for coder, number in empty.most_common())
    message = (
        f"{tool} does not say whether a document with no spans was read. Each was taken as read, with nothing to mark "
        f"({each}). If a coder never got to some, agreement is too low here: take those out of that coder's export."
    )
    return [Note("assumed_seen", message, warning=True)] if empty else []
