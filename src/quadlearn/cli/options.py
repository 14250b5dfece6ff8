"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from quadlearn.io.options import ColumnOptions, ReadOptions


def _check_seed(_: type, seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise ValueError(f"--seed must be between 0 and {2**32 - 1}, not {seed}.")


Data = Annotated[
    Path,
    Parameter(
        allow_leading_hyphen=True,
        help="A table: CSV or TSV (also gzipped), Parquet, xlsx, ARFF, LIBSVM, NumPy; - is stdin.",
    ),
]
ModelFile = Annotated[Path, Parameter(help="A saved model.")]
Target = Annotated[
    str | None,
    Parameter(help="The column to predict: its name, or its position from 1 (-1 is the last)."),
]
Label = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Report = Annotated[Path | None, Parameter(help="Write a self-contained HTML page here.")]
Json = Annotated[
    bool, Parameter(name="--json", negative=(), show_default=False, help="Print one JSON object.")
]
Seed = Annotated[int, Parameter(help="The seed of every random choice.", validator=_check_seed)]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Reading = Annotated[ReadOptions, Parameter(name="*", group="Reading the file")]
Columns = Annotated[
    ColumnOptions, Parameter(name="*", group="Columns", negative=(), show_default=False)
]

AUTO_READING = ReadOptions()
AUTO_COLUMNS = ColumnOptions()
