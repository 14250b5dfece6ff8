"""Fit a table: hold out rows, tune and fit on the rest, and say how good the model is."""

import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.atomic import StrPath
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.dimension import intrinsic_dimension
from quadlearn.commands.fit.estimator import (
    Situation,
    chosen_settings,
    is_curved_fit,
    make_estimator,
    make_linear_baseline,
    table_model,
)
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.commands.fit.places import open_place
from quadlearn.commands.fit.split import Split, split_table
from quadlearn.commands.fit.streamed import check_streamable, is_large, split_blocks
from quadlearn.commands.scores import classification_scores, regression_scores
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.issue import certify_predictions
from quadlearn.parameters import check_probability
from quadlearn.tables.labelled import LabelledTable, label_table
from quadlearn.tables.options import ColumnOptions, ReadOptions, TargetKind
from quadlearn.tables.readers.reader import TableReader
from quadlearn.tables.readers.source import open_source
from quadlearn.tables.table import Table

TEST_SIZE = 0.2
_DIMENSION_CELLS = 20_000_000


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """A fitted model and the evidence about it.

    Attributes
    ----------
    rows, holdout_rows
        The rows that have a target, and how many of them were held out.
    X_holdout, y_holdout, predictions, probabilities
        The held-out rows; for a file fitted in row blocks, a random sample of them.
    scores
        On all held-out rows: accuracy and balanced_accuracy, or r2, rmse and mae.
    baselines
        The first of those scores for a "linear" model, and for the "majority" class or the "mean".
    certificate
        None for regression, and once `refitted`.
    dimension_before, dimension_after
        The intrinsic dimension of the encoded training rows, before and after whitening. For a
        curved model, the second is that of its coordinates.
    refitted
        If true, `model` was fitted again on all rows. The held-out figures are the first fit's.
    """

    model: TableModel
    task: TargetKind
    target: str
    source: str
    rows: int
    holdout_rows: int
    X_holdout: Table
    y_holdout: NDArray[Any]
    predictions: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    scores: dict[str, float]
    baselines: dict[str, float]
    certificate: Certificate | None
    settings: dict[str, Any]
    dimension_before: float | None
    dimension_after: float | None
    notes: tuple[str, ...]
    seconds: float
    refitted: bool = False


def fit_file(
    path: StrPath,
    target: str | None,
    *,
    reading: ReadOptions,
    columns: ColumnOptions,
    options: ModelOptions,
    delta: float = 0.05,
    seed: int = 0,
    refit: bool = False,
    out_of_core: bool | None = None,
    scheduler: str | None = None,
) -> FitResult:
    """Fit a file: in row blocks if asked to or if it is large, and otherwise in memory."""
    started = time.perf_counter()
    check_probability("--delta", delta)
    if scheduler is not None and out_of_core is False:
        raise ValueError("--scheduler reads in row blocks, and --no-out-of-core forbids it.")
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path))
        reader = TableReader(source, reading, [target] if target else [])
        streamed = scheduler is not None or (
            is_large(reader) if out_of_core is None else out_of_core
        )
        if options.wants_curves() is False:
            options.searches(streamed=streamed)
        if not streamed:
            data = label_table(reader.read(), target, columns)
            result = fit_labelled(data, options, seed, delta)
            if refit:
                model = table_model(data, result.model.estimator)
                result = _refitted(result, model.fit(data.X, data.y, data.weights))
        else:
            check_streamable(reader, scheduler)
            split = partial(
                split_blocks,
                reader,
                target,
                columns,
                stack.enter_context(open_place(scheduler)),
                seed=seed,
            )
            notes: list[str] = []
            curved = is_curved_fit(
                options, reader.block(range(1)), 1 + (columns.weight is not None), notes
            )
            result = _assess(
                partial(split, TEST_SIZE), options, seed, delta, curved, notes, streamed=True
            )
            if refit:
                result = _refitted(result, split(0, curved=curved).fit(result.model.estimator))
    return replace(result, seconds=time.perf_counter() - started)


def fit_labelled(
    data: LabelledTable, options: ModelOptions, seed: int = 0, delta: float = 0.05
) -> FitResult:
    """Fit a table that is already in memory."""
    notes: list[str] = []
    curved = is_curved_fit(options, data.X, 0, notes)
    return _assess(
        partial(split_table, data, TEST_SIZE, seed),
        options,
        seed,
        delta,
        curved,
        notes,
        streamed=False,
    )


def _assess(
    make_split: Callable[..., Split],
    options: ModelOptions,
    seed: int,
    delta: float,
    curved: bool,
    chosen: list[str],
    *,
    streamed: bool,
) -> FitResult:
    started, split = time.perf_counter(), make_split(curved=curved)
    at = Situation(
        split.task,
        seed,
        (split.rows, split.shown.shape[1]),
        split.shown.matrix is not None,
        streamed,
    )
    model = split.fit(make_estimator(options, at, curved=curved))
    fitted, shown = model.estimator_, split.shown_encoded
    y, predictions = split.predict_holdout([fitted])
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # They are of the baseline.
        # The same seed holds out the same rows, which a linear model needs in the plain encoding.
        plain = make_split(curved=False) if curved else split
        _, by_linear = plain.predict_holdout(
            [plain.training.fit(make_linear_baseline(options, at, curved=curved))]
        )
    notes, certificate = (*split.notes, *chosen), None
    if split.task == "classification":
        labels, counts = np.unique(split.sample.y, return_counts=True)
        scores = classification_scores(y, predictions)
        guesses = {"linear": by_linear, "majority": labels[counts.argmax()]}
        baselines = {name: float(np.mean(guess == y)) for name, guess in guesses.items()}
        certificate = certify_predictions(model, predictions, y, delta)
    else:
        scores = regression_scores(y, predictions)
        guesses = {"linear": by_linear, "mean": split.sample.y.mean()}
        baselines = {name: regression_scores(y, guess)["r2"] for name, guess in guesses.items()}
    if split.training.weights is not None:
        notes += ("Weights shape the fit only: held-out scores count every row once.",)
    before, after = _dimensions(fitted, plain.sample.X, split.sample.X)
    return FitResult(
        model=model,
        task=split.task,
        target=split.origin.target,
        source=split.shown.source,
        rows=split.rows,
        holdout_rows=len(y),
        X_holdout=split.shown,
        y_holdout=split.y_shown,
        predictions=fitted.predict(shown),
        probabilities=fitted.predict_proba(shown) if hasattr(fitted, "predict_proba") else None,
        scores=scores,
        baselines=baselines,
        certificate=certificate,
        settings=chosen_settings(fitted),
        dimension_before=before,
        dimension_after=after,
        notes=notes,
        seconds=time.perf_counter() - started,
    )


def _refitted(result: FitResult, model: TableModel) -> FitResult:
    settings = chosen_settings(model.estimator_)
    return replace(result, model=model, settings=settings, certificate=None, refitted=True)


def _dimensions(estimator: Any, plain: Any, own: Any) -> tuple[float | None, float | None]:
    """Of the plainly encoded rows, and of the coordinates that the model makes of its `own`."""
    features = estimator._model.features
    if isinstance(plain, np.ndarray):
        stride = max(len(plain) * max(plain.shape[1], features.width) // _DIMENSION_CELLS, 1)
        plain, own = plain[::stride], own[::stride]
    if features.curves is not None:
        own = features.curves.basis.hats(own) @ features.curves.modes
    elif features.whitening is not None:
        own = features.whitening.apply(own)
    return _dimension(plain), _dimension(own)


def _dimension(X: Any) -> float | None:
    largest = abs(X).max()
    return intrinsic_dimension(X / largest) if largest > 0 else None
