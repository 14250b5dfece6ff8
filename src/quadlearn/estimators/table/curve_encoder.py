"""From a table to the bases of the curved model."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from quadlearn.design.axes import learn_axes
from quadlearn.design.basis import Basis
from quadlearn.design.chunks import local_chunks
from quadlearn.design.modes import leading_modes
from quadlearn.estimators.inputs import check_weights
from quadlearn.estimators.table.encoder import TableEncoder, encoding_of
from quadlearn.fitting.curves import COORDINATES
from quadlearn.linalg.arrays import Floats
from quadlearn.tables.curve_rules import CurveRule, curve_rules
from quadlearn.tables.frames import as_table
from quadlearn.tables.limits import require_memory
from quadlearn.tables.rules import Policy, SetAside
from quadlearn.tables.table import Table

MOST_COLUMNS, MOST_LEVELS = 500, 20_000


class CurveEncoder(TableEncoder):
    """A `TableEncoder` whose features are hat functions of each number, and indicators of levels.

    `age@30` is 1 at the age 30, and falls to 0 at the knots on either side. `min_frequency="auto"`
    and the default `max_categories` pool no level, up to 20,000 of them.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        table = as_table(X)
        if reason := why_not_curved(table):
            raise ValueError(
                f"The curved model does not take {reason}. Use QuadraticClassifierCV or "
                "QuadraticRegressorCV, or --no-curves."
            )
        weights = check_weights(sample_weight, len(table))
        if not weights.any():
            raise ValueError("sample_weight is all zero: at least one weight must be positive.")
        table = table if weights.all() else table[weights > 0]
        super().fit(table)
        self.rules_ = curve_rules(self.rules_, table, weights[weights > 0].astype(np.float64))
        return self

    def transform(self, X: Any) -> Any:
        """The bases, of shape (n_rows, n_features_out). The model itself never stores them."""
        hats = basis_of(self).hats(encoding_of(self).encode(X))
        require_memory(8 * np.prod(hats.shape), f"The bases of {hats.shape[0]:,} rows")
        return hats.toarray()

    def _policy(self, table: Table) -> Policy:
        policy = replace(super()._policy(table), fills=False)
        if isinstance(self.min_frequency, str):
            policy = replace(policy, min_frequency=1)
        usual = self.max_categories == TableEncoder().max_categories
        return replace(policy, max_categories=MOST_LEVELS) if usual else policy


def curve_coordinates(X: Any, encoder: CurveEncoder | None = None) -> Floats:
    """The coordinates `z` of a table's rows, with equal room for every column."""
    encoder = encoder or CurveEncoder().fit(X)
    basis, positions = basis_of(encoder), encoding_of(encoder).encode(X)
    axes = learn_axes(chunks := local_chunks(positions), basis)
    modes = leading_modes(chunks, basis, axes, np.ones(len(axes.variances)), COORDINATES[2])
    return np.asarray(basis.hats(positions) @ modes)


def why_not_curved(table: Table, others: int = 0) -> str | None:
    """What the curved model cannot take about this table, if anything. `others` are no features."""
    if table.matrix is not None:
        return "sparse rows"
    if (count := len(table.names) - others) > MOST_COLUMNS:
        return f"{count:,} columns (its limit is {MOST_COLUMNS})"
    return None


def basis_of(encoder: TableEncoder) -> Basis:
    knots = [
        np.append(rule.knots, np.nan)
        if isinstance(rule, CurveRule)
        else np.full(len(rule.feature_names()), np.nan)
        for rule in encoder.rules_
        if not isinstance(rule, SetAside)
    ]
    return Basis(np.array([len(own) for own in knots]), np.concatenate(knots))
