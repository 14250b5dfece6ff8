"""Data frames and arrays as tables."""

from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from quadlearn.tables.numbers import settle_decimals
from quadlearn.tables.table import Column, Table, typed_column
from quadlearn.tables.text import listed, quoted


def as_table(X: Any) -> Table:
    """Convert a frame of any library, a dense array or a sparse matrix. Rows count from 0."""
    if isinstance(X, Table):
        return X
    table = _from_frame(X) if nw.dependencies.is_into_dataframe(X) else _from_array(X)
    return settle_decimals(table, known={}, point_is_usual=True, comma_is_likely=False)


def _from_frame(X: Any) -> Table:
    labels = list(getattr(X, "column_names", None) or X.columns)
    if repeated := [quoted(name) for name, k in Counter(map(str, labels)).items() if k > 1]:
        raise ValueError(f"X has more than one column named {listed(repeated)}.")
    frame = nw.from_native(X, eager_only=True)
    if 0 in frame.shape:
        raise ValueError(f"X is empty: its shape is {frame.shape}.")
    named = any(isinstance(label, str) for label in labels)
    names = tuple(str(label) if named else f"x{j}" for j, label in enumerate(labels))
    series = list(frame.iter_columns())
    declared = [s.dtype in (nw.Categorical, nw.Enum) for s in series]
    return Table(
        names=names,
        columns=tuple(map(_from_series, series)),
        lines=np.arange(len(frame)),
        categorical=frozenset(name for name, is_so in zip(names, declared, strict=True) if is_so),
        named=named,
    )


def _from_series(series: Any) -> Column:
    absent = np.asarray(series.is_null().to_numpy(), dtype=bool)
    values = np.asarray(series.to_numpy())
    if values.ndim != 1:
        raise ValueError(f"Column {quoted(series.name)} holds arrays; give one value a cell.")
    return typed_column(values, absent)


def _from_array(X: Any) -> Table:
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)
    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    lines = np.arange(X.shape[0])
    if not isinstance(X, np.ndarray):
        return Table((), (), lines, matrix=X, named=False)
    names = tuple(f"x{j}" for j in range(X.shape[1]))
    return Table(names, tuple(typed_column(column) for column in X.T), lines, named=False)
