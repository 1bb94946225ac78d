"""What no document holds: e-mail addresses, and the folders of its files. Tables of data are not documents."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gtheory.render.document import Chart, Document, Exhibit

# A name, and a domain that is whole or was cut short.
_WHOLE = r"(?:[\w-]+\.)+[^\W\d_]{2,}(?![\w-]|\.?\w*@)"
_CUT = r"[\w.-]+?(?=\.\.\.|…)"
_ADDRESS = re.compile(rf"(?<![\w.%+-])([\w.%+-]+)@({_CUT}|{_WHOLE})(\.\.\.|…)?")

Change = Callable[[str], str]


def reworded(value: Any, change: Change, spared: tuple[type, ...] = ()) -> Any:
    """A copy of a document, a note or a study, with a change made to each of its texts at any depth."""
    inner = partial(reworded, change=change, spared=spared)
    if isinstance(value, str):
        return change(value)
    if isinstance(value, spared):
        return value
    if isinstance(value, Mapping):
        return {key: inner(part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(inner, value))
    if is_dataclass(value) and not isinstance(value, type):
        parts = {one.name: inner(getattr(value, one.name)) for one in fields(value) if one.init}
        if isinstance(value, Chart):
            parts["draw"] = partial(_draw, value.draw, change)
        if isinstance(value, Exhibit) and value.whole:
            parts["whole"] = partial(_all_rows, value.whole, change)
        return replace(value, **parts)
    return value


def texts_of(value: Any) -> list[str]:
    """Each text that `reworded` would reach."""
    texts = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    reworded(value, collect)
    return texts


def _all_rows(whole: Callable[[], pd.DataFrame], change: Change) -> pd.DataFrame:
    """The rows that a page can unfold, with their words changed."""

    def changed(cell: Any) -> Any:
        return reworded(cell, change)

    table = whole().rename(index=changed, columns=changed)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(place, table.iloc[:, place].map(changed))
    return table


def _draw(draw: Callable[[Any], None], change: Change, axes: Any) -> None:
    """Draw a chart, and then change its words."""
    from matplotlib.text import Text

    draw(axes)
    for axis in (axes.xaxis, axes.yaxis):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if labels != (changed := list(map(change, labels))):
            axis.set_ticks(axis.get_ticklocs(), changed)
    for text in axes.findobj(Text):
        text.set_text(change(text.get_text()))


def without_addresses(addresses: Iterable[str] = ()) -> Change:
    """Cut each address short after its @. Namesakes keep as much of the domain as tells them apart."""
    domains: dict[str, set[str]] = {}
    for name, domain, cut in _ADDRESS.findall(" ".join(text for text in addresses if "@" in text)):
        if not cut:
            domains.setdefault(name, set()).add(domain)

    def shorten(match: re.Match[str]) -> str:
        name, domain = match[1], match[2]
        others = [other for other in domains.get(name, ()) if not other.startswith(domain)]
        kept = domain[: max((len(os.path.commonprefix([domain, other])) + 1 for other in others), default=0)]
        return f"{name}@{kept.replace('.', '_')}…"

    return lambda text: _ADDRESS.sub(shorten, text) if "@" in text else text


def without_folders(paths: Iterable[str]) -> Change:
    """Leave only the name of each of these files, by whatever path a text reaches it."""
    files = [Path(path) for path in dict.fromkeys(paths) if Path(path).name]
    spelled = {str(file.parent) for file in files} | {str(file.absolute().parent) for file in files}
    known = {part for folder in spelled for part in Path(folder).parts[Path(folder).is_absolute() :]}
    step = "|".join([*map(re.escape, sorted(known)), r"\.\.?", "~", "[A-Za-z]:"])
    names = "|".join(dict.fromkeys(re.escape(file.name) for file in files))
    folder = re.compile(rf"(?<![\w./\\-])[/\\]*(?:(?:{step})[/\\]+)+(?=(?:{names})(?!\w))")
    return lambda text: folder.sub("", text) if files and ("/" in text or "\\" in text) else text


def has_address(value: Any) -> bool:
    return any(_ADDRESS.search(text) for text in texts_of(value) if "@" in text)


def shareable(document: Document, paths: Iterable[str], spared: tuple[type, ...] = ()) -> Document:
    """The document without addresses and folders, but for blocks of the `spared` kinds."""
    texts = texts_of(document)
    for block in document.all_blocks():  # a namesake may be among the rows that are not shown
        if isinstance(block, Exhibit) and block.whole and has_address(block):
            texts.append(block.whole().to_csv())
    no_address = without_addresses(texts)
    no_folder = without_folders(paths)
    safe: Document = reworded(document, lambda text: no_address(no_folder(text)), spared)
    return safe


def blanked(text: Any) -> Any:
    """A text, or sentences of tokens, with x for each letter and digit. Offsets and the edges of words stay."""
    return reworded(text, lambda words: re.sub(r"[^\W_]", "x", words))
