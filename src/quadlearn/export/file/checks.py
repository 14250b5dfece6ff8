"""Whether the parts of a loaded model fit together. The zip's checksums cannot tell that."""

from typing import Any

import numpy as np

from quadlearn.columns.categorical import OneHot
from quadlearn.columns.numeric import Spline
from quadlearn.columns.schema import Schema
from quadlearn.inspection.statistics import TermStatistics
from quadlearn.model.conformal import Conformal
from quadlearn.model.interactions import Interactions
from quadlearn.model.low_rank import LowRank
from quadlearn.model.term_model import TermModel


def check_consistent(estimator: Any) -> None:
    """Raise a `ValueError` now, rather than give a wrong prediction or an obscure error later."""
    state = vars(estimator)
    schema = state["_model"].schema if "_model" in state else state.get("_schema")
    if schema is not None:
        require(
            state["n_features_in_"] in (schema.n_inputs, schema.n_features),
            "the number of features",
        )
        check_schema(schema)
    if "estimator_" in state:
        require(
            state["_schema"].n_features == estimator.estimator_.n_features_in_,
            "the encoder's width",
        )
        check_consistent(state["estimator_"])
    if "_model" in state:
        require(isinstance(state["_settings"]["loss"], str), "the loss")
        check_model(state["_model"])
    if "_statistics" in state:
        _check_statistics(state["_statistics"], state["_model"])


def check_schema(schema: Schema) -> None:
    require(len(schema.sources) in (0, schema.n_inputs), "the number of columns")
    for column in schema.columns if schema.sources else ():
        if isinstance(column, Spline):
            require(
                len(column.knots) > 0 and (np.diff(column.knots) > 0).all(),
                "the order of the knots",
            )
        elif isinstance(column, OneHot):
            require(len(column.unseen) == column.n_features, "a share")


def check_model(model: TermModel) -> None:
    width, n_outputs = model.schema.n_features, model.low_rank.spectral.n_outputs
    numbers = [model.intercept, *_low_rank_numbers(model.low_rank, width)]
    require(model.intercept.shape == (n_outputs,), "the intercepts' shape")
    if model.classes is not None:
        require(len(model.classes) == max(n_outputs, 2), "the number of classes")
    require((model.classes is None) == (model.link in ("identity", "log")), "the link")
    for term in model.curves:
        shape = model.schema.columns[term.columns[0]].size, n_outputs
        require(term.coefficients.shape == shape, "a term's shape")
    numbers += [term.coefficients for term in model.terms]
    if model.interactions is not None:
        numbers += _interaction_numbers(model.interactions, model)
    if (moments := model.moments) is not None:
        require(moments.mean.shape == moments.spread.shape == (width,), "the columns' moments")
        ends = {getattr(end, "shape", None) for end in (moments.low, moments.high)}
        require(ends in ({None}, {(width,)}), "the columns' ranges")
        numbers += [moments.mean, moments.spread]
    if (background := model.background) is not None:
        shapes = background.scatter.shape, background.mean.shape
        require(shapes == ((n_outputs, width), (width,)), "the background")
        numbers += [background.mean, background.scatter]
    require(all(np.isfinite(array).all() for array in numbers), "a coefficient")
    if (bins := model.score_bins) is not None:
        expected = (
            (n_outputs, 9),
            (n_outputs, 10),
            (1 if model.classes is None else len(model.classes),),
        )
        require(
            (bins.edges.shape, bins.shares.shape, bins.means.shape) == expected, "the scores' bins"
        )
    if model.conformal is not None and (limits := model.conformal.class_limits) is not None:
        require(np.shape(model.classes) == limits.shape, "the sets' limits")
    titles = {column.title for column in model.schema.columns} if model.edits else set()
    require(all(titles.issuperset(edit.term) for edit in model.edits or ()), "an edit's term")
    if model.conformal is not None:
        check_conformal(model.conformal, model.schema.n_columns)


def _low_rank_numbers(low_rank: LowRank, width: int) -> list[Any]:
    spectral, features = low_rank.spectral, low_rank.features
    rank, numbers = len(spectral.values), [spectral.vectors, spectral.values]
    require(features.n_features == width, "the encoder's width")
    require(spectral.vectors.shape == (rank, features.space.dimension), "the directions' shape")
    require(spectral.outputs.shape == (rank,), "the directions' outputs")
    require(np.isin(spectral.outputs, range(spectral.n_outputs)).all(), "the directions' outputs")
    if (whitening := features.whitening) is not None:
        require(whitening.mean.shape == whitening.scale.shape == (width,), "the whitening's shape")
        require(whitening.basis.shape == (len(whitening.gains), width), "the whitening's shape")
        numbers += [whitening.mean, whitening.scale, whitening.basis, whitening.gains]
    if features.projection is not None:
        require(len(features.projection) == width, "the projection's shape")
        numbers.append(features.projection)
    return numbers


def _interaction_numbers(interactions: Interactions, model: TermModel) -> list[Any]:
    sizes = [column.size for column in model.schema.columns]
    require(
        model.schema.is_gam and list(map(len, interactions.bases)) == sizes, "an interaction basis"
    )
    for term in interactions.terms:
        *counts, n_outputs = term.coefficients.shape
        most = [interactions.bases[j].shape[1] for j in term.columns]
        fits = len(counts) == len(most) <= 4 and np.less_equal(counts, most).all()
        require(fits and n_outputs == len(model.intercept), "a term's shape")
        require((np.diff(term.columns) > 0).all(), "the order of a term's columns")
    if (background := model.background) is None:
        return list(interactions.bases)
    shapes = np.shape(background.products), np.shape(background.term_means)  # type: ignore[arg-type]
    expected = (interactions.starts[-1],) * 2, (len(interactions.terms), n_outputs)
    require(shapes == expected, "the background")
    return [*interactions.bases, background.products, background.term_means]


def check_conformal(conformal: Conformal, n_columns: int) -> None:
    require(np.isfinite(conformal.limit), "the intervals' limit")
    if (scale := conformal.scale) is not None:
        require(len(scale.columns) + 1 == len(scale.knots) == len(scale.heights), "the error scale")
        require(np.isin(scale.columns, range(n_columns)).all(), "the error scale's columns")
        for knots, heights in zip(scale.knots, scale.heights, strict=True):
            whole = len(knots) == len(heights) > 0 and np.isfinite([knots, heights]).all()
            require(whole and (np.diff(knots) > 0).all(), "a curve of the error scale")


def _check_statistics(statistics: TermStatistics, model: TermModel) -> None:
    tables: tuple[Any, ...] = (
        statistics.importance,
        statistics.support,
        statistics.stability,
        statistics.chance,
    )
    tables += () if statistics.freedom is None else (statistics.freedom,)
    shape = len(model.intercept), statistics.n_columns + len(statistics.interactions)
    require({table.shape for table in tables} == {shape}, "the term statistics' shape")
    require(len(statistics.means) == model.schema.n_features, "the term statistics' means")
    require(
        np.isin(
            [j for each in statistics.interactions for j in each], range(statistics.n_columns)
        ).all(),
        "the term statistics' pairs",
    )


def require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} is wrong")
