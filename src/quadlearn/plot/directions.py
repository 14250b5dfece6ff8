"""A model's directions: rows projected on two of them, and directions as images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from sklearn.base import is_regressor

from quadlearn.estimators.terms import explained
from quadlearn.inspection.outputs import outputs_of
from quadlearn.inspection.records import Direction
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.linalg.streams import stream
from quadlearn.parameters import check_number
from quadlearn.plot.display import BLUE, DIVERGING, PALE, PALETTE, Display, add_legend, literal

_MOST_POINTS = 1500
_SAME_DIRECTION = 0.95


@dataclass(eq=False)
class ProjectionDisplay(Display):
    """Rows on the two leading directions, as `transform` gives them.

    The leading directions are those whose terms vary most over these rows. A linear term takes two
    nearly equal directions, so one that repeats the first is passed over.
    At most 1,500 rows are drawn, and a note counts the far outliers that are off the axes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quadlearn import QuadraticClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> ProjectionDisplay.from_estimator(QuadraticClassifier().fit(X, y), X, y).points.shape
    (178, 2)
    """

    points: Floats
    directions: tuple[Direction, Direction]
    y: NDArray[Any] | None = None
    continuous: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        output: int | None = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the rows `X`, coloured by `y` if it is given."""
        ranking = explained(estimator)._ranking(feature_names)
        found = ranking.directions(len(ranking.model.low_rank.spectral.values) or 1, output)
        if len(found) < 2:
            raise ValueError(f"This picture needs two directions, and the model has {len(found)}.")
        rows = estimator._local_rows(X)
        count = rows.shape[0]
        if y is not None and (y := np.ravel(to_host(y))).shape != (count,):
            raise ValueError(f"X has {count:,} rows, but y has {len(y):,} values.")
        shown = stream("shown rows").permutation(count)[:_MOST_POINTS]
        shown.sort()
        components = [direction.component for direction in found]
        points = ranking.model.project(rows[shown])[:, components]
        # A strong direction may lie where the rows hardly vary. Quartiles ignore outliers.
        low, high = np.quantile(points**2, [0.25, 0.75], axis=0)
        sway = np.abs(ranking.model.low_rank.spectral.values[components]) * (high - low)
        order = np.argsort(-sway, kind="stable")
        points, found = points[:, order], [found[j] for j in order]
        centred = points - points.mean(axis=0)
        lengths = np.linalg.norm(centred, axis=0)
        differs = np.abs(centred[:, 0] @ centred) < _SAME_DIRECTION * lengths[0] * lengths
        second = int(differs.argmax()) or 1
        y, pair = None if y is None else y[shown], (found[0], found[second])
        return cls(points[:, [0, second]], pair, y, is_regressor(estimator)).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 5.6, 5.0

    def _draw(self, ax: Axes) -> None:
        style: dict[str, Any] = {"s": 12, "alpha": 0.75, "linewidths": 0}
        across, up = self.points.T
        if self.y is None:
            ax.scatter(across, up, color=BLUE, **style)
        elif self.continuous:
            dots = ax.scatter(across, up, c=self.y.astype(float), **style)
            ax.figure.colorbar(dots, ax=ax, aspect=30, label="target")
        else:
            self._draw_classes(ax, self.y.astype(str), style)
        first, second = (", ".join(literal(n, 16) for n in d.features[:2]) for d in self.directions)
        ax.set(xlabel=f"mainly {first}", ylabel=f"mainly {second}")
        low, high = np.quantile(self.points, [0.02, 0.98], axis=0)
        near = (np.abs(self.points - (low + high) / 2) <= high - low).all(axis=1)
        if not near.all() and (high > low).all():
            low, high = self.points[near].min(axis=0), self.points[near].max(axis=0)
            low, high = low - (high - low) / 20, high + (high - low) / 20
            ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
            outside = ((self.points < low) | (self.points > high)).any(axis=1).sum()
            note = f"{outside} off the axes" if outside else ""
            ax.annotate(note, (1, 0.01), xycoords="axes fraction", ha="right", fontsize="small")

    def _draw_classes(self, ax: Axes, y: NDArray[Any], style: dict[str, Any]) -> None:
        """The commonest classes have a colour each, and the rest share the last."""
        labels, counts = np.unique(y, return_counts=True)
        if len(labels) > len(PALETTE):
            labels = np.sort(labels[np.argsort(-counts, kind="stable")[: len(PALETTE) - 1]])
        # Of two classes, the score favours the second, and blue is what raises a score.
        palette = PALETTE[1::-1] if len(labels) == 2 else PALETTE
        color_of = dict(zip(labels, palette, strict=False))
        legend = [(literal(label, 16), color) for label, color in color_of.items()]
        if not np.isin(y, labels).all():
            legend.append(("the others", PALE))
        # In shuffled order, no class is hidden under another.
        order = stream("drawing order").permutation(len(y))
        colors = [color_of.get(label, PALE) for label in y[order]]
        ax.scatter(self.points[order, 0], self.points[order, 1], c=colors, **style)
        names = [name for name, _ in legend]
        handles = [Line2D([], [], marker="o", linestyle="", color=color) for _, color in legend]
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
        add_legend(ax, handles, names, handletextpad=0, columnspacing=0.4, **place)


@dataclass(eq=False)
class DirectionImagesDisplay(Display):
    """The strongest directions as images, with a column for each output.

    An image is the direction's part of `components_`, among the whitened pixels. Over
    it are the direction's sign and strength. Blue and red are opposite, but neither is "more".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from quadlearn import QuadraticClassifier
    >>> X, y = load_digits(n_class=3, return_X_y=True)
    >>> model = QuadraticClassifier(tol=1e-2).fit(X, y)
    >>> DirectionImagesDisplay.from_estimator(model, (8, 8), n_directions=1).images.shape
    (3, 8, 8)
    """

    images: Floats
    directions: tuple[Direction, ...]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        image_shape: tuple[int, int],
        *,
        n_directions: int = 3,
        output: int | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw `n_directions` of each output, or of one. Features are pixels, row by row."""
        check_number("n_directions", n_directions, whole=True)
        ranking = explained(estimator)._ranking()
        d = len(ranking.names)
        if np.shape(image_shape) != (2,) or math.prod(image_shape) != d or min(image_shape) < 1:
            raise ValueError(f"image_shape must be (height, width) with {d:,} pixels in all.")
        outputs = outputs_of(ranking.model, output)
        found = [one for k in outputs for one in ranking.directions(n_directions, k)]
        if not found:
            raise ValueError("This model has no direction to draw.")
        block = ranking.model.low_rank
        vectors = block.spectral.vectors[[one.component for one in found]]
        own = block.features.whitening
        vectors = vectors[:, :d] if own is None else own.by_column(vectors[:, : own.width])
        return cls(vectors.reshape(-1, *image_shape), tuple(found)).plot(ax)

    def _cells(self) -> list[tuple[int, int]]:
        """The column and row of each image. One output's images stand side by side."""
        outputs = [one.output for one in self.directions]
        columns = sorted(set(outputs))
        cells = [(columns.index(k), j - outputs.index(k)) for j, k in enumerate(outputs)]
        return cells if len(columns) > 1 else [(row, column) for column, row in cells]

    def _size(self) -> tuple[float, float]:
        columns, rows = np.max(self._cells(), axis=0) + 1
        return 1.15 * columns, 1.35 * rows + 0.3

    def _draw(self, ax: Axes) -> None:
        height = self.images.shape[1] / self.images.shape[2]
        cells, pitch = self._cells(), height + 0.26
        for image, one, (column, row) in zip(self.images, self.directions, cells, strict=True):
            left, top, reach = 1.08 * column, pitch * row, np.abs(image).max()
            extent = (left, left + 1, top + height, top)
            ax.imshow(image, cmap=DIVERGING, vmin=-reach, vmax=reach, extent=extent)
            strength = f"{one.sign * one.strength:+.2g}".replace("-", "\N{MINUS SIGN}")
            ax.text(left + 0.5, top - 0.05, strength, ha="center", fontsize="small")
            if row == 0 and one.label is not None:
                ax.text(left + 0.5, -0.26, literal(one.label, 12), ha="center", weight="bold")
        columns, rows = np.max(cells, axis=0)
        ax.set(xlim=(0, 1.08 * columns + 1), ylim=(pitch * rows + height, -0.45))
        ax.set_axis_off()
