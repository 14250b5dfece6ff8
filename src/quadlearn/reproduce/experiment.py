"""The types that define an experiment: its trials, the claims it tests, and its verdict."""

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
    """One seeded measurement, whose result rows are saved so that a run can resume.

    `settings` determine the seed, and become the first columns of the rows from `measure`. With
    `contents` they are the trial's key in the journal file, so they must be unique.
    """

    settings: Row
    measure: Callable[[np.random.Generator], list[Row]]
    contents: str = ""
    """A hash of the data. It does not affect the seed, since one table has many file forms."""


def trial(measure: Callable[..., list[Row]], run: int = 0, **settings: Any) -> Trial:
    """Make a trial that calls `measure(rng, **settings)`. `run` changes only the seed."""
    return Trial(settings | {"run": run}, lambda rng: measure(rng, **settings))


@dataclass(frozen=True)
class Claim:
    """A testable statement, whether it held, and the measurements that decided it."""

    name: str
    statement: str
    held: bool
    evidence: str


@dataclass(frozen=True)
class Verdict:
    """An experiment's claims, and the named measurements behind them."""

    claims: tuple[Claim, ...]
    measurements: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment(Generic[Size]):
    """An experiment, with the sizes of its `quick` and `full` runs.

    `plan` lists the trials for a size. `judge` and `draw` receive the result rows of all trials.
    """

    name: str
    question: str
    quick: Size
    full: Size
    plan: Callable[[Size], Iterable[Trial]]
    judge: Callable[[list[Row]], Verdict]
    draw: Callable[[list[Row], Figure], None]
