"""The colours, style and plotting helpers that the experiments' figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator, StrMethodFormatter

from quadlearn.reproduce.curves import Curve

# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
BLUE, RED, GREEN, ORANGE, PINK = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
COLOURS = {"nuclear": BLUE, "frobenius": RED}
NAMES = {"nuclear": "nuclear", "frobenius": "Frobenius"}

STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "savefig.dpi": 100,
}


def panels(figure: Figure, rows: int, columns: int, height: float = 3.4) -> list[Axes]:
    figure.set_size_inches(9.6, height * rows)
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def plot_curve(axes: Axes, curve: Curve, label: str, colour: Any, style: str = "o-") -> None:
    """Draw the means, with bars of one standard error."""
    axes.plot(curve.x, curve.mean, style, color=colour, label=label)
    axes.errorbar(curve.x, curve.mean, curve.standard_error, fmt="none", ecolor=colour)


def log_axes(axes: Axes, ticks: Sequence[float], *, log_y: bool = True) -> None:
    """Logarithmic axes labelled with plain numbers. Call it after the curves are drawn."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    if log_y:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
