"""Read LIBSVM files, whose lines are `label index:value ...`, as sparse tables."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from quadlearn.io.cells import Text
from quadlearn.io.limits import MAX_SPARSE_INDEX
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.lines import Lines, text_chunks
from quadlearn.io.readers.source import Source
from quadlearn.io.table import Table
from quadlearn.io.text import quoted

LABEL = "label"
BATCH_ENTRIES = 500_000


def libsvm_tables(source: Source, options: ReadOptions, notes: list[str]) -> Iterator[Table]:
    """Yield batches of rows. Index j becomes column j, whether the file counts from 0 or 1."""
    batch: list[tuple[int, str, dict[int, float]]] = []
    size = 0
    lines = enumerate(Lines(text_chunks(source, options.encoding, notes)), start=1)
    for number, line in islice(lines, options.skip_lines, None):
        tokens = line.partition("#")[0].split()
        if not tokens:
            continue
        label = "" if ":" in tokens[0] else tokens.pop(0)
        if label.count(",") and label.replace(",", "").isdecimal():
            raise ValueError(f"{source.name}, line {number} has several labels, {quoted(label)}.")
        entries = _entries(tokens, f"{source.name}, line {number}")
        batch.append((number, label, entries))
        size += len(entries) + 1
        if size >= BATCH_ENTRIES:
            yield _table(batch, source)
            batch, size = [], 0
    if batch:
        yield _table(batch, source)


def _entries(tokens: list[str], place: str) -> dict[int, float]:
    entries: dict[int, float] = {}
    for token in tokens:
        left, _, right = token.partition(":")
        if left == "qid":
            continue
        try:
            index, value = int(left), float(right)
        except ValueError:
            raise ValueError(f"{place}: {quoted(token)} is not index:value.") from None
        if not 0 <= index <= MAX_SPARSE_INDEX:
            raise ValueError(f"{place}: index {index} is outside 0 to {MAX_SPARSE_INDEX:,}.")
        if index in entries:
            raise ValueError(f"{place}: index {index} appears twice.")
        if not math.isfinite(value):
            raise ValueError(f"{place}: {quoted(token)} is not a finite number.")
        entries[index] = value
    return entries


def _table(batch: list[tuple[int, str, dict[int, float]]], source: Source) -> Table:
    lines, labels, rows = zip(*batch, strict=True)
    indices = np.array([index for row in rows for index in row], dtype=np.int32)
    values = np.array([value for row in rows for value in row.values()], dtype=np.float64)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = sparse.csr_array((values, indices, starts), (len(rows), indices.max(initial=0) + 1))
    matrix.sort_indices()
    return Table(
        names=(LABEL,),
        columns=(Text.of(labels),),
        lines=np.array(lines, dtype=np.int64),
        source=source.name,
        line_word="line",
        matrix=matrix,
        default_target=LABEL,
    )
