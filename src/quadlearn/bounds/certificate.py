"""The statement of a guarantee."""

import json
import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from numbers import Real
from typing import Any, Self

from quadlearn.parameters import check_count, check_probability

METHODS = ("holdout", "disagreement", "pac_bayes", "margin")
LOSSES = ("error", "clipped_squared_error")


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
    loss : {"error", "clipped_squared_error"}
        What is bounded: the share of wrong predictions, or the mean squared error after clipping
        predictions and targets to ``details["y_min"]`` and ``details["y_max"]``.
    n_rows : int
        The labelled rows that the bound was computed on.
    baseline : float
        The measured loss of always guessing the majority class, or the mean.
    terms : mapping of str to float
        Parts that add up to the bound, before it is capped at the largest possible loss.
    details : mapping of str to float or str
        The counts and settings behind the terms.
    assumptions : tuple of str
        What must be true for the bound to hold.
    model : estimator
        The fitted model that the bound is about. Fitting it again voids the bound.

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
    model: Any = field(default=None, compare=False, repr=False)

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

    @property
    def informative(self) -> bool:
        """Whether the bound is better than guessing the majority class, or the mean."""
        return self.bound < self.baseline

    def summary(self) -> str:
        """State the guarantee in plain words. The bound is rounded up, never down."""
        downward = Context(prec=15, rounding=ROUND_FLOOR)
        confidence = (100 * downward.subtract(1, Decimal(str(self.delta)))).normalize()
        if self.loss == "error":
            claim = f"this model is wrong on at most {_round_up(self.bound, 100)}% of new rows"
            guess = f"the majority class is wrong on about {100 * self.baseline:.3g}%"
        else:
            claim = (
                f"this model's mean squared error on new rows is at most {_round_up(self.bound)} "
                f"(root: {_round_up(math.sqrt(self.bound))}), with predictions and targets "
                f"clipped to [{self.details['y_min']}, {self.details['y_max']}]"
            )
            guess = f"the mean scores about {self.baseline:.3g}"
        verdict = "" if self.informative else f" That is uninformative: always guessing {guess}."
        return f"With {confidence:f}% confidence, {claim}.{verdict}"

    def __str__(self) -> str:
        style = ".2%" if self.loss == "error" else ".4g"
        width = max(map(len, self.terms), default=0)
        lines = [
            textwrap.fill(self.summary(), 88),
            f"Method: {self.method}, on {self.n_rows:,} rows. The terms of the bound:",
            *(
                f"  {name.replace('_', ' '):<{width}}  {value:>8{style}}"
                for name, value in self.terms.items()
            ),
            "It assumes:",
            *(
                textwrap.fill(assumption, 88, initial_indent="  - ", subsequent_indent="    ")
                for assumption in self.assumptions
            ),
        ]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Give everything but the model, in JSON's types."""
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
        }

    def to_json(self) -> str:
        """Give `to_dict` as JSON text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], model: Any = None) -> Self:
        """Rebuild a certificate from `to_dict`, about `model`."""
        names = [entry.name for entry in fields(cls) if entry.name != "model"]
        if missing := [name for name in names if name not in stored]:
            raise ValueError(f"The stored certificate lacks {', '.join(missing)}.")
        values = {name: stored[name] for name in names}
        values["assumptions"] = tuple(values["assumptions"])
        return cls(**values, model=model)


def _round_up(value: float, scale: int = 1) -> str:
    rounded = Context(prec=3, rounding=ROUND_CEILING).multiply(Decimal(str(value)), scale)
    return f"{rounded.normalize():,f}"
