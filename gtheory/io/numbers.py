"""Numbers as people type them: decimal commas, grouped thousands, percent signs and marks for no value."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from gtheory.core.errors import DataError
from gtheory.core.wording import quote
from gtheory.design.lattice import Array

NO_VALUE = re.compile(r"n/?a|n\.a\.|nan|null|<na>|#(n/a|div/0!|value!|ref!|name\?|num!|null!)", re.IGNORECASE)
TRUTH = {"true": "1", "false": "0"}  # by their spelling in lower case
_NUMBER = re.compile(
    r"[+-]?(\d+([.,]\d*)?|[.,]\d+|[1-9]\d{0,2}([ ',]\d{3})+(\.\d+)?|[1-9]\d{0,2}([ '.]\d{3})+(,\d+)?|inf|infinity)"
    r"(e[+-]?\d+)? ?%?",
    re.IGNORECASE,
)


def _plain(text: str) -> str:
    """Put ASCII in place of full-width characters and typographic spaces, dashes and apostrophes."""
    narrow = re.sub(r"[\uff01-\uff5e\u00a0\u2009\u202f]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return narrow.replace("−", "-").replace("–", "-").replace("’", "'")


def looks_numeric(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text if text.isascii() else _plain(text)))


def _is_grouped(text: str, mark: str) -> bool:
    """Say whether this mark could part the number's thousands."""
    return bool(re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d+)?", text))


def _decimal_mark(texts: Sequence[str], name: str, decimal_comma: bool) -> str:
    """Decide whether ".", "," or "either" marks the decimals. The whole column decides, since "1,234" cannot."""
    commas = [text for text in texts if "," in text]
    points = [text for text in texts if "." in text]
    if not commas:
        has_hundreds = any(re.fullmatch(r"[+-]?\d{3}", text) for text in texts)
        if not (decimal_comma and points and has_hundreds and all(_is_grouped(text, ".") for text in points)):
            return "."
    comma_groups = all(_is_grouped(text, ",") for text in commas)
    point_groups = all(_is_grouped(text, ".") for text in points)
    if not comma_groups and not point_groups:
        return "either"
    if comma_groups != point_groups:
        return "." if comma_groups else ","
    if commas and not points and any(text.count(",") > 1 for text in commas):
        return "."
    if commas and not points and decimal_comma:
        return ","
    raise DataError(
        f"In {quote(name)}, {quote((commas or points)[0])} could have three decimals or be in the thousands. "
        "Save the numbers with a decimal point and without a thousands separator."
    )


def _value(text: str, mark: str, name: str) -> float:
    """Read one number with this decimal mark. With "either", the last point or comma is the mark."""
    decimal = max(".,", key=text.rfind) if mark == "either" else mark
    may_be_thousands = mark == "either" and text.count(",") == 1 and _is_grouped(text, ",")
    if text.count(decimal) > 1 or may_be_thousands:
        raise DataError(f"{quote(name)} mixes decimal points and commas, so {quote(text)} is unclear. Use one.")
    thousands = "," if decimal == "." else "."
    return float(text.replace(thousands, "").replace(",", "."))


def parse(texts: Sequence[str], name: str, decimal_comma: bool) -> Array:
    """Return the value of each text, all of which look numeric. '75%' is 75."""
    cleaned = [re.sub(r"[ ']", "", _plain(text)) for text in texts]
    is_percent = np.array([text.endswith("%") for text in cleaned], dtype=bool)
    cleaned = [text.removesuffix("%") for text in cleaned]
    mark = _decimal_mark(cleaned, name, decimal_comma)
    values = np.array([_value(text, mark, name) for text in cleaned])
    bare = np.abs(values[~is_percent])
    if is_percent.any() and bare.any() and bare.max() <= 1:
        percentage = texts[int(is_percent.argmax())]
        fraction = texts[int(np.flatnonzero(~is_percent)[bare.argmax()])]
        raise DataError(
            f"{quote(name)} holds both percentages, such as {quote(percentage)}, and what may be fractions, "
            f"such as {quote(fraction)}. Write them all in one way."
        )
    return values
