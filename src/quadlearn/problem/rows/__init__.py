"""Samples as symmetric matrices `C`, so that every model scores `<A, C>`. One layout a file."""

from quadlearn.problem.rows.linear import LinearRows
from quadlearn.problem.rows.matrix import MatrixRows
from quadlearn.problem.rows.pair import PairRows
from quadlearn.problem.rows.protocol import Projection, Rows
from quadlearn.problem.rows.vector import SparseRows, VectorRows, vector_rows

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
