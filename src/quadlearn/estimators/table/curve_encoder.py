"""From a table to the bases of the curved model."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.columns.curve_rules import CurveRule, curve_rules
from quadlearn.columns.date_rules import DateRule, date_rule
from quadlearn.columns.learning import Policy
from quadlearn.columns.rules import Rule
from quadlearn.estimators.table.encoder import (
    Selection,
    TableEncoder,
    encoding_of,
    watched_encoding,
    weighted_table,
)
from quadlearn.estimators.table.shapes import check_shaped_columns, declared_shapes
from quadlearn.io.batches import local_batches
from quadlearn.io.dates import holds_dates
from quadlearn.io.identifiers import counts_time, is_date_name
from quadlearn.io.limits import require_memory
from quadlearn.io.numbers import is_numeric, read_numbers
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import listed, quoted
from quadlearn.io.wording import worded
from quadlearn.linalg.arrays import Floats
from quadlearn.optim.design.interaction_basis import leading_modes
from quadlearn.optim.design.rotated_basis import rotate_basis
from quadlearn.optim.fitting.curves import COORDINATES
from quadlearn.parameters import check_choice

MOST_COLUMNS, MOST_LEVELS = 500, 20_000


class CurveEncoder(TableEncoder):
    """A `TableEncoder` whose features are hat functions of each number, and indicators of levels.

    `age@30` is 1 at the age 30, and falls to 0 at the knots on either side. `min_frequency="auto"`
    and the default `max_categories` pool no level, up to 20,000 of them. `monotonic`, `cyclic` and
    `date_order` are the curved estimators'.
    """

    def __init__(
        self,
        *,
        drop: Selection = (),
        categorical: Selection = (),
        numeric: Selection = (),
        min_frequency: int | str = "auto",
        max_categories: int = 50,
        case_sensitive: bool = False,
        monotonic: Any = None,
        cyclic: Any = None,
        date_order: DateOrder | None = None,
    ) -> None:
        super().__init__(
            drop=drop,
            categorical=categorical,
            numeric=numeric,
            min_frequency=min_frequency,
            max_categories=max_categories,
            case_sensitive=case_sensitive,
        )
        self.monotonic = monotonic
        self.cyclic = cyclic
        self.date_order = date_order

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        table, weights = weighted_table(X, sample_weight)
        if reason := why_not_curved(table):
            raise ValueError(
                f"The curved model does not take {reason}. Use "
                + worded("--no-curves.", "QuadraticClassifierCV or QuadraticRegressorCV.")
            )
        check_choice("date_order", self.date_order, (None, "dmy", "mdy"))
        table = replace(table, date_order=self.date_order or table.date_order)
        notes = list[str]()
        periods, trends = declared_shapes(table.names, self.cyclic, self.monotonic)
        given: dict[int, str | Rule] = {}
        for j in sorted(set(range(len(table.names))) - self._roles(table).keys()):
            if j not in periods and _is_dated(table, j):
                given[j] = date_rule(table, j, weights, trends.get(j, 0), notes)
            elif (j in periods or j in trends) and is_numeric(table, j, read_numbers(table, j)):
                given[j] = "numeric"
        self._fit(table, given)
        check_shaped_columns(self.rules_, periods, trends)
        self.rules_ = curve_rules(self.rules_, table, weights, periods, trends)
        if trends:
            names = listed((quoted(table.names[j]) for j in trends), 20)
            notes.append(f"Kept {names} monotone. Such a column takes no part in interactions.")
        self.notes_ += tuple(notes)
        return self

    def transform(self, X: Any) -> Any:
        """The bases, of shape (n_rows, n_features_out). The model itself never stores them."""
        hats = basis_of(self).matrix(watched_encoding(self, X))
        require_memory(8 * np.prod(hats.shape), f"The bases of {hats.shape[0]:,} rows")
        return hats.toarray()

    def _policy(self, table: Table) -> Policy:
        policy = replace(super()._policy(table), fills=False)
        if isinstance(self.min_frequency, str):
            policy = replace(policy, min_frequency=1)
        usual = self.max_categories == TableEncoder().max_categories
        return replace(policy, max_categories=MOST_LEVELS) if usual else policy


def _is_dated(table: Table, j: int) -> bool:
    name = table.names[j]
    return table.kinds.get(name) not in ("category", "ignored") and (
        holds_dates(table, j) or (is_date_name(name) and counts_time(name, read_numbers(table, j)))
    )


def curve_coordinates(X: Any, encoder: CurveEncoder | None = None) -> Floats:
    """The coordinates `z` of a table's rows, with equal room for every column."""
    encoder = encoder or CurveEncoder().fit(X)
    basis, positions = basis_of(encoder), encoding_of(encoder).encode(X)
    axes = rotate_basis(batches := local_batches(positions), basis)
    modes = leading_modes(batches, basis, axes, np.ones(len(axes.variances)), COORDINATES[2])
    return np.asarray(basis.matrix(positions) @ modes)


def why_not_curved(table: Table, others: int = 0) -> str | None:
    """What the curved model cannot take about this table, if anything. `others` are no features."""
    if table.matrix is not None:
        return "sparse rows"
    if (count := len(table.names) - others) > MOST_COLUMNS:
        return f"{count:,} columns (its limit is {MOST_COLUMNS})"
    return None


def basis_columns(encoder: TableEncoder) -> list[tuple[int, Rule]]:
    """The rule of each column of the basis, after the position of its column in the table."""
    return [
        (j, part)
        for j, rule in enumerate(encoder.rules_)
        for part in (rule.curves if isinstance(rule, DateRule) else [rule] * rule.width)
    ]


def basis_of(encoder: TableEncoder) -> Basis:
    rules = [rule for _, rule in basis_columns(encoder)]
    curves = {j: rule for j, rule in enumerate(rules) if isinstance(rule, CurveRule)}
    knots = [
        np.append(curves[j].knots, np.nan)
        if j in curves
        else np.full(len(rule.feature_names()), np.nan)
        for j, rule in enumerate(rules)
    ]
    return Basis(
        np.array([len(own) for own in knots]),
        np.concatenate(knots),
        cyclic=tuple(j for j, curve in curves.items() if curve.period),
        rising=tuple(j for j, curve in curves.items() if curve.trend > 0),
        falling=tuple(j for j, curve in curves.items() if curve.trend < 0),
    )
