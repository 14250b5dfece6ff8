"""Fit a model and bound its loss on new rows."""

from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from quadlearn.bounds.certificate import METHODS, Certificate
from quadlearn.bounds.result import RiskBound
from quadlearn.guarantees.certify.duplicates import refuse_encoded_copies, warn_of_duplicates
from quadlearn.guarantees.certify.holdout import bound_by_disagreement, bound_by_holdout
from quadlearn.guarantees.certify.refusals import (
    check_fresh,
    check_targets,
    check_task,
    is_own,
    refuse_weights,
    warn_of_batch_steps,
)
from quadlearn.guarantees.certify.uniform import check_covered, refit_and_bound
from quadlearn.guarantees.splitting import count_rows, split_rows, take_rows
from quadlearn.parameters import check_probability

Method = Literal["holdout", "disagreement", "pac_bayes", "margin"]

TEST_SIZES = {"holdout": 0.2, "disagreement": 0.2, "pac_bayes": 0.5, "margin": 0.8}
_INDEPENDENT = "The rows are independent, and new rows come from the same distribution."
_ONE_ATTEMPT = (
    "The settings, the method and the seed were not chosen by looking at results on these rows."
)
_UNLABELED = "The unlabelled rows are a fresh sample from that distribution."
_VOUCHED = "These rows had no part in fitting, tuning or choosing the model."
_RANGE = "The clipping range was not taken from these rows."


def certify(
    estimator: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    method: Method = "holdout",
    *,
    test_size: float | None = None,
    unlabeled: Any = None,
    y_range: tuple[float, float] | None = None,
    random_state: int | np.random.Generator | None = 0,
    sample_weight: None = None,
) -> Certificate:
    """Fit a clone of `estimator`, and bound its loss on new rows.

    The rows are split at random, unstratified, so that whitening, encoding and tuning never see
    the rows that certify them. Put every step that learns from data inside `estimator`.

    Parameters
    ----------
    estimator : classifier or regressor
        Unfitted, with no frozen step. It is not changed.
    X : array-like, data frame or sparse matrix of shape (n, ...)
    y : array-like of shape (n,)
    delta : float
        The probability that the bound is wrong.
    method : {"holdout", "disagreement", "pac_bayes", "margin"}
        ``"holdout"`` is the tightest, takes any estimator, and is about a model that was denied
        the certified rows. The others are about a model fitted on all rows. ``"disagreement"``
        takes any classifier and needs `unlabeled`. ``"pac_bayes"`` (two classes) and ``"margin"``
        take this library's estimators, alone or at the end of a pipeline; they keep the
        preprocessing and the tuned settings from the uncertified rows.
    test_size : float or int, optional
        The share, or the number, of rows to certify on. The default is 0.2, but 0.5 for
        ``"pac_bayes"`` and 0.8 for ``"margin"``.
    unlabeled : like `X`, optional
        Fresh rows without labels, for ``"disagreement"``.
    y_range : (float, float), optional
        Required for regression: predictions and targets are clipped to it. It must come from
        knowledge of the target, not from `y`.
    random_state : int, Generator or None
        Seeds the split. Trying several seeds and keeping the best bound voids it.
    sample_weight : None
        Weights are refused, since no bound here covers them.

    Returns
    -------
    Certificate
        Its ``model`` is the fitted model that the bound is about. One of this library's estimators
        also keeps it as ``certificate_``, which `save` stores and a later ``fit`` removes.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from quadlearn import QuadraticClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> certificate = certify(QuadraticClassifier(), X, y)
    >>> certificate.bound < 0.12, certificate.n_rows
    (True, 114)
    """
    check_probability("delta", delta)
    refuse_weights(sample_weight)
    y_range = check_task(estimator, y_range)
    y = check_targets(X, y, numeric=y_range is not None)
    _check_method(method, unlabeled, regression=y_range is not None)
    model = clone(estimator)
    check_fresh(estimator, model)
    rng = np.random.default_rng(random_state)
    train, test = split_rows(len(y), TEST_SIZES[method] if test_size is None else test_size, rng)
    if method in ("pac_bayes", "margin"):
        check_covered(model, method, y)
    if y_range is None and np.all(y[train] == y[train[0]]) and np.any(y != y[0]):
        raise ValueError(
            f"The {len(train):,} rows that are left to fit on hold only one class. Lower test_size."
        )
    warn_of_duplicates(X, unlabeled)

    model.fit(take_rows(X, train), y[train])
    warn_of_batch_steps(model, X)
    assumptions = [_INDEPENDENT, _ONE_ATTEMPT]
    if method == "holdout":
        bound = bound_by_holdout(model.predict(take_rows(X, test)), y[test], delta, y_range)
    elif method == "disagreement":
        refuse_encoded_copies(model, X, unlabeled)
        partial, model = model, clone(estimator).fit(X, y)
        bound = bound_by_disagreement(model, partial, take_rows(X, test), y[test], unlabeled, delta)
        assumptions.append(_UNLABELED)
    else:
        bound = refit_and_bound(model, X, y, test, method, delta, y_range, rng)
    return _issue(model, bound, method, delta, y, len(test), y_range, assumptions)


def certify_fitted(
    model: Any,
    X_test: Any,
    y_test: Any,
    delta: float = 0.05,
    *,
    y_range: tuple[float, float] | None = None,
    sample_weight: None = None,
) -> Certificate:
    """Give the hold-out bound for a fitted model, on rows that you vouch are new to it.

    Parameters
    ----------
    model : fitted classifier or regressor
        One of this library's estimators keeps the result as ``certificate_``.
    X_test : array-like, data frame or sparse matrix of shape (n, ...)
        An independent, unstratified sample with no part in fitting, tuning or choosing `model`.
    y_test : array-like of shape (n,)
    delta, y_range, sample_weight
        As in `certify`.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn.svm import SVC
    >>> X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    >>> certify_fitted(SVC().fit(X, y), X_test, y_test).summary()
    'With 95% confidence, this model is wrong on at most 2.03% of new rows.'
    """
    check_probability("delta", delta)
    refuse_weights(sample_weight)
    y_range = check_task(model, y_range)
    check_is_fitted(model)
    y = check_targets(X_test, y_test, numeric=y_range is not None)
    if y_range is None and set(model.classes_).isdisjoint(y):
        raise ValueError(
            f"None of the labels, such as {y[:1].tolist()[0]!r}, is one of the model's classes, "
            f"such as {np.asarray(model.classes_).tolist()[0]!r}."
        )
    warn_of_duplicates(X_test)
    warn_of_batch_steps(model, X_test)
    return certify_predictions(model, model.predict(X_test), y, delta, y_range)


def certify_predictions(
    model: Any,
    predictions: Any,
    y: NDArray[Any],
    delta: float = 0.05,
    y_range: tuple[float, float] | None = None,
) -> Certificate:
    """Give the hold-out certificate from `model`'s predictions on rows that it never saw."""
    bound = bound_by_holdout(predictions, y, delta, y_range)
    return _issue(model, bound, "holdout", delta, y, len(y), y_range, [_INDEPENDENT, _VOUCHED])


def _check_method(method: str, unlabeled: Any, *, regression: bool) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")
    if regression and method in ("disagreement", "pac_bayes"):
        raise ValueError(f'"{method}" covers classifiers only. Use "holdout" or "margin".')
    if method == "disagreement" and (unlabeled is None or count_rows(unlabeled) == 0):
        raise ValueError(
            '"disagreement" needs unlabeled rows: fresh ones, from the same source, that neither '
            'fit will see. Without them, use "holdout".'
        )
    if method != "disagreement" and unlabeled is not None:
        raise ValueError(f'Only "disagreement" uses unlabeled rows, and the method is "{method}".')


def _issue(
    model: Any,
    bound: RiskBound,
    method: str,
    delta: float,
    y: NDArray[Any],
    n_rows: int,
    y_range: tuple[float, float] | None,
    assumptions: list[str],
) -> Certificate:
    details = dict(bound.details)
    if y_range is None:
        ceiling, baseline = 1.0, 1 - max(Counter(y.tolist()).values()) / len(y)
    else:
        ceiling, baseline = (y_range[1] - y_range[0]) ** 2, float(np.clip(y, *y_range).var())
        details |= {"y_min": y_range[0], "y_max": y_range[1]}
        assumptions = [*assumptions, _RANGE]
    certificate = Certificate(
        bound=min(bound.value, ceiling),
        delta=float(delta),
        method=method,
        loss="error" if y_range is None else "clipped_squared_error",
        n_rows=n_rows,
        baseline=baseline,
        terms=bound.terms,
        details=details,
        assumptions=tuple(assumptions),
        model=model,
    )
    # Another library's fit would not remove the attribute, and it would outlive its truth.
    if is_own(model):
        model.certificate_ = certificate
    return certificate
