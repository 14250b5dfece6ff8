"""Typed values as columns. Frames, Parquet files, arrays and worksheets all pass through here."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from quadlearn.io.cells import STRING, Cells, Text, as_text, cell_text

Kind = Literal["boolean", "category", "duration", "string", "row names", "ignored", "zoned"]
"""What a source says of a column, beyond its cells. A duration is seconds; zoned times, UTC."""
Typed = tuple[Cells, Kind | None]


class Ordered(str):
    """The kind "category", where the source also declares the order of the `levels`."""

    levels: tuple[str, ...]


def category(levels: Cells | None) -> Kind:
    """`levels` are given if they are in order."""
    if levels is None:
        return "category"
    kind = Ordered("category")
    kind.levels = tuple(as_text(levels))
    return cast(Kind, kind)


EXACT_INTEGERS = 2**53
_SAMPLED = 1000
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# A time of midnight, or a fraction of a second that is 0.
_ZERO_TIME = r"( 00:00:00)?(\.0+)?$"
_PLAIN = (str, int, float)
_NUMBERS = (int, float, np.integer, np.floating, Decimal)


def from_arrow(values: Any) -> Typed:
    kind, types = values.type, pa.types
    is_text = types.is_large_string(kind) or types.is_string(kind)
    if is_text and _repeats(values):  # Coding the cells spares a copy of them all.
        return _of_dictionary(unchunked(values.dictionary_encode())), "string"
    values = unchunked(values)
    if is_text or types.is_string_view(kind):
        return _text(values), "string"
    if getattr(kind, "extension_name", "").startswith("pandas."):  # Periods and intervals.
        return from_objects(list(kind.to_pandas_dtype().__from_arrow__(values)))
    if types.is_dictionary(kind):
        return _of_dictionary(values), category(
            from_arrow(values.dictionary)[0] if kind.ordered else None
        )
    if types.is_boolean(kind):
        if values.null_count:
            return _text(pc.if_else(values, "True", "False")), "boolean"
        return values.to_numpy(zero_copy_only=False), "boolean"
    if types.is_integer(kind) or types.is_floating(kind):
        numbers = values.to_numpy(zero_copy_only=False)
        # Missing cells have made floats of whole numbers.
        is_rounded = values.null_count and types.is_integer(kind)
        is_inexact = is_rounded and (abs(numbers) >= EXACT_INTEGERS).any()
        return _text(values) if is_inexact else numbers, None
    if types.is_decimal(kind):
        digits = values.cast(STRING)
        if kind.scale == 0:
            return _text(digits), None
        numbers = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if not (abs(numbers) >= EXACT_INTEGERS).any():
            return numbers, None
    if types.is_duration(kind):
        ticks = values.cast(pa.int64()).to_numpy(zero_copy_only=False)
        return ticks / _PER_SECOND[kind.unit], "duration"
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        moments = values.cast(pa.timestamp(kind.unit)) if types.is_timestamp(kind) else values
        written = moments.cast(STRING)
        written = pc.replace_substring_regex(written, _ZERO_TIME, "", max_replacements=1)
        return _text(written), "zoned" if getattr(kind, "tz", None) else None
    return from_objects(values.to_pylist())


def unchunked(values: Any) -> Any:
    if not isinstance(values, pa.ChunkedArray):
        return values
    if values.num_chunks > 1 and pa.types.is_dictionary(kind := values.type):
        # The chunks' levels together may be too many for the index type of each.
        values = values.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _repeats(values: Any) -> bool:
    """Whether the column is long, and its first cells are few different ones."""
    return len(values) > 10 * _SAMPLED and len(values[:_SAMPLED].unique()) < _SAMPLED / 10


def _text(values: Any) -> Text:
    values = values if values.type == STRING else values.cast(STRING)
    return Text(values.fill_null("") if values.null_count else values)


def _of_dictionary(values: Any) -> Cells:
    levels, size = values.dictionary, len(values.dictionary)
    codes = values.indices.cast(pa.int64()).fill_null(size).to_numpy()
    if values.null_count:
        levels = pa.concat_arrays([levels, pa.nulls(1, levels.type)])
    column = from_arrow(levels)[0]
    return Text(column.values, codes, column.stored) if isinstance(column, Text) else column[codes]


def from_array(values: NDArray[Any]) -> Typed:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind in "fiub":
        return values, "boolean" if kind == "b" else None
    if kind == "m":
        return values / np.timedelta64(1, "s"), "duration"
    if kind == "M":
        is_fine = np.datetime_data(values.dtype)[0] in _PER_SECOND
        return from_arrow(pa.array(values if is_fine else values.astype("datetime64[s]")))
    return from_objects(values.tolist())


def from_objects(cells: Sequence[Any]) -> Typed:
    """Python's values, of any mixture of types."""
    types = set(map(type, cells))
    if types == {str}:
        return Text.of(cells), "string"
    if odd := {kind for kind in types if kind.__name__ in ("NAType", "NaTType")}:
        cells = [None if type(cell) in odd else cell for cell in cells]
    types -= {type(None), *odd}
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise ValueError("Complex data not supported")
    if all(issubclass(kind, float | np.floating) for kind in types):
        return np.array(cells, np.float64), None
    if types <= {bool, np.bool_}:
        return Text.of(list(map(cell_text, cells))), "boolean"
    # An empty cell of a frame's column of objects is often NaN.
    stored = np.array([_is_number(cell) and cell == cell for cell in cells], bool)
    texts = [object_text(cell) for cell in cells]
    if all(is_number or not text for is_number, text in zip(stored, texts, strict=True)):
        numbers = np.array([float(text or "nan") for text in texts])
        if not (abs(numbers) >= EXACT_INTEGERS).any():
            return numbers, None
    column = Text(Text.of(texts).values, None, stored if stored.any() else None)
    return column, "zoned" if any(isinstance(c, datetime) and c.tzinfo for c in cells) else None


def _is_number(cell: Any) -> bool:
    return isinstance(cell, _NUMBERS) and not isinstance(cell, bool | np.timedelta64)


def object_text(cell: Any) -> str:
    """As the same value is written when it comes from Arrow, or by pandas to a text file."""
    if isinstance(cell, np.timedelta64 | np.datetime64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.seconds, 60)
        return f"{cell.days} days {time(*divmod(minutes, 60), seconds, cell.microseconds)}"
    if isinstance(cell, datetime) and cell.tzinfo:
        cell = cell.astimezone(UTC).replace(tzinfo=None)
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else cell_text(cell)


def plain_labels(labels: NDArray[Any]) -> list[Any]:
    """As JSON, CSV and ONNX can hold them: durations, dates and decimals become text."""
    if labels.dtype.kind in "biufU":
        return list(labels.tolist())
    cells = list(labels) if labels.dtype.kind in "mM" else labels.tolist()
    plain = {cell: cell if isinstance(cell, _PLAIN) else object_text(cell) for cell in set(cells)}
    return list(map(plain.get, cells))
