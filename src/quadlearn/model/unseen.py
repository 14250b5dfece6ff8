"""Making a cell that no training row had score as the average of those that they had."""

from dataclasses import replace

import numpy as np

from quadlearn.columns.categorical import OneHot
from quadlearn.columns.schema import Schema
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import TermTable
from quadlearn.model.low_rank import LowRank
from quadlearn.model.term_model import TermModel


def curve_tables(
    schema: Schema, low_rank: LowRank, coefficients: Floats, means: Floats
) -> tuple[TermTable, ...]:
    """Cut a GAM's spline coefficients (D, K) into a term for each column.

    A column's last basis function is its missing cell, or its unseen level. If no row has that,
    its coordinates are 0, which is their mean, so products with other columns average out. Its
    coefficient takes the mean of the rest: the curve, and the column's own squares.
    """
    terms, spectral, projection = [], low_rank.spectral, low_rank.features.projection
    assert projection is not None
    for j, own in enumerate(schema.slices):
        table = coefficients[own].copy()
        if not means[own][-1]:
            table[-1] = means[own] @ table
            squares = (spectral.vectors @ projection[own].T) ** 2
            table[-1] += spectral.spread(spectral.values) @ squares @ means[own]
        terms.append(TermTable((j,), table))
    return tuple(terms)


def with_columns(model: TermModel, schema: Schema) -> TermModel:
    """The model that was fitted on a schema's features, as a model of its columns.

    An unseen level of a one-hot column has the levels' shares as its features. That averages every
    term but the column's own squares, so it gets a coefficient that makes up for those.
    """
    terms, spectral = list(model.terms), model.low_rank.spectral
    if schema.is_one_hot and model.low_rank.features.degree == 2:
        for j, (column, own) in enumerate(zip(schema.columns, schema.slices, strict=True)):
            if isinstance(column, OneHot) and column.shares:
                loadings, shares = model.low_rank.affine.loadings[:, own], column.unseen
                variances = (loadings - (loadings @ shares)[:, None]) ** 2 @ shares
                table = np.zeros((column.size, len(model.intercept)))
                table[-1] = spectral.spread(spectral.values) @ variances
                terms += [TermTable((j,), table)] * bool(table.any())
    return replace(model, schema=schema, terms=tuple(terms))
