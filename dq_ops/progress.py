"""Long work says what it is doing, to whoever listens. What it says holds no cell value."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from dq_ops.model.text import printable

QUIET_FOR, REDRAW_EVERY = 2.0, 0.5  # seconds
Listener = Callable[[str], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(step: str) -> None:
    if listener := _listener.get():
        listener(step)


def in_notebook() -> bool:
    return getattr(getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)(), "kernel", None) is not None


def _is_watched() -> bool:
    is_terminal = getattr(sys.stderr, "isatty", bool)() and os.environ.get("TERM") != "dumb"
    return (is_terminal or in_notebook()) and not os.environ.get("CI")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Keeps the current step on one line of stderr, once the work has proved long, if a person is watching.

    It is also a decorator. Where something already listens, it does nothing.
    """
    if _listener.get() or not _is_watched():
        yield
        return
    steps, done, start = ["starting"], threading.Event(), time.monotonic()

    def draw() -> None:
        line = ""
        with suppress(OSError, ValueError):  # the terminal has gone
            while not done.wait(REDRAW_EVERY if line else QUIET_FOR):
                text = f"dq-ops: {time.monotonic() - start:.0f} s, {printable(steps[-1])}"
                line = text.ljust(len(line))[: shutil.get_terminal_size().columns - 1]
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
            if line:
                print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    (drawer := threading.Thread(target=draw, daemon=True)).start()
    try:
        with listening(steps.append):
            yield
    finally:
        done.set()
        drawer.join()
