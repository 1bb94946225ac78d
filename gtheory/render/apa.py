"""What several formats share: tables with the symbols and intervals of APA style, and code within prose."""

import re
from dataclasses import replace

from gtheory.core.wording import OPTION, uncapital
from gtheory.render.document import Column, Exhibit

# By the name of the column. Those of generalizability theory are Brennan's (2001).
SYMBOLS = {
    "df": "df",
    "sum_of_squares": "SS",
    "mean_square": "MS",
    "variance": "σ²",
    "std_error": "SE",
    "universe_variance": "σ²(τ)",
    "relative_error_variance": "σ²(δ)",
    "absolute_error_variance": "σ²(Δ)",
    "relative_sem": "σ(δ)",
    "absolute_sem": "σ(Δ)",
    "generalizability": "Eρ²",
    "dependability": "Φ",
    "cut_dependability": "Φ(λ)",
    "alpha": "α",
    "kappa": "κ",
    "p_value": "p",
    "t": "t",
}
_CODE = re.compile(rf'(?P<code>{OPTION}|`(?:gtheory |--)[^`]+`)|(?<![\w=])"[^"\n]{{0,60}}"')


def split_code(text: str) -> list[tuple[str, bool]]:
    """Cut prose into pieces, and say of each if it is an option or a command. What is quoted is the user's own text."""
    pieces = []
    done = 0
    for match in _CODE.finditer(text):
        if match["code"]:
            pieces += [(text[done : match.start()], False), (match["code"].strip("`"), True)]
            done = match.end()
    return [*pieces, (text[done:], False)]


def _column(column: Column) -> Column:
    if column.is_interval:
        cells = [re.sub(r"^(.+) to (.*[\dt])", r"[\1, \2]", cell) for cell in column.cells]
        return replace(column, header=re.sub(r"% interval$", "% CI", column.header), cells=cells)
    return replace(column, header=column.symbol or column.header)


def _meaning(column: Column) -> str:
    return f"{column.symbol} = {uncapital(column.header)}"


def styled(table: Exhibit) -> Exhibit:
    """Head columns by their symbols, which the note explains, and put intervals in square brackets."""
    columns = [_column(column) for column in table.columns]
    meanings = [_meaning(column) for column in table.columns if column.symbol not in ("", column.header)]
    if any(column.is_interval and column.header.endswith("% CI") for column in columns):
        meanings.append("CI = confidence interval")
    key = "; ".join(dict.fromkeys(meanings)) + "." if meanings else ""
    return replace(table, columns=columns, footnote=f"{key} {table.footnote}".strip())
