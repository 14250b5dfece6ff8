"""From a table with text and empty cells to a matrix of numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from quadlearn.tables.frames import as_table
from quadlearn.tables.limits import MAX_FEATURES, require_memory
from quadlearn.tables.numbers import read_numbers
from quadlearn.tables.rules import (
    CategoryRule,
    NumberRule,
    Policy,
    Rule,
    SetAside,
    category_rule,
    learn_rule,
    number_rule,
)
from quadlearn.tables.table import Table, locate
from quadlearn.tables.text import counted, listed, quoted

Selection = Sequence[str | int] | str


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a data frame with text and empty cells into numbers.

    Missing numbers take their column's median. Text is one-hot encoded, with rare levels pooled
    and missing cells as a level. Dates, identifiers and empty columns are set aside. One stray
    word among numbers is an error that names the cell. A sparse matrix passes through.

    `transform` finds a frame's columns by name in any order, ignores extra ones, and accepts
    unseen categories.

    Parameters
    ----------
    drop, categorical, numeric : sequence of str or int, default=()
        Columns, by name or position from 0, to leave out, to read as categories, and to read as
        numbers, whatever they look like.
    min_frequency : int or "auto", default="auto"
        Levels with fewer rows are pooled. "auto" is one row in 200, kept between 2 and 10.
    max_categories : int, default=50
        The most levels of one column that get a feature of their own.
    case_sensitive : bool, default=False
        Whether `Yes` and `yes` are different levels.

    Attributes
    ----------
    notes_ : tuple of str
        What was done to the training rows, in sentences.
    feature_sources_ : tuple of str
        The input column behind each output feature.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the input had column names.

    Examples
    --------
    >>> rows = [[1.0, "red"], [None, "Red "], [3.0, "blue"], [4.0, "blue"]]
    >>> encoder = TableEncoder().fit(rows)
    >>> encoder.get_feature_names_out().tolist()
    ['x0', 'x1=blue', 'x1=Red']
    >>> encoder.transform([[None, "RED"], [2.0, "green"]])
    array([[3., 0., 1.],
           [2., 0., 0.]])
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
    ) -> None:
        self.drop = drop
        self.categorical = categorical
        self.numeric = numeric
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.case_sensitive = case_sensitive

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a rule for each column of `X`, of shape (n_rows, n_columns). `y` is ignored."""
        table = as_table(X)
        policy = self._policy(table)
        notes: list[str] = []
        if table.matrix is None:
            rules, first_index = self._learn(table, policy, notes), 0
        else:
            if any(map(len, (self.drop, self.categorical, self.numeric))):
                raise ValueError("drop, categorical and numeric do not apply to sparse rows.")
            # Most LIBSVM files count from 1, which leaves column 0 empty.
            unused = table is X and table.shape[1] > 1 and not (table.matrix.indices == 0).any()
            rules, first_index = (), int(unused)
        self.rules_: tuple[Rule, ...] = rules
        self.notes_ = tuple(notes)
        self._first_index, self._missing = first_index, table.missing
        self.n_features_in_ = table.shape[1] - first_index
        self.__dict__.pop("feature_names_in_", None)
        if table.named and rules:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """Encode `X` as an array of shape (n_rows, n_features_out); sparse rows stay sparse."""
        return self._encode(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features: `age` for a number, `city=Paris` for a category."""
        check_is_fitted(self)
        inputs = self._input_names() if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and inputs != self._input_names():
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(inputs) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(inputs)}"
            )
        if not self.rules_:
            return np.array(inputs, dtype=object)
        names = [
            name + feature.removeprefix(rule.name)
            for name, rule in zip(inputs, self.rules_, strict=True)
            for feature in rule.feature_names()
        ]
        return np.array(_distinct(names), dtype=object)

    @property
    def feature_sources_(self) -> tuple[str, ...]:
        if not self.rules_:
            return tuple(self._input_names())
        return tuple(rule.name for rule in self.rules_ for _ in rule.feature_names())

    def _input_names(self) -> list[str]:
        indices = range(self._first_index, self._first_index + self.n_features_in_)
        return [rule.name for rule in self.rules_] or [f"x{j}" for j in indices]

    def _encode(self, X: Any, tally: Counter[tuple[str, str]] | None = None) -> Any:
        """`transform`, whatever `set_output` says; `tally` counts the cells that needed help."""
        check_is_fitted(self)
        table = as_table(X)
        if table.matrix is not None:
            return self._encode_sparse(table, from_file=table is X, tally=tally)
        if table.missing is None:
            table = replace(table, missing=self._missing)
        if not self.rules_:
            self._check_width(table.shape[1])
            rules: Sequence[Rule] = [NumberRule(name, np.nan) for name in table.names]
            return _apply(rules, range(len(rules)), table, tally)
        return _apply(self.rules_, self._positions(table), table, tally)

    def _encode_sparse(
        self, table: Table, *, from_file: bool, tally: Counter[tuple[str, str]] | None
    ) -> Any:
        if self.rules_:
            if from_file or not all(isinstance(rule, NumberRule) for rule in self.rules_):
                raise ValueError(
                    "These rows are sparse, but the model was fitted on a dense table."
                )
            self._check_width(table.shape[1])
            return table.matrix
        if not from_file:
            self._check_width(table.shape[1])
            return table.matrix
        matrix = table.matrix.copy()
        matrix.resize((len(table), self._first_index + self.n_features_in_))
        matrix = matrix[:, self._first_index :]
        if tally is not None:
            tally["", "beyond"] += table.matrix.nnz - matrix.nnz
        return matrix

    def _positions(self, table: Table) -> Sequence[int | None]:
        if not (table.named and hasattr(self, "feature_names_in_")):
            self._check_width(table.shape[1])
            return range(table.shape[1])
        needed = [rule.name for rule in self.rules_ if not isinstance(rule, SetAside)]
        found = dict(zip(needed, locate(table.names, needed), strict=True))
        if absent := [quoted(name) for name, j in found.items() if j is None]:
            raise ValueError(
                f"{table.source or 'X'} lacks {counted(len(absent), 'column')} that the model "
                f"needs: {listed(absent, 20)}. It has {listed(map(quoted, table.names))}."
            )
        return [found.get(rule.name) for rule in self.rules_]

    def _check_width(self, width: int) -> None:
        if width != self.n_features_in_:
            raise ValueError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _policy(self, table: Table) -> Policy:
        automatic = isinstance(self.min_frequency, str) and self.min_frequency == "auto"
        min_frequency = min(max(len(table) // 200, 2), 10) if automatic else self.min_frequency
        counts: list[int] = []
        for name, value in (
            ("min_frequency", min_frequency),
            ("max_categories", self.max_categories),
        ):
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a positive integer, not {value!r}.")
            counts.append(int(value))
        from_array = not table.named and not table.source
        return Policy(counts[0], counts[1], bool(self.case_sensitive), not from_array)

    def _learn(self, table: Table, policy: Policy, notes: list[str]) -> tuple[Rule, ...]:
        roles = self._roles(table)
        rules: list[Rule] = []
        for j, name in enumerate(table.names):
            role = roles.get(j, "categorical" if name in table.categorical else None)
            if role == "drop":
                rules.append(SetAside(name, "dropped on request"))
            elif role == "categorical":
                rules.append(category_rule(table, j, policy, notes))
            elif role == "numeric":
                rules.append(number_rule(table, j, read_numbers(table, j), notes))
            else:
                rules.append(learn_rule(table, j, policy, notes))
        notes[:0] = _overview(rules)
        width = sum(len(rule.feature_names()) for rule in rules)
        if width == 0:
            raise ValueError(" ".join(["No column is left to learn from.", *notes]))
        if width > MAX_FEATURES:
            raise ValueError(
                f"The columns encode to {width:,} features, and the limit is {MAX_FEATURES:,}. "
                "Drop some text columns, or give sparse rows."
            )
        return tuple(rules)

    def _roles(self, table: Table) -> dict[int, str]:
        roles: dict[int, str] = {}
        for role in ("drop", "categorical", "numeric"):
            chosen = getattr(self, role)
            for item in [chosen] if isinstance(chosen, str) else chosen:
                j = int(item) if isinstance(item, Integral) else locate(table.names, [item])[0]
                if j is None or not 0 <= j < len(table.names):
                    raise ValueError(
                        f"{role} names {item!r}, which is not a column. The columns are "
                        f"{listed(map(quoted, table.names), 20)}."
                    )
                if roles.setdefault(j, role) != role:
                    raise ValueError(f"Column {item!r} is in both {roles[j]} and {role}.")
        return roles

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _apply(
    rules: Sequence[Rule],
    positions: Sequence[int | None],
    table: Table,
    tally: Counter[tuple[str, str]] | None,
) -> NDArray[np.float64]:
    widths = [len(rule.feature_names()) for rule in rules]
    shape = len(table), sum(widths)
    require_memory(8 * shape[0] * shape[1], f"Encoding {shape[0]:,} rows as {shape[1]:,} features")
    out = np.zeros(shape, order="F")
    for rule, j, width, stop in zip(rules, positions, widths, np.cumsum(widths), strict=True):
        if j is not None and not isinstance(rule, SetAside):
            events = rule.write(table, j, out[:, stop - width : stop])
            if tally is not None:
                tally.update({(rule.name, event): count for event, count in events.items()})
    return out


def _overview(rules: Sequence[Rule]) -> list[str]:
    aside: dict[str, list[str]] = {}
    for rule in rules:
        if isinstance(rule, SetAside):
            aside.setdefault(rule.reason, []).append(quoted(rule.name))
    notes = [f"Set aside {listed(names, 20)}: {reason}." for reason, names in aside.items()]
    if text := [rule for rule in rules if isinstance(rule, CategoryRule)]:
        blanks = " Missing cells are a category." if any(r.has_missing for r in text) else ""
        notes.append(f"One-hot encoded {listed((quoted(r.name) for r in text), 20)}.{blanks}")
    return notes


def _distinct(names: list[str]) -> list[str]:
    """A column may itself be called `city=Paris`, and frames want unique names."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
