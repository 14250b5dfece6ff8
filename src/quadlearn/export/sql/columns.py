"""A model's columns in SQL: from cells to positions, and from positions to functions of them."""

import warnings

import numpy as np
from sqlglot import exp

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column, Source
from quadlearn.columns.dates import CLOCKS, Date, DatePart
from quadlearn.columns.numeric import Linear, Numeric, Spline
from quadlearn.columns.schema import Schema
from quadlearn.columns.steps import Step
from quadlearn.export.shared import folded_spellings, level_spellings, position_names
from quadlearn.export.sql.query import (
    Query,
    Sql,
    by_interval,
    cases,
    double,
    interpolated,
    literal,
    over,
    step_column,
    times,
    total,
)
from quadlearn.io.spellings import UNKNOWN
from quadlearn.io.text import quoted
from quadlearn.io.written import SECONDS, missing_codes
from quadlearn.linalg.arrays import Floats

COLUMNS_IN_A_STEP = 20
"""SQLite joins at most 64 tables at once."""


def read_cell(source: Source, cell: Sql, schema: Schema, dialect: str) -> Sql:
    """Trimmed text, or a double that is NULL if missing. A date is its seconds since 1970."""
    if isinstance(source, Categorical):
        return exp.func("COALESCE", exp.Trim(this=exp.cast(cell, "text")), literal(""))
    if isinstance(source, Date):
        if source.order is not None:
            _warn_of_form(source.name, "a date, a timestamp or ISO text")
        seconds = _seconds(source, cell, dialect)
        if source.limits is None:
            return seconds
        return cases([(seconds.between(*map(literal, source.limits)), seconds.copy())])
    assert isinstance(source, Numeric)
    if source.unit or source.decimal == ",":
        forms = {"%": "a plain number, such as 0.12 for 12%", SECONDS: "a number of seconds"}
        _warn_of_form(source.name, forms.get(source.unit, "a plain number"))
    ends = source.extremes if isinstance(source, Linear | Spline) else None
    number = read_number(cell, dialect, may_be_flag=ends is not None and set(ends) <= {0, 1})
    for code in missing_codes(schema.missing):
        number = exp.func("NULLIF", number, literal(float(code)))
    return number


def _warn_of_form(name: str, form: str) -> None:
    warnings.warn(
        f"The query needs {quoted(name)} as {form}, and not as the training rows wrote it.",
        stacklevel=6,
    )


def read_number(cell: Sql, dialect: str, *, may_be_flag: bool = False) -> Sql:
    text = exp.cast(cell, "text")
    number = double(text.copy() if may_be_flag else cell.copy())
    if dialect == "sqlite":  # It would read an empty string or NA as 0.
        number = cases([(exp.Glob(this=cell.copy(), expression=literal("*[0-9]*")), number)])
    if may_be_flag:  # PostgreSQL casts no boolean to a double.
        words = (("false", 0.0), ("true", 1.0))
        number = cases(
            ((exp.Lower(this=text).eq(literal(w)), literal(v)) for w, v in words), number
        )
    if dialect in ("duckdb", "postgres"):
        number = exp.func("NULLIF", number, double(literal("NaN")))
    return number


def _seconds(source: Date, cell: Sql, dialect: str) -> Sql:
    if dialect == "sqlite":
        whole, fine, coarse = (
            exp.Anonymous(this="STRFTIME", expressions=[literal(code), cell.copy()])
            for code in ("%s", "%f", "%S")
        )
        return double(whole + (fine - coarse))
    if dialect in ("duckdb", "postgres") and source.kinds == ("hour",):
        cell = exp.cast(cell, "text")
        dated = exp.DPipe(this=literal("1970-01-01 "), expression=cell.copy())
        cell = cases([(cell.copy().like(literal("____-__-__%")), cell)], dated)
    moment = exp.cast(cell, "timestamptz" if source.zoned else "timestamp")
    if dialect == "postgres":
        return double(exp.Extract(this=exp.var("EPOCH"), expression=moment))
    return double(exp.TimeToUnix(this=moment))


def add_positions(query: Query, schema: Schema, cells: dict[str, str]) -> list[str]:
    """The names of the columns' positions, given those of the sources' cells."""
    measured, placed = {}, []
    for column in schema.columns:
        name = cells[column.name]
        if isinstance(column, DatePart) or getattr(column, "period", None):
            x, name = (
                step_column(name),
                query.name("within", column.name, getattr(column, "kind", "cycle")),
            )
            measured[name] = _measured(column, x)
        placed.append(name)
    query.step("cycles", measured)
    names = [query.name("at", column.title) for column in schema.columns]
    for start in range(0, len(names), COLUMNS_IN_A_STEP):
        found, joins = {}, list[tuple[str, str, Sql]]()
        for j, column in list(enumerate(schema.columns))[start : start + COLUMNS_IN_A_STEP]:
            cell = step_column(cells[column.name])
            if isinstance(column, Categorical):
                found[names[j]] = _level_position(query, column, cell, schema, joins)
            elif isinstance(column, Spline):
                found[names[j]] = _spline_position(column, cell, step_column(placed[j]))
            elif np.isnan(fill := getattr(column, "fill", np.nan)):
                names[j] = placed[j]
            else:
                found[names[j]] = exp.func("COALESCE", cell, literal(float(fill)))
        query.step("positions", found, joins)
    return names


def _measured(column: Column, x: Sql) -> Sql:
    """A date by its part's clock, and anything cyclic within its period."""
    assert isinstance(column, Spline)
    if isinstance(column, DatePart):
        clock = CLOCKS[column.kind]
        x = over(x, literal(float(clock.unit)))
        x = exp.Floor(this=x + literal(float(clock.lead))) if clock.whole else x
    if column.period is None:
        return x
    period = literal(float(column.period))
    return x - times(
        exp.Floor(this=over(x - literal(float(column.knots[0])), period)), period.copy()
    )


def _spline_position(column: Spline, cell: Sql, x: Sql) -> Sql:
    count = len(column.knots)
    if isinstance(column, Step):
        usual = by_interval(x, column.knots[1:], list(map(literal, range(count))))
    else:
        usual = interpolated(x, column.knots, 1.0 * np.arange(count))
    special = [(cell.eq(literal(float(v))), literal(k)) for v, k in column.exact_positions.items()]
    return cases([(cell.is_(exp.Null()), literal(column.size - 1)), *special], usual)


def _level_position(
    query: Query, column: Categorical, cell: Sql, schema: Schema, joins: list[tuple[str, str, Sql]]
) -> Sql:
    spellings = level_spellings(column, schema.missing)
    if not column.case_sensitive and (folded := folded_spellings(spellings)) is not None:
        spellings, cell = folded, exp.Lower(this=cell)
    table = query.table(
        f"levels {column.name}", {"spelling": list(spellings), "place": list(spellings.values())}
    )
    joins.append((table, table, exp.column("spelling", table=table).eq(cell)))
    return exp.func(
        "COALESCE", exp.column("place", table=table), literal(int(column.indices[UNKNOWN]))
    )


def look_up(
    query: Query,
    column: Column,
    position: str,
    functions: dict[str, Floats],
    joins: list[tuple[str, str, Sql]],
) -> dict[str, Sql]:
    """The value of each of these functions, which are given by their coefficients."""
    at = step_column(position)
    if not functions:
        return {}
    columns = {"place": range(column.size), "meaning": position_names(column)}
    table = query.table(
        column.title, columns | {name: own.tolist() for name, own in functions.items()}
    )
    if not isinstance(column, Spline) or isinstance(column, Step):
        joins.append((table, table, exp.column("place", table=table).eq(at)))
        return {name: exp.column(name, table=table) for name in functions}
    below, above = query.name("below", column.title), query.name("above", column.title)
    for alias, rounded in ((below, exp.Floor), (above, exp.Ceil)):
        joins.append(
            (
                table,
                alias,
                exp.column("place", table=alias).eq(exp.cast(rounded(this=at.copy()), "int")),
            )
        )
    found = {}
    for name in functions:
        low, high = exp.column(name, table=below), exp.column(name, table=above)
        found[name] = total([low, times(high - low, at - exp.column("place", table=below))])
    return found
