"""Benchmark results: systems by questions, with a score and nobody who judged. The systems are what is measured."""

import re
from dataclasses import replace

import numpy as np

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote
from gtheory.data.alpha import quick_alpha
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Partition
from gtheory.design.roles import is_examinee, noun_of, says, stems, words_of
from gtheory.io.numbers import TRUTH
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import OF_ANY_FORM, Roles, Sheet, design_of, which_column
from gtheory.reading.reading import Reading
from gtheory.reading.subjects import may_be_model

_SYSTEMS = {"model", "llm", "system", "agent", "checkpoint", "algorithm"}
_OUTCOMES = {"correct", "acc", "accuracy", "pass", "passed", "solved", "resolved", "success", "reward", "em", "match"}
_OUTCOMES |= {"f", "bleu", "rouge", "chrf", "wer"}
_SETS = {"task", "benchmark", "dataset"}  # which may be questions, or hold many
_QUESTIONS = {"question", "problem", "q", *_SETS}
_GROUPINGS = {"subject", "topic", "category", "domain", "subset", *_SETS}
_COSTS = {"latency", "cost", "price", "token", "time", "duration", "second", "length"}
_SETTINGS = {"temperature", "temp", "shot", "top", "max"}
_EVEN = 0.9  # of the cells, which have one size where a column was part of the plan
_CLEARLY = 3  # standard errors of a correlation
_LIKELY = 2  # and of a difference between two
_MOST_LABELS = 12  # in a column of classes or ratings
WORDINGS = {"prompt", "template", "wording", "variant", "format", "paraphrase"}
RUNS = {"seed", "run", "trial", "epoch", "attempt", "repeat", "rep"}
_UNNAMED_MODEL = re.compile(r"(?i)(model|system|llm)(?![a-z]{2})")  # as model_1 and SystemB start


def _is_headed_as(column: Profile, nouns: set[str]) -> bool:
    """Whether the heading's last word, apart from "id" and the like, is one of these."""
    words = [word for word in words_of(column.name) if not says(word, "id")]
    return bool(words) and words[-1] in nouns


def _names_systems(column: Profile) -> bool:
    return _is_headed_as(column, _SYSTEMS) and len(column.levels) > 1 and not column.blank


def _is_share(column: Profile) -> bool:
    return bool(len(column.values)) and column.values[0] >= 0 and column.values[-1] <= 1


def _is_outcome(column: Profile) -> bool:
    """Whether a column says how well a system did. A label or a rating is what a system said, as a coder."""
    is_score = words_of(column.name)[-1:] in (("score",), ("result",)) and _is_share(column)
    is_headed = is_score or bool(stems(column.name) & _OUTCOMES)
    return len(column.values) > 1 and is_headed and not stems(column.name) & _COSTS


def _outcomes(sheet: Sheet) -> list[Profile]:
    """The columns headed as outcomes or else, in a log of what the systems' runs cost, those of 0 and 1."""
    if headed := list(filter(_is_outcome, sheet.columns)):
        return headed
    is_log = any(stems(c.name) & _COSTS and len(c.values) for c in sheet.columns)
    has_labels = any(1 < len(c.levels) <= _MOST_LABELS for c in sheet.having("label"))
    if not is_log or has_labels:
        return []
    facets = sheet.having("item") + list(filter(_names_systems, sheet.columns))
    binary = [column for column in sheet.having(None) if list(column.values) == [0, 1]]
    binary = [column for column in binary if not stems(column.name) & (_COSTS | _SETTINGS | RUNS)]
    return [c for c in binary if not any(c.follows(facet.cells) for facet in facets if not facet.is_unique)]


def _is_even(cells: Partition) -> bool:
    sizes = np.bincount(cells.codes)
    return bool(np.bincount(sizes[sizes > 0]).max() >= _EVEN * cells.size)


def _with_conditions(sheet: Sheet, facets: list[Profile], runs: list[Profile], rest: list[Profile]) -> list[Profile]:
    """Add the columns that tell rows apart. Among unnumbered tries, only those that split every cell evenly."""
    conditions = [c for c in rest if c.part in ("item", "scheme", "occasion", None) and not c.is_measure]
    conditions = [c for c in conditions if c not in runs and 2 * len(c.levels) <= sheet.rows]
    conditions = [column for column in conditions if not stems(column.name) & _COSTS]
    for must_be_even in (False, True):
        chosen = list(facets)
        for column in sorted(conditions, key=lambda column: len(column.levels)):
            cells = sheet.cells([*chosen, *runs, column])
            is_planned = not must_be_even or (_is_even(cells) and cells.size >= 2 * sheet.cells([*chosen, *runs]).size)
            if cells.size > sheet.cells([*chosen, *runs]).size and is_planned:
                chosen.append(column)
        if sheet.cells([*chosen, *runs]).size == sheet.rows:
            break
    return chosen


def _facet_roles(facets: list[Profile], runs: list[Profile]) -> dict[str, tuple[str, str]]:
    roles = {column.name: ("facet", "It tells the rows apart.") for column in facets}
    return roles | {column.name: ("repeat", "It numbers the tries at one question.") for column in runs}


def _reading(
    sheet: Sheet, roles: Roles, system: str, question: str, outcomes: list[Profile], score: str, design: str
) -> Reading:
    """`outcomes` are the columns of scores, in which true counts as 1."""
    levels = {level for column in outcomes for level in column.levels}
    merge = {level: TRUTH[level.lower()] for level in sorted(levels) if level.lower() in TRUTH}
    return sheet.reading(
        "benchmark results",
        roles,
        values={"merge": merge} if merge else {},
        score=(score,),
        item=(question,),
        design=design,
        object=(system,),
        analysis="compare",
        options={"object": system},
    )


def _own_questions(sheet: Sheet, system: Profile, items: list[Profile], runs: list[Profile]) -> list[Profile]:
    """The columns that give each row a question of its own, where all that recurs is the set that it is from."""
    are_sets = all(stems(column.name) & _GROUPINGS for column in items)
    if not are_sets or runs or 2 * sheet.cells([system, *items]).size > sheet.rows:
        return []
    return [c for c in sheet.columns if c.is_unique and not c.is_measure and _is_headed_as(c, _QUESTIONS - _SETS)]


def _finest(columns: list[Profile]) -> list[Profile]:
    """The column with the most levels, if there is any. Ids come before prose."""
    return sorted(columns, key=lambda column: (-len(column.levels), column.is_prose))[:1]


def _with_own_questions(sheet: Sheet, reading: Reading, unshared: list[Profile]) -> Reading:
    """Say what follows where no question recurs. Sets that only one system tried are analysed apart."""
    system = noun_of(reading.object[0])
    if not unshared:
        text = "No question recurs. If the same ones were asked of all, give each one id throughout, for sharper tests."
        return replace(reading, choices=(Note("own_questions", text),))
    name = noun_of(unshared[0].name)
    text = f"Each {name} went to only one {system}, so none are compared: a higher score may mean an easier {name}."
    if sheet.given.get("analysis") not in (*OF_ANY_FORM, "means"):
        raise DataError(f"{text} `gtheory report` gives each one's score. To go on all the same, state the `design`.")
    return replace(reading, by=unshared[0].name, notes=(Note("unshared_sets", text, warning=True),))


def _with_fixed(sheet: Sheet, reading: Reading, sets: list[Profile]) -> Reading:
    """A benchmark's score is that of its own sets of questions, unless the caller says what is fixed."""
    return reading if sheet.given.get("fixed") else replace(reading, fixed=tuple(column.name for column in sets))


def _likeness(groups: Partition, values: Array) -> tuple[float, float]:
    """How alike the values in a group are, as a correlation, and its standard error if they are not."""
    pairs = (groups.counts * (groups.counts - 1)).sum() / 2
    return quick_alpha(groups, values) or 0.0, 1 / np.sqrt(max(pairs, 1))


def _restarts(sheet: Sheet, question: Profile, sets: Profile, outcome: Profile) -> bool:
    """Whether question ids recur in several sets, though one id's scores in different sets are not clearly alike.

    Unless the heading names sets, the scores must show it: questions differ, but an id's do not go together.
    """
    cells = sheet.cells([question, sets])
    if cells.size == question.cells.size or outcome.numbers is None:
        return False
    departures = outcome.numbers - sets.cells.means(np.nan_to_num(outcome.numbers))[sets.cells.codes]
    across, across_error = _likeness(question.cells.take(cells.member), cells.means(departures))
    within, within_error = _likeness(cells, departures)
    is_shown = within - across > _LIKELY * np.hypot(within_error, across_error)
    return across < _CLEARLY * across_error and bool(is_shown or stems(sets.name) & _GROUPINGS)


def _restarting_sets(sheet: Sheet, question: Profile, columns: list[Profile], outcome: Profile) -> list[Profile]:
    """The column of sets in each of which the question ids start again, if there is one."""
    others = [column for column in columns if column is not question and not stems(column.name) & (RUNS | WORDINGS)]
    return _finest([column for column in others if _restarts(sheet, question, column, outcome)])


def _with_ids_restarting(sheet: Sheet, reading: Reading, sets: Profile) -> Reading:
    """Nest the questions in their sets."""
    assert reading.design is not None
    (question,) = reading.item
    design = Design(reading.design)._lattice.nested(question, [sets.name]).text()
    name = noun_of(sets.name)
    text = f"The ids in {quote(question)} seem to start again in each {name}. If they do not, state the `design`."
    reading = replace(reading, design=design, choices=(*reading.choices, Note("nested", text)))
    return _with_fixed(sheet, reading, [sets])


def as_long_benchmark(sheet: Sheet) -> Reading | None:
    outcomes = _outcomes(sheet)
    coders = sheet.coders()
    is_headed = any(stems(column.name) & _OUTCOMES for column in outcomes)
    files = [column for column in coders if column.name == sheet.table.stacked and is_headed]
    systems = list(filter(_names_systems, sheet.columns)) or files
    if not outcomes or len(systems) != 1 or coders not in ([], files):
        return None
    system = systems[0]
    outcomes = sheet.allowed(outcomes, "score", "label")
    rest = [c for c in sheet.columns if c not in (system, *outcomes) and 1 < len(c.levels) < sheet.rows and not c.blank]
    items = [column for column in rest if column.part == "item" or stems(column.name) & _QUESTIONS]
    items = [column for column in items if 2 * len(column.levels) <= sheet.rows] or items  # answers seldom recur
    runs = [column for column in rest if stems(column.name) & RUNS]
    own = _own_questions(sheet, system, items, runs)
    if not (own or items) or not outcomes:
        return None
    (question,) = _finest(own or items)
    apart = [column for column in rest if column.name in sheet.told("by") and column is not question]
    sets = _finest([column for column in rest if own and stems(column.name) & _GROUPINGS and column not in apart])
    unshared = [column for column in sets if system.follows(column.cells) and not sheet.told("by")]
    apart += unshared
    if own:
        shared = [column for column in sets if column not in unshared]
        facets = [*_with_conditions(sheet, [system, *shared], apart, rest), question]
    else:
        facets = _with_conditions(sheet, [system, question], [*runs, *apart], rest)
    has_repeats = sheet.cells([*facets, *apart]).size < sheet.rows
    design = design_of(facets, has_repeats)
    tries = sheet.cells([*facets, *runs, *apart])
    if design is None or (tries.size < sheet.rows and (runs or not _is_even(tries))):
        return None
    roles = _facet_roles(facets, runs if has_repeats else [])
    roles[system.name] = ("object", "The systems are scored, and nobody judges.")
    roles[question.name] = ("item", "The systems were scored on it.")
    roles[outcomes[0].name] = ("score", "It says how well a system did.")
    reading = _reading(sheet, roles, system.name, question.name, outcomes[:1], outcomes[0].name, design)
    if own:
        reading = _with_own_questions(sheet, reading, unshared)
        reading = _with_fixed(sheet, reading, shared)
    if restarting := _restarting_sets(sheet, question, facets[1:], outcomes[0]):
        reading = _with_ids_restarting(sheet, reading, restarting[0])
    if system in files:
        reading = replace(reading, nouns={**reading.nouns, system.name: "model"})
    if has_repeats:
        reading = replace(reading, values={"duplicates": "replicates", **reading.values})
    return replace(reading, questions=which_column(outcomes, "the scores"))


def as_one_model(sheet: Sheet) -> Reading | None:
    """One model's scores from 0 to 1: a row for each question, and for each wording and try of it if there are any."""
    outcomes = [column for column in sheet.columns if _is_share(column) and stems(column.name) & _OUTCOMES]
    if sheet.given.get("analysis") not in (*OF_ANY_FORM, "means") or sheet.told("object") or sheet.coders():
        return None
    rest = [c for c in sheet.columns if c not in outcomes and len(c.levels) > 1 and not c.blank]
    questions = [column for column in rest if stems(column.name) & _QUESTIONS]
    if not outcomes or not questions or any(_names_systems(c) or is_examinee(c.name) for c in rest):
        return None
    outcomes = sheet.allowed(outcomes, "score", "label")
    if not outcomes or not all(len(column.values) for column in outcomes):
        return None
    (question,) = _finest(questions)
    runs = [column for column in rest if stems(column.name) & RUNS]
    wordings = [column for column in rest if stems(column.name) & WORDINGS and not column.follows(question.cells)]
    apart = [column for column in rest if column.name in sheet.told("by") and column is not question]
    named = [column for column in rest if column not in apart and stems(column.name) & _GROUPINGS]
    restarting = _restarting_sets(sheet, question, named, outcomes[0])
    facets = _with_conditions(sheet, [question, *restarting], [*runs, *apart], wordings)
    has_repeats = sheet.cells([*facets, *apart]).size < sheet.rows
    has_only_questions = len(facets) == 1 and not has_repeats
    design = Lattice.crossed([question.name]).text() if has_only_questions else design_of(facets, has_repeats)
    if design is None or sheet.cells([*facets, *runs, *apart]).size < sheet.rows:
        return None
    roles = _facet_roles(facets, runs if has_repeats else [])
    roles[question.name] = ("item", "The model was scored on it.")
    roles[outcomes[0].name] = ("score", "It says how well the model did.")
    reading = _reading(sheet, roles, question.name, question.name, outcomes[:1], outcomes[0].name, design)
    if restarting:
        reading = _with_ids_restarting(sheet, reading, restarting[0])
    values = ({"duplicates": "replicates"} if has_repeats else {}) | dict(reading.values)
    return replace(reading, analysis="means", options={}, values=values, questions=which_column(outcomes, "the scores"))


def as_wide_benchmark(sheet: Sheet) -> Reading | None:
    """A row for each system and a column for each question, or the other way round."""
    headings = list(map(str, sheet.table.frame.columns))
    is_across = sum(may_be_model(heading) or bool(_UNNAMED_MODEL.match(heading)) for heading in headings) > 1
    if sheet.is_reshaped or not (is_across or stems(headings[0]) & _SYSTEMS):
        return None
    first, *rest = sheet.columns
    scores = [column for column in rest if len(column.values) and column.part not in ("summary", "aside", "count")]
    if not first.is_unique or len(scores) < 2 or any(column.part == "coder" for column in rest):
        return None
    are_shares = all(map(_is_share, scores))
    if is_across:
        is_marked = bool(stems(first.name) & _QUESTIONS) or all(stems(column.name) & _OUTCOMES for column in scores)
        has_people = any(says(column.name, "person") for column in rest)
        fits = are_shares and is_marked and not has_people
    else:
        are_percentages = all(1 < column.values[-1] <= 100 and not column.is_whole for column in scores)
        fits = _names_systems(first) and (are_shares or are_percentages)
    facet = "model" if is_across else "question"
    if not fits or sheet.table.find(facet) is not None:
        return None
    system, question = (facet, first.name) if is_across else (first.name, facet)
    keep = tuple(column.name for column in sheet.columns if column not in scores)
    layout = {"wide": facet, "keep": keep}
    roles = {heading: ("score", f"It holds the scores of one {facet}.") for heading in headings if heading not in keep}
    roles[first.name] = ("item" if is_across else "object", "It names each row.")
    design = Lattice.crossed([system, question]).text()
    return replace(
        _reading(sheet, roles, system, question, scores, "score", design), table=sheet.reshaped(layout), layout=layout
    )
