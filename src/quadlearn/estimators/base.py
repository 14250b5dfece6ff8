"""The shell that all single estimators share: check the settings, solve, and store the fit."""

import logging
import sys
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags

from quadlearn.estimators.fitted import ArrayModel
from quadlearn.estimators.inputs import fit_inputs, warn_of_far_values, warn_of_noise
from quadlearn.estimators.offsets import absorb_offsets, training_batch
from quadlearn.estimators.storing import store_fit
from quadlearn.estimators.whitener import Whitener, rule_of
from quadlearn.io.batches import Batch
from quadlearn.optim.fitting.far_targets import reaching_far_groups
from quadlearn.optim.fitting.solve import solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.optim.problem.losses import loss_names
from quadlearn.parameters import check_choice, check_flag, check_number, contradiction

logger = logging.getLogger("quadlearn")


class QuadraticEstimator(ArrayModel):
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
    _staged: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            A NumPy array or memory map, a data frame, a SciPy sparse matrix, a Dask array or frame,
            or an array of another array-API library.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Non-negative. An integer weight is the same as repeating the row.
        offset : array of shape (n_samples,), optional
            Added to the score, such as an older model's log odds. Give it to the predicting methods
            too. With over two classes, it has a column for each.
        """
        return self._fit_batch(training_batch(self.loss, X, y, sample_weight, offset=offset))

    def _fit_batch(self, batch: Batch) -> Self:
        before = dict(vars(self))
        try:
            spec, batch = absorb_offsets(spec_of(self), batch)
            inputs = fit_inputs(self, batch, matrices=spec.matrices)
            task = prepare(inputs, spec := reaching_far_groups(spec, inputs))
            warn_of_far_values(self, task)
            warn_of_noise(task, spec)
            warm = self.warm_start and "_model" in before
            start = task.to_start(self._model.low_rank) if warm else None
            fit = solve(task, spec, start)
            del task  # Frees the design's copies of the rows before the next pass over them.
            return store_fit(self, fit, inputs)
        except BaseException:
            # A refused or interrupted fit leaves the last model whole.
            self.__dict__ = before
            raise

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
