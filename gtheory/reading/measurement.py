"""The part that each facet of a design plays: what is measured, who gave the labels, and what is fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from gtheory.core import arguments
from gtheory.core.errors import DataError, GTheoryError
from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.core.wording import join, quoted
from gtheory.data import evidence
from gtheory.design.lattice import Lattice
from gtheory.design.roles import is_examinee, part_of
from gtheory.io.table import Table
from gtheory.reading import subjects
from gtheory.reading.columns import profile, split_by
from gtheory.reading.doubts import Given, ask, is_extreme
from gtheory.reading.judgments import MOST_PARTS
from gtheory.reading.reading import ColumnRole, Reading, coding_of

_GAIN = 0.05  # in alpha, from which a facet may be part of what was judged; a convention


def _agreement(groups: list[Table], facets: Sequence[str], reading: Reading) -> float | None:
    """Alpha among the judgments of each combination of these facets, on average over the groups."""
    coding = coding_of(reading.values)
    figures = [evidence.alpha(group, facets, reading.score[0], coding) for group in groups[:MOST_PARTS]]
    known = [figure for figure in figures if figure is not None]
    return float(np.mean(known)) if known else None


def _object_question(
    text: str, objects: list[list[str]], lattice: Lattice, groups: list[Table], reading: Reading
) -> Question:
    """A choice among these objects, each with the agreement among its judgments."""
    answers = [
        Answer(
            f"you want a {'label' if reading.is_label else 'score'} for each {join(facets)}",
            {"object": facets},
            _agreement(groups, lattice.ordered(lattice.closure(facets)), reading),
        )
        for facets in objects
    ]
    hangs = "Differences between the things measured count as real, and all others as error."
    return Question("object", f"{text} {hangs} What is measured?", answers)


def _with_unexplained(
    measured: list[str], lattice: Lattice, groups: list[Table], reading: Reading, is_binary: bool
) -> list[str]:
    """The object, with the facets that no heading explains if the judgments show them to be part of it."""
    extra = subjects.unexplained(lattice, measured, reading.coder)
    is_scored = any(map(subjects.is_scored, measured))
    is_matrix = is_binary and not any(subjects.is_assessed(groups[0], facet) for facet in measured)
    if not extra or reading.coder is None or (is_scored and not is_matrix):
        return measured
    whole = lattice.primaries(lattice.closure([*measured, *extra]))
    text = f"{quoted(extra)} may say what was judged, or only how it was judged."
    question = _object_question(text, [whole, measured], lattice, groups, reading)
    joint, alone = (answer.figure for answer in question.answers)
    if joint is None or alone is None or joint - alone < _GAIN:
        return measured
    if is_matrix:  # each feature was marked as present or absent, unless systems are seen to differ over them all
        return measured if is_scored and not is_extreme(alone) else whole
    is_announced = all(map(part_of, measured))
    if is_announced and not is_extreme(alone):
        return measured
    if is_extreme(alone) and not (is_announced or is_extreme(joint)):
        return whole
    raise OpenQuestions([question])


def _object(
    lattice: Lattice, levels: Mapping[str, int], groups: list[Table], reading: Reading, given: Given
) -> list[str]:
    """What is measured. `groups` are the parts of the table that are analysed apart."""
    if "object" in given:
        return [facet for text in arguments.names(given["object"]) for facet in lattice.mentioned(text, "object")]
    is_unattributed = reading.is_label and reading.coder is None and not any(map(is_examinee, lattice.named))
    if is_unattributed and len(lattice.named) > 1 and all(map(part_of, lattice.named)):
        raise DataError(
            f"None of {quoted(lattice.named)} seems to say who gave the labels. If one does, name the others in "
            "`object`. For a corpus that was labelled once, `gtheory check` finds likely errors."
        )
    objects = subjects.likely_objects(lattice, levels, reading.coder, reading.item, reading.is_label)
    objects = objects or [[facet] for facet in lattice.named]
    objects = [facets for facets in objects if set(lattice.named) - lattice.closure(facets)] or objects
    if not any(map(part_of, lattice.named)):
        objects.sort(key=lambda facets: -max(levels[facet] for facet in facets))
    stack = reading.table.stacked
    if stack and reading.coder == stack and not part_of(reading.score[0]) and subjects.are_models(reading.table, stack):
        answers = {
            f"each {stack} holds the results of a system that you are testing": {"object": [stack]},
            f"each {stack} holds the judgments of a coder": {"object": objects[0]},
        }
        text = (
            f"The {stack}s are named after models. Differences between systems are a result, and differences between "
            "coders are error. Were these tested, or did they judge?"
        )
        ask("object", text, answers)
    if len(objects) > 1:
        text = "The headings do not say what the scores are for."
        raise OpenQuestions([_object_question(text, objects, lattice, groups, reading)])
    return objects[0]


def _listed(given: Given, key: str, guess: Sequence[str]) -> tuple[str, ...]:
    """The names that the caller gave, with none for no names, or else the guess."""
    names = tuple(arguments.names(given[key]) if key in given else guess)
    return () if names == ("none",) else names


def with_object_and_coder(
    reading: Reading, table: Table, lattice: Lattice, levels: Mapping[str, int], given: Given
) -> Reading:
    """Give each facet its part: the object, the coders, and what is fixed or compared within."""
    is_free = not (reading.options.get("drop") or given.keys() & {"design", "object", "fixed"})
    coder = subjects.likely_coder(lattice, reading.coder, reading.is_label)
    is_plain = not (reading.is_label or given.keys() & {"scale", "order"} or given.get("duplicates") == "mean")
    is_binary = is_plain and _is_binary(table, reading, given)
    apart = split_by(table, profile(table, reading.by) if reading.by else None)
    measured = _object(lattice, levels, apart, replace(reading, coder=coder), given)
    if not given.keys() & {"design", "object"}:
        measured = _with_unexplained(measured, lattice, apart, replace(reading, coder=coder), is_binary and is_free)
    rest = [facet for facet in lattice.named if facet not in lattice.closure(measured)]
    needs_giver = reading.is_label and not any(map(is_examinee, measured))
    if coder is None and len(rest) == 1 and (subjects.may_judge(rest[0]) or needs_giver):
        coder = rest[0]
    groups = [facet for facet in subjects.coder_groups(lattice, levels, coder) if facet in rest]
    is_asked_for = reading.options.get("drop") or given.keys() & {"design", "fixed", "within", "cost"}
    idle = [] if is_asked_for else groups
    if is_binary and [facet for facet in rest if facet not in idle] == [coder]:
        reading = replace(reading, is_label=True, values={**reading.values, "scale": "nominal"})
    within = _listed(given, "within", subjects.likely_strata(lattice, measured))
    if reading.is_label:
        lattice = reduce(Lattice.without, idle, lattice)
    if reading.is_label and is_free and not (within or "cost" in given):
        lattice = subjects.without_groupings(lattice, table, measured)
    may_have_models = coder and coder not in measured and "candidates" not in given
    models = _listed(given, "candidates", subjects.likely_models(table, str(coder)) if may_have_models else ())
    if models and coder is None:
        raise GTheoryError("`candidates` are coders, and no column's heading shows it to hold the coders.")
    others = [facet for facet in lattice.named if facet != coder and facet not in groups]
    return replace(
        reading,
        item=tuple(others if coder else lattice.ordered(lattice.closure(measured))),
        coder=coder,
        design=given.get("design") or lattice.text(),
        object=tuple(measured),
        within=within,
        fixed=_listed(given, "fixed", subjects.likely_fixed(lattice, levels, measured)),
        candidates=models,
        columns=tuple(ColumnRole(facet, "coder group", f"each {coder} is in one of them") for facet in groups),
    )


def _is_binary(table: Table, reading: Reading, given: Given) -> bool:
    """Whether the scores are yes or no, written as numbers."""
    label = profile(table, reading.score[0]).without(coding_of(given).missing)
    return len(label.values) == 2 and not given.get("merge")
