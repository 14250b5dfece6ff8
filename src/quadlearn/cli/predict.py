"""`quadlearn predict`: write a saved model's predictions as CSV or JSON."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from cyclopts import Parameter

from quadlearn.atomic import atomic_write, check_writable
from quadlearn.cli.options import (
    AUTO_READING,
    Data,
    Json,
    Label,
    ModelFile,
    Output,
    Reading,
    Switch,
)
from quadlearn.cli.output import json_text, print_json, print_notes
from quadlearn.io.writer import CsvWriter

if TYPE_CHECKING:
    from quadlearn.commands.predict import Predictions


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output = None,
    proba: Switch = False,
    interval: Switch = False,
    sets: Annotated[Switch, Parameter(name="--set")] = False,
    threshold: float | None = None,
    positive: Label = None,
    exposure: str | None = None,
    offset: str | None = None,
    id_column: Annotated[str | None, Parameter(name="--id")] = None,
    json: Json = False,
    reading: Reading = AUTO_READING,
) -> None:
    """Write a CSV with one prediction for each row, in order.

    Parameters
    ----------
    output
        Write the CSV here, not to stdout.
    proba
        Add each class's probability.
    interval
        Add the lower and upper ends of a regression's certified intervals.
    sets
        Add whether each class is in the row's certified set.
    threshold
        Predict the positive class from this probability up, in place of the model's threshold.
    positive
        The class that --threshold is for.
    exposure
        The column of exposures, if it is not the one that the model was fitted with.
    offset
        The column of offsets, likewise.
    id_column
        A column to copy into the result.
    """
    from quadlearn.commands.predict import Answers, predict_file
    from quadlearn.export.file.archive import load

    output = None if str(output) == "-" else output
    if output is not None:
        check_writable(output, inputs=(model, data))
    notes: list[str] = []
    answers = Answers(
        load(model),
        probabilities=proba,
        interval=interval,
        sets=sets,
        threshold=threshold,
        positive=positive,
    )
    batches = predict_file(
        answers, data, notes, id_column=id_column, exposure=exposure, offset=offset, reading=reading
    )
    with _destination(output) as stream:
        if json and output is None:
            _write_json(batches, stream, notes)
        else:
            on_screen = output is None and sys.stdout.isatty()
            rows = _write_csv(batches, stream, notes, on_screen=on_screen)
    print_notes(notes)
    if json and output is not None:
        print_json({"rows": rows, "output": output, "notes": notes})


@contextmanager
def _destination(output: Path | None) -> Iterator[IO[bytes]]:
    """Open the output, publishing it only on success, so a bad row never leaves half a result."""
    if output is not None:
        with atomic_write(output) as stream:
            yield stream
        return
    with tempfile.SpooledTemporaryFile(2**24) as held:
        yield held
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)


def _write_csv(
    batches: Iterable["Predictions"], stream: IO[bytes], notes: list[str], *, on_screen: bool
) -> int:
    writer, count = CsvWriter(stream, on_screen=on_screen), 0
    for batch in batches:
        if not count:
            writer.write([batch.names])
        writer.write_columns(batch.columns)
        count += len(batch.columns[0])
    notes += writer.notes()
    return count


def _write_json(batches: Iterable["Predictions"], stream: IO[bytes], notes: list[str]) -> None:
    stream.write(b'{"predictions": [')
    count = 0
    for batch in batches:
        for row in zip(*batch.columns, strict=True):
            record = json_text(dict(zip(batch.names, row, strict=True)))
            stream.write(f"{',' if count else ''}\n  {record}".encode())
            count += 1
    stream.write(f'\n], "rows": {count}, "notes": {json_text(notes)}}}\n'.encode())
