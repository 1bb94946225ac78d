"""Preferences: two columns that draw on one set of systems and a verdict, or a column that names each winner."""

import re
from dataclasses import replace
from itertools import combinations
from os.path import commonprefix
from typing import Any

import numpy as np

from gtheory.core.questions import Answer, Question, merged
from gtheory.core.wording import quote, quoted
from gtheory.data.verdicts import are_side_headings, is_tie, side_outcome, winner_and_loser
from gtheory.design.lattice import Lattice
from gtheory.design.roles import stems
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import OF_ANY_FORM, Sheet, which_column
from gtheory.reading.reading import Reading

_WINNER = {"winner", "preferred", "preference", "better", "won"}
_PROMPT = {"prompt", "question", "instruction", "query"}
_MOST_VERDICTS = 11
_NEARLY_ALL = 0.9


def _are_sides(first: Profile, second: Profile) -> bool:
    """Whether two columns hold one set of names, and two different ones in nearly every row, as no two coders would."""
    is_one_set = 2 * len(set(first.levels) & set(second.levels)) >= max(len(first.levels), len(second.levels))
    if not (is_one_set or are_side_headings([first.name, second.name])):
        return False
    return bool(np.mean(first.texts != second.texts) >= _NEARLY_ALL)


def _plain_share(verdict: Profile, sides: list[Profile]) -> float:
    """The share of the verdicts that name a side or a system of their own row, or are ties. 0 if all are ties."""
    if all(map(is_tie, verdict.levels)):
        return 0.0
    headings = [side.name for side in sides]
    names_side = np.array([side_outcome(label, headings) is not None for label in verdict.levels])[verdict.codes]
    winners = np.array([winner_and_loser(label)[0] for label in verdict.levels], dtype=object)[verdict.codes]
    names_system = (winners == sides[0].texts) | (winners == sides[1].texts)
    return float((names_side | names_system)[verdict.codes >= 0].mean())


def _sides_and_verdicts(sheet: Sheet) -> tuple[list[Profile], list[Profile]]:
    """The two sides, or none, and the columns that may hold the verdict."""
    recurring = [column for column in sheet.columns if column.levels and 2 * len(column.levels) <= sheet.rows]
    headed = [column for column in recurring if stems(column.name) & _WINNER]
    names = [c for c in recurring if c.numbers is None and not c.blank and c.part != "coder" and c not in headed]
    for first, second in combinations(names, 2):
        if not _are_sides(first, second):
            continue
        sides = [first, second]
        rest = [column for column in recurring if column not in sides]
        answers = [c for c in rest if c in headed or c.part == "label" or (c.part != "item" and c.numbers is None)]
        plain = [column for column in answers if _plain_share(column, sides) >= _NEARLY_ALL]
        unclear = [c for c in answers if (c in headed or c.part == "label") and len(c.levels) <= _MOST_VERDICTS]
        if verdicts := [column for column in plain if column in unclear] or plain or unclear:
            return sides, sheet.allowed(verdicts, "score", "label")
    if not headed:
        return [], []
    return [], sheet.allowed([column for column in headed if column.numbers is None], "score", "label")


def _wins_question(verdict: Profile, sides: list[Profile]) -> Question | None:
    """Ask which end of the verdicts is the first side's. Where they are words, `compare` asks for their order."""
    if verdict.numbers is None and len(verdict.levels) != 2:
        return None
    labels = [f"{value:g}" for value in verdict.values] or verdict.levels
    if len(labels) < 2 or (len(labels) > 2 and not np.allclose(np.diff(verdict.values), np.diff(verdict.values)[::-1])):
        return None
    half = len(labels) // 2
    winners = [sides[0].name] * half + ["tie"] * (len(labels) % 2) + [sides[1].name] * half
    answers = [
        Answer(f"{quote(wins[0])} is a win for {quote(winners[0])}", {"merge": dict(zip(wins, winners, strict=True))})
        for wins in (labels, labels[::-1])
    ]
    return Question("wins", f"{quote(verdict.name)} holds {quoted(labels)}. Which side won?", answers)


def as_preferences(sheet: Sheet) -> Reading | None:
    """Games with ids of their own, which several coders judged, are ratings unless the wins were asked for.

    Those among several systems on named prompts are preferences unless another analysis was asked for.
    """
    sides, verdicts = _sides_and_verdicts(sheet)
    if not verdicts:
        return None
    verdict = verdicts[0]
    judges = [column for column in sheet.coders()[:1] if column not in verdicts]
    items = [c for c in sheet.having("item") if c not in (*sides, *verdicts, *judges)]
    items += [c for c in sheet.having(None) if stems(c.name) & _PROMPT]
    items = sheet.allowed([column for column in items if len(column.levels) > 1 and not column.blank], "item")
    games = sheet.cells([*items, *sides])
    is_rejudged = bool(items) and games.cross(sheet.cells(judges)).size > (2 - _NEARLY_ALL) * games.size
    objects = tuple(column.name for column in sides or [verdict])
    analysis = sheet.given.get("analysis")
    is_asked = analysis == "compare" or "difference" in sheet.given or sheet.told("object") == list(objects)
    has_own_ids = games.size == sheet.cells(items).size
    is_tournament = any(stems(column.name) & _PROMPT for column in items) and sheet.cells(sides).size > 2
    are_rated = is_rejudged and (analysis not in OF_ANY_FORM or (has_own_ids and not is_tournament))
    if (are_rated or len(verdicts) > 1) and not is_asked:
        return None
    prompts = sorted(items, key=lambda column: (not stems(column.name) & _PROMPT, column.is_prose))[:1]
    facets = [*prompts, *judges, *sides]
    if not facets:
        return None
    questions = list(which_column(verdicts, "the verdicts"))
    is_explained = any(sheet.given.get(key) for key in ("wins", "merge", "missing"))
    if sides and not is_explained and _plain_share(verdict, sides) < 1:
        questions += filter(None, [_wins_question(verdict, sides)])
    roles = {column.name: ("item", "The systems were compared on it.") for column in prompts}
    roles |= {column.name: ("coder", "It says who judged.") for column in judges}
    roles |= {column.name: ("side", "It names one of the two systems of a row.") for column in sides}
    roles[verdict.name] = ("verdict", "It says who won.")
    is_repeated = sheet.cells(facets).size < sheet.rows or len(facets) == len(sides)
    return sheet.reading(
        "preferences",
        roles,
        values={"scale": "nominal"} | ({"duplicates": "replicates"} if is_repeated else {}),
        score=(verdict.name,),
        item=tuple(column.name for column in (*prompts, *sides)),
        coder=judges[0].name if judges else None,
        design=Lattice.crossed(column.name for column in facets).text(),
        object=objects,
        is_label=True,
        analysis="compare",
        options={"object": list(objects)} | ({"wins": sheet.given["wins"]} if sheet.given.get("wins") else {}),
        questions=tuple(questions),
    )


def as_marked_winners(sheet: Sheet) -> Reading | None:
    """Preferences with a column for each verdict, such as winner_a, winner_b and winner_tie, and a 1 in one of them."""
    binary = [column for column in sheet.columns if len(column.values) and set(column.values) <= {0, 1}]
    marks = [column for column in binary if stems(column.name) & {*_WINNER, "win"} or is_tie(column.name)]
    if sheet.is_reshaped or len(marks) < 2 or not np.all(np.nansum([np.array(c.numbers) for c in marks], axis=0) == 1):
        return None
    names = [column.name for column in marks]
    opening = re.sub(r"[^\W_]*$", "", commonprefix(names))
    ending = re.sub(r"^[^\W_]*", "", commonprefix([name[::-1] for name in names])[::-1])
    keep = tuple(c.name for c in sheet.columns if c not in marks and c.name != sheet.table.stacked)
    if {"winner", "score"} & set(map(str.casefold, keep)):
        return None
    layout: dict[str, Any] = {"wide": f"{opening}{{winner}}{ending}", "keep": keep}
    ones = {level for c in marks for code, level in enumerate(c.levels) if np.array(c.numbers)[c.codes == code][0] == 1}
    given = merged(sheet.given, {"where": {"score": sorted(ones)}, "score": "winner"})
    reading = as_preferences(Sheet(replace(sheet.source, **layout), sheet.reshaped(layout), given))
    return reading and replace(reading, layout=layout)
