"""A Matplotlib drawing as SVG that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Narrow enough that text keeps its size on a phone.
_WIDTH = 4.6
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "quadlearn",
    "font.size": 10,
    "text.color": "#1c2430",
    "axes.edgecolor": "#aab1bb",
    "axes.labelcolor": "#4a5462",
    "xtick.color": "#4a5462",
    "ytick.color": "#4a5462",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def inline_svg(draw: Callable[[Axes], object], height: float) -> str:
    """Matplotlib escapes the text in the drawing, so the result is safe as markup."""
    text = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(text, format="svg", transparent=True, metadata=_NO_METADATA)
    svg = text.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    # Every drawing numbers its groups from 1, and a page wants no id twice.
    return re.sub(r'<g id="[^"]*"', "<g", svg)
