"""The operations that solvers and bounds need from a block of rows, whatever its layout."""

from collections.abc import Callable
from typing import Protocol

from quadlearn.linalg.arrays import Array, Floats, Integers


class Projection(Protocol):
    """The work that scores and gradients share, for r directions `u_j` on m samples."""

    def forms(self) -> Array:
        """`u_j' C_i u_j`, of shape (r, m)."""

    def adjoint_times(self, weights: Array) -> Array:
        """`sum_i weights[j, i] C_i u_j`, of shape (r, p). One row of weights serves every j."""

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        """`u_a' C_i u_b` for each pair of indices (a, b), of shape (pairs, m)."""


class Rows(Protocol):
    """m samples, as the linear map from `A` to the scores `<A, C_i>`, and its adjoint.

    Directions and coefficients arrive as host arrays. Arrays with an entry for each sample live
    with the samples, in their precision, and have the samples along their last axis.
    """

    def project(self, vectors: Floats) -> Projection:
        """Prepare the directions `vectors` (r, p)."""

    def scores(self, coefficients: Floats) -> Array:
        """`<A_k, C_i>`, of shape (K, m), for dense coefficients (K, p, p)."""

    def adjoint(self, weights: Array) -> Floats:
        """`sum_i weights[k, i] C_i`, of shape (K, p, p), on the host."""

    def squared_norms(self) -> Array:
        """`||C_i||_F^2`, of shape (m,)."""

    def square_sum(self, weights: Array) -> Floats:
        """`sum_i weights[i] C_i^2`, of shape (p, p), on the host."""

    def diagonal(self, weights: Array) -> Array:
        """The diagonals of `adjoint(weights)`, of shape (K, p), with no p x p matrix."""

    def psd_surrogate(self) -> "Rows":
        """Positive semidefinite samples of about the same size and span, for preconditioners."""

    def map(self, function: Callable[[Array], Array]) -> "Rows":
        """The samples after a function of their arrays, such as taking some or casting them."""
