"""The fit that the GAM classifier and regressor share."""

import math
import time
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.named_terms import read_interactions
from quadlearn.columns.schema import Schema
from quadlearn.columns.shapes import SHAPES
from quadlearn.compat.attach import View
from quadlearn.estimators.base import report_round, seed_of
from quadlearn.estimators.classifier import has_probabilities
from quadlearn.estimators.fitted import on_positions
from quadlearn.estimators.gam.advice import (
    warn_of_flattening,
    warn_of_negative_predictions,
    warn_of_triples,
)
from quadlearn.estimators.inputs import check_local, check_weights, fit_inputs
from quadlearn.estimators.offsets import absorb_offsets
from quadlearn.estimators.search.base import checked_scorer
from quadlearn.estimators.storing import store_fit
from quadlearn.estimators.table.encoder import TableEncoder, column_settings
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.batches import Batch, Inputs, local_inputs, read
from quadlearn.io.cluster import is_dask, map_rows
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.model.editing import joined
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.far_targets import reaching_far_groups
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.problem.losses import loss_class, loss_names
from quadlearn.parameters import check_choice, check_number, contradiction
from quadlearn.search.folds import Sample
from quadlearn.search.gam import tuning
from quadlearn.search.gam.fit import GAMFit, fit_gam
from quadlearn.search.gam.links import LOG_LOSS
from quadlearn.search.gam.plan import Plan
from quadlearn.search.gam.request import Request
from quadlearn.search.results import results_table
from quadlearn.search.trials import say


class GAM(TableModel):
    """A table model that needs no other estimator."""

    _inner = None
    estimator = View()

    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, offset: Any = None
    ) -> Self:
        """Choose the terms and their penalties by marginal likelihood, and fit all rows.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_columns)
            With text and empty cells, and at most 500 columns. It may be a Dask frame or array.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Non-negative. An integer weight is the same as repeating the row.
        groups : array of shape (n_samples,), optional
            Rows of one group are not taken as independent, and folds that keep each group
            whole validate the penalties. A `cv` splitter is given them too.
        offset : array of shape (n_samples,), optional
            Added to the score, such as an older model's log odds. Give it to the predicting methods
            too. With over two classes, it has a column for each.
        """
        return super().fit(X, y, sample_weight, groups=groups, offset=offset)

    def _column_settings(self, encoder: TableEncoder | None = None) -> ColumnSettings:
        self._check_parameters()
        shapes = {name: getattr(self, name) for name in SHAPES}
        return column_settings(encoder or self.encoder, model="gam", **shapes)

    def set_params(self, **params: Any) -> Self:
        """It also takes `best_params_`, whose "whitening" follows from its "coordinates"."""
        super().set_params(**{n: value for n, value in params.items() if n != "whitening"})
        return self

    def _fit_encoded(self, batch: Batch, schema: Schema) -> Self:
        self._check_parameters()
        loss, any_link = self.loss, self.loss == "auto" and batch.total_offsets is None
        if loss == "auto":
            loss = "squared_error" if batch.exposures is None else LOG_LOSS
        return self._fit_request(self._request(loss, schema), batch, schema, any_link=any_link)

    def _fit_around(self, batch: Batch, held: TermModel, free: list[tuple[int, ...]]) -> Self:
        """Fit the `free` terms, by their columns, with the scores of `held` as further offsets."""
        if self.penalty == "nuclear":  # Its block is held.
            self.set_params(penalty="auto", alpha="auto")
        request = replace(
            self.set_params(interactions=None)._request(self.loss, held.schema),
            terms=tuple(places for places in free if len(places) > 1),
            held=tuple(j for j in range(held.schema.n_columns) if (j,) not in free),
        )
        return self._fit_request(request, batch, held.schema, held)

    def _fit_request(
        self,
        request: Request,
        batch: Batch,
        schema: Schema,
        held: TermModel | None = None,
        *,
        any_link: bool = False,
    ) -> Self:
        spec, absorbed = absorb_offsets(request.spec, batch)
        inputs, sample, given = self._inputs(absorbed, batch.weights, spec)
        shown, names = inputs, spec.offset_names
        if held is not None:
            X = batch.X
            scores = map_rows(held.decisions, X, None) if is_dask(X) else held.decisions(X)
            scores = scores if batch.offsets is None else scores + batch.offsets
            spec, absorbed = absorb_offsets(request.spec, replace(batch, offsets=scores))
            inputs, sample, given = self._inputs(absorbed, batch.weights, spec)
        # The sample can miss a negative target.
        is_positive = not (
            is_classifier(self) or spec.offset_names or inputs.batches.reduce(_negative_targets)
        )

        @lru_cache(maxsize=1)  # The last trial for far targets is the fit itself.
        def fit_with(least_unit: float) -> GAMFit:
            own = replace(request, spec=replace(spec, least_unit=least_unit))
            return fit_gam(own, inputs, sample, given, shown, any_link=any_link and is_positive)

        reaching = reaching_far_groups(spec, inputs, lambda own: fit_with(own.least_unit).fit.model)
        found = fit_with(reaching.least_unit)
        fit = found.fit
        if held is not None:
            fit = replace(fit, model=joined(fit.model, held).with_offsets(names))
        fitted = store_fit(clone(self), fit, shown, found.posterior)
        fitted.loss_, fitted.link_errors_ = fit.spec.loss, found.link_errors
        fitted._keep_choices(found.plan)
        warn_of_flattening(found.flattened, fit.model)
        warn_of_triples(found.plan.gain_of_triples)
        if is_positive and self.loss == "squared_error":
            warn_of_negative_predictions(fit.model, sample)
        return self._take_fit(fitted, replace(fitted._model, schema=schema))

    def _keep_choices(self, plan: Plan) -> None:
        results, params = plan.results, plan.params(plan.strengths)
        self.best_params_, self.smoothing_, winner = (
            params,
            params["smoothing"],
            results.ranking()[0],
        )
        self._settings |= {name: params[name] for name in ("penalty", "degree", "rank", "alpha")}
        self._settings["loss"] = self.loss_
        self.n_splits_ = 0 if plan.trials is None else len(plan.trials.folds)
        tried = list(map(plan.params, results.scores))
        self.cv_results_ = results_table(results, max(self.n_splits_, 1), tried)
        self.best_index_ = list(results.scores).index(winner)
        self.best_score_ = results.mean(winner).value

    def _inputs(self, batch: Batch, given: Any, spec: Spec) -> tuple[Inputs, Sample, Floats]:
        """All rows, those that the terms are chosen on, and their weights before any exposure."""
        most, checker, groups, seed = tuning.GAM.chosen_rows, clone(self), batch.groups, spec.seed
        if is_dask(batch.X):
            if groups is not None or not isinstance(self.cv, int | None):
                raise ValueError(
                    "With Dask rows, cv must be a number of folds, and groups must be None."
                )
            inputs = fit_inputs(checker, batch)
            sample = Sample.joined(
                inputs.batches.reduce(partial(_draw, most / inputs.n_rows, seed))
            )
            return inputs, sample, sample.weights
        X, y, weights = check_local(checker, batch)
        if groups is not None and np.shape(groups) != y.shape:
            raise ValueError(f"groups has the shape {np.shape(groups)}, but X has {len(y)} rows.")
        sample = Sample(
            X, y, weights, batch.offsets, None if groups is None else np.asarray(groups)
        )
        given = check_weights(given, len(y))
        # A splitter of the user's own may depend on the rows' order and number.
        if len(y) > most and isinstance(self.cv, int | str | None):
            rows = np.sort(stream("search rows", seed).permutation(np.flatnonzero(weights))[:most])
            sample, given = sample[rows], given[rows]
        return (
            local_inputs(X, y, weights, batch.offsets),
            replace(sample, X=np.asarray(read(sample.X))),
            given,
        )

    def _request(self, loss: str, schema: Schema) -> Request:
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
        interactions, terms = read_interactions(self.interactions, schema)
        if terms:
            self._check_named(len(terms))
        return Request(
            spec=spec,
            basis=schema.basis,
            interactions=interactions,
            terms=terms,
            held=(),
            max_interactions=self.max_interactions,
            **pinned,
            ranks=None if self.rank == "auto" else (self.rank,),
            coordinates=self.coordinates if self.coordinates in ("smooth", "lines") else None,
            cv=self.cv,
            scorer=checked_scorer(self),
            estimator=self._on_trial,
            deadline=time.time() + (self.max_time or math.inf),
            n_jobs=self.n_jobs,
            say=partial(say, self.verbose),
        )

    def _check_named(self, count: int) -> None:
        against = {
            "degree=1": self.degree == 1,
            f"penalty={self.penalty!r}": self.penalty in ("linear", "nuclear"),
            f"max_interactions={self.max_interactions}": self.max_interactions in range(count),
        }
        for setting in filter(against.get, against):
            raise contradiction("interactions", setting, "it names terms that this would leave out")

    def _on_trial(self, model: TermModel, spec: Spec) -> Self:
        """The estimator that a scorer is given. It takes rows of positions."""
        trial: Self = clone(self)
        trial._model, trial._settings = model, {"loss": spec.loss}
        return on_positions(trial)

    def _offers(self, method: str) -> bool:
        return is_classifier(self) and (method != "predict_proba" or has_probabilities(self))

    def _check_parameters(self) -> None:
        losses = loss_names(classifies=is_classifier(self))
        losses = [name for name in losses if loss_class(name).takes_curves]
        check_choice("loss", self.loss, losses if is_classifier(self) else [*losses, "auto"])
        check_choice("penalty", self.penalty, ("auto", "nuclear", "frobenius", "linear"))
        check_choice("coordinates", self.coordinates, ("auto", "smooth", "lines", "none"))
        check_number("rank", self.rank, whole=True, also=[None, "auto"])
        check_number("max_interactions", self.max_interactions, whole=True, zero=True, also=[None])
        if self.penalty == "nuclear" and self.max_interactions is not None:
            reason = "a low-rank block joins every pair of its columns"
            raise contradiction('penalty="nuclear"', "max_interactions", reason)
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
