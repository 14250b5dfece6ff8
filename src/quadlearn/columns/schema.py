"""A model's columns, and the table that they are read from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.columns.categorical import OneHot
from quadlearn.columns.column import Column, Source
from quadlearn.columns.numeric import Linear, Numeric
from quadlearn.io.limits import require_memory
from quadlearn.io.table import Origin
from quadlearn.linalg.arrays import Floats, Integers


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """One source for each of a table's `n_inputs` columns.

    Without `sources`, rows are a dense or sparse matrix of numbers, all used as they are.
    """

    sources: tuple[Source, ...]
    n_inputs: int
    named: bool = False
    """Whether the training table had names, by which later tables are then matched."""
    missing: tuple[str, ...] | None = None
    """The user's own spellings of "missing"."""
    first_index: int = 0
    """The index that a file of sparse rows gives to the first feature."""
    kept: Integers | None = None
    """If most columns of the sparse training rows were empty, the others."""
    origin: Origin | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What was done to the training rows, in sentences."""

    @classmethod
    def of(cls, sources: Sequence[Source], named: bool = False) -> Self:
        return cls(tuple(sources), len(sources), named)

    def __repr__(self) -> str:
        return f"Schema({self.n_inputs} inputs, {self.n_columns} columns)"

    @cached_property
    def input_names(self) -> list[str]:
        if self.sources:
            return [source.name for source in self.sources]
        indices = range(self.n_inputs) if self.kept is None else self.kept.tolist()
        return [f"x{j + self.first_index}" for j in indices]

    @cached_property
    def used(self) -> dict[str, Source]:
        """The sources that a later table must have."""
        return {source.name: source for source in self.sources if source.parts}

    @cached_property
    def source_slices(self) -> list[slice]:
        """The columns that come from each source that is `used`."""
        ends = accumulate((len(source.parts) for source in self.used.values()), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def decimals(self) -> dict[str, str]:
        """The decimal marks that training columns were written with."""
        return {s.name: s.decimal for s in self.sources if isinstance(s, Numeric) and s.decimal}

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        if not self.sources:
            return tuple(map(Linear, self.input_names))
        return tuple(part for source in self.sources for part in source.parts)

    @cached_property
    def n_columns(self) -> int:
        if self.sources:
            return len(self.columns)
        return self.n_inputs if self.kept is None else len(self.kept)

    @cached_property
    def is_linear(self) -> Any:
        """A mask over the columns."""
        return np.array([isinstance(column, Linear) for column in self.columns])

    @cached_property
    def basis(self) -> Basis | None:
        """Of the columns that are not linear, if there are any."""
        others = [column for s in self.sources for column in s.parts if not isinstance(s, Linear)]
        return Basis(tuple(others)) if others else None

    @cached_property
    def slices(self) -> list[slice]:
        """Each column's features."""
        ends = accumulate((column.n_features for column in self.columns), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def n_features(self) -> int:
        return self.slices[-1].stop if self.sources else self.n_columns

    @property
    def feature_sources(self) -> tuple[str, ...]:
        """The name of the table's column behind each feature."""
        return tuple(column.name for column in self.columns for _ in range(column.n_features))

    def feature_names(self, input_names: Sequence[str] | None = None) -> list[str]:
        """Made distinct, since a column may itself be called `city=Paris`."""
        if not self.sources:
            return list(input_names or self.input_names)
        given = dict(zip(self.input_names, input_names or self.input_names, strict=True))
        names, seen = [], Counter[str]()
        for column in self.columns:
            for feature in column.feature_names():
                seen[name := given[column.name] + feature.removeprefix(column.name)] += 1
                names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return names

    def features(self, rows: Any) -> Any:
        """The dense features of rows of positions. Linear columns are their own, even if sparse."""
        if self.basis is None:
            return rows
        n, d = len(rows), self.n_features
        require_memory(8 * n * d, f"Encoding {n:,} rows as {d:,} features")
        features = np.zeros((n, d), order="F")
        for column, own, positions in zip(self.columns, self.slices, rows.T, strict=True):
            column.write_features(positions, features[:, own])
        return features

    def feature_means(self, rows: Floats, weights: Floats) -> Floats:
        """The features' means over rows of positions, whose weights sum to 1."""
        return np.asarray(
            weights
            @ (self.basis.matrix(rows) if self.is_gam and self.basis else self.features(rows))
        )

    def positions_of(self, features: Floats) -> Floats:
        """The inverse of `features`."""
        pairs = zip(self.columns, self.slices, strict=True)
        return np.column_stack([column.positions_of(features[:, own]) for column, own in pairs])

    @property
    def is_one_hot(self) -> bool:
        """Whether solvers take these rows as features. A GAM's solver takes their positions."""
        return self.basis is not None and isinstance(self.basis.columns[0], OneHot)

    @property
    def is_gam(self) -> bool:
        return self.basis is not None and not self.is_one_hot

    def solver_rows(self, rows: Any) -> Any:
        return self.features(rows) if self.is_one_hot else rows
