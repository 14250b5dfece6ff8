"""A model's terms: what matters, each column's curve, and each pair's surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from quadlearn.columns.steps import bin_names
from quadlearn.estimators.terms import scale_of, term_reader
from quadlearn.inspection.scale import (
    TIMES,
    Scale,
    other_cells,
    plain_number,
    shown_levels,
    shown_range,
    value_text,
)
from quadlearn.inspection.term_records import Curve, Surface, Term
from quadlearn.io.targets import find_class
from quadlearn.linalg.arrays import Floats
from quadlearn.parameters import check_number
from quadlearn.plot.axes import number_axis, stretch_if_skewed
from quadlearn.plot.display import BLUE, DIVERGING, GREY, PALE, RED, Display, wrapped

_MOST_LEVELS = 15
# A surface shows this many levels, or each of this many numbers, or else this many ranges.
_CELLS, _FEW_VALUES, _RANGES = 12, 25, 10
_PANELS, _PANEL_CELLS = 4, 6


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """The terms that move the rows' scores most. Unstable ones are grey, and say so.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from quadlearn import QuadraticRegressor
    >>> model = QuadraticRegressor().fit(*load_diabetes(return_X_y=True, as_frame=True))
    >>> len(ImportanceDisplay.from_estimator(model, n_terms=5).terms)
    5
    """

    terms: Sequence[Term]

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, n_terms: int = 12, output: int | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw the first of `estimator.importances(output)`."""
        check_number("n_terms", n_terms, whole=True)
        return cls(term_reader(estimator).importances(output)[:n_terms]).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.4, 0.9 + 0.38 * len(self.terms)

    def _draw(self, ax: Axes) -> None:
        places, shaky = range(len(self.terms)), [term.stable is False for term in self.terms]
        bars = ax.barh(
            places,
            [term.importance for term in self.terms],
            color=[PALE if s else BLUE for s in shaky],
        )
        ax.bar_label(bars, ["unstable" * s for s in shaky], padding=4, color=GREY)
        ax.set_yticks(
            places, [wrapped(f" {TIMES} ".join(term.titles), 30, 2) for term in self.terms]
        )
        ax.tick_params(axis="y", length=0)
        ax.set(xlabel="mean change in a row's score", ylim=(len(places) - 0.4, -0.6))


@dataclass(eq=False)
class CurveDisplay(Display):
    """What is predicted as one column varies in a row that is otherwise typical.

    Red is above the typical prediction. The band is a GAM's posterior, and the grey strip shows
    where the training rows lie. With no `scale`, the curve's own scores are drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from quadlearn import QuadraticRegressor
    >>> model = QuadraticRegressor().fit(*load_diabetes(return_X_y=True, as_frame=True))
    >>> CurveDisplay.from_estimator(model, "bmi").ax_.get_xlabel()
    'bmi'
    """

    curve: Curve
    scale: Scale | None = None
    limits: tuple[float, float] | None = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, column: Any, *, label: Any = None, ax: Axes | None = None
    ) -> Self:
        """Draw a column. For classes it is the chance of `label`, which is by default the last."""
        scale = _scale(estimator, label)
        return cls(scale.curve(column), scale).plot(ax)

    def _draw(self, ax: Axes) -> None:
        scale, has_levels = self.scale, self.curve.as_levels().values.dtype == object
        typical = 0.0 if scale is None else scale.typical
        (self._draw_levels if has_levels else self._draw_line)(ax, typical)
        axis = ax.xaxis if has_levels else ax.yaxis
        number_axis(axis, as_shares=scale is not None and scale.link == "logit")
        axis.set_label_text("" if scale is None else wrapped(axis_name(scale), 30, 2))

    def _draw_levels(self, ax: Axes, typical: float) -> None:
        curve = self.curve.as_levels()
        shown = shown_levels(curve, _MOST_LEVELS * (1 + (curve.kind == "ordered")))
        scores, places = curve.scores[shown], range(len(shown))
        ax.barh(places, scores - typical, left=typical, color=np.where(scores > typical, RED, BLUE))
        ax.hlines(places, curve.lower[shown], curve.upper[shown], color="black", linewidth=1)
        ax.axvline(typical, color=GREY, linewidth=1, linestyle="--")
        ax.set_yticks(places, [wrapped(level, lines=2) for level in curve.values[shown]])
        ax.set(ylim=(len(shown) - 0.4, -0.6), ylabel=wrapped(curve.column, 30, 2))

    def _draw_line(self, ax: Axes, typical: float) -> None:
        curve, shown = self.curve, shown_range(self.curve)
        x, scores, shares = curve.values[shown], curve.scores[shown], curve.shares[shown]
        is_date = x.dtype.kind == "M"
        x = dates.date2num(x) if is_date else x  # type: ignore[no-untyped-call]
        ax.fill_between(
            x, curve.lower[shown], curve.upper[shown], color=GREY, alpha=0.22, linewidth=0
        )
        is_stretched = not is_date and stretch_if_skewed(ax, x, shares)
        scaled = ax.xaxis.get_transform()
        low, high = scaled.transform(x[[0, -1]])
        even = scaled.inverted().transform(np.linspace(low, high, 401))
        fine = np.union1d(x, even)
        line = np.interp(fine, x, scores)
        ax.plot(fine, line, color=BLUE, linewidth=2)
        ax.plot(fine, np.where(line >= typical, line, np.nan), color=RED, linewidth=2.2)
        if len(x) <= _MOST_LEVELS:
            ax.scatter(x, scores, 24, np.where(scores >= typical, RED, BLUE), zorder=3)
        ax.axhline(typical, color=GREY, linewidth=1, linestyle="--")
        drawn = np.r_[scores, curve.lower[shown], curve.upper[shown], typical]
        low, high = self.limits or (np.nanmin(drawn), np.nanmax(drawn))
        reach = (high - low) or abs(high) or 1
        name = wrapped(curve.column, 40, 2) + " (stretched near 0)" * is_stretched
        ax.set(xlabel=name, ylim=(low - 0.16 * reach, high + 0.05 * reach))
        heights, edges = np.histogram(
            x.clip(even[0], even[-1]),
            np.sort(even[:: 10 if len(x) > 40 else 5]),
            weights=np.nan_to_num(shares),
        )
        rug = 0.09 * np.sqrt(heights / (heights.max() or 1))
        ax.stairs(rug, edges, fill=True, color=PALE, transform=ax.get_xaxis_transform())
        if curve.special is not None:
            text = plain_number if self.scale is None else self.scale.text
            told = ", ".join(f"{name}: {text(score)}" for name, score in other_cells(curve))
            ax.set_title(wrapped(told, 60, 2), fontsize="small", loc="left")
        if is_date:
            ax.margins(x=0)  # A margin could pass the year 9999.
            ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        elif curve.column.endswith("(time of year)"):
            ax.xaxis.set_major_locator(MaxNLocator(5))
            ax.xaxis.set_major_formatter(lambda value, _: value_text(value, curve.column))
        elif not is_stretched:
            number_axis(ax.xaxis, whole=not np.any(x % 1))


@dataclass(eq=False)
class SurfaceDisplay(Display):
    """What two columns do together, beyond their curves. Red raises the prediction.

    A number is cut into ranges with about equal shares of the rows. A triple has a small surface
    for each of a few ranges or levels of its third column, all on one scale.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticRegressor
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = QuadraticRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> SurfaceDisplay.from_estimator(model, "x0", "x1").ax_.get_ylabel()
    'x0'
    """

    surface: Surface
    scale: Scale

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        first: Any,
        second: Any,
        third: Any = None,
        *,
        label: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a pair or a triple. For classes it is the odds of `label`, by default the last."""
        scale, columns = _scale(estimator, label), (first, second, third)[: 2 + (third is not None)]
        return cls(scale.reader.surface(columns, scale.output), scale).plot(ax)

    def _size(self) -> tuple[float, float]:
        return (6.2, 4.8) if self.surface.third is None else (10, 3.8)

    def _draw(self, ax: Axes) -> None:
        surface, scale = self.surface, self.scale
        most = _CELLS if surface.third is None else _PANEL_CELLS
        rows, row_names = _cells(
            self._named(surface.first, surface.first_values),
            surface.first_shares,
            surface.first,
            most,
        )
        columns, column_names = _cells(
            self._named(surface.second, surface.second_values),
            surface.second_shares,
            surface.second,
            most,
        )
        panels, axes = surface.scores[None], [ax]
        if surface.third is not None and surface.third_shares is not None:
            layers, titles = _cells(
                self._named(surface.third, surface.third_values),
                surface.third_shares,
                surface.third,
                _PANELS,
            )
            panels, width = np.tensordot(layers, surface.scores, (1, 2)), 1 / len(layers)
            axes = [ax.inset_axes((k * width, 0, 0.94 * width, 0.9)) for k in range(len(layers))]
            ax.set_axis_off()
            ax.set_title(wrapped(surface.third, 60, 1), fontsize="medium")
            for own, title in zip(axes, titles, strict=True):
                own.set_title(title, fontsize="small")
        panels = scale.sign * rows @ panels @ columns.T
        reach = float(np.abs(panels).max()) or 1.0
        for own, scores in zip(axes, panels, strict=True):
            mesh = self._draw_panel(own, scores, reach, column_names)
        axes[0].set_yticks(np.arange(len(rows)) + 0.5, row_names)
        axes[0].set_ylabel(wrapped(surface.first, 30, 2))
        bar = ax.figure.colorbar(mesh, ax=ax, aspect=25, ticks=[-reach, 0, reach])
        bar.set_ticklabels([scale.change(scale.sign * value) for value in (-reach, 0, reach)])
        bar.ax.spines[:].set_visible(False)

    def _named(self, column: str, values: Any) -> Any:
        reader = self.scale.reader
        is_binned = reader.grids[reader.place(column)].kind == "steps"
        return np.array(bin_names(values), object) if is_binned else values

    def _draw_panel(self, ax: Axes, scores: Floats, reach: float, column_names: list[str]) -> Any:
        mesh = ax.pcolormesh(
            scores,
            cmap=colormaps[DIVERGING],
            vmin=-reach,
            vmax=reach,
            edgecolors="white",
            linewidth=0.6,
        )
        ax.set_xticks(
            np.arange(len(column_names)) + 0.5,
            column_names,
            rotation=55,
            ha="right",
            rotation_mode="anchor",
        )
        ax.set(xlabel=wrapped(self.surface.second, 36, 2), yticks=[])
        ax.tick_params(length=0, labelsize="small")
        ax.spines[:].set_visible(False)
        return mesh


@dataclass(eq=False)
class DirectionCurvesDisplay(Display):
    """One direction as the curves that it sums, on one scale.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticRegressor
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> model = QuadraticRegressor().fit(X, (2 * X[:, 1] - X[:, 3]) ** 2)
    >>> [each.column for each in DirectionCurvesDisplay.from_estimator(model, n_columns=2).curves]
    ['x1', 'x3']
    """

    curves: Sequence[Curve]

    @classmethod
    def from_estimator(
        cls, estimator: Any, component: int = 0, *, n_columns: int = 4, ax: Axes | None = None
    ) -> Self:
        """Draw the largest of `estimator.direction_curves(component)`, side by side."""
        check_number("n_columns", n_columns, whole=True)
        return cls(term_reader(estimator).direction(component)[:n_columns]).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.4, 2.6 * -(-len(self.curves) // 2)

    def _draw(self, ax: Axes) -> None:
        ax.set_axis_off()
        n_rows = -(-len(self.curves) // 2)
        ends = np.concatenate([curve.scores[shown_range(curve)] for curve in self.curves])
        for k, curve in enumerate(self.curves):
            left = 0.2 if curve.values.dtype == object else 0.07
            box = (0.5 * (k % 2) + left, 1 - (k // 2 + 0.72) / n_rows, 0.46 - left, 0.68 / n_rows)
            own = CurveDisplay(curve, limits=(ends.min(), ends.max())).plot(ax.inset_axes(box)).ax_
            own.tick_params(labelsize="small")
            if curve.values.dtype == object:
                own.set(
                    xlabel=own.get_ylabel(), ylabel="", xlim=(1.1 * ends.min(), 1.1 * ends.max())
                )


@dataclass(eq=False)
class ContributionDisplay(Display):
    """Why one row's score is above or below the average: its main cells. Red raises it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from quadlearn import QuadraticRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> shares = QuadraticRegressor().fit(X, y).contributions(X)
    >>> len(ContributionDisplay.from_contributions(shares, 0, n_columns=4).reasons)
    4
    """

    reasons: Sequence[Any]

    @classmethod
    def from_contributions(
        cls, contributions: Any, row: int = 0, *, n_columns: int = 8, ax: Axes | None = None
    ) -> Self:
        """Draw one row of what `contributions` gave."""
        return cls(contributions.reasons(row, n_columns)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        values, places = (
            np.array([each.contribution for each in self.reasons]),
            range(len(self.reasons)),
        )
        ax.barh(places, values, color=np.where(values > 0, RED, BLUE))
        ax.axvline(0, color=GREY, linewidth=1)
        ax.set_yticks(places, [wrapped(each, 30, 2) for each in self.reasons])
        ax.set(xlabel="change in the score", ylim=(len(places) - 0.4, -0.6))


def axis_name(scale: Scale) -> str:
    if scale.classes is None:
        return "prediction"
    return f"{'chance' if scale.link == 'logit' else 'score'} of {scale.classes[scale.place]}"


def _cells(values: Any, shares: Floats, column: str, most: int) -> tuple[Floats, list[str]]:
    """A matrix that averages the values into a few cells, and the cells' names."""
    if values.dtype == object or len(values) <= (_FEW_VALUES if most == _CELLS else most):
        most = most if values.dtype == object else int(np.count_nonzero(shares))
        shown = np.sort(np.argsort(-shares, kind="stable")[:most])
        names = [wrapped(value_text(value, column), 16, 2) for value in values[shown]]
        return np.eye(len(values))[shown], names
    places = (
        ((np.cumsum(shares) - shares / 2) / shares.sum() * min(most, _RANGES))
        .astype(int)
        .clip(max=min(most, _RANGES) - 1)
    )
    cells = places == np.unique(places)[:, None]
    ends = np.array([values[own][[0, -1]] for own in cells])
    if values.dtype.kind == "f" and (values % 1).any():
        # Neighbouring ranges meet halfway, at as few digits as tell the edges apart.
        edges = np.r_[ends[0, 0], (ends[1:, 0] + ends[:-1, 1]) / 2, ends[-1, 1]]
        edges = edges.round(1 - int(np.floor(np.log10(np.diff(edges).min()))))
        ends = np.c_[edges[:-1], edges[1:]]
    names = [" to ".join(dict.fromkeys(value_text(end, column) for end in own)) for own in ends]
    weights = cells * (shares + 1e-12)
    return weights / weights.sum(axis=1, keepdims=True), names


def _scale(estimator: Any, label: Any) -> Scale:
    if label is not None and not hasattr(estimator, "classes_"):
        raise ValueError("label names a class, and this model has none.")
    return scale_of(estimator, None if label is None else find_class(estimator.classes_, label))
