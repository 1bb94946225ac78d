"""What each argument means, and the group that it is shown in.

A docstring describes a function's own arguments: the main ones under `Args:`, and others under headings of its own
choice. Those that many functions take are described here, once. `help()`, `--help` and the manual show both together.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

MAIN = "Args"
MEASURED = "What is measured"
OUTPUT = "Output"
# Groups are shown in this order, the most used first. Those of a single analysis go between the two.
FIRST_GROUPS = (MAIN, "Columns", MEASURED)
LAST_GROUPS = (OUTPUT, "Rows", "Values", "Several criteria", "Estimation", "Reading the file")

SHARED = """
Args:
    data: A DataFrame with a row for each label or score, a path, several paths or a `Source`.

Columns:
    item: The column, or columns, that say what was labelled.
    coder: The column that says who labelled it.
    label: The column of labels or scores.
    score: The column of scores or labels.
    design: The facets, which are the columns along which scores are repeated, and how they meet. In "item x coder"
        any coder can meet any item. In "item x (coder:team)" each coder also belongs to one team.

What is measured:
    object: What you want a score for: a facet such as item, or several, such as system and doc.
    within: Compare objects only inside the groups of this facet, such as pupils within their school.
    fixed: Facets that stand only for themselves, such as the three tasks that every exam has. Any other facet is
        taken as a sample of more like it.
    given: Facets to keep as they are in the intervals. With coder, an interval is for these same coders on other
        items, and not for a new team. No estimate changes.

Output:
    overwrite: Replace a file that would otherwise be kept, such as one that you have edited. Never an input.
    anonymise: Put codes in place of people's ids, and leave out the items' text. The key is given apart.

Rows:
    where: Use only the rows with this value in this column, such as round=2. A row must match in every column named.
    exclude: Leave out the rows with this value in this column, such as coder=w40. A match in any column is enough.

Values:
    scale: What the values are: amounts (interval), ordered steps (ordinal), classes (nominal) or sets of classes
        (multilabel). Unless the data say more, numbers are amounts and words are classes.
    order: The labels from low to high, such as poor,fair,good.
    missing: Values that stand for no answer, such as 99 or N/A.
    merge: Count one label as another, such as Pos=positive.
    empty: What a blank label means: none if the coder found that no label applies, or missing if they gave no answer.
    duplicates: What to do where a coder scored the same item more than once: stop (error), keep all as repeats
        (replicates), or take the mean, the first or the last.
    reverse: Turn the scale round for some rows, such as item=q2,q5 for two questions that are worded the other way.
        The lowest and the highest score change places, so give `order` if nobody used an end of the scale.
    accept: Go on although the data look wrong in a way that you have checked. Give the code from the message, such
        as far_code.

Several criteria:
    by: Analyse each value of this column apart, such as each criterion of a rubric.
    weights: How much each criterion counts in the total, such as grammar=1,fluency=2. By default all count alike.
        One that you leave out counts 0.

Estimation:
    drop: Sources of variation to count as error because the data cannot tell them apart, such as "item x occasion",
        or interactions for all that join two facets or more.
    negative: What to do with a variance that comes out below 0 by chance: set it to 0 (zero), also carry that 0 into
        the other estimates (sequential, which needs balanced data), or leave it (keep).
    intervals: robust intervals allow for scores that do not follow a bell curve. Choose normal to match a textbook.
    confidence: How sure the intervals are, such as 0.95 for 95%. None gives no intervals.
    seed: Where the random draws start. The same seed gives the same result.
"""

_SECTION = re.compile(r"^(?!Returns:|Example:)(\w.*):\n((?:    .*\n?)+)", re.MULTILINE)
_ARGUMENT = re.compile(r"^    (\w+): (.*(?:\n        .*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Description:
    group: str  # the heading that it stands under
    lines: str  # as they are wrapped there

    @property
    def text(self) -> str:
        return " ".join(self.lines.split())


@cache
def descriptions_in(docstring: str) -> dict[str, Description]:
    """What a docstring says of each argument."""
    return {
        name: Description(heading, lines)
        for heading, section in _SECTION.findall(docstring)
        for name, lines in _ARGUMENT.findall(section)
    }


def descriptions_of(function: Callable[..., Any]) -> dict[str, Description]:
    """What a function's docstring says of each argument. Under python -OO, which drops docstrings, it is empty."""
    return descriptions_in(inspect.getdoc(function) or "")


def introduction(docstring: str) -> str:
    """What a docstring says before its arguments and its result."""
    return _SECTION.sub("", docstring.partition("\nReturns:\n")[0]).strip()


def in_order(groups: Iterable[str]) -> list[str]:
    """Each of these groups once, in the order in which they are shown."""
    present = list(dict.fromkeys(groups))
    own = [group for group in present if group not in (*FIRST_GROUPS, *LAST_GROUPS)]
    return [group for group in (*FIRST_GROUPS, *own, *LAST_GROUPS) if group in present]


def described(function: F, source: str = SHARED) -> F:
    """Add to a function's docstring what `source` says of the arguments that it does not describe itself."""
    docstring = inspect.getdoc(function)
    if docstring is None:
        return function
    known = descriptions_in(source) | descriptions_in(docstring)
    arguments = {name: known[name] for name in inspect.signature(function).parameters if name in known}
    parts = [introduction(docstring)]
    for group in in_order(one.group for one in arguments.values()):
        lines = [f"    {name}: {one.lines}" for name, one in arguments.items() if one.group == group]
        parts.append("\n".join([f"{group}:", *lines]))
    _, heading, ending = docstring.partition("Returns:\n")
    function.__doc__ = "\n\n".join([*parts, heading + ending]).strip()
    return function


def described_like(other: Callable[..., Any]) -> Callable[[F], F]:
    """Mark a function whose arguments mean what they do in another, unless its own docstring says otherwise."""
    return lambda function: described(function, inspect.getdoc(other) or "")
