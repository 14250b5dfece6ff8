"""The methods that change a fitted GAM. Each gives a new model, and leaves this one as it was."""

import warnings
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.metaestimators import available_if

from quadlearn.columns.named_terms import column_parts, written_terms
from quadlearn.estimators.fitted import FittedModel, has_term_model
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.table.encoder import encode_rows
from quadlearn.estimators.table.weights import without_weightless, without_weightless_targets
from quadlearn.estimators.terms import term_reader
from quadlearn.inspection.editing import scaled, with_curve, without_posterior
from quadlearn.inspection.outputs import one_output
from quadlearn.inspection.reader import TermReader
from quadlearn.io.cluster import is_dask
from quadlearn.io.targets import as_classes
from quadlearn.io.text import counted, listed, quoted
from quadlearn.io.wording import worded
from quadlearn.model.edit import Edit
from quadlearn.model.editing import Places, broken_trends, held_part
from quadlearn.model.term_model import TermModel
from quadlearn.parameters import check_flag

_LARGEST = 1e100


def _is_gam(model: Any) -> bool:
    if has_term_model(model) and not model._model.schema.is_gam:
        raise AttributeError("Only a GAM's terms can be edited, and this is the plain model.")
    return bool(model._has_terms())


class Editable(FittedModel):
    """An edit voids the certificate, the duality gap and that term's band."""

    _inner: Any

    @property
    def edits_(self) -> list[Edit]:
        """What was changed after the fit, in order."""
        return list(self._fitted_model().edits or ())

    @available_if(_is_gam)
    def drop_terms(self, terms: Any, *, keep_mean: bool = True) -> Self:
        """A new model without these terms. A column's interactions stay unless they are listed.

        Parameters
        ----------
        terms : list
            Each is as in `term_names_`, or a column's name, or text such as "age:city". A date's
            name stands for all of its parts.
        keep_mean : bool, default=True
            Move the intercept so that the training rows' mean score stays as it was.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticGAMRegressor
        >>> X = np.random.default_rng(0).normal(size=(300, 3))
        >>> model = QuadraticGAMRegressor(interactions=[(0, 1)]).fit(X[:, :2], X.sum(axis=1))
        >>> model.drop_terms([("x0", "x1"), "x1"]).term_names_
        [('x0',)]
        """
        is_one = isinstance(terms, str | tuple) and all(np.ndim(each) == 0 for each in terms)
        return self._scale([terms] if is_one or not np.iterable(terms) else terms, 0, keep_mean)

    @available_if(_is_gam)
    def scale_term(self, term: Any, factor: float, *, keep_mean: bool = True) -> Self:
        """A new model in which one term is multiplied by `factor`. See `drop_terms`."""
        if isinstance(factor, bool | str) or np.ndim(factor) or not abs(factor) < _LARGEST:
            raise ValueError(f"factor must be a finite number; got {factor!r}.")
        return self._scale([term], float(factor), keep_mean)

    @available_if(_is_gam)
    def set_curve(
        self,
        column: Any,
        values: Any,
        scores: Any,
        output: int | None = None,
        *,
        keep_mean: bool = True,
    ) -> Self:
        """A new model in which a column's curve has these scores.

        Parameters
        ----------
        column : str or int
            As for `curve`.
        values : list
            Levels, or a number in each bin that is to change. Other numbers and dates are joined by
            straight lines, and outside their range the curve stays as it was. None is a missing
            cell. A cycle's points go in order, as in 23, 0, 1.
        scores : list of float
            On the scale of this model's `curve(column).scores`. The new curve is shown about its
            own mean.
        output : int, optional
            With over two classes, the place in `classes_` of the class whose curve it is.
        keep_mean : bool, default=True
            As for `drop_terms`.

        Examples
        --------
        >>> import numpy as np
        >>> from quadlearn import QuadraticGAMRegressor
        >>> X = np.random.default_rng(0).uniform(0, 10, size=(300, 1))
        >>> model = QuadraticGAMRegressor().fit(X, X[:, 0]).set_curve("x0", [8, 10], [3, 3])
        >>> np.ptp(model.predict([[8], [9], [10]])).round(9).item()
        0.0
        """
        check_flag("keep_mean", keep_mean)
        reader = term_reader(self)
        try:
            heights = np.asarray(scores, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"scores must hold numbers: {error}.") from error
        if not (np.ndim(values) == heights.ndim == 1 and len(values) == len(heights) > 0):
            raise ValueError("values and scores must be lists of the same length, and not empty.")
        if not (np.abs(heights) < _LARGEST).all():
            raise ValueError("scores must be finite numbers.")
        j, k = reader.place(column), one_output(reader.model, output)
        return self._with_edits(with_curve(reader, j, k, list(values), heights, keep_mean))

    @available_if(_is_gam)
    def refit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        """A new model with the same terms, fitted to these rows while the edited ones are held.

        The arguments are as for `fit`. Knots, bins and levels stay, and so does a low-rank block.
        An edit to a monotone column's curve or pair holds all of that column's terms, so that the
        constraint is kept.
        """
        model = term_reader(self).model
        rows = encode_rows(model.schema, without_weightless(X, sample_weight))
        y, loss = without_weightless_targets(y, sample_weight), self._settings["loss"]
        if is_classifier(self) and not is_dask(y):
            y = as_classes(y, model.classes)
            odd = set(np.ravel(y).tolist()) ^ set(model.classes.tolist())
            if names := listed(map(quoted, odd)):
                raise ValueError(f"A refit needs the same classes. y adds or lacks {names}.")
        batch = training_batch(loss, rows, y, sample_weight, groups, exposure, offset)
        if lacking := set(model.offset_inputs) - batch.offset_arguments.keys():
            raise ValueError(f"The model was fitted with an {min(lacking)}, so a refit needs one.")
        if any(edit.action == "shift" for edit in self.edits_):
            warnings.warn("A refit fits the intercept again, which undoes its move.", stacklevel=2)
        held = _held_terms(model)
        edits = (*self.edits_, Edit("refit", detail=counted(rows.shape[0], "row")))
        part = replace(held_part(model, held), edits=edits)
        free = [term.columns for term in model.terms if term.columns not in held]
        gam = clone(self if self._inner is None else self._inner).set_params(loss=loss)
        gam = gam._fit_around(batch, part, free)
        fitted: Self = copy(self)._take_fit(gam, gam._model)
        blocked = [(j,) for j in model.block_columns]
        fitted._statistics = without_posterior(term_reader(fitted), [*held, *blocked]).statistics
        _warn_of_lost_certificate(self, keeps_threshold=False)
        return fitted

    def _scale(self, terms: Any, factor: float, keep_mean: bool) -> Self:
        check_flag("keep_mean", keep_mean)
        reader = term_reader(self)
        columns = reader.model.schema.columns
        for places in dict.fromkeys(each for term in terms for each in _find(term, reader.model)):
            titles, detail = tuple(columns[j].title for j in places), f"{factor:g}" * bool(factor)
            edit = Edit("scale" if factor else "drop", titles, detail, keep_mean)
            reader = scaled(reader, places, factor, edit)
        return self._with_edits(reader)

    def _with_edits(self, reader: TermReader) -> Self:
        edited = copy(self)
        if reader.model is self._model:
            return edited
        state: dict[str, Any] = edited.__dict__
        state.update(_model=reader.model, _statistics=reader.statistics)
        state.update(relative_gap_=np.nan, objective_=np.nan, converged_=False)
        state.pop("certificate_", None)
        _warn_of_lost_certificate(self, keeps_threshold=True)
        for j in set(broken_trends(reader.model)) - set(broken_trends(self._model)):
            name = quoted(reader.model.schema.columns[j].name)
            warnings.warn(
                f"After this edit, the score is no longer monotone in {name}.", stacklevel=3
            )
        return edited


def _find(item: Any, model: TermModel) -> list[Places]:
    """The model's terms that this stands for."""
    known, found = model.term_places(), []
    for term in written_terms(item, model.schema):
        parts = [column_parts(each, model.schema, "The term") for each in term]
        own = {tuple(sorted(each)) for each in product(*parts)}
        if not (own := own.intersection(known)):
            titles = (":".join(model.schema.columns[j].title for j in each) for each in known)
            raise ValueError(
                f"The model has no term {quoted(':'.join(map(str, term)))}. "
                f"Its terms are {listed(map(quoted, titles), 30)}."
            )
        found += sorted(own)
    return found


def _held_terms(model: TermModel) -> set[Places]:
    assert model.schema.basis is not None
    held, monotone = set(model.edited_places), set(model.schema.basis.monotone)
    places = [term.columns for term in model.terms]
    # A dropped pair leaves its columns' curves free.
    for _ in monotone:
        bound = monotone.intersection(j for each in held.intersection(places) for j in each)
        held.update(each for each in places if bound.intersection(each))
    return held


def _warn_of_lost_certificate(model: FittedModel, *, keeps_threshold: bool) -> None:
    if "certificate_" in vars(model):
        threshold = ""
        if model._model.threshold is not None:
            threshold = (
                f" Its threshold {'stays, with no promise' if keeps_threshold else 'is gone'}."
            )
        warnings.warn(
            f"The edited model has no certificate, intervals or sets.{threshold} Certify it on new "
            f"rows, with {worded('edit --certify DATA', 'certify_fitted')}.",
            stacklevel=4,
        )
