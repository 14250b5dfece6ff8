"""The base class, colours and text helpers that all the plots share."""

import textwrap
from collections.abc import Sequence
from typing import Any, Self

from matplotlib.axes import Axes

from quadlearn.printable import printable

BLUE, ORANGE, GREY, PALE = "#1f5fa8", "#c8551b", "#7b8490", "#c9cdd3"
PALETTE = (BLUE, ORANGE, "#2a9d6f", "#8a5fbf", "#d9a514", "#4db3d9", "#d1608f", "#6b4a2b", GREY)
RED, DIVERGING = "#b3382c", "RdBu_r"


class Display:
    """Base class of the plots. A subclass holds the data and implements `_draw`."""

    ax_: Axes
    figure_: Any

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and set `ax_` and `figure_`."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=self._size(), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _size(self) -> tuple[float, float]:
        return 5.6, 4.0

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def literal(text: object, limit: int = 22) -> str:
    """Shorten text to one line, and escape it so that Matplotlib does not read it as maths."""
    shown = printable(text)
    if len(shown) > limit:  # Names often differ only at the end, as `city=Paris` does.
        shown = shown[: limit // 2] + "\N{HORIZONTAL ELLIPSIS}" + shown[1 - limit // 2 :]
    return shown.replace("$", r"\$")


def wrapped(text: object, width: int = 24, lines: int = 3) -> str:
    """Escape text as `literal` does, but wrap it over a few lines before shortening it."""
    parts = textwrap.wrap(printable(text), width) or [""]
    parts[lines - 1 :] = [" ".join(parts[lines - 1 :])] * (len(parts) >= lines)
    return "\n".join(literal(part, width) for part in parts)


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # Labels are set afterwards, because a legend may leave out those that start with "_".
    legend = ax.legend(handles, [" "] * len(labels), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
