"""Read NumPy's .npy and .npz files as tables. Pickled objects are never loaded."""

import math
import tokenize
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from quadlearn.io.frames import typed_table
from quadlearn.io.limits import MAX_UNPACKED_BYTES, check_column_count, require_memory
from quadlearn.io.readers.source import Source, open_zip, unpacked_size
from quadlearn.io.table import Table, numbered_names
from quadlearn.io.text import listed, quoted
from quadlearn.io.typed import from_array

_TARGET_NAMES = ("y", "Y", "target", "label", "labels")
# A structured array's header names every field, and NumPy's default limit allows only about 500.
_HEADER_BYTES = 2**20


def read_array_header(stream: IO[bytes], size: int, name: str) -> tuple[tuple[int, ...], Any]:
    """Read an array's shape and dtype, and check that they fit in a file of `size` bytes."""
    try:
        version = npy.read_magic(stream)
        read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(stream, max_header_size=_HEADER_BYTES)
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{name} is not a NumPy array: {error}") from error
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects, which are not loaded. Save plain arrays.")
    needed = max(dtype.itemsize, 1) * math.prod(shape)
    if min(shape, default=0) < 0 or needed > size - stream.tell():
        raise ValueError(f"{name} is truncated: it is too short for its shape, {shape}.")
    return shape, dtype


def read_array(stream: IO[bytes], size: int, name: str) -> NDArray[Any]:
    read_array_header(stream, size, name)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False, max_header_size=_HEADER_BYTES)


def npy_shape(source: Source) -> tuple[int, int]:
    with source.path.open("rb") as stream:
        shape, dtype = read_array_header(stream, source.path.stat().st_size, source.name)
    _check_shape(shape, source.name)
    return shape[0], len(dtype.names) if dtype.names else math.prod(shape[1:])


def npy_rows(source: Source, rows: range) -> Table:
    # Mapping the file again for each block releases the memory pages that were already read.
    mapped = np.load(source.path, mmap_mode="r", max_header_size=_HEADER_BYTES)
    block = np.array(mapped[rows.start : rows.stop], order="F")
    return _table(_columns(block), rows, source=source.name, named=block.dtype.names is not None)


def npz_table(source: Source) -> Table:
    """Read a .npz file. A matrix gives column1, column2, ..., and each vector keeps its name."""
    arrays = {}
    with open_zip(source) as archive:
        require_memory(unpacked_size(source, archive, MAX_UNPACKED_BYTES), f"Reading {source.name}")
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                arrays[key] = read_array(stream, member.file_size, f"{source.name}: {quoted(key)}")
    shapes = listed(f"{quoted(key)} {array.shape}" for key, array in arrays.items())
    vectors = {k: a.ravel() for k, a in arrays.items() if a.ndim and a.shape[1:] in ((), (1,))}
    matrices = [array for key, array in arrays.items() if key not in vectors]
    if len(matrices) > 1 or len({array.shape[:1] for array in arrays.values()}) != 1:
        raise ValueError(
            f"{source.name} must hold at most one matrix, and vectors with one entry for each of "
            f"its rows, such as X and y. It holds {shapes}."
        )
    columns: dict[str, NDArray[Any]] = {}
    for matrix in matrices:
        _check_shape(matrix.shape, source.name)
        columns = _columns(matrix)
    if clash := columns.keys() & vectors.keys():
        raise ValueError(f"{source.name}: {listed(map(quoted, clash))} also names a matrix column.")
    rows = range(len(next(iter(arrays.values()))))
    target = next((name for name in _TARGET_NAMES if name in vectors), None)
    return _table(columns | vectors, rows, source=source.name, default_target=target)


def _table(columns: dict[str, NDArray[Any]], rows: range, **fields: Any) -> Table:
    lines = np.arange(rows.start, rows.stop) + 1
    return typed_table(list(columns), list(map(from_array, columns.values())), lines, **fields)


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (1, 2) or 0 in shape[1:]:
        raise ValueError(f"{name} has shape {shape}; a table has rows and columns.")
    check_column_count(name, math.prod(shape[1:]))


def _columns(array: NDArray[Any]) -> dict[str, NDArray[Any]]:
    if array.dtype.names:
        if any(array[name].ndim != 1 for name in array.dtype.names):
            raise ValueError("A structured array must have one value in each field of each row.")
        return {name: array[name] for name in array.dtype.names}
    matrix = array[:, None] if array.ndim == 1 else array
    return dict(zip(numbered_names(matrix.shape[1]), matrix.T, strict=True))
