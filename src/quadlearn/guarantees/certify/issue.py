"""Fit a model and bound its loss on new rows."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from quadlearn.bounds.certificate import METHODS, Certificate
from quadlearn.bounds.disagreement import disagreement_bound
from quadlearn.estimators.offsets import checked_exposure, checked_offset
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify import duplicates, refusals
from quadlearn.guarantees.certify.holdout import Findings, examine
from quadlearn.guarantees.certify.plan import make_plan, observe
from quadlearn.guarantees.certify.record import ONE_ATTEMPT, UNLABELED, VOUCHED, Scope, record
from quadlearn.guarantees.certify.uniform import check_covered, refit_and_bound
from quadlearn.guarantees.promises import BY_CLASS, Promises, check_promises
from quadlearn.guarantees.splitting import count_rows, one_of_each, split_rows, take_rows
from quadlearn.io.batches import Batch
from quadlearn.io.labelled import row_labels
from quadlearn.io.targets import usual_positive
from quadlearn.linalg.arrays import beside, to_host
from quadlearn.linalg.streams import stream
from quadlearn.parameters import check_probability

Method = Literal["holdout", "disagreement", "pac_bayes", "margin"]

TEST_SIZES = {"holdout": 0.2, "disagreement": 0.2, "pac_bayes": 0.5, "margin": 0.8}
# `certify_fitted` has no training rows, and plans on this share of its own if they are this many.
_PLANNING_SHARE, _PLANNING_ROWS = 0.25, 400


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
    groups: Any = None,
    coverage: float | None = None,
    by: Any = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    positive: Any = None,
    exposure: Any = None,
    offset: Any = None,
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
        Bounds a regression's squared error, with predictions and targets clipped to it. It must
        come from knowledge of the target, not from `y`. A regression needs this or `coverage`.
    random_state : int, Generator or None
        Seeds the split. Trying several seeds and keeping the best bound voids it.
    sample_weight : None
        Weights are refused, since no bound here covers them.
    groups : array-like of shape (n,), optional
        Rows of one group, such as a patient, stay together in the split and in a search's folds.
        The certificate is then about a random row of a new group, and `test_size` is of groups.
    coverage : float, optional
        Give the model `predict_interval` or `predict_set`, which hold this share of new targets.
    by : "class", str or array-like, optional
        The coverage then also holds within each class, or each value of this column or array.
    min_recall, min_precision : float, optional
        For two classes: set the model's threshold so that this is guaranteed of the `positive` one.
    positive : label, optional
        By default the second class, unless the labels are words and the first is under 40% of `y`.
    exposure, offset : array-like of shape (n,), optional
        As for `QuadraticRegressor.fit`. These last eight need ``method="holdout"``.

    Returns
    -------
    Certificate
        Its ``model`` is the fitted model that the bound is about. One of this library's estimators
        also keeps it as ``certificate_``, which `save` stores and any change removes. Another
        library's model is wrapped if it must gain a threshold, intervals or sets.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from quadlearn import QuadraticClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> certificate = certify(QuadraticClassifier(), X, y)
    >>> certificate.bound < 0.12, certificate.n_rows
    (True, 114)
    """
    promises = Promises(
        coverage=coverage,
        by=_by_name(by),
        min_recall=min_recall,
        min_precision=min_precision,
        positive=positive,
    )
    given = Batch(X, y, sample_weight, offset, groups, exposures=exposure)
    rows, y_range = _checked(estimator, given, delta, y_range, promises)
    y, groups = rows.y, rows.groups
    # Rows are compared and counted on the host. Only the fit needs their device.
    placed, X, unlabeled = X, to_host(X), to_host(unlabeled)
    check_promises(promises, len(set(y.tolist())) if is_classifier(estimator) else None, estimator)
    plain = not promises.count and groups is None and not rows.offset_arguments
    _check_method(method, unlabeled, regression=not is_classifier(estimator), plain=plain)
    if getattr(estimator, "edits_", None):
        raise ValueError(
            "certify fits a new model, which would lose the edits. Use certify_fitted."
        )
    model, values = clone(estimator), _by_values(by, X, y)
    refusals.check_fresh(estimator, model)
    rng = stream("split", random_state)
    test_size = TEST_SIZES[method] if test_size is None else test_size
    train, test = split_rows(len(y), test_size, rng, groups)
    if method in ("pac_bayes", "margin"):
        check_covered(model, method, y)
    if is_classifier(model) and np.all(y[train] == y[train[0]]) and np.any(y != y[0]):
        raise ValueError(
            f"The {len(train):,} rows that are left to fit on hold only one class. Lower test_size."
        )
    caveats = () if unlabeled is None else duplicates.unlabeled_caveats(X, unlabeled)
    X_train, assumptions = take_rows(X, train), [ONE_ATTEMPT]
    model.fit(beside(X_train, placed), y[train], **_fit_arguments(model, rows[train]))
    refusals.warn_of_batch_steps(model, X)
    repeats = duplicates.repeats_in(
        X, groups, duplicates.encoded_keys(model, X), rows.total_offsets
    )
    caveats = (*duplicates.copies_caveats(repeats), *caveats)
    scope = Scope(n_groups=_count(rows[test].groups), caveats=caveats)
    if method == "holdout":
        planned = replace(rows[train], X=X_train)
        plan = make_plan(model, planned, promises, scope.n_groups or len(test), delta)
        held = observe(model, plan, replace(rows[test], X=take_rows(X, test)))
        held = replace(held, by=None if values is None else values[test])
        found = examine(model, plan, held, delta, y_range)
    elif method == "disagreement":
        duplicates.refuse_encoded_copies(model, X, unlabeled)
        partial, model = model, clone(estimator).fit(placed, y)
        errors = _differences(partial.predict(take_rows(X, test)), y[test])
        differing = _differences(partial.predict(unlabeled), model.predict(unlabeled))
        bound = disagreement_bound(errors, len(test), differing, count_rows(unlabeled), delta)
        found = Findings(bound)
        assumptions.append(UNLABELED)
    else:
        found = Findings(refit_and_bound(model, X, y, test, method, delta, y_range, rng))
    return record(
        model,
        found,
        scope,
        method=method,
        delta=delta,
        y=y[one_of_each(groups, len(y))],
        n_rows=len(test),
        y_range=y_range,
        assumptions=assumptions,
        X=X,
    )


def certify_fitted(
    model: Any,
    X_test: Any,
    y_test: Any,
    delta: float = 0.05,
    *,
    y_range: tuple[float, float] | None = None,
    sample_weight: None = None,
    groups: Any = None,
    coverage: float | None = None,
    by: Any = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    positive: Any = None,
    exposure: Any = None,
    offset: Any = None,
) -> Certificate:
    """Give the hold-out bound for a fitted model, on rows that you vouch are new to it.

    Parameters
    ----------
    model : fitted classifier or regressor
        One of this library's estimators keeps the result as ``certificate_``.
    X_test : array-like, data frame or sparse matrix of shape (n, ...)
        An independent, unstratified sample with no part in fitting, tuning or choosing `model`.
    y_test : array-like of shape (n,)
    exposure, offset
        As for the model's `predict`.
    delta, y_range, sample_weight, groups, coverage, by, min_recall, min_precision, positive
        As in `certify`. A quarter of the rows go to choosing the thresholds to test for a
        precision or, from 400 rows, to learning how wide each row's interval should be.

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
    promises = Promises(
        coverage=coverage,
        by=_by_name(by),
        min_recall=min_recall,
        min_precision=min_precision,
        positive=positive,
    )
    given = Batch(X_test, y_test, sample_weight, offset, groups, exposures=exposure)
    rows, y_range = _checked(model, given, delta, y_range, promises)
    y, groups = rows.y, rows.groups
    X_test = to_host(X_test)
    check_is_fitted(model)
    check_promises(promises, len(model.classes_) if is_classifier(model) else None, model)
    if is_classifier(model) and set(model.classes_).isdisjoint(y):
        raise ValueError(
            f"None of the labels, such as {y[:1].tolist()[0]!r}, is one of the model's classes, "
            f"such as {np.asarray(model.classes_).tolist()[0]!r}."
        )
    keys, values = duplicates.encoded_keys(model, X_test), _by_values(by, X_test, y)
    caveats = duplicates.copies_caveats(
        duplicates.repeats_in(X_test, groups, keys, rows.total_offsets)
    )
    refusals.warn_of_batch_steps(model, X_test)
    test, planning = np.arange(len(y)), np.arange(0)
    has_intervals = coverage and not is_classifier(model)
    if min_precision or (has_intervals and (_count(groups) or len(y)) >= _PLANNING_ROWS):
        test, planning = split_rows(len(y), _PLANNING_SHARE, stream("split"), groups)
    elif is_classifier(model) and positive is None:  # It must not depend on the certified rows.
        usual = usual_positive(np.asarray(model.classes_))
        if min_recall and usual is None:
            raise ValueError("Say which class min_recall is about, with positive=.")
        if len(model.classes_) == 2:
            promises = replace(promises, positive=model.classes_[1 if usual is None else usual])
    scope = Scope(n_groups=_count(rows[test].groups), caveats=caveats)
    planned = replace(rows[planning], X=take_rows(X_test, planning) if len(planning) else None)
    plan = make_plan(model, planned, promises, scope.n_groups or len(test), delta)
    X_test = take_rows(X_test, test) if len(planning) else X_test
    held = observe(model, plan, replace(rows[test], X=X_test))
    held = replace(held, by=None if values is None else values[test])
    found = examine(model, plan, held, delta, y_range)
    return record(
        model,
        found,
        scope,
        delta=delta,
        y=y[one_of_each(groups, len(y))],
        n_rows=len(test),
        y_range=y_range,
        assumptions=[VOUCHED],
        X=X_test,
    )


def _checked(
    model: Any, given: Batch, delta: float, y_range: Any, promises: Promises
) -> tuple[Batch, tuple[float, float] | None]:
    """The batch that comes back has no `X`, since a frame's rows cannot be taken by indexing."""
    check_probability("delta", delta)
    refusals.refuse_weights(given.weights)
    y_range = refusals.check_task(model, y_range, promises.coverage)
    y = refusals.check_targets(given.X, given.y, numeric=not is_classifier(model))
    offsets, groups = (
        checked_offset(given.offsets, len(y)),
        refusals.check_groups(given.groups, len(y)),
    )
    exposures = checked_exposure(given.exposures, len(y))
    return Batch(None, y, None, offsets, groups, exposures=exposures), y_range


def _fit_arguments(model: Any, rows: Batch) -> dict[str, Any]:
    """Groups go only to a search that takes them. The certificate holds either way."""
    is_routed, step, last = get_config()["enable_metadata_routing"], "", model
    while isinstance(last, Pipeline) or type(last) is TableModel:
        name, last = last.steps[-1] if isinstance(last, Pipeline) else ("", last.estimator)
        step += f"{name}__" * bool(name and not is_routed)
    given = rows.offset_arguments
    splits_groups = get_routing_for_object(getattr(last, "cv", None)).consumes("split", ["groups"])
    takes_groups = splits_groups or has_fit_parameter(last, "groups")
    if is_routed and isinstance(model, Pipeline):
        takes_groups = get_routing_for_object(model).consumes("fit", ["groups"])
    if takes_groups and rows.groups is not None:
        given["groups"] = rows.groups
    return {step + name: values for name, values in given.items()}


def _by_name(by: Any) -> str | None:
    return by if isinstance(by, str | None) else "group"


def _by_values(by: Any, X: Any, y: Any) -> Any:
    return None if by is None else y if _by_name(by) == BY_CLASS else row_labels(by, X, len(y))


def _count(groups: Any) -> int | None:
    return None if groups is None else len(np.unique(groups))


def _differences(predicted: Any, labels: Any) -> int:
    return int(np.count_nonzero(column_or_1d(predicted) != column_or_1d(labels)))


def _check_method(method: str, unlabeled: Any, *, regression: bool, plain: bool) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")
    if method != "holdout" and not plain:
        raise ValueError(
            f'Groups, an exposure, a coverage and a threshold need "holdout", not "{method}". '
            "So does an offset."
        )
    if regression and method in ("disagreement", "pac_bayes"):
        raise ValueError(f'"{method}" covers classifiers only. Use "holdout" or "margin".')
    if method == "disagreement" and (unlabeled is None or count_rows(unlabeled) == 0):
        raise ValueError(
            '"disagreement" needs unlabeled rows: fresh ones, from the same source, that neither '
            'fit will see. Without them, use "holdout".'
        )
    if method != "disagreement" and unlabeled is not None:
        raise ValueError(f'Only "disagreement" uses unlabeled rows, and the method is "{method}".')
