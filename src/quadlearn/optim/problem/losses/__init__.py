"""The registry of losses. Each is imported when first used, so that listing them is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quadlearn.optim.problem.losses.base import Loss

LOSSES = {
    "logistic": "logistic.Logistic",
    "hinge": "hinge.Hinge",
    "smooth_hinge": "hinge.SmoothHinge",
    "squared_error": "huber.SquaredError",
    "huber": "huber.Huber",
    "poisson": "tweedie.Poisson",
    "gamma": "tweedie.Gamma",
    "tweedie": "tweedie.Tweedie",
    "quantile": "quantile.Quantile",
}


def loss_class(name: str) -> "type[Loss]":
    module, _, cls = LOSSES[name].partition(".")
    found: type[Loss] = getattr(import_module(f"{__name__}.{module}"), cls)
    return found


def loss_names(*, classifies: bool) -> list[str]:
    return [name for name in LOSSES if loss_class(name).classifies == classifies]
