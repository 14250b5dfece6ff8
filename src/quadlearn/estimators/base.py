"""The fit that all estimators share: check, build a task, solve it, store the result."""

import sys
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from quadlearn.design.features import FeatureMap
from quadlearn.design.whitening import MOST_WHITENED_COLUMNS
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.inputs import Inputs, fit_inputs
from quadlearn.estimators.whitener import Whitener
from quadlearn.fitting.task import Targets, Task, build_task, check_size
from quadlearn.linalg.arrays import is_foreign
from quadlearn.linalg.threads import threads_for
from quadlearn.model.coefficients import Spectral
from quadlearn.parameters import check_choice, check_flag, check_number, contradiction
from quadlearn.problem.gap import Inspection, Problem
from quadlearn.problem.penalties import Ball, Penalty
from quadlearn.problem.tempering import Tempering
from quadlearn.solvers.driver import Settings, Solution
from quadlearn.solvers.fit import fit_convex
from quadlearn.solvers.refit import refit

# alpha="auto" as a share of alpha_max, and of the squared mean of ||z||^degree.
_NUCLEAR_SHARE = 1e-2
_EUCLIDEAN_SHARE = 1e-4
_REFIT_SHARE = 0.1
# An objective this far under the null model's is zero for every purpose.
_LEAST_OBJECTIVE = 1e-6


class QuadraticEstimator(FittedModel):
    """A subclass says what the targets are. Settings that it lacks are class attributes."""

    _losses: ClassVar[tuple[str, ...]]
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
        return self._fit(X, y, sample_weight)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any = None, features: FeatureMap | None = None
    ) -> Self:
        """`fit`, keeping `features` if they are given instead of learning a whitening."""
        before = dict(vars(self))
        try:
            task = self._prepare(X, y, sample_weight, features)
            warm = self.warm_start and self.__sklearn_is_fitted__()
            self._solve(task, task.to_start(self._model.spectral) if warm else None)
        except BaseException:
            # A refused or interrupted fit leaves the last model whole.
            self.__dict__ = before
            raise
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any = None, features: FeatureMap | None = None
    ) -> Task:
        """The part of a fit that does not depend on the penalty, its strength or the rank."""
        self._check_parameters()
        inputs = fit_inputs(self, X, y, sample_weight, matrices=self._takes_matrices)
        targets = self._targets(inputs.chunks)
        inputs = replace(inputs, chunks=targets.chunks)
        plain = FeatureMap(
            inputs.n_features, None, bool(self.homogeneous), int(self.degree), self._takes_matrices
        )
        check_size(plain, inputs, len(targets.offset), self._nuclear)
        columns = 0 if inputs.sparse else inputs.n_features
        with threads_for(inputs.n_rows, columns, is_foreign(X)):
            if features is None and (whitener := self._whitener(inputs)) is not None:
                features = replace(plain, whitening=whitener._learn(inputs, self._takes_matrices))
            return build_task(features or plain, targets, self._seed())

    def _solve(self, task: Task, start: Spectral | None = None) -> Spectral:
        """Fit and store the model. Returns the convex stage's, which can start another fit."""
        design = task.design
        with threads_for(design.n_rows, int(design.row_numbers), design.foreign):
            convex, solution = self._solve_convex(task, start)
            spectral = convex if self.rank is None else self._refit(task, convex, solution)
        self.__dict__.pop("certificate_", None)
        self._model = task.to_model(spectral)
        return convex

    def _solve_convex(self, task: Task, start: Spectral | None) -> tuple[Spectral, Solution]:
        unit, nuclear = task.targets.unit, self._nuclear
        alpha_unit = unit if nuclear else 1.0
        regulariser: Ball | Penalty
        if self.radius is not None:
            regulariser = Ball(self.radius / unit, nuclear)
        elif isinstance(self.alpha, str):
            regulariser = Penalty(self._auto_alpha(task), nuclear)
        else:
            regulariser = Penalty(self.alpha / alpha_unit, nuclear)
        problem = Problem(task.design, task.targets.loss, regulariser, task.targets.offset)
        if self.loss == "logistic":
            tempering = Tempering.if_needed(task.sample_size, task.largest_size)
            problem = replace(problem, tempering=tempering)
        if not task.alpha_max or (nuclear and regulariser.alpha >= task.alpha_max):
            gradient = task.null_gradient
            solution = Solution(task.empty(), task.null_loss, 0.0, True, gradient, 0.0, (0.0,))
        else:
            solution = self._run(task, problem, start)
        alpha = regulariser.alpha
        if isinstance(regulariser, Ball):
            alpha = regulariser.multiplier(solution.dual_norm)
        self.alpha_, self.alpha_max_ = alpha * alpha_unit, task.alpha_max * unit
        self.objective_ = solution.objective * unit * unit
        self.relative_gap_, self.converged_ = solution.relative_gap, solution.converged
        self.gap_is_exact_ = problem.gap_is_exact
        self.gap_history_ = np.array(solution.gaps)
        self.n_iter_ = max(1, len(solution.gaps) - 1)
        if not solution.converged:
            self._warn_of_gap()
        return solution.model.canonical(task.design.space), solution

    def _run(self, task: Task, problem: Problem, start: Spectral | None) -> Solution:
        if start is None or not len(start.values):
            return fit_convex(problem, task.empty(), self._settings(task), task.null_gradient)
        return fit_convex(problem, start, self._settings(task))

    def _settings(self, task: Task) -> Settings:
        least_objective = _LEAST_OBJECTIVE * task.null_loss
        on_round = _print_round if self.verbose else None
        return Settings(self.tol, self.max_iter, task.precision, least_objective, on_round=on_round)

    def _refit(self, task: Task, convex: Spectral, solution: Solution) -> Spectral:
        unit = task.targets.unit
        if isinstance(self.refit_alpha, str):
            alpha = _REFIT_SHARE * solution.gradient.spectral_norm()
        else:
            alpha = self.refit_alpha / unit
        self.refit_alpha_ = alpha * unit
        problem = Problem(task.design, task.targets.loss, Penalty(alpha, True), task.targets.offset)
        assert self.rank is not None
        return refit(problem, convex.strongest(self.rank), self.tol, task.precision)

    def _warn_of_gap(self) -> None:
        cause = (
            f"used all max_iter={self.max_iter} rounds. Raise max_iter"
            if self.n_iter_ >= self.max_iter
            else f"stopped making progress after {self.n_iter_} rounds. Raise tol or the penalty"
        )
        warnings.warn(
            f"The duality gap is {self.relative_gap_:.2g}, above tol={self.tol:g}: the solver "
            f"{cause}. The model is the best one found.",
            ConvergenceWarning,
            stacklevel=6,
        )

    def _targets(self, chunks: Any) -> Targets:
        raise NotImplementedError

    @property
    def _nuclear(self) -> bool:
        return self.penalty == "nuclear" and self.degree > 1

    def _auto_alpha(self, task: Task) -> float:
        if self._nuclear:
            return _NUCLEAR_SHARE * task.alpha_max
        return _EUCLIDEAN_SHARE * task.sample_size**2

    def _whitener(self, inputs: Inputs) -> Whitener | None:
        if not isinstance(self.preprocess, str):
            return self.preprocess
        if inputs.sparse:
            return Whitener(0, center=False)
        large = min(inputs.n_rows, inputs.n_features) > MOST_WHITENED_COLUMNS
        return Whitener(0) if large else Whitener()

    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        if not isinstance(self.random_state, np.random.RandomState):
            raise ValueError(
                "random_state must be None, a non-negative integer or a RandomState; "
                f"got {self.random_state!r}."
            )
        return int(self.random_state.randint(2**31))

    def _check_parameters(self) -> None:
        check_choice("penalty", self.penalty, ("nuclear", "frobenius"))
        check_choice("loss", self.loss, self._losses)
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


def _print_round(number: int, inspection: Inspection, gap: float) -> None:
    print(f"round {number}: objective {inspection.primal:.6g}, gap {gap:.1e}", file=sys.stderr)
