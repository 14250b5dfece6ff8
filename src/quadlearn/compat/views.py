"""The parts that released estimators were made of, built on demand from the one fitted model."""

from dataclasses import replace
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import check_array

from quadlearn.columns.schema import Schema
from quadlearn.columns.shapes import SHAPES
from quadlearn.compat.by_feature import by_column, by_feature
from quadlearn.estimators.classifier import ClassPredictions
from quadlearn.estimators.fitted import ArrayModel, has_term_model, take_fit
from quadlearn.estimators.gam.base import GAM
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.regressor import QuantityPredictions
from quadlearn.estimators.table.encoder import TableEncoder, keep_schema
from quadlearn.estimators.table.model import TableModel
from quadlearn.inspection.shapley import dense
from quadlearn.io.cluster import is_dask
from quadlearn.model.term_model import TermModel

_SEARCHED = ("best_params_", "best_score_", "best_index_", "cv_results_", "n_splits_")
_CHOSEN = ("loss", "degree", "penalty", "alpha", "rank")


class OnFeatures(ArrayModel):
    """A GAM on the features that its `encoder_` gives. `settings` is an unfitted GAM."""

    def __init__(self, settings: Any, basis: Schema | None = None) -> None:
        self.settings = settings
        self.basis = basis

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        assert self.basis is not None
        rows = self.basis.positions_of(dense(check_array(X, accept_sparse="csr")))
        batch = training_batch(self.settings.loss, rows, y, sample_weight, groups, exposure, offset)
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
        features = super()._rows(X.compute() if is_dask(X) else X)
        return self._model.schema.positions_of(dense(features))

    def _named_model(self) -> TermModel:
        return self._fitted_model()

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
    else:  # The model's own parameters may have been set again since the fit.
        own = inner.get_params(deep=False).keys() & model._settings.keys() - {"random_state"}
        inner.set_params(**{name: model._settings[name] for name in own})
    show_by_feature(inner, model)
    return _writing_through(inner, model, "estimator_")


def best_estimator_(model: Any) -> Any:
    if isinstance(model, TableModel):
        return model.estimator_.best_estimator_
    best = model._estimator_class()
    given = model.get_params(deep=False) | model._settings
    best.set_params(**{name: given[name] for name in best.get_params() if name in given})
    take_fit(best, model, leave_out=_SEARCHED)
    best._model = replace(best._model, conformal=None)
    return _writing_through(best, model, "best_estimator_")


def encoder_(model: TableModel) -> TableEncoder:
    settings, schema = model._column_settings(), model._table_schema
    encoder = clone(model.encoder or TableEncoder())
    encoder.set_params(**{name: getattr(settings, name) for name in TableEncoder().get_params()})
    if schema.is_gam:
        shapes = {name: getattr(settings, name) for name in SHAPES}
        vars(encoder).update(shapes, _shapes=shapes | {"model": "gam"})
    fitted: TableEncoder = keep_schema(encoder, replace(schema, origin=None))
    return fitted


def show_by_feature(view: Any, model: TableModel) -> None:
    take_fit(view, model, leave_out=("feature_names_in_",))
    schema, state = model._model.schema, vars(view)
    shown = model._model if schema.is_gam else by_feature(model._model)
    state.update(
        _model=replace(shown, conformal=None), n_features_in_=schema.n_features, _is_quiet=True
    )
    if schema.is_one_hot:
        state.pop("_statistics", None)
        if (sample := state.get("_sample")) is not None:
            state["_sample"] = replace(sample, rows=schema.features(sample.rows))


def replace_part(model: Any, name: str, part: Any) -> None:
    """The certificate stays, so that it can say that it is void."""
    state = vars(model)
    if name not in ("estimator_", "best_estimator_") or not model.__sklearn_is_fitted__():
        state[name] = part
        return
    kept = {key: state[key] for key in state.keys() & {"certificate_"}}
    conformal = model._conformal
    if not isinstance(model, TableModel):
        kept |= {key: state[key] for key in _SEARCHED}
        take_fit(model, part)
    elif has_term_model(part) and isinstance(part, ArrayModel):
        model._take_fit(part, by_column(part._model, model._table_schema))
    else:
        model._keep_estimator(part, model._table_schema)
    state.update(kept)
    if "_model" in state:
        model._model = replace(model._model, conformal=conformal)
    state.get("_write_through", tuple)()


def _writing_through(view: Any, owner: Any, name: str) -> Any:
    """Refitting or relabelling a released model's part changed the model, so it still does."""
    fit, shown = view.fit, owner._model

    def write_through() -> None:
        nonlocal shown
        if vars(owner).get("_model") is shown:  # Not if the owner has been fitted again since.
            replace_part(owner, name, view)
            shown = owner._model

    @wraps(fit)
    def fit_both(*arguments: Any, **named: Any) -> Any:
        fit(*arguments, **named)
        write_through()
        return view

    vars(view).update(fit=fit_both, _write_through=write_through)
    return view
