"""The last check of a reading of ratings: no page while a column that could be a judgment is unexplained."""

from dataclasses import replace

import numpy as np

from gtheory.core.errors import Note
from gtheory.core.wording import join, quote, quoted
from gtheory.design.partitions import Partition
from gtheory.reading import judgments, panels
from gtheory.reading.columns import Profile, crossed, profile
from gtheory.reading.doubts import Given, ask
from gtheory.reading.headings import are_initials, coder_in, names_giver
from gtheory.reading.layouts import may_judge, wide_layout
from gtheory.reading.reading import Reading

_RATINGS = ("long ratings", "wide ratings", "rubric", "test-retest")
_SETTLING = {"score", "design", "item", "coder", "by"}  # with which the caller has chosen the columns
_FEWEST_ITEMS = 20  # from which agreement is no chance; a convention


def _as_read(reading: Reading) -> Given:
    """The keywords that settle the columns as this reading has them."""
    if not reading.layout.get("wide"):
        return {"score": reading.score[0]}
    return {**reading.layout, "object": list(reading.object)} | ({"by": reading.by} if reading.by else {})


def _ask_about_panel(reading: Reading, columns: list[Profile], unused: list[Profile]) -> None:
    """Stop if some unused columns are headed by who gave them, and agree as coders do."""
    panel = panels.named_panel([column for column in unused if may_judge(column, columns)])
    if not panel:
        return
    used = [column.name for column in columns if column.name not in reading.layout.get("keep", [column.name])]
    used = used or list(reading.score)
    names = [column.name for column in panel]
    rival = {f"the labels are in {join(names, most=6)}": wide_layout(columns, panel, "coder")}
    chosen = {f"the labels are in {join(used, most=6)}": _as_read(reading)}
    text = f"{quoted(names, most=4)} look like judgments by different coders. Which columns hold the labels?"
    ask("columns", text, chosen | rival if reading.coder else rival | chosen)


def _is_judgment(column: Profile, label: Profile, items: Partition) -> bool:
    """Whether coders agree on a column beyond chance but not throughout, and it is no function of the label."""
    if column.part not in (None, "label") or column.is_prose or column.is_clock or column.is_counter:
        return False
    if judgments.holds_messages(column) or column.follows(items) or judgments.is_shared(column, items):
        return False
    is_function = 2 * label.cells.size < len(label.codes) and column.follows(label.cells)
    if is_function or judgments.is_copy(column, label):
        return False
    return (column.agreement(items) or 0.0) >= panels.AGREE


def _with_other_variables(reading: Reading, unused: list[Profile]) -> Reading:
    """Ask about a long table's other judgments, or name them if only the chosen column is headed as the labels."""
    table = reading.table
    label = profile(table, reading.score[0])
    keys = [*reading.item, *filter(None, [reading.by])]
    items = crossed([profile(table, name) for name in keys], len(table.frame))
    if np.sum(items.counts > 1) < _FEWEST_ITEMS:
        return reading
    others = [column for column in unused if _is_judgment(profile(table, column.name), label, items)]
    if not others:
        return reading
    if label.part != "label" or any(column.part == "label" for column in others):
        judgments.ask_for_label("label", [label, *others], {})
    text = (
        f"{quoted((column.name for column in others), most=3)} may hold other judgments. "
        f"{quote(label.name)} was studied, as its heading says that it holds the answers."
    )
    return replace(reading, choices=(*reading.choices, Note("other_judgments", text)))


def _ask_about_stack(reading: Reading, columns: list[Profile]) -> None:
    """Stop if sheets or files were taken for coders, though none is named after one and each repeats its own scores."""
    stack = str(reading.coder)
    occasions = [column.name for column in columns if column.part == "occasion" and column.name in reading.item]
    names = profile(reading.table, stack).levels
    if not occasions or any(names_giver(name) or coder_in(name) or are_initials([name]) for name in names):
        return
    answers: dict[str, Given] = {f"you want to study {name} alone": {"where": {stack: name}} for name in names[:4]}
    answers[f"each {stack} is a coder's"] = {"design": reading.design, **_as_read(reading)}
    text = f"{quote(occasions[0])} repeats the scores within each {stack}. Is each {stack} a condition, or a coder's?"
    ask("stack", text, answers)


def accounted_for(reading: Reading, columns: list[Profile], given: Given) -> Reading:
    """The reading, if each of the file's `columns` is used or explained. Otherwise it stops at a question."""
    if reading.form not in _RATINGS or given.keys() & _SETTLING:
        return reading
    if reading.coder and reading.coder == reading.table.stacked and reading.coder not in given.get("where", {}):
        _ask_about_stack(reading, columns)
    names = {one.column for one in reading.columns if one.role == "unused"}
    unused = [column for column in columns if column.name in names]
    if reading.coder is None or reading.layout.get("wide") == "coder":
        _ask_about_panel(reading, columns, unused)
    elif unused and not reading.layout.get("wide"):
        return _with_other_variables(reading, unused)
    return reading
