"""What a report took the columns, the design and the object to be, and what it asks where it cannot tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gtheory.design.lattice import Lattice
from gtheory.documents.front.answer import noun
from gtheory.documents.sections.inspection import Assumed, condition
from gtheory.wording import count, join, plural, quote, quoted

_SCALES = {
    "nominal": "classes with no order",
    "multilabel": "sets of classes",
    "ordinal": "ordered steps",
    "interval": "amounts",
    "ratio": "amounts",
}


@dataclass(frozen=True)
class Facts:
    rows: int
    label: str
    scale: str
    levels: Mapping[str, int]  # of each column that is a facet
    lattice: Lattice | None = None
    measured: Sequence[str] = ()
    by: str | None = None
    models: Sequence[str] = ()  # coders who were kept apart
    options: Mapping[str, object] = field(default_factory=dict)  # of `read`
    unused: Sequence[str] = ()  # columns
    is_rate: bool = False


def _layout(options: Mapping[str, object]) -> str:
    if tool := options.get("tool"):
        return f"an export from {tool}, with "
    if layout := options.get("layout"):
        return f"{'a confusion matrix' if layout == 'confusion' else f'a table of {layout}'}, with "
    return "a wide table, with " if options.get("wide") else ""


def _facet(facts: Facts, facet: str) -> str:
    above = facts.lattice.primaries(facts.lattice.parents[facet]) if facts.lattice else ()
    return f"{quote(facet)} ({facts.levels[facet]:,}{f', each in one {join(map(noun, above))}' * bool(above)})"


def statement(facts: Facts) -> str:
    what = "span" if facts.scale == "spans" else "label" if facts.scale in ("nominal", "multilabel") else "score"
    kind = f" ({_SCALES[facts.scale]})" if facts.scale in _SCALES else ""
    what, kind = ("agreement rate", "") if facts.is_rate else (what, kind)
    column = "" if any(facts.options.values()) else f" in the column {quote(facts.label)}"
    text = f"Read as {_layout(facts.options)}{count(facts.rows, what)}{column}{kind}"
    text += f" for each {noun(facts.by)}" if facts.by else ""
    text += f", by {join(_facet(facts, facet) for facet in facts.levels)}."
    text += f" What is measured: each {join(map(noun, facts.measured))}." if facts.measured else ""
    if facts.models:
        text += f" Taken for models, and left out of the other figures: {join(facts.models, most=3)}."
    text += f" Not used: {quoted(facts.unused, most=4)}." if facts.unused else ""
    return f"{text} To change this, save the report as a .toml file and edit that."


def choices(commands: Sequence[tuple[Assumed, str]]) -> str:
    lines = [f"{condition(assumed)}:\n    {command}" for assumed, command in commands]
    several = "The data can be read in more than one way, and the answer depends on it. Choose one."
    return "\n".join([several if lines[1:] else "How to read the data is in doubt. Check this, and run it.", *lines])


def object_choices(commands: Sequence[tuple[Sequence[str], str]]) -> str:
    lines = [f"If you want a score for each {join(facets)}:\n    {command}" for facets, command in commands]
    return "\n".join(
        ["The headings do not say what is being measured, and the answer depends on it. Choose one.", *lines]
    )


def no_reading(problems: Sequence[str]) -> str:
    return " ".join(problems) or (
        "One cannot tell which columns hold the items, the coders and the labels. Name them with `design` and `score`, "
        "or say how the table is laid out with `wide` or `layout`. `gtheory inspect` lists the columns."
    )


def perhaps_spans(edges: Sequence[str]) -> str:
    return (
        f"{quoted(edges)} look like the edges of spans, but the other headings do not show which column is which. Name "
        "the columns doc, coder, start, end and label, or run `gtheory spans`, which takes any names. If these are not "
        "spans, give `design` and `score`."
    )


def no_coders(facets: Sequence[str]) -> str:
    return (
        f"None of {quoted(facets)} seems to say who gave the labels. If one does, name the others in `object`. For a "
        "corpus that was labelled once, `gtheory check` finds likely errors."
    )


def next_step(analysis: str, one: str) -> str:
    return {
        "labels": f"To save the likeliest label of each {one}, with how sure it is:",
        "scores": f"To save each {one}'s score, with its margin of error:",
        "compare": f"To see which {plural(one)} differ:",
        "spans": "To save the likeliest spans, with how sure each is:",
    }[analysis]
