"""The reading of a long table of ratings, step by step: its labels, its design, their scale, and each facet's part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, Note
from gtheory.core.questions import OpenQuestions, Question, merged
from gtheory.core.wording import join, quote, quoted
from gtheory.data import evidence
from gtheory.data.alpha import quick_alpha
from gtheory.data.coding import Coding
from gtheory.data.observations import read_ids
from gtheory.design.design import Design
from gtheory.design.lattice import Lattice
from gtheory.design.partitions import Layout, Partition
from gtheory.design.roles import noun_of, part_of, role, says, words_of
from gtheory.io.layouts import reshape
from gtheory.io.selection import select
from gtheory.io.table import Table
from gtheory.reading import judgments, subjects
from gtheory.reading.columns import Profile, crossed, profile, profiles, split_by
from gtheory.reading.doubts import Given, ask
from gtheory.reading.facets import Parts, facets_and_labels, judged, parts_of, verdict_rows
from gtheory.reading.headings import shared_word
from gtheory.reading.judgments import MOST_PARTS, ask_among
from gtheory.reading.measurement import with_object_and_coder
from gtheory.reading.reading import OF_CODING, ColumnRole, Form, Reading, coding_of
from gtheory.reading.scales import holds_classes, holds_sets, scale_question, with_all_steps
from gtheory.reading.structure import NO_ROLES, Structure, structure_of

_OF_VALUES = ("where", "exclude", *OF_CODING, "duplicates")
_LONGEST_NAME = 60  # characters, past which a heading is what was asked and names no facet; a convention
_DISTINCT = 0.8  # of a wide table's rows, which if their keys differ show that no repeats were planned; a convention
_OFTEN = 10  # uses of a value, from which its presence or absence is no chance; a convention
_SHARED = 0.4  # alpha on how a cell's repeats differ, from which they are not of the same thing; a convention
_FEWEST_REPEATS = 100  # rows, from which that alpha is no chance; a convention
_OF_EXPORTS = {"label": "value", "unused": "aside"}
_NAMES_COLUMNS = {"item": "item", "coder": "coder", "by": "criterion", "score": "value"}


def _names(table: Table, given: Given, key: str) -> list[str]:
    """The columns that a keyword names, as the table spells them."""
    names = arguments.names(given.get(key)) if key == "item" else arguments.listed(given.get(key))
    return [str(table.column(name).name) for name in names]


def _are_out_of_step(table: Table, items: list[Profile]) -> bool:
    """Whether stacked files hold the same items at different places, so that the rows' numbers do not match them."""
    keys = [column for column in items if column.name != table.stacked]
    if table.stacked is None or not keys:
        return False
    rows = len(table.frame)
    cells = crossed(keys, rows)
    is_shared = cells.size < _DISTINCT * cells.cross(profile(table, table.stacked).cells).size
    places = profile(table, "item").cells
    return is_shared and cells.size > _DISTINCT * places.size and places.cross(cells).size > places.size


def _wide_parts(table: Table, columns: list[Profile], keep: Sequence[str]) -> Parts:
    """What the columns of a table that was wide are known to hold. `keep` are those that stood beside the scores."""
    rows = len(table.frame)
    headings = [column for column in columns if column.name in table.headings]
    beside = [column for column in columns if column not in headings and column.name != "score"]
    known: dict[str, str | None] = {column.name: "aside" for column in beside if column.part == "label"}
    known |= {column.name: "aside" for column in beside if "?" in column.name or len(column.name) > _LONGEST_NAME}
    known["score"] = "value"
    known |= {column.name: "item" for column in headings if column.name in ("question", "heading")}
    kept = [column for column in beside if column.name != "item" or "item" in map(str.casefold, keep)]
    is_numbered = len(kept) < len(beside)  # no column told the rows apart
    keys = [c for c in kept if c.part != "summary" and crossed([c, *headings], rows).size == rows]
    items = [column for column in kept if column.part == "item"]
    if "coder" not in table.headings and role(headings[0].name) != "coder":
        has_people = any(column.part == "coder" and len(column.levels) > 1 for column in kept)
        are_items = known.get(headings[0].name, headings[0].part) == "item"
        if keys and not (has_people or items):
            known[keys[0].name] = "coder" if are_items and headings[0].name in ("item", "question") else "item"
        is_idle = is_numbered and (has_people or keys or _are_out_of_step(table, items))
        return known | ({"item": "aside"} if is_idle else {})
    if keys and crossed([*items, *headings], rows).size < rows:
        known[min(keys, key=lambda column: (column.part == "aside", column.is_prose)).name] = "item"
    if not is_numbered:
        return known
    names = [column.name for column in items if words_of(column.name)[-1] not in ("token", "text")]
    ids = [column for column in items if column.name in names and column.name != table.stacked]
    if gapped := [column.name for column in ids[:1] if rows - column.blank < _DISTINCT * rows]:
        raise DataError(
            f"{quote(gapped[0])} is blank in many rows, so one cannot tell which rows belong together. "
            "Fill in every row, or add a column of item ids."
        )
    if names and crossed([*ids, *headings], rows).size < _DISTINCT * rows:
        answers = {
            "each row is an item of its own": _crossing(["item"], headings),
            f"rows with the same {names[0]} are repeats": {**_crossing(names, headings), "duplicates": "replicates"},
        }
        ask("rows", f"Some rows have the same {quote(names[0])}. Is each row an item of its own?", answers)
    return known | {column.name: "aside" for column in kept}


def _repeated_keys(table: Table, columns: list[Profile], parts: Parts, facets: Sequence[str]) -> list[Note]:
    """Say so, where a wide table's rows are its items although a few of them have the same id or text."""
    if "coder" not in table.headings or set(facets) - set(table.headings) != {"item"}:
        return []
    rows = len(table.frame)
    headings = [column for column in columns if column.name in table.headings]
    keys = [column for column in columns if column.part == "item" and parts[column.name] == "aside"]
    if not keys or not _DISTINCT * rows <= crossed([*keys, *headings], rows).size < rows:
        return []
    return [Note("rows", f"A few rows have the same {quote(keys[0].name)}, and each is an item of its own.")]


def _crossing(items: Sequence[str], headings: list[Profile]) -> Given:
    """Keywords that cross these items with the facets that a wide table's headings stand for."""
    criteria = [column.name for column in headings if column.part == "criterion"]
    facets = [*items, *(column.name for column in headings if column.name not in criteria)]
    design = Lattice.crossed(facets).text()
    return {"design": design} | ({"by": criteria[0]} if criteria else {})


def _ask_for_part(facet: Profile, why: str) -> NoReturn:
    answers = {
        f"you want the rows where {facet.name} is {level}": {"where": {facet.name: level}} for level in facet.levels
    }
    text = f"The values of {quote(facet.name)} need separate analyses, as {why}. Which do you want?"
    ask_among("part", text, answers, "where")


def _scales_differ(label: Profile, facet: Profile) -> bool:
    """Whether the labels at one level of the facet are over five times as far apart as those at another."""
    if label.numbers is None or len(facet.levels) > MOST_PARTS:
        return False
    groups = pd.Series(label.numbers).groupby(facet.codes)
    spans = groups.max() - groups.min()
    return bool(spans.max() > 5 * spans[spans > 0].min())


def _structure(
    table: Table, facets: list[Profile], label: Profile, others: list[Profile], parts: Parts, given: Given
) -> Structure:
    """The caller's design, or else the one that the facets show."""
    if "design" in given:
        return Structure(Design(given["design"])._lattice, {"by": given["by"]} if "by" in given else {})
    if not facets:
        raise DataError(NO_ROLES)
    criteria = [facet for facet in facets if parts[facet.name] == "criterion" and len(facet.levels) > 1]
    criteria.sort(key=lambda facet: facet.name != given.get("by"))
    for facet in facets:
        if parts[facet.name] == "scheme" and _scales_differ(label, facet):
            _ask_for_part(facet, "their scales differ")
    if len(criteria) > 1:
        _ask_for_part(criteria[1], f"each {criteria[0].name} is already analysed apart")
    return structure_of(table, facets, label, others, parts, given)


def _heading(table: Table, label: Profile, columns: list[Profile]) -> str:
    """The file's own heading for the labels. A wide table has one only if all its headings say that they are scores."""
    if not (table.label_is_score and label.name in ("score", "label")):
        return label.name
    headings = [level for column in columns if column.name in table.headings for level in column.levels]
    return headings[0] if headings and all(says(heading, "amount") for heading in headings) else ""


def _stop(questions: Sequence[Question], table: Table, by: Profile | None, reading: Reading) -> NoReturn:
    """Stop at the questions on one part of the table, with answers that suit the other parts too."""
    if by:
        fitted = with_all_steps(questions, profile(table, reading.score[0]), reading.values)
        questions = fitted or _ask_for_part(by, "their labels are not steps of one scale")
    raise OpenQuestions(questions)


def _scale(table: Table, by: Profile | None, reading: Reading, heading: str, given: Given) -> bool:
    """Whether the labels are classes. It asks what they leave open, and for one group if the groups differ."""
    kinds = set()
    asked: list[Question | None] = []
    item = reading.item if reading.coder else reading.item[:1]
    for group in split_by(table, by):
        label = profile(group, reading.score[0])
        units = crossed([profile(group, name) for name in item], len(group.frame))
        kinds.add(holds_classes(group, label, given))
        asked.append(scale_question(label, units, heading, given))
    codes = {question and question.code for question in asked}
    if by and (len(kinds) > 1 or (len(codes) > 1 and codes != {None, "numbers"})):
        _ask_for_part(by, "they hold different kinds of values")
    if question := next(filter(None, asked), None):
        _stop([question], table, by, reading)
    return kinds.pop()


def _require_true_repeats(label: Profile, facets: list[Profile], coder: str | None) -> None:
    """Refuse repeats on whose differences the coders agree, since these are different things that lack an id."""
    rows = len(label.codes)
    cells = crossed(facets, rows)
    if coder is None or label.numbers is None or rows - cells.size < _FEWEST_REPEATS:
        return
    scores = pd.Series(label.numbers).groupby(cells.codes)
    departures = np.where(cells.counts[cells.codes] > 1, label.numbers - scores.transform("mean"), np.nan)
    turns = scores.cumcount().to_numpy()
    items = [facet for facet in facets if facet.name != coder]
    units = crossed(items, rows).cross(Partition.of(turns, int(turns.max()) + 1))
    is_compared = units.sums(np.isfinite(departures))[units.codes] > 1
    if is_compared.sum() >= _FEWEST_REPEATS and (quick_alpha(units, departures) or 0) > _SHARED:
        raise DataError(
            f"Several rows have the same {quoted(facet.name for facet in facets)}, but they seem to be about different "
            "things: the coders agree on which of them score higher. Add a column of ids that tells them apart. "
            "If they are repeats of one judgment, give `duplicates` as replicates."
        )


def _ask_about_code(label: Profile, by: Profile, coding: Coding) -> None:
    """Ask about a 0 or -1 that is common in some criteria, while others on the same scale start at 1."""
    label = label.without(coding.missing)
    values = label.values
    if label.numbers is None or not label.is_whole or "edge_code" in coding.accept or coding.order:
        return
    if not 3 < len(values) <= MOST_PARTS or values[0] not in (0, -1) or values[1] != 1:
        return
    uses = pd.crosstab(by.codes, label.numbers).drop(index=-1, errors="ignore")
    uses = uses[uses[values[-1]] > 0]
    starts_at_one = (uses[values[0]] == 0) & (uses[1] >= _OFTEN)
    has_code = uses[values[0]] >= np.maximum(_OFTEN, uses[1])
    if starts_at_one.any() and has_code.any():
        code = f"{values[0]:g}"
        holders = quoted((by.levels[place] for place in uses.index[has_code]), most=3)
        others = quoted((by.levels[place] for place in uses.index[starts_at_one]), most=3)
        text = f"{code} is common in {holders}, but the scores in {others} start at 1. Is it a score?"
        answers: dict[str, Given] = {
            f"{code} means no answer": {"missing": [code]},
            f"{code} is a real answer": {"accept": ["edge_code"]},
        }
        ask("edge_code", text, answers)


def _role(column: Profile, reading: Reading, parts: Parts, named: Sequence[str]) -> ColumnRole:
    """A column's role in the reading, and the reason for it. `named` are the columns that the caller named."""
    name = column.name
    facets = Design(reading.design).facets if reading.design else ()
    if name in reading.score:
        role = "label" if reading.is_label else "score"
        reason = "it varies among the judgments of one item"
    elif name == reading.by:
        role = "criterion"
        reason = "each of its values is a question of its own"
    elif name in facets:
        role = "coder" if name == reading.coder else "item" if name in reading.object else "facet"
        reason = "it tells the judgments apart"
    elif column.is_clock or column.is_counter:
        return ColumnRole(name, "unused", "it holds times" if column.is_clock else "it numbers the rows")
    elif parts[name] in ("aside", "summary"):
        return ColumnRole(name, "unused", "it describes the judgments, or sums them up")
    else:
        return ColumnRole(name, "unused", "it is not needed to tell the judgments apart")
    if name in named:
        return ColumnRole(name, role, "you named it")
    if reading.table.headings and name in (*reading.table.headings, "score"):
        return ColumnRole(name, role, f"it holds the {'cells' if name == 'score' else 'headings'} of the wide table")
    return ColumnRole(name, role, "its heading says so" if column.part else reason)


def _form(reading: Reading) -> Form:
    others = [facet for facet in Design(str(reading.design)).facets if facet not in reading.object]
    if reading.by and part_of(reading.by) == "criterion" and not reading.is_label:
        return "rubric"
    if len(others) == 1 and role(others[0]) == "occasion":
        return "test-retest"
    return "wide ratings" if reading.table.headings else "long ratings"


def _nouns(reading: Reading, columns: list[Profile]) -> dict[str, str]:
    """What to call each facet. Coders headed Nurse 1, Nurse 2 and so on are nurses."""
    facets = [*Design(str(reading.design)).facets, *filter(None, [reading.by])]
    nouns = {facet: noun_of(facet) for facet in facets}
    nouns |= {facet: "system" for facet in facets if subjects.abridges_system(facet)}
    if reading.object == (reading.table.stacked,) and subjects.are_models(reading.table, reading.object[0]):
        nouns[reading.object[0]] = "system"
    for column in columns:
        if column.name == "coder" and "coder" in reading.table.headings:
            word = shared_word(column.levels) or ""
            nouns["coder"] = word if says(word, "coder", "user") else "coder"
    is_distinct = len(set(nouns.values())) == len(nouns)
    return nouns if is_distinct else {facet: " ".join(words_of(facet)) or facet for facet in facets}


def _known_parts(start: Reading, table: Table, columns: list[Profile], keep: Sequence[str], given: Given) -> Parts:
    """What the tool, the layout and the caller say that the columns hold."""
    known: dict[str, str | None] = {one.column: _OF_EXPORTS.get(one.role, one.role) for one in start.columns}
    if table.headings:
        known |= {"score": "value"} if given.keys() & {"design", "item"} else _wide_parts(table, columns, keep)
    if "score" in given:
        known = {name: "aside" if part == "value" else part for name, part in known.items()}
    if "item" in given:  # no other column is part of the item
        known |= {column.name: "aside" for column in columns if column.part not in (None, "label", "coder")}
    for name in _named_facets(table, given):
        known[name] = part_of(name) if part_of(name) in ("item", "coder", "slot") else "group"
    return known | {name: part for key, part in _NAMES_COLUMNS.items() for name in _names(table, given, key)}


def _named_facets(table: Table, given: Given) -> list[str]:
    """The columns that the caller named as facets."""
    design = Design(given["design"]).facets if "design" in given else ()
    names = [name for key in ("item", "coder", "by") for name in _names(table, given, key)]
    return [*names, *(str(table.column(facet).name) for facet in design)]


def _stop_at_evidence(
    table: Table, by: Profile | None, reading: Reading, facets: Sequence[str], asked: Sequence[Question]
) -> None:
    """Stop at any evidence against the reading, unless it is among the questions `asked`."""
    item = [facet for facet in facets if facet != reading.coder]
    coding = coding_of(reading.values)
    for group in split_by(table, by)[:MOST_PARTS]:
        questions = evidence.questions(group, item, reading.coder, reading.score[0], coding)
        if new := [question for question in questions if question not in asked]:
            _stop(new, table, by, reading)


def _read_jointly(start: Reading, options: Given, given: Given, asked: Sequence[Question]) -> Reading:
    """Read the table with several columns of judgments put under one another, as `options` say."""
    layout = {key: options[key] for key in ("wide", "keep")}
    long = reshape(start.table, layout["wide"], None, None, layout["keep"])
    chosen = select(long, given.get("where"), given.get("exclude"))
    start = replace(start, table=long, layout={**start.layout, **layout})
    return read_ratings(start, chosen, layout["keep"], {**given, **options}, asked)


def _is_split(stop: OpenQuestions) -> bool:
    return any(question.code == "part" for question in stop.questions)


def _share_a_page(start: Reading, options: Given, given: Given, asked: Sequence[Question]) -> bool:
    """Whether columns that are put together so can be analysed together."""
    try:
        _read_jointly(start, options, given, asked)
    except OpenQuestions as stop:
        return not _is_split(stop)
    except DataError:
        return False
    return True


def _read_several(
    start: Reading,
    labels: list[Profile],
    columns: list[Profile],
    items: Partition,
    parts: Parts,
    given: Given,
    asked: Sequence[Question],
) -> Reading:
    """Read several columns of judgments onto one page. It asks if that is in doubt, or for another analysis."""
    has_coders = "coder" in parts.values()
    whole = judgments.together(labels, columns, has_coders, given)
    strays = judgments.strays(labels, items) if has_coders else []
    if whole and "analysis" not in given and not (strays or judgments.may_be_levels(labels)):
        try:
            return _read_jointly(start, next(iter(whole.values())), given, asked)
        except OpenQuestions as stop:
            if not _is_split(stop):
                raise
    joint = judgments.joint_answers(labels, columns, has_coders, given)
    if strays:
        rest = judgments.together([label for label in labels if label not in strays], columns, has_coders, given)
        but = join((label.name for label in strays), most=3)
        joint = {f"{text}, without {but}": options for text, options in rest.items()} | joint
    answers = {text: options for text, options in joint.items() if _share_a_page(start, options, given, asked)}
    judgments.ask_for_label("label", labels, answers)


def _coder_and_items(lattice: Lattice, cells: Layout, parts: Parts, given: Given) -> tuple[str | None, list[str]]:
    """The facet that the headings or the caller show to be the coders, and those that say what they judged."""
    sizes = {facet: cells.of(facet).size for facet in lattice.named}
    givers = [facet for facet in lattice.named if parts[facet] in ("coder", "slot")]
    coder = max(givers, key=lambda facet: (facet == given.get("coder"), sizes[facet]), default=None)
    groups = subjects.coder_groups(lattice, sizes, coder)
    return coder, [facet for facet in lattice.named if facet not in groups and parts[facet] in ("item", None)]


def read_ratings(start: Reading, table: Table, keep: Sequence[str], given: Given, asked: Sequence[Question]) -> Reading:
    """Complete a reading whose layout is settled, or stop at the next question.

    `table` has the rows that were chosen, and `keep` names the columns that stood beside a wide table's scores.
    """
    named = [*_named_facets(table, given), *_names(table, given, "score")]
    columns = profiles(table)
    parts = parts_of(columns, _known_parts(start, table, columns, keep, given))
    guessed, labels, choices = facets_and_labels(columns, parts, given)
    if len(labels) > 1:
        return _read_several(start, labels, columns, judged(guessed, parts), parts, given, asked)
    [label] = labels
    is_told = "design" in given or given.keys() >= {"item", "coder"}
    facets = [c for c in columns if c is not label and (c.name in named or (c in guessed and not is_told))]
    given = dict(given)
    if "by" in given:
        given["by"] = str(table.column(given["by"]).name)

    # The design is that of the rows which hold a label.
    labelled = table
    if holds_sets(label, given):
        given["scale"] = "multilabel"
    elif 0 < label.blank < len(table.frame):
        labelled = table.take(np.flatnonzero(label.codes >= 0))
    own = {column.name: column for column in (columns if labelled is table else profiles(labelled))}
    spare = [column for column in columns if column is not label and column not in facets]
    left_over = [own[column.name] for column in spare if parts[column.name] != "label"]
    is_open = not (is_told or "duplicates" in given)
    unchosen = [column for column in spare if column.name not in (given.get("where") or {})]
    if is_open and (verdicts := verdict_rows(facets, unchosen)):
        return read_ratings(start, select(table, None, verdicts), keep, merged(given, {"exclude": verdicts}), asked)
    structure = _structure(labelled, [own[c.name] for c in facets], own[label.name], left_over, parts, given)
    lattice = structure.lattice

    cells = Layout(lattice, read_ids(labelled, lattice.named)[0])
    levels = {facet: cells.facets[facet].size for facet in lattice.named}
    parts = {facet: parts[str(table.column(facet).name)] for facet in lattice.named} | dict(parts)
    coder, items = _coder_and_items(lattice, cells, parts, given)
    if is_open and any(note.code == "repeats" for note in structure.choices):
        _require_true_repeats(own[label.name], [own[facet.name] for facet in facets], coder)

    is_free = not (given.keys() | structure.options.keys()) & {"design", "object", "fixed", "drop", "by"}
    schemes = subjects.likely_schemes(levels) if is_free and len(levels) > 2 else []
    if schemes and holds_classes(labelled, own[label.name], given):  # each has classes of its own
        lattice = lattice.without(schemes[0])
        given["by"] = schemes[0]
    given = structure.options | given
    by = own[given["by"]] if "by" in given else None
    if by:
        _ask_about_code(own[label.name], by, coding_of(given))
    choices += _repeated_keys(table, columns, parts, lattice.named)
    reading = replace(
        start,
        values={key: given[key] for key in _OF_VALUES if key in given},
        score=(label.name,),
        item=tuple(facet for facet in items if facet in lattice.named),
        coder=coder,
        by=given.get("by"),
        options={key: given[key] for key in ("method", "drop") if key in given},
        choices=() if "design" in given else (*choices, *structure.choices),
        notes=tuple(structure.notes),
    )

    # Last come the questions on the values, and then the one on what is measured.
    _stop_at_evidence(table, by and profile(table, by.name), reading, lattice.named, asked)
    heading = _heading(table, label, columns)
    is_label = _scale(labelled, by, reading, heading, given)
    if is_label and len(own[label.name].levels) > limits.REML_CATEGORIES and "method" in structure.options:
        reading = replace(reading, options={key: value for key, value in reading.options.items() if key != "method"})
    reading = with_object_and_coder(replace(reading, is_label=is_label), labelled, lattice, levels, given)
    roles = {one.column: one for one in reading.columns}
    return replace(
        reading,
        form=start.form or _form(reading),
        columns=tuple(roles.get(column.name) or _role(column, reading, parts, named) for column in columns),
        nouns=_nouns(reading, columns),
    )
