"""Repeated rows, the one sign of dependence that a table itself can show."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from quadlearn.estimators.table.model import TableModel, encoded_rows
from quadlearn.linalg.arrays import to_host
from quadlearn.linalg.keys import Keys, row_keys
from quadlearn.tables.table import Table, locate

MANY = 0.1


def warn_of_duplicates(X: Any, unlabeled: Any = None) -> None:
    """Warn when many rows repeat, and refuse unlabelled rows that are the labelled ones."""
    keys = _row_keys(X)
    _warn_of_repeats(keys, "rows")
    if unlabeled is None:
        return
    fresh = _row_keys(_same_columns(unlabeled, X))
    if (shared := _shared_rows(keys, fresh)) > MANY:
        _warn(f"{shared:.0%} of the unlabelled rows are also labelled rows.", stacklevel=4)
    _warn_of_repeats(fresh, "unlabelled rows")


def refuse_encoded_copies(model: Any, X: Any, unlabeled: Any) -> None:
    """Look again as a fitted `TableModel` sees the rows, since a copy may be spelled otherwise."""
    if isinstance(model, TableModel):
        _shared_rows(*(_row_keys(encoded_rows(model, rows)) for rows in (X, unlabeled)))


def _shared_rows(keys: Keys, fresh: Keys) -> float:
    """Give the share of unlabelled rows that are labelled ones, unless it is too large."""
    shared = float(np.isin(fresh, keys).mean())
    # Few distinct values make honest rows collide, but then the labelled rows collide as well:
    # a new row matches one of them about as often as one of them matches another.
    expected = 1 - np.count_nonzero(np.unique(keys, return_counts=True)[1] == 1) / len(keys)
    if np.array_equal(fresh, keys) or (shared > expected + 0.5 and len(fresh) >= 20):
        raise ValueError(
            f"{shared:.0%} of the unlabelled rows are also labelled rows. The disagreement bound "
            "needs fresh rows that neither fit has seen."
        )
    return shared


def _warn_of_repeats(keys: Keys, name: str) -> None:
    repeated = 1 - len(np.unique(keys)) / len(keys)
    if repeated > MANY:
        _warn(f"{repeated:.0%} of the {name} are duplicates of another row.", stacklevel=5)


def _warn(finding: str, stacklevel: int) -> None:
    warnings.warn(
        f"{finding} If they are copies (from oversampling, or a join) and not independent "
        "observations that happen to agree, the guarantee does not hold.",
        UserWarning,
        stacklevel=stacklevel,
    )


def _same_columns(rows: Any, X: Any) -> Any:
    """Drop and reorder columns as a model would, so that a target column cannot hide a copy."""
    if isinstance(rows, Table) and isinstance(X, Table) and rows.named and X.named:
        found = [j for j in locate(rows.names, X.names) if j is not None]
        columns = tuple(rows.columns[j] for j in found)
        return replace(rows, names=tuple(rows.names[j] for j in found), columns=columns)
    if nw.dependencies.is_into_dataframe(rows) and nw.dependencies.is_into_dataframe(X):
        frame, names = (
            nw.from_native(rows, eager_only=True),
            nw.from_native(X, eager_only=True).columns,
        )
        if set(names) <= set(frame.columns):
            return frame[:, [frame.columns.index(name) for name in names]].to_native()
    return rows


def _row_keys(X: Any) -> Keys:
    if isinstance(X, Table):
        parts = [*X.columns] if X.matrix is None else [*X.columns, X.matrix]
    elif nw.dependencies.is_into_dataframe(X):
        parts = [each.to_numpy() for each in nw.from_native(X, eager_only=True).iter_columns()]
    elif isinstance(X, list | tuple) and not np.ndim(X[0]):
        parts = [np.array(X, dtype=object)]
    else:
        parts = [X if sparse.issparse(X) else np.asarray(to_host(X))]
    return reduce(np.add, (row_keys(part, j) for j, part in enumerate(parts)))
