"""Predict every row of a file, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.commands.applying import apply, matcher_for
from quadlearn.tables.labelled import find_column
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.source import open_source
from quadlearn.tables.table import as_text, cell_text

# One-hot encoding can make a batch many times wider than it was read.
_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True)
class Predictions:
    """Some rows of the result: the identifier if asked for, the prediction, and probabilities."""

    names: tuple[str, ...]
    columns: tuple[list[Any], ...]


def predict_file(
    model: Any,
    path: StrPath,
    notes: list[str],
    *,
    id_column: str | None = None,
    probabilities: bool = False,
    reading: ReadOptions | None = None,
) -> Iterator[Predictions]:
    """Yield a prediction for each row, in order. At the end, `notes` gets what was assumed."""
    matcher = matcher_for(model)
    names = ["prediction"]
    if probabilities:
        if not hasattr(model, "predict_proba"):
            kind = "this loss gives none" if is_classifier(model) else "this is a regression model"
            raise ValueError(
                f"--proba needs probabilities, and {kind}. Fit with the logistic loss."
            )
        names += [f"probability_{cell_text(label)}" for label in model.classes_.tolist()]
    with open_source(path) as source:
        reader = matcher.reader(source, reading)
        for batch in reader.batches():
            ids = [] if id_column is None else [find_column(batch, id_column, "--id")]
            header = (*(f"input_{name}" if name in names else name for name in ids), *names)
            width = matcher.encoding.width if batch.matrix is None else 1
            step = max(_ENCODED_CELLS // width, 1)
            for start in range(0, len(batch), step):
                table = batch[start : start + step]
                rows = matcher.encode(table, ids)
                columns = [as_text(table.column(name)) for name in ids]
                columns.append(apply(model, "predict", rows).tolist())
                if probabilities:
                    columns += apply(model, "predict_proba", rows).T.tolist()
                yield Predictions(header, tuple(columns))
    notes += reader.notes + matcher.notes()
