"""The columns that say something of a row without describing it, such as its weight."""

from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.io.batches import EXPOSED, Batch
from quadlearn.io.cells import map_cells
from quadlearn.io.dates import holds_dates, read_dates
from quadlearn.io.table import Origin, Table
from quadlearn.io.targets import read_quantities
from quadlearn.io.text import category_key, counted, fold, missing_words, tidy


def read_batch(table: Table, y: Any, origin: Origin) -> Batch:
    """The table's features, still as cells, with the targets `y` and its other columns' roles."""
    names = (origin.weight, origin.offset, origin.group, origin.time, origin.exposure)
    readers: tuple[Any, ...] = (
        read_weights,
        partial(read_offsets, origin=origin),
        read_groups,
        read_times,
        read_exposures,
    )
    roles = (None if n is None else read(table, n) for n, read in zip(names, readers, strict=True))
    return Batch(features_of(table, origin), y, *roles)


def features_of(table: Table, origin: Origin) -> Table:
    return replace(table.without(origin.others), origin=origin, notes=())


def read_weights(table: Table, name: str) -> NDArray[np.float64]:
    weights = _numbers(table, name, "A weight must be a number.")
    require(table, name, weights >= 0, "a weight must be 0 or more")
    return weights


def weighted_rows(table: Table, origin: Origin) -> NDArray[np.bool_]:
    return counted_rows(table, origin.target, origin.weight, origin.exposure)


def counted_rows(
    table: Table, target: str, weight: str | None, exposure: str | None
) -> NDArray[np.bool_]:
    """False where the weight is 0, or the exposure and the target are. Such rows are not read."""
    kept = np.ones(len(table), bool)
    if weight is not None:
        kept = _numbers(table, weight, "A weight must be a number.") != 0
    if exposure is not None:
        exposures = _numbers(table[kept], exposure, "An exposure must be a number.")
        if len(idle := np.flatnonzero(kept)[exposures == 0]):
            is_zero = np.nan_to_num(_numbers(table[idle], target, "")) == 0
            require(table[idle], exposure, is_zero, EXPOSED)
            kept[idle] = False
    return kept


def uncounted_note(count: int, has_exposure: object) -> str:
    return f"Skipped {counted(count, 'row')} of weight 0{' or exposure 0' * bool(has_exposure)}."


def read_scores(table: Table, name: str) -> NDArray[np.float64]:
    scores = _numbers(table, name, "A baseline's score must be a number.")
    require(table, name, ~np.isinf(scores), "a baseline's score must be a number")
    return scores


def read_offsets(table: Table, name: str, origin: Origin | None) -> NDArray[np.float64]:
    offsets = _numbers(table, name, "An offset must be a number.")
    require(table, name, np.isfinite(offsets), "an offset must be a number")
    return offsets * (origin.offset_sign if origin else 1)


def read_exposures(table: Table, name: str) -> NDArray[np.float64]:
    exposure = _numbers(table, name, "An exposure must be a number.")
    require(table, name, exposure >= 0, "an exposure must be a number of 0 or more")
    return exposure


def read_times(table: Table, name: str) -> NDArray[np.float64]:
    if holds_dates(table, j := table.names.index(name)):
        times = read_dates(table, j).seconds
    else:
        times = _numbers(table, name, "--time needs dates or numbers.")
    require(table, name, ~np.isnan(times), "--time needs a date or a number in every row")
    return times


def read_groups(table: Table, name: str) -> NDArray[np.uint64]:
    """A key for each row's group, which is the same in every block and process."""
    missing = missing_words(table.missing, among_numbers=False)

    def key(cell: str) -> int:
        if fold(tidy(cell)) in missing:
            return 0
        text = category_key(cell, case_sensitive=False).encode(errors="replace")
        return int.from_bytes(blake2b(text, digest_size=8).digest()) | 1

    groups = map_cells(key, table.column(name), np.uint64)
    require(table, name, groups != 0, "--group needs a value in every row")
    return groups


def require(table: Table, name: str, good: NDArray[np.bool_], rule: str) -> None:
    """Name the first cell of the column that breaks the rule."""
    if not good.all():
        raise ValueError(f"{table.place(int(good.argmin()), name)}: {rule}.")


def _numbers(table: Table, name: str, advice: str) -> NDArray[np.float64]:
    column, values = read_quantities(table, name, advice), np.full(len(table), np.nan)
    values[column.present] = column.values
    return values
