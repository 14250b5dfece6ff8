"""The model settings of `quadlearn fit`. The command line makes its flags from these fields."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from quadlearn.problem.losses import LOSSES, loss_class

if TYPE_CHECKING:
    LossName = str
else:
    LossName = Literal[tuple(LOSSES)]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Settings to pin; a search chooses the rest.

    Parameters
    ----------
    curves
        The curved model, or with --no-curves the plain one. The default is curved, unless another
        flag or the table is one for the plain model.
    smoothing
        The strength of the curves' penalty.
    interactions
        A column that may interact in the curved model. Repeat it for several; by default all may.
    penalty
        The nuclear norm keeps few directions; the Frobenius norm is the quadratic kernel's.
    alpha
        The penalty's strength, or 'auto'. Without --curves, it turns the search off.
    radius
        A limit on the norm, in place of a penalty. Turns the search off.
    loss
        By default logistic, or squared_error for regression.
    degree
        1 is a linear model. Degrees 3 and 4 turn the search off. With --curves, 1 is the curves
        alone, and auto also tries 3 and 4.
    rank
        Keep this many directions for each output, and refit them.
    whitening
        How far to decorrelate the columns, from 0 (only standardise) to 1 (fully).
    class_weight
        Give every class the same total weight.
    tol
        The relative duality gap at which a fit stops.
    search
        With --no-search, one model is fitted, with defaults for whatever is not pinned.
    max_time
        Seconds after which the search stops trying more settings.
    jobs
        Processes for the search; -1 is one for each core.
    """

    curves: bool | None = None
    smoothing: float | None = None
    interactions: tuple[str, ...] | None = None
    penalty: Literal["nuclear", "frobenius"] | None = None
    alpha: str | None = None
    radius: float | None = None
    loss: LossName | None = None
    degree: int | Literal["auto"] | None = None
    rank: int | None = None
    whitening: float | None = None
    class_weight: Literal["balanced"] | None = None
    tol: float | None = None
    search: bool | None = None
    max_time: float | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None and self.radius is not None:
            raise ValueError("--alpha and --radius are two forms of one setting; give only one.")
        if self.degree not in (None, 1, 2, 3, 4, "auto"):
            raise ValueError(f"--degree must be 1, 2, 3 or 4, not {self.degree}.")
        if self.whitening is not None and not 0 <= self.whitening <= 1:
            raise ValueError(f"--whitening must be between 0 and 1, not {self.whitening}.")
        positive = {"alpha": self.strength, "radius": self.radius, "rank": self.rank}
        for flag, value in (
            positive | {"smoothing": self.smoothing, "tol": self.tol, "max-time": self.max_time}
        ).items():
            if value is not None and not 0 < value < float("inf"):
                raise ValueError(f"--{flag} must be a positive number, not {value}.")

    @property
    def strength(self) -> float | None:
        """`alpha` as a number, unless it is absent or 'auto'."""
        try:
            return None if self.alpha is None or self.alpha == "auto" else float(self.alpha)
        except ValueError:
            raise ValueError(f"--alpha must be a number or auto, not {self.alpha!r}.") from None

    def wants_curves(self) -> bool | None:
        """Whether the flags ask for the curved model; None if they leave it open."""
        only_plain = {
            "--no-curves": self.curves is False,
            "--radius": self.radius is not None,
            "--whitening": self.whitening is not None,
            "--rank": self.rank is not None,
            "--no-search": self.search is False,
            f"--loss {self.loss}": self.loss is not None and not loss_class(self.loss).smooth,
        }
        only_curved = {
            "--curves": self.curves,
            "--smoothing": self.smoothing,
            "--interactions": self.interactions,
            "--degree auto": self.degree == "auto",
        }
        plain, curved = (
            next((flag for flag, given in flags.items() if given), None)
            for flags in (only_plain, only_curved)
        )
        if plain and curved:
            raise ValueError(f"{curved} is for the curved model, and {plain} for the plain one.")
        if curved:
            return True
        margins = (
            self.loss is not None
            and loss_class(self.loss).classifies
            and not loss_class(self.loss).has_probabilities
        )
        return False if plain or margins or self.penalty or self.alpha or self.degree else None

    def searches(self, *, streamed: bool = False) -> bool:
        """Whether to run the search. Flags that contradict the answer are an error."""
        against = {
            "--no-search": self.search is False,
            "--alpha": self.alpha is not None,
            "--radius": self.radius is not None,
            f"--degree {self.degree}": self.degree in (3, 4),
            "a fit in row blocks (--out-of-core, --scheduler, or a large file)": streamed,
        }
        needing = {"--search": self.search, "--max-time": self.max_time, "--jobs": self.jobs}
        reason = next((flag for flag, given in against.items() if given), None)
        wish = next((flag for flag, given in needing.items() if given), None)
        if reason and wish:
            raise ValueError(f"{wish} is for the search, and {reason} turns the search off.")
        return reason is None
