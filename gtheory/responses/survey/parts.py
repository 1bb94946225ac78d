"""Which columns of a long table are its facets, and which could hold its labels."""

from collections.abc import Mapping
from dataclasses import dataclass

from gtheory import limits
from gtheory.responses.survey.columns import Profile, crossed, words_of

_FACETS = ("item", "coder", "criterion", "scheme", "occasion", "slot", "repeat", "group", None)  # the surest first
_FEW_REPEATS = 10  # rows, which any column might tell apart by chance; a convention
_SPLITS = 1.5  # a facet that no heading announces must multiply the cells by this; a convention


@dataclass(frozen=True)
class Parts:
    facets: list[Profile]
    labels: list[Profile]  # the candidates
    of: Mapping[str, str | None]  # each column's part


def _named(columns: list[Profile], known: Mapping[str, str]) -> dict[str, str | None]:
    parts = {column.name: known.get(column.name, column.part) for column in columns}
    if "file" in parts and not any(parts[c.name] == "coder" and len(c.levels) > 1 for c in columns):
        parts["file"] = "coder"
    items = [column for column in columns if parts[column.name] == "item" and column.name not in known]
    for column in items:
        others = [c for c in columns if parts[c.name] == "item" and c is not column and not c.is_unique]
        if words_of(column.name)[:1] == ["question"] and any(
            not column.follows(other.cells) and not other.follows(column.cells) for other in others
        ):
            parts[column.name] = "criterion" if len(column.levels) <= 12 and "coder" in parts.values() else "item"
    return {name: None if part == "count" else part for name, part in parts.items()}


def _is_planned(column: Profile, chosen: list[Profile], parts: Mapping[str, str | None]) -> bool:
    """Whether every item meets each of its values about equally often, as with a condition that coders share out."""
    items = crossed([facet for facet in chosen if parts[facet.name] == "item"], len(column.codes))
    met = items.cross(column.cells)
    is_even = (
        items.size > 5 and met.size == items.size * len(column.levels) and met.counts.std() < met.counts.mean() / 4
    )
    return bool(is_even) and not any(column.follows(facet.cells) for facet in chosen)


def _unannounced(spare: list[Profile], columns: list[Profile]) -> list[Profile]:
    """The labels where no heading shows them: the last column, unless the rows need it and not another to differ."""
    rows = len(columns[0].codes)
    ids = [column for column in columns if not (column.is_unique or column.is_prose)]
    needless = (
        c for c in spare[::-1][: limits.FACETS] if crossed([one for one in ids if one is not c], rows).size == rows
    )
    return [next(needless, spare[-1])] if spare else []


def find_parts(columns: list[Profile], known: Mapping[str, str], score: str | None) -> Parts:
    """Columns become facets, those with telling headings first, until they tell the rows apart."""
    parts = _named(columns, known)
    rows = len(columns[0].codes)
    sure = [c for c in columns if (c.name == score if score else known.get(c.name) in ("label", "value"))]
    named = sure or [c for c in columns if parts[c.name] == "label" and c.levels and not c.is_prose]
    spare = [c for c in columns if parts[c.name] is None and len(c.levels) > 1 and not c.is_prose and c not in named]
    held = named or _unannounced(spare, columns) or [c for c in columns[-1:] if parts[c.name] in ("scheme", "occasion")]
    if not held:
        return Parts([], [], parts)
    labelled = held[0].codes >= 0
    usable = [
        column
        for column in columns
        if parts[column.name] in _FACETS and column not in held and column.levels
        if (1 < len(column.levels) < rows or parts[column.name] == "coder") and not (column.codes[labelled] < 0).any()
    ]
    if all(parts[column.name] == "coder" for column in usable) and usable:  # no item is labelled twice
        usable += [column for column in columns if parts[column.name] == "item" and column.is_unique][:1]
    chosen: list[Profile] = []
    cells = crossed([], rows)
    for column in sorted(usable, key=lambda c: (_FACETS.index(parts[c.name]), len(c.levels) == 1, " " in c.levels[0])):
        finer = cells.cross(column.cells)
        is_guess = parts[column.name] is None
        is_measure = is_guess and column.numbers is not None and not column.is_whole
        splits = finer.size > cells.size
        if is_guess:
            splits = finer.size >= _SPLITS * cells.size or (bool(named) and _is_planned(column, chosen, parts))
            is_lone = len(chosen) == 1 and parts[chosen[0].name] == "item"  # so this may be the coders of a few repeats
            splits |= is_lone and cells.size + _FEW_REPEATS <= finer.size == rows and len(column.levels) ** 2 < rows
        is_first_coder = parts[column.name] == "coder" and not any(parts[c.name] == "coder" for c in chosen)
        if len(chosen) < limits.FACETS and not is_measure and (splits or is_first_coder):
            chosen.append(column)
            cells = finer
    parents = [
        column
        for column in usable
        if column not in chosen
        and parts[column.name] is not None
        and len(column.levels) > 1
        and " " not in column.levels[0]
        if any(column.follows(facet.cells) and column.cells.size < facet.cells.size for facet in chosen)
    ]
    chosen += parents[: limits.FACETS - len(chosen)]
    facets = [column for column in columns if column in chosen]
    if sure:
        return Parts(facets, sure, parts)

    def varies(column: Profile) -> bool:
        """An attribute of the item or of the coder is no label, unless the coders agree throughout."""
        return not any(column.follows(facet.cells) for facet in facets if not facet.is_unique)

    rest = [column for column in spare if column not in chosen and not (column.is_unique and column.numbers is None)]
    others = list(filter(varies, rest))
    return Parts(facets, list(filter(varies, named)) or named + others or rest or held, parts)
