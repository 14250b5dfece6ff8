"""Making an estimator the fitted one that a solver's result describes."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from quadlearn.estimators.fitted import FIT_STATE, Fitted
from quadlearn.io.batches import Inputs
from quadlearn.optim.fitting.background import LazyPosterior, survey
from quadlearn.optim.fitting.solve import Fit

SETTINGS = (
    *("loss", "huber_threshold", "power", "quantile", "class_weight", "tol"),
    *("penalty", "degree", "alpha", "radius", "rank", "preprocess"),
)


def store_fit(
    estimator: Fitted, fit: Fit, inputs: Inputs | None, posterior: LazyPosterior | None = None
) -> Fitted:
    """A search's trial has no `inputs`."""
    model, sample = (fit.model, None) if inputs is None else survey(fit.model, inputs)
    state: dict[str, Any] = estimator.__dict__
    for name in (*FIT_STATE, "certificate_", "refit_alpha_"):
        state.pop(name, None)
    for name in ("alpha", "alpha_max", "objective", "relative_gap", "converged", "gap_is_exact"):
        value = getattr(fit, name)
        state[f"{name}_"] = value.item() if isinstance(value, np.generic) else value
    state.update(_model=model, gap_history_=np.array(fit.gaps), n_iter_=max(1, len(fit.gaps) - 1))
    state["_settings"] = {name: state[name] for name in SETTINGS if name in state}
    state["_problem"] = fit.spec, fit.features
    optional = {
        "refit_alpha_": fit.refit_alpha,
        "_sample": sample and replace(sample, posterior=posterior),
        "_stages": fit.stages if fit.spec.staged else None,
    }
    state.update({name: value for name, value in optional.items() if value is not None})
    if inputs is not None and not fit.converged:
        _warn_of_gap(fit, estimator.n_iter_)
    return estimator


def _warn_of_gap(fit: Fit, rounds: int) -> None:
    cause = f"stopped making progress after {rounds} rounds. Raise tol or the penalty"
    if rounds >= fit.spec.max_iter:
        cause = f"used all max_iter={fit.spec.max_iter} rounds. Raise max_iter"
    warnings.warn(
        f"The duality gap is {fit.relative_gap:.2g}, above tol={fit.spec.tol:g}: the solver "
        f"{cause}. The model is the best one found.",
        ConvergenceWarning,
        stacklevel=5,
    )
