"""`quadlearn export`: convert a saved model to ONNX."""

import json as json_format
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from quadlearn.atomic import check_writable
from quadlearn.cli.options import Json, ModelFile
from quadlearn.cli.output import note, print_json, print_table

_INPUT_KINDS = {"categories": "text", "dates": "float64 seconds since 1970-01-01 UTC"}


def export(
    model: ModelFile,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    dtype: Literal["float32", "float64"] = "float32",
    json: Json = False,
) -> None:
    """Write a saved model, with its preprocessing, as an ONNX file.

    Parameters
    ----------
    output
        The ONNX file to write.
    dtype
        The type of the numbers that go in and come out.
    """
    from quadlearn.export.file.archive import load
    from quadlearn.export.onnx.export import to_onnx
    from quadlearn.io.text import listed, quoted

    if str(output) == "-":
        raise ValueError("An ONNX model is binary, so --output must name a file.")
    check_writable(output, inputs=(model,))
    exported = to_onnx(load(model), output, dtype=dtype)
    metadata = {entry.key: json_format.loads(entry.value) for entry in exported.metadata_props}
    outputs = [value.name for value in exported.graph.output]
    if json:
        print_json({"output": output, "dtype": dtype, "outputs": outputs, **metadata})
    else:
        inputs = [
            (f"input {name}", f"{_INPUT_KINDS.get(name, dtype)}: {listed(map(quoted, names), 12)}")
            for name, names in metadata["columns"].items()
        ]
        print_table([*inputs, ("outputs", ", ".join(outputs))])
    note(f"Wrote {output}.")
