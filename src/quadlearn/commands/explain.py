"""Explain a saved model, and the rows of a file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.columns.encoding import written_cells
from quadlearn.columns.matching import MatchedRows, Matcher
from quadlearn.commands.applying import apply, matcher_for
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.terms import explained, scale_of
from quadlearn.inspection.records import Contributions
from quadlearn.inspection.scale import Scale
from quadlearn.inspection.shapley import shapley_values
from quadlearn.io.cells import as_text, cell_text
from quadlearn.io.labelled import find_column
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.table import Table
from quadlearn.io.targets import find_class
from quadlearn.io.text import counted, quoted
from quadlearn.io.typed import plain_labels

INTERCEPT = "(intercept)"
_TERM_COLUMNS = (
    *("label", "column", "value", "second_column", "second_value"),
    *("score", "factor", "lower", "upper", "share", "error"),
)


@dataclass(frozen=True)
class ExplainedRows:
    """For each row: the prediction, and the class whose score is split (None for regression)."""

    predictions: list[Any]
    labels: list[Any]
    contributions: Contributions
    notes: tuple[str, ...]
    ids: dict[str, list[str]]
    """A column that was asked for, by its name."""


def find_output(model: Any, label: str | None) -> int | None:
    """The output that scores the class that the user named."""
    labels = explained(model)._explained_model().labels
    if label is None:
        return None
    if labels[0] is None:
        raise ValueError("--class does not suit a regression model.")
    texts = [cell_text(own) for own in plain_labels(model.classes_)]
    place = find_class(model.classes_, label)
    if len(labels) == 1 and place == 0:
        raise ValueError(
            f"Two classes share one score, which favours {quoted(texts[1])}. Leave --class out, "
            f"and read negative terms as favouring {quoted(texts[0])}."
        )
    return place if len(labels) > 1 else 0


def against_output(model: Any, against: str, output: int | None) -> int | None:
    """The output whose score tells what pushes a row away from that class."""
    if not is_classifier(model):
        raise ValueError("--against names a class, and this is a regression model.")
    place = find_class(model.classes_, against)
    if len(model.classes_) > 2 and output not in (None, place):
        raise ValueError("--against and --class name different classes; give only one.")
    return place if len(model.classes_) > 2 else output


def explain_file(
    model: Any,
    path: StrPath,
    output: int | None = None,
    reading: ReadOptions | None = None,
    background: Table | None = None,
    offset: str | None = None,
    id_column: str | None = None,
) -> ExplainedRows:
    """Split the score of each row of a file among its columns."""
    matcher, fitted = matcher_for(model, offset=offset), model._explained_model()
    with open_source(path) as source:
        table = matcher.reader(source, reading).read()
    names = [] if id_column is None else [find_column(table, id_column, "--id")]
    rows, ids = matcher.encode(table, names), {name: as_text(table.column(name)) for name in names}
    predictions = apply(model, "predict", rows).tolist()
    others = None if background is None else _matched(model, background).X
    contributions = shapley_values(fitted, rows.X, output, others, rows.offsets)
    contributions = replace(contributions, cells=written_cells(rows.schema, rows.table))
    matcher.warn_of_drift()
    labels = [fitted.labels[k] for k in contributions.outputs]
    return ExplainedRows(predictions, labels, contributions, (*table.notes, *matcher.notes()), ids)


def read_background(model: Any, path: StrPath, reading: ReadOptions | None = None) -> Table:
    with open_source(path) as source:
        return matcher_for(model).reader(source, reading).read()


def _matched(model: Any, background: Table) -> MatchedRows:
    """Such rows need no offsets."""
    return Matcher(matcher_for(model).schema, not isinstance(model, TableModel)).encode(background)


def background_rows(model: Any, background: Table | None) -> Any:
    """As the model's own methods take them."""
    if background is None:
        return None
    matched = _matched(model, background)
    return matched.table if isinstance(model, TableModel) else matched.X


def read_terms(model: Any, output: int | None, background: Table | None) -> Scale:
    rows = background_rows(model, background)
    return scale_of(model, output if len(model._explained_model().labels) > 1 else None, rows)


def term_table(
    scale: Scale, output: int | None, most: int | None, notes: list[str]
) -> Iterator[list[Any]]:
    """A header, then the intercept, the curves and up to `most` interactions, point by point."""
    reader = scale.reader
    header = [*_TERM_COLUMNS, *("third_column", "third_value") * (reader.model.degree > 2)]
    header += ["bin"] * any(grid.kind == "steps" for grid in reader.grids)
    yield header

    def row(k: int, score: Any, **cells: Any) -> list[Any]:
        factor = np.exp(min(score, 700)) if scale.multiplies else None
        cells |= {"label": reader.labels[k], "score": score, "factor": factor}
        return [_written(cells.get(name)) for name in header]

    left_out = 0
    for k in range(len(reader.labels)) if output is None else [output]:
        yield row(k, reader.outputs[k].intercept, column=INTERCEPT)
        terms = reader.importances(k)
        singles = [term for term in terms if len(term.titles) == 1]
        others = [term for term in terms if len(term.titles) > 1][:most]
        for curve in (reader.curve(term.titles[0], k) for term in singles):
            for point in curve:
                point["value"] = "(missing)" if point["value"] is None else point["value"]
                yield row(k, column=curve.column, **point)
        for term in others:
            names = dict(
                zip(("column", "second_column", "third_column"), term.titles, strict=False)
            )
            for point in reader.surface(term.titles, k, every_cell=True):
                values = {"value": point["first"], "second_value": point["second"]}
                yield row(k, point["score"], **names, **values, third_value=point.get("third"))
        left_out = max(left_out, reader.rest(singles + others, k)[0])
    if left_out:
        notes.append(
            f"The file leaves out {counted(left_out, 'interaction')}, so its sums are off."
        )


def _written(cell: Any) -> Any:
    if isinstance(cell, np.datetime64):
        return str(cell)
    if isinstance(cell, float | np.floating):
        return None if np.isnan(cell) else float(cell)
    return cell
