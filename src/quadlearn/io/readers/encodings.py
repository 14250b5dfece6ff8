"""Detect the text encoding of a file."""

from math import inf
from typing import BinaryIO

from charset_normalizer import from_bytes

ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "utf_16_le", "utf_16_be"]
_SAMPLE_BYTES = 2**16
_MISREAD_MARK = "\ufeff".encode().decode("cp1252")


def encoding_of(stream: BinaryIO) -> str:
    """Return the first of `ENCODINGS` that decodes a sample of the file into lines of text.

    charset_normalizer's own ranking is not used: it is made for prose, and misjudges UTF-8 tables.
    """
    sample = _sample(stream)
    matches = from_bytes(sample, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    ranks = [
        (not {"\n", "\r"} & set(str(match)), "\0" in str(match), ENCODINGS.index(name))
        for match in matches
        for name in match.could_be_from_charset
        if name in ENCODINGS and not str(match).startswith(_MISREAD_MARK)
    ]
    if not ranks:
        return "utf_8"
    lacks_lines, _, index = min(ranks)
    # Almost any bytes decode as UTF-16 without a byte-order mark. If they give no lines, choose
    # UTF-8, whose decoding error will name the bad line.
    return "utf_8" if lacks_lines and b"\0" not in sample and index > 3 else ENCODINGS[index]


def _sample(stream: BinaryIO) -> bytes:
    """Return the first block and the first non-ASCII block, without cutting a character."""
    first = block = stream.read(_SAMPLE_BYTES)
    while block and block.isascii():
        block = stream.read(_SAMPLE_BYTES)
    sample = first if block is first else first + block
    for _ in range(_SAMPLE_BYTES):
        if not block or sample[-2:].isascii():
            break
        sample += (block := stream.read(4))
    return sample
