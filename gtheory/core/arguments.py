"""Checks of the arguments that several functions share."""

import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal, get_args

from gtheory.core import limits
from gtheory.core.errors import GTheoryError
from gtheory.core.wording import quote, quoted, suggestion

Names = str | Sequence[str]
Scale = Literal["interval", "ordinal", "nominal", "multilabel"]
Coefficient = Literal["dependability", "generalizability"]
Negative = Literal["zero", "sequential", "keep"]
Intervals = Literal["robust", "normal"]
Demo = Literal["shriberg_lof", "shriberg_lof_published", "reidsma", "pilot", "batches"]
Detail = Literal["brief", "full"]
TextFormat = Literal["text", "markdown", "latex", "csv", "json", "html"]
FileFormat = Literal[TextFormat, "docx", "xlsx", "png", "svg", "pdf", "conll", "toml"]

SCALES = get_args(Scale)
COEFFICIENTS = get_args(Coefficient)
DEMOS = get_args(Demo)
DETAILS = get_args(Detail)
FORMATS = get_args(TextFormat)
NEGATIVE = get_args(Negative)
INTERVALS = get_args(Intervals)


def choice(name: str, value: Any, allowed: Sequence[str]) -> str:
    """Check that a value is one of those allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise GTheoryError(
            f"`{name}` is {value!r}; it must be {quoted(allowed, 'or', 40)}.{suggestion(str(value), allowed)}"
        )
    return value


def listed(value: Any) -> list[Any]:
    """A list argument, which also takes a single value."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def names(value: Any) -> list[str]:
    """One name or several, as a list with no repeats."""
    return list(dict.fromkeys(str(name) for name in listed(value)))


def path(value: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """A path that starts from `folder`.

    A leading ~ is a home folder where there is one, and otherwise part of the name, as in ~$book.xlsx.
    """
    text = os.path.expanduser(value)
    if "\0" in text:
        raise GTheoryError(f"{text!r} cannot be the name of a file.")
    return (folder / text).absolute() if text.startswith("~") else folder / text


def mapping(name: str, value: Any, example: str) -> dict[Any, Any]:
    """A dict from anything that has items, such as a Series. None is an empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) and not hasattr(value, "items"):
        raise GTheoryError(f"`{name}` is {value!r}; it must map names to values, such as {example}.")
    return dict(value.items())


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Check that a value is a finite number from `low` to `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    # Unlike math.isfinite, this does not overflow on a huge integer. It is false for NaN too.
    if not (is_number and abs(value) <= sys.float_info.max):
        raise GTheoryError(f"{name} is {value!r}; it must be a finite number.")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise GTheoryError(f"{name} is {value}; it must be {allowed}.")
    return float(value)


def whole(name: str, value: Any, low: int = 1, high: int = limits.SIZE) -> int:
    """Check that a value is a whole number from `low` to `high`."""
    checked = number(name, value, low, high)
    if not checked.is_integer():
        raise GTheoryError(f"{name} is {value}; it must be a whole number.")
    return int(checked)


def fraction(name: str, value: Any) -> float:
    """Check that a value lies strictly between 0 and 1."""
    checked = number(f"`{name}`", value)
    if not 0 < checked < 1:
        hint = f" For {checked:g}%, write {checked / 100:g}." if 1 < checked < 100 else ""
        raise GTheoryError(f"`{name}` is {value}; it must lie between 0 and 1.{hint}")
    return checked


def seed(value: Any) -> int:
    return whole("`seed`", value, 0, limits.SEED)


def sizes(name: str, value: Any, most: int, fractional: bool = False) -> list[Any]:
    """One size or several, in the order given."""
    if isinstance(value, range):  # checked before it is made into a list
        length = abs((value.stop - value.start) // value.step)
        limits.check(length, most, f"sizes in {name}", "Give fewer.", GTheoryError)
    values = listed(value)
    limits.check(len(values), most, f"sizes in {name}", "Give fewer.", GTheoryError)
    if not values:
        raise GTheoryError(f"{name} is empty; give at least one size.")
    checked = [number(name, size, 1, limits.SIZE) for size in values]
    return list(dict.fromkeys(size if fractional and size % 1 else whole(name, size) for size in checked))


def encoding(name: str, value: Any) -> str:
    """Check that Python knows a text encoding of this name."""
    try:
        b"a".decode(value, "ignore")
    except (LookupError, TypeError, ValueError) as error:
        raise GTheoryError(f'`{name}` is {quote(value)}, which is unknown. Try "cp1252" or "utf-16".') from error
    return value
