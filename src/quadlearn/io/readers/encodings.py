"""Which of the supported text encodings a file has."""

from math import inf
from typing import BinaryIO

from charset_normalizer import from_bytes

ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "utf_16_le", "utf_16_be"]
_SAMPLE_BYTES = 2**16
_MISREAD_MARK = "\ufeff".encode().decode("cp1252")


def encoding_of(stream: BinaryIO) -> str:
    """Of the encodings that can read a sample, the first that gives lines of text.

    The library's own ranking is for prose, and takes some tables in UTF-8 for another encoding.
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
    """The first block, and the first that is not ASCII, ending between two characters."""
    first = block = stream.read(_SAMPLE_BYTES)
    while block and block.isascii():
        block = stream.read(_SAMPLE_BYTES)
    sample = first if block is first else first + block
    for _ in range(_SAMPLE_BYTES):
        if not block or sample[-2:].isascii():
            break
        sample += (block := stream.read(4))
    return sample
