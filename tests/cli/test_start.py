"""The installed program pauses the garbage collector only while it loads."""

import gc

import pytest

from gtheory.cli.main import start


def test_garbage_is_collected_during_the_work(monkeypatch):
    seen = []
    monkeypatch.setattr("gtheory.cli.main.deliver", lambda *_: seen.append((gc.isenabled(), gc.get_freeze_count() > 0)))
    monkeypatch.setattr("sys.argv", ["gtheory", "demo"])
    try:
        with pytest.raises(SystemExit, match="0"):
            start()
    finally:
        gc.unfreeze()
        gc.enable()
    assert seen == [(True, True)]
