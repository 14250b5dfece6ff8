"""The command line: parse, call one workflow, print."""

import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from quadlearn.cli.output import note
from quadlearn.cli.progress import showing_progress

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    from quadlearn.cli.app import app

    try:
        with showing_progress():
            app(argv, print_error=False, exit_on_error=False, result_action="return_value")
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (CycloptsError, ValueError, OSError, MemoryError, ImportError) as error:
        note(f"error: {_describe(error)}")
        return BAD_INPUT
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error} Use fewer rows or columns, or fit --out-of-core."
    return " ".join(str(error).splitlines())
