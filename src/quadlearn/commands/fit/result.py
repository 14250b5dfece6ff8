"""What `quadlearn fit` finds."""

from dataclasses import dataclass
from typing import Any

from quadlearn.bounds.certificate import Certificate
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.io.options import TargetKind
from quadlearn.io.table import Table
from quadlearn.io.typed import plain_labels
from quadlearn.validation.records import Validation


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """A fitted model and the evidence about it.

    Attributes
    ----------
    rows, holdout_rows
        The rows that have a target, and how many of them were held out.
    X_holdout, shown
        The held-out rows, and the model's answers; for a file in row blocks, a sample of them.
    scores
        On all held-out rows: those of `validation.scores`, with each row counted once.
    baselines
        The same for a "linear" model, and for always guessing the "majority" class or the "mean".
    weighted
        If the rows have weights, the "model"'s scores and the baselines' under those.
    validation
        On the rows that are shown.
    positive
        The place of the class of interest, if there is one.
    certificate
        None with --time or --refit, and if there are too few rows for an interval.
    dimension_before, dimension_after
        The intrinsic dimension of the encoded training rows, before and after whitening. For a
        GAM, the second is that of its coordinates.
    refitted
        If true, `model` was fitted again on all rows. The held-out figures are the first fit's.
    """

    model: TableModel
    task: TargetKind
    target: str
    source: str
    rows: int
    holdout_rows: int
    X_holdout: Table
    shown: HeldOut
    positive: int | None
    scores: dict[str, float]
    baselines: dict[str, dict[str, float]]
    weighted: dict[str, dict[str, float]] | None
    validation: Validation
    certificate: Certificate | None
    settings: dict[str, Any]
    dimension_before: float | None
    dimension_after: float | None
    notes: tuple[str, ...]
    seconds: float
    refitted: bool = False

    @property
    def n_interactions(self) -> int:
        """Of a GAM."""
        return sum(len(columns) > 1 for columns in self.model._model.term_places())

    @property
    def leading_scores(self) -> list[dict[str, float]]:
        """The model's and the baselines', weighted if the rows are."""
        return list((self.weighted or {"model": self.scores, **self.baselines}).values())

    @property
    def positive_label(self) -> Any:
        return None if self.positive is None else plain_labels(self.model.classes_)[self.positive]

    @property
    def positive_share(self) -> float | None:
        """Among the held-out rows."""
        return None if self.positive is None else self.validation.overall.actual
