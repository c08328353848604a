"""Progress of long work, shown only on a terminal."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar

QUIET_SECONDS = 1.5

_inside_task = ContextVar("inside_task", default=False)


def progress(description: str, total: float | None = None) -> AbstractContextManager[Callable[[float], None]]:
    """Give a function that advances a bar. Quick work, and work inside another task, shows none."""
    return _Task(description, total)


class _Task:
    """Most tasks take microseconds, so nothing is set up, or asked of the terminal, before the bar is due."""

    def __init__(self, description: str, total: float | None) -> None:
        self.description, self.total, self.done = description, total, 0.0
        self.bar: tuple[ExitStack, Callable[[float], None]] | None = None

    def __enter__(self) -> Callable[[float], None]:
        self.due = math.inf if _inside_task.get() else time.monotonic() + QUIET_SECONDS
        self.token = _inside_task.set(True)
        return self.advance

    def __exit__(self, *_: object) -> None:
        _inside_task.reset(self.token)
        if self.bar:
            self.bar[0].close()

    def advance(self, amount: float) -> None:
        self.done += amount
        if time.monotonic() > self.due and sys.stderr and sys.stderr.isatty():
            self.bar = self.bar or (stack := ExitStack(), _open_bar(stack, self.description, self.total))
            self.bar[1](self.done)


def _open_bar(stack: ExitStack, description: str, total: float | None) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from certlogit._base.text import printable

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
    task = bar.add_task(escape(printable(description)), total=total)
    return lambda done: bar.update(task, completed=done)
