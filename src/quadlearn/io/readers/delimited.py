"""Read delimited text: CSV, TSV and the rows of ARFF files.

Arrow parses chunks of well-formed lines quickly. The `csv` module parses the first lines and any
chunk with an irregular line, because it returns each row as written and so can report its line.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any

from quadlearn.io.options import ReadOptions
from quadlearn.io.readers import arff
from quadlearn.io.readers.bulk import Block, Row, parse_block
from quadlearn.io.readers.grid import FIRST_ROWS, grid_tables
from quadlearn.io.readers.lines import Lines, text_chunks
from quadlearn.io.readers.source import Source
from quadlearn.io.table import Table
from quadlearn.io.written import is_number

# On a tie the earlier one wins: a comma is the likeliest to occur inside a cell.
_DELIMITERS = "\t;|,"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ ,;\t]*\n?', re.IGNORECASE)
_JSON_OR_XML_STARTS = ('{"', "[{", "{\n", "[\n", "<?xml")
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 2**17


class DelimitedFile:
    """A delimited text file. Opening it reads the first lines to detect the delimiter."""

    def __init__(self, source: Source, options: ReadOptions, notes: list[str]) -> None:
        self._source, self._options, self._notes = source, options, notes
        self._lines = lines = Lines(text_chunks(source, options.encoding, notes))
        for _ in islice(lines, options.skip_lines or 0):
            pass
        sample = _sample(lines)
        stated = options.delimiter and _DELIMITER_NAMES.get(options.delimiter, options.delimiter)
        if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])):
            stated, sample = stated or hint[1], sample[1:]
        if stated is not None and (len(stated) != 1 or stated in '"\r\n'):
            raise ValueError(f"--delimiter must be one character, tab or space, not {stated!r}.")
        if not stated and "".join(sample[:3]).lstrip().startswith(_JSON_OR_XML_STARTS):
            raise ValueError(f"{source.name} looks like JSON or XML. Convert it to CSV.")
        lines.put_back(sample)
        self._attributes = arff.read_attributes(lines, source.name) if arff.is_arff(sample) else []
        if self._attributes:
            lines.put_back(sample := _sample(lines))
        self._quote = '"' if re.search(r'(?m)(?:^|,) *"', "".join(sample)) else "'"
        is_commas = self._attributes and "," in "".join(sample)
        self.delimiter = stated or ("," if is_commas else _choose_delimiter(sample))

    def tables(self, expected: Collection[str]) -> Iterator[Table]:
        rows, options = self._rows(), self._options
        if self._attributes:
            rows = chain([(self._lines.number, [name for name, _ in self._attributes])], rows)
            options = replace(options, header=True, skip_lines=0)
        for table in grid_tables(rows, self._source.name, options, expected, self._notes):
            declared = zip(table.names, self._attributes, strict=False)
            kinds = {name: kind for name, (_, kind) in declared if kind}
            yield replace(table, kinds=kinds) if kinds else table

    def _rows(self) -> Iterator[Row | Block]:
        lines, line = self._lines, self._lines.number + 1
        if self._attributes:
            data = arff.data_lines(lines, self._source.name)
            quoting = {"quotechar": self._quote, "escapechar": "\\"}
            reader = _parser(data, self.delimiter, strict=True, **quoting)
        else:
            reader = _parser(lines, self.delimiter, strict=True)
        try:
            for count, cells in enumerate(reader, start=1):
                # A lone "" is how a one-column table writes a missing cell.
                yield line, ["NA"] if cells == [""] and not self._options.missing else cells
                if count >= FIRST_ROWS and lines.is_new_chunk and not self._attributes:
                    block = parse_block(lines.rest(), self.delimiter, len(cells), lines.number + 1)
                    if block is not None:
                        lines.skip_rest(len(block))
                        yield block
                line = lines.number + 1
        except csv.Error as error:
            raise ValueError(
                f"{self._source.name}, line {line}: {error}. A quotation mark may be unclosed; "
                'one inside a quoted cell must be doubled ("").'
            ) from error


def _parser(lines: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    # Without `strict`, an unclosed quote would silently swallow the rows after it.
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    return csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, **dialect)


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line)
        if len(sample) >= _SAMPLE_LINES or (size >= _SAMPLE_CHARACTERS and len(sample) > 3):
            break
    return sample


def _split(sample: list[str], delimiter: str) -> list[list[str]]:
    try:
        return [row for row in _parser(sample, delimiter, strict=False) if any(row)]
    except csv.Error:
        return []


def _choose_delimiter(sample: list[str]) -> str:
    """Return the delimiter that splits the most lines into equally many cells (two or more)."""

    @cache
    def agreement(delimiter: str) -> float:
        rows = _split(sample, delimiter) if any(delimiter in line for line in sample) else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0.0
        width, count = widths.most_common(1)[0]
        # Unsplit lines at the top may be titles, so they are left out of the majority test below.
        top = next(k for k, row in enumerate(rows) if len(row) > 1)
        # One such line may instead be the header of a single column with decimal commas.
        is_one_column = delimiter == "," and top == 1 and width == 2
        if is_one_column and all(is_number(",".join(row)) for row in rows[1:]):
            return 0.0
        return count / len(rows) if 2 * sum(widths.values()) > len(rows) - top else 0.0

    best = max(_DELIMITERS, key=agreement)
    if agreement(best) > 0:
        return best
    rows = _split(sample, " ")
    if (
        agreement(" ") > 0.9
        and (any(map(is_number, rows[-1])) or '" "' in sample[-1])
        and len(rows[0]) > 1
    ):
        return " "
    return next((c for c in "\t;|" if not any(c in line for line in sample)), ",")
