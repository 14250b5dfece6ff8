"""The statement of a guarantee."""

import json
import math
import warnings
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from numbers import Real
from typing import Any, Self

from quadlearn.bounds import statement
from quadlearn.bounds.claims import Claim
from quadlearn.digest import Probe, digest
from quadlearn.parameters import check_count, check_probability

METHODS = ("holdout", "disagreement", "pac_bayes", "margin")
LOSSES = ("error", "clipped_squared_error", "miscoverage")
VOID = "This certificate is void: its model has been refitted or edited since."


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """A bound on a model's loss on new rows, which holds with probability ``1 - delta``.

    Get one from `certify` or `certify_fitted`.

    Attributes
    ----------
    bound : float
        The limit on the expected loss.
    delta : float
        The probability, over the draw of the rows, that the true loss is above `bound`.
    method : {"holdout", "disagreement", "pac_bayes", "margin"}
    loss : {"error", "clipped_squared_error", "miscoverage"}
        What is bounded: the share of wrong predictions; the mean squared error after clipping
        predictions and targets to ``details["y_min"]`` and ``details["y_max"]``; or, for a
        regression with no such range, the share of targets outside their intervals.
    n_rows : int
        The labelled rows that the bound was computed on.
    baseline : float
        The measured loss of always guessing the majority class, or the mean. For
        intervals it is 1.
    terms : mapping of str to float
        Parts that add up to the bound, before it is capped at the largest possible loss.
    details : mapping of str to float or str
        The counts and settings behind the terms.
    assumptions : tuple of str
        What must be true for the bound to hold.
    claims : tuple of Claim
        Lower limits, which all hold together with probability ``1 - delta``. If one was promised,
        `bound` holds together with them too. Otherwise both do with probability ``1 - 2 delta``.
    subject : str
        The rows that it is about, such as "new rows".
    caveats : tuple of str
        Signs in the rows that an assumption may be false.
    model : estimator
        The fitted model that the bound is about. Fitting it again, or editing it, voids the bound.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from quadlearn import certify
    >>> certificate = certify(GaussianNB(), *load_breast_cancer(return_X_y=True))
    >>> certificate.informative, list(certificate.terms)
    (True, ['holdout_error', 'sampling'])
    """

    bound: float
    delta: float
    method: str
    loss: str
    n_rows: int
    baseline: float
    terms: Mapping[str, float]
    details: Mapping[str, float | str]
    assumptions: tuple[str, ...]
    claims: tuple[Claim, ...] = ()
    subject: str = "new rows"
    caveats: tuple[str, ...] = ()
    model: Any = field(default=None, compare=False, repr=False)
    _probe: Probe | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_probability("delta", self.delta)
        check_count("n_rows", self.n_rows)
        if self.method not in METHODS or self.loss not in LOSSES:
            raise ValueError(f"No guarantee has the method {self.method!r} and loss {self.loss!r}.")
        for name, value in {"bound": self.bound, "baseline": self.baseline, **self.terms}.items():
            if not isinstance(value, Real):
                raise TypeError(
                    f"A certificate's {name} must be a number, not a {type(value).__name__}. "
                    "A rate hides its constants, so it cannot be part of a guarantee."
                )
            if not math.isfinite(value):
                raise ValueError(f"A certificate's {name} must be finite, got {value}.")
        object.__setattr__(self, "_digest", None if self.model is None else digest(self.model))

    def is_about(self, model: Any) -> bool:
        """Whether `model` predicts just as the certified one did when it was certified."""
        is_same = bool(vars(self)["_digest"] == digest(model))
        return is_same and (self._probe is None or self._probe.fits(model))

    @property
    def void(self) -> bool:
        """Whether `model` has changed since. Reading `bound` or `claims` then gives a warning."""
        return vars(self).get("_digest") is not None and not self.is_about(self.model)

    def __getattribute__(self, name: str) -> Any:
        if name in ("bound", "claims") and self.void:
            warnings.warn(VOID, stacklevel=2)
        return object.__getattribute__(self, name)

    @property
    def informative(self) -> bool:
        """Whether the bound is better than guessing the majority class, or the mean."""
        return not self.void and self.bound < self.baseline

    @property
    def recall(self) -> dict[Any, float]:
        """Each class's lower limit."""
        return self._limits("recall")

    @property
    def precision(self) -> dict[Any, float]:
        """Each class's lower limit."""
        return self._limits("precision")

    @property
    def auc(self) -> float | None:
        """The lower limit, for two classes."""
        return self._limits("auc").get(None)

    @property
    def coverage(self) -> float | None:
        """The least share of new rows whose targets are in their intervals or sets."""
        return self._limits("coverage").get(None)

    @property
    def threshold(self) -> float | None:
        """The probability (or, without those, the score) from which the model predicts the
        positive class, if a recall or a precision was promised."""
        return None if (value := self.details.get("decision_threshold")) is None else float(value)

    def _limits(self, measure: str) -> dict[Any, float]:
        return {claim.label: claim.at_least for claim in self.claims if claim.measure == measure}

    def summary(self) -> str:
        """State the guarantee in plain words. Every number is rounded against the model."""
        return VOID if self.void else statement.summary(self)

    def __str__(self) -> str:
        return VOID if self.void else statement.full_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Give everything but the model, in JSON's types. A void certificate raises an error."""
        if self.void:
            raise ValueError(VOID)
        return {
            "bound": float(self.bound),
            "delta": float(self.delta),
            "method": self.method,
            "loss": self.loss,
            "n_rows": int(self.n_rows),
            "baseline": float(self.baseline),
            "informative": bool(self.informative),
            "summary": self.summary(),
            "terms": dict(self.terms),
            "details": dict(self.details),
            "assumptions": list(self.assumptions),
            "claims": [asdict(claim) for claim in self.claims],
            "subject": self.subject,
            "caveats": list(self.caveats),
        }

    def to_json(self) -> str:
        """Give `to_dict` as JSON text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], model: Any = None) -> Self:
        """Rebuild a certificate from `to_dict`, about `model`."""
        entries = [entry for entry in fields(cls) if entry.compare]
        if missing := [e.name for e in entries if e.name not in stored and e.default is MISSING]:
            raise ValueError(f"The stored certificate lacks {', '.join(missing)}.")
        values = {entry.name: stored.get(entry.name, entry.default) for entry in entries}
        values |= {name: tuple(values[name]) for name in ("assumptions", "caveats")}
        values["claims"] = tuple(Claim(**claim) for claim in values["claims"])
        return cls(**values, model=model)
