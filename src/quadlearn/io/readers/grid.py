"""Turn the rows of a text file or worksheet into tables, skipping rows that are not data.

Rows pass through a chain of generators, singly or many at once in a `Block`. A generator splits a
block into single rows only if it may have to skip or reject one of them.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc

from quadlearn.io.frames import typed_table
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.bulk import Block, Row
from quadlearn.io.readers.headers import is_value
from quadlearn.io.readers.layout import MAX_TITLE_ROWS, Layout, find_layout
from quadlearn.io.table import Table
from quadlearn.io.text import counted, fold, quoted, tidy
from quadlearn.io.typed import Typed
from quadlearn.io.written import is_number

Rows = Iterator[Row | Block]
FIRST_ROWS = MAX_TITLE_ROWS + 10
SAMPLE_ROWS, SAMPLE_CELLS = 1_000, 50_000
BATCH_CELLS = 500_000
_MOST_HEADINGS = 3
_TOTAL = re.compile(r"(?:grand )?totals?:?|all|sum:?|summe|gesamt|totale|totaal")
_HEADING = re.compile(r"[\W_]*[^\W\d_]{3}[^,;\t|]*")
_RULE_STARTS = ("--", "==", "__")
_RULE = re.compile(r"(?=.*[-=_]{2})[-=_+: ]+")


class MergedHeading(str):
    """The text of a worksheet cell that is merged across the table and is alone in its row."""

    __slots__ = ()


class _Skipped:
    """Counts the rows that are not data, so that none goes unreported."""

    def __init__(self, line_word: str, notes: list[str]) -> None:
        self.line_word, self.notes = line_word, notes
        self.counts: Counter[str] = Counter()
        self.first: dict[str, int] = {}
        self.set_apart: set[int] = set()
        """Lines of a single text cell, below a blank row, that more rows follow."""

    def add(self, kind: str, line: int, count: int = 1) -> None:
        self.counts[kind] += count
        self.first.setdefault(kind, line)

    def report(self) -> None:
        for kind, count in self.counts.items():
            where = f"{'at' if count == 1 else 'from'} {self.line_word} {self.first[kind]}"
            self.notes.append(f"Skipped {counted(count, kind)} ({where}).")


def grid_tables(
    rows: Iterable[Row | Block],
    source: str,
    options: ReadOptions,
    expected: Collection[str],
    notes: list[str],
    column_of: Callable[[Sequence[Any]], Typed] | None = None,
) -> Iterator[Table]:
    """Yield the data rows in batches, and describe in `notes` what was skipped or assumed.

    `column_of` builds a column from worksheet cells, which carry values as well as text. If it is
    given, `rows` must contain no blocks.
    """
    line_word = "line" if column_of is None else "row"
    skipped = _Skipped(line_word, notes)
    sample, rest = _sample(_without_blanks(rows, skipped))
    if not sample:
        raise ValueError(f"{source} has no rows.")
    try:
        layout = find_layout(sample, options, expected)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    notes.extend(layout.notes)
    if layout.titles:
        notes.append(
            f"Skipped {counted(layout.titles, line_word)} above the table, starting "
            f"{quoted(tidy(' '.join(sample[0][1])), 40)} (--skip-lines overrides)."
        )
    header = sample[layout.titles][1] if layout.has_header else None
    body = sample[layout.start :]
    firsts = [cells[layout.left] for _, cells in body[:FIRST_ROWS] if len(cells) > layout.left]
    starts_with_value = sum(map(is_value, firsts)) > 0.8 * len(firsts)
    data = _data_rows(chain(body, rest), layout, header, starts_with_value, source, skipped)
    data = _without_total(data, [cells for _, cells in sample], skipped)
    size = max(BATCH_CELLS // len(layout.names), 1)
    # Every batch has a fixed cost per column, so wide tables get up to four times as many cells.
    for batch in _batches(data, max(size, min(4 * size, SAMPLE_ROWS))):
        if column_of is None:
            runs = groupby(batch, lambda item: isinstance(item, Block))
            parts: Any = (own if whole else [Block.of(list(own))] for whole, own in runs)  # type: ignore[arg-type]
            block = Block.joined(list(chain.from_iterable(parts)))
            typed: list[Typed] = [(block.column(j), None) for j in range(block.width)]
            lines = block.lines
        else:
            numbers, cells = zip(*batch, strict=True)
            typed, lines = list(map(column_of, zip(*cells, strict=True))), np.array(numbers)
        named_columns = zip(layout.names, typed, strict=True)
        yield typed_table(
            layout.names,
            [(column, layout.kinds.get(name, kind)) for name, (column, kind) in named_columns],
            lines,
            source=source,
            line_word=line_word,
            named=layout.has_header,
            default_target=layout.target,
        )
    skipped.report()


def _sample(rows: Rows) -> tuple[list[Row], Rows]:
    """Split off the first rows, from which the layout is found. Return them and the rest."""
    taken, cells = list[Row](), 0
    for item in rows:
        if isinstance(item, Block):
            count = max(min(SAMPLE_ROWS - len(taken), (SAMPLE_CELLS - cells) // item.width), 0)
            taken += item[:count].rows() if count else []
            return taken, chain([item[count:]] if count < len(item) else [], rows)
        taken.append(item)
        cells += len(item[1])
        if len(taken) >= SAMPLE_ROWS or (cells >= SAMPLE_CELLS and len(taken) >= FIRST_ROWS):
            break
    return taken, rows


def _batches(rows: Rows, size: int) -> Iterator[list[Row | Block]]:
    batch: list[Row | Block] = []
    remaining = size
    for item in rows:
        while isinstance(item, Block) and len(item) > remaining:
            yield [*batch, item[:remaining]]
            item, batch, remaining = item[remaining:], [], size
        batch.append(item)
        remaining -= len(item) if isinstance(item, Block) else 1
        if not remaining:
            yield batch
            batch, remaining = [], size
    if batch:
        yield batch


def _split_irregular_blocks(
    rows: Iterable[Row | Block], is_regular: Callable[[Block], bool]
) -> Rows:
    for item in rows:
        if isinstance(item, Block) and not is_regular(item):
            yield from item.rows()
        else:
            yield item


def _has_blank_row(block: Block) -> bool:
    blank = np.ones(len(block), bool)
    return all((blank := blank & block.blank(j)).any() for j in range(block.width))


def _without_blanks(rows: Iterable[Row | Block], skipped: _Skipped) -> Rows:
    """Drop blank rows, and footnotes (final rows of a single text cell, below a blank row)."""
    blanks = first_blank = 0
    footnotes: list[Row] = []
    previous: Block | list[str] = []

    def is_regular(block: Block) -> bool:
        return not (blanks or _has_blank_row(block))

    for item in _split_irregular_blocks(rows, is_regular):
        if isinstance(item, Block):
            yield (previous := item)
            continue
        line, cells = item
        if not any(map(str.strip, cells)):
            blanks, first_blank = blanks + 1, first_blank or line
            continue
        if blanks:
            previous = next(previous[-1:].rows())[1] if isinstance(previous, Block) else previous
            may_be_footnote = len(footnotes) < MAX_TITLE_ROWS and _count_filled(previous) > 1
            if may_be_footnote and _count_filled(cells) == 1 and not any(map(is_number, cells)):
                footnotes.append(item)
                continue
            # Only blank rows inside the table are worth a mention.
            skipped.add("blank row", first_blank, blanks)
            skipped.set_apart.update(line for line, _ in footnotes[:_MOST_HEADINGS])
            yield from footnotes
            blanks, first_blank, footnotes = 0, 0, []
        yield item
        previous = cells
    if footnotes:
        skipped.add("footnote", footnotes[0][0], len(footnotes))


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _data_rows(
    rows: Iterable[Row | Block],
    layout: Layout,
    header: list[str] | None,
    starts_with_value: bool,
    source: str,
    skipped: _Skipped,
) -> Rows:
    """Where rows start with a number or a date, a line of words is a heading, and no short row."""
    left, right = layout.left, layout.left + len(layout.names)

    def is_out_of_place(cell: str) -> bool:
        return starts_with_value and bool(_HEADING.fullmatch(cell)) and not is_value(cell)

    def is_data(block: Block) -> bool:
        outside = (*range(left), *range(right, block.width))
        if block.width < right or not all(block.blank(j).all() for j in outside):
            return False
        first = block.column(0).values
        suspect = [pc.starts_with(first, rule) for rule in _RULE_STARTS]
        if header is not None and len(header) == block.width:
            suspect.append(pc.equal(block.column(right - 1).values, header[right - 1]))
        return not any(each.true_count for each in suspect)

    for k, item in enumerate(_split_irregular_blocks(rows, is_data)):
        if isinstance(item, Block):
            fits = item.width == right - left
            yield item if fits else Block(item.cells.select(range(left, right)), item.lines)
            continue
        line, cells = item
        # Further down, a row of single dashes could be a row of missing values.
        may_be_rule = (k == 0 and header is not None) or cells[0].startswith(_RULE_STARTS)
        if isinstance(cells[0], MergedHeading):
            skipped.add("merged heading", line)
        elif cells == header and right - left > 1 and not is_number(cells[left]):
            skipped.add("repeated header", line)
        elif may_be_rule and _RULE.fullmatch("".join(cells)):
            skipped.add("ruled line", line)
        elif line in skipped.set_apart and is_out_of_place(cells[min(left, len(cells) - 1)]):
            skipped.add("section heading", line)
        elif len(cells) == right and not left:
            yield line, cells
        elif len(cells) >= right and not any(map(str.strip, cells[:left] + cells[right:])):
            yield line, cells[left:right]
        elif cells[0].lstrip().startswith("#"):
            skipped.add("comment", line)
        elif len(cells) == 1 and (line in skipped.set_apart or is_out_of_place(cells[0])):
            skipped.add("section heading", line)
        else:
            raise ValueError(
                f"{source}, {skipped.line_word} {line} has {counted(len(cells) - left, 'cell')}, "
                f"but the table has {counted(right - left, 'column')}: "
                f"{quoted(' | '.join(cells[:20]))}. Correct it; or, if the table was misjudged, "
                "give --delimiter or --skip-lines."
            )


def _without_total(rows: Rows, sample: list[list[str]], skipped: _Skipped) -> Rows:
    """Drop a last row of numbers labelled "Total", unless sampled rows have that label too."""
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    if isinstance(last, Block):
        # Rows can be very wide, so check the first filled cell before unpacking the whole row.
        end = last[-1:]
        label = next(cell for j in range(end.width) if (cell := end.column(j)[0]).strip())
        if not _TOTAL.fullmatch(fold(tidy(label))):
            yield last
            return
        yield from [last[:-1]] * (len(last) > 1)
        last = next(end.rows())
    line, cells = last
    label, *rest = [cell for cell in cells if cell.strip()]
    if _TOTAL.fullmatch(fold(tidy(label))) and rest and all(map(is_number, rest)):
        others = sum(label in other and other[-len(cells) :] != cells for other in sample[1:])
        if not others:
            skipped.add("row of totals", line)
            return
    yield last
