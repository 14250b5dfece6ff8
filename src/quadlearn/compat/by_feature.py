"""A model of a table's columns as one of its encoded features, and back.

`estimator_`, `polynomial` and files of formats 1 and 2 all speak of features.
"""

from dataclasses import replace

import numpy as np

from quadlearn.columns.categorical import OneHot
from quadlearn.columns.numeric import Indicator, Linear
from quadlearn.columns.schema import Schema
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import TermTable
from quadlearn.model.term_model import TermModel


def feature_terms(model: TermModel) -> tuple[Floats, Floats]:
    """The model's terms as `x @ slopes + (x - x^2) @ bends`, for features `x`. Both are (d, K)."""
    schema = model.schema
    slopes, bends = np.zeros((2, schema.n_features, len(model.intercept)))
    for term in model.curves:
        column, own = schema.columns[term.columns[0]], schema.slices[term.columns[0]]
        if isinstance(column, OneHot):
            bends[own] += term.coefficients[-1] / (column.unseen @ (1 - column.unseen))
        else:
            (bends if isinstance(column, Indicator) else slopes)[own] += term.coefficients
    return slopes, bends


def with_feature_terms(model: TermModel, slopes: Floats, bends: Floats) -> TermModel:
    """The inverse of `feature_terms`, with each feature as a column of its own."""
    schema, tables = Schema((), len(slopes)), slopes + bends
    if bends.any():
        kinds = (Indicator if bent else Linear for bent in map(np.any, bends))
        schema = Schema.of([kind(f"x{j}") for j, kind in enumerate(kinds)])
    terms = tuple(TermTable((j,), tables[[j]]) for j in np.flatnonzero(tables.any(axis=1)).tolist())
    return replace(model, schema=schema, terms=terms, conformal=None)


def by_feature(model: TermModel) -> TermModel:
    return with_feature_terms(model, *feature_terms(model))


def by_column(model: TermModel, schema: Schema) -> TermModel:
    """The inverse of `by_feature`."""
    if model.schema.is_gam:
        return replace(model, schema=schema)
    (slopes, bends), terms = feature_terms(model), []
    for j, column in enumerate(schema.columns if model.terms else ()):
        table = column.tabulate(slopes[schema.slices[j]])
        if isinstance(column, OneHot):
            table[-1] = (column.unseen * (1 - column.unseen)) @ bends[schema.slices[j]]
        terms += [TermTable((j,), table)] * bool(schema.is_gam or table.any())
    return replace(model, schema=schema, terms=tuple(terms))


def polynomial(model: TermModel, output: int) -> tuple[Floats, Floats, float]:
    """`(A, w, b)` with the score `x'Ax + w'x + b`, at degrees 1 and 2."""
    features, spectral, affine = (
        model.low_rank.features,
        model.low_rank.spectral,
        model.low_rank.affine,
    )
    own = spectral.slices[output]
    values, loadings = spectral.values[own], affine.loadings[own]
    shifts = affine.constants[own] - loadings @ affine.origin
    if features.degree == 1:
        A, w, b = np.zeros((features.n_features,) * 2), values @ loadings, values @ shifts
    else:
        A = (loadings.T * values) @ loadings
        A, w, b = (A + A.T) / 2, 2 * (values * shifts) @ loadings, values @ shifts**2
    if features.matrices:  # The score is <A, C> + b.
        w = np.zeros_like(w)
    slopes, bends = (each[:, output] for each in feature_terms(model))
    return A - np.diag(bends), w + slopes + bends, float(b + model.intercept[output])
