"""Repeated rows, the one sign of dependence that a table itself can show."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.pipeline import Pipeline

from quadlearn.estimators.table.encoder import encode_rows
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.splitting import group_codes
from quadlearn.io.cells import as_array
from quadlearn.io.table import Table, locate
from quadlearn.linalg.arrays import is_sparse, to_host
from quadlearn.linalg.keys import Keys, row_keys
from quadlearn.linalg.streams import stream

MANY = 0.1
_BY_CHANCE = 0.02
_MOST_COLUMNS = 1000


def repeats_in(
    X: Any, groups: Any = None, encoded: Keys | None = None, offsets: Any = None
) -> float:
    """The share of rows that repeat another: as written, as `encoded`, or but for an identifier."""
    parts = _column_keys(X)
    views = [reduce(np.add, parts)] + ([] if encoded is None else [encoded])
    shared = [keys for keys in parts if len(np.unique(keys)) < len(keys)]
    if 0 < len(shared) < len(parts):
        # Without their distinct columns, rows are copies only if chance would not make them agree.
        random = stream("chance repeats")
        by_chance = reduce(np.add, (random.permutation(keys) for keys in shared))
        views += [reduce(np.add, shared)] * (repeated_share(by_chance) < _BY_CHANCE)
    shifted = np.uint64(0) if offsets is None else row_keys(offsets, -2 - offsets[:1].size)
    return max(repeated_share(keys + shifted, groups) for keys in views)


def repeated_share(keys: Keys, groups: Any = None) -> float:
    """Copies within one group do no harm, and count once."""
    if groups is not None:
        keys = np.unique(np.c_[keys, group_codes(groups).astype(np.uint64)], axis=0)[:, 0]
    # `np.unique` would build a hash table of five times the keys' size.
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0)) / len(keys)


def encoded_keys(model: Any, X: Any) -> Keys | None:
    """The rows as a fitted `TableModel` or pipeline shows them to its last step."""
    if isinstance(model, Pipeline) and len(model) > 1:
        return _row_keys(model[:-1].transform(X))
    if isinstance(model, TableModel):
        return _row_keys(encode_rows(model._table_schema, X, warn=False))
    return None


def copies_caveats(share: float, name: str = "rows") -> tuple[str, ...]:
    """What a certificate must say of that many repeats. It is also given as a warning."""
    if share <= MANY:
        return ()
    return (_warn(f"{share:.0%} of the {name} are duplicates of another row."),)


def unlabeled_caveats(X: Any, unlabeled: Any) -> tuple[str, ...]:
    """Also refuses unlabelled rows that are the labelled ones."""
    fresh, found = _row_keys(_same_columns(unlabeled, X)), list[str]()
    if (shared := _shared_rows(_row_keys(X), fresh)) > MANY:
        found.append(_warn(f"{shared:.0%} of the unlabelled rows are also labelled rows."))
    return (*found, *copies_caveats(repeated_share(fresh), "unlabelled rows"))


def refuse_encoded_copies(model: Any, X: Any, unlabeled: Any) -> None:
    """Look again as a fitted `TableModel` sees the rows, since a copy may be spelled otherwise."""
    if isinstance(model, TableModel):
        schema = model._table_schema
        _shared_rows(*(_row_keys(encode_rows(schema, rows, warn=False)) for rows in (X, unlabeled)))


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


def _warn(finding: str) -> str:
    text = (
        f"{finding} If they are copies (from oversampling, or a join) and not independent "
        "observations that happen to agree, the guarantee does not hold."
    )
    warnings.warn(text, UserWarning, stacklevel=4)
    return text


def _same_columns(rows: Any, X: Any) -> Any:
    """Drop and reorder columns as a model would, so that a target column cannot hide a copy."""
    if isinstance(rows, Table) and isinstance(X, Table) and rows.named and X.named:
        found = [j for j in locate(rows.names, X.names) if j is not None]
        columns = tuple(rows.columns[j] for j in found)
        return replace(rows, names=tuple(rows.names[j] for j in found), columns=columns)
    if nw.dependencies.is_into_dataframe(rows) and nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(rows, eager_only=True)
        names = nw.from_native(X, eager_only=True).columns
        if set(names) <= set(frame.columns):
            return frame[:, [frame.columns.index(name) for name in names]].to_native()
    return rows


def _row_keys(X: Any) -> Keys:
    return reduce(np.add, _column_keys(X))


def _column_keys(X: Any) -> list[Keys]:
    """Keys that add up to the rows'. Sparse or wide rows count as one column."""
    if isinstance(X, Table):
        parts = [*map(as_array, X.columns), *([] if X.matrix is None else [X.matrix])]
    elif nw.dependencies.is_into_dataframe(X):
        parts = [each.to_numpy() for each in nw.from_native(X, eager_only=True).iter_columns()]
    elif isinstance(X, list | tuple) and not np.ndim(X[0]):
        parts = [np.array(X, dtype=object)]
    elif is_sparse(X):
        parts = [X]
    else:
        X = np.asarray(to_host(X))
        parts = list(X.T) if X.ndim == 2 and X.shape[1] <= _MOST_COLUMNS else [X]
    return [row_keys(part, j) for j, part in enumerate(parts)]
