"""How a table of ratings is laid out: its header, and whether it is long, wide or in lists.

Every threshold here is a convention.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from textwrap import shorten
from typing import NoReturn

import numpy as np

from gtheory.core import arguments
from gtheory.core.wording import join, plural, quote, quoted
from gtheory.design.lattice import Array
from gtheory.design.roles import part_of, role, says, words_of
from gtheory.io.table import Table
from gtheory.reading.columns import Profile, crossed, profile
from gtheory.reading.doubts import Given, ask, is_extreme
from gtheory.reading.headings import (
    are_initials,
    are_repeats,
    are_terms,
    coder_in,
    facet_of,
    named_facet,
    names_giver,
    names_someone,
    repeat_marks,
    shared_word,
    stem_of,
    uncopied,
    unnumbered,
)
from gtheory.reading.panels import (
    AGREE,
    RELATED,
    Block,
    agreement,
    are_functions,
    is_computed,
    named_panel,
    relation,
    support,
    variables,
)
from gtheory.reading.subjects import is_model

_ANCHORS = 12  # columns, spread over the table, with which the others are compared
_FEWEST_ROWS = 12  # from which one column is not above another throughout by chance
_MANY = 12  # columns, which are more than a study's criteria or its usual coders; or values, more than a scale's steps
_CLEARLY = 0.05  # by which alpha must be higher with the rows as coders than with the columns
_KEYED = 0.95  # of the rows, which ids must tell apart, as a few may have been entered twice
_AMONG = 6  # times as many columns as a block has, among which its likeness may be an accident
_MOST_KEYS = 3  # columns that together name a row
_LONGEST_HEADING = 40  # characters, in a question
_RESTATES = 0.9  # the correlation of a column with its own z-scores, where these are taken within groups
_FILLED = 0.05  # of the rows, below which a column holds stray cells


def _names(block: Block) -> list[str]:
    return [column.name for column in block]


def _fits_column(column: Profile) -> bool:
    """Whether the heading could be one of the column's values."""
    heading = uncopied(column.name)
    values = column.values
    if heading in column.levels or not column.levels:
        return bool(column.levels)
    if len(values) and re.fullmatch(r"-?\d+(\.\d+)?", heading):
        reach = max(values[-1] - values[0], 1)
        return bool(values[0] - reach <= float(heading) <= values[-1] + reach)
    return unnumbered(heading) == unnumbered(column.levels[0])


def lacks_header(columns: list[Profile]) -> bool:
    """Whether the headings are a row of data. It asks about 1, 2, 3 above such numbers, which may be either."""
    first, *rest = columns
    opens_with_text = len(rest) > 1 and first.is_prose and not first.part
    if not (all(map(_fits_column, rest)) and (opens_with_text or _fits_column(first))):
        return False
    names = [column.name for column in columns]
    if any(names == [str(k + start) for k in range(len(names))] for start in (0, 1)):
        answers = {"the first row holds data": {"header": 0}, "the first row holds names": {"header": 1}}
        ask("header", f"The first row is {join(names, most=4)}. Is it a header?", answers)
    return True


def closing_summaries(columns: list[Profile]) -> list[str]:
    """The headings of the last rows, where these are Mean, SD and the like."""
    first = columns[0]
    if first.is_prose or len(columns) < 3:
        return []
    names = [first.levels[code] if code >= 0 else "" for code in first.codes[:1:-1][:12]]
    closing = list(takewhile(lambda name: len(words_of(name)) < 3 and part_of(name) == "summary", names))
    rows = sum(np.sum(first.codes == first.levels.index(name)) for name in closing)
    return closing[::-1] if rows == len(closing) else []


def _list_lengths(column: Profile) -> Array:
    return np.array([len(re.split(r"[|,;]", text)) for text in column.levels] + [0])[column.codes]


def _holds_lists(columns: list[Profile]) -> bool:
    """Whether a column lists several coders in a cell, and another as many values."""
    for coder in (column for column in columns if column.part == "coder"):
        lengths = _list_lengths(coder)
        others = (column for column in columns if column is not coder)
        if lengths.max() > 1 and any(np.mean(_list_lengths(other) == lengths) > 0.9 for other in others):
            return True
    return False


def _count_column(columns: list[Profile]) -> str | None:
    """The column that says how often an item was given a label."""
    counts = [column for column in columns if column.part == "count" and column.is_whole and column.values[0] >= 0]
    rest = [column for column in columns if column not in counts]
    parts = [column.part for column in rest]
    if len(counts) != 1 or len(rest) < 2 or "label" not in parts or "coder" in parts:
        return None
    rows = len(counts[0].codes)
    return counts[0].name if crossed(rest, rows).size == rows else None


def _has_sibling(column: Profile, columns: list[Profile]) -> bool:
    return any(stem_of(other.name) == stem_of(column.name) for other in columns if other is not column)


def is_one_of_many(heading: str, headings: Sequence[str]) -> bool:
    """Whether a heading is one of a long numbered series, as a questionnaire's are."""
    return sum(stem_of(other) == stem_of(heading) for other in headings) > _MANY


def _is_id(column: Profile, columns: list[Profile]) -> bool:
    """Whether a column names or numbers the rows."""
    if not column.is_unique:
        return False
    if column.is_counter:
        return not _has_sibling(column, columns)
    if not (column is columns[0] or column.is_prose or column.part in ("item", "coder")):
        return False
    if column.part in ("item", "coder") or column.numbers is None:
        return column.part is not None or not any(column.is_like(other) for other in columns if other is not column)
    return column.is_whole and not _has_sibling(column, columns) and bool(np.all(np.diff(column.numbers) > 0))


def _is_index(column: Profile, columns: list[Profile]) -> bool:
    """Whether a column counts the rows, or meets each value of another exactly once, as ids in a full design do."""
    rows = len(column.codes)
    size = len(column.levels)
    others = (other for other in columns if 3 < size < rows and size * len(other.levels) == rows)
    is_crossed = any(column.cells.cross(other.cells).size == rows for other in others)
    return (column.is_counter or is_crossed) and not _has_sibling(column, columns)


def may_judge(column: Profile, columns: list[Profile]) -> bool:
    """Whether a column could hold one coder's judgments."""
    if not column.levels or column.is_clock:
        return False
    if says(column.name, "machine") and column.is_measure:  # a model's scores, under a heading such as system
        return column.part not in ("aside", "summary")
    if column.part not in (None, "label", "coder") or _is_id(column, columns) or _is_index(column, columns):
        return False
    owners = (c for c in columns if c.part == "item" or (c.part == "coder" and not c.is_like(column)))
    recurring = [owner for owner in owners if 1 < len(owner.levels) <= len(owner.codes) / 4]
    is_attribute = len(column.levels) > 1 and any(column.follows(item.cells) for item in recurring)
    return not is_attribute or _has_sibling(column, columns)


def _without_derived(block: Block) -> Block:
    """The columns less the few that were computed, as their headings show, or their fractions beside whole numbers."""
    whole = [column for column in block if column.is_whole]
    is_stepped = 2 * len(whole) > len(block) and facet_of(_names(block)) != "coder"
    own = [c for c in block if not says(c.name, "derived") and not (is_stepped and is_computed(c, whole))]
    return own if len(own) > 1 else block


def _whole_range(block: Block, free: list[Profile]) -> Block:
    """Very many like columns, and any other on their scale. Things that were rated may lie far apart on it."""
    if len(block) <= _MANY or not len(block[0].values):
        return block
    values = np.concatenate([column.values for column in block])
    reach = np.ptp(values) / 2
    return _without_derived([c for c in free if values.min() - reach <= c.median <= values.max() + reach])


def _may_join(column: Profile, family: Block) -> bool:
    """Whether a column may be one more coder beside a family, and is not constant, unrelated or derived from it."""
    name = column.name
    is_someone = names_someone(name) or says(name, "coder") or (are_initials([name]) and "column" not in name)
    if is_someone or facet_of(_names(family)) != "coder":
        return True
    rows = len(column.codes)
    if rows - column.blank < _FILLED * rows:
        return False
    if is_model(name, _names(family)) or says(name, "machine"):
        return True
    cells = crossed(family, rows)
    is_function = 2 * cells.size < rows and column.follows(cells)
    is_derived = column.part == "label" or is_function or is_computed(column, family)
    return len(column.levels) > 1 and not is_derived and not relation(column, family) < RELATED


def _coders_names(free: list[Profile]) -> list[Profile]:
    """The columns that say who gave each label, as annotator_1 does beside label_1."""
    families: dict[str, Block] = defaultdict(list)
    for column in free:
        families[stem_of(column.name)].append(column)
    for stem, kin in families.items():
        if len(kin) < 2 or not says(stem, "coder", "user") or says(stem, "label"):
            continue
        partners = [other for key, other in families.items() if len(other) == len(kin) and not says(key, "coder")]
        partners = [other for other in partners if not other[0].is_like(kin[0])]
        if partners and len(kin[0].levels) > 2 and agreement(kin)[0] < min(RELATED, agreement(partners[0])[0]):
            return kin
    return []


def _around(panel: Block, free: list[Profile]) -> list[Block]:
    """A panel that its headings name, with any bare names on its scale, and again with others that may belong."""
    extra = [c for c in free if c not in panel and panel[0].is_like(c) and not says(c.name, "derived")]
    names = [c for c in extra if len(words_of(c.name)) == 1 and c.part is None and facet_of([c.name]) != "criterion"]
    has_names = any(len(words_of(column.name)) == 1 for column in panel)
    sure = [c for c in free if c in panel or (has_names and c in names and not is_computed(c, panel))]
    possible = [c for c in extra if not is_computed(c, panel) and relation(c, panel) >= RELATED]
    wider = [column for column in free if column in sure or column in possible]
    if len(wider) > len(sure) and agreement(wider)[0] >= agreement(sure)[0] - _CLEARLY:
        return [wider, sure]
    return [sure, wider] if len(wider) > len(sure) else [sure]


def _is_rescaling(kin: Block, block: Block) -> bool:
    """Whether each column restates one of a block that agrees as it stands, under a heading that extends its own."""
    if len(kin) != len(block) or is_extreme(agreement(block)[0]):
        return False
    pairs = list(zip(kin, block, strict=True))
    are_extended = all(one.name.startswith(own.name) for one, own in pairs)
    return are_extended and bool(np.median([relation(one, [own]) for one, own in pairs]) > _RESTATES)


def _without_rescalings(blocks: list[Block]) -> list[Block]:
    return [kin for kin in blocks if not any(_is_rescaling(kin, block) for block in blocks if block is not kin)]


def _blocks(free: list[Profile]) -> list[Block]:
    """The sets of columns that may be a wide table's coders. There are several where headings and values disagree."""
    anchors = free[:: -max(1, len(free) // _ANCHORS)]
    alike = max(([c for c in free if c is anchor or anchor.is_like(c)] for anchor in anchors), key=len, default=[])
    alike = _without_derived(alike)
    stems = Counter(stem_of(column.name) for column in free)
    families: dict[str, Block] = defaultdict(list)
    for column in (column for column in free if not column.is_prose or named_facet([column.name]) == "question"):
        stem = stem_of(column.name)
        if stems[stem] > 1 or role(column.name) == "coder":
            families[stem].append(column)
    kindred = {column for kin in families.values() if not set(kin).isdisjoint(alike) for column in kin}
    family = [column for column in free if column in kindred]
    if len(family) < 2 and len(alike) <= _MANY and (panel := _without_derived(named_panel(free))):
        return _around(panel, free)
    if len(family) < 2:
        is_varied = sum(len(column.levels) > 1 or column.part == "coder" for column in alike) > 1
        return [_whole_range(alike, free)] if is_varied else []
    names = [column.name for column in family]
    extra = [column for column in alike if column not in family and _may_join(column, family)]
    if named_facet(names):  # Rater is not one of Examinee1 to Examinee30
        extra = [column for column in extra if column.part != "coder" and "?" not in column.name]
    wider = [column for column in free if column in family or column in extra]
    blocks = [wider] if all(is_model(column.name, names) for column in extra) else [family, wider]
    for kin in families.values():  # such as the ratings beside their z-scores
        is_named = says(kin[0].name, "coder", "label") or not any(says(name, "coder", "label") for name in names)
        is_rival = len(kin) > 1 and is_named and facet_of(_names(kin)) in ("coder", None) and kin[0].is_like(kin[-1])
        if is_rival and not any(column in wider for column in kin):
            blocks.insert(0 if free.index(kin[0]) < free.index(wider[0]) else len(blocks), kin)
    return _without_rescalings([block for block in blocks if len(block) > 1])


def _is_long(columns: list[Profile], block: Block) -> bool:
    """Whether each row is one judgment, although some columns look alike."""
    rows = len(columns[0].codes)
    parts = [column.part for column in columns if column.levels]
    stems = Counter(stem_of(column.name) for column in block)
    coders = [c for c in columns if c.part == "coder" and len(c.levels) > 1 and stems[stem_of(c.name)] < 2]
    if named_facet(_names(block)) and len(block) > 2 and "label" not in parts and block[0].holds == "numbers":
        return False
    is_repeated = any(c.part == "occasion" and 1 < len(c.levels) < rows for c in columns)
    facet = facet_of(_names(block))
    are_unknown_measures = facet is None and not are_initials(_names(block)) and not all(c.is_whole for c in block)
    if is_repeated and (facet == "criterion" or (are_unknown_measures and block[0].is_measure)):  # each taken again
        return True
    if _are_criteria(columns, block):
        return any(not coder.is_unique for coder in coders)
    if any(not coder.is_unique for coder in coders):
        is_keyed = any(c.part == "item" and c.is_unique for c in columns) and all(c in block for c in coders)
        has_item = "item" in parts or max(stems.values()) < len(block)
        return has_item and not (is_keyed and "label" not in parts)
    people = [name for name in _names(block) if not is_model(name, _names(block))]
    is_family = len(people) > 1 and len(set(map(stem_of, people))) == 1
    are_named = sum(map(names_giver, _names(block))) > 1 and support(block) >= RELATED
    are_coders = (len(stems) == 1 or is_family or are_named) and facet == "coder"
    if are_coders or any(_is_id(column, columns) for column in columns):
        return False
    if parts.count("label") == 1:
        return True
    ids = [column for column in columns[:-1] if column.part != "aside"]
    fill = rows / np.prod([float(len(column.levels)) or 1.0 for column in ids])
    is_grid = len(ids) > 1 and crossed(ids, rows).size == rows and fill > 0.8
    return bool(is_grid and max(stems.values()) < 2 and crossed([c for c in ids if c not in block], rows).size < rows)


def _coder_side(pieces: dict[Profile, list[str]]) -> int:
    """Which half of headings such as r1_fluency names the coder. The columns of one criterion hold like values."""

    def evidence(side: int) -> tuple[bool, float]:
        firsts = {piece[1 - side]: column for column, piece in pieces.items()}
        are_alike = all(column.is_like(firsts[piece[1 - side]]) for column, piece in pieces.items())
        names = {piece[side] for piece in pieces.values()}
        marks = [2 * (role(n) == "coder") + (n[-1:].isdigit() or len(n) == 1 or n.isupper()) for n in names]
        return are_alike, float(np.mean(marks)) + 3 * (len(names) > _MANY) - (facet_of(sorted(names)) == "criterion")

    return max((0, 1), key=evidence)


def _grid(columns: list[Profile], unseen: Sequence[str]) -> tuple[str, Block] | None:
    """The pattern of headings such as r1_fluency, and its columns. Only coders who are named may leave gaps in it."""
    for mark in [*"_. -", *repeat_marks(_names(columns))]:
        most = np.inf if len(columns) > _MANY and all(mark in column.name for column in columns) else 1
        pieces = {c: c.name.rsplit(mark, 1) for c in columns if 0 < c.name.count(mark) <= most}
        pairs = [*pieces.values(), *(name.rsplit(mark, 1) for name in unseen if 0 < name.count(mark) <= most)]
        sizes = [len({pair[side] for pair in pairs}) for side in (0, 1)]
        if not pieces or min(sizes) < 2:
            continue
        side = _coder_side(pieces)
        coders = {pair[side] for pair in pairs}
        are_named = all(coder_in(name) or says(name, "given name") or are_initials([name]) for name in coders)
        is_shared = max(sizes) < len(pairs) and are_named and not any(map(str.isdigit, coders))
        is_full = sizes[0] * sizes[1] == len(pairs)
        may_have_gaps = is_shared and all(are_repeats([pair[1 - side]]) or coder_in(pair[side]) for pair in pairs)
        if not (is_full or may_have_gaps):
            continue
        criteria = {piece[1 - side] for piece in pieces.values()}
        if any(part_of(name) in ("coder", "item") for name in criteria):
            continue
        facets = ["{coder}", "{occasion}" if are_repeats(criteria) or are_repeats([mark]) else "{criterion}"]
        return mark.join(facets[::-1] if side else facets), list(pieces)
    return None


def wide_layout(columns: list[Profile], block: Block, facet: str) -> Given:
    """The options of `read` under which each column of the block is one level of the facet."""
    keep = [column.name for column in columns if column not in block]
    taken = [name.casefold() for name in keep] or ["item"]  # with no other column, the rows are numbered as items
    if facet != "coder":
        facet = next(name for name in (facet, "question", "heading") if name not in taken)
    return {"wide": facet, "keep": keep}


def _ask_which_block(layouts: dict[tuple[Profile, ...], Given]) -> NoReturn:
    answers = {f"the labels are in {join(map(_short, block), most=6)}": layout for block, layout in layouts.items()}
    ask("columns", "Several sets of columns look like judgments. Which holds the labels?", answers)


def _are_positions(block: Block) -> bool:
    """Whether two columns of numbers run as starts and ends do."""
    if len(block) != 2 or block[0].numbers is None or block[1].numbers is None:
        return False
    return len(block[0].codes) >= _FEWEST_ROWS and bool(np.all(block[0].numbers < block[1].numbers))


def _row_names(columns: list[Profile], block: Block) -> list[Profile]:
    """The columns beside the block that say what each row is about."""
    beside = [column for column in columns if column not in block and len(column.levels) > 1]
    return [c for c in beside if c.part == "item" or (c.part is None and c.is_unique and not c.is_measure)]


def _as_rated(columns: list[Profile], block: Block, facet: str = "item") -> Given:
    """The reading in which each column is a thing that was rated."""
    has_items = any(column.part == "item" for column in _row_names(columns, block))
    layout = wide_layout(columns, block, "object" if has_items and facet == "item" else facet)
    return {**layout, "object": [layout["wide"]]}


def _as_repeats(columns: list[Profile], block: Block) -> Given:
    """The reading in which the columns repeat one measurement of whatever each row stands for."""
    layout = wide_layout(columns, block, "occasion")
    rows = len(block[0].codes)
    ids = [column for column in columns if column not in block and not column.is_measure]
    for size in range(1, min(len(ids), _MOST_KEYS) + 1):
        if crossed(ids[:size], rows).size == rows:
            return layout if size == 1 else {**layout, "object": _names(ids[:size])}
    return layout


def _has_long_keys(columns: list[Profile], block: Block) -> bool:
    """Whether ids that recur tell the rows apart together, and one of them may say who filled the row in."""
    rows = len(block[0].codes)
    beside = [c for c in columns if c not in block and not (c.is_measure or c.is_clock or c.part in ("aside", "label"))]
    ids = [column for column in beside if 1 < len(column.levels) <= rows / 2]
    if any(column.is_unique and column.part == "item" for column in beside):
        return False
    items = [column for column in ids if column.part == "item"]
    return crossed(items, rows).size < _KEYED * rows <= crossed(ids, rows).size


def _are_criteria(columns: list[Profile], block: Block) -> bool:
    """Whether several like scores under unknown terms stand beside the ids of a long table."""
    names = _names(block)
    are_scores = len(block) > 2 and block[0].numbers is not None and all(c.part != "label" for c in columns)
    return are_scores and facet_of(names) is None and are_terms(names) and _has_long_keys(columns, block)


def _is_part_of_form(free: list[Profile], block: Block) -> bool:
    """Whether like columns of text are only some of the answers in a coder's file, so that each is a variable."""
    others = [c for c in free if c not in block and 1 < len(c.levels) <= _MANY and not c.is_prose]
    return (block[0].numbers is None and len(others) > 1) or any(column.is_prose for column in block)


def _ask_about_repeats(columns: list[Profile], block: Block) -> None:
    """Stop if several of the columns name the same coder, so that they cannot each be one."""
    own: dict[str, Block] = defaultdict(list)
    for column in block:
        own[coder_in(column.name) or column.name].append(column)
    most = max(own.values(), key=len)
    if len(most) < 2:
        return
    firsts = [kin[0] for kin in own.values()]
    answers = {}
    if len(firsts) > 1:
        answers[f"you want to compare the coders, in {join(_names(firsts), most=4)}"] = wide_layout(
            columns, firsts, "coder"
        )
    listed = join(_names(most), most=4)
    answers[f"{listed} are one coder's repeats"] = wide_layout(columns, most, "occasion")
    answers[f"{listed} are one coder's criteria"] = wide_layout(columns, most, "criterion")
    answers["each column is a different coder"] = wide_layout(columns, block, "coder")
    ask("same_coder", f"{quoted(_names(most), most=3)} seem to name the same coder. What do you want?", answers)


def _readings(columns: list[Profile], block: Block, has_coders: bool) -> dict[str, Given]:
    """What a block may stand for, the likeliest first. There is one reading where the evidence settles it."""
    names = _names(block)
    facet = facet_of(names)
    row_names = _row_names(columns, block)
    are_numbers = block[0].numbers is not None
    are_unknown_in_files = has_coders and facet is None and (row_names or len(block) <= _MANY)
    if are_unknown_in_files or _are_criteria(columns, block):
        return {"": wide_layout(columns, block, "criterion")}
    if has_coders or any(c.part == "coder" and len(c.levels) > 1 and c not in block for c in columns):
        return {"": wide_layout(columns, block, "item" if facet in ("coder", None) else str(facet))}
    if facet in ("item", "question") and not are_numbers and all(map(_names_respondents, row_names)):
        return {"": _as_rated(columns, block, "question")}
    if facet:
        return {"": wide_layout(columns, block, facet)}
    if shared_word(names) and len(block) == 2 and len(block[0].values) > _MANY:
        return {"": _as_repeats(columns, block)}

    coders = {"each column is a coder": wide_layout(columns, block, "coder")}
    criteria = {"each column is a criterion, or a question of a test": wide_layout(columns, block, "criterion")}
    rated = {"each column is a person or thing that was rated": _as_rated(columns, block)}
    across, down = agreement(block)
    is_broad = len(block) > max(_MANY, len(block[0].codes))
    if is_broad and not row_names and down > across + _CLEARLY:
        return rated
    if is_broad and any(says(column.name, "material") for column in row_names) and across >= AGREE:
        return coders | rated | criteria
    if is_broad:
        return rated | coders | criteria
    if not are_initials(names) and _has_long_keys(columns, block):
        return coders | criteria if across >= AGREE else criteria | coders
    has_only_items = len(columns) == len(block) + 1 and any(says(column.name, "material") for column in row_names)
    if has_only_items and len(block) <= _MANY and (shared_word(names) or across > down):  # poor coders are coders too
        return coders
    is_evident = not are_functions(block) and (across >= AGREE and across > down if are_numbers else across >= RELATED)
    if are_initials(names) or (is_evident and len(columns) <= _AMONG * len(block)):
        return coders
    if len(block) > _MANY and down > across:
        return rated | criteria | coders
    return coders | criteria | (rated if len(block) > 2 else {})


def _names_respondents(column: Profile) -> bool:
    return column.part is None or says(column.name, "respondent") or words_of(column.name) == ("id",)


def _grid_layout(columns: list[Profile], pattern: str, block: Block, has_coders: bool) -> Given:
    """The layout for headings in two parts. Very many names with no column of items beside them are the items."""
    layout = wide_layout(columns, block, pattern)
    mark = re.split("[{}]", pattern)[2]
    names = sorted({column.name.rsplit(mark, 1)[pattern.endswith("{coder}")] for column in block})
    if has_coders:
        return {**layout, "wide": pattern.replace("{coder}", "{system}")}
    if facet_of(names) == "coder" or are_initials(names):
        return layout
    rated = {**layout, "wide": pattern.replace("{coder}", "{object}"), "object": ["object"]}
    if len(names) > _MANY and not _row_names(columns, block):
        return rated
    if shared_word(names) and not named_facet(names):
        return layout
    listed = join(names, most=3)
    answers = {f"{listed} are coders": layout, f"{listed} are what was rated": rated}
    ask("block", f"No heading says what {quoted(names, most=3)} are. Are they coders, or the things rated?", answers)


def coders_in_rows(table: Table, keep: Sequence[str], given: Given) -> Given:
    """The keywords `item` and `coder`, where a wide table's columns are what is measured and its rows are people."""
    measured = arguments.names(given.get("object"))
    if len(measured) != 1 or measured[0] not in table.headings or given.keys() & {"design", "item", "coder"}:
        return {}
    rows = len(table.frame)
    headings = [profile(table, name) for name in table.headings]
    kept = [profile(table, name) for name in keep]
    if any(c.part == "coder" or (c.part == "item" and not _names_respondents(c)) for c in kept):
        return {}
    keys = [column.name for column in kept if crossed([column, *headings], rows).size == rows]
    by = {"by": "criterion"} if "criterion" in table.headings else {}
    return {"item": measured[0], "coder": keys[0] if keys else "item", **by}


def files_are_coders(table: Table, columns: list[Profile]) -> bool:
    """Whether stacked files or sheets are named after people, and no heading says that the coders are within them."""
    if table.stacked is None or any(column.part == "coder" for column in columns):
        return False
    files = profile(table, table.stacked)
    headings = [column.name for column in columns if may_judge(column, columns)]
    if len(headings) < 2 or facet_of(headings) == "coder" or are_initials(headings):
        return False
    people = [name for name in files.levels if names_someone(name) or says(name, "coder", "user")]
    ids = [column for column in columns if column.name not in headings and column.part != "aside"]
    is_aligned = any(not column.is_unique for column in ids) if ids else np.ptp(np.bincount(files.codes)) == 0
    return bool(is_aligned and 2 * len(people) > len(files.levels))


def layout_of(columns: list[Profile], unseen: Sequence[str], may_be_wide: bool, has_coders: bool) -> Given:
    """The options of `read` that make the table long, and `object` if the layout shows it.

    `unseen` head the columns with no profile. `has_coders` says that each coder has a file or sheet.
    """
    if sum(column.part != "summary" for column in columns) < 2:
        return {}
    if _holds_lists(columns):
        return {"layout": "lists"}
    if count := _count_column(columns):
        return {"count": count}
    free = [column for column in columns if may_be_wide and may_judge(column, columns)]
    givers = _coders_names(free)
    free = [column for column in free if column not in givers]
    blocks = _blocks(free)
    if len(blocks) == 1 and len(blocks[0]) == len(givers):
        return wide_layout(columns, blocks[0], "coder")
    if not blocks or _is_long(columns, blocks[0]):
        return {}
    if has_coders and _is_part_of_form(free, blocks[0]):
        return {}
    grid = _grid([column for column in free if not column.is_prose], unseen) or _grid(blocks[0], unseen)
    paired = [] if has_coders else _without_rescalings(variables(free))
    if grid and all(column in grid[1] for block in (blocks[0], *paired) for column in block):
        return _grid_layout(columns, *grid, has_coders)
    if len(paired) > 1:
        _ask_which_block({tuple(block): wide_layout(columns, block, "coder") for block in paired})
    if len(blocks) > 1:
        _ask_which_block({tuple(b): next(iter(_readings(columns, b, has_coders).values())) for b in blocks})

    [block] = blocks
    names = _names(block)
    readings = _readings(columns, block, has_coders)
    layout = next(iter(readings.values()))
    if layout["wide"] == "coder":
        _ask_about_repeats(columns, block)
    if layout["wide"] == "coder" and any(says(name, "coder", "person", "label") for name in names):
        return layout
    if layout["wide"] == "coder" and _are_positions(block):
        text = (
            f"In every row {quote(names[1])} is above {quote(names[0])}, as an end is above its start. If these are "
            "spans, name the columns doc, coder, start, end and label. Are they two coders?"
        )
        ask("positions", text, {"they are two coders' scores": layout})
    unknown = f"No heading says what columns such as {quoted(map(_short, block[:3]))} are."
    if len(readings) > 1:
        ask("block", f"{unknown} Are they coders, criteria, or the things rated?", readings)
    if layout["wide"] == "coder" and not any(column.part == "item" for column in columns):
        turned = wide_layout(columns, block, "item")
        answers = {"each column is a coder": layout, f"each row is a coder, of {plural(turned['wide'])}": turned}
        ask("direction", f"{unknown} Where are the coders?", answers)
    return layout


def _short(column: Profile) -> str:
    return shorten(column.name, _LONGEST_HEADING, placeholder="...") if " " in column.name else column.name
