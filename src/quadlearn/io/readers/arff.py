"""Parse the header of a file in Weka's ARFF format. The rows below it are read as CSV."""

import re
from collections.abc import Iterator

from quadlearn.io.typed import Kind

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S*)""")
_COMMENT = re.compile(r"""^\s*%.*|\s%[^'"\n]*$""")


def is_arff(lines: list[str]) -> bool:
    statements = (line.strip().lower() for line in lines if line.strip()[:1] not in ("", "%"))
    return re.match(r"@relation(?:\s|$)", next(statements, "")) is not None


def read_attributes(lines: Iterator[str], source: str) -> list[tuple[str, Kind | None]]:
    """Consume the header, and return each column's name and declared type."""
    attributes: list[tuple[str, Kind | None]] = []
    for line in map(str.strip, lines):
        if line.lower().startswith("@data") and attributes:
            return attributes
        if found := _ATTRIBUTE.match(line):
            name = found[1] or found[2] or found[3] or ""
            attributes.append((name, "category" if found[4].startswith("{") else None))
    raise ValueError(f"{source} starts as an ARFF file, but has no @attribute lines, or no @data.")


def data_lines(lines: Iterator[str], source: str) -> Iterator[str]:
    for line in lines:
        if line.lstrip().startswith("{"):
            raise ValueError(f"{source} is a sparse ARFF file. Save it as LIBSVM or CSV.")
        yield _COMMENT.sub("", line)
