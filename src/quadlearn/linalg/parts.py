"""Map and reduce over the parts of a data set, in this process or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from quadlearn.linalg.arrays import to_host
from quadlearn.linalg.threads import parallel_map

Part = TypeVar("Part", covariant=True)
Other = TypeVar("Other")
Total = TypeVar("Total")


class Parts(Protocol[Part]):
    """Parts in this process or on a cluster. Functions go to the parts, and sums come back."""

    def reduce(self, function: Callable[[Part], Total]) -> Total:
        """The `total` of `function` over the parts."""

    def expand(self, function: Callable[[Part], Sequence[Other]]) -> "Parts[Other]":
        """Replace each part by those that `function` makes of it, without moving any data."""

    def update(
        self, function: Callable[[Part], tuple[Other, Total]]
    ) -> "tuple[Parts[Other], Total]":
        """New parts and a total, from one visit to each part."""


def total(terms: Iterable[Total]) -> Total:
    """Add numbers and arrays in float64 on the host, tuples by position, and join lists."""
    return cast("Total", reduce(_add, terms, None))


def _add(running: Any, term: Any) -> Any:
    if isinstance(term, tuple):
        return tuple(map(_add, running or (None,) * len(term), term))
    if isinstance(term, float):
        return term + (running or 0.0)
    term = to_host(term)
    if running is None:
        return term.astype(np.float64) if isinstance(term, np.ndarray) else term
    if isinstance(running, np.ndarray):
        running += term
        return running
    return running + term


@dataclass(frozen=True)
class LocalParts(Parts[Part]):
    """Parts in this process."""

    items: Sequence[Part]

    def reduce(self, function: Callable[[Part], Total]) -> Total:
        if len(self.items) == 1:
            return total([function(self.items[0])])
        return total(parallel_map(function, self.items))

    def expand(self, function: Callable[[Part], Sequence[Other]]) -> Parts[Other]:
        return LocalParts([new for item in self.items for new in function(item)])

    def update(self, function: Callable[[Part], tuple[Other, Total]]) -> tuple[Parts[Other], Total]:
        updated: list[Other] = []

        def terms() -> Iterator[Total]:
            for new, term in parallel_map(function, self.items):
                updated.append(new)
                yield term

        return LocalParts(updated), total(terms())
