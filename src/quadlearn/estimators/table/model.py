"""The estimator that reads a table's columns, and fits a model of them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.encoding import written_cells
from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.schema import Schema
from quadlearn.columns.suspicions import warn_of_leaks, warn_of_targets
from quadlearn.compat.attach import View
from quadlearn.estimators.certified import Certified
from quadlearn.estimators.classifier import Classifier
from quadlearn.estimators.fitted import (
    ArrayModel,
    FittedModel,
    fitted_attributes,
    forget_fit,
    take_fit,
)
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.regressor import Regressor
from quadlearn.estimators.table.editing import Editable
from quadlearn.estimators.table.encoder import (
    TableEncoder,
    as_features,
    column_settings,
    encode_rows,
    keep_schema,
    learn_schema,
)
from quadlearn.estimators.table.routing import inherited_requests
from quadlearn.estimators.table.weights import without_weightless, without_weightless_targets
from quadlearn.io.batches import Batch
from quadlearn.io.cluster import is_dask
from quadlearn.io.frames import as_table
from quadlearn.io.roles import read_exposures, read_offsets
from quadlearn.io.table import Table, locate
from quadlearn.io.targets import as_classes
from quadlearn.model.term_model import TermModel
from quadlearn.model.unseen import with_columns
from quadlearn.parameters import given


def _offering(method: str) -> Callable[["TableModel"], bool]:
    return lambda model: model._offers(method)


class TableModel(MetaEstimatorMixin, Editable):
    """Fit an estimator to a data frame with text and empty cells. The command line fits these.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. It is cloned, and fitted on the encoded rows. A GAM turns
        the columns into its own bases, and the encoder says only how to read them.
    encoder : TableEncoder, optional
        How to encode the columns; `TableEncoder()` by default.

    Attributes
    ----------
    encoder_ : TableEncoder
    estimator_ : estimator
        The encoding, and the model on the encoded rows. Its fitted attributes, such as
        `classes_`, `rank_` and `relative_gap_`, can also be read from this model.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The table's columns, before encoding.

    Examples
    --------
    >>> from quadlearn import QuadraticClassifier
    >>> rows = [[size, colour] for size in (-2.0, -1.0, 1.0, 2.0) for colour in ("red", "blue")]
    >>> labels = [(size > 0) == (colour == "red") for size, colour in rows]
    >>> model = TableModel(QuadraticClassifier()).fit(rows, labels)
    >>> model.predict([[1.5, "Red"], [1.5, "blue"]]).tolist()
    [True, False]
    """

    encoder_ = View()
    estimator_ = View()
    best_estimator_ = View()

    def __init__(self, estimator: Any, *, encoder: TableEncoder | None = None) -> None:
        self.estimator = estimator
        self.encoder = encoder

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Learn the encoding from `X`, of shape (n_rows, n_columns), and fit the estimator.

        `sample_weight` and `fit_params` go to the estimator. The encoding counts each row once,
        unless its weight is 0.
        """
        schema, inner = learn_schema(X, sample_weight, self._column_settings()), self._inner
        rows = encode_rows(schema, without_weightless(X, sample_weight), warn=False)
        y = without_weightless_targets(y, sample_weight)
        if schema.is_gam:
            gam = self if inner is None else inner
            known = {"groups", "offset", *["exposure"] * (not is_classifier(gam))}
            if unknown := fit_params.keys() - known:
                name = f"{type(gam).__name__}.fit()"
                raise TypeError(f"{name} got an unexpected keyword argument {min(unknown)!r}")
            self._fit_encoded(
                training_batch(gam.loss, rows, y, sample_weight, **fit_params), schema
            )
        else:
            weights = {} if sample_weight is None else {"sample_weight": sample_weight}
            (fitted := clone(inner)).fit(as_features(schema, rows), y, **fit_params, **weights)
            if self._fits_terms():
                self._take_fit(fitted, with_columns(fitted._model, schema))
            else:
                self._keep_estimator(fitted, schema)
        warn_of_leaks(schema, rows, y, sample_weight, classifies=is_classifier(self))
        if not is_dask(y):
            loss = vars(self).get("_settings", {}).get("loss", getattr(inner, "loss", None))
            warn_of_targets(y, sample_weight, getattr(self, "classes_", None), loss)
        return self

    def predict(self, X: Any, exposure: Any = None, *, offset: Any = None) -> Any:
        """Predict each row of `X`. A frame's columns are matched by name.

        `exposure` and `offset` are as for `QuadraticRegressor.predict`. For a model that was fitted
        with `--exposure` or `--offset`, each is by default that column of `X`, if `X` has it.
        """
        if "_model" not in vars(self):
            return self._ask_estimator("predict", X, exposure=exposure, offset=offset)
        return self._answer(self._model.predict, X, exposure, offset)

    @available_if(_offering("predict_proba"))
    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Class probabilities, of shape (n_rows, n_classes)."""
        if "_model" not in vars(self):
            return self._ask_estimator("predict_proba", X, offset=offset)
        return self._answer(self._model.probabilities, X, offset=offset)

    @available_if(_offering("decision_function"))
    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """Scores, of shape (n_rows,) for two classes and (n_rows, n_classes) for more."""
        if "_model" not in vars(self):
            return self._ask_estimator("decision_function", X, offset=offset)
        return self._answer(self._model.decisions, X, offset=offset)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None
    ) -> float:
        """The estimator's score: accuracy for a classifier, R^2 for a regressor."""
        X, y = without_weightless(X, sample_weight), without_weightless_targets(y, sample_weight)
        y = as_classes(y, self.classes_) if is_classifier(self) and not is_dask(y) else y
        if "_model" not in vars(self):
            return float(
                self._ask_estimator(
                    "score", X, y=y, sample_weight=sample_weight, exposure=exposure, offset=offset
                )
            )
        if is_classifier(self):
            return Classifier.score(self, X, y, sample_weight, offset=offset)
        return Regressor.score(self, X, y, sample_weight, exposure=exposure, offset=offset)

    @property
    def _inner(self) -> Any:
        """The estimator that was given, if any was."""
        return self.estimator

    @property
    def _table_schema(self) -> Schema:
        check_is_fitted(self)
        return self._model.schema if "_model" in vars(self) else self._schema

    def _has_terms(self) -> bool:
        return "_model" in vars(self) if self.__sklearn_is_fitted__() else self._fits_terms()

    def _fits_terms(self) -> bool:
        """A subclass of this library's estimators that predicts in its own way is foreign."""
        if self._inner is None or (
            isinstance(self._inner, TableModel) and self._inner._inner is None
        ):
            return True
        methods = ("predict", "predict_proba", "decision_function")
        homes = (getattr(type(self._inner), name, TermModel).__module__ for name in methods)
        return isinstance(self._inner, ArrayModel) and all(
            home.startswith("quadlearn.") for home in homes
        )

    def _column_settings(self, encoder: TableEncoder | None = None) -> ColumnSettings:
        if isinstance(inner := clone(self._inner), TableModel) and self._fits_terms():
            return inner._column_settings(self.encoder)
        model = "plain" if isinstance(inner, ArrayModel) else "other"
        return column_settings(self.encoder, model=model)

    def _fit_encoded(self, batch: Batch, schema: Schema) -> Self:
        """Every route ends here. `batch.X` holds a GAM's positions, or a plain model's features."""
        if schema.is_gam:
            fitted = clone(self._inner)._fit_encoded(batch, schema)
            return self._take_fit(fitted, fitted._model)
        fitted = clone(self._inner)._fit_batch(batch)
        return self._take_fit(fitted, with_columns(fitted._model, schema))

    def _take_fit(self, fitted: FittedModel, model: TermModel) -> Self:
        """`model` is that of `fitted`, on the table's columns."""
        state, schema = take_fit(self, fitted).__dict__, model.schema
        if (
            (sample := state.get("_sample")) is not None
            and fitted._model.schema.basis is None
            and schema.basis
        ):
            state["_sample"] = replace(sample, rows=schema.positions_of(sample.rows))
        self._model = model
        return keep_schema(self, schema)

    def _keep_estimator(self, fitted: Any, schema: Schema) -> Self:
        """Another library's estimator has no term model, so it is kept whole."""
        forget_fit(self)
        own = ("classes_", "certificate_", "encoder_", "has_exposure_")
        self.__dict__.update(fitted_attributes(fitted, own), estimator_=fitted)
        return keep_schema(self, schema)

    def _ask_estimator(self, method: str, X: Any, **more: Any) -> Any:
        features = as_features(self._table_schema, self._rows(X))
        y = [more.pop("y")] if "y" in more else []
        return getattr(self.estimator_, method)(features, *y, **given(**more))

    def _offers(self, method: str) -> bool:
        if "_model" in vars(self):
            model = self._model
            return model.link == "logit" if method == "predict_proba" else model.classes is not None
        return hasattr(vars(self).get("estimator_", self._inner), method)

    def _rows(self, X: Any) -> Any:
        if "_is_quiet" in vars(self):
            return X
        return encode_rows(self._model.schema if "_model" in vars(self) else self._table_schema, X)

    def _offsets(self, X: Any, n_rows: int, exposure: Any = None, offset: Any = None) -> Any:
        def column(role: str, read: Callable[[Table, str], Any]) -> Any:
            name = getattr(self._model.schema.origin, role, None)
            if name is None or is_dask(X) or "_is_quiet" in vars(self):
                return None
            j = locate((table := as_table(X)).names, [name])[0]
            return None if j is None else read(table, table.names[j])

        offsets = partial(read_offsets, origin=self._model.schema.origin)
        exposure = column("exposure", read_exposures) if exposure is None else exposure
        offset = column("offset", offsets) if offset is None else offset
        return super()._offsets(X, n_rows, exposure, offset)

    def _predicted(self, X: Any, **offsets: Any) -> tuple[Any, Any]:
        if "_model" in vars(self):
            return super()._predicted(X, **offsets)
        X = X.compute() if is_dask(X) else X
        rows = encode_rows(self._table_schema, X, warn=False)
        return Certified._predicted(self, X, **offsets)[0], self._schema.features(rows)

    def _cells(self, X: Any) -> tuple[Any, ...]:
        return () if is_dask(X) else written_cells(self._model.schema, X)

    def get_metadata_routing(self) -> Any:
        """It asks for what it was told to ask for, and otherwise for what its estimator does."""
        own = super().get_metadata_routing()
        return own if self._inner is None else inherited_requests(own, self._inner)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if self._inner is not None:
            inner = get_tags(self._inner)
            tags.estimator_type, tags.input_tags.sparse = (
                inner.estimator_type,
                inner.input_tags.sparse,
            )
            for name in ("classifier_tags", "regressor_tags", "target_tags"):
                setattr(tags, name, deepcopy(getattr(inner, name)))
        return tags
