"""Certify a model of a table on disk."""

from dataclasses import replace

import numpy as np

from quadlearn.atomic import StrPath
from quadlearn.bounds.certificate import Certificate
from quadlearn.columns.matching import read_like
from quadlearn.commands.fit.estimator import Situation, fits_gam, make_estimator, table_model
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.guarantees.certify.issue import Method, certify
from quadlearn.guarantees.certify.record import Scope
from quadlearn.guarantees.promises import Promises
from quadlearn.io.labelled import read_labelled
from quadlearn.io.options import ColumnOptions, ReadOptions


def certify_file(
    path: StrPath,
    target: str | None,
    *,
    method: Method,
    delta: float,
    test_size: float | None,
    unlabeled: StrPath | None,
    y_range: tuple[float, float] | None,
    seed: int,
    promises: Promises,
    options: ModelOptions,
    reading: ReadOptions,
    columns: ColumnOptions,
) -> tuple[Certificate, tuple[str, ...]]:
    """Give the certificate of a `TableModel`, and notes on how the files were read."""
    if columns.weight is not None:
        raise ValueError("--weight cannot be certified: every bound counts each row as one draw.")
    if columns.time is not None:
        raise ValueError(
            "--time cannot be certified: later rows are not drawn as earlier ones were."
        )
    if (method == "disagreement") != (unlabeled is not None):
        raise ValueError(
            "--method disagreement and --unlabeled go together: that method needs a table of "
            "fresh rows, and no other uses one."
        )
    options, columns = options.with_columns(columns)
    data = read_labelled(path, target, reading=reading, columns=columns).speaking_of(
        promises.positive
    )
    options.check_targets(data.X, data.target, data.y)
    if (y_range is None and not promises.coverage) if data.task == "regression" else y_range:
        raise ValueError(
            f"This is {data.task}, and --y-range LOW HIGH is needed for regression and only for "
            "it. Predictions and targets are clipped to that range, which must come from what you "
            "know of the target and not from these rows. --coverage 0.9 needs none, and gives "
            "intervals. --task changes the task."
        )
    fresh = None if unlabeled is None else read_like(unlabeled, data.X, reading=reading)
    if test_size is not None and test_size > 1 and test_size % 1 == 0:
        test_size = int(test_size)
    # These two bounds are far tighter for the plain model, so they take curves only on request.
    chosen: list[str] = []
    by_default = method in ("holdout", "disagreement") or options.wants_curves() is not None
    gam = by_default and fits_gam(options, data.X, 0, chosen)
    at = Situation(
        data.task,
        seed,
        data.X.shape,
        sparse=data.X.matrix is not None,
        date_order=reading.date_order,
    )
    if data.task == "classification":
        options = options.speaking_of(np.unique(data.y), promises.positive, data.origin, chosen)
    estimator = make_estimator(options, at, gam=gam)
    certificate = certify(
        table_model(data, estimator),
        data.X,
        data.y,
        delta,
        method,
        test_size=test_size,
        unlabeled=fresh,
        y_range=y_range,
        random_state=seed,
        groups=data.batch.groups,
        **data.batch.offset_arguments,
        **vars(promises.with_target(data.target)),
    )
    if data.skipped:
        groups = certificate.details.get("n_groups")
        scope = Scope(
            n_groups=None if groups is None else int(groups),
            skipped=data.skipped / (data.skipped + len(data.y)),
        )
        certificate = certificate.model.certificate_ = replace(certificate, subject=scope.subject)
    notes = (
        *data.notes,
        *chosen,
        *certificate.model._model.schema.notes,
        *(fresh.notes if fresh else ()),
    )
    return certificate, notes
