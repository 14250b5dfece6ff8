"""A heat map of the strongest interactions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from quadlearn.estimators.terms import explained
from quadlearn.inspection.outputs import outputs_of
from quadlearn.linalg.arrays import Floats
from quadlearn.parameters import check_number
from quadlearn.plot.display import DIVERGING, PALE, Display, literal, wrapped


@dataclass(eq=False)
class InteractionDisplay(Display):
    """The `effect` of each pair among the features that interact most. Red raises the score.

    The diagonal has each feature's `curvature`. Two levels of one column are NaN, and grey.
    A GAM's pair has no one sign, so only its size is drawn, in shades of grey.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticRegressor
    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> model = QuadraticRegressor().fit(X, X[:, 1] * X[:, 4])
    >>> InteractionDisplay.from_estimator(model, n_features=2).feature_names
    ('x1', 'x4')
    """

    effects: Floats
    feature_names: tuple[str, ...]
    label: Any = None
    signed: bool = True

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        output: int | None = None,
        n_features: int = 12,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw one output: by default, the one with the strongest interaction."""
        check_number("n_features", n_features, whole=True)
        ranking = explained(estimator)._ranking(feature_names)
        strongest = ranking.interactions(1, output)
        k = strongest[0].output if strongest else outputs_of(ranking.model, output)[0]
        effects, names = ranking.heat_map(n_features, k)
        if not names:
            raise ValueError("This score has no quadratic term to draw.")
        return cls(effects, names, ranking.model.labels[k], not ranking.model.schema.is_gam).plot(
            ax
        )

    def _size(self) -> tuple[float, float]:
        return 6.2, 5.2

    def _draw(self, ax: Axes) -> None:
        reach, names = (
            np.nanmax(np.abs(self.effects)),
            [wrapped(n, 18, 2) for n in self.feature_names],
        )
        colors = colormaps[DIVERGING if self.signed else "Greys"].with_extremes(
            bad=PALE if self.signed else "white"
        )
        mesh = ax.pcolormesh(
            self.effects,
            cmap=colors,
            vmin=-reach * self.signed,
            vmax=reach,
            edgecolors="white",
            linewidth=0.8,
        )
        places = np.arange(len(names)) + 0.5
        ax.set_xticks(places, names, rotation=50, ha="right", rotation_mode="anchor")
        ax.set_yticks(places, names)
        ax.set(ylim=(len(names), 0))
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        goal = "the prediction" if self.label is None else f"the score of {literal(self.label)}"
        bar = ax.figure.colorbar(
            mesh,
            ax=ax,
            aspect=30,
            label=f"{'effect' if self.signed else 'size of the effect'} on {goal}",
        )
        bar.ax.spines[:].set_visible(False)
