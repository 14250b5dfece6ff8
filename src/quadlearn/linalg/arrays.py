"""The few array operations that differ between NumPy, SciPy sparse and array-API libraries.

Rows stay in the library and on the device where the user put them. Everything the size of a model
is a NumPy array on the host.
"""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, TypeGuard

import array_api_compat
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Array: TypeAlias = NDArray[Any]
"""A dense array of any library, typed as NumPy's array, whose operations the array API shares."""
DenseOrSparse: TypeAlias = Array | csr_array
"""An `Array` or a SciPy sparse array. `is_sparse` tells them apart, for mypy too."""
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Precision: TypeAlias = Literal["float32", "float64"]

_HOST_TYPES = (np.ndarray, np.generic, float)
is_sparse: Callable[[object], TypeGuard[csr_array]] = issparse


class Namespace(Protocol):
    """An array-API module. Its functions return arrays, except for those that are listed."""

    finfo: Callable[..., Any]
    isdtype: Callable[..., bool]
    linalg: "Namespace"

    def __getattr__(self, name: str) -> Callable[..., Array]: ...


def is_foreign(array: object) -> bool:
    """Whether this is an array-API array from a library other than NumPy."""
    if isinstance(array, _HOST_TYPES) or is_sparse(array):
        return False
    return bool(array_api_compat.is_array_api_obj(array))


def namespace(array: DenseOrSparse) -> Namespace:
    """The module whose functions work on this array."""
    return array_api_compat.array_namespace(array) if is_foreign(array) else np


def as_data(array: Any) -> Any:
    """A torch tensor without its gradient's history, and in a type that NumPy has too."""
    if not array_api_compat.is_torch_array(array):
        return array
    return array.detach().float() if array.dtype == namespace(array).bfloat16 else array.detach()


def to_host(array: Any) -> Any:
    """A foreign array as a NumPy array; anything else as it is."""
    if not is_foreign(array):
        return array
    if array_api_compat.is_torch_array(array) or array_api_compat.is_cupy_array(array):
        return np.asarray(array_api_compat.to_device(as_data(array), "cpu"))
    return np.from_dlpack(array, device="cpu", copy=True)


def beside(values: NDArray[Any], reference: DenseOrSparse) -> Array:
    """Host values in the library and on the device of `reference`, keeping their own type."""
    if not is_foreign(reference):
        return values
    device = array_api_compat.device(reference)
    return namespace(reference).asarray(np.array(values, order="C"), device=device)


def like(values: NDArray[Any], reference: DenseOrSparse) -> Array:
    """Host values in the library, on the device and in the precision of `reference`."""
    if not is_foreign(reference):
        return values.astype(reference.dtype, copy=False)
    return namespace(reference).astype(beside(values, reference), reference.dtype, copy=False)


def cast(array: DenseOrSparse, precision: Precision) -> DenseOrSparse:
    """The array in this precision, copied only if it must be."""
    if not is_foreign(array):
        return array.astype(precision, copy=False)
    xp = namespace(array)
    return xp.astype(array, getattr(xp, precision), copy=False)


def take_rows(array: DenseOrSparse, index: Integers) -> DenseOrSparse:
    """The entries at `index` along the first axis."""
    if not is_foreign(array):
        return array[index]
    return namespace(array).take(array, beside(index, array), axis=0)


def transposed(matrix: Array) -> Array:
    """A transposed copy that is laid out by rows, as elementwise work on it needs."""
    xp = namespace(matrix)
    return xp.reshape(xp.reshape(matrix.T, (-1,)), matrix.shape[::-1])


def clip(array: Array, low: float, high: float) -> Array:
    """The array limited to [low, high]."""
    if isinstance(array, np.ndarray):  # NumPy's function spends longer on its way to the method.
        return array.clip(low, high)
    return namespace(array).clip(array, low, high)


def weighted_sum(values: Array, weights: Array) -> float:
    """`values @ weights`, accumulated in float64 so that line searches see small changes."""
    return float(cast(values, "float64") @ cast(weights, "float64"))


def row_slices(n_rows: int, most: int) -> list[slice]:
    """Nearly equal consecutive ranges of at most `most` rows."""
    count = max(1, -(-n_rows // max(1, most)))
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def checked_numbers(X: Array) -> Array:
    """`X` itself, if it is real and finite, and symmetric where it holds matrices."""
    xp = namespace(X)
    if not xp.isdtype(X.dtype, ("real floating", "integral", "bool")):
        raise ValueError(f"X must hold real numbers; it has the type {X.dtype}.")
    if not xp.all(xp.isfinite(X if xp.isdtype(X.dtype, "real floating") else cast(X, "float32"))):
        found = "NaN. TableEncoder fills empty cells" if xp.any(xp.isnan(X)) else "infinity"
        raise ValueError(f"Input X contains {found}.")
    if X.ndim == 3:
        C = cast(X, "float64")
        skew, size = (
            xp.max(xp.abs(C - xp.matrix_transpose(C)), axis=(1, 2)),
            xp.max(xp.abs(C), axis=(1, 2)),
        )
        if xp.any(skew > 1e-5 * size):
            raise ValueError("X holds a matrix that is not symmetric.")
    return X


def is_outside(values: Array, low: Array, high: Array) -> Array:
    """Whether values lie beyond a range by over a tenth of its width. Nothing is beyond a point."""
    margin = high / 10 - low / 10
    with np.errstate(over="ignore"):
        return (margin > 0) & ((values < low - margin) | (values > high + margin))


def largest(sizes: Floats, n: int) -> list[int]:
    """The places of the `n` largest positive sizes, largest first. Rounding breaks no tie."""
    order = np.argsort(-sizes * np.linspace(1 + 1e-9, 1, len(sizes)), kind="stable")
    return list(order[: min(n, np.count_nonzero(sizes))].tolist())
