"""`quadlearn export`: convert a saved model to ONNX, SQL, a workbook or a scorecard."""

import json as json_format
import math
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from quadlearn.atomic import atomic_write, check_writable
from quadlearn.cli.options import Json, Label, ModelFile, Switch
from quadlearn.cli.output import note, print_json, print_notes, print_table, printable, say
from quadlearn.parameters import given

_INPUT_KINDS = {"categories": "text", "dates": "float64 seconds since 1970-01-01 UTC"}


def export(
    model: ModelFile,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    dtype: Literal["float32", "float64"] | None = None,
    dialect: str | None = None,
    table: str | None = None,
    terms: Switch = False,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    positive: Label = None,
    json: Json = False,
) -> None:
    """Write a saved model as ONNX, SQL, a workbook or a scorecard.

    Parameters
    ----------
    output
        Its suffix says what to write: .onnx, .sql, .xlsx, or .csv for a scorecard.
    dtype
        For ONNX, the type of the numbers that go in and come out; float32 by default.
    dialect
        For SQL: duckdb (the default), sqlite, postgres, bigquery, databricks, redshift, snowflake,
        spark or trino.
    table
        For SQL, the table or view to read; by default, data.
    terms
        For SQL, also give each term's contribution as a column.
    points
        For a scorecard, the points of a row whose odds are --odds; 600.
    odds
        Those odds against the --positive class; 50.
    pdo
        The points that double the odds; 20.
    positive
        For a scorecard, the bad outcome.
    """
    from quadlearn.export.file.archive import load

    if str(output) == "-":
        raise ValueError("--output must name a file: stdout has the results.")
    writers = {
        ".onnx": (_onnx, given(dtype=dtype)),
        ".sql": (_sql, given(dialect=dialect, table=table, terms=terms or None)),
        ".xlsx": (_workbook, {}),
        ".csv": (_scorecard, given(points=points, odds=odds, pdo=pdo, positive=positive)),
    }
    if (suffix := output.suffix.lower() or ".onnx") not in writers:
        raise ValueError(
            f"--output must end in .onnx, .sql, .xlsx or .csv (a scorecard), not {output.suffix}."
        )
    for other, (_, flags) in writers.items():
        if flags and other != suffix:
            raise ValueError(f"--{min(flags)} is for an --output that ends in {other}.")
    check_writable(output, inputs=(model,))
    write: Any = writers[suffix][0]
    record = write(load(model), output, not json, **writers[suffix][1])
    if json:
        print_json({"output": output, **record})
    note(f"Wrote {output}.")


def _onnx(model: Any, output: Path, prints: bool, dtype: Any = "float32") -> dict[str, Any]:
    from quadlearn.export.onnx.export import to_onnx
    from quadlearn.io.text import listed, quoted

    exported = to_onnx(model, output, dtype=dtype)
    metadata = {entry.key: json_format.loads(entry.value) for entry in exported.metadata_props}
    outputs = [value.name for value in exported.graph.output]
    if prints:
        inputs = [
            (f"input {name}", f"{_INPUT_KINDS.get(name, dtype)}: {listed(map(quoted, names), 12)}")
            for name, names in metadata["columns"].items()
        ]
        print_table([*inputs, ("outputs", ", ".join(outputs))])
    return {"dtype": dtype, "outputs": outputs, **metadata}


def _sql(
    model: Any,
    output: Path,
    prints: bool,
    dialect: str = "duckdb",
    table: str = "data",
    terms: bool = False,
) -> dict[str, Any]:
    from quadlearn.export.sql.export import to_sql

    text = to_sql(model, table, dialect, terms=terms)
    with atomic_write(output) as stream:
        stream.write(f"{text}\n".encode())
    if prints:
        say(printable(f"A query of the table {table!r}, for {dialect}."))
    return {"dialect": dialect, "table": table}


def _workbook(model: Any, output: Path, prints: bool) -> dict[str, Any]:
    from quadlearn.export.workbook.export import to_excel

    to_excel(model, output)
    if prints:
        say("A sheet for each term, and one that predicts the rows that you type.")
    return {}


def _scorecard(model: Any, output: Path, prints: bool, **scaling: Any) -> dict[str, Any]:
    from quadlearn.export.scorecard import scorecard
    from quadlearn.io.writer import CsvWriter

    card = scorecard(model, **scaling)
    # An open end is an empty cell, which a spreadsheet can hold.
    rows = [
        [None if cell in (-math.inf, math.inf) else cell for cell in astuple(line)] for line in card
    ]
    with atomic_write(output) as stream:
        (writer := CsvWriter(stream)).write([header := list(asdict(card[0])), *rows])
    print_notes(writer.notes())
    if prints:
        print_table([row[:3] for row in rows], header[:3])
        say(printable(f"More points mean less chance of {card.positive!r}."))
        say(f"Rounding moves a total by at most {math.ceil(10 * card.rounding_error) / 10} points.")
    lines = [dict(zip(header, row, strict=True)) for row in rows]
    return {"scorecard": lines, "positive": card.positive, "rounding_error": card.rounding_error}
