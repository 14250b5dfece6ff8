"""The fit that the GAM classifier and regressor share."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.schema import Schema
from quadlearn.columns.shapes import interacting_columns
from quadlearn.compat.attach import View
from quadlearn.estimators.base import report_round, seed_of
from quadlearn.estimators.classifier import has_probabilities
from quadlearn.estimators.fitted import on_positions
from quadlearn.estimators.inputs import check_local, fit_inputs
from quadlearn.estimators.offsets import absorb_offsets
from quadlearn.estimators.search.base import checked_scorer
from quadlearn.estimators.storing import store_fit
from quadlearn.estimators.table.encoder import TableEncoder, column_settings
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.batches import Batch, Inputs, local_inputs, read
from quadlearn.io.cluster import is_dask
from quadlearn.linalg.streams import stream
from quadlearn.optim.fitting.background import Folds
from quadlearn.optim.fitting.curves import ADDITIVE
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.solve import Fit
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.problem.losses import loss_class, loss_names
from quadlearn.parameters import check_choice, check_number
from quadlearn.search import tuning
from quadlearn.search.curves.choice import find_settings
from quadlearn.search.curves.links import LOG_LOSS
from quadlearn.search.curves.stages import fit_choice
from quadlearn.search.curves.trials import CurveCandidate, CurveSearch
from quadlearn.search.folds import Sample
from quadlearn.search.results import results_table
from quadlearn.search.stability import fold_models


class GAM(TableModel):
    """A table model that needs no other estimator."""

    _inner = None
    estimator = View()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """Choose the settings on folds of the rows, and fit them on all rows.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_columns)
            With text and empty cells, and at most 500 columns. It may be a Dask frame or array.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Non-negative. An integer weight is the same as repeating the row.
        groups : array of shape (n_samples,), optional
            Passed to a `cv` splitter. Without one, no group is divided between folds.
        """
        return super().fit(X, y, sample_weight, groups=groups)

    def _column_settings(self, encoder: TableEncoder | None = None) -> ColumnSettings:
        self._check_parameters()
        shapes = {name: getattr(self, name) for name in ("monotonic", "cyclic", "date_order")}
        return column_settings(encoder or self.encoder, model="gam", **shapes)

    def _fit_encoded(self, batch: Batch, schema: Schema) -> Self:
        """Choose the open settings, on a sample if the rows are many, and then fit all rows."""
        self._check_parameters()
        loss, any_link = self.loss, self.loss == "auto" and batch.offsets is None
        if loss == "auto":
            loss = "squared_error" if any_link else LOG_LOSS
        search = self._search(loss, schema)
        spec, batch = absorb_offsets(search.spec, batch)
        inputs, sample = self._inputs(batch, spec.seed)
        # The search may see only a sample, which can miss a negative target.
        any_link = any_link and not inputs.batches.reduce(_negative_targets)
        search, scorer = replace(search, spec=spec), checked_scorer(self)
        found = find_settings(search, sample, self.cv, sample.groups, scorer, any_link=any_link)
        weight = inputs.batches.reduce(lambda batch: batch.weights.sum())
        share = (found.weight or weight) / weight
        choice, fit = fit_choice(found.search, inputs, found.choice, share)
        fit = replace(fit, spec=choice.settings.spec(found.search.spec))
        folds = fold_models(fit, sample) if found.n_splits else tuple
        fitted = self._fitted(choice.settings, fit, inputs, folds)
        results, winner = found.results, choice.winner
        fitted.cv_results_ = results_table(results, max(found.n_splits, 1))
        fitted.n_splits_, fitted.best_index_ = found.n_splits, list(results.scores).index(winner)
        fitted.link_errors_ = found.link_errors
        fitted.best_params_, fitted.best_score_ = winner.params(), results.mean(winner).value
        return self._take_fit(fitted, replace(fitted._model, schema=schema))

    def _inputs(self, batch: Batch, seed: int) -> tuple[Inputs, Sample]:
        """All rows, and those that the search uses."""
        most, checker, groups = tuning.SEARCH.curve_rows, clone(self), batch.groups
        if is_dask(batch.X):
            if groups is not None or not isinstance(self.cv, int | None):
                raise ValueError(
                    "With Dask rows, cv must be a number of folds, and groups must be None."
                )
            inputs = fit_inputs(checker, batch)
            return inputs, Sample.joined(
                inputs.batches.reduce(partial(_draw, most / inputs.n_rows, seed))
            )
        X, y, weights = check_local(checker, batch)
        if groups is not None and np.shape(groups) != y.shape:
            raise ValueError(f"groups has the shape {np.shape(groups)}, but X has {len(y)} rows.")
        sample = Sample(X, y, weights, groups=None if groups is None else np.asarray(groups))
        # A splitter of the user's own may depend on the rows' order and number.
        if len(y) > most and isinstance(self.cv, int | str | None):
            used = np.flatnonzero(weights)
            sample = sample[np.sort(stream("search rows", seed).permutation(used)[:most])]
        return local_inputs(X, y, weights), replace(sample, X=np.asarray(read(sample.X)))

    def _search(self, loss: str, schema: Schema) -> CurveSearch:
        given = self.get_params(deep=False)
        pinned = {
            name: None if given[name] == "auto" else given[name]
            for name in ("penalty", "alpha", "smoothing", "degree")
        }
        spec = Spec(
            loss=loss,
            loss_settings=given,
            class_weight=given.get("class_weight"),
            whitening=None,
            seed=seed_of(self.random_state),
            tol=self.tol,
            max_iter=self.max_iter,
            on_round=partial(report_round, bool(self.verbose)),
        )
        assert schema.basis is not None
        return CurveSearch(
            spec=spec,
            basis=schema.basis,
            interactions=interacting_columns(self.interactions, schema),
            **pinned,
            estimator=lambda candidate, fit: on_positions(self._fitted(candidate, fit, None)),
            deadline=time.time() + (self.max_time or math.inf),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _fitted(
        self, candidate: CurveCandidate, fit: Fit, inputs: Inputs | None, folds: Folds = tuple
    ) -> Self:
        fitted: Self = store_fit(clone(self), fit, inputs, folds)
        fitted.smoothing_, fitted.loss_ = candidate.smoothing, fit.spec.loss
        if candidate.coordinates == ADDITIVE:
            fitted.alpha_ = fitted.smoothing_
        chosen = {name: candidate.params()[name] for name in ("penalty", "degree", "rank")}
        fitted._settings |= chosen | {"loss": fitted.loss_, "alpha": fitted.alpha_}
        return fitted

    def _offers(self, method: str) -> bool:
        return is_classifier(self) and (method != "predict_proba" or has_probabilities(self))

    def _check_parameters(self) -> None:
        losses = loss_names(classifies=is_classifier(self))
        losses = [name for name in losses if loss_class(name).takes_curves]
        check_choice("loss", self.loss, losses if is_classifier(self) else [*losses, "auto"])
        check_choice("penalty", self.penalty, ("auto", "nuclear", "frobenius"))
        check_choice("degree", self.degree, (1, 2, 3, 4, "auto"))
        for name in ("alpha", "smoothing"):
            check_number(name, getattr(self, name), also=["auto"])
        check_number("max_time", self.max_time, also=[None])
        check_number("tol", self.tol, zero=True)
        check_number("max_iter", self.max_iter, whole=True)
        check_number("huber_threshold", getattr(self, "huber_threshold", 1))
        if not isinstance(self.encoder, TableEncoder | None):
            raise ValueError(f"encoder must be None or a TableEncoder; got {self.encoder!r}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


def _negative_targets(batch: Batch) -> int:
    return int(np.count_nonzero((as_numbers(batch.y) < 0) & (batch.weights > 0)))


def _draw(share: float, seed: int, batch: Batch) -> list[Batch]:
    return [batch[stream("search rows", seed, len(batch.y)).random(len(batch.y)) < share]]
