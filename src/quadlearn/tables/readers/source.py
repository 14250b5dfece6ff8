"""Opening a file, a pipe or stdin: its format, its compression and its text encoding."""

import codecs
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
from pathlib import Path
from typing import BinaryIO, cast

from quadlearn.atomic import StrPath
from quadlearn.tables.limits import (
    MAX_LINE_CHARACTERS,
    MAX_UNPACKED_BYTES,
    check_unpacked_size,
)
from quadlearn.tables.options import Format

HEAD_BYTES = 2**16
_GZIP = b"\x1f\x8b"
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_FOREIGN = {
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"%PDF-": "a PDF",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "an Arrow file",
}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LIBSVM_SUFFIXES = {".libsvm", ".svm", ".svmlight"}
_LIBSVM_LINE = re.compile(r"(?:[^\s:,;]+[ \t]+)?(?:qid:\d+[ \t]+)?\d+:[-+.\d][^\s:,;]*(?:\s|$)")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once, and the name to call it by."""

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


def detect_format(source: Source) -> Format:
    """Tell the format from the contents, since extensions lie."""
    head = source.head()
    if not head:
        raise ValueError(f"{source.name} is empty.")
    for signature, found in _SIGNATURES.items():
        if head.startswith(signature) and not (found == "parquet" and head[4:5] != b"\x15"):
            return found
    if head.startswith(b"PK\x03\x04"):
        return _zip_format(source)
    for signature, what in _FOREIGN.items():
        if head.startswith(signature):
            raise ValueError(f"{source.name} is {what}, which cannot be read. Convert it to CSV.")
    text = head.decode(_sniff_encoding(head), "replace")
    lines = [line.strip() for line in text.splitlines()[:200]]
    lines = [line for line in lines if line and not line.startswith("#")]
    pairs = [_LIBSVM_LINE.match(line) is not None for line in lines]
    all_fit = all(has or len(line.split()) == 1 for has, line in zip(pairs, lines, strict=True))
    is_named_so = _LIBSVM_SUFFIXES & set(Path(source.name.lower()).suffixes)
    return "libsvm" if is_named_so or (any(pairs) and (pairs[0] or all_fit)) else "csv"


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"{source.name} is damaged, truncated or encrypted: {error}.") from error


def _zip_format(source: Source) -> Format:
    with open_zip(source) as archive:
        names = archive.namelist()
    if any(name.startswith("xl/") for name in names):
        return "xlsx"
    if all(name.endswith(".npy") for name in names):
        return "npz"
    what = "a saved model, not a table" if "model.json" in names else "neither xlsx nor npz"
    raise ValueError(f"{source.name} is a zip archive that is {what}.")


def _sniff_encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def text_lines(source: Source, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """Decoded lines. Without a stated encoding, a line that is not UTF-8 is Windows-1252."""
    codec = encoding or _sniff_encoding(source.head())
    try:
        b"x".decode(codec, "replace")
    except LookupError as error:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding.") from error
    errors = "surrogateescape" if encoding is None and codec.startswith("utf-8") else "strict"
    legacy_note = f"{source.name} is not UTF-8; read it as Windows-1252 (--encoding overrides)."
    number = 0
    with source.open() as stream, io.TextIOWrapper(stream, codec, errors) as text:
        try:
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if "\0" in line:
                    raise ValueError(
                        f"{source.name}, line {number}: a NUL character. The file is damaged, is "
                        "not text, or needs --encoding."
                    )
                if len(line) > MAX_LINE_CHARACTERS:
                    raise ValueError(
                        f"{source.name}, line {number} is longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters."
                    )
                if not line.isascii():
                    if _UNDECODED.search(line):
                        line = line.encode("utf-8", "surrogateescape").decode("cp1252")
                        if legacy_note not in notes:
                            notes.append(legacy_note)
                    line = line.removeprefix("\ufeff")
                yield line
        except UnicodeError as error:
            raise ValueError(
                f"{source.name} cannot be read as {codec} near line {max(number, 1)}. "
                "Name its encoding with --encoding."
            ) from error
