"""The record that carries rows from a reader to a solver, and cutting it into smaller ones."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, is_foreign, is_sparse, row_slices, take_rows
from quadlearn.linalg.keys import row_keys
from quadlearn.linalg.parts import LocalParts, Parts

BATCH_NUMBERS = 2**22
"""Rows are read in batches of about this many numbers."""

# Up to this many numbers, rows are sorted and equal ones merged.
_MERGED_NUMBERS = 20_000
_FAR = 10

EXPOSED = "an exposure must be above 0 where the target is"
NO_EXPOSURE = -1e9
"""It stands for the logarithm of 0."""


@dataclass(frozen=True)
class Batch:
    """Rows, with one entry of every other field for each, or None where there is no such thing.

    A table in memory is one batch. `X` may also lie on a disk, a device or a cluster.
    """

    X: Any
    y: Any
    weights: Any = None
    offsets: Any = None
    """Added to the scores: (n,), or (n, K) for over two classes."""
    groups: Any = None
    times: Any = None
    exposures: Any = None
    """Each is the further offset `log(exposure)`. A fit first takes them into the others."""

    @property
    def total_offsets(self) -> Any:
        return total_offsets(self.offsets, self.exposures)

    @property
    def offset_arguments(self) -> dict[str, Any]:
        """As an estimator's methods take them."""
        given = {"exposure": self.exposures, "offset": self.offsets}
        return {name: values for name, values in given.items() if values is not None}

    def __getitem__(self, rows: Any) -> Self:
        X, *rest = vars(self).values()
        X = X if X is None else X[rows, ...] if isinstance(rows, slice) else X[rows]
        return type(self)(X, *(each if each is None else each[rows] for each in rest))

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(None if each[0] is None else np.concatenate(each) for each in fields))

    def split(self, most: int) -> list["Batch"]:
        slices = row_slices(len(self.y), most)
        return [self] if len(slices) == 1 else [self[rows] for rows in slices]

    def weighted(self) -> list["Batch"]:
        """Without the rows of weight 0, whose values could overflow.

        Rows on disk stay there unless such a value is far larger than the others.
        """
        used = np.flatnonzero(self.weights)
        if len(used) in (0, len(self.y)):
            return [self] * bool(len(used))
        X = read(self.X)
        kept = take_rows(X, used)
        if is_on_disk(self.X) and abs(X).max() <= _FAR * abs(kept).max():
            return [self]
        return [replace(replace(self, X=None)[used], X=kept)]

    def __sizeof__(self) -> int:
        return 8 * stored_numbers(self.X)


def total_offsets(offsets: Any, exposures: Any) -> Any:
    if exposures is None:
        return offsets
    logs = np.log(np.where(exposures == 0, 1, exposures)) + NO_EXPOSURE * (exposures == 0)
    return logs + (0 if offsets is None else offsets)


@dataclass(frozen=True)
class Inputs:
    """Checked training data, wherever it is kept."""

    batches: Parts[Batch]
    n_rows: int
    n_features: int
    sparse: bool = False
    foreign: bool = False


def local_inputs(X: Array, y: Any, weights: Floats, offsets: Any = None) -> Inputs:
    """Samples that are in this process, and have been checked."""
    if offsets is None and not is_foreign(X) and max(X.size, X.shape[0]) <= _MERGED_NUMBERS:
        X, y, weights = _merged(X, y, weights)
    return Inputs(
        local_batches(X, y, weights, offsets), len(y), X.shape[1], is_sparse(X), is_foreign(X)
    )


def _merged(X: Array, y: Any, weights: Floats) -> tuple[Array, Any, Floats]:
    """Distinct rows in a fixed order, so that neither order nor repetition changes a small fit."""
    used = np.flatnonzero(weights)
    try:
        codes = np.unique(y[used], return_inverse=True)[1]
    except TypeError:  # Labels that cannot be sorted are refused later, by name.
        return X, y, weights
    keys = row_keys(codes) + row_keys(X[used], first_column=1)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return X[used[first]], y[used[first]], np.bincount(group, weights[used]).astype(float)


def local_batches(
    X: Array, y: Any = None, weights: Any = None, offsets: Any = None
) -> LocalParts[Batch]:
    """Views of samples in this process, small enough to copy one at a time."""
    n_rows = X.shape[0]
    y = np.zeros(n_rows) if y is None else y
    whole = Batch(X, y, np.ones(n_rows) if weights is None else weights, offsets)
    return LocalParts(whole.split(batch_rows(X)))


def batch_rows(X: Array) -> int:
    """How many of these rows make a batch."""
    return 2**17 if is_sparse(X) else max(64, BATCH_NUMBERS // int(np.prod(X.shape[1:])))


def read(X: Array) -> Array:
    """The samples themselves, or a copy if they are on disk, whose pages are then let go."""
    mapping = _shared_mapping(X)
    if mapping is None:
        return X
    copy = np.array(X)
    if hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)
    return copy


def is_on_disk(X: Array) -> bool:
    """Whether `X` is a view of a memory-mapped file."""
    return _shared_mapping(X) is not None


def _shared_mapping(X: Array) -> mmap.mmap | None:
    """The file behind a view of a memory map, unless it is copy-on-write and may hold changes."""
    owner = X
    while isinstance(owner, np.ndarray) and isinstance(owner.base, np.ndarray):
        owner = owner.base
    if isinstance(owner, np.memmap) and owner.mode != "c" and isinstance(owner.base, mmap.mmap):
        return owner.base
    return None


def stored_numbers(X: Array) -> int:
    return int(X.nnz if is_sparse(X) else np.prod(X.shape))
