"""Small pieces of English shared by errors, notes and findings.

Messages put an option in backticks, as in `duplicates="first"`; the command line shows it as a flag.
"""

import difflib
import math
import re
from collections.abc import Callable, Container, Iterable

OPTION = r'`([a-z_]+)(?:="([^"`]*)")?`'  # an option in a message, perhaps with its value


def shortened(text: str, most: int) -> str:
    """The text in at most this many characters, ending in dots if it was cut."""
    return text if len(text) <= most else text[: most - 3] + "..."


def quote(value: object) -> str:
    """A value in double quotes, cut short if it is long."""
    return f'"{shortened(str(value), 60)}"'


def join(parts: Iterable[object], last: str = "and", most: int = 8) -> str:
    """'a, b and c', cut short after `most` parts."""
    words = [str(part) for part in parts]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(values: Iterable[object], last: str = "and", most: int = 8) -> str:
    return join(map(quote, values), last, most)


def plural(noun: str) -> str:
    """The English plural. A name that does not look like a singular noun is left as it is."""
    if not re.search(r"[a-z]{2}$", noun) or re.search(r"[^su]s$", noun):
        return noun
    if noun.endswith("criterion"):
        return noun[:-2] + "a"
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search(r"(s|x|ch|sh)$", noun) else "s")


def capital(text: str) -> str:
    """Make the first letter a capital. Unlike str.capitalize, this leaves the others as they are."""
    return text[:1].upper() + text[1:]


def uncapital(text: str) -> str:
    """Make the first letter small, so that a sentence of ours can go on from another."""
    return text[:1].lower() + text[1:]


def count(number: float, noun: str) -> str:
    """'1 coder', '2,000 items', '3.5 segments'."""
    figure = f"{number:,.0f}" if number == round(number) else f"{number:,.1f}"
    return f"{figure} {noun if number == 1 else plural(noun)}"


def figure(value: float, digits: int = 3) -> str:
    """A number for a sentence, to `digits` significant figures but never rounding whole units away."""
    if not math.isfinite(value):
        return "undefined"
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def money(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00") if value >= 1 else f"{value:.3g}"


def level(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def with_interval(
    value: float,
    low: float,
    high: float,
    confidence: float | None,
    format: str | Callable[[float], str] = ".3f",
    unit: str = "",
) -> str:
    """'0.712 (95% interval 0.650 to 0.768)', or the value alone where it has no limits. A `unit` follows the value."""
    if not math.isfinite(value):
        return "undefined"
    write = format if callable(format) else f"{{:z{format}}}".format
    estimate = f"{write(value)} {unit}".rstrip()
    if confidence is None or not (math.isfinite(low) and math.isfinite(high)):
        return estimate
    return f"{estimate} ({level(confidence)} interval {write(low)} to {write(high)})"


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean "x"?', or nothing."""
    by_fold = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold()[:100], list(by_fold)[:5000], n=1, cutoff=0.65)
    return f" Did you mean {quote(by_fold[close[0]])}?" if close else ""


def printable(text: str, keep_lines: bool = False) -> str:
    """Control characters spelled out, so that no label can move a cursor or break a row."""
    if text.isprintable():
        return text
    controls = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(controls if keep_lines else controls + r"|\n", lambda match: ascii(match[0])[1:-1], text)


def as_flags(message: str, flags: Container[str], own: Container[str] = ()) -> str:
    """Spell `option="value"` as a flag, where it is one of `flags`. Quoted and `own` text stays."""

    def flag(match: re.Match[str]) -> str:
        name = "--" + (match[1] or "").replace("_", "-")
        if name not in flags or match[0] in own:
            return match[0]
        return f"{name} {match[2]}" if match[2] else name

    return re.sub(rf'{OPTION}|(?<![\w=])"[^"\n]{{0,60}}"', flag, message)
