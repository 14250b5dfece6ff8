"""From the user's settings to an estimator, and from a fitted one back to its settings."""

from typing import Any

from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.whitener import Whitener
from quadlearn.io.tables.options import Task
from quadlearn.workflows.fit_options import ModelOptions

_REGRESSION_LOSSES = ("squared_error", "huber")


def make_estimator(options: ModelOptions, task: Task, seed: int, *, streamed: bool = False) -> Any:
    """A search over whatever `options` leave open, or a single estimator."""
    classifies = task == "classification"
    if options.loss is not None and classifies == (options.loss in _REGRESSION_LOSSES):
        raise ValueError(f"--loss {options.loss} does not suit {task}. Change it, or give --task.")
    if options.class_weight is not None and not classifies:
        raise ValueError("--class-weight does not suit regression. Drop it, or give --task.")
    shared = _given(
        loss=options.loss, class_weight=options.class_weight, tol=options.tol, random_state=seed
    )
    if options.searches(streamed=streamed):
        from quadlearn.estimators.search.estimators import (
            QuadraticClassifierCV,
            QuadraticRegressorCV,
        )

        search = QuadraticClassifierCV if classifies else QuadraticRegressorCV
        return search(**shared, **_search_settings(options))
    whitener = None if options.whitening is None else Whitener(strength=options.whitening)
    pinned = _given(
        penalty=options.penalty,
        alpha=options.strength,
        radius=options.radius,
        degree=options.degree,
        rank=options.rank,
        preprocess=whitener,
    )
    return (QuadraticClassifier if classifies else QuadraticRegressor)(**shared, **pinned)


def _search_settings(options: ModelOptions) -> dict[str, Any]:
    penalties: tuple[str, ...] | None = None
    if options.degree == 1:
        penalties = ("linear",)
    elif options.penalty is not None:
        penalties = (options.penalty,)
    elif options.degree == 2 or options.rank is not None:
        penalties = ("nuclear",) if options.rank else ("nuclear", "frobenius")
    return _given(
        penalties=penalties,
        whitenings=None if options.whitening is None else (options.whitening,),
        ranks=None if options.rank is None else (options.rank,),
        max_time=options.max_time,
        n_jobs=options.jobs,
    )


def make_linear_baseline(options: ModelOptions, task: Task, seed: int) -> Any:
    """The linear model to compare with: the same loss and weights, and default settings."""
    plain = ModelOptions(
        loss=options.loss, class_weight=options.class_weight, degree=1, search=False
    )
    return make_estimator(plain, task, seed)


def chosen_settings(estimator: Any) -> dict[str, Any]:
    """The settings of the fitted model, under the names of the flags that would pin them."""
    best = getattr(estimator, "best_estimator_", estimator)
    whitener = best.preprocess if isinstance(best.preprocess, Whitener) else Whitener()
    return {
        "searched": best is not estimator,
        "degree": best.degree,
        "penalty": None if best.degree == 1 else best.penalty,
        "loss": best.loss,
        "alpha": best.alpha_ if best.radius is None else None,
        "radius": best.radius,
        "whitening": 0.0 if best.preprocess is None else whitener.strength,
        "rank": best.rank,
    }


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
