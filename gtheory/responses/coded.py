"""Labels that came with codes or an order: the scale that they stand for, and the code of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gtheory.io.codebook import Codebook
from gtheory.io.numbers import NO_VALUE, looks_numeric
from gtheory.io.table import as_text
from gtheory.responses.coding import DECIMAL, Coding, as_label


def labels_by_code(book: Codebook) -> dict[str, str]:
    """The label for each code as one would type it, unless that is itself a label."""
    typed = {as_text(code): as_label(label) for label, code in book.codes.items() if book.has_own_codes}
    return {code: label for code, label in typed.items() if code not in book.codes}


def in_labels(coding: Coding, names: Mapping[str, str], texts: Sequence[str]) -> Coding:
    """The options, with labels wherever they name codes. A `merge` that leaves only numbers gives scores, not codes."""
    missing = coding.missing | {names[text] for text in coding.missing if text in names}
    merge = {names.get(old, old): new for old, new in coding.merge.items()}
    if has_words([merge.get(text, text) for text in texts if text not in missing]):
        merge = {old: names.get(new, new) for old, new in merge.items()}
    elif merge:
        return replace(coding, missing=missing, merge=merge)
    return replace(coding, order=tuple(names.get(text, text) for text in coding.order), missing=missing, merge=merge)


def has_words(texts: Sequence[str]) -> bool:
    return any(text and not looks_numeric(text) and not NO_VALUE.fullmatch(text) for text in texts)


def merged_codes(book: Codebook, coding: Coding, texts: Sequence[str]) -> dict[str, float] | None:
    """The code of each label after `missing` and `merge`, from low to high; None unless all of `texts` have a place.

    A new name for neighbouring labels takes their place in the order, and all are then numbered from 1.
    """
    own = {as_label(label): code for label, code in book.codes.items()}
    if book.has_own_codes:
        own = {text: float(text) for text in texts if DECIMAL.fullmatch(text)} | own
    groups: dict[str, list[float]] = {}
    for label, code in own.items():
        if label not in coding.missing and (name := coding.merge.get(label, label)):
            groups.setdefault(name, []).append(code)
    spans = sorted(([own[name]] if name in own else sorted(codes), name) for name, codes in groups.items())
    is_in_order = all(low[-1] < high[0] for (low, _), (high, _) in zip(spans, spans[1:], strict=False))
    if not book.codes or not is_in_order or set(texts) - {"", *groups}:
        return None
    is_renumbered = not book.has_own_codes or any(len(span) > 1 for span, _ in spans)
    return {name: float(place) if is_renumbered else span[0] for place, (span, name) in enumerate(spans, start=1)}
