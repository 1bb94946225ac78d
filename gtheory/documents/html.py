"""One self-contained page, with charts as inline SVG and no script."""

import html
import math
import re
from importlib.resources import files

from gtheory.documents.document import Block, Bullets, Chart, Command, Document, Exhibit, Heading, Paragraph
from gtheory.wording import printable


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _prose(text: str) -> str:
    return re.sub(r"`([a-z_]+(?:=&quot;[^`]*&quot;)?)`", r"<code>\1</code>", _escape(text))


def _table(table: Exhibit) -> str:
    kinds = [' class="number"' if column.is_number else "" for column in table.columns]
    head = "".join(
        f'<th scope="col"{kind}>{_escape(c.header)}</th>' for kind, c in zip(kinds, table.columns, strict=True)
    )
    rows = [
        "".join(f"<td{kind}>{_escape(cell)}</td>" for kind, cell in zip(kinds, row, strict=True)) for row in table.rows
    ]
    if table.shares is not None:
        head += '<td class="bar"></td>'
        widths = [min(max(share, 0), 100) if math.isfinite(share) else 0 for share in table.shares]
        rows = [
            f'{row}<td class="bar"><span style="width:{width:.1f}%"></span></td>'
            for row, width in zip(rows, widths, strict=True)
        ]
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    footnote = f'<p class="footnote">{_prose(table.footnote)}</p>' if table.footnote else ""
    return (
        f'<figure><figcaption>{_escape(table.caption)}</figcaption><div class="scroll" tabindex="0"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>{footnote}</figure>"
    )


def _chart(chart: Chart, number: int) -> str:
    from gtheory.documents.canvas import image

    svg = image(chart, "svg", salt=str(number), titled=False).decode()
    opening, _, rest = svg[svg.index("<svg") :].partition(">")
    box = re.search(r'viewBox="[^"]*"', opening)
    rest = re.sub(
        r'<g id="[^"]*"|<style.*?</style>', lambda match: "<g" if match[0][1] == "g" else "", rest, flags=re.DOTALL
    )
    title = _escape(chart.title)
    return (
        f'<figure class="chart"><figcaption>{title}</figcaption><svg role="img" '
        f'aria-label="{title}" {box[0] if box else ""}>{rest}</figure>'
    )


def _block(block: Block, number: int, charts: bool) -> str:
    match block:
        case Heading(text):
            return f"<h2>{_escape(text)}</h2>"
        case Paragraph(text, is_lead):
            return f'<p class="lead">{_prose(text)}</p>' if is_lead else f"<p>{_prose(text)}</p>"
        case Bullets(points):
            items = (
                f'<li>{_prose(point)} <span class="detail">{_prose(detail)}</span></li>'
                if detail
                else f"<li>{_prose(point)}</li>"
                for point, detail in points
            )
            return f"<ul>{''.join(items)}</ul>"
        case Command(text):
            return f"<pre>{_escape(text)}</pre>"
        case Exhibit():
            return _table(block)
    return _chart(block, number) if charts else ""


def render_fragment(document: Document, charts: bool = False) -> str:
    """The document with its style, for a notebook."""
    style = files("gtheory.documents").joinpath("page.css").read_text(encoding="utf-8")
    body = "\n".join(_block(block, number, charts) for number, block in enumerate(document.all_blocks()))
    return (
        f'<style>\n{style}</style>\n<article class="gtheory">\n<h1>{_escape(document.title)}</h1>\n{body}\n</article>'
    )


def render_html(document: Document) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_escape(document.title)}</title>\n</head>\n"
        f'<body style="margin:0;background:#fff">\n{render_fragment(document, charts=True)}\n</body>\n</html>\n'
    )
