"""Reading back the file of `explain -o`, after someone has changed it in a spreadsheet."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadlearn.atomic import StrPath
from quadlearn.columns.categorical import Categorical
from quadlearn.commands.explain import INTERCEPT
from quadlearn.inspection.editing import MISSING, cell_position, shifted, with_curve
from quadlearn.inspection.grids import Grid, as_numbers
from quadlearn.inspection.reader import TermReader
from quadlearn.io.cells import Text, as_text
from quadlearn.io.dates import learn_order, read_dates
from quadlearn.io.numbers import read_values
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.reader import read_table
from quadlearn.io.table import Table, locate
from quadlearn.io.targets import find_class
from quadlearn.io.text import listed, quoted, tidy
from quadlearn.io.written import parse_number
from quadlearn.linalg.arrays import Floats, Integers

_TERM = ("column", "second_column", "third_column")
# A spreadsheet saves a number as it shows it, which may be with this few digits.
_DIGITS = 2e-6
_FEW_ROWS = 10


@dataclass(frozen=True)
class _Sheet:
    table: Table
    rounding: float = 0.0
    """How far a score or a factor may have moved, if all were saved with few decimals."""

    def has(self, name: str) -> bool:
        return locate(self.table.names, [name])[0] is not None

    def place(self, name: str) -> int:
        if (j := locate(self.table.names, [name])[0]) is None:
            raise ValueError(
                f"{self.table.source} has no column {name!r}. Start from the file that "
                "`quadlearn explain MODEL -o FILE` writes. "
                f"This one has {listed(map(quoted, self.table.names))}."
            )
        return j

    def texts(self, name: str) -> list[str]:
        return (
            as_text(self.table.columns[self.place(name)])
            if self.has(name)
            else [""] * len(self.table)
        )

    def numbers(self, name: str) -> Floats:
        return (
            read_values(self.table, self.place(name), "")
            if self.has(name)
            else np.full(len(self.table), np.nan)
        )

    def slack(self, numbers: Floats) -> Floats:
        return np.asarray(_DIGITS * np.abs(numbers) + self.rounding)

    def fault(self, row: int, name: str, problem: str) -> ValueError:
        return ValueError(f"{self.table.place(row, name)}: {problem}")


def with_file_curves(
    reader: TermReader, path: StrPath, reading: ReadOptions | None, keep_mean: bool
) -> TermReader:
    """Only the curves that differ from the model's are set."""
    sheet = _Sheet(read_table(path, reading, ["column", "value"]))
    for name in ("column", "value", "factor" if sheet.has("factor") else "score"):
        sheet.place(name)
    rounding = _rounding(sheet.numbers("score" if sheet.has("score") else "factor"))
    edited, shifts = reader, np.zeros(len(reader.labels))
    for (k, *titles), rows in _terms(sheet, reader).items():
        part = _Sheet(sheet.table[np.array(rows)], rounding)
        if titles == [INTERCEPT]:
            old = np.full(len(rows), reader.outputs[k].intercept)
            shifts[k] = (_scores(part, old) - old)[-1]
            continue
        try:
            places = [reader.place(_unguarded(title, reader.titles)) for title in titles]
        except ValueError as refusal:
            raise part.fault(0, "column", str(refusal)) from None
        if len(places) > 1:
            _require_unchanged(part, reader, titles, places, k)
            continue
        values = _values(part, grid := reader.grids[j := places[0]])
        old = reader.outputs[k].curve(j, _positions(part, grid, values))
        new = _scores(part, old)
        chosen = _changed(grid, values, new != old)
        if len(chosen):
            edited = with_curve(
                edited, j, k, [values[row] for row in chosen], new[chosen], keep_mean
            )
    return shifted(edited, shifts) if shifts.any() else edited


def _terms(sheet: _Sheet, reader: TermReader) -> dict[tuple[Any, ...], list[int]]:
    """The rows of each output's terms."""
    found, several = defaultdict(list), len(reader.labels) > 1
    if several:
        sheet.place("label")
    cells = zip(sheet.texts("label"), *map(sheet.texts, _TERM), strict=True)
    for row, (label, *titles) in enumerate(cells):
        if not tidy(titles[0]):
            raise sheet.fault(row, "column", "every row must name its column.")
        if len(reader.labels) == 1 and label and _names_first_class(reader, label):
            problem = f"this model's scores are those of {quoted(reader.labels[0])}."
            raise sheet.fault(row, "label", problem)
        found[label * several, *filter(None, map(tidy, titles))].append(row)
    labels = list(map(str, reader.labels))
    return {
        (
            find_class(reader.model.classes, _unguarded(label, labels)) if several else 0,
            *titles,
        ): rows
        for (label, *titles), rows in found.items()
    }


def _names_first_class(reader: TermReader, label: str) -> bool:
    return reader.model.classes is not None and label == str(reader.model.classes[0])


def _unguarded(text: str, known: Any) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return text if text in known else text.removeprefix("'")


def _values(sheet: _Sheet, grid: Grid) -> list[Any]:
    """Levels, or numbers or dates, with those that were rounded put back at their knots."""
    texts, column, table = sheet.texts("value"), grid.column, sheet.table
    if grid.values.dtype == object:
        known = column.labels if isinstance(column, Categorical) else ()
        return [_unguarded(tidy(text), known) for text in texts]
    is_missing = np.array([tidy(text) in ("", MISSING) for text in texts])
    if grid.values.dtype.kind == "M":
        dates = replace(
            table, names=("value",), columns=(Text.of(np.where(is_missing, "", texts).tolist()),)
        )
        numbers = read_dates(dates, 0, learn_order(dates, 0))[0]
        known, slack = grid.values.astype(float), 60.0
    else:
        mark = "," if "," in table.decimals.values() else "."
        parsed = (parse_number(tidy(text), mark) or parse_number(tidy(text), ".") for text in texts)
        numbers = np.array([np.nan if each is None or each[1] else each[0] for each in parsed])
        known = np.r_[grid.values, grid.special]
        slack = _DIGITS * np.abs(numbers) + 1e-9 * np.ptp(known)
    if (is_odd := np.isnan(numbers) & ~is_missing).any():
        row = int(is_odd.argmax())
        raise sheet.fault(
            row, "value", f"{quoted(texts[row])} is no value of {quoted(column.title)}."
        )
    nearest = known[np.abs(np.nan_to_num(numbers)[:, None] - known).argmin(axis=1)]
    found = np.nan_to_num(np.where(np.abs(nearest - numbers) <= slack, nearest, numbers))
    return [
        None if empty else each
        for each, empty in zip(found.astype(grid.values.dtype), is_missing, strict=True)
    ]


def _positions(sheet: _Sheet, grid: Grid, values: list[Any]) -> Floats:
    positions = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            positions[row] = cell_position(grid, value)
        except ValueError as refusal:
            raise sheet.fault(row, "value", str(refusal)) from None
        if (
            grid.kind == "steps"
            and value is not None
            and value not in (*grid.values, *grid.special)
        ):
            problem = f"no bin starts at {value:g}. To move or add a cut, fit again with --bins."
            raise sheet.fault(row, "value", problem)
        if np.isnan(positions[row]):
            positions[row] = grid.positions_at(np.array([value]))[0]
    firsts: dict[Any, int] = {}
    for row, key in enumerate(values if grid.kind == "line" else positions.tolist()):
        if firsts.setdefault(key, row) != row:
            raise sheet.fault(row, "value", f"{quoted(grid.column.title)} has this value twice.")
    return positions


def _scores(sheet: _Sheet, old: Floats) -> Floats:
    """From `score` or `factor`, whichever was changed, and exactly the old one if neither was."""
    scores, factors = sheet.numbers("score"), sheet.numbers("factor")
    with np.errstate(all="ignore"):
        logs = np.log(factors)
    if (is_odd := (factors <= 0) | (np.isnan(scores) & np.isnan(factors))).any():
        raise sheet.fault(int(is_odd.argmax()), "score", "give a score, or a factor above 0.")
    is_new = np.abs(scores - old) > sheet.slack(old)
    is_new_factor = np.abs(factors - np.exp(old.clip(max=700))) > sheet.slack(factors)
    if (is_odd := is_new & is_new_factor & (np.abs(scores - logs) > 1e-3)).any():
        problem = (
            "its score and its factor both differ from this model's, and disagree. Change only one."
        )
        raise sheet.fault(int(is_odd.argmax()), "score", problem)
    return np.where(is_new, scores, np.where(is_new_factor, logs, old))


def _rounding(cells: Floats) -> float:
    """A few cells that someone typed do not count against a column's number of decimals."""
    known = cells[~np.isnan(cells)]
    shares = ((n, np.mean(known.round(n) == known)) for n in range(2, 9) if len(known) > _FEW_ROWS)
    return 0.5001 * 10.0 ** -next((n for n, share in shares if share > 0.9), 9)


def _changed(grid: Grid, values: list[Any], is_new: Any) -> Integers:
    """The rows to set: those that changed and, on a line, all that lie between them."""
    on_line = np.array([np.isnan(cell_position(grid, value)) for value in values])
    if not (is_new & on_line).any():
        return np.flatnonzero(is_new)
    rows = np.flatnonzero(on_line)
    points = as_numbers(np.array([values[row] for row in rows]))
    rows, points = rows[np.argsort(points)], np.sort(points)
    period = getattr(grid.column, "period", None)
    if period and np.isclose(np.ptp(points), period) and is_new[rows[0]] != is_new[rows[-1]]:
        # A cycle's ends are one knot, and the one that was changed decides.
        kept = slice(None, -1) if is_new[rows[0]] else slice(1, None)
        rows, points = rows[kept], points[kept]
    first, last = np.flatnonzero(is_new[rows])[[0, -1]]
    # An unchanged neighbour ends the line, which matters where rows between them were deleted.
    knots = as_numbers(grid.values)
    gaps = knots.searchsorted(points[1:]) > knots.searchsorted(points[:-1], "right")
    first, last = first - (first and gaps[first - 1]), last + (last < len(gaps) and gaps[last])
    return np.append(rows[first : last + 1], np.flatnonzero(is_new & ~on_line))


def _require_unchanged(
    sheet: _Sheet, reader: TermReader, titles: list[str], places: list[int], k: int
) -> None:
    known = np.sort(
        reader.surface([reader.titles[j] for j in places], k, every_cell=True).scores, None
    )
    scores, factors = sheet.numbers("score"), sheet.numbers("factor")
    for name, cells, old in (
        ("score", scores, known),
        ("factor", factors, np.exp(known.clip(max=700))),
    ):
        above = old.searchsorted(cells).clip(max=len(old) - 1)
        distances = np.minimum(np.abs(old[above] - cells), np.abs(old[above - 1] - cells))
        if (is_new := distances > sheet.slack(cells)).any():
            raise sheet.fault(
                int(is_new.argmax()),
                name,
                f"the interaction {quoted(':'.join(titles))} differs from the model's. Only curves "
                "can be set. An interaction takes --drop or --scale.",
            )
