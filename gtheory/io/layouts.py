"""From the shape that the user says a table has to a long table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gtheory import arguments
from gtheory.errors import GTheoryError
from gtheory.io.counts import from_confusion, from_counts, repeated
from gtheory.io.lists import from_lists
from gtheory.io.table import Table
from gtheory.io.wide import to_long

LAYOUTS = {"counts": from_counts, "confusion": from_confusion, "lists": from_lists}


def check_shape(wide: str | None, layout: str | None, count: str | None, keep: object, tool: str | None) -> None:
    """Refuse options that contradict each other, before any file is read."""
    if layout is not None:
        arguments.choice("layout", layout, list(LAYOUTS))
    if keep and wide is None and layout is None:
        raise GTheoryError("`keep` names the id columns of a wide table. Say what its headings stand for with `wide`.")
    if layout is not None and wide is not None:
        raise GTheoryError("`wide` and `layout` each say what the columns hold. Give one of them.")
    if layout == "confusion" and count is not None:
        raise GTheoryError("The cells of a confusion matrix are its counts, so leave out `count`.")
    if tool is not None and (layout is not None or count is not None):
        raise GTheoryError("`tool` reads a tool's own export file, and cannot be used with `layout` or `count`.")


def shaped(table: Table, wide: str | None, layout: str | None, count: str | None, keep: Sequence[str]) -> Table:
    if count is not None:
        are_items = wide is not None or layout is not None
        keep = [name for name in keep if table.column(name).name != table.column(count).name]
        table = repeated(table, count, are_items)
        if are_items and table.find("item") not in map(table.find, keep):
            keep = [*keep, "item"]
    if layout is not None:
        return LAYOUTS[layout](table, keep)
    return table if wide is None else to_long(table, str(wide), keep)


def finished(table: Table, wide: str | None, layout: str | None, tool: str | None) -> Table:
    """Once files are stacked, coders without names differ between them. Our own column of values has two names."""
    if layout is not None and "file" in table.ids and any(note.code == "no_coders" for note in table.notes):
        table = replace(table, frame=table.frame.assign(coder=np.arange(1, len(table.frame) + 1)))
    is_ours = wide is not None or tool is not None or layout in ("counts", "confusion")
    return replace(table, label_is_score=True) if is_ours else table
