"""From the user's settings to an estimator, and from a fitted one back to its settings."""

from typing import Any

from scipy.sparse import issparse

from quadlearn.commands.fit.options import ModelOptions
from quadlearn.commands.fit.split import Split
from quadlearn.design.whitening import MOST_WHITENED_COLUMNS
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
from quadlearn.estimators.whitener import Whitener
from quadlearn.search.candidates import Family

_REGRESSION_LOSSES = ("squared_error", "huber")


def make_estimator(
    options: ModelOptions, split: Split, seed: int, *, streamed: bool = False
) -> Any:
    """A search over whatever `options` leave open, or a single estimator."""
    task = split.task
    classifies = task == "classification"
    if options.loss is not None and classifies == (options.loss in _REGRESSION_LOSSES):
        raise ValueError(f"--loss {options.loss} does not suit {task}. Change it, or give --task.")
    if options.class_weight is not None and not classifies:
        raise ValueError("--class-weight does not suit regression. Drop it, or give --task.")
    shared = _given(
        loss=options.loss, class_weight=options.class_weight, tol=options.tol, random_state=seed
    )
    if options.searches(streamed=streamed):
        search = QuadraticClassifierCV if classifies else QuadraticRegressorCV
        return search(**shared, **_search_settings(options))
    pinned = _given(
        penalty=options.penalty,
        alpha=options.strength,
        radius=options.radius,
        degree=options.degree,
        rank=options.rank,
    )
    estimator = (QuadraticClassifier if classifies else QuadraticRegressor)(**shared, **pinned)
    return estimator.set_params(preprocess=_whitener(estimator, options.whitening, split))


def _whitener(estimator: Any, strength: float | None, split: Split) -> Any:
    """The one that the search would use, so that the settings it prints can be pinned."""
    X = split.training.X
    if strength is None:
        strength = 0 if issparse(X) or min(X.shape) > MOST_WHITENED_COLUMNS else Whitener().strength
    elif strength and issparse(X):
        raise ValueError(f"--whitening {strength:g} would make sparse rows dense. Only 0 applies.")
    family = Family(estimator.penalty if estimator.degree == 2 else "nuclear", float(strength))
    return family.estimator(estimator, issparse(X)).preprocess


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


def make_linear_baseline(
    options: ModelOptions, split: Split, seed: int, *, streamed: bool = False
) -> Any:
    """The linear model to compare with. If the other is tuned, so is this one's alpha."""
    tuned = options.searches(streamed=streamed)
    plain = ModelOptions(
        loss=options.loss,
        class_weight=options.class_weight,
        degree=1,
        whitening=0 if tuned else None,
        search=tuned,
        max_time=options.max_time,
    )
    return make_estimator(plain, split, seed)


def chosen_settings(estimator: Any) -> dict[str, Any]:
    """The settings of the fitted model, under the names of the flags that would pin them."""
    best = getattr(estimator, "best_estimator_", estimator)
    return {
        "searched": best is not estimator,
        "degree": best.degree,
        "penalty": None if best.degree == 1 else best.penalty,
        "loss": best.loss,
        "alpha": best.alpha_ if best.radius is None else None,
        "radius": best.radius,
        "whitening": best.preprocess.strength,
        "rank": best.rank,
    }


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
