"""What a search may choose from: families of models, and within each an alpha and a rank."""

import logging
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from quadlearn.design.features import FeatureMap
from quadlearn.design.whitening import MOST_WHITENED_COLUMNS
from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.inputs import Inputs
from quadlearn.estimators.path import check_alphas
from quadlearn.estimators.whitener import Whitener
from quadlearn.fitting.task import check_size
from quadlearn.parameters import check_choice, check_number, contradiction

logger = logging.getLogger("quadlearn")

_PENALTIES = ("nuclear", "frobenius", "linear")
# A grid's strongest and weakest alpha, and the first one tried, as shares of the path's top.
_NUCLEAR_SHARES = (10**-0.25, 1e-5, 1e-2)
_EUCLIDEAN_SHARES = (1e-1, 1e-9, 1e-4)
# Past this many multiplications a pass, a Frobenius search takes longer than all the others.
_MOST_FROBENIUS_WORK = 3e10


@dataclass(frozen=True)
class Family:
    """A penalty and a whitening. Its fits to one set of rows share their preprocessing."""

    penalty: str
    whitening: float | Whitener | None

    def estimator(self, template: QuadraticEstimator, sparse: bool) -> QuadraticEstimator:
        preprocess = self.whitening
        if isinstance(preprocess, float):
            # The Frobenius norm charges for d^2 products, which would drown the linear terms.
            norm = 1.0 if self.penalty == "frobenius" else None
            preprocess = Whitener(preprocess, center=not sparse, mean_squared_norm=norm)
        estimator: QuadraticEstimator = clone(template).set_params(
            penalty="nuclear" if self.penalty == "nuclear" else "frobenius",
            degree=1 if self.penalty == "linear" else 2,
            preprocess=clone(preprocess, safe=False),
        )
        return estimator


@dataclass(frozen=True)
class Candidate:
    family: Family
    alpha: float
    rank: int | None

    def params(self) -> dict[str, Any]:
        penalty, whitening = self.family.penalty, self.family.whitening
        return {"penalty": penalty, "whitening": whitening, "alpha": self.alpha, "rank": self.rank}

    def __str__(self) -> str:
        text = f"{self.family.penalty}, whitening {self.family.whitening}, alpha {self.alpha:.3g}"
        return text if self.rank is None else f"{text}, rank {self.rank}"


@dataclass(frozen=True)
class Grid:
    """Falling penalties, and the place among them at which a walk starts."""

    alphas: tuple[float, ...]
    start: int = 0

    def from_nearest(self, alpha: float) -> "Grid":
        return Grid(self.alphas, int(np.abs(np.log(self.alphas) - np.log(alpha)).argmin()))


@dataclass(frozen=True)
class Choices:
    """The user's settings, checked. None stands for "auto"."""

    penalties: tuple[str, ...] | None
    whitenings: tuple[float | Whitener | None, ...] | None
    alphas: Any
    ranks: tuple[int | None, ...] | None

    @classmethod
    def checked(cls, penalties: Any, whitenings: Any, alphas: Any, ranks: Any) -> "Choices":
        check_alphas(alphas)
        penalties, ranks = _listed("penalties", penalties), _listed("ranks", ranks)
        whitenings = _listed("whitenings", whitenings)
        for penalty in penalties or ():
            check_choice("each of penalties", penalty, _PENALTIES)
        for rank in ranks or ():
            check_number("each of ranks", rank, whole=True, also=[None])
        if "linear" in (penalties or ()) and ranks and None not in ranks:
            reason = "a linear model has no rank to choose. Add None to ranks"
            raise contradiction(f"penalties={penalties}", f"ranks={ranks}", reason)
        return cls(
            penalties and tuple(dict.fromkeys(map(str, penalties))),
            whitenings and tuple(dict.fromkeys(map(_whitening, whitenings))),
            alphas,
            ranks and tuple(dict.fromkeys(rank and int(rank) for rank in ranks)),
        )

    @property
    def path_rank(self) -> int | None:
        """The rank at which alphas are compared: none, if the user allows that."""
        if self.ranks is None or None in self.ranks:
            return None
        return max(rank or 0 for rank in self.ranks)

    def has_ranks_to_try(self, penalty: str) -> bool:
        if self.ranks is None:
            return penalty == "nuclear"
        return penalty != "linear" and len(self.ranks) > 1

    def families(self, inputs: Inputs, n_outputs: int, homogeneous: bool) -> list[Family]:
        """The families that the data's size allows, in the order in which they are tried."""
        unwhitened = inputs.sparse or min(inputs.n_rows, inputs.n_features) > MOST_WHITENED_COLUMNS
        whitenings = self.whitenings or ((0.0,) if unwhitened else (0.5, 0.0))
        if inputs.sparse and any(isinstance(each, float) and each for each in whitenings):
            reason = "whitening would make the rows dense. Use 0 or None"
            raise contradiction(f"whitenings={whitenings}", "sparse X", reason)
        allowed, refusals = [], []
        for penalty in self.penalties or _PENALTIES[: 3 if self.path_rank is None else 2]:
            try:
                self._check_size(penalty, inputs, n_outputs, homogeneous)
                allowed.append(penalty)
            except ValueError as refusal:
                logger.info("search: skipping %s. %s", penalty, refusal)
                refusals.append(refusal)
        if not allowed:
            raise refusals[0]
        return [Family(penalty, whitening) for whitening in whitenings for penalty in allowed]

    def _check_size(self, penalty: str, inputs: Inputs, n_outputs: int, homogeneous: bool) -> None:
        features = FeatureMap(inputs.n_features, None, homogeneous, 1 if penalty == "linear" else 2)
        check_size(features, inputs, n_outputs, penalty == "nuclear")
        if penalty == "frobenius" and self.penalties is None:
            p = features.width if inputs.sparse else min(features.width, inputs.n_rows)
            if n_outputs * p**2 * (inputs.n_rows + 10 * p) > _MOST_FROBENIUS_WORK:
                raise ValueError("It would be slow at this size; name it in penalties to try it.")

    def grid(self, family: Family, top: float) -> Grid:
        """The alphas of a family whose model is empty, or nearly so, at `top`."""
        shares = _NUCLEAR_SHARES if family.penalty == "nuclear" else _EUCLIDEAN_SHARES
        strongest, weakest, usual = (top * share for share in shares)
        if not isinstance(self.alphas, Integral):
            alphas = np.unique(np.asarray(self.alphas, float))[::-1]
        elif self.alphas == 1:
            alphas = np.array([usual])
        else:
            alphas = np.geomspace(strongest, weakest, int(self.alphas))
        return Grid(tuple(alphas.tolist())).from_nearest(usual)


def _listed(name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "auto":
        return None
    items = (value,) if isinstance(value, str) or not np.iterable(value) else tuple(value)
    if not items:
        raise ValueError(f'{name} is empty: give at least one choice, or "auto".')
    return items


def _whitening(value: Any) -> float | Whitener | None:
    if value is None or isinstance(value, Whitener):
        return value
    check_number("each of whitenings, unless it is a Whitener or None,", value, zero=True, most=1)
    return float(value)
