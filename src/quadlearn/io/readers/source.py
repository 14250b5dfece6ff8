"""Open a file, a pipe or stdin, undo gzip compression, and detect the format."""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

from quadlearn.atomic import StrPath
from quadlearn.io.limits import MAX_UNPACKED_BYTES, check_unpacked_size
from quadlearn.io.options import Format
from quadlearn.io.readers.encodings import encoding_of

HEAD_BYTES = 2**16
_GZIP = b"\x1f\x8b"
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_UNSUPPORTED = {
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"%PDF-": "a PDF",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "an Arrow file",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "a Stata file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS data set",
    rb"HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\*": "a SAS transport file",
    rb"\$FL[23]@\(#\)|.{40}ASCII SPSS PORT FILE": "an SPSS file",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"\x89HDF\r\n": "an HDF5 file",
}
_LIBSVM_SUFFIXES = {".libsvm", ".svm", ".svmlight"}
_LIBSVM_LINE = re.compile(r"(?:[^\s:,;]+[ \t]+)?(?:qid:\d+[ \t]+)?\d+:[-+.\d][^\s:,;]*(?:\s|$)")


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once. `name` is what messages call it."""

    path: Path
    name: str

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The file's bytes, through gzip if it is compressed."""
        with self.path.open("rb") as stream:
            if stream.peek(2)[:2] != _GZIP:
                yield stream
                return
            try:
                with io.BufferedReader(_LimitedGzip(stream, self.name), HEAD_BYTES) as unpacked:
                    yield cast("BinaryIO", unpacked)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise ValueError(f"{self.name} is a damaged or truncated gzip file.") from error

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        with self.open() as stream:
            return encoding_of(stream)


class _LimitedGzip(io.RawIOBase):
    def __init__(self, packed: BinaryIO, name: str) -> None:
        self._packed, self._name = packed, name
        self._gzip = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        count = self._gzip.readinto(buffer)
        check_unpacked_size(self._name, self._packed.tell(), self._gzip.tell(), MAX_UNPACKED_BYTES)
        return count


@contextmanager
def open_source(path: StrPath | Source) -> Iterator[Source]:
    """Make `path` seekable. Pipes, and gzipped binary formats, go through a temporary file."""
    if isinstance(path, Source):
        yield path
        return
    is_stdin = str(path) == "-"
    source = Source(Path(path).absolute(), "stdin" if is_stdin else str(path))
    with ExitStack() as stack:

        def spooled(stream: BinaryIO) -> Source:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "table"
            with copy.open("wb") as out:
                shutil.copyfileobj(stream, out)
            return Source(copy, source.name)

        if is_stdin:
            source = spooled(sys.stdin.buffer)
        elif not source.path.is_file():
            with source.path.open("rb") as stream:
                source = spooled(stream)
        with source.path.open("rb") as stream:
            is_packed = stream.read(2) == _GZIP
        if is_packed and source.head().startswith((*_SIGNATURES, b"PK\x03\x04")):
            with source.open() as unpacked:
                source = spooled(unpacked)
        yield source


def detect_format(source: Source, encoding: str | None = None) -> Format:
    """Detect the format from the file's contents, because extensions are often wrong."""
    head = source.head()
    if not head:
        raise ValueError(f"{source.name} is empty.")
    for signature, found in _SIGNATURES.items():
        if head.startswith(signature) and not (found == "parquet" and head[4:5] != b"\x15"):
            return found
    if head.startswith(b"PK\x03\x04"):
        return _zip_format(source)
    for signature, what in _UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise ValueError(f"{source.name} is {what}, which cannot be read. Convert it to CSV.")
    text = head.decode(encoding or source.encoding, "replace")
    lines = [line.strip() for line in text.splitlines()[:200]]
    lines = [line for line in lines if line and not line.startswith("#")]
    pairs = [_LIBSVM_LINE.match(line) is not None for line in lines]
    all_fit = all(has or len(line.split()) == 1 for has, line in zip(pairs, lines, strict=True))
    has_libsvm_suffix = _LIBSVM_SUFFIXES & set(Path(source.name.lower()).suffixes)
    return "libsvm" if has_libsvm_suffix or (any(pairs) and (pairs[0] or all_fit)) else "csv"


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"{source.name} is damaged, truncated or encrypted: {error}.") from error


def unpacked_size(source: Source, archive: zipfile.ZipFile, limit: int) -> int:
    """The bytes that the archive unpacks to. More than `limit` are refused."""
    size = sum(member.file_size for member in archive.infolist())
    check_unpacked_size(source.name, source.path.stat().st_size, size, limit)
    return size


def _zip_format(source: Source) -> Format:
    with open_zip(source) as archive:
        names = archive.namelist()
    if any(name.startswith("xl/") for name in names):
        return "xlsx"
    if all(name.endswith(".npy") for name in names):
        return "npz"
    what = "a saved model, not a table" if "model.json" in names else "neither xlsx nor npz"
    raise ValueError(f"{source.name} is a zip archive that is {what}.")
