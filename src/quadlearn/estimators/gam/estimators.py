"""The GAM classifier and regressor."""

from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from quadlearn.estimators.classifier import has_probabilities
from quadlearn.estimators.gam.base import GAM
from quadlearn.estimators.regressor import Regressor
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.options import DateOrder


class QuadraticGAMClassifier(ClassifierMixin, GAM):
    """A curve for each column and a few interactions, with honest bands and a proved duality gap.

    It takes a table with text and empty cells, and tunes itself. The score is an intercept plus a
    sum of terms, each of one, two or three columns. Every term has a ridge penalty of its own,
    chosen by marginal likelihood, and the fewest interactions are kept that matter. A low-rank
    quadratic form joins them where the rows show one.

    A missing cell is a value of its own. A level that training rows did not have scores as the
    average of those that they had, and beyond their range a curve levels off.

    Parameters
    ----------
    penalty : {"auto", "nuclear", "frobenius", "linear"}, default="auto"
        How pairs are modelled: as a low-rank block ("nuclear"), as terms with a ridge
        ("frobenius"), or not at all ("linear"). "auto" takes terms, and a block if it pays.
    alpha, smoothing : float or "auto", default="auto"
        The overall strengths of the penalty on the interactions, and on the curves. Their shares
        among the terms are learned either way. With `penalty="nuclear"`, `alpha` is the norm's.
    degree : {1, 2, 3, 4, "auto"}, default=2
        The most columns in a term. "auto" keeps triples if they gain 1% of the loss. Terms of four
        columns have no explanations.
    interactions : sequence or int, optional
        Exactly these terms of two or three columns, as in `[("age", "city")]`. Or single columns,
        any of which may interact, by name or position from 0; or how many of those with the largest
        curves. By default all may.
    max_interactions : int, optional
        The most terms of several columns. Such a model has no low-rank block.
    rank : int, None or "auto", default="auto"
        The most directions for each output in a low-rank block. None is no limit.
    coordinates : {"auto", "smooth", "lines", "none"}, default="auto"
        What the block of `penalty="nuclear"` multiplies: the columns' leading smooth functions, or
        their straight lines. Otherwise both are tried, unless `alpha` is pinned.
    monotonic : dict, optional
        1 for a column whose rise may never lower the score, and -1 for the reverse, as in
        `{"age": 1}`. It holds for every input. Such a column interacts only in named pairs. With
        classes there must be two, and the score is that of `classes_[1]`.
    cyclic : dict, optional
        The period of a column that repeats, as in `{"hour": 24}`. Dates need none: they give a
        trend and, where they go round them, cycles of the week, the year and the day.
    special : dict, optional
        Numbers that are codes, as in `{"months": [-7, -8]}`. Each gets a score of its own, outside
        the column's curve and its order.
    bins : int or dict, optional
        Make numbers step functions: all of them, with at most this many bins, or those in a dict
        such as `{"age": [25, 40], "income": 6}`. Its key None stands for the other numbers. A cut
        belongs to the bin above it.
    ordered : dict, optional
        The levels of a category from lowest to highest, as in `{"size": ["S", "M", "L"]}`. They
        then borrow strength from their neighbours. A frame's ordered categories need no entry.
    date_order : {"dmy", "mdy"}, optional
        For dates such as 01/02/2024, if no cell of their column shows which comes first.
    loss : {"logistic", "smooth_hinge"}, default="logistic"
    class_weight : dict or "balanced", optional
    encoder : TableEncoder, optional
        Says which columns to drop, or to read as categories or numbers.
    cv : int, "forward", splitter or iterable of (train, test), optional
        As for `QuadraticClassifierCV`. With `cv`, `scoring` or `groups`, the two overall strengths
        are validated on folds. Unless `cv` is a splitter, all choices are made on a sample of at
        most 40,000 rows.
    scoring : str or callable, optional
        Any scikit-learn scorer; it is given encoded rows. The default is one minus the log loss
        over the classes' entropy.
    n_jobs : int, optional
        Threads, each with a fold. It changes the result by rounding only.
    max_time : float, optional
        Seconds after which no new round or trial starts. The curves and the final fit come on top.
    tol, max_iter, random_state, verbose
        As for `QuadraticClassifierCV`.

    Attributes
    ----------
    term_names_ : list of tuples of str
        Every term, by its columns.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the `importances`.
    best_params_ : dict
        "penalty", "alpha", "smoothing", "rank", "degree", "coordinates" and "whitening", as they
        were chosen. `set_params` takes them.
    alpha_, smoothing_ : float
        The overall strengths of the final fit.
    best_score_ : float
        The best score on the folds. Where `n_splits_` is 0, it is Akaike's estimate of that. Either
        flatters the model a little, since the terms were chosen on the same rows.
    relative_gap_ : float
        No model with these terms, directions and penalties has an objective under
        `objective_ * (1 - relative_gap_)`.
    encoder_, estimator_
        Views of the model by encoded feature: `age@30` is 1 at the age 30, and 0 at the
        neighbouring knots. The other fitted attributes of `QuadraticClassifierCV` are here too.
        `components_` and `rank_` are those of all the pairs, written as one quadratic form.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticGAMClassifier
    >>> rng = np.random.default_rng(0)
    >>> hours, shifts = rng.uniform(0, 24, 600), rng.choice(["day", "night"], 600)
    >>> rows = list(zip(hours, shifts))
    >>> awake = (abs(hours - 14) < 6) == (shifts == "day")
    >>> model = QuadraticGAMClassifier().fit(rows, awake)
    >>> model.predict([[3.0, "night"], [14.0, "night"]]).tolist(), model.relative_gap_ <= 1e-4
    ([True, False], True)
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:  # type: ignore[override]
        """The share of rows whose class is predicted."""
        return GAM.score(self, X, y, sample_weight, offset=offset)

    def __init__(
        self,
        *,
        penalty: str = "auto",
        alpha: float | str = "auto",
        smoothing: float | str = "auto",
        degree: int | str = 2,
        interactions: Any = None,
        max_interactions: int | None = None,
        rank: int | str | None = "auto",
        coordinates: str = "auto",
        monotonic: Any = None,
        cyclic: Any = None,
        special: Any = None,
        bins: Any = None,
        ordered: Any = None,
        date_order: DateOrder | None = None,
        loss: str = "logistic",
        class_weight: Any = None,
        encoder: TableEncoder | None = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.smoothing = smoothing
        self.degree = degree
        self.interactions = interactions
        self.max_interactions = max_interactions
        self.rank = rank
        self.coordinates = coordinates
        self.monotonic = monotonic
        self.cyclic = cyclic
        self.special = special
        self.bins = bins
        self.ordered = ordered
        self.date_order = date_order
        self.loss = loss
        self.class_weight = class_weight
        self.encoder = encoder
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The logarithm of `predict_proba`, finite even where a probability rounds to zero."""
        return self._answer(self._fitted_model().log_probabilities, X, offset=offset)


class QuadraticGAMRegressor(Regressor, GAM):
    """A curve for each column and a few interactions, for a quantity.

    Other parameters and the fitted attributes are those of `QuadraticGAMClassifier`.

    Parameters
    ----------
    loss, huber_threshold, power, quantile
        As for `QuadraticRegressor`. `loss="auto"` also fits the Poisson loss if the target is
        skewed and never negative, and keeps the one with the lower squared error, as `loss_`.
    scoring : str or callable, optional
        The default is that of `QuadraticRegressorCV`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticGAMRegressor
    >>> X = np.random.default_rng(0).uniform(-3, 3, size=(800, 3))
    >>> y = np.sin(2 * X[:, 0]) + np.abs(X[:, 1]) * (X[:, 2] > 0)
    >>> QuadraticGAMRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95
    True
    """

    def __init__(
        self,
        *,
        penalty: str = "auto",
        alpha: float | str = "auto",
        smoothing: float | str = "auto",
        degree: int | str = 2,
        interactions: Any = None,
        max_interactions: int | None = None,
        rank: int | str | None = "auto",
        coordinates: str = "auto",
        monotonic: Any = None,
        cyclic: Any = None,
        special: Any = None,
        bins: Any = None,
        ordered: Any = None,
        date_order: DateOrder | None = None,
        loss: str = "squared_error",
        huber_threshold: float = 0.5,
        power: float = 1.5,
        quantile: float = 0.5,
        encoder: TableEncoder | None = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.smoothing = smoothing
        self.degree = degree
        self.interactions = interactions
        self.max_interactions = max_interactions
        self.rank = rank
        self.coordinates = coordinates
        self.monotonic = monotonic
        self.cyclic = cyclic
        self.special = special
        self.bins = bins
        self.ordered = ordered
        self.date_order = date_order
        self.loss = loss
        self.huber_threshold = huber_threshold
        self.power = power
        self.quantile = quantile
        self.encoder = encoder
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        """As `QuadraticGAMClassifier.fit`. `exposure` is as for `QuadraticRegressor.fit`."""
        return TableModel.fit(
            self, X, y, sample_weight, groups=groups, exposure=exposure, offset=offset
        )
