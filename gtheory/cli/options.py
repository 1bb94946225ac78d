"""The options that commands share, and the way their values are typed."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from gtheory import arguments, limits
from gtheory.errors import GTheoryError
from gtheory.wording import quote

Decorator = Callable[[Any], Any]


def pick(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def split(values: Sequence[str]) -> list[str]:
    """Repeated options and comma-separated values alike. Double quotes protect a comma."""
    return [part.strip() for value in values for part in next(csv.reader([value], skipinitialspace=True), [])]


def number(text: str) -> float:
    try:
        return int(text) if text.strip().lstrip("-").isdecimal() else float(text)
    except ValueError:
        raise GTheoryError(f"{quote(text)} is not a number.") from None


def sizes(text: str) -> Any:
    """'3', '1,2,3' or the range '1..10'."""
    parts: list[Any] = []
    for part in text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,12})\s*(?:\.\.|-|:)\s*(\d{1,12})\s*", part)
        parts.append(range(int(ends[1]), int(ends[2]) + 1) if ends else number(part))
    return (
        parts[0]
        if len(parts) == 1
        else [size for part in parts for size in arguments.sizes("a list", part, limits.GRID)]
    )


def _pairs(values: Sequence[str], convert: Callable[[str], Any]) -> dict[str, Any] | None:
    found = {}
    for pair in (pair for value in values for pair in re.split(r",(?=[^,=]+=)", value)):
        name, sign, value = (part.strip() for part in pair.rpartition("="))
        if not sign or not name:
            raise GTheoryError(f"{quote(pair)} must have the form NAME=VALUE.")
        if name in found:
            raise GTheoryError(f"{quote(name)} is given twice.")
        found[name] = convert(value)
    return found or None


def _conditions(values: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for pair in values:
        name, sign, value = pair.partition("=")
        if not sign:
            raise GTheoryError(f"{quote(pair)} must have the form COLUMN=VALUE.")
        found.setdefault(name.strip(), []).append(value)
    return found


def _parsed(flag: str, parse: Callable[[Any], Any], **settings: Any) -> Decorator:
    def callback(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            return parse(value)
        except (GTheoryError, csv.Error) as error:
            raise click.BadParameter(str(error)) from error

    return click.option(flag, callback=callback, **settings)


def listing(
    flag: str, help: str, metavar: str = "NAME", required: bool = False, convert: Callable[[str], Any] = str
) -> Decorator:
    return _parsed(
        flag,
        lambda values: list(map(convert, split(values))),
        multiple=True,
        metavar=metavar,
        help=help,
        required=required,
    )


def pairs(flag: str, convert: Callable[[str], Any], metavar: str, help: str, required: bool = False) -> Decorator:
    return _parsed(
        flag, lambda values: _pairs(values, convert), multiple=True, metavar=metavar, help=help, required=required
    )


def size_list(flag: str, help: str, default: str | None = None) -> Decorator:
    return _parsed(
        flag, lambda text: text and sizes(text), default=default, metavar="N,N", help=help, show_default=bool(default)
    )


def one_of(flag: str, allowed: Sequence[str], help: str, first_is_default: bool = True) -> Decorator:
    default = allowed[0] if first_is_default else None
    return click.option(
        flag,
        type=click.Choice(allowed, case_sensitive=False),
        default=default,
        show_default=first_is_default,
        help=help,
    )


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


READING = ("sheet", "encoding", "tool", "wide", "keep")
SELECTING = ("where", "exclude")
CODING = ("scale", "order", "missing", "merge", "empty", "duplicates")

reading = together(
    click.argument("data", nargs=-1),
    _parsed("--where", _conditions, multiple=True, metavar="COL=VALUE", help="Keep only these rows. Repeat for more."),
    _parsed(
        "--exclude", _conditions, multiple=True, metavar="COL=VALUE", help="Leave out these rows. Repeat for more."
    ),
    click.option("--sheet", help="The sheet of a workbook, by name or number."),
    click.option("--encoding", default="utf-8", show_default=True, help="The encoding of a text file."),
    click.option("--tool", metavar="NAME", help=f"The tool that exported the file: {', '.join(arguments.TOOLS)}."),
    click.option(
        "--wide", metavar="FACET", help="What a wide table's headings stand for, or a pattern like {team}_{scheme}."
    ),
    listing("--keep", "The id columns of a wide table.", "COL"),
)
confidence = _parsed(
    "--confidence",
    lambda text: None if text.lower() == "none" else arguments.confidence(number(text)),
    default="0.95",
    show_default=True,
    metavar="LEVEL",
    help="The level of the intervals, or none.",
)
missing = listing("--missing", "Values that mean no label.", "VALUE")
seed = click.option("--seed", type=int, default=0, help="The same seed gives the same intervals.")
output = together(
    one_of("--format", arguments.FORMATS, "The format; by default text, or that of the output's extension.", False),
    click.option(
        "--output", "-o", type=click.Path(path_type=Path), help="Write to this file; .png, .svg and .pdf give a chart."
    ),
    click.option("--table", metavar="NAME", help="Give only this table, in full."),
    click.option("--chart", metavar="NAME", help="The chart to write to an image file."),
)


def coding(scales: Sequence[str]) -> Decorator:
    return together(
        one_of("--scale", scales, "By default numbers are interval and text is nominal.", False),
        listing("--order", "The labels from low to high.", "A,B,C"),
        missing,
        pairs("--merge", str, "OLD=NEW", "Map one label to another."),
        one_of("--empty", arguments.EMPTY, "What a blank multi-label cell means.", False),
        one_of("--duplicates", arguments.DUPLICATES, "What to do with rows that share a cell."),
    )


fitting = together(
    click.option("--design", help='The facets: "item x coder" crosses, "item:doc" nests.'),
    click.option("--score", metavar="COL", help="The column of scores or labels."),
    reading,
    coding(arguments.SCALES),
    one_of("--method", arguments.METHODS, "REML suits sparse data."),
    one_of("--negative", arguments.NEGATIVE, "The rule for negative estimates."),
    confidence,
    seed,
)
fixed = listing("--fixed", "A facet whose levels are the only ones of interest.", "FACET")
within = listing("--within", "Facets of the object inside whose levels objects are compared.", "FACET")
coefficient = one_of("--coefficient", arguments.COEFFICIENTS, "For absolute scores, or for rankings.")
assignment = together(
    click.option("--dstudy-design", metavar="TEXT", help='A design nested further, such as "coder:item".'),
    pairs("--pool", number, "FACET=N", "The number of levels from which each object draws its n."),
)


def measured(required: bool = True) -> Decorator:
    return listing("--object", "The facet, or facets, being measured.", "FACET", required)


def labels(required: bool) -> Decorator:
    return together(
        listing("--item", "The column, or columns, that say what was labelled.", "COL", required),
        click.option("--coder", metavar="COL", required=required, help="The column that says who labelled it."),
        click.option("--label", metavar="COL", required=required, help="The column of labels or scores."),
        reading,
        coding((*arguments.SCALES, "ratio")),
    )
