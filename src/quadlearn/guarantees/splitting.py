"""The random split behind every certificate."""

import math
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadlearn.parameters import check_probability


def split_rows(
    n: int, test_size: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the sorted positions of the training rows and of the test rows.

    `test_size` is a share or a count. The split looks at neither rows nor labels: a stratified
    test set is not an independent sample.
    """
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
