"""What a search may choose from: families of models, and within each an alpha and a rank."""

import logging
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.io.batches import Inputs
from quadlearn.model.features import FeatureMap
from quadlearn.optim.design.whitening import WhiteningRule
from quadlearn.optim.fitting.defaults import default_whitening, whitening_at
from quadlearn.optim.fitting.path import check_alphas
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import check_size
from quadlearn.parameters import check_choice, check_number, contradiction
from quadlearn.search import tuning

logger = logging.getLogger("quadlearn")

_PENALTIES = ("nuclear", "frobenius", "linear")


@dataclass(frozen=True)
class Family:
    """A penalty and a whitening. Its fits to one set of rows share their preprocessing."""

    penalty: str
    whitening: Any
    """As the user gave it: a strength, a `Whitener` or None."""
    rule: WhiteningRule | None

    def spec(self, shared: Spec) -> Spec:
        penalty, degree = ("frobenius", 1) if self.penalty == "linear" else (self.penalty, 2)
        return replace(shared, penalty=penalty, degree=degree, whitening=self.rule)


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
    """Decreasing penalties, and the index at which the line search starts."""

    alphas: tuple[float, ...]
    start: int = 0


@dataclass(frozen=True)
class Choices:
    """The user's settings, checked. None stands for "auto"."""

    penalties: tuple[str, ...] | None
    whitenings: dict[Any, WhiteningRule | None] | None
    """Each choice, with its rule if it is not a bare strength."""
    alphas: Any
    ranks: tuple[int | None, ...] | None

    @classmethod
    def checked(cls, penalties: Any, whitenings: Any, alphas: Any, ranks: Any) -> "Choices":
        check_alphas(alphas)
        penalties, ranks = as_choices("penalties", penalties), as_choices("ranks", ranks)
        for penalty in penalties or ():
            check_choice("each of penalties", penalty, _PENALTIES)
        for rank in ranks or ():
            check_number("each of ranks", rank, whole=True, also=[None])
        if "linear" in (penalties or ()) and ranks and None not in ranks:
            reason = "a linear model has no rank to choose. Add None to ranks"
            raise contradiction(f"penalties={penalties}", f"ranks={ranks}", reason)
        return cls(
            penalties and tuple(dict.fromkeys(map(str, penalties))),
            whitenings,
            alphas,
            ranks and tuple(dict.fromkeys(rank and int(rank) for rank in ranks)),
        )

    @property
    def path_rank(self) -> int | None:
        """The rank at which alphas are compared: None, for no limit, if the user allows that."""
        if self.ranks is None or None in self.ranks:
            return None
        return max(rank or 0 for rank in self.ranks)

    def has_ranks_to_try(self, penalty: str) -> bool:
        if self.ranks is None:
            return penalty == "nuclear"
        return penalty != "linear" and len(self.ranks) > 1

    def families(self, inputs: Inputs, n_outputs: int, homogeneous: bool) -> list[Family]:
        """The families that the data's size allows, in the order in which they are tried."""
        whitenings = self.whitenings or dict.fromkeys([default_whitening(inputs).strength, 0.0])
        if inputs.sparse and any(isinstance(each, float) and each for each in whitenings):
            reason = "whitening would make the rows dense. Use 0 or None"
            raise contradiction(f"whitenings={tuple(whitenings)}", "sparse X", reason)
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
        return [
            Family(
                penalty,
                each,
                whitening_at(each, inputs.sparse, penalty) if isinstance(each, float) else rule,
            )
            for each, rule in whitenings.items()
            for penalty in allowed
        ]

    def _check_size(self, penalty: str, inputs: Inputs, n_outputs: int, homogeneous: bool) -> None:
        features = FeatureMap(inputs.n_features, None, homogeneous, 1 if penalty == "linear" else 2)
        check_size(features, inputs, n_outputs, penalty == "nuclear")
        if penalty == "frobenius" and self.penalties is None:
            p = features.width if inputs.sparse else min(features.width, inputs.n_rows)
            if n_outputs * p**2 * (inputs.n_rows + 10 * p) > tuning.SEARCH.frobenius_work:
                raise ValueError("It would be slow at this size; name it in penalties to try it.")

    def grid(self, family: Family, top: float) -> Grid:
        """The alphas of a family whose model is empty, or nearly so, at `top`."""
        nuclear = family.penalty == "nuclear"
        shares = tuning.SEARCH.nuclear_alphas if nuclear else tuning.SEARCH.euclidean_alphas
        strongest, weakest, usual = (top * share for share in shares)
        if not isinstance(self.alphas, Integral):
            alphas = np.unique(np.asarray(self.alphas, float))[::-1]
        elif self.alphas == 1:
            alphas = np.array([usual])
        else:
            alphas = np.geomspace(strongest, weakest, int(self.alphas))
        return Grid(tuple(alphas.tolist()), int(np.abs(np.log(alphas / usual)).argmin()))


def as_choices(name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "auto":
        return None
    items = (value,) if isinstance(value, str) or not np.iterable(value) else tuple(value)
    if not items:
        raise ValueError(f'{name} is empty: give at least one choice, or "auto".')
    return items
