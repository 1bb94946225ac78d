"""What the terminal sees: results on standard output; errors, notes and progress on standard error."""

import io
import re
import shutil
import sys
import warnings
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gtheory import progress
from gtheory.documents.document import Document, Exhibit, printable
from gtheory.errors import DataError, EstimationError, GTheoryError, GTheoryWarning

if TYPE_CHECKING:
    from gtheory.analyses.result import Result


_OPTION = r'`([a-z]+)(?:="([^"`]*)")?`'


def _own_words(document: Document, inputs: object) -> set[str]:
    """What only looks like an option, being the user's own text: it stands in a table's cells or in the inputs."""
    columns = [column for block in document.blocks if isinstance(block, Exhibit) for column in block.columns]
    cells = [cell for column in columns for cell in (column.header, *column.cells)]
    return {match[0] for match in re.finditer(_OPTION, "\n".join([*cells, str(inputs)]))}


def as_flags(message: str, own: Container[str] = ()) -> str:
    """Spell `option="value"` as the running command's flag, where it has one. Quoted and `own` text stays."""
    context = click.get_current_context(silent=True)
    flags = {flag for parameter in context.command.params for flag in parameter.opts} if context else set()

    def flag(match: re.Match[str]) -> str:
        is_flag = f"--{match[1]}" in flags and match[0] not in own
        return f"--{match[1]}{f' {match[2]}' if match[2] else ''}" if is_flag else match[0]

    return re.sub(rf'{_OPTION}|(?<![\w=])"[^"\n]{{0,60}}"', flag, message)


def tell(kind: str, message: str) -> None:
    click.echo(f"{kind}: {printable(as_flags(message), keep_lines=kind == 'Error')}", err=True)


class Commands(click.Group):
    def main(self, *args: Any, **settings: Any) -> Any:
        """Files report their own failures, which leaves those of the standard streams, such as a full disk."""
        try:
            return super().main(*args, **settings)
        except OSError as error:
            with suppress(OSError):
                tell("Error", f"The output cannot be written: {error.strerror or error}.")
            with suppress(OSError):
                sys.stdout.close()  # or Python tries the write again as it exits
            sys.exit(1)


@contextmanager
def running() -> Iterator[None]:
    """Turn errors into messages and exit codes, and show progress on a terminal."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GTheoryWarning)  # they are among the notes
            yield
    except GTheoryError as error:
        tell("Error", str(error))
        sys.exit(1 if isinstance(error, DataError | EstimationError) else 2)
    except MemoryError:
        tell("Error", "There is not enough memory for this analysis. Use fewer rows or facets.")
        sys.exit(1)


@contextmanager
def showing_progress() -> Iterator[None]:
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console

            status = Console(stderr=True).status("")
            stack.callback(status.stop)

            def show(message: str) -> None:
                status.update(message)
                status.start()

            stack.enter_context(progress.listening(show))
        yield


@dataclass(frozen=True)
class Output:
    format: str | None
    path: Path | None
    table: str | None
    chart: str | None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Output":
        """Check the destination before any work is done."""
        from gtheory.analyses.result import format_of
        from gtheory.analyses.writing import check_target

        format, path = options.pop("format"), options.pop("output")
        if path is not None and str(path) != "-":
            check_target(path, options.get("data", ()))
            return cls(format or format_of(path), path, options.pop("table"), options.pop("chart"))
        return cls(format or "text", None, options.pop("table"), options.pop("chart"))

    def send(self, result: "Result") -> None:
        from gtheory.analyses.writing import write_file
        from gtheory.documents.text import render_text

        if self.path is not None:
            write_file(self.path, result._content(str(self.format), self.table, self.chart), result._paths)
        elif self.format == "text" and self.chart is None:
            is_terminal = sys.stdout.isatty()
            width = min(shutil.get_terminal_size().columns, 120) if is_terminal else None
            fancy = is_terminal and sys.stdout.encoding.lower().startswith("utf")
            document = replace(result._document(self.table), notes=())
            click.echo(as_flags(render_text(document, width, fancy), _own_words(document, result._inputs)), nl=False)
        else:
            click.echo(result._content(str(self.format), self.table, self.chart), nl=False)
        for note in result.notes:
            tell("Warning" if note.warning else "Note", note.message)
        if self.path is not None:
            tell("Wrote", str(self.path))
