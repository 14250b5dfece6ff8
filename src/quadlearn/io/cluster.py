"""Parts that live on the workers of a Dask cluster. Only functions and sums travel."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any

import numpy as np

from quadlearn.io.batches import Batch
from quadlearn.linalg.parts import Other, Part, Parts, Total, total

_FAN_IN = 8


def is_dask(X: Any) -> bool:
    """Whether this is a Dask array or frame. It cannot be one unless Dask has been imported."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(X))


def outline(X: Any) -> Any:
    """An empty local stand-in with the same columns."""
    if not hasattr(X, "columns"):
        return np.empty((1, *X.shape[1:]))
    import pandas as pd

    return pd.DataFrame(np.empty((1, len(X.columns))), columns=X.columns)


def as_array(X: Any) -> Any:
    """A Dask frame or array as an array whose chunks are whole rows, of known number."""
    if hasattr(X, "to_dask_array"):
        return _frame_as_array(X)
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def map_rows(function: Callable[[Any, Any], Any], X: Any, offsets: Any) -> Any:
    """`function(rows, offsets)` of each of an array's partitions, lazily."""
    import dask.array

    example, shifts = function(np.zeros((1, *X.shape[1:])), None), None
    if offsets is not None:
        shifts = dask.array.asarray(offsets).reshape(len(X), -1).rechunk((X.chunks[0], -1))
        shifts = shifts[(..., *[None] * (X.ndim - 2))]
    return dask.array.map_blocks(
        function,
        X,
        shifts,
        chunks=(X.chunks[0], *example.shape[1:]),
        drop_axis=list(range(example.ndim, X.ndim)),
        meta=example[:0],
    )


def take_dask_rows(X: Any, choose: Callable[[int], Any]) -> Any:
    """Some rows of a frame or array, in memory. `choose` gives their sorted places among n rows."""
    if not hasattr(X, "map_partitions"):
        X = as_array(X)
        return X[choose(X.shape[0])].compute()
    import pandas as pd
    from dask.base import compute
    from dask.delayed import delayed

    parts = X.to_delayed()
    starts = np.cumsum([0, *compute(*map(delayed(len), parts))])
    rows = choose(starts[-1])
    places = zip(parts, np.split(rows, np.searchsorted(rows, starts[1:-1])), starts, strict=False)
    return pd.concat(compute(*(part.take(own - start) for part, own, start in places)))


def _frame_as_array(frame: Any) -> Any:
    """`to_dask_array` miscounts the partitions once Dask has fused small files."""
    import dask.array
    from dask.base import compute
    from dask.delayed import delayed

    width = (len(frame.columns),) if frame.ndim == 2 else ()
    dtype = float if width else np.asarray(frame._meta).dtype
    parts = [delayed(np.asarray)(part, dtype) for part in frame.to_delayed()]
    lengths = compute(*map(delayed(len), parts))
    sized = zip(parts, lengths, strict=True)
    chunks = [dask.array.from_delayed(part, (n, *width), dtype) for part, n in sized]
    return dask.array.concatenate(chunks)


@dataclass(frozen=True)
class ClusterParts(Parts[Part]):
    """Each future holds a list of parts.

    The scheduler remembers how each was made, so it makes again what a lost worker held.
    """

    client: Any
    futures: list[Any]

    def reduce(self, function: Callable[[Part], Total]) -> Total:
        result: Total = self._sum(self._map(partial(_reduce, function)))
        return result

    def expand(self, function: Callable[[Part], Sequence[Other]]) -> Parts[Other]:
        return ClusterParts(self.client, self._map(partial(_expand, function)))

    def update(self, function: Callable[[Part], tuple[Other, Total]]) -> tuple[Parts[Other], Total]:
        pairs = self._map(partial(_update, function))
        parts, terms = (self.client.map(getitem, pairs, [i] * len(pairs)) for i in (0, 1))
        return ClusterParts(self.client, parts), self._sum(terms)

    def __reduce__(self) -> tuple[Any, ...]:
        # A function bound for the workers may close over the design. They need none of its parts.
        return ClusterParts, (None, [])

    def _map(self, function: Callable[[Any], Any]) -> list[Any]:
        return list(self.client.map(function, self.futures, pure=False))

    def _sum(self, terms: list[Any]) -> Any:
        while len(terms) > 1:
            groups = [terms[i : i + _FAN_IN] for i in range(0, len(terms), _FAN_IN)]
            terms = [self.client.submit(_total, *group, pure=False) for group in groups]
        return terms[0].result()


def cluster_batches(X: Any, y: Any, weights: Any, offsets: Any) -> ClusterParts[Batch]:
    """One batch for each partition of `X`, computed and kept on the current client's workers."""
    try:
        import dask.array
        from dask.delayed import delayed
        from distributed import get_client
    except ImportError as error:
        raise ImportError('Dask input needs the dask extra: pip install ".[dask]"') from error
    try:
        client = get_client()
    except ValueError as error:
        raise ValueError(
            "X is a Dask collection, but there is no cluster to fit on. Start one with "
            "distributed.Client(), or pass X.compute()."
        ) from error
    X = as_array(X)

    def aligned(name: str, column: Any) -> list[Any]:
        if column is None:
            return [None] * X.numblocks[0]
        column = (
            as_array(column) if is_dask(column) else dask.array.from_array(np.asarray(column), -1)
        )
        if column.shape[: 1 if name == "offset" else None] != X.shape[:1]:
            raise ValueError(f"{name} has the shape {column.shape}, but X has {X.shape[0]} rows.")
        return list(column.rechunk((X.chunks[0], *column.shape[1:])).to_delayed().ravel())

    targets, weights = aligned("y", y), aligned("sample_weight", weights)
    pieces = zip(X.to_delayed().ravel(), targets, weights, aligned("offset", offsets), strict=True)
    return ClusterParts(client, client.compute([delayed(_batch)(*piece) for piece in pieces]))


def _batch(X: Any, *others: Any) -> list[Batch]:
    return [Batch(np.asarray(X), *others)]


def _reduce(function: Callable[[Any], Any], parts: list[Any]) -> Any:
    return total(map(function, parts))


def _expand(function: Callable[[Any], Sequence[Any]], parts: list[Any]) -> list[Any]:
    return [new for part in parts for new in function(part)]


def _update(function: Callable[[Any], tuple[Any, Any]], parts: list[Any]) -> tuple[Any, Any]:
    pairs = [function(part) for part in parts]
    return [new for new, _ in pairs], total(term for _, term in pairs)


def _total(*terms: Any) -> Any:
    # An empty partition has no term.
    return total(term for term in terms if term is not None)
