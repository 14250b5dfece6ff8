"""Rows that are mostly indicators, held as codes so that their zeros cost nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers, row_slices

# A table of sums, and a run of products, should stay in the processor's cache.
_CACHED_NUMBERS = 2**15


@dataclass(frozen=True)
class Codes:
    """Row i sets the indicator `slots[i]` among these features, or has `unseen` if that is -1."""

    features: slice
    slots: Integers
    unseen: Floats


@dataclass(frozen=True)
class CodedRows:
    """A matrix whose columns at `places` are `numbers`, and whose others are given by `codes`."""

    numbers: Floats
    places: Integers
    codes: Sequence[Codes]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), len(self.places) + sum(len(each.unseen) for each in self.codes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        dense = np.empty(self.shape, dtype)
        dense[:, self.places] = self.numbers
        for each in self.codes:
            dense[:, each.features] = each.slots[:, None] == np.arange(len(each.unseen))
            dense[each.slots < 0, each.features] = each.unseen
        return dense

    def products(self, matrix: Floats, origin: Floats, constants: Floats) -> Iterator[Floats]:
        """`(X - origin) @ matrix + constants`, for one run of rows after another."""
        rank, n_rows = max(matrix.shape[1], 1), len(self.numbers)
        # Columns of few levels share a table, which has a row for each of their combinations.
        tables: list[Floats] = [constants[None]]
        keys: list[Integers] = [np.zeros(n_rows, np.intp)]
        for each in sorted(self.codes, key=lambda each: len(each.unseen)):
            own = matrix[each.features]
            table = np.vstack([each.unseen @ own, own]) - origin[each.features] @ own
            if len(tables[-1]) * len(table) > min(n_rows, 2 * _CACHED_NUMBERS // rank):
                tables, keys = [*tables, table], [*keys, each.slots + 1]
                continue
            tables[-1] = np.concatenate(tables[-1][:, None] + table)
            keys[-1] = keys[-1] * len(table) + (each.slots + 1)
        numbers, loadings = self.numbers - origin[self.places], matrix[self.places]
        for rows in row_slices(n_rows, _CACHED_NUMBERS // rank):
            products = numbers[rows] @ loadings
            for sums, key in zip(tables, keys, strict=True):
                products += sums.take(key[rows], axis=0)
            yield products
