"""Each kind of row as a symmetric matrix `C`, so that every model's score is `<A, C>`."""

from quadlearn.linalg.rows.linear import LinearRows
from quadlearn.linalg.rows.matrix import MatrixRows
from quadlearn.linalg.rows.pair import PairRows
from quadlearn.linalg.rows.protocol import Rows
from quadlearn.linalg.rows.vector import VectorRows, vector_rows

__all__ = ["LinearRows", "MatrixRows", "PairRows", "Rows", "VectorRows", "vector_rows"]
