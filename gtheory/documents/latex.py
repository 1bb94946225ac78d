"""A LaTeX fragment, with booktabs tables."""

import re

from gtheory.documents.document import Block, Bullets, Command, Document, Exhibit, Heading, Paragraph
from gtheory.wording import printable

_SPECIAL = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {"²": r"\textsuperscript{2}"}
)
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _escape(text: str) -> str:
    return re.sub(r'"([^"]*)"', r"``\1''", printable(text).translate(_SPECIAL).replace("--", "-{}-"))


def _table(table: Exhibit) -> str:
    def row(cells: tuple[str, ...]) -> str:
        escaped = (
            re.sub(r"(?<!e)-(?=\d)", "$-$", _escape(cell)) if column.is_number else _escape(cell)
            for cell, column in zip(cells, table.columns, strict=True)
        )
        return " & ".join(escaped) + r" \\"

    alignment = "".join("r" if column.is_number else "l" for column in table.columns)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_escape(table.caption)}}}",
            _FIT,
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            row(tuple(column.header for column in table.columns)),
            r"\midrule",
            *map(row, table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            *([rf"\par\smallskip{{\footnotesize {_escape(table.footnote)}\par}}"] if table.footnote else []),
            r"\end{table}",
        ]
    )


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{_escape(text)}}}"
        case Paragraph(text):
            return _escape(text)
        case Bullets(points) if points:
            items = (rf"\item {_escape(point)} {_escape(detail)}".rstrip() for point, detail in points)
            return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
        case Command(text):
            return rf"\texttt{{{_escape(text)}}}"
        case Exhibit():
            return _table(block)
    return ""


def render_latex(document: Document) -> str:
    opening = "% Needs the packages booktabs and graphicx.\n" + rf"\section*{{{_escape(document.title)}}}"
    return "\n\n".join(filter(None, [opening, *map(_block, document.all_blocks())])) + "\n"
