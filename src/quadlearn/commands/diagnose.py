"""The features of a file, for a diagnosis."""

from dataclasses import replace
from typing import Any

from quadlearn.atomic import StrPath
from quadlearn.estimators.table.curve_encoder import CurveEncoder, curve_coordinates
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.io.labelled import encoder_settings, features_of, find_column, find_origin
from quadlearn.io.options import ColumnOptions, ReadOptions
from quadlearn.io.readers.reader import read_table
from quadlearn.io.table import Origin


def read_features(
    path: StrPath,
    target: str | None = None,
    *,
    reading: ReadOptions | None = None,
    columns: ColumnOptions | None = None,
    curves: bool = False,
) -> tuple[Any, tuple[str, ...]]:
    """Encode every row of a file, leaving out its target: the matrix and notes."""
    columns = columns or ColumnOptions()
    table = read_table(path, reading, [target] if target else [])
    origin = Origin(table.names, "")
    if target or table.default_target:
        origin = find_origin(table, target, columns)
    for role in ("weight", "exposure", "group"):
        if (name := getattr(columns, role)) is not None:
            roles: dict[str, Any] = {role: find_column(table, name, f"--{role}")}
            origin = replace(origin, **roles)
    features = features_of(table, origin)
    encoder = (CurveEncoder if curves else TableEncoder)(
        **encoder_settings(table, origin, columns)
    ).fit(features)
    X = (
        curve_coordinates(features, encoder)
        if isinstance(encoder, CurveEncoder)
        else encoder.transform(features)
    )
    return X, (*table.notes, *encoder.notes_)
