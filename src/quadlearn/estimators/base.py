"""The shell that all single estimators share: check the settings, solve, and store the fit."""

import logging
import sys
import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from quadlearn.estimators.exposure import as_rates
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.inputs import fit_inputs, warn_of_far_values, warn_of_noise
from quadlearn.estimators.whitener import Whitener, rule_of
from quadlearn.io.batches import Inputs
from quadlearn.model.features import FeatureMap
from quadlearn.optim.fitting.background import Folds, survey
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.optim.problem.losses import loss_names
from quadlearn.parameters import check_choice, check_flag, check_number, contradiction

logger = logging.getLogger("quadlearn")


class QuadraticEstimator(FittedModel):
    """Settings that a subclass lacks are class attributes."""

    penalty: str
    alpha: float | str
    radius: float | None
    loss: str
    degree: int
    rank: int | None
    refit_alpha: float | str
    homogeneous: bool
    preprocess: Whitener | str | None
    tol: float
    max_iter: int
    warm_start: bool
    random_state: Any
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            A NumPy array or memory map, a data frame, a SciPy sparse matrix, a Dask array or frame,
            or an array of another array-API library.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Non-negative. An integer weight is the same as repeating the row.
        """
        return fit_estimator(self, X, y, sample_weight)

    def _check_parameters(self) -> None:
        check_choice("penalty", self.penalty, ("nuclear", "frobenius"))
        check_choice("loss", self.loss, loss_names(classifies=is_classifier(self)))
        check_choice("degree", self.degree, (1, 2, 3, 4))
        check_number("alpha", self.alpha, also=["auto"])
        check_number("refit_alpha", self.refit_alpha, also=["auto"])
        check_number("radius", self.radius, also=[None])
        check_number("rank", self.rank, whole=True, also=[None])
        check_number("tol", self.tol, zero=True)
        check_number("max_iter", self.max_iter, whole=True)
        check_flag("homogeneous", self.homogeneous)
        check_flag("warm_start", self.warm_start)
        if not isinstance(self.verbose, bool):
            check_number("verbose", self.verbose, whole=True, zero=True)
        auto = isinstance(self.preprocess, str) and self.preprocess == "auto"
        if not (auto or self.preprocess is None or isinstance(self.preprocess, Whitener)):
            raise ValueError(
                f'preprocess must be "auto", None or a Whitener; got {self.preprocess!r}.'
            )
        radius, rank = f"radius={self.radius}", f"rank={self.rank}"
        if self.radius is not None and self.alpha != "auto":
            raise contradiction(f"alpha={self.alpha}", radius, "a radius replaces the penalty")
        if self.radius is not None and self.rank is not None:
            raise contradiction(rank, radius, "the refit would leave the ball")
        if self.rank is not None and self.degree == 1:
            raise contradiction(rank, "degree=1", "a linear model has one direction")
        if self.rank is None and self.refit_alpha != "auto":
            raise contradiction(f"refit_alpha={self.refit_alpha}", rank, "only a rank is refitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        keeps = not isinstance(self.preprocess, Whitener) or self.preprocess._keeps_sparsity()
        tags.input_tags.sparse = keeps and self.degree in (1, 2) and not self._takes_matrices
        return tags


Estimator = TypeVar("Estimator", bound=FittedModel)


def fit_estimator(
    estimator: Estimator,
    X: Any,
    y: Any,
    weights: Any,
    features: FeatureMap | None = None,
    exposure: Any = None,
) -> Estimator:
    """`fit`, keeping `features` if they are given instead of learning a whitening."""
    before = dict(vars(estimator))
    try:
        spec, y, weights = as_rates(spec_of(estimator), y, weights, exposure)
        inputs = fit_inputs(estimator, X, y, weights, matrices=spec.matrices)
        task = prepare(inputs, spec, features)
        warn_of_far_values(estimator, task)
        warn_of_noise(task, spec)
        warm = estimator.warm_start and "_model" in before
        start = task.to_start(before["_model"].spectral) if warm else None
        fit = solve(task, spec, start)
        del task  # Frees the design's copies of the rows before `store_fit` makes its own pass.
        return store_fit(estimator, fit, inputs)
    except BaseException:
        # A refused or interrupted fit leaves the last model whole.
        estimator.__dict__ = before
        raise


def spec_of(estimator: QuadraticEstimator) -> Spec:
    """The estimator's settings, checked."""
    estimator._check_parameters()
    preprocess: Any = estimator.preprocess
    return Spec(
        loss=estimator.loss,
        loss_settings=estimator.get_params(deep=False),
        class_weight=getattr(estimator, "class_weight", None),
        homogeneous=bool(estimator.homogeneous),
        degree=int(estimator.degree),
        matrices=estimator._takes_matrices,
        whitening=rule_of(preprocess) if isinstance(preprocess, Whitener) else preprocess,
        seed=seed_of(estimator.random_state),
        penalty=estimator.penalty,
        alpha=None if isinstance(estimator.alpha, str) else estimator.alpha,
        radius=estimator.radius,
        rank=estimator.rank,
        refit_alpha=None if isinstance(estimator.refit_alpha, str) else estimator.refit_alpha,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
        staged=estimator._staged,
        on_round=partial(report_round, bool(estimator.verbose)),
    )


def store_fit(
    estimator: Estimator, fit: Fit, inputs: Inputs | None, folds: Folds = tuple
) -> Estimator:
    """Make the estimator the fitted one that `fit` describes. A search's trial has no `inputs`."""
    model, evidence = (fit.model, None) if inputs is None else survey(fit.model, inputs)
    state: dict[str, Any] = estimator.__dict__
    estimator._forget_certificate()
    for name in ("alpha", "alpha_max", "objective", "relative_gap", "converged", "gap_is_exact"):
        value = getattr(fit, name)
        state[f"{name}_"] = value.item() if isinstance(value, np.generic) else value
    state.update(_model=model, gap_history_=np.array(fit.gaps), n_iter_=max(1, len(fit.gaps) - 1))
    optional = {"classes_": fit.classes, "refit_alpha_": fit.refit_alpha}
    optional |= {"has_exposure_": fit.has_exposure or None, "_profile": None}
    optional["_evidence"] = evidence and replace(evidence, folds=folds)
    if inputs is None:
        state["_is_quiet"] = True
    for name, value in (optional | {"_stages": fit.stages if estimator._staged else None}).items():
        state.pop(name, None)
        if value is not None:
            state[name] = value
    if inputs is not None and not fit.converged:
        rounds = estimator.n_iter_
        cause = f"stopped making progress after {rounds} rounds. Raise tol or the penalty"
        if rounds >= estimator.max_iter:
            cause = f"used all max_iter={estimator.max_iter} rounds. Raise max_iter"
        warnings.warn(
            f"The duality gap is {fit.relative_gap:.2g}, above tol={estimator.tol:g}: the solver "
            f"{cause}. The model is the best one found.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return estimator


def seed_of(random_state: Any) -> int:
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if not isinstance(random_state, np.random.RandomState):
        raise ValueError(
            "random_state must be None, a non-negative integer or a RandomState; "
            f"got {random_state!r}."
        )
    return int(random_state.randint(2**31))


def report_round(verbose: bool, number: int, objective: float, gap: float) -> None:
    logger.info(message := f"round {number}: objective {objective:.6g}, gap {gap:.1e}")
    if verbose:
        print(message, file=sys.stderr)
