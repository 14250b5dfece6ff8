"""The parts that released estimators were made of, built on demand from the one fitted model."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import check_array

from quadlearn.columns.schema import Schema
from quadlearn.compat.by_feature import by_column, by_feature
from quadlearn.estimators.classifier import ClassPredictions
from quadlearn.estimators.fitted import ArrayModel, take_fit
from quadlearn.estimators.gam.base import GAM
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.regressor import QuantityPredictions
from quadlearn.estimators.table.encoder import TableEncoder, keep_schema
from quadlearn.estimators.table.model import TableModel
from quadlearn.inspection.shapley import dense
from quadlearn.io.cluster import is_dask

_CHOSEN = ("loss", "degree", "penalty", "alpha", "rank")


class OnFeatures(ArrayModel):
    """A GAM on the features that its `encoder_` gives. `settings` is an unfitted GAM."""

    def __init__(self, settings: Any, basis: Schema | None = None) -> None:
        self.settings = settings
        self.basis = basis

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        assert self.basis is not None
        rows = self.basis.positions_of(dense(check_array(X, accept_sparse="csr")))
        batch = training_batch(self.settings.loss, rows, y, sample_weight, groups, exposure)
        show_by_feature(self, clone(self.settings)._fit_encoded(batch, self.basis))
        return self

    def set_params(self, **params: Any) -> Self:
        """The parameters of `settings` go by their own names too, as a plain search's do."""
        own = self.get_params()
        super().set_params(**{n if n in own else f"settings__{n}": params[n] for n in params})
        return self

    def _rows(self, X: Any) -> Any:
        if not is_dask(X) and np.shape(X)[1:] != (self.n_features_in_,):
            raise ValueError(
                f"This estimator takes the {self.n_features_in_} features of "
                "encoder_.transform(X). Give raw columns to the model itself."
            )
        return super()._rows(X)

    @property
    def best_estimator_(self) -> Self:
        """This estimator, since it is its own search's winner."""
        self._fitted_model()
        return self


def _setting(name: str) -> property:
    def read(view: OnFeatures) -> Any:
        if name in _CHOSEN and "_settings" in vars(view):
            return view._settings[name]
        return getattr(view.settings, name)

    return property(read)


for _name in (
    *(*_CHOSEN, "tol", "max_iter", "class_weight", "huber_threshold", "power", "quantile"),
    *("cv", "scoring", "n_jobs", "max_time", "random_state", "verbose"),
):
    setattr(OnFeatures, _name, _setting(_name))


class ClassifierOnFeatures(ClassPredictions, OnFeatures):
    pass


class RegressorOnFeatures(QuantityPredictions, OnFeatures):
    pass


def estimator(gam: GAM) -> OnFeatures:
    return (ClassifierOnFeatures if is_classifier(gam) else RegressorOnFeatures)(gam)


def estimator_(model: TableModel) -> Any:
    schema, inner = model._model.schema, clone(model._inner if model._inner is not None else model)
    if isinstance(inner, GAM):
        inner = type(estimator(inner))(inner, schema)
    show_by_feature(inner, model)
    return _writing_through(inner, model, lambda: take_by_column(model, inner, schema))


def best_estimator_(model: Any) -> Any:
    if isinstance(model, TableModel):
        return model.estimator_.best_estimator_
    best = model._estimator_class()
    given = model.get_params(deep=False) | model._settings
    best.set_params(**{name: given[name] for name in best.get_params() if name in given})
    take_fit(
        best,
        model,
        leave_out=("best_params_", "best_score_", "best_index_", "cv_results_", "n_splits_"),
    )
    best._model = replace(best._model, conformal=None)
    search = {name: value for name, value in vars(model).items() if name not in vars(best)}
    search = {
        name: value for name, value in search.items() if name.startswith(("best_", "cv_", "n_s"))
    }
    return _writing_through(best, model, lambda: vars(take_fit(model, best)).update(search))


def encoder_(model: TableModel) -> TableEncoder:
    settings, schema = model._column_settings(), model._table_schema
    encoder = TableEncoder(
        **{name: getattr(settings, name) for name in TableEncoder().get_params()}
    )
    if schema.is_gam:
        encoder._shapes = {
            n: getattr(settings, n) for n in ("model", "monotonic", "cyclic", "date_order")
        }
    return keep_schema(encoder, replace(schema, origin=None))


def show_by_feature(view: Any, model: TableModel) -> None:
    take_fit(view, model, leave_out=("feature_names_in_",))
    schema, state = model._model.schema, vars(view)
    state.update(_model=by_feature(model._model), n_features_in_=schema.n_features, _is_quiet=True)
    if schema.basis is not None:
        state.pop("_statistics", None)
        if (sample := state.get("_sample")) is not None:
            state["_sample"] = replace(sample, rows=schema.features(sample.rows), folds=tuple)


def take_by_column(model: TableModel, view: Any, schema: Schema) -> None:
    """Make the table model the one that `view` is of its features."""
    model._take_fit(view, by_column(view._model, schema))


def _writing_through(view: Any, owner: Any, take: Callable[[], Any]) -> Any:
    """Refitting or relabelling a released model's part changed the model, so it still does."""
    fit = view.fit

    def write_through() -> None:
        # The certificate stays, so that it can say that it is void.
        certificate = {name: vars(owner)[name] for name in vars(owner).keys() & {"certificate_"}}
        conformal = owner._model.conformal
        take()
        vars(owner).update(certificate, _model=replace(owner._model, conformal=conformal))
        vars(owner).get("_write_through", tuple)()

    @wraps(fit)
    def fit_both(*arguments: Any, **named: Any) -> Any:
        fit(*arguments, **named)
        write_through()
        return view

    vars(view).update(fit=fit_both, _write_through=write_through)
    return view
