"""A bar appears for long work on a terminal, and nowhere else."""

import io
import sys

import pytest

from certlogit._base import progress as module
from certlogit._base.progress import progress


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal = terminal

    def isatty(self):
        return self.terminal


@pytest.mark.parametrize(
    ("terminal", "quiet_seconds", "shown"), [(True, -1, True), (False, -1, False), (True, 60, False)]
)
def test_only_the_outermost_task_is_shown(monkeypatch, terminal, quiet_seconds, shown):
    monkeypatch.setattr(sys, "stderr", Stream(terminal))
    monkeypatch.setattr(module, "QUIET_SECONDS", quiet_seconds)
    monkeypatch.setenv("TERM", "xterm")
    with progress("Outer", 2) as advance:
        with progress("Inner", 1) as inner:
            inner(1)
        advance(1)
    with pytest.raises(KeyboardInterrupt), progress("Stopped"):
        raise KeyboardInterrupt
    with progress("Next", 1) as advance:
        advance(1)
    assert [word in sys.stderr.getvalue() for word in ("Outer", "Inner", "Next")] == [shown, False, shown]
