"""From the user's settings to an estimator, and from a fitted one back to its settings."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from quadlearn.columns.inference import why_not_a_gam
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.gam.estimators import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.io.labelled import LabelledTable
from quadlearn.io.options import TargetKind
from quadlearn.io.table import Table
from quadlearn.optim.design.whitening import MOST_WHITENED_COLUMNS, WhiteningRule
from quadlearn.optim.fitting.defaults import whitening_at
from quadlearn.optim.problem.losses import loss_class
from quadlearn.parameters import given


def table_model(data: LabelledTable, estimator: Any) -> TableModel:
    return TableModel(estimator, encoder=TableEncoder(**data.encoder_settings))


@dataclass(frozen=True)
class Situation:
    """What, beside the flags, decides the estimator."""

    task: TargetKind
    seed: int
    shape: tuple[int, int]
    sparse: bool
    streamed: bool = False
    forward: bool = False
    """Whether a search must score later rows than it fits."""
    date_order: str | None = None


def fits_gam(options: ModelOptions, table: Table, others: int, notes: list[str]) -> bool:
    """Whether to fit the GAM to a table, of whose columns `others` are no features."""
    if (wanted := options.wants_curves()) is not None:
        if not wanted and options.degree == 1 and options.curves is None:
            notes.append("--degree 1 fits straight lines. For curves with no pairs, add --curves.")
        return wanted
    if reason := why_not_a_gam(table, others):
        notes.append(f"Fitted the plain model, since the GAM does not take {reason}.")
    return reason is None


def make_estimator(options: ModelOptions, at: Situation, *, gam: bool = False) -> Any:
    """A search over whatever `options` leave open, or a single estimator."""
    task, seed = at.task, at.seed
    classifies = task == "classification"
    if options.loss is not None and classifies != loss_class(options.loss).classifies:
        raise ValueError(f"--loss {options.loss} does not suit {task}. Change it, or give --task.")
    if options.class_weight is not None and not classifies:
        raise ValueError("--class-weight does not suit regression. Drop it, or give --task.")
    shared = given(
        loss=options.loss,
        quantile=options.quantile,
        power=options.power,
        class_weight=options.class_weight,
        tol=options.tol,
        random_state=seed,
    )
    folds = given(cv="forward" if at.forward else None)
    if gam:
        settings = given(
            penalty=options.penalty,
            alpha=options.strength,
            smoothing=options.smoothing,
            degree=options.degree,
            interactions=options.interactions,
            max_interactions=options.max_interactions,
            max_time=options.max_time,
            n_jobs=options.jobs,
            loss=None if classifies or options.loss else "auto",
            **options.shapes(at.date_order),
        )
        return (QuadraticGAMClassifier if classifies else QuadraticGAMRegressor)(
            **shared, **settings, **folds
        )
    if options.searches(streamed=at.streamed):
        search = QuadraticClassifierCV if classifies else QuadraticRegressorCV
        return search(**shared, **_search_settings(options), **folds)
    pinned = given(
        penalty=options.penalty,
        alpha=options.strength,
        radius=options.radius,
        degree=options.degree,
        rank=options.rank,
    )
    estimator = (QuadraticClassifier if classifies else QuadraticRegressor)(**shared, **pinned)
    return estimator.set_params(preprocess=_whitener(estimator, options, at))


def _whitener(estimator: Any, options: ModelOptions, at: Situation) -> Any:
    """The one that the search would use, so that the settings it prints can be pinned."""
    sparse, (n_rows, n_columns), strength = at.sparse, at.shape, options.whitening
    if strength and sparse:
        raise ValueError(f"--whitening {strength:g} would make sparse rows dense. Only 0 applies.")
    penalty = estimator.penalty if estimator.degree == 2 else "nuclear"
    # Only the fit knows if the encoded rows are too large to whiten.
    widest = n_columns * (TableEncoder().max_categories + 2)
    if (
        strength is None
        and options.n_components is None
        and penalty == "nuclear"
        and not sparse
        and min(n_rows, widest) > MOST_WHITENED_COLUMNS
    ):
        return "auto"
    rule = whitening_at(strength and float(strength), sparse, penalty)
    return Whitener(**asdict(replace(rule, n_components=options.n_components)))


def _search_settings(options: ModelOptions) -> dict[str, Any]:
    penalties: tuple[str, ...] | None = None
    if options.degree == 1:
        penalties = ("linear",)
    elif options.penalty is not None:
        penalties = (options.penalty,)
    elif options.degree == 2 or options.rank is not None:
        penalties = ("nuclear",) if options.rank else ("nuclear", "frobenius")
    return given(
        penalties=penalties,
        whitenings=None if options.whitening is None else (options.whitening,),
        n_components=None if options.components is None else (options.n_components,),
        ranks=None if options.rank is None else (options.rank,),
        max_time=options.max_time,
        n_jobs=options.jobs,
    )


def make_linear_baseline(options: ModelOptions, at: Situation, *, gam: bool) -> Any:
    """The linear model to compare with. If the other is tuned, so is this one's alpha."""
    tuned = not at.streamed and (gam or options.searches())
    plain = ModelOptions(
        loss=options.loss,
        quantile=options.quantile,
        power=options.power,
        class_weight=options.class_weight,
        degree=1,
        whitening=0 if tuned else None,
        search=tuned,
        max_time=options.max_time if tuned else None,
    )
    return make_estimator(plain, at)


def chosen_settings(model: TableModel) -> dict[str, Any]:
    """The settings of the fitted model, under the names of the flags that would pin them."""
    own, is_gam = model._settings, model._model.schema.is_gam
    name = {"quantile": "quantile", "tweedie": "power"}.get(own["loss"])
    return {
        "searched": _is_tuned(model) if is_gam else hasattr(model, "n_splits_"),
        "curves": is_gam,
        "degree": own["degree"],
        "penalty": None if own["degree"] == 1 else own["penalty"],
        "loss": own["loss"],
        "alpha": model.alpha_ if own.get("radius") is None else None,
        "smoothing": getattr(model, "smoothing_", None),
        "radius": own.get("radius"),
        "whitening": model.best_params_["whitening"] if is_gam else _strength(model),
        **given(components=model._model.low_rank.features.n_axes),
        "rank": own["rank"],
        **({} if name is None else {name: own[name]}),
    }


def _is_tuned(model: TableModel) -> bool:
    """Whether the GAM had a strength left to choose."""
    gam = model if model._inner is None else model._inner
    return "auto" in (gam.smoothing, *(gam.alpha, gam.penalty) * (gam.degree != 1))


def _strength(model: TableModel) -> float:
    if isinstance(preprocess := model._settings["preprocess"], Whitener):
        return preprocess.strength
    whitening = model._model.low_rank.features.whitening
    return WhiteningRule.strength if whitening and len(whitening.basis) else 0.0
