"""From numbered rows of text cells to tables. Text files and worksheets both pass through here."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

import numpy as np

from quadlearn.tables.numbers import is_number
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.layout import MAX_TITLE_ROWS, Layout, find_layout
from quadlearn.tables.table import TEXT, Table
from quadlearn.tables.text import counted, fold, quoted, tidy

Row = tuple[int, list[str]]
SAMPLE_ROWS = 1_000
BATCH_CELLS = 500_000
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?|summe|gesamt|totale|totaal")
_RULE = re.compile(r"(?=.*[-=_]{2})[-=_+: ]+")


class _Skipped:
    """Counts the rows that are not data, so that none goes unreported."""

    def __init__(self, line_word: str, notes: list[str]) -> None:
        self.line_word, self.notes = line_word, notes
        self.counts: Counter[str] = Counter()
        self.first: dict[str, int] = {}

    def add(self, kind: str, line: int, count: int = 1) -> None:
        self.counts[kind] += count
        self.first.setdefault(kind, line)

    def report(self) -> None:
        for kind, count in self.counts.items():
            where = f"{'at' if count == 1 else 'from'} {self.line_word} {self.first[kind]}"
            self.notes.append(f"Skipped {counted(count, kind)} ({where}).")


def grid_tables(
    rows: Iterable[Row],
    *,
    source: str,
    line_word: str,
    options: ReadOptions,
    expected: Collection[str],
    notes: list[str],
) -> Iterator[Table]:
    """Yield the data rows in batches, and add to `notes` whatever else the rows held."""
    skipped = _Skipped(line_word, notes)
    rows = _without_blanks(rows, skipped)
    sample = _take(rows, min_rows=60, max_rows=SAMPLE_ROWS)
    if not sample:
        raise ValueError(f"{source} has no rows.")
    try:
        layout = find_layout([cells for _, cells in sample], options, expected)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    notes.extend(layout.notes)
    if layout.titles:
        notes.append(
            f"Skipped {counted(layout.titles, line_word)} above the table, starting "
            f"{quoted(tidy(' '.join(sample[0][1])), 40)} (--skip-lines overrides)."
        )
    header = sample[layout.titles][1] if layout.has_header else None
    data = _data_rows(chain(sample[layout.start :], rows), layout, header, source, skipped)
    data = _without_total(data, [cells for _, cells in sample], skipped)
    while batch := _take(data, min_rows=1, max_rows=BATCH_CELLS):
        cells = np.array([row for _, row in batch], dtype=TEXT)
        yield Table(
            names=layout.names,
            columns=tuple(column.copy() for column in cells.T),
            lines=np.array([line for line, _ in batch], dtype=np.int64),
            source=source,
            line_word=line_word,
            named=layout.has_header,
        )
    skipped.report()


def _take(rows: Iterator[Row], *, min_rows: int, max_rows: int) -> list[Row]:
    taken, cells = [], 0
    for row in rows:
        taken.append(row)
        cells += len(row[1])
        if len(taken) >= max_rows or (cells >= BATCH_CELLS and len(taken) >= min_rows):
            break
    return taken


def _without_blanks(rows: Iterable[Row], skipped: _Skipped) -> Iterator[Row]:
    """Drop blank rows, and footnotes: last lines of one text cell each, below a blank row."""
    blanks = first_blank = 0
    footnotes: list[Row] = []
    previous: list[str] = []
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            blanks, first_blank = blanks + 1, first_blank or line
            continue
        is_apart = blanks and len(footnotes) < MAX_TITLE_ROWS and _filled(previous) > 1
        if is_apart and _filled(cells) == 1 and not any(map(is_number, cells)):
            footnotes.append((line, cells))
            continue
        # Only blank rows inside the table are worth a mention.
        if blanks:
            skipped.add("blank row", first_blank, blanks)
        yield from footnotes
        yield line, cells
        blanks, first_blank, footnotes, previous = 0, 0, [], cells
    if footnotes:
        skipped.add("footnote", footnotes[0][0], len(footnotes))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _data_rows(
    rows: Iterable[Row], layout: Layout, header: list[str] | None, source: str, skipped: _Skipped
) -> Iterator[Row]:
    left, right = layout.left, layout.left + len(layout.names)
    for k, (line, cells) in enumerate(rows):
        first = cells[0].lstrip()[:1]
        # Further down, a row of single dashes could be a row of missing values.
        may_be_rule = (k == 0 and header is not None) or cells[0].startswith(("--", "==", "__"))
        if cells == header and right - left > 1 and not is_number(cells[left]):
            skipped.add("repeated header", line)
        elif may_be_rule and _RULE.fullmatch("".join(cells)):
            skipped.add("ruled line", line)
        elif len(cells) == right and not left:
            yield line, cells
        elif len(cells) >= right and not any(map(str.strip, cells[:left] + cells[right:])):
            yield line, cells[left:right]
        elif first == "#":
            skipped.add("comment", line)
        else:
            raise ValueError(
                f"{source}, {skipped.line_word} {line} has {counted(len(cells) - left, 'cell')}, "
                f"but the table has {counted(right - left, 'column')}: "
                f"{quoted(' | '.join(cells[:20]))}. Correct it; or, if the table was misjudged, "
                "give --delimiter or --skip-lines."
            )


def _without_total(
    rows: Iterator[Row], sample: list[list[str]], skipped: _Skipped
) -> Iterator[Row]:
    """Drop a last row that says `Total` and is otherwise numbers, unless others say so too."""
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    line, cells = last
    label, *rest = [cell for cell in cells if cell.strip()]
    if _TOTAL.fullmatch(fold(tidy(label))) and rest and all(map(is_number, rest)):
        others = sum(label in other and other[-len(cells) :] != cells for other in sample[1:])
        if not others:
            skipped.add("row of totals", line)
            return
    yield last
