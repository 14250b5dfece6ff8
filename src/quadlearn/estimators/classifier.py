"""The quadratic classifier, and the predictions that every classifier here shares."""

from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.fitted import ArrayModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.io.targets import comparable
from quadlearn.linalg.arrays import to_host
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.parameters import given


def has_probabilities(estimator: Any) -> bool:
    able = [name for name in LOSSES if loss_class(name).has_probabilities]
    loss = vars(estimator).get("_settings", {}).get("loss", estimator.loss)
    if loss not in able:
        wanted = " or ".join(f'loss="{name}"' for name in able)
        raise AttributeError(f"Probabilities need {wanted}, not loss={loss!r}.")
    return True


class Classifier(ClassifierMixin):
    """The score of every classifier here."""

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of rows whose class is predicted."""
        from sklearn.metrics import accuracy_score  # Predicting does not need it.

        predicted, classes = self.predict(X, **given(offset=offset)), to_host(self.classes_)
        y, predicted = (comparable(to_host(each), classes) for each in (y, predicted))
        return float(accuracy_score(y, predicted, sample_weight=to_host(sample_weight)))


class ClassPredictions(Classifier, ArrayModel):
    """What a fitted model of classes predicts."""

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """Scores (n_samples, n_classes); for two classes, that of `classes_[1]` (n_samples,)."""
        return self._answer(self._fitted_model().decisions, X, offset=offset)

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """The class with the highest score, unless a threshold was certified, of shape (n,)."""
        return self._answer(self._fitted_model().predict, X, offset=offset)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Probabilities (n_samples, n_classes), in the order of `classes_`. Logistic loss only."""
        return self._answer(self._fitted_model().probabilities, X, offset=offset)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The logarithm of `predict_proba`, finite even where a probability rounds to zero."""
        return self._answer(self._fitted_model().log_probabilities, X, offset=offset)


class BaseClassifier(ClassPredictions, QuadraticEstimator):
    class_weight: Any


class QuadraticClassifier(BaseClassifier):
    """A quadratic classifier, fitted to a proved duality gap.

    A row is preprocessed and given a last coordinate of 1, which makes `z`. Output k scores
    `z'A_k z + b_k`, and the fit minimises the weighted mean loss plus `alpha * sum_k penalty(A_k)`.
    The intercept `b` is set first: the log odds or log class shares for the logistic loss, and
    0 otherwise. Two classes have one output. More have one each, with the softmax loss or, for the
    hinge losses, one against the rest.

    Parameters
    ----------
    penalty : {"nuclear", "frobenius"}, default="nuclear"
        `||A||_*`, which gives few directions, or `||A||_F^2 / 2`, as in a quadratic-kernel SVM.
    alpha : float or "auto", default="auto"
        The penalty's weight. "auto" is `alpha_max_ / 100` for the nuclear norm. For the others it
        is `mean(||z||^degree)^2 / 10,000`, which follows the rows' scale and ignores their number.
    radius : float, optional
        Replace the penalty by the constraint `sum_k ||A_k||_* <= radius`, or
        `sqrt(sum_k ||A_k||_F^2) <= radius`.
    loss : {"logistic", "hinge", "smooth_hinge"}, default="logistic"
        Only the logistic loss gives probabilities.
    degree : int, default=2
        From 1 to 4. 1 is `w'z` with the penalty `||w||^2 / 2`, whatever `penalty` says. 3 and 4
        penalise the coefficient tensor flattened to a matrix.
    rank : int, optional
        Keep this many directions of each output and refit them under a weaker nuclear penalty.
        Finding them is not convex. `objective_` and `relative_gap_` describe a last, convex fit
        in their span.
    refit_alpha : float or "auto", default="auto"
        The refit's penalty. "auto" is a tenth of the spectral norm of the convex fit's gradient,
        which for the nuclear norm is `alpha_ / 10`.
    homogeneous : bool, default=False
        Leave out the constant coordinate and the intercept.
    preprocess : "auto", None or Whitener, default="auto"
        "auto" is `Whitener()`. It only scales sparse rows, and only standardises a table with over
        5,000 rows and columns. None takes the rows as they are. A `Whitener` gives settings only:
        it is always fitted on the training rows.
    class_weight : dict or "balanced", optional
        Multiplies `sample_weight`. A class with no weight at all is left out of `classes_`.
    tol : float, default=1e-4
        The relative duality gap to reach.
    max_iter : int, default=200
        The most rounds. Each is a few dozen passes over the rows, and one gap check.
    warm_start : bool, default=False
        Start from the last fit, unless it does worse than the empty model.
    random_state : int or RandomState, optional
        Seeds the samples and iterative eigensolvers that large fits use. None is the same as 0.
    verbose : int, default=0
        Print each round's gap to stderr. Rounds are also logged, at INFO, to "quadlearn".

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    alpha_ : float
        The weight used. With `radius`, the weight at which the penalty would give this model.
    alpha_max_ : float
        The least `alpha` at which the nuclear model is empty.
    objective_ : float
    relative_gap_ : float
        Primal minus dual, over primal: no model's objective is under
        `objective_ * (1 - relative_gap_)`. An objective under a millionth of the empty model's
        counts as that millionth in the division. If the `Whitener` has `n_components`, it speaks
        only of models on those axes.
    gap_is_exact_ : bool
        False for very wide data, where the gap rests on an iterative estimate of an eigenvalue.
    gap_history_ : ndarray
        The gap at the start and after each round. Those before the last may be float32 estimates.
    converged_ : bool
    n_iter_ : int
    rank_ : ndarray of shape (n_outputs,)
    components_ : ndarray of shape (n_components, p)
        Unit directions in `z`, by output and then by strength, each with its largest entry
        positive. The constant coordinate takes part: a purely linear score costs two directions
        of opposite sign, and a bias can cost one.
    eigenvalues_, component_outputs_ : ndarray of shape (n_components,)
    offset_ : ndarray of shape (n_outputs,)

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticClassifier
    >>> X = np.random.default_rng(0).normal(size=(600, 5))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = QuadraticClassifier(rank=2).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.95, model.relative_gap_ <= 1e-4
    (True, True)
    """

    def __init__(
        self,
        penalty: str = "nuclear",
        *,
        alpha: float | str = "auto",
        radius: float | None = None,
        loss: str = "logistic",
        degree: int = 2,
        rank: int | None = None,
        refit_alpha: float | str = "auto",
        homogeneous: bool = False,
        preprocess: Whitener | str | None = "auto",
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 200,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.radius = radius
        self.loss = loss
        self.degree = degree
        self.rank = rank
        self.refit_alpha = refit_alpha
        self.homogeneous = homogeneous
        self.preprocess = preprocess
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose
