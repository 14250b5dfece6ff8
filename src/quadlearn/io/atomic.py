"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath, *, inputs: tuple[StrPath | None, ...] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or is one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "is a folder; give a file name", str(path))
    if path.exists() and not path.is_file():
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "cannot be written: permission denied", str(path))
    for source in inputs:
        if source is not None and path.exists() and Path(source).exists() and path.samefile(source):
            raise ValueError(f"{path} is also an input; give the output another name.")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device holds nothing to protect, and must not be replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    final = Path(path).resolve()
    partial = final.with_name(f".{final.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            if final.exists():
                shutil.copymode(final, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
