"""What every fitted estimator offers. All of it is read from its one `TermModel`."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from quadlearn.columns.numeric import Linear
from quadlearn.columns.schema import Schema
from quadlearn.estimators.certified import Certified
from quadlearn.estimators.inputs import check_samples, warn_of_drift
from quadlearn.estimators.offsets import checked_exposure, checked_offset, require_log_link
from quadlearn.estimators.terms import TermsMixin
from quadlearn.estimators.watching import watch
from quadlearn.io.batches import total_offsets
from quadlearn.io.cluster import as_array, is_dask, map_rows
from quadlearn.linalg.arrays import Array, Floats, Integers, checked_numbers, to_host
from quadlearn.model.conformal import Conformal
from quadlearn.model.term_model import TermModel

Value = TypeVar("Value")
Fitted = TypeVar("Fitted", bound="FittedModel")

FIT_STATE = ("_model", "_settings", "_problem", "_statistics", "_sample", "_stages")
"""What a fit leaves on an estimator, beside its public attributes."""


class fitted_attribute(Generic[Value]):
    """A property that a `TableModel` of another library's estimator can hide with a value."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self.read, self.__doc__ = read, read.__doc__

    def __get__(self, estimator: Any, owner: type | None = None) -> Value:
        return self if estimator is None else self.read(estimator)  # type: ignore[return-value]


class FittedModel(Certified, TermsMixin, BaseEstimator):
    _model: TermModel
    _settings: dict[str, Any]
    """The parameters of the problem that was solved, with a search's choices among them."""

    @fitted_attribute
    def components_(self) -> Floats:
        """The directions in `z`, of shape (n_components, p): by output, strongest first."""
        return self._fitted_model().quadratic.low_rank.spectral.vectors

    @fitted_attribute
    def eigenvalues_(self) -> Floats:
        """The signed weight of each direction."""
        return self._fitted_model().quadratic.low_rank.spectral.values

    @fitted_attribute
    def component_outputs_(self) -> Integers:
        """The output that each direction belongs to."""
        return self._fitted_model().quadratic.low_rank.spectral.outputs

    @fitted_attribute
    def rank_(self) -> Integers:
        """The number of directions of each output."""
        return self._fitted_model().quadratic.low_rank.spectral.ranks

    @fitted_attribute
    def offset_(self) -> Floats:
        """The fixed intercept `b` of each output."""
        return self._fitted_model().intercept

    term_names_ = fitted_attribute(TermsMixin._term_names)
    feature_importances_ = fitted_attribute(TermsMixin._feature_importances)

    @property
    def has_exposure_(self) -> bool:
        """Present only if the model was fitted with an exposure."""
        if "exposure" not in self._fitted_model().offset_inputs:
            raise AttributeError("has_exposure_")
        return True

    @property
    def classes_(self) -> Any:
        """A classifier's labels, in the order of its scores and probabilities."""
        if "estimator_" in vars(self):
            return self.estimator_.classes_
        if "classes_" in vars(self) and "_model" not in vars(self):
            return vars(self)["classes_"]
        if (classes := self._fitted_model().classes) is None:
            raise AttributeError(f"A {type(self).__name__} has no classes_.")
        return classes

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        if "_model" not in vars(self):  # A subclass's `fit` may set them first.
            self.__dict__["classes_"] = labels
            return
        self._model = replace(self._model, classes=np.asarray(labels))
        vars(self).get("_write_through", tuple)()

    def _fitted_model(self) -> TermModel:
        if "_model" not in vars(self):
            check_is_fitted(self)
            raise AttributeError("This is a model of another library's estimator.")
        return self._model

    def _named_model(self) -> TermModel:
        """The model, with its columns under the names that the user gave them."""
        return self._fitted_model()

    def _rows(self, X: Any) -> Any:
        """`X` as the model takes it: checked, and encoded if it is a table. Dask rows stay lazy."""
        raise NotImplementedError

    def _local_rows(self, X: Any) -> Any:
        return to_host(self._rows(X.compute() if is_dask(X) else X))

    def _offsets(self, X: Any, n_rows: int, exposure: Any = None, offset: Any = None) -> Any:
        model, state = self._fitted_model(), vars(self)
        offset = state.get("_fold_offsets") if offset is None else offset
        if offset is None and "offset" in model.offset_inputs:
            warnings.warn(
                "This model was fitted with an offset, and none was given, so it counts as 0. "
                "Give offset=, or offset=0 if that is meant.",
                stacklevel=4,
            )
        if exposure is not None:
            require_log_link(self._settings["loss"])
        offsets = checked_offset(offset, n_rows, n_outputs=len(model.intercept))
        return total_offsets(offsets, checked_exposure(exposure, n_rows))

    def _answer(
        self, function: Callable[[Any, Any], Any], X: Any, exposure: Any = None, offset: Any = None
    ) -> Any:
        """A function of the rows and their offsets, such as the model's `predict`."""
        rows = self._rows(X)
        offsets = self._offsets(X, rows.shape[0], exposure, offset)
        if is_dask(rows):
            return map_rows(function, rows, offsets)
        answers = function(rows, offsets)
        if "_is_quiet" not in vars(self):
            watch(self._model, rows)
        return answers

    def _predicted(self, X: Any, **offsets: Any) -> tuple[Any, Any]:
        model, rows = self._fitted_model(), self._local_rows(X)
        return model.predict(rows, self._offsets(X, rows.shape[0], **offsets)), rows

    @property
    def _conformal(self) -> Conformal | None:
        return self._model.conformal if "_model" in vars(self) else vars(self).get("_conformal")

    def __getstate__(self) -> dict[str, Any]:
        """No training row leaves with a model."""
        self._term_statistics()
        unsaved = ("_sample", "_problem", "_views", "_write_through", "fit")
        return {
            name: value for name, value in super().__getstate__().items() if name not in unsaved
        }

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "estimator_" in vars(self)


class ArrayModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FittedModel):
    """An estimator whose input is already numbers."""

    _takes_matrices: ClassVar[bool] = False

    def transform(self, X: Any) -> Array:
        """Project on the directions.

        Returns
        -------
        array of shape (n_samples, n_components)
            `z @ components_.T`. For matrix samples and degrees over 2, each direction's term of
            the score before it is multiplied by its eigenvalue.
        """
        project, rows = self._fitted_model().quadratic.project, self._rows(X)
        projections: Array = map_rows(project, rows, None) if is_dask(rows) else project(rows)
        return projections

    def _rows(self, X: Any) -> Any:
        X = check_samples(self, X, reset=False, matrices=self._takes_matrices)
        if is_dask(X):
            return (X := as_array(X)).map_blocks(checked_numbers, dtype=X.dtype)
        if "_is_quiet" not in vars(self):
            warn_of_drift(self, self._model.moments, X)
        return X

    def _named_model(self) -> TermModel:
        model, names = self._fitted_model(), getattr(self, "feature_names_in_", None)
        if names is None:
            return model
        columns = model.schema.sources or [Linear("")] * len(names)
        named = [type(column)(str(name)) for column, name in zip(columns, names, strict=True)]  # type: ignore[call-arg]
        return replace(model, schema=Schema.of(named, named=True))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


def has_term_model(estimator: Any) -> bool:
    """Whether this is a fitted estimator of this library, and not one around another library's."""
    return isinstance(estimator, FittedModel) and "_model" in vars(estimator)


def on_positions(estimator: Fitted) -> Fitted:
    """A copy that takes rows as its `TermModel` does, and never warns of drift."""
    copy = object.__new__(type(estimator))
    copy.__dict__.update(vars(estimator), _is_quiet=True)
    copy.__dict__.pop("feature_names_in_", None)
    return copy


def forget_fit(estimator: Any) -> None:
    """Remove what an earlier fit set and the next may not. A user's own attributes stay."""
    state = vars(estimator)
    copied = fitted_attributes(state["estimator_"], ()) if "estimator_" in state else ()
    for name in (*FIT_STATE, *_OCCASIONAL, *copied):
        state.pop(name, None)


def take_fit(estimator: Fitted, source: FittedModel, leave_out: Collection[str] = ()) -> Fitted:
    """Give the estimator the model and the fitted attributes of `source`, in place of its own."""
    state = fitted_attributes(source, {*leave_out, *dir(type(estimator)), *_PARTS})
    state |= {name: value for name, value in vars(source).items() if name in FIT_STATE}
    forget_fit(estimator)
    estimator.__dict__.update(state)
    return estimator


_OCCASIONAL = (
    *("_schema", "_views", "estimator_", "certificate_", "feature_names_in_", "refit_alpha_"),
    *("best_params_", "best_score_", "best_index_", "cv_results_", "n_splits_"),
    *("smoothing_", "loss_", "link_errors_"),
)
_PARTS = ("estimator_", "encoder_", "best_estimator_")


def fitted_attributes(estimator: Any, leave_out: Collection[str]) -> dict[str, Any]:
    """Those of any library's estimator. A property that fails, or is deprecated, is no error."""
    found = {}
    for name in object.__dir__(estimator):
        if name.endswith("_") and not name.startswith("_") and name not in leave_out:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                found[name] = getattr(estimator, name)
    return found
