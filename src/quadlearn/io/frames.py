"""Data frames and arrays as tables."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

from quadlearn.io.decimals import settle_decimals
from quadlearn.io.table import Table
from quadlearn.io.text import listed, quoted
from quadlearn.io.typed import Typed, category, from_array, from_arrow


def as_table(X: Any) -> Table:
    """Convert a frame of any library, a dense array or a sparse matrix. Rows count from 0."""
    return X if isinstance(X, Table) else settle_decimals(unsettled_table(X))


def unsettled_table(X: Any) -> Table:
    """`as_table`, without decimal marks."""
    if nw.dependencies.is_pandas_dataframe(X):
        return _from_frame(X.columns.tolist(), len(X), [_from_pandas(s) for _, s in X.items()])
    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a lazy frame. Give X.collect().")
    if not nw.dependencies.is_into_dataframe(X):
        return _from_array(X)
    if isinstance(X, pa.Table):
        return _from_frame(X.column_names, len(X), list(map(from_arrow, X.columns)))
    frame = nw.from_native(X, eager_only=True)
    return _from_frame(frame.columns, len(frame), list(map(_from_series, frame.iter_columns())))


def typed_table(names: Sequence[str], typed: Sequence[Typed], lines: Any, **more: Any) -> Table:
    kinds = {name: kind for name, (_, kind) in zip(names, typed, strict=True) if kind}
    return Table(tuple(names), tuple(cells for cells, _ in typed), lines, kinds=kinds, **more)


def _from_frame(labels: list[Any], n_rows: int, typed: list[Typed]) -> Table:
    if len(set(names := list(map(str, labels)))) < len(names):
        repeated = [quoted(name) for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has more than one column named {listed(repeated)}.")
    if not (n_rows and labels):
        raise ValueError(f"X is empty: its shape is {n_rows, len(labels)}.")
    if numbered := labels == list(range(len(labels))):
        names = [f"x{j}" for j in labels]
    return typed_table(names, typed, np.arange(n_rows), named=not numbered, numbered=numbered)


def _from_pandas(series: Any) -> Typed:
    if isinstance(series.dtype, np.dtype):
        return from_array(series.values)
    has_arrow_form = hasattr(series.array, "__arrow_array__") and series.dtype.kind != "O"
    if has_arrow_form or series.dtype == "string":
        return from_arrow(series.array.__arrow_array__())
    if hasattr(series.dtype, "tz"):
        return from_array(series.dt.tz_convert(None).to_numpy())[0], "zoned"
    if series.dtype == "category":
        levels = _from_pandas(series.cat.categories.to_series())[0]
        kind = category(levels if series.cat.ordered else None)
        if (codes := series.cat.codes.values).min() >= 0:
            return levels[codes], kind
        return from_array(np.asarray(series.astype(object)))[0], kind
    return from_array(np.asarray(series.astype(object) if series.dtype.kind == "O" else series))


def _from_series(series: Any) -> Typed:
    if series.dtype == nw.Array:
        raise ValueError(f"Column {quoted(series.name)} holds arrays; give one value a cell.")
    if series.dtype == nw.Object:
        return from_array(series.to_numpy())
    if series.dtype == nw.Enum:  # Older releases of Polars do not tell Arrow that it is ordered.
        levels = from_array(np.array(series.dtype.categories, object))[0]
        return from_arrow(series.to_arrow())[0], category(levels)
    return from_arrow((series.cast(nw.String) if series.dtype == nw.Int128 else series).to_arrow())


def _from_array(X: Any) -> Table:
    if isinstance(X, list | tuple):
        cells = np.array(X, object)
        X = cells if any(isinstance(cell, str) for cell in cells.flat) else X
    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    lines = np.arange(X.shape[0])
    if not isinstance(X, np.ndarray):
        return Table((), (), lines, matrix=X, named=False)
    names = [f"x{j}" for j in range(X.shape[1])]
    return typed_table(names, list(map(from_array, X.T)), lines, named=False)
