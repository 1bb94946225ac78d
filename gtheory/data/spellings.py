"""One value that is written in two ways: True and 1, or the ids 1 and 1.0."""

from dataclasses import replace

import numpy as np

from gtheory.core.errors import Note
from gtheory.core.wording import quote
from gtheory.data.coding import Coding, as_label
from gtheory.design.lattice import Array
from gtheory.design.partitions import compact
from gtheory.io.numbers import NO_VALUE, TRUTH
from gtheory.io.table import Table, encode


def mixes_truth(labels: list[str]) -> bool:
    """Whether the labels are True or False, and 1 or 0, and nothing else."""
    used = {label.lower() for label in labels if label and not NO_VALUE.fullmatch(label)}
    return used <= {*TRUTH, "0", "1"} and bool(used & {*TRUTH}) and bool(used & {"0", "1"})


def truth_as_numbers(table: Table, score: str, coding: Coding) -> Table | None:
    """The table with True as 1 and False as 0, if it has both spellings and the user has given them no meaning."""
    column = table.column(score)
    codes, levels = encode(column)
    labels = [*map(as_label, levels), ""]
    is_declared = any(label.lower() in TRUTH for label in (*coding.order, *coding.merge, *coding.missing))
    if is_declared or not mixes_truth([label for label in labels if label not in coding.missing]):
        return None
    frame = table.frame.copy(deep=False)
    frame[column.name] = np.array([TRUTH.get(label.lower(), label) for label in labels], dtype=object)[codes]
    message = f"{quote(score)} holds both True or False and 1 or 0. True was read as 1, and False as 0."
    return replace(table, frame=frame).noted(Note("true_as_one", message))


def join_whole_ids(name: str, codes: Array, levels: Array) -> tuple[Array, Array, list[Note]]:
    """Join ids such as 1.0 to 1, where both occur. The `levels` are texts."""
    texts = levels.tolist()
    if ".0" not in "".join(texts):
        return codes, levels, []
    places = {text: place for place, text in enumerate(texts)}
    twins = np.array([places.get(as_label(text), place) for place, text in enumerate(texts)])
    if not (moved := np.flatnonzero(twins != np.arange(len(texts)))).size:
        return codes, levels, []
    recode, kept = compact(twins, len(texts))
    pair = f"{quote(texts[moved[0]])} and {quote(texts[twins[moved[0]]])}"
    message = f"In {quote(name)}, ids such as {pair} were taken as the same. If they are different, rename one of them."
    return recode[codes], levels[kept], [Note("same_ids", message, warning=True)]
