"""Boosting over rank-one quadratics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.classifier import BaseClassifier, as_decision
from quadlearn.estimators.whitener import Whitener
from quadlearn.fitting.task import Task
from quadlearn.linalg.arrays import Array
from quadlearn.model.coefficients import Spectral
from quadlearn.model.model import Model
from quadlearn.parameters import check_number
from quadlearn.problem.gap import Inspection, Problem
from quadlearn.solvers.driver import Solution, solve
from quadlearn.solvers.factored import Factored


class QuadraticBoostingClassifier(BaseClassifier):
    """Corrective Frank-Wolfe over the atoms `+-radius * (u'z)^2`, whose hull is the nuclear ball.

    Each round adds at most one atom, the gradient's strongest new eigenvector, and then corrects
    the weights and directions of all the atoms. Every stage lies in the ball and has a training
    loss no higher than the last, and the stages converge to the model that
    `QuadraticClassifier(radius=radius)` finds.

    Parameters
    ----------
    radius : float, default=10.0
        The limit on `sum_k ||A_k||_*`.
    max_iter : int, default=500
        The most rounds. Stopping before the gap is within `tol` gives a `ConvergenceWarning`.

    Notes
    -----
    Other parameters and the fitted attributes are those of `QuadraticClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from quadlearn import QuadraticBoostingClassifier
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = QuadraticBoostingClassifier(radius=5).fit(X, y)
    >>> accuracies = [(labels == y).mean() for labels in model.staged_predict(X)]
    >>> print(accuracies[0] < accuracies[-1] == 1)
    True
    """

    penalty, alpha, degree, rank, refit_alpha, warm_start = (
        "nuclear",
        "auto",
        2,
        None,
        "auto",
        False,
    )

    def __init__(
        self,
        radius: float = 10.0,
        *,
        loss: str = "logistic",
        homogeneous: bool = False,
        preprocess: Whitener | str | None = "auto",
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.radius = radius
        self.loss = loss
        self.homogeneous = homogeneous
        self.preprocess = preprocess
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each of the `n_iter_` rounds."""
        for model in self._staged_models():
            yield self._for_samples(X, lambda rows, stage=model: as_decision(stage.scores(rows)))  # type: ignore[misc]

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each of the `n_iter_` rounds."""
        for model in self._staged_models():
            yield self._for_samples(X, lambda rows, stage=model: self._labels(stage.scores(rows)))  # type: ignore[misc]

    @property
    def staged_norms_(self) -> list[float]:
        """`sum_k ||A_k||_*` after each round."""
        return [model.spectral.norm() for model in self._staged_models()]

    def _staged_models(self) -> list[Model]:
        check_is_fitted(self)
        return [replace(self._model, spectral=stage) for stage in self._stages] + [self._model]

    def _solve(self, task: Task, start: Spectral | None = None) -> Spectral:
        self._stages: tuple[Spectral, ...] = ()
        return super()._solve(task, start)

    def _run(self, task: Task, problem: Problem, start: Spectral | None) -> Solution:
        settings, best, stages = self._settings(task), [task.null_loss], [task.empty()]

        def record(number: int, inspection: Inspection, gap: float) -> None:
            assert isinstance(inspection.feasible, Spectral)
            stages.append(inspection.feasible if inspection.primal <= min(best) else stages[-1])
            best.append(inspection.primal)
            if settings.on_round is not None:
                settings.on_round(number, inspection, gap)

        # In float64 throughout, the best stage is also the model that the driver returns.
        recording = replace(settings, precision="float64", on_round=record)
        algorithm = Factored(one_atom_a_round=True)
        solution = solve(problem, algorithm, task.empty(), recording, task.null_gradient)
        self._stages = tuple(task.to_model(stage).spectral for stage in stages[2:-1])
        return solution

    def _check_parameters(self) -> None:
        check_number("radius", self.radius)
        super()._check_parameters()
