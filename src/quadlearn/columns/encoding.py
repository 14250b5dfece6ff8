"""Finding a model's columns in a new table, and encoding their cells as positions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from quadlearn.columns.column import Source
from quadlearn.columns.numeric import Linear, Numeric
from quadlearn.columns.schema import Schema
from quadlearn.columns.tally import Tally
from quadlearn.columns.wide import FEWEST_COLUMNS, write_plain_numbers
from quadlearn.io.cells import Text, as_array
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.frames import unsettled_table
from quadlearn.io.limits import require_memory
from quadlearn.io.table import Table, locate
from quadlearn.io.text import counted, listed, quoted
from quadlearn.linalg.arrays import Floats

_SMALL_TABLE = 2**20


def encode(schema: Schema, X: Any, tally: Tally | None = None) -> Any:
    """The positions of each row of a frame, array or `Table`. Sparse rows stay sparse.

    `tally` counts the cells that needed help.
    """
    table = X if isinstance(X, Table) else unsettled_table(X)
    from_file, tally = table is X, Tally() if tally is None else tally
    if table.matrix is not None:
        return _kept_columns(schema, _sparse_rows(schema, table, from_file, tally), tally)
    if table.missing is None and schema.missing is not None:
        table = replace(table, missing=schema.missing)
    if not schema.sources:
        _check_width(schema, table)
        numbers = Schema.of([Linear(name) for name in table.names])
        table = table if from_file else settle_decimals(table)
        rows = _positions(numbers, range(schema.n_inputs), table, tally)
        return rows if schema.kept is None else rows[:, schema.kept]
    places, trained = _places(schema, table, tally), {}
    for source, j in zip(schema.used.values(), places, strict=True):
        if isinstance(source, Numeric) and isinstance(table.columns[j], Text):
            trained[table.names[j]] = source.decimal
    if trained and not from_file:
        table = settle_decimals(table, trained={n: mark for n, mark in trained.items() if mark})
    return _positions(schema, places, table, tally)


def written_cells(schema: Schema, X: Any) -> tuple[Any, ...]:
    """The columns that the model uses, as they were written. Sparse rows have none."""
    table = X if isinstance(X, Table) else unsettled_table(X)
    if table.matrix is not None or not schema.sources:
        return ()
    return tuple(as_array(table.columns[j]) for j in _places(schema, table, Tally()))


def places_by_number(schema: Schema, table: Table) -> list[int] | None:
    """Where both sides label their columns 0, 1, 2 and so on, each source's column."""
    numbers = list(map(str, range(len(schema.sources))))
    own = schema.input_names if schema.named else numbers
    given = numbers if table.numbered else table.names
    if len(table.names) != len(numbers) or not set(own) == set(given) == set(numbers):
        return None
    places = {name: j for j, name in enumerate(given)}
    return [places[name] for name in own]


def _places(schema: Schema, table: Table, tally: Tally) -> Sequence[int]:
    """The table's column for each source that is used."""
    if not (table.named and schema.named):
        _check_width(schema, table)
        if (places := places_by_number(schema, table)) is None:
            tally["", "by position"] = int(schema.named != table.named)
        pairs = zip(schema.sources, places or range(schema.n_inputs), strict=True)
        return [j for source, j in pairs if source.parts]
    others = (*schema.input_names, *(schema.origin.columns if schema.origin else ()))
    found: Any = locate(table.names, schema.used, others)
    if None in found:
        absent = [quoted(name) for name, j in zip(schema.used, found, strict=True) if j is None]
        raise ValueError(
            f"{table.source or 'X'} lacks {counted(len(absent), 'column')} that the model "
            f"needs: {listed(absent, 20)}. It has {listed(map(quoted, table.names))}."
        )
    return list(found)


def _positions(schema: Schema, places: Sequence[int], table: Table, tally: Tally) -> Floats:
    sources: list[Source] = list(schema.used.values())
    n_rows, width = len(table.lines), schema.n_columns
    if n_rows * width > _SMALL_TABLE:
        require_memory(8 * n_rows * width, f"Encoding {n_rows:,} rows of {width:,} columns")
    out, done = np.empty((n_rows, width), order="F"), set[int]()
    if len(sources) >= FEWEST_COLUMNS and len(sources) == schema.n_columns:
        done = write_plain_numbers(sources, places, table, out, tally)
    for k, (source, j, own) in enumerate(zip(sources, places, schema.source_slices, strict=True)):
        if k not in done:
            for event, count in source.encode(table, j, out[:, own]).items():
                tally[source.name, event] += count
    return out


def _sparse_rows(schema: Schema, table: Table, from_file: bool, tally: Tally) -> Any:
    if schema.sources and (from_file or not all(isinstance(s, Linear) for s in schema.sources)):
        raise ValueError("These rows are sparse, but the model was fitted on a dense table.")
    if not from_file:
        _check_width(schema, table)
        return table.matrix
    matrix = table.matrix.copy()
    matrix.resize((len(table), schema.first_index + schema.n_inputs))
    matrix = matrix[:, schema.first_index :]
    tally["", "beyond"] += table.matrix.nnz - matrix.nnz
    return matrix


def _kept_columns(schema: Schema, matrix: Any, tally: Tally) -> Any:
    """Select the sparse columns in `schema.kept`, at a cost that ignores how many are dropped."""
    if (kept := schema.kept) is None:
        return matrix
    places = np.searchsorted(kept, matrix.indices).clip(max=len(kept) - 1)
    known = kept[places] == matrix.indices
    tally["", "beyond"] += int(np.sum(~known))
    ends = np.r_[0, np.cumsum(known)][matrix.indptr]
    return csr_array((matrix.data[known], places[known], ends), (matrix.shape[0], len(kept)))


def _check_width(schema: Schema, table: Table) -> None:
    if table.shape[1] != schema.n_inputs:
        raise ValueError(
            f"X has {table.shape[1]} features, but TableEncoder is expecting "
            f"{schema.n_inputs} features as input."
        )
