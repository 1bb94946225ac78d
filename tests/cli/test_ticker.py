"""The line that ticks on a terminal."""

import io
import sys
import time

import pytest

from gtheory.cli import ticker
from gtheory.core import progress


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(ticker, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("TTY_COMPATIBLE", "TTY_INTERACTIVE", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


def appears(text, screen):
    deadline = time.monotonic() + 10
    while text not in screen.getvalue() and time.monotonic() < deadline:
        time.sleep(0.01)
    return text in screen.getvalue()


def test_silent_work_shows_and_a_message_gets_a_line_of_its_own(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    with ticker.showing_progress():
        assert appears(" s  Working", screen)
        with progress.stage("[bold]a\x07"):
            assert appears(" s  [bold]a", screen)
        ticker.say("Read as ratings")
    assert "\x1b[2KRead as ratings\n" in screen.getvalue()  # ANSI's code to erase the line
    assert "\x07" not in screen.getvalue() and sys.stderr is screen


def test_quick_work_and_pipes_show_nothing(monkeypatch):
    for stream, patience in ((Screen(), 60), (io.StringIO(), 0)):
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(ticker, "_PATIENCE", patience)
        with ticker.showing_progress(), progress.stage("Reading"):
            time.sleep(0.02)
        assert stream.getvalue() == ""
