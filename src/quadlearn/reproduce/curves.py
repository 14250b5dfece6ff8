"""Summarise an experiment's result rows as means, standard errors and log-log slopes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Floats
from quadlearn.reproduce.experiment import Row


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float

    def __str__(self) -> str:
        return f"{self.value:.2f} +- {self.standard_error:.2f}"


@dataclass(frozen=True)
class Curve:
    """The mean over runs, and its standard error, at each `x`."""

    x: Floats
    mean: Floats
    standard_error: Floats

    @property
    def slope(self) -> Estimate:
        """The least-squares slope of ``ln mean`` on ``ln x``.

        Its standard error carries those of the independent means through the fit. It says nothing
        of how straight the curve is.
        """
        centred = np.log(self.x) - np.log(self.x).mean()
        weights = centred / (centred @ centred)
        error = np.linalg.norm(weights * self.standard_error / self.mean)
        return Estimate(float(weights @ np.log(self.mean)), float(error))


def select(rows: list[Row], **where: Any) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in where.items())]


def levels(rows: list[Row], name: str) -> list[Any]:
    """A column's distinct values, in the order in which they appear."""
    return list(dict.fromkeys(row[name] for row in rows))


def column(rows: list[Row], name: str) -> Floats:
    return np.array([row[name] for row in rows], dtype=np.float64)


def average(values: Floats) -> Estimate:
    """The mean of independent runs. A single run has no standard error, and is given 0."""
    spread = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    return Estimate(float(values.mean()), spread / len(values) ** 0.5)


def curve(rows: list[Row], x: str, y: str, **where: Any) -> Curve:
    """Average the column `y` at each value of the column `x`, over the rows that match."""
    rows = select(rows, **where)
    xs, ys = column(rows, x), column(rows, y)
    points = [(at, average(ys[xs == at])) for at in np.unique(xs)]
    return Curve(*np.array([(at, mean.value, mean.standard_error) for at, mean in points]).T)
