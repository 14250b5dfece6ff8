"""The `quadlearn` program's entry point, which turns errors and signals into exit statuses."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from quadlearn.cli.address_space import prepare_for_limit

BAD_INPUT = 2
BROKEN_PIPE = 141
_STOPS = ("SIGINT", "SIGTERM", "SIGHUP")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Nothing slow is imported before this."""
    received: list[int] = []
    try:
        with _stoppable(received):
            return _run(argv, received)
    except BaseException as error:
        # A signal that arrives during an import can surface as any kind of exception.
        if not received and not isinstance(error, KeyboardInterrupt):
            raise
        print("Interrupted.", file=sys.stderr)
        return 128 + (received or [signal.SIGINT])[0]


@contextmanager
def _stoppable(received: list[int]) -> Iterator[None]:
    """Turn stop signals into KeyboardInterrupt, so that a command cleans up before it exits."""

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1 or number == signal.SIGINT:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _STOPS if is_main and hasattr(signal, name)]
    # A signal that the caller ignores, as `nohup` does, stays ignored.
    before = {n: signal.signal(n, stop) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(argv: Sequence[str] | None, received: list[int]) -> int:
    try:
        prepare_for_limit()
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    from cyclopts import CycloptsError

    from quadlearn.cli.app import app
    from quadlearn.cli.output import note
    from quadlearn.cli.progress import showing_progress
    from quadlearn.io.wording import on_command_line

    token = on_command_line.set(True)
    try:
        with showing_progress():
            app(argv, print_error=False, exit_on_error=False, result_action="return_value")
        sys.stdout.flush()
    except BrokenPipeError:
        # The pipe was closed, as by `head`. Discard stdout, or the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (CycloptsError, ValueError, OSError, MemoryError, ImportError) as error:
        if received:
            raise
        note(f"error: {_describe(error)}")
        return BAD_INPUT
    finally:
        on_command_line.reset(token)
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error} Use fewer rows or columns, or fit --out-of-core."
    return " ".join(str(error).splitlines())
