"""What is asked of a GAM's fit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from quadlearn.columns.basis import Basis
from quadlearn.columns.named_terms import Terms
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Request:
    """The names are the estimator's. None for a setting leaves it to the fit."""

    spec: Spec
    basis: Basis
    degree: int | None
    interactions: int | tuple[int, ...] | None
    """The columns that may interact, or how many of those with the largest curves."""
    terms: Terms | None
    """In place of those, exactly these interactions."""
    held: tuple[int, ...]
    """Columns that get no curve, since the rows' offsets hold one."""
    max_interactions: int | None
    penalty: str | None
    alpha: float | None
    smoothing: float | None
    ranks: tuple[int | None, ...] | None
    coordinates: str | None
    cv: Any
    scorer: Any
    estimator: Callable[[TermModel, Spec], Any]
    """Makes the fitted estimator that the user's scorer is given."""
    deadline: float
    n_jobs: int | None
    say: Callable[[str], None]

    @property
    def is_late(self) -> bool:
        return time.time() > self.deadline
