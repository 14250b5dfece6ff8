"""A table encoder and an estimator as one model."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.encoding import rule_slices
from quadlearn.columns.suspicions import warn_of_leaks, warn_of_targets
from quadlearn.columns.tally import Tally
from quadlearn.estimators.certified import Certified, innermost
from quadlearn.estimators.explaining import ExplanationMixin
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.table.encoder import (
    TableEncoder,
    averaging,
    encode_rows,
    encoding_of,
    warn_of_tally,
    watched_encoding,
)
from quadlearn.estimators.table.naming import column_namings
from quadlearn.estimators.table.routing import inherited_requests
from quadlearn.estimators.table.weights import (
    sample_of,
    without_weightless,
    without_weightless_targets,
)
from quadlearn.estimators.terms import TermsMixin
from quadlearn.inspection.columns import Naming
from quadlearn.inspection.explainer import Explainer
from quadlearn.io.cluster import is_dask
from quadlearn.io.frames import as_table
from quadlearn.io.roles import read_exposure
from quadlearn.io.table import Origin, Table, locate
from quadlearn.io.targets import as_classes
from quadlearn.model.curves import with_average_levels

_BLOCK_NUMBERS = 2**20


def _estimator_has(method: str) -> Callable[["TableModel"], bool]:
    return lambda model: hasattr(getattr(model, "estimator_", model.estimator), method)


class TableModel(Certified, TermsMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit an estimator to a data frame with text and empty cells. The command line fits these.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. It is cloned, and fitted on the encoded rows. A curved
        estimator turns the columns into its own bases, and the encoder says only how to read them.
    encoder : TableEncoder, optional
        How to encode the columns; `TableEncoder()` by default.

    Attributes
    ----------
    encoder_ : TableEncoder
    estimator_ : estimator
        The fitted parts. The estimator's fitted attributes, such as `classes_`, `rank_` and
        `relative_gap_`, can also be read from this model.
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

    _origin: Origin | None
    _is_curved = False

    def __init__(self, estimator: Any, *, encoder: TableEncoder | None = None) -> None:
        self.estimator = estimator
        self.encoder = encoder

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Learn the encoding from `X`, of shape (n_rows, n_columns), and fit the estimator.

        `sample_weight` and `fit_params` go to the estimator. The encoding counts each row once,
        unless its weight is 0.
        """
        some, weights = (sample_of(X, sample_weight), None) if is_dask(X) else (X, sample_weight)
        encoder, estimator = self._parts(some, weights, self.encoder)
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        rows = encode_rows(encoder, without_weightless(X, sample_weight))
        y = without_weightless_targets(y, sample_weight)
        estimator.fit(rows, y, **fit_params)
        warn_of_leaks(encoder.rules_, rows, y, sample_weight, classifies=is_classifier(estimator))
        if not is_dask(y):
            warn_of_targets(y, sample_weight, estimator)
        self._forget_certificate()
        return store_parts(self, encoder, estimator, X.origin if isinstance(X, Table) else None)

    def _parts(
        self, X: Any, weights: Any, encoder: TableEncoder | None
    ) -> tuple[TableEncoder, Any]:
        """The fitted encoder, and the estimator to fit on what it gives."""
        if is_curved(self.estimator):
            return self.estimator._parts(X, weights, encoder or self.estimator.encoder)  # type: ignore[no-any-return]
        fresh = averaging if isinstance(self.estimator, FittedModel) else clone
        return fresh(encoder or TableEncoder()).fit(X, sample_weight=weights), clone(self.estimator)

    def predict(self, X: Any, exposure: Any = None) -> Any:
        """Predict each row of `X`. A frame's columns are matched by name.

        `exposure` is as for `QuadraticRegressor.predict`. For a model that was fitted with
        `--exposure`, it is by default that column of `X`, if `X` has it.
        """
        check_is_fitted(self)
        if more := self._exposure(X, exposure):
            return self.estimator_.predict(watched_rows(self, X), **more)
        return self._in_blocks("predict", X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Class probabilities, of shape (n_rows, n_classes)."""
        return self._in_blocks("predict_proba", X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """Scores, of shape (n_rows,) for two classes and (n_rows, n_classes) for more."""
        return self._in_blocks("decision_function", X)

    def _in_blocks(self, method: str, X: Any) -> Any:
        """The encoded rows are never all held. Another library's rows may depend on each other."""
        if is_dask(X) or not isinstance(innermost(self), FittedModel):
            rows = watched_rows(self, X)
            return getattr(self.estimator_, method)(rows)
        blocks = encoding_of(self.encoder_, self._origin).blocks(
            X, tally := Tally(), _BLOCK_NUMBERS, coded=True
        )
        answers: list[Any] = []
        for rows in blocks:
            try:
                answers.append(getattr(self.estimator_, method)(rows))
            except ValueError:  # Its message counts rows from the block's start.
                getattr(self.estimator_, method)(encoded_rows(self, X))
                raise
        warn_of_tally(tally, sum(map(len, answers)))
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """The estimator's score: accuracy for a classifier, R^2 for a regressor."""
        rows = watched_rows(self, without_weightless(X, sample_weight))
        y = without_weightless_targets(y, sample_weight)
        y = as_classes(y, self.classes_) if is_classifier(self) and not is_dask(y) else y
        return float(
            self.estimator_.score(
                rows, y, sample_weight=sample_weight, **self._exposure(X, exposure)
            )
        )

    @available_if(_estimator_has("polynomial"))
    def polynomial(self, output: int = 0) -> Any:
        """The estimator's `(A, w, b)`, over `encoder_.get_feature_names_out()`."""
        check_is_fitted(self)
        return self.estimator_.polynomial(output)

    def _predicted(self, X: Any, exposure: Any) -> tuple[Any, Any]:
        rows = watched_rows(self, X.compute() if is_dask(X) else X)
        return self.estimator_.predict(rows, **self._exposure(X, exposure)), rows

    def _exposure(self, X: Any, exposure: Any) -> dict[str, Any]:
        """As keyword arguments, which another library's estimator would not take."""
        if exposure is None and self._origin and self._origin.exposure and not is_dask(X):
            table = as_table(X)
            if (j := locate(table.names, [self._origin.exposure])[0]) is not None:
                exposure = read_exposure(table, table.names[j])
        return {} if exposure is None else {"exposure": exposure}

    def _explains(self) -> bool:
        return isinstance(getattr(self, "estimator_", self.estimator), ExplanationMixin)

    def _explainer(self, feature_names: Sequence[str] | None = None) -> Explainer:
        check_is_fitted(self)
        names = self.encoder_.get_feature_names_out() if feature_names is None else feature_names
        explainer: Explainer = self.estimator_._explainer(names)
        rules = [rule for rule in self.encoder_.rules_ if rule.feature_names()]
        if not rules:
            return explainer
        groups = np.repeat(np.arange(len(rules)), [len(rule.feature_names()) for rule in rules])
        return replace(explainer, groups=groups, group_names=tuple(rule.name for rule in rules))

    def _namings(self) -> list[Naming] | None:
        return column_namings(self.encoder_)

    def _cells(self, X: Any) -> tuple[Any, ...] | None:
        return None if is_dask(X) else encoding_of(self.encoder_).cells(X)

    def _samples(self, X: Any) -> Any:
        rows = watched_rows(self, X)
        return self.estimator_._samples(rows)

    def get_metadata_routing(self) -> Any:
        """It asks for what it was told to ask for, and otherwise for what its estimator does."""
        return inherited_requests(super().get_metadata_routing(), self.estimator)

    def __getattr__(self, name: str) -> Any:
        # A certificate of the estimator alone would not cover what the encoder learned.
        if name.endswith("_") and not name.startswith("_") and name != "certificate_":
            is_about_input = name in ("n_features_in_", "feature_names_in_")
            part = vars(self).get("encoder_" if is_about_input else "estimator_")
            if hasattr(part, name):
                return getattr(part, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = deepcopy(inner.classifier_tags)
        tags.regressor_tags = deepcopy(inner.regressor_tags)
        tags.target_tags = deepcopy(inner.target_tags)
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags


Fitted = TypeVar("Fitted", bound=TableModel)


def store_parts(
    model: Fitted, encoder: TableEncoder, estimator: Any, origin: Origin | None
) -> Fitted:
    """Make a fitted model of parts that were fitted elsewhere, as when rows are streamed."""
    model.encoder_, model.estimator_, model._origin = encoder, estimator, origin
    if isinstance(inner := innermost(estimator), FittedModel):
        inner._is_quiet = True  # The encoder warns instead, and knows the columns' names.
        places = zip(encoder.rules_, rule_slices(encoder.rules_), strict=True)
        levels = [
            (own, np.array(shares))
            for rule, own in places
            if (shares := getattr(rule, "shares", None))
        ]
        inner._model = with_average_levels(inner._model, levels) if levels else inner._model
    return model


def encoded_rows(model: TableModel, X: Any) -> Any:
    """`X` as the model's estimator takes it."""
    check_is_fitted(model)
    return encode_rows(model.encoder_, X, origin=model._origin)


def watched_rows(model: TableModel, X: Any) -> Any:
    """`encoded_rows`, with warnings of what was assumed, and of rows unlike the training rows."""
    if "estimator_" not in vars(model):
        check_is_fitted(model)
    return watched_encoding(model.encoder_, X, model._origin)


def is_curved(estimator: Any) -> bool:
    """Whether this is a curved estimator, which brings its own encoding."""
    return isinstance(estimator, TableModel) and estimator._is_curved
