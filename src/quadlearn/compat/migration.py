"""Making today's objects from the records of formats 1 and 2.

Those files nest an encoder and an estimator of its features. Each part is migrated as it is read,
from the innermost out, and an outer estimator then takes over the fit of the inner one.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column
from quadlearn.columns.dates import Date, DatePart
from quadlearn.columns.numeric import Spline
from quadlearn.columns.schema import Schema
from quadlearn.compat.by_feature import by_column, with_feature_terms
from quadlearn.compat.views import OnFeatures
from quadlearn.estimators.fitted import has_term_model, take_fit
from quadlearn.estimators.storing import SETTINGS
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.export.file.checks import check_conformal, check_consistent, require
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.whitening import Whitening
from quadlearn.model.coefficients import Spectral
from quadlearn.model.conformal import Conformal, ErrorScale
from quadlearn.model.features import FeatureMap
from quadlearn.model.low_rank import LowRank
from quadlearn.model.moments import Background, ColumnMoments
from quadlearn.model.term_model import TermModel
from quadlearn.optim.problem.losses import loss_class, loss_names

State = dict[str, Any]


@dataclass(frozen=True)
class Curves:
    basis: Schema
    modes: Floats


@dataclass(frozen=True)
class Features:
    n_features: int
    whitening: Whitening | None
    homogeneous: bool
    degree: int
    matrices: bool
    curves: Curves | None = None


def spline(fill: float, **fields: Any) -> Spline:
    """`fill` was NaN if no training cell was missing."""
    return Spline(has_missing=not np.isnan(fill), **fields)


def date(name: str, kinds: tuple[str, ...], curves: tuple[Spline, ...], order: Any = None) -> Date:
    parts = [dict[str, Any](vars(c), name=name, kind=k) for k, c in zip(kinds, curves, strict=True)]
    return Date(name, tuple(DatePart(**fields) for fields in parts), order)


def unnamed_schema(sizes: Integers, knots: Floats, **shapes: tuple[int, ...]) -> Schema:
    """`knots` had an entry for each basis function, which was NaN unless it stood at a knot."""
    require(sizes.sum() == len(knots) and (sizes > 0).all(), "the basis")
    columns = list[Column]()
    for j, own in enumerate(np.split(knots, np.cumsum(sizes)[:-1])):
        has = {shape: j in shapes.get(shape, ()) for shape in ("cyclic", "rising", "falling")}
        if np.isnan(own[0]):
            columns.append(Categorical(f"x{j}", levels=tuple(map(str, range(len(own) - 1)))))
        else:
            period, trend = (
                own[-2] - own[0] if has["cyclic"] else None,
                has["rising"] - has["falling"],
            )
            columns.append(Spline(f"x{j}", knots=own[:-1], period=period, trend=trend))
    return Schema.of(columns)


def term_model(
    features: Features,
    spectral: Spectral,
    offset: Floats,
    columns: ColumnMoments | None,
    slopes: Floats | None = None,
    level_bends: Floats | None = None,
    background: Background | None = None,
) -> TermModel:
    """Its link and classes were the estimator's, and are added later."""
    fields, width = dict(vars(features)), features.n_features
    curves = fields.pop("curves")
    require((curves is None) == (slopes is None), "the curves' presence")
    low_rank = LowRank(FeatureMap(**fields, projection=curves and curves.modes), spectral)
    model = TermModel(
        Schema((), width), (), low_rank, offset, moments=columns, background=background
    )
    given = [each for each in (slopes, level_bends) if each is not None]
    if not given:
        return model
    require({each.shape for each in given} == {(spectral.n_outputs, width)}, "the curves' shape")
    tables = (np.zeros_like(given[0]) if each is None else each for each in (slopes, level_bends))
    return with_feature_terms(model, *(table.T for table in tables))


def on_features(cls: type, settings: Any, basis: Schema | None, interactions: Any) -> Any:
    """`interactions` repeated a parameter of `settings`, by column number."""
    return cls(settings, basis)


def gam_encoder(
    monotonic: Any = None, cyclic: Any = None, date_order: Any = None, **params: Any
) -> TableEncoder:
    encoder = TableEncoder(**params)
    shapes = {"model": "gam", "monotonic": monotonic, "cyclic": cyclic, "date_order": date_order}
    encoder.__dict__["_shapes"] = shapes
    return encoder


def restore_encoder(encoder: TableEncoder, state: State) -> None:
    state.pop("_averages", None)
    state["_schema"] = Schema(
        sources=state.pop("rules_"),
        n_inputs=state["n_features_in_"],
        named="feature_names_in_" in state,
        missing=state.pop("_missing"),
        first_index=state.pop("_first_index"),
        kept=state.pop("_kept", None),
        notes=state.pop("notes_"),
    )
    encoder.__dict__.update(state)


def restore_single(estimator: Any, state: State) -> None:
    given = (estimator.settings if isinstance(estimator, OnFeatures) else estimator).get_params(
        deep=False
    )
    settings = {name: given[name] for name in SETTINGS if name in given}
    if isinstance(estimator, OnFeatures):
        assert estimator.basis is not None
        require(estimator.basis.n_features == state["_model"].schema.n_features, "the basis")
        state["_model"] = by_column(state["_model"], estimator.basis)
        state.setdefault("loss_", given["loss"])
        settings |= {name: state["best_params_"][name] for name in ("penalty", "degree", "rank")}
        settings |= {"loss": state["loss_"], "alpha": state["alpha_"]}
    # `set_params` may have named a loss since the fit that does not exist.
    loss, classifies = settings["loss"], is_classifier(estimator)
    is_known = loss in loss_names(classifies=classifies)
    link = loss_class(loss).link if is_known else "margin" if classifies else "identity"
    classes, has_offset = state.pop("classes_", None), state.pop("has_exposure_", False)
    state["_model"] = replace(state["_model"], link=link, classes=classes, has_offset=has_offset)
    vars(estimator).update(_model=state.pop("_model"), _settings=settings)
    _take_rest(estimator, state)


def restore_search(search: Any, state: State) -> None:
    best = state.pop("best_estimator_")
    take_fit(search, best)
    search._settings = best._settings | {"random_state": best.random_state}
    _take_rest(search, state)
    _keep_certified(search, "best_estimator_", best)


def restore_table(model: TableModel, state: State) -> None:
    encoder, inner = state.pop("encoder_"), state.pop("estimator_")
    schema = replace(encoder._schema, origin=state.pop("_origin"))
    check_consistent(encoder)
    check_consistent(inner)
    require(schema.n_features == inner.n_features_in_, "the encoder's width")
    if isinstance(inner, TableModel) or not has_term_model(inner):
        model._keep_estimator(inner, schema)
        model.__dict__.update(
            {"_conformal" if name == "_region" else name: state[name] for name in state}
        )
        return
    require(schema.is_gam == isinstance(inner, OnFeatures), "the basis")
    if schema.is_gam:
        require(_knots(schema) == _knots(inner.basis), "the basis")
    model._take_fit(inner, by_column(replace(inner._model, conformal=None), schema))
    if "_region" in state and schema.is_one_hot:
        state["_region"] = _conformal_by_column(state["_region"], schema)
    if schema.is_one_hot and (
        statistics := state.get("_profile") or vars(model).get("_statistics")
    ):
        linear = np.repeat(schema.is_linear, [column.n_features for column in schema.columns])
        state["_profile"] = replace(
            statistics, grids=statistics.grids[linear], shares=statistics.shares[linear]
        )
    _take_rest(model, state)
    _keep_certified(model, "estimator_", inner)


def _take_rest(estimator: Any, state: State) -> None:
    """What a certificate added is now part of the model."""
    added = {"conformal": state.pop("_region", None), "threshold": state.pop("_threshold", None)}
    estimator._model = replace(
        estimator._model, **{name: value for name, value in added.items() if value}
    )
    vars(estimator).update(
        {"_statistics" if name == "_profile" else name: state[name] for name in state}
    )


def _keep_certified(estimator: Any, name: str, part: Any) -> None:
    """A part that had a certificate of its own stands in for its view."""
    if "certificate_" in vars(part):
        vars(estimator)["_views"] = {name: (estimator._model, part)}


def _knots(schema: Schema) -> list[Any]:
    return [c.knots.tolist() if isinstance(c, Spline) else c.size for c in schema.columns]


def _conformal_by_column(conformal: Conformal, schema: Schema) -> Conformal:
    """The error scale had a curve for each indicator of a one-hot column. Add those up by level."""
    check_conformal(conformal, schema.n_features)
    if (scale := conformal.scale) is None:
        return conformal
    curves = dict(
        zip(
            scale.columns.tolist(),
            zip(scale.knots[1:], scale.heights[1:], strict=True),
            strict=True,
        )
    )
    found = {-1: (scale.knots[0], scale.heights[0])}
    for j, (column, own) in enumerate(zip(schema.columns, schema.slices, strict=True)):
        if isinstance(column, Categorical):
            features, heights = column.tabulate(np.eye(column.n_features)), np.zeros(column.size)
            for k in curves.keys() & range(own.start, own.stop):
                heights += np.interp(features[:, k - own.start], *curves[k])
            found[j] = np.arange(column.size, dtype=float), heights
        elif own.start in curves:
            found[j] = curves[own.start]
    knots, all_heights = zip(*found.values(), strict=True)
    return replace(conformal, scale=ErrorScale(np.array(list(found))[1:], knots, all_heights))
