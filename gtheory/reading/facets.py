"""Which columns of a long table are its facets and its labels. Every threshold here is a convention."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quoted
from gtheory.design.partitions import Partition
from gtheory.design.roles import says, words_of
from gtheory.reading import judgments
from gtheory.reading.columns import Profile, crossed
from gtheory.reading.doubts import Given
from gtheory.reading.judgments import MOST_PARTS
from gtheory.reading.subjects import abridges_system

Parts = Mapping[str, str | None]  # what each column is taken to hold, in the terms of `part_of`

_FACETS = ("item", "coder", "criterion", "scheme", "occasion", "slot", "repeat", "group", None)  # the surest first
_STACKS = ("file", "sheet")  # the columns that name the parts of a stacked table
FEW_REPEATS = 10  # rows, which any column might tell apart by chance
_MOSTLY = 0.95  # of rows, which if alone in their cells show that no repeats were planned
_OWN = 0.8  # of texts, which if no other coder has them are what each coder wrote
_MOST_CLASSES = 100
_SPLITS = 1.5  # a facet that no heading announces must multiply the cells by this


def _holds_batches(stack: Profile, columns: list[Profile], parts: Parts) -> bool:
    """Whether each file is a batch of one coder's work, on items that have their own ids across the files."""
    coders = [column for column in columns if parts[column.name] == "coder" and column is not stack]
    items = [column for column in columns if parts[column.name] == "item" and column is not stack]
    if len(coders) != 1 or not 1 < len(coders[0].levels) < len(stack.levels) or not coders[0].follows(stack.cells):
        return False
    rows = len(stack.codes)
    cells = crossed([*items, *coders], rows)
    return crossed(items, rows).size < cells.size and stack.follows(cells)


def parts_of(columns: list[Profile], known: Parts) -> Parts:
    """What each column holds, by its heading, unless the layout or the caller has said."""
    parts = {column.name: known.get(column.name, column.part) for column in columns}
    parts |= {name: "item" for name, part in parts.items() if part is None and abridges_system(name)}
    if not any(parts[c.name] == "coder" and len(c.levels) > 1 for c in columns):
        parts |= {name: "coder" for name in _STACKS if name in parts}
    stacks = [column for column in columns if column.name in _STACKS and column.name not in known]
    parts |= {stack.name: "aside" for stack in stacks if _holds_batches(stack, columns, parts)}
    items = [column for column in columns if parts[column.name] == "item"]
    for column in (c for c in items if c.name not in known and words_of(c.name)[:1] == ("question",)):
        others = [other for other in items if other is not column and not other.is_unique]
        is_crossed = any(not column.follows(other.cells) and not other.follows(column.cells) for other in others)
        if is_crossed and len(column.levels) <= MOST_PARTS and "coder" in parts.values():
            parts[column.name] = "criterion"
    return {name: None if part == "count" else part for name, part in parts.items()}


def _is_planned(column: Profile, chosen: list[Profile], parts: Parts) -> bool:
    """Whether every item meets each of its values about equally often, as with a condition that coders share out."""
    items = crossed([facet for facet in chosen if parts[facet.name] == "item"], len(column.codes))
    met = items.cross(column.cells)
    is_complete = items.size > 5 and met.size == items.size * len(column.levels)
    is_even = met.counts.std() < met.counts.mean() / 4
    return bool(is_complete and is_even) and not any(column.follows(facet.cells) for facet in chosen)


def _may_be_label(column: Profile) -> bool:
    return len(column.levels) > 1 and not (column.is_prose or column.is_counter or column.is_clock)


def _unannounced(columns: list[Profile], parts: Parts, inputs: list[Profile]) -> list[Profile]:
    """The labels where no heading shows them: the last column, unless the rows need it and not another to differ."""
    rows = len(columns[0].codes)
    spare = [column for column in columns if parts[column.name] is None and _may_be_label(column)]
    spare = [column for column in spare if column not in inputs and not judgments.holds_messages(column)] or spare
    ids = [column for column in columns if not (column.is_unique or column.is_prose)]
    for column in spare[::-1][: limits.FACETS]:
        if crossed([other for other in ids if other is not column], rows).size == rows:
            return [column]
    return spare[-1:] or [column for column in columns[-1:] if parts[column.name] in ("scheme", "occasion")]


def _is_written(column: Profile, chosen: list[Profile], parts: Parts) -> bool:
    """Whether it holds what was written about the items, which differs from row to row or from coder to coder."""
    if column.numbers is not None or not any(parts[facet.name] == "item" for facet in chosen):
        return False
    coders = [facet for facet in chosen if parts[facet.name] == "coder" and len(facet.levels) > 1]
    rows = len(column.codes)
    is_text = column.is_prose or judgments.holds_messages(column)
    return len(column.levels) > _OWN * (crossed([column, *coders], rows).size if coders and is_text else rows)


def _groups(column: Profile, facet: Profile, parts: Parts) -> bool:
    """Whether the column puts the facet's levels into groups, and does not all but rename them."""
    most = facet.cells.size - 1 if parts[facet.name] == "coder" else facet.cells.size / _SPLITS
    return column.cells.size <= most and column.follows(facet.cells)


def is_circumstance(column: Profile, cells: Partition, parts: Parts) -> bool:
    """Whether it only says when or where each judgment was made: few cells recur, and it varies among the rest."""
    if parts[column.name] not in ("occasion", "group", "slot"):
        return False
    is_single = cells.counts[cells.codes] == 1
    return bool(is_single.mean() > _MOSTLY and len(set(column.codes[is_single])) > 1)


def _without_circumstances(chosen: list[Profile], parts: Parts) -> list[Profile]:
    """The facets less any that the others settle between them."""
    for column in chosen[::-1]:
        rest = [facet for facet in chosen if facet is not column]
        is_parent = any(column.follows(facet.cells) for facet in rest)
        if len(rest) > 1 and not is_parent and is_circumstance(column, crossed(rest, len(column.codes)), parts):
            chosen = rest
    return chosen


def _attributes(usable: list[Profile], parts: Parts) -> list[Profile]:
    """Of several columns that are headed as criteria, those that only describe the items: each item has one value."""
    criteria = [column for column in usable if parts[column.name] == "criterion"]
    unnamed = [c for c in usable if parts[c.name] is None and not any(one.follows(c.cells) for one in criteria)]
    named = [column for column in usable if parts[column.name] in ("item", "group")]
    if len(criteria) < 2 or not named:
        return []
    rows = len(named[0].codes)
    keys = [crossed(named, rows), *(crossed([*named, column], rows) for column in unnamed)]
    keys = [key for key in keys if 2 * key.size <= rows]
    return [column for column in criteria if any(key.cross(column.cells).size < _SPLITS * key.size for key in keys)]


def _facets(
    columns: list[Profile], parts: Parts, held: list[Profile], is_named: bool, inputs: list[Profile]
) -> list[Profile]:
    """Columns become facets, those with telling headings first, until they tell the rows apart.

    `held` are kept back as the labels, and `is_named` says that their headings show it. Every coder has the same
    `inputs`, row by row.
    """
    rows = len(columns[0].codes)
    labelled = held[0].codes >= 0
    usable = [
        column
        for column in columns
        if parts[column.name] in _FACETS and column not in held and column.levels
        if (1 < len(column.levels) < rows or parts[column.name] == "coder") and not (column.codes[labelled] < 0).any()
    ]
    if usable and all(parts[column.name] == "coder" for column in usable):  # no item is labelled twice
        usable += [column for column in columns if parts[column.name] == "item" and column.is_unique][:1]
    if crossed(inputs, rows).size > MOST_PARTS:  # the rows line up, so a few values that do not are judgments
        usable = [c for c in usable if c in inputs or parts[c.name] is not None or len(c.levels) > MOST_PARTS]
    attributes = _attributes(usable, parts)
    usable = [column for column in usable if column not in attributes]
    chosen: list[Profile] = []
    cells = crossed([], rows)

    def doubt(column: Profile) -> tuple[int, bool, bool, bool]:
        """Ids come before phrases, and phrases before numbers that could be more scores."""
        may_be_scores = parts[column.name] is None and judgments.is_on_scale(column, held[0])
        return _FACETS.index(parts[column.name]), len(column.levels) == 1, may_be_scores, " " in column.levels[0]

    for column in sorted(usable, key=doubt):
        finer = cells.cross(column.cells)
        splits = finer.size > cells.size
        if parts[column.name] is None:
            splits = finer.size >= _SPLITS * cells.size or (is_named and _is_planned(column, chosen, parts))
            is_lone = len(chosen) == 1 and parts[chosen[0].name] == "item"  # so this may be the coders of a few repeats
            splits |= is_lone and cells.size + FEW_REPEATS <= finer.size == rows and len(column.levels) ** 2 < rows
            splits &= not (column.is_measure or _is_written(column, chosen, parts))
        is_first_coder = parts[column.name] == "coder" and not any(parts[c.name] == "coder" for c in chosen)
        if len(chosen) < limits.FACETS and (splits or is_first_coder):
            chosen.append(column)
            cells = finer
    chosen = _without_circumstances(chosen, parts)
    parents = [
        column
        for column in usable
        if column not in chosen and parts[column.name] is not None
        if len(column.levels) > 1 and " " not in column.levels[0] and not column.is_measure
        if any(_groups(column, facet, parts) for facet in chosen)
    ]
    chosen += parents[: limits.FACETS - len(chosen)]
    return [column for column in columns if column in chosen]


def _named_labels(columns: list[Profile], parts: Parts) -> list[Profile]:
    """The columns whose headings announce labels. Messages are none while an outcome stands beside them."""
    named = [c for c in columns if parts[c.name] == "label" and c.levels and not (c.is_prose or c.is_counter)]
    has_outcome = any(parts[c.name] in (None, "label") and _may_be_label(c) and len(c.values) for c in columns)
    return [column for column in named if not (has_outcome and judgments.holds_messages(column))]


def _require_whole_keys(facets: list[Profile], inputs: list[Profile]) -> None:
    """Refuse rows that only columns with gaps tell apart, as when a name stands once at the head of its block."""
    cells = crossed(facets, len(facets[0].codes))
    gapped = [column.name for column in inputs if column.blank and not column.follows(cells)]
    if gapped:
        raise DataError(
            f"The items are told apart by {quoted(gapped, most=4)}, where some cells are blank. "
            "Fill in every row, or add a column of item ids."
        )


def judged(facets: list[Profile], parts: Parts) -> Partition:
    """The rows that are about the same thing: they differ only in who judged it or, failing that, when."""
    again = [facet for facet in facets if parts[facet.name] in ("coder", "slot")]
    again = again or [facet for facet in facets if parts[facet.name] in ("occasion", "repeat")]
    return crossed([facet for facet in facets if facet not in again], len(facets[0].codes))


def _ask_about_inputs(labels: list[Profile]) -> None:
    """Stop where every column that could hold the labels is the same from all the coders."""
    text = (
        f"Only {quoted((label.name for label in labels), most=4)} could hold labels, but every coder has the same "
        "values there, as in an input. Name the labels in `score`, or save them in a column of their own."
    )
    answers = {f"the coders agree throughout on {label.name}": {"score": label.name} for label in labels}
    judgments.ask_among("shared_input", text, answers, "score")


def facets_and_labels(
    columns: list[Profile], parts: Parts, given: Given
) -> tuple[list[Profile], list[Profile], list[Note]]:
    """The facets, the columns of judgments, and a note of any choice. Those known to be labels have the part value."""
    sure = [column for column in columns if parts[column.name] == "value"]
    named = sure or _named_labels(columns, parts)
    coders = [column for column in columns if parts[column.name] == "coder" and len(column.levels) > 1]
    inputs = judgments.shared_inputs(columns, coders[0]) if len(coders) == 1 else []
    held = named or _unannounced(columns, parts, inputs)
    facets = _facets(columns, parts, held, bool(named), inputs) if held else []
    names_rows = columns[0].is_unique and columns[0].numbers is None
    if len(facets) == 1 and parts[facets[0].name] is None and names_rows:  # each thing has one label, and an attribute
        facets = []
    if facets and not given.keys() & {"design", "item", "duplicates"}:
        _require_whole_keys(
            facets, [column for column in inputs if column not in held and parts[column.name] != "aside"]
        )
    if not facets or sure:
        return facets, (held or columns)[:1], []

    items = judged(facets, parts)

    @cache
    def varies(column: Profile) -> bool:
        """An attribute of the item or of the coder is no label, unless the coders agree throughout."""
        is_attribute = any(column.follows(facet.cells) for facet in facets if not facet.is_unique)
        return column not in inputs and not is_attribute and not judgments.is_shared(column, items)

    spare = [c for c in columns if parts[c.name] is None and c not in facets and _may_be_label(c)]
    if spare and not coders:  # a mean torque is a measure like the others, unless it is computed from them
        spare += [c for c in columns if parts[c.name] == "summary" and judgments.is_own_measure(c, spare)]
    spare = [column for column in spare if not column.is_unique or column.numbers is not None]
    written = [column for column in spare if judgments.holds_messages(column)]
    spare = [column for column in spare if column not in written] or spare
    others = judgments.ranked(list(filter(varies, spare)), items)
    if others:  # very many classes, on which no two coders ever differ, were given to them
        named = [c for c in named if varies(c) or c.numbers is not None or len(c.levels) <= _MOST_CLASSES]
    labels = list(filter(varies, named)) or others + named or spare or held
    if not (named or others) and len(labels) > 1:
        if texts := list(filter(varies, written)):
            judgments.ask_for_label("written_label", [*texts, *labels], {})
        _ask_about_inputs(labels)
    if sorted(label.name for label in labels) == ["label", "score"]:  # beside a label, a score is often a confidence
        message = 'The column "label" was taken for the labels. To study the column "score", name it in `score`.'
        return facets, [min(labels, key=lambda label: label.name)], [Note("two_scores", message, warning=True)]
    label = labels[0]
    others = [column for column in others if column not in labels and not judgments.is_copy(column, label)]
    labels += [column for column in others if column.classes == label.classes]
    labels = [c for place, c in enumerate(labels) if not any(judgments.is_copy(c, one) for one in labels[:place])]
    if len(labels) > 1 and not all(map(varies, labels)):
        judgments.ask_for_label("label", labels, {})
    if len(labels) > 1:
        return facets, labels, []
    has_unfilled = any(not column.levels and parts[column.name] in (None, "label") for column in columns)
    if not named and not varies(label) and (has_unfilled or any(facet.name in _STACKS for facet in facets)):
        _ask_about_inputs(labels)
    if others:
        judgments.ask_for_label("other_label", [label, *others], {})
    return facets, labels, []


def verdict_rows(facets: list[Profile], left_over: list[Profile]) -> dict[str, list[str]]:
    """The values of a left-over column, such as Consensus, that mark rows as a verdict on judgments in other rows."""
    for column in (column for column in left_over if facets and len(column.levels) <= MOST_PARTS):
        names = [name for name in column.levels if len(words_of(name)) < 3 and says(name, "settled")]
        is_verdict = np.isin(column.codes, [column.levels.index(name) for name in names])
        cells = crossed(facets, len(column.codes))
        if names and np.isin(cells.codes[is_verdict], cells.codes[~is_verdict]).mean() > _MOSTLY:
            return {column.name: names}
    return {}
