"""Split rows into training and held-out sets: at random, by group or by time."""

import math
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadlearn.linalg.streams import stream
from quadlearn.parameters import check_probability


def split_rows(
    n: int, test_size: float, rng: np.random.Generator, groups: NDArray[Any] | None = None
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the sorted positions of the training rows and of the test rows.

    `test_size` is a share or a count. The split looks at neither rows nor labels: a stratified
    test set is not an independent sample. With `groups`, this is `split_groups`.
    """
    if groups is not None:
        return split_groups(groups, test_size, rng)
    if isinstance(test_size, Integral):
        n_test = int(test_size)
    else:
        check_probability("test_size", test_size)
        n_test = math.ceil(round(test_size * n, 6))
    if not 1 <= n_test <= n - 2:
        raise ValueError(
            f"test_size={test_size} takes {n_test} of {n} rows, but a certificate needs at least "
            "1 row to certify on and 2 others to fit on."
        )
    order = rng.permutation(n)
    return np.sort(order[n_test:]), np.sort(order[:n_test])


def count_rows(X: Any) -> int:
    """Count the rows of an array, a frame, a sparse matrix or a list."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, positions: NDArray[np.intp]) -> Any:
    """Select rows by position, keeping the container's kind."""
    if sparse.issparse(X):
        return X.tocsr()[positions]
    if isinstance(X, list | tuple):
        return [X[position] for position in positions]
    if nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_into_series(X):
        return nw.from_native(X, allow_series=True)[positions].to_native()
    return X[positions]


def split_groups(
    groups: NDArray[Any], test_size: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Like `split_rows`, but keep each group on one side. `test_size` counts groups."""
    codes = group_codes(groups)
    if (count := int(codes.max()) + 1) < 3:
        raise ValueError(f"There are {count} groups, and holding some out takes at least 3.")
    held = np.isin(codes, split_rows(count, test_size, rng)[1])
    return np.flatnonzero(~held), np.flatnonzero(held)


def latest(times: NDArray[np.float64], test_size: float) -> float:
    """Return the time after which about `test_size` of the rows lie. Equal times stay together."""
    cut = np.quantile(times, 1 - test_size, method="lower")
    if not (times > cut).any():
        cut = times[times < cut].max(initial=-np.inf)
    if np.count_nonzero(times <= cut) < 2:
        raise ValueError("--time needs at least 2 rows that come before the latest ones.")
    return float(cut)


def group_codes(groups: NDArray[Any]) -> NDArray[np.intp]:
    """The groups as numbers from 0."""
    try:
        return np.unique(groups, return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"groups mixes values that cannot be sorted together: {error}.") from error


def one_of_each(groups: NDArray[Any] | None, n_rows: int) -> NDArray[np.intp]:
    """Return the index of one random row from each group, or of every row without groups."""
    if groups is None:
        return np.arange(n_rows)
    order = stream("one row of a group").permutation(n_rows)
    return np.sort(order[np.unique(group_codes(groups)[order], return_index=True)[1]])
