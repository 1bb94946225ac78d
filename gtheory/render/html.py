"""A document as a web page or for a notebook. It carries its style, charts and whole tables inside itself."""

import base64
import html
import io
import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import zip_longest

import pandas as pd

from gtheory.core.wording import count, printable
from gtheory.io import export
from gtheory.render.apa import split_code
from gtheory.render.brief import Part, caption, outline
from gtheory.render.columns import numbers, sizes, words
from gtheory.render.document import Block, Bullets, Chart, Column, Command, Document, Exhibit, Gauge, Heading, Paragraph
from gtheory.render.gauges import badge, strip

_PLAIN_BYTES = 200_000  # a larger file is zipped
_SAMPLE = 5000  # rows, from which the size of a long table is foretold, so that a hopeless one is not written
# The largest whole table that opens in the page. Any other is a file to save.
_OPENED_ROWS = 500
_OPENED_CELLS = 6000
# The room for all those files.
_PAGE_BYTES = 20_000_000
_NOTEBOOK_BYTES = 200_000
_PHONE = 50  # the characters of a table that fit across a phone


@dataclass(frozen=True)
class Download:
    name: str
    address: str  # a data URI
    size: int  # bytes
    is_zipped: bool


def with_keys(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with what names its rows as its first columns."""
    if frame.index.nlevels == 1:
        return export.flat(frame)
    return frame.reset_index(names=[export.free_name(str(name), frame.columns) for name in frame.index.names])


def _csv(frame: pd.DataFrame) -> bytes:
    return export.to_csv(frame).encode(errors="backslashreplace")


def download(title: str, frame: pd.DataFrame, room: int) -> Download | None:
    """The table as CSV, or None if that takes more than `room` bytes."""
    if len(frame) > _SAMPLE and len(zlib.compress(_csv(frame.head(_SAMPLE)), 1)) * len(frame) / _SAMPLE > room:
        return None
    stem = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:60] or "table"
    content = _csv(frame)
    if is_zipped := len(content) > _PLAIN_BYTES:
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{stem}.csv"), content, zipfile.ZIP_DEFLATED, 1)
        content = stream.getvalue()
    if len(content) > room:
        return None
    ending, kind = ("zip", "application/zip") if is_zipped else ("csv", "text/csv;charset=utf-8")
    address = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return Download(f"{stem}.{ending}", address, len(content), is_zipped)


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _prose(text: str) -> str:
    """Escape prose, with options and commands in the typeface of code."""
    pieces = split_code(text)
    return "".join(f"<code>{_escape(piece)}</code>" if is_code else _escape(piece) for piece, is_code in pieces)


def _is_wide(table: Exhibit) -> bool:
    """Say whether a table is too wide for a phone, even with its text wrapped."""
    width = 0
    for column in table.columns:
        unbroken = column.cells if column.is_number else " ".join(column.cells).split()
        width += 2 + max(map(len, [*column.header.split(), *unbroken]), default=0)
    return width > _PHONE


def _cell(column: Column, row: int, is_labelled: bool) -> str:
    is_words = column.cells[row][:1].isalpha()  # in place of a number, and free to wrap
    kind = f' class="number{" words" * is_words}"' if column.is_number else ""
    label = f' data-label="{_escape(column.header)}"' if is_labelled else ""
    content = _escape(column.cells[row])
    if column.gauges and (gauge := column.gauges[row]):
        content = f"{badge(gauge.verdict)} {_escape(gauge.text)}{strip(gauge)}".lstrip()
    return f"<td{kind}{label}>{content}</td>"


def _grid(table: Exhibit, may_stack: bool = True) -> str:
    """Write a table. On a phone, each row of a wide one is stacked under its first cell, so that none is hidden."""
    is_stacked = may_stack and _is_wide(table)
    kinds = [' class="number"' if column.is_number else "" for column in table.columns]
    head = "".join(
        f'<th scope="col"{kind}>{_escape(c.header)}</th>' for kind, c in zip(kinds, table.columns, strict=True)
    )
    rows = ["".join(_cell(column, row, is_stacked) for column in table.columns) for row in range(len(table.rows))]
    if table.shares is not None:
        head += '<td class="bar"></td>'
        widths = [min(max(share, 0), 100) if math.isfinite(share) else 0 for share in table.shares]
        rows = [
            f'{row}<td class="bar"><span style="width:{width:.1f}%"></span></td>'
            for row, width in zip(rows, widths, strict=True)
        ]
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    whole = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"
    return f'<div class="{"scroll stacked" if is_stacked else "scroll"}" tabindex="0">{whole}</div>'


def _plain_table(frame: pd.DataFrame) -> Exhibit:
    """The rows as the CSV file beside them has them, under its headings, with the numbers rounded."""
    formats = {"i": sizes, "u": sizes, "f": numbers}
    return Exhibit("", [formats.get(values.dtype.kind, words)(str(name), values) for name, values in frame.items()])


def _bytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{math.ceil(size / 1e3)} kB"


def _chart(chart: Chart, number: int, is_page: bool) -> str:
    from gtheory.render.canvas import described_image

    content, description = described_image(chart, "svg", salt=str(number), titled=False, is_narrow=chart.is_aside)
    if not is_page:  # as an image, its ids cannot clash with those of another cell
        return (
            f'<img alt="{_escape(description)}" src="data:image/svg+xml;base64,{base64.b64encode(content).decode()}">'
        )
    svg = content.decode()
    opening, _, rest = svg[svg.index("<svg") :].partition(">")
    box = re.search(r'viewBox="[^"]*"', opening)
    rest = re.sub(
        r'<g id="[^"]*"|<style.*?</style>', lambda match: "<g" if match[0][1] == "g" else "", rest, flags=re.DOTALL
    )
    return f'<svg role="img" aria-label="{_escape(description)}" {box[0] if box else ""}>{rest}'


def _point(point: str, detail: str, gauge: Gauge | None = None) -> str:
    below = f' <span class="detail">{_prose(detail)}</span>' if detail else ""
    if gauge is None:
        return f"<li>{_prose(point)}{below}</li>"
    said = f"<span>{_prose(gauge.text)}{below}</span>"
    return f'<li class="verdict">{badge(gauge.verdict)} {said}{strip(gauge)}</li>'


def _text(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{_escape(text)}</h2>"
        case Paragraph(text, is_lead):
            said = f'<p class="lead">{_prose(text)}</p>' if is_lead else f"<p>{_prose(text)}</p>"
            drawn = "".join(_point("", "", gauge) for gauge in block.gauges)
            return f"{said}<ul>{drawn}</ul>" if drawn else said
        case Bullets(points):
            items = (_point(point, detail, gauge) for (point, detail), gauge in zip_longest(points, block.gauges))
            return f"<ul>{''.join(items)}</ul>"
        case Command(text):
            return f"<pre>{_escape(text)}</pre>"
    return ""


@dataclass
class _Writer:
    is_page: bool  # a notebook has no links, since its cells share their ids
    room: int  # bytes, for files to save
    figures: int = 0

    def _whole(self, table: Exhibit) -> str:
        """Offer the rows that a table leaves out, to open or to save."""
        if table.whole is None:
            return ""
        frame = with_keys(table.whole())
        rows = count(len(frame), "row")
        parts = []
        if file := download(table.caption or table.name, frame, self.room):
            self.room -= file.size
            link = f'<a download="{file.name}" href="{file.address}">Save all {rows} as CSV</a>'
            size = f"zipped, {_bytes(file.size)}" if file.is_zipped else _bytes(file.size)
            parts.append(f'<p class="footnote save">{link} ({size})</p>')
        if len(frame) <= _OPENED_ROWS and frame.size <= _OPENED_CELLS:
            grid = _grid(_plain_table(frame), may_stack=False)
            parts.append(f'<details class="rows"><summary>Show all {rows}</summary>{grid}</details>')
        advice = "Save it as a CSV file of its own, by giving its name in <code>table</code>."
        too_large = f'<p class="footnote">With {rows}, the whole table is too large for this page. {advice}</p>'
        return "".join(parts) or too_large

    def _block(self, block: Block, title: str) -> str:
        if isinstance(block, Exhibit):
            footnote = f'<p class="footnote">{_prose(block.note)}</p>' if block.note else ""
            kind = ""
            content = _grid(block) + footnote + self._whole(block)
        elif isinstance(block, Chart):
            kind = ' class="chart aside"' if block.is_aside else ' class="chart"'
            content = _chart(block, self.figures, self.is_page)
        else:
            return _text(block)
        self.figures += 1
        anchor = f' id="figure-{self.figures}"' if self.is_page else ""
        label = f"<figcaption>{_escape(caption(block))}</figcaption>" if caption(block) != title else ""
        return f"<figure{kind}{anchor}>{label}{content}</figure>"

    def blocks(self, blocks: Sequence[Block], title: str = "") -> str:
        """A caption is not repeated where it is the `title` of the blocks."""
        return "\n".join(self._block(block, title) for block in blocks)

    def _part(self, part: Part, number: int) -> tuple[str, str]:
        """Write a part's entry in the contents, and its fold. A link to a place inside a fold opens the fold."""
        captions = (caption(block) for block in part.blocks if isinstance(block, Exhibit | Chart))
        links = [
            f'<a href="#figure-{place}">{_escape(text)}</a>'
            for place, text in enumerate(captions, start=self.figures + 1)
            if text not in ("", part.title)
        ]
        title = _escape(part.title)
        anchor = f' id="part-{number}"' if self.is_page else ""
        inside = f' <span class="detail">{" &middot; ".join(links)}</span>' if links else ""
        body = f'<div class="body"{anchor}>\n{self.blocks(part.blocks, part.title)}\n</div>'
        return (
            f'<li><a href="#part-{number}">{title}</a>{inside}</li>',
            f'<details class="part"><summary><h2>{title}</h2></summary>{body}</details>',
        )

    def rest(self, parts: Sequence[Part]) -> str:
        if not parts:
            return ""
        entries, folds = zip(*(self._part(part, number) for number, part in enumerate(parts, start=1)), strict=True)
        inside = "\n".join(folds)
        if not self.is_page:
            return f'<div class="rest">\n{inside}\n</div>\n'
        control = '<input type="checkbox" id="alone"><label for="alone">Print the first page alone</label>\n'
        contents = f'<nav aria-label="Contents"><h2>Contents</h2><ol>{"".join(entries)}</ol></nav>'
        return f'{control}<div class="rest">{contents}\n{inside}\n</div>\n'


def render_fragment(document: Document, is_page: bool = False) -> str:
    """The document with its style, for a notebook or, if `is_page`, for a page."""
    style = files("gtheory.render").joinpath("page.css").read_text(encoding="utf-8")
    writer = _Writer(is_page, _PAGE_BYTES if is_page else _NOTEBOOK_BYTES)
    first, parts = outline(document) if is_page or document.front else (document.all_blocks(), [])
    body = f"<h1>{_escape(document.title)}</h1>\n{writer.blocks(first)}"
    body = f'<section class="first">\n{body}\n</section>' if parts or document.front or document.is_brief else body
    return f'<style>\n{style}</style>\n<article class="gtheory">\n{body}\n{writer.rest(parts)}</article>'


def render_html(document: Document) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_escape(document.title)}</title>\n<style>@page {{ margin: 12mm 14mm; }}</style>\n</head>\n"
        f'<body style="margin:0;background:#fff">\n{render_fragment(document, is_page=True)}\n</body>\n</html>\n'
    )
