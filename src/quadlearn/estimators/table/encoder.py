"""From a table with text and empty cells to a matrix of numbers."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.encoding import Encoding, learn_rules
from quadlearn.columns.learning import Policy
from quadlearn.columns.rules import (
    Rule,
)
from quadlearn.columns.tally import Tally, describe_drift, describe_tally
from quadlearn.estimators.inputs import check_weights
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.frames import unsettled_table
from quadlearn.io.table import Origin, Table, locate
from quadlearn.io.text import Assumed, listed, quoted
from quadlearn.io.wording import TableWarning, warn_of
from quadlearn.parameters import check_number

# Sparse rows with more empty columns than this lose them, so that cost follows the data.
_EMPTY_COLUMNS = 20_000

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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a rule for each column of `X`, of shape (n_rows, n_columns). `y` is ignored.

        Rows of weight 0 are absent, and every other row counts once.
        """
        return self._fit(weighted_table(X, sample_weight)[0], {}, from_file=isinstance(X, Table))

    def _fit(self, table: Table, given: Mapping[int, str | Rule], from_file: bool = False) -> Self:
        """`given` has roles or rules for columns that the settings do not name."""
        policy = self._policy(table)
        notes: list[str] = []
        self.__dict__.pop("_kept", None)
        if table.matrix is None:
            rules, first_index = (
                learn_rules(table, {**given, **self._roles(table)}, policy, notes),
                0,
            )
        else:
            if any(map(len, (self.drop, self.categorical, self.numeric))):
                raise ValueError("drop, categorical and numeric do not apply to sparse rows.")
            # Most LIBSVM files count from 1, which leaves column 0 empty.
            unused = from_file and table.shape[1] > 1 and not (table.matrix.indices == 0).any()
            rules, first_index = (), int(unused)
            used = np.unique(table.matrix.indices).astype(np.int64) - first_index
            if len(used) and table.shape[1] > _EMPTY_COLUMNS + 10 * len(used):
                self._kept = used
                notes.append(f"Kept the {len(used):,} columns that have a value in some row.")
        self.rules_: tuple[Rule, ...] = rules
        self.notes_ = tuple(map(str, notes))
        warn_of(note for note in notes if isinstance(note, Assumed))
        self._first_index, self._missing = first_index, table.missing
        self.n_features_in_ = table.shape[1] - first_index
        self.__dict__.pop("feature_names_in_", None)
        if table.named and rules:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """Encode `X` as an array of shape (n_rows, n_features_out); sparse rows stay sparse."""
        return watched_encoding(self, X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features: `age` for a number, `city=Paris` for a category."""
        own = encoding_of(self).input_names
        inputs = own if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and inputs != own:
            raise ValueError("input_features is not equal to feature_names_in_")
        if "_kept" in vars(self) and len(inputs) in (len(own), self.n_features_in_):
            return np.array(inputs, object)[slice(None) if len(inputs) == len(own) else self._kept]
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
        return encoding_of(self).feature_sources

    def _policy(self, table: Table) -> Policy:
        automatic = isinstance(self.min_frequency, str) and self.min_frequency == "auto"
        min_frequency = min(max(len(table) // 200, 2), 10) if automatic else self.min_frequency
        check_number("min_frequency", min_frequency, whole=True)
        check_number("max_categories", self.max_categories, whole=True)
        from_array = not table.named and not table.source
        return Policy(
            int(min_frequency),
            int(self.max_categories),
            bool(self.case_sensitive),
            not from_array,
            averages="_averages" in vars(self),
        )

    def _roles(self, table: Table) -> dict[int, str]:
        roles: dict[int, str] = {}
        for role in ("drop", "categorical", "numeric"):
            chosen = getattr(self, role)
            for item in [chosen] if isinstance(chosen, str) else chosen:
                j = column_place(table.names, item, role)
                if roles.setdefault(j, role) != role:
                    raise ValueError(f"Column {item!r} is in both {roles[j]} and {role}.")
        return roles

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def averaging(encoder: TableEncoder) -> TableEncoder:
    """An unfitted copy that gives an unseen level the levels' shares, as a plain model needs."""
    copy: TableEncoder = clone(encoder)
    copy._averages = True
    return copy


def column_place(names: Sequence[str], item: Any, setting: str) -> int:
    """A column by its name or its position from 0, or an error that names the setting."""
    is_position = isinstance(item, Integral) and (int(item) < len(names) or str(item) not in names)
    j = int(item) if is_position else locate(names, [str(item)])[0]
    if j is None or isinstance(item, bool | np.bool_) or not 0 <= j < len(names):
        raise ValueError(
            f"{setting} names {item!r}, which is not a column. The columns are "
            f"{listed(map(quoted, names), 20)}."
        )
    return j


def weighted_table(X: Any, sample_weight: Any) -> tuple[Table, Any]:
    """The rows that have a weight, and their weights."""
    table = X if isinstance(X, Table) else unsettled_table(X)
    weights = check_weights(sample_weight, len(table))
    if not weights.any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    rows = table if weights.all() else table[weights > 0]
    return rows if table is X else settle_decimals(rows), weights[weights > 0]


def encoding_of(encoder: TableEncoder, origin: Origin | None = None) -> Encoding:
    """What a fitted encoder does, whatever `set_output` says."""
    if "rules_" not in vars(encoder):
        check_is_fitted(encoder)
    named = hasattr(encoder, "feature_names_in_")
    width, first = encoder.n_features_in_, encoder._first_index
    return Encoding(
        encoder.rules_,
        width,
        named,
        first,
        encoder._missing,
        vars(encoder).get("_kept"),
        origin.columns if origin else (),
    )


def watched_encoding(encoder: TableEncoder, X: Any, origin: Origin | None = None) -> Any:
    """`encode_rows`, with warnings of what was assumed, and of rows unlike the training rows."""
    rows = encode_rows(encoder, X, tally := Tally(), origin)
    warn_of_tally(tally, rows.shape[0])
    return rows


def warn_of_tally(tally: Tally, n_rows: int) -> None:
    if any(tally.values()):
        for text in describe_drift(tally, n_rows):
            warnings.warn(text, TableWarning, stacklevel=5)
        warn_of(note for note in describe_tally(tally) if isinstance(note, Assumed))


def encode_rows(
    encoder: TableEncoder, X: Any, tally: Tally | None = None, origin: Origin | None = None
) -> Any:
    """What the estimator behind a fitted encoder takes: lazily, part by part, for Dask rows."""
    encoding = encoding_of(encoder, origin)
    if not is_dask(X):
        return encoding.encode(X, tally)
    empty = np.empty((0, encoding.width))

    def encode(part: Any) -> Any:
        return encoding.encode(part) if len(part) else empty

    if hasattr(X, "map_partitions"):
        return as_array(X.map_partitions(encode, meta=empty))
    return (X := as_array(X)).map_blocks(encode, chunks=(X.chunks[0], encoding.width), meta=empty)


def _distinct(names: list[str]) -> list[str]:
    """A column may itself be called `city=Paris`, and frames want unique names."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
