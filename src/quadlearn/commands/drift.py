"""Measure how a file's rows differ from a model's training rows."""

from typing import Any

import numpy as np

from quadlearn.atomic import StrPath
from quadlearn.columns.matching import Matcher
from quadlearn.commands.applying import matcher_for
from quadlearn.commands.explain import background_rows
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.terms import term_reader
from quadlearn.io.batches import total_offsets
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.roles import read_weights
from quadlearn.io.table import Table
from quadlearn.validation.drift import fitted_weights, measure_drift
from quadlearn.validation.observed import Reservoir
from quadlearn.validation.records import Drift
from quadlearn.validation.scores import chosen_positive


def drift_of_file(
    model: Any,
    path: StrPath,
    positive: str | None,
    background: Table | None,
    reading: ReadOptions | None,
    notes: list[str],
) -> tuple[Drift, int]:
    """With the number of rows. They are read a batch at a time."""
    others = background_rows(model, background)
    classes, matcher, sample = (
        term_reader(model, others).model.classes,
        matcher_for(model),
        Reservoir(),
    )
    if positive is not None and classes is None:
        raise ValueError("--positive does not suit a regression model.")
    if model._model.link != "log":  # Only there did offsets weigh the training rows.
        matcher = Matcher(matcher.schema, not isinstance(model, TableModel))
    with open_source(path) as source:
        for batch in (reader := matcher.reader(source, reading)).batches():
            name = matcher.column_in(batch, getattr(matcher.schema.origin, "weight", None))
            rows = matcher.encode(batch)
            given = read_weights(batch, name) if name else np.ones(len(batch))
            weights = fitted_weights(model, given, total_offsets(rows.offsets, rows.exposures))
            sample.add(rows.X, weights[:, None])
    if not sample.seen or not sample.arrays[1].any():
        raise ValueError(f"{source.name} has no rows that count.")
    notes += reader.notes + matcher.notes()
    place = None if classes is None else chosen_positive(model, positive, classes)
    return measure_drift(
        model, sample.arrays[0], sample.arrays[1][:, 0], place, others
    ), sample.seen
