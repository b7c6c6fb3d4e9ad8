"""Long work says what it is doing, to whoever listens. What it says holds no cell value."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

from dq_ops.model.text import printable

if TYPE_CHECKING:
    from rich.live import Live

QUIET_FOR = 2.0  # seconds
WIDTH = 60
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
    line = _ProgressLine()
    timer = threading.Timer(QUIET_FOR, line.show)
    timer.daemon = True
    timer.start()
    try:
        with listening(line.set_step):
            yield
    finally:
        timer.cancel()
        timer.join()
        line.hide()


class _ProgressLine:
    def __init__(self) -> None:
        self._step = "starting"
        self._started = time.monotonic()
        self._live: Live | None = None

    def set_step(self, step: str) -> None:
        self._step = step

    def show(self) -> None:
        from rich.console import Console  # most runs end before it is needed
        from rich.live import Live
        from rich.text import Text

        def line() -> Text:
            text = f"dq-ops: {time.monotonic() - self._started:.0f} s, {printable(self._step)}" if self._step else ""
            return Text(text.ljust(WIDTH), no_wrap=True, overflow="crop")  # a notebook can only write over a line

        console = Console(stderr=True, force_terminal=True, force_interactive=True, force_jupyter=False)
        self._live = Live(
            console=console, get_renderable=line, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        with suppress(OSError, ValueError):  # the terminal has gone
            self._live.start(refresh=True)

    def hide(self) -> None:
        self._step = ""
        if self._live:
            with suppress(OSError, ValueError):
                self._live.stop()
