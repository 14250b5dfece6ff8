"""Explain a saved model, and the rows of a file."""

from dataclasses import dataclass
from typing import Any

from quadlearn.atomic import StrPath
from quadlearn.commands.applying import apply, matcher_for
from quadlearn.estimators.explaining import explainer_of
from quadlearn.explain.records import Contributions
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.source import open_source
from quadlearn.tables.table import cell_text
from quadlearn.tables.targets import find_class
from quadlearn.tables.text import quoted


@dataclass(frozen=True)
class ExplainedRows:
    """For each row: the prediction, and the class whose score is split (None for regression)."""

    predictions: list[Any]
    labels: list[Any]
    contributions: Contributions
    notes: tuple[str, ...]


def find_output(model: Any, label: str | None) -> int | None:
    """The output that scores the class that the user named."""
    labels = explainer_of(model).labels
    if label is None:
        return None
    if labels[0] is None:
        raise ValueError("--class does not suit a regression model.")
    texts = [cell_text(own) for own in model.classes_.tolist()]
    place = find_class(model.classes_, label)
    if len(labels) == 1 and place == 0:
        raise ValueError(
            f"Two classes share one score, which favours {quoted(texts[1])}. Leave --class out, "
            f"and read negative terms as favouring {quoted(texts[0])}."
        )
    return place if len(labels) > 1 else 0


def explain_file(
    model: Any, path: StrPath, output: int | None = None, reading: ReadOptions | None = None
) -> ExplainedRows:
    """Split the score of each row of a file among its columns."""
    matcher, explainer = matcher_for(model), explainer_of(model)
    with open_source(path) as source:
        table = matcher.reader(source, reading).read()
    rows = matcher.encode(table)
    predictions = apply(model, "predict", rows).tolist()
    contributions = explainer.contributions(rows.X, output)
    labels = [explainer.labels[k] for k in contributions.outputs]
    return ExplainedRows(predictions, labels, contributions, (*table.notes, *matcher.notes()))
