"""From training rows and the user's settings to a model's `Schema`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.dates import infer_date
from quadlearn.columns.recognising import Policy, categorical_column, numeric_column, recognise
from quadlearn.columns.schema import Schema
from quadlearn.columns.shapes import Shapes, column_place
from quadlearn.columns.shaping import flag_order, shaped_sources
from quadlearn.io.dates import holds_dates
from quadlearn.io.identifiers import counts_time, is_date_name
from quadlearn.io.limits import MAX_FEATURES
from quadlearn.io.numbers import is_numeric, read_numbers
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import Assumed, listed, quoted
from quadlearn.io.typed import Ordered
from quadlearn.io.wording import warn_of, worded
from quadlearn.linalg.arrays import Floats
from quadlearn.parameters import check_choice, check_number

Selection = Sequence[str | int] | str

_MOST_GAM_COLUMNS, _MOST_GAM_LEVELS = 500, 20_000
# Sparse rows with more empty columns than this lose them, so that cost follows the data.
_EMPTY_COLUMNS = 20_000


@dataclass(frozen=True, kw_only=True)
class ColumnSettings:
    """The parameters of `TableEncoder`, and then those that the estimator decides."""

    drop: Selection = ()
    categorical: Selection = ()
    numeric: Selection = ()
    min_frequency: int | str = "auto"
    max_categories: int = 50
    case_sensitive: bool = False

    model: Literal["other", "plain", "gam"] = "other"
    """An unseen level is average in a plain model and in a GAM, and sets no feature in others."""
    monotonic: Any = None
    cyclic: Any = None
    date_order: DateOrder | None = None
    special: Any = None
    bins: Any = None
    ordered: Any = None


def infer_schema(
    table: Table, weights: Floats, settings: ColumnSettings, from_file: bool = False
) -> Schema:
    """Decide how each column is encoded. The `weights`, all positive, place knots and cuts."""
    notes: list[str] = []
    if settings.model == "gam":
        schema = Schema.of(_gam_sources(table, weights, settings, notes), table.named)
    elif table.matrix is None:
        given = _roles(table, settings)
        schema = Schema.of(_sources(table, given, _policy(table, settings), notes), table.named)
    else:
        schema = _sparse_schema(table, settings, from_file, notes)
    warn_of(note for note in notes if isinstance(note, Assumed))
    return replace(schema, missing=table.missing, origin=table.origin, notes=tuple(map(str, notes)))


def why_not_a_gam(table: Table, others: int = 0) -> str | None:
    """What a GAM cannot take about this table, if anything. `others` columns are no features."""
    if table.matrix is not None:
        return "sparse rows"
    if (count := len(table.names) - others) > _MOST_GAM_COLUMNS:
        return f"{count:,} columns (its limit is {_MOST_GAM_COLUMNS})"
    return None


def _gam_sources(
    table: Table, weights: Floats, settings: ColumnSettings, notes: list[str]
) -> list[Source]:
    if reason := why_not_a_gam(table):
        raise ValueError(
            f"The GAM does not take {reason}. Use "
            + worded("--no-curves.", "QuadraticClassifierCV or QuadraticRegressorCV.")
        )
    check_choice("date_order", settings.date_order, (None, "dmy", "mdy"))
    table = replace(table, date_order=settings.date_order or table.date_order)
    shapes, policy = Shapes.declared(table.names, settings), _policy(table, settings)
    given, later_notes, numeric = _roles(table, settings), list[str](), shapes.numeric
    for j, name in enumerate(table.names):
        is_ordered = isinstance(table.kinds.get(name), Ordered)
        order = shapes.orders.get(j) or (flag_order(table, j) if j in shapes.trends else None)
        if order and given.get(j, "categorical") == "categorical":
            given[j] = categorical_column(table, j, policy, later_notes, order)
        elif j in given:
            continue
        elif j not in shapes.periods and _is_dated(table, j):
            given[j] = infer_date(table, j, weights, shapes.trends.get(j, 0), later_notes)
        elif j in numeric or (j in shapes.trends and not is_ordered):
            given |= {j: "numeric"} if is_numeric(table, j, read_numbers(table, j)) else {}
    sources = _sources(table, given, policy, notes)
    notes += later_notes
    return shaped_sources(sources, table, weights, shapes, notes)


def _is_dated(table: Table, j: int) -> bool:
    name = table.names[j]
    return table.kinds.get(name) not in ("category", "ignored") and (
        holds_dates(table, j) or (is_date_name(name) and counts_time(name, read_numbers(table, j)))
    )


def _sparse_schema(
    table: Table, settings: ColumnSettings, from_file: bool, notes: list[str]
) -> Schema:
    if any(map(len, (settings.drop, settings.categorical, settings.numeric))):
        raise ValueError("drop, categorical and numeric do not apply to sparse rows.")
    # Most LIBSVM files count from 1, which leaves column 0 empty.
    first = int(from_file and table.shape[1] > 1 and not (table.matrix.indices == 0).any())
    used, kept = np.unique(table.matrix.indices).astype(np.int64) - first, None
    if len(used) and table.shape[1] > _EMPTY_COLUMNS + 10 * len(used):
        kept = used
        notes.append(f"Kept the {len(used):,} columns that have a value in some row.")
    return Schema((), table.shape[1] - first, first_index=first, kept=kept)


def _policy(table: Table, settings: ColumnSettings) -> Policy:
    least, most = settings.min_frequency, settings.max_categories
    if isinstance(least, str) and least == "auto":
        least = 1 if settings.model == "gam" else min(max(len(table) // 200, 2), 10)
    check_number("min_frequency", least, whole=True)
    check_number("max_categories", most, whole=True)
    if settings.model == "gam" and most == ColumnSettings.max_categories:
        most = _MOST_GAM_LEVELS
    has_names = table.named or bool(table.source)
    return Policy(int(least), int(most), bool(settings.case_sensitive), has_names, settings.model)


def _roles(table: Table, settings: ColumnSettings) -> dict[int, str | Source]:
    """What the user said of some columns, by their places."""
    roles: dict[int, str | Source] = {}
    for role in ("drop", "categorical", "numeric"):
        chosen = getattr(settings, role)
        for item in [chosen] if isinstance(chosen, str) else chosen:
            j = column_place(table.names, item, role)
            if roles.setdefault(j, role) != role:
                raise ValueError(f"Column {item!r} is in both {roles[j]} and {role}.")
    return roles


def _sources(
    table: Table, given: dict[int, str | Source], policy: Policy, notes: list[str]
) -> list[Source]:
    sources: list[Source] = []
    for j, name in enumerate(table.names):
        role = given.get(j, "categorical" if table.kinds.get(name) == "category" else None)
        if not isinstance(role, str | None):
            sources.append(role)
        elif role == "drop":
            sources.append(SetAside(name, "dropped on request"))
        elif role == "categorical":
            sources.append(categorical_column(table, j, policy, notes))
        elif role == "numeric":
            sources.append(numeric_column(table, j, read_numbers(table, j), policy, notes))
        else:
            sources.append(recognise(table, j, policy, notes))
    notes[:0] = _overview(sources, policy)
    width = sum(part.n_features for source in sources for part in source.parts)
    if width == 0:
        raise ValueError(" ".join(["No column is left to learn from.", *notes]))
    if width > MAX_FEATURES:
        raise ValueError(
            f"The columns encode to {width:,} features, and the limit is {MAX_FEATURES:,}. "
            "Drop some text columns, or give sparse rows."
        )
    return sources


def _overview(sources: Sequence[Source], policy: Policy) -> list[str]:
    aside: dict[str, list[str]] = {}
    for source in sources:
        if isinstance(source, SetAside):
            aside.setdefault(source.reason, []).append(quoted(source.name))
    notes = [
        (Assumed if "keeps" in reason else str)(f"Set aside {listed(names, 20)}: {reason}.")
        for reason, names in aside.items()
    ]
    if text := [source for source in sources if isinstance(source, Categorical)]:
        blanks = " Missing cells are a category." if any(s.has_missing for s in text) else ""
        verb = "Read categories in" if policy.model == "gam" else "One-hot encoded"
        notes.append(f"{verb} {listed((quoted(s.name) for s in text), 20)}.{blanks}")
    return notes
