"""Show the library's log and warnings on stderr while a command runs."""

import logging
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from quadlearn.cli.output import erase_progress, note, printable

QUIET_SECONDS = 2.0
TERMINAL_INTERVAL = 0.2
LOG_FILE_INTERVAL = 5.0

shown_warnings: list[str] = []
"""The warnings of the running command so far, which its report page repeats."""


class _ProgressHandler(logging.Handler):
    """Shows progress once a job runs long: one updating line, or occasional lines in a log."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.started: float | None = None
        self.due = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if self.started is None:
            self.started, self.due = now, now + QUIET_SECONDS
        if record.levelno >= logging.WARNING:
            note(f"warning: {record.getMessage()}")
        elif now >= self.due:
            self._show(f"[{now - self.started:.0f} s] {record.getMessage()}", now)

    def _show(self, line: str, now: float) -> None:
        if sys.stderr.isatty():
            # The cursor returns to the start, so whatever is printed next can erase the line.
            width = shutil.get_terminal_size().columns - 1
            sys.stderr.write(f"\x1b[K{printable(line)[:width]}\r")
            sys.stderr.flush()
            self.due = now + TERMINAL_INTERVAL
        else:
            note(line)
            self.due = now + LOG_FILE_INTERVAL


@contextmanager
def showing_progress() -> Iterator[None]:
    """Route progress and warnings to stderr, each warning once and on one line."""
    logger = logging.getLogger("quadlearn")
    handler, level = _ProgressHandler(), logger.level
    shown_warnings.clear()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        text = " ".join(str(message).splitlines())
        if text not in shown_warnings:
            shown_warnings.append(text)
            note(f"warning: {text}")

    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        erase_progress()
