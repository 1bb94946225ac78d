"""A LaTeX fragment, with booktabs tables that fit the page."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from gtheory.core.errors import Note
from gtheory.core.wording import printable
from gtheory.render import apa, paging
from gtheory.render.document import Block, Bullets, Column, Command, Document, Exhibit, Heading, Paragraph, References

_SPECIAL = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {"²": r"\textsuperscript{2}"}
)
# All but what pdflatex sets with no package: most accented Latin letters, and common punctuation.
_BEYOND_PDFLATEX = re.compile("[^\0-\u017fȘșȚț–—‘’“”†‡•…‰€™]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ]")
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_GREEK = {"α": "alpha", "δ": "delta", "Δ": "Delta", "κ": "kappa", "λ": "lambda", "ρ": "rho", "σ": "sigma", "τ": "tau"}
_MATH = str.maketrans({letter: rf"\{name} " for letter, name in _GREEK.items()} | {"Φ": r"\Phi ", "²": "^2"})
_CHARACTERS = 82  # that fit the line of an article in small type
_LINES = 36  # of one table on one page
_NOTE_LINE = 90  # characters of a note that take the height of one such line
_FLOATS = 10  # that may wait for a page; LaTeX stops at some more


def _literal(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_SPECIAL))


def _escape(text: str) -> str:
    return re.sub(r'"([^"]*)"', r"``\1''", _literal(text))


def _prose(text: str) -> str:
    """Escape prose, with options and commands in the typeface of code."""
    pieces = apa.split_code(text)
    return "".join(rf"\texttt{{{_literal(piece)}}}" if is_code else _escape(piece) for piece, is_code in pieces)


def _symbol(symbol: str) -> str:
    return rf"\textit{{{symbol}}}" if symbol.isascii() else f"${symbol.translate(_MATH)}$"


def _note(table: Exhibit) -> str:
    """The note, with the table's own symbols set as mathematics where it explains them."""
    note = _prose(table.note)
    for symbol in dict.fromkeys(column.symbol for column in table.columns if column.symbol):
        note = note.replace(f"{_escape(symbol)} = ", f"{_symbol(symbol)} = ")
    return rf"\textit{{Note.}} {note}"


def _label(table: Exhibit, taken: list[str]) -> str:
    """Make a label from the table's name or caption, and add it to those `taken`."""
    name = table.name or table.caption.partition(" (")[0]
    label = stem = "-".join(re.findall("[a-z0-9]+", name.lower())) or "table"
    number = 1
    while label in taken:
        number += 1
        label = f"{stem}-{number}"
    taken.append(label)
    return rf"\label{{tab:{label}}}"


def _lines(text: str, width: int) -> list[str]:
    text = printable(text)
    if cell_len(text) <= width:
        return [text]
    return textwrap.wrap(text, max(width * len(text) // cell_len(text), 1), break_on_hyphens=False) or [""]


def _heading(column: Column, width: int) -> str:
    if column.symbol:
        return _symbol(column.symbol)
    lines = [_escape(line) for part in paging.heading_parts(column.header, width) for line in _lines(part, width)]
    if len(lines) == 1:
        return lines[0]
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{'r' if column.is_number else 'l'}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
    )


def _pages(table: Exhibit, widths: Sequence[int]) -> Iterator[list[str]]:
    """The lines of each page. A cell that wraps takes several, and they stay together if a page can hold them."""
    most = max(_LINES - len(table.note) // _NOTE_LINE, _LINES // 3)
    page: list[str] = []
    for row in table.rows:
        cells = [
            [re.sub(r"(?<!e)-(?=\d)", "$-$", _escape(cell))]
            if column.is_number
            else [*map(_escape, _lines(cell, width))]
            for cell, column, width in zip(row, table.columns, widths, strict=True)
        ]
        height = max(map(len, cells))
        for line in range(height):
            if page and len(page) + (1 if line else height) > most:
                yield page
                page = []
            indent = r"\quad " if line else ""
            page.append(" & ".join(indent + own[line] if line < len(own) else "" for own in cells) + r" \\")
    yield page


def _table(table: Exhibit, labels: list[str]) -> str:
    table = apa.styled(table)
    grids = []
    for panel in paging.panels(table, _CHARACTERS) if table.columns else ():
        widths = paging.widths(panel, _CHARACTERS)
        alignment = "".join("r" if c.is_number else "l" for c in panel.columns)
        head = " & ".join(_heading(c, w) for c, w in zip(panel.columns, widths, strict=True))
        opening = [_FIT, rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", head + r" \\", r"\midrule"]
        grids += [[*opening, *page, r"\bottomrule", r"\end{tabular}}"] for page in _pages(panel, widths)]
    if not grids:
        return _escape(f"{table.caption}. {table.note}")
    if table.note:
        grids[-1].append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {_note(table)}}}")
    floats = []
    for place, grid in enumerate(grids):
        caption = rf"\caption{{{_escape(table.caption)}}}"
        if place:
            caption = rf"\addtocounter{{table}}{{-1}}\caption[]{{{_escape(table.caption)}, continued}}"
        else:
            caption += _label(table, labels)
        style = r"\smallskip\small\setlength{\tabcolsep}{4pt}"
        floats.append("\n".join([r"\begin{table}[htbp]", r"\centering", caption, style, *grid, r"\end{table}"]))
        if place % _FLOATS == _FLOATS - 1:
            floats.append(r"\clearpage")
    return "\n\n".join(floats)


def _block(block: Block, labels: list[str]) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{_escape(text)}}}"
        case Paragraph(text):
            return _prose(text)
        case References():
            return "\n\n".join(
                rf"\noindent\hangindent=0.5in {_escape(opening)}\textit{{{_escape(source)}}}{_escape(ending)}"
                for opening, source, ending in block.works
            )
        case Bullets(points) if points:
            items = (rf"\item {_prose(point)} {_prose(detail)}".rstrip() for point, detail in points)
            return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
        case Command(text):
            return rf"\begin{{flushleft}}\ttfamily {_literal(text)}\end{{flushleft}}"
        case Exhibit():
            return _table(block, labels)
    return ""


def engine_notes(latex: str) -> list[Note]:
    """A warning, if pdflatex would stop at some of these characters."""
    characters = list(dict.fromkeys(_BEYOND_PDFLATEX.findall(latex)))
    if not characters:
        return []
    message = (
        f"This LaTeX holds characters that pdflatex may not set, such as {' '.join(characters[:5])}. Compile it "
        "with xelatex or lualatex, and use fontspec to choose a font that has them, or they are left blank."
    )
    return [Note("unicode_engine", message, warning=True)]


def render_latex(document: Document) -> str:
    labels: list[str] = []
    blocks = []
    is_bare = False  # nothing stands under the last heading yet, and a table may float away from it
    for block in document.all_blocks():
        known = len(labels)
        text = _block(block, labels)
        if is_bare and len(labels) > known:
            blocks.append(rf"See Table~\ref{{tab:{labels[-1]}}}.")
        if text:
            blocks.append(text)
            is_bare = isinstance(block, Heading)
    body = "\n\n".join([rf"\section*{{{_escape(document.title)}}}", *blocks])
    comments = ["Needs the packages booktabs and graphicx.", *(note.message for note in engine_notes(body))]
    return "".join(f"% {comment}\n" for comment in comments) + body + "\n"
