"""Parquet files, through DuckDB."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import numpy as np

from quadlearn.tables.readers.layout import distinct_names
from quadlearn.tables.readers.source import Source
from quadlearn.tables.table import Table, typed_column

_KEPT_TYPES = {"FLOAT", "DOUBLE", "BOOLEAN"} | {
    sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
}
_FILE = "read_parquet($path, hive_partitioning = false)"


@contextmanager
def _connection(source: Source) -> Iterator[tuple[duckdb.DuckDBPyConnection, dict[str, str]]]:
    settings = {"autoinstall_known_extensions": "false", "threads": "1"}
    try:
        with duckdb.connect(config=dict(settings)) as connection:
            connection.execute("SET enable_progress_bar = false")
            # Either of these would hold a whole row group in memory.
            connection.execute("SET disable_parquet_prefetching = true")
            connection.execute("SET enable_external_file_cache = false")
            # DuckDB takes a path as a pattern, and `data[1].parquet` is a fair file name.
            yield connection, {"path": glob.escape(str(source.path.resolve()))}
    except duckdb.InterruptException as error:
        raise KeyboardInterrupt from error
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{source.name} cannot be read as Parquet. {reason}") from error


def parquet_shape(source: Source) -> tuple[int, int]:
    """The numbers of rows and columns, from the file's footer."""
    with _connection(source) as (connection, path):
        rows = connection.execute(f"SELECT count(*) FROM {_FILE}", path).fetchall()[0][0]
        return rows, len(connection.execute(f"DESCRIBE FROM {_FILE}", path).fetchall())


def parquet_rows(source: Source, rows: range) -> Table:
    with _connection(source) as (connection, path):
        schema = connection.execute(f"DESCRIBE FROM {_FILE}", path).fetchall()
        names, renamings = distinct_names([column[0] for column in schema])
        # Columns are selected by position, so that no name of the user's enters the query.
        select = ", ".join(
            f"{_expression(j, column[1])} AS c{j}" for j, column in enumerate(schema, start=1)
        )
        query = f"SELECT {select} FROM {_FILE} LIMIT {len(rows)} OFFSET {rows.start}"
        arrays = connection.execute(query, path).fetchnumpy().values()
    columns = tuple(typed_column(np.ma.getdata(a), np.ma.getmaskarray(a)) for a in arrays)
    lines = np.arange(rows.start, rows.stop) + 1
    return Table(names, columns, lines, source=source.name, notes=renamings)


def _expression(position: int, sql_type: str) -> str:
    if sql_type in _KEPT_TYPES:
        return f"#{position}"
    is_decimal = sql_type.startswith("DECIMAL") and not sql_type.endswith("]")
    return f"CAST(#{position} AS {'DOUBLE' if is_decimal else 'VARCHAR'})"
