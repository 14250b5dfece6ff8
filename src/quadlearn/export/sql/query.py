"""A query that is built step by step, and the expressions that its steps are made of."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from sqlglot import exp

from quadlearn.linalg.arrays import Floats

Sql = Any
"""A sqlglot expression."""

_MOST_COLUMNS = 1600
# Engines limit how deep an expression may be, so long sums and CASEs are cut into groups.
_GROUP = 24
# PostgreSQL raises an error where a product underflows.
_TINY = 1e-100
# These would otherwise paste a step's expressions into each place that uses them.
_MATERIALISED = ("postgres", "sqlite")


class Query:
    """Each step has all the columns of the one before, and adds some."""

    def __init__(self, dialect: str) -> None:
        self.dialect, self.ctes, self.width, self._names = dialect, list[Sql](), 0, set[str]()
        self.last = ""

    def name(self, *words: Any) -> str:
        """A new name, of plain letters, which any engine takes without quotes or shortening."""
        text = "_".join(
            re.sub("[^a-z0-9]+", "_", str(word).lower()).strip("_")[:20] for word in words
        )
        name, count = (text := text[:54]), 1
        while name in self._names:
            name = f"{text}_{(count := count + 1)}"
        self._names.add(name)
        return name

    def table(self, title: str, columns: dict[str, Sequence[Any]]) -> str:
        """A table of constants, whose first row gives its columns their types."""
        rows = [list(map(literal, row)) for row in zip(*columns.values(), strict=True)]
        firsts = (isinstance(own[0], float) for own in columns.values())
        rows[0] = [
            double(cell) if is_float else cell
            for cell, is_float in zip(rows[0], firsts, strict=True)
        ]
        self._require_width(len(columns))
        values: Sql = exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows])
        name, header = self.name("ql", title), list(map(exp.to_identifier, columns))
        if self.dialect not in ("duckdb", *_MATERIALISED):
            values.set("alias", exp.TableAlias(this=exp.to_identifier("v"), columns=header))
            values, header = exp.select("*").from_(values, copy=False), []
        self._add(name, values, header)
        return name

    def first_step(self, select: Sql) -> None:
        self.width, self.last = len(select.expressions), self.name("ql", "cells")
        self._add(self.last, select)

    def step(
        self, title: str, columns: dict[str, Sql], joins: Iterable[tuple[str, str, Sql]] = ()
    ) -> None:
        """Each join is a table, its alias and the condition."""
        if not columns:
            return
        self.width += len(columns)
        self._require_width(self.width)
        added = [exp.alias_(value, name, copy=False) for name, value in columns.items()]
        select = exp.Select(
            expressions=[exp.Column(this=exp.Star(), table=exp.to_identifier("s")), *added]
        )
        select.from_(exp.table_(self.last, alias="s"), copy=False)
        for table, alias, condition in joins:
            select.join(
                exp.table_(table, alias=None if alias == table else alias),
                on=condition,
                join_type="left",
                copy=False,
            )
        self.last = self.name("ql", title)
        self._add(self.last, select)

    def _add(self, name: str, body: Sql, columns: Sequence[Sql] = ()) -> None:
        alias = exp.TableAlias(this=exp.to_identifier(name), columns=list(columns))
        self.ctes.append(
            exp.CTE(this=body, alias=alias, materialized=self.dialect in _MATERIALISED or None)
        )

    def _require_width(self, count: int) -> None:
        if count > _MOST_COLUMNS:
            raise ValueError(
                f"This model needs over {_MOST_COLUMNS:,} columns in one step, which is more than "
                "a database takes. Fit it with fewer columns, classes or directions, or use ONNX."
            )


def step_column(name: str) -> Sql:
    """A column of the step before."""
    return exp.column(name, table="s")


def literal(value: Any) -> Sql:
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError(f"SQL cannot hold the NUL character in {value!r}.")
        return exp.Literal.string(value)
    if not isinstance(value, float):
        return exp.convert(value)
    # Without an exponent, engines read a decimal number and not a double.
    text = repr(abs(float(value)) * (abs(value) > _TINY))
    number = exp.Literal(
        this=text if "e" in text else f"{text.removesuffix('.0')}e0", is_string=False
    )
    return exp.Neg(this=number) if value < 0 else number


def double(value: Sql) -> Sql:
    return exp.cast(value, "double", copy=False)


def total(parts: Sequence[Sql]) -> Sql:
    while len(parts) > _GROUP:
        groups = (parts[start : start + _GROUP] for start in range(0, len(parts), _GROUP))
        parts = [exp.Paren(this=total(group)) for group in groups]
    return reduce(lambda a, b: exp.Add(this=a, expression=b), parts or [literal(0.0)])


def times(*factors: Sql) -> Sql:
    return reduce(lambda a, b: exp.Mul(this=a, expression=b), map(_grouped, factors))


def over(first: Sql, second: Sql) -> Sql:
    """Both are doubles, so no dialect needs a cast."""
    return exp.Div(this=_grouped(first.copy()), expression=_grouped(second.copy()), typed=True)


def _grouped(value: Sql) -> Sql:
    return exp.Paren(this=value) if isinstance(value, exp.Binary) else value


def cases(branches: Iterable[tuple[Sql, Sql]], default: Sql = None) -> Sql:
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    return exp.Case(ifs=ifs, default=default) if ifs else default


def clipped(x: Sql, low: float, high: float) -> Sql:
    """NULL stays NULL, which GREATEST and LEAST would lose."""
    ends = [(x < literal(low), literal(low))] * math.isfinite(low)
    return cases(
        ends + ([(x > literal(high), literal(high))] if math.isfinite(high) else []), x.copy()
    )


def by_interval(x: Sql, cuts: Floats, values: Sequence[Sql]) -> Sql:
    """`values[i]` where `x` is at least i of the cuts."""
    if len(values) > _GROUP:
        size = math.isqrt(len(values)) + 1
        starts = range(0, len(values), size)
        values = [by_interval(x, cuts[i : i + size - 1], values[i : i + size]) for i in starts]
        cuts = cuts[size - 1 :: size]
    return cases(
        ((x < literal(float(cut)), value) for cut, value in zip(cuts, values, strict=False)),
        values[-1],
    )


def interpolated(x: Sql, knots: Floats, heights: Floats) -> Sql:
    """As `numpy.interp`."""
    lines = [
        total([literal(float(height)), times(x - literal(float(knot)), literal(float(slope)))])
        for knot, height, slope in zip(
            knots, heights, np.diff(heights) / np.diff(knots), strict=False
        )
    ]
    return by_interval(x, knots, [literal(float(heights[0])), *lines, literal(float(heights[-1]))])
