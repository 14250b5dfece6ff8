"""Fit the training rows, and say how good the model is on the held-out ones."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.dimension import intrinsic_dimension
from quadlearn.columns.suspicions import warn_of_leaks
from quadlearn.commands.applying import ONE_OFFSET, SHIFTED, has_class_weights
from quadlearn.commands.fit.estimator import (
    Situation,
    chosen_settings,
    make_estimator,
    make_linear_baseline,
)
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.commands.fit.result import FitResult
from quadlearn.commands.fit.split import Shapes, Split
from quadlearn.estimators.fitted import on_positions
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.duplicates import copies_caveats
from quadlearn.guarantees.certify.holdout import examine, thresholded
from quadlearn.guarantees.certify.plan import HeldOut, Plan, make_plan, observe
from quadlearn.guarantees.certify.record import VOUCHED, Scope, record
from quadlearn.guarantees.certify.thresholds import TooFewRowsError
from quadlearn.guarantees.certify.trends import trending_dates
from quadlearn.guarantees.promises import BY_CLASS, Promises, check_promises
from quadlearn.guarantees.splitting import one_of_each
from quadlearn.io.batches import Batch
from quadlearn.io.labelled import row_labels
from quadlearn.io.targets import find_class
from quadlearn.io.text import Assumed, quoted
from quadlearn.model.term_model import TermModel
from quadlearn.validation.observed import Reservoir, class_places, column_bins, observe_rows
from quadlearn.validation.records import Validation
from quadlearn.validation.scores import classification_scores, regression_scores
from quadlearn.validation.summary import summarise

TEST_SIZE = 0.2
COVERAGE = 0.9
_DIMENSION_CELLS = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asks of a fit."""

    options: ModelOptions
    promises: Promises
    seed: int = 0
    delta: float = 0.05
    date_order: str | None = None
    refit: bool = False


def assess(
    make_split: Callable[[float, Shapes], Split],
    request: Request,
    notes: list[str],
    *,
    gam: bool,
    streamed: bool,
) -> FitResult:
    started, options = time.perf_counter(), request.options
    shapes = options.shapes(request.date_order) if gam else None
    split = make_split(TEST_SIZE, shapes)
    if split.task == "classification":
        given, options = (
            options,
            options.speaking_of(
                np.unique(split.sample.y), request.promises.positive, split.origin, notes
            ),
        )
        if options is not given:
            split = make_split(TEST_SIZE, shapes := options.shapes(request.date_order))
    shape, sparse = (split.rows, split.shown.shape[1]), split.shown.matrix is not None
    at = Situation(
        split.task,
        request.seed,
        shape,
        sparse,
        streamed,
        split.origin.time is not None,
        request.date_order,
    )
    estimator = make_estimator(options, at, gam=gam)
    promises = _promises(request, split, estimator)
    model = split.fit(estimator)
    fitted, sample = on_positions(model), split.sample
    warn_of_leaks(split.schema, sample.X, sample.y, None, classifies=split.task == "classification")
    plan = make_plan(
        fitted,
        sample,
        promises,
        int(TEST_SIZE * split.rows),
        request.delta,
    )
    held, certificate = _held_out(split, fitted, plan), None
    if promises.by is not None:
        held = replace(held, by=_by_values(promises.by, split, held, streamed))
    if split.origin.time is None and not request.refit:
        certificate = _certify(model, split, plan, held, request, notes)
    if (threshold := model._model.threshold) is not None:
        held = replace(held, predictions=thresholded(fitted.classes_, threshold, held.decisions))

    def scores(own: HeldOut, weights: Any = None) -> dict[str, float]:
        if split.task == "classification":
            return classification_scores(own, fitted.classes_, plan.positive, weights)
        return regression_scores(own, model._settings, weights)

    plain, by_linear = _linear(make_split, split, request, at, gam)
    guess = "majority" if split.task == "classification" else "mean"

    def all_scores(weights: Any) -> dict[str, dict[str, float]]:
        own = scores(held, weights)
        linear = scores(by_linear, weights) if by_linear else dict.fromkeys(own, np.nan)
        guessed = _guessed(sample, held, fitted, None if weights is None else sample.weights)
        return {"model": own, "linear": linear, guess: scores(guessed, weights)}

    baselines = all_scores(None)
    before, after = _dimensions(model._model, plain, sample.X) if by_linear else (None, None)
    result = FitResult(
        model=model,
        task=split.task,
        target=split.origin.target,
        source=split.shown.source,
        rows=split.rows,
        holdout_rows=len(held.y),
        X_holdout=split.shown,
        shown=held if not streamed else observe(fitted, plan, split.shown_encoded),
        positive=plan.positive,
        scores=baselines.pop("model"),
        baselines=baselines,
        weighted=None if held.weights is None else all_scores(held.weights),
        validation=_validated(model, split.shown_encoded, plan.positive),
        certificate=certificate,
        settings=chosen_settings(fitted),
        dimension_before=before,
        dimension_after=after,
        notes=(*split.notes, *notes, *_remarks(split, options, model, fitted)),
        seconds=time.perf_counter() - started,
    )
    if not request.refit:
        return result
    model = make_split(0, shapes).fit(estimator)
    return replace(result, model=model, settings=chosen_settings(model), refitted=True)


def _promises(request: Request, split: Split, estimator: Any) -> Promises:
    """Those that were asked for, checked before the fit. A regression gets intervals unasked."""
    promises, classifies = (
        request.promises.with_target(split.origin.target),
        split.task == "classification",
    )
    if promises.by and not (classifies or promises.coverage):
        promises = replace(promises, coverage=COVERAGE)
    classes = np.unique(split.sample.y) if classifies else None
    if split.origin.offset and classes is not None and len(classes) > 2:
        raise ValueError(ONE_OFFSET)
    check_promises(promises, None if classes is None else len(classes), estimator)
    if classes is not None and promises.positive is not None:
        find_class(classes, promises.positive)
    uncertified = "--time" if split.origin.time else "--refit" if request.refit else None
    if uncertified and promises.count:
        raise ValueError(
            f"With {uncertified} there is no guarantee, so none of --coverage, --min-recall and "
            "--min-precision can be kept."
        )
    return (
        promises
        if classifies or uncertified
        else replace(promises, coverage=promises.coverage or COVERAGE)
    )


def _by_values(name: str, split: Split, held: HeldOut, streamed: bool) -> Any:
    if name == BY_CLASS:
        return held.y
    if streamed:
        raise ValueError(
            "--by a column needs all the held-out rows in memory. Give --no-out-of-core."
        )
    return row_labels(name, split.shown, len(held.y))


def _held_out(split: Split, estimator: Any, plan: Plan) -> HeldOut:
    return HeldOut.joined(split.over_holdout(lambda rows: observe(estimator, plan, rows)))


def _certify(
    model: TableModel, split: Split, plan: Plan, held: HeldOut, request: Request, notes: list[str]
) -> Certificate | None:
    try:
        found = examine(model, plan, held, request.delta, None)
    except TooFewRowsError as refusal:
        if request.promises.count:
            raise
        notes.append(f"There are no prediction intervals. {refusal}")
        return None
    if found.conformal is not None and split.task == "regression":
        _warn_of_missed_events(held, found.conformal.limit)
    scope = Scope(
        n_groups=None if held.groups is None else len(np.unique(held.groups)),
        skipped=split.skipped / (split.skipped + split.rows),
        weighted=split.origin.weight is not None,
        caveats=copies_caveats(split.repeats()),
    )
    return record(
        model,
        found,
        scope,
        delta=request.delta,
        y=held.y[one_of_each(held.groups, len(held.y))],
        n_rows=len(held.y),
        assumptions=[VOUCHED],
    )


def _warn_of_missed_events(held: HeldOut, limit: float) -> None:
    """Where most targets are 0, intervals can hold their share and still miss all the others."""
    events, scales = held.y != 0, 1 if held.scales is None else held.scales
    covered = (abs(held.y - held.predictions) <= limit * scales)[events]
    if 0 < events.mean() < 0.5 and covered.mean() < 0.5:
        warnings.warn(
            f"Most targets are 0, and the intervals held only {covered.mean():.0%} of the others. "
            "They say little of those rows; a higher --coverage reaches more of them.",
            stacklevel=2,
        )


def _linear(
    make_split: Callable[[float, Shapes], Split],
    split: Split,
    request: Request,
    at: Situation,
    gam: bool,
) -> tuple[Split, HeldOut | None]:
    """A linear model's answers. The same seed holds out the same rows in the plain encoding."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            plain = make_split(TEST_SIZE, None) if gam else split
        except ValueError:  # That encoding has no use for dates, which may be all there is.
            return split, None
        linear = plain.fit(make_linear_baseline(request.options, at, gam=gam))
        return plain, _held_out(plain, on_positions(linear), Plan(Promises()))


def _validated(model: TableModel, rows: Batch, positive: int | None) -> Validation:
    bins, sample, classes = column_bins(model), Reservoir(), model._model.classes
    if bins:
        sample.add(rows.X)
    rows = rows if classes is None else replace(rows, y=class_places(classes, rows.y))
    return summarise(model, observe_rows(model._model, bins, rows), bins, sample, positive=positive)


def _guessed(training: Batch, held: HeldOut, fitted: Any, weights: Any) -> HeldOut:
    """The answers of a model that knows no column."""
    count = len(held.y)
    if hasattr(fitted, "classes_"):
        shares = np.average(training.y[:, None] == fitted.classes_, axis=0, weights=weights)
        return HeldOut(
            held.y,
            np.full(count, fitted.classes_[shares.argmax()]),
            decisions=None if held.decisions is None else np.zeros(count),
            probabilities=None if held.probabilities is None else np.tile(shares, (count, 1)),
        )
    offsets, known = (
        0 if each is None else each for each in (held.offsets, training.total_offsets)
    )
    if fitted._model.link == "log" and held.offsets is not None:
        return HeldOut(
            held.y,
            np.exp(offsets)
            * np.average(training.y, weights=weights)
            / np.average(np.exp(known), weights=weights),
        )
    rests = training.y - known
    if fitted._settings["loss"] == "quantile":
        method: Any = "linear" if weights is None else "inverted_cdf"
        return HeldOut(
            held.y,
            offsets
            + np.quantile(rests, fitted._settings["quantile"], method=method, weights=weights),
        )
    return HeldOut(held.y, offsets + np.average(rests, weights=weights))


def _remarks(split: Split, options: ModelOptions, model: Any, fitted: Any) -> list[str]:
    remarks = []
    if split.origin.time is not None:
        remarks.append(
            "The model was not fitted on the latest rows, unless you gave --refit. The linear "
            "model that it is compared with does not use dates."
        )
    elif trending := trending_dates(model):
        name = next(iter(trending))
        remarks.append(
            Assumed(
                f"The model follows a trend in {quoted(name)}, and the held-out rows come from "
                "all its dates, so later rows may score worse. To test on the latest ones, name "
                "that column with --time."
            )
        )
    if has_class_weights(fitted):
        remarks.append(SHIFTED)
    if options.loss is None and getattr(fitted, "link_errors_", None):
        errors = fitted.link_errors_
        remarks.append(
            _link_remark(
                split.origin.target, fitted.loss_, errors["squared_error"], errors["poisson"]
            )
        )
    return remarks


def _link_remark(target: str, loss: str, plain: float, logs: float) -> str:
    scores = f"a validation error of {logs:.4g} against {plain:.4g} without"
    if loss == "poisson":
        return (
            f"{quoted(target)} is skewed and never negative. Chose a log link (--loss poisson), "
            f"with {scores}. Effects multiply; --loss squared_error makes them add."
        )
    return f"Kept the squared error for {quoted(target)}. A log link had {scores}."


def _dimensions(model: TermModel, plain: Split, own: Any) -> tuple[float | None, float | None]:
    """Of the plainly encoded rows, and of the coordinates that the model makes of its `own`."""
    features, basis, before = model.quadratic.low_rank.features, model.schema.basis, plain.sample.X
    if isinstance(before, np.ndarray):
        width = max(plain.schema.n_features, features.width)
        stride = max(len(before) * width // _DIMENSION_CELLS, 1)
        before, own = before[::stride], own[::stride]
    if basis is None or features.projection is None:
        own = features.coordinates(model.schema.features(own), "float64")
    else:  # The curves alone have no coordinates but their bases.
        own = (
            basis.matrix(own) @ features.projection
            if features.projection.any()
            else basis.matrix(own)
        )
    return _dimension(plain.schema.features(before)), _dimension(own)


def _dimension(X: Any) -> float | None:
    largest = abs(X).max()
    return intrinsic_dimension(X / largest) if largest > 0 else None
