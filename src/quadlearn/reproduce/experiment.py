"""What an experiment is made of. The runner does the rest."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from matplotlib.figure import Figure

from quadlearn.bounds.closed_form import Norm

PENALTIES: tuple[Norm, ...] = ("nuclear", "frobenius")

Row: TypeAlias = dict[str, Any]
Size = TypeVar("Size")


@dataclass(frozen=True)
class Trial:
    """The unit of work that is seeded and saved.

    `settings` seed it, and become the first columns of the rows that `measure` gives. With
    `contents` they are its key in the journal, so they must tell it from every other trial.
    """

    settings: Row
    measure: Callable[[np.random.Generator], list[Row]]
    contents: str = ""
    """A fingerprint of the data. It seeds nothing, since a table can be spelled in many ways."""


def trial(measure: Callable[..., list[Row]], run: int = 0, **settings: Any) -> Trial:
    """The trial `measure(rng, **settings)`. Runs differ only in their seeds."""
    return Trial(settings | {"run": run}, lambda rng: measure(rng, **settings))


@dataclass(frozen=True)
class Claim:
    """A statement with a test in it, whether the numbers passed that test, and the numbers."""

    name: str
    statement: str
    held: bool
    evidence: str


@dataclass(frozen=True)
class Verdict:
    """The claims, and the figures behind them by name."""

    claims: tuple[Claim, ...]
    measurements: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment(Generic[Size]):
    """`plan` lists the trials of a size. `judge` and `draw` see only the rows that they gave."""

    name: str
    question: str
    quick: Size
    full: Size
    plan: Callable[[Size], Iterable[Trial]]
    judge: Callable[[list[Row]], Verdict]
    draw: Callable[[list[Row], Figure], None]
