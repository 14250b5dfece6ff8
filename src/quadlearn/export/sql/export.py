"""Write a fitted model as one SELECT, from a table's raw columns to its predictions."""

import warnings
from collections.abc import Sequence
from typing import Any

from sqlglot import Dialect, ErrorLevel, UnsupportedError, exp

from quadlearn.columns.numeric import Linear
from quadlearn.export.shared import as_shown, model_of
from quadlearn.export.sql.columns import add_positions, read_cell, read_number
from quadlearn.export.sql.query import Query, Sql, literal, step_column
from quadlearn.export.sql.scores import add_answers, add_terms
from quadlearn.io.targets import label_texts
from quadlearn.io.text import listed, quoted
from quadlearn.model.term_model import TermModel

DIALECTS = (
    *("duckdb", "sqlite", "postgres"),
    *("bigquery", "databricks", "redshift", "snowflake", "spark", "trino"),
)
# These carry a whole row through the steps. The others join the result back on the model's columns.
_WITH_ROW_VALUES = ("duckdb", "postgres")
_MOST_CHARACTERS = {"bigquery": 1_024_000, "trino": 1_000_000, "redshift": 16_000_000}
_MOST_NUMBERS = 2_000_000


def to_sql(
    model: Any, table: str | Sequence[str], dialect: str = "duckdb", *, terms: bool = False
) -> str:
    """One SELECT that gives a table's rows with the model's predictions.

    It adds `prediction`, and `score`, or with over two classes a `score_LABEL` for each. Where the
    model has them, it adds `probability_LABEL`, `lower` and `upper`, and `in_set_LABEL`. An
    exposure or offset is read from the column that the fit named, or else from one of that name.

    Parameters
    ----------
    model : estimator
        Fitted. A plain model must be of degree 1 or 2.
    table : str or sequence of str
        The table or view, as in "loans" or "risk.loans". A name that holds a dot needs a list.
    dialect : str, default="duckdb"
        "duckdb", "sqlite" and "postgres" are tested. "bigquery", "databricks", "redshift",
        "snowflake", "spark" and "trino" are only generated.
    terms : bool, default=False
        Also add `intercept`, and a column such as `term_age` or `term_age:city` for each term.

    Examples
    --------
    >>> import sqlite3
    >>> from quadlearn import QuadraticGAMRegressor
    >>> model = QuadraticGAMRegressor().fit([["Oslo"], ["Rome"]] * 50, [1, 3] * 50)
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE homes AS SELECT 'Rome' AS x0")
    >>> round(database.execute(to_sql(model, "homes", "sqlite")).fetchone()[1], 1)
    3.0
    """
    dialect = {"postgresql": "postgres"}.get(name := str(dialect).lower(), name)
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}; got {name!r}.")
    fitted = as_shown(_checked(model_of(model, "to_sql")))
    query, source = Query(dialect), _table(table)
    cells, offsets, keys = _add_cells(query, fitted, source)
    positions = add_positions(query, fitted.schema, cells)
    values = add_terms(query, fitted, positions)
    answers = add_answers(query, fitted, values, positions, offsets)
    if terms:
        endings = (
            [""]
            if len(fitted.intercept) == 1
            else [f"_{each}" for each in label_texts(fitted.classes)]
        )
        for k, ending in enumerate(endings):
            answers[f"intercept{ending}"] = literal(float(fitted.intercept[k]))
            answers |= {
                f"term_{title}{ending}": step_column(own[k]) for title, own in values.items()
            }
    result = _result(query, source, keys, _renamed(answers, fitted))
    result.set("with_", exp.With(expressions=query.ctes))
    try:
        text = Dialect.get_or_raise(dialect).generate(
            result, copy=False, pretty=True, max_text_width=120, unsupported_level=ErrorLevel.RAISE
        )
    except UnsupportedError as error:
        raise ValueError(f"This model cannot be written for {dialect}: {error}") from error
    if len(text) > (most := _MOST_CHARACTERS.get(dialect, len(text))):
        raise ValueError(
            f"The query has {len(text):,} characters, and {dialect} takes {most:,}. Fit the model "
            "with bins, or with fewer interactions."
        )
    return text


def _checked(model: TermModel) -> TermModel:
    features, schema = model.low_rank.features, model.schema
    if features.matrices or (features.degree > 2 and len(model.low_rank.spectral.values)):
        kind = "matrix samples" if features.matrices else f"directions of degree {features.degree}"
        raise ValueError(f"SQL cannot hold a model of {kind}. Export it as ONNX.")
    if "offset" in model.offset_inputs and len(model.intercept) > 1:
        raise ValueError("SQL takes one offset, and this model has one for each class. Use ONNX.")
    size = schema.n_features * (len(model.low_rank.spectral.values) + len(model.intercept))
    if size > _MOST_NUMBERS or schema.n_columns > _MOST_NUMBERS**0.5:
        raise ValueError(
            f"A model of {schema.n_columns:,} columns and {size:,} numbers is too large for a "
            "query. Export it as ONNX."
        )
    return model


def _identifier(name: str) -> Sql:
    literal(name)  # It refuses what no text in SQL can hold.
    return exp.Identifier(this=name, quoted=True)


def _table(table: str | Sequence[str]) -> Sql:
    parts = table.split(".") if isinstance(table, str) else table
    if not (isinstance(parts, Sequence) and 0 < len(parts) <= 3 and all(parts)):
        raise ValueError(f"table must be a name, such as 'loans' or 'risk.loans'; got {table!r}.")
    levels = dict(zip(("table", "db", "catalog"), map(_identifier, parts[::-1]), strict=False))
    return exp.table_(**levels, alias="ql_source")


def _add_cells(
    query: Query, model: TermModel, source: Sql
) -> tuple[dict[str, str], dict[str, str], dict[str, Sql]]:
    """The names of the sources' cells and of the offsets, and what each name is computed from."""
    schema, dialect, read, cells, offsets = model.schema, query.dialect, {}, {}, {}

    def raw(name: str) -> Sql:
        return exp.Column(this=_identifier(name), table=exp.to_identifier("ql_source"))

    for each in schema.used.values() if schema.sources else map(Linear, schema.input_names):
        cells[each.name] = name = query.name("cell", each.name)
        read[name] = read_cell(each, raw(each.name), schema, dialect)
    for role in model.offset_inputs:
        offsets[role] = name = query.name("row", role)
        read[name] = read_number(raw(getattr(schema.origin, role, None) or role), dialect)
        if role == "offset" and schema.origin and schema.origin.offset_sign < 0:
            read[name] = -read[name]
    select = exp.select(*(exp.alias_(value, name) for name, value in read.items())).from_(
        source.copy(), copy=False
    )
    if dialect in _WITH_ROW_VALUES:
        select.select("ql_source AS whole_row", "ROW_NUMBER() OVER () AS row_order", copy=False)
    query.first_step(select if dialect in _WITH_ROW_VALUES else select.distinct(copy=False))
    return cells, offsets, read


def _result(query: Query, source: Sql, keys: dict[str, Sql], answers: dict[str, Sql]) -> Sql:
    last = exp.table_(query.last, alias="s")
    added = [exp.Alias(this=value, alias=_identifier(name)) for name, value in answers.items()]
    if query.dialect in _WITH_ROW_VALUES:
        row = "(s.whole_row).*" if query.dialect == "postgres" else "whole_row.*"
        return (
            exp.select(row, *added, dialect=query.dialect)
            .from_(last)
            .order_by("s.row_order", dialect=query.dialect)
        )
    same = exp.Is if query.dialect == "sqlite" else exp.NullSafeEQ
    tests = [
        same(this=step_column(name), expression=exp.paren(value)) for name, value in keys.items()
    ]
    return (
        exp.select("ql_source.*", *added)
        .from_(source)
        .join(last, on=exp.and_(*tests), join_type="left")
    )


def _renamed(answers: dict[str, Sql], model: TermModel) -> dict[str, Sql]:
    """A column that the table is known to have keeps its name."""
    origin = model.schema.origin
    taken = {
        name.lower() for name in (*model.schema.input_names, *(origin.columns if origin else ()))
    }
    if clashes := [name for name in answers if name.lower() in taken]:
        names = listed(quoted(f"model_{name}") for name in clashes)
        warnings.warn(
            f"The table has {listed(map(quoted, clashes))} already, so the query adds {names}.",
            stacklevel=3,
        )
    return {"model_" * (name in clashes) + name: value for name, value in answers.items()}
