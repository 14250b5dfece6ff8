"""The features of a file, for a diagnosis."""

from dataclasses import replace
from typing import Any

from quadlearn.atomic import StrPath
from quadlearn.columns.inference import ColumnSettings
from quadlearn.estimators.table.encoder import encode_rows, learn_schema
from quadlearn.guarantees.diagnose.measure import gam_coordinates
from quadlearn.io.labelled import encoder_settings, find_column, find_origin
from quadlearn.io.options import ColumnOptions, ReadOptions
from quadlearn.io.readers.reader import read_table
from quadlearn.io.roles import features_of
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
    for role in ("weight", "exposure", "offset", "group"):
        if (name := getattr(columns, role)) is not None:
            roles: dict[str, Any] = {role: find_column(table, name, f"--{role}")}
            origin = replace(origin, **roles)
    features = features_of(table, origin)
    settings = ColumnSettings(
        **encoder_settings(table, origin, columns), model="gam" if curves else "other"
    )
    schema = learn_schema(features, None, settings)
    X = (
        gam_coordinates(schema, features)
        if curves
        else schema.features(encode_rows(schema, features))
    )
    return X, (*table.notes, *schema.notes)
