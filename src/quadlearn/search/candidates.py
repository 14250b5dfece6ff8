"""What a search may choose from: families of models, and within each an alpha and a rank."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.io.batches import Inputs
from quadlearn.linalg.threads import threads_for
from quadlearn.model.features import FeatureMap
from quadlearn.optim.design.whitening import MOST_WHITENED_COLUMNS, WhiteningRule
from quadlearn.optim.fitting.defaults import LEADING_SHARE, default_whitening, whitening_at
from quadlearn.optim.fitting.path import check_alphas
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task, check_size
from quadlearn.optim.problem import tuning as solver
from quadlearn.parameters import check_choice, check_components, check_number, contradiction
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

    @property
    def n_components(self) -> float | None:
        return self.rule.n_components if self.rule else None


@dataclass(frozen=True)
class Candidate:
    family: Family
    alpha: float
    rank: int | None

    def params(self, with_components: bool = False) -> dict[str, Any]:
        penalty, whitening = self.family.penalty, self.family.whitening
        found = {"penalty": penalty, "whitening": whitening, "alpha": self.alpha, "rank": self.rank}
        return found | {"n_components": self.family.n_components} if with_components else found

    def __str__(self) -> str:
        text = f"{self.family.penalty}, whitening {self.family.whitening}, alpha {self.alpha:.3g}"
        text += f", components {self.family.n_components}" * bool(self.family.n_components)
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
    components: tuple[float | None, ...] | None = None

    @classmethod
    def checked(
        cls, penalties: Any, whitenings: Any, alphas: Any, ranks: Any, components: Any
    ) -> "Choices":
        for each in (components := as_choices("n_components", components)) or ():
            check_components("each of n_components", each)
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
            components and tuple(dict.fromkeys(components)),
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
        """The families that the data's size allows. Those on the fewest axes come first."""
        whitenings = self.whitenings or dict.fromkeys([default_whitening(inputs).strength, 0.0])
        if inputs.sparse and any(isinstance(each, float) and each for each in whitenings):
            reason = "whitening would make the rows dense. Use 0 or None"
            raise contradiction(f"whitenings={tuple(whitenings)}", "sparse X", reason)
        strengths = any(isinstance(each, float) for each in whitenings)
        if any(self.components or ()) and None in whitenings:
            reason = "the axes are a whitening's. Give a strength, such as 0"
            raise contradiction(f"n_components={self.components}", "whitenings=None", reason)
        leading = axis_counts(inputs) if strengths and not any(self.components or ()) else []
        counts = self.components or (*leading, None)
        penalties = self.penalties or _PENALTIES[: 3 if self.path_rank is None else 2]
        allowed, refusals = [], []
        wanted = list(product(counts, whitenings.items(), penalties))
        if "nuclear" in penalties and not self.whitenings and leading:
            # Under a steep spectrum, only full whitening brings out a target in the small axes.
            wanted.append((None, (1.0, None), "nuclear"))
        for count, (given, rule), penalty in wanted:
            is_strength = isinstance(given, float)
            if count and not self.components and (penalty == "linear" or not is_strength):
                continue
            own = whitening_at(given, inputs.sparse, penalty) if is_strength else rule
            family = Family(
                penalty, given, replace(own, n_components=count) if own and count else own
            )
            try:
                self._check_size(family, inputs, n_outputs, homogeneous)
                allowed.append(family)
            except ValueError as refusal:
                logger.info("search: skipping %s. %s", penalty, refusal)
                refusals.append(refusal)
        if not allowed:
            raise refusals[0]
        return allowed

    def _check_size(
        self, family: Family, inputs: Inputs, n_outputs: int, homogeneous: bool
    ) -> None:
        width = min(int(family.n_components or 0) or inputs.n_features, inputs.n_features)
        features = FeatureMap(width, None, homogeneous, 1 if family.penalty == "linear" else 2)
        check_size(features, inputs, n_outputs, family.penalty == "nuclear")
        if family.penalty == "frobenius" and self.penalties is None:
            p = features.width if inputs.sparse else min(features.width, inputs.n_rows)
            most = tuning.SEARCH.frobenius_work[inputs.n_rows <= solver.SOLVER.kernel_rows[1]]
            if n_outputs * p**2 * (inputs.n_rows + 10 * p) > most:
                raise ValueError("It would be slow at this size; name it in penalties to try it.")

    def grid(self, family: Family, task: Task, residuals: float = 1.0) -> Grid:
        """A nuclear path starts where noise would, since its cost grows with the rank.

        `residuals` is the size of those that a good model leaves, over the empty model's.
        """
        nuclear = family.penalty == "nuclear"
        shares = tuning.SEARCH.nuclear_alphas if nuclear else tuning.SEARCH.euclidean_alphas
        strongest, weakest, usual = (task.top_alpha(nuclear) * share for share in shares)
        if not isinstance(self.alphas, Integral):
            alphas = np.unique(np.asarray(self.alphas, float))[::-1]
        elif self.alphas == 1:
            alphas = np.array([usual])
        else:
            alphas = np.geomspace(strongest, weakest, int(self.alphas))
        if nuclear and len(alphas) > tuning.SEARCH.short_grid and tuning.SEARCH.starts_at_noise:
            noise = task.noise_alpha * task.targets.units.strength(nuclear=True)
            usual = residuals * noise or usual
        return Grid(tuple(alphas.tolist()), int(np.abs(np.log(alphas / usual)).argmin()))


def axis_counts(inputs: Inputs) -> list[int]:
    """How many leading axes are worth a trial, if the rows are dense and wide."""
    n, d = inputs.n_rows, inputs.n_features
    if inputs.sparse:
        return []
    with threads_for(n, d):
        rule = WhiteningRule(0, n_components=LEADING_SHARE)
        return counts_to_try(n, d, lambda: rule.learn(inputs).width)


def counts_to_try(n: int, d: int, leading: Callable[[], int]) -> list[int]:
    """`leading` counts the axes that hold `LEADING_SHARE`. A flat spectrum gives no counts."""
    if not tuning.SEARCH.wide_columns <= d <= min(n, MOST_WHITENED_COLUMNS):
        return []
    least = leading()
    return [count for count in (least, 2 * least, 4 * least) if count <= d / 2]


def as_choices(name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "auto":
        return None
    items = (value,) if isinstance(value, str) or not np.iterable(value) else tuple(value)
    if not items:
        raise ValueError(f'{name} is empty: give at least one choice, or "auto".')
    return items
