"""From a table with text and empty cells to a matrix of numbers."""

import warnings
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.column import Source
from quadlearn.columns.encoding import encode
from quadlearn.columns.inference import ColumnSettings, Selection, infer_schema
from quadlearn.columns.schema import Schema
from quadlearn.columns.tally import Tally, describe_drift, describe_tally
from quadlearn.estimators.table.weights import weighted_table
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.io.table import Table
from quadlearn.io.text import Assumed
from quadlearn.io.wording import TableWarning, warn_of

Estimator = TypeVar("Estimator", bound=BaseEstimator)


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
        """Decide how to read each column of `X`, of shape (n_rows, n_columns). `y` is ignored.

        Rows of weight 0 are absent, and every other row counts once.
        """
        return keep_schema(self, learn_schema(X, sample_weight, column_settings(self)))

    def transform(self, X: Any) -> Any:
        """Encode `X` as an array of shape (n_rows, n_features_out); sparse rows stay sparse."""
        return as_features(schema := self._fitted_schema(), encode_rows(schema, X))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features: `age` for a number, `city=Paris` for a category."""
        schema = self._fitted_schema()
        inputs = schema.input_names if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and inputs != schema.input_names:
            raise ValueError("input_features is not equal to feature_names_in_")
        if schema.kept is not None and len(inputs) == schema.n_inputs:
            inputs = [inputs[j] for j in schema.kept]
        if len(inputs) != len(schema.input_names):
            raise ValueError(
                f"input_features should have length equal to number of features "
                f"({schema.n_inputs}), got {len(inputs)}"
            )
        return np.array(schema.feature_names(inputs), dtype=object)

    @property
    def feature_sources_(self) -> tuple[str, ...]:
        return self._fitted_schema().feature_sources

    @property
    def notes_(self) -> tuple[str, ...]:
        return self._fitted_schema().notes

    @property
    def rules_(self) -> tuple[Source, ...]:
        """How each input column is read."""
        return self._fitted_schema().sources

    def _fitted_schema(self) -> Schema:
        check_is_fitted(self)
        schema: Schema = self._schema
        return schema

    def __sklearn_clone__(self) -> Self:
        """A GAM's `encoder_` has that model's settings too, and gives its basis functions."""
        copy: Self = super().__sklearn_clone__()
        copy.__dict__.update({name: vars(self)[name] for name in vars(self).keys() & {"_shapes"}})
        return copy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def column_settings(encoder: TableEncoder | None, **more: Any) -> ColumnSettings:
    """The encoder's parameters, and those of `more` that are not None."""
    encoder = TableEncoder() if encoder is None else clone(encoder)
    given = {name: value for name, value in more.items() if value is not None}
    own = {name: getattr(encoder, name) for name in TableEncoder._get_param_names()}
    return ColumnSettings(**own | vars(encoder).get("_shapes", {}) | given)


def learn_schema(X: Any, sample_weight: Any, settings: ColumnSettings) -> Schema:
    return infer_schema(*weighted_table(X, sample_weight), settings, isinstance(X, Table))


def keep_schema(estimator: Estimator, schema: Schema) -> Estimator:
    """Record it, with the number and names of its inputs. A `TermModel` holds its own."""
    state = vars(estimator)
    state.pop("feature_names_in_", None)
    state["n_features_in_"] = schema.n_inputs
    if schema.named and schema.sources:
        state["feature_names_in_"] = np.array(schema.input_names, dtype=object)
    if "_model" not in state:
        state["_schema"] = schema
    return estimator


def encode_rows(schema: Schema, X: Any, *, warn: bool = True) -> Any:
    """The positions of a table's cells: lazily, part by part, for Dask rows.

    It warns of what had to be assumed, and of rows that are unlike the training rows.
    """
    if is_dask(X):
        return _encode_lazily(schema, X)
    rows = encode(schema, X, tally := Tally())
    if warn and any(tally.values()):
        for text in describe_drift(tally, rows.shape[0]):
            warnings.warn(text, TableWarning, stacklevel=5)
        warn_of(note for note in describe_tally(tally) if isinstance(note, Assumed))
    return rows


def as_features(schema: Schema, rows: Any) -> Any:
    if not is_dask(rows):
        return schema.features(rows)
    chunks, empty = (rows.chunks[0], schema.n_features), np.empty((0, schema.n_features))
    return rows.map_blocks(schema.features, chunks=chunks, meta=empty)


def _encode_lazily(schema: Schema, X: Any) -> Any:
    empty = np.empty((0, schema.n_columns))

    def of_part(part: Any) -> Any:
        return encode(schema, part) if len(part) else empty

    if hasattr(X, "map_partitions"):
        return as_array(X.map_partitions(of_part, meta=empty))
    X = as_array(X)
    return X.map_blocks(of_part, chunks=(X.chunks[0], schema.n_columns), meta=empty)
