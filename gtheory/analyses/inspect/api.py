"""A first look at a file: its reading as tables, and the command to run next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath
from typing import Any

import pandas as pd

from gtheory.analyses.inspect import text
from gtheory.analyses.inspect.commands import Input, choices, flag_words, line, own_terms, spell, suited_command
from gtheory.analyses.inspect.coverage import Coverage, coverage
from gtheory.analyses.inspect.rates import Rates, find_rates
from gtheory.analyses.result import Result, analysis, origin
from gtheory.core import doubts
from gtheory.core.errors import GTheoryError, Note
from gtheory.core.options import Accept, Column, Columns, Conditions
from gtheory.core.questions import merged, worded
from gtheory.core.wording import shortened
from gtheory.data.observations import read_ids
from gtheory.data.structure import infer
from gtheory.design.design import Design
from gtheory.io.files import Data, as_source, load_table
from gtheory.io.paths import read_once
from gtheory.io.selection import select
from gtheory.io.table import Table
from gtheory.reading.columns import Profile, profiles
from gtheory.reading.detect import detect
from gtheory.reading.reading import Reading
from gtheory.render.document import Section

_EXAMPLES = 3
_EXAMPLE_LENGTH = 18


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    """The reading of a table: each column's role, the design, the questions left, and the commands that suit it."""

    _reading: Reading
    _tables: Mapping[str, pd.DataFrame]
    _rates: Rates | None

    _KIND = "inspection"
    _TABLES = (
        text.COLUMNS_TABLE,
        text.QUESTIONS_TABLE,
        text.FACETS_TABLE,
        text.SUMMARY_TABLE,
        text.CHOICES_TABLE,
        text.RATE_COMMANDS_TABLE,
    )

    def _table(self, name: str) -> pd.DataFrame:
        return self._tables[name].copy()

    def _section(self) -> Section:
        return text.section(self._reading, self._tables, self._rates)


def _columns(data: Data, reading: Reading, long: Sequence[Profile]) -> pd.DataFrame:
    """Describe each column as the file heads it, with its role."""
    described = {column.name: column for column in long}
    roles = {one.column: one for one in reading.columns}
    if roles.keys() - described.keys() and not isinstance(data, Table):
        kept = {name: reading.layout[name] for name in ("header", "sheet", "tool", "spans") if name in reading.layout}
        unshaped = replace(as_source(data), wide=None, keep=(), layout=None, count=None, **kept)
        described |= {column.name: column for column in profiles(load_table(unshaped))}
    facets = (*Design(reading.design).facets, reading.by) if reading.design else (*reading.item, reading.coder)
    rows = []
    for name in roles or described:
        row: dict[str, Any] = {"column": name, "role": "unused", "reason": ""}
        if name in roles:
            row |= {"role": roles[name].role, "reason": roles[name].reason}
        if column := described.get(name):
            examples = (shortened(one, _EXAMPLE_LENGTH) for one in column.levels[:_EXAMPLES])
            row |= {"holds": column.holds, "distinct": len(column.levels), "blank": column.blank}
            row["examples"] = ", ".join(examples)
        row["likely"] = "score" if name in reading.score else "facet" if name in facets else ""
        rows.append(row)
    return pd.DataFrame(rows).set_index("column")


def _questions(reading: Reading) -> pd.DataFrame:
    rows = [
        (question.code, question.text, worded(answer), line(flag_words(answer.options)))
        for question in reading.questions
        for answer in question.answers
    ]
    return pd.DataFrame(rows, columns=["code", "question", "answer", "flags"])


def _command(source: Input, reading: Reading, settled: Mapping[str, Any]) -> str | None:
    """Write the command that suits a reading. It works the reading out again, so it needs only what was settled."""
    name = suited_command(reading)
    if name is None:
        return None
    options = merged(source.options, settled)
    return spell(name, source.files, options if name == "report" else own_terms(name, options))


def _choices(data: Data, source: Input, reading: Reading, given: Mapping[str, Any]) -> pd.DataFrame:
    """List the likeliest commands that answer all the questions."""
    readings: dict[str, Reading] = {}
    designs = {}

    def under(answers: Mapping[str, Any]) -> Reading:
        if repr(answers) not in readings:
            readings[repr(answers)] = detect(*source.answered(data, merged(given, answers)))
        return readings[repr(answers)]

    def command(answers: Mapping[str, Any]) -> str:
        spelled = _command(source, under(answers), merged(given, answers))
        if spelled is None:
            raise GTheoryError("No command suits the data.")
        designs[spelled] = under(answers).design
        return spelled

    commands = choices(reading.questions, lambda answers: under(answers).questions, command)[0]
    rows = [(condition, designs[spelled], spelled) for spelled, condition in commands.items()]
    return pd.DataFrame(rows, columns=["condition", "design", "command"])


def _rate_commands(source: Input, reading: Reading, rates: Rates | None) -> list[str]:
    """Write the commands that work out each group's agreement and study it."""
    if rates is None:
        return []
    taken = {PurePath(file).name.lower() for file in source.files}
    names = (f"rates{number or ''}.csv" for number in count())
    output = next(name for name in names if name not in taken)
    options = own_terms("agreement", merged(source.options, reading.layout, reading.values))
    options |= {"item": rates.item, "coder": rates.coder, "label": reading.score[0], "by": rates.by}
    return [
        spell("agreement", source.files, options | {"table": "groups", "output": output}),
        spell("diagnose", [output], {"design": rates.design, "score": "pairwise", "size": "n_items", "rates": True}),
    ]


@analysis
def inspect(
    data: Data,
    *,
    facets: Columns = (),
    score: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    accept: Accept = (),
) -> Inspection:
    """Describe a table: each column's role, the design, the questions left, and the command to run next.

    Args:
        data: A DataFrame, a path, several paths or a `Source`.
        facets: The columns along which scores are repeated, such as item,coder, in place of a guess.
        score: The column of scores or labels, in place of a guess.

    Returns:
        A result to print. It never stops for a question. Its table `columns` has each `column` with its `role` and the
        `reason`, and `questions` has a row for each answer: `code, question, answer, flags`. Its other tables are
        `facets`, `summary`, `choices` and `rate_commands`.

    Example:
        >>> inspection = gt.inspect(gt.load_example("reidsma"))
        >>> inspection.to_dict()["results"]["summary"][0]["design"]
        'item x coder'
    """
    source = Input.of(data, where, exclude)
    given: dict[str, Any] = {"score": score, "where": where, "exclude": exclude, "accept": accept}
    with read_once():
        if facets:
            ids, _, _ = read_ids(load_table(data, where, exclude), list(facets))
            given["design"] = infer(ids)[0].text()
        given = {name: value for name, value in given.items() if value}
        reading = detect(data, given)
        table = select(reading.table, reading.values.get("where", where), reading.values.get("exclude", exclude))
        columns = profiles(table)
        tables = {"columns": _columns(data, reading, columns), "choices": _choices(data, source, reading, given)}
    try:
        covered = coverage(table, reading)
    except GTheoryError as error:
        covered = Coverage(notes=(Note("design_problem", str(error), warning=True),))
    rates = find_rates(columns, reading)
    command = None if reading.questions else _command(source, reading, given)
    summary = {"rows": len(table.frame), **covered.summary, "design": reading.design, "command": command}
    tables |= {
        "questions": _questions(reading),
        "facets": covered.facets,
        "summary": pd.DataFrame([summary | {"form": reading.form}]),
        "rate_commands": pd.DataFrame({"command": _rate_commands(source, reading, rates)}),
    }
    notes = dict.fromkeys((*table.notes, *reading.choices, *reading.notes, *covered.notes))
    return Inspection(doubts.settled(notes, accept), reading, tables, rates, **origin(table))
