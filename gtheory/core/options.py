"""An analysis declares its options once, in the signature and docstring of its public function.

The signature gives each option's name and default, its annotation a `Kind`, and the docstring its help and its group.
Checks, flags, study-file keys, the JSON's `inputs` and the manual's reference are all read from there.
"""

import csv
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args, get_origin

from gtheory.core import arguments, doubts, limits
from gtheory.core.descriptions import MAIN, Description, descriptions_of
from gtheory.core.errors import GTheoryError
from gtheory.core.wording import quote

Words = Sequence[str]


@dataclass(frozen=True)
class Kind:
    """How an option is checked, typed after a flag, and written in a study file."""

    metavar: str = "TEXT"
    check: Callable[[str, Any], Any] = lambda _, value: value  # from the name and the value to the value used
    toml: tuple[type, ...] = (str,)
    parse: Callable[[Any], Any] = str  # from the flag's text, or all its texts if it `repeats`
    repeats: bool = False
    choices: tuple[str, ...] = ()
    key: str = ""  # its name in the JSON's inputs, where that of the analysis before would hide it

    @property
    def is_input_file(self) -> bool:
        return self.metavar == "FILE"

    @property
    def is_output_file(self) -> bool:
        return self.metavar == "PATH"


@dataclass(frozen=True)
class Option:
    """One parameter of a public function."""

    name: str
    kind: Kind
    default: Any
    help: str
    takes_none: bool
    group: str = MAIN

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty and not self.takes_none

    def checked(self, value: Any) -> Any:
        return None if value is None and self.takes_none else self.kind.check(self.name, value)


@cache
def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """The parameters that have a kind: all but the data, or the result that the function follows from."""
    descriptions = descriptions_of(function)
    options = {}
    for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items():
        parts = [parameter.annotation, *get_args(parameter.annotation)]
        kinds = [kind for kind in map(_kind_of, parts) if kind]
        if kinds:
            said = descriptions.get(name, Description(MAIN, ""))
            options[name] = Option(name, kinds[0], parameter.default, said.text, type(None) in parts, said.group)
    return options


def _kind_of(annotation: Any) -> Kind | None:
    """The kind that an annotation carries, or that of a `Literal`'s choices."""
    if get_origin(annotation) is Literal:
        return one_of(*get_args(annotation))
    return annotation.__metadata__[-1] if get_origin(annotation) is Annotated else None


def number(text: str) -> float:
    """Read a number from a flag. A whole one stays an int."""
    try:
        return int(text) if text.strip().lstrip("-").isdecimal() else float(text)
    except ValueError:
        raise GTheoryError(f"{quote(text)} is not a number.") from None


def sizes(text: Any) -> Any:
    """Read '3', '1,2,3' or the range '1..10'. What is not text is left as it is."""
    if not isinstance(text, str):
        return text
    parts = [_number_or_range(part) for part in text.split(",")]
    if len(parts) == 1:
        return parts[0]
    return [size for part in parts for size in arguments.sizes("a list", part, limits.GRID, fractional=True)]


def _number_or_range(text: str) -> float | range:
    ends = re.fullmatch(r"\s*(\d{1,12})\s*(?:\.\.|-|:)\s*(\d{1,12})\s*", text)
    return range(int(ends[1]), int(ends[2]) + 1) if ends else number(text)


def _split(convert: Callable[[str], Any], texts: Words) -> list[Any]:
    """Read repeated flags and comma-separated values as one list. Double quotes protect a comma."""
    return [convert(part.strip()) for text in texts for part in next(csv.reader([text], skipinitialspace=True), [])]


def _pairs(convert: Callable[[str], Any], texts: Words) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A comma starts a new pair only where a name and = follow it."""
    values = {}
    for text in texts:
        for pair in re.split(r",(?=[^,=]+=)", text):
            name, sign, value = (part.strip() for part in pair.rpartition("="))
            if not sign or not name:
                raise GTheoryError(f"{quote(pair)} must have the form NAME=VALUE.")
            if name in values:
                raise GTheoryError(f"{quote(name)} is given twice.")
            values[name] = convert(value)
    return values


def _conditions(texts: Words) -> dict[str, list[str]]:
    """Read COLUMN=VALUE conditions, of which a column may have several."""
    values: dict[str, list[str]] = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not sign:
            raise GTheoryError(f"{quote(name)} must have the form COLUMN=VALUE.")
        values.setdefault(name.strip(), []).append(value)
    return values


def _level(text: str) -> float | None:
    return None if text.lower() == "none" else number(text)


def one_of(*choices: str) -> Kind:
    return Kind(check=partial(arguments.choice, allowed=choices), choices=choices)


def between(low: float, high: float) -> Kind:
    return Kind("NUMBER", lambda name, value: arguments.number(f"`{name}`", value, low, high), (int, float), number)


def whole(low: int, high: int) -> Kind:
    return Kind("INTEGER", lambda name, value: arguments.whole(f"`{name}`", value, low, high), (int,), number)


def listing(metavar: str, convert: Callable[[str], Any] = str, toml: tuple[type, ...] = (str, list)) -> Kind:
    return Kind(metavar, toml=toml, parse=partial(_split, convert), repeats=True)


def pairs(metavar: str, convert: Callable[[str], Any] = number) -> Kind:
    return Kind(metavar, toml=(dict,), parse=partial(_pairs, convert), repeats=True)


def _grid(name: str, value: Any) -> dict[str, Any]:
    return {facet: sizes(size) for facet, size in arguments.mapping(name, value, '{"coder": 3}').items()}


def _designs(name: str, value: Any) -> dict[str, Any] | list[dict[str, Any]]:
    """Check one grid of sizes, or a list of chosen designs."""
    if not isinstance(value, list | tuple):
        return _grid(name, value)
    if not value or not all(hasattr(design, "items") for design in value):
        raise GTheoryError(
            f'`{name}` is {value!r}; it must map names to values, such as {{"coder": 3}}, or be a list of such designs.'
        )
    return [_grid(name, design) for design in value]


def _design_flags(texts: Words) -> dict[str, Any] | list[dict[str, Any]]:
    """Flags that name different facets make one grid. Flags that all name the same facets are a design each."""
    each = [_pairs(sizes, [text]) for text in texts]
    if len(each) > 1 and all(design.keys() == each[0].keys() for design in each):
        return each
    try:
        return _pairs(sizes, texts)
    except GTheoryError as error:
        advice = "For chosen designs, name the same facets each time, as in --n coder=2,item=40 --n coder=4,item=20."
        raise GTheoryError(f"{error} {advice}") from None


def _cuts(name: str, value: Any) -> float | list[float]:
    """Check one cut score or several. One stays a number."""
    given = arguments.listed(value.tolist() if hasattr(value, "tolist") else value)
    if not given:
        raise GTheoryError(f"`{name}` is empty; give at least one score.")
    limits.check(len(given), limits.CUTS, "cuts", "Give fewer.", GTheoryError)
    size = limits.SCORE_SIZE
    cuts = list(dict.fromkeys(arguments.number(f"`{name}`", cut, -size, size) for cut in given))
    return cuts if len(cuts) > 1 else cuts[0]


def _accepted(name: str, value: Any) -> list[str]:
    return [arguments.choice(name, code, doubts.CODES) for code in arguments.names(value)]


def _levels(texts: Words) -> dict[str, list[str]]:
    """Read COLUMN=LEVEL,LEVEL, of which there may be several."""
    return {name: _split(str, levels) for name, levels in _conditions(texts).items()}


# The annotations that give an option its kind.
Text = Annotated[str, Kind()]
Column = Annotated[str, Kind("COL")]
Columns = Annotated[arguments.Names, replace(listing("COL"), check=lambda _, value: arguments.names(value))]
Facets = Annotated[arguments.Names, listing("FACET")]
Candidates = Annotated[arguments.Names, replace(listing("CODER"), toml=(str, int, list))]
Values = Annotated[Any, listing("VALUE", toml=(str, int, float, list))]
Switch = Annotated[bool, Kind(toml=(bool,), parse=bool)]
OutputPath = Annotated[str | os.PathLike[str], Kind("PATH")]
InputTable = Annotated[Any, Kind("FILE")]  # a DataFrame or a path; in a study file, relative to it
Number = Annotated[float, between(-limits.SCORE_SIZE, limits.SCORE_SIZE)]
Share = Annotated[float, replace(between(0, 1), check=arguments.fraction)]
Counts = Annotated[Mapping[str, int], pairs("FACET=N")]
Panels = Annotated[int | Sequence[int], Kind("N,N", lambda _, value: sizes(value), (str, int, float, list))]
Grid = Annotated[Mapping[str, Any], replace(pairs("FACET=N,N", sizes), check=_grid, key="dstudy_n")]
Grids = Annotated[
    Mapping[str, Any] | Sequence[Mapping[str, Any]],
    Kind("FACET=N,N", _designs, (dict, list), _design_flags, repeats=True, key="dstudy_n"),
]
CutScores = Annotated[float | Sequence[float], replace(listing("NUMBER", number, (int, float, list)), check=_cuts)]
Conditions = Annotated[Mapping[str, Any], Kind("COL=VALUE", toml=(dict,), parse=_conditions, repeats=True)]
Accept = Annotated[arguments.Names, replace(listing("CODE"), check=_accepted)]
Reverse = Annotated[Mapping[str, Any], Kind("COL=LEVEL,LEVEL", toml=(dict,), parse=_levels, repeats=True)]
Merges = Annotated[Mapping[Any, Any], pairs("OLD=NEW", str)]
Scale = arguments.Scale
Empty = Literal["none", "missing"]
Duplicates = Literal["error", "replicates", "mean", "first", "last"]
Coefficient = arguments.Coefficient
Intervals = arguments.Intervals
Confidence = Annotated[float, Kind("LEVEL", arguments.fraction, (int, float, str), _level)]
Seed = Annotated[int, whole(0, limits.SEED)]
