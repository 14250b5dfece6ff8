"""The guarantees that a user can request of a certificate. Each becomes a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any

from quadlearn.parameters import check_probability

BY_CLASS = "class"


@dataclass(frozen=True, kw_only=True)
class Promises:
    """What the held-out rows should guarantee.

    Parameters
    ----------
    coverage
        The share of new targets that intervals, or sets of classes, must hold.
    by
        A column within each of whose values the coverage must hold, or the target for each class.
    min_recall
        Set the threshold so that at least this share of the positive class is found.
    min_precision
        Set the threshold so that at least this share of the rows called positive are so.
    positive
        The class of interest. Of two, the default is 1, True or yes, or else one that is rare.
    """

    coverage: float | None = None
    by: str | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    positive: str | None = None

    def __post_init__(self) -> None:
        for name in ("coverage", "min_recall", "min_precision"):
            if (share := getattr(self, name)) is not None:
                check_probability(name.replace("min_", "A minimum "), share)
        if self.min_recall and self.min_precision:
            raise ValueError(
                "One threshold cannot be set for both a recall and a precision. Ask for one, and "
                "the certificate gives a limit on the other."
            )

    def with_target(self, target: str) -> "Promises":
        """Naming the target asks for each class."""
        return replace(self, by=BY_CLASS) if self.by == target else self

    @property
    def sets_threshold(self) -> bool:
        return bool(self.min_recall or self.min_precision)

    @property
    def count(self) -> int:
        return bool(self.coverage) + self.sets_threshold


def check_promises(promises: Promises, n_classes: int | None, estimator: Any) -> None:
    """Refuse guarantees that this model cannot give. `n_classes` is None for a regression."""
    if promises.sets_threshold and n_classes != 2:
        found = "this is a regression" if n_classes is None else f"there are {n_classes}"
        raise ValueError(f"A minimum recall or precision needs two classes, and {found}.")
    if promises.by is not None and not promises.coverage:
        raise ValueError("by says within what a coverage must hold, so it needs a coverage.")
    if promises.by == BY_CLASS and n_classes is None:
        raise ValueError("A regression has no classes to hold a coverage within. Name a column.")
    if promises.positive is not None and n_classes is None:
        raise ValueError("A positive class does not suit a regression.")
    has_probabilities = hasattr(estimator, "predict_proba")
    if promises.coverage and n_classes is not None and not has_probabilities:
        raise ValueError("Sets with a coverage need probabilities, as the logistic loss gives.")
    has_scores = has_probabilities or hasattr(estimator, "decision_function")
    if promises.sets_threshold and not has_scores:
        raise ValueError("A threshold needs a model with predict_proba or decision_function.")
