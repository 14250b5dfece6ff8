"""How a fit went: along the path of penalties, and round by round."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.path import RegularizationPath
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.plot.display import BLUE, GREY, ORANGE, Display

_LEAST_GAP = 1e-16


@dataclass(eq=False)
class PathDisplay(Display):
    """The number of directions along a path and, given rows, the score on them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from quadlearn import QuadraticClassifier, regularization_path
    >>> X, y = load_iris(return_X_y=True)
    >>> path = regularization_path(QuadraticClassifier(), X[::2], y[::2], alphas=4)
    >>> display = PathDisplay.from_path(path, X[1::2], y[1::2])
    >>> print(display.ranks[0], display.scores.max() > 0.9)
    0 True
    """

    alphas: Floats
    ranks: Integers
    scores: Floats | None = None

    @classmethod
    def from_path(
        cls, path: RegularizationPath, X: Any = None, y: Any = None, *, ax: Axes | None = None
    ) -> Self:
        """Draw the result of `regularization_path`. `X` and `y` should be held-out rows."""
        if (X is None) != (y is None):
            raise ValueError("Give both X and y, or neither.")
        scores = None if X is None else np.array([fit.score(X, y) for fit in path])
        return cls(path.alphas, path.ranks.sum(axis=1), scores).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.semilogx(self.alphas, self.ranks, ".-", color=BLUE)
        ax.xaxis.set_inverted(True)
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel("alpha, from strong to weak")
        ax.set_ylabel("directions", color=BLUE)
        if self.scores is not None:
            twin = ax.twinx()
            twin.spines["top"].set_visible(False)
            twin.plot(self.alphas, self.scores, ".--", color=ORANGE)
            twin.set_ylabel("score (dashed)", color=ORANGE)


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """The relative duality gap after each round, and the tolerance.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from quadlearn import QuadraticClassifier
    >>> model = QuadraticClassifier().fit(*load_iris(return_X_y=True))
    >>> display = ConvergenceDisplay.from_estimator(model)
    >>> print(display.gaps[-1] <= display.tol)
    True
    """

    gaps: Floats
    tol: float

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the fit of a fitted estimator; for a search, that of the model it chose."""
        check_is_fitted(estimator)
        if not hasattr(estimator, "gap_history_"):
            kind = type(vars(estimator).get("estimator_", estimator)).__name__
            raise ValueError(f"A {kind} has no duality gap to draw.")
        return cls(estimator.gap_history_, estimator._settings["tol"]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.semilogy(np.maximum(self.gaps, _LEAST_GAP), ".-", color=BLUE)
        if self.tol:
            ax.axhline(self.tol, color=GREY, linestyle="--", label="tolerance")
            ax.legend(frameon=False, loc="upper right")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set(xlabel="round", ylabel="relative duality gap")
