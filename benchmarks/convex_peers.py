"""The nuclear-norm logistic problem, handed to general-purpose solvers."""

import time
import warnings
from functools import lru_cache

import numpy as np
from scipy.special import entr, log_softmax


class DenseProblem:
    """`QuadraticClassifier(preprocess=None)`'s objective and duality gap, on full matrices."""

    def __init__(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.Z = np.c_[X, np.ones(len(X))]
        self.Y = np.eye(codes.max() + 1)[codes]
        # With two classes the first one's score is fixed at zero.
        self.scored = slice(1 if codes.max() == 1 else 0, None)
        self.offset = np.log(self.Y.mean(axis=0))
        self.shape = (self.Y[:, self.scored].shape[1], self.Z.shape[1], self.Z.shape[1])

    def alpha_max(self) -> float:
        return np.abs(np.linalg.eigvalsh(self.evaluate(np.zeros(self.shape))[1])).max()

    def evaluate(self, A: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, its gradient, and the residuals."""
        Z, scores = self.Z, np.tile(self.offset, (len(self.Z), 1))
        scores[:, self.scored] += np.einsum("kni,ni->nk", Z @ A, Z)
        logs = log_softmax(scores, axis=1)
        residuals = np.exp(logs) - self.Y
        gradient = np.stack([(Z.T * r) @ Z for r in residuals[:, self.scored].T / len(Z)])
        return -np.vdot(logs, self.Y) / len(Z), gradient, residuals

    def gap(self, A: np.ndarray, alpha: float) -> float:
        loss, gradient, residuals = self.evaluate(A)
        primal = loss + alpha * np.abs(np.linalg.eigvalsh(A)).sum()
        residuals *= min(1, alpha / np.abs(np.linalg.eigvalsh(gradient)).max())
        dual = entr(self.Y + residuals).sum(axis=1).mean() + residuals.mean(axis=0) @ self.offset
        return (primal - dual) / primal


def copt_seconds(
    problem: DenseProblem, alpha: float, tol: float, limit: float
) -> tuple[float, float]:
    """Accelerated proximal gradient's time and gap, at `tol` or after `limit` seconds.

    Checking the gap is not timed. copt asks for some points twice, so answers are cached.
    """
    import copt

    @lru_cache(maxsize=4)
    def cached(point: bytes) -> tuple[float, np.ndarray]:
        loss, gradient, _ = problem.evaluate(np.frombuffer(point).reshape(problem.shape))
        return loss, gradient.ravel()

    def prox(x: np.ndarray, step: float) -> np.ndarray:
        values, vectors = np.linalg.eigh(x.reshape(problem.shape))
        values = np.sign(values) * np.maximum(np.abs(values) - step * alpha, 0)
        return (vectors * values[:, None, :] @ vectors.mT).ravel()

    seconds, gap, resumed = 0.0, np.inf, time.perf_counter()

    def goes_on(state: dict) -> bool:
        nonlocal seconds, gap, resumed
        seconds += time.perf_counter() - resumed
        if state["n_iterations"] % 10 == 0:
            gap = min(gap, problem.gap(state["x"].reshape(problem.shape), alpha))
        resumed = time.perf_counter()
        return bool(gap > tol and seconds < limit)

    start = np.zeros(np.prod(problem.shape))
    options = {"jac": True, "accelerated": True, "tol": 0, "max_iter": 10**7, "callback": goes_on}
    copt.minimize_proximal_gradient(lambda x: cached(x.tobytes()), start, prox, **options)
    return seconds, gap


def cvxpy_objective(problem: DenseProblem, alpha: float, solver: str) -> float:
    """Model and solve a two-class problem, at the solver's default accuracy."""
    import cvxpy as cp

    Z, signs = problem.Z, 2 * problem.Y[:, 1] - 1
    A = cp.Variable(problem.shape[1:], symmetric=True)
    products = (Z[:, :, None] * Z[:, None, :]).reshape(len(Z), -1)
    scores = products @ cp.vec(A, order="C") + np.diff(problem.offset)
    loss = cp.sum(cp.logistic(-cp.multiply(signs, scores))) / len(Z)
    with warnings.catch_warnings(action="ignore"):
        return cp.Problem(cp.Minimize(loss + alpha * cp.normNuc(A))).solve(solver=solver)
