"""What the terminal sees: results on standard output; errors, notes and progress on standard error."""

import io
import shutil
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from gtheory.cli.asking import Answers, Job, settle
from gtheory.cli.flags import Given
from gtheory.cli.ticker import showing_progress
from gtheory.core import arguments, progress
from gtheory.core.errors import DataError, EstimationError, GTheoryError, GTheoryWarning, Note
from gtheory.core.wording import as_flags, printable, quote
from gtheory.io.targets import check_apart, check_is_result, check_target, format_of, together

_ASCII_BARS = str.maketrans("█", "#", "▏▎▍▌▋▊▉")
_WIDEST = 120  # columns of wrapped text


def _flags() -> set[str]:
    """The flags of the current command."""
    context = click.get_current_context(silent=True)
    return {flag for parameter in context.command.params for flag in parameter.opts} if context else set()


def _as_flags(message: str) -> str:
    return as_flags(message, _flags())


def tell(kind: str, message: str) -> None:
    """Write an error, a warning or a note to standard error, with options spelled as flags."""
    click.echo(f"{kind}: {printable(_as_flags(message), keep_lines=kind == 'Error')}", err=True)


class Redirect(DataError):
    """Data that suit another command."""

    def __init__(self, message: str, command: str) -> None:
        super().__init__(message)
        self.command = command


class Command(click.Command):
    """A command that warns of a repeated flag. The last counts, as scripts may expect, but a user may mean both."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        context.meta["words"] = list(args)
        values, _, order = self.make_parser(context).parse_args(list(args))
        rest = super().parse_args(context, args)
        for flag, count in Counter(order).items():
            if count > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
                last = values[str(flag.name)]
                message = f"{flag.opts[0]} takes one value and was given {count}. Only the last, {last!r}, is used."
                tell("Warning", message)
        return rest


class Group(click.Group):
    """Commands that report a failure of the standard streams, such as a full disk. Files report their own."""

    def main(self, *args: Any, **settings: Any) -> Any:
        try:
            return super().main(*args, **settings)
        except OSError as error:
            with suppress(OSError):
                tell("Error", f"The output cannot be written: {error.strerror or error}.")
            with suppress(OSError):
                sys.stdout.close()  # or Python tries the write again as it exits
            sys.exit(1)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        with showing_progress(), progress.stage("Starting"):  # the first import of the libraries can be slow
            return super().resolve_command(context, args)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn errors into messages and exit codes: 1 for the data's faults, and 2 for the request's."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="ignore", category=GTheoryWarning):  # they are among the notes
            yield
    except GTheoryError as error:
        tell("Error", str(error))
        if isinstance(error, Redirect):
            click.echo(f"    {error.command}", err=True)
        sys.exit(1 if isinstance(error, DataError | EstimationError) else 2)
    except MemoryError:
        tell("Error", "There is not enough memory for this analysis. Use fewer rows or facets.")
        sys.exit(1)


def _page_width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST)


def _beside_first_page(result: Any) -> list[Note]:
    """A first page gives or counts every note. In a pipe, the warnings that it only counts are sent beside it."""
    is_screen = sys.stdout.isatty() and sys.stderr.isatty()
    return [] if is_screen else result._counted_warnings(_page_width())


def _tell_key(result: Any) -> None:
    """The key of an anonymised report goes to standard error, so that no output holds it."""
    key = getattr(result, "key", None)
    if key is None:
        return
    for column, rows in key.groupby("column", sort=False):
        pairs = "".join(f"\n  {code}  {printable(one)}" for code, one in zip(rows["code"], rows["id"], strict=True))
        click.echo(f"Key to {quote(printable(column))}, to keep to yourself:{pairs}", err=True)


def _print(result: Any, format: str, table: str | None, detail: str) -> None:
    is_wrapped = format == "text" and (sys.stdout.isatty() or (detail == "brief" and table is None))
    width = _page_width() if is_wrapped else None
    with showing_progress(), progress.stage("Writing up the result"):
        text = result.render(format, table=table, detail=detail, width=width, flags=_flags())
    if format != "text":
        click.echo(text.encode(errors="backslashreplace"), nl=False)
    elif sys.stdout.encoding.lower().startswith("utf"):
        click.echo(text, nl=False)
    else:
        click.echo(text.translate(_ASCII_BARS), nl=False)


@contextmanager
def _catching(messages: list[str]) -> Iterator[None]:
    """Collect the warnings that writing a result raises, which are not among its notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GTheoryWarning)
        yield
    messages += [str(warning.message) for warning in caught]


def _check_files(path: Path | None, sheets: Sequence[str], inputs: Sequence[str | Path]) -> None:
    """Refuse an output or a sheet that cannot be written, or that would replace an input or another of them."""
    outputs = [arguments.path(sheet) for sheet in sheets]
    if path:
        outputs.insert(0, path)
    check_apart(*outputs)
    for output in outputs:
        check_target(output, ["/dev/stdin" if name == "-" else name for name in inputs])


def deliver(
    given: Given,
    job: Job,
    inputs: Sequence[str | Path] = (),
    sheets: Sequence[str] = (),
    *,
    is_brief: bool = False,
    may_write_sheets: bool = False,
) -> None:
    """Compute a result and send it where the flags say. The destination is checked before any work is done.

    Args:
        given: The flags.
        job: Makes the result.
        inputs: The files that the flags name to be read.
        sheets: The files that they name to be written, beside the output.
        is_brief: Text is brief by default in a pipe too, and not only on a terminal.
        may_write_sheets: Sheets may be written that no flag names.
    """
    path = None if str(given.get("output")) == "-" else given.get("output")
    table = given.get("table")
    chart = given.get("chart")
    overwrite = given.get("overwrite", False)
    write_warnings: list[str] = []
    with reporting_errors():
        format = given.get("format") or (format_of(path) if path else "text")
        _check_files(path, sheets, inputs)
        if path and not overwrite:
            check_is_result(path, format)
        if chart is not None and not path:
            raise GTheoryError("`chart` is for .png, .svg and .pdf files. Name one with `output`.")
        if overwrite and not (path or sheets or may_write_sheets):
            raise GTheoryError("`overwrite` has no effect, since no file is written. Name one with `output`.")

        is_screen_text = format == "text" and not path
        detail = given.get("detail", "brief" if is_screen_text and (is_brief or sys.stdout.isatty()) else "full")

        def attempt(answers: Answers) -> Any:
            with together(overwrite), showing_progress():
                result = job.compute(answers)
                if path:
                    with _catching(write_warnings), progress.stage(f"Writing {path.name}"):
                        result.save(path, table=table, chart=chart, format=format, detail=detail)
            return result

        result = settle(job, attempt, _as_flags)
        _tell_key(result)
        if not path:
            with _catching(write_warnings):
                _print(result, format, table, detail)

        is_first_page = is_screen_text and detail == "brief" and table is None
        for note in _beside_first_page(result) if is_first_page else result.notes:
            tell("Warning" if note.warning else "Note", note.message)
        for message in dict.fromkeys(write_warnings):
            tell("Warning", message)
        if path:
            tell("Wrote", str(path))
