"""What the terminal sees: results on standard output; errors, notes and progress on standard error."""

import io
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gtheory import progress
from gtheory.errors import DataError, EstimationError, GTheoryError, GTheoryWarning
from gtheory.report.document import printable

if TYPE_CHECKING:
    from gtheory.api.result import Result


def as_flags(message: str) -> str:
    """Spell a message's `option="value"` as the running command's flag, where it has one."""
    context = click.get_current_context(silent=True)
    flags = {flag for parameter in context.command.params for flag in parameter.opts} if context else set()

    def flag(match: re.Match[str]) -> str:
        return f"--{match[1]}{f' {match[2]}' if match[2] else ''}" if f"--{match[1]}" in flags else match[0]

    return re.sub(r'`([a-z]+)(?:="([^"`]*)")?`', flag, message)


def tell(kind: str, message: str) -> None:
    click.echo(f"{kind}: {printable(as_flags(message), keep_lines=kind == 'Error')}", err=True)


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
        from gtheory.api.result import format_of
        from gtheory.report.export import check_target

        format, path = options.pop("format"), options.pop("output")
        if path is not None and str(path) != "-":
            check_target(path, options.get("data", ()))
            return cls(format or format_of(path), path, options.pop("table"), options.pop("chart"))
        return cls(format or "text", None, options.pop("table"), options.pop("chart"))

    def send(self, result: "Result") -> None:
        from gtheory.report.export import write_file
        from gtheory.report.text import render_text

        if self.path is not None:
            write_file(self.path, result._content(str(self.format), self.table, self.chart), result._paths)
        elif self.format == "text" and self.chart is None:
            is_terminal = sys.stdout.isatty()
            width = min(shutil.get_terminal_size().columns, 120) if is_terminal else None
            fancy = is_terminal and sys.stdout.encoding.lower().startswith("utf")
            click.echo(as_flags(render_text(replace(result._document(self.table), notes=()), width, fancy)), nl=False)
        else:
            click.echo(result._content(str(self.format), self.table, self.chart), nl=False)
        for note in result.notes:
            tell("Warning" if note.warning else "Note", note.message)
        if self.path is not None:
            tell("Wrote", str(self.path))
