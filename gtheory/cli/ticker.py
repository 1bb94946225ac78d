"""The line that ticks on a terminal while a command works, with the stage that it has reached."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

import click

from gtheory.core import progress

_PATIENCE = 1.0  # seconds before the line appears


def say(text: str) -> None:
    """Write to standard error, above the line if it is showing. Left to itself, click would write into the line."""
    click.echo(text, file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what is announced inside. The line has a thread of its own, so it ticks even if nothing is announced."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    start = time.monotonic()
    stage = ""

    def hear(message: str) -> None:
        nonlocal stage
        stage = "".join(filter(str.isprintable, message))

    def line() -> Text:  # a user's names are not markup
        return Text(f"{time.monotonic() - start:.0f} s  {stage or 'Working'}", no_wrap=True, overflow="crop")

    console = Console(stderr=True, soft_wrap=True)
    live = Live(console=console, get_renderable=line, transient=True, redirect_stdout=False)
    delay = Timer(_PATIENCE, live.start, [True])
    delay.start()
    try:
        with progress.listening(hear):
            yield
    finally:
        delay.cancel()
        delay.join()
        live.stop()
