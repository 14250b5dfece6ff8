"""Fits along a sequence of penalties, each starting from the one before."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.model.coefficients import Spectral
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task
from quadlearn.optim.problem import tuning
from quadlearn.parameters import check_number


def check_alphas(alphas: Any) -> None:
    if np.ndim(alphas) == 0:
        check_number("alphas", alphas, whole=True)
    elif np.ndim(alphas) != 1 or not len(alphas):
        raise ValueError(f"alphas must be a count or a list of penalties; got {alphas!r}.")
    else:
        for alpha in alphas:
            check_number("each of alphas", alpha)


def solve_path(task: Task, spec: Spec, alphas: Iterable[float]) -> Iterator[Fit]:
    solved: list[tuple[float, Spectral]] = []
    for alpha in alphas:
        fit = solve(task, replace(spec, alpha=alpha), _start(task, solved, alpha))
        solved = [*solved[-1:], (alpha, fit.convex)]
        yield fit


def _start(task: Task, solved: list[tuple[float, Spectral]], alpha: float) -> Spectral | None:
    """The last model, moved on along the line from the one before, at no higher rank."""
    if len(solved) < 2:
        return solved[-1][1] if solved else None
    (older_alpha, older), (last_alpha, last) = solved
    if older_alpha == last_alpha or task.design.space.linear:
        return last
    share = min(
        tuning.SOLVER.path_reach, np.log(alpha / last_alpha) / np.log(last_alpha / older_alpha)
    )
    line = last.scaled(1 + share).joined(older.scaled(-share))
    return line.canonical(task.design.space).strongest(last.ranks)
