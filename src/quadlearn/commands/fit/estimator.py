"""From the user's settings to an estimator, and from a fitted one back to its settings."""

from dataclasses import asdict
from typing import Any

from quadlearn.commands.fit.options import ModelOptions
from quadlearn.design.whitening import WhiteningRule
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.fitting.defaults import whitening_at
from quadlearn.problem.losses import loss_class
from quadlearn.tables.labelled import LabelledTable
from quadlearn.tables.options import TargetKind


def table_model(data: LabelledTable, estimator: Any) -> TableModel:
    return TableModel(estimator, encoder=TableEncoder(**data.encoder_settings))


def make_estimator(
    options: ModelOptions, task: TargetKind, seed: int, *, sparse: bool, streamed: bool = False
) -> Any:
    """A search over whatever `options` leave open, or a single estimator."""
    classifies = task == "classification"
    if options.loss is not None and classifies != loss_class(options.loss).classifies:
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
    return estimator.set_params(preprocess=_whitener(estimator, options.whitening, sparse))


def _whitener(estimator: Any, strength: float | None, sparse: bool) -> Any:
    """The one that the search would use, so that the settings it prints can be pinned."""
    if strength and sparse:
        raise ValueError(f"--whitening {strength:g} would make sparse rows dense. Only 0 applies.")
    penalty = estimator.penalty if estimator.degree == 2 else "nuclear"
    # Only the fit knows if the rows are too large to whiten. The Frobenius norm refuses those.
    if strength is None and penalty == "nuclear":
        return "auto"
    return Whitener(**asdict(whitening_at(strength and float(strength), sparse, penalty)))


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
    options: ModelOptions, task: TargetKind, seed: int, *, sparse: bool, streamed: bool = False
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
    return make_estimator(plain, task, seed, sparse=sparse)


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
        "whitening": _strength(best),
        "rank": best.rank,
    }


def _strength(fitted: Any) -> float:
    if isinstance(fitted.preprocess, Whitener):
        return fitted.preprocess.strength
    return WhiteningRule.strength if len(fitted._model.features.whitening.basis) else 0.0


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
