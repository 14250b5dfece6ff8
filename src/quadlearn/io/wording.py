"""Phrase advice for its reader: flags on the command line, and keyword arguments in Python."""

import warnings
from collections.abc import Iterable
from contextvars import ContextVar

on_command_line = ContextVar("on_command_line", default=False)


class TableWarning(UserWarning):
    """Something was assumed about a table's cells or columns. The command line prints a note.

    Examples
    --------
    >>> import warnings
    >>> from quadlearn import TableEncoder, TableWarning
    >>> with warnings.catch_warnings(action="ignore", category=TableWarning):
    ...     TableEncoder().fit([["Yes"], ["Yes"], ["yes"], ["No"], ["No"]]).notes_[-1]
    "'x0': read 'yes' as 'Yes'."
    """


def worded(flags: str, arguments: str) -> str:
    return flags if on_command_line.get() else arguments


def option(name: str) -> str:
    """Spell an option for the current interface, such as `--numeric` or `numeric=`."""
    return worded(f"--{name.replace('_', '-')}", f"{name}=")


def encoder_option(name: str) -> str:
    return worded(option(name), f"TableEncoder({name}=)")


def warn_of(notes: Iterable[str]) -> None:
    """Issue each note as a `TableWarning`, except on the command line, which prints it."""
    if not on_command_line.get():
        for note in notes:
            warnings.warn(str(note), TableWarning, stacklevel=4)
