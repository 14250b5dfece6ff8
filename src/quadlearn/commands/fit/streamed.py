"""Fit a file that is larger than memory.

One pass samples rows, to learn the encoding. A second encodes the training rows into a memory map
or a Dask array, which the estimator passes over in blocks. A third predicts the held-out rows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.tally import Tally, describe_tally
from quadlearn.commands.fit.blocks import BlockPlan, Survey, every_label
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.commands.fit.places import Place, open_place
from quadlearn.commands.fit.split import Shapes, Split, with_shapes
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.gam.base import GAM
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.table.encoder import learn_schema
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.duplicates import repeated_share
from quadlearn.guarantees.splitting import latest
from quadlearn.io.batches import Batch
from quadlearn.io.labelled import choose_task, encoder_settings, find_origin, with_positive
from quadlearn.io.options import ColumnOptions
from quadlearn.io.readers.reader import TableReader, concatenate
from quadlearn.io.readers.source import open_source
from quadlearn.io.roles import features_of, read_batch, uncounted_note
from quadlearn.io.targets import learn_labels
from quadlearn.io.text import Assumed, counted
from quadlearn.io.wording import option, warn_of, worded
from quadlearn.optim.problem.losses import LOSSES

LARGE_CELLS = 50_000_000
SAMPLE_CELLS = 4_000_000
MIN_SAMPLE_ROWS = 500
# float32 keeps about 7 digits, and an origin this many spreads away would leave 4 of them.
_FAR_ORIGIN = 1e3


def fit_out_of_core(
    estimator: Any,
    path: StrPath,
    target: str,
    *,
    weight: str | None = None,
    exposure: str | None = None,
    offset: str | None = None,
    scheduler: str | None = None,
) -> TableModel:
    """Fit a Parquet or .npy file in row blocks, without ever holding it in memory.

    The encoding is learned from a random sample of about 4 million cells. Encoded rows go to a
    temporary file, at 4 bytes a number, or stay on the workers of a cluster.

    Parameters
    ----------
    estimator : QuadraticGAMClassifier, QuadraticGAMRegressor, or a plain single estimator
        Or a `TableModel` of one, to set the encoder. It is not changed. A GAM's settings
        are searched on a sample of the rows.
    path : str or path-like
    target : str
        The column to predict: its name, or its position from "1" ("-1" is the last).
    weight, exposure, offset : str, optional
        Columns of row weights, of exposures for a loss with a log link, and of offsets.
    scheduler : str, optional
        The address of a Dask scheduler whose workers have quadlearn and can read `path`.

    Returns
    -------
    TableModel
        Fitted on every row that has a target. A GAM comes back as a GAM.

    Examples
    --------
    >>> import tempfile
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/rows.npy", np.c_[X, X[:, 0] * X[:, 1] > 0])
    ...     model = fit_out_of_core(QuadraticClassifier(), f"{folder}/rows.npy", target="-1")
    >>> model.predict([[1.0, 1.0], [1.0, -1.0]]).tolist()
    [1, 0]
    """
    model = estimator if isinstance(estimator, TableModel) else TableModel(estimator)
    estimator = model if isinstance(model, GAM) else model.estimator
    if not isinstance(estimator, GAM | QuadraticClassifier | QuadraticRegressor):
        raise ValueError(
            "Only a QuadraticClassifier or QuadraticRegressor, or a GAM, can be fitted in "
            f"row blocks, not a {type(estimator).__name__}."
        )
    settings = model._column_settings()
    columns = ColumnOptions(
        task="classification" if is_classifier(estimator) else "regression",
        weight=weight,
        exposure=exposure,
        offset=offset,
        case_sensitive=settings.case_sensitive,
    )
    with open_source(path) as source:
        reader = TableReader(source)
        check_streamable(reader, scheduler)
        with open_place(scheduler) as place:
            loss = estimator.loss if estimator.loss in LOSSES else None
            options = ModelOptions(loss=loss, power=getattr(estimator, "power", None))
            split = split_blocks(reader, target, columns, options, place, 0, 0, None, settings)
            warn_of(
                note
                for note in split.notes
                if note.startswith("Skipped") or isinstance(note, Assumed)
            )
            return split.fit_model(model)


def is_large(reader: TableReader) -> bool:
    rows, width = reader.shape() or (0, 0)
    return rows * width >= LARGE_CELLS


def check_streamable(reader: TableReader, scheduler: str | None) -> None:
    source = reader.source
    if reader.shape() is None:
        raise ValueError(
            f"Only Parquet and .npy files can be fitted in row blocks, and {source.name} is "
            f"{reader.format}. Convert it, or "
            + worded("leave out --out-of-core and --scheduler.", "read it as a data frame.")
        )
    if scheduler is not None and source.path != Path(source.name).absolute():
        raise ValueError(
            f"{option('scheduler')} needs a plain file that workers can read, not a pipe or gzip."
        )


def split_blocks(
    reader: TableReader,
    target: str | None,
    columns: ColumnOptions,
    options: ModelOptions,
    place: Place,
    seed: int,
    test_size: float,
    shapes: Shapes,
    settings: ColumnSettings | None = None,
    positive: Any = None,
) -> Split:
    """Hold out each row or group with probability `test_size`, and encode the rest into `place`."""
    rows, width = reader.shape() or (0, 0)
    if rows == 0:
        raise ValueError(f"{reader.source.name} has no data rows.")
    first = reader.block(range(1))
    origin = find_origin(first, target, columns)
    settings = settings or with_shapes(encoder_settings(first, origin, columns), shapes)
    share = max(SAMPLE_CELLS / width, MIN_SAMPLE_ROWS) / rows
    plan = BlockPlan(reader, origin, options, seed, test_size, share)
    if origin.time is not None and test_size:
        times = np.concatenate(place.map(plan.times, reader.blocks()))
        plan = replace(plan, last_training_time=latest(times, test_size))
    notes = list(first.notes)
    surveys = place.map(plan.survey, reader.blocks())
    plan, sample = _learn(plan, surveys, columns, settings, positive, notes)
    origin = plan.origin

    n_features = plan.schema.n_columns if plan.schema.is_gam else plan.schema.n_features
    blocks = reader.blocks(n_features)
    training, counts = place.keep(plan, blocks, n_features)
    labelled = sum(len(count.keys) for count in counts)
    if weightless := sum(survey.weightless for survey in surveys):
        notes.append(uncounted_note(weightless, origin.exposure))
    if labelled < (rows := rows - weightless):
        notes.append(f"Skipped {counted(rows - labelled, 'row')} without a target.")
    tally = sum((count.tally for count in counts), Tally())
    notes += describe_tally(tally, ", over the whole file")
    shown, y_shown, _ = plan.labelled(concatenate([survey.held_out for survey in surveys]))
    if test_size and len(y_shown) == 0:
        raise ValueError(f"{reader.source.name} has too few rows to hold some out in row blocks.")

    def over_holdout(function: Callable[[Batch], Any]) -> list[Any]:
        parts = place.map(partial(plan.on_held_out, function), blocks)
        return [result for part in parts for result in part]

    # Counted now, so that the rows' keys are not held during the fit.
    groups = origin.group and np.concatenate([count.groups for count in counts])
    repeats = repeated_share(np.concatenate([count.keys for count in counts]), groups)

    return Split(
        task="regression" if plan.classes is None else "classification",
        origin=origin,
        rows=labelled,
        skipped=rows - labelled,
        settings=settings,
        schema=plan.schema,
        training=training,
        sample=sample,
        shown=features_of(shown, origin),
        shown_encoded=plan.encoded(shown, y_shown),
        over_holdout=over_holdout,
        repeats=lambda: repeats,
        notes=tuple(notes),
    )


def _learn(
    plan: BlockPlan,
    surveys: list[Survey],
    columns: ColumnOptions,
    settings: ColumnSettings,
    positive: Any,
    notes: list[str],
) -> tuple[BlockPlan, Batch]:
    """Complete the plan from the sampled training rows, and return those encoded."""
    sample = plan.reader.settled(concatenate([survey.training for survey in surveys]), {})
    plan, target = replace(plan, decimals=sample.decimals), plan.origin.target
    if choose_task(sample, target, columns, notes) == "classification":
        labels = every_label(sample, target, surveys)
        classes = learn_labels(labels, target, case_sensitive=columns.case_sensitive, notes=notes)
        # As objects, labels take 8 bytes a row however long they are.
        plan = replace(
            plan, classes=classes.astype(object) if classes.dtype.kind == "U" else classes
        )
        plan = replace(plan, origin=with_positive(plan.origin, classes, positive))
    table, y, _ = plan.labelled(sample)
    if len(y) < 2:
        raise ValueError(f"{sample.source} has too few rows with a target to learn from.")
    rows = read_batch(table, y, plan.origin)
    plan = replace(plan, schema=learn_schema(rows.X, rows.weights, settings))
    X = (encoded := plan.encoded(table, y)).X
    notes.append(f"Fitted in row blocks; learned the encoding from {len(y):,} training rows.")
    notes += plan.schema.notes
    size, spread = np.abs(X).max(axis=0), np.ptp(X, axis=0)
    is_delicate = (spread > 0) & ((size > _FAR_ORIGIN * spread) | (size > 1e15) | (size < 1e-15))
    return replace(plan, dtype="float64" if is_delicate.any() else "float32"), encoded
