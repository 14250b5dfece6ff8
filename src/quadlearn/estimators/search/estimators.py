"""The classifier and the regressor that choose their own settings."""

from typing import Any, Self

from quadlearn.estimators.classifier import ClassPredictions, QuadraticClassifier
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.regressor import QuadraticRegressor, QuantityPredictions
from quadlearn.estimators.search.base import QuadraticSearch


class QuadraticClassifierCV(ClassPredictions, QuadraticSearch):
    """A `QuadraticClassifier` whose penalty, whitening, alpha and rank are cross-validated.

    The Frobenius model is screened first, with loose fits along a path of alphas that stops once
    the score has turned. The other penalties and whitenings race the leader, and are dropped once
    they are behind; those that you list are searched in full. A nuclear fit that is still in is
    refitted at low ranks, a few finalists are scored on any folds that remain, and the winner is
    fitted to `tol` on all rows. Preprocessing is learned inside each fold.

    Under the default `scoring`, another quadratic model must lead the Frobenius fit to standardised
    rows by a standard error over three or more folds to win, since a smaller lead is mostly luck.

    Parameters
    ----------
    penalties : "auto", or one or more of {"nuclear", "frobenius", "linear"}, default="auto"
        "auto" is all three, without the Frobenius norm where it would be slow. A penalty that
        would not fit in memory is always skipped.
    whitenings : "auto", or one or more of {float, Whitener, None}, default="auto"
        A number is a `Whitener`'s strength, with `mean_squared_norm=1` for the Frobenius norm.
        None takes the rows as they are. "auto" is 0.5 and 0, or only 0 for sparse or huge `X`.
    alphas : int or array, default=20
        The penalty weights, or how many to space evenly in the logarithm over each penalty's
        useful range. Up to five are all tried.
    ranks : "auto", or one or more of {int, None}, default="auto"
        Ranks to refit at, where None is no refit. "auto" searches them for the nuclear norm.
    n_components : "auto", or one or more of {int, float, None}, default="auto"
        Leading axes to keep, as for `Whitener`, where None is all. On 100 dense columns or more,
        "auto" starts from those that hold 90% of the variance, if they are at most half, and then
        tries more, and all. Such rows are also tried fully whitened, unless a count is given.
    cv : int, "forward", splitter or iterable of (train, test), optional
        A number gives that many shuffled, stratified folds. The default is five, of which only
        enough for 1,500 validation rows are used: one split from 7,500 rows up. "forward" scores
        on later rows what was fitted on earlier ones: in their order, or by `groups` as times.
    scoring : str or callable, optional
        Any scikit-learn scorer; it is given arrays, not frames. The default is one minus the
        Brier score scaled to [0, 1], which is less noisy than accuracy, with classes weighted by
        `class_weight`.
    n_jobs : int, optional
        Processes. The result does not depend on it.
    max_time : float, optional
        Seconds after which no new trial starts. One candidate is always tried, and the final fit
        comes on top.
    loss, homogeneous, class_weight, tol, max_iter
        As for `QuadraticClassifier`. `tol` and `max_iter` are those of the final fit.
    random_state : int or RandomState, optional
        Seeds the folds and the fits. None is the same as 0.
    verbose : int, default=0
        Print each trial to stderr. Trials are also logged, at INFO, to "quadlearn".

    Attributes
    ----------
    best_estimator_ : QuadraticClassifier
        The winner, fitted on all rows. Its attributes, such as `classes_`, `rank_` and
        `relative_gap_`, and its methods are also this estimator's.
    best_params_ : dict
        Its "penalty", "whitening", "alpha" and "rank"; and "n_components", if those were tried.
    best_score_ : float
        Its mean validation score. Having been chosen, it is an optimistic estimate.
    best_index_ : int
        Its place in `cv_results_`. By the rule of one standard error, its rank need not be 1.
    cv_results_ : dict of columns
        One entry for each candidate tried: `params`, `param_*`, `split*_test_score` (NaN where it
        was not tried), `n_splits`, `mean_test_score`, `std_test_score` and `rank_test_score`,
        which puts candidates that saw more folds first.
    n_splits_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticClassifierCV
    >>> X = np.random.default_rng(0).normal(size=(600, 8))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = QuadraticClassifierCV(cv=3).fit(X[:300], y[:300])
    >>> model.best_params_["penalty"], model.score(X[300:], y[300:]) > 0.9
    ('nuclear', True)
    """

    _estimator_class = QuadraticClassifier

    def __init__(
        self,
        *,
        penalties: Any = "auto",
        whitenings: Any = "auto",
        alphas: Any = 20,
        ranks: Any = "auto",
        n_components: Any = "auto",
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        loss: str = "logistic",
        homogeneous: bool = False,
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalties = penalties
        self.whitenings = whitenings
        self.alphas = alphas
        self.ranks = ranks
        self.n_components = n_components
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.loss = loss
        self.homogeneous = homogeneous
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose


class QuadraticRegressorCV(QuantityPredictions, QuadraticSearch):
    """A `QuadraticRegressor` whose penalty, whitening, alpha and rank are cross-validated.

    The search, its other parameters and the fitted attributes are those of
    `QuadraticClassifierCV`.

    Parameters
    ----------
    scoring : str or callable, optional
        Any scikit-learn scorer. The default is R^2 against the variance of all rows, which is
        defined even on a fold of one row. For the Huber loss, absolute errors replace the squares,
        and for the others their own loss does. With an offset, a scorer is given `y` less that.
        With an exposure, it is given `y / exposure`
        and the weights under which a deviance is that of `y`.
    loss, huber_threshold, power, quantile
        As for `QuadraticRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticRegressorCV
    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> y = (X[:, 0] + X[:, 1]) ** 2 - X[:, 2] ** 2
    >>> QuadraticRegressorCV(cv=3).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.99
    True
    """

    _estimator_class = QuadraticRegressor

    def __init__(
        self,
        *,
        penalties: Any = "auto",
        whitenings: Any = "auto",
        alphas: Any = 20,
        ranks: Any = "auto",
        n_components: Any = "auto",
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        loss: str = "squared_error",
        huber_threshold: float = 0.5,
        power: float = 1.5,
        quantile: float = 0.5,
        homogeneous: bool = False,
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalties = penalties
        self.whitenings = whitenings
        self.alphas = alphas
        self.ranks = ranks
        self.n_components = n_components
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.loss = loss
        self.huber_threshold = huber_threshold
        self.power = power
        self.quantile = quantile
        self.homogeneous = homogeneous
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        """As `QuadraticClassifierCV.fit`, with one more parameter.

        Parameters
        ----------
        exposure : array of shape (n_samples,), optional
            Positive, such as the years that each policy ran. The mean of `y` is then
            `exposure * exp(score)`. It needs a loss with a log link.
        """
        return self._fit_batch(
            training_batch(self.loss, X, y, sample_weight, groups, exposure, offset)
        )
