"""The short form of a document: its first page."""

from dataclasses import replace

from gtheory.documents.document import Document


def brief(document: Document, width: int | None) -> Document:
    """`width` is that of the terminal, if the text is for one."""
    return replace(document, blocks=(), notes=(), closing=()) if document.front else document
