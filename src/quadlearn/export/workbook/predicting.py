"""The sheet on which a typed row gives its prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column
from quadlearn.columns.dates import CLOCKS, Date, DatePart
from quadlearn.columns.numeric import Spline
from quadlearn.columns.steps import Step
from quadlearn.export.shared import folded_spellings, level_spellings
from quadlearn.export.workbook.sheets import Formula, Sheet, cell_name
from quadlearn.export.workbook.terms import Lookup, Workings
from quadlearn.io.dates import DAY
from quadlearn.io.spellings import UNKNOWN
from quadlearn.io.targets import label_texts
from quadlearn.io.typed import plain_labels
from quadlearn.io.written import missing_codes
from quadlearn.model.links import LARGEST_SCORE
from quadlearn.model.term_model import TermModel

# The spreadsheet's number for 1 January 1970.
_EPOCH = 25_569
_ROWS = 10


class _Row:
    """The columns of the sheet, by keys. A formula is written once, for a row that it is told."""

    def __init__(self) -> None:
        self.headers: dict[Any, str] = {}
        self.formulas: dict[Any, Callable[[Callable[[Any], str]], str]] = {}

    def add(self, key: Any, header: str, formula: Any = None) -> None:
        self.headers[key] = header
        if formula is not None:
            self.formulas[key] = formula


def write_predicting(
    sheet: Sheet,
    model: TermModel,
    intercepts: list[str],
    terms: dict[str, list[Lookup]],
    workings: Workings,
) -> None:
    """The inputs come first, then the answers, and then the steps between them."""
    schema, row = model.schema, _Row()
    typical = _typical_cells(model)
    for name in typical:
        row.add(("input", name), name)
    _add_answers(row, model, intercepts, len(terms), workings)
    n_shown, places = len(row.headers), range(schema.n_columns)
    for k, label in enumerate(model.labels):
        for t, (title, lookups) in enumerate(terms.items()):
            row.add(
                ("term", k, t),
                f"term: {title}" + f", for {label}" * (len(model.labels) > 1),
                lambda cell, own=lookups[k]: own([cell(("at", j)) for j in places]),
            )
    for j, column in enumerate(schema.columns):
        _add_position(row, j, column, model, workings)
    order = {key: place for place, key in enumerate(row.headers)}
    for key, place in order.items():
        sheet.put(0, place, row.headers[key], "header")
        sheet.set_widths([place], min(max(len(row.headers[key]), 14) + 3, 40))
    first, last = ("input", next(iter(typical))), ("input", next(reversed(typical)))
    for line in range(1, _ROWS + 1):

        def cell(key: Any, line: int = line) -> str:
            return cell_name(line, order[key])

        for name, value in typical.items():
            style = "date" if isinstance(schema.used.get(name), Date) else "input"
            sheet.put(line, order["input", name], value if line == 1 else None, style)
        for key, formula in row.formulas.items():
            text = f'IF(COUNTA({cell(first)}:{cell(last)})=0,"",{formula(cell)})'
            sheet.put(line, order[key], Formula(text), "answer" if order[key] < n_shown else None)
    sheet.cells.freeze_panes = "A2"


def _offset_columns(model: TermModel) -> dict[str, str]:
    return {role: getattr(model.schema.origin, role, None) or role for role in model.offset_inputs}


def _typical_cells(model: TermModel) -> dict[str, Any]:
    """Each input's commonest level, or about its median."""
    assert model.moments is not None
    cells: dict[str, Any] = {}
    for column, own in zip(model.schema.columns, model.schema.slices, strict=True):
        shares = model.moments.mean[own]
        if isinstance(column, Categorical):
            cells[column.name] = column.levels[shares[: len(column.levels)].argmax()]
        elif isinstance(column, Spline):
            ranks = np.cumsum(shares[: len(column.knots)])
            middle = column.knots[ranks.searchsorted(ranks[-1] / 2)]
            if isinstance(column, DatePart):
                middle = _EPOCH + middle * CLOCKS[column.kind].unit / DAY
            cells.setdefault(column.name, middle)
    return cells | {
        name: 1.0 * (role == "exposure") for role, name in _offset_columns(model).items()
    }


def _add_position(row: _Row, j: int, column: Column, model: TermModel, workings: Workings) -> None:
    given, title = ("input", column.name), column.title
    if isinstance(column, Categorical):
        spellings, form = level_spellings(column, model.schema.missing), 'TRIM({}&"")'
        if not column.case_sensitive and (folded := folded_spellings(spellings)) is not None:
            spellings, form = folded, f"LOWER({form})"
        texts = workings.put(
            f"Spellings of {title}", np.array([[text] for text in spellings], object)
        )
        unknown = int(column.indices[UNKNOWN])
        steps = workings.put(
            "Their positions, less that of any other", np.c_[list(spellings.values())] - unknown
        )
        # MATCH would take a * or a ? in a level for a wildcard.
        row.add(
            ("at", j),
            f"position: {title}",
            lambda cell: (
                f'{unknown}+SUMPRODUCT(EXACT({texts}&"",{form.format(cell(given))})*{steps})'
            ),
        )
        return
    assert isinstance(column, Spline)
    knots, count = workings.put(f"Knots of {title}", column.knots[:, None]), len(column.knots)

    def position(cell: Callable[[Any], str]) -> str:
        x, raw = cell(("number", j)), cell(given)
        found = f"MATCH({x},{knots},1)"
        if not isinstance(column, Step) and count > 1:
            found = f"MIN({found},{count - 1})"
            low = f"INDEX({knots},{found},1)"
            found += f"+({x}-{low})/(INDEX({knots},{found}+1,1)-{low})"
        found += "-1"
        codes = dict.fromkeys(missing_codes(model.schema.missing), column.size - 1)
        # A spreadsheet holds no float32, so only the special values themselves are tested.
        for code, place in (
            dict(zip(column.special or (), range(count, column.size), strict=False)) | codes
        ).items():
            found = f"IF({raw}={code!r},{place},{found})"
        if isinstance(source := model.schema.used[column.name], Date) and source.limits:
            low, high = (repr(_EPOCH + limit / DAY) for limit in source.limits)
            found = f"IF(OR({raw}+0<{low},{raw}+0>{high}),{column.size - 1},{found})"
        return f'IF({x}="",{column.size - 1},{found})'

    row.add(("number", j), f"number: {title}", lambda cell: _on_axis(column, cell(given), knots))
    row.add(("at", j), f"position: {title}", position)


def _on_axis(column: Spline, raw: str, knots: str) -> str:
    """Within the knots' range, or empty. Text that is no number gives an error."""
    x = f"({raw}+0)"
    if isinstance(column, DatePart):
        clock = CLOCKS[column.kind]
        x = f"(({raw}-{_EPOCH})*{DAY / clock.unit!r}+{clock.lead})"
        x = f"INT{x}" if clock.whole else x
    if column.period:
        x = f"MIN({knots})+MOD({x}-MIN({knots}),{column.period!r})"
    return f'IF(TRIM({raw})="","",MEDIAN({x},MIN({knots}),MAX({knots})))'


def _add_answers(
    row: _Row, model: TermModel, intercepts: list[str], n_terms: int, workings: Workings
) -> None:
    sign = model.schema.origin.offset_sign if model.schema.origin else 1
    count, largest = len(intercepts), LARGEST_SCORE["float64"]
    texts = [] if model.classes is None else label_texts(model.classes)

    def score(cell: Callable[[Any], str], k: int) -> str:
        parts = [
            intercepts[k],
            *([f"SUM({cell(('term', k, 0))}:{cell(('term', k, n_terms - 1))})"] if n_terms else []),
        ]
        for role, name in _offset_columns(model).items():
            parts.append(
                ("LN({})" if role == "exposure" else f"{sign}*{{}}").format(cell(("input", name)))
            )
        return "+".join(parts)

    def scores(cell: Callable[[Any], str]) -> str:
        return f"{cell(('score', 0))}:{cell(('score', count - 1))}"

    def prediction(cell: Callable[[Any], str]) -> str:
        own = cell(("score", 0))
        if model.classes is None:
            return f"EXP(MEDIAN({own},-{largest},{largest}))" if model.link == "log" else own
        place = f"MATCH(MAX({scores(cell)}),{scores(cell)},0)" if count > 1 else f"1+({own}>0)"
        if (limit := model.threshold) is not None:
            place = (
                f"1+({own}>={limit.score!r})" if limit.positive else f"2-(-{own}>={limit.score!r})"
            )
        return f"INDEX({labels},{place},1)"

    def chance(cell: Callable[[Any], str], k: int) -> str:
        if count == 1:
            return f"1/(1+EXP(MIN({'-' * k}{cell(('score', 0))},{largest})))"
        best = f"MAX({scores(cell)})"
        return f"EXP({cell(('score', k))}-{best})/SUMPRODUCT(EXP({scores(cell)}-{best}))"

    if model.classes is not None:
        cells = [
            str(each) if isinstance(each, bool) else each for each in plain_labels(model.classes)
        ]
        labels = workings.put("Classes", np.array([[each] for each in cells], object))
    row.add("prediction", "prediction", prediction)
    for k, text in enumerate(texts if model.link == "logit" else ()):
        row.add(("chance", k), f"probability_{text}", lambda cell, k=k: chance(cell, k))
    for k in range(count):
        row.add(
            ("score", k),
            f"score_{texts[k]}" if count > 1 else "score",
            lambda cell, k=k: score(cell, k),
        )
