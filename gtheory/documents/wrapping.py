"""Text broken to fit a terminal, measured in its cells: a Chinese character takes two."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

if TYPE_CHECKING:
    from rich.console import Console

NARROWEST = 8  # columns; a narrower terminal is taken to have these
_INDENT, _MORE = " " * 4, " " * 6
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+"""


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console()


def wrap(text: str, width: int | None) -> list[str]:
    """Lines that break between words, and inside a word that is longer than a line."""
    if width is None or cell_len(text) <= width:
        return [text]
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(_console(), width, overflow="fold")]


def abridge(text: str, most: int) -> str:
    """Without its middle, if it is too wide. Long names often differ only at one end."""
    if cell_len(text) <= most:
        return text
    half = (most - 3) // 2
    return f"{chop_cells(text[:half], half)[0]}...{chop_cells(text[: -half - 1 : -1], half)[0][::-1]}"


def _split_word(word: str, line: str, width: int) -> list[str]:
    """A shell word that goes on from `line`. A quote is closed before each break, and no space is added after it."""
    lines, quote = [], ""
    for letter in re.findall(r"\\[^']|.", word):
        if letter != quote and cell_len(line + letter) + 3 > width:
            lines.append(f"{line}{quote}\\")
            line = quote
        line += letter
        quote = "" if letter == quote else quote or letter * (letter in ("'", '"'))
    return [*lines, line]


def command_lines(command: str, width: int | None) -> list[str]:
    """An indented command that a POSIX shell reads as one line. A flag stays with its value where both fit."""
    if width is None or cell_len(_INDENT + command) <= width:
        return [_INDENT + command]
    first, more = (_INDENT, _MORE) if width >= 24 else ("", "")
    words = []
    for group in re.findall(rf"--[\w-]+ (?!-){_WORD}|{_WORD}", command):
        words += [group] if cell_len(more + group) + 2 <= width else re.findall(_WORD, group)
    lines = [first]
    for place, word in enumerate(words):
        if place and cell_len(f"{lines[-1]} {word} \\") > width:
            lines[-1:] = [f"{lines[-1]} \\", more]
        elif place:
            lines[-1] += " "
        fits = cell_len(f"{lines[-1]}{word} \\") <= width
        lines[-1:] = [lines[-1] + word] if fits else _split_word(word, lines[-1], width)
    return lines
