"""Decode a text file, and hand it out line by line or in large chunks of whole lines."""

import codecs
import io
from collections import deque
from collections.abc import Iterator

from quadlearn.io.limits import MAX_LINE_CHARACTERS
from quadlearn.io.readers.source import Source

RUN_CHARACTERS = 2**23


def check_encoding(encoding: str | None) -> None:
    try:
        b"x".decode(encoding or "ascii", "replace")
    except LookupError as error:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding.") from error


def text_chunks(source: Source, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """Yield a few megabytes of whole lines at a time, with every line ending in a line feed."""
    codec, lines_before = codecs.lookup(encoding or source.encoding).name, 0
    if encoding is None and codec == "cp1252":
        notes.append(f"{source.name} is not UTF-8; read it as Windows-1252 (--encoding overrides).")
    with source.open() as stream, io.TextIOWrapper(stream, codec) as text:
        try:
            while chunk := text.read(RUN_CHARACTERS):
                if not chunk.endswith("\n"):
                    chunk += text.readline(MAX_LINE_CHARACTERS + 1)
                _check_chunk(chunk, source.name, lines_before)
                lines_before += chunk.count("\n")
                # Files that were joined end to end have a byte-order mark at each joint.
                chunk = chunk.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                yield chunk if chunk.endswith("\n") else chunk + "\n"
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            line = lines_before + 1 + before.count(b"\n")
            raise ValueError(
                f"{source.name} cannot be read as {codec} near line {line}. "
                "Name its encoding with --encoding."
            ) from error


def _check_chunk(chunk: str, name: str, lines_before: int) -> None:
    def line_of(index: int) -> int:
        return lines_before + 1 + chunk.count("\n", 0, index)

    if (index := chunk.find("\0")) >= 0:
        raise ValueError(
            f"{name}, line {line_of(index)}: a NUL character. The file is damaged, is not text, "
            "or needs --encoding."
        )
    if len(chunk) - (index := chunk.rfind("\n", 0, -1) + 1) > MAX_LINE_CHARACTERS:
        raise ValueError(
            f"{name}, line {line_of(index)} is longer than the limit of "
            f"{MAX_LINE_CHARACTERS:,} characters."
        )


class Lines(Iterator[str]):
    """An iterator over lines that can also hand out the rest of the current chunk at once."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._waiting = chunks, deque[str]()
        self._chunk, self._start = "", 0
        self.number = 0
        """The number of lines consumed so far."""
        self.is_new_chunk = True
        """True until `rest` is called on the current chunk."""

    def __next__(self) -> str:
        if self._waiting:
            line = self._waiting.popleft()
        else:
            if self._start == len(self._chunk):
                self._chunk, self._start, self.is_new_chunk = next(self._chunks), 0, True
            stop = self._chunk.index("\n", self._start) + 1
            line, self._start = self._chunk[self._start : stop], stop
        self.number += 1
        return line

    def put_back(self, lines: list[str]) -> None:
        self._waiting.extendleft(reversed(lines))
        self.number -= len(lines)

    def rest(self) -> str:
        """Return the unread lines of the current chunk. Call `skip_rest` to consume them."""
        self.is_new_chunk = False
        return "".join([*self._waiting, self._chunk[self._start :]])

    def skip_rest(self, count: int) -> None:
        self._waiting.clear()
        self._start, self.number = len(self._chunk), self.number + count
