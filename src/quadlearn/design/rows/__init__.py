"""Samples as symmetric matrices `C`, so that every model scores `<A, C>`. One layout a file."""

from quadlearn.design.rows.linear import LinearRows
from quadlearn.design.rows.matrix import MatrixRows
from quadlearn.design.rows.pair import PairRows
from quadlearn.design.rows.protocol import Projection, Rows
from quadlearn.design.rows.vector import SparseRows, VectorRows, vector_rows

__all__ = [
    "LinearRows",
    "MatrixRows",
    "PairRows",
    "Projection",
    "Rows",
    "SparseRows",
    "VectorRows",
    "vector_rows",
]
