"""Write files atomically, so that a failure never leaves a partial file."""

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
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "cannot be written: permission denied", str(path))
    for source in inputs:
        if source is not None and path.exists() and _is_same(path, source):
            raise ValueError(f"{path} is also an input; give the output another name.")


def _is_same(path: Path, source: StrPath) -> bool:
    try:
        return os.path.samestat(path.stat(), os.stat(0 if str(source) == "-" else source))  # noqa: PTH116
    except OSError:
        return False


def _is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or /dev/stdout, which is appended to, never replaced."""
    return path.exists() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd"))


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error."""
    check_writable(path)
    if _is_stream(Path(path)):
        with Path(path).open("ab") as stream:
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
