"""The design: blocks of rows with their targets and weights, wherever they are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse

from quadlearn.io.batches import BATCH_NUMBERS, Batch, is_on_disk, read, stored_numbers
from quadlearn.linalg.arrays import (
    Array,
    Precision,
    beside,
    cast,
    is_foreign,
    namespace,
    row_slices,
    take_rows,
    to_host,
)
from quadlearn.linalg.parts import LocalParts, Parts
from quadlearn.linalg.rows import Rows
from quadlearn.linalg.rows.vector import PairedRows, VectorRows
from quadlearn.linalg.streams import stream
from quadlearn.linalg.tensor import pair_products
from quadlearn.model.features import FeatureMap, Space

Total = TypeVar("Total")

# Rows are kept ready in a precision only while all of them take less than this.
_CACHE_BYTES = 2**29
_PAIRED_DIMENSION, _KEPT_PAIRS = 40, 2**23
_WIDE_SPARSE_DIMENSION = 1024
_WIDE_DENSE_DIMENSION = 4097


@dataclass(frozen=True)
class Samples:
    """The user's samples and their feature map. Rows are made on demand, and kept if they fit."""

    X: Array
    features: FeatureMap
    kept_precisions: tuple[Precision, ...] = ("float32", "float64")
    _kept: dict[Precision, Rows] = field(default_factory=dict, repr=False)

    def rows(self, precision: Precision) -> Rows:
        if precision in self._kept:
            return self._kept[precision]
        if precision == "float32" and "float64" in self.kept_precisions:
            rows = self.rows("float64").map(partial(cast, precision=precision))
        else:
            rows = self.features.rows(read(self.X), precision)
        if precision in self.kept_precisions:
            self._kept[precision] = rows
        return rows

    def paired(self, precision: Precision, keep: bool) -> Rows:
        """The rows with the products of their pairs, if they are dense vectors."""
        if type(rows := self.rows(precision)) is not VectorRows:
            return rows
        paired = PairedRows(rows.Z, pair_products(rows.Z))
        if keep and precision in self._kept:
            self._kept[precision] = paired
        return paired

    def embedded(self, precision: Precision) -> "Samples":
        """The same samples, from rows that need no more whitening, if those are kept."""
        features = self.features
        if features.degree > 2 or features.matrices or precision not in self.kept_precisions:
            return self
        rows: Any = self.rows(precision)
        Z = rows.Z if features.degree == 2 else rows.vectors.Z
        return Samples(Z, FeatureMap(features.width, None, True, features.degree), (precision,))

    @cached_property
    def sizes(self) -> Array:
        """`||C_i||_F`, which is `||z_i||^degree`."""
        squares = self.rows("float64").squared_norms()
        return namespace(squares).sqrt(squares)


@dataclass(frozen=True)
class Block:
    """m samples. `weights` sum to one over the whole design."""

    samples: Samples
    targets: Array  # (K, m)
    weights: Array  # (m,)
    derivatives: Array | None = None  # (K, m): the dual point of the last gap
    offsets: Array | None = None  # (K, m): added to the scores

    def cast(self, precision: Precision) -> "CastBlock":
        # The copies are not kept: every design that is still referenced would hold its own.
        parts = (self.targets, self.weights, self.derivatives, self.offsets)
        copies: list[Any] = [p if p is None else cast(p, precision) for p in parts]
        return CastBlock(self.samples, precision, *copies)

    def __sizeof__(self) -> int:
        # A cluster's scheduler reads this to decide that moving rows is dear.
        return 8 * stored_numbers(self.samples.X)


@dataclass(frozen=True)
class CastBlock:
    """A block in one precision. Its rows are loaded when they are first used.

    They are no `cached_property`, whose lock in Python 3.11 would let one block load at a time.
    """

    samples: Samples
    precision: Precision
    targets: Array
    weights: Array
    derivatives: Array | None
    offsets: Array | None

    @property
    def rows(self) -> Rows:
        if "_rows" not in vars(self):
            vars(self)["_rows"] = self.samples.rows(self.precision)
        return vars(self)["_rows"]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Design:
    """Every pass over the rows is a `reduce`, so that no solver or bound knows where they are."""

    blocks: Parts[Block]
    space: Space
    n_rows: int
    n_outputs: int
    row_numbers: float
    """The mean count of stored numbers in a row, which sets the cost of a pass."""
    wide: bool
    """Whether p x p matrices are too large to form."""
    foreign: bool
    """Whether the rows are in an array library other than NumPy."""
    seed: int = 0
    """Seeds samples of the rows, and the starts of iterative eigensolvers."""

    @property
    def shares_pairs(self) -> bool:
        """Whether the rows are so short that many outputs should share their products of pairs."""
        p, most = self.space.dimension, min(3 * self.n_outputs, _PAIRED_DIMENSION)
        return not self.space.linear and self.space.split is None and p == self.row_numbers <= most

    def entry_rows(self, block: CastBlock) -> Rows:
        """The rows in the form that suits a pass by every entry."""
        keep = self.n_rows * self.space.n_entries <= _KEPT_PAIRS
        return block.samples.paired(block.precision, keep) if self.shares_pairs else block.rows

    def reduce(
        self, function: Callable[[CastBlock], Total], precision: Precision = "float64"
    ) -> Total:
        """The sum of `function` over the blocks, on the host."""
        return self.blocks.reduce(lambda block: function(block.cast(precision)))

    def with_derivatives(
        self, function: Callable[[CastBlock], tuple[Array, Total]], precision: Precision
    ) -> tuple["Design", Total]:
        """Leave the first result of `function` with each block, and sum the second."""

        def visit(block: Block) -> tuple[Block, Total]:
            derivatives, term = function(block.cast(precision))
            return replace(block, derivatives=derivatives), term

        blocks, total = self.blocks.update(visit)
        return replace(self, blocks=blocks), total

    def sample(self, stride: int, precision: Precision) -> "Design":
        """About one row in `stride`, drawn from each block where it is, and kept in `precision`."""
        fitting = _kept_precisions(self.n_rows / stride * self.row_numbers, _CACHE_BYTES)
        kept = (precision,) if precision in fitting else ()
        seed = self.seed

        def draw(block: Block) -> tuple[Block, tuple[int, float]]:
            count = block.weights.shape[0]
            random = stream("first rounds", seed, count)
            index = np.sort(random.choice(count, -(-count // stride), replace=False))
            X = take_rows(read(block.samples.X), index)
            weights = take_rows(block.weights, index)
            targets = take_rows(block.targets.T, index).T
            offsets = None if block.offsets is None else take_rows(block.offsets.T, index).T
            samples = Samples(X, block.samples.features, kept).embedded(precision)  # This frees X.
            drawn = Block(samples, targets, weights, None, offsets)
            return drawn, (len(index), float(to_host(weights).sum()))

        drawn, totals = self.blocks.update(draw)
        n_rows, weight = totals
        blocks = drawn.expand(lambda block: [replace(block, weights=block.weights / weight)])
        return replace(self, blocks=blocks, n_rows=n_rows)

    def thinned(self, chances: list[Array], precision: Precision) -> "Design":
        """Each row of these local blocks with its chance, and with its weight divided by that."""
        assert isinstance(self.blocks, LocalParts)
        parts, start = [], stream("working rows", self.seed).random()
        for block, own in zip(self.blocks.items, chances, strict=True):
            ends = start + np.cumsum(own)
            rows, start = np.flatnonzero(np.diff(np.floor(ends), prepend=0)), ends[-1] % 1
            parts.append(
                (
                    (samples := block.samples.embedded(precision)).X[rows],
                    block.targets.T[rows],
                    block.derivatives.T[rows],
                    block.weights[rows] / own[rows],
                )
            )
        X, targets, derivatives, weights = map(np.concatenate, zip(*parts, strict=True))
        most = len(self.blocks.items[0].weights)
        blocks = [
            Block(
                Samples(X[rows], samples.features, samples.kept_precisions),
                targets[rows].T.copy(),
                weights[rows],
                derivatives[rows].T.copy(),
            )
            for rows in row_slices(len(X), most)
        ]
        return replace(self, blocks=LocalParts(blocks), n_rows=len(X))


def build_design(
    batches: Parts[Batch],
    features: FeatureMap,
    n_outputs: int = 1,
    encode: Callable[[Any], Any] = np.atleast_2d,
) -> Design:
    """The design of these batches. `encode` turns a batch's `y` into targets (K, m)."""
    n_rows, weight, stored, n_sparse, n_mapped, n_foreign = batches.reduce(_census)
    space = features.space
    if n_sparse:
        row_numbers = stored / n_rows + 1
    else:
        row_numbers = space.dimension ** (2 if features.matrices else 1)
    # A user who could hold the rows in memory can hold them again in float32.
    room = _CACHE_BYTES if n_mapped else max(_CACHE_BYTES, 5 * stored)
    kept = _kept_precisions(n_rows * row_numbers, room)
    make = partial(_blocks, features, kept, encode, n_outputs, weight)
    wide = is_wide(features, bool(n_sparse))
    return Design(
        batches.expand(make), space, n_rows, n_outputs, row_numbers, wide, bool(n_foreign)
    )


def is_wide(features: FeatureMap, sparse: bool) -> bool:
    """Whether a design of these features works without p x p matrices."""
    limit = _WIDE_SPARSE_DIMENSION if sparse else _WIDE_DENSE_DIMENSION
    return features.degree <= 2 and not features.matrices and features.width > limit


def _kept_precisions(numbers: float, room: float) -> tuple[Precision, ...]:
    sizes: dict[Precision, int] = {"float32": 4, "float64": 8}
    return tuple(name for name, size in sizes.items() if size * numbers <= room)


def _census(batch: Batch) -> tuple[int, float, int, int, int, int]:
    X, weight = batch.X, float(batch.weights.sum())
    return len(batch.y), weight, stored_numbers(X), issparse(X), is_on_disk(X), is_foreign(X)


def _blocks(
    features: FeatureMap,
    kept: tuple[Precision, ...],
    encode: Callable[[Any], Any],
    n_outputs: int,
    total_weight: float,
    batch: Batch,
) -> list[Block]:
    return [
        Block(
            Samples(piece.X, features, kept),
            beside(encode(piece.y), piece.X),
            beside(piece.weights / total_weight, piece.X),
            offsets=None
            if piece.offsets is None
            else beside(np.atleast_2d(piece.offsets.T), piece.X),
        )
        for piece in batch.split(_block_rows(batch.X, features, n_outputs))
    ]


def _block_rows(X: Array, features: FeatureMap, n_outputs: int) -> int:
    """Few enough that a block's projections stay in cache, and enough to hide the overhead."""
    if issparse(X) or is_foreign(X):
        return 2**17
    p = features.space.dimension
    return min(max(2**15 // n_outputs, 1024, 8 * p), max(256, BATCH_NUMBERS // p))
