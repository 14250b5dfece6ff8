"""Everything that can be asked of one fit, already checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from quadlearn.optim.design.whitening import WhiteningRule
from quadlearn.optim.problem.losses import loss_class
from quadlearn.optim.problem.losses.base import Loss


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The names are the estimators', as are the units. None for a strength is its default."""

    # Read by `prepare`. Fits that agree on these can share a task.
    loss: str
    loss_settings: Mapping[str, Any] = field(default_factory=dict)
    class_weight: Any = None
    offset_names: tuple[str, ...] = ()
    """Which of "exposure" and "offset" the user gave."""
    offset_scale: float | None = None
    """Under a log link, the rows' weights have grown this many times to absorb those."""
    least_unit: float = 0.0
    """A robust loss's unit is at least this, so that it reaches a far group of targets."""
    homogeneous: bool = False
    degree: int = 2
    matrices: bool = False
    whitening: WhiteningRule | Literal["auto"] | None = "auto"
    seed: int = 0

    # Read by `solve`.
    penalty: str = "nuclear"
    alpha: float | None = None
    radius: float | None = None
    rank: int | None = None
    refit_alpha: float | None = None
    tol: float = 1e-4
    max_iter: int = 200
    least_gain: float = 0.0
    """Above 0, the fit is a trial: it ends once a round gains less, and its gap is no proof."""
    staged: bool = False
    """Add one direction a round, and keep each round's model."""
    on_round: Callable[[int, float, float], None] | None = None
    """Told each round's number, objective and gap."""

    def make_loss(self, n_outputs: int = 1) -> Loss:
        return loss_class(self.loss).create(n_outputs, self.loss_settings)

    @property
    def nuclear(self) -> bool:
        return self.penalty == "nuclear" and self.degree > 1
